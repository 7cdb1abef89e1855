tilealg_test(economy GDAL LIBRARIES ${oracle})
tilealg_test(overviews GDAL LIBRARIES ${oracle})
tilealg_test(reader GDAL LIBRARIES ${oracle})

tilealg_test(economy GDAL LIBRARIES ${oracle})

tilealg_test(crs GDAL LIBRARIES ${oracle})

tilealg_test(input GDAL LIBRARIES ${oracle})

tilealg_test(open GDAL LIBRARIES ${oracle})

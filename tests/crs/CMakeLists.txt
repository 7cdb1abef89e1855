tilealg_test(crs GDAL LIBRARIES ${oracle})
tilealg_test(scopes GDAL LIBRARIES ${oracle})

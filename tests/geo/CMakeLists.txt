foreach(name layouts samples)
  tilealg_test(${name} GDAL SOURCES files.c oracle.c)
endforeach()

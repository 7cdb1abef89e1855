configure_file(tilealg-spark ${PROJECT_BINARY_DIR}/bin/tilealg-spark COPYONLY)
if(TILEALG_INSTALL)
  install(PROGRAMS tilealg-spark TYPE BIN)
endif()

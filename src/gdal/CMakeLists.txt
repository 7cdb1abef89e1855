# The plug-in has its own copy of what it needs of the library, and exports only its table.
add_library(tilealg_gdal MODULE arrays.c describe.c formats.c guard.c labels.c module.c netcdf_size.c session.c slabs.c
                                streams.c variables.c vrt.c ../io/url.c)
target_sources(tilealg_gdal PRIVATE features.c)
target_sources(tilealg_gdal PRIVATE attributes.c companions.c)
target_include_directories(tilealg_gdal PRIVATE ${public_headers} ..)
target_link_libraries(tilealg_gdal PRIVATE tilealg_base tilealg::gdal_dependencies Threads::Threads ${CMAKE_DL_LIBS} m)
target_link_options(tilealg_gdal PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(NOT TILEALG_SANITIZE)
  target_link_options(tilealg_gdal PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(tilealg_gdal PROPERTIES PREFIX "" OUTPUT_NAME tilealg-gdal INSTALL_RPATH_USE_LINK_PATH ON
                                              LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${plugin_folder})
if(TILEALG_INSTALL)
  install(TARGETS tilealg_gdal DESTINATION ${CMAKE_INSTALL_LIBDIR}/tilealg)
endif()

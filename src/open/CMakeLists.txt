target_sources(tilealg_objects PRIVATE loader.c open.c plugin_driver.c)
set_source_files_properties(loader.c TARGET_DIRECTORY tilealg_objects PROPERTIES COMPILE_DEFINITIONS
  "TA_PLUGIN_FOLDER=\"${plugin_folder}\";TA_INSTALLED_LIBRARIES=\"${CMAKE_INSTALL_FULL_LIBDIR}\";TA_GDAL_PACKAGE=\"${TILEALG_GDAL_PACKAGE}\"")
target_sources(tilealg_objects PRIVATE members.c)

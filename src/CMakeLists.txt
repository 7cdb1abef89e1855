set(TA_HAS_GEOTIFF ${TILEALG_GEOTIFF})
set(TA_HAS_NETWORK ${TILEALG_NETWORK})
configure_file(cmake/config.h.in ${PROJECT_BINARY_DIR}/include/tilealg/config.h)
set(public_headers ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include)

# What the library's sources and their tests see, and users don't.
add_library(tilealg_internals INTERFACE)
target_include_directories(tilealg_internals INTERFACE ${public_headers} .)

# Each folder adds its sources to this. They are compiled once, for the shared and the static library.
add_library(tilealg_objects OBJECT)
set_target_properties(tilealg_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(tilealg_objects PRIVATE tilealg_internals Threads::Threads)
# Tests make realloc fail, so it must stay a call. The other two let loops with sqrt and compares vectorise.
target_compile_options(tilealg_objects PRIVATE -fno-builtin-realloc -fno-math-errno -fno-trapping-math)
if(NOT TILEALG_SANITIZE)
  # GCC vectorises the kernels only at -O3, which an enclosing project may not have asked for.
  target_compile_options(tilealg_objects PRIVATE $<$<NOT:$<CONFIG:Debug,MinSizeRel>>:-O3>)
endif()

foreach(folder base tile algebra expr flow layer interpolate)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(vector)
set(dependencies Threads::Threads)
# Where the plug-in is, from the parent of a program's folder: in a prefix, and so in the build tree too.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE plugin_folder)
string(REGEX REPLACE "^\\.\\..*" lib plugin_folder ${plugin_folder})
string(APPEND plugin_folder /tilealg)
if(TILEALG_GEOTIFF)
  add_library(tilealg_geo_dependencies ALIAS tilealg::geo_dependencies)
  target_link_libraries(tilealg_internals INTERFACE tilealg_geo_dependencies)
  list(APPEND dependencies tilealg::geo_dependencies)
  list(APPEND dependencies ${CMAKE_DL_LIBS})
  foreach(folder io crs raster geotiff open catalog frontend parts)
    add_subdirectory(${folder})
  endforeach()
endif()
if(TILEALG_NETWORK)
  target_link_libraries(tilealg_internals INTERFACE tilealg::network_dependencies)
  list(APPEND dependencies tilealg::network_dependencies)
endif()

add_library(tilealg SHARED $<TARGET_OBJECTS:tilealg_objects>)
add_library(tilealg_static STATIC $<TARGET_OBJECTS:tilealg_objects>)
add_library(tilealg::tilealg ALIAS tilealg)
add_library(tilealg::static ALIAS tilealg_static)
set_target_properties(tilealg PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(tilealg_static PROPERTIES OUTPUT_NAME tilealg EXPORT_NAME static)
foreach(library tilealg tilealg_static)
  target_include_directories(${library} INTERFACE "$<BUILD_INTERFACE:${public_headers}>")
  target_link_libraries(${library} PUBLIC m PRIVATE ${dependencies})
endforeach()
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT TILEALG_SANITIZE)
  target_link_options(tilealg PRIVATE LINKER:--no-undefined LINKER:--as-needed)
endif()

# A hidden copy of base/, for the commands and the radio library: libtilealg doesn't export its own.
get_target_property(base_sources tilealg_objects SOURCES)
list(FILTER base_sources INCLUDE REGEX "/base/[^/]+$")
get_target_property(kernel_options tilealg_objects COMPILE_OPTIONS)
add_library(tilealg_base STATIC EXCLUDE_FROM_ALL ${base_sources})
set_target_properties(tilealg_base PROPERTIES POSITION_INDEPENDENT_CODE ON COMPILE_OPTIONS "${kernel_options}"
                                              EXPORT_COMPILE_COMMANDS OFF) # one check of them is enough
target_include_directories(tilealg_base PRIVATE ${public_headers} .)
target_link_options(tilealg_base INTERFACE LINKER:--exclude-libs,libtilealg_base.a)

if(TILEALG_GDAL)
  add_subdirectory(gdal)
  add_dependencies(tilealg tilealg_gdal)
  add_dependencies(tilealg_static tilealg_gdal)
  # By this a program that links the static library finds the plug-in, wherever the prefix has gone.
  target_link_options(tilealg_static INTERFACE "$<INSTALL_INTERFACE:LINKER:-rpath,$<INSTALL_PREFIX>/${plugin_folder}/..>")
endif()

# Programs go here, after the library. They link it by its public name, so they reach only what it exports.
if(TILEALG_COMMAND)
  add_subdirectory(cmdkit)
  add_subdirectory(cli)
endif()
if(TILEALG_RADIO)
  add_subdirectory(radio)
endif()
if(TILEALG_PYTHON_PACKAGE)
  add_subdirectory(python)
endif()
add_subdirectory(spark)

set(TA_HAS_GEOTIFF ${TILEALG_GEOTIFF})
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
set(dependencies Threads::Threads)
if(TILEALG_GEOTIFF)
  add_library(tilealg_geo_dependencies ALIAS tilealg::geo_dependencies)
  target_link_libraries(tilealg_internals INTERFACE tilealg_geo_dependencies)
  list(APPEND dependencies tilealg::geo_dependencies)
  add_subdirectory(geo)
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

# Programs go here, after the library. They link it by its public name, so they see its public headers alone.
if(TILEALG_COMMAND)
  add_subdirectory(cmdkit)
  add_subdirectory(cli)
endif()
if(TILEALG_RADIO)
  add_subdirectory(radio)
endif()
add_subdirectory(spark)

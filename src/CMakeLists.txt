find_package(Threads REQUIRED)
set(TA_HAS_GEOTIFF ${TILEALG_GEOTIFF})
configure_file(cmake/config.h.in ${PROJECT_BINARY_DIR}/include/tilealg/config.h)

# Each folder adds its sources to this.
add_library(tilealg_objects OBJECT)
set_target_properties(tilealg_objects PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
target_include_directories(tilealg_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include .)
target_compile_definitions(tilealg_objects PUBLIC _GNU_SOURCE _FILE_OFFSET_BITS=64)
target_compile_options(tilealg_objects PUBLIC -Wall -Wextra -ffp-contract=off PRIVATE -fno-builtin-realloc -fno-math-errno -fno-trapping-math)
target_link_libraries(tilealg_objects PUBLIC Threads::Threads m)

foreach(folder base tile algebra flow layer)
  add_subdirectory(${folder})
endforeach()
if(TILEALG_GEOTIFF)
  add_subdirectory(geo)
endif()

add_library(tilealg_static STATIC)
target_link_libraries(tilealg_static PUBLIC tilealg_objects)

cmake_minimum_required(VERSION 3.18)
project(tilealg VERSION 0.1.0 DESCRIPTION "Tiled multiband raster algebra" LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(TILEALG_GEOTIFF "Read and write GeoTIFF" ON)

add_subdirectory(src)
enable_testing()
add_subdirectory(tests)

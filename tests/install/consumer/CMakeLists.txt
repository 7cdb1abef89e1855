# A user's project. It takes libtilealg from the git repository at URL, or else from an installed package.
cmake_minimum_required(VERSION 3.21)
project(consumer C)

if(URL)
  include(FetchContent)
  FetchContent_Declare(tilealg GIT_REPOSITORY ${URL} GIT_TAG ${TAG})
  FetchContent_MakeAvailable(tilealg)
else()
  find_package(tilealg 0.1 REQUIRED COMPONENTS geotiff static)
endif()

add_executable(ndvi ../../../examples/ndvi.c)
target_link_libraries(ndvi PRIVATE tilealg::tilealg)
add_executable(ndvi_static ../../../examples/ndvi.c)
target_link_libraries(ndvi_static PRIVATE tilealg::static)

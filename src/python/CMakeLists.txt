# The package is put together in python/tilealg of the build folder, from where setup.py copies it.
set(package ${PROJECT_BINARY_DIR}/python/tilealg)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tilealg tilealg/*.py tilealg/*.pyi tilealg/py.typed)
file(GLOB old_links ${package}/*.py ${package}/*.pyi)
file(REMOVE ${package}/tilealg-gdal.so ${old_links})
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tilealg/${module} ${package}/${module} SYMBOLIC)
endforeach()
if(TILEALG_GDAL)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/${plugin_folder}/tilealg-gdal.so ${package}/tilealg-gdal.so SYMBOLIC)
endif()

file(GLOB headers ${PROJECT_SOURCE_DIR}/include/tilealg/*.h ${PROJECT_BINARY_DIR}/include/tilealg/*.h)
add_custom_command(OUTPUT native.c DEPENDS generate.py ${headers} ../frontend/frontend.h VERBATIM
  COMMAND ${TILEALG_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/generate.py native.c ${CMAKE_C_COMPILER} ${public_headers}
          ${PROJECT_SOURCE_DIR}/src)

add_library(tilealg_python MODULE ${CMAKE_CURRENT_BINARY_DIR}/native.c)
target_include_directories(tilealg_python PRIVATE ..)
target_include_directories(tilealg_python SYSTEM PRIVATE ${TILEALG_PYTHON_HEADERS})
# The code is cffi's, and only passes arguments on.
target_compile_options(tilealg_python PRIVATE -w -O1)
target_link_libraries(tilealg_python PRIVATE tilealg::static)
# Its copy of the library stays its own, in a process that has another.
target_link_options(tilealg_python PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
set_target_properties(tilealg_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                                                LIBRARY_OUTPUT_DIRECTORY $<1:${package}>)
add_custom_target(python DEPENDS tilealg_python)

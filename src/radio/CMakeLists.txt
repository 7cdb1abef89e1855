# libtilealg-radio. It is a library of its own so that FFTW, which is GPL, never reaches libtilealg.
# Each folder adds its sources to these objects, and to `radio_dependencies` what they link.
add_library(tilealg_radio_objects OBJECT fft.c fits.c)
set(radio_dependencies tilealg::radio_dependencies)
add_subdirectory(vlbi)
add_subdirectory(imaging)

set_target_properties(tilealg_radio_objects PROPERTIES POSITION_INDEPENDENT_CODE ON COMPILE_OPTIONS "${kernel_options}")
target_include_directories(tilealg_radio_objects PRIVATE ${public_headers} ..)
target_link_libraries(tilealg_radio_objects PRIVATE ${radio_dependencies})

add_library(tilealg_radio SHARED $<TARGET_OBJECTS:tilealg_radio_objects>)
add_library(tilealg_radio_static STATIC $<TARGET_OBJECTS:tilealg_radio_objects>)
add_library(tilealg::radio ALIAS tilealg_radio)
add_library(tilealg::radio_static ALIAS tilealg_radio_static)
set_target_properties(tilealg_radio PROPERTIES OUTPUT_NAME tilealg-radio EXPORT_NAME radio INSTALL_RPATH $ORIGIN
                                               VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(tilealg_radio_static PROPERTIES OUTPUT_NAME tilealg-radio EXPORT_NAME radio_static)
# The shared library has a hidden copy of base/. The static one finds it in libtilealg.a.
target_link_libraries(tilealg_radio PUBLIC tilealg PRIVATE tilealg_base ${radio_dependencies})
target_link_libraries(tilealg_radio_static PUBLIC tilealg_static PRIVATE ${radio_dependencies})
# The C++ library's templates ask to be exported, whatever the default is.
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: ta_*; local: *; };")
target_link_options(tilealg_radio PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
if(NOT TILEALG_SANITIZE)
  target_link_options(tilealg_radio PRIVATE LINKER:--no-undefined LINKER:--as-needed)
endif()

if(TILEALG_COMMAND)
  add_subdirectory(cli)
endif()

target_sources(tilealg_radio_objects PRIVATE arrays.c batch.c index.c plan.c plane_double.c plane_float.c stack.c
                                             beam.c clean.c image.c mask.c observation.c selection.c uvfits.c write.c)
if(TILEALG_CASACORE)
  target_sources(tilealg_radio_objects PRIVATE measurement_set.cpp)
  target_compile_definitions(tilealg_radio_objects PRIVATE TA_HAS_CASACORE)
  target_include_directories(tilealg_radio_objects SYSTEM PRIVATE ${TILEALG_casa_casa_INCLUDE_DIR})
  # It is casacore that does the work, and the checks of C++ types need a run-time library that C programs lack.
  set_source_files_properties(measurement_set.cpp TARGET_DIRECTORY tilealg_radio_objects PROPERTIES COMPILE_OPTIONS
                              "-std=gnu++17;-O1;-fvisibility=hidden;-fno-sanitize=undefined")
endif()

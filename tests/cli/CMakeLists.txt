foreach(name calc composite field_faults files index info interpolate manual real_files real_surveys overviews render focal terrain units zonal labels)
  tilealg_python_test(${name} $<TARGET_FILE:tilealg_command>)
endforeach()
tilealg_fuzz(weights SOURCES ${PROJECT_SOURCE_DIR}/src/cli/weights.c LIBRARIES tilealg_cmdkit)

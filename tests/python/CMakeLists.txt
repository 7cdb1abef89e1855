# Registers test_NAME.py, which imports the package of this build.
function(tilealg_package_test name)
  tilealg_python_test(${name} ${ARGN})
  set_property(TEST python.${name} APPEND PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endfunction()

foreach(name arrays random_arrays labelled_arrays combiners manners leaks)
  tilealg_package_test(${name})
endforeach()
if(TILEALG_COMMAND)
  foreach(name layers recipes scenes)
    tilealg_package_test(${name} $<TARGET_FILE:tilealg_command>)
  endforeach()
endif()

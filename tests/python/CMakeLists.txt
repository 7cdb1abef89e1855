# Registers test_NAME.py, which imports the package of this build.
function(tilealg_package_test name)
  tilealg_python_test(${name} ${ARGN})
  set_property(TEST python.${name} APPEND PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endfunction()

foreach(name arrays random_arrays labelled_arrays combiners manners leaks)
  tilealg_package_test(${name})
endforeach()

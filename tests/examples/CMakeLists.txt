tilealg_add_test(own_buffers own_buffers)
set_tests_properties(examples.own_buffers PROPERTIES PASS_REGULAR_EXPRESSION
  "^  0.80  0.70  0.25   nan\n  0.75  0.10 -0.50   nan\n6 valid, 2 NoData\n$")

if(TILEALG_GEOTIFF)
  tilealg_python_test(generated $<TARGET_FILE_DIR:ndvi>)
  tilealg_python_test(real $<TARGET_FILE_DIR:ndvi>)
endif()

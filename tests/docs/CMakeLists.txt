tilealg_python_test(blocks ${installed} $<TARGET_FILE_DIR:ndvi>)
set_tests_properties(docs.blocks PROPERTIES FIXTURES_REQUIRED installed ENVIRONMENT CC=${CMAKE_C_COMPILER})

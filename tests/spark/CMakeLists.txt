add_executable(spark_test_job job.c ../flow/pipelines.c)
target_link_libraries(spark_test_job PRIVATE tilealg_test_support)
tilealg_python_test(protocol ${PROJECT_BINARY_DIR})
tilealg_python_test(parts ${PROJECT_BINARY_DIR})

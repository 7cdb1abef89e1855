# What was released. The programs see only the public headers and the shared library: never edit one.
tilealg_use_plain_flags()

set(programs own_memory)
if(TILEALG_GEOTIFF)
  list(APPEND programs change season)
endif()
foreach(program ${programs})
  add_executable(test_compatibility_${program} ${program}.c)
  target_link_libraries(test_compatibility_${program} PRIVATE tilealg::tilealg m)
  tilealg_add_test(${program} test_compatibility_${program})
endforeach()

# .ci/released runs this one, across two releases.
add_library(test_compatibility_stored_records OBJECT stored_records.c)
target_link_libraries(test_compatibility_stored_records PRIVATE tilealg::tilealg)

if(TILEALG_COMMAND AND TILEALG_RADIO)
  tilealg_python_test(commands $<TARGET_FILE:tilealg_command>)
endif()

if(TILEALG_PYTHON_PACKAGE)
  foreach(name notebook signatures)
    tilealg_python_test(${name})
    set_property(TEST compatibility.${name} APPEND PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  endforeach()
endif()

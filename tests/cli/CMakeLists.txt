foreach(name calc composite field_faults files index info manual real_files render)
  tilealg_python_test(${name} $<TARGET_FILE:tilealg_command>)
endforeach()

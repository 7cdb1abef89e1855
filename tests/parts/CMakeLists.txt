tilealg_test(library SOURCES ../support/files.c)
tilealg_fuzz(record)
if(TARGET tilealg_command)
  foreach(name cells reruns kills scenes)
    tilealg_python_test(${name} $<TARGET_FILE:tilealg_command> $<IF:$<BOOL:${TILEALG_NETWORK}>,ON,OFF>
                        $<IF:$<TARGET_EXISTS:tilealg_gdal>,ON,OFF>)
  endforeach()
endif()

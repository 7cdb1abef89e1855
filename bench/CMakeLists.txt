if(TILEALG_SANITIZE OR NOT TILEALG_COMMAND)
  return()
endif()
tilealg_use_plain_flags()

add_executable(in_memory in_memory/main.c in_memory/library.c in_memory/dispatch.c in_memory/add.c support.c)
target_link_libraries(in_memory PRIVATE tilealg::tilealg)
# The yardsticks get every advantage. The library's macros make do with -O2.
set_source_files_properties(in_memory/dispatch.c in_memory/add.c PROPERTIES COMPILE_OPTIONS -O3)
add_executable(codecs codecs.c)
target_link_libraries(codecs PRIVATE tilealg::geo_dependencies Threads::Threads)

# What the jobs run.
add_custom_target(bench_programs)
add_dependencies(bench_programs codecs word_count in_memory make_scene make_survey ndvi max_ndvi tilealg_command)
include(formulas/program.cmake)
if(TILEALG_RADIO)
  add_executable(gridder gridder.c)
  target_link_libraries(gridder PRIVATE tilealg::radio)
  add_executable(ffts ffts.c)
  target_link_libraries(ffts PRIVATE tilealg::radio_static tilealg::radio_dependencies tilealg_internals)
  add_dependencies(bench_programs ffts gridder tilealg-radio_command)
endif()

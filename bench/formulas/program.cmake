add_executable(formulas formulas/main.c formulas/scene.c support.c)
target_link_libraries(formulas PRIVATE tilealg::tilealg m)
add_dependencies(bench_programs formulas)

# Builds the yardstick loops for one CPU, and keeps the vectoriser's report on them, which the job reads.
function(add_loops cpu architecture)
  # Contraction would change the cells. Traps would keep the compiler from choosing without a branch.
  set(options -O3 ${architecture} -ffp-contract=off -fno-trapping-math -DSUITE=suite_${cpu})
  add_library(loops_${cpu} OBJECT formulas/suite.c)
  target_compile_options(loops_${cpu} PRIVATE ${options})
  target_link_libraries(loops_${cpu} PRIVATE tilealg::tilealg)
  target_link_libraries(formulas PRIVATE loops_${cpu})
  set(report -Rpass=loop-vectorize)
  if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    set(report -fopt-info-vec-optimized)
  endif()
  add_custom_command(
    OUTPUT vectorised-${cpu}.txt
    COMMAND ${CMAKE_C_COMPILER} ${options} -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_BINARY_DIR}/include
            ${report} -S ${CMAKE_CURRENT_SOURCE_DIR}/formulas/suite.c -o suite-${cpu}.s 2> vectorised-${cpu}.txt
    DEPENDS formulas/suite.c formulas/suite.h formulas/scene.h)
  target_sources(formulas PRIVATE vectorised-${cpu}.txt)
endfunction()

add_loops(native -march=native)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_loops(avx2 -march=haswell)
endif()

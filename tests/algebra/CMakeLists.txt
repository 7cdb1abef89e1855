tilealg_test(combine)
tilealg_test(formula SOURCES formulas.c)
tilealg_test(focal)
tilealg_test(local)
tilealg_test(statistics)
tilealg_test(transcendental)

# The macros are compiled by users, with their compilers and flags, so formulas.c is too.
set(includes -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_BINARY_DIR}/include)
add_library(test_algebra_formula_checks OBJECT test_formula.c)
target_link_libraries(test_algebra_formula_checks PUBLIC tilealg_test_support)
function(test_as_user name compiler)
  if(NOT compiler)
    tilealg_add_test(formula_${name} sh -c "echo 'This test needs ${compiler}.' && exit 77")
    return()
  endif()
  add_custom_command(OUTPUT formulas_${name}.o
                     COMMAND ${compiler} ${ARGN} -Wall -Wextra -Wpedantic -Werror -fPIC ${includes}
                             -MD -MF formulas_${name}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/formulas.c -o formulas_${name}.o
                     DEPFILE formulas_${name}.d VERBATIM)
  add_executable(test_algebra_formula_${name} formulas_${name}.o)
  target_link_libraries(test_algebra_formula_${name} PRIVATE test_algebra_formula_checks)
  tilealg_add_test(formula_${name} test_algebra_formula_${name})
  tilealg_add_test(signatures_${name} ${CMAKE_CURRENT_SOURCE_DIR}/check_signatures ${compiler} ${ARGN} ${includes})
endfunction()

if(CMAKE_CROSSCOMPILING)
  test_as_user(cross ${CMAKE_C_COMPILER} -O2)
elseif(NOT TILEALG_SANITIZE) # which would see nothing new in these
  find_program(TILEALG_GCC gcc)
  find_program(TILEALG_GXX g++)
  find_program(TILEALG_CLANG clang)
  test_as_user(gcc ${TILEALG_GCC} -O2)
  test_as_user(gcc_native ${TILEALG_GCC} -O2 -march=native -ffp-contract=fast)
  test_as_user(clang_native ${TILEALG_CLANG} -O2 -march=native)
  test_as_user(cxx ${TILEALG_GXX} -x c++ -std=c++11 -O2 -march=native -fno-exceptions)
endif()

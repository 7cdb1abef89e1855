tilealg_find(gdal libgdal-dev gdal.h gdal)
# Debian's packages serve its own Python, which may not be the first on the path.
find_program(TILEALG_PYTHON python3 HINTS /usr/bin)

# Registers a command as the test FOLDER.NAME. It reports itself skipped by exiting with 77.
function(tilealg_add_test name)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  add_test(NAME ${folder}.${name} COMMAND ${ARGN})
  set_tests_properties(${folder}.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

# Labels a test `threads` if its source has the word "thread". The thread sanitizer builds and runs only those.
function(tilealg_label_threads name source)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  file(STRINGS ${source} mentions REGEX thread LIMIT_COUNT 1)
  if(mentions)
    set_property(TEST ${folder}.${name} APPEND PROPERTY LABELS threads)
  elseif(TILEALG_SANITIZE STREQUAL "thread" AND TARGET test_${folder}_${name})
    set_target_properties(test_${folder}_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

# Registers test_NAME.py, with any arguments, as the test FOLDER.NAME.
function(tilealg_python_test name)
  if(TILEALG_PYTHON)
    tilealg_add_test(${name} ${TILEALG_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py ${ARGN})
    tilealg_label_threads(${name} test_${name}.py)
  else()
    tilealg_add_test(${name} sh -c "echo 'This test needs python3.' && exit 77")
  endif()
endfunction()

# tilealg_test(NAME [GDAL] [SOURCES more.c...] [LIBRARIES lib...]) builds test_NAME.c as the cmocka test
# FOLDER.NAME. With GDAL it links libgdal too, or is skipped where that is missing.
function(tilealg_test name)
  cmake_parse_arguments(ARG "GDAL" "" "SOURCES;LIBRARIES" ${ARGN})
  if(ARG_GDAL AND TILEALG_gdal_MISSING)
    tilealg_add_test(${name} sh -c "echo 'This test needs libgdal-dev.' && exit 77")
    return()
  endif()
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  add_executable(test_${folder}_${name} test_${name}.c ${ARG_SOURCES})
  target_link_libraries(test_${folder}_${name} PRIVATE tilealg_test_support tilealg_internals ${ARG_LIBRARIES}
                        $<$<BOOL:${ARG_GDAL}>:tilealg::gdal_dependencies>)
  tilealg_add_test(${name} test_${folder}_${name})
  tilealg_label_threads(${name} test_${name}.c)
endfunction()

# tilealg_fuzz(NAME [SEEDS folder] [SOURCES more.c...] [LIBRARIES lib...]) builds fuzz_NAME.c, which defines
# LLVMFuzzerTestOneInput, and fuzzes it briefly as the test FOLDER.fuzz_NAME, with fuzz_NAME.dict if there
# is one. That takes Clang and TILEALG_SANITIZE=address. Other builds only compile it.
function(tilealg_fuzz name)
  cmake_parse_arguments(ARG "" "SEEDS" "SOURCES;LIBRARIES" ${ARGN})
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  set(target fuzz_${folder}_${name})
  if(TILEALG_FUZZING)
    add_executable(${target} fuzz_${name}.c ${ARG_SOURCES})
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
    # libFuzzer adds what it finds to the first folder, so that one must not be the seeds.
    set(arguments ${CMAKE_CURRENT_BINARY_DIR}/corpus_${name})
    file(MAKE_DIRECTORY ${arguments})
    if(ARG_SEEDS)
      get_filename_component(seeds ${ARG_SEEDS} ABSOLUTE)
      list(APPEND arguments ${seeds})
    endif()
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/fuzz_${name}.dict)
      list(APPEND arguments -dict=${CMAKE_CURRENT_SOURCE_DIR}/fuzz_${name}.dict)
    endif()
    tilealg_add_test(fuzz_${name} ${target} -seed=1 -max_total_time=4 -timeout=30 -verbosity=0 ${arguments})
  else()
    add_library(${target} OBJECT fuzz_${name}.c)
  endif()
  target_link_libraries(${target} PRIVATE tilealg_test_support tilealg_internals ${ARG_LIBRARIES})
endfunction()

add_subdirectory(support)
target_link_libraries(tilealg_test_support PUBLIC tilealg_internals tilealg::test_dependencies Threads::Threads)
foreach(folder base tile algebra flow layer)
  add_subdirectory(${folder})
endforeach()
if(TILEALG_GEOTIFF)
  add_subdirectory(geo)
endif()
if(TILEALG_EXAMPLES)
  add_subdirectory(examples)
endif()
# These build programs as users do, and those cannot link a sanitized library.
if(TILEALG_EXAMPLES AND TILEALG_INSTALL AND TILEALG_GEOTIFF AND NOT TILEALG_SANITIZE)
  set(installed ${CMAKE_CURRENT_BINARY_DIR}/installed)
  add_subdirectory(install)
  add_subdirectory(docs)
endif()

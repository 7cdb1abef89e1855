# How the project's own C is compiled. All of it is set on directories, so none reaches a user's targets.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra $<$<BOOL:${TILEALG_WERROR}>:-Werror>)
# Cells are the same on every CPU path, whatever flags an enclosing project has set.
set(exact_math -fno-fast-math -ffp-contract=off)
add_compile_options(${exact_math})

if(TILEALG_SANITIZE)
  add_compile_options(-O1 -g1 -UNDEBUG -fno-omit-frame-pointer -fsanitize=${TILEALG_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TILEALG_SANITIZE})
endif()

if(TILEALG_SANITIZE MATCHES address AND CMAKE_C_COMPILER_ID STREQUAL Clang)
  set(TILEALG_FUZZING ON)
  add_compile_options(-fsanitize=fuzzer-no-link -fsanitize-coverage-ignorelist=${CMAKE_CURRENT_LIST_DIR}/not-fuzzed.txt)
endif()

# Has this directory compile as a user's `cc -O2` does, so that what is shown and timed is what users get.
macro(tilealg_use_plain_flags)
  get_directory_property(options COMPILE_OPTIONS)
  list(REMOVE_ITEM options ${exact_math})
  set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}" COMPILE_DEFINITIONS "")
  set(CMAKE_C_FLAGS_RELEASE -O2)
  add_compile_options(-Wno-unused-parameter) # short callbacks ignore most of theirs
endmacro()

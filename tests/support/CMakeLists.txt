add_library(tilealg_test_support STATIC support.c reference.c tiles.c)
target_include_directories(tilealg_test_support PUBLIC ..)
target_link_libraries(tilealg_test_support PUBLIC tilealg_static cmocka)
# The library allocates through realloc alone, which support.c can then make fail.
target_link_options(tilealg_test_support PUBLIC LINKER:--wrap=realloc,--undefined=__wrap_realloc)

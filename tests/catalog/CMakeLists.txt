tilealg_test(list SOURCES ../support/files.c)
tilealg_test(scene SOURCES ../support/files.c)
tilealg_fuzz(scene)

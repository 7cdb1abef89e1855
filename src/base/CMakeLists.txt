target_sources(tilealg_objects PRIVATE cpu.c draft.c error.c hash.c medium.c memory.c text.c)
target_sources(tilealg_objects PRIVATE secrets.c)

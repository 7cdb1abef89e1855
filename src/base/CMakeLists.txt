target_sources(tilealg_objects PRIVATE cpu.c error.c memory.c text.c)

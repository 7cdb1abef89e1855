target_sources(tilealg_objects PRIVATE blocks.c cache.c image.c mask.c read.c)

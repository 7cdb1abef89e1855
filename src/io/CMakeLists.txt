target_sources(tilealg_objects PRIVATE input.c)

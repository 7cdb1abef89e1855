target_sources(tilealg_objects PRIVATE open.c)

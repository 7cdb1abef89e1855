target_sources(tilealg_objects PRIVATE compare.c crs.c describe.c parse.c proj_objects.c transformer.c)

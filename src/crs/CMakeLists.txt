target_sources(tilealg_objects PRIVATE compare.c crs.c describe.c parse.c proj_objects.c shift.c traits.c transformer.c)

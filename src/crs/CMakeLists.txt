target_sources(tilealg_objects PRIVATE crs.c crs_parse.c crs_proj.c transformer.c)

target_sources(tilealg_objects PRIVATE calc.c compute.c grid.c join.c layer.c mapping.c meet.c read.c regrid.c
                                       render.c select.c statistics.c tiles.c traverse.c)

target_sources(tilealg_objects PRIVATE calc.c composite.c compute.c date.c grid.c join.c layer.c mapping.c meet.c read.c regrid.c
                                       pieces.c reducer.c render.c scenes.c select.c statistics.c tiles.c traverse.c)

target_sources(tilealg_objects PRIVATE calc.c coarsen.c composite.c compute.c date.c grid.c join.c layer.c mapping.c meet.c read.c regrid.c
                                       pieces.c reducer.c render.c scenes.c select.c tiles.c traverse.c)
target_sources(tilealg_objects PRIVATE bands.c buffer.c focal.c ground.c picture_bands.c terrain.c zonal.c zonal_tile.c)

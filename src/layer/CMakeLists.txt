target_sources(tilealg_objects PRIVATE compute.c grid.c join.c layer.c read.c render.c select.c tiles.c traverse.c)

target_sources(tilealg_objects PRIVATE compute.c grid.c join.c layer.c read.c select.c tiles.c traverse.c)

target_sources(tilealg_objects PRIVATE estimate.c fit.c kriging.c loops.c map.c neighbours.c points.c space.c validate.c
                                       variogram.c)

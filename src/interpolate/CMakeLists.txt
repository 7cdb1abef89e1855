target_sources(tilealg_objects PRIVATE estimate.c fit.c kriging.c loops.c map.c neighbours.c points.c validate.c
                                       variogram.c)

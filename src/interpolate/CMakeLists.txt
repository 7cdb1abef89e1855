target_sources(tilealg_objects PRIVATE drift.c estimate.c fit.c kriging.c loops.c map.c neighbours.c points.c predictor.c
                                       space.c validate.c variogram.c)

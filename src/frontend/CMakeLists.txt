target_sources(tilealg_objects PRIVATE columns.c formulas.c points.c scenes.c steps.c tabulate.c viewing.c zones.c)

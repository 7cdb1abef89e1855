target_sources(tilealg_objects PRIVATE apply.c combine.c fused.c kernel.c local.c map.c runs.c statistics.c)

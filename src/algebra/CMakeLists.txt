target_sources(tilealg_objects PRIVATE apply.c combine.c fused.c kernel.c local.c map.c resample.c runs.c stack.c statistics.c tally.c)
target_sources(tilealg_objects PRIVATE focal.c focal_fold.c focal_order.c neighbourhood.c ranks.c)

target_sources(tilealg_objects PRIVATE formulas.c globs.c inputs.c list.c scene.c scene_files.c series.c
  series_layers.c source.c)

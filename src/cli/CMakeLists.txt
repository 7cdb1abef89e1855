tilealg_add_command(tilealg main.c
  colors.c describe.c formula.c grid.c inputs.c output.c scene_table.c scenes.c # what subcommands share
  calc.c composite.c index.c info.c interpolate.c interpolate_table.c render.c
  interpolate_classes.c interpolate_picture.c interpolate_points.c interpolate_results.c omissions.c
  list_scenes.c
  zonal_zones.c
  sample.c
  series.c
  parts.c
  band_files.c histogram.c
  focal.c operation.c terrain.c weights.c zonal.c zonal_table.c)
include(view/sources.cmake)

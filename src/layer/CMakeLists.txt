target_sources(tilealg_objects PRIVATE
  bands.c
  budget.c
  buffer.c
  cache.c
  calc.c
  calc_explain.c
  calc_facts.c
  calc_fills.c
  calc_labels.c
  calc_scenes.c
  calc_step.c
  facts.c
  circle.c
  coarsen.c
  composite.c
  composite_labels.c
  composite_read.c
  compute.c
  date.c
  distortion.c
  extent.c
  fetcher.c
  fills.c
  focal.c
  footprint.c
  from_tiles.c
  grid.c
  ground.c
  islands.c
  join.c
  labels.c
  layer.c
  mapping.c
  mapping_window.c
  markers.c
  masking.c
  meet.c
  overlaps.c
  outline.c
  picture_bands.c
  picture_nodata.c
  pieces.c
  place.c
  projection.c
  read.c
  reader.c
  reducer.c
  regrid.c
  render.c
  rounding.c
  route.c
  scenes.c
  scout.c
  select.c
  spares.c
  terrain.c
  tiles.c
  traverse.c
  unit.c
  unit_checks.c
  wishes.c
  zonal.c
  zonal_rows.c
  zonal_tile.c
  zonal_zones.c
)
target_sources(tilealg_objects PRIVATE ramps.c style.c style_classes.c style_legend.c style_stretch.c)
target_sources(tilealg_objects PRIVATE bounds.c mosaic.c)
target_sources(tilealg_objects PRIVATE anomaly.c periods.c)
target_sources(tilealg_objects PRIVATE batches.c observations.c phenology.c regular.c scene_bands.c)
target_sources(tilealg_objects PRIVATE globals.c histogram.c)
target_sources(tilealg_objects PRIVATE zonal_runs.c zonal_table.c zonal_weighted.c)
target_sources(tilealg_objects PRIVATE shapes.c)

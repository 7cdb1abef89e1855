target_sources(tilealg_objects PRIVATE formulas.c globs.c inputs.c list.c scene.c scene_files.c series.c
  series_layers.c source.c blanking.c doubts.c products.c sample.c scene_names.c sentinel2.c
  series_repeats.c)
target_sources(tilealg_objects PRIVATE stac.c stac_assets.c stac_item.c stac_json.c stac_products.c stac_search.c stac_walk.c)
target_sources(tilealg_objects PRIVATE mentions.c order.c plan.c plan_area.c plan_cloud.c plan_grid.c plan_where.c)
target_sources(tilealg_objects PRIVATE table.c table_layout.c table_read.c table_write.c)
target_sources(tilealg_objects PRIVATE axes.c cf_time.c steps.c)
target_sources(tilealg_objects PRIVATE scene_checks.c scene_export.c scene_groups.c scene_listing.c)
target_sources(tilealg_objects PRIVATE series_zonal.c)
target_sources(tilealg_objects PRIVATE list_sharing.c)
target_sources(tilealg_objects PRIVATE polygons.c)

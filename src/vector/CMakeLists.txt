target_sources(tilealg_objects PRIVATE bounds.c builder.c cover.c features.c fields.c fit.c move.c path.c placement.c tree.c
                                       untangle.c)
target_sources(tilealg_objects PRIVATE burn.c clip.c sample.c)
if(TILEALG_GEOTIFF)
  target_sources(tilealg_objects PRIVATE geojson.c json_tokens.c open.c)
endif()
target_sources(tilealg_objects PRIVATE zonal.c)

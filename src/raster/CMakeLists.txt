target_sources(tilealg_objects PRIVATE
  alpha.c
  blocks.c
  decoders.c
  fetched.c
  headers.c
  image.c
  inputs.c
  mask.c
  network.c
  nodata.c
  overview.c
  raster.c
  read.c
  validity.c
)
target_sources(tilealg_objects PRIVATE fetch_document.c)
target_sources(tilealg_objects PRIVATE archives.c)
target_sources(tilealg_objects PRIVATE jpeg2000.c)

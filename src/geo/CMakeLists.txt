target_sources(tilealg_objects PRIVATE
  blocks.c cache.c cog.c crs.c crs_parse.c crs_proj.c decode.c directory.c encode.c fast_deflate.c file.c
  halve.c image.c input.c mask.c metadata.c place.c predictor.c read.c samples.c scene.c scene_files.c sidecars.c
  tiff.c transformer.c write.c xml.c)

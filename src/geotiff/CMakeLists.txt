target_sources(tilealg_objects PRIVATE cog.c container.c decode.c directory.c encode.c fast_deflate.c file.c halve.c image.c
                                       metadata.c place.c predictor.c pyramid.c read.c samples.c sidecars.c tiff.c write.c xml.c)
target_sources(tilealg_objects PRIVATE geokeys.c geokeys_crs.c geokeys_parameters.c)
target_sources(tilealg_objects PRIVATE stale.c)
target_sources(tilealg_objects PRIVATE aux_labels.c rpc.c vat.c)
target_sources(tilealg_objects PRIVATE write_scenes.c)

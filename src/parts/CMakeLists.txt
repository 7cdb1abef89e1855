target_sources(tilealg_objects PRIVATE cogs.c earlier.c fingerprint.c job.c layout.c plan.c record.c run.c store.c vrt.c)
target_sources(tilealg_objects PRIVATE bucket.c cost.c)

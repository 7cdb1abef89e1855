target_sources(tilealg_objects PRIVATE batch.c collection.c flow.c pool.c reduce.c resources.c sink.c)

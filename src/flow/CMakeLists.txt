target_sources(tilealg_objects PRIVATE batch.c block.c collection.c exchange.c files.c flow.c group.c job.c link.c
                                       operators.c outputs.c pool.c reduce.c resources.c shared.c sink.c stage.c top.c
                                       watch.c)

target_sources(tilealg_objects PRIVATE build.c classes.c difference.c order.c plan.c program.c run.c schedule.c steps.c store.c tabulate.c
                                       value.c)

target_sources(tilealg_objects PRIVATE advice.c expr.c focal.c functions.c graph.c indices.c lexer.c masks.c meaning.c
                                       names.c operators.c parser.c)
add_subdirectory(engine)
target_sources(tilealg_objects PRIVATE globals.c survey.c)
target_sources(tilealg_objects PRIVATE functions_several.c functions_tables.c)

target_sources(tilealg_objects PRIVATE access.c cell_type.c cell_type_text.c load.c store.c tile.c view.c window.c)

target_sources(tilealg_objects PRIVATE scene.c scene_files.c)

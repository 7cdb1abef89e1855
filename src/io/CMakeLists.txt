target_sources(tilealg_objects PRIVATE disk.c header_buffer.c input.c)

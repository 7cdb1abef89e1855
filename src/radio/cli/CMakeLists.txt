tilealg_add_command(tilealg-radio
  main.c image.c image_output.c contents.c
  stations.c geometry.c plane.c info.c correlate.c fringe.c simulate.c
)
target_link_libraries(tilealg-radio_command PRIVATE tilealg::radio)

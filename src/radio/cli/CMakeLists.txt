tilealg_add_command(tilealg-radio
  main.c
)
target_link_libraries(tilealg-radio_command PRIVATE tilealg::radio)

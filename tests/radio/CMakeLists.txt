tilealg_test(fits LIBRARIES tilealg::radio_static tilealg::radio_dependencies)
tilealg_test(gridder LIBRARIES tilealg::radio_static)

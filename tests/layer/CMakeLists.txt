tilealg_test(metadata)
tilealg_test(cells)

tilealg_test(metadata)
tilealg_test(cells)
tilealg_test(render)
tilealg_test(composite)

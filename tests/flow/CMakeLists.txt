tilealg_test(operators)
tilealg_test(running)
tilealg_test(resources)

tilealg_test(viewing)

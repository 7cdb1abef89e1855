tilealg_test(status)

tilealg_test(status)
tilealg_test(hash)

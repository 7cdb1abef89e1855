tilealg_test(language)
tilealg_test(random)
tilealg_fuzz(formula)

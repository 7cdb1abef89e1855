tilealg_test(neighbours)
tilealg_test(estimators SOURCES plain.c)
tilealg_test(variogram)
tilealg_fuzz(samples)

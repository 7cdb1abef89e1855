tilealg_test(language)
tilealg_test(random SOURCES random/bands.c random/evaluator.c random/formula.c)
tilealg_test(steps)
tilealg_fuzz(formula)

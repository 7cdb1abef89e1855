tilealg_test(kit LIBRARIES tilealg_cmdkit)
tilealg_fuzz(options LIBRARIES tilealg_cmdkit)
tilealg_fuzz(table LIBRARIES tilealg_cmdkit)

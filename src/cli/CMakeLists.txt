tilealg_add_command(tilealg main.c
  describe.c formula.c grid.c inputs.c output.c # what subcommands share
  calc.c index.c info.c render.c)

#include <stddef.h>

#include "cmdkit/program.h"

extern const kit_command cli_calc, cli_composite, cli_index, cli_info, cli_render;

int main(int argc, char **argv)
{
    static const kit_command *const commands[] = {&cli_info,      &cli_calc,   &cli_index,
                                                  &cli_composite, &cli_render, NULL};
    static const kit_program program = {"tilealg", "raster algebra on GeoTIFF files",
                                        "tilealg computes on GeoTIFF rasters tile by tile, on every core and "
                                        "in bounded memory. Integers never "
                                        "wrap, NoData stays NoData, scale and offset tags are applied, and "
                                        "grids that don't line up are refused.",
                                        commands};
    return kit_main(&program, argc, argv);
}

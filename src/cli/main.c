#include <malloc.h>
#include <stddef.h>

#include "cmdkit/program.h"

extern const kit_command cli_calc, cli_composite, cli_index, cli_info, cli_interpolate, cli_render;
extern const kit_command cli_series, cli_view;
extern const kit_command cli_focal, cli_sample, cli_scenes, cli_terrain, cli_zonal;

/*
 * Tiles of some megabytes come and go between threads. By default glibc hands each back to the kernel, and
 * faulting the next one in is a tenth of a job's time.
 */
static void keep_freed_tiles(void)
{
#ifdef M_ARENA_MAX
    enum { KEPT_BYTES = 32 << 20 };
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES);
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
#endif
}

int main(int argc, char **argv)
{
    static const kit_command *const commands[] = {
        &cli_info,    &cli_calc,  &cli_index,  &cli_composite, &cli_series, &cli_scenes,      &cli_focal,
        &cli_terrain, &cli_zonal, &cli_sample, &cli_render,    &cli_view,   &cli_interpolate, NULL};
    static const kit_program program = {
        "tilealg", "raster algebra on GeoTIFF files",
        "tilealg computes on rasters, local or remote, tile by tile, on every core and "
        "in bounded memory. Integers never "
        "wrap, NoData stays NoData, scale and offset tags are applied, and "
        "grids that don't line up are refused.",
        commands};
    keep_freed_tiles();
    return kit_main(&program, argc, argv);
}

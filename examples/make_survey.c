/*
 * Makes up a soil survey, and shows how to read layers at points:
 *
 *     make_survey FOLDER [SIZE [SAMPLES]]
 *
 * writes dem.tif, slope.tif, wetness.tif and landuse.tif (four classes) in cells of 10 m, and samples.csv
 * with organic carbon at random places. Carbon follows the covariates, a patchiness that they don't show, and
 * chance.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tilealg/tilealg.h>
#include <unistd.h>

enum { DEM, SLOPE, WETNESS, LANDUSE, CARBON, KINDS };
enum { CELL = 10, LEFT = 600000, TOP = 5700000, MAX_SIZE = 100000, MAX_SAMPLES = 1000000 };

/* A number from 0 to 1 that depends only on the arguments. */
static double chance(int x, int y, int seed)
{
    uint64_t bits = ((uint64_t)x << 32 | (uint64_t)y << 8 | (uint64_t)seed) + 1;
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15U;
    return (double)(bits >> 11) * 0x1p-53;
}

/* From -1 to 1, with crests about six times `width` cells apart. */
static double waves(double x, double y, double width)
{
    return sin(x / width + 1.3 * sin(y / width / 1.7)) * cos(y / width / 1.2 + sin(x / width / 2.3));
}

static double height(double x, double y)
{
    return 240 + 60 * waves(x, y, 90) + 14 * waves(y, x, 23) + 2 * waves(x, y, 6);
}

typedef struct patch {
    ta_window window;
    int kind;
} patch;

static double paint_cell(double unused, ta_position at, void *user)
{
    const patch *of = user;
    const int x = of->window.col + at.col, y = of->window.row + at.row;
    const double dem = height(x, y);
    if (of->kind == DEM)
        return dem + 0.3 * chance(x, y, 1);
    const double rise = hypot(height(x + 1, y) - dem, height(x, y + 1) - dem) / CELL;
    const double slope = 57.3 * atan(rise) + 0.8 * chance(x, y, 2);
    const double wetness = 9 - (dem - 240) / 35 - slope / 5 + 1.5 * waves(x, y, 11) + chance(x, y, 3);
    const int use = 1 + (int)(4 * chance((x + y / 5) / 30, y / 22, 4));
    const double carbon =
        exp(2.2 + 0.09 * wetness - 0.015 * slope + 0.2 * use + 0.2 * waves(y, x, 45) + 0.3 * chance(x, y, 5));
    return (const double[]){dem, slope, wetness, use, carbon}[of->kind];
}

static ta_status paint_tile(const ta_place *place, void *kind, ta_tile **out, ta_error *err)
{
    patch of = {place->window, *(const int *)kind};
    ta_tile *blank;
    ta_status status = ta_tile_new(of.window.cols, of.window.rows, 1, ta_cell_type_of(TA_UINT8), &blank, err);
    if (status == TA_OK)
        status = ta_map_double(blank, paint_cell, &of, ta_cell_type_of(TA_FLOAT32),
                               TA_OPTIONS(ta_kernel_options, .pass_nodata = true), out, err);
    ta_tile_release(blank);
    return status;
}

static ta_status write_samples(ta_layer *carbon, int size, int count, ta_error *err)
{
    double *x = calloc(2 * (size_t)count, sizeof *x);
    if (!x)
        return ta_fail(err, TA_ERR_MEMORY, "out of memory");
    double *y = x + count;
    for (int i = 0; i < count; i++) {
        x[i] = LEFT + floor(chance(i, 0, 6) * size * CELL * 100) / 100;
        y[i] = TOP - floor(chance(i, 0, 7) * size * CELL * 100) / 100;
    }
    const double *values =
        ta_layer_sample(carbon, TA_OPTIONS(ta_points, .count = count, .x = x, .y = y), NULL);
    FILE *table = values ? fopen("samples.csv", "w") : NULL;
    bool written = table && fputs("id,x,y,carbon\n", table) >= 0;
    for (int i = 0; written && i < count; i++)
        written = fprintf(table, "S%d,%.2f,%.2f,%.1f\n", i + 1, x[i], y[i], values[i]) > 0;
    written = table && fclose(table) == 0 && written;
    free(x);
    return !values   ? ta_flow_check(ta_layer_flow(carbon), err)
           : written ? TA_OK
                     : ta_fail(err, TA_ERR_IO, "cannot write samples.csv: %s", strerror(errno));
}

static ta_status write_survey(ta_flow *flow, int size, int count, ta_error *err)
{
    static const char *const paths[] = {"dem.tif", "slope.tif", "wetness.tif", "landuse.tif"};
    static const int kinds[KINDS] = {DEM, SLOPE, WETNESS, LANDUSE, CARBON};
    const ta_grid *grid =
        TA_OPTIONS(ta_grid, .cols = size, .rows = size, .crs = ta_crs_from_epsg(flow, 32631),
                   .transform = {LEFT, CELL, 0, TOP, 0, -CELL});
    const ta_band_info *band = TA_OPTIONS(ta_band_info, .type = ta_cell_type_of(TA_FLOAT32));
    ta_layer *layers[KINDS];
    for (int i = 0; i < KINDS; i++)
        layers[i] = ta_layer_source(flow, grid, &band, 1, paint_tile, (void *)&kinds[i]);
    layers[LANDUSE] = ta_layer_convert(layers[LANDUSE], ta_cell_type_of(TA_UINT8), NULL);
    for (int i = 0; i < CARBON; i++)
        ta_geotiff_write(layers[i], paths[i], NULL);
    const ta_status status = ta_flow_run(flow, err);
    return status == TA_OK ? write_samples(layers[CARBON], size, count, err) : status;
}

/* 0 unless `text` is a whole number from 1 to `most`. */
static int count_from(const char *text, int most)
{
    char *end;
    const long count = strtol(text, &end, 10);
    return *end == '\0' && count >= 1 && count <= most ? (int)count : 0;
}

int main(int argc, char **argv)
{
    const int size = argc > 2 ? count_from(argv[2], MAX_SIZE) : 500;
    const int count = argc > 3 ? count_from(argv[3], MAX_SAMPLES) : 300;
    if (argc < 2 || argc > 4 || argv[1][0] == '-' || !size || !count) {
        fprintf(stderr,
                "usage: make_survey FOLDER [SIZE [SAMPLES]], with at most %d cells a side and %d samples\n",
                MAX_SIZE, MAX_SAMPLES);
        return 2;
    }
    ta_flow *flow = NULL;
    ta_error err;
    ta_status status = (mkdir(argv[1], 0777) != 0 && errno != EEXIST) || chdir(argv[1]) != 0
                           ? ta_fail(&err, TA_ERR_IO, "cannot create %s: %s", argv[1], strerror(errno))
                           : ta_flow_new(NULL, &flow, &err);
    if (status == TA_OK)
        status = write_survey(flow, size, count, &err);
    ta_flow_free(flow);
    if (status != TA_OK)
        fprintf(stderr, "make_survey: %s\n", err.message);
    return status != TA_OK;
}

/*
 * Paints an imaginary satellite scene, and shows how a layer's tiles can come from your own code:
 *
 *     make_scene FOLDER [SIZE [DATES]]
 *
 * writes FOLDER/d00_blue.tif, d00_green.tif, d00_red.tif, d00_nir.tif, then d01_blue.tif and so on. Cells are
 * 10 m, in uint16 reflectance times 10000, with NoData 0 in one corner. From date to date the crops ripen,
 * the corner shifts, and after the first there are clouds.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tilealg/tilealg.h>

enum { BANDS = 4, MAX_SIZE = 100000, MAX_DATES = 100 };
static const char *const band_names[BANDS] = {"blue", "green", "red", "nir"};
static const double dry_soil[BANDS] = {1150, 1500, 1950, 2650}, wet_soil[BANDS] = {620, 800, 1000, 1500},
                    crop[BANDS] = {330, 760, 380, 4700}, forest[BANDS] = {240, 460, 260, 3000},
                    water[BANDS] = {560, 660, 440, 230}, road[BANDS] = {1500, 1650, 1800, 2200},
                    cloud[BANDS] = {6200, 6100, 6150, 6500};

typedef struct picture {
    int size, date, band;
} picture;

/* A number from 0 to 1 that depends only on the arguments, so that tiles can be painted in any order. */
static inline double chance(int x, int y, int seed)
{
    uint32_t bits = (uint32_t)x * 0x9e3779b1U + (uint32_t)y * 0x85ebca77U + (uint32_t)seed * 0xc2b2ae3dU;
    bits = (bits ^ bits >> 15) * 0x2c1b3c6dU;
    bits = (bits ^ bits >> 13) * 0x297a2d39U;
    return (bits ^ bits >> 16) * 0x1p-32;
}

/* floor(), without the call into libm. */
static int whole(double value)
{
    return (int)value - (value < (int)value);
}

static double mix(double from, double to, double share)
{
    return from + (to - from) * share;
}

/* Rises smoothly from 0 at `low` to 1 at `high`. */
static inline double ramp(double value, double low, double high)
{
    const double t = (value - low) / (high - low);
    return t <= 0 ? 0 : t >= 1 ? 1 : t * t * (3 - 2 * t);
}

/* Smooth hills from -0.5 to 0.5, about `width` cells across. */
static inline double hills(double x, double y, double width, int seed)
{
    const double u = 0.8 / width * x + 0.6 / width * y, v = 0.8 / width * y - 0.6 / width * x;
    const int i = whole(u), j = whole(v);
    const double across = ramp(u - i, 0, 1);
    const double top = mix(chance(i, j, seed), chance(i + 1, j, seed), across);
    const double bottom = mix(chance(i, j + 1, seed), chance(i + 1, j + 1, seed), across);
    return mix(top, bottom, ramp(v - j, 0, 1)) - 0.5;
}

static double rough_hills(double x, double y, double width, int seed)
{
    return hills(x, y, width, seed) + 0.45 * hills(y, x, width / 2.7, seed) +
           0.18 * hills(x, y, width / 9, seed + 1);
}

/* Each farm is the land nearest to its house, with roads between farms and fields in rows. */
static double farmland(double x, double y, const picture *of)
{
    const double spacing = 170;
    double nearest = INFINITY, second = INFINITY;
    int farm = 0;
    for (int k = 0; k < 9; k++) {
        const int i = (int)(x / spacing) + k % 3 - 1, j = (int)(y / spacing) + k / 3 - 1;
        const double dx = (i + chance(i, j, 1)) * spacing - x, dy = (j + chance(i, j, 2)) * spacing - y;
        const double squared = dx * dx + dy * dy;
        if (squared < nearest) {
            second = nearest;
            nearest = squared;
            farm = i * 1009 + j;
        } else if (squared < second) {
            second = squared;
        }
    }
    const double slant = 1.6 * chance(farm, 0, 3) - 0.8;
    const double across = (y + slant * x) / (24 + 26 * chance(farm, 0, 4));
    const int row = whole(across);
    const double along = (x - slant * y) / (20 + 55 * chance(farm, row, 5)) + chance(farm, row, 6);
    const int field = row * 4001 + whole(along);

    const double season = fabs(fmod(2 * chance(farm, field, 7) + 0.23 * of->date, 2) - 1);
    const double growth = ramp(season + 0.14 * hills(x, y, 13, 8), 0.08, 0.85);
    const double soil = mix(dry_soil[of->band], wet_soil[of->band], chance(farm, field, 9));
    const double ground = mix(soil, crop[of->band], growth);
    const bool hedge = across - row < 0.06 || along - whole(along) < 0.03;
    return mix(road[of->band], hedge ? mix(ground, forest[of->band], 0.6) : ground,
               ramp(sqrt(second) - sqrt(nearest), 1, 3.5));
}

/* Roughly the cells to the nearest river. One winds across every 1800 rows. */
static double river_distance(double x, double y)
{
    const double bent = y + 190 * hills(x, y, 190, 10) + 420 * hills(x, 0, 520, 11) + 0.3 * x;
    return fabs(fmod(bent + 1800, 1800) - 900);
}

static double reflectance(int col, int row, const picture *of)
{
    if (col + row < of->size * (0.3 + 0.02 * (of->date % 10)))
        return TA_NODATA;
    const double river = river_distance(col, row);
    const double woods = ramp(rough_hills(col, row, 230, 12) + 0.5 * ramp(-river, -70, -5), 0.27, 0.29);
    const double wet = ramp(-river, -13, -10);
    double value = woods < 1 ? farmland(col, row, of) : 0;
    value = mix(value, forest[of->band] * (1 + 0.45 * hills(col, row, 2.5, 14)), woods);
    value = mix(value, water[of->band], wet);
    if (of->date > 0)
        value = mix(value, cloud[of->band], ramp(rough_hills(col, row, 260, 20 + 2 * of->date), 0.2, 0.5));
    /* The grain makes the files about as hard to compress as real ones. */
    return value * (1 + 0.12 * (chance(col, row, -1 - of->date) - 0.5)) +
           110 * (chance(col, row, 1000 + BANDS * of->date + of->band) - 0.5);
}

typedef struct canvas {
    picture of;
    ta_window window;
} canvas;

static double paint_cell(double blank, ta_position at, void *user)
{
    const canvas *on = user;
    return reflectance(on->window.col + at.col, on->window.row + at.row, &on->of);
}

static ta_status paint_tile(const ta_place *at, void *user, ta_tile **out, ta_error *err)
{
    const ta_cell_type type = ta_cell_type_constant(TA_UINT16);
    canvas on = {*(const picture *)user, at->window};
    ta_tile *blank;
    ta_status status = ta_tile_new(at->window.cols, at->window.rows, 1, type, &blank, err);
    if (status == TA_OK)
        status = ta_map_double(blank, paint_cell, &on, type,
                               TA_OPTIONS(ta_kernel_options, .pass_nodata = true), out, err);
    ta_tile_release(blank);
    return status;
}

static ta_status write_scenes(ta_flow *flow, const char *folder, int size, int dates, ta_error *err)
{
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return ta_fail(err, TA_ERR_IO, "cannot create %s: %s", folder, strerror(errno));
    const ta_grid *grid =
        TA_OPTIONS(ta_grid, .cols = size, .rows = size, .crs = ta_crs_from_epsg(flow, 32631),
                   .transform = {600000, 10, 0, 5700000, 0, -10});
    ta_status status = TA_OK;
    for (int file = 0; file < dates * BANDS && status == TA_OK; file++) {
        picture of = {size, file / BANDS, file % BANDS};
        const char *name = band_names[of.band];
        char path[4096];
        if (snprintf(path, sizeof path, "%s/d%02d_%s.tif", folder, of.date, name) >= (int)sizeof path)
            return ta_fail(err, TA_ERR_LIMIT, "the folder's name is too long");
        const ta_band_info *band =
            TA_OPTIONS(ta_band_info, .type = ta_cell_type_constant(TA_UINT16), .name = name);
        ta_geotiff_write(ta_layer_source(flow, grid, &band, 1, paint_tile, &of), path, NULL);
        status = ta_flow_run(flow, err);
    }
    return status;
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
    const int size = argc > 2 ? count_from(argv[2], MAX_SIZE) : 1500;
    const int dates = argc > 3 ? count_from(argv[3], MAX_DATES) : 1;
    if (argc < 2 || argc > 4 || argv[1][0] == '-' || !size || !dates) {
        fprintf(stderr,
                "usage: make_scene FOLDER [SIZE [DATES]], with at most %d cells a side and %d dates\n",
                MAX_SIZE, MAX_DATES);
        return 2;
    }
    ta_flow *flow;
    ta_error err;
    ta_status status = ta_flow_new(NULL, &flow, &err);
    if (status == TA_OK) {
        status = write_scenes(flow, argv[1], size, dates, &err);
        ta_flow_free(flow);
    }
    if (status != TA_OK)
        fprintf(stderr, "make_scene: %s\n", err.message);
    return status != TA_OK;
}

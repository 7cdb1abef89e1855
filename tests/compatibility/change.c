/*
 * A user's program, frozen at 0.1.0: later versions must compile and pass it unchanged.
 *
 *     change BEFORE.tif AFTER.tif THRESHOLD OUT.tif
 *
 * maps where a smoothed band fell (1), held (2) or rose (3), and prints each class's area and mean change.
 * With no arguments it makes up two scenes in the current folder, and checks its answers.
 */
#include <stdio.h>
#include <stdlib.h>

#include <tilealg/tilealg.h>

enum { FELL = 1, HELD, ROSE };

typedef struct class_summary {
    double hectares, mean;
} class_summary;

static void tell(const char *text, void *user)
{
    (void)user;
    fprintf(stderr, "change: %s\n", text);
}

static ta_status detect(ta_flow *flow, const char *before, const char *after, double threshold,
                        const char *output, class_summary found[ROSE + 1], ta_error *err)
{
    ta_layer *scenes[] = {ta_layer_select_band(ta_geotiff_read(flow, before, NULL), 0),
                          ta_layer_select_band(ta_geotiff_read(flow, after, NULL), 0)};
    const ta_grid *grid =
        ta_layers_grid(scenes, 2, TA_OPTIONS(ta_grid_options, .resampling = TA_RESAMPLE_BILINEAR));
    for (int i = 0; i < 2; i++)
        scenes[i] = ta_layer_regrid(scenes[i], grid, TA_RESAMPLE_BILINEAR);

    const ta_cell_type real = ta_cell_type_of(TA_FLOAT64);
    ta_layer *gap = ta_layer_formula("after - before", (const char *[]){"before", "after"}, scenes, 2, real);
    ta_layer *smooth =
        ta_layer_focal(gap, TA_FOCAL_MEAN, TA_OPTIONS(ta_focal_options, .radius = 1), real, NULL);
    char formula[128];
    snprintf(formula, sizeof formula, "classify(change, [%.17g, %.17g])", -threshold, threshold);
    ta_layer *classes =
        ta_layer_formula(formula, (const char *[]){"change"}, &smooth, 1, ta_cell_type_of(TA_UINT8));

    ta_geotiff_write(classes, output,
                     TA_OPTIONS(ta_geotiff_write_options, .cog = true, .overview_method = TA_OVERVIEW_MODE));
    const ta_zonal_table *table = ta_layer_zonal(smooth, classes, NULL);
    const ta_status status = ta_flow_run(flow, err);
    for (size_t i = 0; status == TA_OK && i < table->count; i++) {
        const ta_zonal_row *row = &table->rows[i];
        found[row->zone] = (class_summary){row->area / 1e4, row->statistics.mean};
        printf("class %d: %.2f ha, mean change %g\n", (int)row->zone, row->area / 1e4, row->statistics.mean);
    }
    return status;
}

/* The check */

static bool is_within(int col, int row, ta_window window)
{
    return col >= window.col && col < window.col + window.cols && row >= window.row &&
           row < window.row + window.rows;
}

/* 1000 everywhere, but for a clearing across the seam of two tiles, new growth and a cloud. */
static double later_value(int col, int row)
{
    return is_within(col, row, (ta_window){480, 100, 60, 40})   ? 100
           : is_within(col, row, (ta_window){50, 500, 20, 30})  ? 1900
           : is_within(col, row, (ta_window){300, 300, 10, 10}) ? TA_NODATA
                                                                : 1000;
}

static ta_status paint(const ta_place *place, void *is_later, ta_tile **out, ta_error *err)
{
    const ta_window at = place->window;
    ta_status status = ta_tile_new(at.cols, at.rows, 1, ta_cell_type_of(TA_UINT16), out, err);
    for (int row = 0; row < at.rows; row++)
        for (int col = 0; col < at.cols && status == TA_OK; col++)
            status = ta_tile_set_double(
                *out, 0, col, row, *(bool *)is_later ? later_value(at.col + col, at.row + row) : 1000, err);
    return status;
}

/* The earlier scene has cells of 25 m, which don't line up with the later one's of 10 m, and covers it. */
static ta_status make_scenes(ta_flow *flow, ta_error *err)
{
    const ta_crs *utm = ta_crs_from_epsg(flow, 32631);
    const ta_grid coarse = {sizeof coarse, 260, 260, {499893, 25, 0, 5600107, 0, -25}, .crs = utm};
    const ta_grid fine = {sizeof fine, 600, 600, {500000, 10, 0, 5600000, 0, -10}, .crs = utm};
    const ta_band_info *band = TA_OPTIONS(ta_band_info, .type = ta_cell_type_of(TA_UINT16));
    bool is_later[] = {false, true};
    ta_geotiff_write(ta_layer_source(flow, &coarse, &band, 1, paint, &is_later[0]), "before.tif", NULL);
    ta_geotiff_write(ta_layer_source(flow, &fine, &band, 1, paint, &is_later[1]), "after.tif", NULL);
    return ta_flow_run(flow, err);
}

#define EXPECT(condition)                                                                      \
    do {                                                                                       \
        if (!(condition))                                                                      \
            return ta_fail(err, TA_ERR_CALLBACK, "line %d: not so: %s", __LINE__, #condition); \
    } while (0)

static ta_status check_areas(const class_summary *found, ta_error *err)
{
    /* A 3 x 3 mean passes half of a step where 5 cells lie in the patch: in all of it but its corners. */
    const int fell = 60 * 40 - 4, rose = 20 * 30 - 4, held = 600 * 600 - fell - rose - 10 * 10;
    EXPECT(fabs(found[FELL].hectares - fell / 100.0) < 1e-9);
    EXPECT(fabs(found[HELD].hectares - held / 100.0) < 1e-9);
    EXPECT(fabs(found[ROSE].hectares - rose / 100.0) < 1e-9);
    /* Its inner cells have the whole step of 900, and those along its edges two thirds. */
    EXPECT(fabs(found[FELL].mean + (58 * 38 * 900.0 + 2 * (58 + 38) * 600.0) / fell) < 1e-6);
    EXPECT(fabs(found[ROSE].mean - (18 * 28 * 900.0 + 2 * (18 + 28) * 600.0) / rose) < 1e-6);
    return TA_OK;
}

static ta_status check_file(ta_flow *flow, ta_error *err)
{
    ta_layer *map = ta_geotiff_read(flow, "change.tif", NULL);
    const double x[] = {505125, 500605, 501005, 503055}, y[] = {5598795, 5594855, 5599005, 5596955};
    const double *classes = ta_layer_sample(map, TA_OPTIONS(ta_points, .count = 4, .x = x, .y = y), NULL);
    ta_geotiff_info info = {.size = sizeof info};
    ta_status status = ta_flow_check(flow, err);
    if (status == TA_OK)
        status = ta_geotiff_get_info(map, &info, err);
    if (status != TA_OK)
        return status;
    EXPECT(info.cog && info.overview_count == 1);
    EXPECT(ta_grid_equal(ta_layer_grid(map), ta_layer_grid(ta_geotiff_read(flow, "after.tif", NULL))));
    EXPECT(ta_cell_type_equal(ta_layer_band(map, 0)->type, ta_cell_type_of(TA_UINT8)));
    EXPECT(classes[0] == FELL && classes[1] == ROSE && classes[2] == HELD && isnan(classes[3]));
    return TA_OK;
}

static ta_status check(ta_flow *flow, class_summary *found, ta_error *err)
{
    ta_status status = make_scenes(flow, err);
    if (status == TA_OK)
        status = detect(flow, "before.tif", "after.tif", 450, "change.tif", found, err);
    if (status == TA_OK)
        status = check_areas(found, err);
    return status == TA_OK ? check_file(flow, err) : status;
}

int main(int argc, char **argv)
{
    if (argc != 1 && argc != 5) {
        fprintf(stderr, "usage: change BEFORE.tif AFTER.tif THRESHOLD OUT.tif\n");
        return 2;
    }
    class_summary found[ROSE + 1] = {{0, 0}};
    ta_flow *flow;
    ta_error err;
    ta_status status = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 2, .notice = tell), &flow, &err);
    if (status == TA_OK)
        status = argc == 1 ? check(flow, found, &err)
                           : detect(flow, argv[1], argv[2], strtod(argv[3], NULL), argv[4], found, &err);
    ta_flow_free(flow);
    if (status != TA_OK)
        tell(err.message, NULL);
    return status != TA_OK;
}

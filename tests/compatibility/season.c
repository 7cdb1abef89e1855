/*
 * A user's program, frozen at 0.2.0: later versions must compile and pass it unchanged.
 *
 * It makes up three dates in the current folder, and takes their median NDVI from a list of scenes. It writes
 * that as parts, twice, reads a window of it as a service would, and tabulates a field on each date.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <tilealg/tilealg.h>

enum { SIDE = 64, DATES = 3, RED = 1000 };
static const double nir_on[DATES] = {1500, 7000, 3000}, ndvi_on[DATES] = {0.2, 0.75, 0.5}, median = 0.5;
static const double WEST = 500000, NORTH = 5600000, CELL = 10;

static ta_error err;

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "season: %s. %s\n", what, err.message);
        exit(1);
    }
}

static void succeed(ta_status status)
{
    require(status == TA_OK, "a call failed");
}

static void write_band(ta_flow *flow, const char *band, int date, double value)
{
    ta_tile *tile;
    succeed(ta_tile_new(SIDE, SIDE, 1, ta_cell_type_of(TA_UINT16), &tile, &err));
    for (int i = 0; i < SIDE * SIDE; i++)
        succeed(ta_tile_set_double(tile, 0, i % SIDE, i / SIDE, value, &err));
    const ta_grid *grid =
        TA_OPTIONS(ta_grid, .cols = SIDE, .rows = SIDE, .crs = ta_crs_from_epsg(flow, 32631),
                   .transform = {WEST, CELL, 0, NORTH, 0, -CELL});
    char path[64];
    snprintf(path, sizeof path, "season_2024-06-%02d_%s.tif", 1 + 10 * date, band);
    ta_geotiff_write(ta_layer_from_tile(flow, tile, grid), path, NULL);
    ta_tile_release(tile);
}

static void check_parts(ta_flow *flow, ta_layer *layer)
{
    const ta_parts_options *options =
        TA_OPTIONS(ta_parts_options, .side = 32, .job = "median", .overwrite = true);
    const ta_parts_report *report = NULL;
    for (int run = 0; run < 2; run++) {
        report = ta_parts_write(layer, "season.vrt", options);
        succeed(ta_flow_run(flow, &err));
    }
    require(report->parts >= 4 && report->kept == report->parts, "the second run wrote parts again");
}

static void check_window(ta_flow *flow, const ta_layer *layer)
{
    ta_reader *reader;
    ta_flow *scope;
    ta_tile *tile;
    double percent;
    succeed(ta_reader_new(flow, NULL, &reader, &err));
    succeed(ta_flow_new_scope(flow, NULL, &scope, &err));
    const char *name = "ndvi";
    ta_layer *borrowed = ta_layer_borrow(scope, layer);
    ta_layer *asked = ta_layer_formula("100 * ndvi", &name, &borrowed, 1, ta_cell_type_of(TA_FLOAT32));
    succeed(ta_flow_check(scope, &err));
    succeed(ta_reader_read(reader, asked, (ta_window){30, 30, 4, 4}, NULL, &tile, &err));
    succeed(ta_tile_get_double(tile, 0, 3, 3, &percent, &err));
    require(percent == 100 * median, "the window has another median");
    ta_tile_release(tile);
    ta_flow_free(scope);
    ta_reader_free(reader);
}

static void check_field(ta_flow *flow, const ta_series *series)
{
    const double triangle[] = {WEST, NORTH, WEST + 10 * CELL, NORTH, WEST, NORTH - 10 * CELL};
    const int64_t ring_starts[] = {0, 3};
    const ta_features *field =
        ta_features_new(flow, TA_OPTIONS(ta_feature_arrays, .count = 1, .xy = triangle, .vertex_count = 3,
                                         .ring_starts = ring_starts, .ring_count = 1));
    const ta_zonal_table *table = ta_series_zonal(series, field, NULL);
    succeed(ta_flow_run(flow, &err));
    require(table->count == DATES, "the table lacks a row for each date");
    for (int date = 0; date < DATES; date++) {
        require(fabs(table->rows[date].statistics.mean - ndvi_on[date]) < 1e-9, "a mean differs");
        require(fabs(table->rows[date].area - 50 * CELL * CELL) < 1e-3, "an area differs");
    }
}

int main(void)
{
    ta_flow *flow;
    succeed(ta_flow_new(NULL, &flow, &err));
    for (int date = 0; date < DATES; date++) {
        write_band(flow, "red", date, RED);
        write_band(flow, "nir", date, nir_on[date]);
    }
    succeed(ta_flow_run(flow, &err));

    ta_scene_list *list = ta_scene_list_new(flow);
    ta_scene_list_add_globs(list, (ta_glob[]){{"red", "season_*_red.tif"}, {"nir", "season_*_nir.tif"}}, 2);
    const ta_series *series = ta_scene_list_compile(list, "ndvi", NULL);
    ta_reducer reducer;
    succeed(ta_reducer_parse("median", &reducer, &err));
    ta_layer *typical = ta_series_composite(series, &reducer, 1, NULL, ta_cell_type_of(TA_FLOAT32), NULL);
    check_parts(flow, typical);
    check_window(flow, typical);
    check_field(flow, series);
    ta_flow_free(flow);
    return 0;
}

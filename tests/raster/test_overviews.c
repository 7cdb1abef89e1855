/* Overviews from C. The command's tests compare them with GDAL's. */
#include <stdlib.h>

#include "base/error.h"
#include "support/counted.h"
#include "support/oracle.h"
#include "tile/tile.h"

/* Noise, so that each level's bytes follow its cells. */
static ta_status make_noise(const ta_place *place, void *user, ta_tile **out, ta_error *err)
{
    (void)user;
    const ta_window window = place->window;
    uint64_t seed = (uint64_t)window.row << 32 | (uint64_t)window.col;
    TA_TRY(ta_tile_new(window.cols, window.rows, 1, ta_cell_type_raw(TA_UINT8), out, err));
    for (int row = 0; row < window.rows; row++) {
        uint8_t *cells = ta_cell_at(&(*out)->bands[0].memory, 0, row);
        for (int col = 0; col < window.cols; col++)
            cells[col] = (uint8_t)(random_bits(&seed) & 3);
    }
    return TA_OK;
}

static void a_small_picture_reads_little_of_a_full_size_cog(void)
{
    ta_flow *flow = new_flow(2, 0);
    const ta_band_info *band = TA_OPTIONS(ta_band_info, .type = ta_cell_type_raw(TA_UINT8));
    ta_geotiff_write(
        ta_layer_source(flow, TA_OPTIONS(ta_grid, .cols = 10980, .rows = 10980), &band, 1, make_noise, NULL),
        "cog.tif", TA_OPTIONS(ta_geotiff_write_options, .cog = true));
    assert_run_fails(flow, TA_OK, "");
    counted_file counted = {.file = load_file("cog.tif")};
    flow = new_flow(2, 0);
    const ta_picture *picture = ta_layer_render(
        open_counted(flow, &counted), TA_OPTIONS(ta_render_options, .max_side = 256, .from_overviews = true));
    assert_ok(ta_flow_run(flow, &err));
    assert_true(picture->cols == 256 && picture->rows == 256 && picture->transparent == 0);
    assert_in_range(counted.bytes, 1, counted.file.size / 50);
    ta_flow_free(flow);
    free(counted.file.bytes);
}

static void make_pyramid(void)
{
    gdal_make("plain.tif", 512, 512, 2, GDT_Int16, "");
    gdal_translate("plain.tif", "in.tif", "-of COG -co BLOCKSIZE=128 -mask 1");
}

static void c_reads_overviews_only_when_asked(void)
{
    make_pyramid();
    for (int asked = 0; asked < 2; asked++) {
        ta_flow *flow = new_flow(2, 0);
        ta_layer_render(ta_layer_select_band(ta_raster_open(flow, "in.tif", NULL), 1),
                        TA_OPTIONS(ta_render_options, .max_side = 128, .from_overviews = asked));
        assert_ok(ta_flow_run(flow, &err));
        assert_int_equal(decoded_blocks(flow), asked ? 2 : 32); /* with the mask's */
        ta_flow_free(flow);
    }
}

static void the_request_passes_through_steps_and_scopes(void)
{
    make_pyramid();
    ta_flow *flow = new_flow(2, 0), *scope;
    const ta_window corner = {256, 128, 256, 384};
    ta_layer *file = ta_raster_open(flow, "in.tif", NULL);
    ta_band_info label = *ta_layer_band(file, 0);
    label.scaling = (ta_scaling){2, 1};
    ta_layer *steps = ta_layer_crop(
        ta_layer_stack((ta_layer *[]){ta_layer_with_band(file, 0, &label), ta_layer_select_band(file, 1)}, 2),
        corner);
    assert_ok(ta_flow_new_scope(flow, NULL, &scope, &err));
    ta_layer *small = ta_raster_open(scope, "in.tif", TA_OPTIONS(ta_raster_options, .overview = 2));
    small = ta_layer_select_bands(ta_layer_with_band(small, 0, &label), (int[]){0, 1, 1}, 3);
    small = ta_layer_crop(small, (ta_window){64, 32, 64, 96});
    check_and_release(stitch(ta_layer_regrid_with(ta_layer_borrow(scope, steps), ta_layer_grid(small),
                                                  TA_OPTIONS(ta_grid_options, .from_overviews = true))),
                      stitch(small));
    ta_flow_free(scope);
    ta_flow_free(flow);
}

static ta_layer *formula(const char *text, ta_layer *layer)
{
    return ta_layer_formula(text, (const char *[]){"A"}, &layer, 1, ta_cell_type_of(TA_FLOAT32));
}

/* A mosaic of the whole, of a part, and of a part that lies outside. `side` is the layer's. */
static ta_layer *mosaic(ta_layer *layer, int side)
{
    ta_layer *scenes[] = {formula("A[1] - A[2] / 3", layer), formula("A[2] * 2", layer),
                          formula("A[1]", layer)};
    scenes[1] = ta_layer_regrid(ta_layer_crop(scenes[1], (ta_window){side / 4, 0, side / 2, side / 4}),
                                ta_layer_grid(layer), TA_RESAMPLE_NEAREST);
    scenes[2] = ta_layer_filter_keys(scenes[2], (ta_key_bounds){{9, 9}, {9, 9}});
    ta_layer *median = ta_layer_composite(ta_layer_union(scenes, 3), &(ta_reducer){TA_REDUCE_MEDIAN, 0}, 1,
                                          NULL, ta_cell_type_of(TA_FLOAT64), NULL);
    return ta_layer_convert(median, ta_cell_type_of(TA_INT32), NULL);
}

static ta_tile *from_overviews(ta_layer *layer, const ta_layer *like)
{
    return stitch(ta_layer_regrid_with(layer, ta_layer_grid(like),
                                       TA_OPTIONS(ta_grid_options, .from_overviews = true)));
}

static void the_request_passes_through_formulas_and_composites(void)
{
    make_pyramid();
    ta_flow *flow = new_flow(2, 0), *scope;
    ta_layer *file = ta_raster_open(flow, "in.tif", NULL), *whole = mosaic(file, 512);
    assert_ok(ta_flow_new_scope(flow, NULL, &scope, &err));
    ta_layer *small = ta_raster_open(scope, "in.tif", TA_OPTIONS(ta_raster_options, .overview = 2));
    check_and_release(from_overviews(ta_layer_borrow(scope, whole), small), stitch(mosaic(small, 128)));

    static const char *const by_cells[] = {"A + col()", "focal_mean(A, 2)"};
    for (int i = 0; i < COUNT_OF(by_cells); i++) {
        ta_layer *layer = formula(by_cells[i], ta_layer_borrow(scope, file));
        check_and_release(from_overviews(layer, small),
                          stitch(ta_layer_regrid(layer, ta_layer_grid(small), TA_RESAMPLE_NEAREST)));
    }
    ta_flow_free(scope);
    ta_flow_free(flow);
}

static ta_status draw_a_corner(void *user, ta_error *err)
{
    (void)user;
    ta_flow *flow;
    ta_status status = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, err);
    if (status != TA_OK)
        return status;
    ta_layer *band = mosaic(ta_raster_open(flow, "in.tif", NULL), 512);
    ta_layer_render(
        ta_layer_crop(ta_layer_stack((ta_layer *[]){band, band, band}, 3), (ta_window){3, 5, 99, 99}),
        TA_OPTIONS(ta_render_options, .max_side = 9, .from_overviews = true));
    status = ta_flow_run(flow, err);
    ta_flow_free(flow);
    return status;
}

static void any_allocation_may_fail(void)
{
    make_pyramid();
    fail_each_allocation(draw_a_corner, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(a_small_picture_reads_little_of_a_full_size_cog),
        file_test(c_reads_overviews_only_when_asked),
        file_test(the_request_passes_through_steps_and_scopes),
        file_test(the_request_passes_through_formulas_and_composites),
        file_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

/*
 * A user's program, frozen at 0.1.0: later versions must compile and pass it unchanged.
 *
 * It has no files. It takes a camera's interleaved frame to NDVI by a macro and by a text formula, both into
 * a buffer of its own, and totals each plot's green cells in a keyed job. Plain C gives the right answers.
 */
#include <stdio.h>

#include <tilealg/tilealg.h>

enum { COLS = 700, ROWS = 530, PLOTS = 6 };
enum { RED, NIR, PLOT, CHANNELS };
enum { BY_MACRO, BY_TEXT, WAYS };

static uint16_t frame[ROWS][COLS + 3][CHANNELS]; /* rows are padded; 0 is a dead pixel */
static float results[ROWS][COLS][WAYS];

#define TRY(call)                        \
    do {                                 \
        const ta_status failed = (call); \
        if (failed != TA_OK)             \
            return failed;               \
    } while (0)

TA_FORMULA_DOUBLE(ndvi, (red, nir), (nir - red) / (nir + red))

static void fill_frame(void)
{
    for (int row = 0; row < ROWS; row++)
        for (int col = 0; col < COLS; col++) {
            frame[row][col][RED] = (uint16_t)((col * 7 + row * 13) % 3001);
            frame[row][col][NIR] = (uint16_t)(500 + (col * 11 + row * 5) % 4999);
            frame[row][col][PLOT] = (uint16_t)(col / 250 + 3 * (row / 300));
        }
}

static double right_ndvi(int col, int row)
{
    const double red = frame[row][col][RED] / 8192.0, nir = frame[row][col][NIR] / 8192.0;
    return red == 0 ? TA_NODATA : (nir - red) / (nir + red);
}

static ta_status wrap_frame(ta_tile **out, ta_error *err)
{
    ta_band_memory bands[CHANNELS];
    for (int i = 0; i < CHANNELS; i++)
        bands[i] = (ta_band_memory){.type = i == PLOT ? ta_cell_type_raw(TA_UINT16)
                                                      : ta_cell_type_constant(TA_UINT16),
                                    .cells = &frame[0][0][i],
                                    .cell_stride = sizeof frame[0][0],
                                    .row_stride = sizeof frame[0],
                                    .scaling = {.scale = i == PLOT ? 1 : 1 / 8192.0}};
    return ta_tile_wrap(COLS, ROWS, bands, CHANNELS, NULL, out, err);
}

static ta_status wrap_result(int way, ta_tile **out, ta_error *err)
{
    const ta_band_memory band = {.type = ta_cell_type_of(TA_FLOAT32),
                                 .cells = &results[0][0][way],
                                 .cell_stride = sizeof results[0][0]};
    return ta_tile_wrap(COLS, ROWS, &band, 1, TA_OPTIONS(ta_wrap_options, .writable = true), out, err);
}

static ta_status compute(ta_tile *image, int way, ta_counts *counts, ta_error *err)
{
    ta_tile *target;
    TRY(wrap_result(way, &target, err));
    const ta_cell_type type = ta_cell_type_of(TA_FLOAT32);
    const ta_kernel_options *storing = TA_OPTIONS(ta_kernel_options, .into = target, .counts = counts);
    ta_status status;
    if (way == BY_MACRO) {
        status = ndvi(image, RED, NIR, NULL, type, storing, NULL, err);
    } else {
        const ta_expr_input input = {.name = "frame", .band_count = CHANNELS};
        ta_expr *expr;
        status = ta_expr_compile("nd(frame[2], frame[1])", &input, 1, NULL, &expr, err);
        if (status == TA_OK)
            status = ta_expr_run(expr, &image, type, storing, NULL, err);
        ta_expr_release(expr);
    }
    ta_tile_release(target);
    return status;
}

static ta_status check_cells(ta_tile *image, int way, ta_error *err)
{
    ta_counts counts = {0};
    uint64_t dead = 0;
    TRY(compute(image, way, &counts, err));
    for (int row = 0; row < ROWS; row++)
        for (int col = 0; col < COLS; col++) {
            const float right = (float)right_ndvi(col, row), found = results[row][col][way];
            dead += isnan(right) != 0;
            if (isnan(right) ? !isnan(found) : found != right)
                return ta_fail(err, TA_ERR_CALLBACK, "way %d gave %g at %d, %d, not %g", way, found, col, row,
                               right);
        }
    if (dead == 0 || counts.nodata != dead || counts.valid != (uint64_t)COLS * ROWS - dead)
        return ta_fail(err, TA_ERR_CALLBACK, "way %d miscounted its cells", way);
    return TA_OK;
}

/* The tile has a cell's plot where it is green, and NoData elsewhere. */
static ta_status emit_plots(ta_task *task, const ta_record *record, void *user, ta_error *err)
{
    (void)user;
    const ta_tile *tile = record->value.data;
    const int64_t one = 1;
    for (int row = 0; row < ta_tile_rows(tile); row++)
        for (int col = 0; col < ta_tile_cols(tile); col++) {
            int32_t plot;
            unsigned char key[8];
            TRY(ta_tile_get_int(tile, 0, col, row, &plot, err));
            ta_key_put_int(key, plot);
            if (plot != TA_NODATA_INT)
                TRY(ta_emit(task, (ta_bytes){key, sizeof key}, (ta_bytes){&one, sizeof one}, err));
        }
    return TA_OK;
}

static ta_status check_plots(ta_flow *flow, const ta_tile *image, ta_error *err)
{
    int64_t right[PLOTS] = {0}, right_total = 0, total;
    for (int row = 0; row < ROWS; row++)
        for (int col = 0; col < COLS; col++) {
            right[frame[row][col][PLOT]] += right_ndvi(col, row) > 0.5;
            right_total += right_ndvi(col, row) > 0.5;
        }

    ta_layer *whole = ta_layer_from_tile(flow, image, NULL);
    ta_layer *bands[] = {ta_layer_select_band(whole, RED), ta_layer_select_band(whole, NIR),
                         ta_layer_select_band(whole, PLOT)};
    ta_layer *green = ta_layer_formula("ndvi > 0.5 ? plot : nodata", (const char *[]){"red", "nir", "plot"},
                                       bands, CHANNELS, ta_cell_type_of(TA_INT16));
    ta_collection *sums =
        ta_sum_by_key(ta_flat_map(ta_layer_tiles(green), NULL, emit_plots, NULL), TA_NUMBER_INT64);
    const ta_records *found = ta_collect(sums);
    TRY(ta_get(flow, ta_sum(sums, TA_NUMBER_INT64), &total, sizeof total, err));

    if (found->count != PLOTS || total != right_total)
        return ta_fail(err, TA_ERR_CALLBACK, "%zu plots have %lld green cells", found->count,
                       (long long)total);
    for (int plot = 0; plot < PLOTS; plot++) {
        const ta_record *record = &found->items[plot];
        if (ta_key_get_int(record->key.data) != plot || *(const int64_t *)record->value.data != right[plot])
            return ta_fail(err, TA_ERR_CALLBACK, "plot %d should have %lld", plot, (long long)right[plot]);
        printf("plot %d: %lld green cells\n", plot, (long long)right[plot]);
    }
    return TA_OK;
}

int main(void)
{
    ta_tile *image;
    ta_flow *flow = NULL;
    ta_error err;
    fill_frame();
    ta_status status = wrap_frame(&image, &err);
    for (int way = 0; way < WAYS && status == TA_OK; way++)
        status = check_cells(image, way, &err);
    if (status == TA_OK)
        status = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 2), &flow, &err);
    if (status == TA_OK)
        status = check_plots(flow, image, &err);
    ta_flow_free(flow);
    ta_tile_release(image);
    if (status != TA_OK)
        fprintf(stderr, "own_memory: %s\n", err.message);
    return status != TA_OK;
}

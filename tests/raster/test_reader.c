/* Readers and scopes: windows outside a run, from many threads, with each request on its own. */
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "layer/reader.h"
#include "support/oracle.h"

enum { COLS = 1300, ROWS = 700, MIB = 1 << 20 };
#define FLOAT32 ta_cell_type_of(TA_FLOAT32)

static ta_reader *new_reader(const ta_flow *flow, size_t cache)
{
    ta_reader *reader;
    assert_ok(ta_reader_new(flow, TA_OPTIONS(ta_reader_options, .cache = cache), &reader, &err));
    return reader;
}

static ta_window random_window(uint64_t *seed, const ta_grid *grid, int largest)
{
    const int cols = 1 + random_below(seed, largest < grid->cols ? largest : grid->cols),
              rows = 1 + random_below(seed, largest < grid->rows ? largest : grid->rows);
    return (ta_window){random_below(seed, grid->cols - cols + 1), random_below(seed, grid->rows - rows + 1),
                       cols, rows};
}

static ta_layer *formula_of(ta_flow *scope, const char *text, const ta_layer *input)
{
    return ta_layer_formula(text, (const char *[]){"A"}, (ta_layer *[]){ta_layer_borrow(scope, input)}, 1,
                            FLOAT32);
}

static const char *const layouts[] = {"TILED=YES COMPRESS=DEFLATE", "COMPRESS=LZW BLOCKYSIZE=3",
                                      "TILED=YES INTERLEAVE=BAND"};

static void windows_have_the_cells_of_a_run(void)
{
    uint64_t seed = 1;
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        gdal_make("in.tif", COLS, ROWS, 2, GDT_UInt16, layouts[i]);
        ta_flow *flow = new_flow(2, 0);
        ta_layer *file = ta_raster_open(flow, "in.tif", NULL);
        ta_layer *layers[] = {
            file, formula_of(flow, "focal_mean(A[1], 2) - A[2]", file),
            ta_layer_filter_keys(formula_of(flow, "A[1]", file), (ta_key_bounds){{1, 0}, {1, 0}})};
        ta_reader *reader = new_reader(flow, (size_t)(i + 1) * 200000);
        for (int k = 0; k < COUNT_OF(layers); k++) {
            ta_tile *whole = stitch(layers[k]), *got, *wanted;
            for (int n = 0; n < 12; n++) {
                const ta_window window = random_window(&seed, ta_layer_grid(file), n % 3 ? 100 : COLS);
                assert_ok(ta_reader_read(reader, layers[k], window, NULL, &got, &err));
                assert_ok(ta_tile_crop(whole, window, &wanted, &err));
                check_and_release(got, wanted);
                assert_in_range(reader->cache.bytes, 0, (size_t)(i + 1) * 200000);
            }
            ta_tile_release(whole);
        }
        ta_reader_free(reader);
        ta_flow_free(flow);
    }
}

static void blocks_stay_decoded_and_cells_go_into_the_callers_memory(void)
{
    ta_flow *flow = new_flow(1, 0);
    ta_geotiff_write(pattern_layer(flow, COLS, ROWS), "in.tif", NULL);
    assert_ok(ta_flow_run(flow, &err));
    ta_layer *file = ta_raster_open(flow, "in.tif", NULL);
    ta_reader *reader = new_reader(flow, 0);
    uint8_t cells[20][6] = {{0}};
    const ta_band_memory every_other = {ta_layer_band(file, 0)->type, cells, 2, .row_stride = 6};
    ta_tile *into;
    assert_ok(
        ta_tile_wrap(3, 20, &every_other, 1, TA_OPTIONS(ta_wrap_options, .writable = true), &into, &err));
    const ta_read_options *options = TA_OPTIONS(ta_read_options, .into = into);
    for (int top = 495; top < 500; top++) {
        assert_ok(ta_reader_read(reader, file, (ta_window){510, top, 3, 20}, options, NULL, &err));
        for (int i = 0; i < 120; i++)
            assert_int_equal(cells[i / 6][i % 6], i % 2 ? 0 : pattern_at(top + i / 6));
    }
    assert_int_equal(reader->cache.totals.decoded, 4);
    assert_fails(ta_reader_read(reader, file, (ta_window){0, 0, 4, 20}, options, NULL, &err), TA_ERR_MISMATCH,
                 "`into`");
    ta_tile_release(into);
    ta_reader_free(reader);
    ta_flow_free(flow);
}

static bool after_some_asks(void *left)
{
    return --*(int *)left < 0;
}

static void failures_belong_to_their_call_or_scope(void)
{
    gdal_make("in.tif", COLS, ROWS, 1, GDT_UInt16, layouts[0]);
    ta_flow *flow = new_flow(2, 2 * MIB), *scope, *other = new_flow(1, 0);
    ta_layer *file = ta_raster_open(flow, "in.tif", NULL);
    ta_reader *reader = new_reader(flow, 0);
    const ta_window some = {0, 0, 600, 600};
    ta_tile *tile;
    assert_fails(ta_reader_read(reader, file, (ta_window){COLS - 1, 0, 2, 2}, NULL, &tile, &err),
                 TA_ERR_ARGUMENT, "window");
    assert_fails(ta_reader_read(reader, file, some, TA_OPTIONS(ta_read_options, .scene = 1), &tile, &err),
                 TA_ERR_ARGUMENT, "no scene 1");
    assert_fails(ta_reader_read(reader, pattern_layer(other, 600, 600), some, NULL, &tile, &err),
                 TA_ERR_ARGUMENT, "reader's flow");
    assert_fails(ta_reader_read(reader, file, some,
                                TA_OPTIONS(ta_read_options, .cancelled = after_some_asks, .user = &(int){3}),
                                &tile, &err),
                 TA_ERR_CANCELLED, "cancelled");
    assert_null(tile);

    assert_ok(ta_flow_new_scope(flow, NULL, &scope, &err));
    ta_layer *good = formula_of(scope, "A + 1", file);
    assert_fails(ta_reader_read(reader, good, (ta_window){0, 0, COLS, ROWS}, NULL, &tile, &err), TA_ERR_LIMIT,
                 "memory limit");
    assert_null(formula_of(scope, "A +", file));
    assert_fails(ta_reader_read(reader, good, (ta_window){0, 0, 9, 9}, NULL, &tile, &err), TA_ERR_FORMAT,
                 "A +");
    ta_flow_free(scope);
    assert_ok(ta_flow_new_scope(flow, NULL, &scope, &err));
    ta_flow_cancel(scope);
    assert_fails(ta_reader_read(reader, ta_layer_borrow(scope, file), some, NULL, &tile, &err),
                 TA_ERR_CANCELLED, "");
    ta_flow_free(scope);

    assert_ok(ta_flow_check(flow, &err));
    assert_ok(ta_reader_read(reader, file, some, NULL, &tile, &err));
    ta_tile_release(tile);
    assert_null(ta_layer_borrow(other, file));
    assert_ok(ta_flow_new_scope(flow, NULL, &scope, &err));
    ta_flow_cancel(flow);
    assert_fails(ta_reader_read(reader, ta_layer_borrow(scope, file), some, NULL, &tile, &err),
                 TA_ERR_CANCELLED, "");
    ta_flow_free(scope);
    assert_null(ta_layer_crop(file, (ta_window){-1, 0, 1, 1}));
    assert_fails(ta_flow_new_scope(flow, NULL, &scope, &err), TA_ERR_ARGUMENT, "window");
    ta_reader_free(reader);
    ta_flow_free(flow);
    ta_flow_free(other);
}

enum { WORKERS = 3, CLIENTS = 7 };

typedef struct {
    ta_flow *flow;
    ta_reader *reader;
    ta_layer *watched;
    ta_grid targets[2];
    ta_tile *wanted[2];
    atomic_int in_use[WORKERS], faults, next_seed;
} server;

static ta_status watch_worker(const ta_tile *tile, const ta_place *place, void *user, ta_tile **out,
                              ta_error *err)
{
    server *s = user;
    const int worker = ta_task_worker(place->task);
    if (worker >= WORKERS || s->in_use[worker]++ > 0)
        return ta_fail(err, TA_ERR_CALLBACK, "worker %d is in use", worker);
    pause_briefly(100);
    s->in_use[worker]--;
    *out = ta_tile_retain(tile);
    return TA_OK;
}

static ta_layer *build_request(const server *s, ta_flow *scope, int target)
{
    ta_layer *scaled = formula_of(scope, "A * 2", s->watched);
    return ta_layer_regrid(scaled, &s->targets[target], TA_RESAMPLE_BILINEAR);
}

static bool has_cells_of(const ta_tile *got, const ta_tile *whole, ta_window window)
{
    bool same = true;
    for (int i = 0; i < window.cols * window.rows; i++) {
        double a = 0, b = 1;
        same &= !ta_tile_get_double(got, 0, i % window.cols, i / window.cols, &a, NULL) &&
                !ta_tile_get_double(whole, 0, window.col + i % window.cols, window.row + i / window.cols, &b,
                                    NULL) &&
                (a == b || (isnan(a) && isnan(b)));
    }
    return same;
}

/* Some requests are wrong, some open the file again, and some run their scope. */
static void *be_a_client(void *user)
{
    server *s = user;
    uint64_t seed = (uint64_t)s->next_seed++;
    for (int n = 0; n < 30; n++) {
        ta_flow *scope;
        ta_tile *got = NULL;
        const int target = n % 2;
        const ta_window window = random_window(&seed, &s->targets[target], 40);
        s->faults += ta_flow_new_scope(s->flow, NULL, &scope, NULL) != TA_OK;
        ta_layer *layer = build_request(s, scope, target);
        if (n % 5 == 0) {
            formula_of(scope, "A +", s->watched);
            s->faults += ta_reader_read(s->reader, layer, window, NULL, &got, NULL) != TA_ERR_FORMAT;
        } else if (n % 5 == 1) {
            ta_layer_stitch(ta_layer_with_tile_size(ta_layer_crop(layer, window), 16), &got);
            s->faults += ta_flow_run(scope, NULL) != TA_OK || !has_cells_of(got, s->wanted[target], window);
        } else if (n % 5 == 2) {
            const ta_layer *again =
                ta_raster_open(scope, "in.tif", TA_OPTIONS(ta_raster_options, .nodata = "3"));
            s->faults += ta_reader_read(s->reader, again, window, NULL, &got, NULL) != TA_OK;
        } else {
            s->faults += ta_reader_read(s->reader, layer, window, NULL, &got, NULL) != TA_OK ||
                         !has_cells_of(got, s->wanted[target], window);
        }
        ta_tile_release(got);
        ta_flow_free(scope);
    }
    return NULL;
}

static void many_threads_build_and_read_at_once(void)
{
    server s = {.flow = new_flow(WORKERS, 0)};
    const ta_grid *utm =
        TA_OPTIONS(ta_grid, .cols = 600, .rows = 600, .transform = {500000, 10, 0, 5600000, 0, -10},
                   .crs = ta_crs_from_epsg(s.flow, 32631));
    ta_tile *cells = random_tile(1, 600, 600, "uint16", false);
    write_raster(cells, utm, "in.tif", TA_OPTIONS(ta_geotiff_write_options, .codec = TA_CODEC_LZW));
    ta_tile_release(cells);
    ta_layer *file = ta_raster_open(s.flow, "in.tif", NULL);
    s.watched = ta_layer_map(file, watch_worker, &s, ta_layer_band(file, 0)->type);
    s.targets[0] = *ta_layers_grid(&file, 1, TA_OPTIONS(ta_grid_options, .x_resolution = 23));
    s.targets[1] = *ta_layers_grid(
        &file, 1, TA_OPTIONS(ta_grid_options, .crs = ta_crs_from_epsg(s.flow, 3857), .x_resolution = 40));
    for (int target = 0; target < 2; target++)
        s.wanted[target] = stitch(build_request(&s, s.flow, target));
    s.reader = new_reader(s.flow, MIB / 2);
    pthread_t clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        assert_int_equal(pthread_create(&clients[i], NULL, be_a_client, &s), 0);
    for (int i = 0; i < CLIENTS; i++)
        assert_int_equal(pthread_join(clients[i], NULL), 0);
    assert_int_equal(s.faults, 0);
    ta_tile_release(s.wanted[0]);
    ta_tile_release(s.wanted[1]);
    ta_reader_free(s.reader);
    ta_flow_free(s.flow);
}

static ta_status serve(const ta_flow *flow, ta_reader *reader, const ta_layer *file, int request,
                       ta_error *err)
{
    ta_flow *scope;
    ta_tile *tile = NULL;
    char text[40];
    (void)snprintf(text, sizeof text, "A * %d", request);
    TA_TRY(ta_flow_new_scope(flow, NULL, &scope, err));
    const ta_layer *layer = formula_of(scope, text, file);
    ta_status status = ta_flow_check(scope, err);
    if (status == TA_OK)
        status = ta_reader_read(reader, layer, (ta_window){request % 300, 250, request ? 9 : 600, 9}, NULL,
                                &tile, err);
    ta_tile_release(tile);
    ta_flow_free(scope);
    return status;
}

static void memory_stays_flat(void)
{
    gdal_make("in.tif", COLS, ROWS, 1, GDT_UInt16, layouts[0]);
    ta_flow *flow = new_flow(2, 0);
    ta_layer *file = ta_raster_open(flow, "in.tif", NULL);
    ta_reader *reader = new_reader(flow, 0);
    size_t warm = 0;
    for (int request = 0; request < 5000; request++) {
        assert_ok(serve(flow, reader, file, request, &err));
        warm = request == 1000 ? mallinfo2().uordblks : warm;
    }
    assert_in_range(mallinfo2().uordblks, 0, warm + 4000);
    ta_reader_free(reader);
    ta_flow_free(flow);
}

static ta_status open_and_serve(void *user, ta_error *err)
{
    (void)user;
    ta_flow *flow;
    ta_reader *reader;
    TA_TRY(ta_flow_new(NULL, &flow, err));
    const ta_layer *file = ta_raster_open(flow, "in.tif", NULL);
    ta_status status = ta_reader_new(flow, NULL, &reader, err);
    if (status == TA_OK && (status = serve(flow, reader, file, 0, err)) != TA_OK)
        assert_int_equal(serve(flow, reader, file, 0, NULL), TA_OK); /* the reader is unharmed */
    ta_reader_free(reader);
    ta_flow_free(flow);
    return status;
}

static void any_allocation_may_fail(void)
{
    gdal_make("in.tif", COLS, ROWS, 1, GDT_UInt16, layouts[0]);
    fail_each_allocation(open_and_serve, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {file_test(windows_have_the_cells_of_a_run),
                                       file_test(blocks_stay_decoded_and_cells_go_into_the_callers_memory),
                                       file_test(failures_belong_to_their_call_or_scope),
                                       file_test(many_threads_build_and_read_at_once),
                                       file_test(memory_stays_flat),
                                       file_test(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

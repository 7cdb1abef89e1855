/* What layers compute: the same cells as the same steps on whole rasters, however they are cut. */
#include <stdio.h>
#include <stdlib.h>

#include "support/threads.h"
#include "support/tiles.h"

enum { COLS = 53, ROWS = 37 };

static ta_tile *stitched(ta_layer *layer)
{
    ta_tile *out;
    assert_non_null(layer);
    ta_layer_stitch(layer, &out);
    assert_null(out);
    assert_ok(ta_flow_run(ta_layer_flow(layer), &err));
    return out;
}

static ta_layer *cut(ta_flow *flow, ta_tile *raster, int tile_size)
{
    ta_layer *layer = ta_layer_with_tile_size(ta_layer_from_tile(flow, raster, NULL), tile_size);
    ta_tile_release(raster);
    return layer;
}

static void cutting_and_stitching_round_trip(void)
{
    static const int shapes[][3] = {{1, 1, 512},      {513, 2, 512},    {3, 1025, 512}, {32, 32, 16},
                                    {COLS, ROWS, 16}, {COLS, ROWS, 50}, {7, 5, 1}};
    for (int t = 0; t < THREAD_COUNTS; t++)
        for (int i = 0; i < COUNT_OF(shapes); i++) {
            ta_flow *flow = new_flow(thread_counts[t], 0);
            ta_tile *raster = scaled(
                random_tile(1, shapes[i][0], shapes[i][1], "uint8raw int64 float32ud0 bool", true), 2, 1);
            ta_tile *out = stitched(cut(flow, ta_tile_retain(raster), shapes[i][2]));
            ta_flow_free(flow);
            check_and_release(out, raster);
        }
}

static void tiles_come_by_row_column_and_scene_without_a_copy(void)
{
    ta_flow *flow = new_flow(2, 0);
    ta_tile *rasters[] = {random_tile(1, COLS, ROWS, "int16", false),
                          random_tile(2, COLS, ROWS, "int16", false)},
            *crop;
    ta_layer *layer = ta_layer_union((ta_layer *[]){cut(flow, rasters[0], 8), cut(flow, rasters[1], 16)}, 2);
    const ta_records *records = ta_collect(ta_layer_tiles(layer));
    assert_ok(ta_flow_run(flow, &err));
    assert_int_equal(records->count, 4 * 3 * 2);
    for (int i = 0; i < (int)records->count; i++) {
        const ta_tile_key key = ta_record_tile_key(&records->items[i]);
        assert_true(key.col == i / 2 % 4 && key.row == i / 8);
        const ta_window window = {key.col * 16, key.row * 16, key.col < 3 ? 16 : 5, key.row < 2 ? 16 : 5};
        assert_ok(ta_tile_crop(rasters[i % 2], window, &crop, &err));
        assert_ptr_equal(ta_tile_band(records->items[i].value.data, 0)->cells, ta_tile_band(crop, 0)->cells);
        check_and_release(ta_tile_retain(records->items[i].value.data), crop);
    }
    ta_flow_free(flow);
}

static void tiles_leave_the_process_and_come_back(void)
{
    ta_flow *flow = new_flow(2, 0);
    ta_tile *raster = scaled(random_tile(1, COLS, ROWS, "uint8raw int64 float32ud0 bool int16", true), 2, 1);
    ta_collection *tiles = ta_layer_tiles(cut(flow, raster, 16));
    const ta_records *wanted = ta_collect(tiles);
    ta_write_records(tiles, "tiles.records");
    assert_ok(ta_flow_run(flow, &err));
    const ta_records *got = ta_collect(ta_read_records(flow, ta_tile_value_type(), "tiles.records"));
    assert_ok(ta_flow_run(flow, &err));
    assert_int_equal(got->count, 4 * 3);
    for (int i = 0; i < (int)got->count; i++) {
        const ta_tile_key key = ta_record_tile_key(&got->items[i]);
        assert_true(key.col == i % 4 && key.row == i / 4);
        assert_same_tile(got->items[i].value.data, wanted->items[i].value.data);
    }
    ta_flow_free(flow);
    assert_int_equal(remove("tiles.records"), 0);
}

static void bytes_of_another_length_are_not_a_tile(void)
{
    const ta_value_type *type = ta_tile_value_type();
    ta_tile *tile = random_tile(1, 3, 2, "int16 float64", false);
    char bytes[256] = "";
    const size_t size = type->encode(tile, NULL);
    assert_in_range(size, 1, sizeof bytes - 1);
    assert_int_equal(type->encode(tile, bytes), size);
    ta_bytes object;
    for (size_t length = 0; length <= size + 1; length++)
        if (length != size)
            assert_fails(type->decode((ta_bytes){bytes, length}, &object, &err), TA_ERR_FORMAT, "not a tile");
    assert_ok(type->decode((ta_bytes){bytes, size}, &object, &err));
    check_and_release((ta_tile *)object.data, tile);
}

static void a_selection_keeps_the_labels_of_the_steps_before(void)
{
    ta_flow *flow = new_flow(2, 0);
    ta_tile *raster = random_tile(1, COLS, ROWS, "uint8 int16 float32", false);
    ta_layer *turned = ta_layer_select_bands(cut(flow, ta_tile_retain(raster), 16), (int[]){2, 0, 1}, 3);
    ta_layer *labelled = ta_layer_with_band(
        turned, 2, TA_OPTIONS(ta_band_info, .type = type_named("int16"), .scaling = {0.5, 1}, .name = "nir"));
    ta_layer *picked = ta_layer_select_bands(labelled, (int[]){2, 0}, 2);
    assert_string_equal(ta_layer_band(picked, 0)->name, "nir");
    ta_tile *got = stitched(picked);
    for (int row = 0; row < ROWS; row++)
        for (int col = 0; col < COLS; col++) {
            assert_same_double(reference_load(got, 0, col, row, false),
                               reference_load(raster, 1, col, row, true) * 0.5 + 1);
            assert_same_double(reference_load(got, 1, col, row, false),
                               reference_load(raster, 2, col, row, false));
        }
    ta_tile_release(got);
    ta_tile_release(raster);
    ta_flow_free(flow);
}

static double ndvi(double red, double nir, void *user)
{
    (void)user;
    return (nir - red) / (nir + red);
}

static ta_status map_ndvi(const ta_tile *tile, const ta_place *place, void *user, ta_tile **out,
                          ta_error *err)
{
    (void)place;
    return ta_combine_double(tile, 0, 1, ndvi, user, ta_cell_type_of(TA_FLOAT32), NULL, out, err);
}

static ta_status reduce_with(const ta_tile *so_far, const ta_tile *next, const ta_place *place, void *op,
                             ta_tile **out, ta_error *err)
{
    (void)place;
    return ta_local(so_far, *(ta_binary_op *)op, next, ta_tile_band(so_far, 0)->type, NULL, out, err);
}

enum { DATES = 4 };
typedef struct {
    int threads;
    ta_binary_op op;
    ta_tile *reds[DATES], *nir, *result;
} composite;

static const ta_window composite_window = {3, 9, 40, 27};

/* Every step at once: NDVI of each date's red against one near infrared, folded by key. */
static ta_status run_composite(void *user, ta_error *err)
{
    composite *job = user;
    ta_flow *flow;
    ta_status status = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = job->threads), &flow, err);
    if (status != TA_OK)
        return status;
    ta_layer *reds[DATES];
    for (int i = 0; i < DATES; i++)
        reds[i] = cut(flow, ta_tile_retain(job->reds[i]), 16 + i);
    ta_layer *nir = ta_layer_with_band(cut(flow, ta_tile_retain(job->nir), 7), 0,
                                       TA_OPTIONS(ta_band_info, .type = ta_cell_type_constant(TA_UINT16),
                                                  .scaling = {0.5, 1}, .name = "nir"));
    ta_layer *layer = ta_layer_stack((ta_layer *[]){nir, ta_layer_union(reds, DATES)}, 2);
    layer = ta_layer_map(ta_layer_select_bands(layer, (int[]){1, 0}, 2), map_ndvi, NULL,
                         ta_cell_type_of(TA_FLOAT32));
    layer = ta_layer_crop(ta_layer_reduce_by_key(layer, reduce_with, &job->op), composite_window);
    ta_tile_release(job->result);
    job->result = NULL;
    ta_layer_stitch(ta_layer_convert(layer, ta_cell_type_of(TA_FLOAT64), NULL), &job->result);
    status = ta_flow_run(flow, err);
    ta_flow_free(flow);
    assert_int_equal(job->result != NULL, status == TA_OK);
    return status;
}

static void assert_composite(const composite *job)
{
    assert_true(ta_tile_cols(job->result) == 40 && ta_tile_rows(job->result) == 27);
    for (int i = 0; i < 40 * 27; i++) {
        const int col = composite_window.col + i % 40, row = composite_window.row + i / 40;
        const double nir =
            stored_at(job->nir, 0, col, row) == 0 ? NAN : (double)stored_at(job->nir, 0, col, row) * 0.5 + 1;
        double wanted = NAN;
        for (int date = 0; date < DATES; date++) {
            const double value = (float)ndvi(reference_load(job->reds[date], 0, col, row, false), nir, NULL);
            wanted = date ? (float)reference_binary(job->op, wanted, value) : value;
        }
        assert_same_double((double)stored_at(job->result, 0, i % 40, i / 40), wanted);
    }
}

static void a_composite_matches_a_plain_loop_whatever_fails(void)
{
    composite job = {.nir = random_tile(9, COLS, ROWS, "uint16raw", false)};
    for (int i = 0; i < DATES; i++)
        job.reds[i] = random_tile((uint64_t)i, COLS, ROWS, "uint16", false);
    for (int i = 0; i < 2 * THREAD_COUNTS; i++) {
        job.threads = thread_counts[i / 2];
        job.op = i % 2 ? TA_SUBTRACT : TA_MAX_VALID; /* the former shows the order */
        if (i == 0 || i == 3)
            fail_each_allocation(run_composite, &job);
        assert_ok(run_composite(&job, &err));
        assert_composite(&job);
    }
    for (int i = 0; i < DATES; i++)
        ta_tile_release(job.reds[i]);
    ta_tile_release(job.nir);
    ta_tile_release(job.result);
}

/* A source whose cells spell their position, in memory whose tiles are counted. */
typedef struct {
    const char *type;
    int first_missing_col; /* 0: none is missing */
    gauge tiles;
    atomic_int cells;
} positions;

typedef struct {
    positions *source;
    int32_t cells[];
} counted_cells;

static void free_counted(void *user)
{
    ((counted_cells *)user)->source->tiles.now--;
    free(user);
}

static ta_status make_positions(const ta_place *place, void *user, ta_tile **out, ta_error *err)
{
    positions *source = user;
    const ta_window w = place->window;
    if (source->first_missing_col && w.col >= source->first_missing_col)
        return TA_OK;
    counted_cells *memory = malloc(sizeof *memory + sizeof(int32_t) * (size_t)(w.cols * w.rows));
    memory->source = source;
    for (int i = 0; i < w.cols * w.rows; i++)
        memory->cells[i] = (w.row + i / w.cols) * 100 + w.col + i % w.cols;
    gauge_up(&source->tiles);
    source->cells += w.cols * w.rows;
    ta_band_memory band = {.cells = memory->cells};
    ta_status status = ta_cell_type_parse(source->type, &band.type, err);
    if (status == TA_OK)
        status = ta_tile_wrap(w.cols, w.rows, &band, 1,
                              TA_OPTIONS(ta_wrap_options, .release = free_counted, .user = memory), out, err);
    if (status != TA_OK)
        free_counted(memory);
    return status;
}

static ta_layer *positions_layer(ta_flow *flow, positions *source)
{
    const ta_band_info *band = TA_OPTIONS(ta_band_info, .type = type_named(source->type));
    return ta_layer_with_tile_size(ta_layer_source(flow, TA_OPTIONS(ta_grid, .cols = COLS, .rows = ROWS),
                                                   &band, 1, make_positions, source),
                                   16);
}

/* Asserts `times` the positions under `filled`, and NoData elsewhere, for a tile whose corner is at `origin`.
 */
static void assert_positions(const ta_tile *tile, int band, ta_tile_key origin, ta_window filled, int times)
{
    for (int i = 0; i < ta_tile_cols(tile) * ta_tile_rows(tile); i++) {
        const int col = origin.col + i % ta_tile_cols(tile), row = origin.row + i / ta_tile_cols(tile);
        const bool inside = col >= filled.col && col < filled.col + filled.cols && row >= filled.row &&
                            row < filled.row + filled.rows;
        assert_same_double(reference_load(tile, band, col - origin.col, row - origin.row, false),
                           inside ? times * (row * 100 + col) : TA_NODATA);
    }
}

static ta_status map_same(const ta_tile *tile, const ta_place *place, void *user, ta_tile **out,
                          ta_error *err)
{
    (void)place, (void)user, (void)err;
    *out = ta_tile_retain(tile);
    return TA_OK;
}

static void missing_tiles_read_as_nodata(void)
{
    ta_flow *flow = new_flow(2, 0);
    positions whole = {.type = "int32"}, left = {.type = "int32", .first_missing_col = 32};
    ta_layer *all = positions_layer(flow, &whole), *some = positions_layer(flow, &left);
    ta_layer *middle = ta_layer_filter_keys(all, (ta_key_bounds){{1, 1}, {2, 1}});
    ta_layer *none = ta_layer_filter_keys(all, (ta_key_bounds){{9, 9}, {10, 10}});
    const ta_window everywhere = {0, 0, COLS, ROWS}, on_left = {0, 0, 32, ROWS}, in_middle = {16, 16, 32, 16};
    ta_binary_op add = TA_ADD;
    const struct {
        ta_layer *layer;
        int band;
        ta_tile_key origin;
        ta_window filled;
    } cases[] = {
        {some, 0, {0, 0}, on_left},
        {none, 0, {0, 0}, {0}},
        {middle, 0, {0, 0}, in_middle},
        {ta_layer_map(some, map_same, NULL, type_named("int32")), 0, {0, 0}, on_left},
        {ta_layer_with_tile_size(middle, 23), 0, {0, 0}, in_middle},
        {ta_layer_with_tile_size(middle, 5), 0, {0, 0}, in_middle},
        {ta_layer_crop(middle, (ta_window){9, 10, 30, 27}), 0, {9, 10}, in_middle},
        {ta_layer_stack((ta_layer *[]){middle, all}, 2), 0, {0, 0}, in_middle},
        {ta_layer_stack((ta_layer *[]){middle, all}, 2), 1, {0, 0}, everywhere},
        {ta_layer_stack((ta_layer *[]){none, some}, 2), 1, {0, 0}, on_left},
        /* A missing tile is not folded in as NoData: the lone one passes. */
        {ta_layer_reduce_by_key(ta_layer_union((ta_layer *[]){none, some, none}, 3), reduce_with, &add),
         0,
         {0, 0},
         on_left},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ta_tile *out = stitched(cases[i].layer);
        assert_positions(out, cases[i].band, cases[i].origin, cases[i].filled, 1);
        ta_tile_release(out);
    }
    const ta_records *records = ta_collect(ta_layer_tiles(some));
    assert_ok(ta_flow_run(flow, &err));
    assert_int_equal(records->count, 2 * 3);
    ta_flow_free(flow);
    assert_true(whole.tiles.now == 0 && left.tiles.now == 0);
}

/* Gives NoData a value, so it shows whether a tile was missing. */
static ta_status map_merged(const ta_tile *tile, const ta_place *place, void *user, ta_tile **out,
                            ta_error *err)
{
    (void)place, (void)user;
    return ta_local_scalar(tile, TA_MERGE, -1, ta_tile_band(tile, 0)->type, NULL, out, err);
}

/* Seeded steps over `all`, among them filters, and folds and maps that tell a missing tile from NoData. */
static ta_layer *random_steps(ta_layer *all, uint64_t *seed, int depth)
{
    static ta_binary_op add = TA_ADD;
    if (depth == 0)
        return all;
    ta_layer *layers[] = {random_steps(all, seed, depth - 1), NULL};
    const int step = random_below(seed, 6), col = random_below(seed, 3), row = random_below(seed, 2);
    if (step == 0)
        return ta_layer_with_tile_size(layers[0], 9 + random_below(seed, 12));
    if (step == 1)
        return ta_layer_map(layers[0], map_merged, NULL, type_named("int32"));
    if (step < 4)
        return ta_layer_filter_keys(layers[0], (ta_key_bounds){{col, row}, {col + step - 2, row + 1}});
    layers[1] = random_steps(all, seed, depth - 1);
    return step == 4 ? ta_layer_select_bands(ta_layer_stack(layers, 2), &row, 1)
                     : ta_layer_reduce_by_key(ta_layer_union(layers, 2), reduce_with, &add);
}

/* Which tiles are missing is part of a layer, so cutting it another way afterwards changes no cell. */
static void later_steps_dont_change_the_cells_round_missing_tiles(void)
{
    for (uint64_t round = 0; round < 300; round++) {
        ta_flow *flow = new_flow(1, 0);
        positions source = {.type = "int32"};
        uint64_t seed = round;
        ta_layer *layer = random_steps(positions_layer(flow, &source), &seed, 4);
        const ta_window window = {7, 3, 44, 30};
        ta_tile *whole = stitched(layer), *part;
        assert_ok(ta_tile_crop(whole, window, &part, &err));
        check_and_release(stitched(ta_layer_crop(layer, window)), part);
        check_and_release(stitched(ta_layer_with_tile_size(layer, 5 + random_below(&seed, 50))), whole);
        ta_flow_free(flow);
    }
}

static void only_the_keys_within_the_bounds_are_visited(void)
{
    ta_flow *flow = new_flow(2, 0);
    positions source = {.type = "int32"};
    const ta_band_info *band = TA_OPTIONS(ta_band_info, .type = type_named(source.type));
    ta_layer *vast = ta_layer_source(flow, TA_OPTIONS(ta_grid, .cols = TA_MAX_SIDE, .rows = TA_MAX_SIDE),
                                     &band, 1, make_positions, &source);
    const ta_records *one =
        ta_collect(ta_layer_tiles(ta_layer_filter_keys(vast, (ta_key_bounds){{70000, 3}, {70000, 3}})));
    const ta_records *none =
        ta_collect(ta_layer_tiles(ta_layer_filter_keys(vast, (ta_key_bounds){{1, 1}, {0, 0}})));
    assert_ok(ta_flow_run(flow, &err));
    assert_true(one->count == 1 && none->count == 0);
    assert_true(ta_record_tile_key(one->items).col == 70000 && ta_record_tile_key(one->items).row == 3);
    ta_flow_free(flow);
}

static void a_missing_tile_of_a_raw_type_does_not_become_data(void)
{
    ta_flow *flow = new_flow(2, 0);
    positions source = {.type = "int32raw", .first_missing_col = 32};
    ta_tile *out;
    ta_layer_stitch(positions_layer(flow, &source), &out);
    assert_run_fails(flow, TA_ERR_NODATA, "int32raw");
    assert_null(out);
}

static void only_the_cells_of_a_crop_are_read(void)
{
    ta_flow *flow = new_flow(2, 0);
    positions source = {.type = "int32"};
    ta_layer *layer = ta_layer_crop(positions_layer(flow, &source), (ta_window){5, 6, 40, 30});
    ta_tile *out = stitched(ta_layer_crop(layer, (ta_window){10, 1, 20, 18}));
    assert_positions(out, 0, (ta_tile_key){15, 7}, (ta_window){15, 7, 20, 18}, 1);
    assert_int_equal(source.cells, 20 * 18);
    ta_tile_release(out);
    ta_flow_free(flow);
}

static ta_status check_scene(const ta_tile *tile, const ta_place *place, void *user, ta_tile **out,
                             ta_error *err)
{
    ((atomic_int *)user)[place->scene] += place->window.cols * place->window.rows;
    return ta_task_cancelled(place->task) ? TA_ERR_CANCELLED : map_same(tile, place, NULL, out, err);
}

static void live_tiles_dont_grow_with_the_scenes(void)
{
    for (int t = 0; t < THREAD_COUNTS; t++) {
        size_t planned[2];
        for (int i = 0; i < 2; i++) {
            const int count = i ? 50 : 5;
            ta_flow *flow = new_flow(thread_counts[t], 0);
            positions source = {.type = "int32"};
            ta_layer *scenes[50];
            atomic_int cells_of_scene[50] = {0};
            for (int scene = 0; scene < count; scene++)
                scenes[scene] = positions_layer(flow, &source);
            ta_binary_op add = TA_ADD;
            ta_layer *layer =
                ta_layer_map(ta_layer_union(scenes, count), check_scene, cells_of_scene, type_named("int32"));
            layer = ta_layer_reduce_by_key(layer, reduce_with, &add);
            ta_layer_plan plan = {.size = sizeof plan};
            assert_ok(ta_layer_get_plan(layer, &plan, &err));
            planned[i] = plan.memory;
            ta_tile *out = stitched(layer);
            assert_positions(out, 0, (ta_tile_key){0, 0}, (ta_window){0, 0, COLS, ROWS}, count);
            assert_in_range(source.tiles.peak, 2, 2 * thread_counts[t]);
            for (int scene = 0; scene < count; scene++)
                assert_int_equal(cells_of_scene[scene], COLS * ROWS);
            ta_tile_release(out);
            ta_flow_free(flow);
        }
        assert_int_equal(planned[0], planned[1]);
    }
}

static ta_status write_slowly(const ta_record *record, void *written, ta_error *err)
{
    (void)record, (void)err;
    pause_briefly(++*(int *)written == 1 ? 20000 : 0);
    return TA_OK;
}

static void unreduced_scenes_stay_within_the_memory_limit(void)
{
    enum { SCENES = 50, TILES_THAT_FIT = 120 };
    ta_flow *flow = new_flow(7, TILES_THAT_FIT * sizeof(int32_t[16][16]));
    positions source = {.type = "int32"};
    ta_layer *scenes[SCENES];
    for (int i = 0; i < SCENES; i++)
        scenes[i] = ta_layer_crop(positions_layer(flow, &source), (ta_window){0, 0, 48, 32});
    int written = 0;
    ta_write(ta_layer_tiles(ta_layer_union(scenes, SCENES)), TA_OPTIONS(ta_sink, .write = write_slowly),
             &written);
    assert_run_fails(flow, TA_OK, "");
    assert_int_equal(written, 6 * SCENES);
    assert_in_range(source.tiles.peak, 1, TILES_THAT_FIT);
}

/* What a callback returns in place of a 4 x 3 tile of int16, and what the run must then say. */
typedef struct {
    ta_tile *tile;
    ta_status returned, wanted;
    const char *words;
} wrong_tile;

static ta_status source_wrongly(const ta_place *place, void *user, ta_tile **out, ta_error *err)
{
    (void)place;
    const wrong_tile *wrong = user;
    *out = ta_tile_retain(wrong->tile);
    return wrong->returned ? ta_fail(err, wrong->returned, "cloudy") : TA_OK;
}

static ta_status map_wrongly(const ta_tile *tile, const ta_place *place, void *user, ta_tile **out,
                             ta_error *err)
{
    (void)tile;
    return source_wrongly(place, user, out, err);
}

static ta_status reduce_wrongly(const ta_tile *so_far, const ta_tile *next, const ta_place *place, void *user,
                                ta_tile **out, ta_error *err)
{
    (void)so_far, (void)next;
    return source_wrongly(place, user, out, err);
}

static void wrong_tiles_from_callbacks_fail_the_run(void)
{
    wrong_tile cases[] = {
        {random_tile(1, 3, 4, "int16", false), TA_OK, TA_ERR_MISMATCH, "3 x 4"},
        {random_tile(1, 4, 3, "int16 int16", false), TA_OK, TA_ERR_MISMATCH, "2 bands"},
        {random_tile(1, 4, 3, "float32", false), TA_OK, TA_ERR_MISMATCH, "float32"},
        {random_tile(1, 4, 3, "int16ud7", false), TA_OK, TA_ERR_MISMATCH, "int16ud7"},
        {scaled(random_tile(1, 4, 3, "int16", false), 0.25, 0), TA_OK, TA_ERR_MISMATCH, "0.25"},
        {random_tile(1, 4, 3, "int16", false), TA_ERR_CALLBACK, TA_ERR_CALLBACK, "cloudy"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        for (int step = 0; step < 3; step++) {
            ta_flow *flow = new_flow(2, 0);
            ta_layer *good = cut(flow, random_tile(1, 4, 3, "int16", false), 4);
            const ta_band_info *band = ta_layer_band(good, 0);
            ta_tile *out;
            ta_layer_stitch(
                step == 0   ? ta_layer_source(flow, ta_layer_grid(good), &band, 1, source_wrongly, &cases[i])
                : step == 1 ? ta_layer_map(good, map_wrongly, &cases[i], band->type)
                            : ta_layer_reduce_by_key(ta_layer_union((ta_layer *[]){good, good}, 2),
                                                     reduce_wrongly, &cases[i]),
                &out);
            assert_run_fails(flow, cases[i].wanted, cases[i].words);
            assert_null(out);
        }
        ta_tile_release(cases[i].tile);
    }
}

static void converting_counts_and_several_scenes_dont_stitch(void)
{
    ta_flow *flow = new_flow(2, 0);
    ta_counts counts = {0};
    ta_layer *layer = cut(flow, TILE_ROW("int16", 1, 300, -32768), 1);
    const ta_kernel_options *options =
        TA_OPTIONS(ta_kernel_options, .has_fill = true, .fill = 9, .counts = &counts);
    assert_row(stitched(ta_layer_convert(layer, type_named("uint8raw"), options)), "uint8raw", 1, 255, 9);
    assert_counts("convert", counts, (ta_counts){.valid = 2, .nodata = 1, .clipped = 1});

    /* A missing tile is NoData, so it gets the fill too. */
    ta_layer *first = ta_layer_filter_keys(layer, (ta_key_bounds){{0, 0}, {0, 0}});
    assert_row(stitched(ta_layer_convert(first, type_named("uint8raw"), options)), "uint8raw", 1, 9, 9);
    assert_counts("both", counts, (ta_counts){.valid = 3, .nodata = 3, .clipped = 1});

    ta_tile *out;
    ta_layer_stitch(ta_layer_union((ta_layer *[]){layer, layer}, 2), &out);
    assert_run_fails(flow, TA_ERR_MISMATCH, "2 scenes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(cutting_and_stitching_round_trip),
        plain_test(tiles_come_by_row_column_and_scene_without_a_copy),
        plain_test(tiles_leave_the_process_and_come_back),
        plain_test(bytes_of_another_length_are_not_a_tile),
        plain_test(a_selection_keeps_the_labels_of_the_steps_before),
        plain_test(a_composite_matches_a_plain_loop_whatever_fails),
        plain_test(missing_tiles_read_as_nodata),
        plain_test(later_steps_dont_change_the_cells_round_missing_tiles),
        plain_test(only_the_keys_within_the_bounds_are_visited),
        plain_test(a_missing_tile_of_a_raw_type_does_not_become_data),
        plain_test(only_the_cells_of_a_crop_are_read),
        plain_test(live_tiles_dont_grow_with_the_scenes),
        plain_test(unreduced_scenes_stay_within_the_memory_limit),
        plain_test(wrong_tiles_from_callbacks_fail_the_run),
        plain_test(converting_counts_and_several_scenes_dont_stitch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

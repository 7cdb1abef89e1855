/* From a layer to a collection of tiles, and back. */
#include "support/threads.h"
#include "support/tiles.h"

enum { COLS = 70, ROWS = 45, SIZE = 16 };

static ta_layer *layer_of(ta_flow *flow, uint64_t seed)
{
    ta_tile *cells = random_tile(seed, COLS, ROWS, "int16", false);
    ta_layer *layer = ta_layer_with_tile_size(ta_layer_from_tile(flow, cells, NULL), SIZE);
    ta_tile_release(cells);
    return layer;
}

static ta_layer *back_from(ta_collection *tiles, const ta_layer *like, int scene_count, int tile_size)
{
    const ta_band_info *band = ta_layer_band(like, 0);
    return ta_layer_from_tiles(tiles,
                               TA_OPTIONS(ta_tile_layout, .grid = ta_layer_grid(like), .tile_size = tile_size,
                                          .bands = &band, .band_count = 1, .scene_count = scene_count));
}

static void cells_scenes_and_gaps_come_back(void)
{
    for (int t = 0; t < THREAD_COUNTS; t++) {
        ta_flow *flow = new_flow(thread_counts[t], 0);
        ta_layer *scenes[] = {layer_of(flow, 1),
                              ta_layer_filter_keys(layer_of(flow, 2), (ta_key_bounds){{1, 1}, {2, 5}})};
        ta_layer *back = back_from(ta_layer_tiles(ta_layer_union(scenes, 2)), scenes[0], 2, SIZE);
        ta_tile *got[2], *wanted[2];
        for (int scene = 0; scene < 2; scene++) {
            ta_layer_stitch(ta_layer_with_tile_size(ta_layer_select_scenes(back, &scene, 1), 11),
                            &got[scene]);
            ta_layer_stitch(scenes[scene], &wanted[scene]);
        }
        assert_run_fails(flow, TA_OK, "");
        for (int scene = 0; scene < 2; scene++)
            check_and_release(got[scene], wanted[scene]);
    }
}

static void tiles_that_dont_fit_are_refused(void)
{
    static const struct {
        int scenes, declared_scenes, tile_size;
        const char *words;
    } cases[] = {
        {2, 1, SIZE, "several tiles for the key (0, 0)"}, {3, 2, SIZE, "scene 2"}, {1, 1, 20, "16 x 16"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ta_flow *flow = new_flow(2, 0);
        ta_layer *one = layer_of(flow, 1),
                 *all = ta_layer_union((ta_layer *[]){one, one, one}, cases[i].scenes);
        ta_layer *back = back_from(ta_layer_tiles(all), one, cases[i].declared_scenes, cases[i].tile_size);
        ta_tile *got;
        ta_layer_stitch(ta_layer_select_scenes(back, &(int){0}, 1), &got);
        assert_run_fails(flow, TA_ERR_MISMATCH, cases[i].words);
    }
}

static void a_reader_needs_the_flow_to_have_run(void)
{
    ta_flow *flow = new_flow(2, 0);
    ta_layer *one = layer_of(flow, 1), *back = back_from(ta_layer_tiles(one), one, 0, SIZE);
    ta_reader *reader;
    ta_tile *got, *wanted;
    const ta_window window = {9, 9, 30, 12};
    assert_ok(ta_reader_new(flow, NULL, &reader, &err));
    assert_fails(ta_reader_read(reader, back, window, NULL, &got, &err), TA_ERR_ARGUMENT,
                 "until its flow has run");
    assert_ok(ta_flow_run(flow, &err));
    assert_ok(ta_reader_read(reader, back, window, NULL, &got, &err));
    assert_ok(ta_reader_read(reader, one, window, NULL, &wanted, &err));
    check_and_release(got, wanted);
    ta_reader_free(reader);
    ta_flow_free(flow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {plain_test(cells_scenes_and_gaps_come_back),
                                       plain_test(tiles_that_dont_fit_are_refused),
                                       plain_test(a_reader_needs_the_flow_to_have_run)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

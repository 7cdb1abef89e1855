/* The scenes that a union finds under a window are those that a plain search finds. */
#include "layer/layer.h"
#include "support/tiles.h"

enum { SIDE = 1000, MOST_SCENES = 300 };

static ta_window random_window(uint64_t *seed)
{
    const uint64_t longest = random_bits(seed) % 8 ? 40 : SIDE;
    return (ta_window){(int)(random_bits(seed) % SIDE), (int)(random_bits(seed) % SIDE),
                       (int)(random_bits(seed) % longest), (int)(random_bits(seed) % longest)};
}

static void a_union_finds_the_scenes_under_a_window(void)
{
    static const int counts[] = {1, 2, 63, 64, 65, 128, MOST_SCENES};
    uint64_t seed = 1;
    ta_tile *raster;
    ta_flow *flow;
    assert_ok(ta_tile_new(SIDE, SIDE, 1, ta_cell_type_of(TA_UINT8), &raster, &err));
    assert_ok(ta_flow_new(NULL, &flow, &err));
    ta_layer *cells = ta_layer_with_tile_size(ta_layer_from_tile(flow, raster, NULL), 1),
             *scenes[MOST_SCENES];
    for (const int *count = counts; count < counts + COUNT_OF(counts); count++) {
        for (int i = 0; i < *count; i++) {
            const ta_window w = random_window(&seed);
            scenes[i] = ta_layer_filter_keys(
                cells, (ta_key_bounds){{w.col, w.row}, {w.col + w.cols - 1, w.row + w.rows - 1}});
        }
        const ta_layer *all = ta_layer_union(scenes, *count);
        assert_non_null(all);
        for (int trial = 0; trial < 100; trial++) {
            const ta_window window = random_window(&seed);
            for (int scene = *count - 1, next = *count; scene >= 0; scene--) {
                if (!ta_window_is_empty(ta_window_intersect(window, scenes[scene]->extent)))
                    next = scene;
                assert_int_equal(ta_next_scene_under(all, window, scene), next);
            }
        }
    }
    ta_flow_free(flow);
    ta_tile_release(raster);
}

int main(void)
{
    const struct CMUnitTest tests[] = {plain_test(a_union_finds_the_scenes_under_a_window)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

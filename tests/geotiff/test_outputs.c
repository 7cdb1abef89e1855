/* Several files appear together, or the directory stays as it was. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tilealg/tilealg.h>

#include "support/files.h"

static void write_small(ta_flow *flow, const char *path)
{
    ta_geotiff_write(pattern_layer(flow, 9, 9), path, NULL);
}

static void assert_old(const char *path)
{
    const contents found = load_file(path);
    assert_true(found.size == 3 && memcmp(found.bytes, "old", 3) == 0);
    free(found.bytes);
}

static void a_failed_run_leaves_none_of_its_files(void)
{
    ta_tile *raster = TILE_ROW("uint8", 1, 2);
    write_raster(raster, NULL, "in.tif", NULL);
    ta_tile_release(raster);
    save_text("a.tif", "old");
    ta_flow *flow = new_flow(2, 0);
    write_small(flow, "a.tif");
    write_small(flow, "b.tif");
    ta_geotiff_write(ta_geotiff_read(flow, "in.tif", NULL), "c.tif", NULL);
    save_text("in.tif", "gone");
    assert_run_fails(flow, TA_ERR_IO, "has changed");
    assert_directory("a.tif in.tif");
    assert_old("a.tif");
}

static void old_files_return_if_the_last_cannot_be_named(void)
{
    save_text("a.tif", "old");
    save_text("a.tif.aux.xml", "old");
    ta_flow *flow = new_flow(2, 0);
    ta_flow_hold_outputs(flow);
    for (char name[] = "a.tif"; *name <= 'z'; ++*name) {
        write_small(flow, name);
        assert_ok(ta_flow_run(flow, &err));
    }
    assert_int_equal(mkdir("z.tif", 0700), 0);
    assert_fails(ta_flow_publish_outputs(flow, &err), TA_ERR_IO, "z.tif");
    assert_int_equal(remove("z.tif"), 0);
    assert_directory("a.tif a.tif.aux.xml");
    assert_old("a.tif");
    assert_old("a.tif.aux.xml");
    ta_flow_free(flow);
}

static void a_file_of_ones_own_goes_with_the_others(void)
{
    for (int publishes = 0; publishes < 2; publishes++) {
        ta_flow *flow = new_flow(2, 0);
        ta_flow_hold_outputs(flow);
        write_small(flow, "a.tif");
        assert_ok(ta_flow_run(flow, &err));
        save_text("draft", "notes");
        assert_ok(ta_flow_add_output(flow, TA_OPTIONS(ta_output_file, .path = "a.txt", .temporary = "draft"),
                                     &err));
        if (publishes)
            assert_ok(ta_flow_publish_outputs(flow, &err));
        ta_flow_free(flow);
        assert_directory(publishes ? "a.tif a.txt" : "");
    }
}

static void a_crop_says_how_it_misses(void)
{
    static const ta_window windows[] = {{5, 5, 9, 9}, {-2, 0, 3, 3}, {9, 0, 3, 3}, {1, 1, 0, 3}};
    static const char *const words[] = {"is partly outside", "is partly outside", "is outside", "is empty"};
    for (int i = 0; i < COUNT_OF(windows); i++) {
        ta_flow *flow = new_flow(1, 0);
        assert_null(ta_layer_crop(pattern_layer(flow, 9, 9), windows[i]));
        assert_run_fails(flow, TA_ERR_ARGUMENT, words[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(a_failed_run_leaves_none_of_its_files),
        file_test(old_files_return_if_the_last_cannot_be_named),
        file_test(a_file_of_ones_own_goes_with_the_others),
        file_test(a_crop_says_how_it_misses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

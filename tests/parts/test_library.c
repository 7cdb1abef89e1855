/* What a fingerprint means for a program with callbacks and buffers of its own, on several threads. */
#include <stdatomic.h>
#include <unistd.h>

#include "support/files.h"

enum { SIDE = 32, COLS = 3 * SIDE };

static ta_status count_and_copy(const ta_tile *tile, const ta_place *place, void *calls, ta_tile **out,
                                ta_error *err)
{
    (void)place, (void)err;
    ++*(atomic_int *)calls;
    *out = ta_tile_retain(tile);
    return TA_OK;
}

typedef struct {
    ta_parts_report report;
    int calls;
} outcome;

static outcome write_parts(const ta_tile *raster, const char *job, bool overwrite, ta_status wanted)
{
    ta_flow *flow;
    atomic_int calls = 0;
    assert_ok(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 3), &flow, &err));
    ta_layer *layer = ta_layer_map(ta_layer_from_tile(flow, raster, NULL), count_and_copy, &calls,
                                   ta_cell_type_of(TA_INT16));
    const ta_parts_report *report = ta_parts_write(
        layer, "out.vrt", TA_OPTIONS(ta_parts_options, .side = SIDE, .job = job, .overwrite = overwrite));
    assert_fails(ta_flow_run(flow, &err), wanted, wanted == TA_OK ? "" : "another job's");
    const outcome result = {*report, calls};
    ta_flow_free(flow);
    return result;
}

static ta_tile *new_raster(void)
{
    ta_tile *raster;
    assert_ok(ta_tile_new(COLS, SIDE, 1, ta_cell_type_of(TA_INT16), &raster, &err));
    return raster;
}

static void only_parts_whose_cells_changed_are_computed(void)
{
    const int descriptors = open_descriptors();
    ta_tile *raster = new_raster();
    assert_int_equal(write_parts(raster, "a", false, TA_OK).report.written, 3);
    outcome again = write_parts(raster, "a", false, TA_OK);
    assert_int_equal(again.report.kept, 3);
    assert_int_equal(again.calls, 0);
    assert_ok(ta_tile_set_double(raster, 0, SIDE + 1, 2, 7, &err));
    again = write_parts(raster, "a", false, TA_OK);
    assert_int_equal(again.report.written, 1);
    assert_int_equal(again.calls, 1);
    ta_tile *part = read_raster("out/x1_y0.tif", NULL);
    double value;
    assert_ok(ta_tile_get_double(part, 0, 1, 2, &value, &err));
    assert_same_double(value, 7);
    ta_tile_release(part);
    ta_tile_release(raster);
    assert_int_equal(open_descriptors(), descriptors);
}

static void another_job_or_none_keeps_nothing(void)
{
    ta_tile *raster = new_raster();
    write_parts(raster, "a", false, TA_OK);
    write_parts(raster, "b", false, TA_ERR_MISMATCH);
    assert_int_equal(write_parts(raster, "b", true, TA_OK).report.written, 3);
    assert_int_equal(write_parts(raster, NULL, true, TA_OK).report.written, 3);
    write_parts(raster, NULL, false, TA_ERR_MISMATCH);
    assert_int_equal(write_parts(raster, NULL, true, TA_OK).report.written, 3);
    ta_tile_release(raster);
}

int main(void)
{
    const struct CMUnitTest tests[] = {file_test(only_parts_whose_cells_changed_are_computed),
                                       file_test(another_job_or_none_keeps_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

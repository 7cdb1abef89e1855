/* Any text is refused with a message, or gives features whose shares are sound on a small grid. */
#include "vector/cover.h"
#include "vector/geojson.h"

static ta_status read_bytes(uint64_t offset, void *buffer, size_t count, void *bytes, ta_error *err)
{
    (void)err;
    memcpy(buffer, (const char *)bytes + offset, count);
    return TA_OK;
}

static void check_shares(const ta_placement *placed, ta_window window)
{
    ta_cover cover = {0};
    for (size_t i = 0; i < placed->features->info.count; i++) {
        if (ta_cover_polygon(&cover, placed, i, window, (ta_cell_rule)(i % 4), NULL) != TA_OK)
            abort();
        for (size_t k = 0; k < cover.count; k++) {
            const ta_cover_run run = cover.runs[k];
            if (!(run.share > 0 && run.share <= 1) || run.col < window.col ||
                run.col + run.cols > window.col + window.cols)
                abort();
        }
    }
    ta_cover_free(&cover);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ta_flow *flow;
    if (ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1, .memory = 1 << 26), &flow, NULL))
        abort();
    ta_builder builder = ta_builder_start(flow);
    ta_features *features;
    ta_error err = {0};
    bool is_json;
    if (ta_read_geojson(&(ta_medium){read_bytes, NULL, (void *)data, size}, &builder, &is_json, &err) ==
            TA_OK &&
        ta_builder_finish(&builder, "fuzzed", TA_GEOMETRY_ANY, &features, &err) == TA_OK) {
        const ta_placement *placed =
            ta_place_features(flow, features, TA_OPTIONS(ta_grid, .cols = 70, .rows = 10), false);
        if (placed && !placed->points)
            check_shares(placed, (ta_window){2, 1, 67, 8});
    } else if (!err.message[0]) {
        abort();
    }
    ta_builder_free(&builder);
    ta_flow_free(flow);
    return 0;
}

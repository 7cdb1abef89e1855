#include "catalog/sample.h"

#include <math.h>

#include <tilealg/combine.h>

#include "base/memory.h"
#include "layer/layer.h"

enum { SIDE = 512 };

static void note_cell(double value, ta_position at, void *user)
{
    (void)at;
    ta_cell_sample *sample = user;
    if (!isfinite(value))
        return;
    sample->count++;
    sample->largest = TA_MAX_OF(sample->largest, fabs(value));
    sample->dark += value < 0.08;
    sample->negative += value < -0.02;
    sample->too_bright += value > 1.6;
}

/* Where the window of one third starts, on a multiple of its length; -1 if that of the middle is the same. */
static int start_of(int third, int length, int whole)
{
    const int start = (int)((int64_t)whole * (2 * third + 1) / 6) / length * length;
    return third != 1 && start == whole / 2 / length * length ? -1 : start;
}

ta_status ta_sample_cells(const ta_layer *band, bool thorough, ta_cell_sample *out, ta_error *err)
{
    static const int thirds[] = {1, 0, 2};
    *out = (ta_cell_sample){0};
    ta_flow *flow;
    TA_TRY(ta_flow_new_scope(band->flow, NULL, &flow, err));
    ta_layer *layer = ta_layer_borrow(flow, band);
    ta_status status = ta_flow_check(flow, err);
    for (int i = 0; i < 9 && status == TA_OK && (thorough || out->largest == 0); i++) {
        const ta_window window = {start_of(thirds[i % 3], SIDE, band->grid.cols),
                                  start_of(thirds[i / 3], SIDE, band->grid.rows), SIDE, SIDE};
        if (window.col < 0 || window.row < 0)
            continue;
        ta_tile *cells = NULL;
        ta_layer_stitch(ta_layer_crop(layer, ta_window_intersect(window, ta_grid_window(&band->grid))),
                        &cells);
        if ((status = ta_flow_run(flow, err)) == TA_OK)
            status = ta_foreach_double(cells, note_cell, out, NULL, err);
        ta_tile_release(cells);
    }
    ta_flow_free(flow);
    return status;
}

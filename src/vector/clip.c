/* A layer with NoData outside polygons. Of each window it reads only the box round the cells that stay. */
#include <string.h>

#include "algebra/apply.h"
#include "layer/bands.h"
#include "layer/coarsen.h"
#include "layer/facts.h"
#include "layer/labels.h"
#include "layer/shapes.h"
#include "tile/cells.h"
#include "vector/cover.h"

typedef struct {
    const ta_placement *placement;
    ta_kernel_options storing;
} clipping;

/* The cells of a window whose centres are inside. */
typedef struct {
    ta_window box;  /* round them */
    bool is_whole;  /* all of the window is */
    uint8_t *marks; /* optional: a byte for each cell of the window */
} inside;

static ta_status find_inside(const ta_placement *placement, ta_window window, inside *in, ta_error *err)
{
    ta_found found = {0};
    ta_cover cover = {0};
    ta_status status = ta_placement_find(placement, window, &found, err);
    for (size_t i = 0; status == TA_OK && i < found.count && !in->is_whole; i++) {
        status = ta_cover_polygon(&cover, placement, found.at[i], window, TA_CELLS_CENTER, err);
        size_t cells = 0;
        for (size_t k = 0; status == TA_OK && k < cover.count; k++) {
            const ta_cover_run run = cover.runs[k];
            in->box = ta_window_cover(in->box, (ta_window){run.col, run.row, run.cols, 1});
            cells += (size_t)run.cols;
            if (in->marks)
                memset(in->marks + (size_t)(run.row - window.row) * (size_t)window.cols +
                           (run.col - window.col),
                       1, (size_t)run.cols);
        }
        in->is_whole = cells == ta_window_cells(window);
    }
    ta_cover_free(&cover);
    free(found.at);
    return status;
}

static void count_nodata(const clipping *c, uint64_t unread, uint64_t hidden)
{
    /* The step that stored the hidden cells has counted them as valid. */
    if (c->storing.counts)
        ta_counts_add(c->storing.counts, &(ta_counts){.valid = 0 - hidden, .nodata = unread + hidden});
}

static uint64_t count_valid(const clipping *c, const ta_band_memory *band, int col, int row, int cols)
{
    const ta_loader loader = ta_loader_for(band, true);
    const double fill = ta_holds_nodata(band->type) ? NAN : c->storing.fill;
    double values[TA_RUN];
    uint64_t valid = 0;
    for (const int end = col + cols; col < end; col += TA_RUN) {
        const size_t length = ta_run_length(col, end);
        ta_load(&loader, col, row, length, values);
        for (size_t i = 0; i < length; i++)
            valid += !isnan(values[i]) && values[i] != fill;
    }
    return valid;
}

static ta_status new_blank(const ta_layer *layer, ta_window window, ta_tile **out, ta_error *err)
{
    const clipping *c = layer->state;
    TA_TRY(ta_layer_alloc_tile(layer, window.cols, window.rows, out, err));
    for (int band = 0; band < layer->band_count; band++) {
        const ta_band_memory *memory = &(*out)->bands[band].memory;
        ta_storer storer = ta_storer_for(memory);
        TA_TRY(c->storing.has_fill ? ta_storer_set_fill(&storer, c->storing.fill, err) : TA_OK);
        TA_TRY(ta_store(&storer, 0, 0, 1, &(double){NAN}, err));
        for (int row = 0; row < window.rows; row++)
            ta_copy_cells(ta_cell_at(memory, 0, row), memory->cell_stride, &storer.nodata_cell, 0,
                          ta_storage_size(memory->type.storage), (size_t)window.cols);
    }
    return TA_OK;
}

/* `part` lies under the box, and `whole` under the window. */
static void copy_inside(const clipping *c, const inside *in, ta_window window, const ta_tile *part,
                        ta_tile *whole)
{
    const int left = in->box.col - window.col, top = in->box.row - window.row;
    uint64_t hidden = 0;
    for (int row = 0; row < part->rows; row++) {
        const uint8_t *marks = in->marks + (size_t)(top + row) * (size_t)window.cols + left;
        for (int col = 0, cols; col < part->cols; col += cols) {
            const uint8_t *other = memchr(marks + col, !marks[col], (size_t)(part->cols - col));
            cols = (other ? (int)(other - marks) : part->cols) - col;
            for (int band = 0; band < part->band_count; band++)
                if (marks[col])
                    ta_band_paste(&whole->bands[band].memory, left + col, top + row,
                                  &part->bands[band].memory, (ta_window){col, row, cols, 1});
                else if (c->storing.counts)
                    hidden += count_valid(c, &part->bands[band].memory, col, row, cols);
        }
    }
    count_nodata(c, 0, hidden);
}

static ta_status read_inside(const ta_layer *layer, const ta_place *place, inside *in, ta_tile **out,
                             ta_error *err)
{
    const clipping *c = layer->state;
    const ta_window window = place->window;
    TA_TRY(find_inside(c->placement, window, in, err));
    if (in->is_whole)
        return ta_layer_read(layer->inputs[0], place, out, err);
    count_nodata(c, (ta_window_cells(window) - ta_window_cells(in->box)) * (size_t)layer->band_count, 0);
    ta_tile *part;
    TA_TRY(ta_layer_read(layer->inputs[0], &(ta_place){place->task, in->box, place->scene}, &part, err));
    const ta_status status = new_blank(layer, window, out, err);
    if (status == TA_OK && part)
        copy_inside(c, in, window, part, *out);
    ta_tile_release(part);
    return status;
}

static ta_status read_clipped(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    inside in = {.marks = ta_alloc_zeroed(ta_window_cells(place->window), 1, err)};
    const ta_status status = in.marks ? read_inside(layer, place, &in, out, err) : TA_ERR_MEMORY;
    free(in.marks);
    return status;
}

/* A failure is left for the read to report. */
static ta_window box_inside(const ta_layer *layer, ta_window window)
{
    inside in = {0};
    return find_inside(((const clipping *)layer->state)->placement, window, &in, &(ta_error){0}) == TA_OK
               ? in.box
               : window;
}

static size_t trace_clipped(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    const ta_footprint read = {box_inside(layer, footprint.window), footprint.scene};
    return ta_size_add(ta_layer_trace(layer->inputs[0], read, tracer),
                       ta_window_cells(footprint.window) + TA_COVER_BYTES);
}

static bool skip_blank(const ta_layer *layer, ta_window window)
{
    for (int band = 0; band < layer->band_count; band++)
        if (!layer->bands[band].type.has_marker)
            return false;
    if (!ta_window_is_empty(box_inside(layer, window)))
        return false;
    count_nodata(layer->state, ta_window_cells(window) * (size_t)layer->band_count, 0);
    return true;
}

static void identify_clipped(const ta_layer *layer, ta_window window, ta_facts *facts)
{
    (void)window;
    const clipping *c = layer->state;
    ta_add_fact(facts, c->placement->features->digest);
    ta_add_crs(facts, c->placement->features->info.crs);
    ta_add_fill(facts, &c->storing, layer->bands->type);
}

static ta_layer *new_clip(ta_layer *layer, clipping c);

static ta_layer *coarsen_clipped(ta_layer *layer, ta_coarsening wanted)
{
    clipping c = *(const clipping *)layer->state;
    ta_layer *input = ta_layer_input(layer, 0), *coarse = ta_layer_coarsened(input, wanted);
    if (!coarse || coarse == input)
        return coarse ? layer : NULL;
    c.placement = ta_place_features(layer->flow, c.placement->features, &coarse->grid, true);
    return c.placement ? new_clip(coarse, c) : NULL;
}

static ta_layer *new_clip(ta_layer *layer, clipping c)
{
    static const ta_layer_ops ops = {.read = read_clipped,
                                     .trace = trace_clipped,
                                     .skip_blank = skip_blank,
                                     .identify = identify_clipped,
                                     .hides_gaps = true,
                                     .select_bands = ta_select_in_input,
                                     .coarsened = coarsen_clipped};
    ta_layer *clipped = ta_layer_new_step(&layer, 1, &ops, &c, sizeof c);
    if (!clipped || !ta_layer_set_band_array(clipped, layer->bands, layer->band_count))
        return NULL;
    ta_hold_bytes(layer->flow, c.placement, c.placement->bytes);
    ta_shift_labels(clipped, 0, 0);
    return clipped;
}

static void warn_if_empty(ta_flow *flow, const ta_placement *placement)
{
    if (placement->met == 0 || !ta_is_first_mention(flow, &placement->met))
        return;
    ta_cover cover = {0};
    ta_error err;
    bool has_cells;
    const ta_status status =
        ta_cover_any(&cover, placement, ta_grid_window(&placement->grid), TA_CELLS_CENTER, &has_cells, &err);
    ta_cover_free(&cover);
    if (ta_flow_accept(flow, status, &err) && !has_cells)
        ta_flow_warn(flow,
                     "%s holds no cell's centre, so all is NoData: give a finer --resolution, or summarise "
                     "its polygons with zonal",
                     placement->features->info.name);
}

ta_layer *ta_layer_clip(ta_layer *layer, const ta_features *polygons, const ta_kernel_options *storing)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    clipping c;
    ta_error err;
    if (!flow || !ta_flow_accept(flow, TA_READ_SIZED(ta_kernel_options, &c.storing, storing, &err), &err) ||
        !ta_require_kind(flow, polygons, TA_GEOMETRY_POLYGONS) ||
        !(c.placement = ta_place_features(flow, polygons, &layer->grid, false)))
        return NULL;
    if (layer->ops->read == read_clipped && ((const clipping *)layer->state)->placement == c.placement)
        return layer;
    warn_if_empty(flow, c.placement);
    return new_clip(storing ? layer : ta_layer_with_markers(layer), c);
}

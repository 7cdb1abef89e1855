/* Reading a window of a layer. Every tile is checked on its way, so metadata can never be stale. */
#include "base/memory.h"
#include "layer/layer.h"

ta_status ta_layer_check_tile(const ta_layer *layer, const ta_tile *tile, ta_window window,
                              const char *subject, ta_error *err)
{
    if (tile->cols != window.cols || tile->rows != window.rows || tile->band_count != layer->band_count)
        return TA_FAIL(err, TA_ERR_MISMATCH,
                       "%s a tile of %d x %d cells and %d bands, where its layer needs %d x %d and %d",
                       subject, tile->cols, tile->rows, tile->band_count, window.cols, window.rows,
                       layer->band_count);
    for (int band = 0; band < tile->band_count; band++) {
        const ta_band_memory *got = &tile->bands[band].memory;
        const ta_band_info *declared = &layer->bands[band];
        if (!ta_cell_type_equal(got->type, declared->type))
            return TA_FAIL(err, TA_ERR_MISMATCH, "%s band %d as %s, where its layer has %s", subject, band,
                           ta_cell_type_name(got->type).text, ta_cell_type_name(declared->type).text);
        if (!ta_scaling_equal(got->scaling, declared->scaling))
            return TA_FAIL(err, TA_ERR_MISMATCH,
                           "%s band %d with scale %g and offset %g, where its layer has %g and %g", subject,
                           band, got->scaling.scale, got->scaling.offset, declared->scaling.scale,
                           declared->scaling.offset);
    }
    return TA_OK;
}

/* If the edge of a gap crosses the window, shrinks `*part` to the columns or rows before it. */
static bool find_gap_edge(const ta_layer *layer, ta_window window, ta_window *part)
{
    const ta_window inside = ta_window_intersect(window, layer->extent);
    if (!layer->has_gaps || ta_window_is_empty(inside))
        return false;
    if (inside.cols < window.cols)
        part->cols = inside.col > window.col ? inside.col - window.col : inside.cols;
    else if (inside.rows < window.rows)
        part->rows = inside.row > window.row ? inside.row - window.row : inside.rows;
    bool found = inside.cols < window.cols || inside.rows < window.rows;
    for (int i = 0; i < layer->input_count && !found && !layer->ops->hides_gaps; i++)
        found = find_gap_edge(layer->inputs[i], ta_window_on_inputs(layer, window), part);
    return found;
}

bool ta_split_at_gap(const ta_layer *layer, ta_window window, ta_window parts[2])
{
    parts[0] = window;
    if (!layer->ops->sees_gaps || !find_gap_edge(layer, window, &parts[0]))
        return false;
    const int across = parts[0].cols % window.cols, down = parts[0].rows % window.rows;
    parts[1] = (ta_window){window.col + across, window.row + down, window.cols - across, window.rows - down};
    return true;
}

static ta_status read_in_two(const ta_layer *layer, const ta_place *place, const ta_window *windows,
                             ta_tile **out, ta_error *err)
{
    const ta_window whole = place->window;
    ta_tile *parts[2] = {NULL, NULL};
    ta_status status = TA_OK;
    for (int i = 0; i < 2 && status == TA_OK; i++)
        status = ta_layer_read(layer, &(ta_place){place->task, windows[i], place->scene}, &parts[i], err);
    if (status == TA_OK && (parts[0] || parts[1]))
        status = (parts[0] && parts[1] ? ta_layer_alloc_tile : ta_layer_empty_tile)(layer, whole.cols,
                                                                                    whole.rows, out, err);
    for (int i = 0; i < 2; i++) {
        if (status == TA_OK && parts[i])
            ta_tile_paste(*out, windows[i].col - whole.col, windows[i].row - whole.row, parts[i]);
        ta_tile_release(parts[i]);
    }
    return status;
}

ta_status ta_layer_read(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    *out = NULL;
    if (ta_window_is_empty(ta_window_intersect(place->window, layer->extent)))
        return TA_OK;
    if (ta_task_cancelled(place->task))
        return ta_fail_cancelled(err);
    ta_window parts[2];
    if (ta_split_at_gap(layer, place->window, parts))
        return read_in_two(layer, place, parts, out, err);
    ta_status status = layer->ops->read(layer, place, out, err);
    if (status == TA_OK && *out)
        status = ta_layer_check_tile(layer, *out, place->window, "a step gave", err);
    return ta_tile_keep_if_ok(status, out);
}

ta_status ta_layer_alloc_tile(const ta_layer *layer, int cols, int rows, ta_tile **out, ta_error *err)
{
    *out = NULL;
    ta_band_memory *like = ta_alloc((size_t)layer->band_count, sizeof *like, err);
    if (!like)
        return TA_ERR_MEMORY;
    for (int band = 0; band < layer->band_count; band++)
        like[band] = (ta_band_memory){layer->bands[band].type, .scaling = layer->bands[band].scaling};
    const ta_status status = ta_tile_alloc(cols, rows, like, layer->band_count, out, err);
    free(like);
    return status;
}

ta_status ta_layer_empty_tile(const ta_layer *layer, int cols, int rows, ta_tile **out, ta_error *err)
{
    *out = NULL;
    for (int band = 0; band < layer->band_count; band++)
        if (!ta_holds_nodata(layer->bands[band].type))
            return TA_FAIL(err, TA_ERR_NODATA,
                           "the layer has missing tiles, and %s cannot hold NoData for them: convert it to a "
                           "type with a marker",
                           ta_cell_type_name(layer->bands[band].type).text);
    TA_TRY(ta_layer_alloc_tile(layer, cols, rows, out, err));
    for (int band = 0; band < layer->band_count; band++)
        ta_band_clear(&(*out)->bands[band].memory, ta_tile_window(*out));
    return TA_OK;
}

ta_status ta_layer_read_within(const ta_layer *input, const ta_place *place, ta_window keep, ta_tile **out,
                               ta_error *err)
{
    const ta_window window = place->window;
    const ta_place inner = {place->task, ta_window_intersect(window, keep), place->scene};
    TA_TRY(ta_layer_read(input, &inner, out, err));
    ta_tile *part = *out;
    if (!part || (part->cols == window.cols && part->rows == window.rows))
        return TA_OK;
    const ta_status status = ta_layer_empty_tile(input, window.cols, window.rows, out, err);
    if (status == TA_OK)
        ta_tile_paste(*out, inner.window.col - window.col, inner.window.row - window.row, part);
    ta_tile_release(part);
    return status;
}

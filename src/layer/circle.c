#include "layer/circle.h"

#include "base/memory.h"

ta_crs_geometry ta_geometry_if_wide(const ta_crs *crs, double y, double span)
{
    const bool may_be_angles = fabs(y) <= 100 && span >= 170 && span <= 2000;
    ta_crs_geometry geometry;
    return crs && (may_be_angles || span > 1e7) &&
                   crs->ops->get_geometry(crs, &geometry, &(ta_error){0}) == TA_OK
               ? geometry
               : (ta_crs_geometry){0};
}

ta_ring ta_ring_of(const ta_grid *grid)
{
    const double turn = ta_geometry_if_wide(grid->crs, ta_grid_middle(grid).y, ta_grid_width(grid)).turn;
    const double period = rint(ta_grid_columns_in(grid, turn));
    return period >= 1 && period <= grid->cols && grid->cols <= 1 << 26 ? (ta_ring){(int)period, grid->cols}
                                                                        : (ta_ring){0};
}

ta_grid ta_grid_centred(const ta_grid *grid)
{
    ta_grid centred = *grid;
    if (ta_ring_of(grid).period)
        centred.transform[0] = -grid->transform[1] * grid->cols / 2;
    return centred;
}

static bool is_within(ta_ring ring, ta_window window)
{
    return !ring.period || (window.col >= 0 && window.col + window.cols <= ring.cols);
}

/* The stored columns that follow the first `done` of a window. They may lie in a gap past the grid's end. */
static ta_window next_piece(ta_ring ring, ta_window window, int done)
{
    const int at = window.col + done;
    const bool repeats = at < 0 || at >= ring.cols;
    const int col = repeats ? (at % ring.period + ring.period) % ring.period : at;
    return (ta_window){col, window.row,
                       TA_MIN_OF(window.cols - done, (repeats ? ring.period : ring.cols) - col), window.rows};
}

ta_status ta_ring_read(ta_ring ring, const ta_layer *layer, const ta_place *place, ta_tile **out,
                       ta_error *err)
{
    const ta_window window = place->window;
    if (is_within(ring, window))
        return ta_layer_read(layer, place, out, err);
    *out = NULL;
    bool has_markers = true;
    for (int band = 0; band < layer->band_count; band++)
        has_markers &= ta_holds_nodata(layer->bands[band].type);
    ta_status status = TA_OK;
    bool lacks = false;
    for (int done = 0; done < window.cols && status == TA_OK;) {
        const ta_window piece = next_piece(ring, window, done);
        const ta_place held = {place->task, ta_window_intersect(piece, ta_grid_window(&layer->grid)),
                               place->scene};
        ta_tile *part;
        status = ta_layer_read(layer, &held, &part, err);
        if (part && !*out)
            status = (has_markers ? ta_layer_empty_tile : ta_layer_alloc_tile)(layer, window.cols,
                                                                               window.rows, out, err);
        if (part && *out)
            ta_tile_paste(*out, done, held.window.row - window.row, part);
        ta_tile_release(part);
        lacks |= !part;
        done += piece.cols;
    }
    if (status == TA_OK && *out && lacks && !has_markers)
        status = TA_FAIL(err, TA_ERR_NODATA, "%s has missing tiles, and no NoData value for them",
                         ta_layer_origin(layer));
    return ta_tile_keep_if_ok(status, out);
}

size_t ta_ring_trace(ta_ring ring, const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    if (is_within(ring, footprint.window))
        return ta_layer_trace(layer, footprint, tracer);
    size_t most = 0;
    for (int done = 0; done < footprint.window.cols;) {
        const ta_window piece = next_piece(ring, footprint.window, done);
        const size_t bytes = ta_layer_trace(
            layer, (ta_footprint){ta_window_intersect(piece, ta_grid_window(&layer->grid)), footprint.scene},
            tracer);
        most = TA_MAX_OF(most, bytes);
        done += piece.cols;
    }
    return ta_size_add(most, ta_size_mul(ta_window_cells(footprint.window), ta_layer_cell_bytes(layer)));
}

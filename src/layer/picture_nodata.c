/* The NoData of a picture that is copied. A marker would take white, or another value, from its colours. */
#include "layer/calc.h"

/* The band that a result copies, with its stored values; otherwise NULL. */
static const ta_band_info *source_of(const ta_calculation *calc, int result)
{
    const int node = ta_expr_copied_band(calc->expr, calc->expr->results[result]);
    int band;
    const ta_layer *layer = node < 0 ? NULL : ta_calculation_input(calc, node, &band);
    return layer && !ta_is_scaled(layer->bands[band].scaling) ? &layer->bands[band] : NULL;
}

/* Whether the results are the bands of one input, whose last says which cells of the others are valid. */
static bool copies_with_alpha(const ta_calculation *calc)
{
    const ta_expr *expr = calc->expr;
    for (int result = 0; result < expr->result_count; result++)
        if (!source_of(calc, result) || !expr->origins[result].is_alone)
            return false;
    return source_of(calc, 0)->file_storage &&
           source_of(calc, expr->result_count - 1)->color_role == TA_COLOR_ALPHA;
}

static bool copies_colors(const ta_calculation *calc, ta_cell_type type)
{
    const int count = calc->expr->result_count;
    for (int result = 0; result < count; result++)
        if (!source_of(calc, result) || !ta_cell_type_equal(source_of(calc, result)->type, type))
            return false;
    return count == 3 || (count > 3 && source_of(calc, 0)->color_role > TA_COLOR_GRAY);
}

/* The cells of `grid` that have a value for certain, if the formula's inputs have no NoData. */
static ta_window sure_cells(const ta_calculation *calc, const ta_grid *grid)
{
    const double noise = 1e-6, *to = grid->transform;
    ta_window sure = ta_grid_window(grid);
    for (int result = 0; result < calc->expr->result_count; result++)
        if (calc->expr->graph.nodes[calc->expr->results[result]].is.op != TA_OP_BAND)
            return (ta_window){0};
    for (int i = 0; i < calc->count; i++) {
        const ta_grid *own = &calc->layers[i]->grid;
        const double *from = own->transform;
        if (calc->layers[i]->has_gaps)
            return (ta_window){0};
        if (ta_grid_equal(own, grid))
            continue;
        const double left = (from[0] - to[0]) / to[1], right = left + own->cols * from[1] / to[1],
                     top = (from[3] - to[3]) / to[5], bottom = top + own->rows * from[5] / to[5];
        if (!ta_crs_equal(own->crs, grid->crs) || from[2] != 0 || from[4] != 0 || to[2] != 0 || to[4] != 0 ||
            !(left < right && top < bottom && left < grid->cols && top < grid->rows && right > 0 &&
              bottom > 0))
            return (ta_window){0};
        const int col = (int)ceil(fmax(left, 0) - noise), row = (int)ceil(fmax(top, 0) - noise);
        sure = ta_window_intersect(sure, (ta_window){col, row, (int)(fmin(right, grid->cols) + noise) - col,
                                                     (int)(fmin(bottom, grid->rows) + noise) - row});
    }
    return sure;
}

static bool holds_cell(ta_window window, int col, int row)
{
    return col >= window.col && col - window.col < window.cols && row >= window.row &&
           row - window.row < window.rows;
}

static bool cover_grid(ta_calculation *const *calcs, int count, const ta_grid *grid)
{
    ta_window *windows = ta_flow_alloc(calcs[0]->layers[0]->flow, (size_t)count, sizeof *windows);
    if (!windows)
        return false;
    for (int i = 0; i < count; i++)
        windows[i] = sure_cells(calcs[i], grid);
    for (int row = 0, next_row; row < grid->rows; row = next_row) {
        next_row = grid->rows;
        for (int col = 0; col < grid->cols;) {
            const ta_window *over = windows;
            while (over < windows + count && !holds_cell(*over, col, row))
                over++;
            if (over == windows + count)
                return false;
            col = over->col + over->cols;
            next_row = TA_MIN_OF(next_row, over->row + over->rows);
        }
    }
    return true;
}

void ta_choose_nodata(ta_calculation *const *calcs, int count, const ta_grid *grid, bool is_clipped,
                      ta_cell_type *type, ta_kernel_options *storing)
{
    const ta_band_info *first = source_of(calcs[0], 0);
    if (!storing->choose_nodata || storing->has_fill || ta_is_scaled(storing->pack) || !first)
        return;
    bool has_alpha = type->storage == TA_UINT8 || type->storage == TA_UINT16,
         has_colors = type->storage == TA_UINT8 && first->type.storage == TA_UINT8;
    for (int i = 0; i < count; i++) {
        has_alpha = has_alpha && copies_with_alpha(calcs[i]);
        has_colors = has_colors && copies_colors(calcs[i], first->type);
    }
    if (has_alpha) {
        *type = ta_cell_type_raw(type->storage);
        storing->has_fill = true;
        storing->fill = 0;
    } else if (has_colors && (first->type.has_marker || (!is_clipped && cover_grid(calcs, count, grid)))) {
        *type = first->type;
    }
}

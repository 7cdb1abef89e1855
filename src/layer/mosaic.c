#include "layer/mosaic.h"

#include "base/memory.h"
#include "layer/bands.h"
#include "layer/coarsen.h"
#include "layer/islands.h"
#include "tile/cells.h"

/* The state is whether there is a score. */

/* Cells of one row of a piece, whose top left corner is at (left, top) of the result. */
typedef struct {
    const ta_tile *piece;
    ta_tile *result;
    int left, top, col, row;
    size_t length;
} run;

static void load(const run *r, int band, double *values)
{
    const ta_loader loader = ta_loader_for(&r->piece->bands[band].memory, true);
    ta_load(&loader, r->col, r->row, r->length, values);
}

/* Copies the cells for which `guide` is not NaN. */
static void copy_valid(const run *r, int band, const double *guide)
{
    const ta_band_memory *from = &r->piece->bands[band].memory, *to = &r->result->bands[band].memory;
    for (size_t start = 0, end = 0; start < r->length; start = ++end) {
        while (end < r->length && !isnan(guide[end]))
            end++;
        const int col = r->col + (int)start;
        if (end > start)
            ta_copy_cells((void *)ta_cell_at(to, r->left + col, r->top + r->row), to->cell_stride,
                          ta_cell_at(from, col, r->row), from->cell_stride, ta_storage_size(to->type.storage),
                          end - start);
    }
}

/* As for the best pixel, a score counts where some other band has a value. */
static void load_backed_scores(const run *r, double *scores)
{
    const int last = r->piece->band_count - 1;
    double values[TA_RUN];
    bool is_backed[TA_RUN] = {false};
    for (int band = 0; band < last; band++) {
        load(r, band, values);
        for (size_t i = 0; i < r->length; i++)
            is_backed[i] |= !isnan(values[i]);
    }
    load(r, last, scores);
    for (size_t i = 0; i < r->length; i++)
        scores[i] = is_backed[i] ? scores[i] : NAN;
}

static void lay_over(run r, bool has_score)
{
    double guide[TA_RUN];
    for (r.row = 0; r.row < r.piece->rows; r.row++)
        for (r.col = 0; r.col < r.piece->cols; r.col += TA_RUN) {
            r.length = ta_run_length(r.col, r.piece->cols);
            if (has_score)
                load_backed_scores(&r, guide);
            for (int band = 0; band < r.piece->band_count; band++) {
                if (!has_score)
                    load(&r, band, guide);
                copy_valid(&r, band, guide);
            }
        }
}

/* The lowest piece is taken as it is. Most windows have no other. */
static ta_status add_piece(const ta_layer *layer, ta_window window, const ta_tile *piece, ta_window at,
                           bool is_last, ta_tile **out, ta_error *err)
{
    const int left = at.col - window.col, top = at.row - window.row;
    const bool is_whole = at.cols == window.cols && at.rows == window.rows;
    if (*out) {
        lay_over((run){piece, *out, left, .top = top}, *(const bool *)layer->state);
    } else if (is_whole && is_last) {
        *out = ta_tile_retain(piece);
    } else {
        TA_TRY((is_whole ? ta_layer_alloc_tile : ta_layer_empty_tile)(layer, window.cols, window.rows, out,
                                                                      err));
        ta_tile_paste(*out, left, top, piece);
    }
    return TA_OK;
}

static ta_status read_mosaic(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    const ta_layer *input = layer->inputs[0];
    const ta_window window = place->window;
    for (int scene = ta_next_scene_under(input, window, 0), next; scene < input->scene_count; scene = next) {
        next = ta_next_scene_under(input, window, scene + 1);
        const ta_window part = ta_scene_within(input, scene, window);
        ta_tile *piece;
        TA_TRY(ta_layer_read(input, &(ta_place){place->task, part, scene}, &piece, err));
        const ta_status status =
            piece ? add_piece(layer, window, piece, part, next == input->scene_count, out, err) : TA_OK;
        ta_tile_release(piece);
        TA_TRY(status);
    }
    return TA_OK;
}

size_t ta_trace_scenes_in_turn(const ta_layer *input, ta_window window, ta_tracer *tracer)
{
    size_t most = 0;
    for (int scene = ta_next_scene_under(input, window, 0); scene < input->scene_count;
         scene = ta_next_scene_under(input, window, scene + 1)) {
        const size_t bytes =
            ta_layer_trace(input, (ta_footprint){ta_scene_within(input, scene, window), scene}, tracer);
        most = TA_MAX_OF(most, bytes);
    }
    return most;
}

static size_t trace_mosaic(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    return ta_trace_scenes_in_turn(layer->inputs[0], footprint.window, tracer);
}

static ta_layer *select_in_pieces(ta_layer *layer, const int *bands, int count)
{
    return (*(const bool *)layer->state ? ta_select_after_reading : ta_select_in_input)(layer, bands, count);
}

ta_layer *ta_layer_mosaic(ta_layer *pieces, bool has_score)
{
    static const ta_layer_ops ops = {.read = read_mosaic,
                                     .trace = trace_mosaic,
                                     .select_bands = select_in_pieces,
                                     .coarsened = ta_coarsen_cellwise};
    if (ta_layer_scene_count(pieces) <= 1)
        return pieces;
    ta_layer *mosaic = ta_layer_new_reduction(pieces, &ops, &has_score, sizeof has_score);
    if (mosaic) {
        mosaic->dates = pieces->dates;
        mosaic->times = pieces->times;
    }
    return mosaic;
}

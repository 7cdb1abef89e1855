#include "layer/pieces.h"

#include <tilealg/composite.h>

#include "base/memory.h"
#include "layer/facts.h"

/*
 * While the scenes' blocks stay decoded, pieces can be small enough for the processor's cache. But each
 * scene's way through the steps takes some microseconds, whatever the size, and a piece must be worth that.
 */
enum { SMALL_PIECE_BYTES = 4 << 20, FEWEST_CELLS = 16 << 10 };

typedef struct {
    int cols, rows;
    size_t cell_bytes;
} pieces;

/* Half of a thread's share of the memory goes to the blocks or, if they don't fit, to pieces that are few. */
static pieces plan_pieces(const ta_layer *layer, ta_window window, size_t spare_bytes)
{
    const ta_layer *input = layer->inputs[0];
    size_t depth = 0;
    for (int scene = ta_next_scene_under(input, window, 0); scene < input->scene_count;
         scene = ta_next_scene_under(input, window, scene + 1))
        depth++;
    /* Scenes that come in batches are made from pieces of their own, and take turns with the last piece's. */
    const size_t share =
        ta_flow_memory(layer->flow) / (size_t)ta_flow_threads(layer->flow) / (input->scenes_at_once ? 4 : 1);
    const size_t blocks = ta_size_mul(ta_size_mul(ta_window_cells(window), depth), layer->source_bytes);
    const size_t cell_bytes =
        TA_MAX_OF(1, ta_size_add(ta_size_mul(depth, ta_layer_cell_bytes(input)), spare_bytes));
    const size_t small = TA_MAX_OF(SMALL_PIECE_BYTES, ta_size_mul(FEWEST_CELLS, cell_bytes));
    const size_t most = (blocks <= share / 2 ? TA_MIN_OF(small, share / 8) : share / 2) / cell_bytes;
    return (pieces){(int)TA_MAX_OF(1, TA_MIN_OF(most, (size_t)window.cols)),
                    (int)TA_MAX_OF(1, TA_MIN_OF(most / (size_t)window.cols, (size_t)window.rows)),
                    cell_bytes};
}

static ta_window piece_at(ta_window window, pieces p, int col, int row)
{
    return ta_window_intersect(window, (ta_window){window.col + col, window.row + row, p.cols, p.rows});
}

size_t ta_trace_pieces(const ta_layer *layer, ta_window window, size_t spare_bytes, ta_tracer *tracer)
{
    const pieces p = plan_pieces(layer, window, spare_bytes);
    size_t most = 0;
    for (int row = 0; row < window.rows; row += p.rows)
        for (int col = 0; col < window.cols; col += p.cols) {
            const size_t bytes = ta_trace_scenes(layer->inputs[0], piece_at(window, p, col, row), tracer);
            most = TA_MAX_OF(most, bytes);
        }
    return ta_size_add(most, ta_size_mul((size_t)p.cols * (size_t)p.rows, p.cell_bytes));
}

/* Each tile takes the place of the last piece's. If those all went first, malloc would hand their pages back
 * to the system, and fault them in again. */
static ta_status read_piece(const ta_layer *input, ta_place piece, ta_tile **tiles, ta_piece_fn *fn,
                            void *user, ta_error *err)
{
    int next = ta_next_scene_under(input, piece.window, 0);
    for (int scene = 0; scene < input->scene_count; scene++) {
        ta_tile_release(tiles[scene]);
        tiles[scene] = NULL;
        if (scene != next)
            continue;
        TA_TRY(ta_layer_read(input, &(ta_place){piece.task, piece.window, scene}, &tiles[scene], err));
        next = ta_next_scene_under(input, piece.window, scene + 1);
    }
    return fn(tiles, &piece, user, err);
}

ta_status ta_read_in_pieces(const ta_layer *layer, const ta_place *place, size_t spare_bytes, ta_piece_fn *fn,
                            void *user, ta_error *err)
{
    const ta_layer *input = layer->inputs[0];
    const ta_window window = place->window;
    const pieces p = plan_pieces(layer, window, spare_bytes);
    ta_tile **tiles = ta_alloc_zeroed((size_t)input->scene_count, sizeof(ta_tile *), err);
    ta_status status = tiles ? TA_OK : TA_ERR_MEMORY;
    for (int row = 0; row < window.rows && status == TA_OK; row += p.rows)
        for (int col = 0; col < window.cols && status == TA_OK; col += p.cols)
            status = read_piece(input, (ta_place){place->task, piece_at(window, p, col, row), 0}, tiles, fn,
                                user, err);
    for (int scene = 0; tiles && scene < input->scene_count; scene++)
        ta_tile_release(tiles[scene]);
    free(tiles);
    return status;
}

/* A user's reduction */

typedef struct {
    ta_layer_reduce_stack_fn *fn;
    void *user;
} stack_state;

typedef struct {
    const ta_layer *layer;
    ta_window window;
    ta_tile *result;
} assembly;

static ta_status reduce_piece(ta_tile *const *tiles, const ta_place *place, void *user, ta_error *err)
{
    assembly *whole = user;
    const ta_layer *layer = whole->layer;
    const stack_state *state = layer->state;
    const ta_window window = place->window;
    ta_tile *piece = NULL;
    ta_error_clear(err);
    ta_status status = ta_callback_result(
        err, state->fn(tiles, layer->inputs[0]->scene_count, place, state->user, &piece, err));
    if (status == TA_OK)
        status = piece ? ta_layer_check_tile(layer, piece, window, "a step gave", err)
                       : ta_layer_empty_tile(layer, window.cols, window.rows, &piece, err);
    if (status == TA_OK)
        ta_tile_paste(whole->result, window.col - whole->window.col, window.row - whole->window.row, piece);
    ta_tile_release(piece);
    return status;
}

static ta_status read_stacks(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    TA_TRY(ta_layer_alloc_tile(layer, place->window.cols, place->window.rows, out, err));
    return ta_read_in_pieces(layer, place, ta_layer_cell_bytes(layer), reduce_piece,
                             &(assembly){layer, place->window, *out}, err);
}

static size_t trace_stacks(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    return ta_trace_pieces(layer, footprint.window, ta_layer_cell_bytes(layer), tracer);
}

ta_layer *ta_layer_reduce_stack(ta_layer *layer, ta_layer_reduce_stack_fn *fn, void *user,
                                const ta_band_info *const *bands, int band_count)
{
    static const ta_layer_ops ops = {
        .read = read_stacks, .trace = trace_stacks, .identify = ta_identify_callback, .sees_gaps = true};
    if (!fn)
        return ta_flow_fail(ta_layer_flow(layer), TA_ERR_ARGUMENT, "ta_layer_reduce_stack: `fn` is NULL");
    ta_layer *reduced = ta_layer_new_reduction(layer, &ops, &(stack_state){fn, user}, sizeof(stack_state));
    return reduced && ta_layer_set_bands(reduced, bands, band_count) ? reduced : NULL;
}

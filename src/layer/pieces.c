#include "layer/pieces.h"

#include <tilealg/composite.h>

#include "base/memory.h"

/* Where the blocks stay decoded, pieces this small cost nothing, and stay in the processor's cache. */
enum { SMALL_PIECE_BYTES = 4 << 20 };

typedef struct {
    int cols, rows, count;
    size_t bytes;       /* of a piece */
    size_t block_bytes; /* that wait for the next piece; 0 if they don't fit, and are decoded again */
} pieces;

static pieces plan_pieces(const ta_layer *layer, int cols, int rows, int depth, size_t spare_bytes)
{
    const ta_layer *input = layer->inputs[0];
    const size_t cells = (size_t)cols * (size_t)rows,
                 share = ta_flow_memory(layer->flow) / (size_t)ta_flow_threads(layer->flow);
    const size_t blocks = ta_size_mul(ta_size_mul(cells, (size_t)depth), layer->source_bytes);
    const bool blocks_fit = blocks <= share / 2;
    const size_t cell_bytes =
        ta_size_add(ta_size_mul((size_t)depth, ta_layer_cell_bytes(input)), spare_bytes);
    const size_t most =
        (blocks_fit ? TA_MIN_OF(SMALL_PIECE_BYTES, share / 8) : share / 2) / TA_MAX_OF(cell_bytes, 1);
    pieces p = {(int)TA_MAX_OF(1, TA_MIN_OF(most, (size_t)cols)),
                .rows = (int)TA_MAX_OF(1, TA_MIN_OF(most / (size_t)cols, (size_t)rows))};
    /* With a power of two, pieces don't share the rows of a coarser source, which counts the cells it serves.
     */
    while (blocks_fit && p.rows < rows && (p.rows & (p.rows - 1)) != 0)
        p.rows &= p.rows - 1;
    p.count = ta_div_up(cols, p.cols) * ta_div_up(rows, p.rows);
    p.bytes = ta_size_mul((size_t)p.cols * (size_t)p.rows, cell_bytes);
    p.block_bytes = blocks_fit && p.count > 1 ? blocks : 0;
    return p;
}

static pieces plan_for_demand(const ta_layer *layer, const ta_demand *demand, size_t spare_bytes)
{
    return plan_pieces(layer, TA_MAX_OF(demand->read_cols, 1), TA_MAX_OF(demand->read_rows, 1),
                       layer->inputs[0]->scene_count, spare_bytes);
}

ta_demand ta_demand_of_pieces(const ta_layer *layer, ta_demand demand, size_t spare_bytes)
{
    const pieces p = plan_for_demand(layer, &demand, spare_bytes);
    /* Pieces finish one window before the next, so with its blocks kept they are as one read of it. */
    return p.block_bytes ? demand : (ta_demand){demand.window, p.cols, p.rows, .exact = demand.exact};
}

ta_needs ta_needs_of_pieces(const ta_layer *layer, const ta_demand *demand, size_t spare_bytes)
{
    const pieces p = plan_for_demand(layer, demand, spare_bytes);
    return (ta_needs){p.bytes, ta_size_mul(p.block_bytes, (size_t)ta_flow_threads(layer->flow)),
                      p.block_bytes ? p.count : 1};
}

static ta_status read_piece(const ta_layer *input, ta_place piece, ta_tile **tiles, ta_piece_fn *fn,
                            void *user, ta_error *err)
{
    ta_status status = TA_OK;
    for (int scene = 0; scene < input->scene_count && status == TA_OK; scene++)
        status = ta_layer_read(input, &(ta_place){piece.task, piece.window, scene}, &tiles[scene], err);
    if (status == TA_OK)
        status = fn(tiles, &piece, user, err);
    for (int scene = 0; scene < input->scene_count; scene++) {
        ta_tile_release(tiles[scene]);
        tiles[scene] = NULL;
    }
    return status;
}

ta_status ta_read_in_pieces(const ta_layer *layer, const ta_place *place, size_t spare_bytes, ta_piece_fn *fn,
                            void *user, ta_error *err)
{
    const ta_layer *input = layer->inputs[0];
    const ta_window window = place->window;
    int depth = 0;
    for (int scene = 0; scene < input->scene_count; scene++)
        depth += !ta_window_is_empty(ta_window_intersect(window, ta_layer_scene_extent(input, scene)));
    const pieces p = plan_pieces(layer, window.cols, window.rows, depth, spare_bytes);
    ta_tile **tiles = ta_alloc_zeroed((size_t)input->scene_count, sizeof(ta_tile *), err);
    ta_status status = tiles ? TA_OK : TA_ERR_MEMORY;
    for (int row = 0; row < window.rows && status == TA_OK; row += p.rows)
        for (int col = 0; col < window.cols && status == TA_OK; col += p.cols) {
            const ta_window piece =
                ta_window_intersect(window, (ta_window){window.col + col, window.row + row, p.cols, p.rows});
            status = read_piece(input, (ta_place){place->task, piece, 0}, tiles, fn, user, err);
        }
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
        status = piece ? ta_layer_check_tile(layer, piece, window, err)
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

static ta_demand demand_stacks(const ta_layer *layer, int input, ta_demand demand)
{
    (void)input;
    return ta_demand_of_pieces(layer, demand, ta_layer_cell_bytes(layer));
}

static ta_needs needs_of_stacks(const ta_layer *layer, const ta_demand *demand)
{
    return ta_needs_of_pieces(layer, demand, ta_layer_cell_bytes(layer));
}

ta_layer *ta_layer_reduce_stack(ta_layer *layer, ta_layer_reduce_stack_fn *fn, void *user,
                                const ta_band_info *const *bands, int band_count)
{
    static const ta_layer_ops ops = {
        .read = read_stacks, .input_demand = demand_stacks, .needs = needs_of_stacks, .sees_gaps = true};
    if (!fn)
        return ta_flow_fail(ta_layer_flow(layer), TA_ERR_ARGUMENT, "ta_layer_reduce_stack: `fn` is NULL");
    ta_layer *reduced = ta_layer_new_reduction(layer, &ops, &(stack_state){fn, user}, sizeof(stack_state));
    return reduced && ta_layer_set_bands(reduced, bands, band_count) ? reduced : NULL;
}

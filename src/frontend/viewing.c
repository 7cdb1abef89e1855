#include "frontend/viewing.h"

#include "expr/expr.h"
#include "layer/bands.h"
#include "layer/coarsen.h"
#include "vector/move.h"

double ta_expr_work(const ta_expr *expr)
{
    double work = 0;
    for (int n = 0; expr && n < expr->graph.node_count; n++) {
        const ta_node *node = &expr->graph.nodes[n];
        if (expr->uses[n] > 0)
            work += node->is.op == TA_OP_FOCAL ? expr->windows[(int)node->is.number].near.cells
                                               : TA_MAX_OF(node->argument_count - 1, 1);
    }
    return work;
}

/* A layer in another place */

static ta_status read_input(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    return ta_layer_read(layer->inputs[0], place, out, err);
}

static ta_layer *coarsen_placed(ta_layer *layer, ta_coarsening wanted)
{
    ta_layer *input = ta_layer_input(layer, 0), *coarse = ta_layer_coarsened(input, wanted);
    if (!coarse || coarse == input)
        return coarse ? layer : NULL;
    const ta_grid grid = ta_grid_resized(&layer->grid, coarse->grid.cols, coarse->grid.rows);
    return ta_layer_with_grid(coarse, &grid);
}

ta_layer *ta_layer_with_grid(ta_layer *layer, const ta_grid *grid)
{
    static const ta_layer_ops ops = {.read = read_input,
                                     .shares_tiles = true,
                                     .select_bands = ta_select_in_input,
                                     .coarsened = coarsen_placed};
    ta_layer *placed = ta_layer_new_step(&layer, 1, &ops, NULL, 1);
    if (placed && !grid)
        return ta_flow_fail(placed->flow, TA_ERR_ARGUMENT, "%s needs a grid", __func__);
    if (!placed || !ta_flow_read_grid(placed->flow, grid, &placed->grid))
        return NULL;
    if (placed->grid.cols != layer->grid.cols || placed->grid.rows != layer->grid.rows)
        return ta_flow_fail(placed->flow, TA_ERR_MISMATCH, "%s has %d x %d cells, and its new grid %d x %d",
                            ta_layer_origin(layer), layer->grid.cols, layer->grid.rows, placed->grid.cols,
                            placed->grid.rows);
    return placed;
}

/* Outlines */

typedef struct {
    ta_outline_fn *fn;
    void *user;
} outlining;

static ta_status pass_piece(const ta_path *piece, void *user, ta_error *err)
{
    (void)err;
    _Static_assert(sizeof(ta_point) == 2 * sizeof(double), "a point is two numbers");
    const outlining *asked = user;
    if (piece->count > 0)
        asked->fn((const double *)piece->at, piece->count, asked->user);
    return TA_OK;
}

bool ta_features_outline(ta_flow *flow, const ta_features *polygons, const ta_crs *crs, ta_outline_fn *fn,
                         void *user)
{
    if (!fn)
        ta_flow_fail(flow, TA_ERR_ARGUMENT, "%s needs a function", __func__);
    if (!ta_require_kind(flow, polygons, TA_GEOMETRY_POLYGONS))
        return false;
    ta_mover mover;
    bool ok = ta_mover_init(&mover, flow, polygons, crs, NULL);
    for (uint32_t i = 0; ok && i < polygons->first_rings[polygons->info.count]; i++) {
        const ta_feature_ring ring = polygons->rings[i];
        ta_error err;
        const ta_status status = ta_move_ring(&mover, polygons->vertices + ring.first, ring.count, pass_piece,
                                              &(outlining){fn, user}, &err);
        ok = ta_flow_accept(flow, ta_add_context(&err, status, "%s", polygons->info.name), &err);
    }
    ta_mover_free(&mover);
    return ok;
}

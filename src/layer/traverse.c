/* From a layer to the executor: a partition for each window, and memory shared between threads and caches. */
#include "base/memory.h"
#include "base/text.h"
#include "layer/layer.h"

static size_t read_bytes(const ta_layer *layer, const ta_demand *demand)
{
    return ta_size_mul(ta_size_mul((size_t)demand->read_cols, (size_t)demand->read_rows),
                       ta_layer_cell_bytes(layer));
}

/* Of the layer and all that it reads. */
static ta_needs needs_of_all(const ta_layer *layer, const ta_demand *demand)
{
    ta_needs total = {.decodes = 1};
    if (ta_window_is_empty(demand->window))
        return total;
    for (int i = 0; i < layer->input_count; i++) {
        const ta_demand on_input = ta_demand_on_input(layer, i, *demand);
        const ta_needs needs = needs_of_all(layer->inputs[i], &on_input);
        total.task_bytes = layer->ops->inputs_take_turns ? TA_MAX_OF(total.task_bytes, needs.task_bytes)
                                                         : ta_size_add(total.task_bytes, needs.task_bytes);
        total.cache_bytes = ta_size_add(total.cache_bytes, needs.cache_bytes);
        total.decodes = TA_MAX_OF(total.decodes, needs.decodes);
    }
    const ta_needs own = layer->ops->needs ? layer->ops->needs(layer, demand) : (ta_needs){0};
    const size_t tiles = (size_t)layer->ops->spare_tiles + !layer->ops->shares_tiles;
    total.task_bytes = ta_size_add(ta_size_add(total.task_bytes, own.task_bytes),
                                   ta_size_mul(tiles, read_bytes(layer, demand)));
    total.cache_bytes = ta_size_add(total.cache_bytes, own.cache_bytes);
    total.decodes = TA_MAX_OF(total.decodes, own.decodes);
    return total;
}

/* Begins the sources, or ends them if `cache_limit` is NULL. */
static void tell_sources(const ta_layer *layer, const ta_demand *demand, const size_t *cache_limit)
{
    if (ta_window_is_empty(demand->window))
        return;
    for (int i = 0; i < layer->input_count; i++) {
        const ta_demand on_input = ta_demand_on_input(layer, i, *demand);
        tell_sources(layer->inputs[i], &on_input, cache_limit);
    }
    if (cache_limit && layer->ops->begin)
        layer->ops->begin(layer, demand, *cache_limit);
    if (!cache_limit && layer->ops->end)
        layer->ops->end(layer);
}

typedef struct {
    const ta_layer *layer;
    ta_traversal traversal;
    ta_demand demand;
    ta_window keys; /* the windows to visit, counted in windows */
    size_t cache_limit;
    ta_layer_plan plan;
} traversal_state;

static ta_status plan_traversal(traversal_state *state, ta_error *err)
{
    const ta_layer *layer = state->layer;
    const int size = state->traversal.tile_size, cols = layer->grid.cols, rows = layer->grid.rows;
    const ta_window cells = state->traversal.extent_only ? layer->extent : ta_grid_window(&layer->grid);
    state->demand = (ta_demand){cells, TA_MIN_OF(size, cols), TA_MIN_OF(size, rows), .exact = true};
    state->keys = (ta_window){cells.col / size, cells.row / size,
                              ta_div_up(cells.col + cells.cols, size) - cells.col / size,
                              ta_div_up(cells.row + cells.rows, size) - cells.row / size};
    const uint64_t tiles = (uint64_t)state->keys.cols * (uint64_t)state->keys.rows;

    const ta_needs needs = needs_of_all(layer, &state->demand);
    const size_t whole_limit = ta_flow_memory(layer->flow), sink = state->traversal.sink_bytes;
    const size_t limit = whole_limit - TA_MIN_OF(sink, whole_limit);
    const size_t task = TA_MAX_OF(1, ta_size_add(needs.task_bytes, state->traversal.task_bytes));
    if (task > limit)
        return TA_FAIL(err, TA_ERR_LIMIT,
                       "the job needs %s for one tile at a time, and the memory limit is %s",
                       ta_bytes_text(ta_size_add(task, sink)).text, ta_bytes_text(whole_limit).text);

    /* A cache that is too small is of little use, so threads give way to it only where it can have all it
     * needs. */
    const size_t reserved = needs.cache_bytes <= limit - task ? needs.cache_bytes : 0;
    const size_t wanted = (size_t)TA_MIN_OF((uint64_t)ta_flow_threads(layer->flow), tiles);
    const size_t threads = TA_MAX_OF(1, TA_MIN_OF(wanted, (limit - reserved) / task));
    /* Such a cache is always full, so it leaves some room for the program and for what malloc wastes. */
    state->cache_limit = reserved ? reserved : TA_MIN_OF(needs.cache_bytes, (limit - threads * task) / 3 * 2);
    state->plan =
        (ta_layer_plan){sizeof state->plan, tiles, (int)threads, sink + threads * task + state->cache_limit,
                        state->cache_limit == needs.cache_bytes ? 1 : needs.decodes};
    return TA_OK;
}

size_t ta_waiting_tile_bytes(const ta_layer *layer)
{
    const int size = layer->tile_size;
    const ta_demand one = {.read_cols = TA_MIN_OF(size, layer->grid.cols),
                           .read_rows = TA_MIN_OF(size, layer->grid.rows)};
    return ta_size_mul(2, read_bytes(layer, &one));
}

ta_status ta_layer_get_plan(const ta_layer *layer, ta_layer_plan *out, ta_error *err)
{
    TA_REQUIRE(layer, err);
    TA_REQUIRE(out, err);
    traversal_state state = {layer,
                             .traversal = {layer->tile_size, .task_bytes = ta_waiting_tile_bytes(layer)}};
    if (!layer->plan)
        TA_TRY(plan_traversal(&state, err));
    return ta_write_sized(out, layer->plan ? layer->plan : &state.plan, sizeof state.plan, "ta_layer_plan",
                          err);
}

static ta_status visit_window(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    const traversal_state *state = user;
    const int size = state->traversal.tile_size;
    const ta_window keys = state->keys;
    const ta_window whole = {(keys.col + (int)(partition % (uint64_t)keys.cols)) * size,
                             (keys.row + (int)(partition / (uint64_t)keys.cols)) * size, size, size};
    ta_place place = {task, ta_window_intersect(whole, ta_grid_window(&state->layer->grid)), 0};
    for (; place.scene < state->layer->scene_count; place.scene++) {
        ta_tile *tile;
        TA_TRY(ta_layer_read(state->layer, &place, &tile, err));
        const ta_status status = state->traversal.visit(tile, &place, state->traversal.user, err);
        ta_tile_release(tile);
        TA_TRY(status);
    }
    return TA_OK;
}

static void begin_sources(void *user)
{
    const traversal_state *state = user;
    tell_sources(state->layer, &state->demand, &state->cache_limit);
}

static void end_sources(void *user)
{
    const traversal_state *state = user;
    tell_sources(state->layer, &state->demand, NULL);
}

ta_collection *ta_layer_traverse(ta_layer *layer, const ta_traversal *traversal)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    traversal_state *state = flow ? ta_flow_alloc(flow, 1, sizeof *state) : NULL;
    if (!state)
        return NULL;
    *state = (traversal_state){layer, .traversal = *traversal};
    ta_error err;
    const ta_status status = plan_traversal(state, &err);
    if (status != TA_OK)
        return ta_flow_fail(flow, status, "%s", err.message);
    layer->plan = &state->plan;
    /* To hold the pool to fewer threads than it has, each is said to need its whole share of the limit. */
    const size_t shared =
        state->plan.threads < ta_flow_threads(flow) ? ta_flow_memory(flow) : state->plan.memory;
    return ta_read(flow,
                   TA_OPTIONS(ta_source, .partitions = state->plan.tiles, .type = traversal->type,
                              .read = visit_window, .grouped = traversal->grouped,
                              .grouped_prefix = traversal->grouped_prefix,
                              .task_memory = shared / (size_t)state->plan.threads, .begin = begin_sources,
                              .end = end_sources),
                   state);
}

#include "layer/route.h"

#include "base/memory.h"

enum { STRIPE_STEP = 2048, LONGEST_HORIZON = 1 << 13 };

/* Stripes are about equally wide, so that a grid a little wider than one has no thin one. */
static int stripe_cells(int cols)
{
    return ta_div_up(ta_div_up(cols, ta_div_up(cols, TA_WIDEST_STRIPE)), STRIPE_STEP) * STRIPE_STEP;
}

ta_route ta_route_of(ta_layer *const *layer, const ta_traversal *traversal)
{
    const int size = traversal->tile_size;
    const ta_window cells = traversal->extent_only ? (*layer)->extent : ta_grid_window(&(*layer)->grid);
    ta_route route = {traversal, traversal->part_count ? traversal->parts : layer,
                      TA_MAX_OF(traversal->part_count, 1),
                      .keys = {cells.col / size, cells.row / size,
                               ta_div_up(cells.col + cells.cols, size) - cells.col / size,
                               ta_div_up(cells.row + cells.rows, size) - cells.row / size}};
    const bool has_wide_blocks =
        (*layer)->has_wide_blocks || (traversal->also_read && traversal->also_read->has_wide_blocks);
    const bool one_stripe = traversal->in_rows || has_wide_blocks || cells.cols <= TA_WIDEST_STRIPE;
    route.stripe_keys =
        one_stripe ? route.keys.cols : TA_MIN_OF(ta_div_up(stripe_cells(cells.cols), size), route.keys.cols);
    route.stops = (uint64_t)route.keys.cols * (uint64_t)route.keys.rows * (uint64_t)route.part_count;
    if (traversal->windows) {
        route.stripe_keys = traversal->windows_across;
        route.stops = traversal->window_count * (uint64_t)route.part_count;
    }
    /* On a turned grid, a block's next read may lie anywhere in the next row. */
    route.horizon =
        TA_MIN_OF((2 * (uint64_t)route.stripe_keys + 1) * (uint64_t)route.part_count, LONGEST_HORIZON);
    route.transport =
        (*layer)->transport || !traversal->also_read ? (*layer)->transport : traversal->also_read->transport;
    return route;
}

ta_stop ta_stop_at(const ta_route *route, uint64_t stop)
{
    const ta_window keys = route->keys;
    const int part = (int)(stop % (uint64_t)route->part_count), size = route->traversal->tile_size;
    if (route->traversal->windows)
        return (ta_stop){route->parts[part], part,
                         route->traversal->windows[stop / (uint64_t)route->part_count]};
    const uint64_t key = stop / (uint64_t)route->part_count,
                   in_stripe = (uint64_t)route->stripe_keys * (uint64_t)keys.rows;
    const int left = (int)(key / in_stripe) * route->stripe_keys;
    const uint64_t across = (uint64_t)TA_MIN_OF(route->stripe_keys, keys.cols - left),
                   within = key % in_stripe;
    const ta_window whole = {(keys.col + left + (int)(within % across)) * size,
                             (keys.row + (int)(within / across)) * size, size, size};
    const ta_layer *layer = route->parts[part];
    return (ta_stop){layer, part, ta_window_intersect(whole, ta_grid_window(&layer->grid))};
}

size_t ta_trace_stop(const ta_route *route, uint64_t stop, ta_tracer *tracer)
{
    const ta_stop at = ta_stop_at(route, stop);
    const ta_traversal *traversal = route->traversal;
    const size_t visited = ta_trace_scenes(at.layer, at.window, tracer);
    const size_t beside = traversal->also_read ? ta_trace_scenes(traversal->also_read, at.window, tracer) : 0;
    return ta_size_add(ta_size_add(visited, beside), traversal->task_bytes);
}

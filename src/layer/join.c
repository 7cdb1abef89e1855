/* Steps that bring layers on one grid together: band by band, or scene after scene. */
#include <string.h>

#include "base/memory.h"
#include "layer/bands.h"
#include "layer/coarsen.h"
#include "layer/labels.h"
#include "layer/layer.h"
#include "layer/overlaps.h"
#include "layer/unit_checks.h"

static bool on_one_grid(const ta_layer *layer)
{
    const ta_layer *first = layer->inputs[0];
    for (int i = 1; i < layer->input_count; i++) {
        const ta_layer *other = layer->inputs[i];
        if (!ta_grid_equal(&first->grid, &other->grid))
            return ta_flow_fail(
                layer->flow, TA_ERR_MISMATCH, "the inputs are on different grids: %s has %s, and %s has %s",
                ta_layer_origin(first), ta_grid_describe(&first->grid).text,
                other->origin ? other->origin : "another", ta_grid_describe(&other->grid).text);
    }
    return true;
}

/* Stacks. The state is the count of first inputs that must have a tile for the stack to have one. */

static ta_status read_parts(const ta_layer *layer, const ta_place *place, ta_tile **parts, ta_tile **out,
                            ta_error *err)
{
    bool any = false;
    for (int i = 0; i < layer->input_count; i++) {
        const ta_layer *input = layer->inputs[i];
        const ta_place part = {place->task, place->window, input->scene_count == 1 ? 0 : place->scene};
        TA_TRY(ta_layer_read(input, &part, &parts[i], err));
        if (!parts[i] && i < *(const int *)layer->state)
            return TA_OK;
        any |= parts[i] != NULL;
    }
    for (int i = 0; any && i < layer->input_count; i++)
        if (!parts[i])
            TA_TRY(ta_layer_empty_tile(layer->inputs[i], place->window.cols, place->window.rows, &parts[i],
                                       err));
    return any ? ta_tile_stack(parts, layer->input_count, out, err) : TA_OK;
}

static ta_status read_stack(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    ta_tile **parts = ta_alloc_zeroed((size_t)layer->input_count, sizeof(ta_tile *), err);
    if (!parts)
        return TA_ERR_MEMORY;
    const ta_status status = read_parts(layer, place, parts, out, err);
    for (int i = 0; i < layer->input_count; i++)
        ta_tile_release(parts[i]);
    free(parts);
    return status;
}

/* Those of the inputs that have every scene. Single scenes of two dates, as in a difference, give none. */
static bool set_stack_dates(ta_layer *stack)
{
    stack->dates = NULL;
    for (int i = 0; i < stack->input_count; i++) {
        const ta_date *dates =
            stack->inputs[i]->scene_count == stack->scene_count ? stack->inputs[i]->dates : NULL;
        for (int scene = 0; dates && stack->dates && scene < stack->scene_count; scene++) {
            const ta_date a = stack->dates[scene], b = dates[scene];
            if (!a.year || !b.year || ta_date_to_days(a) == ta_date_to_days(b))
                continue;
            stack->dates = NULL;
            return stack->scene_count == 1 ||
                   ta_flow_fail(stack->flow, TA_ERR_MISMATCH,
                                "cannot stack layers whose scene %d is of %s in one and of %s in another",
                                scene, ta_date_text(a).text, ta_date_text(b).text);
        }
        stack->times = stack->dates ? stack->times : dates ? stack->inputs[i]->times : NULL;
        stack->dates = stack->dates ? stack->dates : dates;
    }
    return true;
}

/* Steps that can select bands are the library's own, and have a tile wherever they have no gap. */
static bool has_every_tile(const ta_layer *layer)
{
    bool has_all = layer->ops->select_bands && !layer->has_gaps;
    for (int i = 0; has_all && i < layer->input_count; i++)
        has_all = has_every_tile(layer->inputs[i]);
    return has_all;
}

/* Stacks what is wanted of each input, and then puts those bands in order. */
static ta_layer *select_stacked(ta_layer *layer, const int *bands, int count)
{
    ta_flow *flow = layer->flow;
    ta_layer **inputs = ta_flow_alloc(flow, (size_t)TA_MIN_OF(count, layer->input_count), sizeof(ta_layer *));
    int *within = ta_flow_alloc(flow, 3 * (size_t)count, sizeof *within);
    if (!inputs || !within)
        return NULL;
    int *stacked = within + count, *order = stacked + count, used = 0, next = 0;
    for (int input = 0, first = 0; input < layer->input_count; first += layer->inputs[input++]->band_count) {
        const int start = next;
        for (int i = 0; i < count; i++)
            if (bands[i] >= first && bands[i] < first + layer->inputs[input]->band_count) {
                within[next] = bands[i] - first;
                stacked[next] = bands[i];
                order[i] = next++;
            }
        if (next > start)
            inputs[used++] =
                ta_layer_select_bands(ta_layer_input(layer, input), within + start, next - start);
    }
    /* An input that is left out could have decided where the stack has tiles. */
    if (used < layer->input_count && !has_every_tile(layer))
        return ta_select_after_reading(layer, bands, count);
    ta_layer *stack = ta_layer_new_step(inputs, used, layer->ops, layer->state, sizeof(int));
    if (!ta_layer_as_part_of(stack, layer, stacked, count))
        return NULL;
    bool in_order = true;
    for (int i = 0; i < count; i++)
        in_order &= order[i] == i;
    return in_order ? stack : ta_select_after_reading(stack, order, count);
}

static ta_layer *new_stack(ta_layer *const *layers, int count, int required)
{
    static const ta_layer_ops ops[] = {{.read = read_stack,
                                        .shares_tiles = true,
                                        .select_bands = select_stacked,
                                        .coarsened = ta_coarsen_cellwise},
                                       {.read = read_stack,
                                        .shares_tiles = true,
                                        .sees_gaps = true,
                                        .select_bands = select_stacked,
                                        .coarsened = ta_coarsen_cellwise}};
    ta_layer *stack = ta_layer_new_step(layers, count, &ops[required > 0], &required, sizeof required);
    if (!stack || !on_one_grid(stack))
        return NULL;
    int band_count = 0;
    for (int i = 0; i < count && band_count <= TA_MAX_BANDS; i++) {
        const int scenes = layers[i]->scene_count;
        if (scenes != 1 && stack->scene_count != 1 && scenes != stack->scene_count)
            return ta_flow_fail(stack->flow, TA_ERR_MISMATCH, "cannot stack layers of %d and %d scenes",
                                stack->scene_count, scenes);
        stack->scene_count = TA_MAX_OF(stack->scene_count, scenes);
        band_count += layers[i]->band_count;
    }
    if (!set_stack_dates(stack) || !ta_layer_alloc_bands(stack, band_count))
        return NULL;
    for (int i = 0, next = 0; i < count; i++)
        for (int band = 0; band < layers[i]->band_count; band++)
            stack->bands[next++] = layers[i]->bands[band];
    return stack;
}

ta_layer *ta_layer_stack(ta_layer *const *layers, int count)
{
    return new_stack(layers, count, 0);
}

ta_layer *ta_layer_join(ta_layer *left, ta_layer *right, ta_join_kind kind)
{
    ta_layer *const sides[] = {left, right};
    if ((unsigned)kind > TA_JOIN_FULL)
        return ta_flow_fail(ta_layers_flow(sides, 2), TA_ERR_ARGUMENT, "there is no kind of join %d",
                            (int)kind);
    const int required = kind == TA_JOIN_INNER ? 2 : kind == TA_JOIN_LEFT;
    ta_layer *joined = new_stack(sides, 2, required);
    for (int i = 0; joined && i < required; i++)
        joined->extent = ta_window_intersect(joined->extent, sides[i]->extent);
    return joined;
}

/* Unions */

typedef struct {
    const uint64_t *starts; /* the first scene of each input */
    const ta_overlaps *overlaps;
} union_state;

static ta_status read_union(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    ta_place inner = *place;
    const ta_layer *input = ta_layer_holding_scene(layer, &inner.scene);
    return ta_layer_read(input, &inner, out, err);
}

static size_t trace_union(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    const ta_layer *input = ta_layer_holding_scene(layer, &footprint.scene);
    return ta_layer_trace(input, footprint, tracer);
}

int ta_next_scene_under(const ta_layer *layer, ta_window window, int scene)
{
    if (scene >= layer->scene_count || ta_window_is_empty(ta_window_intersect(layer->extent, window)))
        return layer->scene_count;
    if (layer->ops->read != read_union)
        return scene;
    const union_state *state = layer->state;
    const uint64_t *starts = state->starts;
    for (int i = ta_find_part(starts, layer->input_count, (uint64_t)scene);
         (i = ta_next_overlap(state->overlaps, window, i)) < layer->input_count; i++) {
        const ta_layer *input = layer->inputs[i];
        const int found = ta_next_scene_under(input, window, TA_MAX_OF(scene - (int)starts[i], 0));
        if (found < input->scene_count)
            return (int)starts[i] + found;
    }
    return layer->scene_count;
}

ta_layer *ta_layer_holding_scene(const ta_layer *layer, int *scene)
{
    while (layer->ops->read == read_union) {
        const uint64_t *starts = ((const union_state *)layer->state)->starts;
        const int which = ta_find_part(starts, layer->input_count, (uint64_t)*scene);
        *scene -= (int)starts[which];
        layer = layer->inputs[which];
    }
    return (ta_layer *)layer;
}

/* Names may differ, as those with a date do, but not by their order. */
static bool have_same_order(const ta_layer *a, const ta_layer *b)
{
    int band = 0;
    while (band < a->band_count && (!a->bands[band].name || !b->bands[band].name ||
                                    strcmp(a->bands[band].name, b->bands[band].name) == 0))
        band++;
    for (int other = band + 1; other < b->band_count; other++)
        if (*a->bands[band].name && b->bands[other].name &&
            strcmp(a->bands[band].name, b->bands[other].name) == 0)
            return ta_flow_fail(
                a->flow, TA_ERR_MISMATCH,
                "the scenes' bands are in different orders: %s has %s where %s has %s. Pick them by name",
                ta_layer_origin(a), a->bands[band].name, ta_layer_origin(b), b->bands[band].name);
    return true;
}

static bool have_same_bands(const ta_layer *a, const ta_layer *b)
{
    if (a->band_count != b->band_count)
        return ta_flow_fail(
            a->flow, TA_ERR_MISMATCH, "the scenes differ in their number of bands: %s has %d, and %s has %d",
            ta_layer_origin(a), a->band_count, b->origin ? b->origin : "another", b->band_count);
    for (int band = 0; band < a->band_count; band++) {
        const ta_band_info *p = &a->bands[band], *q = &b->bands[band];
        if (!ta_cell_type_equal(p->type, q->type) || !ta_scaling_equal(p->scaling, q->scaling))
            return ta_flow_fail(
                a->flow, TA_ERR_MISMATCH,
                "a union needs equal bands: band %d is %s with scale %g and offset %g in %s, and "
                "%s with %g and %g in %s; map or convert each layer first",
                band, ta_cell_type_name(p->type).text, p->scaling.scale, p->scaling.offset,
                ta_layer_origin(a), ta_cell_type_name(q->type).text, q->scaling.scale, q->scaling.offset,
                b->origin ? b->origin : "another");
    }
    return true;
}

/* A union keeps the dates, and those of the first input's labels that hold for all. */
static bool label_union(ta_layer *all)
{
    ta_date *dates = ta_flow_alloc(all->flow, (size_t)all->scene_count, sizeof *dates);
    double *times = ta_flow_alloc(all->flow, (size_t)all->scene_count, sizeof *times);
    all->dates = dates;
    all->times = times;
    all->bands = ta_flow_copy(all->flow, all->bands, (size_t)all->band_count, sizeof *all->bands);
    for (int i = 0; ta_flow_ok(all->flow) && i < all->input_count; i++) {
        const ta_layer *input = all->inputs[i];
        for (int scene = 0; scene < input->scene_count; scene++) {
            *dates++ = input->dates ? input->dates[scene] : (ta_date){0};
            *times++ = input->dates && input->times ? input->times[scene] : 0;
        }
        for (int band = 0; band < all->band_count; band++) {
            ta_band_info *label = &all->bands[band];
            const ta_band_info *other = &input->bands[band];
            label->quality |= other->quality;
            if (label->unit && !ta_check_scene_units(all->inputs[0], input, band))
                label->unit = NULL;
            const bool had_categories = label->category_count, had_names = ta_band_names_classes(label);
            ta_keep_common_labels(all->flow, label, other);
            if ((had_categories && !label->category_count) || (had_names && !ta_band_names_classes(label)))
                ta_flow_notice(all->flow, "the names of the classes are dropped: %s and %s differ in them",
                               ta_layer_origin(all), ta_layer_origin(input));
        }
    }
    return ta_flow_ok(all->flow);
}

/* Gives a new union its state. */
static ta_layer *index_union(ta_layer *all, const uint64_t *starts)
{
    const union_state state = {starts, all ? ta_overlaps_new(all) : NULL};
    return state.overlaps && (all->state = ta_flow_copy(all->flow, &state, 1, sizeof state)) ? all : NULL;
}

static ta_layer *select_in_scenes(ta_layer *layer, const int *bands, int count)
{
    ta_layer **inputs = ta_flow_alloc(layer->flow, (size_t)layer->input_count, sizeof(ta_layer *));
    for (int i = 0; inputs && i < layer->input_count; i++)
        inputs[i] = ta_layer_select_bands(ta_layer_input(layer, i), bands, count);
    ta_layer *part =
        ta_layer_new_step(inputs, layer->input_count, layer->ops, layer->state, sizeof(union_state));
    return ta_layer_as_part_of(part, layer, bands, count);
}

static ta_layer *coarsen_union(ta_layer *layer, ta_coarsening wanted)
{
    ta_layer *coarse = ta_coarsen_cellwise(layer, wanted);
    return coarse == layer ? layer : index_union(coarse, ((const union_state *)layer->state)->starts);
}

ta_layer *ta_layer_union(ta_layer *const *layers, int count)
{
    static const ta_layer_ops ops = {.read = read_union,
                                     .trace = trace_union,
                                     .inputs_take_turns = true,
                                     .shares_tiles = true,
                                     .select_bands = select_in_scenes,
                                     .coarsened = coarsen_union};
    ta_layer *all = ta_layer_new_step(layers, count, &ops, NULL, 1);
    uint64_t *starts = all ? ta_flow_alloc(all->flow, (size_t)count, sizeof *starts) : NULL;
    if (!starts || !on_one_grid(all))
        return NULL;
    all->scene_count = 0;
    for (int i = 0; i < count; i++) {
        if (!have_same_bands(layers[0], layers[i]) || !have_same_order(layers[0], layers[i]))
            return NULL;
        starts[i] = (uint64_t)all->scene_count;
        all->scene_count += layers[i]->scene_count; /* no more than its paths, which are limited */
    }
    return label_union(all) ? index_union(all, starts) : NULL;
}

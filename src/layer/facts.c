#include "layer/facts.h"

#include <math.h>

#include "base/memory.h"
#include "layer/buffer.h"
#include "layer/crs.h"
#include "layer/grid.h"
#include "layer/meet.h"

void ta_add_band(ta_facts *facts, const ta_band_info *band)
{
    ta_add_text(facts, ta_cell_type_name(band->type).text);
    ta_add_number(facts, band->scaling.scale);
    ta_add_number(facts, band->scaling.offset);
    ta_add_fact(facts, band->quality);
}

void ta_add_crs(ta_facts *facts, const ta_crs *crs)
{
    ta_add_fact(facts, crs ? crs->ops->digest(crs) : 0);
}

void ta_add_ground(ta_facts *facts, const ta_grid *grid, ta_window window)
{
    const double off_ties = 0.123;
    const ta_point origin = ta_grid_to_cell(grid, (ta_point){0, 0});
    const double edges[] = {floor(window.col - origin.x + off_ties), floor(window.row - origin.y + off_ties),
                            window.cols, window.rows};
    ta_add_bytes(facts, edges, sizeof edges);
}

void ta_add_neighbourhood(ta_facts *facts, const ta_neighbourhood *near)
{
    const int settings[] = {(int)near->op, near->fill_nodata, near->normalize, near->separable};
    ta_add_bytes(facts, settings, sizeof settings);
    for (int i = 0; i < near->span_count; i++) {
        const ta_row_span span = near->spans[i];
        const double numbers[] = {span.col, span.row, span.length, span.weight};
        ta_add_bytes(facts, numbers, sizeof numbers);
    }
}

void ta_add_fill(ta_facts *facts, const ta_kernel_options *storing, ta_cell_type type)
{
    if (!storing->has_fill)
        return;
    ta_add_number(facts, storing->fill);
    if (facts->is_last && storing->fill == 0 && !type.has_marker)
        facts->gives_zeros = true;
    else
        facts->fills = true;
}

ta_layer *ta_layer_identifying_by(ta_layer *step, ta_identify_fn *identify)
{
    ta_layer_ops *ops = ta_layer_own_ops(step);
    if (ops)
        ops->identify = identify;
    return ops ? step : NULL;
}

void ta_identify_callback(const ta_layer *layer, ta_window window, ta_facts *facts)
{
    (void)layer;
    ta_add_bytes(facts, &window, sizeof window);
    facts->fills = true;
}

/* Tracing. The order of reads follows the memory limit, so this only gathers what each layer is asked for. */

typedef struct {
    const ta_layer *layer;
    ta_window window;
} visit;

typedef struct ta_identifying {
    ta_tracer tracer;
    visit *visits;
    size_t count, capacity;
    ta_hash_table positions;
    bool with_globals;
    ta_window_facts *out;
    ta_status status;
    ta_error *err;
} survey;

static visit *visit_of(const survey *s, const ta_layer *layer)
{
    for (ta_hash_search search = ta_hash_find(&s->positions, ta_hash_word(0, (uintptr_t)layer));
         ta_hash_next(&search);)
        if (s->visits[search.item.position].layer == layer)
            return &s->visits[search.item.position];
    return NULL;
}

static void note_step(ta_tracer *tracer, const ta_layer *layer, ta_window window)
{
    survey *s = (survey *)tracer;
    visit *known = visit_of(s, layer);
    if (known) {
        known->window = ta_window_cover(known->window, window);
        return;
    }
    if (s->status == TA_OK)
        s->status = ta_reserve(&s->visits, &s->capacity, s->count + 1, sizeof *s->visits, s->err);
    if (s->status == TA_OK)
        s->status = ta_hash_add(&s->positions, ta_hash_word(0, (uintptr_t)layer),
                                (ta_hash_item){.position = s->count}, s->err);
    if (s->status == TA_OK)
        s->visits[s->count++] = (visit){layer, window};
}

/* Walking. Steps that only move cells add nothing, since they come and go as the grid grows. */

/* Whether it has anything to give under the window. */
static bool is_met(const survey *s, const ta_layer *layer)
{
    const visit *seen = visit_of(s, layer);
    if (!seen || layer->input_count == 0 || layer->output)
        return seen != NULL;
    if (ta_layer_holding_scene(layer, &(int){0}) == layer) {
        for (int i = 0; i < layer->input_count; i++)
            if (is_met(s, layer->inputs[i]))
                return true;
        return layer->ops->identify && !ta_regrid_resamples(layer);
    }
    for (int scene = ta_next_scene_under(layer, seen->window, 0); scene < layer->scene_count;
         scene = ta_next_scene_under(layer, seen->window, scene + 1))
        if (is_met(s, ta_layer_holding_scene(layer, &(int){scene})))
            return true;
    return false;
}

bool ta_meets_scene(const ta_facts *facts, const ta_layer *input, int scene)
{
    return is_met(facts->within, ta_layer_holding_scene(input, &scene));
}

static void add_relabelling(ta_facts *facts, const ta_layer *layer)
{
    if (layer->input_count != 1 || layer->output || layer->band_count != layer->inputs[0]->band_count)
        return;
    for (int band = 0; band < layer->band_count; band++) {
        const ta_band_info *own = &layer->bands[band], *before = &layer->inputs[0]->bands[band];
        if (!ta_scaling_equal(own->scaling, before->scaling) || own->quality != before->quality ||
            (own->type.storage == before->type.storage && !ta_cell_type_equal(own->type, before->type))) {
            ta_add_fact(facts, (uint64_t)band);
            ta_add_band(facts, own);
        }
    }
}

static void keep_facts(survey *s, const ta_layer *layer, const ta_facts *facts)
{
    ta_window_facts *out = s->out;
    out->digest = facts->digest;
    out->has_input |= facts->has_input;
    out->fills |= facts->fills;
    out->gives_zeros |= facts->gives_zeros;
    if (facts->is_unknown && !out->unknown)
        out->unknown = facts->name ? facts->name : ta_layer_origin(layer);
    if (facts->name && s->status == TA_OK)
        s->status = ta_reserve(&out->names, &out->capacity, out->count + 1, sizeof(const char *), s->err);
    if (facts->name && s->status == TA_OK)
        out->names[out->count++] = facts->name;
}

static void walk(survey *s, const ta_layer *layer, bool is_last);

/* A union may have thousands of inputs, of which a window meets few. Alone, one is as good as no union. */
static void walk_scenes(survey *s, const ta_layer *layer, ta_window window, bool is_last)
{
    const ta_layer *before = NULL;
    uint64_t count = 0, start = s->out->digest;
    for (int scene = ta_next_scene_under(layer, window, 0); scene < layer->scene_count;
         scene = ta_next_scene_under(layer, window, scene + 1)) {
        const ta_layer *holder = ta_layer_holding_scene(layer, &(int){scene});
        if (holder != before && is_met(s, holder)) {
            walk(s, holder, is_last);
            count++;
        }
        before = holder;
    }
    if (count > 1)
        s->out->digest = ta_hash_word(ta_hash_word(s->out->digest, start), count);
}

static void walk(survey *s, const ta_layer *layer, bool is_last)
{
    const visit *seen = visit_of(s, layer);
    if (!is_met(s, layer))
        return;
    if (ta_layer_holding_scene(layer, &(int){0}) != layer) {
        walk_scenes(s, layer, seen->window, is_last);
        return;
    }
    ta_facts facts = {s->out->digest, s->with_globals, .is_last = is_last, .within = s};
    if (layer->ops->identify)
        layer->ops->identify(layer, seen->window, &facts);
    else if (layer->input_count == 0)
        facts.has_input = facts.is_unknown = true;
    if (layer->output)
        ta_add_fill(&facts, &layer->output->options, layer->output->type);
    add_relabelling(&facts, layer);
    if (facts.fills)
        ta_add_ground(&facts, &layer->grid, seen->window);
    /* Past the grid's edge a margin has no cells, which is not the same as NoData. */
    if (ta_layer_is_buffered(layer))
        ta_add_ground(&facts, &layer->grid, ta_window_on_inputs(layer, seen->window));
    keep_facts(s, layer, &facts);
    for (int i = 0; i < layer->input_count; i++)
        walk(s, layer->inputs[i], is_last && !layer->output && !facts.fills);
}

ta_status ta_layer_identify(const ta_layer *layer, ta_window window, bool with_globals, ta_window_facts *out,
                            ta_error *err)
{
    *out = (ta_window_facts){.names = out->names, .capacity = out->capacity};
    survey s = {{.step = note_step}, .with_globals = with_globals, .out = out, .err = err};
    ta_trace_scenes(layer, window, &s.tracer);
    walk(&s, layer, true);
    free(s.visits);
    ta_hash_table_free(&s.positions);
    return s.status;
}

#include "layer/globals.h"

#include <string.h>
#include <time.h>

#include "algebra/focal.h"
#include "base/text.h"
#include "expr/survey.h"
#include "layer/facts.h"
#include "layer/shapes.h"

enum { PASS_PARTS = 8 }; /* a pass keeps its summaries in one of so many parts of the memory limit */

/* Of one scene. */
struct ta_globals {
    const ta_calculation *calc;
    ta_layer *stack;
    int scene;
    ta_window area;
    atomic_bool found, claimed; /* only the thread that has claimed it may touch the survey */
    ta_survey survey;
    _Atomic uint64_t inputs_digest; /* 0 unless it is known */
};

bool ta_add_globals(ta_calculation *calc, ta_layer *stack)
{
    ta_flow *flow = stack->flow;
    const size_t count = (size_t)calc->expr->global_count, scenes = (size_t)stack->scene_count;
    if (count == 0)
        return true;
    ta_finding *findings = ta_flow_alloc(flow, count * scenes, sizeof *findings);
    double *values = ta_flow_alloc(flow, count * scenes, sizeof *values);
    calc->globals = ta_flow_alloc(flow, scenes, sizeof *calc->globals);
    calc->global_values = values;
    /* Each scene's values make tables of their own. */
    calc->table_bytes /= scenes;
    for (size_t i = 0; i < scenes && ta_flow_ok(flow); i++)
        calc->globals[i] = (ta_globals){
            calc, stack, (int)i, .survey = {calc->expr, findings + i * count, .values = values + i * count}};
    return ta_flow_ok(flow);
}

void ta_set_area_of_globals(const ta_calculation *calc, ta_window area)
{
    area.col += calc->within.col;
    area.row += calc->within.row;
    for (int scene = 0; calc->globals && scene < calc->globals->stack->scene_count; scene++)
        calc->globals[scene].area = area;
}

/* Calls `fn` for those of each step that a read may meet, inputs first. */
static ta_status walk(const ta_layer *layer, ta_status (*fn)(ta_globals *, void *, ta_error *), void *user,
                      ta_error *err)
{
    if (layer->earlier_passes == 0 || ta_window_is_empty(layer->extent))
        return TA_OK;
    for (int i = 0; i < layer->input_count; i++)
        TA_TRY(walk(layer->inputs[i], fn, user, err));
    const ta_calculation *calc = ta_calculation_of(layer);
    for (int scene = 0; calc && calc->globals && scene < layer->scene_count; scene++)
        TA_TRY(fn(&calc->globals[scene], user, err));
    return TA_OK;
}

/* Facts */

static ta_status identify_inputs(ta_globals *globals, void *user, ta_error *err)
{
    ta_window_facts *facts = user;
    TA_TRY(ta_layer_identify(globals->stack, ta_window_grow(globals->area, globals->calc->expr->reach), false,
                             facts, err));
    globals->inputs_digest = facts->unknown ? 0 : facts->digest | 1;
    return TA_OK;
}

ta_status ta_identify_globals(const ta_layer *layer, ta_error *err)
{
    ta_window_facts facts = {0};
    const ta_status status = walk(layer, identify_inputs, &facts, err);
    free((void *)facts.names);
    return status;
}

void ta_add_globals_facts(const ta_calculation *calc, int scene_count, ta_facts *facts)
{
    if (calc->global_values && facts->with_globals)
        ta_add_bytes(facts, calc->global_values,
                     (size_t)scene_count * (size_t)calc->expr->global_count * sizeof(double));
    for (int scene = 0; calc->globals && !facts->with_globals && scene < scene_count; scene++) {
        const uint64_t digest = calc->globals[scene].inputs_digest;
        ta_add_fact(facts, digest);
        facts->is_unknown |= digest == 0;
    }
}

/* One pass */

static ta_status emit_summary(int probe, const void *summary, size_t size, void *task, ta_error *err)
{
    return ta_emit(task, (ta_bytes){&probe, sizeof probe}, (ta_bytes){summary, size}, err);
}

static ta_status summarise(const ta_tile *tile, const ta_place *place, int part, void *user, ta_error *err)
{
    const ta_globals *globals = user;
    if (!tile)
        return TA_OK;
    ta_tile *inside;
    TA_TRY(ta_tile_crop(tile,
                        ta_window_within(ta_window_intersect(globals->area, place->window), place->window),
                        &inside, err));
    const ta_status status =
        ta_survey_summarise(&globals->survey, part * TA_SURVEY_GROUP, inside, emit_summary, place->task, err);
    ta_tile_release(inside);
    return status;
}

static ta_status take_summary(const ta_record *record, void *survey, ta_error *err)
{
    int probe;
    memcpy(&probe, record->key.data, sizeof probe);
    return ta_survey_take(probe, record->value.data, record->value.size, survey, err);
}

static ta_status conclude(void *survey, ta_error *err)
{
    return ta_survey_conclude(survey, err);
}

static ta_collection *summaries_of(ta_flow *flow, ta_globals *globals)
{
    const ta_survey *survey = &globals->survey;
    const int count = ta_div_up(survey->node_count, TA_SURVEY_GROUP);
    ta_layer **groups = ta_flow_alloc(flow, (size_t)count, sizeof(ta_layer *));
    ta_layer *stack = ta_layer_borrow(flow, globals->stack);
    for (int i = 0, first = 0; i < count; i++, first += TA_SURVEY_GROUP) {
        if (!ta_flow_ok(flow) ||
            !(groups[i] = ta_layer_of_nodes(globals->calc, stack, survey->nodes + first,
                                            TA_MIN_OF(TA_SURVEY_GROUP, survey->node_count - first))))
            return NULL;
        groups[i]->extent = globals->area;
        if (!(groups[i] = ta_within_shapes(groups[i], globals->calc->clip, NULL)))
            return NULL;
        if (stack->scene_count > 1 && !(groups[i] = ta_layer_select_scenes(groups[i], &globals->scene, 1)))
            return NULL;
    }
    return ta_layer_traverse(
        groups[0], &(ta_traversal){TA_SURVEY_SIDE, .task_bytes = 3 * survey->window_bytes, .visit = summarise,
                                   .user = globals, .extent_only = true, .sink_bytes = survey->bytes,
                                   .in_rows = true, .parts = groups, .part_count = count});
}

/* On a cluster only the driver takes in the summaries, and workers get what it made of them. */
static ta_status run_pass(ta_flow *flow, ta_globals *globals, ta_error *err)
{
    ta_survey *survey = &globals->survey;
    ta_collection *summaries = summaries_of(flow, globals);
    TA_TRY(ta_flow_check(flow, err));
    TA_TRY(ta_write_now(
        summaries, TA_OPTIONS(ta_sink, .write = take_summary, .commit = conclude, .kind = TA_SINK_OUTPUT),
        survey, err));
    const size_t size = (size_t)survey->expr->global_count * sizeof(ta_finding);
    const ta_bytes agreed = ta_flow_agree(flow, (ta_bytes){survey->findings, size});
    if (agreed.size == size)
        memcpy(survey->findings, agreed.data, size);
    return ta_flow_check(flow, err);
}

static ta_status run_passes(ta_flow *flow, ta_globals *globals, ta_error *err)
{
    size_t bytes = ta_flow_memory(flow) / PASS_PARTS;
    const ta_bytes agreed = ta_flow_agree(flow, (ta_bytes){&bytes, sizeof bytes});
    if (agreed.size == sizeof bytes)
        memcpy(&bytes, agreed.data, sizeof bytes);
    ta_status status = ta_flow_check(flow, err);
    for (bool more = true; more && status == TA_OK; ta_survey_end_pass(&globals->survey)) {
        status = ta_survey_begin_pass(&globals->survey, bytes, err);
        if ((more = status == TA_OK && globals->survey.node_count > 0))
            status = run_pass(flow, globals, err);
    }
    return status;
}

/* Telling */

typedef struct {
    char text[160];
} label;

static label label_of(const ta_expr *expr, int position)
{
    const ta_node *node = &expr->graph.nodes[expr->globals[position]];
    char band[32] = "";
    if (node->is.band)
        ta_format(band, sizeof band, " of band %d", node->is.band);
    label named;
    ta_format(named.text, sizeof named.text, "%.*s%s%s",
              (int)TA_MIN_OF(node->label.end - node->label.start, 100),
              node->label.start ? node->label.start : "", band,
              expr->has_mask && !(node->is.flags & TA_UNDER_MASK) ? " in the mask" : "");
    return named;
}

/* A line for each of the flow's first few, since there may be thousands of scenes or bands. */
static void tell_of_values(ta_flow *flow, const ta_globals *globals)
{
    enum { MOST_TOLD = 48 };
    static const char key;
    int **told = (int **)ta_flow_slot(flow, &key);
    if (!told || ta_flow_is_worker(flow) || (!*told && !(*told = ta_flow_alloc(flow, 1, sizeof **told))))
        return;
    const ta_calculation *calc = globals->calc;
    char scene[32];
    ta_format(scene, sizeof scene, "scene %d", globals->scene);
    const char *origin = globals->stack->scene_count > 1 ? scene
                         : calc->is_scene                ? globals->stack->origin
                                                         : NULL;
    for (int i = 0; i < calc->expr->global_count && **told <= MOST_TOLD; i++) {
        char value[64] = "NoData";
        if (!isnan(globals->survey.values[i]))
            ta_format(value, sizeof value, "%.10g", globals->survey.values[i]);
        if ((**told)++ == MOST_TOLD)
            ta_flow_notice(flow, "further whole-raster values are not listed");
        else
            ta_flow_notice(flow, "%s%s%s is %s", origin ? origin : "", origin ? ": " : "",
                           label_of(calc->expr, i).text, value);
    }
}

/* Finding */

typedef struct {
    ta_flow *flow;
    bool (*cancelled)(void *user);
    void *user;
} finder;

static void check_cancelled(uint64_t done, uint64_t total, void *user)
{
    (void)done, (void)total;
    const finder *asking = user;
    if (asking->cancelled && asking->cancelled(asking->user))
        ta_flow_cancel(asking->flow);
}

/* A thread that finds another at it waits, and takes over what is left if that one gives up. */
static ta_status find(ta_globals *globals, void *user, ta_error *err)
{
    const finder *asking = user;
    while (!globals->found && atomic_exchange(&globals->claimed, true)) {
        check_cancelled(0, 0, user);
        if (ta_flow_cancelled(asking->flow))
            return ta_fail_cancelled(err);
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    }
    if (globals->found)
        return TA_OK;
    const ta_status status = run_passes(asking->flow, globals, err);
    if (status != TA_OK) {
        globals->claimed = false;
        return status;
    }
    globals->found = true;
    tell_of_values(asking->flow, globals);
    return ta_flow_check(asking->flow, err);
}

ta_status ta_find_globals(ta_flow *flow, const ta_layer *layer, ta_error *err)
{
    return walk(layer, find, &(finder){.flow = flow}, err);
}

static ta_status count_unfound(ta_globals *globals, void *count, ta_error *err)
{
    (void)err;
    *(size_t *)count += !globals->found;
    return TA_OK;
}

ta_status ta_find_globals_aside(const ta_layer *layer, const ta_flow *flow, bool (*cancelled)(void *user),
                                void *user, ta_error *err)
{
    size_t unfound = 0;
    TA_TRY(walk(layer, count_unfound, &unfound, err));
    if (unfound == 0)
        return TA_OK;
    finder asking = {NULL, cancelled, user};
    TA_TRY(ta_flow_new_scope(flow, TA_OPTIONS(ta_scope_options, .progress = check_cancelled, .user = &asking),
                             &asking.flow, err));
    const ta_status status = walk(layer, find, &asking, err);
    ta_flow_free(asking.flow);
    return status;
}

/* Asking */

int ta_layer_global_passes(const ta_layer *layer)
{
    return layer ? layer->earlier_passes : 0;
}

typedef struct {
    const ta_layer *layer;
    ta_explain_fn *fn;
    void *user;
} question;

static ta_status answer(ta_globals *globals, void *user, ta_error *err)
{
    (void)err;
    const question *asked = user;
    const ta_calculation *calc = globals->calc;
    for (int i = 0; i < calc->expr->global_count; i++)
        asked->fn(label_of(calc->expr, i).text, globals->survey.values[i], asked->user);
    return TA_OK;
}

static ta_status find_and_answer(void *user, ta_error *err)
{
    const question *asked = user;
    TA_TRY(ta_find_globals(asked->layer->flow, asked->layer, err));
    return walk(asked->layer, answer, user, err);
}

ta_status ta_layer_get_globals(ta_layer *layer, ta_explain_fn *fn, void *user, ta_error *err)
{
    ta_error unread;
    TA_REQUIRE(layer, err);
    TA_REQUIRE(fn, err);
    return ta_flow_run_work(layer->flow, find_and_answer, &(question){layer, fn, user}, err ? err : &unread);
}

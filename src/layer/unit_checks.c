#include "layer/unit_checks.h"

#include <string.h>

#include "base/memory.h"
#include "expr/expr.h"
#include "layer/place.h"
#include "layer/unit.h"

/* Heights */

static const char unit_item[] = "TILEALG_HEIGHT_UNIT";

static double remembered_metres(const ta_band_info *band)
{
    for (int i = 0; i < band->item_count; i++)
        if (strcmp(band->items[i].name, unit_item) == 0)
            return ta_unit_metres(band->items[i].value);
    return 0;
}

static double metres_by_crs(const ta_crs *crs)
{
    const double vertical = ta_unit_metres(ta_traits_of(crs).height_unit);
    ta_crs_geometry geometry;
    if (vertical > 0 || !crs || crs->ops->get_geometry(crs, &geometry, &(ta_error){0}) != TA_OK)
        return vertical;
    return geometry.geographic ? 1 : geometry.unit;
}

double ta_height_metres(const ta_layer *layer, int band)
{
    const double stated = ta_unit_metres(layer->bands[band].unit),
                 remembered = remembered_metres(&layer->bands[band]);
    if (stated > 0 || remembered > 0)
        return stated > 0 ? stated : remembered;
    while (layer->input_count > 0 && layer->inputs[0]->grid.crs)
        layer = layer->inputs[0];
    return metres_by_crs(layer->grid.crs);
}

void ta_remember_crs_unit(ta_layer *step)
{
    const double before = metres_by_crs(step->inputs[0]->grid.crs);
    const char *unit = ta_height_unit_of(before);
    if (!unit || fabs(before / metres_by_crs(step->grid.crs) - 1) < 1e-3)
        return;
    for (ta_band_info *band = step->bands; band < step->bands + step->band_count; band++) {
        if (ta_unit_is_stated(band->unit) || band->quality || band->color_role > TA_COLOR_GRAY ||
            remembered_metres(band) > 0)
            continue;
        ta_band_item *items = ta_flow_alloc(step->flow, (size_t)band->item_count + 1, sizeof *items);
        if (!items)
            return;
        for (int i = 0; i < band->item_count; i++)
            items[i] = band->items[i];
        items[band->item_count++] = (ta_band_item){unit_item, .value = unit};
        band->items = items;
    }
}

void ta_check_height_unit(const ta_layer *layer, const char *unit)
{
    if (ta_unit_metres(unit) == 0)
        return;
    const ta_crs_traits traits = ta_traits_of(layer->grid.crs);
    if (ta_unit_metres(traits.height_unit) > 0 && !ta_same_unit(unit, traits.height_unit))
        ta_flow_warn(layer->flow,
                     "the result's heights are in %s, though its CRS, %s, has them in %s: multiply them by "
                     "%.7g, or give another vertical CRS (--crs)",
                     unit, ta_crs_name(layer->grid.crs), traits.height_unit,
                     ta_unit_metres(unit) / ta_unit_metres(traits.height_unit));
}

/* Meetings */

/* A band that has no unit, and meets heights, holds heights too. NULL if nothing is known. */
static const char *unit_beside(const ta_layer *layer, int band, const char *other)
{
    const ta_band_info *own = &layer->bands[band];
    if (ta_unit_is_stated(own->unit))
        return own->unit;
    return !own->quality && ta_height_unit_of(ta_unit_metres(other))
               ? ta_height_unit_of(ta_height_metres(layer, band))
               : NULL;
}

static const char *unit_source(const ta_layer *layer, int band)
{
    return ta_unit_is_stated(layer->bands[band].unit) ? "" : " (by its CRS)";
}

bool ta_check_scene_units(const ta_layer *a, const ta_layer *b, int band)
{
    const char *first = unit_beside(a, band, b->bands[band].unit),
               *second = unit_beside(b, band, a->bands[band].unit);
    if (!first || !second || ta_same_unit(first, second))
        return true;
    ta_flow_warn(a->flow,
                 "the scenes mix units: %s is in %s%s, and %s in %s%s. Convert one first, or by a scale in "
                 "the table of scenes",
                 ta_layer_origin(a), first, unit_source(a, band), ta_layer_origin(b), second,
                 unit_source(b, band));
    return false;
}

static bool check_input_of_scenes(ta_calculation *const *calcs, int count, int input, int band)
{
    const ta_expr *expr = calcs[0]->expr;
    const ta_layer *model = calcs[0]->layers[input];
    const char *name = expr->inputs[calcs[0]->inputs[input]].name;
    for (int scene = 1; scene < count; scene++)
        for (int k = 0; k < calcs[scene]->count; k++) {
            const ta_layer *other = calcs[scene]->layers[k];
            if (other->band_count != model->band_count ||
                strcmp(calcs[scene]->expr->inputs[calcs[scene]->inputs[k]].name, name) != 0)
                continue;
            if (!ta_check_scene_units(model, other, band))
                return false;
            model = ta_unit_is_stated(model->bands[band].unit) || !other->bands[band].unit ? model : other;
        }
    return true;
}

void ta_check_formula_scenes(ta_calculation *const *calcs, int count)
{
    for (int input = 0; input < calcs[0]->count; input++)
        for (int band = 0; band < calcs[0]->layers[input]->band_count; band++)
            if (!check_input_of_scenes(calcs, count, input, band))
                return;
}

/* Formulas */

/* A value that is `factor` times something in a band's unit. */
typedef struct {
    const ta_layer *layer; /* NULL if nothing is known of it */
    int band;
    const char *name; /* of the input */
    double factor;
} measure;

typedef struct {
    const ta_calculation *calc;
    measure *measures; /* of each node */
    bool warned;
} unit_walk;

static const char *unit_of(measure value)
{
    return value.layer ? value.layer->bands[value.band].unit : NULL;
}

static measure measure_band(const ta_calculation *calc, int node)
{
    const ta_operation *is = &calc->expr->graph.nodes[node].is;
    int place;
    const ta_layer *layer = ta_calculation_input(calc, node, &place);
    const ta_band_info *band = &layer->bands[place];
    const bool is_stored = (is->raw || calc->output->options.raw) && ta_is_scaled(band->scaling);
    return band->quality || is_stored ? (measure){0}
                                      : (measure){layer, place, calc->expr->inputs[is->input].name, 1};
}

/* Of two values that must be in one unit. */
static measure meet(unit_walk *walk, measure a, measure b)
{
    if (!a.layer || !b.layer)
        return a.layer ? a : b;
    const char *first = unit_beside(a.layer, a.band, unit_of(b)),
               *second = unit_beside(b.layer, b.band, unit_of(a));
    if (!first || !second || ta_same_unit(first, second))
        return ta_unit_is_stated(unit_of(a)) ? a : b;
    const double p = ta_unit_metres(first), q = ta_unit_metres(second);
    if (p > 0 && q > 0 && fabs(p / a.factor / (q / b.factor) - 1) < 0.01)
        return a.factor == 1 ? a : b;
    /* Where the factor between the units is not known, any is taken for it, or for a weight. */
    const bool are_stated = ta_unit_is_stated(unit_of(a)) && ta_unit_is_stated(unit_of(b));
    if (!walk->warned && (a.factor == b.factor || (p > 0 && q > 0 && are_stated))) {
        ta_flow_warn(
            a.layer->flow,
            "the formula mixes units: %s is in %s%s, and %s in %s%s. Convert one of them in the formula",
            a.name, first, unit_source(a.layer, a.band), b.name, second, unit_source(b.layer, b.band));
        walk->warned = true;
    }
    return (measure){0};
}

static measure scaled(measure value, double factor)
{
    value.factor *= fabs(factor);
    return value.factor > 0 && isfinite(value.factor) ? value : (measure){0};
}

static bool keeps_unit(const ta_expr *expr, const ta_operation *focal)
{
    const ta_focal_op op = expr->windows[(int)focal->number].near.op;
    return op == TA_FOCAL_MEAN || op == TA_FOCAL_GAUSSIAN || op == TA_FOCAL_MEDIAN || op == TA_FOCAL_MIN ||
           op == TA_FOCAL_MAX;
}

/* Whether a node is a term of a sum that has 273.15 for another, as `K - C` is of `K - C - 273.15`. */
static bool is_beside_freezing_point(const ta_expr *expr, int term)
{
    const ta_graph *graph = &expr->graph;
    for (int n = term + 1; n < graph->node_count; n++) {
        if (!expr->uses[n] || (graph->nodes[n].is.op != TA_ADD && graph->nodes[n].is.op != TA_SUBTRACT))
            continue;
        const int *pair = ta_arguments_of(graph, n);
        if (pair[0] != term && pair[1] != term)
            continue;
        const ta_operation *other = &graph->nodes[pair[pair[0] == term]].is;
        if (other->op == TA_OP_CONSTANT && fabs(fabs(other->number) - 273.15) < 0.2)
            return true;
        term = n;
    }
    return false;
}

static measure measure_node(unit_walk *walk, int n)
{
    const ta_graph *graph = &walk->calc->expr->graph;
    const ta_node *node = &graph->nodes[n];
    if (node->is.op == TA_OP_GRID && node->is.number < TA_GRID_COLS)
        ta_check_coordinates(walk->calc->layers[0]);
    if (node->argument_count == 0)
        return node->is.op == TA_OP_BAND ? measure_band(walk->calc, n) : (measure){0};
    const int *arguments = ta_arguments_of(graph, n), last = node->argument_count - 1;
    const ta_operation *left = &graph->nodes[arguments[0]].is, *right = &graph->nodes[arguments[last]].is;
    const bool left_is_number = left->op == TA_OP_CONSTANT, right_is_number = right->op == TA_OP_CONSTANT;
    measure a = walk->measures[arguments[0]];
    const measure b = walk->measures[arguments[last]];
    switch (node->is.op) {
    case TA_MULTIPLY:
        return right_is_number  ? scaled(a, right->number)
               : left_is_number ? scaled(b, left->number)
                                : (measure){0};
    case TA_DIVIDE:
        return right_is_number ? scaled(a, 1 / right->number) : (measure){0};
    case TA_ADD:
    case TA_SUBTRACT:
        if (!walk->warned && ta_unit_is_stated(unit_of(a)) && ta_unit_is_stated(unit_of(b)) &&
            !ta_same_unit(unit_of(a), unit_of(b)) && ta_unit_metres(unit_of(a)) == 0 &&
            is_beside_freezing_point(walk->calc->expr, n))
            return (measure){0};
        a = meet(walk, a, b);
        /* An offset may turn kelvins into degrees, but leaves a length as it is. */
        return (left_is_number || right_is_number) && ta_unit_metres(unit_of(a)) == 0 ? (measure){0} : a;
    case TA_EQUAL:
    case TA_NOT_EQUAL:
    case TA_LESS:
    case TA_LESS_EQUAL:
    case TA_GREATER:
    case TA_GREATER_EQUAL:
        meet(walk, a, b);
        return (measure){0};
    case TA_SELECT:
        return meet(walk, walk->measures[arguments[1]], b);
    case TA_MIN:
    case TA_MAX:
    case TA_MIN_VALID:
    case TA_MAX_VALID:
    case TA_MERGE:
    case TA_HYPOT:
    case TA_OP_MEDIAN:
    case TA_OP_MODE:
        for (int k = 1; k <= last; k++)
            a = meet(walk, a, walk->measures[arguments[k]]);
        return a;
    case TA_OP_GLOBAL:
    case TA_MASK:
    case TA_NEGATE:
    case TA_ABS:
    case TA_FLOOR:
    case TA_CEIL:
    case TA_ROUND:
    case TA_RINT:
    case TA_TRUNC:
        return a;
    case TA_OP_FOCAL:
        return keeps_unit(walk->calc->expr, &node->is) ? a : (measure){0};
    default:
        return (measure){0};
    }
}

static void label_length(ta_layer *result, int band, measure value)
{
    const char *unit = unit_of(value);
    if (ta_unit_metres(unit) == 0 || result->bands[band].unit)
        return;
    result->bands[band].unit = value.factor == 1 ? unit : ta_unit_converted(unit, value.factor);
    /* With no label it would pass for the unit of the vertical CRS. */
    if (!result->bands[band].unit)
        ta_check_height_unit(result, unit);
}

void ta_follow_units(ta_layer *result, const ta_calculation *calc)
{
    const ta_expr *expr = calc->expr;
    ta_error err;
    unit_walk walk = {calc,
                      .measures = ta_alloc_zeroed((size_t)expr->graph.node_count, sizeof(measure), &err)};
    if (!walk.measures) {
        ta_flow_accept(result->flow, TA_ERR_MEMORY, &err);
        return;
    }
    for (int n = 0; n < expr->graph.node_count; n++)
        if (expr->uses[n] > 0)
            walk.measures[n] = measure_node(&walk, n);
    for (int band = 0; band < expr->result_count; band++)
        label_length(result, band, walk.measures[expr->results[band]]);
    free(walk.measures);
}

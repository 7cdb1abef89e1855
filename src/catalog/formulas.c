#include "catalog/formulas.h"

#include <string.h>

#include "base/memory.h"
#include "catalog/doubts.h"
#include "layer/calc.h"

/* In all that the compiler looks at, for names and for warnings. */
static bool bands_are_alike(const ta_band_info *a, const ta_band_info *b)
{
    return strcmp(a->name ? a->name : "", b->name ? b->name : "") == 0 &&
           ta_cell_type_equal(a->type, b->type) && a->scaling.scale == b->scaling.scale &&
           a->scaling.offset == b->scaling.offset && a->quality == b->quality &&
           a->file_storage == b->file_storage;
}

static bool inputs_are_alike(const ta_named_input *a, const ta_named_input *b)
{
    bool alike = strcmp(a->name, b->name) == 0 && a->layer->band_count == b->layer->band_count;
    for (int band = 0; alike && band < a->layer->band_count; band++)
        alike = bands_are_alike(&a->layer->bands[band], &b->layer->bands[band]);
    return alike;
}

static bool serves(ta_compiled_formula known, const ta_inputs *inputs)
{
    bool alike =
        known.inputs->count == inputs->count && known.inputs->definition_count == inputs->definition_count;
    for (int i = 0; alike && i < inputs->definition_count; i++) {
        const ta_expr_definition *a = &known.inputs->definitions[i], *b = &inputs->definitions[i];
        alike = strcmp(a->name, b->name) == 0 &&
                (!ta_expr_uses_definition(known.expr, i) || strcmp(a->formula, b->formula) == 0);
    }
    for (int i = 0; alike && i < inputs->count; i++)
        alike = inputs_are_alike(&known.inputs->items[i].input, &inputs->items[i].input);
    return alike;
}

static void warn(const char *text, void *flow)
{
    ta_flow_warn(flow, "%s", text);
}

static void release_expr(void *expr)
{
    ta_expr_release(expr);
}

static ta_status compile(const ta_formulas *formulas, const ta_inputs *inputs, const char *const *others,
                         int other_count, const ta_expr **out, ta_error *err)
{
    ta_flow *flow = inputs->flow;
    ta_expr_input *names = ta_flow_alloc(flow, (size_t)inputs->count + (size_t)other_count, sizeof *names);
    for (int i = 0; names && i < other_count; i++)
        names[inputs->count + i].name = others[i];
    for (int i = 0; names && i < inputs->count; i++)
        names[i] = ta_layer_as_input(inputs->items[i].input.layer, inputs->items[i].input.name);
    TA_TRY(ta_flow_check(flow, err));
    ta_expr *expr;
    const ta_status status =
        ta_expr_compile(formulas->text, names, inputs->count + other_count,
                        TA_OPTIONS(ta_expr_options, .definitions = inputs->definitions,
                                   .definition_count = inputs->definition_count, .mask = formulas->mask,
                                   .notice = warn, .user = flow, .score = formulas->score),
                        &expr, err);
    if (status != TA_OK)
        return status == TA_ERR_MEMORY ? status : TA_ERR_ARGUMENT;
    *out = expr;
    ta_flow_own(flow, expr, release_expr);
    return ta_flow_check(flow, err);
}

const ta_expr *ta_inputs_compile(const ta_inputs *inputs, const char *formula, const char *mask)
{
    const ta_formulas texts = {.text = formula, .mask = mask};
    const ta_expr *expr = NULL;
    ta_error err;
    if (!inputs || !ta_flow_accept(inputs->flow, compile(&texts, inputs, NULL, 0, &expr, &err), &err))
        return NULL;
    ta_doubts doubts = {0};
    ta_gather_doubts(&doubts, inputs, expr);
    ta_warn_of_doubts(inputs->flow, &doubts);
    return ta_flow_ok(inputs->flow) ? expr : NULL;
}

ta_status ta_formula_for(ta_formulas *formulas, const ta_inputs *inputs, const ta_expr **out, ta_error *err)
{
    for (int i = 0; i < TA_MIN_OF(formulas->compiled, TA_REMEMBERED_FORMULAS); i++)
        if (serves(formulas->recent[i], inputs)) {
            *out = formulas->recent[i].expr;
            return TA_OK;
        }
    TA_TRY(compile(formulas, inputs, NULL, 0, out, err));
    formulas->recent[formulas->compiled++ % TA_REMEMBERED_FORMULAS] = (ta_compiled_formula){inputs, *out};
    /* Scenes may differ in this, as Sentinel-2's do in their offset. */
    for (int i = 0; i < inputs->count; i++) {
        const ta_named_input *input = &inputs->items[i].input;
        if (ta_expr_uses_input(*out, i))
            ta_tell_of_scaling(inputs->flow, input->name, input->layer->bands[0].scaling,
                               " where a scene has them");
    }
    return TA_OK;
}

void ta_explain_mistake(const ta_formulas *formulas, const ta_inputs *inputs, const char *const *others,
                        int count, ta_error *err)
{
    ta_error better;
    if (count > 0 && inputs->count + count <= TA_MAX_EXPR_INPUTS &&
        compile(formulas, inputs, others, count, &(const ta_expr *){NULL}, &better) == TA_ERR_ARGUMENT)
        *err = better;
}

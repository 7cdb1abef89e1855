/* Layers among a formula's inputs, and what a user should hear of the inputs that it leaves out. */
#include <string.h>

#include "base/text.h"
#include "catalog/inputs.h"
#include "frontend/frontend.h"
#include "layer/calc.h"
#include "layer/layer.h"

int ta_inputs_add_layer(ta_inputs *inputs, const char *name, ta_layer *layer)
{
    if (!inputs || !ta_flow_ok(inputs->flow))
        return -1;
    if (!name || !layer || layer->flow != inputs->flow) {
        ta_flow_fail(inputs->flow, TA_ERR_ARGUMENT, "an input needs a name, and a layer of the same flow");
        return -1;
    }
    const ta_named_input input = {ta_flow_copy_text(inputs->flow, name), ta_layer_origin(layer), layer,
                                  .file = layer, .date = ta_layer_date(layer, 0)};
    return input.name ? ta_inputs_put(inputs, (ta_opened_input){.input = input}) : -1;
}

bool ta_inputs_is_unused(const ta_inputs *inputs, const ta_expr *expr, int position)
{
    if (ta_expr_uses_input(expr, position))
        return false;
    for (int i = 0; i < ta_inputs_count(inputs); i++)
        if (ta_expr_uses_input(expr, i))
            return true;
    return false;
}

static bool is_idle(const ta_inputs *inputs, const ta_expr *expr, const char *name)
{
    for (int i = 0; name && i < inputs->definition_count; i++)
        if (strcmp(inputs->definitions[i].name, name) == 0 && !ta_expr_uses_definition(expr, i))
            return true;
    return false;
}

static void tell_of_clouds(const ta_inputs *inputs, const ta_expr *expr)
{
    char mask[512] = "";
    bool reads_quality = false;
    for (int i = 0; i < inputs->count; i++) {
        const ta_named_input *input = ta_inputs_at(inputs, i);
        if (!input->layer->bands[0].quality)
            continue;
        const char *dot = strrchr(input->name, '.');
        const size_t used = strlen(mask);
        if (!ta_inputs_is_unused(inputs, expr, i))
            reads_quality = true;
        else if (!input->file)
            ta_format(mask + used, sizeof mask - used, "%s%.*sclear", used ? " && " : "",
                      dot ? (int)(dot + 1 - input->name) : 0, input->name);
    }
    const char *quote = strchr(mask, ' ') ? "'" : "";
    if (*mask || (!reads_quality && is_idle(inputs, expr, "clear")))
        ta_flow_notice(inputs->flow, "clouds are not masked: for that, add --mask %s%s%s", quote,
                       *mask ? mask : "clear", quote);
}

void ta_inputs_review(const ta_inputs *inputs, const ta_expr *expr, const ta_expr_definition *settings,
                      int count, const char *mask)
{
    if (!inputs || !expr)
        return;
    for (int i = 0; settings && i < count; i++)
        if (is_idle(inputs, expr, settings[i].name))
            ta_flow_fail(
                inputs->flow, TA_ERR_ARGUMENT,
                "--set %s has no effect: nothing here uses that name. `tilealg index --list` shows the "
                "indices' constants",
                settings[i].name);
    if (!ta_flow_ok(inputs->flow))
        return;
    for (int i = 0; i < inputs->count; i++)
        if (ta_inputs_at(inputs, i)->file && ta_inputs_is_unused(inputs, expr, i))
            ta_flow_notice(inputs->flow, "%s is not used, and has no effect on the grid or on NoData",
                           ta_inputs_at(inputs, i)->name);
    if (!mask)
        tell_of_clouds(inputs, expr);
}

void ta_layer_report_scaling(const ta_layer *layer, const char *name)
{
    for (int band = 0; band < ta_layer_band_count(layer); band++)
        ta_tell_of_scaling(layer->flow, name ? name : ta_layer_origin(layer), layer->bands[band].scaling, "");
}

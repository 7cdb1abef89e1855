/* The names, units and meanings of a composite's bands. */
#include "base/text.h"
#include "layer/calc.h"
#include "layer/composite_state.h"
#include "layer/labels.h"

static bool holds_whole_numbers(ta_cell_type type, int least, int most)
{
    const double marker = ta_marker_as_double(type);
    return !(marker >= least && marker <= most) &&
           (ta_is_float(type.storage) ||
            (ta_storage_holds(type.storage, least) && ta_storage_holds(type.storage, most)));
}

static ta_band_meaning meaning_of(const ta_layer *layer, const ta_composite_band *r)
{
    const ta_composite *c = layer->state;
    const ta_layer *input = layer->inputs[0];
    if (ta_is_trend(r->reducer.reduction))
        return TA_MEANS_AMOUNTS;
    switch (r->reducer.reduction) {
    case TA_REDUCE_MEAN:
    case TA_REDUCE_SUM:
    case TA_REDUCE_STDDEV:
    case TA_REDUCE_COUNT:
        return TA_MEANS_AMOUNTS;
    case TA_REDUCE_DATE_OF_MIN:
    case TA_REDUCE_DATE_OF_MAX:
    case TA_REDUCE_MODE:
        return TA_MEANS_CLASSES;
    default:
        return input->band_count - c->has_score == 1 && ta_stores_plain_bytes(c->output)
                   ? TA_MEANS_CLASSES
                   : input->bands[r->band].meaning;
    }
}

bool ta_label_composite_band(ta_layer *layer, int k, bool by_band, bool alone, bool dated)
{
    const ta_composite *c = layer->state;
    const ta_composite_band *r = &c->results[k];
    const ta_reduction reduction = r->reducer.reduction;
    const ta_band_info *from = &layer->inputs[0]->bands[r->band];
    const int scenes = layer->inputs[0]->scene_count;
    const bool is_date = reduction == TA_REDUCE_DATE_OF_MIN || reduction == TA_REDUCE_DATE_OF_MAX;
    const bool blends = (reduction >= TA_REDUCE_MEAN && reduction <= TA_REDUCE_STDDEV) ||
                        reduction == TA_REDUCE_MEDIAN || reduction == TA_REDUCE_PERCENTILE ||
                        reduction == TA_REDUCE_GEOMEDIAN || ta_is_trend(reduction);
    ta_band_info blended = {.unit = from->unit};
    char rate[128];
    if (ta_is_trend(reduction) && reduction != TA_REDUCE_INTERCEPT) {
        const bool is_rate =
            (reduction == TA_REDUCE_SLOPE || reduction == TA_REDUCE_SEN) && from->unit && *from->unit;
        ta_format(rate, sizeof rate, "%.100s/year", is_rate ? from->unit : "");
        blended.unit = is_rate ? rate : NULL;
    } else {
        ta_inherit_labels(layer->flow, &blended, from);
    }
    ta_band_info info = ta_band_converted(blends ? &blended : from, c->output);
    ta_forget_counts(layer->flow, &info);
    if (!(alone || reduction == TA_REDUCE_BEST) || reduction == TA_REDUCE_SUM ||
        reduction == TA_REDUCE_STDDEV || ta_is_trend(reduction))
        info.color_role = TA_COLOR_UNDEFINED;
    else
        info.color_role = from->color_role;
    if (is_date || reduction == TA_REDUCE_COUNT) {
        info = (ta_band_info){sizeof info, info.type,
                              .unit = !is_date ? NULL
                                      : dated  ? "days since 1970-01-01"
                                               : "scene number"};
        const int least = is_date ? c->dates[0] : 1, most = is_date ? c->dates[scenes - 1] : scenes;
        if (!holds_whole_numbers(info.type, least, most))
            return ta_flow_fail(
                layer->flow, TA_ERR_MISMATCH,
                "%s runs from %d to %d, which %s cannot hold beside its NoData: choose a wider type",
                ta_reducer_name(r->reducer).text, least, most, ta_storage_name(info.type.storage));
    }
    info.meaning = meaning_of(layer, r);
    if (blends && reduction != TA_REDUCE_SUM && ta_band_has_codes(from))
        ta_flow_warn(layer->flow,
                     "%s blends the classes of %s into others: for the commonest, reduce by mode",
                     ta_reducer_name(r->reducer).text, ta_layer_origin(layer));
    char band[200], name[256];
    ta_format(band, sizeof band, "band%d", r->band + 1);
    const char *of = from->name && *from->name ? from->name : band;
    if (reduction == TA_REDUCE_BEST)
        ta_format(name, sizeof name, "%s", of);
    else
        ta_format(name, sizeof name, "%.200s%s%s", by_band ? of : "", by_band ? "_" : "",
                  ta_reducer_name(r->reducer).text);
    const bool is_mosaic = alone && (reduction == TA_REDUCE_FIRST || reduction == TA_REDUCE_LAST);
    info.name = is_mosaic && !layer->is_computed ? from->name : name;
    layer->bands[k] = info;
    return ta_layer_set_band(layer, k, &info);
}

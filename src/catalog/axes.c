#include "catalog/axes.h"

#include <stdlib.h>

#include <tilealg/raster.h>

#include "base/memory.h"
#include "base/text.h"
#include "catalog/arrays.h"
#include "layer/layer.h"
#include "raster/raster.h"

enum { LONGEST_NAME = 128, MOST_SHOWN = 40 };

/* Items */

static const char *item_of(const ta_band_info *band, const char *name)
{
    for (int i = band->item_count - 1; i >= 0; i--)
        if (strcmp(band->items[i].name, name) == 0)
            return band->items[i].value;
    return NULL;
}

/* The axis on which one of GDAL's items places its band, or NULL. */
static const char *axis_of_item(ta_flow *flow, const ta_band_info *band, const char *item)
{
    static const char *const of_grib[][2] = {
        {"GRIB_ELEMENT", "variable"}, {"GRIB_SHORT_NAME", "level"}, {"GRIB_REF_TIME", "run"}};
    for (size_t i = 0; i < TA_COUNT_OF(of_grib); i++)
        if (strcmp(item, of_grib[i][0]) == 0)
            return of_grib[i][1];
    if (strncmp(item, "NETCDF_DIM_", strlen("NETCDF_DIM_")) == 0)
        return item + strlen("NETCDF_DIM_");
    const char *name = strchr(item, '_'), *ending = strrchr(item, '_');
    if (strncmp(item, "DIM_", strlen("DIM_")) != 0 || name == ending)
        return NULL;
    char text[LONGEST_NAME];
    ta_format(text, sizeof text, "%.*s_VALUE", (int)(ending - item), item);
    if (strcmp(ending, item_of(band, text) ? "_VALUE" : "_INDEX") != 0)
        return NULL;
    ta_format(text, sizeof text, "%.*s", (int)(ending - name - 1), name + 1);
    return ta_flow_copy_text(flow, text);
}

static const char *value_at(const ta_layer *file, int band, const char *item)
{
    const char *value = item_of(&file->bands[band], item);
    return value ? value + strspn(value, " ") : "";
}

/* Axes */

typedef struct {
    const char *value;
    int band;
} placed_band;

static int by_value(const void *a, const void *b)
{
    const placed_band *p = a, *q = b;
    const int order = strcmp(p->value, q->value);
    return order ? order : p->band - q->band;
}

static int by_band(const void *a, const void *b)
{
    return ((const placed_band *)a)->band - ((const placed_band *)b)->band;
}

/* `bands` may be NULL for the first `count`. */
static placed_band *sorted_by(const ta_layer *file, const int *bands, int count, const char *item)
{
    placed_band *placed = ta_flow_alloc(file->flow, (size_t)count, sizeof *placed);
    for (int i = 0; placed && i < count; i++)
        placed[i] = (placed_band){value_at(file, bands ? bands[i] : i, item), bands ? bands[i] : i};
    if (placed)
        qsort(placed, (size_t)count, sizeof *placed, by_value);
    return placed;
}

/* With each value once, in the order of the bands. */
static ta_axis axis_along(const ta_layer *file, const int *bands, int count, const char *item,
                          const char *name)
{
    placed_band *placed = sorted_by(file, bands, count, item);
    const char **values = ta_flow_alloc(file->flow, (size_t)count, sizeof *values);
    ta_axis axis = {name, .values = values};
    if (!placed || !values)
        return axis;
    for (int i = 0; i < count; i++)
        if (i == 0 || strcmp(placed[i].value, placed[axis.count - 1].value) != 0)
            placed[axis.count++] = placed[i];
    qsort(placed, (size_t)axis.count, sizeof *placed, by_band);
    for (int i = 0; i < axis.count; i++)
        values[i] = placed[i].value;
    return axis;
}

/* Appends those along which bands of one time differ. */
static void add_further_axes(const ta_layer *file, const int *bands, int count, const ta_axis ***axes,
                             int *axis_count)
{
    const ta_band_info *first = &file->bands[bands ? bands[0] : 0];
    const placed_band *times = NULL;
    for (int k = 0; k < first->item_count; k++) {
        const char *item = first->items[k].name, *name = axis_of_item(file->flow, first, item);
        times = name && !times ? sorted_by(file, bands, count, TA_TIME_VALUE_ITEM) : times;
        bool differ = false;
        for (int i = 1; name && times && i < count && !differ; i++)
            differ =
                strcmp(times[i].value, times[i - 1].value) == 0 &&
                strcmp(value_at(file, times[i].band, item), value_at(file, times[i - 1].band, item)) != 0;
        if (!differ)
            continue;
        const ta_axis axis = axis_along(file, bands, count, item, name);
        const ta_axis *kept = ta_flow_copy(file->flow, &axis, 1, sizeof axis);
        ta_flow_append(file->flow, axes, axis_count, &kept, sizeof(ta_axis *));
    }
}

static ta_status time_of(const ta_band_info *band, const char *value, ta_cf_time *out, ta_error *err)
{
    const char *text = item_of(band, TA_TIME_UNITS_ITEM);
    ta_time_units units;
    double number;
    TA_TRY(ta_parse_time_units(text ? text : "", item_of(band, TA_TIME_CALENDAR_ITEM), &units, err));
    return ta_cf_time_at(&units, ta_parse_double(value, &number) ? number : NAN, out, err);
}

static const ta_axis *time_axis(const ta_layer *layer)
{
    ta_axis axis = axis_along(layer, NULL, layer->band_count, TA_TIME_VALUE_ITEM, "time");
    const char **dates = ta_flow_alloc(layer->flow, (size_t)axis.count, sizeof *dates);
    ta_error err;
    for (int i = 0; dates && i < axis.count && !axis.problem; i++) {
        ta_cf_time at;
        if (time_of(layer->bands, axis.values[i], &at, &err) == TA_OK)
            dates[i] = ta_flow_copy_text(layer->flow, ta_cf_time_text(at).text);
        else
            axis.problem = ta_flow_copy_text(layer->flow, err.message);
    }
    axis.values = axis.problem ? axis.values : dates;
    return ta_flow_copy(layer->flow, &axis, 1, sizeof axis);
}

const ta_axis *const *ta_layer_axes(const ta_layer *layer)
{
    if (!layer || !ta_flow_ok(layer->flow))
        return NULL;
    const ta_axis **axes = NULL;
    int count = 0;
    if (item_of(layer->bands, TA_TIME_VALUE_ITEM))
        ta_flow_append(layer->flow, &axes, &count, &(const ta_axis *){time_axis(layer)}, sizeof(ta_axis *));
    add_further_axes(layer, NULL, layer->band_count, &axes, &count);
    return ta_flow_append(layer->flow, &axes, &count, &(const ta_axis *){NULL}, sizeof(ta_axis *)) ? axes
                                                                                                   : NULL;
}

/* Choosing */

typedef struct {
    char text[1024];
} choices;

/* "level is one of 850, 500; member is one of 1, 2" */
static choices choices_on(const ta_axis *const *axes, int count)
{
    choices all = {""};
    for (int k = 0; k < count; k++)
        for (int i = 0; i < axes[k]->count && i <= MOST_SHOWN; i++) {
            const size_t used = strlen(all.text);
            ta_format(all.text + used, sizeof all.text - used, "%s%s%s%s", i || !k ? "" : "; ",
                      i ? "" : axes[k]->name, i ? ", " : " is one of ",
                      i < MOST_SHOWN ? axes[k]->values[i] : "...");
        }
    return all;
}

/* Coordinates are often floats, which print with more digits than were meant. */
static bool same_value(const char *own, const char *wanted)
{
    double a, b;
    if (!ta_parse_double(own, &a) || !ta_parse_double(wanted, &b))
        return ta_same_word(own, wanted);
    return a == b || (a != floor(a) && fabs(a - b) <= 2e-7 * fabs(a));
}

/* Returns how many of the bands are left. */
static int keep_at(const ta_layer *file, int *bands, int count, const char *axis, const char *value)
{
    const ta_band_info *first = file->bands;
    const char *item = NULL;
    for (int k = 0; k < first->item_count; k++)
        if (ta_same_word(axis_of_item(file->flow, first, first->items[k].name), axis))
            item = first->items[k].name;
    int kept = 0;
    for (int i = 0; item && value && i < count; i++)
        if (same_value(value_at(file, bands[i], item), value))
            bands[kept++] = bands[i];
    return kept;
}

static int *all_bands(const ta_layer *file, int *count)
{
    int *bands = ta_flow_alloc(file->flow, (size_t)(*count = file->band_count), sizeof *bands);
    for (int i = 0; bands && i < *count; i++)
        bands[i] = i;
    return bands;
}

static bool is_a_name(const ta_layer *file, const char *text)
{
    for (int band = 0; band < file->band_count; band++)
        if (ta_same_word(file->bands[band].name, text))
            return true;
    return false;
}

const int *ta_find_bands(const ta_layer *file, const char *text, int *count)
{
    *count = 1;
    if (!file)
        return NULL;
    if (!strchr(text, '=') || is_a_name(file, text)) {
        const int band = ta_layer_find_band(file, text);
        return band < 0 ? NULL : ta_flow_copy(file->flow, &band, 1, sizeof band);
    }
    int *bands = all_bands(file, count);
    char *rest = ta_flow_copy_text(file->flow, text);
    for (char *value; bands && (value = strsep(&rest, ","));) {
        const char *axis = strsep(&value, "=");
        *count = keep_at(file, bands, *count, axis, value);
    }
    if (*count > 0)
        return bands;
    const ta_axis **axes = NULL;
    int axis_count = 0;
    add_further_axes(file, NULL, file->band_count, &axes, &axis_count);
    return ta_flow_fail(file->flow, TA_ERR_ARGUMENT, "%s has no band at %s: %s", ta_layer_origin(file), text,
                        axis_count ? choices_on(axes, axis_count).text : "there is no axis to choose along");
}

static bool is_in_word(char letter)
{
    return (ta_lower(letter) >= 'a' && ta_lower(letter) <= 'z') || (letter >= '0' && letter <= '9');
}

static bool has_word(const char *name, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = name; at && *at; at++) {
        size_t same = 0;
        while (same < length && ta_lower(at[same]) == ta_lower(word[same]))
            same++;
        if (same == length && (at == name || !is_in_word(at[-1])) && !is_in_word(at[length]))
            return true;
    }
    return false;
}

static const int *chosen_bands(const ta_layer *file, const char *choice, bool by_names, int *count)
{
    if (!choice)
        return all_bands(file, count);
    int *bands = NULL;
    *count = 0;
    for (int band = 0; by_names && choice[strspn(choice, "0123456789")] && band < file->band_count; band++)
        if (has_word(file->bands[band].name, choice))
            ta_flow_append(file->flow, &bands, count, &band, sizeof band);
    return bands ? bands : ta_find_bands(file, choice, count);
}

/* Steps */

static int by_time(const void *a, const void *b)
{
    const ta_time_step *p = a, *q = b;
    const int order = ta_compare_cf_times(p->at, q->at);
    return order ? order : p->band - q->band;
}

static void *refuse_twins(const ta_layer *file, const int *bands, int count, const char *choice,
                          const ta_time_step *twins)
{
    const ta_axis **axes = NULL;
    int axis_count = 0;
    add_further_axes(file, bands, count, &axes, &axis_count);
    const char *origin = ta_layer_origin(file), *variable = ta_layer_raster(file)->info.variable;
    const ta_band_info *a = &file->bands[twins[0].band], *b = &file->bands[twins[1].band];
    if (axis_count > 0 && strcmp(axes[0]->name, "variable") == 0)
        return ta_flow_fail(file->flow, TA_ERR_ARGUMENT,
                            "%s has several variables. Name one, as in %s:%s; the %s", origin, origin,
                            axes[0]->values[0], choices_on(axes, 1).text);
    if (axis_count > 0)
        return ta_flow_fail(file->flow, TA_ERR_ARGUMENT,
                            "%s has an axis besides time. Choose along it, as in %s%s%s:%s%s%s=%s; %s",
                            origin, origin, variable ? ":" : "", variable ? variable : "",
                            choice ? choice : "", choice ? "," : "", axes[0]->name, axes[0]->values[0],
                            choices_on(axes, axis_count).text);
    if (!item_of(a, TA_TIME_VALUE_ITEM))
        return ta_flow_fail(
            file->flow, TA_ERR_ARGUMENT,
            "the bands \"%s\" and \"%s\" of %s have one date: choose by a word in their names, as "
            "in %s:WORD",
            a->name, b->name, origin, origin);
    return ta_flow_fail(
        file->flow, TA_ERR_MISMATCH,
        "bands %d and %d of %s are both of %s: list those that you want in a table, as FILE:BAND",
        twins[0].band + 1, twins[1].band + 1, origin, ta_cf_time_text(twins->at).text);
}

/* Its steps would be taken for the bands of one scene. */
static void refuse_bare_time(const ta_layer *file, const int *bands, int count)
{
    const ta_axis **axes = NULL;
    int axis_count = 0;
    add_further_axes(file, bands, count, &axes, &axis_count);
    for (int k = 0; k < axis_count; k++)
        if (has_word(axes[k]->name, "time"))
            ta_flow_fail(
                file->flow, TA_ERR_FORMAT,
                "the axis \"%s\" of %s has no dates: it needs units such as \"days since 1950-01-01\"",
                axes[k]->name, ta_layer_origin(file));
}

const ta_time_step *ta_steps_of(const ta_layer *file, const char *choice, bool by_names, int *count)
{
    int chosen, undated = -1;
    *count = 0;
    const int *bands = chosen_bands(file, choice, by_names, &chosen);
    ta_time_step *steps = bands ? ta_flow_alloc(file->flow, (size_t)chosen, sizeof *steps) : NULL;
    for (int i = 0; steps && i < chosen; i++) {
        const ta_band_info *band = &file->bands[bands[i]];
        const char *value = item_of(band, TA_TIME_VALUE_ITEM);
        ta_cf_time at = ta_cf_time_in_name(by_names && !value ? band->name : NULL);
        ta_error err;
        if (value && time_of(band, value, &at, &err) != TA_OK) {
            *count = 0;
            return ta_flow_fail(file->flow, err.status, "cannot date the steps of %s: %s",
                                ta_layer_origin(file), err.message);
        }
        if (at.date.year)
            steps[(*count)++] = (ta_time_step){at, bands[i]};
        else if (undated < 0)
            undated = bands[i];
    }
    if (steps && *count == 0)
        refuse_bare_time(file, bands, chosen);
    if (*count == 0)
        return NULL;
    if (undated >= 0)
        ta_flow_fail(file->flow, TA_ERR_MISMATCH, "band %d of %s, \"%s\", has no date, though others have",
                     undated + 1, ta_layer_origin(file),
                     file->bands[undated].name ? file->bands[undated].name : "");
    qsort(steps, (size_t)*count, sizeof *steps, by_time);
    for (int i = 1; i < *count && ta_flow_ok(file->flow); i++)
        if (ta_compare_cf_times(steps[i - 1].at, steps[i].at) == 0)
            refuse_twins(file, bands, chosen, choice, &steps[i - 1]);
    *count = ta_flow_ok(file->flow) ? *count : 0;
    return steps;
}

bool ta_is_step(const ta_layer *layer)
{
    return layer->band_count == 1 && item_of(layer->bands, TA_TIME_VALUE_ITEM);
}

ta_layer *ta_without_date_in_name(ta_layer *layer, ta_date date)
{
    ta_band_info band = layer->bands[0];
    const ta_date named = ta_cf_time_in_name(band.name).date;
    if (layer->band_count > 1 || !named.year || memcmp(&named, &date, sizeof date) != 0)
        return layer;
    band.name = NULL;
    return ta_layer_with_band(layer, 0, &band);
}

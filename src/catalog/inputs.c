/* Opening named inputs, and whose word counts on their scaling and NoData. */
#include "catalog/inputs.h"

#include <tilealg/raster.h>

#include "base/error.h"
#include "base/text.h"
#include "catalog/arrays.h"
#include "catalog/axes.h"
#include "catalog/blanking.h"
#include "catalog/list.h"
#include "catalog/polygons.h"
#include "catalog/source.h"
#include "io/url.h"
#include "layer/place.h"
#include "layer/unit.h"
#include "open/open.h"
#include "raster/raster.h"

/* Either may be NULL. */
static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Descriptions */

ta_status ta_check_rescaling(ta_rescaling rescaling, ta_error *err)
{
    if (rescaling.has_scale && !(isfinite(rescaling.scale) && rescaling.scale != 0))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "%s cannot be a scale", ta_double_text(rescaling.scale).text);
    if (rescaling.has_offset && !isfinite(rescaling.offset))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "%s cannot be an offset", ta_double_text(rescaling.offset).text);
    return TA_OK;
}

bool ta_copy_asset(ta_flow *flow, const ta_asset *asset, ta_asset *copy)
{
    ta_error err;
    if (!ta_flow_accept(flow, TA_READ_SIZED(ta_asset, copy, asset, &err), &err) ||
        !ta_flow_accept(flow, ta_check_rescaling(copy->rescaling, &err), &err))
        return false;
    if (!copy->source)
        ta_flow_fail(flow, TA_ERR_ARGUMENT, "an asset needs a source");
    copy->size = sizeof *copy;
    copy->name = ta_flow_copy_text(flow, copy->name);
    copy->source = ta_flow_copy_text(flow, copy->source);
    copy->nodata = ta_flow_copy_text(flow, copy->nodata);
    copy->unit = ta_flow_copy_text(flow, copy->unit);
    copy->grid = ta_copy_grid(flow, copy->grid);
    return ta_flow_ok(flow);
}

ta_inputs *ta_inputs_new(ta_flow *flow, const ta_input_options *options)
{
    ta_inputs empty = {.flow = flow};
    ta_error err;
    if (!ta_flow_ok(flow) ||
        !ta_flow_accept(flow, TA_READ_SIZED(ta_input_options, &empty.options, options, &err), &err))
        return NULL;
    const int count = empty.options.override_count;
    if (count < 0 || (count > 0 && !empty.options.overrides))
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "the %d overrides of inputs are missing", count);
    ta_input_override *overrides =
        ta_flow_copy(flow, empty.options.overrides, (size_t)count, sizeof *overrides);
    for (int i = 0; overrides && i < count; i++) {
        overrides[i].name = ta_flow_copy_text(flow, overrides[i].name);
        overrides[i].nodata = ta_flow_copy_text(flow, overrides[i].nodata);
    }
    empty.options.overrides = overrides;
    return ta_inputs_new_like(flow, &empty);
}

ta_inputs *ta_inputs_new_like(ta_flow *flow, const ta_inputs *other)
{
    const ta_inputs empty = {.flow = flow, .options = other->options};
    return ta_flow_ok(flow) ? ta_flow_copy(flow, &empty, 1, sizeof empty) : NULL;
}

/* Names */

int ta_inputs_count(const ta_inputs *inputs)
{
    return inputs ? inputs->count : 0;
}

const ta_named_input *ta_inputs_at(const ta_inputs *inputs, int position)
{
    return position >= 0 && position < ta_inputs_count(inputs) ? &inputs->items[position].input : NULL;
}

const ta_expr_definition *ta_inputs_definition(const ta_inputs *inputs, int position)
{
    return inputs && position >= 0 && position < inputs->definition_count ? &inputs->definitions[position]
                                                                          : NULL;
}

static int find_input(const ta_inputs *inputs, const char *name)
{
    for (int i = 0; name && i < inputs->count; i++)
        if (same_text(inputs->items[i].input.name, name))
            return i;
    return -1;
}

static void forget_definition(ta_inputs *inputs, const char *name)
{
    for (int i = 0; i < inputs->definition_count; i++)
        if (same_text(inputs->definitions[i].name, name))
            inputs->definitions[i] = inputs->definitions[--inputs->definition_count];
}

void ta_inputs_define(ta_inputs *inputs, const char *name, const char *formula)
{
    if (inputs && (!name || !formula))
        ta_flow_fail(inputs->flow, TA_ERR_ARGUMENT, "a definition needs a name and a formula");
    if (!inputs || !ta_flow_ok(inputs->flow))
        return;
    const ta_expr_definition copy = {ta_flow_copy_text(inputs->flow, name),
                                     ta_flow_copy_text(inputs->flow, formula)};
    forget_definition(inputs, name);
    ta_flow_append(inputs->flow, &inputs->definitions, &inputs->definition_count, &copy, sizeof copy);
}

int ta_inputs_put(ta_inputs *inputs, ta_opened_input opened)
{
    const ta_named_input *input = &opened.input;
    const int taken = find_input(inputs, input->name);
    if (taken >= 0 && (inputs->items[taken].input.file || !input->file))
        ta_flow_fail(inputs->flow, TA_ERR_ARGUMENT, "the name %s is given to both %s and %s", input->name,
                     inputs->items[taken].input.source, input->source);
    if (!ta_flow_ok(inputs->flow))
        return -1;
    if (taken >= 0) {
        inputs->items[taken] = opened;
        return taken;
    }
    forget_definition(inputs, input->name);
    return ta_flow_append(inputs->flow, &inputs->items, &inputs->count, &opened, sizeof opened)
               ? inputs->count - 1
               : -1;
}

/* Overrides */

/* What is given for exactly this name, which may be NULL. */
static ta_input_override override_for(const ta_inputs *inputs, const char *name)
{
    ta_input_override merged = {.name = name};
    for (int i = inputs->options.override_count - 1; i >= 0; i--) {
        const ta_input_override *given = &inputs->options.overrides[i];
        if (same_text(given->name, name) && given->nodata)
            merged.nodata = given->nodata;
        if (same_text(given->name, name) && given->scaling.scale != 0)
            merged.scaling = given->scaling;
        if (same_text(given->name, name) && given->crs)
            merged.crs = given->crs;
    }
    return merged;
}

void ta_inputs_check_overrides(const ta_inputs *inputs)
{
    for (int i = 0; i < inputs->options.override_count; i++) {
        const ta_input_override *given = &inputs->options.overrides[i];
        if (given->name && find_input(inputs, given->name) < 0)
            ta_flow_fail(inputs->flow, TA_ERR_ARGUMENT,
                         "there is no input named \"%s\", for which %s is given", given->name,
                         given->nodata ? "NoData"
                         : given->crs  ? "a CRS"
                                       : "a scale");
    }
}

/* The CRS to put in place of `own`, or NULL. */
static const ta_crs *overriding_crs(const ta_inputs *inputs, const char *name, const ta_crs *own)
{
    const ta_crs *named = override_for(inputs, name).crs;
    return named || own ? named : override_for(inputs, NULL).crs;
}

#define ZERO_CELSIUS 273.15

/* A scale or offset that plainly converts the values changes their unit, or removes it. */
static ta_layer *rescaled(ta_layer *layer, ta_rescaling given)
{
    if (!given.has_scale && !given.has_offset)
        return layer;
    for (int band = 0; band < ta_layer_band_count(layer); band++) {
        ta_band_info info = *ta_layer_band(layer, band);
        if (info.quality)
            continue;
        const char *converted =
            given.has_scale ? ta_unit_converted(info.unit, given.scale / info.scaling.scale) : NULL;
        if (converted ||
            (given.has_offset && fabs(fabs(given.offset - info.scaling.offset) - ZERO_CELSIUS) < 1))
            info.unit = converted;
        info.scaling = (ta_scaling){given.has_scale ? given.scale : info.scaling.scale,
                                    given.has_offset ? given.offset : info.scaling.offset};
        layer = ta_layer_with_band(layer, band, &info);
    }
    return layer;
}

static ta_layer *with_overridden_scaling(const ta_inputs *inputs, ta_layer *layer, const char *name)
{
    ta_scaling given = override_for(inputs, name).scaling;
    for (int band = 0; name && given.scale != 0 && band < ta_layer_band_count(layer); band++)
        if (ta_layer_band(layer, band)->quality)
            return ta_flow_fail(inputs->flow, TA_ERR_ARGUMENT, "%s is a quality band, which is never scaled",
                                name);
    if (given.scale == 0)
        given = override_for(inputs, NULL).scaling;
    return given.scale == 0 ? layer : rescaled(layer, (ta_rescaling){true, true, given.scale, given.offset});
}

/* Files */

static bool same_variable(const ta_layer *file, const char *variable)
{
    const ta_raster *raster = ta_layer_raster(file);
    return !raster || !raster->has_variables || same_text(raster->info.variable, variable);
}

/* The band that is meant, now that the file is open, or NULL for all. */
static const char *band_meant(const ta_layer *file, ta_selectors given)
{
    const ta_raster *raster = file && given.variable ? ta_layer_raster(file) : NULL;
    if (raster && !raster->has_variables && given.band != given.variable)
        ta_flow_fail(file->flow, TA_ERR_ARGUMENT, "%s has no variables, and so none named \"%s\"",
                     raster->name, given.variable);
    return raster && raster->has_variables && given.band == given.variable ? NULL : given.band;
}

static ta_layer *open_file(const ta_inputs *inputs, const char *path, const char *variable,
                           const char *nodata, const ta_crs *crs)
{
    for (int i = 0; i < inputs->count; i++) {
        const ta_opened_input *other = &inputs->items[i];
        if (same_text(other->input.path, path) && same_text(other->nodata, nodata) && other->crs == crs &&
            other->input.file && same_variable(other->input.file, variable))
            return other->input.file;
    }
    return ta_open_with_any_variable(inputs->flow, path,
                                     TA_OPTIONS(ta_raster_options, .nodata = nodata,
                                                .raw = inputs->options.raw, .crs = crs,
                                                .variable = variable));
}

static ta_layer *as_quality(ta_layer *layer)
{
    for (int band = 0; band < ta_layer_band_count(layer); band++) {
        ta_band_info info = *ta_layer_band(layer, band);
        info.quality = true;
        info.scaling = (ta_scaling){1, 0};
        layer = ta_layer_with_band(layer, band, &info);
    }
    return layer;
}

static ta_layer *with_unit(ta_layer *layer, const char *unit)
{
    for (int band = 0; band < ta_layer_band_count(layer); band++) {
        ta_band_info info = *ta_layer_band(layer, band);
        info.unit = unit;
        layer = ta_layer_with_band(layer, band, &info);
    }
    return layer;
}

/* The name comes first, since it is what a user can see and change. */
static ta_date date_of_file(const ta_layer *file, const char *source)
{
    const ta_url_text own = ta_url_path(source);
    const char *path = own.text;
    const ta_date named = ta_date_in_path(strrchr(path, '/') ? strrchr(path, '/') : path);
    return named.year ? named : ta_date_in_path(ta_file_item(file, TA_DATE_ITEM));
}

static const char *nodata_for(const ta_inputs *inputs, const ta_asset *asset)
{
    const char *nodata = override_for(inputs, asset->name).nodata;
    if (!nodata && !asset->quality)
        nodata = override_for(inputs, NULL).nodata;
    return nodata ? nodata : asset->nodata;
}

ta_status ta_open_whole_asset(const ta_inputs *inputs, const ta_asset *asset, ta_layer **file,
                              const char **band, ta_error *err)
{
    char *path = ta_flow_copy_text(inputs->flow, asset->source);
    TA_KEPT(path, err);
    const ta_selectors selectors = ta_cut_selectors(path);
    const ta_crs *named = override_for(inputs, asset->name).crs;
    const ta_raster_options options = {sizeof options, .nodata = nodata_for(inputs, asset),
                                       .raw = inputs->options.raw, .crs = named ? named : asset->crs,
                                       .variable = selectors.variable};
    TA_TRY(ta_try_opening(inputs->flow, path, &options, err));
    *file = ta_open_with_any_variable(inputs->flow, path, &options);
    *band = band_meant(*file, selectors);
    return TA_OK;
}

int ta_inputs_add(ta_inputs *inputs, const ta_asset *given)
{
    ta_asset asset;
    char *path = inputs && ta_copy_asset(inputs->flow, given, &asset)
                     ? ta_flow_copy_text(inputs->flow, asset.source)
                     : NULL;
    if (!path)
        return -1;
    if (asset.name && !asset.is_declared && ta_source_is_vector(inputs->flow, path)) {
        ta_named_input input = ta_open_polygons(inputs->flow, &asset, override_for(inputs, asset.name),
                                                override_for(inputs, NULL).crs);
        if (override_for(inputs, asset.name).scaling.scale != 0)
            input.layer = with_overridden_scaling(inputs, input.layer, asset.name);
        return ta_inputs_put(inputs, (ta_opened_input){.input = input});
    }
    const char *shown =
        ta_is_url(path) ? ta_flow_copy_text(inputs->flow, ta_url_shown(path).text) : asset.source;
    const ta_selectors selectors = ta_cut_selectors(path);
    const char *nodata = nodata_for(inputs, &asset);
    ta_layer *file = open_file(inputs, path, selectors.variable, nodata, asset.crs);
    const ta_crs *crs = file ? overriding_crs(inputs, asset.name ? asset.name : shown, file->grid.crs) : NULL;
    if (crs)
        file = open_file(inputs, path, selectors.variable, nodata, crs);
    const char *band = band_meant(file, selectors);
    int band_count = 0;
    const int *bands = band ? ta_find_bands(file, band, &band_count) : NULL, first = bands ? bands[0] : 0;
    ta_layer *layer = band ? ta_layer_select_bands(file, bands, band_count) : file;
    if (asset.quality)
        layer = as_quality(layer);
    if (asset.saturated != 0 && nodata == asset.nodata && ta_layer_band_count(layer) == 1 &&
        ta_holds_nodata(ta_layer_band(layer, 0)->type))
        layer = ta_layer_blank_where(layer, asset.saturated);
    if (asset.is_declared && !inputs->options.raw)
        layer = rescaled(layer, asset.rescaling);
    if (asset.unit && !inputs->options.raw)
        layer = with_unit(layer, asset.unit);
    layer = with_overridden_scaling(inputs, layer, asset.name);
    if (!asset.is_declared)
        layer = rescaled(layer, asset.rescaling);
    return ta_inputs_put(inputs, (ta_opened_input){{asset.name, shown, layer, file, path, first,
                                                    .date = date_of_file(file, path)},
                                                   .nodata = nodata,
                                                   .crs = crs ? crs : asset.crs});
}

/* Folders */

static ta_layer *with_overrides(const ta_inputs *inputs, ta_layer *layer, const ta_scene_band *band,
                                const char *name)
{
    ta_band_info info = *ta_layer_band(layer, 0);
    const char *nodata = override_for(inputs, name).nodata;
    /* A value for all is meant for the measurements: 0 is a clear cell in some quality bands. */
    if (!nodata && !info.quality)
        nodata = override_for(inputs, NULL).nodata;
    ta_error err;
    if (nodata && info.file_storage)
        return ta_flow_fail(inputs->flow, TA_ERR_ARGUMENT,
                            "%s has a mask, not a NoData value; to give it one, name its file as %s=FILE",
                            name, name);
    if (nodata && ta_cell_type_with_marker_text(info.type.storage, nodata, &info.type, &err) != TA_OK)
        return ta_flow_fail(inputs->flow, TA_ERR_ARGUMENT, "the NoData given for %s: %s", name, err.message);
    layer = nodata ? band->with_saturated : layer;
    const ta_crs *crs = overriding_crs(inputs, name, layer->grid.crs);
    if (crs)
        layer = ta_layer_with_crs(layer, crs);
    if (inputs->options.raw)
        info.scaling = (ta_scaling){1, 0};
    return with_overridden_scaling(inputs, ta_layer_with_band(layer, 0, &info), name);
}

const ta_scene *ta_inputs_add_scene(ta_inputs *inputs, const ta_scene *scene)
{
    if (!scene)
        return NULL;
    for (int i = 0; i < scene->input_count; i++) {
        const char *name = scene->inputs[i].name;
        const ta_scene_band *band = ta_scene_band_at(scene, i);
        ta_layer *layer = with_overrides(inputs, scene->layers[i], band, name);
        const bool is_rescaled = inputs->options.raw || override_for(inputs, name).scaling.scale != 0 ||
                                 override_for(inputs, NULL).scaling.scale != 0;
        ta_inputs_put(inputs, (ta_opened_input){{name, scene->paths[i], layer, .date = scene->date},
                                                .band = band,
                                                .is_rescaled = is_rescaled});
    }
    for (int i = 0; i < scene->definition_count; i++)
        ta_inputs_define(inputs, scene->definitions[i].name, scene->definitions[i].formula);
    return ta_flow_ok(inputs->flow) ? scene : NULL;
}

const ta_scene *ta_inputs_add_folder(ta_inputs *inputs, const char *folder, const ta_scene_options *options)
{
    return inputs ? ta_inputs_add_scene(inputs, ta_scene_open_folder(inputs->flow, folder, options)) : NULL;
}

void ta_inputs_rescale_folders(ta_inputs *inputs, ta_rescaling rescaling)
{
    for (int i = 0; i < inputs->count; i++) {
        ta_named_input *input = &inputs->items[i].input;
        if (input->file || same_text(input->name, "thermal"))
            continue;
        input->layer = rescaled(input->layer, rescaling);
        inputs->items[i].is_rescaled |= rescaling.has_scale && rescaling.has_offset;
    }
}

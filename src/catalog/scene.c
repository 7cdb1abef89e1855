#include "catalog/scene.h"

#include <string.h>

#include <tilealg/raster.h>

#include "base/memory.h"
#include "base/text.h"
#include "catalog/blanking.h"
#include "catalog/sample.h"
#include "catalog/scene_reader.h"
#include "catalog/source.h"
#include "layer/layer.h"

typedef struct {
    ta_scene scene;
    ta_expr_input inputs[TA_MAX_SCENE_BANDS];
    ta_layer *layers[TA_MAX_SCENE_BANDS];
    const ta_band_info *infos[TA_MAX_SCENE_BANDS];
    const char *paths[TA_MAX_SCENE_BANDS];
    ta_scene_band bands[TA_MAX_SCENE_BANDS];
    ta_expr_definition definitions[TA_MAX_SCENE_BANDS + 2];
} owned_scene;

enum { TOLD_FLOAT = 1, TOLD_FLOAT_NUMBERS = 2, TOLD_SCALING = 4 };

static bool first_time(ta_scene_reader *reader, unsigned notice)
{
    const bool first = !(reader->told & notice);
    reader->told |= notice;
    return first;
}

/* A marker of the file's own has replaced the fill. */
static void mark_fill(ta_band_info *info, double fill)
{
    ta_cell_type filled;
    const bool marked =
        info->type.has_marker && !(ta_is_float(info->type.storage) && isnan(info->type.marker.f));
    if (!marked && ta_cell_type_with_marker(info->type.storage, fill, &filled, NULL) == TA_OK)
        info->type = filled;
}

/* Scaling */

/* Exports hold floats of both kinds, and no header tells them apart. Their sizes differ a thousandfold. */
static bool holds_numbers(ta_scene_reader *reader, ta_open_band *band, ta_band_kind kind)
{
    if (reader->parts->reads_no_cells) {
        band->doubt =
            "its bands are floats with no scale, and are taken as scaled already. If they hold digital "
            "numbers, give --input-scale";
        return false;
    }
    ta_band_info info = *ta_layer_band(band->layer, 0);
    mark_fill(&info, reader->parts->product->encodings[kind].fill);
    const ta_layer *filled = ta_layer_with_band(ta_layer_select_band(band->layer, 0), 0, &info);
    ta_cell_sample sample;
    ta_error err;
    if (!filled || !ta_flow_accept(reader->flow, ta_sample_cells(filled, false, &sample, &err), &err))
        return false;
    const bool is_numbers = sample.largest > (kind == TA_BAND_THERMAL ? 400 : 20);
    if (first_time(reader, is_numbers ? TOLD_FLOAT_NUMBERS : TOLD_FLOAT))
        ta_flow_notice(reader->flow, "%s: float bands with cells up to %.4g are taken as %s",
                       reader->parts->label, sample.largest,
                       is_numbers ? "the product's digital numbers, and scaled" : "scaled already");
    return is_numbers;
}

/* Tags may have been through float32. */
static bool differ(double a, double b)
{
    return fabs(a - b) > 1e-6 * fmax(fabs(a), fabs(b));
}

static double choose_offset(ta_scene_reader *reader, int band, double from_tags)
{
    ta_open_band *opened = &reader->bands[band];
    ta_offset_evidence evidence = reader->parts->offset;
    /* GDAL carries it over from ESA's product. */
    const char *item = ta_file_item(opened->whole, "PROCESSING_BASELINE");
    double baseline;
    if (!evidence.baseline.source && item && ta_parse_double(item, &baseline))
        evidence.baseline = ta_offset_of_baseline(baseline, "a file's metadata");
    const ta_offset_claim given = {reader->options.has_offset ? "the offset option" : NULL,
                                   reader->options.offset},
                          tags = {opened->is_tagged ? "a file's tag" : NULL, from_tags};
    opened->offset = ta_choose_offset(&evidence, band, given, tags, reader->parts->date);
    return opened->offset.chosen.source ? opened->offset.chosen.offset : 0;
}

static double largest_number(ta_storage storage)
{
    return ta_storage_size(storage) == 1 ? 255
           : storage == TA_INT16         ? 32767
           : storage == TA_UINT16        ? 65535
                                         : INFINITY;
}

/* For a band of the product's numbers. */
static ta_scaling choose_scaling(ta_scene_reader *reader, int band, const ta_layer *file)
{
    const ta_scene_parts *parts = reader->parts;
    const ta_band_kind kind = parts->product->bands[band].kind;
    const ta_product_encoding *encoding = &parts->product->encodings[kind];
    const ta_scaling tags = file->bands[0].scaling;
    const ta_storage storage = ta_stored_as(&file->bands[0]);
    const bool tagged = reader->bands[band].is_tagged;
    if (parts->fills_range && !tagged && (storage == TA_UINT8 || storage == TA_UINT16))
        return (ta_scaling){1 / largest_number(storage), 0};
    ta_scaling scaling = tags;
    if (tags.scale == 1)
        scaling.scale = parts->offset.scale != 0 ? parts->offset.scale : encoding->scale;
    if (parts->product->offset_varies)
        scaling.offset = choose_offset(reader, band, tags.offset);
    else if (!tagged)
        scaling.offset = encoding->offset;
    if (kind == TA_BAND_REFLECTANCE && (scaling.scale > 0.1 || scaling.scale < 0 || fabs(scaling.offset) > 1))
        ta_flow_fail(reader->flow, TA_ERR_FORMAT,
                     "%s has scale %.6g and offset %.6g, which give no reflectance", parts->sources[band],
                     tags.scale, scaling.offset);
    if (!tagged &&
        largest_number(storage) * scaling.scale + scaling.offset < (kind == TA_BAND_THERMAL ? 300 : 1))
        ta_flow_fail(reader->flow, TA_ERR_MISMATCH, "%s is %s, which cannot hold the numbers of %s",
                     parts->sources[band], ta_storage_name(storage), reader->title);
    if (!parts->product->offset_varies &&
        (differ(scaling.scale, encoding->scale) || differ(scaling.offset, encoding->offset)) &&
        first_time(reader, TOLD_SCALING))
        ta_flow_notice(
            reader->flow,
            "%s: using scale %.6g and offset %.6g from its files' tags, though %s has %.6g and %.6g",
            parts->label, scaling.scale, scaling.offset, reader->title, encoding->scale, encoding->offset);
    return scaling;
}

static void read_band(ta_scene_reader *reader, int band)
{
    const ta_scene_parts *parts = reader->parts;
    const ta_product_band *known = &parts->product->bands[band];
    const ta_product_encoding *encoding = &parts->product->encodings[known->kind];
    ta_open_band *opened = &reader->bands[band];
    ta_layer *whole = ta_raster_open(reader->flow, parts->sources[band], NULL);
    ta_layer *file = opened->layer =
        parts->numbers[band] ? ta_layer_select_band(whole, parts->numbers[band] - 1) : whole;
    opened->whole = whole;
    if (!file)
        return;
    const bool has_mask = parts->fills_range && file->band_count == 2;
    if (file->band_count != 1 && !has_mask) {
        ta_flow_fail(reader->flow, TA_ERR_MISMATCH, "%s has %d bands, but its name says that it is %s",
                     parts->sources[band], file->band_count, known->code);
        return;
    }
    ta_band_info info = file->bands[0];
    info.size = sizeof info;
    info.name = known->role ? known->role : known->code;
    info.unit = known->kind == TA_BAND_THERMAL ? "K" : NULL;
    info.quality = known->kind == TA_BAND_QUALITY;
    opened->is_tagged = ta_is_scaled(info.scaling);
    opened->is_numbers = info.quality || opened->is_tagged || !ta_is_float(ta_stored_as(&info)) ||
                         holds_numbers(reader, opened, known->kind);
    if (opened->is_numbers && !info.quality)
        info.scaling = choose_scaling(reader, band, file);
    info.scaling.offset += encoding->shift;
    /* In reflectance, 0 is data. */
    if (opened->is_numbers || encoding->fill != 0)
        mark_fill(&info, encoding->fill);
    opened->layer = ta_layer_with_band(file, 0, &info);
    if (has_mask)
        opened->layer = ta_layer_blank_where(opened->layer, 0);
}

/* The scene */

static const char *prefixed(const ta_scene_reader *reader, const char *name)
{
    const char *prefix = reader->options.prefix;
    if (!prefix || !*prefix)
        return name;
    const size_t size = strlen(prefix) + strlen(name) + 2;
    char *text = ta_flow_alloc(reader->flow, size, 1);
    if (text)
        ta_format(text, size, "%s.%s", prefix, name);
    return text;
}

static void define(const ta_scene_reader *reader, owned_scene *owned, const char *name, const char *formula)
{
    owned->definitions[owned->scene.definition_count++] =
        (ta_expr_definition){prefixed(reader, name), formula};
}

static ta_layer *without_saturated(const ta_scene_reader *reader, int band)
{
    const ta_product *product = reader->parts->product;
    const ta_product_encoding *encoding = &product->encodings[product->bands[band].kind];
    ta_layer *layer = reader->bands[band].layer;
    const ta_band_info *info = &layer->bands[0];
    return encoding->saturated == 0 || differ(info->scaling.scale, encoding->scale)
               ? layer
               : ta_layer_blank_where(layer, encoding->saturated);
}

static void add_band(ta_scene_reader *reader, owned_scene *owned, int band)
{
    const ta_product *product = reader->parts->product;
    const ta_product_band *known = &product->bands[band];
    const ta_open_band *opened = &reader->bands[band];
    const int at = owned->scene.input_count++;
    owned->layers[at] = without_saturated(reader, band);
    owned->infos[at] = ta_layer_band(owned->layers[at], 0);
    owned->paths[at] = reader->parts->sources[band];
    owned->bands[at] = (ta_scene_band){reader->parts->label, opened->layer,
                                       ta_sensor_doubt_of(reader, opened), opened->doubt};
    owned->inputs[at] =
        (ta_expr_input){prefixed(reader, known->role ? known->role : known->code), 1, &owned->infos[at]};
    if (known->role && (!reader->parts->codes_unknown || known->kind == TA_BAND_QUALITY))
        define(reader, owned, known->code, known->role);
    if (known->role && product->nir_is_narrow && strcmp(known->role, "nir") == 0)
        define(reader, owned, "nir08", "nir");
    if (known->kind == TA_BAND_QUALITY)
        define(reader, owned, "clear", product->clear);
}

static bool read_options(ta_flow *flow, const ta_scene_options *given, ta_scene_options *options)
{
    ta_error err;
    if (!ta_flow_ok(flow) ||
        !ta_flow_accept(flow, TA_READ_SIZED(ta_scene_options, options, given, &err), &err))
        return false;
    if (options->has_offset && !(fabs(options->offset) <= 1))
        ta_flow_fail(flow, TA_ERR_ARGUMENT, "the offset is in reflectance, such as -0.1 or 0, not %s",
                     ta_double_text(options->offset).text);
    return ta_flow_ok(flow);
}

const ta_scene *ta_scene_open(ta_flow *flow, const ta_scene_parts *parts, const ta_scene_options *options)
{
    ta_scene_reader reader = {flow, parts, .title = parts->title ? parts->title : parts->product->title};
    if (!read_options(flow, options, &reader.options))
        return NULL;
    if (reader.options.has_offset && (!parts->product->offset_varies || parts->fills_range))
        ta_flow_notice(flow, "the offset option is for Sentinel-2's own numbers, and leaves %s as it is",
                       parts->label);
    for (int band = 0; band < TA_MAX_SCENE_BANDS && ta_flow_ok(flow); band++)
        if (parts->sources[band])
            read_band(&reader, band);
    ta_check_scene_cells(&reader);
    owned_scene *owned = ta_flow_ok(flow) ? ta_flow_alloc(flow, 1, sizeof *owned) : NULL;
    if (!owned)
        return NULL;
    owned->scene = (ta_scene){parts->product->sensor,
                              reader.title,
                              parts->date,
                              .inputs = owned->inputs,
                              .layers = owned->layers,
                              .paths = owned->paths,
                              .definitions = owned->definitions};
    for (int band = 0; band < TA_MAX_SCENE_BANDS && ta_flow_ok(flow); band++)
        if (reader.bands[band].layer)
            add_band(&reader, owned, band);
    return ta_flow_ok(flow) ? &owned->scene : NULL;
}

const ta_scene_band *ta_scene_band_at(const ta_scene *scene, int position)
{
    return &((const owned_scene *)scene)->bands[position];
}

const ta_scene *ta_scene_open_folder(ta_flow *flow, const char *folder, const ta_scene_options *options)
{
    ta_scene_options whole;
    ta_scene_parts parts;
    if (!read_options(flow, options, &whole))
        return NULL;
    if (!folder)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_scene_read: `folder` is NULL");
    return ta_find_scene_files(flow, folder, &whole, &parts) ? ta_scene_open(flow, &parts, options) : NULL;
}

const ta_scene *ta_scene_read(ta_flow *flow, const char *folder, const ta_scene_options *options)
{
    const ta_scene *scene = ta_scene_open_folder(flow, folder, options);
    for (int i = 0; scene && i < scene->input_count; i++) {
        const ta_scene_band *band = ta_scene_band_at(scene, i);
        if (band->sensor_doubt)
            ta_flow_warn(flow, "%s: %s", band->scene, band->sensor_doubt);
        if (band->scaling_doubt)
            ta_flow_warn(flow, "%s: %s", band->scene, band->scaling_doubt);
    }
    return ta_flow_ok(flow) ? scene : NULL;
}

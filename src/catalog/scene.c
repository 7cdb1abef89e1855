/* A scene's files as labelled layers: what their numbers mean, and the names that formulas know them by. */
#include <tilealg/raster.h>
#include <tilealg/scene.h>

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "catalog/scene_files.h"
#include "geotiff/header.h"

typedef struct {
    ta_flow *flow;
    ta_scene_options options;
    ta_scene_files files;
    /* From Sentinel-2's metadata, or NaN. The offsets are in reflectance, by ESA's band id. */
    double scale, offsets[TA_MAX_SCENE_BANDS];
    unsigned told; /* a bit for each notice, since one band stands for all */
} scene_reader;

enum { TOLD_FLOAT = 1, TOLD_FLOAT_NUMBERS = 2, TOLD_ASSUMED = 4, TOLD_DISAGREEMENT = 8 };

static bool first_time(scene_reader *reader, unsigned notice)
{
    const bool first = !(reader->told & notice);
    reader->told |= notice;
    return first;
}

/* Sentinel-2's metadata */

/* The first element of that name at any depth. */
static const ta_xml *descendant(const ta_xml *parent, const char *name)
{
    const ta_xml *found = ta_xml_child(parent, name);
    for (const ta_xml *child = parent->first_child; child && !found; child = child->next)
        found = descendant(child, name);
    return found;
}

/* Leaves `*out` alone if there is no such element. */
static ta_status read_value(const ta_xml *element, double *out, ta_error *err)
{
    const char *text = ta_xml_text(element) ? ta_xml_text(element) : "";
    if (element && (ta_read_number(text, element->names, out, NULL) != TA_OK || !isfinite(*out)))
        return TA_FAIL(err, TA_ERR_FORMAT, "its %s, \"%.60s\", is not a number", element->names, text);
    return TA_OK;
}

static ta_status read_date(scene_reader *reader, const char *time, ta_error *err)
{
    ta_scene_files *files = &reader->files;
    const ta_date date = ta_date_in_path(time);
    if (date.year && files->dated_file && ta_date_to_days(date) != ta_date_to_days(files->date))
        return TA_FAIL(err, TA_ERR_MISMATCH, "it is of %s, but %s is of %s", ta_date_text(date).text,
                       files->dated_file, ta_date_text(files->date).text);
    files->date = date.year ? date : files->date;
    return TA_OK;
}

static ta_status read_product(scene_reader *reader, const ta_xml *root, ta_error *err)
{
    double quantification = 10000, baseline = NAN;
    if (strstr(root->names, "Level-1C"))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "it is of Sentinel-2 L1C, and the preset is for L2A");
    TA_TRY(read_value(descendant(root, "BOA_QUANTIFICATION_VALUE"), &quantification, err));
    TA_TRY(read_value(descendant(root, "PROCESSING_BASELINE"), &baseline, err));
    if (quantification < 1)
        return TA_FAIL(err, TA_ERR_FORMAT, "its BOA_QUANTIFICATION_VALUE is below 1");
    reader->scale = 1 / quantification;
    const ta_xml *offset = descendant(root, "BOA_ADD_OFFSET");
    for (int id = 0; id < TA_MAX_SCENE_BANDS && !offset && baseline < 4; id++)
        reader->offsets[id] = 0;
    for (; offset; offset = ta_xml_next(offset)) {
        const char *text = ta_xml_attribute(offset, "band_id");
        double id = -1, value = 0;
        if (!text || !ta_parse_double(text, &id) || !(id >= 0 && id <= 12))
            return TA_FAIL(err, TA_ERR_FORMAT, "a BOA_ADD_OFFSET has no band_id from 0 to 12");
        TA_TRY(read_value(offset, &value, err));
        reader->offsets[(int)id] = value / quantification;
    }
    return read_date(reader, ta_xml_text(descendant(root, "PRODUCT_START_TIME")), err);
}

static ta_status read_metadata(scene_reader *reader, ta_error *err)
{
    char *text = NULL;
    size_t length = 0;
    ta_xml *root = NULL;
    ta_status status = ta_load_text(reader->flow, reader->files.metadata, &text, &length, err);
    if (status == TA_OK)
        status = ta_xml_parse(text, length, &root, err);
    if (status == TA_OK)
        status = read_product(reader, root, err);
    ta_xml_free(root);
    free(text);
    return ta_add_context(err, status, "%s", reader->files.metadata);
}

/* Float bands */

typedef struct {
    double fill, largest;
} cell_sizes;

static void note_size(double value, ta_position at, void *user)
{
    (void)at;
    cell_sizes *sizes = user;
    if (value != sizes->fill && isfinite(value))
        sizes->largest = fmax(sizes->largest, fabs(value));
}

/* The size of the largest cell in the first of a few rows that has data. It runs in a scope. */
static ta_status sample_cells(const scene_reader *reader, const ta_layer *band, cell_sizes *sizes,
                              ta_error *err)
{
    static const int sixteenths[] = {8, 4, 12, 2, 14, 6, 10, 1, 15};
    ta_flow *flow;
    TA_TRY(ta_flow_new_scope(reader->flow, NULL, &flow, err));
    ta_layer *layer = ta_layer_borrow(flow, band);
    const ta_grid *grid = ta_layer_grid(layer);
    ta_status status = ta_flow_check(flow, err);
    for (size_t i = 0; i < TA_COUNT_OF(sixteenths) && status == TA_OK && sizes->largest == 0; i++) {
        ta_tile *cells = NULL;
        const int row = (int)((int64_t)grid->rows * sixteenths[i] / 16);
        ta_layer_stitch(ta_layer_crop(layer, (ta_window){0, row, grid->cols, 1}), &cells);
        if ((status = ta_flow_run(flow, err)) == TA_OK)
            status = ta_foreach_double(cells, note_size, sizes, NULL, err);
        ta_tile_release(cells);
    }
    ta_flow_free(flow);
    return status;
}

/* Exports hold floats of both kinds, and no header tells them apart. Their sizes differ a thousandfold. */
static ta_status holds_numbers(scene_reader *reader, const ta_layer *band, const char *path,
                               ta_band_kind kind, bool *out, ta_error *err)
{
    cell_sizes sizes = {reader->files.product->encodings[kind].fill, 0};
    TA_TRY(sample_cells(reader, band, &sizes, err));
    *out = sizes.largest > (kind == TA_BAND_THERMAL ? 400 : 20);
    if (first_time(reader, *out ? TOLD_FLOAT_NUMBERS : TOLD_FLOAT))
        ta_flow_notice(reader->flow, "float bands such as %s, with cells up to %.4g, are taken as %s", path,
                       sizes.largest, *out ? "the product's digital numbers, and scaled" : "scaled already");
    return TA_OK;
}

/* Scaling */

/* Tags may have been through float32. */
static bool differ(double a, double b)
{
    return fabs(a - b) > 1e-6 * fmax(fabs(a), fabs(b));
}

static double choose_offset(scene_reader *reader, int band, double from_tags)
{
    /* ESA's ids count B10, which L2A lacks. */
    const int id = band + (band >= 10);
    const char *path = reader->files.paths[band];
    const struct {
        double offset;
        const char *name;
    } sources[] = {{reader->options.has_offset ? reader->options.offset : NAN, "the offset option"},
                   {from_tags, path},
                   {reader->offsets[id], reader->files.metadata}};
    for (size_t i = 0; i < TA_COUNT_OF(sources); i++) {
        if (isnan(sources[i].offset))
            continue;
        for (size_t k = i + 1; k < TA_COUNT_OF(sources); k++)
            if (differ(sources[i].offset, sources[k].offset) && first_time(reader, TOLD_DISAGREEMENT))
                ta_flow_notice(reader->flow, "using the offset %.6g from %s, though %s says %.6g",
                               sources[i].offset, sources[i].name, sources[k].name, sources[k].offset);
        return sources[i].offset;
    }
    if (first_time(reader, TOLD_ASSUMED))
        ta_flow_notice(
            reader->flow,
            "assuming an offset of 0 for %s, as neither its tags nor an MTD_MSIL2A.xml give one. From "
            "processing baseline 04.00 it is -0.1, unless the provider has removed it: set the offset "
            "option to -0.1 or 0",
            path);
    return 0;
}

static double largest_number(ta_storage storage)
{
    return ta_storage_size(storage) == 1 ? 255 : storage == TA_INT16 ? 32767 : INFINITY;
}

/* Puts the scaling in `info`. `*is_numbers` is false for floats that are scaled already. */
static ta_status choose_scaling(scene_reader *reader, int band, const ta_layer *layer, ta_band_info *info,
                                bool *is_numbers, ta_error *err)
{
    const ta_product *product = reader->files.product;
    const char *path = reader->files.paths[band];
    const ta_band_kind kind = product->bands[band].kind;
    const ta_product_encoding *encoding = &product->encodings[kind];
    const ta_scaling tags = info->scaling;
    const bool tagged = tags.scale != 1 || tags.offset != 0;
    const ta_storage storage = info->file_storage ? info->file_storage : info->type.storage;
    if (!tagged && (storage == TA_FLOAT32 || storage == TA_FLOAT64))
        TA_TRY(holds_numbers(reader, layer, path, kind, is_numbers, err));
    if (!*is_numbers) {
        info->scaling.offset = encoding->shift;
        return TA_OK;
    }
    ta_scaling *scaling = &info->scaling;
    if (tags.scale == 1)
        scaling->scale = isnan(reader->scale) ? encoding->scale : reader->scale;
    if (product->offset_varies)
        scaling->offset = choose_offset(reader, band, tagged ? tags.offset : NAN);
    else if (!tagged)
        scaling->offset = encoding->offset;
    if (kind == TA_BAND_REFLECTANCE &&
        (scaling->scale > 0.1 || scaling->scale < 0 || fabs(scaling->offset) > 1))
        return TA_FAIL(err, TA_ERR_FORMAT, "%s has scale %.6g and offset %.6g, which give no reflectance",
                       path, tags.scale, scaling->offset);
    if (!tagged &&
        largest_number(storage) * scaling->scale + scaling->offset < (kind == TA_BAND_THERMAL ? 300 : 1))
        return TA_FAIL(err, TA_ERR_MISMATCH, "%s is %s, which cannot hold the numbers of %s", path,
                       ta_storage_name(storage), reader->files.title);
    if (!product->offset_varies &&
        (differ(scaling->scale, encoding->scale) || differ(scaling->offset, encoding->offset)) &&
        first_time(reader, TOLD_DISAGREEMENT))
        ta_flow_notice(reader->flow, "using scale %.6g and offset %.6g from %s, though %s has %.6g and %.6g",
                       scaling->scale, scaling->offset, path, reader->files.title, encoding->scale,
                       encoding->offset);
    scaling->offset += encoding->shift;
    return TA_OK;
}

static ta_layer *read_band(scene_reader *reader, int band)
{
    const ta_product_band *known = &reader->files.product->bands[band];
    const char *path = reader->files.paths[band];
    ta_layer *layer = ta_raster_open(reader->flow, path, NULL);
    if (!layer)
        return NULL;
    if (ta_layer_band_count(layer) != 1)
        return ta_flow_fail(reader->flow, TA_ERR_MISMATCH, "%s has %d bands, but its name says that it is %s",
                            path, ta_layer_band_count(layer), known->code);
    ta_band_info info = *ta_layer_band(layer, 0);
    info.size = sizeof info;
    info.name = known->role ? known->role : known->code;
    info.unit = known->kind == TA_BAND_THERMAL ? "K" : NULL;
    info.quality = known->kind == TA_BAND_QUALITY;
    bool is_numbers = true;
    ta_error err;
    if (!info.quality &&
        !ta_flow_accept(reader->flow, choose_scaling(reader, band, layer, &info, &is_numbers, &err), &err))
        return NULL;
    /* A marker of the file's own has replaced the fill. In reflectance, 0 is data. */
    const double fill = reader->files.product->encodings[known->kind].fill;
    ta_cell_type filled;
    const bool is_float = info.type.storage == TA_FLOAT32 || info.type.storage == TA_FLOAT64;
    const bool marked = info.type.has_marker && !(is_float && isnan(info.type.marker.f));
    if (!marked && (is_numbers || fill != 0) &&
        ta_cell_type_with_marker(info.type.storage, fill, &filled, NULL) == TA_OK)
        info.type = filled;
    return ta_layer_with_band(layer, 0, &info);
}

/* The scene */

typedef struct {
    ta_scene scene;
    ta_expr_input inputs[TA_MAX_SCENE_BANDS];
    ta_layer *layers[TA_MAX_SCENE_BANDS];
    const ta_band_info *bands[TA_MAX_SCENE_BANDS];
    const char *paths[TA_MAX_SCENE_BANDS];
    ta_expr_definition definitions[TA_MAX_SCENE_BANDS + 2];
} owned_scene;

static const char *prefixed(const scene_reader *reader, const char *name)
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

static void define(const scene_reader *reader, owned_scene *owned, const char *name, const char *formula)
{
    owned->definitions[owned->scene.definition_count++] =
        (ta_expr_definition){prefixed(reader, name), formula};
}

static void add_band(scene_reader *reader, owned_scene *owned, int band)
{
    const ta_product *product = reader->files.product;
    const ta_product_band *known = &product->bands[band];
    const int at = owned->scene.input_count++;
    owned->layers[at] = read_band(reader, band);
    owned->bands[at] = ta_layer_band(owned->layers[at], 0);
    owned->paths[at] = reader->files.paths[band];
    owned->inputs[at] =
        (ta_expr_input){prefixed(reader, known->role ? known->role : known->code), 1, &owned->bands[at]};
    if (known->role)
        define(reader, owned, known->code, known->role);
    if (known->role && product->nir_is_narrow && strcmp(known->role, "nir") == 0)
        define(reader, owned, "nir08", "nir");
    if (known->kind == TA_BAND_QUALITY)
        define(reader, owned, "clear", product->clear);
}

const ta_scene *ta_scene_read(ta_flow *flow, const char *folder, const ta_scene_options *options)
{
    scene_reader reader = {.flow = flow, .scale = NAN};
    for (int id = 0; id < TA_MAX_SCENE_BANDS; id++)
        reader.offsets[id] = NAN;
    ta_error err;
    if (!ta_flow_ok(flow) ||
        !ta_flow_accept(flow, TA_READ_SIZED(ta_scene_options, &reader.options, options, &err), &err))
        return NULL;
    if (!folder)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_scene_read: `folder` is NULL");
    if (reader.options.has_offset && !(fabs(reader.options.offset) <= 1))
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "the offset is in reflectance, such as -0.1 or 0, not %s",
                            ta_double_text(reader.options.offset).text);
    if (!ta_find_scene_files(flow, folder, reader.options.sensor, &reader.files) ||
        (reader.files.metadata && !ta_flow_accept(flow, read_metadata(&reader, &err), &err)))
        return NULL;
    if (reader.options.has_offset && !reader.files.product->offset_varies)
        ta_flow_notice(flow, "the offset option is for Sentinel-2, and leaves %s as it is", folder);
    owned_scene *owned = ta_flow_alloc(flow, 1, sizeof *owned);
    if (!owned)
        return NULL;
    owned->scene =
        (ta_scene){reader.files.product->sensor,     reader.files.title,      reader.files.date,
                   .inputs = owned->inputs,          .layers = owned->layers, .paths = owned->paths,
                   .definitions = owned->definitions};
    for (int band = 0; band < TA_MAX_SCENE_BANDS && ta_flow_ok(flow); band++)
        if (reader.files.paths[band])
            add_band(&reader, owned, band);
    return ta_flow_ok(flow) ? &owned->scene : NULL;
}

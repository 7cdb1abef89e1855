/* An item's assets as named inputs. */
#include <limits.h>

#include "base/memory.h"
#include "base/text.h"
#include "catalog/inputs.h"
#include "catalog/stac_reader.h"
#include "crs/crs.h"
#include "io/url.h"

/* What tells that an asset is one of its product's bands, the surest first. */
typedef enum { BY_CODE, BY_BAND_NAME, BY_ROLE, BY_FILE_NAME, BY_COMMON_NAME, BY_NOTHING } evidence;

typedef struct {
    const char *key;
    const json_t *json;
    const json_t *bands, *eo_bands, *raster_bands; /* STAC 1.1 has the first, and 1.0 the others */
    int band_count;                                /* 0 if it doesn't say */
    bool is_jpeg2000;
    int known; /* its product's band, or -1 */
    evidence known_by;
    const char *name; /* of its input */
} raster;

/* Which assets are rasters */

typedef struct {
    const char *start;
    size_t length;
} span;

static bool ends_with(span text, const char *end)
{
    const size_t length = strlen(end);
    for (size_t i = 0; i < length; i++)
        if (length > text.length || ta_lower(text.start[text.length - length + i]) != ta_lower(end[i]))
            return false;
    return true;
}

static span whole(const char *text)
{
    return (span){text, strlen(text)};
}

static span file_name_of(const json_t *asset)
{
    const char *href = ta_json_text(asset, "href");
    const size_t length = strcspn(href, "?#");
    const char *slash = memrchr(href, '/', length), *start = slash ? slash + 1 : href;
    return (span){start, (size_t)(href + length - start)};
}

static span without_extension(span name)
{
    static const char *const extensions[] = {".tif", ".tiff", ".jp2", ".vrt", ".nc"};
    for (size_t i = 0; i < TA_COUNT_OF(extensions); i++)
        if (ends_with(name, extensions[i]))
            return (span){name.start, name.length - strlen(extensions[i])};
    return name;
}

static bool is_raster(const char *key, const json_t *asset)
{
    const char *type = ta_json_text(asset, "type");
    const json_t *roles = json_object_get(asset, "roles");
    const span file = file_name_of(asset);
    const bool is_data = ta_json_has(roles, "data");
    if (!is_data && (ta_json_has(roles, "thumbnail") || strcmp(key, "thumbnail") == 0))
        return false;
    /* Earth Search offers each band a second time, as the file from which its GeoTIFF was made. */
    if (ends_with(whole(key), "-jp2"))
        return false;
    return strstr(type, "tiff") || strstr(type, "jp2") || strstr(type, "netcdf") ||
           without_extension(file).length < file.length ||
           (!*type && is_data && !memchr(file.start, '.', file.length));
}

/* Fields */

static const json_t *list_of_bands(const ta_stac_item *item, const json_t *asset, const char *key)
{
    const json_t *own = json_object_get(asset, key), *shared = json_object_get(item->properties, key);
    /* An item's own list of several is often of all its assets' bands together. */
    const bool applies =
        json_array_size(shared) == 1 || json_object_size(json_object_get(item->json, "assets")) == 1;
    return own || !applies ? own : shared;
}

static const json_t *member(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

/* In the band, the asset or the item. STAC 1.0 spells `key` without its prefix. */
static const json_t *field(const ta_stac_item *item, const raster *r, int band, const char *key)
{
    const char *bare = strchr(key, ':') ? strchr(key, ':') + 1 : key;
    const json_t *eo = json_array_get(r->eo_bands, (size_t)band);
    if (json_is_number(eo) && json_number_value(eo) >= 0 &&
        json_number_value(eo) < INT_MAX) /* in the betas */
        eo = json_array_get(json_object_get(item->properties, "eo:bands"), (size_t)json_number_value(eo));
    const json_t *newer = json_array_get(r->bands, (size_t)band),
                 *older = json_array_get(r->raster_bands, (size_t)band), *value;
    if ((value = member(newer, key)) || (value = member(newer, bare)) || (value = member(eo, bare)) ||
        (value = member(older, bare)) || (value = member(older, key)))
        return value;
    if (strcmp(key, "name") == 0)
        return NULL;
    return (value = member(r->json, key)) ? value : member(item->properties, key);
}

static const char *text_field(const ta_stac_item *item, const raster *r, int band, const char *key)
{
    const char *text = json_string_value(field(item, r, band, key));
    return text ? text : "";
}

/* Grids */

/* Only codes: other spellings of a CRS can name files. One that is not known gives no grid. */
static const ta_crs *crs_of(const ta_stac_item *item, const json_t *asset)
{
    const json_t *from =
        json_object_get(asset, "proj:code") || json_object_get(asset, "proj:epsg") ? asset : item->properties;
    const char *text = ta_json_text(from, "proj:code");
    const json_t *number = json_object_get(from, "proj:epsg");
    text = *text ? text : ta_json_text(from, "proj:epsg");
    double code = ta_json_number(number);
    if (strncmp(text, "EPSG:", 5) == 0 && !ta_parse_double(text + 5, &code))
        return NULL;
    const ta_crs *crs = NULL;
    ta_error ignored;
    const bool is_code = code >= 1 && code <= TA_EPSG_LAST && code == (int)code;
    return is_code && ta_crs_from_code(item->reader->flow, (int)code, &crs, &ignored) == TA_OK ? crs : NULL;
}

/* NULL unless the fields give all of it. `asset` may be NULL. */
static const ta_grid *grid_of(const ta_stac_item *item, const json_t *asset)
{
    /* An asset at another resolution must not borrow half of the item's grid. */
    const json_t *from =
        member(asset, "proj:shape") || member(asset, "proj:transform") ? asset : item->properties;
    const json_t *box =
        member(asset, "proj:bbox") ? member(asset, "proj:bbox") : member(item->properties, "proj:bbox");
    double shape[2], t[6], edges[4];
    if (!ta_json_numbers(member(from, "proj:shape"), shape, 2) || fmin(shape[0], shape[1]) < 1 ||
        fmax(shape[0], shape[1]) > INT_MAX / 2)
        return NULL;
    if (!ta_json_numbers(member(from, "proj:transform"), t, 6)) {
        if (json_array_size(box) != 4 || !ta_json_numbers(box, edges, 4))
            return NULL;
        const double made[] = {(edges[2] - edges[0]) / shape[1], 0,       edges[0], 0,
                               (edges[1] - edges[3]) / shape[0], edges[3]};
        memcpy(t, made, sizeof t);
    }
    ta_grid grid;
    memset(&grid, 0, sizeof grid); /* its bytes are its key */
    grid.size = sizeof grid;
    grid.rows = (int)shape[0];
    grid.cols = (int)shape[1];
    memcpy(grid.transform, (double[]){t[2], t[0], t[1], t[5], t[3], t[4]}, sizeof grid.transform);
    /* The first test also refuses a transform in GDAL's order. */
    const bool is_sound = t[4] != 0 && isnormal(t[0] * t[4] - t[1] * t[3]);
    grid.crs = is_sound ? crs_of(item, asset) : NULL;
    return grid.crs ? ta_stac_keep(item->reader, &grid, sizeof grid) : NULL;
}

/* One input */

static ta_status find_source(const ta_stac_item *item, const raster *r, int band, const char **out,
                             ta_error *err)
{
    const char *wanted = item->reader->options.alternate, *href = ta_json_text(r->json, "href"), *name;
    json_t *other;
    json_object_foreach(json_object_get(r->json, "alternate"), name, other)
    {
        const char *link = ta_json_text(other, "href");
        const bool is_unusable = !*href || ta_url_split(href).kind == TA_URL_OTHER;
        if (*link && (ta_same_word(wanted, name) || is_unusable))
            href = link;
    }
    if (!*href)
        return TA_FAIL(err, TA_ERR_FORMAT, "it has no href");
    char *source;
    TA_TRY(ta_stac_resolve(item->json, item->location, item->is_alone, href, &source, err));
    const size_t size = strlen(source) + (band < 0 ? 1 : sizeof ":2147483647");
    char *kept = ta_flow_alloc(item->reader->flow, size, 1);
    if (kept)
        ta_format(kept, size, band < 0 ? "%s" : "%s:%d", source, band + 1);
    free(source);
    *out = kept;
    return ta_flow_check(item->reader->flow, err);
}

static ta_status read_number(const json_t *value, const char *title, bool *is_given, double *out,
                             ta_error *err)
{
    *is_given = value != NULL;
    *out = ta_json_is_nan(value) ? NAN : json_number_value(value);
    if (!value || ta_json_is_nan(value) || json_is_number(value) ||
        (json_is_string(value) && ta_parse_double(json_string_value(value), out)))
        return TA_OK;
    return TA_FAIL(err, TA_ERR_FORMAT, "its %s is not a number", title);
}

/* What the item declares of a band. */
static ta_status read_band(const ta_stac_item *item, const raster *r, int band, ta_asset *asset,
                           ta_error *err)
{
    ta_rescaling *given = &asset->rescaling;
    bool has_nodata;
    double nodata;
    *asset = (ta_asset){sizeof *asset, .is_declared = true};
    TA_TRY(read_number(field(item, r, band, "raster:scale"), "scale", &given->has_scale, &given->scale, err));
    TA_TRY(read_number(field(item, r, band, "raster:offset"), "offset", &given->has_offset, &given->offset,
                       err));
    TA_TRY(read_number(field(item, r, band, "nodata"), "nodata", &has_nodata, &nodata, err));
    TA_TRY(ta_check_rescaling(*given, err));
    if (has_nodata)
        asset->nodata = ta_stac_keep_text(item->reader, ta_double_text(nodata).text);
    return TA_OK;
}

static ta_status have_one_meaning(const ta_stac_item *item, const raster *r, bool *alike, ta_error *err)
{
    ta_asset first, other;
    TA_TRY(read_band(item, r, 0, &first, err));
    *alike = true;
    for (int band = 1; band < r->band_count && *alike; band++) {
        TA_TRY(read_band(item, r, band, &other, err));
        *alike = first.nodata == other.nodata && first.rescaling.scale == other.rescaling.scale &&
                 first.rescaling.offset == other.rescaling.offset;
    }
    return TA_OK;
}

/* Of one band, or with -1 of the whole file. `name` was claimed. */
static ta_status add_input(ta_stac_item *item, const raster *r, int band, const char *name, ta_error *err)
{
    const int first = TA_MAX_OF(band, 0);
    ta_asset asset;
    ta_rescaling *given = &asset.rescaling;
    TA_TRY(read_band(item, r, first, &asset, err));
    if (r->known >= 0) {
        const bool is_float = strncmp(text_field(item, r, 0, "data_type"), "float", 5) == 0;
        ta_stac_apply_product(item, &item->product->bands[r->known], is_float, &asset);
    } else if (given->has_scale || given->has_offset) {
        /* Half of the item's scaling must not meet half of the file's. */
        *given = (ta_rescaling){true, true, given->has_scale ? given->scale : 1, given->offset};
    }
    if (r->known < 0 && (!given->has_scale || (given->scale == 1 && given->offset == 0)))
        asset.quality = field(item, r, first, "classification:bitfields") != NULL;
    asset.name = name;
    asset.grid = grid_of(item, r->json);
    TA_TRY(find_source(item, r, band, &asset.source, err));
    item->reader->assets[item->scene.listed.asset_count++] = asset;
    return TA_OK;
}

static void define(ta_stac_item *item, const char *name, const char *formula)
{
    ta_listed_scene *scene = &item->scene.listed;
    const ta_expr_definition definition = {name && *name ? ta_stac_claim(item, name) : NULL, formula};
    if (definition.name)
        item->reader->definitions[scene->definition_count++] = definition;
}

/* A product's bands */

static ta_stac_name stem_of(span name)
{
    const span stem = without_extension(name);
    return ta_stac_name_of(stem.start, stem.length);
}

/* The band whose code ends a key or a file's name, before any resolution. */
static int band_coded(const ta_product *product, span name)
{
    name = without_extension(name);
    if (ends_with(name, "_10m") || ends_with(name, "_20m") || ends_with(name, "_60m"))
        name.length -= sizeof "_10m" - 1;
    for (int band = 0; product->bands[band].code; band++) {
        const size_t length = strlen(product->bands[band].code);
        if (ends_with(name, product->bands[band].code) &&
            (name.length == length || strchr("_.-", name.start[name.length - length - 1])))
            return band;
    }
    return -1;
}

static int band_by(const ta_stac_item *item, const raster *r, evidence by)
{
    const ta_product *product = item->product;
    switch (by) {
    case BY_CODE:
        return band_coded(product, whole(r->key));
    case BY_BAND_NAME:
        return band_coded(product, whole(text_field(item, r, 0, "name")));
    case BY_ROLE:
        return ta_product_find_band(product, r->key);
    case BY_FILE_NAME:
        return band_coded(product, file_name_of(r->json));
    default:
        return ta_product_find_band(product, text_field(item, r, 0, "eo:common_name"));
    }
}

static void recognise(const ta_stac_item *item, raster *r)
{
    r->known = -1;
    for (r->known_by = BY_CODE; item->product && r->band_count <= 1 && r->known_by < BY_NOTHING;
         r->known_by++)
        if ((r->known = band_by(item, r, r->known_by)) >= 0)
            return;
}

static bool is_better(const raster *a, const raster *b)
{
    if (a->is_jpeg2000 != b->is_jpeg2000)
        return b->is_jpeg2000;
    if (a->known_by != b->known_by)
        return a->known_by < b->known_by;
    return strcmp(a->key, b->key) < 0; /* B04_10m comes before B04_20m */
}

/* Gives each of the product's bands to the asset that suits it best, under the names that a folder's has. */
static void name_known_bands(ta_stac_item *item, raster *rasters, int count)
{
    const ta_product *product = item->product;
    raster *best[TA_MAX_SCENE_BANDS] = {0};
    for (raster *r = rasters; r < rasters + count; r++)
        if (r->known >= 0 && (!best[r->known] || is_better(r, best[r->known])))
            best[r->known] = r;
    for (int band = 0; product->bands[band].code; band++) {
        const ta_product_band *known = &product->bands[band];
        const char *name = ta_stac_claim(item, known->role ? known->role : known->code);
        if (!best[band] || !name)
            continue;
        best[band]->name = name;
        define(item, known->code, name);
        define(item, known->common_name, name);
        if (known->kind == TA_BAND_QUALITY)
            define(item, "clear", product->clear);
    }
    for (raster *r = rasters; r < rasters + count; r++) {
        if (r->name)
            define(item, stem_of(whole(r->key)).text, r->name);
        else if (r->known_by >= BY_FILE_NAME)
            r->known = -1; /* such as a band's mask */
    }
    item->scene.listed.entry.sensor = product->sensor;
}

/* Other assets */

/* A key that is taken, as `cloud` and Landsat's `qa` are, gains "_asset". */
static const char *claim_key(ta_stac_item *item, const raster *r, const char *suffix)
{
    char name[TA_STAC_LONGEST_NAME + 32];
    const char *claimed = NULL;
    for (int again = 0; again < 2 && !claimed; again++) {
        ta_format(name, sizeof name, "%s%s%s", stem_of(whole(r->key)).text, suffix, again ? "_asset" : "");
        claimed = ta_stac_claim(item, name);
    }
    return claimed;
}

/* One input can have only one scaling, so bands that differ become KEY_1, KEY_2 and so on. */
static ta_status add_by_key(ta_stac_item *item, raster *r, ta_error *err)
{
    bool alike;
    TA_TRY(have_one_meaning(item, r, &alike, err));
    if (alike && !r->name)
        r->name = claim_key(item, r, "");
    if (r->name)
        return add_input(item, r, -1, r->name, err);
    for (int band = 0; !alike && band < r->band_count; band++) {
        char suffix[16];
        ta_format(suffix, sizeof suffix, "_%d", band + 1);
        const char *name = claim_key(item, r, suffix);
        if (name)
            TA_TRY(add_input(item, r, band, name, err));
    }
    return TA_OK;
}

/* Files of one band have the first right to a name, and pictures the last. */
static int precedence(const raster *r)
{
    const json_t *roles = json_object_get(r->json, "roles");
    const bool is_picture =
        ta_json_has(roles, "visual") || ta_json_has(roles, "overview") || strcmp(r->key, "visual") == 0;
    return 4 * is_picture + 2 * r->is_jpeg2000 + (r->band_count > 1);
}

typedef struct {
    const char *name;
    const raster *raster;
    int band;
} bid;

/* A name that two bands have an equal right to is given to neither. */
static bool wins(const bid *bids, int count, const bid *one)
{
    for (const bid *other = bids; other < bids + count; other++)
        if (other != one && strcmp(other->name, one->name) == 0 &&
            precedence(other->raster) <= precedence(one->raster))
            return false;
    return true;
}

static ta_status add_band_names(ta_stac_item *item, const raster *rasters, int count, const char *key,
                                ta_error *err)
{
    bid bids[TA_STAC_MOST_NAMES / 4];
    int bid_count = 0;
    for (const raster *r = rasters; r < rasters + count; r++)
        for (int band = 0; band < TA_MAX_OF(r->band_count, 1) && bid_count < (int)TA_COUNT_OF(bids); band++)
            if (*text_field(item, r, band, key))
                bids[bid_count++] = (bid){text_field(item, r, band, key), r, band};
    for (const bid *b = bids; b < bids + bid_count; b++) {
        const ta_stac_name name = ta_stac_name_of(b->name, strlen(b->name));
        const char *claimed;
        const char *common = text_field(item, b->raster, b->band, "eo:common_name");
        if (!wins(bids, bid_count, b) || (common != b->name && ta_same_word(common, b->name)))
            continue;
        if (b->raster->band_count <= 1 && b->raster->name)
            define(item, name.text, b->raster->name);
        else if ((claimed = ta_stac_claim(item, name.text)))
            TA_TRY(add_input(item, b->raster, b->band, claimed, err));
    }
    return TA_OK;
}

/* So that the indices work. */
static void define_roles(ta_stac_item *item)
{
    static const char *const roles[][2] = {{"nir", "nir08"}, {"swir1", "swir16"}, {"swir2", "swir22"}};
    for (size_t i = 0; i < TA_COUNT_OF(roles); i++)
        if (json_object_get(item->names, roles[i][1]))
            define(item, roles[i][0], roles[i][1]);
}

static int find_rasters(const ta_stac_item *item, raster *rasters)
{
    const char *key;
    json_t *asset;
    int count = 0;
    json_object_foreach(json_object_get(item->json, "assets"), key, asset)
    {
        if (!is_raster(key, asset))
            continue;
        raster *r = &rasters[count++];
        *r = (raster){key, asset, list_of_bands(item, asset, "bands"), list_of_bands(item, asset, "eo:bands"),
                      .raster_bands = list_of_bands(item, asset, "raster:bands")};
        r->band_count =
            (int)TA_MAX_OF(json_array_size(r->bands),
                           TA_MAX_OF(json_array_size(r->eo_bands), json_array_size(r->raster_bands)));
        r->is_jpeg2000 = strstr(ta_json_text(asset, "type"), "jp2") || ends_with(file_name_of(asset), ".jp2");
        recognise(item, r);
    }
    return count;
}

static ta_status add_rasters(ta_stac_item *item, raster *rasters, ta_error *err)
{
    const int count = find_rasters(item, rasters);
    bool has_known_band = false;
    for (int i = 0; i < count; i++)
        has_known_band |= rasters[i].known >= 0;
    if (has_known_band)
        name_known_bands(item, rasters, count);
    for (int i = 0; i < count; i++)
        TA_TRY(ta_add_context(err, add_by_key(item, &rasters[i], err), "its asset %.60s", rasters[i].key));
    if (has_known_band)
        return TA_OK;
    TA_TRY(add_band_names(item, rasters, count, "eo:common_name", err));
    TA_TRY(add_band_names(item, rasters, count, "name", err));
    define_roles(item);
    return TA_OK;
}

ta_status ta_stac_read_assets(ta_stac_item *item, ta_error *err)
{
    const size_t count = json_object_size(json_object_get(item->json, "assets"));
    raster *rasters = ta_alloc(count + 1, sizeof *rasters, err);
    const ta_status status = rasters ? add_rasters(item, rasters, err) : TA_ERR_MEMORY;
    free(rasters);
    /* The scene's grid would stand in for that of an asset which has another. */
    ta_listed_scene *scene = &item->scene.listed;
    scene->entry.grid = grid_of(item, NULL);
    for (int i = 0; i < scene->asset_count; i++)
        if (!item->reader->assets[i].grid)
            scene->entry.grid = NULL;
    return status;
}

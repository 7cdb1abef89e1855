#include "catalog/scene_files.h"

#include <string.h>

#include <tilealg/raster.h>

#include "base/memory.h"
#include "base/text.h"
#include "catalog/scene_export.h"
#include "catalog/scene_listing.h"
#include "catalog/sentinel2.h"
#include "layer/date.h"
#include "open/loader.h"

/* The product */

static void *refuse_other(const ta_scene_listing *list, const char *path, const char *title)
{
    return ta_flow_fail(
        list->flow, TA_ERR_UNSUPPORTED,
        "%s is %s, whose numbers a preset would scale wrongly. The presets are for Sentinel-2 "
        "L2A, L1C with its MTD_MSIL1C.xml, Landsat Collection 2 Level 2 and HLS; name other bands' files one "
        "by one",
        path, title);
}

static void *refuse_no_bands(const ta_scene_listing *list)
{
    if (list->other_path)
        return refuse_other(list, list->other_path, list->other_title);
    return ta_flow_fail(list->flow, TA_ERR_FORMAT,
                        "%s has no band files of a known product%s%s. Their names are like B04.tif, red.tif, "
                        "LC08_..._SR_B4.TIF or HLS.L30...B04.tif",
                        list->folder, list->images ? ", only files such as " : "",
                        list->images ? list->images[0].path : "");
}

/* What is known so far of which product it is. */
typedef struct {
    unsigned possible;
    const char *reason; /* the last thing that ruled some out */
    bool named;         /* by an id, a quality band or an option, and not only by the other bands' names */
    bool coded;         /* a file has a band's number, and not only its role */
} evidence;

static bool narrow(const ta_scene_listing *list, evidence *known, unsigned set, const char *reason)
{
    if (!(known->possible & set))
        return ta_flow_fail(list->flow, TA_ERR_MISMATCH, "%s is not of the same product as %s", reason,
                            known->reason) != NULL;
    if (known->possible & ~set)
        known->reason = reason;
    known->possible &= set;
    return true;
}

/* Returns the first band file, or NULL after failing the flow. */
static const char *narrow_by_files(const ta_scene_listing *list, evidence *known)
{
    const char *example = NULL;
    for (const ta_image_file *image = list->images; image && image < list->images + list->count; image++) {
        const unsigned marked = ta_products_named(image->key.text);
        unsigned set = 0, coded = 0;
        bool is_quality = false;
        for (int i = 0; i < TA_PRODUCTS; i++) {
            const ta_named_band found = ta_band_named(&ta_products[i], image->key.text);
            if (found.band < 0 || (marked && !(marked & 1U << i)))
                continue;
            const bool has_classes = ta_products[i].bands[found.band].kind == TA_BAND_QUALITY;
            /* Many products have a file that is called qa. */
            set |= (found.by_code || !has_classes ? 1U : 0U) << i;
            coded |= (found.by_code ? 1U : 0U) << i;
            is_quality |= found.by_code && has_classes;
        }
        if (!set)
            continue;
        if (!narrow(list, known, coded ? coded : set, image->path))
            return NULL;
        example = example ? example : image->path;
        known->named |= marked || is_quality;
        known->coded |= coded && !is_quality;
    }
    return example ? example : refuse_no_bands(list);
}

static bool narrow_by_surroundings(const ta_scene_listing *list, evidence *known, bool sensor_is_given)
{
    /* A folder's name is weaker evidence, since it is so often the user's own. */
    const char *key = list->landsat_text ? list->landsat_key.text : list->folder_key.text;
    const char *path = list->metadata       ? list->metadata
                       : list->landsat_text ? list->landsat_text
                                            : list->folder;
    const ta_other_product *other = ta_other_product_named(key);
    const unsigned hinted = list->metadata ? 1U << TA_SENTINEL2 : ta_products_named(key);
    const bool may_be_other = other && (other->is_sentinel2 ? known->possible == 1U << TA_SENTINEL2
                                                            : !known->coded && (known->possible & hinted));
    if (other && !sensor_is_given && !list->metadata && (!known->named || may_be_other))
        return refuse_other(list, path, other->title) != NULL;
    if (!hinted || (known->named && !(known->possible & hinted)))
        return true;
    known->named = true;
    return narrow(list, known, hinted, path);
}

static bool are_of_one_sensor(unsigned set)
{
    const char *sensor = ta_products[__builtin_ctz(set)].sensor;
    for (int i = 0; i < TA_PRODUCTS; i++)
        if (set & 1U << i && strcmp(ta_products[i].sensor, sensor) != 0)
            return false;
    return true;
}

static bool choose_product(const ta_scene_listing *list, const ta_scene_options *options, ta_scene_parts *out)
{
    const char *sensor = options->sensor;
    evidence known = {(1U << TA_PRODUCTS) - 1, "the sensor that was asked for", .named = sensor != NULL};
    if (sensor && !(known.possible = ta_products_of_sensor(list->flow, sensor)))
        return false;
    const char *example = narrow_by_files(list, &known);
    if (!example || !narrow_by_surroundings(list, &known, sensor != NULL))
        return false;
    /* Roles suit any sensor, and HLS S30 has Sentinel-2's codes. Sentinel-2 is by far the commonest. */
    if (!known.named && known.possible & 1U << TA_SENTINEL2 &&
        (!known.coded || !(known.possible & 1U << TA_HLS_L30))) {
        known.possible = 1U << TA_SENTINEL2;
        if (!options->has_offset)
            out->guess = known.coded ? TA_GUESSED_FROM_CODES : TA_GUESSED_FROM_ROLES;
    }
    /* A sensor's products differ only in which code has which role. */
    out->codes_unknown = __builtin_popcount(known.possible) > 1;
    if (out->codes_unknown && (known.coded || !are_of_one_sensor(known.possible)))
        return ta_flow_fail(
                   list->flow, TA_ERR_MISMATCH,
                   "names such as %s don't tell which product this is, and band numbers differ between "
                   "products. Give the sensor: sentinel2, landsat4 to landsat9, hls-l30 or hls-s30",
                   example) != NULL;
    out->product = &ta_products[__builtin_ctz(known.possible)];
    if (!known.named)
        ta_flow_notice(list->flow, "%s: assuming the sensor %s, from the bands' names alone", list->folder,
                       out->product->sensor);
    return true;
}

/* The bands */

/* The finest, and of two alike a TIFF before JPEG 2000. `mark` is the product's bit. */
static bool choose_files(const ta_scene_listing *list, const ta_product *product, unsigned mark,
                         bool with_jpeg2000, const ta_image_file **chosen, const ta_image_file **first)
{
    /* Each format has its own, since a band may have been converted under a shorter name. */
    const ta_image_file *firsts[2] = {0};
    ta_name_key scenes[2] = {{""}, {""}};
    for (size_t i = 0; i < list->count; i++) {
        const ta_image_file *image = &list->images[i];
        const ta_named_band found = ta_band_named(product, image->key.text);
        const int band = found.band;
        const unsigned marked = ta_products_named(image->key.text);
        if (band < 0 || (marked && !(marked & mark)) || (image->is_jpeg2000 && !with_jpeg2000))
            continue;
        const ta_image_file *rival = chosen[band];
        const int format = image->is_jpeg2000;
        if (!firsts[format]) {
            firsts[format] = image;
            scenes[format] = found.scene;
        }
        *first = firsts[0] ? firsts[0] : firsts[1];
        if (strcmp(found.scene.text, scenes[format].text) != 0)
            return ta_flow_fail(list->flow, TA_ERR_MISMATCH,
                                "%s and %s are not of one scene, by their names. Give each scene a folder of "
                                "its own, or give a glob of the files, as 'FOLDER/*.tif'",
                                firsts[format]->path, image->path) != NULL;
        const bool is_alike =
            rival && (rival->resolution == image->resolution || !rival->resolution || !image->resolution);
        if (is_alike && rival->is_jpeg2000 == image->is_jpeg2000)
            return ta_flow_fail(list->flow, TA_ERR_MISMATCH, "%s and %s are both band %s. Move one away",
                                rival->path, image->path, product->bands[band].code) != NULL;
        if (!rival || (is_alike ? rival->is_jpeg2000 : image->resolution < rival->resolution))
            chosen[band] = image;
    }
    return true;
}

/* Landsat's satellites share a product, and the id tells them apart. */
static const char *title_of(const ta_scene_listing *list, const ta_scene_parts *parts,
                            const ta_image_file *image)
{
    const ta_product *product = parts->product;
    if (!product->satellites)
        return parts->codes_unknown ? "HLS" : product->title;
    int number = ta_landsat_named(product, image->key.text);
    number = number ? number : ta_landsat_named(product, list->landsat_key.text);
    number = number ? number : ta_landsat_named(product, list->folder_key.text);
    char title[64];
    if (number)
        ta_format(title, sizeof title, "Landsat %d %s", number, product->title);
    else if (parts->codes_unknown)
        ta_format(title, sizeof title, "Landsat %s", product->title);
    else
        ta_format(title, sizeof title, "Landsat %s %s", product->satellites, product->title);
    return ta_flow_copy_text(list->flow, title);
}

static ta_date day_named(const ta_name_key *key)
{
    const ta_named_date found = ta_find_date(key->text);
    return found.period == TA_PERIOD_DAY ? found.date : (ta_date){0};
}

static bool is_from_browser(const ta_image_file *image)
{
    const char *slash = strrchr(image->path, '/');
    return strstr(slash ? slash : image->path, "(Raw)") ||
           (strstr(image->key.text, "_SENTINEL_2_L2A_") && strstr(image->key.text, "_RAW_"));
}

static void gather_evidence(const ta_scene_listing *list, const ta_image_file *first, ta_scene_parts *out)
{
    const ta_date of_file = day_named(&first->key), of_text = day_named(&list->landsat_key);
    out->date = of_file.year ? of_file : of_text.year ? of_text : day_named(&list->folder_key);
    if (!out->product->offset_varies)
        return;
    out->fills_range = is_from_browser(first);
    ta_note_offset_evidence(first->key.text, "a file's name", &out->offset);
    ta_note_offset_evidence(list->folder_key.text, "its name", &out->offset);
    ta_date date = {0};
    ta_offset_evidence with_metadata = out->offset;
    if (list->metadata)
        ta_read_sentinel2_metadata(list->flow, list->metadata, list->is_level1c, &with_metadata, &date);
    const bool is_of_another = date.year && of_file.year && ta_date_to_days(date) != ta_date_to_days(of_file);
    if (is_of_another && list->is_among_others && !list->is_level1c)
        return;
    out->offset = with_metadata;
    if (is_of_another)
        ta_flow_fail(list->flow, TA_ERR_MISMATCH, "%s: it is of %s, but %s is of %s", list->metadata,
                     ta_date_text(date).text, first->path, ta_date_text(of_file).text);
    out->date = date.year ? date : out->date;
}

static bool can_read_jpeg2000(const ta_flow *flow)
{
    ta_loaded_plugin plugin;
    ta_error ignored;
    return ta_load_plugin(flow, &plugin, &ignored) == TA_OK;
}

static void describe(const ta_scene_listing *list, const ta_scene_options *options, ta_scene_parts *out)
{
    const ta_image_file *chosen[TA_MAX_SCENE_BANDS] = {0}, *first = NULL, *unread = NULL;
    if (!choose_product(list, options, out))
        return;
    const unsigned mark = 1U << (out->product - ta_products);
    if (list->is_level1c && out->product == &ta_products[TA_SENTINEL2])
        out->product = &ta_sentinel2_l1c;
    if (!choose_files(list, out->product, mark, true, chosen, &first))
        return;
    for (int band = 0; band < TA_MAX_SCENE_BANDS && !unread; band++)
        unread = chosen[band] && chosen[band]->is_jpeg2000 ? chosen[band] : NULL;
    /* Without the plug-in, bands that were converted still make a scene. With none, opening says why not. */
    const ta_image_file *converted[TA_MAX_SCENE_BANDS] = {0}, *first_converted = NULL;
    if (unread && !can_read_jpeg2000(list->flow) &&
        choose_files(list, out->product, mark, false, converted, &first_converted) && first_converted)
        ta_flow_notice(list->flow, "leaving out some bands: %s is JPEG 2000, which takes the GDAL plug-in",
                       unread->path);
    for (int band = 0; band < TA_MAX_SCENE_BANDS; band++) {
        const ta_image_file *image = first_converted ? converted[band] : chosen[band];
        out->sources[band] = image ? image->path : NULL;
    }
    if (!first) {
        refuse_no_bands(list);
        return;
    }
    if (list->other_path)
        ta_flow_notice(list->flow, "leaving out files such as %s, which is %s", list->other_path,
                       list->other_title);
    out->title = title_of(list, out, first);
    gather_evidence(list, first, out);
}

/* True if it has dealt with the listing. The Copernicus Browser's second band is a mask. */
static bool describe_lone_file(const ta_scene_listing *list, const ta_scene_options *options,
                               ta_scene_parts *out)
{
    const ta_layer *file = list->other_path ? NULL : ta_raster_open(list->flow, list->lone_file, NULL);
    if (!file || (list->images && (ta_layer_band_count(file) == 1 || is_from_browser(list->images))))
        return !ta_flow_ok(list->flow);
    ta_describe_export(file, list->lone_file, options, out);
    return true;
}

bool ta_find_scene_files(ta_flow *flow, const char *folder, const ta_scene_options *options,
                         ta_scene_parts *out)
{
    const ta_scene_listing list = ta_list_scene(flow, folder);
    *out = (ta_scene_parts){.label = list.folder};
    if (ta_flow_ok(flow) && !(list.lone_file && describe_lone_file(&list, options, out)))
        describe(&list, options, out);
    free(list.images);
    return ta_flow_ok(flow);
}

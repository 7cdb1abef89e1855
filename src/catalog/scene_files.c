#include "catalog/scene_files.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include <tilealg/raster.h>

#include "base/memory.h"
#include "base/text.h"
#include "catalog/scene_names.h"
#include "catalog/sentinel2.h"
#include "layer/date.h"

/* Folders */
#include "open/open.h"

typedef struct {
    const char *path;
    ta_name_key key; /* without the extension */
    int resolution;  /* in metres, by its name or its folder's; 0 if they don't say */
    bool is_jpeg2000;
} image_file;

typedef struct {
    ta_flow *flow;
    const char *folder;
    ta_name_key folder_key;
    image_file *images; /* in the order of their paths */
    size_t count, capacity;
    const char *metadata;     /* Sentinel-2's XML */
    const char *landsat_text; /* its MTL file, whose name has the id */
    ta_name_key landsat_key;
    const char *other_path, *other_title; /* the first file of a product that has no preset */
} listing;

/* The folders of ESA's layout, X.SAFE/GRANULE/ANY/IMG_DATA/R10m, are at most this deep. */
enum { SAFE_DEPTH = 4 };

static bool is_safe_folder(const char *key, const char *parent_key)
{
    return ta_is_resolution_folder(key) || strcmp(key, "_IMG_DATA_") == 0 || strcmp(key, "_GRANULE_") == 0 ||
           strcmp(parent_key, "_GRANULE_") == 0;
}

static const char *joined(ta_flow *flow, const char *folder, const char *name)
{
    const size_t length = strlen(folder), size = length + strlen(name) + 2;
    char *path = ta_flow_alloc(flow, size, 1);
    if (path)
        ta_format(path, size, "%s%s%s", folder, length > 0 && folder[length - 1] == '/' ? "" : "/", name);
    return path;
}

static void add_file(listing *list, const char *path, const char *name, const char *folder_key)
{
    const char *extension = strrchr(name, '.') ? strrchr(name, '.') : name;
    const ta_name_key kind = ta_key_of(extension, NAME_MAX), whole = ta_key_of(name, NAME_MAX);
    image_file image = {path, ta_key_of(name, (size_t)(extension - name)), 0,
                        strcmp(kind.text, "_JP2_") == 0};
    if ((strstr(whole.text, "_MTD_MSIL2A_XML_") || strstr(whole.text, "_PRODUCT_METADATA_XML_")) &&
        !list->metadata)
        list->metadata = path;
    if (strstr(image.key.text, "_MTL_") && ta_products_named(image.key.text) && !list->landsat_text) {
        list->landsat_text = path;
        list->landsat_key = image.key;
    }
    if (!ta_is_native_extension(extension) && !image.is_jpeg2000 && !strstr(whole.text, "_MTD_MSIL1C_XML_"))
        return;
    const ta_other_product *other = ta_other_product_named(image.key.text);
    if (other && !list->other_path) {
        list->other_path = path;
        list->other_title = other->title;
    }
    image.resolution = ta_resolution_named(image.key.text);
    if (!image.resolution && ta_is_resolution_folder(folder_key))
        image.resolution = ta_resolution_named(folder_key);
    ta_error err;
    if (!other &&
        ta_flow_accept(list->flow,
                       ta_reserve(&list->images, &list->capacity, list->count + 1, sizeof image, &err), &err))
        list->images[list->count++] = image;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static void list_folder(listing *list, const char *folder, const char *folder_key, int depth)
{
    struct dirent **entries;
    const int count = scandir(folder, &entries, NULL, by_name);
    if (count < 0 && errno == ENOENT && strpbrk(folder, "*?[{")) {
        ta_flow_fail(list->flow, TA_ERR_ARGUMENT, "'%s' is a glob, but this takes the folder of one scene",
                     folder);
        return;
    }
    if (count < 0) {
        ta_flow_fail(list->flow, TA_ERR_IO, "cannot list the scene's folder %s: %s", folder,
                     ta_errno_text(errno).text);
        return;
    }
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        const char *path = name[0] != '.' && ta_flow_ok(list->flow) ? joined(list->flow, folder, name) : NULL;
        const ta_name_key key = ta_key_of(name, NAME_MAX);
        struct stat status;
        if (path && (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)))
            add_file(list, path, name, folder_key);
        else if (path && depth < SAFE_DEPTH && is_safe_folder(key.text, folder_key))
            list_folder(list, path, key.text, depth + 1);
        free(entries[i]);
    }
    free(entries);
}

/* Cuts the last name off an absolute path. */
static ta_name_key pop_name(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    return ta_key_of(slash ? slash + 1 : "", NAME_MAX);
}

/* From a folder inside ESA's layout, the metadata and the product's name are further up. */
static void look_upwards(listing *list)
{
    char path[PATH_MAX], parent[PATH_MAX];
    if (!realpath(list->folder, path))
        return;
    for (int level = 0;; level++) {
        list->folder_key = pop_name(path);
        memcpy(parent, path, strlen(path) + 1);
        if (level == SAFE_DEPTH || !is_safe_folder(list->folder_key.text, pop_name(parent).text))
            return;
        struct stat status;
        const char *metadata = joined(list->flow, path, "MTD_MSIL2A.xml");
        if (metadata && !list->metadata && stat(metadata, &status) == 0)
            list->metadata = metadata;
    }
}

/* The product */

static void *refuse_other(const listing *list, const char *path, const char *title)
{
    return ta_flow_fail(
        list->flow, TA_ERR_UNSUPPORTED,
        "%s is %s, whose numbers a preset would scale wrongly. The presets are for Sentinel-2 "
        "L2A, Landsat Collection 2 Level 2 and HLS; name other bands' files one by one",
        path, title);
}

static void *refuse_no_bands(const listing *list)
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

static bool narrow(const listing *list, evidence *known, unsigned set, const char *reason)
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
static const char *narrow_by_files(const listing *list, evidence *known)
{
    const char *example = NULL;
    for (const image_file *image = list->images; image && image < list->images + list->count; image++) {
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

static bool narrow_by_surroundings(const listing *list, evidence *known, bool sensor_is_given)
{
    if (list->other_path && strstr(ta_key_of(strrchr(list->other_path, '/'), NAME_MAX).text, "_MSIL1C_XML_"))
        return refuse_other(list, list->other_path, list->other_title) != NULL;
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

static bool choose_product(const listing *list, const ta_scene_options *options, ta_scene_parts *out)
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

/* A TIFF comes before JPEG 2000, and then the finest. */
static bool choose_files(const listing *list, const ta_product *product, const image_file **chosen,
                         const image_file **first)
{
    ta_name_key first_scene = {""};
    for (size_t i = 0; i < list->count; i++) {
        const image_file *image = &list->images[i];
        const ta_named_band found = ta_band_named(product, image->key.text);
        const int band = found.band;
        const unsigned marked = ta_products_named(image->key.text);
        if (band < 0 || (marked && !(marked & 1U << (product - ta_products))))
            continue;
        const image_file *rival = chosen[band];
        if (image->is_jpeg2000) {
            chosen[band] = rival ? rival : image;
            continue;
        }
        rival = rival && !rival->is_jpeg2000 ? rival : NULL;
        if (!*first) {
            *first = image;
            first_scene = found.scene;
        }
        if (strcmp(found.scene.text, first_scene.text) != 0)
            return ta_flow_fail(
                       list->flow, TA_ERR_MISMATCH,
                       "%s and %s are not of one scene, by their names. Give each scene a folder of its own",
                       (*first)->path, image->path) != NULL;
        if (rival && (rival->resolution == image->resolution || !rival->resolution || !image->resolution))
            return ta_flow_fail(list->flow, TA_ERR_MISMATCH, "%s and %s are both band %s. Move one away",
                                rival->path, image->path, product->bands[band].code) != NULL;
        if (!rival || image->resolution < rival->resolution)
            chosen[band] = image;
    }
    return true;
}

/* Landsat's satellites share a product, and the id tells them apart. */
static const char *title_of(const listing *list, const ta_scene_parts *parts, const image_file *image)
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

static void gather_evidence(const listing *list, const image_file *first, ta_scene_parts *out)
{
    const ta_date of_file = day_named(&first->key), of_text = day_named(&list->landsat_key);
    out->date = of_file.year ? of_file : of_text.year ? of_text : day_named(&list->folder_key);
    if (!out->product->offset_varies)
        return;
    out->fills_range = strstr(strrchr(first->path, '/'), "(Raw)") ||
                       (strstr(first->key.text, "_SENTINEL_2_L2A_") && strstr(first->key.text, "_RAW_"));
    ta_note_offset_evidence(first->key.text, "a file's name", &out->offset);
    ta_note_offset_evidence(list->folder_key.text, "its name", &out->offset);
    ta_date date = {0};
    if (list->metadata)
        ta_read_sentinel2_metadata(list->flow, list->metadata, &out->offset, &date);
    if (date.year && of_file.year && ta_date_to_days(date) != ta_date_to_days(of_file))
        ta_flow_fail(list->flow, TA_ERR_MISMATCH, "%s: it is of %s, but %s is of %s", list->metadata,
                     ta_date_text(date).text, first->path, ta_date_text(of_file).text);
    out->date = date.year ? date : out->date;
}

static void describe(const listing *list, const ta_scene_options *options, ta_scene_parts *out)
{
    static const char convert[] = "is JPEG 2000, which is not read. Convert each band that you need: "
                                  "gdal_translate -of COG NAME.jp2 NAME.tif";
    const image_file *chosen[TA_MAX_SCENE_BANDS] = {0}, *first = NULL;
    const char *unconverted = NULL;
    if (!choose_product(list, options, out) || !choose_files(list, out->product, chosen, &first))
        return;
    for (int band = 0; band < TA_MAX_SCENE_BANDS; band++)
        if (chosen[band] && !chosen[band]->is_jpeg2000)
            out->sources[band] = chosen[band]->path;
        else if (chosen[band] && !unconverted)
            unconverted = chosen[band]->path;
    if (!first) {
        ta_flow_fail(list->flow, TA_ERR_UNSUPPORTED, "%s %s", unconverted ? unconverted : list->folder,
                     convert);
        return;
    }
    if (unconverted)
        ta_flow_notice(list->flow, "leaving out some bands: %s %s", unconverted, convert);
    if (list->other_path)
        ta_flow_notice(list->flow, "leaving out files such as %s, which is %s", list->other_path,
                       list->other_title);
    out->title = title_of(list, out, first);
    gather_evidence(list, first, out);
}

bool ta_find_scene_files(ta_flow *flow, const char *folder, const ta_scene_options *options,
                         ta_scene_parts *out)
{
    listing list = {.flow = flow, .folder = folder};
    *out = (ta_scene_parts){.label = ta_flow_copy_text(flow, folder)};
    list_folder(&list, folder, "", 0);
    look_upwards(&list);
    if (ta_flow_ok(flow))
        describe(&list, options, out);
    free(list.images);
    return ta_flow_ok(flow);
}

#include "catalog/scene_files.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include <tilealg/raster.h>

#include "base/memory.h"
#include "base/text.h"

/*
 * Names are compared as keys: in upper case, with one '_' round each word, so "s2-b04" is "_S2_B04_".
 * Patterns are fnmatch's, for a key from one of its words on. Lists of them end with NULL.
 */
#define DIGIT "[0-9]"
#define LETTER "[A-Z]"
#define TWO_DIGITS DIGIT DIGIT
#define DATE TWO_DIGITS TWO_DIGITS TWO_DIGITS TWO_DIGITS
#define METRES "_" TWO_DIGITS "M_*"
#define METRES_FOLDER "_R" TWO_DIGITS "M_"
#define LANDSAT_ID(number) "_L" LETTER "0" number "_*"

/* clang-format off */
#define NAMED(code, role, common_name) {code, role, common_name, TA_BAND_REFLECTANCE}
#define BAND(code, role) NAMED(code, role, NULL)
#define THERMAL(code, role) {code, role, NULL, TA_BAND_THERMAL}
#define QUALITY(code) {code, "qa", NULL, TA_BAND_QUALITY}
#define LANDSAT .sensor = "landsat", .title = "Collection 2 Level 2", \
    .clear = "(qa & 31) == 0", .nir_is_narrow = true, \
    .encodings = {{2.75e-5, -0.2, 0, 0}, {0.00341802, 149, 0, 0}, {.fill = 1}}
#define HLS .sensor = "hls", .clear = "(qa & 30) == 0", .nir_is_narrow = true, \
    .encodings = {{1e-4, 0, -9999, 0}, {0.01, 0, -9999, 273.15}, {.fill = 255}}

enum { SENTINEL2, LANDSAT_OLI, LANDSAT_TM, HLS_L30, HLS_S30, PRODUCTS };

static const ta_product products[PRODUCTS] = {
    [SENTINEL2] = {
        .sensor = "sentinel2", .title = "Sentinel-2 L2A", .choices = {"_SENTINEL2_", "_SENTINEL_2_"},
        .marks = {"_S2_*", "_S2" LETTER "_*", "_SENTINEL2*", "_SENTINEL_2*",
                  "_T" TWO_DIGITS LETTER LETTER LETTER "_" DATE "T*"},
        .clear = "isin(qa, [4, 5, 6])",
        .offset_varies = true, .files_take_roles = true, .encodings = {{.scale = 1e-4}},
        .bands = {BAND("B01", "coastal"), BAND("B02", "blue"), BAND("B03", "green"), BAND("B04", "red"),
                  BAND("B05", "rededge1"), BAND("B06", "rededge2"), BAND("B07", "rededge3"),
                  BAND("B08", "nir"), BAND("B8A", "nir08"), NAMED("B09", NULL, "nir09"),
                  NAMED("B11", "swir1", "swir16"), NAMED("B12", "swir2", "swir22"), QUALITY("SCL")}},
    [LANDSAT_OLI] = {
        LANDSAT, .satellites = "8-9", .choices = {"_LANDSAT_", "_LANDSAT8_", "_LANDSAT9_"},
        .marks = {LANDSAT_ID("8"), LANDSAT_ID("9")},
        .bands = {BAND("SR_B1", "coastal"), BAND("SR_B2", "blue"), BAND("SR_B3", "green"),
                  BAND("SR_B4", "red"), BAND("SR_B5", "nir"), BAND("SR_B6", "swir1"), BAND("SR_B7", "swir2"),
                  THERMAL("ST_B10", "thermal"), QUALITY("QA_PIXEL")}},
    [LANDSAT_TM] = {
        LANDSAT, .satellites = "4-7", .choices = {"_LANDSAT_", "_LANDSAT4_", "_LANDSAT5_", "_LANDSAT7_"},
        .marks = {LANDSAT_ID("4"), LANDSAT_ID("5"), LANDSAT_ID("7")},
        .bands = {BAND("SR_B1", "blue"), BAND("SR_B2", "green"), BAND("SR_B3", "red"), BAND("SR_B4", "nir"),
                  BAND("SR_B5", "swir1"), BAND("SR_B7", "swir2"), THERMAL("ST_B6", "thermal"),
                  QUALITY("QA_PIXEL")}},
    [HLS_L30] = {
        HLS, .title = "HLS L30", .choices = {"_HLS_", "_HLS_L30_"}, .marks = {"_HLS_L30_*", "_HLSL30_*"},
        .bands = {BAND("B01", "coastal"), BAND("B02", "blue"), BAND("B03", "green"), BAND("B04", "red"),
                  BAND("B05", "nir"), BAND("B06", "swir1"), BAND("B07", "swir2"), BAND("B09", NULL),
                  THERMAL("B10", "thermal"), THERMAL("B11", NULL), QUALITY("Fmask")}},
    [HLS_S30] = {
        HLS, .title = "HLS S30", .choices = {"_HLS_", "_HLS_S30_"}, .marks = {"_HLS_S30_*", "_HLSS30_*"},
        .bands = {BAND("B01", "coastal"), BAND("B02", "blue"), BAND("B03", "green"), BAND("B04", "red"),
                  BAND("B05", "rededge1"), BAND("B06", "rededge2"), BAND("B07", "rededge3"),
                  BAND("B08", NULL), BAND("B8A", "nir"), BAND("B09", NULL), BAND("B10", NULL),
                  BAND("B11", "swir1"), BAND("B12", "swir2"), QUALITY("Fmask")}}};

/* Products with like names, whose numbers mean something else. */
static const struct {
    const char *marks[4], *title;
} others[] = {
    {{"_" DATE "_01_T" DIGIT "_*", "_" DATE "_01_RT_*", "_C01_V" TWO_DIGITS "_*"}, "Landsat Collection 1"},
    {{"_L" LETTER "0" DIGIT "_L1" LETTER LETTER "_*"}, "Landsat Level 1"},
    /* The satellite, path and row; the date; the station and version. */
    {{"_L" LETTER TWO_DIGITS TWO_DIGITS TWO_DIGITS DATE LETTER LETTER LETTER TWO_DIGITS "_*"},
     "a Landsat product from before the collections"},
    {{"_L1C_*", "_MSIL1C_*"}, "Sentinel-2 L1C"}};
/* clang-format on */

static const char sensor_choices[] =
    "sentinel2, landsat, landsat4, landsat5, landsat7, landsat8, landsat9, hls, hls-l30 or hls-s30";

/* Names */

typedef struct {
    char text[NAME_MAX + 3];
} name_key;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static name_key key_of(const char *name, size_t length)
{
    name_key key = {"_"};
    char *last = key.text;
    for (size_t i = 0; i < TA_MIN_OF(length, NAME_MAX) && name[i]; i++) {
        const char c = (char)(name[i] >= 'a' && name[i] <= 'z' ? name[i] - 'a' + 'A' : name[i]);
        if (is_digit(c) || (c >= 'A' && c <= 'Z') || (unsigned char)c > 127)
            *++last = c;
        else if (*last != '_')
            *++last = '_';
    }
    if (*last != '_')
        *++last = '_';
    return key;
}

static bool matches(const char *key, const char *pattern)
{
    /* What a range such as [A-Z] holds depends on the locale. */
    const locale_t previous = ta_enter_c_locale();
    const bool fits = fnmatch(pattern, key, 0) == 0;
    ta_leave_c_locale(previous);
    return fits;
}

/* The '_' before the first word from which `pattern` matches, or NULL. */
static const char *find(const char *key, const char *pattern)
{
    for (const char *word = strchr(key, '_'); word; word = strchr(word + 1, '_'))
        if (matches(word, pattern))
            return word;
    return NULL;
}

static const char *find_any(const char *key, const char *const *patterns)
{
    const char *first = NULL;
    for (; *patterns; patterns++) {
        const char *found = find(key, *patterns);
        if (found && (!first || found < first))
            first = found;
    }
    return first;
}

/* Takes `words`, which have a '_' at each end, out of `key`, if they are there. */
static bool cut(name_key *key, const char *words)
{
    char *at = strstr(key->text, words);
    if (!at)
        return false;
    const char *rest = at + strlen(words) - 1;
    memmove(at, rest, strlen(rest) + 1);
    return true;
}

static int number_at(const char *digits, int count)
{
    int number = 0;
    for (int i = 0; i < count; i++)
        number = number * 10 + digits[i] - '0';
    return number;
}

/* The one band that `key` names, or -1. What is left in `*scene` is the same for all of a scene's files. */
static int band_named(const ta_product *product, const name_key *key, name_key *scene)
{
    int found = -1, count = 0;
    *scene = *key;
    for (int i = 0; product->bands[i].code; i++) {
        const ta_product_band *band = &product->bands[i];
        const char *names[] = {band->code, product->files_take_roles ? band->role : NULL, band->common_name};
        bool named = false;
        for (size_t k = 0; k < TA_COUNT_OF(names); k++)
            named |= names[k] && cut(scene, key_of(names[k], NAME_MAX).text);
        found = named ? i : found;
        count += named;
    }
    const char *metres = find(scene->text, METRES);
    if (metres)
        cut(scene, key_of(metres, strlen("_10M")).text);
    return count == 1 ? found : -1;
}

/* A set of products has a bit for each. */
static unsigned products_marked(const char *key)
{
    unsigned set = 0;
    for (int i = 0; i < PRODUCTS; i++)
        set |= (find_any(key, products[i].marks) ? 1U : 0U) << i;
    return set;
}

static const char *other_product(const char *key)
{
    for (size_t i = 0; i < TA_COUNT_OF(others); i++)
        if (find_any(key, others[i].marks))
            return others[i].title;
    return NULL;
}

/* Folders */

typedef struct {
    const char *path;
    name_key key;   /* without the extension */
    int resolution; /* in metres, by its name or its folder's; 0 if they don't say */
    bool is_jpeg2000;
} image_file;

typedef struct {
    ta_flow *flow;
    const char *folder;
    name_key folder_key;
    image_file *images; /* in the order of their paths */
    size_t count, capacity;
    const char *metadata;
    const char *other_path, *other_title; /* the first file of a product that has no preset */
} listing;

/* The folders of ESA's layout, X.SAFE/GRANULE/ANY/IMG_DATA/R10m, are at most this deep. */
enum { SAFE_DEPTH = 4 };

static bool is_safe_folder(const char *key, const char *parent_key)
{
    return matches(key, METRES_FOLDER) || strcmp(key, "_IMG_DATA_") == 0 || strcmp(key, "_GRANULE_") == 0 ||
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
    const name_key kind = key_of(extension, NAME_MAX), whole = key_of(name, NAME_MAX);
    image_file image = {path, key_of(name, (size_t)(extension - name)), 0, strcmp(kind.text, "_JP2_") == 0};
    if ((strstr(whole.text, "_MTD_MSIL2A_XML_") || strstr(whole.text, "_PRODUCT_METADATA_XML_")) &&
        !list->metadata)
        list->metadata = path;
    if (!ta_is_raster_name(extension) && !image.is_jpeg2000 && !strstr(whole.text, "_MTD_MSIL1C_XML_"))
        return;
    const char *other = other_product(image.key.text), *metres = find(image.key.text, METRES);
    if (other && !list->other_path) {
        list->other_path = path;
        list->other_title = other;
    }
    if (metres || matches(folder_key, METRES_FOLDER "*"))
        image.resolution = number_at(metres ? metres + 1 : folder_key + 2, 2);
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
    if (count < 0) {
        ta_flow_fail(list->flow, TA_ERR_IO, "cannot list the scene's folder %s: %s", folder,
                     ta_errno_text(errno).text);
        return;
    }
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        const char *path = name[0] != '.' && ta_flow_ok(list->flow) ? joined(list->flow, folder, name) : NULL;
        const name_key key = key_of(name, NAME_MAX);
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
static name_key pop_name(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    return key_of(slash ? slash + 1 : "", NAME_MAX);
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
    bool named;         /* by more than the bands' codes */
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

static bool narrow_by_option(const listing *list, evidence *known, const char *sensor)
{
    const name_key key = key_of(sensor, NAME_MAX);
    unsigned set = 0;
    for (int i = 0; i < PRODUCTS; i++)
        for (const char *const *choice = products[i].choices; *choice; choice++)
            set |= (strcmp(*choice, key.text) == 0 ? 1U : 0U) << i;
    if (!set)
        return ta_flow_fail(list->flow, TA_ERR_ARGUMENT, "there is no sensor \"%s\": choose %s", sensor,
                            sensor_choices) != NULL;
    known->named = true;
    return narrow(list, known, set, "the sensor that was asked for");
}

static const ta_product *choose_product(const listing *list, const char *sensor)
{
    evidence known = {(1U << PRODUCTS) - 1, NULL, false};
    if (sensor && !narrow_by_option(list, &known, sensor))
        return NULL;
    const char *example = NULL;
    bool has_fmask = false;
    for (const image_file *image = list->images; image && image < list->images + list->count; image++) {
        const unsigned marked = products_marked(image->key.text);
        unsigned set = 0;
        for (int i = 0; i < PRODUCTS; i++)
            set |= (band_named(&products[i], &image->key, &(name_key){""}) >= 0 ? 1U : 0U) << i;
        set &= marked ? marked : ~0U;
        if (!set)
            continue;
        if (!narrow(list, &known, set, image->path))
            return NULL;
        example = example ? example : image->path;
        known.named |= marked != 0;
        has_fmask |= strstr(image->key.text, "_FMASK_") != NULL;
    }
    if (!example)
        return refuse_no_bands(list);
    if (list->other_path && strstr(key_of(strrchr(list->other_path, '/'), NAME_MAX).text, "_MSIL1C_XML_"))
        return refuse_other(list, list->other_path, list->other_title);

    /* A folder's name is weaker evidence, since it is so often the user's own. */
    const char *other = other_product(list->folder_key.text);
    if (other && !sensor && !list->metadata && (!known.named || known.possible == 1U << SENTINEL2))
        return refuse_other(list, list->folder, other);
    const unsigned hinted = list->metadata ? 1U << SENTINEL2 : products_marked(list->folder_key.text);
    if (hinted && (!known.named || (known.possible & hinted))) {
        if (!narrow(list, &known, hinted, list->metadata ? list->metadata : list->folder))
            return NULL;
        known.named = true;
    }
    /* HLS has Sentinel-2's codes, so they alone don't stand for it. */
    if (!known.named && !has_fmask && !(known.possible & 1U << HLS_L30))
        known.possible &= ~(1U << HLS_S30);
    if (__builtin_popcount(known.possible) != 1)
        return ta_flow_fail(
            list->flow, TA_ERR_MISMATCH,
            "names such as %s don't tell which product this is, and band numbers differ between "
            "products. Give the sensor: sentinel2, landsat4 to landsat9, hls-l30 or hls-s30",
            example);
    const ta_product *product = &products[__builtin_ctz(known.possible)];
    if (!known.named)
        ta_flow_notice(list->flow, "%s: assuming the sensor %s, from the bands' names alone", list->folder,
                       product->sensor);
    return product;
}

/* The bands */

/* A TIFF comes before JPEG 2000, and then the finest. */
static bool choose_files(const listing *list, const ta_product *product, const image_file **chosen,
                         const image_file **first)
{
    name_key first_scene = {""}, scene;
    for (size_t i = 0; i < list->count; i++) {
        const image_file *image = &list->images[i];
        const int band = band_named(product, &image->key, &scene);
        const unsigned marked = products_marked(image->key.text);
        if (band < 0 || (marked && !(marked & 1U << (product - products))))
            continue;
        const image_file *rival = chosen[band];
        if (image->is_jpeg2000) {
            chosen[band] = rival ? rival : image;
            continue;
        }
        rival = rival && !rival->is_jpeg2000 ? rival : NULL;
        if (!*first) {
            *first = image;
            first_scene = scene;
        }
        if (strcmp(scene.text, first_scene.text) != 0)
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
static const char *title_of(const listing *list, const ta_product *product, const image_file *image)
{
    if (!product->satellites)
        return product->title;
    const char *id = find_any(image->key.text, product->marks);
    id = id ? id : find_any(list->folder_key.text, product->marks);
    char title[64];
    if (id)
        ta_format(title, sizeof title, "Landsat %c %s", id[strlen("_LC0")], product->title);
    else
        ta_format(title, sizeof title, "Landsat %s %s", product->satellites, product->title);
    return ta_flow_copy_text(list->flow, title);
}

static void describe(const listing *list, const char *sensor, ta_scene_files *out)
{
    static const char convert[] = "is JPEG 2000, which is not read. Convert each band that you need: "
                                  "gdal_translate -of COG NAME.jp2 NAME.tif";
    const image_file *chosen[TA_MAX_SCENE_BANDS] = {0}, *first = NULL;
    const char *unconverted = NULL;
    if (!(out->product = choose_product(list, sensor)) || !choose_files(list, out->product, chosen, &first))
        return;
    for (int band = 0; band < TA_MAX_SCENE_BANDS; band++)
        if (chosen[band] && !chosen[band]->is_jpeg2000)
            out->paths[band] = chosen[band]->path;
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
    out->title = title_of(list, out->product, first);
    out->metadata = out->product->offset_varies ? list->metadata : NULL;
    out->date = ta_date_in_path(first->key.text);
    out->dated_file = out->date.year ? first->path : NULL;
    out->date = out->date.year ? out->date : ta_date_in_path(list->folder_key.text);
}

bool ta_find_scene_files(ta_flow *flow, const char *folder, const char *sensor, ta_scene_files *out)
{
    listing list = {.flow = flow, .folder = folder};
    *out = (ta_scene_files){0};
    list_folder(&list, folder, "", 0);
    look_upwards(&list);
    if (ta_flow_ok(flow))
        describe(&list, sensor, out);
    free(list.images);
    return ta_flow_ok(flow);
}

#include "catalog/scene_listing.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include <tilealg/raster.h>

#include "base/memory.h"
#include "base/text.h"
#include "catalog/scene_groups.h"
#include "io/url.h"
#include "layer/date.h"
#include "open/open.h"
#include "raster/archives.h"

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

static const char *name_in(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/* Of the folder that holds what `path` names, `levels` up. */
static ta_name_key key_above(const char *path, int levels)
{
    const char *end = path + strlen(path), *start = name_in(path);
    for (; levels > 0; levels--) {
        end = start = start > path ? start - 1 : path;
        while (start > path && start[-1] != '/')
            start--;
    }
    return ta_key_of(start, (size_t)(end - start));
}

static bool is_metadata(const char *name)
{
    const ta_name_key key = ta_key_of(name, NAME_MAX);
    return ta_same_word(strrchr(name, '.'), ".xml") &&
           (strstr(key.text, "_MTD_MSIL2A_XML_") || strstr(key.text, "_MTD_MSIL1C_XML_") ||
            strstr(key.text, "_PRODUCT_METADATA_XML_"));
}

static void add_file(ta_scene_listing *list, const char *path, const char *name, const char *folder_key)
{
    const char *extension = strrchr(name, '.') ? strrchr(name, '.') : name;
    ta_image_file image = {path, ta_key_of(name, (size_t)(extension - name)), 0,
                           ta_same_word(extension, ".jp2")};
    const bool is_level1c = strstr(image.key.text, "_MTD_MSIL1C_") != NULL;
    if (is_metadata(name) && (!list->metadata || (list->is_level1c && !is_level1c))) {
        list->metadata = path;
        list->is_level1c = is_level1c;
    }
    if (strstr(image.key.text, "_MTL_") && ta_products_named(image.key.text) && !list->landsat_text) {
        list->landsat_text = path;
        list->landsat_key = image.key;
    }
    if (!ta_is_band_extension(extension))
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

/* Folders */

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static void list_folder(ta_scene_listing *list, const char *folder, const char *folder_key, int depth)
{
    struct dirent **entries;
    const int count = scandir(folder, &entries, NULL, by_name);
    if (count < 0) {
        ta_flow_fail(list->flow, TA_ERR_IO, "cannot list the scene's %s %s: %s",
                     ta_is_archive_name(folder) ? "archive" : "folder", folder, ta_errno_text(errno).text);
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

static void look_for_metadata(ta_scene_listing *list, const char *folder)
{
    static const char *const names[] = {"MTD_MSIL2A.xml", "MTD_MSIL1C.xml"};
    for (size_t i = 0; i < TA_COUNT_OF(names) && !list->metadata; i++) {
        const char *path = joined(list->flow, folder, names[i]);
        if (path && ta_file_exists(list->flow, path))
            add_file(list, path, names[i], "");
    }
}

/* From a folder inside ESA's layout, the metadata and the product's name are further up. */
static void look_upwards(ta_scene_listing *list, const char *folder)
{
    char path[PATH_MAX], parent[PATH_MAX];
    if (!realpath(folder, path))
        return;
    for (int level = 0;; level++) {
        list->folder_key = pop_name(path);
        memcpy(parent, path, strlen(path) + 1);
        if (level == SAFE_DEPTH || !is_safe_folder(list->folder_key.text, pop_name(parent).text))
            return;
        look_for_metadata(list, path);
    }
}

/* Archives */

/* Cuts `folder` down to one that holds `name` too. Its path ends with a slash, or is empty. */
static void narrow_to_shared(char *folder, const char *name)
{
    size_t length = 0;
    while (folder[length] && folder[length] == name[length])
        length++;
    while (length > 0 && folder[length - 1] != '/')
        length--;
    folder[length] = '\0';
}

/* The deepest folder with all the rasters and metadata that are under `asked`. */
static void find_root(const ta_archive *archive, const char *asked, char root[PATH_MAX])
{
    bool found = false;
    ta_format(root, PATH_MAX, "%s", asked);
    for (size_t i = 0; i < archive->count; i++) {
        const char *name = archive->members[i].name;
        if (strncmp(name, asked, strlen(asked)) != 0 ||
            !(ta_is_band_extension(strrchr(name, '.')) || is_metadata(name_in(name))))
            continue;
        if (!found)
            ta_format(root, PATH_MAX, "%s", name);
        found = true;
        narrow_to_shared(root, name);
    }
}

/* Whether each folder from the root down to the file is one of ESA's. */
static bool is_in_layout(const char *name, size_t root_length)
{
    int level = 0;
    for (const char *slash = strchr(name + root_length, '/'); slash; slash = strchr(slash + 1, '/'))
        if (++level > SAFE_DEPTH ||
            !is_safe_folder(key_above(name, level).text, key_above(name, level + 1).text))
            return false;
    return true;
}

static void list_archive(ta_scene_listing *list, const ta_archive_place *place)
{
    const ta_archive *archive = place->archive;
    char asked[PATH_MAX], root[PATH_MAX];
    ta_format(asked, sizeof asked, "%s%s", place->inside, *place->inside ? "/" : "");
    find_root(archive, asked, root);
    for (size_t i = 0; i < archive->count && ta_flow_ok(list->flow); i++) {
        const char *name = archive->members[i].name, *path;
        if (strncmp(name, root, strlen(root)) == 0 && is_in_layout(name, strlen(root)) &&
            (path = ta_path_of_member(list->flow, archive, name)))
            add_file(list, path, name_in(name), key_above(name, 1).text);
    }
    while (*root && is_safe_folder(key_above(root, 1).text, key_above(root, 2).text)) {
        root[strlen(root) - 1] = '\0';
        narrow_to_shared(root, root);
    }
    const char *top = ta_path_of_member(list->flow, archive, root);
    if (top)
        look_for_metadata(list, top);
    list->folder_key = key_above(root, 1);
    if (!ta_products_named(list->folder_key.text))
        list->folder_key = key_above(archive->input->name, 0);
}

/* Single files */

/* In a flat folder it may be any scene's, so a date in its name must be the band's. */
static void look_beside(ta_scene_listing *list, const char *folder)
{
    const ta_date own = ta_find_date(list->images[0].key.text).date;
    struct dirent **entries;
    const int count = scandir(folder, &entries, NULL, by_name);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name, *path;
        if (!list->metadata && ta_same_word(strrchr(name, '.'), ".xml") && is_metadata(name)) {
            const ta_date named = ta_find_date(name).date;
            if ((!named.year || ta_date_to_days(named) == ta_date_to_days(own)) &&
                (path = joined(list->flow, folder, name)))
                add_file(list, path, name, "");
        }
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
    list->is_among_others = list->metadata != NULL;
}

static void list_files(ta_scene_listing *list, char *const *paths, size_t count)
{
    for (size_t i = 0; i < count && ta_flow_ok(list->flow); i++) {
        const char *path = ta_flow_copy_text(list->flow, paths[i]);
        if (path)
            add_file(list, path, name_in(path), key_above(path, 1).text);
        list->lone_file = count == 1 ? path : NULL;
    }
    if (!list->images || ta_is_url(paths[0]))
        return;
    char folder[PATH_MAX];
    ta_format(folder, sizeof folder, "%.*s.", (int)(name_in(paths[0]) - paths[0]), paths[0]);
    const unsigned marked = ta_products_named(list->images[0].key.text);
    if (!marked || marked == 1U << TA_SENTINEL2)
        look_beside(list, folder);
    look_upwards(list, folder);
}

/* Any of them */

static void list_path(ta_scene_listing *list, const char *source)
{
    ta_archive_place place;
    struct stat status;
    ta_error err;
    char *file = ta_flow_copy_text(list->flow, source);
    if (!file || !ta_flow_accept(list->flow, ta_find_archive(list->flow, source, &place, &err), &err))
        return;
    if (place.archive && !ta_archive_find(place.archive, place.inside)) {
        list_archive(list, &place);
        list->lone_file = list->count == 1 ? list->images[0].path : NULL;
    } else if (place.archive) {
        list->lone_file = ta_path_of_member(list->flow, place.archive, place.inside);
    } else if (ta_is_url(source)) {
        list->lone_file = list->folder;
        if (strcmp(source, list->folder) != 0 || !ta_is_raster_name(strrchr(source, '.')))
            ta_flow_fail(
                list->flow, TA_ERR_UNSUPPORTED,
                "%s cannot be listed: a scene at a URL is a .zip or .tar, or one raster with no query. "
                "Name other bands one by one, or use STAC",
                list->folder);
    } else if (stat(source, &status) == 0 && !S_ISDIR(status.st_mode) && is_metadata(name_in(source))) {
        memcpy((char *)name_in(file), ".", sizeof ".");
        list_path(list, file);
    } else if (stat(source, &status) == 0 && !S_ISDIR(status.st_mode)) {
        list_files(list, &file, 1);
    } else {
        list_folder(list, source, "", 0);
        look_upwards(list, source);
    }
}

static void list_glob(ta_scene_listing *list, const char *pattern)
{
    glob_t found = {0};
    const char **scenes = NULL;
    const int result = glob(pattern, GLOB_BRACE | GLOB_TILDE | GLOB_MARK, NULL, &found);
    const int count =
        result == 0 ? ta_group_by_scene(list->flow, found.gl_pathv, found.gl_pathc, &scenes) : 0;
    if (count > 1)
        ta_flow_fail(list->flow, TA_ERR_ARGUMENT,
                     "'%s' is a glob of %d scenes, but this takes one, such as '%s'", pattern, count,
                     scenes[0]);
    else if (count == 0)
        ta_flow_fail(list->flow, result == GLOB_NOSPACE ? TA_ERR_MEMORY : TA_ERR_ARGUMENT,
                     "'%s' is a glob that matches no folder, archive or raster", pattern);
    else if (ta_file_exists(NULL, scenes[0]))
        list_path(list, scenes[0]);
    else
        list_files(list, found.gl_pathv, found.gl_pathc);
    globfree(&found);
}

ta_scene_listing ta_list_scene(ta_flow *flow, const char *source)
{
    ta_member_path split;
    const bool is_archive = ta_split_member_path(source, &split);
    const char *whole = is_archive ? split.archive : source;
    ta_scene_listing list = {
        flow, .folder = ta_flow_copy_text(flow, ta_is_url(whole) ? ta_url_shown(whole).text : source)};
    if (!is_archive && !ta_is_url(source) && strpbrk(source, "*?[{") && !ta_file_exists(NULL, source))
        list_glob(&list, source);
    else if (ta_flow_ok(flow))
        list_path(&list, source);
    return list;
}

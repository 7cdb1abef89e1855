#include "catalog/scene_groups.h"

#include <string.h>

#include <tilealg/raster.h>

#include "base/memory.h"
#include "base/text.h"
#include "catalog/scene_names.h"
#include "io/member.h"

typedef enum { IGNORED, WHOLE, BAND, OTHER_RASTER } path_kind;

typedef struct {
    const char *path;
    size_t position;
    path_kind kind;
    char *scene; /* what the bands of one scene share */
} match;

static const char *name_in(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static ta_name_key key_of_file(const char *path)
{
    const char *name = name_in(path), *dot = strrchr(name, '.');
    return ta_key_of(name, dot ? (size_t)(dot - name) : NAME_MAX);
}

/* The length of its folder's path. R10m and R20m are one. */
static int folder_length(const char *path)
{
    const char *name = name_in(path), *folder = name > path ? name - 1 : name;
    while (folder > path && folder[-1] != '/')
        folder--;
    return (int)((ta_is_resolution_folder(ta_key_of(folder, (size_t)(name - folder)).text) ? folder : name) -
                 path);
}

static path_kind classify(const char *path, ta_name_key *scene)
{
    if (!*name_in(path) || ta_is_archive_name(path))
        return WHOLE;
    if (!ta_is_band_extension(strrchr(name_in(path), '.')))
        return IGNORED;
    const ta_name_key key = key_of_file(path);
    const unsigned marked = ta_products_named(key.text);
    for (int i = 0; i < TA_PRODUCTS; i++) {
        const ta_named_band found = ta_band_named(&ta_products[i], key.text);
        *scene = found.scene;
        if (found.band >= 0 && (!marked || marked & 1U << i))
            return BAND;
    }
    return OTHER_RASTER;
}

static int by_scene(const void *a, const void *b)
{
    const match *p = a, *q = b;
    const int order = strcmp(p->scene ? p->scene : "", q->scene ? q->scene : "");
    return order ? order : (p->position > q->position) - (p->position < q->position);
}

/* With no backslashes, which a table of scenes takes for slashes. Brackets don't hide braces or commas. */
static char *put_escaped(char *to, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        const bool is_wild = strchr("*?[~", text[i]) != NULL;
        if (is_wild)
            *to++ = '[';
        *to++ = (char)(strchr("\\{},", text[i]) ? '?' : text[i]);
        if (is_wild)
            *to++ = ']';
    }
    return to;
}

/* For two or more. The braces hold whole words. */
static const char *pattern_of(ta_flow *flow, const match *files, size_t count)
{
    const char *first = files[0].path, *end = first + strlen(first);
    size_t prefix = strlen(first), suffix = prefix, shortest = prefix, size = sizeof "{}";
    for (size_t i = 0; i < count; i++) {
        const size_t length = strlen(files[i].path);
        while (strncmp(files[i].path, first, prefix) != 0)
            prefix--;
        while (suffix > length || strcmp(files[i].path + length - suffix, end - suffix) != 0)
            suffix--;
        shortest = TA_MIN_OF(shortest, length);
        size += 3 * length + 1;
    }
    while (prefix > 0 && !strchr("/_.", first[prefix - 1]))
        prefix--;
    while (suffix > 0 && (prefix + suffix > shortest || !strchr("_.", *(end - suffix))))
        suffix--;
    char *pattern = ta_flow_alloc(flow, size, 1);
    if (!pattern)
        return NULL;
    char *to = put_escaped(pattern, first, prefix);
    for (size_t i = 0; i < count; i++) {
        *to++ = i ? ',' : '{';
        to = put_escaped(to, files[i].path + prefix, strlen(files[i].path) - prefix - suffix);
    }
    *to++ = '}';
    put_escaped(to, end - suffix, suffix);
    return pattern;
}

/* Puts each scene's source at the position of its first path. */
static void name_scenes(ta_flow *flow, const match *matches, size_t count, const char **sources)
{
    const bool has_bands = matches[count - 1].kind == BAND;
    const char *stranger = NULL;
    for (size_t i = 0, next; i < count; i = next) {
        const match *first = &matches[i];
        next = i + 1;
        while (first->scene && next < count && strcmp(matches[next].scene, first->scene) == 0)
            next++;
        if (next > i + 1)
            sources[first->position] = pattern_of(flow, first, next - i);
        else if (first->kind != IGNORED && !(first->kind == OTHER_RASTER && has_bands))
            sources[first->position] = ta_flow_copy_text(flow, first->path);
        /* Products have other rasters, such as angles. */
        else if (first->kind == OTHER_RASTER && !stranger &&
                 !ta_products_named(key_of_file(first->path).text))
            stranger = first->path;
    }
    if (stranger)
        ta_flow_notice(flow, "leaving out files such as %s, whose name is not that of a band", stranger);
}

int ta_group_by_scene(ta_flow *flow, char *const *paths, size_t count, const char ***out)
{
    ta_error err;
    ta_arena arena = {0};
    match *matches = TA_ARENA_NEW(&arena, match, count, &err);
    for (size_t i = 0; i < count && !arena.failed; i++) {
        ta_name_key scene = {""};
        matches[i] = (match){paths[i], i, .kind = classify(paths[i], &scene)};
        const size_t size = strlen(paths[i]) + strlen(scene.text) + 1;
        if (matches[i].kind == BAND && (matches[i].scene = ta_arena_alloc(&arena, size, 1, &err)))
            ta_format(matches[i].scene, size, "%.*s%s", folder_length(paths[i]), paths[i], scene.text);
    }
    const char **sources = *out = ta_flow_alloc(flow, count, sizeof *sources);
    if (ta_flow_accept(flow, arena.failed ? TA_ERR_MEMORY : TA_OK, &err) && count > 0) {
        qsort(matches, count, sizeof *matches, by_scene);
        name_scenes(flow, matches, count, sources);
    }
    ta_arena_free(&arena);
    int scenes = 0;
    for (size_t i = 0; i < count && ta_flow_ok(flow); i++)
        if (sources[i])
            sources[scenes++] = sources[i];
    return scenes;
}

/* Scenes from globs: the files of each name, paired in sorted order. */
#include <ctype.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cli/scenes.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"

/* The files of one name, or with no name the scenes' folders. */
typedef struct {
    const char *name;
    const char **sources;
    int count;
    bool has_glob;
    size_t prefix, suffix; /* the lengths of what all its paths share */
} column;

static bool is_sidecar(const char *path)
{
    static const char *const endings[] = {".xml", ".ovr", ".msk", ".tfw", ".wld", ".prj"};
    const char *ending = strrchr(path, '.');
    for (int i = 0; ending && i < KIT_COUNT_OF(endings); i++)
        if (strcasecmp(ending, endings[i]) == 0)
            return true;
    return false;
}

static void add_source(kit_job *job, column *files, const char *source)
{
    if (files->count == CLI_MAX_SCENES) {
        kit_fail(job, "there are more than the limit of %d scenes", CLI_MAX_SCENES);
        return;
    }
    files->sources = kit_with_room(job, files->sources, files->count, sizeof source);
    files->sources[files->count++] = source;
}

static int compare_paths(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static void add_matches(kit_job *job, column *files, const char *source)
{
    char *pattern = kit_format(job, "%s", source), *colon = files->name ? strrchr(pattern, ':') : NULL;
    const char *band =
        colon && !strpbrk(colon, "/.*") && access(pattern, F_OK) != 0 ? source + (colon - pattern) : "";
    pattern[strlen(source) - strlen(band)] = '\0';
    if (access(pattern, F_OK) == 0 || !strpbrk(pattern, "*?[{~")) {
        add_source(job, files, source);
        return;
    }
    glob_t found = {0};
    const int before = files->count;
    if (glob(pattern, GLOB_BRACE | GLOB_TILDE | GLOB_NOSORT | GLOB_MARK, NULL, &found) == 0)
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_paths);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        const bool is_folder = path[strlen(path) - 1] == '/';
        if (files->name ? !is_folder && !is_sidecar(path) : is_folder)
            add_source(job, files, kit_format(job, "%s%s", path, band));
    }
    globfree(&found);
    files->has_glob = true;
    if (files->count == before)
        kit_fail(job, "%s matches no %s", kit_quoted(job, pattern), files->name ? "file" : "folder");
}

static ta_date date_of(const column *files, int scene)
{
    return scene < files->count ? ta_date_in_path(files->sources[scene]) : (ta_date){0};
}

/* No date if they have none, and a year of -1 if they differ. */
static ta_date common_date(const column *columns, int count, int scene)
{
    ta_date common = {0};
    for (const column *files = columns; files < columns + count; files++) {
        const ta_date date = date_of(files, scene);
        if (scene >= files->count ||
            (date.year && common.year && ta_date_to_days(date) != ta_date_to_days(common)))
            return (ta_date){.year = -1};
        common = date.year ? date : common;
    }
    return common;
}

static void find_shared_ends(column *files)
{
    const char *first = files->sources[0], *end = first + strlen(first);
    size_t prefix = strlen(first), suffix = prefix;
    for (int i = 1; i < files->count; i++) {
        const char *path = files->sources[i];
        const size_t length = strlen(path);
        while (strncmp(path, first, prefix) != 0)
            prefix--;
        while (suffix > length || strcmp(path + length - suffix, end - suffix) != 0)
            suffix--;
    }
    while (prefix > 0 && isdigit((unsigned char)first[prefix - 1]))
        prefix--;
    while (suffix > 0 && isdigit((unsigned char)*(end - suffix)))
        suffix--;
    files->prefix = prefix;
    files->suffix = suffix;
}

/* Whether the parts that tell two files from the others of their globs are the same. */
static bool are_namesakes(const column *a, int i, const column *b, int k)
{
    const ptrdiff_t length = (ptrdiff_t)strlen(a->sources[i]) - (ptrdiff_t)(a->prefix + a->suffix);
    return length > 0 && strlen(b->sources[k]) == b->prefix + (size_t)length + b->suffix &&
           memcmp(a->sources[i] + a->prefix, b->sources[k] + b->prefix, (size_t)length) == 0;
}

/* Where each glob lacks another tile or month, counts and dates agree, and the pairs slip. Returns the first
 * scene whose file has its namesake in another, or -1. */
static int find_slip(column *a, column *b)
{
    if (!a->has_glob || !b->has_glob || a->count != b->count || a->count < 2)
        return -1;
    find_shared_ends(a);
    find_shared_ends(b);
    int scene = 0;
    while (scene < a->count && are_namesakes(a, scene, b, scene))
        scene++;
    for (int other = scene + 1; other < a->count; other++)
        if (are_namesakes(a, scene, b, other) || are_namesakes(a, other, b, scene))
            return scene;
    return -1;
}

static void refuse_pairs(kit_job *job, const column *columns, int count, int wrong, int most)
{
    const char *counts = NULL, *pairs = NULL;
    bool equally_many = true;
    for (const column *files = columns; files < columns + count; files++) {
        counts = kit_join(job, counts, ", ",
                          kit_format(job, "%s has %d", files->name ? files->name : "--scene", files->count));
        equally_many &= files->count == most;
    }
    for (int scene = wrong > 2 ? wrong - 2 : 0; scene < most && scene <= wrong + 2; scene++) {
        pairs = kit_join(job, pairs, "\n", kit_format(job, "%s %d:", scene == wrong ? ">" : " ", scene + 1));
        for (const column *files = columns; files < columns + count; files++)
            pairs = kit_join(job, pairs, "  ", scene < files->count ? files->sources[scene] : "(none)");
    }
    kit_fail(job,
             "%s. In sorted order they pair as:\n%s\nNarrow the globs, or list the scenes in a table for "
             "--scenes.",
             equally_many ? "files of different dates or places would be paired"
                          : kit_format(job, "the inputs differ in their number of files: %s", counts),
             pairs);
}

static cli_scene_list pair_up(kit_job *job, column *columns, int count)
{
    cli_scene_list list = {.names = kit_alloc(job, (size_t)count, sizeof(const char *))};
    for (const column *files = columns; files < columns + count; files++) {
        list.count = files->count > list.count ? files->count : list.count;
        if (files->name)
            list.names[list.name_count++] = files->name;
    }
    list.scenes = kit_alloc(job, (size_t)list.count, sizeof *list.scenes);
    for (int i = 0; i < list.count && kit_ok(job); i++) {
        cli_scene *scene = &list.scenes[i];
        *scene = (cli_scene){.sources = kit_alloc(job, (size_t)count, sizeof(const char *)),
                             .date = common_date(columns, count, i)};
        if (scene->date.year < 0)
            refuse_pairs(job, columns, count, i, list.count);
        for (int k = 0, next = 0; k < count && scene->date.year >= 0; k++)
            *(columns[k].name ? &scene->sources[next++] : &scene->folder) = columns[k].sources[i];
    }
    for (int k = 1; k < count && kit_ok(job); k++) {
        const int wrong = find_slip(&columns[k - 1], &columns[k]);
        if (wrong >= 0)
            refuse_pairs(job, columns, count, wrong, list.count);
    }
    return list;
}

cli_scene_list cli_scenes_of_globs(kit_job *job, int first, cli_inputs *shared)
{
    column *columns = kit_alloc(job, (size_t)job->operand_count + 1, sizeof *columns);
    const char *folder;
    for (int position = 0; (folder = kit_next(job, cli_scene_option(), &position));)
        add_matches(job, columns, folder);
    int count = columns->count > 0;
    bool any_series = count > 0 || kit_given(job, cli_series_options.options);
    for (int i = first; i < job->operand_count && cli_check_named(job, job->operands[i]); i++) {
        const char *source = job->operands[i], *name = kit_take_until(job, &source, '=');
        column *files = columns;
        while (files < columns + count && !(files->name && strcmp(files->name, name) == 0))
            files++;
        count += files == columns + count;
        files->name = name;
        add_matches(job, files, source);
        any_series |= files->has_glob || files->count > 1;
    }
    int kept = 0;
    for (int k = 0; k < count && kit_ok(job); k++)
        if (any_series && columns[k].name && !columns[k].has_glob && columns[k].count == 1)
            cli_add_file(job, shared, columns[k].name, columns[k].sources[0]);
        else
            columns[kept++] = columns[k];
    return pair_up(job, columns, kept);
}

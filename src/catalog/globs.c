/* Scenes from globs: the files of each name, paired in sorted order. */
#include <glob.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "catalog/arrays.h"
#include "catalog/list.h"
#include "catalog/scene_groups.h"
#include "catalog/steps.h"
#include "io/member.h"
#include "io/url.h"
#include "layer/date.h"

/* The files of one name, or with no name the scenes' folders. */
typedef struct {
    const char *name;
    const char **sources;
    int count;
    bool has_glob;
    size_t prefix, suffix; /* the lengths of what all its paths share */
} column;

/* Matching */

static bool is_sidecar(const char *path)
{
    static const char *const endings[] = {".xml", ".ovr", ".msk", ".tfw", ".wld", ".prj"};
    for (size_t i = 0; i < TA_COUNT_OF(endings); i++)
        if (ta_same_word(strrchr(path, '.'), endings[i]))
            return true;
    return false;
}

static void add_source(ta_flow *flow, column *files, const char *path, const char *band)
{
    if (files->count == TA_MAX_SCENES)
        ta_flow_fail(flow, TA_ERR_LIMIT, "there are more than the limit of %d scenes", TA_MAX_SCENES);
    const size_t size = strlen(path) + strlen(band) + 1;
    char *source = ta_flow_ok(flow) ? ta_flow_alloc(flow, size, 1) : NULL;
    if (!source)
        return;
    ta_format(source, size, "%s%s", path, band);
    ta_flow_append(flow, &files->sources, &files->count, &source, sizeof source);
}

static int compare_paths(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* A dot is part of a file's name, unless it is in a value, as in ":depth=0.5". */
static bool is_selector(const char *text)
{
    return !strpbrk(text, "/*") && text[strcspn(text, ".=")] != '.';
}

/* In "*.tar/SR_B4.TIF" only the archives are matched. Returns the length that is left. */
static size_t cut_after_archive(char *pattern)
{
    for (char *slash = strchr(pattern, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (ta_is_archive_name(pattern) && !strpbrk(slash + 1, "*?[{"))
            break;
        *slash = '/';
    }
    return strlen(pattern);
}

static void add_matches(ta_flow *flow, column *files, const char *source)
{
    if (ta_is_url(source)) {
        add_source(flow, files, source, "");
        return;
    }
    const char *colon = files->name ? strrchr(source, ':') : NULL;
    const char *earlier = colon ? memrchr(source, ':', (size_t)(colon - source)) : NULL;
    if (earlier && is_selector(earlier))
        colon = earlier; /* a variable, and then its band */
    const char *band = colon && is_selector(colon) && access(source, F_OK) != 0 ? colon : "";
    char *pattern = ta_flow_copy_text(flow, source);
    if (!pattern)
        return;
    pattern[strlen(source) - strlen(band)] = '\0';
    ta_member_path member;
    if (access(pattern, F_OK) == 0 || !strpbrk(pattern, "*?[{~") || ta_split_member_path(pattern, &member)) {
        add_source(flow, files, pattern, band);
        return;
    }
    if (files->name)
        band = source + cut_after_archive(pattern);
    glob_t found = {0};
    const int before = files->count;
    const int result = glob(pattern, GLOB_BRACE | GLOB_TILDE | GLOB_NOSORT | GLOB_MARK, NULL, &found);
    if (result == 0)
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_paths);
    else if (result == GLOB_NOSPACE)
        ta_flow_fail(flow, TA_ERR_MEMORY, "out of memory for the matches of '%s'", pattern);
    const char **scenes = NULL;
    const int count =
        result == 0 && !files->name ? ta_group_by_scene(flow, found.gl_pathv, found.gl_pathc, &scenes) : 0;
    for (int i = 0; i < count; i++)
        add_source(flow, files, scenes[i], "");
    for (size_t i = 0; result == 0 && files->name && i < found.gl_pathc; i++) {
        char *path = found.gl_pathv[i];
        if (ta_same_word(strrchr(path, '.'), ".zarr/"))
            path[strlen(path) - 1] = '\0';
        const bool is_folder = path[strlen(path) - 1] == '/';
        if (!is_folder && !is_sidecar(path))
            add_source(flow, files, path, band);
    }
    globfree(&found);
    files->has_glob = true;
    if (files->count == before)
        ta_flow_fail(flow, TA_ERR_IO, "'%s' matches no %s", pattern,
                     files->name ? "file" : "folder, archive or raster");
}

/* Checking the pairs */

static ta_named_date date_of(const char *source)
{
    return ta_find_date(ta_url_path(source).text);
}

static bool differ(ta_named_date a, ta_named_date b)
{
    return a.date.year && b.date.year && a.period == b.period &&
           ta_date_to_days(a.date) != ta_date_to_days(b.date);
}

static bool spans_dates(const column *files)
{
    return differ(date_of(files->sources[0]), date_of(files->sources[files->count - 1]));
}

/*
 * False if a column lacks the scene, or their days differ. `*common` is the first of the most exact dates, or
 * zero. Months and years may differ by design, as where one year is compared with the last.
 */
static bool find_common_date(const column *columns, int count, int scene, ta_date *common, int *odd_column)
{
    ta_named_date best = {0};
    for (int k = 0; k < count; k++) {
        if (scene >= columns[k].count)
            return false;
        const ta_named_date found = date_of(columns[k].sources[scene]);
        if (differ(found, best) && found.period == TA_PERIOD_DAY)
            return false;
        if (differ(found, best) && spans_dates(&columns[k]))
            *odd_column = k;
        if (found.date.year && (!best.date.year || found.period < best.period))
            best = found;
    }
    *common = best.date;
    return true;
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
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
    while (prefix > 0 && is_digit(first[prefix - 1]))
        prefix--;
    while (suffix > 0 && is_digit(*(end - suffix)))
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

__attribute__((format(printf, 2, 3))) static void say(ta_error *err, const char *format, ...)
{
    const size_t used = strlen(err->message);
    va_list args;
    va_start(args, format);
    ta_vformat(err->message + used, sizeof err->message - used, format, args);
    va_end(args);
}

static void say_pair(ta_error *err, const column *columns, int count, int scene, bool is_wrong)
{
    say(err, "\n%s %d:", is_wrong ? ">" : " ", scene + 1);
    for (const column *files = columns; files < columns + count; files++)
        say(err, "  %s", scene < files->count ? files->sources[scene] : "(none)");
}

static void refuse_pairs(ta_flow *flow, const column *columns, int count, int wrong, int most)
{
    enum { NEIGHBOURS = 2 };
    bool equally_many = true;
    for (int k = 0; k < count; k++)
        equally_many &= columns[k].count == most;
    ta_error cause = {TA_ERR_MISMATCH, ""};
    if (equally_many) {
        say(&cause, "files of different dates or places would be paired");
    } else {
        say(&cause, "the inputs differ in their number of files: ");
        for (int k = 0; k < count; k++)
            say(&cause, "%s%s has %d", k ? ", " : "",
                columns[k].name ? columns[k].name : "the list of folders", columns[k].count);
    }
    say(&cause, ". In sorted order they pair as:");
    /* Long paths leave room for fewer neighbours. */
    ta_error whole = cause;
    for (int reach = NEIGHBOURS; reach >= 0; reach--) {
        whole = cause;
        for (int scene = TA_MAX_OF(wrong - reach, 0); scene < most && scene <= wrong + reach; scene++)
            say_pair(&whole, columns, count, scene, scene == wrong);
        if (strlen(whole.message) + 1 < sizeof whole.message)
            break;
    }
    ta_flow_accept(flow, whole.status, &whole);
}

/* Adding them */

static void add_source_as_asset(ta_scene_list *list, int scene, const char *name, const char *source)
{
    ta_scene_list_add_asset(list, scene, TA_OPTIONS(ta_asset, .name = name, .source = source));
}

static void pair_up(ta_scene_list *list, column *columns, int count)
{
    int most = 0;
    bool warned = false;
    for (int k = 0; k < count; k++)
        most = TA_MAX_OF(most, columns[k].count);
    for (int i = 0; i < most && ta_flow_ok(list->flow); i++) {
        ta_scene_entry entry = {sizeof entry, .date_is_guess = true};
        int odd = -1;
        if (!find_common_date(columns, count, i, &entry.date, &odd)) {
            refuse_pairs(list->flow, columns, count, i, most);
            return;
        }
        if (odd >= 0 && !warned)
            ta_flow_warn(
                list->flow,
                "%s is paired with files of another month or year, such as %s. Narrow the globs or, if "
                "that is meant, list the scenes in a table",
                columns[odd].sources[i], columns[0].sources[i]);
        warned |= odd >= 0;
        entry.folder = columns[0].name ? NULL : columns[0].sources[i];
        const int scene = ta_scene_list_add(list, &entry);
        for (int k = entry.folder ? 1 : 0; k < count; k++)
            add_source_as_asset(list, scene, columns[k].name, columns[k].sources[i]);
    }
    for (int k = 1; k < count && ta_flow_ok(list->flow); k++) {
        const int wrong = find_slip(&columns[k - 1], &columns[k]);
        if (wrong >= 0)
            refuse_pairs(list->flow, columns, count, wrong, most);
    }
}

/* The folders have the first column. */
static column *column_for(column *columns, int *count, const char *name)
{
    if (!name)
        return columns;
    for (int k = 1; k < *count; k++)
        if (strcmp(columns[k].name, name) == 0)
            return &columns[k];
    columns[*count].name = name;
    return &columns[(*count)++];
}

static bool is_plain_file(const column *files)
{
    return files->name && !files->has_glob && files->count == 1;
}

/* The number of files in the column that makes the scenes: one that has no time axis, if there is any. */
static int leading_count(const column *columns, int count)
{
    int found = 0;
    for (const column *files = columns + count - 1; files >= columns; files--)
        if (files->count > 0 && !is_plain_file(files)) {
            if (!files->name || !ta_may_have_steps(files->sources[0]))
                return files->count;
            found = files->count;
        }
    return found;
}

void ta_scene_list_add_globs(ta_scene_list *list, const ta_glob *globs, int count)
{
    if (!list || !ta_flow_ok(list->flow))
        return;
    ta_flow *flow = list->flow;
    if (count < 0 || (count > 0 && !globs)) {
        ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_scene_list_add_globs needs a list of globs");
        return;
    }
    column *columns = ta_flow_alloc(flow, (size_t)count + 1, sizeof *columns);
    int column_count = 1;
    for (int i = 0; i < count && ta_flow_ok(flow); i++)
        if (globs[i].pattern)
            add_matches(flow, column_for(columns, &column_count, globs[i].name), globs[i].pattern);
        else
            ta_flow_fail(flow, TA_ERR_ARGUMENT, "glob %d has no pattern", i);
    if (!ta_flow_ok(flow))
        return;
    bool has_scenes = list->count > 0;
    for (int k = 0; k < column_count; k++)
        has_scenes |= columns[k].count > 0 && !is_plain_file(&columns[k]);
    const int leading = leading_count(columns, column_count);
    int kept = 0;
    for (const column *files = columns; files < columns + column_count; files++) {
        const bool goes_by_time =
            files->name && files->count != leading && ta_may_have_steps(files->sources[0]);
        const bool is_shared = has_scenes && (is_plain_file(files) || goes_by_time);
        for (int i = 0; is_shared && i < files->count; i++)
            add_source_as_asset(list, TA_EVERY_SCENE, files->name, files->sources[i]);
        if (!is_shared && files->count > 0)
            columns[kept++] = *files;
    }
    pair_up(list, columns, kept);
}

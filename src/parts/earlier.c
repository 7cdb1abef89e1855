/* What earlier runs have left. */
#include <glob.h>
#include <string.h>

#include <tilealg/remote.h>

#include "base/memory.h"
#include "base/text.h"
#include "parts/job.h"

/* The files that are named as parts. */
typedef struct {
    ta_part_store *store;
    ta_arena *arena;
    const char **paths;
    size_t count, capacity;
} listing;

static const char *name_in(const char *path)
{
    return strrchr(path, '/') + 1;
}

static ta_status add_name(const char *name, void *user, ta_error *err)
{
    listing *list = user;
    if (!ta_is_part_name(name))
        return TA_OK;
    TA_TRY(ta_reserve(&list->paths, &list->capacity, list->count + 1, sizeof(const char *), err));
    return (list->paths[list->count++] = ta_part_path(list->store, name, list->arena, err)) ? TA_OK
                                                                                            : TA_ERR_MEMORY;
}

/* A run's first look */

typedef struct {
    const ta_parts_job *job;
    ta_parts_found *found;
    listing list;
    size_t matching;
} search;

static ta_status check_job(const ta_parts_job *job, uint64_t id, const char *path, ta_error *err)
{
    if (job->overwrite || (id && id == job->id))
        return TA_OK;
    return TA_FAIL(err, TA_ERR_MISMATCH,
                   "%s is another job's, and is kept: add --overwrite to replace its result", path);
}

static ta_status take_part(size_t index, ta_bytes head, uint64_t size, void *user, ta_error *err)
{
    const search *s = user;
    ta_parts_found *found = s->found;
    const char *path = s->list.paths[index];
    ta_part_record record;
    ta_part_key key;
    const bool is_ours = ta_read_record(head, name_in(path), &record);
    if (is_ours)
        TA_TRY(check_job(s->job, record.job, path, err));
    if (ta_find_named_part(&s->job->layout, name_in(path), &key)) {
        ta_part *part = ta_found_part(s->job, found, key);
        part->file = is_ours ? TA_OUR_FILE : TA_FOREIGN_FILE;
        if (is_ours && record.size == size)
            part->fingerprint = record.fingerprint;
    } else if (is_ours) {
        TA_TRY(ta_reserve(&found->stray, &found->stray_capacity, found->stray_count + 1, sizeof(const char *),
                          err));
        found->stray[found->stray_count++] = path;
    }
    return TA_OK;
}

static ta_status take_vrt(size_t index, ta_bytes head, uint64_t size, void *user, ta_error *err)
{
    (void)index, (void)size;
    const search *s = user;
    uint64_t id;
    s->found->has_vrt = true;
    if (!ta_read_vrt_head(head, &id, &s->found->vrt_digest))
        id = s->found->vrt_digest = 0;
    return check_job(s->job, id, s->job->store->vrt, err);
}

ta_status ta_find_parts(const ta_parts_job *job, ta_parts_found *found, ta_error *err)
{
    ta_part_store *store = job->store;
    if (!(found->parts = TA_ARENA_NEW(&found->arena, ta_part, ta_part_count(job), err)))
        return TA_ERR_MEMORY;
    for (size_t i = 0; i < ta_part_count(job); i++)
        found->parts[i].key = (ta_part_key){(int)i % job->layout.across, (int)i / job->layout.across};
    search s = {job, found, .list = {store, .arena = &found->arena}};
    ta_status status = store->ops->read_heads(store, &store->vrt, 1, take_vrt, &s, err);
    if (status == TA_OK)
        status = store->ops->list(store, add_name, &s.list, err);
    if (status == TA_OK)
        status = store->ops->read_heads(store, s.list.paths, s.list.count, take_part, &s, err);
    free((void *)s.list.paths);
    return status;
}

/* Its last. No lock holds on every file system, or in a bucket. */

static ta_status match_part(size_t index, ta_bytes head, uint64_t size, void *user, ta_error *err)
{
    (void)err;
    search *s = user;
    const char *name = name_in(s->list.paths[index]);
    ta_part_record record;
    ta_part_key key;
    s->matching +=
        ta_read_record(head, name, &record) && ta_find_named_part(&s->job->layout, name, &key) &&
        record.job == s->job->id && record.size == size &&
        record.fingerprint.by_values == ta_found_part(s->job, s->found, key)->fingerprint.by_values;
    return TA_OK;
}

ta_status ta_verify_parts(const ta_parts_job *job, ta_parts_found *found, ta_error *err)
{
    search s = {job, found, .list = {job->store, .arena = &found->arena}};
    ta_status status = TA_OK;
    for (size_t i = 0; status == TA_OK && i < ta_part_count(job); i++)
        if (ta_part_has_file(&found->parts[i]))
            status = add_name(ta_name_of_part(&job->layout, found->parts[i].key).text, &s.list, err);
    if (status == TA_OK)
        status = job->store->ops->read_heads(job->store, s.list.paths, s.list.count, match_part, &s, err);
    free((void *)s.list.paths);
    if (status == TA_OK && s.matching < s.list.count)
        return TA_FAIL(
            err, TA_ERR_IO,
            "%zu of its %zu parts are missing or not this run's. Another run may be writing them, or on "
            "a cluster the nodes may not share the folder %s",
            s.list.count - s.matching, s.list.count, job->store->folder);
    return status;
}

/* The lattice */

/* A grid that can go between processes. The text of its CRS follows it, and may be empty. */
typedef struct {
    double transform[6];
    char crs[];
} sent_grid;

typedef struct {
    const char *path;
    uint64_t id;
    bool is_own;
} trial;

static ta_status try_part(size_t index, ta_bytes head, uint64_t size, void *user, ta_error *err)
{
    (void)index, (void)err;
    trial *t = user;
    ta_part_record record;
    t->is_own = ta_read_record(head, name_in(t->path), &record) && record.job == t->id && record.size == size;
    return TA_OK;
}

static ta_status send_grid(const ta_grid *grid, ta_arena *arena, ta_bytes *out, ta_error *err)
{
    const char *crs = "";
    if (grid->crs)
        TA_TRY(ta_crs_authority_code(grid->crs, &crs, err));
    if (!crs)
        TA_TRY(ta_crs_wkt(grid->crs, &crs, err));
    const size_t size = sizeof(sent_grid) + strlen(crs) + 1;
    sent_grid *sent = ta_arena_alloc(arena, size, 1, err);
    if (!sent)
        return TA_ERR_MEMORY;
    memcpy(sent->transform, grid->transform, sizeof sent->transform);
    memcpy(sent->crs, crs, strlen(crs) + 1);
    *out = (ta_bytes){sent, size};
    return TA_OK;
}

/* In a scope, since the part is no input of the job. One that cannot be opened leaves `*out` empty. */
static ta_status read_grid(const listing *list, const char *path, ta_bytes *out, ta_error *err)
{
    ta_flow *scope;
    TA_TRY(ta_flow_new_scope(list->store->flow, NULL, &scope, err));
    const ta_grid *grid = ta_layer_grid(ta_raster_open(scope, path, NULL));
    const ta_status status = grid ? send_grid(grid, list->arena, out, err) : TA_OK;
    ta_flow_free(scope);
    return status;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static ta_status find_grid(listing *list, uint64_t id, ta_bytes *out, ta_error *err)
{
    ta_part_store *store = list->store;
    TA_TRY(store->ops->list(store, add_name, list, err));
    if (list->count > 1)
        qsort((void *)list->paths, list->count, sizeof(const char *), compare_paths);
    for (size_t i = 0; i < list->count && out->size == 0; i++) {
        trial t = {list->paths[i], .id = id};
        TA_TRY(store->ops->read_heads(store, &t.path, 1, try_part, &t, err));
        TA_TRY(t.is_own ? read_grid(list, t.path, out, err) : TA_OK);
    }
    return TA_OK;
}

/* A name with {date} or {band} stands for several outputs on one grid, of which any will do. */
static const char *first_output(ta_flow *flow, const char *path)
{
    static const char ending[] = ".vrt", any_part[] = "/x*_y*.tif";
    if (!path || ta_is_url(path) || !strchr(path, '{') || strlen(path) < strlen(ending))
        return path;
    char *pattern = ta_flow_alloc(flow, 2 * strlen(path) + sizeof any_part, 1), *end = pattern;
    if (!pattern)
        return path;
    for (const char *at = path; at < path + strlen(path) - strlen(ending); at++) {
        const bool is_mark =
            strncmp(at, "{date}", strlen("{date}")) == 0 || strncmp(at, "{band}", strlen("{band}")) == 0;
        if (strchr("*?[\\", *at))
            *end++ = '\\';
        *end++ = (char)(is_mark ? '*' : *at);
        at += is_mark ? strlen("{date}") - 1 : 0;
    }
    memcpy(end, any_part, sizeof any_part);
    glob_t found = {0};
    char *first = glob(pattern, 0, NULL, &found) == 0 ? ta_flow_copy_text(flow, found.gl_pathv[0]) : NULL;
    globfree(&found);
    if (first)
        memcpy(strrchr(first, '/'), ending, sizeof ending); /* which is shorter than a part's name */
    return first ? first : path;
}

const ta_grid *ta_parts_lattice(ta_flow *flow, const char *path, const char *job)
{
    ta_arena arena = {0};
    listing list = {ta_flow_ok(flow) ? ta_store_new(flow, first_output(flow, path)) : NULL, .arena = &arena};
    if (!list.store || !job)
        return NULL;
    ta_bytes found = {0};
    ta_error err;
    const ta_status status = ta_flow_is_worker(flow) ? TA_OK : find_grid(&list, ta_job_id(job), &found, &err);
    ta_flow_accept(flow, ta_add_context(&err, status, "cannot write %s", list.store->vrt), &err);
    const ta_bytes agreed = ta_flow_agree(flow, found);
    free((void *)list.paths);
    ta_arena_free(&arena);
    if (agreed.size <= sizeof(sent_grid))
        return NULL;
    const sent_grid *sent = agreed.data;
    ta_grid grid = {sizeof grid, 1, .rows = 1};
    memcpy(grid.transform, sent->transform, sizeof grid.transform);
    if (*sent->crs && !ta_flow_accept(flow, ta_crs_parse(flow, sent->crs, &grid.crs, &err), &err))
        return NULL;
    return ta_flow_copy(flow, &grid, 1, sizeof grid);
}

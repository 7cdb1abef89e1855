/*
 * One run. The driver finds what is there and what is left to do. It writes that itself on the pool, and on a
 * cluster each partition is a part, and a worker writes those of its range. The VRT goes before any part
 * changes, and comes back last, so that it never shows a mixture.
 */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/engine.h"
#include "flow/work.h"
#include "parts/job.h"

enum { BATCH_ROWS = 32768, PROGRESS_OF_PART = 1024 };

typedef struct {
    ta_parts_job *job;
    ta_parts_found found; /* only in the driver */
    ta_part *left;        /* to write or, with a plan, to compare first */
    size_t left_count;
    size_t done_from, done_to; /* only in a worker: those that it wrote last */
} run;

static ta_status name_output(const ta_parts_job *job, ta_status status, ta_error *err)
{
    return status == TA_ERR_CANCELLED ? status
                                      : ta_add_context(err, status, "cannot write %s", job->store->vrt);
}

static ta_status withdraw_vrt(run *r, ta_error *err)
{
    ta_part_store *store = r->job->store;
    const bool has_vrt = r->found.has_vrt;
    r->found.has_vrt = false;
    return has_vrt ? name_output(r->job, store->ops->remove(store, store->vrt, err), err) : TA_OK;
}

/* A batch of parts, in a scope */

typedef struct {
    run *run;
    ta_part *parts;
    size_t count;
    ta_task *task; /* NULL on the pool */
} batch;

static void pass_progress(uint64_t done, uint64_t total, void *user)
{
    const batch *b = user;
    const uint64_t before = (uint64_t)(b->parts - b->run->left) * PROGRESS_OF_PART;
    ta_flow_progress(b->run->job->flow,
                     before + (uint64_t)((double)done / (double)total * (double)b->count * PROGRESS_OF_PART),
                     b->run->left_count * PROGRESS_OF_PART);
}

/* A worker's go to the driver as records with no key. */
static void pass_warning(const char *text, void *user)
{
    const batch *b = user;
    if (!b->task)
        ta_flow_warn(b->run->job->flow, "%s", text);
    else if (ta_emit(b->task, (ta_bytes){0}, (ta_bytes){text, strlen(text)}, &(ta_error){0}) != TA_OK)
        ta_flow_cancel(b->run->job->flow);
}

/* With a plan each batch would tell of its own scenes. */
static void pass_notice(const char *text, void *user)
{
    const batch *b = user;
    if (!b->task && !b->run->job->plan)
        ta_flow_notice(b->run->job->flow, "%s", text);
}

static ta_status write_in_scope(const batch *b, ta_flow *scope, ta_error *err)
{
    const ta_parts_job *job = b->run->job;
    ta_layer *layer =
        job->plan ? ta_planned_layer(job, scope, b->parts, b->count) : ta_layer_borrow(scope, job->layer);
    TA_TRY(ta_flow_check(scope, err));
    if (job->plan)
        TA_TRY(ta_compare_parts(job, layer, b->parts, b->count, err));
    for (size_t i = 0; i < b->count; i++)
        TA_TRY(b->parts[i].state == TA_PART_STALE ? withdraw_vrt(b->run, err) : TA_OK);
    return ta_write_cogs(job, layer, b->parts, b->count, err);
}

static ta_status write_batch(batch *b, ta_error *err)
{
    const ta_scope_options options = {sizeof options, b->task ? NULL : pass_progress, pass_notice,
                                      pass_warning, b};
    ta_flow *scope;
    TA_TRY(ta_flow_new_scope(b->run->job->flow, &options, &scope, err));
    const ta_status status = write_in_scope(b, scope, err);
    ta_flow_free(scope);
    return status;
}

/* With a plan, a batch is so many rows of one stripe. */
static bool share_batch(const ta_parts_job *job, int stripe, ta_part_key a, ta_part_key b)
{
    const int rows = ta_div_up(BATCH_ROWS, job->layout.side);
    return !job->plan || (a.col / stripe == b.col / stripe && a.row / rows == b.row / rows);
}

static ta_status write_range(run *r, size_t first, size_t stop, ta_task *task, ta_error *err)
{
    const int stripe = ta_parts_in_stripe(r->job);
    for (size_t end = first; first < stop; first = end) {
        while (end < stop && share_batch(r->job, stripe, r->left[first].key, r->left[end].key))
            end++;
        TA_TRY(write_batch(&(batch){r, r->left + first, end - first, task}, err));
    }
    return TA_OK;
}

/* On the pool */

static ta_status write_here(run *r, ta_error *err)
{
    TA_TRY(write_range(r, 0, r->left_count, NULL, err));
    for (size_t i = 0; i < r->left_count; i++)
        *ta_found_part(r->job, &r->found, r->left[i].key) = r->left[i];
    return TA_OK;
}

/* On a cluster. A part has the same bytes whoever writes it, and appears at once, so a task may run twice. */

/* The first partition of a range writes all its parts, so that blocks on their seams are decoded once. */
static ta_status report_part(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    run *r = user;
    if (partition < r->done_from || partition >= r->done_to) {
        r->done_from = (size_t)partition;
        r->done_to = (size_t)ta_flow_range_end(r->job->flow);
        TA_TRY(write_range(r, r->done_from, r->done_to, task, err));
    }
    const ta_part *part = &r->left[partition];
    return ta_emit(task, (ta_bytes){&part->key, sizeof part->key}, (ta_bytes){part, sizeof *part}, err);
}

static ta_status take_outcome(const ta_record *record, void *user, ta_error *err)
{
    const run *r = user;
    if (record->key.size == 0) {
        ta_flow_warn(r->job->flow, "%.*s", (int)record->value.size, (const char *)record->value.data);
        return TA_OK;
    }
    ta_part part;
    if (record->value.size != sizeof part)
        return TA_FAIL(err, TA_ERR_FORMAT, "a worker's account of a part is damaged");
    memcpy(&part, record->value.data, sizeof part);
    *ta_found_part(r->job, &r->found, part.key) = part;
    return TA_OK;
}

static ta_status write_on_cluster(run *r, ta_error *err)
{
    ta_parts_job *job = r->job;
    const ta_bytes digest = ta_flow_agree(job->flow, (ta_bytes){&job->digest, sizeof job->digest}),
                   left = ta_flow_agree(job->flow, (ta_bytes){r->left, r->left_count * sizeof *r->left});
    TA_TRY(ta_flow_check(job->flow, err));
    if (left.size == 0 || digest.size != sizeof job->digest)
        return TA_OK;
    memcpy(&job->digest, digest.data, sizeof job->digest);
    r->left = (ta_part *)left.data;
    r->left_count = left.size / sizeof *r->left;
    TA_TRY(withdraw_vrt(r, err));
    /* Nodes agree on no more than the counts and sizes of their inputs, and these must mean the same cells.
     */
    const int place[] = {job->layout.grid.cols, job->layout.grid.rows, job->layout.left, job->layout.top};
    ta_flow_depend(job->flow, (ta_bytes){place, sizeof place});
    ta_collection *parts = ta_running_scopes(
        ta_read(job->flow, TA_OPTIONS(ta_source, .partitions = r->left_count, .read = report_part), r));
    TA_TRY(ta_flow_check(job->flow, err));
    if (ta_flow_is_driver(job->flow))
        TA_TRY(ta_weigh_parts(job, r->left, r->left_count, parts, err));
    return ta_write_now(parts, TA_OPTIONS(ta_sink, .write = take_outcome, .kind = TA_SINK_OUTPUT), r, err);
}

/* Before and after, in the driver */

static ta_status mark_planned(const run *r, ta_error *err)
{
    const ta_parts_job *job = r->job;
    for (ta_part *part = r->found.parts; part < r->found.parts + ta_part_count(job); part++) {
        bool is_needed = ta_plan_touches(job, part->key);
        TA_TRY(is_needed ? TA_OK : ta_part_is_needed(job, job->layer, part->key, &is_needed, err));
        part->state = is_needed ? TA_PART_UNSURE : TA_PART_BLANK;
    }
    return TA_OK;
}

static ta_status list_left(run *r, ta_error *err)
{
    const ta_parts_job *job = r->job;
    if (job->plan)
        TA_TRY(mark_planned(r, err));
    else
        TA_TRY(ta_compare_parts(job, job->layer, r->found.parts, ta_part_count(job), err));
    if (!(r->left = TA_ARENA_NEW(&r->found.arena, ta_part, ta_part_count(job), err)))
        return TA_ERR_MEMORY;
    const int stripe = ta_parts_in_stripe(job), across = job->layout.across;
    for (int first = 0; first < across; first += stripe)
        for (ta_part_key key = {0, 0}; key.row < job->layout.down; key.row++)
            for (key.col = first; key.col < TA_MIN_OF(first + stripe, across); key.col++) {
                const ta_part *part = ta_found_part(job, &r->found, key);
                if (part->state == TA_PART_UNSURE || part->state == TA_PART_STALE)
                    r->left[r->left_count++] = *part;
            }
    return TA_OK;
}

static ta_status remove_part(run *r, const char *path, ta_parts_report *report, ta_error *err)
{
    if (!path)
        return TA_ERR_MEMORY;
    TA_TRY(withdraw_vrt(r, err));
    report->removed++;
    return ta_add_context(err, r->job->store->ops->remove(r->job->store, path, err), "the stale part %s",
                          path);
}

static ta_status warn_of_overviews(size_t index, ta_bytes head, uint64_t size, void *user, ta_error *err)
{
    (void)index, (void)head, (void)size, (void)err;
    const ta_part_store *store = user;
    ta_flow_warn(
        store->flow,
        "%s.ovr has overviews of an earlier result, which readers will show for this one: remove it, "
        "or make it again",
        store->vrt);
    return TA_OK;
}

/* Another program has made them, so they stay. The result is whole by now, so a failure to look is none of
 * its. */
static void look_for_overviews(ta_part_store *store)
{
    char path[PATH_MAX];
    ta_format(path, sizeof path, "%s.ovr", store->vrt);
    store->ops->read_heads(store, &(const char *){path}, 1, warn_of_overviews, store, &(ta_error){0});
}

static ta_status finish(run *r, ta_error *err)
{
    ta_parts_job *job = r->job;
    ta_parts_found *found = &r->found;
    ta_parts_report report = {0};
    for (size_t i = 0; i < found->stray_count; i++)
        TA_TRY(remove_part(r, found->stray[i], &report, err));
    for (const ta_part *part = found->parts; part < found->parts + ta_part_count(job); part++) {
        report.written += part->state == TA_PART_WRITTEN;
        report.kept += part->state == TA_PART_KEPT;
        if (part->file == TA_OUR_FILE && !ta_part_has_file(part))
            TA_TRY(remove_part(
                r,
                ta_part_path(job->store, ta_name_of_part(&job->layout, part->key).text, &found->arena, err),
                &report, err));
    }
    report.parts = report.written + report.kept;
    uint64_t digest;
    TA_TRY(ta_digest_vrt(job, found->parts, &digest, err));
    if (!found->has_vrt || digest != found->vrt_digest) {
        TA_TRY(withdraw_vrt(r, err));
        TA_TRY(name_output(job, ta_verify_parts(job, found, err), err));
        TA_TRY(ta_flow_cancelled(job->flow)
                   ? ta_fail_cancelled(err)
                   : name_output(job, ta_write_vrt(job, found->parts, digest, err), err));
        look_for_overviews(job->store);
    }
    job->report = report;
    return TA_OK;
}

static ta_status drive(run *r, ta_error *err)
{
    ta_digest_job(r->job);
    TA_TRY(name_output(r->job, ta_find_parts(r->job, &r->found, err), err));
    TA_TRY(list_left(r, err));
    TA_TRY(ta_flow_is_on_cluster(r->job->flow) ? write_on_cluster(r, err) : write_here(r, err));
    return finish(r, err);
}

ta_status ta_run_parts(void *user, ta_error *err)
{
    run r = {.job = user};
    ta_part_store *store = r.job->store;
    if (ta_flow_is_worker(r.job->flow)) {
        TA_TRY(r.job->plan ? TA_OK : ta_compare_parts(r.job, r.job->layer, NULL, 0, err));
        return write_on_cluster(&r, err);
    }
    TA_TRY(store->ops->claim ? name_output(r.job, store->ops->claim(store, err), err) : TA_OK);
    const ta_status status = drive(&r, err);
    if (store->ops->release)
        store->ops->release(store);
    free((void *)r.found.stray);
    ta_arena_free(&r.found.arena);
    return status;
}

/* What the files of this folder share: one result that is being written in parts. */
#ifndef TA_PARTS_JOB_H
#define TA_PARTS_JOB_H

#include <tilealg/parts.h>

#include "base/memory.h"
#include "geotiff/writer.h"
#include "geotiff/xml.h"
#include "parts/record.h"
#include "parts/store.h"

typedef enum {
    TA_PART_BLANK,  /* no input touches it, so it has no file */
    TA_PART_UNSURE, /* it has yet to be compared */
    TA_PART_STALE,
    TA_PART_KEPT,
    TA_PART_WRITTEN
} ta_part_state;

typedef enum { TA_NO_FILE, TA_OUR_FILE, TA_FOREIGN_FILE } ta_file_kind;

/* It has no padding and no pointers, so it can go between processes. */
typedef struct {
    ta_part_key key;
    ta_part_state state;
    ta_file_kind file;          /* that had its name when the run began */
    ta_fingerprint fingerprint; /* of that file until it is stale, and then its own */
} ta_part;

typedef struct ta_parts_job {
    ta_flow *flow;
    ta_part_store *store;
    ta_part_layout layout;
    ta_parts_report report;
    bool overwrite;
    uint64_t id;          /* a digest of the caller's `job`, or 0 for none */
    uint64_t digest;      /* of all that the parts have in common */
    ta_writer *model;     /* planned for a part, and never opened */
    const char *metadata; /* the VRT's items, as XML */
    ta_layer *layer;      /* the result or, with a plan, that of one scene */

    /* Only with a plan. See plan.c. */
    const ta_scene_plan *plan;
    ta_series_result_fn *result;
    void *user;
    int anchor;
} ta_parts_job;

/* What the driver knows of the destination during a run. Start it zeroed. */
typedef struct {
    ta_part *parts;     /* all over the grid, row by row */
    const char **stray; /* the paths of our parts that are off the grid */
    size_t stray_count, stray_capacity;
    bool has_vrt;
    uint64_t vrt_digest;
    ta_arena arena;
} ta_parts_found;

static inline size_t ta_part_count(const ta_parts_job *job)
{
    return (size_t)job->layout.across * (size_t)job->layout.down;
}

static inline ta_part *ta_found_part(const ta_parts_job *job, const ta_parts_found *found, ta_part_key key)
{
    return &found->parts[(size_t)key.row * (size_t)job->layout.across + (size_t)key.col];
}

static inline bool ta_part_has_file(const ta_part *part)
{
    return part->state == TA_PART_KEPT || part->state == TA_PART_WRITTEN;
}

/* job.c. These two give NULL or false after failing the flow. */

/* With no layer yet. `options` gets what was given, with the defaults. */
ta_parts_job *ta_parts_job_new(ta_flow *flow, const ta_grid *grid, const char *path,
                               const ta_parts_options *given, ta_parts_options *options);
bool ta_parts_job_set_layer(ta_parts_job *job, ta_layer *layer, const ta_parts_options *options);
uint64_t ta_job_id(const char *job);
/* NULL if there is no memory. */
const char *ta_part_path(const ta_part_store *store, const char *name, ta_arena *arena, ta_error *err);

/* fingerprint.c */

/* Sets `job->digest`. */
void ta_digest_job(ta_parts_job *job);
/* Whether a part needs a file. */
ta_status ta_part_is_needed(const ta_parts_job *job, const ta_layer *layer, ta_part_key key, bool *out,
                            ta_error *err);
/*
 * Makes each part blank, kept or stale, and finds the layer's whole-raster values if any may be stale. On a
 * cluster all processes call it, and the workers with no parts.
 */
ta_status ta_compare_parts(const ta_parts_job *job, ta_layer *layer, ta_part *parts, size_t count,
                           ta_error *err);

/* earlier.c. For the driver. */

/* Fails if there is another job's result, which may not be replaced. */
ta_status ta_find_parts(const ta_parts_job *job, ta_parts_found *found, ta_error *err);
/* Fails unless each part that should have a file has its own. */
ta_status ta_verify_parts(const ta_parts_job *job, ta_parts_found *found, ta_error *err);

/* cogs.c */

/* The most parts of a row that are written together. Stripes of so many start at the first column. */
int ta_parts_in_stripe(const ta_parts_job *job);
/* Runs the layer's flow, a scope, to write those that are stale. They go row by row within stripes. */
ta_status ta_write_cogs(const ta_parts_job *job, ta_layer *layer, ta_part *parts, size_t count,
                        ta_error *err);

/* cost.c */

/* Tells `source`, whose partitions are these parts, their work. */
ta_status ta_weigh_parts(const ta_parts_job *job, const ta_part *parts, size_t count, ta_collection *source,
                         ta_error *err);

/* plan.c */

bool ta_plan_touches(const ta_parts_job *job, ta_part_key key);
/* The result on the whole grid, but right only under these parts. NULL after failing the scope. */
ta_layer *ta_planned_layer(const ta_parts_job *job, ta_flow *scope, const ta_part *parts, size_t count);

/* vrt.c */

/* Appends the items, as `metadata` has them. */
ta_status ta_format_vrt_items(const ta_metadata_item *items, int count, ta_text *out, ta_error *err);
/* False unless we wrote it. */
bool ta_read_vrt_head(ta_bytes head, uint64_t *id, uint64_t *digest);
/* Of the VRT that these parts would get. */
ta_status ta_digest_vrt(const ta_parts_job *job, const ta_part *parts, uint64_t *out, ta_error *err);
ta_status ta_write_vrt(const ta_parts_job *job, const ta_part *parts, uint64_t digest, ta_error *err);

/* run.c */

/* The work of the sink. Its `user` is the job. */
ta_status ta_run_parts(void *user, ta_error *err);

#endif

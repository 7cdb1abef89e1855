/* Building the sink. */
#include "parts/job.h"

#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "flow/work.h"
#include "geotiff/header.h"
#include "layer/grid.h"

enum { DEFAULT_SIDE = 8192 };

uint64_t ta_job_id(const char *job)
{
    return job ? ta_hash_text(0, job) | 1 : 0;
}

const char *ta_part_path(const ta_part_store *store, const char *name, ta_arena *arena, ta_error *err)
{
    const size_t size = strlen(store->folder) + strlen(name) + 2;
    char *path = TA_ARENA_NEW(arena, char, size, err);
    if (path)
        ta_format(path, size, "%s/%s", store->folder, name);
    return path;
}

ta_parts_job *ta_parts_job_new(ta_flow *flow, const ta_grid *grid, const char *path,
                               const ta_parts_options *given, ta_parts_options *options)
{
    ta_error err;
    ta_parts_job *job = ta_flow_alloc(flow, 1, sizeof *job);
    if (!job || !ta_flow_accept(flow, TA_READ_SIZED(ta_parts_options, options, given, &err), &err))
        return NULL;
    *job = (ta_parts_job){flow, ta_store_new(flow, path), .overwrite = options->overwrite,
                          .id = ta_job_id(options->job)};
    const int side = options->side ? options->side : DEFAULT_SIDE;
    return job->store && ta_flow_accept(flow, ta_lay_out_parts(grid, side, &job->layout, &err), &err) ? job
                                                                                                      : NULL;
}

/* A part has the labels that its cells need. The others may come from any scene, so only the VRT has them. */
static ta_layer *model_of_part(const ta_parts_job *job)
{
    ta_layer *part = ta_flow_copy(job->flow, job->layer, 1, sizeof *part);
    ta_band_info *bands =
        ta_flow_copy(job->flow, job->layer->bands, (size_t)job->layer->band_count, sizeof *bands);
    if (!part || !bands)
        return NULL;
    for (int band = 0; band < part->band_count; band++) {
        bands[band].item_count = bands[band].category_count = 0;
        bands[band].attributes = NULL;
    }
    part->bands = bands;
    part->grid = ta_grid_of_window(&job->layout.grid, ta_part_window(&job->layout, (ta_part_key){0, 0}));
    part->lost_rpc |= part->rpc != NULL;
    part->rpc = NULL;
    return part;
}

static ta_status keep_metadata(ta_parts_job *job, const ta_geotiff_write_options *format, ta_error *err)
{
    if (format->metadata_count < 0 || (format->metadata_count > 0 && !format->metadata))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "`metadata` doesn't hold %d items", format->metadata_count);
    /* Items are held to the rules of a single file's. */
    ta_text checked = {0}, items = {0};
    ta_status status = ta_format_metadata(NULL, 0, format->metadata, format->metadata_count, &checked, err);
    if (status == TA_OK)
        status = ta_format_vrt_items(format->metadata, format->metadata_count, &items, err);
    job->metadata = ta_flow_copy_text(job->flow, items.text ? items.text : "");
    free(checked.text);
    free(items.text);
    return ta_add_context(err, status, "cannot write %s", job->store->vrt);
}

bool ta_parts_job_set_layer(ta_parts_job *job, ta_layer *layer, const ta_parts_options *options)
{
    ta_flow *flow = job->flow;
    if (!layer || !ta_layer_require_one_scene(layer, "write"))
        return false;
    if (!ta_grid_has_transform(&layer->grid) && (layer->rpc || layer->grid.control_point_count > 0))
        return ta_flow_fail(
            flow, TA_ERR_UNSUPPORTED,
            "%s is placed only by control points or RPCs, which parts cannot share: write one "
            "file, or apply them first, with gdalwarp",
            ta_layer_origin(layer));
    job->layer = layer;
    ta_geotiff_write_options format;
    ta_error err;
    if (!ta_flow_accept(flow, TA_READ_SIZED(ta_geotiff_write_options, &format, options->format, &err),
                        &err) ||
        !ta_flow_accept(flow, keep_metadata(job, &format, &err), &err))
        return false;
    format.size = sizeof format;
    format.cog = true;
    format.metadata_count = 0;
    job->model = ta_writer_plan(model_of_part(job), job->store->vrt, &format);
    return job->model != NULL;
}

static ta_status count_parts(ta_parts_job *job, ta_error *err)
{
    for (ta_part_key key = {0, 0}; key.row < job->layout.down; key.row++)
        for (key.col = 0; key.col < job->layout.across; key.col++) {
            bool is_needed;
            TA_TRY(ta_part_is_needed(job, job->layer, key, &is_needed, err));
            job->report.parts += is_needed;
        }
    return TA_OK;
}

const ta_parts_report *ta_parts_write(ta_layer *layer, const char *path, const ta_parts_options *options)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    ta_parts_options own;
    ta_parts_job *job = flow ? ta_parts_job_new(flow, &layer->grid, path, options, &own) : NULL;
    if (!job || !ta_parts_job_set_layer(job, layer, &own))
        return NULL;
    ta_error err;
    if (own.dry_run)
        ta_flow_accept(flow, count_parts(job, &err), &err);
    else
        ta_flow_add_work(flow, ta_run_parts, job);
    return ta_flow_ok(flow) ? &job->report : NULL;
}

/*
 * The correlator on a flow. Periods arrive in the order of their keys, so each integration is added up as
 * they come, and written when the next begins. A shuffle would hold them all.
 */
#include <sys/stat.h>

#include "base/text.h"
#include "radio/vlbi/job.h"

typedef struct {
    ta_vlbi_job job; /* first, as the tasks' `user` */
    ta_flow *flow;
    const char *path;
    ta_fits_output fits;
    ta_groups groups; /* if UVFITS is wanted */
    LONGLONG rows;
    int64_t integration;
    double *sums;
    float *row;
    ta_correlation *result;
} correlator;

/* Returns the file's name within its folder. */
static const char *find_folder(const char *path, struct stat *folder)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char text[PATH_MAX + 1];
    ta_format(text, sizeof text, "%.*s.", (int)(name - path), path);
    return stat(text, folder) == 0 ? name : NULL;
}

static bool have_one_target(const ta_draft *a, const ta_draft *b)
{
    struct stat folders[2];
    const char *names[] = {find_folder(a->target, &folders[0]), find_folder(b->target, &folders[1])};
    return names[0] && names[1] && strcmp(names[0], names[1]) == 0 &&
           folders[0].st_dev == folders[1].st_dev && folders[0].st_ino == folders[1].st_ino;
}

static ta_status open_groups(correlator *self, ta_error *err)
{
    const ta_correlation_options *options = &self->job.options;
    self->groups.numbers = TA_ARENA_NEW(&self->job.arena, float, 3 * options->channels, err);
    if (!self->groups.numbers)
        return TA_ERR_MEMORY;
    TA_TRY(ta_fits_create(&self->groups.fits, options->uvfits, options->keep_existing, err));
    if (have_one_target(&self->fits.draft, &self->groups.fits.draft))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the table and UVFITS would both be written to %s", self->path);
    ta_begin_groups(&self->groups.fits, &self->job);
    return ta_fits_check(&self->groups.fits, err);
}

static ta_status open_table(void *user, ta_error *err)
{
    correlator *self = user;
    self->sums = TA_ARENA_NEW(&self->job.arena, double, ta_sums_size(&self->job), err);
    self->row = TA_ARENA_NEW(&self->job.arena, float, ta_product_size(&self->job), err);
    if (!self->row)
        return TA_ERR_MEMORY;
    TA_TRY(ta_fits_create(&self->fits, self->path, self->job.options.keep_existing, err));
    ta_begin_table(&self->fits, &self->job);
    if (self->job.options.uvfits)
        TA_TRY(open_groups(self, err));
    return ta_fits_check(&self->fits, err);
}

static ta_status end_integration(correlator *self, ta_error *err)
{
    const size_t size = ta_sums_size(&self->job), step = ta_product_size(&self->job);
    double weight = 0;
    for (size_t i = 2 * (size_t)self->job.options.channels; i < size; i += step)
        weight += self->sums[i];
    if (weight > 0) {
        ta_write_integration(&self->fits, &self->job, self->integration, self->sums, &self->rows, self->row);
        if (self->job.options.uvfits)
            TA_TRY(ta_write_groups(&self->groups, &self->job, self->integration, self->sums, err));
        self->result->integrations++;
        memset(self->sums, 0, size * sizeof *self->sums);
    }
    return ta_fits_check(&self->fits, err);
}

static ta_status add_period(const ta_record *record, void *user, ta_error *err)
{
    correlator *self = user;
    if (record->key.size == 0) {
        for (int i = 0; i < self->job.station_count; i++)
            ta_add_faults(&self->result->faults[i], (const ta_frame_faults *)record->value.data + i);
        return TA_OK;
    }
    if (ta_key_get_int(record->key.data) != self->integration)
        TA_TRY(end_integration(self, err));
    self->integration = ta_key_get_int(record->key.data);
    for (size_t i = 0; i < record->value.size / sizeof(float); i++)
        self->sums[i] += ((const float *)record->value.data)[i];
    return TA_OK;
}

static ta_status commit_table(void *user, ta_error *err)
{
    correlator *self = user;
    TA_TRY(end_integration(self, err));
    if (self->rows == 0)
        return TA_FAIL(err, TA_ERR_MISMATCH, "no station has a good frame in the time that they overlap");
    ta_write_models(&self->fits, &self->job);
    if (self->job.options.uvfits) {
        TA_TRY(ta_end_groups(&self->groups, &self->job, err));
        TA_TRY(ta_fits_commit(&self->groups.fits, self->flow, err));
    }
    return ta_fits_commit(&self->fits, self->flow, err);
}

static ta_status run(ta_flow *flow, correlator *self, ta_error *err)
{
    const ta_vlbi_job *job = &self->job;
    const size_t needed = ta_size_add(job->task_memory, ta_size_mul(ta_sums_size(job), sizeof(double)));
    if (needed > ta_flow_memory(flow))
        return TA_FAIL(err, TA_ERR_LIMIT,
                       "%d stations, %d sub-bands and %d channels need %s, and the memory limit is %s",
                       job->station_count, job->options.band_count, job->options.channels,
                       ta_bytes_text(needed).text, ta_bytes_text(ta_flow_memory(flow)).text);
    ta_correlation *result =
        ta_alloc(1, sizeof *result + (size_t)job->station_count * sizeof(ta_frame_faults), err);
    if (!result)
        return TA_ERR_MEMORY;
    const double block_seconds = job->block_samples / job->sample_rate;
    *result = (ta_correlation){.epoch = job->epoch,
                               .start = (double)job->first_sample / job->sample_rate - job->epoch.offset,
                               .duration = (double)job->blocks * block_seconds,
                               .integration = (double)job->integration_blocks * block_seconds,
                               .faults = (ta_frame_faults *)(result + 1)};
    for (int i = 0; i < job->station_count; i++)
        result->faults[i] = job->stations[i].recording->faults;
    self->result = result;
    self->job.workers = TA_ARENA_NEW(&self->job.arena, struct ta_period_work *, ta_flow_threads(flow), err);
    if (!job->workers)
        return TA_ERR_MEMORY;
    return ta_run_source(
        flow, (ta_source){.partitions = job->partitions, .read = ta_correlate_period, .task_memory = needed},
        (ta_sink){.open = open_table, .write = add_period, .commit = commit_table, .kind = TA_SINK_OUTPUT},
        self, err);
}

ta_status ta_correlate(ta_flow *flow, const ta_station *const *stations, int count,
                       const ta_correlation_options *options, const char *path, ta_correlation **out,
                       ta_error *err)
{
    if (out)
        *out = NULL;
    TA_REQUIRE(flow, err);
    TA_REQUIRE(stations, err);
    TA_REQUIRE(path, err);
    correlator self = {.flow = flow, .path = path};
    TA_TRY(TA_READ_SIZED(ta_correlation_options, &self.job.options, options, err));
    ta_status status = ta_plan_job(&self.job, stations, count, err);
    if (status == TA_OK)
        status = run(flow, &self, err);
    ta_fits_discard(&self.fits);
    ta_fits_discard(&self.groups.fits);
    for (int i = 0; self.job.workers && i < ta_flow_threads(flow); i++)
        ta_free_period(self.job.workers[i]);
    if (self.job.transform)
        fftwf_destroy_plan(self.job.transform);
    ta_arena_free(&self.job.arena);
    if (status == TA_OK && out)
        *out = self.result;
    else
        free(self.result);
    return status;
}

void ta_correlation_free(ta_correlation *correlation)
{
    free(correlation);
}

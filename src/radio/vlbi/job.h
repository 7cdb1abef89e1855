/*
 * A correlation, as planned. A block is one transform's samples. Blocks follow one another in geocentric
 * time, which is counted in seconds, or in samples, from the whole second `origin`.
 */
#ifndef TA_VLBI_JOB_H
#define TA_VLBI_JOB_H

#include <tilealg/radio/correlate.h>

#include "base/memory.h"
#include "radio/fft.h"
#include "radio/fits.h"
#include "radio/vlbi/geometry.h"
#include "radio/vlbi/recording.h"

typedef struct {
    double start, from, until; /* where its argument is zero, and when it holds */
    int term_count;
    const double *terms;
} ta_polynomial;

typedef struct {
    const char *name;
    const ta_recording *recording;
    const int *bands;
    const double *position;
    ta_polynomial *model;
    int model_count;
    int64_t second;       /* of the recording's start, with its thousands of days put right */
    int64_t first_sample; /* the same start, by the station's clock */
    double from, until;   /* the geocentric times that it holds */
} ta_job_station;

typedef struct {
    ta_arena arena;
    ta_correlation_options options;
    ta_geometry geometry; /* a copy of the options', if they have one */
    ta_job_station *stations;
    int station_count, product_count; /* products go (0,0), (0,1) ... (1,1) ... */
    bool is_complex, dated;
    double sample_rate;
    ta_instant epoch; /* its `second` is the origin */
    int block_samples;
    int first_bin;        /* the baseband frequency of the lowest channel, in channels */
    int64_t first_sample; /* of block 0 */
    int64_t blocks, integration_blocks;
    /* A task takes `task_integrations` whole ones, or else one of the `periods` into which each is split. */
    int64_t task_integrations, periods, period_blocks;
    uint64_t partitions;
    size_t task_memory;
    fftwf_plan transform;
    struct ta_period_work **workers; /* for each thread; NULL until its first task */
} ta_vlbi_job;

/* schedule.c. Start the job at zero, but for its options. Whatever the result, free its arena and its plan.
 */
ta_status ta_plan_job(ta_vlbi_job *job, const ta_station *const *stations, int count, ta_error *err);
/* The delay at a geocentric time, and its rate. `*hint` remembers the polynomial; start it at 0. */
double ta_delay_at(const ta_job_station *station, double time, int *hint, double *rate);

/* period.c. A task emits the ta_frame_faults of each station with no key, and sums under each integration. */
ta_status ta_correlate_period(ta_task *task, uint64_t partition, void *user, ta_error *err);
void ta_free_period(struct ta_period_work *work);
size_t ta_period_memory(const ta_vlbi_job *job);

/* Sums are, for each sub-band and product: the real parts, the imaginary parts, then the weight in blocks. */
static inline size_t ta_product_size(const ta_vlbi_job *job)
{
    return 2 * (size_t)job->options.channels + 8; /* which keeps vectors aligned */
}

static inline size_t ta_sums_size(const ta_vlbi_job *job)
{
    return ta_size_mul((size_t)job->options.band_count * (size_t)job->product_count, ta_product_size(job));
}

/* table.c. They leave any failure in the file. `row` has room for a product, and `*rows` counts those
 * written. */
void ta_begin_table(ta_fits_output *fits, const ta_vlbi_job *job);
void ta_write_integration(ta_fits_output *fits, const ta_vlbi_job *job, int64_t integration,
                          const double *sums, LONGLONG *rows, float *row);
void ta_write_models(ta_fits_output *fits, const ta_vlbi_job *job);

/* What both files hold. */
void ta_write_number(ta_fits_output *fits, const char *keyword, double value, const char *comment);
void ta_write_origin(ta_fits_output *fits, const ta_vlbi_job *job);
double ta_channel_width(const ta_vlbi_job *job);
double ta_first_frequency(const ta_vlbi_job *job, int band);
int ta_edge_channel(const ta_vlbi_job *job, int band);
double ta_integration_middle(const ta_vlbi_job *job, int64_t integration, double *duration);
/* The square of what sampling leaves of a weak correlation. */
double ta_sampling_loss(const ta_vlbi_job *job, int a, int b);
/* Fills `row` with the normalised spectrum of stations a <= b, and returns its weight in blocks. */
double ta_read_product(const ta_vlbi_job *job, const double *sums, int band, int a, int b, float *row);

/* groups.c: UVFITS. */
typedef struct {
    ta_fits_output fits;
    long count;
    float *numbers; /* room for three for each channel */
} ta_groups;

void ta_begin_groups(ta_fits_output *fits, const ta_vlbi_job *job);
ta_status ta_write_groups(ta_groups *groups, const ta_vlbi_job *job, int64_t integration, const double *sums,
                          ta_error *err);
ta_status ta_end_groups(ta_groups *groups, const ta_vlbi_job *job, ta_error *err);

#endif

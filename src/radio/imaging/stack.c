#include "radio/imaging/stack.h"

#include <pthread.h>
#include <string.h>

#include "base/text.h"
#include "radio/fft.h"

#define NO_BATCH SIZE_MAX

typedef struct {
    const ta_vis_feed *feed;
    ta_w_plan plan;
    ta_plane_job job; /* what all tasks have in common */
    size_t first_batch;
    void *output;
    bool single_output;

    /* The one batch in memory. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t loaded;
    int users;
    ta_vis_index index;

    uint64_t running[TA_MAX_THREADS]; /* by worker: its partition plus 1, or 0 */
    int threads;
} stack;

static ta_status load_batch(stack *work, size_t number, ta_error *err)
{
    ta_vis_batch batch;
    work->loaded = NO_BATCH;
    ta_vis_index_free(&work->index);
    TA_TRY(work->feed->load(work->feed->user, number, &batch, err));
    if (work->job.image)
        batch.values = NULL;
    TA_TRY(ta_vis_index_build(&work->index, &work->plan, &batch, err));
    work->loaded = number;
    return TA_OK;
}

/* Where there are several batches, a holder must not emit: that can wait for a task that is waiting here. */
static ta_status hold_batch(stack *work, size_t number, ta_error *err)
{
    pthread_mutex_lock(&work->lock);
    while (work->loaded != number && work->users > 0)
        pthread_cond_wait(&work->changed, &work->lock);
    const ta_status status = work->loaded == number ? TA_OK : load_batch(work, number, err);
    work->users += status == TA_OK;
    pthread_mutex_unlock(&work->lock);
    return status;
}

static void release_batch(void *user)
{
    stack *work = user;
    pthread_mutex_lock(&work->lock);
    if (--work->users == 0)
        pthread_cond_broadcast(&work->changed);
    pthread_mutex_unlock(&work->lock);
}

static uint64_t tasks_per_batch(const ta_w_plan *plan)
{
    return (uint64_t)plan->planes * (uint64_t)plan->parts;
}

static void retain_image(const void *object)
{
    ((ta_plane_image *)object)->references++;
}

static void release_image(const void *object)
{
    if (--((ta_plane_image *)object)->references == 0)
        free((void *)object);
}

static size_t encode_image(const void *object, void *bytes)
{
    const ta_plane_image *image = object;
    if (bytes)
        memcpy(bytes, image->pixels, image->bytes);
    return image->bytes;
}

static ta_status decode_image(ta_bytes bytes, ta_bytes *object, ta_error *err)
{
    ta_plane_image *image = ta_alloc(1, sizeof *image + bytes.size, err);
    if (!image)
        return TA_ERR_MEMORY;
    image->references = 1;
    image->bytes = bytes.size;
    memcpy(image->pixels, bytes.data, bytes.size);
    *object = (ta_bytes){image, bytes.size};
    return TA_OK;
}

static const ta_value_type image_type = {sizeof image_type, "w plane",    retain_image,
                                         release_image,     encode_image, decode_image};

static ta_status emit_image(const ta_plane_job *job, ta_error *err)
{
    ta_plane_image *image = NULL;
    TA_TRY(job->plan->single ? ta_grid_plane_float(job, &image, err) : ta_grid_plane(job, &image, err));
    if (!image)
        return TA_OK;
    const ta_status status = ta_emit(job->task, (ta_bytes){"", 0}, (ta_bytes){image, image->bytes}, err);
    release_image(image);
    return status;
}

static void begin_task(stack *work, int worker, uint64_t partition)
{
    pthread_mutex_lock(&work->lock);
    work->running[worker] = partition + 1;
    pthread_mutex_unlock(&work->lock);
}

/* A result waits in memory for those before it, so a task that ran ahead would only pile up images. */
static void end_task_in_turn(stack *work, int worker)
{
    pthread_mutex_lock(&work->lock);
    for (int other = 0; other < work->threads; other++)
        while (work->running[other] && work->running[other] < work->running[worker])
            pthread_cond_wait(&work->changed, &work->lock);
    work->running[worker] = 0;
    pthread_cond_broadcast(&work->changed);
    pthread_mutex_unlock(&work->lock);
}

static ta_status compute_plane(stack *work, ta_task *task, uint64_t partition, ta_error *err)
{
    const ta_w_plan *plan = &work->plan;
    ta_plane_job job = work->job;
    job.task = task;
    job.plane = (int)(partition % tasks_per_batch(plan)) / plan->parts;
    job.part = (int)(partition % tasks_per_batch(plan)) % plan->parts;
    TA_TRY(hold_batch(work, work->first_batch + partition / tasks_per_batch(plan), err));
    if (!job.image)
        return emit_image(&job, err);
    const ta_status status = plan->single ? ta_degrid_plane_float(&job, err) : ta_degrid_plane(&job, err);
    release_batch(work);
    return status;
}

static ta_status read_plane(ta_task *task, uint64_t partition, void *work, ta_error *err)
{
    begin_task(work, ta_task_worker(task), partition);
    const ta_status status = compute_plane(work, task, partition, err);
    end_task_in_turn(work, ta_task_worker(task));
    return status;
}

static inline void add_reals(void *restrict sums, bool single_sums, const void *terms, bool single,
                             size_t count)
{
    for (size_t i = 0; i < count; i++)
        ta_set_real(sums, single_sums, i, ta_real_at(sums, single_sums, i) + ta_real_at(terms, single, i));
}

static ta_status add_pixels(const ta_record *record, void *user, ta_error *err)
{
    (void)err;
    const stack *work = user;
    const ta_plane_image *image = record->value.data;
    if (!work->plan.single)
        add_reals(work->output, false, image->pixels, false, image->bytes / sizeof(double));
    else if (work->single_output)
        add_reals(work->output, true, image->pixels, true, image->bytes / sizeof(float));
    else
        add_reals(work->output, false, image->pixels, true, image->bytes / sizeof(float));
    return TA_OK;
}

static ta_status add_shares(const ta_record *record, void *user, ta_error *err)
{
    (void)err;
    const stack *work = user;
    const bool single = work->plan.single;
    void *values = work->output;
    const ta_vis_share *share = record->value.data;
    for (size_t left = record->value.size / sizeof *share; left > 0; left--, share++) {
        const size_t at = 2 * share->at;
        ta_set_real(values, single, at, ta_real_at(values, single, at) + share->re);
        ta_set_real(values, single, at + 1, ta_real_at(values, single, at + 1) + share->im);
    }
    return TA_OK;
}

static size_t image_bytes(const ta_w_plan *plan)
{
    return (size_t)plan->size[0] * (size_t)plan->size[1] * ta_real_size(plan->single);
}

/* A task's memory, with its part of what all share, so that the flow starts as many as fit. */
static ta_status budget(ta_flow *flow, const stack *work, bool degrids, size_t *out, ta_error *err)
{
    const ta_w_plan *plan = &work->plan;
    const size_t pair = 2 * ta_real_size(plan->single), limit = ta_flow_memory(flow);
    const double reach = fmin(1, 2 * work->feed->extent.reach[1] * plan->pixel[1]);
    const size_t rows = (size_t)(reach * plan->grid[1]) + (size_t)3 * TA_UV_TILE;
    const size_t blocks = rows * (size_t)(plan->size[0] + TA_IMAGE_BLOCK) * pair;
    const size_t scratch = 48 * (size_t)TA_MAX_OF(plan->grid[0], plan->grid[1]) * pair + (1 << 18);
    const size_t records =
        degrids ? work->feed->batch_points / (size_t)plan->parts * sizeof(ta_vis_share) : image_bytes(plan);
    /* Records replace blocks in gridding. Those of the task before may still be waiting. */
    const size_t task = scratch + records + (degrids ? blocks + records : TA_MAX_OF(blocks, records));
    const size_t shared = work->feed->memory + work->feed->batch_points * TA_INDEX_BYTES +
                          ta_vis_buckets(plan) * sizeof(uint32_t) + (degrids ? image_bytes(plan) : 0);
    if (shared + task > limit)
        return TA_FAIL(err, TA_ERR_LIMIT, "an image of %d x %d pixels needs %s, and the memory limit is %s",
                       plan->size[0], plan->size[1], ta_bytes_text(shared + task).text,
                       ta_bytes_text(limit).text);
    *out = limit / ((limit - shared) / task);
    return TA_OK;
}

static ta_status open_stack(stack *work, ta_flow *flow, const ta_vis_feed *feed,
                            const ta_gridder_options *options, bool degrids, ta_source *source, ta_error *err)
{
    *work = (stack){feed,
                    .job = {&work->plan, .index = &work->index, .release_index = release_batch, .user = work},
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .changed = PTHREAD_COND_INITIALIZER,
                    .loaded = NO_BATCH,
                    .threads = ta_flow_threads(flow)};
    TA_TRY(ta_w_plan_make(options, feed->single, &feed->extent, feed->batches, &work->plan, err));
    work->plan.omits_n = feed->omits_n;
    *source = (ta_source){sizeof *source, tasks_per_batch(&work->plan), .read = read_plane};
    TA_TRY(budget(flow, work, degrids, &source->task_memory, err));
    for (int axis = 0; axis < 2; axis++) {
        const ta_fft_shape shape = {work->plan.grid[axis], .sign = degrids ? FFTW_FORWARD : FFTW_BACKWARD};
        fftw_plan for_doubles = NULL;
        fftwf_plan for_floats = NULL;
        TA_TRY(feed->single ? ta_fft_plan_float(shape, &for_floats, err)
                            : ta_fft_plan(shape, &for_doubles, err));
        work->job.ffts[axis] = feed->single ? (void *)for_floats : (void *)for_doubles;
    }
    return TA_OK;
}

static void close_stack(stack *work)
{
    for (int axis = 0; axis < 2 && work->job.ffts[axis]; axis++)
        if (work->plan.single)
            fftwf_destroy_plan(work->job.ffts[axis]);
        else
            fftw_destroy_plan(work->job.ffts[axis]);
    ta_vis_index_free(&work->index);
    pthread_cond_destroy(&work->changed);
    pthread_mutex_destroy(&work->lock);
}

ta_status ta_stack_grid(ta_flow *flow, const ta_vis_feed *feed, const ta_gridder_options *options,
                        void *image, bool single_image, ta_error *err)
{
    stack work;
    ta_source source;
    ta_status status = open_stack(&work, flow, feed, options, false, &source, err);
    if (status == TA_OK) {
        work.output =
            memset(image, 0, (size_t)options->nx * (size_t)options->ny * ta_real_size(single_image));
        work.single_output = single_image;
        source.partitions *= feed->batches;
        source.type = &image_type;
        ta_write(ta_read(flow, &source, &work),
                 TA_OPTIONS(ta_sink, .write = add_pixels, .kind = feed->sink_kind), &work);
        status = ta_flow_run(flow, err);
    }
    close_stack(&work);
    return status == TA_OK ? ta_w_plan_correct(&work.plan, image, single_image, err) : status;
}

static ta_status copy_corrected(const ta_w_plan *plan, const void *image, bool single_image, void *copy,
                                ta_error *err)
{
    const size_t ny = (size_t)plan->size[1];
    for (size_t at = 0; at < (size_t)plan->size[0] * ny; at++) {
        const double pixel = ta_real_at(image, single_image, at);
        if (!isfinite(pixel))
            return TA_FAIL(err, TA_ERR_ARGUMENT, "pixel [%zu][%zu] is not finite", at / ny, at % ny);
        ta_set_real(copy, plan->single, at, pixel);
    }
    return ta_w_plan_correct(plan, copy, plan->single, err);
}

ta_status ta_stack_degrid(ta_flow *flow, const ta_vis_feed *feed, const ta_gridder_options *options,
                          const void *image, bool single_image, void *values, ta_error *err)
{
    stack work;
    ta_source source;
    ta_status status = open_stack(&work, flow, feed, options, true, &source, err);
    void *corrected = status == TA_OK ? ta_alloc(1, image_bytes(&work.plan), err) : NULL;
    if (status == TA_OK)
        status = corrected ? copy_corrected(&work.plan, image, single_image, corrected, err) : TA_ERR_MEMORY;
    work.job.image = corrected;
    work.output = values;
    for (; work.first_batch < feed->batches && status == TA_OK; work.first_batch++) {
        if ((status = load_batch(&work, work.first_batch, err)) != TA_OK)
            break;
        const ta_vis_batch *batch = &work.index.batch;
        const size_t bytes = batch->rows * (size_t)batch->channels * 2 * ta_real_size(feed->single);
        memset(work.output, 0, bytes);
        ta_write(ta_read(flow, &source, &work),
                 TA_OPTIONS(ta_sink, .write = add_shares, .kind = feed->sink_kind), &work);
        status = ta_flow_run(flow, err);
        work.output = (char *)work.output + bytes;
    }
    close_stack(&work);
    free(corrected);
    return status;
}

size_t ta_stack_memory(ta_flow *flow)
{
    const size_t own = ta_flow_memory(flow), *agreed = ta_flow_agree(flow, (ta_bytes){&own, sizeof own}).data;
    return agreed ? *agreed : own; /* after a failure, which the next run reports */
}

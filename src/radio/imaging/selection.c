#include "radio/imaging/selection.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

static bool is_chosen(const ta_imaging_options *options, int window)
{
    for (int i = 0; i < options->window_count; i++)
        if (options->windows[i] == window)
            return true;
    return options->window_count == 0;
}

static ta_status check_options(const ta_observation *observation, const ta_imaging_options *options,
                               ta_error *err)
{
    const ta_sky_field *field = ta_observation_field(observation, options->field);
    if (!field)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "there is no field %d among %zu", options->field,
                       observation->field_count);
    if (field->frame == TA_FRAME_OTHER)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "the field \"%s\" is not in J2000, ICRS or B1950",
                       field->name);
    for (int i = 0; i < options->window_count; i++)
        if (!options->windows || !ta_observation_window(observation, options->windows[i]))
            return TA_FAIL(err, TA_ERR_ARGUMENT, "the windows go from 0 to %zu",
                           observation->window_count - 1);
    if ((unsigned)options->weighting > TA_WEIGHT_BRIGGS || !(fabs(options->robust) <= 5))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the weighting is unknown, or its robustness not from -5 to 5");
    if (options->iterations < 0 || !(options->threshold >= 0 && options->gain >= 0 && options->gain <= 1))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "CLEAN takes no negative iterations or threshold, and a gain of up to 1");
    if (!(options->threshold_sigmas >= 0 && options->major_gain >= 0 && options->major_gain <= 1))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "CLEAN takes no negative threshold in sigmas, and a major gain of up to 1");
    if (options->mask && (options->nx == 0 || options->scale == 0))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a mask needs the image's size and scale");
    return TA_OK;
}

static ta_status choose_chunks(ta_vis_selection *chosen, ta_error *err)
{
    const ta_observation *all = chosen->observation;
    chosen->chunks = TA_ARENA_NEW(&chosen->arena, ta_vis_chunk, all->chunk_count, err);
    chosen->spectra = TA_ARENA_NEW(&chosen->arena, uint32_t, all->window_count, err);
    bool *used = TA_ARENA_NEW(&chosen->arena, bool, all->window_count, err);
    if (!used)
        return TA_ERR_MEMORY;
    size_t channels = 0;
    for (const ta_vis_chunk *chunk = all->chunks; chunk && chunk < all->chunks + all->chunk_count; chunk++)
        if (chunk->field == chosen->options.field && is_chosen(&chosen->options, chunk->window)) {
            chosen->chunks[chosen->chunk_count++] = *chunk;
            if (!used[chunk->window])
                chosen->spectra[chunk->window] = (uint32_t)channels;
            channels += used[chunk->window] ? 0 : (size_t)chunk->channels;
            used[chunk->window] = true;
        }
    if (chosen->chunk_count == 0)
        return TA_FAIL(err, TA_ERR_NODATA, "the field has no rows in those windows");
    if (!(chosen->frequencies = TA_ARENA_NEW(&chosen->arena, double, channels, err)))
        return TA_ERR_MEMORY;
    chosen->lowest = INFINITY;
    for (size_t i = 0; i < all->window_count; i++)
        for (int channel = 0; used[i] && channel < all->windows[i].channels; channel++) {
            const double frequency = all->windows[i].frequencies[channel],
                         half = all->windows[i].channel_width / 2;
            chosen->frequencies[chosen->spectra[i] + (size_t)channel] = frequency;
            chosen->lowest = fmin(chosen->lowest, frequency - half);
            chosen->highest = fmax(chosen->highest, frequency + half);
        }
    return TA_OK;
}

static ta_status read_turned(const ta_vis_selection *chosen, const ta_vis_chunk *chunk,
                             ta_vis_chunk_output out, ta_error *err)
{
    TA_TRY(ta_observation_read(chosen->observation, chunk, out, err));
    for (double *uvw = out.uvw; uvw < out.uvw + 3 * (size_t)chunk->rows; uvw += 3) {
        const double u = uvw[0];
        uvw[0] = -uvw[1];
        uvw[1] = u;
    }
    return TA_OK;
}

typedef struct {
    ta_vis_extent extent;
    ta_dropped dropped;
    ta_provenance provenance;
} vis_survey;

/* With natural weights, in memory of `scratch`. It fills in all of the survey but its extent. */
static ta_status read_alone(const ta_vis_selection *chosen, const ta_vis_chunk *chunk, ta_arena *scratch,
                            ta_vis_batch *batch, vis_survey *found, ta_error *err)
{
    const size_t points = (size_t)chunk->rows * (size_t)chunk->channels;
    double *uvw = TA_ARENA_NEW(scratch, double, 3 * (size_t)chunk->rows + 3 * points, err);
    if (!uvw)
        return TA_ERR_MEMORY;
    double *values = uvw + 3 * (size_t)chunk->rows, *weights = values + 2 * points;
    *batch = (ta_vis_batch){chunk->rows, chunk->channels, .uvw = uvw,
                            .frequencies = chosen->frequencies + chosen->spectra[chunk->window],
                            .weights = weights};
    return read_turned(
        chosen, chunk,
        (ta_vis_chunk_output){false, uvw, values, weights, &found->dropped, &found->provenance}, err);
}

static ta_status survey_chunk(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    const ta_vis_selection *chosen = user;
    ta_arena scratch = {0};
    ta_vis_batch batch;
    vis_survey found = {0};
    ta_status status = read_alone(chosen, &chosen->chunks[partition], &scratch, &batch, &found, err);
    if (status == TA_OK)
        status = ta_vis_survey(&batch, 0, &found.extent, err);
    ta_arena_free(&scratch);
    return status == TA_OK ? ta_emit(task, (ta_bytes){"", 0}, (ta_bytes){&found, sizeof found}, err) : status;
}

static void join_provenance(ta_provenance *all, const ta_provenance *more)
{
    ta_keep_earlier(&all->start_mjd, more->start_mjd);
    if (strcmp(all->telescope, more->telescope) != 0)
        all->telescope[0] = '\0';
    if (strcmp(all->spectral_frame, more->spectral_frame) != 0)
        all->spectral_frame[0] = '\0';
}

static ta_status add_survey(const ta_record *record, void *user, ta_error *err)
{
    (void)err;
    ta_vis_selection *chosen = user;
    const vis_survey *found = record->value.data;
    if (chosen->feed.extent.count == 0)
        chosen->provenance = found->provenance;
    else if (found->extent.count > 0)
        join_provenance(&chosen->provenance, &found->provenance);
    ta_vis_extent_join(&chosen->feed.extent, &found->extent);
    chosen->dropped.flagged += found->dropped.flagged;
    chosen->dropped.one_hand += found->dropped.one_hand;
    chosen->dropped.not_finite += found->dropped.not_finite;
    chosen->dropped.autocorrelations += found->dropped.autocorrelations;
    return TA_OK;
}

static ta_status choose_grid(ta_imaging_options *options, const ta_vis_extent *extent, ta_error *err)
{
    if (options->scale == 0) {
        if (extent->longest < 1)
            return TA_FAIL(err, TA_ERR_FORMAT,
                           "no baseline is as long as a wavelength, so none gives a scale");
        /* Two digits, so that people can type it again. */
        const double arcsecond = M_PI / 648000, exact = 0.25 / sqrt(extent->longest) / arcsecond;
        const double unit = pow(10, floor(log10(exact)) - 1);
        options->scale = floor(exact / unit) * unit * arcsecond;
    }
    if (options->nx == 0) {
        const double wanted = 2 / (sqrt(extent->shortest) * options->scale);
        for (options->nx = 256; options->nx < 2048 && options->nx < wanted;)
            options->nx *= 2;
        while (options->nx > 2 && options->nx * options->scale > 1)
            options->nx /= 2;
    }
    options->ny = options->ny ? options->ny : options->nx;
    return TA_OK;
}

ta_status ta_vis_selection_open(ta_vis_selection *chosen, ta_flow *flow, ta_observation *observation,
                                const ta_imaging_options *options, ta_error *err)
{
    *chosen = (ta_vis_selection){.observation = observation, .loaded = SIZE_MAX};
    if (!flow || !observation)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "imaging needs a flow and an observation");
    TA_TRY(TA_READ_SIZED(ta_imaging_options, &chosen->options, options, err));
    TA_TRY(check_options(observation, &chosen->options, err));
    TA_TRY(choose_chunks(chosen, err));
    const uint64_t rows = ta_observation_rows(observation, -1, -1);
    ta_flow_depend(flow, (ta_bytes){&rows, sizeof rows});
    const ta_source chunks = {sizeof chunks, chosen->chunk_count, .read = survey_chunk,
                              .task_memory = (size_t)TA_CHUNK_POINTS * 64};
    ta_write(ta_read(flow, &chunks, chosen), TA_OPTIONS(ta_sink, .write = add_survey, .kind = TA_SINK_MEMORY),
             chosen);
    TA_TRY(ta_flow_run(flow, err));
    const ta_dropped *lost = &chosen->dropped;
    if (chosen->feed.extent.count == 0)
        return TA_FAIL(err, TA_ERR_NODATA,
                       "no visibility is left to image: %" PRIu64 " are flagged, %" PRIu64
                       " flagged in one polarisation, %" PRIu64 " not finite and %" PRIu64
                       " autocorrelations",
                       lost->flagged, lost->one_hand, lost->not_finite, lost->autocorrelations);
    return choose_grid(&chosen->options, &chosen->feed.extent, err);
}

/* On the image's own uv grid, where a visibility shares a cell with its mirror image. */
static size_t density_cell(const ta_imaging_options *options, const ta_vis_batch *batch, size_t row,
                           size_t channel)
{
    const size_t sides[2] = {(size_t)options->ny, (size_t)options->nx};
    size_t cell = 0, mirror = 0;
    double uvw[3];
    ta_vis_position(batch, row, channel, uvw);
    for (int axis = 0; axis < 2; axis++) {
        const double turns = uvw[axis] * options->scale;
        const size_t at = (size_t)ta_nearest((turns - floor(turns)) * (double)sides[axis]) % sides[axis];
        cell = cell * sides[axis] + at;
        mirror = mirror * sides[axis] + (at ? sides[axis] - at : 0);
    }
    return TA_MIN_OF(cell, mirror);
}

static size_t density_cells(const ta_imaging_options *options)
{
    return ((size_t)options->ny / 2 + 1) * (size_t)options->nx;
}

/* One task, since the files are read by one thread at a time anyway. */
static ta_status find_density(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    (void)partition;
    const ta_vis_selection *chosen = user;
    const size_t cells = density_cells(&chosen->options);
    double *density = ta_alloc_zeroed(cells, sizeof *density, err);
    ta_status status = density ? TA_OK : TA_ERR_MEMORY;
    for (size_t i = 0; i < chosen->chunk_count && status == TA_OK; i++) {
        ta_arena scratch = {0};
        ta_vis_batch batch;
        status = ta_task_cancelled(task)
                     ? TA_FAIL(err, TA_ERR_CANCELLED, "cancelled")
                     : read_alone(chosen, &chosen->chunks[i], &scratch, &batch, &(vis_survey){0}, err);
        for (size_t row = 0, at = 0; status == TA_OK && row < batch.rows; row++)
            for (size_t channel = 0; channel < (size_t)batch.channels; channel++, at++)
                if (ta_vis_weight(&batch, at) != 0)
                    density[density_cell(&chosen->options, &batch, row, channel)] +=
                        ta_vis_weight(&batch, at);
        ta_arena_free(&scratch);
    }
    if (status == TA_OK)
        status = ta_emit(task, (ta_bytes){"", 0}, (ta_bytes){density, cells * sizeof *density}, err);
    free(density);
    return status;
}

static ta_status keep_density(const ta_record *record, void *user, ta_error *err)
{
    ta_vis_selection *chosen = user;
    if (!(chosen->density = ta_arena_alloc(&chosen->arena, record->value.size, 1, err)))
        return TA_ERR_MEMORY;
    memcpy(chosen->density, record->value.data, record->value.size);
    return TA_OK;
}

static ta_status find_weights(ta_vis_selection *chosen, ta_flow *flow, ta_error *err)
{
    const double total = chosen->feed.extent.weight;
    chosen->scale = 1 / total;
    if (chosen->options.weighting == TA_WEIGHT_NATURAL)
        return TA_OK;
    ta_write(ta_read(flow, TA_OPTIONS(ta_source, .partitions = 1, .read = find_density), chosen),
             TA_OPTIONS(ta_sink, .write = keep_density, .kind = TA_SINK_MEMORY), chosen);
    TA_TRY(ta_flow_run(flow, err));
    const double *first = chosen->density, *end = first + density_cells(&chosen->options);
    double squares = 0, sum = 0;
    for (const double *cell = first; cell < end; cell++)
        squares += *cell * *cell;
    if (chosen->options.weighting == TA_WEIGHT_BRIGGS)
        chosen->offset = squares / total / pow(5 * pow(10, -chosen->options.robust), 2);
    for (const double *cell = first; cell < end; cell++)
        sum += *cell > 0 ? *cell / (chosen->offset + *cell) : 0;
    chosen->scale = 1 / sum;
    return TA_OK;
}

static void apply_weights(const ta_vis_selection *chosen)
{
    const ta_vis_batch *batch = &chosen->batch;
    for (size_t row = 0, at = 0; row < batch->rows; row++)
        for (size_t channel = 0; channel < (size_t)batch->channels; channel++, at++) {
            double weight = ta_vis_weight(batch, at);
            if (weight != 0 && chosen->density)
                weight /=
                    chosen->offset + chosen->density[density_cell(&chosen->options, batch, row, channel)];
            ta_set_real(chosen->weights, batch->single, at, weight * chosen->scale);
        }
}

static ta_status load_batch(void *user, size_t number, ta_vis_batch *out, ta_error *err)
{
    ta_vis_selection *chosen = user;
    ta_vis_batch *batch = &chosen->batch;
    if (chosen->loaded != number) {
        const ta_vis_chunk *chunk = chosen->chunks + chosen->batch_starts[number];
        const bool single = chosen->feed.single;
        chosen->loaded = SIZE_MAX;
        *batch = (ta_vis_batch){0,
                                chunk->channels,
                                single,
                                chosen->uvw,
                                chosen->frequencies,
                                chosen->row_spectra,
                                chosen->values,
                                chosen->weights};
        for (; chunk < chosen->chunks + chosen->batch_starts[number + 1]; chunk++) {
            const size_t bytes = batch->rows * (size_t)batch->channels * ta_real_size(single);
            const ta_vis_chunk_output place = {single, chosen->uvw + 3 * batch->rows,
                                               (char *)chosen->values + 2 * bytes,
                                               (char *)chosen->weights + bytes, .dropped = &(ta_dropped){0}};
            TA_TRY(read_turned(chosen, chunk, place, err));
            for (uint32_t i = 0; i < chunk->rows; i++)
                chosen->row_spectra[batch->rows++] = chosen->spectra[chunk->window];
        }
        apply_weights(chosen);
        chosen->loaded = number;
    }
    *out = *batch;
    return TA_OK;
}

ta_status ta_vis_selection_prepare(ta_vis_selection *chosen, ta_flow *flow, size_t memory, bool predicts,
                                   ta_error *err)
{
    const ta_imaging_options *options = &chosen->options;
    const size_t limit = ta_stack_memory(flow), real = ta_real_size(chosen->feed.single);
    memory += options->weighting == TA_WEIGHT_NATURAL ? 0 : density_cells(options) * sizeof(double);
    /* The gridder needs at least this, and it is as well to say so before anything large is allocated. */
    const size_t least = memory + 2 * (size_t)options->nx * (size_t)options->ny * real;
    if (least > limit)
        return TA_FAIL(err, TA_ERR_LIMIT,
                       "an image of %d x %d pixels needs more than %s, and the memory limit is %s",
                       options->nx, options->ny, ta_bytes_text(least).text, ta_bytes_text(limit).text);
    TA_TRY(find_weights(chosen, flow, err));

    const size_t row_bytes = 3 * sizeof(double) + sizeof(uint32_t), point_bytes = (predicts ? 5 : 3) * real;
    const size_t meanwhile = TA_INDEX_BYTES + (predicts ? 2 * sizeof(ta_vis_share) : 0);
    /* Batches stay the same up to the limit's next power of two, so that results rarely change with it. */
    const size_t room = (size_t)1 << (int)log2((double)(limit - least) / 2 + 1);
    ta_vis_feed *feed = &chosen->feed;
    if (!(chosen->batch_starts = TA_ARENA_NEW(&chosen->arena, size_t, chosen->chunk_count + 1, err)))
        return TA_ERR_MEMORY;
    size_t rows = 0, most_rows = 0;
    for (size_t i = 0; i < chosen->chunk_count; i++) {
        const ta_vis_chunk *chunk = &chosen->chunks[i];
        const size_t channels = (size_t)chunk->channels;
        rows += chunk->rows;
        if (i == 0 || chunk->channels != chunk[-1].channels || rows * channels > TA_MAX_BATCH_POINTS ||
            rows * (row_bytes + channels * (point_bytes + meanwhile)) > room) {
            chosen->batch_starts[feed->batches++] = i;
            rows = chunk->rows;
        }
        most_rows = TA_MAX_OF(most_rows, rows);
        feed->batch_points = TA_MAX_OF(feed->batch_points, rows * channels);
    }
    chosen->batch_starts[feed->batches] = chosen->chunk_count;
    feed->memory = memory + most_rows * row_bytes + feed->batch_points * point_bytes;
    feed->load = load_batch;
    feed->user = chosen;
    chosen->uvw = TA_ARENA_NEW(&chosen->arena, double, 3 * most_rows, err);
    chosen->row_spectra = TA_ARENA_NEW(&chosen->arena, uint32_t, most_rows, err);
    chosen->values = ta_arena_alloc(&chosen->arena, feed->batch_points, 2 * real, err);
    chosen->weights = ta_arena_alloc(&chosen->arena, feed->batch_points, real, err);
    return chosen->weights ? TA_OK : TA_ERR_MEMORY;
}

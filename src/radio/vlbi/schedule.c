/* Planning a correlation: checking the stations, finding their common time, and cutting it into tasks. */
#include <math.h>

#include "base/text.h"
#include "radio/vlbi/job.h"

enum {
    TASK_SAMPLES = 1 << 22, /* of one station, in all its sub-bands */
    TASK_SUMS = 1 << 19,
    LEAST_TASK_BLOCKS = 8,
    MOST_TASK_BLOCKS = 4096, /* few enough to add in single precision */
    MOST_DAYS = 4,
    MOST_UVFITS_STATIONS = 255,
    GEOMETRY_SECONDS = 120 /* for each polynomial */
};
#define MODEL_SLACK 0.1 /* seconds that a polynomial may be stretched: more than any delay on the Earth */

static ta_status check_options(ta_correlation_options *options, ta_error *err)
{
    options->channels = options->channels ? options->channels : 128;
    options->integration = options->integration ? options->integration : 1;
    if (!options->bands || options->band_count < 1 || options->band_count > TA_MAX_SUB_BANDS)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a correlation needs the sky frequencies of 1 to %d sub-bands",
                       TA_MAX_SUB_BANDS);
    for (int i = 0; i < options->band_count; i++)
        if (!(options->bands[i].sky_frequency >= 0 && options->bands[i].sky_frequency < 1e14))
            return TA_FAIL(err, TA_ERR_ARGUMENT, "%g Hz is no sky frequency",
                           options->bands[i].sky_frequency);
    if (options->channels < 4 || options->channels > TA_MAX_CHANNELS)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "there may be 4 to %d channels, not %d", TA_MAX_CHANNELS,
                       options->channels);
    if (!(options->integration > 0 && options->skip >= 0 && options->duration >= 0))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "the integration (%g s), skip (%g s) and duration (%g s) cannot be negative",
                       options->integration, options->skip, options->duration);
    return TA_OK;
}

static const char *sample_kind(const ta_recording_info *info)
{
    return info->is_complex ? "complex" : "real";
}

static ta_status check_station(const ta_vlbi_job *job, const ta_station *station, int position, ta_error *err)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    TA_REQUIRE(station->name, err);
    TA_REQUIRE(station->recording, err);
    const char *name = station->name;
    if (!*name || strlen(name) > TA_MAX_STATION_NAME || name[strspn(name, letters)])
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "a station's name is up to %d letters, digits or underscores, not \"%s\"",
                       TA_MAX_STATION_NAME, name);
    for (int i = 0; i < position; i++)
        if (strcmp(name, job->stations[i].name) == 0)
            return TA_FAIL(err, TA_ERR_ARGUMENT, "two stations are named %s", name);
    const ta_recording_info *info = &station->recording->info;
    const ta_recording_info *first = position ? &job->stations->recording->info : info;
    if (!info->channels)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "%s is Mark5B, whose number of channels must be given",
                       info->path);
    if (!info->sample_rate) {
        ta_short_text hint = {""};
        if (info->likely_rate)
            ta_format(hint.text, sizeof hint.text, "; its frame numbers suggest %.12g", info->likely_rate);
        return TA_FAIL(err, TA_ERR_ARGUMENT, "%s has no sample rate in its headers, and none is given%s",
                       info->path, hint.text);
    }
    if (info->sample_rate != first->sample_rate || info->is_complex != first->is_complex)
        return TA_FAIL(err, TA_ERR_MISMATCH,
                       "the sample rates differ: %s has %.12g %s samples a second, and %s %.12g %s ones",
                       first->path, first->sample_rate, sample_kind(first), info->path, info->sample_rate,
                       sample_kind(info));
    if (!station->bands && info->bands != job->options.band_count)
        return TA_FAIL(err, TA_ERR_MISMATCH, "%s has %d sub-bands, and the correlation %d: say which to take",
                       info->path, info->bands, job->options.band_count);
    for (int i = 0; station->bands && i < job->options.band_count; i++)
        if (station->bands[i] < 0 || station->bands[i] >= info->bands)
            return TA_FAIL(err, TA_ERR_ARGUMENT, "%s has only %d sub-bands", info->path, info->bands);
    if (station->delay_count < 0 || (station->delay_count > 0 && !station->delays))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "station %s lacks its %d delays", name, station->delay_count);
    return TA_OK;
}

/* Times */

static double seconds_to(const ta_vlbi_job *job, ta_instant instant)
{
    return (double)instant.second - (double)job->epoch.second + instant.offset;
}

static ta_name time_text(const ta_vlbi_job *job, double time)
{
    return ta_instant_text((ta_instant){job->epoch.second, time});
}

/* Mark5B takes its thousands of days from whatever else has a date. */
static ta_status find_epoch(ta_vlbi_job *job, const ta_station *given, ta_error *err)
{
    int64_t near = job->options.epoch.second;
    for (int i = 0; i < job->station_count; i++) {
        if (given[i].recording->info.dated)
            near = given[i].recording->info.start.second;
        else if (!near && given[i].delay_count)
            near = given[i].delays->start.second;
    }
    job->dated = near != 0;
    for (int i = 0; i < job->station_count; i++) {
        const ta_recording_info *info = &given[i].recording->info;
        ta_instant start = info->start;
        if (!info->dated)
            start.second = ta_nearest_cycle(start.second, near ? near : given->recording->info.start.second);
        job->stations[i].second = start.second;
        if (i == 0 || seconds_to(job, start) > job->epoch.offset)
            job->epoch = start;
    }
    const ta_instant chosen = job->options.epoch;
    if (chosen.second && !(fabs(seconds_to(job, chosen)) < 1e7 && fabs(chosen.offset) < 1e7))
        return TA_FAIL(err, TA_ERR_MISMATCH, "the epoch, %s, is months from the recordings, at %s",
                       ta_instant_text(chosen).text, ta_instant_text(job->epoch).text);
    if (chosen.second)
        job->epoch.offset = seconds_to(job, chosen);
    return TA_OK;
}

static ta_status read_model(ta_vlbi_job *job, ta_job_station *station, const ta_station *given, ta_error *err)
{
    static const ta_delay none;
    station->model_count = TA_MAX_OF(given->delay_count, 1);
    station->model = TA_ARENA_NEW(&job->arena, ta_polynomial, station->model_count, err);
    if (!station->model)
        return TA_ERR_MEMORY;
    for (int i = 0; i < station->model_count; i++) {
        const ta_delay *delay = given->delay_count ? &given->delays[i] : &none;
        const double start =
            delay->start.second ? seconds_to(job, delay->start) : job->epoch.offset + delay->start.offset;
        ta_polynomial *polynomial = &station->model[i];
        /* Any other start that lies ahead may be on another scale of time, as an MJD is. */
        const bool reaches_back =
            i == 0 && !delay->duration && !delay->start.second && delay->start.offset == 0;
        *polynomial = (ta_polynomial){start, reaches_back ? -INFINITY : start,
                                      delay->duration ? start + delay->duration : INFINITY, 1, delay->terms};
        for (int term = 0; term < TA_MAX_DELAY_TERMS; term++)
            polynomial->term_count = delay->terms[term] != 0 ? term + 1 : polynomial->term_count;
        if (!isfinite(start) || !(delay->duration >= 0) || (i > 0 && start <= polynomial[-1].start))
            return TA_FAIL(
                err, TA_ERR_ARGUMENT,
                "station %s: the delay from %s repeats a time, is out of order, or ends before it starts",
                station->name, time_text(job, start).text);
        if (i > 0)
            polynomial[-1].until = fmin(polynomial[-1].until, start);
    }
    return TA_OK;
}

double ta_delay_at(const ta_job_station *station, double time, int *hint, double *rate)
{
    const ta_polynomial *model = station->model;
    while (*hint + 1 < station->model_count && time >= (model[*hint].until + model[*hint + 1].from) / 2)
        ++*hint;
    model += *hint;
    const double since = time - model->start;
    double delay = 0, slope = 0;
    for (int i = model->term_count - 1; i >= 0; i--) {
        slope = slope * since + delay;
        delay = delay * since + model->terms[i];
    }
    *rate = slope;
    return delay;
}

/* Outside the model, the delay is taken to stay as it was at the nearer end. */
static double geocentric_time(const ta_job_station *station, double by_its_clock)
{
    const double from = station->model->from, until = station->model[station->model_count - 1].until;
    double time = by_its_clock, rate;
    for (int i = 0; i < 4; i++)
        time = by_its_clock - ta_delay_at(station, fmin(fmax(time, from - MODEL_SLACK), until + MODEL_SLACK),
                                          &(int){0}, &rate);
    return time;
}

static ta_status place_station(ta_vlbi_job *job, ta_job_station *station, ta_error *err)
{
    const ta_recording_info *info = &station->recording->info;
    const double start = seconds_to(job, (ta_instant){station->second, info->start.offset});
    station->from = geocentric_time(station, start);
    station->until = geocentric_time(station, start + info->duration);
    if (!(fabs(station->from - start) < TA_DAY &&
          fabs((station->until - station->from) / info->duration - 1) < 0.01))
        return TA_FAIL(
            err, TA_ERR_ARGUMENT,
            "station %s: its delay goes from %g to %g s, which cannot be; the terms are in seconds",
            station->name, start - station->from, start + info->duration - station->until);
    return TA_OK;
}

/* The geometric model */

static ta_status check_geometry(ta_vlbi_job *job, ta_error *err)
{
    const ta_correlation_options *options = &job->options;
    if (options->uvfits && !options->geometry)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "UVFITS needs u, v and w, and so the stations' positions and a source");
    if (options->uvfits && (job->station_count < 2 || job->station_count > MOST_UVFITS_STATIONS))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "UVFITS holds the baselines of 2 to %d stations, not %d",
                       MOST_UVFITS_STATIONS, job->station_count);
    if (!options->geometry)
        return TA_OK;
    if (!job->dated)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "geometric delays need the date, which Mark5B's headers lack: give the epoch");
    for (const ta_job_station *station = job->stations; station < job->stations + job->station_count;
         station++)
        TA_TRY(ta_add_context(err, ta_check_position(station->position, err), "station %s", station->name));
    return ta_read_geometry(&job->geometry, options->geometry, err);
}

/* The clock's polynomial from `from` on, with the geometric delay added. */
static ta_status add_piece(ta_vlbi_job *job, ta_job_station *station, const ta_polynomial *clock, double from,
                           double until, ta_error *err)
{
    double *terms = TA_ARENA_NEW(&job->arena, double, TA_MAX_DELAY_TERMS, err);
    if (!terms)
        return TA_ERR_MEMORY;
    memcpy(terms, clock->terms, TA_MAX_DELAY_TERMS * sizeof *terms);
    for (int round = 1; round < clock->term_count; round++)
        for (int i = clock->term_count - 1; i >= round; i--)
            terms[i - 1] += (from - clock->start) * terms[i];
    station->model[station->model_count++] =
        (ta_polynomial){from, from, until, TA_MAX_OF(clock->term_count, TA_GEOMETRY_TERMS), terms};
    return ta_add_geometric_delay(&job->geometry, station->position, (ta_instant){job->epoch.second, from},
                                  until - from, terms, err);
}

/* The station was placed by its clock alone, which is right to within the slack. */
static ta_status add_geometry(ta_vlbi_job *job, ta_job_station *station, ta_error *err)
{
    const double first = fmax(floor(station->from - 2 * MODEL_SLACK), -MOST_DAYS * TA_DAY - 1);
    const double last = fmin(ceil(station->until + 2 * MODEL_SLACK), MOST_DAYS * TA_DAY + 1);
    const ta_job_station clocks = *station;
    const size_t most = (size_t)(fmax(last - first, 0) / GEOMETRY_SECONDS) + 2 * (size_t)clocks.model_count;
    if (!(station->model = TA_ARENA_NEW(&job->arena, ta_polynomial, most, err)))
        return TA_ERR_MEMORY;
    station->model_count = 0;
    for (const ta_polynomial *clock = clocks.model; clock < clocks.model + clocks.model_count; clock++) {
        const double from = fmax(clock->from, first), until = fmin(clock->until, last);
        for (int i = 0; from + i * GEOMETRY_SECONDS < until; i++)
            TA_TRY(add_piece(job, station, clock, from + i * GEOMETRY_SECONDS,
                             fmin(from + (i + 1) * GEOMETRY_SECONDS, until), err));
    }
    if (station->model_count == 0) /* its clock covers none of its time, which is refused later */
        *station = clocks;
    return place_station(job, station, err);
}

/* The common time */

static ta_status refuse_apart(const ta_vlbi_job *job, const ta_job_station *a, const ta_job_station *b,
                              ta_error *err)
{
    return TA_FAIL(err, TA_ERR_MISMATCH,
                   "the recordings don't overlap: less their delays, %s (%s) runs from %s to %s, and %s (%s) "
                   "from %s to %s",
                   a->name, a->recording->path, time_text(job, a->from).text, time_text(job, a->until).text,
                   b->name, b->recording->path, time_text(job, b->from).text, time_text(job, b->until).text);
}

/* From when any two stations first overlap until any two last do. */
static ta_status find_overlap(const ta_vlbi_job *job, double *from, double *until, ta_error *err)
{
    const ta_job_station *first = job->stations, *end = first + job->station_count;
    *from = INFINITY;
    *until = -INFINITY;
    for (const ta_job_station *a = first; a < end; a++) {
        bool overlaps = false;
        for (const ta_job_station *b = first; b < end; b++) {
            const double both_from = fmax(a->from, b->from), both_until = fmin(a->until, b->until);
            if ((a == b && job->station_count > 1) || both_from >= both_until)
                continue;
            overlaps = true;
            *from = fmin(*from, both_from);
            *until = fmax(*until, both_until);
        }
        if (!overlaps)
            return refuse_apart(job, a, a == first ? end - 1 : first, err);
    }
    return TA_OK;
}

static ta_status check_coverage(const ta_vlbi_job *job, const ta_job_station *station, double from,
                                double until, ta_error *err)
{
    double covered = fmax(from, station->from);
    for (int i = 0; i < station->model_count && station->model[i].from - MODEL_SLACK <= covered; i++)
        covered = fmax(covered, station->model[i].until + MODEL_SLACK);
    if (covered < fmin(until, station->until))
        return TA_FAIL(err, TA_ERR_MISMATCH,
                       "station %s has no delay for %s, %.6g s into the correlation; its model starts at %s",
                       station->name, time_text(job, covered).text, covered - from,
                       time_text(job, station->model->start).text);
    return TA_OK;
}

static ta_status choose_blocks(ta_vlbi_job *job, ta_error *err)
{
    const ta_correlation_options *options = &job->options;
    double from, until;
    TA_TRY(find_overlap(job, &from, &until, err));
    const double overlap = until - from, block_seconds = job->block_samples / job->sample_rate;
    from += options->skip;
    until = options->duration ? fmin(until, from + options->duration) : until;
    const double blocks = floor((until - from) / block_seconds + 0.01);
    if (!(blocks >= 1))
        return TA_FAIL(err, TA_ERR_MISMATCH,
                       "the recordings overlap for %.6g s, which leaves no time for a transform of %.6g s%s",
                       overlap, block_seconds,
                       options->skip || options->duration ? " in the part asked for" : "");
    if (fmax(fabs(from), fabs(until)) > MOST_DAYS * TA_DAY)
        return TA_FAIL(err, TA_ERR_LIMIT,
                       "the recordings overlap from %s to %s; at most %d days can be correlated",
                       time_text(job, from).text, time_text(job, until).text, MOST_DAYS);
    job->first_sample = llround(from * job->sample_rate);
    job->blocks = (int64_t)blocks;
    job->integration_blocks = (int64_t)fmin(fmax(round(options->integration / block_seconds), 1), blocks);
    for (ta_job_station *station = job->stations; station < job->stations + job->station_count; station++) {
        TA_TRY(check_coverage(job, station, from, until, err));
        const double seconds = (double)(station->second - job->epoch.second);
        if (fabs(seconds) * job->sample_rate > 0x1p60)
            return TA_FAIL(err, TA_ERR_LIMIT, "%s starts too long before the others",
                           station->recording->path);
        station->first_sample = (int64_t)seconds * (int64_t)job->sample_rate +
                                station->recording->first_number * station->recording->info.samples_per_frame;
    }
    return TA_OK;
}

/* Nothing here depends on the threads or the memory limit, since the order of adding would then. */
static void cut_into_tasks(ta_vlbi_job *job)
{
    int64_t bands = job->options.band_count;
    for (int i = 0; i < job->station_count; i++)
        bands = TA_MAX_OF(bands, job->stations[i].recording->info.bands);
    const int64_t fitting = TASK_SAMPLES / (bands * job->block_samples), each = job->integration_blocks;
    const int64_t task_blocks = TA_MIN_OF(TA_MAX_OF(fitting, LEAST_TASK_BLOCKS), MOST_TASK_BLOCKS);
    const int64_t integrations = (job->blocks - 1) / each + 1;
    const int64_t together = TA_MIN_OF(task_blocks / each, (int64_t)(TASK_SUMS / ta_sums_size(job)));
    job->task_integrations = TA_MAX_OF(together, 1);
    job->periods = (each - 1) / task_blocks + 1;
    job->period_blocks = (each - 1) / job->periods + 1;
    job->partitions = (uint64_t)(((integrations - 1) / job->task_integrations + 1) * job->periods);
    job->task_memory = ta_period_memory(job);
}

ta_status ta_plan_job(ta_vlbi_job *job, const ta_station *const *stations, int count, ta_error *err)
{
    TA_TRY(check_options(&job->options, err));
    if (count < 1 || count > TA_MAX_STATIONS)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "there may be 1 to %d stations, not %d", TA_MAX_STATIONS, count);
    ta_station *given = TA_ARENA_NEW(&job->arena, ta_station, count, err);
    job->stations = TA_ARENA_NEW(&job->arena, ta_job_station, count, err);
    if (!job->stations)
        return TA_ERR_MEMORY;
    job->station_count = count;
    job->product_count = count * (count + 1) / 2;
    for (int i = 0; i < count; i++) {
        TA_TRY(TA_READ_SIZED(ta_station, &given[i], stations[i], err));
        TA_TRY(check_station(job, &given[i], i, err));
        job->stations[i] = (ta_job_station){.name = given[i].name,
                                            .recording = given[i].recording,
                                            .bands = given[i].bands,
                                            .position = given[i].position};
    }
    job->is_complex = given->recording->info.is_complex;
    job->sample_rate = given->recording->info.sample_rate;
    job->block_samples = job->options.channels * (job->is_complex ? 1 : 2);
    job->first_bin = job->is_complex && !job->options.one_sided ? -(job->options.channels / 2) : 0;
    TA_TRY(find_epoch(job, given, err));
    TA_TRY(check_geometry(job, err));
    for (int i = 0; i < count; i++) {
        TA_TRY(read_model(job, &job->stations[i], &given[i], err));
        TA_TRY(place_station(job, &job->stations[i], err));
        if (job->options.geometry)
            TA_TRY(add_geometry(job, &job->stations[i], err));
    }
    TA_TRY(choose_blocks(job, err));
    cut_into_tasks(job);
    return ta_fft_plan_float((ta_fft_shape){.length = job->block_samples, .sign = FFTW_FORWARD},
                             &job->transform, err);
}

/*
 * The fringe search: a padded 2-D transform over channel and time finds the peak, and the direct sum refines
 * it. Within this file a delay is in turns for each channel, and a rate in turns for each integration.
 */
#include "radio/vlbi/spectra.h"

#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "radio/fft.h"
#include "radio/vlbi/recording.h"

/* A line is a channel with this many times the median power, both of the band and of its neighbours. */
enum { LINE_POWER = 16, LINE_NEIGHBOURS = 8, LINE_ROUNDS = 4 };
enum { SMALL_PLANE = 1 << 18, NOISE_CELLS = 1 << 15, REFINEMENTS = 3, CLOSE_VIEW_LOBES = 8 };

typedef struct {
    ta_spectra *spectra;
    ta_fringe_options options;
    int64_t slots, intervals; /* integrations in an interval, and intervals in the file */
    int baselines;
    int cols, rows; /* of the padded plane */
    fftwf_plan along_rows, along_cols;
    ta_fringe_fn *receive;
    void *user;
} search;

typedef struct {
    const search *plan;
    size_t channels, count;
    int edge;                      /* a channel that is left out, or -1 */
    float complex *values;         /* [count][channel], weighted */
    double *times;                 /* in integrations from the interval's first */
    double weight, middle, spread; /* the sum of weights, and the mean and deviation of those times */
    float complex *plane;
    float *powers; /* room for taking medians */
    double noise;
    double delay, rate;
    double complex *sums; /* for each channel, or each time */
    ta_fringe found;
    ta_arena arena;
} solver;

/* Loading */

static double slot_of(const ta_spectra *spectra, double time)
{
    return round((time - spectra->first_time) / spectra->integration);
}

static ta_status find_step(ta_spectra *spectra, int64_t slot, int64_t *step, ta_error *err)
{
    *step = 0;
    for (int64_t high = spectra->steps; *step < high;) {
        const int64_t middle = (*step + high) / 2;
        ta_spectrum spectrum;
        TA_TRY(ta_read_spectrum(spectra, (ta_spectral_series){0}, middle, &spectrum, NULL, err));
        if (slot_of(spectra, spectrum.time) < (double)slot)
            *step = middle + 1;
        else
            high = middle;
    }
    return TA_OK;
}

static ta_spectral_series series_of(const search *plan, uint64_t id)
{
    int a = 0, rest = (int)(id % (uint64_t)plan->baselines);
    for (; rest >= plan->spectra->station_count - 1 - a; a++)
        rest -= plan->spectra->station_count - 1 - a;
    return (ta_spectral_series){{a, a + 1 + rest},
                                (int)(id / (uint64_t)plan->baselines % (uint64_t)plan->spectra->band_count)};
}

static ta_status load(solver *self, uint64_t id, ta_error *err)
{
    const search *plan = self->plan;
    ta_spectra *spectra = plan->spectra;
    const ta_spectral_series series = series_of(plan, id);
    const int64_t slot =
        (int64_t)(id / (uint64_t)plan->baselines / (uint64_t)spectra->band_count) * plan->slots;
    int64_t first, end;
    TA_TRY(find_step(spectra, slot, &first, err));
    TA_TRY(find_step(spectra, slot + plan->slots, &end, err));
    self->channels = (size_t)spectra->channels;
    self->count = (size_t)TA_MAX_OF(end - first, 0);
    self->values = TA_ARENA_NEW(&self->arena, float complex, self->count * self->channels, err);
    self->times = TA_ARENA_NEW(&self->arena, double, self->count, err);
    self->sums = TA_ARENA_NEW(&self->arena, double complex, TA_MAX_OF(self->count, self->channels), err);
    if (!self->sums)
        return TA_ERR_MEMORY;
    double mean = 0, square = 0, latest = -INFINITY;
    ta_spectrum spectrum = {0};
    for (size_t i = 0; i < self->count; i++) {
        float complex *values = self->values + i * self->channels;
        TA_TRY(ta_read_spectrum(spectra, series, first + (int64_t)i, &spectrum, values, err));
        const double time = (spectrum.time - spectra->first_time) / spectra->integration - (double)slot;
        if (!(time > latest + 0.25 && time > -1 && time < (double)plan->slots))
            return TA_FAIL(err, TA_ERR_FORMAT, "%s: integration %lld, at %g s, is out of order",
                           spectra->path, (long long)first + (long long)i + 1, spectrum.time);
        latest = self->times[i] = time;
        for (size_t k = 0; k < self->channels; k++)
            values[k] *= (int)k == spectrum.edge ? 0 : (float)spectrum.weight;
        self->weight += spectrum.weight;
        mean += spectrum.weight * time;
        square += spectrum.weight * time * time;
    }
    mean = self->weight > 0 ? mean / self->weight : (double)(plan->slots - 1) / 2;
    self->spread = self->weight > 0 ? sqrt(fmax(square / self->weight - mean * mean, 0)) : 0;
    self->found =
        (ta_fringe){.id = id,
                    .band = series.band,
                    .frequency = spectrum.frequency + spectra->channel_width * (spectra->channels - 1) / 2,
                    .time = spectra->first_time + ((double)slot + mean) * spectra->integration,
                    .duration = self->weight * spectra->integration};
    self->middle = mean;
    self->edge = spectrum.edge >= 0 && spectrum.edge < spectra->channels ? spectrum.edge : -1;
    return TA_OK;
}

/* The plane */

static float power_of(float complex value)
{
    return crealf(value) * crealf(value) + cimagf(value) * cimagf(value);
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static double signed_turns(double turns)
{
    return turns - floor(turns + 0.5);
}

static float median_of(float *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_floats);
    return values[count / 2];
}

static void find_peak(solver *self)
{
    const search *plan = self->plan;
    const size_t cols = (size_t)plan->cols, cells = cols * (size_t)plan->rows;
    const size_t stride = cells / NOISE_CELLS | 1, sampled = cells / stride;
    memset(self->plane, 0, cells * sizeof *self->plane);
    for (size_t i = 0; i < self->count; i++) {
        float complex *row =
            self->plane + (size_t)fmin(fmax(round(self->times[i]), 0), (double)plan->slots - 1) * cols;
        for (size_t k = 0; k < self->channels; k++)
            row[k] += self->values[i * self->channels + k];
    }
    fftwf_execute_dft(plan->along_rows, self->plane, self->plane);
    fftwf_execute_dft(plan->along_cols, self->plane, self->plane);
    size_t best = 0;
    for (size_t i = 0; i < cells; i++)
        best = power_of(self->plane[i]) > power_of(self->plane[best]) ? i : best;
    const size_t best_row = best / cols;
    self->delay = signed_turns((double)(best % cols) / plan->cols);
    self->rate = signed_turns((double)best_row / plan->rows);
    /* The modulus of noise has a median of sqrt(ln 4) times the rms of each part. */
    for (size_t i = 0; i < sampled; i++)
        self->powers[i] = power_of(self->plane[i * stride]);
    self->noise = sqrt(median_of(self->powers, sampled) / log(4));
}

/* The direct sum */

static double complex turned(double turns)
{
    return CMPLX(cos(2 * M_PI * turns), -sin(2 * M_PI * turns));
}

/* Without the care for infinities that makes C's own product slow. */
static double complex times(double complex a, double complex b)
{
    return CMPLX(creal(a) * creal(b) - cimag(a) * cimag(b), creal(a) * cimag(b) + cimag(a) * creal(b));
}

static void sum_each_channel(solver *self, double rate)
{
    memset(self->sums, 0, self->channels * sizeof *self->sums);
    for (size_t i = 0; i < self->count; i++) {
        const double complex turn = turned(rate * (self->times[i] - self->middle));
        for (size_t k = 0; k < self->channels; k++)
            self->sums[k] += times(self->values[i * self->channels + k], turn);
    }
}

/* After that. Its phase is the middle channel's. */
static double complex sum_at_delay(const solver *self, double delay)
{
    const double complex step = turned(delay);
    double complex sum = 0;
    for (size_t k = self->channels; k-- > 0;)
        sum = times(sum, step) + self->sums[k];
    return times(sum, turned(-delay * (double)(self->channels - 1) / 2));
}

static void sum_each_time(solver *self, double delay)
{
    const double complex step = turned(delay);
    for (size_t i = 0; i < self->count; i++) {
        double complex sum = 0;
        for (size_t k = self->channels; k-- > 0;)
            sum = times(sum, step) + self->values[i * self->channels + k];
        self->sums[i] = sum;
    }
}

/* After that. */
static double complex sum_at_rate(const solver *self, double rate)
{
    double complex sum = 0;
    for (size_t i = 0; i < self->count; i++)
        sum += times(self->sums[i], turned(rate * self->times[i]));
    return sum;
}

/* A golden-section search within `reach` of `guess`. */
static double maximise(const solver *self, double complex (*sum_at)(const solver *, double), double guess,
                       double reach)
{
    const double golden = 0.381966011250105;
    double near = guess - reach, far = guess + reach, best = near + golden * (far - near),
           height = cabs(sum_at(self, best));
    for (int i = 0; i < 32; i++) {
        const double tried = best + golden * (far - best), tried_height = cabs(sum_at(self, tried));
        if (tried_height > height) {
            near = best;
            best = tried;
            height = tried_height;
        } else {
            far = near;
            near = tried;
        }
    }
    return best;
}

/*
 * Calibration tones and interference that two stations share give a peak too, but all of it comes from a few
 * channels. This zeroes those that stand out at the peak's rate, and returns how many they were.
 */
static int drop_lines(solver *self)
{
    sum_each_channel(self, self->rate);
    for (size_t k = 0; k < self->channels; k++)
        self->powers[k] = power_of((float complex)self->sums[k]);
    const float usual = median_of(self->powers, self->channels);
    int dropped = 0;
    for (size_t k = 0; k < self->channels; k++) {
        const float power = power_of((float complex)self->sums[k]);
        if (power <= LINE_POWER * usual)
            continue;
        size_t count = 0;
        for (size_t j = k - TA_MIN_OF(k, LINE_NEIGHBOURS); j <= k + LINE_NEIGHBOURS && j < self->channels;
             j++)
            self->powers[count++] = power_of((float complex)self->sums[j]);
        const float nearby = median_of(self->powers, count);
        if (power <= LINE_POWER * nearby || nearby == 0)
            continue;
        for (size_t i = 0; i < self->count; i++)
            self->values[i * self->channels + k] = 0;
        dropped++;
    }
    return dropped;
}

static ta_status solve(solver *self, uint64_t id, ta_error *err)
{
    const search *plan = self->plan;
    const ta_spectra *spectra = plan->spectra;
    ta_fringe *found = &self->found;
    TA_TRY(load(self, id, err));
    found->delay = found->delay_error = found->rate = found->rate_error = found->amplitude = found->phase =
        NAN;
    if (self->weight == 0)
        return TA_OK;
    self->powers = TA_ARENA_NEW(&self->arena, float, TA_MAX_OF(2 * (size_t)NOISE_CELLS, self->channels), err);
    /* An arena aligns only what is large. */
    self->plane =
        TA_ARENA_NEW(&self->arena, float complex, (size_t)plan->cols *(size_t)plan->rows + 128, err);
    if (!self->plane)
        return TA_ERR_MEMORY;
    find_peak(self);
    for (int i = 0, dropped; i < LINE_ROUNDS && !plan->options.keep_lines && (dropped = drop_lines(self));
         i++) {
        found->lines += dropped;
        find_peak(self);
    }
    const bool has_rate = self->spread > 1e-3;
    self->rate = has_rate ? self->rate : 0;
    for (int i = 0;; i++) {
        sum_each_channel(self, self->rate);
        self->delay = maximise(self, sum_at_delay, self->delay, 1.0 / plan->cols);
        if (i == REFINEMENTS || !has_rate)
            break;
        sum_each_time(self, self->delay);
        self->rate = maximise(self, sum_at_rate, self->rate, 1.0 / plan->rows);
    }
    const double complex peak = sum_at_delay(self, self->delay);
    const double channels = spectra->channels - (self->edge >= 0);
    found->snr = cabs(peak) / self->noise;
    found->detected = found->snr >= plan->options.min_snr;
    found->amplitude = cabs(peak) / self->weight / (channels - found->lines);
    found->phase = carg(peak);
    found->delay = self->delay / spectra->channel_width;
    found->delay_error =
        1 / (2 * M_PI * sqrt((channels * channels - 1) / 12) * spectra->channel_width * found->snr);
    if (has_rate) {
        found->rate = self->rate / spectra->integration;
        found->rate_error = 1 / (2 * M_PI * self->spread * spectra->integration * found->snr);
    }
    return TA_OK;
}

/* Searching */

static double padded(double count, int factor)
{
    return count > 1 ? factor * exp2(ceil(log2(count))) : 1;
}

static size_t solver_memory(const search *plan)
{
    return ((size_t)plan->cols * (size_t)plan->rows +
            (size_t)plan->slots * (size_t)(plan->spectra->channels + 3)) *
           sizeof(float complex);
}

static void free_plans(const search *plan)
{
    if (plan->along_rows)
        fftwf_destroy_plan(plan->along_rows);
    if (plan->along_cols)
        fftwf_destroy_plan(plan->along_cols);
}

/* Whatever the result, free the plans. */
static ta_status plan_search(search *plan, const ta_fringe_options *options, size_t memory, ta_error *err)
{
    const ta_spectra *spectra = plan->spectra;
    TA_TRY(TA_READ_SIZED(ta_fringe_options, &plan->options, options, err));
    const double interval = plan->options.interval, all = slot_of(spectra, spectra->last_time) + 1;
    if (!(interval >= 0 && plan->options.min_snr >= 0))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the interval (%g s) and the least SNR (%g) cannot be negative",
                       interval, plan->options.min_snr);
    plan->options.min_snr = plan->options.min_snr ? plan->options.min_snr : 7;
    plan->baselines = spectra->station_count * (spectra->station_count - 1) / 2;
    if (plan->baselines == 0)
        return TA_FAIL(err, TA_ERR_MISMATCH, "%s has one station, and so no baseline", spectra->path);
    const double slots = interval ? fmin(fmax(round(interval / spectra->integration), 1), all) : all;
    plan->slots = (int64_t)slots;
    plan->intervals = (int64_t)ceil(all / slots);
    const int factor = slots * spectra->channels <= SMALL_PLANE ? 4 : 2;
    const double cols = padded(spectra->channels, factor), rows = padded(slots, factor);
    plan->cols = (int)cols;
    plan->rows = (int)fmin(rows, INT32_MAX);
    if (cols * rows > INT32_MAX || solver_memory(plan) > memory)
        return TA_FAIL(err, TA_ERR_LIMIT,
                       "a search over %.0f integrations of %d channels needs %s, and the limit is %s: solve "
                       "in shorter intervals",
                       slots, spectra->channels, ta_bytes_text(solver_memory(plan)).text,
                       ta_bytes_text(TA_MIN_OF(memory, INT32_MAX * sizeof(float complex))).text);
    TA_TRY(ta_fft_plan_float((ta_fft_shape){plan->cols, FFTW_FORWARD, (int)slots, .in_place = true},
                             &plan->along_rows, err));
    return ta_fft_plan_float((ta_fft_shape){plan->rows, FFTW_FORWARD, plan->cols, plan->cols, 1, true},
                             &plan->along_cols, err);
}

static ta_status search_one(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    solver self = {.plan = user};
    ta_status status = solve(&self, partition, err);
    ta_arena_free(&self.arena);
    if (status == TA_OK && self.count > 0)
        status = ta_emit(task, (ta_bytes){"", 0}, (ta_bytes){&self.found, sizeof self.found}, err);
    return status;
}

/* A record may come from another process, so the names are put in here. */
static ta_status pass_on(const ta_record *record, void *user, ta_error *err)
{
    const search *plan = user;
    ta_fringe found = *(const ta_fringe *)record->value.data;
    for (int i = 0; i < 2; i++)
        found.stations[i] = plan->spectra->names[series_of(plan, found.id).stations[i]];
    return plan->receive(&found, plan->user, err);
}

static uint64_t solutions_of(const search *plan)
{
    return (uint64_t)plan->intervals * (uint64_t)plan->spectra->band_count * (uint64_t)plan->baselines;
}

ta_status ta_fringe_search(ta_flow *flow, ta_spectra *spectra, const ta_fringe_options *options,
                           ta_fringe_fn *receive, void *user, ta_error *err)
{
    TA_REQUIRE(flow, err);
    TA_REQUIRE(spectra, err);
    TA_REQUIRE(receive, err);
    search plan = {.spectra = spectra, .receive = receive, .user = user};
    ta_status status = plan_search(&plan, options, ta_flow_memory(flow), err);
    if (status == TA_OK)
        status = ta_run_source(flow,
                               (ta_source){.partitions = solutions_of(&plan),
                                           .read = search_one,
                                           .task_memory = solver_memory(&plan)},
                               (ta_sink){.write = pass_on, .kind = TA_SINK_OUTPUT}, &plan, err);
    free_plans(&plan);
    return status;
}

/* Drawing */

static void set_ranges(const solver *self, double delay, double delay_reach, double rate, double rate_reach,
                       ta_fringe_plane *view)
{
    for (int i = 0; i < 2; i++) {
        view->delays[i] = (delay + (2 * i - 1) * delay_reach) / self->plan->spectra->channel_width;
        view->rates[i] = (rate + (2 * i - 1) * rate_reach) / self->plan->spectra->integration;
    }
}

/* A pixel shows the highest of its cells, so that no peak is lost. */
static void draw_whole(const solver *self, ta_fringe_plane *view)
{
    const int64_t cols = self->plan->cols, rows = self->plan->rows, side = TA_FRINGE_PLANE_SIDE;
    set_ranges(self, 0, 0.5, 0, 0.5, view);
    for (int64_t y = 0; y < side; y++) {
        for (int64_t x = 0; x < side; x++) {
            float most = 0;
            for (int64_t row = y * rows / side; row * side < (y + 1) * rows; row++)
                for (int64_t col = x * cols / side; col * side < (x + 1) * cols; col++)
                    most = fmaxf(
                        most,
                        power_of(self->plane[(row + rows / 2) % rows * cols + (col + cols / 2) % cols]));
            view->snr[y][x] = (float)(sqrtf(most) / self->noise);
        }
    }
}

static void draw_close(solver *self, ta_fringe_plane *view)
{
    const double delay_reach = fmin(CLOSE_VIEW_LOBES / (double)self->channels, 0.5);
    const double rate_reach = fmin(CLOSE_VIEW_LOBES / (double)self->plan->slots, 0.5);
    set_ranges(self, self->delay, delay_reach, self->rate, rate_reach, view);
    for (int y = 0; y < TA_FRINGE_PLANE_SIDE; y++) {
        sum_each_channel(self, self->rate + rate_reach * ((2.0 * y + 1) / TA_FRINGE_PLANE_SIDE - 1));
        for (int x = 0; x < TA_FRINGE_PLANE_SIDE; x++)
            view->snr[y][x] =
                (float)(cabs(sum_at_delay(
                            self, self->delay + delay_reach * ((2.0 * x + 1) / TA_FRINGE_PLANE_SIDE - 1))) /
                        self->noise);
    }
}

ta_status ta_fringe_draw(ta_spectra *spectra, const ta_fringe_options *options, uint64_t id,
                         ta_fringe_plane *whole, ta_fringe_plane *close_view, ta_error *err)
{
    TA_REQUIRE(spectra, err);
    TA_REQUIRE(whole, err);
    TA_REQUIRE(close_view, err);
    search plan = {.spectra = spectra};
    solver self = {.plan = &plan};
    ta_status status = plan_search(&plan, options, SIZE_MAX, err);
    if (status == TA_OK && id < solutions_of(&plan))
        status = solve(&self, id, err);
    if (status == TA_OK && !self.plane)
        status = TA_FAIL(err, TA_ERR_MISMATCH, "%s has no data to draw for that solution", spectra->path);
    if (status == TA_OK) {
        draw_whole(&self, whole);
        draw_close(&self, close_view);
    }
    ta_arena_free(&self.arena);
    free_plans(&plan);
    return status;
}

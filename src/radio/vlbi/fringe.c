/* The fringe search on a flow: each task loads the spectra of one solution, and solves them. */
#include "base/text.h"
#include "radio/vlbi/recording.h"
#include "radio/vlbi/solver.h"

enum { LINE_ROUNDS = 4, SMALL_PLANE = 1 << 18, CLOSE_VIEW_LOBES = 8 };
enum { MOST_SPAN = 1 << 20, DELAYS_IN_A_LOBE = 4 };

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

static ta_spectral_series series_of(const ta_fringe_plan *plan, uint64_t id)
{
    int a = 0, rest = (int)(id % (uint64_t)plan->baselines);
    for (; rest >= plan->spectra->station_count - 1 - a; a++)
        rest -= plan->spectra->station_count - 1 - a;
    return (ta_spectral_series){{a, a + 1 + rest},
                                (int)(id / (uint64_t)plan->baselines % (uint64_t)plan->groups)};
}

static ta_status load_band(ta_solver *self, ta_spectral_series series, size_t position, int64_t slot,
                           int64_t first, ta_error *err)
{
    ta_spectra *spectra = self->plan->spectra;
    ta_solver_band *band = &self->bands[position];
    double latest = -INFINITY;
    ta_spectrum spectrum = {0};
    series.band += (int)position;
    for (size_t i = 0; i < self->count; i++) {
        float complex *values = self->values + i * self->channels + position * self->band_channels;
        TA_TRY(ta_read_spectrum(spectra, series, first + (int64_t)i, &spectrum, values, err));
        const double time = (spectrum.time - spectra->first_time) / spectra->integration - (double)slot;
        if (!(time > latest + 0.25 && time > -1 && time < (double)self->plan->slots))
            return TA_FAIL(err, TA_ERR_FORMAT, "%s: integration %lld, at %g s, is out of order",
                           spectra->path, (long long)first + (long long)i + 1, spectrum.time);
        latest = self->times[i] = time;
        for (size_t k = 0; k < self->band_channels; k++)
            values[k] *= (int)k == spectrum.edge ? 0 : (float)spectrum.weight;
        band->weight += spectrum.weight;
        self->time_weights[i] += spectrum.weight;
    }
    for (size_t k = 0; k < self->band_channels; k++)
        self->weights[position * self->band_channels + k] = (int)k == spectrum.edge ? 0 : band->weight;
    band->frequency = spectrum.frequency + spectra->channel_width * (spectra->channels - 1) / 2;
    band->edge = spectrum.edge;
    return TA_OK;
}

/* Returns the sum of the weights. */
static double centre_times(ta_solver *self)
{
    double weight = 0, sum = 0, square = 0;
    for (size_t i = 0; i < self->count; i++) {
        weight += self->time_weights[i];
        sum += self->time_weights[i] * self->times[i];
    }
    self->middle = weight > 0 ? sum / weight : (double)(self->plan->slots - 1) / 2;
    for (size_t i = 0; i < self->count; i++)
        square += self->time_weights[i] * pow(self->times[i] - self->middle, 2);
    self->spread = square > 1e-6 * weight ? sqrt(square / weight) : 0;
    return weight;
}

/* The step of delay that turns all sub-bands with data alike: 1 over the greatest divisor of their spacings.
 */
static double ambiguity_of(const ta_solver *self)
{
    const double half_channel = self->plan->spectra->channel_width / 2;
    double first = NAN, divisor = 0;
    for (const ta_solver_band *band = self->bands; band < self->bands + self->band_count; band++) {
        if (band->weight == 0)
            continue;
        const double middle = band->frequency + (band->edge < 0 ? 0
                                                 : band->edge   ? -half_channel
                                                                : half_channel);
        first = isnan(first) ? middle : first;
        for (double spacing = round(fabs(middle - first)); spacing > 0;) {
            const double rest = fmod(divisor, spacing);
            divisor = spacing;
            spacing = rest;
        }
    }
    return divisor > 0 ? 1 / divisor : NAN;
}

static ta_status place_bands(ta_solver *self, ta_error *err)
{
    const ta_fringe_plan *plan = self->plan;
    const double width = plan->spectra->channel_width;
    self->found.frequency = self->bands->frequency;
    self->bands->scale = 1;
    self->span = (double)self->band_channels;
    self->fine = 1;
    if (self->band_count == 1)
        return TA_OK;
    double lowest = INFINITY, highest = -INFINITY, sum = 0;
    for (const ta_solver_band *band = self->bands; band < self->bands + self->band_count; band++) {
        lowest = fmin(lowest, band->frequency);
        highest = fmax(highest, band->frequency);
        sum += band->frequency;
    }
    self->span += (highest - lowest) / width;
    if (!(self->span <= MOST_SPAN && isfinite(sum)))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                       "%s: a fit across sub-bands may span %d channels, and these go from %g to %g Hz in "
                       "channels of %g Hz: correlate with fewer channels",
                       plan->spectra->path, MOST_SPAN, lowest, highest, width);
    const double middle = self->found.frequency = sum / (double)self->band_count;
    self->fine = (int)ceil(DELAYS_IN_A_LOBE * self->span / plan->cols);
    for (ta_solver_band *band = self->bands; band < self->bands + self->band_count; band++) {
        band->offset = (band->frequency - middle) / width;
        band->scale = lowest > 0 ? band->frequency / middle : 1;
        band->fine_turn = ta_turned(band->offset / plan->cols / self->fine);
    }
    self->found.ambiguity = ambiguity_of(self);
    return TA_OK;
}

static ta_status load(ta_solver *self, uint64_t id, ta_error *err)
{
    const ta_fringe_plan *plan = self->plan;
    ta_spectra *spectra = plan->spectra;
    const ta_spectral_series series = series_of(plan, id);
    const int64_t slot = (int64_t)(id / (uint64_t)plan->baselines / (uint64_t)plan->groups) * plan->slots;
    int64_t first, end;
    TA_TRY(find_step(spectra, slot, &first, err));
    TA_TRY(find_step(spectra, slot + plan->slots, &end, err));
    self->band_count = (size_t)plan->bands;
    self->band_channels = (size_t)spectra->channels;
    self->channels = self->band_count * self->band_channels;
    self->count = (size_t)TA_MAX_OF(end - first, 0);
    self->bands = TA_ARENA_NEW(&self->arena, ta_solver_band, self->band_count, err);
    self->values = TA_ARENA_NEW(&self->arena, float complex, self->count * self->channels, err);
    self->weights = TA_ARENA_NEW(&self->arena, double, self->channels, err);
    self->times = TA_ARENA_NEW(&self->arena, double, self->count, err);
    self->time_weights = TA_ARENA_NEW(&self->arena, double, self->count, err);
    self->sums = TA_ARENA_NEW(&self->arena, double complex,
                              TA_MAX_OF(self->count * self->band_count, self->channels), err);
    if (!self->sums)
        return TA_ERR_MEMORY;
    for (size_t band = 0; band < self->band_count; band++)
        TA_TRY(load_band(self, series, band, slot, first, err));
    const double weight = centre_times(self);
    ta_fringe *found = &self->found;
    *found = (ta_fringe){.id = id,
                         .band = plan->options.multi_band ? TA_ALL_BANDS : series.band,
                         .time = spectra->first_time + ((double)slot + self->middle) * spectra->integration,
                         .duration = weight / plan->bands * spectra->integration};
    found->delay = found->delay_error = found->rate = found->rate_error = found->amplitude = found->phase =
        found->ambiguity = NAN;
    return place_bands(self, err);
}

/* Where there are no data, `duration` is 0 and no peak is sought. */
static ta_status solve(ta_solver *self, uint64_t id, ta_error *err)
{
    const ta_fringe_plan *plan = self->plan;
    TA_TRY(load(self, id, err));
    if (self->found.duration == 0)
        return TA_OK;
    /* An arena aligns only what is large. */
    const size_t cells = (size_t)plan->cols * (size_t)plan->rows + 128;
    for (size_t band = 0; band < self->band_count; band++)
        self->bands[band].plane = TA_ARENA_NEW(&self->arena, float complex, cells, err);
    self->fine_sums = TA_ARENA_NEW(&self->arena, double complex, self->fine, err);
    self->powers =
        TA_ARENA_NEW(&self->arena, float, TA_MAX_OF(2 * (size_t)TA_NOISE_CELLS, self->channels), err);
    if (!self->powers)
        return TA_ERR_MEMORY;
    ta_find_peak(self);
    for (int i = 0, dropped; i < LINE_ROUNDS && !plan->options.keep_lines && (dropped = ta_drop_lines(self));
         i++) {
        self->found.lines += dropped;
        ta_find_peak(self);
    }
    ta_refine_peak(self);
    return TA_OK;
}

/* Searching */

static double padded(double count, int factor)
{
    return count > 1 ? factor * exp2(ceil(log2(count))) : 1;
}

static size_t solver_memory(const ta_fringe_plan *plan)
{
    const size_t channels = (size_t)plan->spectra->channels;
    const size_t numbers = (size_t)plan->cols * (size_t)plan->rows + (size_t)plan->slots * (channels + 4);
    return ta_size_mul(ta_size_mul(numbers + 8 * channels, sizeof(float complex)), (size_t)plan->bands);
}

static void free_plans(const ta_fringe_plan *plan)
{
    if (plan->along_rows)
        fftwf_destroy_plan(plan->along_rows);
    if (plan->along_cols)
        fftwf_destroy_plan(plan->along_cols);
}

/* Whatever the result, free the plans. */
static ta_status plan_search(ta_fringe_plan *plan, const ta_fringe_options *options, size_t memory,
                             ta_error *err)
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
    plan->bands = plan->options.multi_band ? spectra->band_count : 1;
    plan->groups = spectra->band_count / plan->bands;
    plan->slots = (int64_t)slots;
    plan->intervals = (int64_t)ceil(all / slots);
    const int factor = slots * spectra->channels <= SMALL_PLANE ? 4 : 2;
    const double cols = padded(spectra->channels, factor), rows = padded(slots, factor);
    plan->cols = (int)cols;
    plan->rows = (int)fmin(rows, INT32_MAX);
    if (cols * rows > INT32_MAX || solver_memory(plan) > memory)
        return TA_FAIL(
            err, TA_ERR_LIMIT,
            "a search over %.0f integrations of %.0f channels needs %s, and the limit is %s: solve "
            "in shorter intervals",
            slots, (double)spectra->channels * plan->bands, ta_bytes_text(solver_memory(plan)).text,
            ta_bytes_text(TA_MIN_OF(memory, INT32_MAX * sizeof(float complex))).text);
    TA_TRY(ta_fft_plan_float((ta_fft_shape){plan->cols, FFTW_FORWARD, (int)slots, .in_place = true},
                             &plan->along_rows, err));
    return ta_fft_plan_float((ta_fft_shape){plan->rows, FFTW_FORWARD, plan->cols, plan->cols, 1, true},
                             &plan->along_cols, err);
}

static ta_status search_one(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    ta_solver self = {.plan = user, .task = task};
    ta_status status = solve(&self, partition, err);
    if (status == TA_OK && self.found.duration > 0)
        status = ta_measure_fringe(&self, err);
    ta_arena_free(&self.arena);
    if (status == TA_OK && self.count > 0)
        status = ta_emit(task, (ta_bytes){"", 0}, (ta_bytes){&self.found, sizeof self.found}, err);
    return status;
}

/* A record may come from another process, so the names are put in here. */
static ta_status pass_on(const ta_record *record, void *user, ta_error *err)
{
    const ta_fringe_plan *plan = user;
    ta_fringe found = *(const ta_fringe *)record->value.data;
    for (int i = 0; i < 2; i++)
        found.stations[i] = plan->spectra->names[series_of(plan, found.id).stations[i]];
    return plan->receive(&found, plan->user, err);
}

static uint64_t solutions_of(const ta_fringe_plan *plan)
{
    return (uint64_t)plan->intervals * (uint64_t)plan->groups * (uint64_t)plan->baselines;
}

ta_status ta_fringe_search(ta_flow *flow, ta_spectra *spectra, const ta_fringe_options *options,
                           ta_fringe_fn *receive, void *user, ta_error *err)
{
    TA_REQUIRE(flow, err);
    TA_REQUIRE(spectra, err);
    TA_REQUIRE(receive, err);
    ta_fringe_plan plan = {.spectra = spectra, .receive = receive, .user = user};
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

static void set_ranges(const ta_solver *self, double delay, double delay_reach, double rate,
                       double rate_reach, ta_fringe_plane *view)
{
    for (int i = 0; i < 2; i++) {
        view->delays[i] = (delay + (2 * i - 1) * delay_reach) / self->plan->spectra->channel_width;
        view->rates[i] = (rate + (2 * i - 1) * rate_reach) / self->plan->spectra->integration;
    }
}

/* A pixel shows the highest of its cells, so that no peak is lost. */
static void draw_whole(ta_solver *self, ta_fringe_plane *view)
{
    const int64_t cols = self->plan->cols, rows = self->plan->rows, side = TA_FRINGE_PLANE_SIDE;
    set_ranges(self, 0, 0.5, 0, 0.5, view);
    for (int64_t y = 0; y < side; y++) {
        for (int64_t x = 0; x < side; x++) {
            double most = 0;
            for (int64_t row = y * rows / side; row * side < (y + 1) * rows; row++)
                for (int64_t col = x * cols / side; col * side < (x + 1) * cols; col++)
                    most = fmax(most, ta_power_of(self->fine_sums[ta_scan_cell(self, (int)(row - rows / 2),
                                                                               (int)(col - cols / 2))]));
            view->snr[y][x] = (float)(sqrt(most) / self->noise);
        }
    }
}

static void draw_close(ta_solver *self, ta_fringe_plane *view)
{
    const double delay_reach = fmin(CLOSE_VIEW_LOBES / self->span, 0.5);
    const double rate_reach = fmin(CLOSE_VIEW_LOBES / (double)self->plan->slots, 0.5);
    set_ranges(self, self->delay, delay_reach, self->rate, rate_reach, view);
    for (int y = 0; y < TA_FRINGE_PLANE_SIDE; y++) {
        ta_sum_each_channel(self, self->rate + rate_reach * ((2.0 * y + 1) / TA_FRINGE_PLANE_SIDE - 1));
        for (int x = 0; x < TA_FRINGE_PLANE_SIDE; x++)
            view->snr[y][x] =
                (float)(cabs(ta_sum_at_delay(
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
    ta_fringe_plan plan = {.spectra = spectra};
    ta_solver self = {.plan = &plan};
    ta_status status = plan_search(&plan, options, SIZE_MAX, err);
    if (status == TA_OK && id < solutions_of(&plan))
        status = solve(&self, id, err);
    if (status == TA_OK && self.found.duration == 0)
        status = TA_FAIL(err, TA_ERR_MISMATCH, "%s has no data to draw for that solution", spectra->path);
    if (status == TA_OK) {
        draw_whole(&self, whole);
        draw_close(&self, close_view);
    }
    ta_arena_free(&self.arena);
    free_plans(&plan);
    return status;
}

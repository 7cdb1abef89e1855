/*
 * Where in the band a fringe's signal lies. A delay is a slope of phase over frequency, so its error follows
 * from the signal's own bandwidth, and a single tone has none.
 */
#include "radio/vlbi/solver.h"

enum { LINE_NEIGHBOURS = 8 };
/* A part of the band is the signal's own if it has so much more SNR squared. Noise seldom adds half of it. */
#define SIGNIFICANT_GAIN 20
/* A tone leaks into the next channels, all with one phase: these are bounds on what that can feign. */
#define LEAKED_VARIANCE 0.5 /* of the frequency */
#define LEAKED_SHARE 0.05   /* of its amplitude, beyond the channels that stand out */
#define LEAKED_SHIFT 0.2    /* of the signal's frequency within a channel */
#define SNR_OF_LEAKAGE 5    /* with which the heights of a line's peaks can be told apart */
#define USELESS_ERROR 0.1   /* a delay that could be anywhere has 0.29 */

static double frequency_of(const ta_solver *self, size_t channel)
{
    return self->bands[channel / self->band_channels].offset + (double)(channel % self->band_channels) -
           (double)(self->band_channels - 1) / 2;
}

/* Lines */

static double median_power(ta_solver *self, size_t first, size_t end)
{
    for (size_t k = first; k < end; k++)
        self->powers[k - first] = (float)ta_power_of(self->sums[k]);
    return ta_median_of(self->powers, end - first);
}

/* Calibration tones and interference that two stations share give a peak too, from a few channels. */
int ta_drop_lines(ta_solver *self)
{
    ta_sum_each_channel(self, self->rate);
    int dropped = 0;
    for (size_t first = 0, end; first < self->channels; first = end) {
        end = first + self->band_channels;
        const double usual = median_power(self, first, end);
        for (size_t k = first; k < end; k++) {
            const double power = ta_power_of(self->sums[k]);
            if (power <= TA_LINE_POWER * usual)
                continue;
            const double nearby = median_power(self, k - TA_MIN_OF(k - first, LINE_NEIGHBOURS),
                                               TA_MIN_OF(k + LINE_NEIGHBOURS + 1, end));
            if (power <= TA_LINE_POWER * nearby || nearby == 0)
                continue;
            for (size_t i = 0; i < self->count; i++)
                self->values[i * self->channels + k] = 0;
            self->weights[k] = 0;
            self->dropped_amplitude += sqrt(power);
            dropped++;
        }
    }
    return dropped;
}

/* The signal's share of each channel */

typedef struct {
    double amplitude, weight;
} band_part;

typedef struct {
    double complex *turns; /* that bring each channel to the peak's phase */
    double *amplitudes;    /* in that phase */
    bool *holds;           /* whether it is one of the signal's own */
    band_part whole;
    double noise; /* of a sum whose weight is 1 */
} profile;

static void align(const ta_solver *self, profile *signal)
{
    const double phase = carg(ta_sum_at_delay(self, self->delay)) / (2 * M_PI);
    for (size_t k = 0; k < self->channels; k++) {
        signal->turns[k] = ta_turned(self->delay * frequency_of(self, k) + phase);
        signal->amplitudes[k] = creal(ta_times(self->sums[k], signal->turns[k]));
    }
}

static double snr_of(const profile *signal, band_part some)
{
    return some.weight > 1e-9 * signal->whole.weight ? some.amplitude / signal->noise / sqrt(some.weight) : 0;
}

/* Marks the run of channels with the highest SNR, and returns that. */
static double mark_best_run(const ta_solver *self, profile *signal)
{
    size_t best_end = 0, best_width = 0;
    double best = 0;
    for (size_t width = 1; width <= self->channels; width += 1 + width / 4) {
        band_part run = {0};
        for (size_t k = 0; k < self->channels; k++) {
            run.amplitude += signal->amplitudes[k] - (k >= width ? signal->amplitudes[k - width] : 0);
            run.weight += self->weights[k] - (k >= width ? self->weights[k - width] : 0);
            if (k + 1 >= width && snr_of(signal, run) > best) {
                best = snr_of(signal, run);
                best_end = k + 1;
                best_width = width;
            }
        }
    }
    for (size_t k = best_end - best_width; k < best_end; k++)
        signal->holds[k] = true;
    return best;
}

/* FILLS is also the shape of a signal too weak to show another. LINES leaves the rest of the band empty. */
typedef enum { FILLS, UNEVEN, LINES } shape;

static shape find_shape(ta_solver *self, profile *signal)
{
    const double of_run = mark_best_run(self, signal), usual = median_power(self, 0, self->channels);
    band_part own = {0};
    for (size_t k = 0; k < self->channels; k++) {
        signal->holds[k] |= usual > 0 && ta_power_of(self->sums[k]) > TA_LINE_POWER * usual;
        own.amplitude += signal->holds[k] ? signal->amplitudes[k] : 0;
        own.weight += signal->holds[k] ? self->weights[k] : 0;
    }
    const double best = fmax(of_run, snr_of(signal, own));
    if (!(best * best > self->found.snr * self->found.snr + SIGNIFICANT_GAIN))
        return FILLS;
    const band_part rest = {signal->whole.amplitude - own.amplitude, signal->whole.weight - own.weight};
    const bool rest_has_signal = snr_of(signal, rest) >= self->plan->options.min_snr &&
                                 rest.amplitude > LEAKED_SHARE * (own.amplitude + self->dropped_amplitude);
    return rest_has_signal || own.weight > rest.weight ? UNEVEN : LINES;
}

/* Whether all that is left is what a dropped line leaked. */
static bool is_skirt(const ta_solver *self, const profile *signal)
{
    size_t top = 0;
    for (size_t k = 0; k < self->channels; k++)
        top = signal->amplitudes[k] > signal->amplitudes[top] ? k : top;
    return self->found.lines > 0 && ((top > 0 && self->weights[top - 1] == 0) ||
                                     (top + 1 < self->channels && self->weights[top + 1] == 0));
}

/* Solves again with each channel weighted by its signal, so that the empty ones add no noise. */
static void fit_lines(ta_solver *self, profile *signal)
{
    for (size_t k = 0; k < self->channels; k++) {
        const float weight = signal->holds[k] ? (float)(cabs(self->sums[k]) / signal->whole.amplitude) : 0;
        for (size_t i = 0; i < self->count; i++)
            self->values[i * self->channels + k] *= weight;
    }
    ta_find_peak(self);
    ta_refine_peak(self);
    align(self, signal);
}

/* Errors */

typedef struct {
    double total, mean, variance;
} moments;

static moments moments_of(const ta_solver *self, const double *shares)
{
    moments found = {0};
    for (size_t k = 0; k < self->channels; k++) {
        found.total += shares[k];
        found.mean += shares[k] * frequency_of(self, k);
    }
    found.mean /= found.total;
    for (size_t k = 0; k < self->channels; k++)
        found.variance += shares[k] * pow(frequency_of(self, k) - found.mean, 2) / found.total;
    return found;
}

/* Of a slope through the channels' phases. The noise is what lies across them, as a strong line raises it. */
static double error_of_slope(const ta_solver *self, const profile *signal, moments band)
{
    double sum = 0, cells = 0;
    for (size_t i = 0; i < self->count; i++) {
        for (size_t k = 0; k < self->channels; k++) {
            const float complex value = self->values[i * self->channels + k];
            if (value == 0)
                continue;
            const double rate = self->rate * self->bands[k / self->band_channels].scale;
            const double complex turn =
                ta_times(signal->turns[k], ta_turned(rate * (self->times[i] - self->middle)));
            sum += pow(cimag(ta_times(value, turn)) * (frequency_of(self, k) - band.mean), 2);
            cells++;
        }
    }
    const double fitted = self->spread > 0 ? 3 : 2;
    return sqrt(sum * cells / fmax(cells - fitted, 0)) / (2 * M_PI * band.total * band.variance);
}

/* Peaks at other delays, each with its likelihood beside the highest's. */
typedef struct {
    double snr;           /* of the first peak, which is at an offset of 0 and has a power of 1 */
    double power, offset; /* of the highest */
    double sums[3];       /* of likelihoods, times the offset to the power 0, 1 and 2 */
} rivals;

static void add_rival(rivals *all, double power, double offset)
{
    const double gain = all->snr * all->snr * (power - all->power) / 2;
    for (int i = 0; i < 3; i++)
        all->sums[i] = all->sums[i] * exp(-fmax(gain, 0)) + exp(fmin(gain, 0)) * pow(offset, i);
    if (gain > 0) {
        all->power = power;
        all->offset = offset;
    }
}

/*
 * Gaps in the signal's band give peaks of nearly one height. Returns the variance that they add to the delay.
 * With `exactly`, it takes only those under one sub-band's peak, but by the direct sum, and moves to the
 * best.
 */
static double weigh_rivals(ta_solver *self, double band_variance, double snr, bool exactly)
{
    const int cols = self->plan->cols, reach = exactly ? cols / (int)self->band_channels + 1 : cols / 2;
    const int middle = (int)lround(self->delay * cols);
    const double own_lobe = 0.25 / sqrt(band_variance), own = ta_power_of(ta_sum_at_delay(self, self->delay));
    rivals all = {snr, 1, 0, {1}};
    double before = INFINITY, last = INFINITY;
    for (int col = middle - reach; col <= middle + reach; col++) {
        ta_scan_cell(self, self->row, col);
        for (int i = 0; i < self->fine; i++) {
            const double next = ta_power_of(self->fine_sums[i]) / self->cell_power;
            double delay = ta_fine_delay(self, col, i - 1);
            if (last > before && last >= next && last > 0.5 && fabs(delay - self->delay) > own_lobe) {
                delay = exactly ? ta_refine_delay(self, delay) : delay;
                add_rival(&all, exactly ? ta_power_of(ta_sum_at_delay(self, delay)) / own : fmin(last, 1),
                          delay - self->delay);
            }
            before = last;
            last = next;
        }
    }
    self->delay += all.offset;
    return fmax((all.sums[2] - 2 * all.offset * all.sums[1]) / all.sums[0] + all.offset * all.offset, 0);
}

/* NaN if the signal is too narrow to give a delay. */
static double own_error(ta_solver *self, profile *signal, shape form)
{
    const bool skirt = form == LINES && is_skirt(self, signal);
    if (form == LINES)
        fit_lines(self, signal);
    const moments band = moments_of(self, signal->amplitudes);
    if (skirt || !(band.variance > LEAKED_VARIANCE))
        return NAN;
    const double doubt =
        weigh_rivals(self, band.variance, form == LINES ? SNR_OF_LEAKAGE : self->found.snr, false);
    /* Leakage flattens the slope. The second bound is that of a transform's triangular window of lags. */
    const double bias =
        fmin(fabs(self->delay) * LEAKED_SHIFT / sqrt(band.variance), 1 / (4 * M_PI * M_PI * band.variance));
    const double error = sqrt(pow(error_of_slope(self, signal, band), 2) + doubt + bias * bias);
    return error < USELESS_ERROR ? error : NAN;
}

/* Whether the sub-bands miss the fitted phase by more than their noise, and by enough to matter. */
static bool are_out_of_phase(const ta_solver *self, const profile *signal)
{
    double missed = 0, all = 0, chi_square = 0;
    for (size_t first = 0; first < self->channels; first += self->band_channels) {
        double complex sum = 0;
        double weight = 0;
        for (size_t k = first; k < first + self->band_channels; k++) {
            sum += ta_times(self->sums[k], signal->turns[k]);
            weight += self->weights[k];
        }
        const double miss = ta_power_of(sum - fmax(creal(sum), 0));
        missed += miss;
        all += ta_power_of(sum);
        chi_square += weight > 0 ? miss / (signal->noise * signal->noise * weight) : 0;
    }
    const double count = (double)self->band_count;
    return missed > 0.05 * all && chi_square > 1.5 * count + 8 * sqrt(count) + 8;
}

static void measure_rate(ta_solver *self)
{
    const double integration = self->plan->spectra->integration;
    double weight = 0, square = 0;
    for (const ta_solver_band *band = self->bands; band < self->bands + self->band_count; band++) {
        weight += band->weight;
        square += band->weight * band->scale * band->scale;
    }
    self->found.rate = self->rate / integration;
    self->found.rate_error =
        1 / (2 * M_PI * self->spread * integration * self->found.snr * sqrt(square / weight));
}

ta_status ta_measure_fringe(ta_solver *self, ta_error *err)
{
    ta_fringe *found = &self->found;
    profile signal = {0};
    signal.turns = TA_ARENA_NEW(&self->arena, double complex, self->channels, err);
    signal.amplitudes = TA_ARENA_NEW(&self->arena, double, self->channels, err);
    signal.holds = TA_ARENA_NEW(&self->arena, bool, self->channels, err);
    if (!signal.holds)
        return TA_ERR_MEMORY;
    const moments band = moments_of(self, self->weights);
    double doubt = 0;
    if (self->band_count > 1 && self->noise > 0 && band.variance > 0)
        doubt =
            weigh_rivals(self, band.variance, cabs(ta_sum_at_delay(self, self->delay)) / self->noise, true);
    signal.whole = (band_part){cabs(ta_sum_at_delay(self, self->delay)), band.total};
    signal.noise = self->noise / sqrt(band.total);
    found->snr = signal.whole.amplitude / self->noise;
    found->detected = found->snr >= self->plan->options.min_snr;
    found->amplitude = signal.whole.amplitude / band.total;
    if (self->spread > 0)
        measure_rate(self);
    align(self, &signal);
    found->out_of_phase = self->band_count > 1 && found->detected && are_out_of_phase(self, &signal);

    double error = sqrt(1 / (pow(2 * M_PI * found->snr, 2) * band.variance) + doubt);
    const shape form = find_shape(self, &signal);
    if (form != FILLS) {
        const double own = own_error(self, &signal, form);
        error = form == UNEVEN && own < error ? error : own;
    }
    const double width = self->plan->spectra->channel_width;
    found->delay = isnan(error) ? NAN : self->delay / width;
    found->delay_error = error / width;
    found->phase = carg(ta_sum_at_delay(self, isnan(error) ? 0 : self->delay));
    return TA_OK;
}

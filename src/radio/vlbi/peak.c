/*
 * Finding a fringe: a padded 2-D transform of each sub-band, over channel and time, shows the peak, and the
 * direct sum refines it. Several sub-bands are added at finer delays within each cell of their planes.
 */
#include "radio/vlbi/solver.h"

#include <stddef.h>
#include <string.h>

enum { REFINEMENTS = 3 };

/* The planes */

/* Hoare's selection: sorting would take most of a search's time. */
float ta_median_of(float *values, size_t count)
{
    const ptrdiff_t middle = (ptrdiff_t)(count / 2);
    for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
        const float pivot = values[middle];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (pivot < values[j])
                j--;
            if (i <= j) {
                const float kept = values[i];
                values[i++] = values[j];
                values[j--] = kept;
            }
        }
        low = j < middle ? i : low;
        high = middle < i ? j : high;
    }
    return values[middle];
}

/* Returns the variance of each part of the plane's noise. */
static double transform(ta_solver *self, size_t band)
{
    const ta_fringe_plan *plan = self->plan;
    const size_t cols = (size_t)plan->cols, cells = cols * (size_t)plan->rows;
    const size_t stride = cells / TA_NOISE_CELLS | 1, sampled = cells / stride;
    float complex *plane = self->bands[band].plane;
    memset(plane, 0, cells * sizeof *plane);
    for (size_t i = 0; i < self->count; i++) {
        float complex *row =
            plane + (size_t)fmin(fmax(round(self->times[i]), 0), (double)plan->slots - 1) * cols;
        for (size_t k = 0; k < self->band_channels; k++)
            row[k] += self->values[i * self->channels + band * self->band_channels + k];
    }
    fftwf_execute_dft(plan->along_rows, plane, plane);
    fftwf_execute_dft(plan->along_cols, plane, plane);
    /* The modulus of noise has a median of sqrt(ln 4) times the rms of each part. */
    for (size_t i = 0; i < sampled; i++)
        self->powers[i] = (float)ta_power_of(plane[i * stride]);
    return ta_median_of(self->powers, sampled) / log(4);
}

/* One rate of the delay is a fringe rate that grows with the frequency. */
static int64_t row_in(const ta_solver_band *band, int row)
{
    return band->scale == 1 ? row : llround(row * band->scale);
}

/* The planes' sides are powers of two, and they wrap round. */
static float complex cell_of(const ta_fringe_plan *plan, const ta_solver_band *band, int64_t row, int col)
{
    return band->plane[((size_t)row & (size_t)(plan->rows - 1)) * (size_t)plan->cols +
                       ((size_t)col & (size_t)(plan->cols - 1))];
}

double ta_fine_delay(const ta_solver *self, int col, int place)
{
    return (col + (place + 0.5) / self->fine - 0.5) / self->plan->cols;
}

int ta_scan_cell(ta_solver *self, int row, int col)
{
    const ta_fringe_plan *plan = self->plan;
    if (self->band_count == 1) {
        self->fine_sums[0] = cell_of(plan, self->bands, row, col);
        return 0;
    }
    memset(self->fine_sums, 0, (size_t)self->fine * sizeof *self->fine_sums);
    for (const ta_solver_band *band = self->bands; band < self->bands + self->band_count; band++) {
        /* A plane's phase is that of its first time and channel. */
        const int64_t own_row = row_in(band, row);
        const double to_middle = (double)own_row / plan->rows * self->middle +
                                 (double)col / plan->cols * (double)(self->band_channels - 1) / 2;
        double complex term = ta_times(cell_of(plan, band, own_row, col),
                                       ta_turned(band->offset * ta_fine_delay(self, col, 0) - to_middle));
        for (int i = 0; i < self->fine; i++, term = ta_times(term, band->fine_turn))
            self->fine_sums[i] += term;
    }
    int best = 0;
    for (int i = 1; i < self->fine; i++)
        best = ta_power_of(self->fine_sums[i]) > ta_power_of(self->fine_sums[best]) ? i : best;
    return best;
}

static void try_cell(ta_solver *self, int row, int col)
{
    const int place = ta_scan_cell(self, row, col);
    if (ta_power_of(self->fine_sums[place]) <= self->cell_power)
        return;
    self->cell_power = ta_power_of(self->fine_sums[place]);
    self->row = row;
    self->delay = ta_fine_delay(self, col, place);
    self->rate = (double)row / self->plan->rows;
}

/* What the sub-bands would give if they were all in phase. */
static double most_power(const ta_solver *self, int row, int col)
{
    if (self->band_count == 1)
        return ta_power_of(cell_of(self->plan, self->bands, row, col));
    double sum = 0;
    for (const ta_solver_band *band = self->bands; band < self->bands + self->band_count; band++)
        sum += sqrt(ta_power_of(cell_of(self->plan, band, row_in(band, row), col)));
    return sum * sum;
}

void ta_find_peak(ta_solver *self)
{
    const int rows = self->plan->rows, cols = self->plan->cols;
    double variance = 0;
    for (size_t band = 0; band < self->band_count; band++)
        variance += transform(self, band);
    self->noise = sqrt(variance);
    self->cell_power = -1;
    try_cell(self, 0, 0); /* a fringe is usually near, and then few other cells need a scan */
    for (int row = -(rows / 2); row < rows - rows / 2 && !(self->task && ta_task_cancelled(self->task));
         row++)
        for (int col = -cols / 2; col < cols / 2; col++)
            if (most_power(self, row, col) > self->cell_power)
                try_cell(self, row, col);
}

/* The direct sum */

void ta_sum_each_channel(ta_solver *self, double rate)
{
    memset(self->sums, 0, self->channels * sizeof *self->sums);
    for (size_t i = 0; i < self->count; i++) {
        for (size_t band = 0; band < self->band_count; band++) {
            const double complex turn =
                ta_turned(rate * self->bands[band].scale * (self->times[i] - self->middle));
            for (size_t k = band * self->band_channels; k < (band + 1) * self->band_channels; k++)
                self->sums[k] += ta_times(self->values[i * self->channels + k], turn);
        }
    }
}

static double complex turn_of_first_channel(const ta_solver *self, size_t band, double delay)
{
    return ta_turned(delay * (self->bands[band].offset - (double)(self->band_channels - 1) / 2));
}

double complex ta_sum_at_delay(const ta_solver *self, double delay)
{
    const double complex step = ta_turned(delay);
    double complex total = 0;
    for (size_t band = 0; band < self->band_count; band++) {
        double complex sum = 0;
        for (size_t k = self->band_channels; k-- > 0;)
            sum = ta_times(sum, step) + self->sums[band * self->band_channels + k];
        total += ta_times(sum, turn_of_first_channel(self, band, delay));
    }
    return total;
}

static void sum_each_time(ta_solver *self, double delay)
{
    const double complex step = ta_turned(delay);
    for (size_t i = 0; i < self->count * self->band_count; i++) {
        double complex sum = 0;
        for (size_t k = self->band_channels; k-- > 0;)
            sum = ta_times(sum, step) + self->values[i * self->band_channels + k];
        self->sums[i] = ta_times(sum, turn_of_first_channel(self, i % self->band_count, delay));
    }
}

/* After that. */
static double complex sum_at_rate(const ta_solver *self, double rate)
{
    double complex sum = 0;
    for (size_t i = 0; i < self->count; i++)
        for (size_t band = 0; band < self->band_count; band++)
            sum += ta_times(self->sums[i * self->band_count + band],
                            ta_turned(rate * self->bands[band].scale * (self->times[i] - self->middle)));
    return sum;
}

/* A golden-section search within `reach` of `guess`. */
static double maximise(const ta_solver *self, double complex (*sum_at)(const ta_solver *, double),
                       double guess, double reach)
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

double ta_refine_delay(const ta_solver *self, double guess)
{
    return maximise(self, ta_sum_at_delay, guess, 1.0 / self->plan->cols / self->fine);
}

void ta_refine_peak(ta_solver *self)
{
    self->rate = self->spread > 0 ? self->rate : 0;
    for (int i = 0;; i++) {
        ta_sum_each_channel(self, self->rate);
        self->delay = ta_refine_delay(self, self->delay);
        if (i == REFINEMENTS || self->spread == 0)
            break;
        sum_each_time(self, self->delay);
        self->rate = maximise(self, sum_at_rate, self->rate, 1.0 / self->plan->rows);
    }
}

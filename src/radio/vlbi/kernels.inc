/* The loops of period.c, for each CPU path. Complex arrays are interleaved unless their parts are named. */

/* exp(2 pi i step j), with j counted from the middle. */
TA_TARGET static void TA_PATH(make_ramp)(float *restrict ramp, int count, double step)
{
    for (int j = 0; j < count; j++) {
        const phasor turn = phasor_of((float)fraction_of(step * (j - (count - 1) / 2.0)));
        ramp[2 * (size_t)j] = turn.re;
        ramp[2 * (size_t)j + 1] = turn.im;
    }
}

TA_TARGET static void TA_PATH(rotate_real)(float *restrict out, const float *restrict samples,
                                           const float *restrict ramp, size_t count)
{
    for (size_t j = 0; j < count; j++) {
        out[2 * j] = samples[j] * ramp[2 * j];
        out[2 * j + 1] = samples[j] * ramp[2 * j + 1];
    }
}

TA_TARGET static void TA_PATH(rotate_complex)(float *restrict out, const float *restrict samples,
                                              const float *restrict ramp, size_t count)
{
    for (size_t j = 0; j < 2 * count; j += 2) {
        /* Written as two sums, since GCC would fuse a sum beside a difference. */
        out[j] = samples[j] * ramp[j] + samples[j + 1] * -ramp[j + 1];
        out[j + 1] = samples[j] * ramp[j + 1] + samples[j + 1] * ramp[j];
    }
}

/* Multiplies bin k by exp(2 pi i (phase + slope k)). */
TA_TARGET static void TA_PATH(turn_bins)(float *restrict re, float *restrict im, const float *restrict bins,
                                         int count, float phase, float slope)
{
    for (int k = 0; k < count; k++, bins += 2) {
        const phasor turn = phasor_of(phase + slope * (float)k);
        re[k] = bins[0] * turn.re - bins[1] * turn.im;
        im[k] = bins[0] * turn.im + bins[1] * turn.re;
    }
}

/* Here and below, the imaginary parts follow the real ones. */
TA_TARGET static void TA_PATH(add_power)(float *restrict sum, const float *restrict a, size_t count)
{
    for (size_t k = 0; k < count; k++)
        sum[k] += a[k] * a[k] + a[count + k] * a[count + k];
}

/* a times the conjugate of b. */
TA_TARGET static void TA_PATH(add_cross)(float *restrict re, float *restrict im, const float *restrict a,
                                         const float *restrict b, size_t count)
{
    for (size_t k = 0; k < count; k++) {
        re[k] += a[k] * b[k] + a[count + k] * b[count + k];
        im[k] += a[count + k] * b[k] - a[k] * b[count + k];
    }
}

static const kernels TA_PATH(all) = {TA_PATH(make_ramp),
                                     {TA_PATH(rotate_real), TA_PATH(rotate_complex)},
                                     TA_PATH(turn_bins),
                                     TA_PATH(add_power),
                                     TA_PATH(add_cross)};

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

/* Packs the 2 bits at `bit` of every `stride` bytes, which is 1, 2 or 4, into `count` bytes. */
TA_TARGET static void TA_PATH(squeeze)(uint8_t *restrict out, const uint8_t *restrict bytes, size_t stride,
                                       int bit, size_t count)
{
    for (size_t i = 0; stride == 1 && i < count; i++) {
        uint32_t codes = ta_word_at(bytes, i) >> bit & 0x03030303;
        codes |= codes >> 6;
        out[i] = (uint8_t)(codes | codes >> 12);
    }
    for (size_t i = 0; stride == 2 && i < count; i++) {
        const uint32_t codes = (ta_word_at(bytes, 2 * i) >> bit & 0x30003) |
                               (ta_word_at(bytes, 2 * i + 1) >> bit & 0x30003) << 4;
        out[i] = (uint8_t)(codes | codes >> 14);
    }
    for (size_t i = 0; stride == 4 && i < count; i++) {
        uint32_t codes = 0;
        for (size_t j = 0; j < 4; j++)
            codes |= (ta_word_at(bytes, 4 * i + j) >> bit & 3) << 2 * j;
        out[i] = (uint8_t)codes;
    }
}

/* Unpacks and rotates at once. */
#define ROTATE_BYTES(floats, stride)                                                \
    _Pragma("GCC unroll 8") for (size_t i = 0; i < count; i++)                      \
    {                                                                               \
        float __attribute__((vector_size(floats * sizeof(float)))) values, turns;   \
        memcpy(&values, pairs + (size_t)bytes[i * stride] * floats, sizeof values); \
        memcpy(&turns, ramp + i * floats, sizeof turns);                            \
        values *= turns;                                                            \
        memcpy(out + i * floats, &values, sizeof values);                           \
    }

/* The four levels stay in a register, and the lowest bits of each lane's code pick one. */
TA_TARGET static void TA_PATH(rotate_two_bits)(float *restrict out, const packed *samples,
                                               const float *restrict ramp, size_t count)
{
    enum { WIDTH = TA_PATH(FLOATS) };
    const uint8_t *bytes = samples->bytes;
    const int skipped = samples->skipped_bits;
    float __attribute__((vector_size(WIDTH * sizeof(float)))) levels, values;
    uint32_t __attribute__((vector_size(WIDTH * sizeof(float)))) shifts;
    __builtin_prefetch(bytes + 4 * count); /* a few blocks on */
    memcpy(&levels, samples->levels, sizeof levels);
    memcpy(&shifts, (uint32_t[]){0, 0, 2, 2, 4, 4, 6, 6, 8, 8, 10, 10, 12, 12, 14, 14}, sizeof shifts);
    for (size_t i = 0; i < count; i += 4) {
        uint64_t word;
        memcpy(&word, bytes + i, sizeof word);
        for (size_t j = 0; j < 32; j += WIDTH) {
            memcpy(&values, ramp + 8 * i + j, sizeof values);
            values *= LOOK_UP(levels, (uint32_t)(le64toh(word) >> skipped) >> (shifts + (uint32_t)j));
            memcpy(out + 8 * i + j, &values, sizeof values);
        }
    }
}

TA_TARGET static void TA_PATH(rotate_real)(float *restrict out, const packed *samples,
                                           const float *restrict ramp, size_t count)
{
    if (TA_PATH(FLOATS) >= 8 && samples->levels) {
        TA_PATH(rotate_two_bits)(out, samples, ramp, count);
        return;
    }
    const uint8_t *bytes = samples->bytes;
    const float *pairs = samples->pairs;
    const size_t stride = samples->stride;
    /* Skipping bits, and not floats, keeps the loads and stores below aligned. */
    if (samples->skipped_bits) {
        uint8_t *shifted = samples->room;
        const int bits = samples->skipped_bits;
        for (size_t i = 0; i < count; i += 7) {
            uint64_t word;
            memcpy(&word, bytes + i, sizeof word);
            word = htole64(le64toh(word) >> bits);
            memcpy(shifted + i, &word, sizeof word);
        }
        bytes = shifted;
    }
    if (samples->byte_values == 4) {
        ROTATE_BYTES(8, 1)
    } else if (samples->byte_values == 8) {
        ROTATE_BYTES(16, 1)
    } else if (samples->byte_values == 2) {
        ROTATE_BYTES(4, 1)
    } else {
        ROTATE_BYTES(2, stride)
    }
}
#undef ROTATE_BYTES

TA_TARGET static void TA_PATH(rotate_complex)(float *restrict out, const float *restrict samples,
                                              const float *restrict ramp, size_t count)
{
    for (size_t j = 0; j < 2 * count; j += 2) {
        /* Written as two sums, since GCC would fuse a sum beside a difference. */
        out[j] = samples[j] * ramp[j] + samples[j + 1] * -ramp[j + 1];
        out[j + 1] = samples[j] * ramp[j + 1] + samples[j + 1] * ramp[j];
    }
}

/* Multiplies bin k by exp(2 pi i (phase + slope k)): a row's phasor times a lane's. It finishes its last row.
 */
TA_TARGET static void TA_PATH(turn_bins)(float *restrict re, float *restrict im, const float *restrict bins,
                                         int count, float phase, float slope)
{
    float lane_re[LANES], lane_im[LANES], row_re[ROWS], row_im[ROWS];
    KEEP_LOOP
    for (int lane = 0; lane < LANES; lane++) {
        const phasor turn = phasor_of(slope * (float)lane);
        lane_re[lane] = turn.re;
        lane_im[lane] = turn.im;
    }
    for (int first = 0; first < count; first += ROWS * LANES) {
        KEEP_LOOP
        for (int row = 0; row < ROWS; row++) {
            const phasor turn = phasor_of(phase + slope * (float)(first + row * LANES));
            row_re[row] = turn.re;
            row_im[row] = turn.im;
        }
        const int rows = TA_MIN_OF((count - first - 1) / LANES + 1, ROWS);
        for (int row = 0; row < rows; row++, bins += 2 * (size_t)LANES, re += LANES, im += LANES) {
            if (TA_PATH(FLOATS) != 8) {
                KEEP_LOOP
                for (size_t lane = 0; lane < LANES; lane++) {
                    const float c = row_re[row] * lane_re[lane] - row_im[row] * lane_im[lane];
                    const float s = row_re[row] * lane_im[lane] + row_im[row] * lane_re[lane];
                    re[lane] = bins[2 * lane] * c - bins[2 * lane + 1] * s;
                    im[lane] = bins[2 * lane] * s + bins[2 * lane + 1] * c;
                }
                continue;
            }
            /* Left to itself, GCC would part the two with shuffles across the halves, which are slow. */
            for (size_t lane = 0; lane < LANES; lane += 8) {
                eight lanes_re, lanes_im, first_bins, last_bins;
                memcpy(&lanes_re, lane_re + lane, sizeof lanes_re);
                memcpy(&lanes_im, lane_im + lane, sizeof lanes_im);
                const eight c = row_re[row] * lanes_re - row_im[row] * lanes_im;
                const eight s = row_re[row] * lanes_im + row_im[row] * lanes_re;
                memcpy(&first_bins, bins + 2 * lane, sizeof first_bins);
                memcpy(&last_bins, bins + 2 * lane + 8, sizeof last_bins);
                const eight low = SHUFFLE(first_bins, last_bins, 0, 1, 2, 3, 8, 9, 10, 11);
                const eight high = SHUFFLE(first_bins, last_bins, 4, 5, 6, 7, 12, 13, 14, 15);
                const eight x = SHUFFLE(low, high, 0, 2, 8, 10, 4, 6, 12, 14),
                            y = SHUFFLE(low, high, 1, 3, 9, 11, 5, 7, 13, 15);
                const eight turned_re = x * c - y * s, turned_im = x * s + y * c;
                memcpy(re + lane, &turned_re, sizeof turned_re);
                memcpy(im + lane, &turned_im, sizeof turned_im);
            }
        }
    }
}

TA_TARGET static void TA_PATH(add_power)(float *restrict sum, parts a, size_t count)
{
    for (size_t k = 0; k < count; k++)
        sum[k] += a.re[k] * a.re[k] + a.im[k] * a.im[k];
}

/* a times the conjugate of b. */
TA_TARGET static void TA_PATH(add_cross)(float *restrict re, float *restrict im, parts a, parts b,
                                         size_t count)
{
    for (size_t k = 0; k < count; k++) {
        re[k] += a.re[k] * b.re[k] + a.im[k] * b.im[k];
        im[k] += a.im[k] * b.re[k] - a.re[k] * b.im[k];
    }
}

static const kernels TA_PATH(all) = {TA_PATH(make_ramp),      TA_PATH(squeeze),   TA_PATH(rotate_real),
                                     TA_PATH(rotate_complex), TA_PATH(turn_bins), TA_PATH(add_power),
                                     TA_PATH(add_cross)};

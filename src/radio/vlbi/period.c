/*
 * One task of the correlator. Each block of each station is read at its own whole delay, unpacked, turned by
 * the fringe rate, transformed, and turned by the fringe phase and the rest of the delay. Pairs are then
 * added.
 */
#include <math.h>

#include "radio/vlbi/job.h"

typedef struct {
    float re, im;
} phasor;

/* What is left after the nearest whole number, without a call that would stop vectorising. */
static inline double fraction_of(double value)
{
    return value - (value + 0x1.8p52 - 0x1.8p52);
}

/* exp(2 pi i turns), to within 5e-5. */
static inline phasor phasor_of(float turns)
{
    const float x = turns - (turns + 0x1.8p23F - 0x1.8p23F), y = x * x;
    return (phasor){
        0.99995902F + y * (-19.730942F + y * (64.671442F + y * (-82.390806F + y * 45.621051F))),
        x * (6.2830541F + y * (-41.331123F + y * (81.365499F + y * (-74.470978F + y * 32.768902F))))};
}

typedef struct {
    float *re, *im;
} parts;

typedef struct {
    const uint8_t *bytes;
    size_t stride;
    int skipped_bits, byte_values;
    uint8_t *room;       /* for the bytes once they are shifted */
    const float *pairs;  /* each byte's samples, twice each, for the two parts of a ramp */
    const float *levels; /* if a byte has four codes of 2 bits: their values, four times over */
} packed;

typedef float eight __attribute__((vector_size(8 * sizeof(float))));

enum { FLOATS_baseline = 4, FLOATS_avx2 = 8, FLOATS_avx512 = 16 }; /* in a register */

enum { LANES = 16, ROWS = 8, SLACK = 32 }; /* loops may go so many floats past an array */

#ifdef __clang__
#define KEEP_LOOP
#define LOOK_UP(table, codes) __builtin_shufflevector(table, codes)
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define KEEP_LOOP _Pragma("GCC unroll 1") /* it would unroll a short loop before it could vectorise it */
#define LOOK_UP(table, codes) __builtin_shuffle(table, codes)
#define SHUFFLE(a, b, ...) \
    __builtin_shuffle(a, b, (int __attribute__((vector_size(sizeof(eight))))){__VA_ARGS__})
#endif

typedef struct {
    void (*make_ramp)(float *ramp, int count, double step);
    void (*squeeze)(uint8_t *out, const uint8_t *bytes, size_t stride, int bit, size_t count);
    void (*rotate_real)(float *out, const packed *samples, const float *ramp, size_t count);
    void (*rotate_complex)(float *out, const float *samples, const float *ramp, size_t count);
    void (*turn_bins)(float *re, float *im, const float *bins, int count, float phase, float slope);
    void (*add_power)(float *sum, parts a, size_t count);
    void (*add_cross)(float *re, float *im, parts a, parts b, size_t count);
} kernels;

#define TA_TEMPLATE "radio/vlbi/kernels.inc"
#include "base/each_cpu.h"

#define RAMP_TOLERANCE 2e-4 /* turns across a block */
#define LARGEST_JUMP 0.1    /* seconds, from one polynomial to the next */

/* The model in the middle of a block. */
typedef struct {
    int64_t sample;    /* the first to read, from the recording's start */
    double shift;      /* the whole delay, in samples */
    float rate, slope; /* the latter in turns for each channel, for what `sample` leaves over */
} block_delay;

typedef struct {
    const ta_job_station *station;
    block_delay *delays;
    ta_slice slice;
    ta_band_unpacker unpacker;
    bool squeezes; /* its samples lie among other channels', and are first packed four to a byte */
    float *pairs, *ramp, levels[16];
    const float *shared_pairs; /* an earlier stream's if they are equal, to stay within the first cache */
    parts spectrum;
    double ramp_step;
    uint8_t *mask; /* set only for a block that is partly good */
    size_t good;   /* samples of the block in hand */
} station_stream;

/* A worker keeps it from task to task, as fresh memory would cost a tenth of the time. */
typedef struct ta_period_work {
    const ta_vlbi_job *job;
    const kernels *loops;
    int64_t first_block, blocks;
    station_stream *streams;
    float *samples, *rotated, *bins, *sums;
    ta_frame_faults *faults;
    ta_arena arena;
} period;

size_t ta_period_memory(const ta_vlbi_job *job)
{
    const size_t blocks = (size_t)(job->task_integrations * job->period_blocks),
                 length = (size_t)job->block_samples;
    /* The sums exist once here, and up to twice as records that wait for the sink. */
    size_t bytes = ta_size_mul(ta_sums_size(job), 3 * sizeof(float) * (size_t)job->task_integrations);
    for (int i = 0; i < job->station_count; i++) {
        const ta_recording *recording = job->stations[i].recording;
        const size_t frames = (blocks * length / (size_t)recording->info.samples_per_frame + 2) *
                              (size_t)recording->info.threads;
        bytes = ta_size_add(bytes, frames * (recording->payload_bytes + sizeof(ta_frame)) +
                                       3 * sizeof(station_stream) + blocks * sizeof(block_delay) +
                                       10 * length * sizeof(float));
    }
    return bytes;
}

static float *new_floats(period *work, size_t count, ta_error *err)
{
    enum { ALIGNED = 256 }; /* an arena aligns arrays from this size */
    return TA_ARENA_NEW(&work->arena, float, TA_MAX_OF(count + SLACK, ALIGNED), err);
}

static ta_status allocate(period *work, ta_error *err)
{
    const ta_vlbi_job *job = work->job;
    const size_t length = (size_t)job->block_samples, channels = (size_t)job->options.channels;
    work->streams = TA_ARENA_NEW(&work->arena, station_stream, job->station_count, err);
    for (int i = 0; work->streams && i < job->station_count; i++) {
        station_stream *s = &work->streams[i];
        s->station = &job->stations[i];
        s->delays =
            TA_ARENA_NEW(&work->arena, block_delay, job->task_integrations * job->period_blocks + 1, err);
        s->pairs = new_floats(work, 2 * TA_COUNT_OF(s->unpacker.table), err);
        s->ramp = new_floats(work, 2 * length, err);
        s->spectrum.re = new_floats(work, channels, err);
        s->spectrum.im = new_floats(work, channels, err);
        s->mask = TA_ARENA_NEW(&work->arena, uint8_t, length, err);
    }
    work->samples = new_floats(work, 2 * length + TA_UNPACK_SLACK, err);
    work->rotated = new_floats(work, 2 * length, err);
    work->bins = new_floats(work, 2 * length, err);
    work->sums = new_floats(work, ta_sums_size(job) * (size_t)job->task_integrations, err);
    work->faults = TA_ARENA_NEW(&work->arena, ta_frame_faults, job->station_count, err);
    return work->faults ? TA_OK : TA_ERR_MEMORY;
}

void ta_free_period(period *work)
{
    for (int i = 0; work && work->streams && i < work->job->station_count; i++)
        free(work->streams[i].slice.payloads);
    if (work)
        ta_arena_free(&work->arena);
    free(work);
}

/* The block after the last shows which frames are the next task's to count. */
static ta_status load_stream(const period *work, station_stream *s, ta_frame_faults *faults, ta_error *err)
{
    const ta_vlbi_job *job = work->job;
    const int64_t length = job->block_samples, start = job->first_sample + work->first_block * length;
    const double sample_seconds = 1 / job->sample_rate, from = (double)start * sample_seconds;
    s->slice.any_good = s->slice.all_good = false;
    *faults = (ta_frame_faults){0};
    if (from > s->station->until ||
        (double)(start + work->blocks * length) * sample_seconds < s->station->from)
        return TA_OK;
    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    const double per_bin = 1.0 / job->block_samples;
    int hint = 0;
    bool is_sane = true;
    for (int64_t i = 0; i <= work->blocks && is_sane; i++) {
        const int64_t sample = start + i * length;
        double rate;
        const double delay = ta_delay_at(
            s->station, ((double)sample + (double)(length - 1) / 2) * sample_seconds, &hint, &rate);
        const double shift = delay * job->sample_rate, leftover = fraction_of(shift);
        is_sane = fabs(shift) < 0x1p50 && fabs(rate) < 0.01;
        s->delays[i] =
            (block_delay){sample + (is_sane ? (int64_t)(shift - leftover) : 0) - s->station->first_sample,
                          shift, (float)rate, (float)(leftover * per_bin)};
        lowest = TA_MIN_OF(lowest, s->delays[i].sample);
        highest = TA_MAX_OF(highest, s->delays[i].sample + (i < work->blocks ? length : 0));
    }
    if (!is_sane || (double)(highest - lowest) >
                        1.01 * (double)(work->blocks * length) + LARGEST_JUMP * job->sample_rate + 1)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "station %s: near %s its delay jumps by over %g s, or changes by over 0.01 s/s",
                       s->station->name, ta_instant_text((ta_instant){job->epoch.second, from}).text,
                       LARGEST_JUMP);
    return ta_load_slice(s->station->recording, lowest, highest, s->delays[work->blocks].sample, &s->slice,
                         faults, err);
}

/* Leaves out the phase that all the block's samples share. `frequency` is in turns for each sample of delay.
 */
static void rotate_block(const period *work, station_stream *s, const block_delay *model, double frequency)
{
    const ta_recording *recording = s->station->recording;
    const ta_slice *slice = &s->slice;
    const ta_band_unpacker *unpacker = &s->unpacker;
    const size_t length = (size_t)work->job->block_samples;
    s->good = slice->all_good ? length
              : slice->any_good
                  ? ta_mask_samples(recording, slice, unpacker->thread, model->sample, length, s->mask)
                  : 0;
    if (!s->good)
        return;
    /* The fringe rate changes so slowly that one ramp serves many blocks. */
    const double step = frequency * model->rate;
    if (!(fabs(step - s->ramp_step) * work->job->block_samples <= RAMP_TOLERANCE)) {
        s->ramp_step = step;
        work->loops->make_ramp(s->ramp, (int)length, step);
    }
    const uint8_t *bytes =
        slice->payloads + (size_t)(unpacker->thread * slice->count) * recording->payload_bytes;
    const size_t first = (size_t)(model->sample - slice->first * recording->info.samples_per_frame);
    if (work->job->is_complex) {
        work->loops->rotate_complex(
            work->rotated, ta_unpack(unpacker, bytes, 2 * first, 2 * length, work->samples), s->ramp, length);
    } else if (s->squeezes) {
        uint8_t *codes = (uint8_t *)work->samples;
        work->loops->squeeze(codes, bytes + first * unpacker->stride, unpacker->stride, unpacker->first_bit,
                             length / 4);
        work->loops->rotate_real(
            work->rotated,
            &(packed){codes, 1, .byte_values = 4, .levels = s->levels, .pairs = s->shared_pairs}, s->ramp,
            length / 4);
    } else {
        const int shift = __builtin_ctz((unsigned)unpacker->byte_values);
        const packed samples = {bytes + unpacker->first_bit / 8 + (first >> shift) * unpacker->stride,
                                unpacker->stride,
                                (int)(first << (3 - shift) & 7),
                                unpacker->byte_values,
                                (uint8_t *)work->samples,
                                s->shared_pairs,
                                recording->info.bits == 2 && unpacker->byte_values == 4 ? s->levels : NULL};
        work->loops->rotate_real(work->rotated, &samples, s->ramp, ((length - 1) >> shift) + 1);
    }
    for (size_t i = 0; s->good < length && i < 2 * length; i++)
        work->rotated[i] *= (float)s->mask[i >> 1];
}

static void transform_block(const period *work, const station_stream *s, const block_delay *model,
                            double frequency)
{
    const ta_vlbi_job *job = work->job;
    const int negative = -job->first_bin;
    const float phase = (float)fraction_of(frequency * model->shift), slope = model->slope;
    fftwf_execute_dft(job->transform, (fftwf_complex *)work->rotated, (fftwf_complex *)work->bins);
    if (negative)
        work->loops->turn_bins(s->spectrum.re, s->spectrum.im,
                               work->bins + 2 * (size_t)(job->block_samples - negative), negative,
                               phase - slope * (float)negative, slope);
    work->loops->turn_bins(s->spectrum.re + negative, s->spectrum.im + negative, work->bins,
                           job->options.channels - negative, phase, slope);
}

/* The share of a block that is good at both stations. */
static float weight_of(const station_stream *a, const station_stream *b, size_t length)
{
    if (a->good == length && b->good == length)
        return 1;
    size_t both = TA_MIN_OF(a->good, b->good);
    if (a->good < length && b->good < length) {
        both = 0;
        for (size_t i = 0; i < length; i++)
            both += a->mask[i] & b->mask[i];
    }
    return (float)both / (float)length;
}

static void add_products(const period *work, float *sum)
{
    const size_t channels = (size_t)work->job->options.channels;
    const station_stream *end = work->streams + work->job->station_count;
    for (const station_stream *a = work->streams; a < end; a++) {
        for (const station_stream *b = a; b < end; b++, sum += ta_product_size(work->job)) {
            if (!a->good || !b->good)
                continue;
            if (a == b)
                work->loops->add_power(sum, a->spectrum, channels);
            else
                work->loops->add_cross(sum, sum + channels, a->spectrum, b->spectrum, channels);
            sum[2 * channels] += weight_of(a, b, (size_t)work->job->block_samples);
        }
    }
}

static void correlate_band(const period *work, int band)
{
    const ta_vlbi_job *job = work->job;
    const ta_sub_band *sky = &job->options.bands[band];
    const double frequency =
        (sky->lower_sideband ? -sky->sky_frequency : sky->sky_frequency) / job->sample_rate;
    station_stream *end = work->streams + job->station_count;
    for (station_stream *s = work->streams; s < end; s++) {
        ta_band_unpacker_init(&s->unpacker, s->station->recording,
                              s->station->bands ? s->station->bands[band] : band);
        const ta_recording_info *info = &s->station->recording->info;
        s->squeezes = info->bits == 2 && !job->is_complex && info->channels >= 4 && info->channels <= 16 &&
                      job->block_samples % 4 == 0;
        const size_t count = (size_t)(s->squeezes ? 4 : s->unpacker.byte_values) * 2 * 256;
        for (size_t i = 0; i < count; i++)
            s->pairs[i] =
                s->unpacker.table[s->squeezes ? (i / 8 >> (i & 6) & 3) << s->unpacker.first_bit % 8 : i / 2];
        for (size_t i = 0; i < TA_COUNT_OF(s->levels); i++)
            s->levels[i] = s->pairs[i % 4 * 8];
        const station_stream *alike = work->streams;
        while (memcmp((const char *)alike->pairs, (const char *)s->pairs, count * sizeof *s->pairs) != 0)
            alike++;
        s->shared_pairs = alike->pairs;
        s->ramp_step = NAN;
    }
    float *sums = work->sums + (size_t)band * (size_t)job->product_count * ta_product_size(job);
    for (int64_t block = 0; block < work->blocks; sums += ta_sums_size(job)) {
        for (const int64_t stop = TA_MIN_OF(block + job->integration_blocks, work->blocks); block < stop;
             block++) {
            for (station_stream *s = work->streams; s < end; s++) {
                rotate_block(work, s, &s->delays[block], frequency);
                if (s->good)
                    transform_block(work, s, &s->delays[block], frequency);
            }
            add_products(work, sums);
        }
    }
}

static ta_status run_period(ta_task *task, period *work, ta_error *err)
{
    const ta_vlbi_job *job = work->job;
    bool has_data = false;
    for (int i = 0; i < job->station_count; i++) {
        TA_TRY(load_stream(work, &work->streams[i], &work->faults[i], err));
        has_data |= work->streams[i].slice.any_good;
    }
    TA_TRY(ta_emit(task, (ta_bytes){"", 0},
                   (ta_bytes){work->faults, (size_t)job->station_count * sizeof *work->faults}, err));
    if (!has_data)
        return TA_OK;
    memset(work->sums, 0, ta_sums_size(job) * (size_t)job->task_integrations * sizeof *work->sums);
    for (int band = 0; band < job->options.band_count; band++) {
        if (ta_task_cancelled(task))
            return TA_FAIL(err, TA_ERR_CANCELLED, "cancelled");
        correlate_band(work, band);
    }
    const float *sums = work->sums;
    for (int64_t block = 0; block < work->blocks;
         block += job->integration_blocks, sums += ta_sums_size(job)) {
        char key[8];
        ta_key_put_int(key, (work->first_block + block) / job->integration_blocks);
        TA_TRY(ta_emit(task, (ta_bytes){key, sizeof key}, (ta_bytes){sums, ta_sums_size(job) * sizeof *sums},
                       err));
    }
    return TA_OK;
}

ta_status ta_correlate_period(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    const ta_vlbi_job *job = user;
    period *work = job->workers[ta_task_worker(task)];
    if (!work) {
        work = job->workers[ta_task_worker(task)] = ta_alloc(1, sizeof *work, err);
        if (!work)
            return TA_ERR_MEMORY;
        *work = (period){.job = job, .loops = TA_SELECT_PATH(all)};
    }
    if (!work->faults)
        TA_TRY(allocate(work, err));
    const int64_t span = job->task_integrations * job->integration_blocks;
    const int64_t begin = (int64_t)partition / job->periods * span,
                  end = TA_MIN_OF(begin + span, job->blocks);
    work->first_block = begin + (int64_t)partition % job->periods * job->period_blocks;
    work->blocks = TA_MIN_OF(job->task_integrations * job->period_blocks, end - work->first_block);
    return work->blocks > 0 ? run_period(task, work, err) : TA_OK;
}

/*
 * Simulated recordings. The source is white noise that any task can make for any time. A station sees it
 * shifted, in the frequency domain, and then mixed down. It shares only the geometric model with the
 * correlator.
 */
#include <math.h>

#include <tilealg/outputs.h>
#include <tilealg/radio/simulate.h>

#include "base/draft.h"
#include "base/memory.h"
#include "radio/complex.h"
#include "radio/fft.h"
#include "radio/vlbi/geometry.h"
#include "radio/vlbi/recording.h"

enum {
    WINDOW = 4096,
    MARGIN = 512, /* at each end, where the shift wraps round */
    SEGMENT = WINDOW - 2 * MARGIN,
    QUANTILES = 4096,
    HEADER_BYTES = 32,
    MOST_PAYLOAD = 8000,
    TASK_SAMPLES = 1 << 19,
    MOST_GEOMETRIC_SECONDS = 1000, /* that one polynomial covers */
    YEAR_2017 = 1483228800,
    YEAR_2024 = 1704067200,
    YEAR_2032 = 1956528000 /* where VDIF's epochs end */
};
#define FASTEST_RATE 2e-5 /* a segment has one delay */

typedef struct {
    ta_simulation_options options;
    int frame_samples, payload_bytes, epoch;
    int64_t frame_rate, frames, task_frames, first_second;
    fftwf_plan forward, backward;
    float quantiles[QUANTILES];
    ta_flow *flow;
    const char *path;
    ta_draft output;
} simulation;

typedef struct {
    _Alignas(TA_FFT_ALIGNMENT) float complex signal[WINDOW];
    float complex spectrum[WINDOW];
} scratch;

/* Noise */

static void tabulate_normal(float *quantiles)
{
    double x = 0;
    for (int i = QUANTILES / 2; i < QUANTILES; i++) {
        for (int step = 0; step < 6; step++)
            x += (erfc(x * M_SQRT1_2) / 2 - 1 + (i + 0.5) / QUANTILES) * sqrt(2 * M_PI) * exp(x * x / 2);
        quantiles[i] = (float)x;
        quantiles[QUANTILES - 1 - i] = (float)-x;
    }
}

static uint64_t mix(uint64_t bits) /* the output function of SplitMix64 */
{
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* `origin` is 0 for the source, and counts the stations from 1. */
static uint64_t noise_key(const simulation *self, int origin, int band)
{
    return mix(mix(self->options.seed + 1) + ((uint64_t)origin << 32) + (uint64_t)band);
}

/* Each part has a variance of 1. */
static float complex noise_at(const simulation *self, uint64_t key, int64_t sample)
{
    const uint64_t bits = mix(key + (uint64_t)sample * UINT64_C(0x9e3779b97f4a7c15));
    return CMPLXF(self->quantiles[bits % QUANTILES], self->quantiles[(bits >> 32) % QUANTILES]);
}

/* The signal */

/* How long before `time`, by the station's clock, the wavefront that arrives then passed the geocentre. */
static double lag_at(const simulation *self, double time)
{
    double lag = 0;
    for (int round = 0; round < 4; round++) {
        double sum = 0, power = 1;
        for (int i = 0; i < TA_MAX_DELAY_TERMS; i++) {
            sum += self->options.delay[i] * power;
            power *= time - lag;
        }
        lag = sum;
    }
    return lag;
}

/* Multiplies value i by exp(-2 pi i (turns + i step)). */
static void wind(float complex *values, int count, double turns, double step)
{
    const double step_re = cos(2 * M_PI * step), step_im = -sin(2 * M_PI * step);
    double re = cos(2 * M_PI * remainder(turns, 1)), im = -sin(2 * M_PI * remainder(turns, 1));
    for (int i = 0; i < count; i++) {
        const double a = crealf(values[i]), b = cimagf(values[i]), next = re * step_re - im * step_im;
        values[i] = CMPLXF((float)(a * re - b * im), (float)(a * im + b * re));
        im = re * step_im + im * step_re;
        re = next;
    }
}

/* The source as the station has it from sample `first`, in work->signal from MARGIN on, scaled by WINDOW. */
static ta_status receive(const simulation *self, int band, int64_t first, scratch *work, ta_error *err)
{
    const double rate = self->options.sample_rate;
    const double early = lag_at(self, (double)first / rate),
                 late = lag_at(self, (double)(first + SEGMENT) / rate);
    const double shift = (early + late) / 2 * rate, drift = (late - early) * rate / SEGMENT;
    if (!(fabs(early) < 1000 && fabs(drift) <= 1.001 * FASTEST_RATE))
        return TA_FAIL(
            err, TA_ERR_ARGUMENT,
            "a simulated delay may reach 1000 s and its rate %g, not %g s and %g; the terms are in seconds",
            FASTEST_RATE, early, drift);
    const int64_t whole = llround(shift);
    const uint64_t key = noise_key(self, 0, band);
    for (int i = 0; i < WINDOW; i++)
        work->signal[i] = noise_at(self, key, first - MARGIN - whole + i);
    fftwf_execute_dft(self->forward, work->signal, work->spectrum);
    const double slope = (shift - (double)whole) / WINDOW;
    wind(work->spectrum, WINDOW / 2, 0, slope);
    if (self->options.is_complex)
        wind(work->spectrum + WINDOW / 2, WINDOW / 2, -slope * WINDOW / 2, slope);
    else
        memset(work->spectrum + WINDOW / 2, 0, WINDOW / 2 * sizeof *work->spectrum);
    fftwf_execute_dft(self->backward, work->spectrum, work->signal);
    const ta_sub_band *sky = &self->options.bands[band];
    const double carrier = sky->lower_sideband ? -sky->sky_frequency : sky->sky_frequency;
    wind(work->signal + MARGIN, SEGMENT, carrier * early, carrier * (late - early) / SEGMENT);
    return TA_OK;
}

/* Frames */

static void put_header(const simulation *self, int64_t frame, int band, uint8_t *bytes)
{
    const ta_simulation_options *options = &self->options;
    const double bandwidth = options->sample_rate / (options->is_complex ? 1e3 : 2e3); /* kHz */
    const bool in_mhz = fmod(bandwidth, 1000) == 0;
    const uint32_t words[HEADER_BYTES / 4] = {
        (uint32_t)(self->first_second + frame / self->frame_rate),
        (uint32_t)self->epoch << 24 | (uint32_t)(frame % self->frame_rate),
        (uint32_t)(HEADER_BYTES + self->payload_bytes) / 8,
        (uint32_t)options->is_complex << 31 | (uint32_t)(options->bits - 1) << 26 | (uint32_t)band << 16 |
            (uint32_t)options->station,
        UINT32_C(1) << 24 | (uint32_t)in_mhz << 23 | (uint32_t)(in_mhz ? bandwidth / 1000 : bandwidth),
        UINT32_C(0xACABFEED)};
    for (size_t i = 0; i < TA_COUNT_OF(words); i++)
        memcpy(bytes + 4 * i, &(uint32_t){htole32(words[i])}, 4);
}

/* `bytes` is at the sub-band's first frame, and zeroed. */
static ta_status fill_band(const simulation *self, int band, int64_t first, int64_t end, uint8_t *bytes,
                           scratch *work, ta_error *err)
{
    const ta_simulation_options *options = &self->options;
    const int bits = options->bits, frame_bits = 8 * self->payload_bytes;
    const float middle = (float)(1 << (bits - 1)), step = bits <= 2   ? 0.9816F
                                                          : bits == 4 ? 0.3352F
                                                                      : 0.0308F; /* of the rms */
    const float source = (float)sqrt(options->correlation * (options->is_complex ? 1 : 2)) / WINDOW / step;
    const float own = (float)sqrt(1 - options->correlation) / step;
    const uint64_t key = noise_key(self, options->station + 1, band);
    int bit = 0;
    for (int64_t start = first - first % SEGMENT; start < end; start += SEGMENT) {
        TA_TRY(receive(self, band, start, work, err));
        for (int64_t sample = TA_MAX_OF(start, first); sample < TA_MIN_OF(start + SEGMENT, end); sample++) {
            const float complex value =
                source * work->signal[MARGIN + sample - start] + own * noise_at(self, key, sample);
            for (int part = 0; part <= options->is_complex; part++, bit += bits) {
                const float level = middle + (part ? cimagf(value) : crealf(value));
                bytes[HEADER_BYTES + bit / 8] |=
                    (uint8_t)(TA_MIN_OF(TA_MAX_OF((int)level, 0), (1 << bits) - 1) << bit % 8);
            }
            if (bit == frame_bits) {
                bit = 0;
                bytes += (size_t)options->band_count * (size_t)(HEADER_BYTES + self->payload_bytes);
            }
        }
    }
    return TA_OK;
}

static ta_status make_frames(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    const simulation *self = user;
    const int64_t first = (int64_t)partition * self->task_frames,
                  end = TA_MIN_OF(first + self->task_frames, self->frames);
    const size_t frame_bytes = (size_t)HEADER_BYTES + (size_t)self->payload_bytes;
    const size_t time_bytes = frame_bytes * (size_t)self->options.band_count,
                 size = time_bytes * (size_t)(end - first);
    ta_arena arena = {0};
    scratch *work = TA_ARENA_NEW(&arena, scratch, 1, err);
    uint8_t *bytes = TA_ARENA_NEW(&arena, uint8_t, size, err);
    ta_status status = bytes ? TA_OK : TA_ERR_MEMORY;
    for (int band = 0; band < self->options.band_count && status == TA_OK; band++) {
        uint8_t *of_band = bytes + (size_t)band * frame_bytes;
        for (int64_t frame = first; frame < end; frame++)
            put_header(self, frame, band, of_band + (size_t)(frame - first) * time_bytes);
        status =
            fill_band(self, band, first * self->frame_samples, end * self->frame_samples, of_band, work, err);
    }
    if (status == TA_OK)
        status = ta_emit(task, (ta_bytes){"", 0}, (ta_bytes){bytes, size}, err);
    ta_arena_free(&arena);
    return status;
}

/* The file */

static ta_status name_output(const simulation *self, ta_status status, ta_error *err)
{
    return ta_add_context(err, status, "cannot write %s", self->path);
}

static ta_status open_file(void *user, ta_error *err)
{
    simulation *self = user;
    return name_output(
        self, ta_draft_open(&self->output, self->path, TA_DRAFT_UNNAMED, self->options.keep_existing, err),
        err);
}

static ta_status write_frames(const ta_record *record, void *user, ta_error *err)
{
    simulation *self = user;
    return name_output(self, ta_draft_append(&self->output, record->value.data, record->value.size, err),
                       err);
}

static ta_status commit_file(void *user, ta_error *err)
{
    simulation *self = user;
    return ta_flow_add_output(self->flow, TA_DRAFT_AS_OUTPUT(&self->output, self->path), err);
}

static ta_status check_options(ta_simulation_options *options, ta_error *err)
{
    options->bits = options->bits ? options->bits : 2;
    options->duration = options->duration ? options->duration : 1;
    options->start = options->start ? options->start : YEAR_2024;
    if (!(options->sample_rate > 0 && options->sample_rate <= 16e9 && fmod(options->sample_rate, 8000) == 0))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "a simulated sample rate is a multiple of 8000 up to 16e9, not %.12g",
                       options->sample_rate);
    if (options->bits != 1 && options->bits != 2 && options->bits != 4 && options->bits != 8)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "samples have 1, 2, 4 or 8 bits, not %d", options->bits);
    if (!(options->correlation >= 0 && options->correlation <= 1))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the correlation goes from 0 to 1, not %g",
                       options->correlation);
    if (!(options->duration > 0 && options->duration <= TA_DAY))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a simulation lasts up to a day, not %g s", options->duration);
    if (options->start < YEAR_2017 || options->start >= YEAR_2032)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a simulation starts from 2017 to 2031, not at %s",
                       ta_instant_text((ta_instant){options->start, 0}).text);
    if (!options->bands || options->band_count < 1 || options->band_count > TA_THREAD_IDS ||
        options->station < 0 || options->station >= TA_MAX_STATIONS)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a simulation has 1 to %d sub-bands, and up to %d stations",
                       TA_THREAD_IDS, TA_MAX_STATIONS);
    for (int i = 0; i < options->band_count; i++)
        if (!(options->bands[i].sky_frequency >= 0 && options->bands[i].sky_frequency < 1e14))
            return TA_FAIL(err, TA_ERR_ARGUMENT, "%g Hz is no sky frequency",
                           options->bands[i].sky_frequency);
    return TA_OK;
}

static ta_status add_geometry(ta_simulation_options *options, ta_error *err)
{
    if (!options->geometry)
        return TA_OK;
    if (options->duration > MOST_GEOMETRIC_SECONDS)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a simulation with a geometry lasts up to %d s, not %g s",
                       MOST_GEOMETRIC_SECONDS, options->duration);
    TA_TRY(
        ta_add_context(err, ta_check_position(options->position, err), "station %d", options->station + 1));
    return ta_add_geometric_delay(options->geometry, options->position, (ta_instant){options->start, 0},
                                  options->duration, options->delay, err);
}

static ta_status run(ta_flow *flow, simulation *self, ta_error *err)
{
    ta_simulation_options *options = &self->options;
    TA_TRY(check_options(options, err));
    TA_TRY(add_geometry(options, err));
    const int sample_bits = options->bits << options->is_complex;
    const int64_t bytes_a_second = (int64_t)options->sample_rate * sample_bits / 8;
    for (self->payload_bytes = MOST_PAYLOAD; bytes_a_second % self->payload_bytes;)
        self->payload_bytes -= 8;
    self->frame_samples = 8 * self->payload_bytes / sample_bits;
    self->frame_rate = bytes_a_second / self->payload_bytes;
    if (self->frame_rate > 1 << 24 || (options->sample_rate > 8e9 && fmod(options->sample_rate, 2e6) != 0))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "VDIF's headers cannot hold a sample rate of %.12g",
                       options->sample_rate);
    self->frames = TA_MAX_OF((int64_t)ceil(options->duration * (double)self->frame_rate - 1e-6), 1);
    self->task_frames = TASK_SAMPLES / options->band_count / self->frame_samples + 1;
    const int year = ta_date_from_days((int)(options->start / TA_DAY)).year;
    self->epoch = 2 * (year - 2000);
    self->first_second = options->start - (int64_t)ta_date_to_days((ta_date){year, 1, 1}) * TA_DAY;
    tabulate_normal(self->quantiles);
    TA_TRY(ta_fft_plan_float((ta_fft_shape){.length = WINDOW, .sign = FFTW_FORWARD}, &self->forward, err));
    TA_TRY(ta_fft_plan_float((ta_fft_shape){.length = WINDOW, .sign = FFTW_BACKWARD}, &self->backward, err));
    const ta_source source = {
        .partitions = (uint64_t)((self->frames - 1) / self->task_frames + 1),
        .read = make_frames,
        .task_memory = (size_t)(3 * self->task_frames * options->band_count * self->payload_bytes)};
    return ta_run_source(
        flow, source,
        (ta_sink){.open = open_file, .write = write_frames, .commit = commit_file, .kind = TA_SINK_OUTPUT},
        self, err);
}

ta_status ta_recording_simulate(ta_flow *flow, const ta_simulation_options *options, const char *path,
                                ta_error *err)
{
    TA_REQUIRE(flow, err);
    TA_REQUIRE(path, err);
    simulation self = {.flow = flow, .path = path};
    TA_TRY(TA_READ_SIZED(ta_simulation_options, &self.options, options, err));
    const ta_status status = run(flow, &self, err);
    ta_draft_close(&self.output);
    if (self.forward)
        fftwf_destroy_plan(self.forward);
    if (self.backward)
        fftwf_destroy_plan(self.backward);
    return status;
}

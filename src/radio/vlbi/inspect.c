/* Level statistics and gaps. Tasks follow the index, so time follows the file's size whatever its gaps. */
#include <math.h>

#include "base/memory.h"
#include "radio/vlbi/recording.h"

enum { STRETCHES_PER_TASK = 64 };

typedef struct {
    const ta_recording *recording;
    ta_inspection *result; /* its means are sums, and its rms values sums of squares, until the end */
    int64_t covered;       /* the end of the latest run */
} inspection;

/* A task emits runs of times that have a good frame, as ta_gap with no key; then its faults and levels. */
typedef struct {
    ta_frame_faults faults;
    ta_band_levels levels[];
} task_findings;

static size_t findings_size(const ta_recording *recording)
{
    return sizeof(task_findings) + (size_t)recording->info.bands * sizeof(ta_band_levels);
}

/* Bytes of one time step, each of which has a histogram. */
static size_t step_bytes(const ta_recording_info *info)
{
    return (size_t)TA_MAX_OF((info->channels * info->bits << info->is_complex) / 8, 1);
}

static void add_levels(const ta_recording *recording, int band, uint32_t (*histograms)[256],
                       ta_band_levels *levels)
{
    ta_band_unpacker unpacker;
    ta_band_unpacker_init(&unpacker, recording, band);
    const int bits = recording->info.bits;
    const float edge = bits <= 2 ? 2 : (float)(1 << bits) / 4;
    for (int part = 0; part < unpacker.group_bytes; part++) {
        for (int i = 0; i < 256 * unpacker.byte_values; i++) {
            const uint32_t count = histograms[unpacker.first_bit / 8 + part][i / unpacker.byte_values];
            const double value = unpacker.table[i];
            levels->count += count;
            levels->mean += value * count;
            levels->rms += value * value * count;
            levels->quarters[(value > -edge) + (value > 0) + (value > edge)] += count;
        }
    }
}

static ta_status measure_thread(const ta_recording *recording, ta_frames frames, int thread, uint8_t *payload,
                                uint32_t (*histograms)[256], task_findings *found, ta_error *err)
{
    const size_t step = step_bytes(&recording->info);
    memset(histograms, 0, step * sizeof *histograms);
    for (ta_frame *frame = frames.items; frame && frame < frames.items + frames.count; frame++) {
        if (frame->thread != thread || frame->invalid)
            continue;
        TA_TRY(ta_read_payload(recording, frame, payload, err));
        found->faults.invalid += frame->invalid;
        for (size_t i = 0; i < recording->payload_bytes && !frame->invalid; i++)
            histograms[i & (step - 1)][payload[i]]++;
    }
    for (int band = thread * recording->info.channels; band < (thread + 1) * recording->info.channels; band++)
        add_levels(recording, band, histograms, &found->levels[band]);
    return TA_OK;
}

static ta_status examine(ta_task *task, const ta_recording *recording, ta_frames frames, task_findings *found,
                         ta_arena *arena, ta_error *err)
{
    uint8_t *payload = TA_ARENA_NEW(arena, uint8_t, recording->payload_bytes, err);
    uint32_t(*histograms)[256] = ta_arena_alloc(arena, step_bytes(&recording->info), sizeof *histograms, err);
    if (!histograms)
        return TA_ERR_MEMORY;
    for (int thread = 0; thread < recording->info.threads; thread++)
        TA_TRY(measure_thread(recording, frames, thread, payload, histograms, found, err));
    ta_gap run = {0};
    for (const ta_frame *frame = frames.items; frame && frame < frames.items + frames.count; frame++) {
        found->faults.missing--;
        found->faults.duplicate += (uint64_t)frame->copies;
        if (frame->invalid)
            continue;
        if (frame->time > run.first_frame + run.frames) {
            TA_TRY(ta_emit(task, (ta_bytes){"", 0}, (ta_bytes){&run, sizeof run}, err));
            run.first_frame = frame->time;
        }
        run.frames = frame->time + 1 - run.first_frame;
    }
    TA_TRY(ta_emit(task, (ta_bytes){"", 0}, (ta_bytes){&run, sizeof run}, err));
    return ta_emit(task, (ta_bytes){"f", 1}, (ta_bytes){found, findings_size(recording)}, err);
}

static ta_status inspect_part(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    const ta_recording *recording = ((const inspection *)user)->recording;
    const size_t next = (partition + 1) * STRETCHES_PER_TASK;
    const int64_t first = recording->stretches[next - STRETCHES_PER_TASK].first;
    const int64_t end =
        next < recording->stretch_count ? recording->stretches[next].first : recording->frame_times;
    ta_arena arena = {0};
    ta_frames frames = {0};
    task_findings *found = ta_arena_alloc(&arena, 1, findings_size(recording), err);
    ta_status status = found ? ta_find_frames(recording, first, end, &frames, err) : TA_ERR_MEMORY;
    if (status == TA_OK) {
        found->faults.missing = (uint64_t)(end - first) * (uint64_t)recording->info.threads;
        status = examine(task, recording, frames, found, &arena, err);
    }
    free(frames.items);
    ta_arena_free(&arena);
    return status;
}

static void note_gap_before(inspection *self, int64_t time)
{
    if (time > self->covered && self->result->gap_count++ < TA_GAPS_LISTED)
        self->result->gaps[self->result->gap_count - 1] = (ta_gap){self->covered, time - self->covered};
}

static ta_status gather(const ta_record *record, void *user, ta_error *err)
{
    (void)err;
    inspection *self = user;
    if (record->key.size == 0) {
        const ta_gap *run = record->value.data;
        if (run->frames > 0) {
            note_gap_before(self, run->first_frame);
            self->covered = run->first_frame + run->frames;
        }
        return TA_OK;
    }
    const task_findings *found = record->value.data;
    ta_add_faults(&self->result->faults, &found->faults);
    for (int band = 0; band < self->recording->info.bands; band++) {
        ta_band_levels *sum = &self->result->levels[band];
        sum->count += found->levels[band].count;
        sum->mean += found->levels[band].mean;
        sum->rms += found->levels[band].rms;
        for (int i = 0; i < 4; i++)
            sum->quarters[i] += found->levels[band].quarters[i];
    }
    return TA_OK;
}

ta_status ta_recording_inspect(ta_flow *flow, const ta_recording *recording, ta_inspection **out,
                               ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_REQUIRE(flow, err);
    TA_REQUIRE(recording, err);
    ta_inspection *result = ta_alloc_zeroed(1, sizeof *result + findings_size(recording), err);
    if (!result)
        return TA_ERR_MEMORY;
    result->levels = (ta_band_levels *)(result + 1);
    result->faults = recording->faults;
    inspection self = {recording, result, 0};
    const ta_source source = {.partitions = (recording->stretch_count - 1) / STRETCHES_PER_TASK + 1,
                              .read = inspect_part,
                              .task_memory = findings_size(recording) + step_bytes(&recording->info) * 1024};
    const ta_status status =
        ta_run_source(flow, source, (ta_sink){.write = gather, .kind = TA_SINK_MEMORY}, &self, err);
    if (status != TA_OK) {
        free(result);
        return status;
    }
    note_gap_before(&self, recording->frame_times);
    for (ta_band_levels *band = result->levels; band < result->levels + recording->info.bands; band++) {
        band->mean /= (double)band->count;
        band->rms = sqrt(band->rms / (double)band->count);
    }
    *out = result;
    return TA_OK;
}

void ta_inspection_free(ta_inspection *inspection)
{
    free(inspection);
}

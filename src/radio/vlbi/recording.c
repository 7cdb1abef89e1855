/* Opening a recording: one pass over its headers, which gives its index, its threads and its times. */
#include "radio/vlbi/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <tilealg/cluster.h>

#include "base/medium.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    NUMBER_BITS = 24,
    LEAST_STRETCH_BYTES = 1 << 15,
    USUAL_STRETCHES = 1 << 14, /* at most; in larger files they grow instead, so that memory doesn't */
    MOST_STRETCHES = 1 << 20,  /* with those that jumps in time add */
    STRETCHES_PER_TASK = 512,
    RARE = 100 /* what shows in fewer than one frame of so many is damage */
};

ta_name ta_instant_text(ta_instant instant)
{
    ta_name name = {"unknown"};
    if (!(fabs(instant.offset) < 1e9) || fabs((double)instant.second) > 1e11)
        return name;
    const int64_t billion = 1000000000, nanoseconds = llround(instant.offset * 1e9);
    const int64_t whole = ta_floor_div(nanoseconds, billion);
    struct tm parts;
    if (gmtime_r(&(time_t){instant.second + whole}, &parts))
        ta_format(name.text, sizeof name.text, "%04d-%02d-%02dT%02d:%02d:%02d.%09d", parts.tm_year + 1900,
                  parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                  (int)(nanoseconds - whole * billion));
    return name;
}

/* The layout */

static ta_status detect(ta_recording *recording, ta_error *err)
{
    static const size_t sizes[] = {1 << 17, 4 * (size_t)TA_MAX_FRAME_BYTES};
    for (int last_try = 0; last_try < 2; last_try++) {
        const size_t size = TA_MIN_OF(sizes[last_try], recording->file_bytes);
        uint8_t *bytes = ta_alloc(size, 1, err);
        const ta_status status = bytes ? ta_read_bytes(recording, 0, bytes, size, err) : TA_ERR_MEMORY;
        const bool found = status == TA_OK && ta_detect_framing(bytes, size, last_try, &recording->framing);
        free(bytes);
        if (status != TA_OK || found)
            return status;
    }
    return TA_FAIL(err, TA_ERR_FORMAT, "%s is neither VDIF nor Mark5B: %s", recording->path,
                   recording->file_bytes ? "no whole frame was found near its start" : "it is empty");
}

static bool is_power_of_two(int value)
{
    return value > 0 && !(value & (value - 1));
}

static ta_status complete_mark5b(ta_recording *recording, const ta_recording_options *options, ta_error *err)
{
    ta_framing *framing = &recording->framing;
    framing->bits = options->bits ? options->bits : 2;
    framing->channels = options->channels;
    if ((framing->bits != 1 && framing->bits != 2) ||
        (framing->channels &&
         (!is_power_of_two(framing->channels) || framing->channels > 32 / framing->bits)))
        return TA_FAIL(
            err, TA_ERR_ARGUMENT,
            "%s: Mark5B has 1 or 2 bits and 1, 2, 4, 8, 16 or 32 bit streams, not %d channels of %d bits",
            recording->path, framing->channels, framing->bits);
    recording->info.dated = ta_date_is_valid(options->near);
    framing->near =
        (int64_t)ta_date_to_days(recording->info.dated ? options->near : (ta_date){2020, 1, 1}) * TA_DAY;
    return TA_OK;
}

static ta_status settle_layout(ta_recording *recording, const ta_recording_options *options, ta_error *err)
{
    const ta_framing *framing = &recording->framing;
    ta_recording_info *info = &recording->info;
    *info = (ta_recording_info){.path = recording->path,
                                .format = framing->mark5b               ? "Mark5B"
                                          : framing->header_bytes == 32 ? "VDIF"
                                                                        : "legacy VDIF",
                                .station_id = framing->mark5b ? 0 : (int)(framing->words[3] & 0xFFFF),
                                .frame_bytes = framing->frame_bytes,
                                .is_complex = framing->is_complex,
                                .thread_ids = recording->thread_ids,
                                .dated = true};
    if (framing->mark5b)
        TA_TRY(complete_mark5b(recording, options, err));
    info->bits = framing->bits;
    info->channels = framing->channels;
    recording->payload_bytes = (size_t)(framing->frame_bytes - framing->header_bytes);
    const int payload_bits = 8 * (int)recording->payload_bytes;
    const int step_bits = info->channels * info->bits << info->is_complex;
    if (!is_power_of_two(info->bits) || info->bits > 8)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "%s has samples of %d bits; 1, 2, 4 and 8 can be read",
                       info->path, info->bits);
    if (step_bits && payload_bits % step_bits)
        return TA_FAIL(err, TA_ERR_FORMAT,
                       "%s: a frame's %d bits are no whole number of samples of %d channels", info->path,
                       payload_bits, info->channels);
    info->samples_per_frame = step_bits ? payload_bits / step_bits : 0;

    info->sample_rate = options->sample_rate ? options->sample_rate : framing->sample_rate;
    if (framing->sample_rate && info->sample_rate != framing->sample_rate)
        return TA_FAIL(err, TA_ERR_MISMATCH,
                       "%s: the sample rate is given as %.12g, but its headers say %.12g", info->path,
                       info->sample_rate, framing->sample_rate);
    if (!info->sample_rate || !info->samples_per_frame)
        return TA_OK;
    const double frame_rate = info->sample_rate / info->samples_per_frame;
    if (frame_rate != floor(frame_rate) || frame_rate > 1 << NUMBER_BITS)
        return TA_FAIL(
            err, TA_ERR_MISMATCH,
            "%s: a sample rate of %.12g cannot be right: it makes %.9g frames of %d samples a second",
            info->path, info->sample_rate, frame_rate, info->samples_per_frame);
    recording->frame_rate = (int64_t)frame_rate;
    return TA_OK;
}

/* The survey. A task emits its stretches with no key, then its tally. */

typedef struct {
    ta_frame_faults faults;
    uint64_t frames, past_rate, second_ends;
    int64_t highest_number, highest_past_rate, ticks_at_highest;
    uint64_t of_thread[TA_THREAD_IDS], valid_of_thread[TA_THREAD_IDS];
} frame_tally;

typedef struct {
    ta_recording *recording;
    uint64_t stretch_bytes;
    frame_tally total;
} header_scan;

typedef struct {
    const header_scan *whole;
    ta_task *task;
    frame_tally seen;
    ta_stretch stretch;
    int64_t latest[TA_THREAD_IDS]; /* stamps */
} surveyor;

static ta_status end_stretch(surveyor *self, ta_error *err)
{
    const ta_stretch ended = self->stretch;
    self->stretch.end = 0;
    return ended.end ? ta_emit(self->task, (ta_bytes){"", 0}, (ta_bytes){&ended, sizeof ended}, err) : TA_OK;
}

static ta_status note_frame(uint64_t offset, const ta_frame_header *header, ta_placing placing, void *user,
                            ta_error *err)
{
    surveyor *self = user;
    frame_tally *seen = &self->seen;
    seen->frames++;
    seen->faults.late += placing == TA_FRAME_LATE;
    seen->faults.invalid += header->invalid || placing == TA_FRAME_PAST_RATE;
    if (placing == TA_FRAME_PAST_RATE) {
        seen->past_rate++;
        seen->highest_past_rate = TA_MAX_OF(seen->highest_past_rate, header->number);
    }
    if (placing != TA_FRAME_PLACED)
        return TA_OK;
    const int64_t second = 1 << NUMBER_BITS, stamp = header->second * second + header->number;
    int64_t *latest = &self->latest[header->thread];
    if (seen->of_thread[header->thread]++ > 0) {
        seen->faults.reordered += stamp < *latest && !header->invalid;
        seen->second_ends += header->second == ta_floor_div(*latest, second) + 1;
    }
    *latest = stamp;
    seen->valid_of_thread[header->thread] += !header->invalid;
    if (header->number > seen->highest_number) {
        seen->highest_number = header->number;
        seen->ticks_at_highest = header->ticks;
    }

    ta_stretch *stretch = &self->stretch;
    if (offset - stretch->begin >= self->whole->stretch_bytes || llabs(stamp - stretch->first) > 4 * second)
        TA_TRY(end_stretch(self, err));
    if (!stretch->end)
        *stretch = (ta_stretch){offset, 0, stamp, stamp};
    *stretch = (ta_stretch){stretch->begin, offset + 1, TA_MIN_OF(stretch->first, stamp),
                            TA_MAX_OF(stretch->last, stamp)};
    return TA_OK;
}

static ta_status survey_part(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    surveyor self = {.whole = user, .task = task};
    const ta_recording *recording = self.whole->recording;
    const uint64_t size = self.whole->stretch_bytes * STRETCHES_PER_TASK, begin = partition * size;
    TA_TRY(ta_walk_frames(recording, begin, TA_MIN_OF(begin + size, recording->file_bytes), note_frame, &self,
                          err));
    TA_TRY(end_stretch(&self, err));
    return ta_emit(task, (ta_bytes){"t", 1}, (ta_bytes){&self.seen, sizeof self.seen}, err);
}

static ta_status gather(const ta_record *record, void *user, ta_error *err)
{
    ta_recording *recording = ((header_scan *)user)->recording;
    if (record->key.size == 0) {
        if (recording->stretch_count == MOST_STRETCHES)
            return TA_FAIL(err, TA_ERR_LIMIT, "%s: its times jump more than %d times", recording->path,
                           MOST_STRETCHES - USUAL_STRETCHES);
        TA_TRY(ta_reserve(&recording->stretches, &recording->stretch_capacity, recording->stretch_count + 1,
                          sizeof(ta_stretch), err));
        recording->stretches[recording->stretch_count++] = *(const ta_stretch *)record->value.data;
        return TA_OK;
    }
    frame_tally *total = &((header_scan *)user)->total;
    const frame_tally *more = record->value.data;
    ta_add_faults(&total->faults, &more->faults);
    total->frames += more->frames;
    total->past_rate += more->past_rate;
    total->second_ends += more->second_ends;
    total->highest_past_rate = TA_MAX_OF(total->highest_past_rate, more->highest_past_rate);
    if (more->highest_number > total->highest_number) {
        total->highest_number = more->highest_number;
        total->ticks_at_highest = more->ticks_at_highest;
    }
    for (int i = 0; i < TA_THREAD_IDS; i++) {
        total->of_thread[i] += more->of_thread[i];
        total->valid_of_thread[i] += more->valid_of_thread[i];
    }
    return TA_OK;
}

/* What the survey shows */

static ta_status settle_threads(ta_recording *recording, const frame_tally *total, ta_error *err)
{
    ta_recording_info *info = &recording->info;
    uint64_t most = 0, valid = 0;
    for (int id = 0; id < TA_THREAD_IDS; id++) {
        most = TA_MAX_OF(most, total->of_thread[id]);
        valid += total->valid_of_thread[id];
    }
    if (valid == 0)
        return TA_FAIL(err, TA_ERR_FORMAT, "%s: none of its %llu frames is valid", info->path,
                       (unsigned long long)total->frames);
    for (int id = 0; id < TA_THREAD_IDS; id++) {
        const bool is_real = total->of_thread[id] * RARE >= most;
        recording->thread_positions[id] = is_real ? info->threads : -1;
        if (is_real)
            recording->thread_ids[info->threads++] = id;
        else
            recording->faults.invalid += total->valid_of_thread[id];
    }
    info->bands = info->threads * info->channels;
    if (info->bands > TA_MAX_SUB_BANDS)
        return TA_FAIL(err, TA_ERR_LIMIT, "%s has %d sub-bands, and the limit is %d", info->path, info->bands,
                       TA_MAX_SUB_BANDS);
    return TA_OK;
}

static ta_status check_rate(const ta_recording *recording, const frame_tally *total, ta_error *err)
{
    const double rate = (double)recording->frame_rate, highest = (double)total->highest_number;
    const bool too_low = total->past_rate > 1 && total->past_rate * RARE > total->frames;
    ta_short_text evidence;
    if (too_low || (total->second_ends && highest + 1 < 0.8 * rate))
        ta_format(evidence.text, sizeof evidence.text, "they are numbered up to %lld",
                  (long long)(too_low ? total->highest_past_rate : total->highest_number));
    else if (rate && total->ticks_at_highest &&
             fabs(highest / rate * 1e4 - (double)total->ticks_at_highest - 0.5) > 1.5)
        ta_format(evidence.text, sizeof evidence.text, "frame %.0f is stamped %.4f s", highest,
                  (double)total->ticks_at_highest * 1e-4);
    else
        return TA_OK;
    return TA_FAIL(err, TA_ERR_MISMATCH, "%s: a sample rate of %.12g%s makes %.0f frames a second, but %s",
                   recording->path, recording->info.sample_rate,
                   recording->framing.mark5b ? ", with the channels and bits given," : "", rate,
                   evidence.text);
}

static int compare_stretches(const void *left, const void *right)
{
    const ta_stretch *a = left, *b = right;
    return a->first != b->first ? (a->first > b->first) - (a->first < b->first)
                                : (a->begin > b->begin) - (a->begin < b->begin);
}

static int64_t time_of_stamp(const ta_recording *recording, int64_t stamp)
{
    const int64_t second = ta_floor_div(stamp, 1 << NUMBER_BITS);
    return (second - recording->info.start.second) * recording->frame_rate +
           (stamp - second * (1 << NUMBER_BITS)) - recording->first_number;
}

static ta_status settle_times(ta_recording *recording, const frame_tally *total, ta_error *err)
{
    ta_recording_info *info = &recording->info;
    const bool has_rate = recording->frame_rate > 0;
    if (!has_rate)
        recording->frame_rate = total->highest_number + 1;
    if (total->second_ends)
        info->likely_rate = (double)(total->highest_number + 1) * info->samples_per_frame;
    qsort(recording->stretches, recording->stretch_count, sizeof(ta_stretch), compare_stretches);
    info->start.second = ta_floor_div(recording->stretches->first, 1 << NUMBER_BITS);
    recording->first_number = recording->stretches->first - info->start.second * (1 << NUMBER_BITS);
    for (size_t i = 0; i < recording->stretch_count; i++) {
        ta_stretch *stretch = &recording->stretches[i];
        stretch->first = time_of_stamp(recording, stretch->first);
        stretch->last = time_of_stamp(recording, stretch->last);
        recording->longest_stretch = TA_MAX_OF(recording->longest_stretch, stretch->last - stretch->first);
        recording->frame_times = TA_MAX_OF(recording->frame_times, stretch->last + 1);
    }
    const double rate = (double)recording->frame_rate, times = (double)recording->frame_times;
    info->start.offset = has_rate ? (double)recording->first_number / rate : 0;
    info->duration = has_rate ? times / rate : ceil(((double)recording->first_number + times) / rate);
    if (times * TA_MAX_OF(info->samples_per_frame, info->threads) > 0x1p60)
        return TA_FAIL(err, TA_ERR_LIMIT, "%s: its times span %.0f days", info->path,
                       info->duration / TA_DAY);
    return TA_OK;
}

static ta_status load(ta_flow *flow, ta_recording *recording, const ta_recording_options *options,
                      ta_error *err)
{
    struct stat status;
    recording->fd = open(recording->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (recording->fd < 0 || fstat(recording->fd, &status) != 0)
        return ta_fail_errno(err, errno, "cannot open %s", recording->path);
    if (!S_ISREG(status.st_mode))
        return TA_FAIL(err, TA_ERR_IO, "cannot read %s: it is not a regular file", recording->path);
    const uint64_t size = recording->file_bytes = (uint64_t)status.st_size;
    recording->stamp = ta_file_stamp(&status);
    ta_flow_depend(flow, (ta_bytes){&size, sizeof size});
    TA_TRY(detect(recording, err));
    TA_TRY(settle_layout(recording, options, err));

    header_scan whole = {.recording = recording,
                         .stretch_bytes = TA_MAX_OF(size / USUAL_STRETCHES, LEAST_STRETCH_BYTES)};
    const ta_source source = {.partitions = size / (whole.stretch_bytes * STRETCHES_PER_TASK) + 1,
                              .read = survey_part};
    TA_TRY(ta_run_source(flow, source, (ta_sink){.write = gather, .kind = TA_SINK_MEMORY}, &whole, err));
    recording->info.frames = whole.total.frames;
    recording->faults = whole.total.faults;
    recording->faults.junk_bytes =
        size - TA_MIN_OF(size, whole.total.frames * (uint64_t)recording->info.frame_bytes);
    TA_TRY(check_rate(recording, &whole.total, err));
    TA_TRY(settle_threads(recording, &whole.total, err));
    return settle_times(recording, &whole.total, err);
}

ta_status ta_recording_open(ta_flow *flow, const char *path, const ta_recording_options *options,
                            ta_recording **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_REQUIRE(flow, err);
    TA_REQUIRE(path, err);
    ta_recording_options given;
    TA_TRY(TA_READ_SIZED(ta_recording_options, &given, options, err));
    if (!(given.sample_rate >= 0 && given.sample_rate <= 1e12))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a sample rate of %g is not between 0 and 1e12",
                       given.sample_rate);
    ta_recording *recording = ta_alloc_zeroed(1, sizeof *recording + strlen(path) + 1, err);
    if (!recording)
        return TA_ERR_MEMORY;
    memcpy(recording->path, path, strlen(path) + 1);
    const ta_status status = load(flow, recording, &given, err);
    if (status == TA_OK)
        *out = recording;
    else
        ta_recording_close(recording);
    return status;
}

void ta_recording_close(ta_recording *recording)
{
    if (!recording)
        return;
    if (recording->fd >= 0)
        close(recording->fd);
    free(recording->stretches);
    free(recording);
}

const ta_recording_info *ta_recording_get_info(const ta_recording *recording)
{
    return recording ? &recording->info : NULL;
}

/* From frames to samples. */
#include "base/memory.h"
#include "radio/vlbi/recording.h"

static ta_status fill_slice(const ta_recording *recording, ta_frames frames, int64_t own_first,
                            int64_t own_end, ta_slice *slice, ta_frame_faults *faults, ta_error *err)
{
    const size_t size = recording->payload_bytes,
                 slots = (size_t)recording->info.threads * (size_t)slice->count;
    faults->missing += (uint64_t)TA_MAX_OF(own_end - own_first, 0) * (uint64_t)recording->info.threads;
    if (frames.count == 0)
        return TA_OK;
    if (slots > slice->capacity) {
        free(slice->payloads);
        slice->payloads = ta_alloc(slots + 1, size + 1, err);
        slice->capacity = slice->payloads ? slots : 0;
    }
    if (!slice->payloads)
        return TA_ERR_MEMORY;
    slice->good = memset(slice->payloads + slots * size, 0, slots);
    for (ta_frame *frame = frames.items; frame && frame < frames.items + frames.count; frame++) {
        const size_t slot = (size_t)(frame->thread * slice->count + frame->time - slice->first);
        const bool is_owned = frame->time >= own_first && frame->time < own_end;
        faults->missing -= is_owned;
        faults->duplicate += is_owned ? (uint64_t)frame->copies : 0;
        if (frame->invalid)
            continue;
        TA_TRY(ta_read_payload(recording, frame, slice->payloads + slot * size, err));
        faults->invalid += is_owned && frame->invalid;
        slice->good[slot] = !frame->invalid;
        slice->any_good |= !frame->invalid;
    }
    slice->all_good = !memchr(slice->good, 0, slots);
    for (size_t slot = 0; slot < slots; slot++)
        if (!slice->good[slot])
            memset(slice->payloads + slot * size, 0, size);
    return TA_OK;
}

ta_status ta_load_slice(const ta_recording *recording, int64_t first, int64_t end, int64_t owned,
                        ta_slice *slice, ta_frame_faults *faults, ta_error *err)
{
    const int64_t step = recording->info.samples_per_frame;
    *slice = (ta_slice){
        .first = ta_floor_div(first, step), .capacity = slice->capacity, .payloads = slice->payloads};
    slice->count = -ta_floor_div(-end, step) - slice->first;
    const int64_t own_first = TA_MAX_OF(-ta_floor_div(-first, step), 0);
    const int64_t own_end = TA_MIN_OF(-ta_floor_div(-TA_MIN_OF(owned, end), step), recording->frame_times);
    ta_frames frames;
    ta_status status = ta_find_frames(recording, slice->first, slice->first + slice->count, &frames, err);
    if (status == TA_OK)
        status = fill_slice(recording, frames, own_first, own_end, slice, faults, err);
    free(frames.items);
    return status;
}

size_t ta_mask_samples(const ta_recording *recording, const ta_slice *slice, int thread, int64_t first,
                       size_t count, uint8_t *mask)
{
    const size_t step = (size_t)recording->info.samples_per_frame;
    const size_t start = (size_t)(first - slice->first * (int64_t)step);
    size_t good = 0;
    for (size_t done = 0, run; done < count; done += run) {
        const bool is_good =
            slice->any_good && slice->good[(size_t)(thread * slice->count) + (start + done) / step];
        run = TA_MIN_OF(count - done, step - (start + done) % step);
        memset(mask + done, is_good, run);
        good += is_good ? run : 0;
    }
    return good;
}

static float level_of(const ta_framing *framing, int code)
{
    static const float two_bits[2][4] = {{-TA_HIGH_LEVEL, -1, 1, TA_HIGH_LEVEL},
                                         {-TA_HIGH_LEVEL, 1, -1, TA_HIGH_LEVEL}};
    if (framing->bits == 1)
        return code != framing->mark5b ? 1 : -1;
    return framing->bits == 2 ? two_bits[framing->mark5b][code]
                              : (float)code - (float)((1 << framing->bits) - 1) / 2;
}

void ta_band_unpacker_init(ta_band_unpacker *unpacker, const ta_recording *recording, int band)
{
    const ta_framing *framing = &recording->framing;
    const int bits = framing->bits, sample_bits = bits << framing->is_complex;
    const int step_bits = sample_bits * framing->channels, position = band % framing->channels * sample_bits;
    unpacker->thread = band / framing->channels;
    unpacker->first_bit = position;
    unpacker->stride = (size_t)TA_MAX_OF(step_bits / 8, 1);
    unpacker->group_bytes = TA_MAX_OF(sample_bits / 8, 1);
    unpacker->byte_values = TA_MAX_OF(8 / step_bits, 1) * TA_MIN_OF(sample_bits, 8) / bits;
    float *value = unpacker->table;
    for (int byte = 0; byte < 256; byte++)
        for (int sample = position % 8; sample < 8; sample += step_bits)
            for (int shift = sample; shift < TA_MIN_OF(sample + sample_bits, 8); shift += bits)
                *value++ = level_of(framing, byte >> shift & ((1 << bits) - 1));
}

/* With constants for the last two, a byte takes one load and one store. */
static inline float *unpack_as(const ta_band_unpacker *unpacker, const uint8_t *bytes, size_t first,
                               size_t count, float *restrict out, size_t group_bytes, size_t byte_values)
{
    const size_t group_values = group_bytes * byte_values, stride = unpacker->stride;
    const size_t skipped = first % group_values, groups = (skipped + count + group_values - 1) / group_values;
    bytes += (size_t)unpacker->first_bit / 8 + first / group_values * stride;
#pragma GCC unroll 8
    for (size_t i = 0; i < groups; i++)
        for (size_t j = 0; j < group_bytes; j++)
            memcpy(out + i * group_values + j, unpacker->table + bytes[i * stride + j] * byte_values,
                   byte_values * sizeof *out);
    return out + skipped;
}

float *ta_unpack(const ta_band_unpacker *unpacker, const uint8_t *bytes, size_t first, size_t count,
                 float *out)
{
    switch (unpacker->byte_values) {
    case 8:
        return unpack_as(unpacker, bytes, first, count, out, 1, 8);
    case 4:
        return unpack_as(unpacker, bytes, first, count, out, 1, 4);
    case 2:
        return unpack_as(unpacker, bytes, first, count, out, 1, 2);
    default:
        return unpacker->group_bytes == 2 ? unpack_as(unpacker, bytes, first, count, out, 2, 1)
                                          : unpack_as(unpacker, bytes, first, count, out, 1, 1);
    }
}

static void decode(const ta_recording *recording, const ta_slice *slice, int band, int64_t first,
                   size_t count, float *out)
{
    enum { RUN = 512 };
    ta_band_unpacker unpacker;
    ta_band_unpacker_init(&unpacker, recording, band);
    const int width = recording->info.is_complex;
    const uint8_t *bytes =
        slice->payloads + (size_t)(unpacker.thread * slice->count) * recording->payload_bytes;
    const size_t start = (size_t)(first - slice->first * recording->info.samples_per_frame);
    for (size_t done = 0; done < count; done += RUN) {
        float room[2 * RUN + TA_UNPACK_SLACK];
        uint8_t mask[RUN];
        const size_t run = TA_MIN_OF(count - done, RUN);
        const float *values = ta_unpack(&unpacker, bytes, (start + done) << width, run << width, room);
        ta_mask_samples(recording, slice, unpacker.thread, first + (int64_t)done, run, mask);
        for (size_t i = 0; i < run << width; i++)
            *out++ = mask[i >> width] ? values[i] : 0;
    }
}

ta_status ta_recording_read(const ta_recording *recording, int band, int64_t first, size_t count, float *out,
                            ta_error *err)
{
    TA_REQUIRE(recording, err);
    TA_REQUIRE(out, err);
    if (band < 0 || band >= recording->info.bands)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "%s has %d known sub-bands, and none is number %d",
                       recording->path, recording->info.bands, band);
    if ((double)first < -0x1p60 || (double)first + (double)count > 0x1p61)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "sample %lld is far outside any recording", (long long)first);
    ta_slice slice = {0};
    const ta_status status =
        ta_load_slice(recording, first, first + (int64_t)count, first, &slice, &(ta_frame_faults){0}, err);
    if (status == TA_OK && slice.any_good)
        decode(recording, &slice, band, first, count, out);
    else
        memset(out, 0, (count << recording->info.is_complex) * sizeof *out);
    free(slice.payloads);
    return status;
}

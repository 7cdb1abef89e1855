/*
 * Both readers, and the correlator behind them. Mutation alone would seldom make a series of frames, so the
 * first byte chooses between the input as it is, and a good VDIF or Mark5B file that the rest of it edits.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <tilealg/radio/correlate.h>

enum { FRAMES = 8, MARK5B_BYTES = 10016, VDIF_BYTES = 96 };

static void check(ta_status status, const ta_error *err)
{
    if (status != TA_OK && (err->status != status || !err->message[0]))
        abort();
}

/* Each three bytes change one byte of one header or of all, or cut a frame short. */
static size_t make_file(bool mark5b, const uint8_t *edits, size_t count, uint8_t *file)
{
    size_t used = 0;
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        size_t size = mark5b ? MARK5B_BYTES : VDIF_BYTES;
        const uint32_t headers[2][8] = {{frame / 4, 48U << 24 | frame % 4, VDIF_BYTES / 8, 1U << 26},
                                        {0xABADDEED, frame % 4, 0x31000000 | frame / 4}};
        memset(file + used, 0x6C, size);
        memcpy(file + used, headers[mark5b], sizeof *headers);
        for (const uint8_t *edit = edits; edit + 3 <= edits + count; edit += 3) {
            if (edit[0] % 16 != frame && edit[0] % 16 < FRAMES)
                continue;
            if (edit[1] % 21 < 20)
                file[used + edit[1] % 21] ^= edit[2];
            else
                size = edit[2] % size + 1;
        }
        used += size;
    }
    return used;
}

static void use(ta_flow *flow, const ta_recording *recording)
{
    ta_error err = {0};
    const ta_recording_info *info = ta_recording_get_info(recording);
    ta_inspection *inspection;
    check(ta_recording_inspect(flow, recording, &inspection, &err), &err);
    if (inspection &&
        (inspection->faults.duplicate > info->frames || inspection->faults.missing > UINT64_C(1) << 61))
        abort();
    ta_inspection_free(inspection);
    float samples[2 * 600];
    check(ta_recording_read(recording, info->bands - 1, -3, 600, samples, &err), &err);
    const ta_station *station =
        TA_OPTIONS(ta_station, .name = "A", .recording = recording, .bands = &(int){0});
    char path[64];
    snprintf(path, sizeof path, "fuzz-%d.fits", getpid());
    /* Writing is slow, so only some go on. */
    if (info->frames % 4 == 3 && info->sample_rate > 0)
        check(ta_correlate(flow, &station, 1,
                           TA_OPTIONS(ta_correlation_options, .bands = &(ta_sub_band){0}, .band_count = 1,
                                      .channels = 16, .duration = 2000 / info->sample_rate),
                           path, NULL, &err),
              &err);
    unlink(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint8_t file[FRAMES * MARK5B_BYTES];
    if (size == 0)
        return 0;
    const int choice = data[0], kind = choice % 3;
    const size_t length = kind == 2 ? size - 1 : make_file(kind, data + 1, size - 1, file);
    const int fd = memfd_create("recording", 0);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    ta_flow *flow;
    ta_error err = {0};
    if (write(fd, kind == 2 ? data + 1 : file, length) != (ssize_t)length ||
        ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1, .memory = 1 << 24), &flow, &err) != TA_OK)
        abort();
    const ta_recording_options *options = TA_OPTIONS(ta_recording_options,
                                                     .sample_rate = choice & 128 ? 0
                                                                    : kind == 1  ? 160000
                                                                                 : 1024,
                                                     .channels = choice >> 4 & 3);
    ta_recording *recording;
    check(ta_recording_open(flow, path, options, &recording, &err), &err);
    if (recording)
        use(flow, recording);
    ta_recording_close(recording);
    ta_flow_free(flow);
    close(fd);
    return 0;
}

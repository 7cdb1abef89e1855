/* Going from frame to frame, past whatever lies between them. */
#include <errno.h>
#include <unistd.h>

#include "base/medium.h"
#include "base/memory.h"
#include "radio/vlbi/recording.h"

enum { WINDOW_BYTES = 16384, SMALL_FRAME = 2048, NEAR_SECONDS = 2 };

ta_status ta_read_bytes(const ta_recording *recording, uint64_t offset, void *bytes, size_t count,
                        ta_error *err)
{
    for (size_t done = 0; done < count;) {
        const ssize_t got = pread(recording->fd, (char *)bytes + done, count - done, (off_t)(offset + done));
        if (got == 0)
            return TA_FAIL(err, TA_ERR_IO, "%s has become shorter since it was opened", recording->path);
        if (got < 0 && errno != EINTR)
            return ta_fail_errno(err, errno, "cannot read %s", recording->path);
        done += got < 0 ? 0 : (size_t)got;
    }
    return ta_add_context(err, ta_check_stamp(recording->fd, recording->stamp, err), "cannot read %s",
                          recording->path);
}

typedef struct {
    const ta_recording *recording;
    ta_status status; /* after a failure there are no more headers */
    ta_error *err;
    uint64_t start;
    size_t size;
    uint8_t bytes[WINDOW_BYTES];
} window;

/* If the header isn't in the window, reads `ahead` bytes. */
static bool header_at(window *view, uint64_t offset, size_t ahead, ta_frame_header *out)
{
    const uint64_t file_bytes = view->recording->file_bytes;
    if (view->status != TA_OK || offset > file_bytes || file_bytes - offset < TA_HEADER_BYTES)
        return false;
    if (offset < view->start || offset + TA_HEADER_BYTES > view->start + view->size) {
        view->start = offset;
        view->size = TA_MIN_OF(ahead, file_bytes - offset);
        view->status = ta_read_bytes(view->recording, offset, view->bytes, view->size, view->err);
    }
    return view->status == TA_OK &&
           ta_parse_header(&view->recording->framing, view->bytes + (offset - view->start), out);
}

/* `end` if there is none before it. */
static uint64_t find_header(window *view, uint64_t offset, uint64_t end, ta_frame_header *out)
{
    while (offset < end && !header_at(view, offset, WINDOW_BYTES, out))
        offset = view->status == TA_OK ? offset + 1 : end;
    return offset;
}

static bool are_near(const ta_frame_header *a, const ta_frame_header *b)
{
    return llabs(a->second - b->second) <= NEAR_SECONDS;
}

/* A time that no neighbour shares is likelier damage than data, and would stretch the recording. */
static bool is_late(window *view, uint64_t offset, const ta_frame_header *header)
{
    int others = 0;
    for (int step = -2; step <= 2; step++) {
        ta_frame_header other;
        const uint64_t at = offset + (uint64_t)((int64_t)step * view->recording->framing.frame_bytes);
        if (step == 0 || !header_at(view, at, TA_HEADER_BYTES, &other) || other.invalid)
            continue;
        if (are_near(header, &other))
            return false;
        others++;
    }
    return others > 0;
}

ta_status ta_walk_frames(const ta_recording *recording, uint64_t begin, uint64_t end, ta_frame_fn *visit,
                         void *user, ta_error *err)
{
    const size_t size = (size_t)recording->framing.frame_bytes;
    const size_t ahead = size < SMALL_FRAME ? WINDOW_BYTES : TA_HEADER_BYTES;
    window view = {.recording = recording, .err = err};
    ta_frame_header header = {0}, next = {0};
    uint64_t offset =
        header_at(&view, begin, ahead, &header) ? begin : find_header(&view, begin, end, &header);
    while (offset < end && offset + size <= recording->file_bytes) {
        const uint64_t after = offset + size;
        const bool adjoins = header_at(&view, after, ahead, &next);
        const uint64_t inside = adjoins ? after : find_header(&view, offset + 1, after, &next);
        TA_TRY(view.status);
        if (inside == after) { /* otherwise it was cut short */
            ta_placing placing = header.timed ? TA_FRAME_PLACED : TA_FRAME_UNTIMED;
            if (header.timed && !(adjoins && !next.invalid && are_near(&header, &next)) &&
                is_late(&view, offset, &header))
                placing = header.invalid ? TA_FRAME_UNTIMED : TA_FRAME_LATE;
            else if (header.timed && recording->frame_rate && header.number >= recording->frame_rate)
                placing = header.invalid ? TA_FRAME_UNTIMED : TA_FRAME_PAST_RATE;
            TA_TRY(visit(offset, &header, placing, user, err));
        }
        offset = adjoins || inside < after ? inside : find_header(&view, after, end, &next);
        header = next;
    }
    return view.status;
}

typedef struct {
    const ta_recording *recording;
    int64_t first, end;
    ta_frames *found;
} frame_search;

static ta_status keep_frame(uint64_t offset, const ta_frame_header *header, ta_placing placing, void *user,
                            ta_error *err)
{
    const frame_search *wanted = user;
    const ta_recording *recording = wanted->recording;
    const int64_t time = (header->second - recording->info.start.second) * recording->frame_rate +
                         header->number - recording->first_number;
    const int thread = recording->thread_positions[header->thread];
    if (placing != TA_FRAME_PLACED || thread < 0 || time < wanted->first || time >= wanted->end)
        return TA_OK;
    ta_frames *found = wanted->found;
    TA_TRY(ta_reserve(&found->items, &found->capacity, found->count + 1, sizeof *found->items, err));
    found->items[found->count++] = (ta_frame){time, offset, thread, header->invalid, 0};
    return TA_OK;
}

static int compare_frames(const void *left, const void *right)
{
    const ta_frame *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    if (a->thread != b->thread)
        return a->thread - b->thread;
    return a->invalid != b->invalid ? a->invalid - b->invalid
                                    : (a->offset > b->offset) - (a->offset < b->offset);
}

ta_status ta_find_frames(const ta_recording *recording, int64_t first, int64_t end, ta_frames *out,
                         ta_error *err)
{
    *out = (ta_frames){0};
    size_t low = 0;
    for (size_t high = recording->stretch_count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (recording->stretches[middle].first + recording->longest_stretch < first)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i < recording->stretch_count && recording->stretches[i].first < end; i++) {
        const ta_stretch *stretch = &recording->stretches[i];
        if (stretch->last >= first)
            TA_TRY(ta_walk_frames(recording, stretch->begin, stretch->end, keep_frame,
                                  &(frame_search){recording, first, end, out}, err));
    }
    if (out->count == 0)
        return TA_OK;
    qsort(out->items, out->count, sizeof *out->items, compare_frames);
    ta_frame *kept = out->items;
    for (size_t i = 1; i < out->count; i++) {
        if (out->items[i].time == kept->time && out->items[i].thread == kept->thread)
            kept->copies += !out->items[i].invalid;
        else
            *++kept = out->items[i];
    }
    out->count = (size_t)(kept - out->items) + 1;
    return TA_OK;
}

ta_status ta_read_payload(const ta_recording *recording, ta_frame *frame, uint8_t *payload, ta_error *err)
{
    TA_TRY(ta_read_bytes(recording, frame->offset + (uint64_t)recording->framing.header_bytes, payload,
                         recording->payload_bytes, err));
    /* Noise has the word once in four billion, so it takes two. */
    int fills = 0;
    for (size_t i = 0; i < recording->payload_bytes / 4; i++)
        fills += ta_word_at(payload, i) == UINT32_C(0x11223344);
    frame->invalid = fills > 1;
    return TA_OK;
}

/* A URL as a ta_input. */
#include <inttypes.h>

#include "base/hash.h"
#include "io/net/engine.h"

enum { MOST_HEADER_BYTES = 32 << 20 };

/* It never changes once it is listed. */
typedef struct kept_range {
    struct kept_range *next;
    ta_span span;
    char *bytes;
} kept_range;

/* What a const input can change. */
typedef struct {
    ta_remote_object object; /* the client's thread does */
    _Atomic(kept_range *) ranges;
    _Atomic uint64_t kept_bytes;
} remote_state;

typedef struct {
    ta_input input;
    ta_net *net;
    ta_cancel cancel;
    remote_state *state;
    kept_range *awaited; /* or NULL */
    ta_request *request; /* for that */
    char url[];
} remote_file;

static kept_range *new_range(ta_span span, ta_error *err)
{
    kept_range *range = ta_alloc(1, sizeof *range, err);
    if (range)
        *range = (kept_range){.span = span, .bytes = ta_alloc((size_t)span.size, 1, err)};
    if (range && range->bytes)
        return range;
    free(range);
    return NULL;
}

static void free_range(kept_range *range)
{
    if (range)
        free(range->bytes);
    free(range);
}

static void keep_range(const remote_file *file, kept_range *range)
{
    remote_state *state = file->state;
    state->kept_bytes += range->span.size;
    file->net->kept += range->span.size;
    range->next = state->ranges;
    while (!atomic_compare_exchange_weak(&state->ranges, &range->next, range))
        continue;
}

/* How many of the span's first bytes are kept. It copies them unless `buffer` is NULL. */
static uint64_t take_kept(const remote_file *file, ta_span span, char *buffer)
{
    uint64_t taken = 0;
    for (const kept_range *range = file->state->ranges; range && taken < span.size;) {
        const uint64_t at = span.offset + taken, skipped = at - range->span.offset;
        if (at < range->span.offset || skipped >= range->span.size) {
            range = range->next;
            continue;
        }
        const uint64_t count = TA_MIN_OF(span.size - taken, range->span.size - skipped);
        if (buffer)
            memcpy(buffer + taken, range->bytes + skipped, (size_t)count);
        taken += count;
        range = file->state->ranges;
    }
    return taken;
}

/* The first stretch of the span that is not kept. */
static ta_span find_gap(const remote_file *file, ta_span span)
{
    const uint64_t start = span.offset + take_kept(file, span, NULL);
    uint64_t end = span.offset + span.size;
    for (const kept_range *range = file->state->ranges; range; range = range->next)
        if (range->span.offset > start)
            end = TA_MIN_OF(end, range->span.offset);
    return (ta_span){start, end - start};
}

static void release(ta_input *input)
{
    remote_file *file = (remote_file *)input;
    ta_request_free(file->request);
    free_range(file->awaited);
    if (!file->state)
        return;
    for (kept_range *range = file->state->ranges, *next; range; range = next) {
        next = range->next;
        free_range(range);
    }
    file->net->kept -= file->state->kept_bytes;
    free(file->state->object.location);
    free(file->state);
}

bool ta_input_is_remote(const ta_input *input)
{
    return input->release == release;
}

static ta_status read_medium(uint64_t offset, void *buffer, size_t count, void *object, ta_error *err)
{
    const remote_file *file = object;
    return ta_remote_read(&file->input, (ta_span){offset, count}, buffer, file->cancel, err);
}

ta_status ta_remote_open_start(ta_net *net, const char *url, ta_request **out, ta_error *err)
{
    *out = NULL;
    ta_request *request;
    TA_TRY(ta_request_new(TA_GET_RANGE, url, &request, err));
    const size_t url_size = strlen(url) + 1;
    remote_file *file =
        ta_input_alloc(sizeof *file + url_size, ta_url_shown(url).text, (ta_identity){0}, read_medium, err);
    if (file) {
        request->opened = &file->input;
        file->input.release = release;
        file->net = net;
        memcpy(file->url, url, url_size);
        file->state = ta_alloc_zeroed(1, sizeof *file->state, err);
        request->object = file->state ? &file->state->object : NULL;
        request->bytes = ta_alloc(TA_REMOTE_FIRST_BYTES, 1, err);
        request->limit = TA_REMOTE_FIRST_BYTES;
    }
    if (request->object && request->bytes)
        return ta_request_submit(net, request, out, err);
    ta_request_free(request);
    return TA_ERR_MEMORY;
}

ta_status ta_remote_open_finish(ta_request *request, ta_cancel cancel, ta_input **out, ta_error *err)
{
    *out = NULL;
    ta_status status = ta_request_wait(request, cancel, err);
    kept_range *first = status == TA_OK ? ta_alloc(1, sizeof *first, err) : NULL;
    if (status == TA_OK && !first)
        status = TA_ERR_MEMORY;
    if (first) {
        remote_file *file = (remote_file *)request->opened;
        file->cancel = cancel;
        *first = (kept_range){.span = {0, request->got}, .bytes = request->bytes};
        keep_range(file, first);
        file->input.medium.size = request->object->size;
        /* Tags tell only versions of one object apart: many servers make them of a date and a size. */
        file->input.identity =
            (ta_identity){.size = request->object->size,
                          .version = {request->object->version},
                          .place = {ta_hash_text(1, file->url), ta_hash_text(2, file->url)}};
        *out = &file->input;
        request->opened = NULL;
    }
    ta_request_free(request);
    return status;
}

ta_status ta_remote_open(ta_net *net, const char *url, ta_cancel cancel, ta_input **out, ta_error *err)
{
    *out = NULL;
    ta_request *request;
    TA_TRY(ta_remote_open_start(net, url, &request, err));
    return ta_remote_open_finish(request, cancel, out, err);
}

uint64_t ta_remote_bytes_to_fetch(const ta_input *input, ta_span span)
{
    return span.size - take_kept((const remote_file *)input, span, NULL);
}

ta_status ta_remote_read_start(const ta_input *input, ta_span span, void *buffer, ta_request **out,
                               ta_error *err)
{
    *out = NULL;
    const remote_file *file = (const remote_file *)input;
    if (span.offset > input->medium.size || span.size > input->medium.size - span.offset)
        return TA_FAIL(err, TA_ERR_FORMAT, "the file is truncated: it has only %" PRIu64 " bytes",
                       input->medium.size);
    ta_request *request;
    TA_TRY(ta_request_new(TA_GET_RANGE, file->url, &request, err));
    request->object = &file->state->object;
    request->offset = span.offset;
    request->bytes = buffer;
    request->got = (size_t)take_kept(file, span, buffer);
    const uint64_t tail = request->got + find_gap(file, span).size;
    const bool has_tail = take_kept(file, (ta_span){span.offset + tail, span.size - tail},
                                    request->bytes + tail) == span.size - tail;
    request->limit = (size_t)(has_tail ? tail : span.size);
    if (request->got < span.size)
        return ta_request_submit(file->net, request, out, err);
    request->is_done = true;
    *out = request;
    return TA_OK;
}

ta_status ta_remote_read(const ta_input *input, ta_span span, void *buffer, ta_cancel cancel, ta_error *err)
{
    ta_request *request;
    TA_TRY(ta_remote_read_start(input, span, buffer, &request, err));
    const ta_status status = ta_request_wait(request, cancel, err);
    ta_request_free(request);
    return status;
}

ta_status ta_remote_read_header(const ta_input *input, ta_span span, void *buffer, ta_cancel cancel,
                                ta_error *err)
{
    const remote_file *file = (const remote_file *)input;
    for (ta_span gap; (gap = find_gap(file, span)).size > 0;) {
        if (file->state->kept_bytes + gap.size > MOST_HEADER_BYTES)
            return ta_remote_read(input, span, buffer, cancel, err);
        kept_range *range = new_range(gap, err);
        const ta_status status =
            range ? ta_remote_read(input, gap, range->bytes, cancel, err) : TA_ERR_MEMORY;
        if (status != TA_OK) {
            free_range(range);
            return status;
        }
        keep_range(file, range);
    }
    take_kept(file, span, buffer);
    return TA_OK;
}

void ta_remote_start_header(ta_input *input, ta_span span)
{
    remote_file *file = (remote_file *)input;
    const ta_span gap = find_gap(file, span);
    ta_error ignored;
    if (file->request || gap.size == 0 || file->state->kept_bytes + gap.size > MOST_HEADER_BYTES ||
        !(file->awaited = new_range(gap, &ignored)))
        return;
    if (ta_remote_read_start(input, gap, file->awaited->bytes, &file->request, &ignored) != TA_OK) {
        free_range(file->awaited);
        file->awaited = NULL;
    }
}

bool ta_remote_awaits_header(const ta_input *input)
{
    return ((const remote_file *)input)->request != NULL;
}

ta_status ta_remote_finish_header(ta_input *input, ta_cancel cancel, ta_error *err)
{
    remote_file *file = (remote_file *)input;
    if (!file->request)
        return TA_OK;
    const ta_status status = ta_request_wait(file->request, cancel, err);
    ta_request_free(file->request);
    if (status == TA_OK)
        keep_range(file, file->awaited);
    else
        free_range(file->awaited);
    file->request = NULL;
    file->awaited = NULL;
    return status;
}

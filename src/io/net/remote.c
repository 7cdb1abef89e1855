/* A URL as a ta_input. */
#include <inttypes.h>

#include "base/hash.h"
#include "io/net/engine.h"

typedef struct {
    ta_input input;
    ta_net *net;
    ta_cancel cancel;
    ta_remote_object *object; /* apart, since the client's thread changes it while the input is const */
    char *first_bytes;
    size_t first_size;
    char url[];
} remote_file;

static void release(ta_input *input)
{
    remote_file *file = (remote_file *)input;
    if (file->object)
        free(file->object->location);
    free(file->object);
    free(file->first_bytes);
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
        request->object = file->object = ta_alloc_zeroed(1, sizeof *file->object, err);
        request->bytes = file->first_bytes = ta_alloc(TA_REMOTE_FIRST_BYTES, 1, err);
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
    const ta_status status = ta_request_wait(request, cancel, err);
    if (status == TA_OK) {
        remote_file *file = (remote_file *)request->opened;
        file->cancel = cancel;
        file->first_size = request->got;
        file->input.medium.size = file->object->size;
        /* Tags tell only versions of one object apart: many servers make them of a date and a size. */
        file->input.identity =
            (ta_identity){.size = file->object->size,
                          .version = {file->object->version},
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

void ta_remote_forget_first_bytes(ta_input *input)
{
    remote_file *file = (remote_file *)input;
    free(file->first_bytes);
    file->first_bytes = NULL;
    file->first_size = 0;
}

uint64_t ta_remote_bytes_to_fetch(const ta_input *input, ta_span span)
{
    const size_t held = ((const remote_file *)input)->first_size;
    return span.size - (span.offset < held ? TA_MIN_OF(span.size, held - span.offset) : 0);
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
    request->object = file->object;
    request->offset = span.offset;
    request->limit = (size_t)span.size;
    request->bytes = buffer;
    request->got = (size_t)(span.size - ta_remote_bytes_to_fetch(input, span));
    if (request->got)
        memcpy(buffer, file->first_bytes + span.offset, request->got);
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

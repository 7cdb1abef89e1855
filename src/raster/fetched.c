#include "raster/fetched.h"

#include "base/memory.h"
#include "layer/wishes.h"
#include "raster/decoders.h"
#include "raster/network.h"

enum { STREAM_AHEAD_BYTES = 16 << 20 };

static ta_status start(const ta_remote_bytes *range, void *buffer, void **out, ta_error *err)
{
    ta_request *request;
    const ta_status status = ta_remote_read_start(range->file, range->span, buffer, &request, err);
    *out = request;
    return status;
}

static bool is_done(const void *request)
{
    return ta_request_is_done(request);
}

static ta_status wait(void *request, bool (*stops)(const void *user), const void *user, ta_error *err)
{
    return ta_request_wait(request, (ta_cancel){stops, user}, err);
}

static void end(void *request)
{
    ta_request_free(request);
}

const ta_transport *ta_transport_of(const ta_image *image)
{
    static const ta_transport transport = {start, is_done, wait, end, ta_decode_early, ta_kept_remote_bytes};
    return image->driver->decode_from && ta_input_is_remote(image->input) ? &transport : NULL;
}

ta_remote_bytes ta_remote_bytes_of(const ta_image *image, ta_block_id block)
{
    const ta_span span = image->driver->locate(image, block);
    return (ta_remote_bytes){ta_transport_of(image), image->input, image->input->id,
                             ta_remote_bytes_to_fetch(image->input, span) > 0 ? span : (ta_span){0}};
}

static bool is_task_cancelled(const void *task)
{
    return ta_task_cancelled(task);
}

/* What is not the block's is the header, which some codecs read again. */
static ta_status read_fetched(uint64_t offset, void *buffer, size_t count, void *object, ta_error *err)
{
    const ta_fetched_input *input = object;
    const ta_span block = input->block.span;
    const bool starts_inside = offset >= block.offset && offset - block.offset < block.size;
    const size_t inside = starts_inside ? (size_t)TA_MIN_OF(count, block.offset + block.size - offset) : 0;
    TA_TRY(ta_fetcher_read(&input->by, &input->block, (ta_span){offset, inside}, buffer, err));
    return ta_remote_read_header(input->block.file, (ta_span){offset + inside, count - inside},
                                 (char *)buffer + inside, (ta_cancel){is_task_cancelled, input->by.task},
                                 err);
}

ta_status ta_fetched_input_init(ta_fetched_input *input, const ta_task *task, ta_wishes *list,
                                const ta_image *image, ta_block_id block, ta_error *err)
{
    *input = (ta_fetched_input){{.read = read_fetched, .object = input, .size = image->input->medium.size},
                                {ta_reader_fetcher(ta_reading_of(task)->reader, err), list, task},
                                ta_remote_bytes_of(image, block)};
    return input->by.fetcher ? TA_OK : TA_ERR_MEMORY;
}

/* The piece in which a slice would start if all were compressed alike. */
static uint64_t piece_of_slice(const ta_image *image, ta_span chunk, int slice)
{
    return (uint64_t)((double)chunk.size * slice / image->slices) / TA_PIECE_BYTES;
}

ta_status ta_wish_for_stream(const ta_task *task, const ta_image *image, ta_block_id from, int last,
                             ta_wishes **out, ta_error *err)
{
    *out = NULL;
    const ta_wishes *window = ta_reading_of(task)->wishes;
    if (!window || !ta_transport_of(image))
        return TA_OK;
    ta_traced_block rest = {.remote = ta_remote_bytes_of(image, from)};
    const ta_span chunk = rest.remote.span;
    const uint64_t skipped = piece_of_slice(image, chunk, from.row % image->slices) * TA_PIECE_BYTES,
                   end = (piece_of_slice(image, chunk, last % image->slices + 1) + 1) * TA_PIECE_BYTES;
    rest.remote.span = (ta_span){chunk.offset + skipped, TA_MIN_OF(end, chunk.size) - skipped};

    const ta_fetch_terms terms = {window->terms.fetcher, window->terms.room,
                                  .share = TA_MIN_OF(window->terms.share, STREAM_AHEAD_BYTES)};
    struct ta_wishes_queue queue = TAILQ_HEAD_INITIALIZER(queue);
    ta_wish_batch batch = ta_wish_batch_for(terms, &queue, err);
    if (ta_batch_window(&batch, 0))
        batch.tracer.block(&batch.tracer, &rest);
    const ta_status status = ta_batch_announce(&batch, NULL);
    if ((*out = ta_take_wishes(&queue, 0)))
        ta_fetcher_begin(*out);
    return status;
}

#include "raster/blocks.h"

#include <pthread.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "geotiff/image.h"
#include "raster/cache.h"

/* What all the picks of a flow share. */
typedef struct {
    ta_flow *flow;
    ta_block_cache *cache;
    void **decoders; /* of each worker */

    /* For the run in progress */
    int active_picks;
    size_t cache_limit;
    size_t lent; /* by tasks, for blocks that wait only until the same task reads them again */
    size_t stream_blocks, stream_decoders; /* bytes that streamed images cannot do without */
    const ta_image *streamed;              /* one of them, to name */
} reading;

struct ta_pick {
    reading *reading;
    ta_image *image;
    int *bands; /* ascending */
    int count;

    /* For the run in progress */
    ta_pick *next; /* in the image's list */
    int paths;     /* from the sink, each of which reads the demand */
    ta_demand demand;
};

/* The one decoder of a plane whose slices can only be decoded in order. */
typedef struct ta_stream {
    pthread_mutex_t lock;
    void *decoder;
    int next_row; /* of blocks; 0 if there is no decoder */
    int new_row;  /* the first that has never been decoded */
} ta_stream;

/* Building */

static reading *reading_of(ta_flow *flow)
{
    static const char key;
    void **slot = ta_flow_slot(flow, &key);
    if (!slot || *slot)
        return slot ? *slot : NULL;
    reading *shared = ta_flow_alloc(flow, 1, sizeof *shared);
    if (!shared || !(shared->cache = ta_cache_of(flow)) ||
        !(shared->decoders = ta_flow_alloc(flow, (size_t)ta_flow_threads(flow), sizeof(void *))))
        return NULL;
    shared->flow = flow;
    return *slot = shared;
}

static void destroy_streams(void *object)
{
    const ta_image *image = object;
    for (int plane = 0; plane < image->planes; plane++)
        pthread_mutex_destroy(&image->streams[plane].lock);
}

static bool make_streams(ta_flow *flow, ta_image *image)
{
    if (!image->streamed || image->streams)
        return true;
    if (!(image->streams = ta_flow_alloc(flow, (size_t)image->planes, sizeof *image->streams)))
        return false;
    for (int plane = 0; plane < image->planes; plane++)
        pthread_mutex_init(&image->streams[plane].lock, NULL);
    return ta_flow_own(flow, image, destroy_streams);
}

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

ta_pick *ta_pick_new(ta_flow *flow, ta_image *image, const int *bands, int count)
{
    ta_pick *pick = ta_flow_alloc(flow, 1, sizeof *pick);
    if (!pick || !(pick->reading = reading_of(flow)) || !make_streams(flow, image) ||
        !(pick->bands = ta_flow_copy(flow, bands, (size_t)count, sizeof *bands)))
        return NULL;
    pick->image = image;
    qsort(pick->bands, (size_t)count, sizeof *bands, compare_ints);
    for (int i = 0; i < count; i++)
        if (i == 0 || pick->bands[i] != pick->bands[pick->count - 1])
            pick->bands[pick->count++] = pick->bands[i];
    return pick;
}

int ta_pick_position(const ta_pick *pick, int band)
{
    const int *found = bsearch(&band, pick->bands, (size_t)pick->count, sizeof band, compare_ints);
    return found ? (int)(found - pick->bands) : -1;
}

static int plane_count(const ta_pick *pick)
{
    return pick->image->planar ? pick->count : 1;
}

/* Planning */

enum { READS_PER_THREAD = 2 }; /* how far the pool lets workers run ahead of the slowest */

/* How the reads of a demand meet the blocks along one axis. */
typedef struct {
    int reads, blocks;
    int most;         /* blocks under one read */
    double per_block; /* reads that meet a block */
} overlap;

static int block_at(const ta_image *image, bool down, int cell)
{
    return down ? ta_block_row_at(image, cell) : cell / image->chunk_cols;
}

static overlap overlap_along(const ta_image *image, bool down, int start, int length, int step)
{
    overlap result = {.reads = ta_div_up(length, step),
                      .blocks = block_at(image, down, start + length - 1) - block_at(image, down, start) + 1};
    for (int64_t at = start; at < start + length; at += step) {
        const int last = (int)TA_MIN_OF(at + step, start + length) - 1;
        const int met = block_at(image, down, last) - block_at(image, down, (int)at) + 1;
        result.most = TA_MAX_OF(result.most, met);
        result.per_block += met;
    }
    result.per_block /= result.blocks;
    return result;
}

/* In all the planes that are picked. */
static size_t block_bytes(const ta_pick *pick)
{
    return ta_size_mul(ta_block_bytes(pick->image) + TA_BLOCK_OVERHEAD, (size_t)plane_count(pick));
}

static size_t stream_decoder_bytes(const ta_pick *pick)
{
    return pick->image->streamed ? ta_size_mul(pick->image->decoder_bytes, (size_t)plane_count(pick)) : 0;
}

ta_needs ta_pick_needs(const ta_pick *pick, const ta_demand *demand)
{
    const ta_image *image = pick->image;
    const ta_window window = demand->window;
    if (ta_window_is_empty(window))
        return (ta_needs){.decodes = 1};
    const overlap across =
        overlap_along(image, false, window.col, window.cols, TA_MAX_OF(demand->read_cols, 1));
    const overlap down = overlap_along(image, true, window.row, window.rows, TA_MAX_OF(demand->read_rows, 1));
    ta_needs needs = {.task_bytes =
                          ta_size_add(block_bytes(pick), image->streamed ? 0 : image->decoder_bytes),
                      .decodes = across.per_block * down.per_block};
    if (demand->exact && needs.decodes == 1 && !image->streamed)
        return needs;

    /* The blocks under the reads in progress, and those that the next row of reads comes back to. */
    const size_t reads = READS_PER_THREAD * (size_t)ta_flow_threads(pick->reading->flow),
                 row = (size_t)across.blocks;
    const size_t margin = demand->exact ? 0 : 2;
    const size_t rows_in_progress = 1 + (size_t)ta_div_up((int)reads - 1, across.reads);
    const size_t in_progress = TA_MIN_OF(reads * ((size_t)across.most + margin), rows_in_progress * row);
    size_t blocks = in_progress * ((size_t)down.most + margin);
    if (demand->overlapping)
        blocks = (row + reads + (size_t)across.most) * ((size_t)down.most + 1);
    else if (!demand->exact)
        blocks += row * ((size_t)down.most + margin);
    else if (down.per_block > 1 || image->streamed)
        blocks += row;
    blocks = TA_MIN_OF(blocks, row * (size_t)down.blocks);
    needs.cache_bytes = ta_size_add(ta_size_mul(blocks, block_bytes(pick)), stream_decoder_bytes(pick));
    if (!demand->exact)
        needs.decodes = TA_MAX_OF(needs.decodes, (across.most + 1.0) * (down.most + 1.0) * across.reads *
                                                     down.reads / across.blocks / down.blocks);
    return needs;
}

static size_t stream_bytes(const reading *shared)
{
    return ta_size_add(shared->stream_blocks, shared->stream_decoders);
}

/* For reads that take whole blocks. */
static size_t bytes_under_read(const ta_pick *pick, const ta_demand *demand)
{
    const ta_image *image = pick->image;
    const size_t across = (size_t)ta_div_up(demand->read_cols, image->chunk_cols) + 1;
    const size_t down = (size_t)ta_div_up(demand->read_rows, image->block_rows) + 1;
    return ta_size_mul(across * down, block_bytes(pick));
}

void ta_pick_begin(ta_pick *pick, const ta_demand *demand, size_t cache_limit)
{
    reading *shared = pick->reading;
    if (pick->paths++ == 0) {
        pick->demand = *demand;
        pick->next = pick->image->picks;
        pick->image->picks = pick;
        shared->active_picks++;
    } else if (!demand->exact || memcmp(&demand->window, &pick->demand.window, sizeof demand->window) != 0) {
        pick->demand.exact = false;
        pick->demand.window = ta_window_cover(pick->demand.window, demand->window);
    }
    const ta_needs needs = ta_pick_needs(pick, &pick->demand);
    const bool first_path = pick->paths == 1 && !pick->next;
    if (pick->image->streamed && needs.cache_bytes > 0 &&
        (first_path || (pick->paths == 1 && pick->image->planar))) {
        shared->streamed = pick->image;
        shared->stream_decoders = ta_size_add(shared->stream_decoders, stream_decoder_bytes(pick));
        shared->stream_blocks =
            ta_size_add(shared->stream_blocks, needs.cache_bytes - stream_decoder_bytes(pick));
    } else if (!first_path && needs.cache_bytes == 0) {
        /* Each path has been granted memory for a block of its own, and they will all use the same. */
        const size_t bytes =
            ta_size_mul(bytes_under_read(pick, demand), (size_t)ta_flow_threads(shared->flow));
        shared->lent =
            TA_MIN_OF(ta_size_add(shared->lent, bytes), ta_flow_memory(shared->flow) - cache_limit);
    }
    shared->cache_limit = cache_limit;
    const size_t room = cache_limit - TA_MIN_OF(cache_limit, stream_bytes(shared));
    ta_cache_set_limits(shared->cache, room + shared->lent, shared->stream_blocks);
}

static void rewind_stream(ta_stream *stream)
{
    ta_geotiff_driver.free_decoder(stream->decoder);
    stream->decoder = NULL;
    stream->next_row = 0;
}

void ta_pick_end(ta_pick *pick)
{
    reading *shared = pick->reading;
    ta_image *image = pick->image;
    if (pick->paths == 0 || --pick->paths > 0)
        return;
    image->picks = NULL;
    for (int i = 0; image->streamed && i < plane_count(pick); i++) {
        ta_stream *stream = &image->streams[image->planar ? pick->bands[i] : 0];
        rewind_stream(stream);
        stream->new_row = 0;
    }
    if (--shared->active_picks > 0)
        return;
    for (int worker = 0; worker < ta_flow_threads(shared->flow); worker++) {
        ta_geotiff_driver.free_decoder(shared->decoders[worker]);
        shared->decoders[worker] = NULL;
    }
    ta_cache_clear(shared->cache);
    ta_inputs_rest(shared->flow);
    *shared = (reading){.flow = shared->flow, .cache = shared->cache, .decoders = shared->decoders};
}

/* Reading */

static int64_t cells_in(ta_window window)
{
    return (int64_t)window.cols * window.rows;
}

/* How many of a block's cells the run will read, counting each once for every read. */
static int64_t cells_wanted(const ta_image *image, ta_block_id block)
{
    const ta_window window = ta_block_window(image, block);
    int64_t wanted = 0;
    for (const ta_pick *pick = image->picks; pick; pick = pick->next) {
        if (image->planar && ta_pick_position(pick, block.plane) < 0)
            continue;
        const int64_t cells = cells_in(ta_window_intersect(window, pick->demand.window));
        if (cells > 0 && !pick->demand.exact)
            return TA_UNKNOWN_CELLS;
        wanted += cells * pick->paths;
    }
    return wanted;
}

enum { MOST_PINNED = 32 };

typedef struct {
    ta_cached *entry;
    ta_block_id block;
} pinned_block;

typedef struct {
    const ta_pick *pick;
    ta_block_cache *cache;
    ta_task *task;
    ta_window window;
    ta_tile *result;
    bool is_view;
    int pinned_count;
    pinned_block pinned[MOST_PINNED]; /* not yet in the result, as other workers were decoding them */
} request;

/* Passes the cells under the window from a block to the result, and returns their number. */
static int64_t deliver(const request *request, ta_block_id block, const ta_tile *tile)
{
    const ta_pick *pick = request->pick;
    const ta_image *image = pick->image;
    const ta_window cells = ta_block_window(image, block), part = ta_window_intersect(cells, request->window);
    const int first = image->planar ? ta_pick_position(pick, block.plane) : 0;
    for (int i = first; i < (image->planar ? first + 1 : pick->count); i++) {
        ta_band_memory from = tile->bands[0].memory;
        const int sample = (part.col - cells.col) * image->block_bands + pick->bands[i] - block.plane;
        from.cells = ta_cell_at(&from, sample, part.row - cells.row);
        from.cell_stride *= image->block_bands;
        if (request->is_view) {
            ta_view_set_band(request->result, i, tile, 0);
            request->result->bands[i].memory = from;
        } else {
            ta_band_paste(&request->result->bands[i].memory, part.col - request->window.col,
                          part.row - request->window.row, &from, (ta_window){0, 0, part.cols, part.rows});
        }
    }
    return cells_in(part);
}

static ta_status check_cancelled(const request *request, ta_error *err)
{
    return ta_task_cancelled(request->task) ? ta_fail_cancelled(err) : TA_OK;
}

/* Decodes the stream's next slice, which goes to the cache if it is `asked` for or has yet to be read. */
static ta_status advance_stream(const request *request, ta_stream *stream, int plane, bool asked,
                                ta_error *err)
{
    const ta_image *image = request->pick->image;
    const ta_block_id block = {plane, 0, stream->next_row};
    const int64_t wanted = cells_wanted(image, block);
    const bool keep = asked || (block.row >= stream->new_row && wanted > 0);
    ta_cached *entry;
    TA_TRY(check_cancelled(request, err));
    TA_TRY(ta_cache_pin(request->cache, image, block, wanted, &entry, err));
    ta_tile *tile;
    const ta_tile *present;
    const ta_status status = image->driver->decode(&stream->decoder, image, block, &tile, err);
    if (keep && ta_cache_get(request->cache, entry, TA_CACHE_CLAIM, &present) == TA_BLOCK_CLAIMED)
        ta_cache_fill(request->cache, entry, tile);
    else
        ta_tile_release(tile);
    ta_cache_unpin(request->cache, entry, 0);
    stream->next_row++;
    stream->new_row = TA_MAX_OF(stream->new_row, stream->next_row);
    return status;
}

/* Makes a pinned slice ready. Those on the way to it are kept for the workers that are about to ask. */
static ta_status stream_to(const request *request, pinned_block wanted, ta_error *err)
{
    const ta_image *image = request->pick->image;
    ta_stream *stream = &image->streams[wanted.block.plane];
    const int row = wanted.block.row, strip_start = row - row % image->slices;
    const ta_tile *tile;
    ta_status status = TA_OK;
    if (ta_cache_get(request->cache, wanted.entry, TA_CACHE_LOOK, &tile) == TA_BLOCK_READY)
        return TA_OK;
    pthread_mutex_lock(&stream->lock);
    while (status == TA_OK &&
           ta_cache_get(request->cache, wanted.entry, TA_CACHE_LOOK, &tile) != TA_BLOCK_READY) {
        const ta_block_id next = {wanted.block.plane, 0, stream->next_row};
        if (next.row > row ||
            (next.row < strip_start && (next.row < stream->new_row || !cells_wanted(image, next)))) {
            rewind_stream(stream);
            stream->next_row = strip_start;
        }
        status = advance_stream(request, stream, next.plane, stream->next_row == row, err);
    }
    if (status != TA_OK)
        rewind_stream(stream);
    pthread_mutex_unlock(&stream->lock);
    return status;
}

/* Delivers the pinned blocks, decoding those that nobody has claimed. Unless told to wait, it skips the busy.
 */
static ta_status drain(request *request, ta_cache_intent intent, ta_error *err)
{
    const ta_image *image = request->pick->image;
    for (int i = request->pinned_count - 1; i >= 0; i--) {
        const pinned_block pinned = request->pinned[i];
        if (image->streamed)
            TA_TRY(stream_to(request, pinned, err));
        const ta_tile *tile;
        const ta_block_state state = ta_cache_get(request->cache, pinned.entry, intent, &tile);
        if (state == TA_BLOCK_BUSY)
            continue;
        if (state == TA_BLOCK_CLAIMED) {
            void **decoder = &request->pick->reading->decoders[ta_task_worker(request->task)];
            ta_tile *decoded;
            const ta_status status = image->driver->decode(decoder, image, pinned.block, &decoded, err);
            ta_cache_fill(request->cache, pinned.entry, decoded);
            TA_TRY(status);
            tile = decoded;
        }
        ta_cache_unpin(request->cache, pinned.entry, deliver(request, pinned.block, tile));
        request->pinned[i] = request->pinned[--request->pinned_count];
    }
    return TA_OK;
}

static ta_status take_block(request *request, ta_block_id block, ta_error *err)
{
    const ta_image *image = request->pick->image;
    pinned_block *pinned = &request->pinned[request->pinned_count];
    TA_TRY(check_cancelled(request, err));
    TA_TRY(ta_cache_pin(request->cache, image, block, cells_wanted(image, block), &pinned->entry, err));
    pinned->block = block;
    return drain(request, ++request->pinned_count < MOST_PINNED ? TA_CACHE_CLAIM : TA_CACHE_CLAIM_OR_WAIT,
                 err);
}

static ta_status gather(request *request, ta_error *err)
{
    const ta_pick *pick = request->pick;
    const ta_image *image = pick->image;
    const ta_window window = request->window;
    const int left = block_at(image, false, window.col),
              right = block_at(image, false, window.col + window.cols - 1);
    const int top = block_at(image, true, window.row),
              bottom = block_at(image, true, window.row + window.rows - 1);
    /* A view keeps all of its block alive, where the cache's limit doesn't see it. */
    const int64_t block_samples =
        cells_in(ta_block_window(image, (ta_block_id){0, left, top})) * image->block_bands;
    request->is_view = left == right && top == bottom &&
                       2 * cells_in(window) * (image->planar ? 1 : pick->count) > block_samples;
    if (request->is_view)
        TA_TRY(ta_view_new(window.cols, window.rows, pick->count, &request->result, err));
    else
        TA_TRY(ta_tile_alloc_uniform(window.cols, window.rows, ta_cell_type_raw(image->storage),
                                     (ta_scaling){1, 0}, pick->count, &request->result, err));
    for (int i = 0; i < plane_count(pick); i++)
        for (int row = top; row <= bottom; row++)
            for (int col = left; col <= right; col++)
                TA_TRY(take_block(request, (ta_block_id){image->planar ? pick->bands[i] : 0, col, row}, err));
    return drain(request, TA_CACHE_CLAIM_OR_WAIT, err);
}

ta_status ta_pick_read(const ta_pick *pick, const ta_place *place, ta_tile **out, ta_error *err)
{
    const reading *shared = pick->reading;
    *out = NULL;
    if (stream_bytes(shared) > shared->cache_limit)
        return TA_FAIL(
            err, TA_ERR_LIMIT,
            "cannot read %s: strips of %d rows must be decoded from the top, which takes %s for all "
            "such inputs, and the memory limit leaves %s; raise it, or rewrite the file in tiles",
            shared->streamed->input->name, shared->streamed->chunk_rows,
            ta_bytes_text(stream_bytes(shared)).text, ta_bytes_text(shared->cache_limit).text);
    request request = {.pick = pick, .cache = shared->cache, .task = place->task, .window = place->window};
    const ta_status status = gather(&request, err);
    for (int i = 0; i < request.pinned_count; i++)
        ta_cache_unpin(request.cache, request.pinned[i].entry, 0);
    *out = request.result;
    return ta_tile_keep_if_ok(status, out);
}

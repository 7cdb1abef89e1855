#include "raster/blocks.h"

#include "base/memory.h"
#include "raster/decoders.h"
#include "raster/fetched.h"

struct ta_band_set {
    const ta_image *image;
    int *bands; /* ascending */
    int count;
};

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

ta_band_set *ta_band_set_new(ta_flow *flow, const ta_image *image, const int *bands, int count)
{
    ta_band_set *set = ta_flow_alloc(flow, 1, sizeof *set);
    if (!set || !(set->bands = ta_flow_copy(flow, bands, (size_t)count, sizeof *bands)))
        return NULL;
    set->image = image;
    qsort(set->bands, (size_t)count, sizeof *bands, compare_ints);
    for (int i = 0; i < count; i++)
        if (i == 0 || set->bands[i] != set->bands[set->count - 1])
            set->bands[set->count++] = set->bands[i];
    return set;
}

int ta_band_set_position(const ta_band_set *set, int band)
{
    const int *found = bsearch(&band, set->bands, (size_t)set->count, sizeof band, compare_ints);
    return found ? (int)(found - set->bands) : -1;
}

static int plane_count(const ta_band_set *set)
{
    return set->image->planar ? set->count : 1;
}

/* Counted in blocks. */
static ta_window blocks_under(const ta_image *image, ta_window window)
{
    const int left = window.col / image->chunk_cols, top = ta_block_row_at(image, window.row);
    return (ta_window){left, top, (window.col + window.cols - 1) / image->chunk_cols - left + 1,
                       ta_block_row_at(image, window.row + window.rows - 1) - top + 1};
}

static int plane_at(const ta_band_set *set, int position)
{
    return set->image->planar ? set->bands[position] : 0;
}

/* A view keeps all of its block alive, where the cache's limit doesn't see it, so it must show most of it. */
static bool reads_as_view(const ta_band_set *set, ta_window window)
{
    const ta_image *image = set->image;
    const ta_window blocks = blocks_under(image, window);
    const size_t samples = ta_window_cells(ta_block_window(image, (ta_block_id){0, blocks.col, blocks.row})) *
                           (size_t)image->block_bands;
    return ta_window_cells(blocks) == 1 &&
           2 * ta_window_cells(window) * (size_t)(image->planar ? 1 : set->count) > samples;
}

size_t ta_band_set_trace(const ta_band_set *set, ta_window window, ta_tracer *tracer)
{
    const ta_image *image = set->image;
    const ta_window blocks = blocks_under(image, window);
    ta_traced_block traced = {.bytes = ta_block_bytes(image),
                              .stream_bytes = image->decoder_bytes,
                              .stream_name = image->streamed ? image->input->name : NULL,
                              .image = image};
    const bool is_remote = ta_transport_of(image) != NULL;
    for (int i = 0; tracer->block && i < plane_count(set); i++)
        for (int row = blocks.row; row < blocks.row + blocks.rows; row++)
            for (int col = blocks.col; col < blocks.col + blocks.cols; col++) {
                const ta_block_id block = {plane_at(set, i), col, row};
                const ta_window cells = ta_block_window(image, block);
                traced.key = ta_key_of_block(image, block);
                traced.top = TA_MAX_OF(window.row - cells.row, 0);
                traced.bottom = TA_MIN_OF(window.row + window.rows - cells.row, cells.rows);
                if (is_remote)
                    traced.remote = ta_remote_bytes_of(image, block);
                tracer->block(tracer, &traced);
            }
    const size_t decoder = image->streamed ? 0 : image->decoder_bytes;
    if (!reads_as_view(set, window))
        return ta_size_add(decoder, traced.bytes);
    const size_t shown = ta_window_cells(window) * (size_t)set->count * ta_storage_size(image->storage);
    return ta_size_add(decoder, ta_size_mul(traced.bytes, (size_t)plane_count(set)) - shown);
}

enum { MOST_PINNED = 32 };

typedef struct {
    ta_cached *entry;
    ta_block_id block;
} pinned_block;

typedef struct {
    const ta_band_set *set;
    ta_block_cache *cache;
    const ta_task *task;
    ta_window window;
    ta_tile *result;
    bool is_view;
    int pinned_count;
    pinned_block pinned[MOST_PINNED]; /* not yet in the result, as other workers were decoding them */
} request;

/* Passes the cells under the window from a block, whose tile starts at its row `top`, to the result. */
static void deliver(const request *request, ta_block_id block, const ta_tile *tile, int top)
{
    const ta_band_set *set = request->set;
    const ta_image *image = set->image;
    const ta_window cells = ta_block_window(image, block), part = ta_window_intersect(cells, request->window);
    const int first = image->planar ? ta_band_set_position(set, block.plane) : 0;
    for (int i = first; i < (image->planar ? first + 1 : set->count); i++) {
        ta_band_memory from = tile->bands[0].memory;
        const int sample = (part.col - cells.col) * image->block_bands + set->bands[i] - block.plane;
        from.cells = ta_cell_at(&from, sample, part.row - cells.row - top);
        from.cell_stride *= image->block_bands;
        if (request->is_view) {
            ta_view_set_band(request->result, i, tile, 0);
            request->result->bands[i].memory = from;
        } else {
            ta_band_paste(&request->result->bands[i].memory, part.col - request->window.col,
                          part.row - request->window.row, &from, (ta_window){0, 0, part.cols, part.rows});
        }
    }
}

/* A read that no footprint foretold may want rows that the cache has let go. */
static ta_status deliver_ready(const request *request, pinned_block pinned, const ta_tile *tile,
                               ta_error *err)
{
    const ta_image *image = request->set->image;
    const ta_window cells = ta_block_window(image, pinned.block),
                    part = ta_window_intersect(cells, request->window);
    const int top = ta_cached_top(pinned.entry);
    if (part.row - cells.row >= top && part.row + part.rows - cells.row <= top + tile->rows) {
        deliver(request, pinned.block, tile, top);
        return TA_OK;
    }
    ta_tile *whole;
    TA_TRY(ta_decode_block(request->task, image, pinned.block, &whole, err));
    deliver(request, pinned.block, whole, 0);
    ta_tile_release(whole);
    return TA_OK;
}

/* Delivers the pinned blocks, decoding those that nobody has claimed. Unless told to wait, it skips the busy.
 */
static ta_status drain(request *request, ta_cache_intent intent, ta_error *err)
{
    const ta_image *image = request->set->image;
    for (int i = request->pinned_count - 1; i >= 0; i--) {
        const pinned_block pinned = request->pinned[i];
        if (image->streamed)
            TA_TRY(ta_stream_to(request->task, image, pinned.block, pinned.entry, err));
        const ta_tile *tile;
        const ta_block_state state = ta_cache_get(request->cache, pinned.entry, intent, &tile);
        if (state == TA_BLOCK_BUSY)
            continue;
        if (state == TA_BLOCK_CLAIMED) {
            ta_tile *decoded;
            const ta_status status = ta_decode_block(request->task, image, pinned.block, &decoded, err);
            ta_cache_fill(request->cache, pinned.entry, decoded);
            TA_TRY(status);
            tile = decoded;
        }
        TA_TRY(deliver_ready(request, pinned, tile, err));
        ta_cache_unpin(request->cache, pinned.entry, ta_reading_of(request->task)->expected);
        request->pinned[i] = request->pinned[--request->pinned_count];
    }
    return TA_OK;
}

static ta_status take_block(request *request, ta_block_id block, ta_error *err)
{
    const ta_image *image = request->set->image;
    pinned_block *pinned = &request->pinned[request->pinned_count];
    if (ta_task_cancelled(request->task))
        return ta_fail_cancelled(err);
    TA_TRY(ta_cache_pin(request->cache, ta_key_of_block(image, block), image->streamed, &pinned->entry, err));
    pinned->block = block;
    return drain(request, ++request->pinned_count < MOST_PINNED ? TA_CACHE_CLAIM : TA_CACHE_CLAIM_OR_WAIT,
                 err);
}

static ta_status gather(request *request, ta_error *err)
{
    const ta_band_set *set = request->set;
    const ta_image *image = set->image;
    const ta_window window = request->window;
    const ta_window blocks = blocks_under(image, window);
    request->is_view = reads_as_view(set, window);
    if (request->is_view)
        TA_TRY(ta_view_new(window.cols, window.rows, set->count, &request->result, err));
    else
        TA_TRY(ta_tile_alloc_uniform(window.cols, window.rows, ta_cell_type_raw(image->storage),
                                     (ta_scaling){1, 0}, set->count, &request->result, err));
    for (int i = 0; i < plane_count(set); i++)
        for (int row = blocks.row; row < blocks.row + blocks.rows; row++)
            for (int col = blocks.col; col < blocks.col + blocks.cols; col++)
                TA_TRY(take_block(request, (ta_block_id){plane_at(set, i), col, row}, err));
    return drain(request, TA_CACHE_CLAIM_OR_WAIT, err);
}

ta_status ta_band_set_read(const ta_band_set *set, const ta_place *place, ta_tile **out, ta_error *err)
{
    request request = {.set = set,
                       .cache = &ta_reading_of(place->task)->reader->cache,
                       .task = place->task,
                       .window = place->window};
    const ta_status status = gather(&request, err);
    for (int i = 0; i < request.pinned_count; i++)
        ta_cache_unpin(request.cache, request.pinned[i].entry, NULL);
    *out = request.result;
    return ta_tile_keep_if_ok(status, out);
}

#include "layer/reader.h"

#include "base/memory.h"
#include "base/text.h"
#include "layer/globals.h"
#include "layer/wishes.h"

enum { DEFAULT_CACHE_BYTES = 256 << 20 };

/* Fetched bytes get one of so many parts of the memory limit: in a window's read, and for later runs. */
enum { FETCH_PARTS = 8, RESTING_PARTS = 16 };

void ta_reader_rest(ta_reader *reader)
{
    ta_decoders *decoders = atomic_exchange(&reader->decoders, NULL);
    if (decoders)
        decoders->destroy(decoders);
    ta_cache_clear(&reader->cache);
    if (reader->fetcher)
        ta_fetcher_trim(reader->fetcher, ta_flow_memory(reader->flow) / RESTING_PARTS);
}

ta_fetcher *ta_reader_fetcher(ta_reader *reader, ta_error *err)
{
    ta_fetcher *fetcher = reader->fetcher;
    if (!fetcher && (fetcher = ta_fetcher_of(reader->flow, err)))
        reader->fetcher = fetcher;
    return fetcher;
}

static void destroy_reader(void *object)
{
    ta_reader *reader = object;
    ta_reader_rest(reader);
    ta_cache_destroy(&reader->cache);
}

ta_reader *ta_flow_reader(ta_flow *flow)
{
    static const char key;
    void **slot = ta_flow_slot(flow, &key);
    if (!slot || *slot)
        return slot ? *slot : NULL;
    ta_reader *reader = ta_flow_alloc(flow, 1, sizeof *reader);
    if (!reader)
        return NULL;
    reader->flow = flow;
    ta_cache_init(&reader->cache, 0, false);
    return *slot = ta_flow_own(flow, reader, destroy_reader) ? reader : NULL;
}

ta_status ta_reader_new(const ta_flow *flow, const ta_reader_options *options, ta_reader **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_TRY(ta_flow_check(flow, err));
    ta_reader_options own;
    TA_TRY(TA_READ_SIZED(ta_reader_options, &own, options, err));
    const size_t limit = ta_flow_memory(flow);
    if (own.cache > limit)
        return TA_FAIL(err, TA_ERR_LIMIT, "a cache of %s passes the flow's memory limit of %s",
                       ta_bytes_text(own.cache).text, ta_bytes_text(limit).text);
    if (!(*out = ta_alloc_zeroed(1, sizeof **out, err)))
        return TA_ERR_MEMORY;
    (*out)->flow = flow;
    ta_cache_init(&(*out)->cache, own.cache ? own.cache : TA_MIN_OF(DEFAULT_CACHE_BYTES, limit / 2), true);
    return TA_OK;
}

void ta_reader_free(ta_reader *reader)
{
    if (reader)
        destroy_reader(reader);
    free(reader);
}

ta_status ta_refuse_window(const ta_flow *flow, size_t bytes, ta_error *err)
{
    return TA_FAIL(err, TA_ERR_LIMIT, "the job needs %s for one tile at a time, and the memory limit is %s",
                   ta_bytes_text(bytes).text, ta_bytes_text(ta_flow_memory(flow)).text);
}

typedef struct {
    ta_reader *reader;
    const ta_layer *layer;
    ta_window window;
    int scene;
    ta_tile *result; /* NULL until it is needed, unless it is the caller's */
} request;

static ta_status read_part(request *asked, ta_task *task, ta_window part, ta_error *err)
{
    const ta_layer *layer = asked->layer;
    const size_t bytes =
        ta_layer_trace(layer, (ta_footprint){part, asked->scene}, &(ta_tracer){.block = NULL});
    if (bytes > ta_flow_memory(layer->flow))
        return ta_refuse_window(layer->flow, bytes, err);
    ta_tile *tile;
    TA_TRY(ta_layer_read(layer, &(ta_place){task, part, asked->scene}, &tile, err));
    if (!tile)
        TA_TRY(ta_layer_empty_tile(layer, part.cols, part.rows, &tile, err));
    if (asked->result) {
        ta_tile_paste(asked->result, part.col - asked->window.col, part.row - asked->window.row, tile);
        ta_tile_release(tile);
    } else {
        asked->result = tile;
    }
    return TA_OK;
}

/* A large window goes key by key, so that the steps' own tiles stay small. False past the last part. */
static bool find_part(const request *asked, uint64_t number, ta_window *part)
{
    const ta_window window = *part = asked->window;
    const int size = asked->layer->tile_size, left = window.col / size, top = window.row / size;
    if (window.cols <= size && window.rows <= size)
        return number == 0;
    const int cols = (window.col + window.cols - 1) / size - left + 1,
              rows = (window.row + window.rows - 1) / size - top + 1;
    const uint64_t across = (uint64_t)cols, down = (uint64_t)rows;
    if (number >= across * down)
        return false;
    *part = ta_window_intersect(window, (ta_window){(left + (int)(number % across)) * size,
                                                    (top + (int)(number / across)) * size, size, size});
    return true;
}

/* Lists the remote bytes of the parts from `first` on, as many as there is room for. */
static ta_status wish_for_parts(const request *asked, uint64_t first, struct ta_wishes_queue *lists,
                                ta_error *err)
{
    const ta_flow *flow = asked->reader->flow;
    const size_t room = TA_MIN_OF(TA_AMPLE_FETCH_BYTES, ta_flow_memory(flow) / FETCH_PARTS);
    const ta_fetch_terms terms = {ta_reader_fetcher(asked->reader, err), room, room / 2,
                                  &asked->reader->cache};
    if (!terms.fetcher)
        return TA_ERR_MEMORY;
    ta_wish_batch batch = ta_wish_batch_for(terms, lists, err);
    ta_window part;
    for (uint64_t number = first;
         batch.weight <= room && find_part(asked, number, &part) && ta_batch_window(&batch, number); number++)
        ta_layer_trace(asked->layer, (ta_footprint){part, asked->scene}, &batch.tracer);
    return ta_batch_announce(&batch, NULL);
}

static ta_status read_window(ta_task *task, void *state, ta_error *err)
{
    request *asked = state;
    ta_scene_batches batches = {0};
    ta_reading reading = {.reader = asked->reader, .batches = &batches};
    ta_task_set_context(task, &reading);
    ta_window part;
    if (!asked->result && find_part(asked, 1, &part))
        TA_TRY(
            ta_layer_alloc_tile(asked->layer, asked->window.cols, asked->window.rows, &asked->result, err));
    struct ta_wishes_queue lists = TAILQ_HEAD_INITIALIZER(lists);
    ta_status status = TA_OK;
    for (uint64_t number = 0; status == TA_OK && find_part(asked, number, &part); number++) {
        if (asked->layer->transport && TAILQ_EMPTY(&lists))
            status = wish_for_parts(asked, number, &lists, err);
        if ((reading.wishes = ta_take_wishes(&lists, number)))
            ta_fetcher_begin(reading.wishes);
        if (status == TA_OK)
            status = read_part(asked, task, part, err);
        ta_drop_batches(&batches);
        ta_fetcher_drop(reading.wishes);
    }
    ta_drop_all_wishes(&lists);
    return status;
}

static ta_status check_request(const request *asked, const ta_tile *into, ta_error *err)
{
    const ta_layer *layer = asked->layer;
    TA_TRY(ta_flow_check(layer->flow, err));
    if (!ta_flow_is_within(layer->flow, asked->reader->flow))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "the layer is not of the reader's flow, or of a scope within it");
    TA_TRY(ta_check_window(asked->window, layer->grid.cols, layer->grid.rows, err));
    if (asked->scene < 0 || asked->scene >= layer->scene_count)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "there is no scene %d in a layer of %d, counted from 0",
                       asked->scene, layer->scene_count);
    if (into) {
        ta_status status = ta_check_writable(into, err);
        if (status == TA_OK)
            status = ta_layer_check_tile(layer, into, asked->window, "it has", err);
        return ta_add_context(err, status, "cannot read `into` that tile");
    }
    const size_t bytes = ta_size_mul(ta_window_cells(asked->window), ta_layer_cell_bytes(layer));
    if (bytes > ta_flow_memory(layer->flow))
        return TA_FAIL(err, TA_ERR_LIMIT, "the window needs %s, and the memory limit is %s",
                       ta_bytes_text(bytes).text, ta_bytes_text(ta_flow_memory(layer->flow)).text);
    return TA_OK;
}

ta_status ta_reader_read(ta_reader *reader, const ta_layer *layer, ta_window window,
                         const ta_read_options *options, ta_tile **out, ta_error *err)
{
    ta_error unread;
    err = err ? err : &unread;
    if (out)
        *out = NULL;
    TA_REQUIRE(reader, err);
    TA_REQUIRE(layer, err);
    ta_read_options own;
    TA_TRY(TA_READ_SIZED(ta_read_options, &own, options, err));
    if (!own.into && !out)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the cells have nowhere to go: both `out` and `into` are NULL");
    request asked = {reader, layer, window, own.scene, NULL};
    TA_TRY(check_request(&asked, own.into, err));
    TA_TRY(ta_find_globals_aside(ta_layer_holding_scene(layer, &(int){own.scene}), layer->flow, own.cancelled,
                                 own.user, err));
    asked.result = ta_tile_retain(own.into);
    const ta_status status = ta_run_lone_task(
        layer->flow, &(ta_lone_task){read_window, &asked, own.cancelled, .user = own.user}, err);
    if (status == TA_OK && out)
        *out = asked.result;
    else
        ta_tile_release(asked.result);
    return status;
}

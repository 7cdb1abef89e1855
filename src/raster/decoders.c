#include "raster/decoders.h"

#include "base/memory.h"
#include "raster/fetched.h"
#include "raster/inputs.h"

/* Outside a run, nothing says when a stream is finished with, or that its file is still open. */
enum { MOST_IDLE_STREAMS = 32 };

typedef struct {
    const ta_driver *driver;
    void *state;
} decoder;

/* The one decoder of a plane whose slices can only be decoded in order. */
typedef struct stream {
    struct stream *next; /* used less lately */
    uint64_t image_id;
    int plane, users;
    pthread_mutex_t lock;
    decoder decoder;
    ta_wishes *wishes; /* for the rest of a remote chunk, or NULL */
    int next_row;      /* of blocks; 0 if there is no decoder */
    int new_row;       /* the first that has never been decoded */
} stream;

typedef struct {
    ta_decoders base;
    const ta_flow *flow;
    pthread_mutex_t lock; /* of the list of streams */
    stream *streams;
    decoder of_workers[];
} all_decoders;

static void free_decoder(decoder *d)
{
    if (d->driver)
        d->driver->free_decoder(d->state);
    *d = (decoder){0};
}

/* `list` names the bytes that are fetched ahead for it, or is NULL. */
static ta_status decode_with(decoder *d, const ta_task *task, ta_wishes *list, const ta_image *image,
                             ta_block_id block, ta_tile **out, ta_error *err)
{
    *out = NULL;
    if (d->driver && d->driver != image->driver)
        free_decoder(d);
    d->driver = image->driver;
    if (!ta_transport_of(image))
        return image->driver->decode(&d->state, image, block, out, err);
    ta_fetched_input input;
    TA_TRY(ta_fetched_input_init(&input, task, list, image, block, err));
    return image->driver->decode_from(&d->state, image, block, &input.medium, out, err);
}

static void remove_stream(stream **link)
{
    stream *removed = *link;
    *link = removed->next;
    free_decoder(&removed->decoder);
    ta_fetcher_drop(removed->wishes);
    pthread_mutex_destroy(&removed->lock);
    free(removed);
}

static void destroy(ta_decoders *base)
{
    all_decoders *all = (all_decoders *)base;
    for (int worker = 0; worker < ta_flow_threads(all->flow); worker++)
        free_decoder(&all->of_workers[worker]);
    while (all->streams)
        remove_stream(&all->streams);
    pthread_mutex_destroy(&all->lock);
    ta_close_idle_inputs(all->flow);
    free(all);
}

static all_decoders *decoders_of(const ta_task *task, ta_error *err)
{
    ta_reader *reader = ta_reading_of(task)->reader;
    ta_decoders *kept = atomic_load(&reader->decoders);
    if (kept)
        return (all_decoders *)kept;
    all_decoders *made =
        ta_alloc_zeroed(1, sizeof *made + (size_t)ta_flow_threads(reader->flow) * sizeof(decoder), err);
    if (!made)
        return NULL;
    *made = (all_decoders){{destroy}, reader->flow, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (atomic_compare_exchange_strong(&reader->decoders, &kept, &made->base))
        return made;
    free(made);
    return (all_decoders *)kept;
}

void ta_decode_early(const ta_task *task, const void *image, ta_block_key key)
{
    ta_block_cache *cache = &ta_reading_of(task)->reader->cache;
    const ta_block_id block = {key.plane, key.col, (int)key.row};
    ta_cached *entry;
    ta_error ignored;
    all_decoders *all = decoders_of(task, &ignored);
    if (!all || !ta_cache_has_room(cache, ta_block_bytes(image)) || !ta_cache_wants(cache, key) ||
        ta_cache_pin(cache, key, false, &entry, &ignored) != TA_OK)
        return;
    const ta_tile *present;
    if (ta_cache_get(cache, entry, TA_CACHE_CLAIM, &present) == TA_BLOCK_CLAIMED) {
        ta_tile *tile;
        (void)decode_with(&all->of_workers[ta_task_worker(task)], task, NULL, image, block, &tile, &ignored);
        ta_cache_fill(cache, entry, tile);
    }
    ta_cache_unpin(cache, entry, NULL);
}

/* Until a remote block's bytes have come, the window's later blocks are decoded as theirs do. */
static void work_while_waiting(const ta_task *task, const ta_image *image, ta_block_id block)
{
    ta_wishes *list = ta_reading_of(task)->wishes;
    if (!list || !ta_transport_of(image))
        return;
    const ta_remote_bytes bytes = ta_remote_bytes_of(image, block);
    const ta_fetching by = {list->terms.fetcher, list, task};
    for (ta_wish early; ta_fetcher_await(&by, &bytes, &early);)
        ta_decode_early(task, early.image, early.key);
}

ta_status ta_decode_block(const ta_task *task, const ta_image *image, ta_block_id block, ta_tile **out,
                          ta_error *err)
{
    *out = NULL;
    all_decoders *all = decoders_of(task, err);
    if (!all)
        return TA_ERR_MEMORY;
    decoder *own = &all->of_workers[ta_task_worker(task)];
    work_while_waiting(task, image, block);
    return decode_with(own, task, ta_reading_of(task)->wishes, image, block, out, err);
}

/* Streams */

static void remove_idle_streams(all_decoders *all)
{
    int idle = 0;
    for (stream **link = &all->streams; *link;)
        if ((*link)->users == 0 && ++idle > MOST_IDLE_STREAMS)
            remove_stream(link);
        else
            link = &(*link)->next;
}

static stream *take_stream(all_decoders *all, const ta_image *image, int plane, ta_error *err)
{
    pthread_mutex_lock(&all->lock);
    stream **link = &all->streams;
    while (*link && !((*link)->image_id == image->id && (*link)->plane == plane))
        link = &(*link)->next;
    stream *taken = *link;
    if (taken)
        *link = taken->next;
    else if ((taken = ta_alloc(1, sizeof *taken, err)))
        *taken = (stream){.image_id = image->id, .plane = plane, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (taken) {
        taken->users++;
        taken->next = all->streams;
        all->streams = taken;
    }
    pthread_mutex_unlock(&all->lock);
    return taken;
}

static void drop_wishes(stream *s)
{
    ta_fetcher_drop(s->wishes);
    s->wishes = NULL;
}

static void rewind_stream(stream *s, int row)
{
    drop_wishes(s);
    free_decoder(&s->decoder);
    s->next_row = row;
}

/* Decodes the stream's next slice, which goes to the cache if it is the one `asked` for, or is new and
 * wanted. */
static ta_status advance(const ta_task *task, const ta_image *image, stream *s, int asked, ta_error *err)
{
    const ta_reading *reading = ta_reading_of(task);
    ta_block_cache *cache = &reading->reader->cache;
    const ta_block_id block = {s->plane, 0, s->next_row};
    const int last_of_chunk = block.row - block.row % image->slices + image->slices - 1;
    if (block.row % image->slices == 0)
        drop_wishes(s);
    if (!s->wishes)
        TA_TRY(ta_wish_for_stream(task, image, block,
                                  reading->expected ? last_of_chunk : TA_MIN_OF(asked, last_of_chunk),
                                  &s->wishes, err));
    const ta_block_key key = ta_key_of_block(image, block);
    const bool keep = block.row == asked || (block.row >= s->new_row && ta_cache_wants(cache, key));
    ta_cached *entry;
    TA_TRY(ta_cache_pin(cache, key, true, &entry, err));
    ta_tile *tile;
    const ta_tile *present;
    const ta_status status = decode_with(&s->decoder, task, s->wishes, image, block, &tile, err);
    if (keep && ta_cache_get(cache, entry, TA_CACHE_CLAIM, &present) == TA_BLOCK_CLAIMED)
        ta_cache_fill(cache, entry, tile);
    else
        ta_tile_release(tile);
    ta_cache_unpin(cache, entry, NULL);
    s->next_row++;
    s->new_row = TA_MAX_OF(s->new_row, s->next_row);
    return status;
}

static ta_status advance_to(const ta_task *task, const ta_image *image, stream *s, int row, ta_cached *pinned,
                            ta_error *err)
{
    const ta_reading *reading = ta_reading_of(task);
    ta_block_cache *cache = &reading->reader->cache;
    const int strip_start = row - row % image->slices;
    for (const ta_tile *tile; ta_cache_get(cache, pinned, TA_CACHE_LOOK, &tile) != TA_BLOCK_READY;) {
        /* An earlier strip is finished first only for the tasks of a run that are about to ask for it. */
        const ta_block_key next = ta_key_of_block(image, (ta_block_id){s->plane, 0, s->next_row});
        if (s->next_row > row ||
            (s->next_row < strip_start &&
             (!reading->expected || s->next_row < s->new_row || !ta_cache_wants(cache, next))))
            rewind_stream(s, strip_start);
        TA_TRY(ta_task_cancelled(task) ? ta_fail_cancelled(err) : advance(task, image, s, row, err));
    }
    return TA_OK;
}

ta_status ta_stream_to(const ta_task *task, const ta_image *image, ta_block_id block, ta_cached *pinned,
                       ta_error *err)
{
    const ta_reading *reading = ta_reading_of(task);
    const ta_tile *tile;
    if (ta_cache_get(&reading->reader->cache, pinned, TA_CACHE_LOOK, &tile) == TA_BLOCK_READY)
        return TA_OK;
    all_decoders *all = decoders_of(task, err);
    stream *s = all ? take_stream(all, image, block.plane, err) : NULL;
    if (!s)
        return TA_ERR_MEMORY;
    pthread_mutex_lock(&s->lock);
    const ta_status status = advance_to(task, image, s, block.row, pinned, err);
    if (status != TA_OK)
        rewind_stream(s, 0);
    if (!reading->expected)
        drop_wishes(s);
    pthread_mutex_unlock(&s->lock);

    pthread_mutex_lock(&all->lock);
    s->users--;
    if (!reading->expected)
        remove_idle_streams(all);
    pthread_mutex_unlock(&all->lock);
    return status;
}

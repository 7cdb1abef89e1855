#include "raster/decoders.h"

#include "base/memory.h"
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
    int next_row; /* of blocks; 0 if there is no decoder */
    int new_row;  /* the first that has never been decoded */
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

static ta_status decode_with(decoder *d, const ta_image *image, ta_block_id block, ta_tile **out,
                             ta_error *err)
{
    if (d->driver && d->driver != image->driver)
        free_decoder(d);
    d->driver = image->driver;
    return image->driver->decode(&d->state, image, block, out, err);
}

static void remove_stream(stream **link)
{
    stream *removed = *link;
    *link = removed->next;
    free_decoder(&removed->decoder);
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

ta_status ta_decode_block(const ta_task *task, const ta_image *image, ta_block_id block, ta_tile **out,
                          ta_error *err)
{
    *out = NULL;
    all_decoders *all = decoders_of(task, err);
    return all ? decode_with(&all->of_workers[ta_task_worker(task)], image, block, out, err) : TA_ERR_MEMORY;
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

static void rewind_stream(stream *s, int row)
{
    free_decoder(&s->decoder);
    s->next_row = row;
}

/* Decodes the stream's next slice, which goes to the cache if it is `asked` for, or is new and wanted. */
static ta_status advance(ta_block_cache *cache, const ta_image *image, stream *s, bool asked, ta_error *err)
{
    const ta_block_id block = {s->plane, 0, s->next_row};
    const ta_block_key key = ta_key_of_block(image, block);
    const bool keep = asked || (block.row >= s->new_row && ta_cache_wants(cache, key));
    ta_cached *entry;
    TA_TRY(ta_cache_pin(cache, key, true, &entry, err));
    ta_tile *tile;
    const ta_tile *present;
    const ta_status status = decode_with(&s->decoder, image, block, &tile, err);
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
        TA_TRY(ta_task_cancelled(task) ? ta_fail_cancelled(err)
                                       : advance(cache, image, s, s->next_row == row, err));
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
    pthread_mutex_unlock(&s->lock);

    pthread_mutex_lock(&all->lock);
    s->users--;
    if (!reading->expected)
        remove_idle_streams(all);
    pthread_mutex_unlock(&all->lock);
    return status;
}

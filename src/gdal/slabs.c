#include "gdal/slabs.h"

#include <signal.h>
#include <string.h>

#include "gdal/arrays.h"
#include "gdal/session.h"

enum { MEMORY_PARTS = 4, MOST_BYTES = 1 << 30, TILE_SIDE = 512, SHALLOW_BYTES = 2 << 20 };

typedef enum { FILLING, ORDERED, FILLED } slab_state;

typedef struct ta_slab {
    struct ta_slab *older;
    ta_plugin_file *file;
    ta_array_read read;
    size_t bytes;
    slab_state state;
    size_t taken, next; /* how many steps, and the one after the latest */
    char cells[];
} slab;

void ta_slabs_init(ta_slabs *slabs, size_t flow_memory, int threads)
{
    *slabs = (ta_slabs){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                        .limit = TA_MIN_OF(flow_memory / MEMORY_PARTS, MOST_BYTES), .threads = threads};
}

/* The list. All of these hold the lock. */

static void drop(ta_slabs *slabs, slab *dropped)
{
    slab **link = &slabs->latest;
    while (*link != dropped)
        link = &(*link)->older;
    *link = dropped->older;
    slabs->bytes -= dropped->bytes;
    free(dropped);
}

static slab *find(const ta_slabs *slabs, const slab *like)
{
    slab *s = slabs->latest;
    while (s && (s->file != like->file || s->read.band != like->read.band ||
                 s->read.window.col != like->read.window.col || s->read.window.row != like->read.window.row))
        s = s->older;
    return s;
}

static slab *oldest_in(const ta_slabs *slabs, slab_state state)
{
    slab *oldest = NULL;
    for (slab *s = slabs->latest; s; s = s->older)
        oldest = s->state == state ? s : oldest;
    return oldest;
}

/* NULL if there is no room, even without the oldest. */
static slab *add(ta_slabs *slabs, const slab *like)
{
    while (like->bytes > slabs->limit - slabs->bytes) {
        slab *oldest = oldest_in(slabs, FILLED);
        if (!oldest || like->bytes > slabs->limit)
            return NULL;
        drop(slabs, oldest);
    }
    slab *made = malloc(sizeof *made + like->bytes);
    if (made) {
        *made = *like;
        made->read.cells = made->cells;
        made->older = slabs->latest;
        slabs->latest = made;
        slabs->bytes += made->bytes;
    }
    return made;
}

/* It lets go of the lock meanwhile. A failure drops the slab. */
static ta_status fill(ta_slabs *slabs, slab *s, ta_error *err)
{
    s->state = FILLING;
    pthread_mutex_unlock(&slabs->lock);
    const ta_status status = ta_with_handle(s->file, ta_read_array, &s->read, err);
    pthread_mutex_lock(&slabs->lock);
    s->state = FILLED;
    if (status != TA_OK)
        drop(slabs, s);
    pthread_cond_broadcast(&slabs->changed);
    return status;
}

/* Reading ahead */

/* Whoever wants a slab that has failed reads it again, and is told why. */
static void *fill_orders(void *object)
{
    ta_slabs *slabs = object;
    pthread_mutex_lock(&slabs->lock);
    while (!slabs->is_ending) {
        slab *ordered = oldest_in(slabs, ORDERED);
        if (ordered)
            fill(slabs, ordered, &(ta_error){0});
        else
            pthread_cond_wait(&slabs->changed, &slabs->lock);
    }
    pthread_mutex_unlock(&slabs->lock);
    return NULL;
}

static void order(ta_slabs *slabs, slab like)
{
    if (!slabs->has_filler) {
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        slabs->has_filler = pthread_create(&slabs->filler, NULL, fill_orders, slabs) == 0;
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    like.state = ORDERED;
    /* Half of the room stays for those that are needed now. */
    if (slabs->has_filler && slabs->bytes + like.bytes <= slabs->limit / 2 && !find(slabs, &like) &&
        add(slabs, &like))
        pthread_cond_broadcast(&slabs->changed);
}

void ta_slabs_end(ta_slabs *slabs)
{
    pthread_mutex_lock(&slabs->lock);
    slabs->is_ending = true;
    pthread_cond_broadcast(&slabs->changed);
    pthread_mutex_unlock(&slabs->lock);
    if (slabs->has_filler)
        pthread_join(slabs->filler, NULL);
}

void ta_drop_slabs(const ta_plugin_file *file)
{
    ta_slabs *slabs = &file->session->slabs;
    pthread_mutex_lock(&slabs->lock);
    for (slab *s = slabs->latest, *next; s; s = next) {
        next = s->older;
        if (s->file == file && s->state == FILLING) {
            pthread_cond_wait(&slabs->changed, &slabs->lock);
            next = slabs->latest;
        } else if (s->file == file) {
            drop(slabs, s);
        }
    }
    pthread_mutex_unlock(&slabs->lock);
}

/* Shapes */

/* The steps of a slab: a chunk's, or as many of them as there is room for under the tiles in hand. */
static size_t depth_of(const ta_plugin_file *file)
{
    const ta_axes *axes = &file->axes;
    const ta_slabs *slabs = &file->session->slabs;
    const size_t cols = axes->sizes[axes->x], rows = axes->sizes[axes->y], reach = TILE_SIDE * 3 / 2;
    const size_t cells =
        TA_MIN_OF(cols * rows, TA_MIN_OF(cols, reach + axes->chunks[axes->x]) *
                                   TA_MIN_OF(rows, reach + axes->chunks[axes->y]) * (size_t)slabs->threads);
    const size_t bytes = cells * (size_t)GDALGetDataTypeSizeBytes(file->type);
    const size_t depth = axes->deep >= 0 ? TA_MIN_OF(axes->chunks[axes->deep], slabs->limit / bytes)
                                         : TA_MIN_OF(SHALLOW_BYTES, slabs->limit / 8) / bytes;
    return TA_MAX_OF(depth, 1);
}

/* The one that holds a band's window, and which of its steps that is. None spans two chunks. */
static slab slab_of(ta_plugin_file *file, int band, ta_window window, size_t *within)
{
    const ta_axes *axes = &file->axes;
    const size_t stride = ta_bands_per_step(axes, axes->along), count = axes->sizes[axes->along];
    const size_t depth = depth_of(file), chunk = axes->deep >= 0 ? axes->chunks[axes->deep] : count;
    const size_t step = (size_t)band / stride % count;
    *within = step % chunk % depth;
    const size_t first = step - *within,
                 steps = TA_MIN_OF(depth, TA_MIN_OF(chunk - first % chunk, count - first));
    const size_t row_bytes = (size_t)window.cols * (size_t)GDALGetDataTypeSizeBytes(file->type);
    return (slab){.file = file,
                  .read = {band - (int)(*within * stride), steps, window, .row_bytes = row_bytes},
                  .bytes = row_bytes * (size_t)window.rows * steps};
}

static void order_next(ta_slabs *slabs, const slab *s)
{
    const ta_axes *axes = &s->file->axes;
    const size_t stride = ta_bands_per_step(axes, axes->along), count = axes->sizes[axes->along];
    if ((size_t)s->read.band / stride % count + s->read.steps < count)
        order(slabs,
              slab_of(s->file, s->read.band + (int)(s->read.steps * stride), s->read.window, &(size_t){0}));
}

/* Reading */

/* Whether to read ahead of this band. Only a file on disk can be read by a thread that is not the flow's. */
static bool follows_on(ta_plugin_file *file, int band)
{
    const ta_axes *axes = &file->axes;
    ta_slabs *slabs = &file->session->slabs;
    const int last = atomic_exchange(&file->last_band, band + 1) - 1;
    if (last >= 0 && last != band) {
        slabs->reads_steps = true;
        file->is_read_in_order = band - last == (int)ta_bands_per_step(axes, axes->along);
    }
    return file->is_read_in_order && slabs->threads > 1 && file->source.path &&
           axes->sizes[axes->x] <= TILE_SIDE && axes->sizes[axes->y] <= TILE_SIDE;
}

static void take(ta_slabs *slabs, slab *s, size_t step, const ta_plugin_block *block)
{
    const size_t rows = (size_t)block->window.rows, row_bytes = s->read.row_bytes;
    for (size_t row = 0; row < rows; row++)
        memcpy((char *)block->cells + row * block->row_bytes, s->cells + (step * rows + row) * row_bytes,
               row_bytes);
    /* A pass in order won't come back for the steps before the one where it started. */
    const bool ends_a_pass = step == s->next && step + 1 == s->read.steps;
    s->next = step + 1;
    if (++s->taken == s->read.steps || ends_a_pass)
        drop(slabs, s);
}

ta_status ta_read_array_block(ta_plugin_file *file, const ta_plugin_block *block, ta_error *err)
{
    ta_slabs *slabs = &file->session->slabs;
    ta_array_read alone = {block->first_band, 1, block->window, block->cells, block->row_bytes};
    const bool reads_ahead = file->axes.along >= 0 && follows_on(file, block->first_band);
    /* A job that wants one band has no use for the others. */
    if (!reads_ahead && !(file->axes.deep >= 0 && slabs->reads_steps))
        return ta_with_handle(file, ta_read_array, &alone, err);

    size_t step;
    const slab like = slab_of(file, block->first_band, block->window, &step);
    pthread_mutex_lock(&slabs->lock);
    slab *s;
    while ((s = find(slabs, &like)) && s->state == FILLING)
        pthread_cond_wait(&slabs->changed, &slabs->lock);
    s = s ? s : add(slabs, &like);
    const bool is_kept = s != NULL;
    const ta_status status = s && s->state != FILLED ? fill(slabs, s, err) : TA_OK;
    if (is_kept && status == TA_OK) {
        /* By its second step the other blocks have their slabs too, which must not wait behind this. */
        if (reads_ahead && s->taken == (s->read.steps > 1))
            order_next(slabs, s);
        take(slabs, s, step, block);
    }
    pthread_mutex_unlock(&slabs->lock);
    return is_kept ? status : ta_with_handle(file, ta_read_array, &alone, err);
}

#include "gdal/slabs.h"

#include <string.h>

#include "gdal/arrays.h"
#include "gdal/session.h"

enum { MEMORY_PARTS = 4, MOST_BYTES = 1 << 30 };

typedef struct ta_slab {
    struct ta_slab *older;
    const ta_plugin_file *file;
    int first_band, col, row;
    size_t bytes, untaken;
    bool is_filled;
    char cells[];
} slab;

void ta_slabs_init(ta_slabs *slabs, size_t flow_memory)
{
    *slabs = (ta_slabs){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                        .limit = TA_MIN_OF(flow_memory / MEMORY_PARTS, MOST_BYTES)};
}

static void drop(ta_slabs *slabs, slab *dropped)
{
    slab **link = &slabs->latest;
    while (*link != dropped)
        link = &(*link)->older;
    *link = dropped->older;
    slabs->bytes -= dropped->bytes;
    free(dropped);
}

void ta_drop_slabs(const ta_plugin_file *file)
{
    ta_slabs *slabs = &file->session->slabs;
    pthread_mutex_lock(&slabs->lock);
    for (slab *s = slabs->latest, *next; s; s = next) {
        next = s->older;
        if (s->file == file)
            drop(slabs, s);
    }
    pthread_mutex_unlock(&slabs->lock);
}

static slab *find_filled(ta_slabs *slabs, const slab *like)
{
    for (;; pthread_cond_wait(&slabs->filled, &slabs->lock)) {
        slab *s = slabs->latest;
        while (s && (s->file != like->file || s->first_band != like->first_band || s->col != like->col ||
                     s->row != like->row))
            s = s->older;
        if (!s || s->is_filled)
            return s;
    }
}

/* NULL if there is no room, even without the oldest. */
static slab *add(ta_slabs *slabs, const slab *like)
{
    while (like->bytes > slabs->limit - slabs->bytes) {
        slab *oldest = NULL;
        for (slab *s = slabs->latest; s; s = s->older)
            oldest = s->is_filled ? s : oldest;
        if (!oldest || like->bytes > slabs->limit)
            return NULL;
        drop(slabs, oldest);
    }
    slab *made = ta_alloc(1, sizeof *made + like->bytes, NULL);
    if (made) {
        *made = *like;
        made->older = slabs->latest;
        slabs->latest = made;
        slabs->bytes += made->bytes;
    }
    return made;
}

/* A job that wants one band has no use for the others. */
static bool wants_several_bands(ta_plugin_file *file, int band)
{
    int first = 0;
    if (atomic_compare_exchange_strong(&file->first_band, &first, band + 1) || first == band + 1)
        return false;
    file->first_band = -1;
    return true;
}

ta_status ta_read_array_block(ta_plugin_file *file, const ta_plugin_block *block, ta_error *err)
{
    const ta_axes *axes = &file->axes;
    ta_array_read alone = {block->first_band, 1, block->window, block->cells, block->row_bytes};
    if (axes->deep < 0 || !wants_several_bands(file, block->first_band))
        return ta_with_handle(file, ta_read_array, &alone, err);

    const ta_window window = block->window;
    const size_t stride = ta_bands_per_step(axes, axes->deep), depth = axes->chunks[axes->deep];
    const size_t step = (size_t)block->first_band / stride % axes->sizes[axes->deep], within = step % depth;
    const size_t steps = TA_MIN_OF(depth, axes->sizes[axes->deep] - (step - within));
    const size_t row_bytes = (size_t)window.cols * (size_t)GDALGetDataTypeSizeBytes(file->type);
    const size_t band_bytes = row_bytes * (size_t)window.rows;
    const slab like = {NULL,
                       file,
                       block->first_band - (int)(within * stride),
                       window.col,
                       window.row,
                       ta_size_mul(band_bytes, steps),
                       .untaken = steps};

    ta_slabs *slabs = &file->session->slabs;
    ta_status status = TA_OK;
    pthread_mutex_lock(&slabs->lock);
    slab *s = find_filled(slabs, &like);
    if (!s && (s = add(slabs, &like))) {
        pthread_mutex_unlock(&slabs->lock);
        status = ta_with_handle(file, ta_read_array,
                                &(ta_array_read){like.first_band, steps, window, s->cells, row_bytes}, err);
        pthread_mutex_lock(&slabs->lock);
        s->is_filled = true;
        pthread_cond_broadcast(&slabs->filled);
    }
    const bool is_kept = s != NULL;
    for (size_t row = 0; s && status == TA_OK && row < (size_t)window.rows; row++)
        memcpy((char *)block->cells + row * block->row_bytes,
               s->cells + within * band_bytes + row * row_bytes, row_bytes);
    if (s && (status != TA_OK || --s->untaken == 0))
        drop(slabs, s);
    pthread_mutex_unlock(&slabs->lock);
    return is_kept ? status : ta_with_handle(file, ta_read_array, &alone, err);
}

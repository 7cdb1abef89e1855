/* A tile's layout, and the unchecked operations on it that the library builds on. */
#ifndef TA_TILE_TILE_H
#define TA_TILE_TILE_H

#include <stdatomic.h>

#include <tilealg/tile.h>

#include "tile/cell_type.h"

typedef struct {
    ta_band_memory memory; /* with every default resolved */
    ta_tile *owner;        /* in a view, a reference to the tile whose memory this is; otherwise NULL */
} ta_band;

struct ta_tile {
    atomic_size_t references;
    int cols, rows, band_count;
    bool writable;
    void (*release)(void *user);
    void *user;
    ta_band bands[];
};

/* A writable tile with unset cells, packed band by band. Of each `like`, the type and scaling are used. */
ta_status ta_tile_alloc(int cols, int rows, const ta_band_memory *like, int band_count, ta_tile **out,
                        ta_error *err);
/* The same with bands that are all alike. */
ta_status ta_tile_alloc_uniform(int cols, int rows, ta_cell_type type, ta_scaling scaling, int band_count,
                                ta_tile **out, ta_error *err);

/* One reference, no bands set, and `extra_bytes` after them. */
ta_tile *ta_tile_alloc_header(int cols, int rows, int band_count, size_t extra_bytes, ta_error *err);

/* Releases and clears `*tile` unless `status` is TA_OK. Returns `status`. */
static inline ta_status ta_tile_keep_if_ok(ta_status status, ta_tile **tile)
{
    if (status != TA_OK) {
        ta_tile_release(*tile);
        *tile = NULL;
    }
    return status;
}

/* A view with no bands set. Give it each with ta_view_set_band(), after which they may be relabelled. */
ta_status ta_view_new(int cols, int rows, int band_count, ta_tile **out, ta_error *err);
void ta_view_set_band(ta_tile *view, int band, const ta_tile *from, int from_band);

ta_status ta_check_size(int cols, int rows, int band_count, ta_error *err);
ta_status ta_check_band(int band, int band_count, ta_error *err);
ta_status ta_check_window(ta_window window, int cols, int rows, ta_error *err);
ta_status ta_check_same_size(const ta_tile *a, const ta_tile *b, ta_error *err);
ta_status ta_check_writable(const ta_tile *tile, ta_error *err);

/* The bytes of the tile's cells. */
size_t ta_tile_bytes(const ta_tile *tile);

/* Not const, because the library writes through it to tiles that it has just made. */
static inline unsigned char *ta_cell_at(const ta_band_memory *band, int col, int row)
{
    return (unsigned char *)band->cells + (ptrdiff_t)row * band->row_stride +
           (ptrdiff_t)col * band->cell_stride;
}

/* Whether a row of the band can be used as a C array of its type. */
bool ta_band_is_packed(const ta_band_memory *band);

/* Copies `count` cells of `size` bytes between any strides and alignments. */
void ta_copy_cells(void *to, ptrdiff_t to_stride, const void *from, ptrdiff_t from_stride, size_t size,
                   size_t count);
/* Copies the stored values under `window` of `from` to (col, row) of `to`, which has the same storage. */
void ta_band_paste(const ta_band_memory *to, int col, int row, const ta_band_memory *from, ta_window window);
/* The same for all of `from` and all bands. */
void ta_tile_paste(ta_tile *to, int col, int row, const ta_tile *from);
/* Sets the cells under `window` as ta_nodata_cell() does. */
void ta_band_clear(const ta_band_memory *band, ta_window window);

static inline ta_window ta_tile_window(const ta_tile *tile)
{
    return (ta_window){0, 0, tile->cols, tile->rows};
}

static inline bool ta_window_is_empty(ta_window window)
{
    return window.cols <= 0 || window.rows <= 0;
}

/* All zero if they don't meet. */
ta_window ta_window_intersect(ta_window a, ta_window b);
/* The smallest window round both. An empty one adds nothing. */
ta_window ta_window_cover(ta_window a, ta_window b);

#endif

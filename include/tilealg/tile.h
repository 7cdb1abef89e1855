/*
 * Tiles: rectangles of cells, with one band or several. Bands count from 0, and may differ in type.
 *
 * Ownership: a function borrows the tiles that it is given. A tile that it puts in `*out` is yours
 * to release; `*out` is NULL on failure.
 *
 * Threads: any number may read a tile. A tile can be written only while you hold the one reference
 * to it and no view of it exists, so a shared tile never changes.
 *
 * Cells are read through two views, which apply the band's scaling and agree on what is NoData.
 * The double view gives NaN for NoData. The int view gives TA_NODATA_INT, cuts fractions, and
 * saturates data to +-INT32_MAX.
 */
#ifndef TILEALG_TILE_H
#define TILEALG_TILE_H

#include <tilealg/cell_type.h>
#include <tilealg/labels.h>

TA_BEGIN_DECLS

#define TA_MAX_SIDE (1 << 30) /* columns or rows of a tile or a grid */
#define TA_MAX_BANDS 65535

typedef struct ta_tile ta_tile;

/** A rectangle of cells. Row 0 is at the top. */
typedef struct ta_window {
    int col, row, cols, rows;
} ta_window;

/** Where a band's stored values lie. Strides are in bytes, and may be negative. */
typedef struct ta_band_memory {
    ta_cell_type type;
    const void *cells;     /* the cell at column 0, row 0 */
    ptrdiff_t cell_stride; /* 0: the size of a cell */
    ptrdiff_t row_stride;  /* 0: columns * cell_stride */
    ta_scaling scaling;
} ta_band_memory;

typedef struct ta_color {
    uint8_t red, green, blue, alpha;
} ta_color;

/** What a band's values are. It chooses the method of overviews, and never changes how cells are computed. */
typedef enum ta_band_meaning {
    TA_MEANS_AMOUNTS = 0, /* or not known */
    TA_MEANS_CLASSES = 1, /* or truth values */
    TA_MEANS_ANGLES = 2   /* round a circle, as aspect is */
} ta_band_meaning;

/** What is known of a band beyond its cells. Layers keep one for each band, and formulas consult them. */
typedef struct ta_band_info {
    size_t size;
    ta_cell_type type;
    ta_scaling scaling; /* the band's tiles carry it, so kernels apply it as they load */
    const char *name;   /* may be NULL, as may `unit` */
    const char *unit;
    bool quality;            /* flags or classes, which are never scaled or interpolated */
    ta_storage file_storage; /* where a masked band was widened to gain a marker; otherwise 0 */
    int palette_size;
    const ta_color *palette; /* the colour of each stored value from 0 */
    ta_band_meaning meaning;
    const ta_band_item *items;
    const char *const *categories;        /* the name of each stored value from 0; "" for none */
    const ta_attribute_table *attributes; /* may be NULL */
    int item_count, category_count;
    ta_color_role color_role;
} ta_band_info;

/** A new tile, with every cell NoData (0 in a raw integer type). */
TA_CHECKED ta_status ta_tile_new(int cols, int rows, int band_count, ta_cell_type type, ta_tile **out,
                                 ta_error *err);

typedef struct ta_wrap_options {
    size_t size;
    bool writable;               /* let the setters and kernels write to the memory */
    void (*release)(void *user); /* called, on any thread, when the tile and its views are gone */
    void *user;
} ta_wrap_options;

/**
 * A tile over your memory, planar or interleaved, with no copy. Keep the memory alive and unchanged
 * while the library reads it. On failure `release` is not called.
 */
TA_CHECKED ta_status ta_tile_wrap(int cols, int rows, const ta_band_memory *bands, int band_count,
                                  const ta_wrap_options *options, ta_tile **out, ta_error *err);

/** Adds a reference, and returns the tile. Both accept NULL. */
TA_API ta_tile *ta_tile_retain(const ta_tile *tile);
TA_API void ta_tile_release(ta_tile *tile);

TA_API int ta_tile_cols(const ta_tile *tile);
TA_API int ta_tile_rows(const ta_tile *tile);
TA_API int ta_tile_band_count(const ta_tile *tile);

/** A band's type, scaling and memory, with no zero defaults. NULL if there is no such band. */
TA_API const ta_band_memory *ta_tile_band(const ta_tile *tile, int band);

/*
 * Single cells, with checked positions. The setters undo the band's scaling, then store by the rules
 * in kernel.h. They fail on a shared tile, and on NoData in a raw integer type. For speed use kernels.
 */
TA_CHECKED ta_status ta_tile_get_double(const ta_tile *tile, int band, int col, int row, double *out,
                                        ta_error *err);
TA_CHECKED ta_status ta_tile_get_int(const ta_tile *tile, int band, int col, int row, int32_t *out,
                                     ta_error *err);
TA_CHECKED ta_status ta_tile_set_double(ta_tile *tile, int band, int col, int row, double value,
                                        ta_error *err);
TA_CHECKED ta_status ta_tile_set_int(ta_tile *tile, int band, int col, int row, int32_t value, ta_error *err);

/** A band's double view, row by row, into `out`, which has room for columns * rows values. */
TA_CHECKED ta_status ta_tile_read(const ta_tile *tile, int band, double *out, ta_error *err);

/** A writable tile with its own memory, and the same types, scaling and stored values. */
TA_CHECKED ta_status ta_tile_copy(const ta_tile *tile, ta_tile **out, ta_error *err);

/* Views share their input's memory and keep it alive. They are never writable. */

/** The cells under `window`, which must lie inside the tile. */
TA_CHECKED ta_status ta_tile_crop(const ta_tile *tile, ta_window window, ta_tile **out, ta_error *err);
/** The listed bands in that order. They may repeat. */
TA_CHECKED ta_status ta_tile_select_bands(const ta_tile *tile, const int *bands, int count, ta_tile **out,
                                          ta_error *err);
/** All the bands of `tiles` in order. The tiles must have one size. */
TA_CHECKED ta_status ta_tile_stack(ta_tile *const *tiles, int count, ta_tile **out, ta_error *err);
/** Every band with `*marker` as NoData, or with no marker if it is NULL. Old markers become data. */
TA_CHECKED ta_status ta_tile_with_nodata(const ta_tile *tile, const double *marker, ta_tile **out,
                                         ta_error *err);
/** Every band with this scaling in place of its own. */
TA_CHECKED ta_status ta_tile_with_scaling(const ta_tile *tile, ta_scaling scaling, ta_tile **out,
                                          ta_error *err);

/**
 * The stored values under another type, ignoring the old markers. Between integers of one size, and
 * within one storage, it is a view of the same bits. Otherwise values are converted, and one that
 * equals the new marker is NoData. Scaling is kept.
 */
TA_CHECKED ta_status ta_tile_interpret_as(const ta_tile *tile, ta_cell_type type, ta_tile **out,
                                          ta_error *err);

TA_END_DECLS
#endif

/*
 * Runs of cells between a band and the double view. Every kernel loads and stores through here, so this
 * is the one place that knows the rules for NoData, rounding, saturation and collisions.
 */
#ifndef TA_TILE_CELLS_H
#define TA_TILE_CELLS_H

#include <tilealg/kernel.h>

#include "tile/tile.h"

/* Cells in a run: few enough that all the arrays of a formula stay in the first-level cache. */
enum { TA_RUN = 128 };

static inline size_t ta_run_length(int col, int end)
{
    return (size_t)(end - col < TA_RUN ? end - col : TA_RUN);
}

/* Asks for the `bytes` that follow as many at `cells`: memory would otherwise idle while a run is worked on.
 */
static inline void ta_prefetch_after(const void *cells, size_t bytes)
{
    enum { CACHE_LINE = 64 };
    for (size_t ahead = bytes; ahead < 2 * bytes; ahead += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)cells + ahead)); /* NOLINT(performance-no-int-to-ptr) */
}

typedef struct ta_loader {
    ta_band_memory band;
    bool packed, scaled;
    double marker;
    bool (*load)(const struct ta_loader *loader, const void *cells, size_t length, double *values);
    void (*scale)(ta_scaling scaling, size_t length, double *values);
    /* NULL unless the band's stored values are its int view. */
    bool (*load_ints)(const struct ta_loader *loader, const void *cells, size_t length, int32_t *ints);
} ta_loader;

/* `raw` ignores the band's scaling. */
ta_loader ta_loader_for(const ta_band_memory *band, bool raw);
/* For one cell, where finding the CPU path would be most of the work. */
ta_loader ta_loader_for_cell(const ta_band_memory *band);
/* At most TA_RUN cells of one row. True if any is NoData, which is a NaN of no particular bits. */
bool ta_load(const ta_loader *loader, int col, int row, size_t length, double *values);
/* The same into the int view, for a loader that has `load_ints`. */
bool ta_load_ints(const ta_loader *loader, int col, int row, size_t length, int32_t *ints);

/* Adding this and cutting the fraction rounds half away from zero. Adding 0.5 would round 0.49999... up. */
#define TA_JUST_UNDER_HALF 0x1.fffffffffffffp-2

struct ta_storer;
/* Moves the valid cells that were stored on the marker to its neighbours. Returns how many. */
typedef size_t ta_move_loop(const struct ta_storer *storer, const double *values, size_t length, void *cells);

typedef struct ta_storer {
    ta_band_memory band;
    bool packed, scaled;
    bool takes_nodata;     /* false for a raw integer type with no fill value */
    bool allow_collisions; /* let valid values land on the marker */
    uint64_t nodata_cell;  /* the bytes that NoData is stored as */
    bool has_neighbours;
    uint64_t neighbours[2]; /* the nearest valid cells below and above the marker, once needed */
    ta_counts counts;       /* of all that was stored */
    bool (*store)(struct ta_storer *storer, const double *values, size_t length, void *cells);
    ta_move_loop *move;
    /* NULL unless the band is of unscaled integers that an int32_t holds. */
    bool (*store_ints)(struct ta_storer *storer, const int32_t *ints, size_t length, void *cells);
} ta_storer;

/* Undoes the band's scaling as it stores. */
ta_storer ta_storer_for(const ta_band_memory *band);
/* For one cell, which a failure leaves as it was. */
ta_storer ta_storer_for_cell(const ta_band_memory *band);
/* Fails unless the band's type holds `fill`. It has no effect on a type with a marker. */
ta_status ta_storer_set_fill(ta_storer *storer, double fill, ta_error *err);

/* At most TA_RUN cells of one row. */
ta_status ta_store(ta_storer *storer, int col, int row, size_t length, const double *values, ta_error *err);
/* The same from the int view, for a storer that has `store_ints`. */
ta_status ta_store_ints(ta_storer *storer, int col, int row, size_t length, const int32_t *ints,
                        ta_error *err);

/*
 * As ta_store(), for values that are each a copy of the same cell in one of `sources`, the first that
 * matches. 64-bit integers are then taken from there, and keep the digits that a double has lost. A source
 * with no `load` stands for the number in its `marker`.
 */
ta_status ta_store_copies(ta_storer *storer, int col, int row, size_t length, const double *values,
                          const ta_loader *sources, int source_count, ta_error *err);

static inline int32_t ta_to_int_view(double value)
{
    const double floored = value < -INT32_MAX ? -INT32_MAX : value;
    const double bounded = floored > INT32_MAX ? INT32_MAX : floored;
    return (int32_t)(bounded != bounded ? TA_NODATA_INT : bounded);
}

static inline double ta_from_int_view(int32_t value)
{
    return (double)value == TA_NODATA_INT ? TA_NODATA : (double)value;
}

#endif

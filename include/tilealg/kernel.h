/*
 * What all kernels share, and the simplest of them: convert, map and foreach.
 *
 * A kernel borrows its input tiles, reads them through a view (see tile.h), computes in float64 and
 * stores once, as the `type` that you pass. `*out` is yours to release, and is NULL on failure.
 * Callbacks run on the calling thread. Any number of threads may run kernels on the same inputs.
 *
 * Storing:
 *  - to an integer rounds half away from zero and saturates; to bool, non-zero is true;
 *  - a valid result that would read as NoData moves to the nearest value that GDAL reads as valid
 *    (upwards on a tie);
 *  - NoData into a raw integer type or bool needs a fill value, or fails with TA_ERR_NODATA;
 *  - an infinite result is NoData, unless an input of that cell was infinite.
 */
#ifndef TILEALG_KERNEL_H
#define TILEALG_KERNEL_H

#include <tilealg/tile.h>

TA_BEGIN_DECLS

/** What kernels stored. They add to it atomically, so threads may share one. Start it at zero. */
typedef struct ta_counts {
    uint64_t valid;
    uint64_t nodata;    /* including the undefined, and cells that got the fill value */
    uint64_t undefined; /* NoData from valid inputs, such as x/0 */
    uint64_t clipped;   /* beyond the type's range: saturated, or infinite in float32 */
    uint64_t moved;     /* moved off the NoData marker */
} ta_counts;

typedef struct ta_kernel_options {
    size_t size;
    /**
     * Callbacks run in "if set" mode: they see only cells where every input is valid, and the result
     * is NoData elsewhere. Set this to be called for all cells, with NaN or TA_NODATA_INT.
     */
    bool pass_nodata;
    bool raw; /* read stored values, ignoring the inputs' scaling */
    bool has_fill;
    double fill;     /* the stored value for NoData, where the type has no marker */
    ta_scaling pack; /* store (value - offset) / scale; the result carries this scaling */
    /**
     * Write here in place of a new tile; `out` may then be NULL. It must be writable, with the result's
     * size, bands and type, and its own scaling replaces `pack`. It may be an input, but must not
     * overlap one otherwise. After a failure its cells are unspecified.
     */
    ta_tile *into;
    ta_counts *counts;
    /**
     * For ta_layer_calc() and a series' mosaics: the type's marker is only a default. A picture that is
     * copied keeps its alpha or its own marker instead, or has none if no cell can be NoData.
     */
    bool choose_nodata;
} ta_kernel_options;

/** Every band as `type`. NoData stays NoData, and 64-bit integers are copied exactly. */
TA_CHECKED ta_status ta_convert(const ta_tile *tile, ta_cell_type type, const ta_kernel_options *options,
                                ta_tile **out, ta_error *err);

typedef struct ta_position {
    int band, col, row;
} ta_position;

typedef double ta_map_double_fn(double value, ta_position at, void *user);
typedef int32_t ta_map_int_fn(int32_t value, ta_position at, void *user);

/** `fn` of each cell of every band. */
TA_CHECKED ta_status ta_map_double(const ta_tile *tile, ta_map_double_fn *fn, void *user, ta_cell_type type,
                                   const ta_kernel_options *options, ta_tile **out, ta_error *err);
TA_CHECKED ta_status ta_map_int(const ta_tile *tile, ta_map_int_fn *fn, void *user, ta_cell_type type,
                                const ta_kernel_options *options, ta_tile **out, ta_error *err);

typedef void ta_foreach_double_fn(double value, ta_position at, void *user);
typedef void ta_foreach_int_fn(int32_t value, ta_position at, void *user);

/** Visits band by band, each in row order. Of the options, `pass_nodata` and `raw` apply. */
TA_CHECKED ta_status ta_foreach_double(const ta_tile *tile, ta_foreach_double_fn *fn, void *user,
                                       const ta_kernel_options *options, ta_error *err);
TA_CHECKED ta_status ta_foreach_int(const ta_tile *tile, ta_foreach_int_fn *fn, void *user,
                                    const ta_kernel_options *options, ta_error *err);

TA_END_DECLS
#endif

/* Focal operations on a window of a tile, which they work through in patches that fit the cache. */
#ifndef TA_ALGEBRA_FOCAL_H
#define TA_ALGEBRA_FOCAL_H

#include "algebra/apply.h"
#include "algebra/neighbourhood.h"

static inline ta_window ta_window_grow(ta_window window, int reach)
{
    return (ta_window){window.col - reach, window.row - reach, window.cols + 2 * reach,
                       window.rows + 2 * reach};
}

/* `window` as seen from the top left corner of `outer`. */
static inline ta_window ta_window_within(ta_window window, ta_window outer)
{
    return (ta_window){window.col - outer.col, window.row - outer.row, window.cols, window.rows};
}

/* The double view under `window`, row by row, with NoData past the tile's edge. True if any cell is NoData.
 */
bool ta_load_padded(const ta_tile *tile, const ta_loader *loader, ta_window window, double *values);

/* A storer for a band of the kernel's result. Add its counts to the kernel's when done. */
ta_status ta_kernel_storer(const ta_kernel *kernel, int band, ta_storer *out, ta_error *err);

/* The results for the cells under `window` of `tile`. */
ta_status ta_focal_window(const ta_tile *tile, ta_window window, const ta_neighbourhood *near,
                          ta_cell_type type, const ta_kernel_options *storing, ta_tile **out, ta_error *err);
/* The most that it allocates, beyond its result. */
size_t ta_focal_scratch_bytes(const ta_neighbourhood *near);

/* The two methods, in focal_fold.c and focal_order.c */

typedef struct {
    const ta_neighbourhood *near;
    int cols, rows;       /* of the results */
    const double *source; /* with the reach on every side */
    size_t pitch;         /* of the source's rows */
    bool has_nodata;
    double *results;
    void *scratch;
} ta_focal_patch;

size_t ta_fold_scratch_bytes(const ta_neighbourhood *near, int cols, int rows);
/* Returns how many results are undefined, such as a sum of both infinities. */
size_t ta_fold_patch(const ta_focal_patch *patch);

size_t ta_order_scratch_bytes(const ta_neighbourhood *near, int cols, int rows);
void ta_order_patch(const ta_focal_patch *patch);

/* The source's cells under a row of the results. */
static inline const double *ta_patch_centres(const ta_focal_patch *patch, int row)
{
    return patch->source + (size_t)(row + patch->near->reach) * patch->pitch + patch->near->reach;
}

#endif

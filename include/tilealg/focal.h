/*
 * Focal operations: each result cell depends on a window round the same cell of the input. They work band by
 * band, in the double view. A window skips NoData and is clipped at the raster's edge; one with no data gives
 * NoData. A cell's result depends on nothing outside its window, and not on where the window lies.
 *
 * A sum past the range of a double is infinite. The other rules are those of kernel.h. For layers, see
 * calc.h.
 */
#ifndef TILEALG_FOCAL_H
#define TILEALG_FOCAL_H

#include <tilealg/kernel.h>

TA_BEGIN_DECLS

#define TA_MAX_FOCAL_RADIUS 1024
#define TA_MAX_KERNEL_SIDE 255

typedef enum ta_focal_op {
    TA_FOCAL_SUM = 1,
    TA_FOCAL_MEAN,
    TA_FOCAL_MIN,
    TA_FOCAL_MAX,
    TA_FOCAL_STDDEV,   /* of the population: divided by n */
    TA_FOCAL_MEDIAN,   /* of an even count, the mean of the middle two */
    TA_FOCAL_MODE,     /* the smallest value wins a tie */
    TA_FOCAL_GAUSSIAN, /* the mean, with weights that fall off by `sigma` */
    TA_FOCAL_CONVOLVE  /* the sum, weighted by `kernel` turned half round */
} ta_focal_op;

/** Distances are in cells, between their centres. */
typedef enum ta_focal_shape {
    TA_SHAPE_SQUARE = 0, /* 2 * radius + 1 cells a side */
    TA_SHAPE_CIRCLE,
    TA_SHAPE_CROSS,   /* the centre's row and column */
    TA_SHAPE_ANNULUS, /* from `inner_radius` to `radius`, both included */
    TA_SHAPE_WEDGE    /* the centre, and the circle from `start_angle` to `end_angle` */
} ta_focal_shape;

/** "sum", "circle" and so on; NULL for a value outside the enum. The text is static. */
TA_API const char *ta_focal_op_name(ta_focal_op op);
TA_API const char *ta_focal_shape_name(ta_focal_shape shape);

/** A field that the operation or the shape has no use for must be zero. */
typedef struct ta_focal_options {
    size_t size;
    ta_focal_shape shape;
    double radius; /* whole for a square or a cross. Default: 1; for a Gaussian, 4 * sigma rounded */
    double inner_radius;
    double start_angle, end_angle; /* degrees, anticlockwise from the right */
    bool fill_nodata;              /* a NoData centre gets a result too, where it would stay NoData */

    double sigma; /* in cells */

    const double *kernel;         /* row by row. Cells of weight 0 are not in the window */
    int kernel_cols, kernel_rows; /* both odd */
    bool normalize;               /* divide by the sum of the weights that met valid cells */
} ta_focal_options;

/** `storing.into` must not overlap `tile`. */
TA_CHECKED ta_status ta_focal(const ta_tile *tile, ta_focal_op op, const ta_focal_options *options,
                              ta_cell_type type, const ta_kernel_options *storing, ta_tile **out,
                              ta_error *err);

TA_END_DECLS
#endif

/* A CRS is opaque to layers. Whoever makes one embeds this struct first, and supplies the operations. */
#ifndef TA_LAYER_CRS_H
#define TA_LAYER_CRS_H

#include <tilealg/flow.h>
#include <tilealg/grid.h>

typedef struct {
    bool geographic;
    double unit;       /* of x and y: in radians if geographic, and otherwise in metres */
    double semi_major; /* in metres; 0 for a local CRS, which has no ellipsoid */
    double flattening; /* 0 for a sphere */
} ta_crs_geometry;

/* From one CRS to another, for one thread at a time. It doesn't refer to them, so it may outlive both. */
typedef struct ta_transformer ta_transformer;

/*
 * All suit any thread. Where there are two CRSs, both have these operations. `get_geometry` and
 * `new_transformer` may take milliseconds, and a transformer some megabytes, so keep their results.
 */
typedef struct {
    bool (*equal)(const ta_crs *a, const ta_crs *b);
    ta_status (*get_geometry)(const ta_crs *crs, ta_crs_geometry *out, ta_error *err);

    /* `*out` is NULL on failure, whose message names both. */
    ta_status (*new_transformer)(const ta_crs *from, const ta_crs *to, ta_transformer **out, ta_error *err);
    /*
     * In place, with easting or longitude in `x` and in the CRS's own unit, as grids have them. A point that
     * has no image gets NaN in both. A point's result doesn't depend on the others, or on earlier calls.
     */
    void (*transform)(ta_transformer *transformer, double *x, double *y, size_t count);
    /* Accepts NULL. */
    void (*free_transformer)(ta_transformer *transformer);
} ta_crs_ops;

struct ta_crs {
    const ta_crs_ops *ops;
    const char *name;
    const ta_flow *flow; /* its owner */
};

#endif

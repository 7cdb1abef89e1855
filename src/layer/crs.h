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
    double turn;       /* of x round the globe, if geographic or cylindrical; otherwise 0 */
} ta_crs_geometry;

/* What a CRS says beside its geometry. Texts are empty where it doesn't say. */
typedef struct {
    char height_unit[64], height_datum[96]; /* of its vertical part */
    bool datum_is_nameless;
    int utm_hemisphere; /* 1 or -1 for WGS 84's zones; otherwise 0 */
} ta_crs_traits;

/* How well PROJ, with the files that it has, gets from one datum to another at some place. */
typedef struct {
    bool is_ballpark;      /* it takes the datums for one */
    double accuracy;       /* in metres, unless it is a ballpark; negative if it is not known */
    char missing_grid[96]; /* a file with which it would do better, or empty */
} ta_datum_shift;

/* From one CRS to another, for one thread at a time. It doesn't refer to them, so it may outlive both. */
typedef struct ta_transformer ta_transformer;

/*
 * They suit any thread. Where there are two CRSs, both have these operations. `new_transformer` and the first
 * `get_geometry` may take milliseconds, and a transformer some megabytes, so keep it.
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

    /* Quick where the CRS has a code and no vertical part, and after the first call. */
    ta_crs_traits (*get_traits)(const ta_crs *crs);
    /* The longitudes and latitudes that a projected CRS is made from. Only for the thread that builds. */
    ta_status (*get_base)(const ta_crs *crs, ta_flow *flow, const ta_crs **out, ta_error *err);
    /* At a point of `from`. It takes tens of milliseconds. */
    ta_status (*rate_shift)(const ta_crs *from, const ta_crs *to, double x, double y, ta_datum_shift *out,
                            ta_error *err);
    /* It lasts from run to run, and tells apart those that have one name. */
    uint64_t (*digest)(const ta_crs *crs);
} ta_crs_ops;

struct ta_crs {
    const ta_crs_ops *ops;
    const char *name;
    const ta_flow *flow; /* its owner */
};

#endif

/*
 * Features: polygons or points, with a CRS and attributes. A flow owns them, and they never change. The rules
 * for building, errors and threads are those of flow.h. docs/vectors.md has the rules of geometry.
 */
#ifndef TILEALG_VECTOR_H
#define TILEALG_VECTOR_H

#include <tilealg/regrid.h>
#include <tilealg/zonal.h>

TA_BEGIN_DECLS

typedef enum ta_geometry_kind {
    TA_GEOMETRY_ANY = 0, /* polygons if there are some, and otherwise points */
    TA_GEOMETRY_POLYGONS = 1,
    TA_GEOMETRY_POINTS = 2
} ta_geometry_kind;

/** An attribute. Just one of its three arrays is set, and has an item for each feature. */
typedef struct ta_field {
    size_t size;
    const char *name;
    const char *const *texts; /* UTF-8; NULL where there is no value */
    const int64_t *integers;
    const double *reals; /* NaN where there is no value */
    const bool *missing; /* true where there is no value. Optional in yours, and set in the library's */
} ta_field;

/**
 * Geometry as in GeoArrow and shapely.to_ragged_array(). A feature has parts, a part has rings, and a ring
 * has vertices. Each array of starts begins with 0, and has one more item, for the end. Without an array,
 * each feature has one part, or each part one ring.
 *
 * A part's first ring is its outline, and the others are holes. Rings may run either way, and need not repeat
 * their first vertex. The parts of points are single vertices, and a point with NaN is left out.
 */
typedef struct ta_feature_arrays {
    size_t size;
    ta_geometry_kind kind; /* default: polygons if there are `ring_starts` */
    size_t count;          /* of features */
    const double *xy;      /* easting or longitude, then northing or latitude, of each vertex */
    size_t vertex_count;
    const int64_t *feature_starts; /* among the parts */
    const int64_t *part_starts;    /* among the rings */
    const int64_t *ring_starts;    /* among the vertices */
    size_t part_count, ring_count; /* needed with `part_starts`, and with `ring_starts` */
    const ta_crs *crs;             /* default: that of any raster that they meet */
    const ta_field *const *fields;
    int field_count;
    const char *name; /* for messages */
} ta_feature_arrays;

/** Copies all of it. */
TA_API const ta_features *ta_features_new(ta_flow *flow, const ta_feature_arrays *arrays);

/** It may gain fields at its end. */
typedef struct ta_features_info {
    const char *name;      /* fit to be shown */
    ta_geometry_kind kind; /* never TA_GEOMETRY_ANY */
    size_t count;          /* with those that are empty */
    size_t vertex_count;
    const ta_crs *crs; /* NULL if unknown */
    ta_bounds bounds;  /* of the coordinates as they were given; all zero if there are none */
    const ta_field *const *fields;
    int field_count;
} ta_features_info;

/** The features own it. NULL for NULL. Any thread may call this and the next. */
TA_API const ta_features_info *ta_features_get_info(const ta_features *features);

/**
 * ta_layer_zonal() by polygons in any CRS, which may overlap. Each has a row for every scene and band: by
 * class, one whose class is NaN if it has no valid cell. Only the blocks under them are read, and no digit
 * depends on the size of tiles.
 */
TA_API const ta_zonal_table *ta_layer_zonal_polygons(ta_layer *values, const ta_features *polygons,
                                                     const ta_zonal_options *options);

/** By its name, or else by that in another letter case. A refusal lists the fields that there are. */
TA_CHECKED ta_status ta_features_field(const ta_features *features, const char *name, const ta_field **out,
                                       ta_error *err);

/**
 * The box round them in `crs`, or in their own for NULL, as a step of building. Longitudes take the shortest
 * way round, so they may pass 180. False after failing the flow, as it does if all are empty.
 */
TA_API bool ta_features_bounds(ta_flow *flow, const ta_features *features, const ta_crs *crs, ta_bounds *out);

/**
 * A grid that stands for that box in their own CRS, as the `area` of a series or to narrow a search. The flow
 * owns it. NULL, with no failure, for NULL and where only a raster could tell their place.
 */
TA_API const ta_grid *ta_features_bounding_grid(ta_flow *flow, const ta_features *features);

/**
 * The layer with NoData where a cell's centre is in no polygon, on the same grid. It reads only the part of
 * each tile that they reach. `storing` is that of the step that made `layer`, for its fill value and counts.
 * With NULL, raw integer bands widen to gain a marker.
 */
TA_API ta_layer *ta_layer_clip(ta_layer *layer, const ta_features *polygons,
                               const ta_kernel_options *storing);

typedef struct ta_burn_options {
    size_t size;
    const char *field;   /* of numbers; a polygon with no value gives NoData. Default: 1 for all */
    bool nodata_outside; /* default: 0 there */
} ta_burn_options;

/** One band, where each cell has the value of the last polygon that holds its centre. */
TA_API ta_layer *ta_layer_burn(ta_flow *flow, const ta_features *polygons, const ta_grid *grid,
                               const ta_burn_options *options);

/** Valid during the call. It may gain fields at its end. */
typedef struct ta_sample {
    size_t feature;
    double x, y;          /* as they were given; NaN for an empty feature */
    bool inside;          /* the grid */
    const double *values; /* the double view of each band, scene after scene; NaN for NoData, and outside */
} ta_sample;

typedef ta_status ta_sample_fn(const ta_sample *sample, void *user, ta_error *err);

/**
 * Has the next ta_flow_run() call `fn`, on its own thread, for each point and each empty feature, in order.
 * The method is nearest or bilinear, which spares classes. Only the blocks under the points are read: once,
 * unless their values would take a quarter of the memory limit. On a cluster it is a sink of the kind
 * TA_SINK_OUTPUT.
 */
TA_API void ta_layer_sample_features(ta_layer *layer, const ta_features *points, ta_resampling resampling,
                                     ta_sample_fn *fn, void *user);

#if TA_HAS_GEOTIFF
typedef struct ta_features_options {
    size_t size;
    ta_geometry_kind kind; /* a file with none of this kind is refused, unless all its features are empty */
    const char *layer;     /* default: the only one that has geometry */
    const ta_crs *crs;     /* replaces the file's */
    /** The only fields to keep, up to a NULL. The file must have them. Default: all. */
    const char *const *fields;
    const ta_crs *fallback_crs; /* for a file that has none, or whose coordinates cannot be in its own */
} ta_features_options;

/**
 * Reads all of a file or URL, which may end in :LAYER. GeoJSON needs no plug-in; other formats need `plugin`
 * in the flow's options. Features keep their order.
 */
TA_API const ta_features *ta_features_open(ta_flow *flow, const char *source,
                                           const ta_features_options *options);
#endif

TA_END_DECLS
#endif

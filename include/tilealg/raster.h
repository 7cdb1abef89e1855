/*
 * Raster files of any format as sources of a flow. The rules for building, errors, ownership and threads are
 * those of flow.h. Present where TA_HAS_GEOTIFF is 1.
 */
#ifndef TILEALG_RASTER_H
#define TILEALG_RASTER_H

#include <tilealg/layer.h>

TA_BEGIN_DECLS

typedef struct ta_raster_options {
    size_t size;
    const char *nodata; /* a marker in place of the file's: a number, "nan" or "none"; masks still apply */
    bool raw;           /* ignore the file's scale and offset */
    int image;          /* of a file with several, from 0 */
    int overview;       /* from 1 for the largest; default: full resolution */

    /**
     * For a file that has no path, and so no sidecars, set `length` and either `bytes` or `read`. Keep what
     * they use alive and unchanged while the flow lasts.
     */
    uint64_t length;
    const void *bytes;
    /** Fills all of `buffer`, from a range within `length`. Called on several threads at once. */
    ta_status (*read)(uint64_t offset, void *buffer, size_t count, void *user, ta_error *err);
    void *user;

    const ta_crs *crs;    /* in place of the file's; the cells are not moved */
    const char *variable; /* of a netCDF, Zarr, HDF or GRIB file; not needed if it has only one */
} ta_raster_options;

/**
 * A layer of all the bands of a raster, whose first bytes tell its format. `name` is its path, its URL
 * (see remote.h) or, with `bytes` or `read`, only for messages. Reads the header and sidecars now, and cells
 * when the flow runs, which fails if the file has changed since. An unchanged file that the flow, or one
 * round it, has opened with the same name and options is not read again. Formats other than TIFF, and folders
 * such as Zarr's, need `plugin` in the flow's options.
 */
TA_API ta_layer *ta_raster_open(ta_flow *flow, const char *name, const ta_raster_options *options);

/**
 * Starts to open a URL that is about to be asked for, and doesn't wait: call it for all, and then open each.
 * `source` may end in :BAND. It ignores NULL, local paths and repeats, and leaves errors to the opening.
 */
TA_API void ta_raster_open_ahead(ta_flow *flow, const char *source);

/** What says which of a file's cells are valid. NaN never is. */
typedef enum ta_validity {
    TA_VALIDITY_ALL = 0,
    TA_VALIDITY_MARKER = 1,       /* each band's NoData value */
    TA_VALIDITY_MASK = 2,         /* a mask in the file, or in a .msk file */
    TA_VALIDITY_ALPHA = 3,        /* the last band, which is itself all valid */
    TA_VALIDITY_NODATA_VALUES = 4 /* a cell is NoData where every band has its own NoData value */
} ta_validity;

typedef struct ta_metadata_item {
    const char *name, *value;
} ta_metadata_item;

/** How a raster is stored. The flow owns what the pointers lead to. */
typedef struct ta_raster_info {
    size_t size;
    const char *format; /* "TIFF", "BigTIFF", "JPEG 2000", or the name of GDAL's driver */
    const char *codec;  /* "none", "deflate", "zstd", "lzw", "jpeg" ... or "unknown" */
    int predictor;      /* 1 none, 2 integer, 3 floating point */
    int bits;           /* in a stored sample */
    int block_cols, block_rows;
    bool tiled;  /* or else in strips */
    bool planar; /* a block holds one band of several */
    bool cog;    /* cloud-optimised, as the file declares */
    int image_count;
    int overview_count;          /* in the file or, if it has none, in a sidecar */
    const char *overview_method; /* how the file says that they were made, such as "AVERAGE"; or NULL */
    ta_validity validity;
    int metadata_count;
    const ta_metadata_item *metadata; /* the dataset's; of two with one name, the later holds */
    const char *variable;             /* the one that was opened, or NULL */
} ta_raster_info;

/**
 * The items of a band that is a step of a time axis, in the terms of the CF conventions: a number, a text
 * such as "days since 1950-01-01", and the calendar if the file names one.
 */
#define TA_TIME_VALUE_ITEM "TIME_VALUE"
#define TA_TIME_UNITS_ITEM "TIME_UNITS"
#define TA_TIME_CALENDAR_ITEM "TIME_CALENDAR"

/** Set `out->size` first. Fails unless `layer` comes straight from a file. */
TA_CHECKED ta_status ta_raster_get_info(const ta_layer *layer, ta_raster_info *out, ta_error *err);

typedef struct ta_traffic {
    uint64_t requests; /* each retry and redirect too */
    uint64_t retries;
    uint64_t received, sent; /* bytes of bodies */
} ta_traffic;

/** What a flow and all its scopes have asked of the network so far, in this process. Zeros for NULL. */
TA_API ta_traffic ta_flow_traffic(const ta_flow *flow);

/** The flow owns all of it. It may gain fields at its end. */
typedef struct ta_fetched {
    const char *bytes; /* with a NUL after them */
    size_t byte_count;
    const char *url; /* after any redirects, as the base of its links. It may hold secrets */
} ta_fetched;

/** A whole document of up to 64 MiB, such as a table of scenes, as a step of building. See remote.h. */
TA_API const ta_fetched *ta_flow_fetch(ta_flow *flow, const char *url);

TA_END_DECLS
#endif

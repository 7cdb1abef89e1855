/*
 * GeoTIFF files as sources and sinks of a flow. The rules for building, errors, ownership and threads are
 * those of flow.h. Present where TA_HAS_GEOTIFF is 1.
 */
#ifndef TILEALG_GEOTIFF_H
#define TILEALG_GEOTIFF_H

#include <tilealg/crs.h>
#include <tilealg/raster.h>

TA_BEGIN_DECLS

/** The metadata item that dates a file, as "2019-12-01". */
#define TA_DATE_ITEM "TILEALG_DATE"

/* Reading */

typedef struct ta_geotiff_read_options {
    size_t size;
    const char *nodata; /* a marker in place of the file's: a number, "nan" or "none"; masks still apply */
    bool raw;           /* ignore the file's scale and offset */
    int image;          /* of a file with several, from 0 */
    int overview;       /* from 1 for the largest; default: full resolution */
} ta_geotiff_read_options;

/**
 * A layer of all the file's bands. Reads the header and sidecars now, and cells when the flow runs, which
 * fails if the file has changed since.
 */
TA_API ta_layer *ta_geotiff_read(ta_flow *flow, const char *path, const ta_geotiff_read_options *options);

/** A file that has no path. Set `bytes` or `read`, and keep what they use alive and unchanged. */
typedef struct ta_geotiff_input {
    size_t size;
    const char *name; /* for messages; may be NULL */
    uint64_t length;
    const void *bytes;
    /** Fills all of `buffer`, from a range within `length`. Called on several threads at once. */
    ta_status (*read)(uint64_t offset, void *buffer, size_t count, void *user, ta_error *err);
    void *user;
} ta_geotiff_input;

/** ta_geotiff_read() from memory or through a function, with no sidecars. */
TA_API ta_layer *ta_geotiff_read_from(ta_flow *flow, const ta_geotiff_input *input,
                                      const ta_geotiff_read_options *options);

/** How a file is stored. The flow owns what the pointers lead to. */
typedef struct ta_geotiff_info {
    size_t size;
    const char *codec; /* "none", "deflate", "zstd", "lzw", "jpeg" ... */
    int predictor;     /* 1 none, 2 integer, 3 floating point */
    int bits;          /* in a stored sample */
    int block_cols, block_rows;
    bool tiled, planar, bigtiff;
    bool cog; /* the file declares a cloud-optimised layout */
    int image_count, overview_count;
    ta_validity validity;
    int metadata_count;
    const ta_metadata_item *metadata; /* the dataset's; of two with one name, the later holds */
} ta_geotiff_info;

/** Set `out->size` first. Fails unless `layer` comes straight from a GeoTIFF. */
TA_CHECKED ta_status ta_geotiff_get_info(const ta_layer *layer, ta_geotiff_info *out, ta_error *err);

/* Writing */

typedef enum ta_codec {
    TA_CODEC_DEFLATE = 0,
    TA_CODEC_ZSTD = 1,
    TA_CODEC_LZW = 2,
    TA_CODEC_NONE = 3
} ta_codec;

/** How a cell of an overview comes from the four under it. Average and mode skip NoData. */
typedef enum ta_overview_method {
    TA_OVERVIEW_AUTO = 0, /* nearest for angles; mode for classes, bool, quality and palettes; else average */
    TA_OVERVIEW_AVERAGE = 1,
    TA_OVERVIEW_MODE = 2,
    TA_OVERVIEW_NEAREST = 3
} ta_overview_method;

typedef struct ta_geotiff_write_options {
    size_t size;
    ta_codec codec;
    int level; /* deflate 1 to 12, zstd 1 to 22; default: a fast one */
    bool cog;  /* cloud-optimised layout, with overviews down to one tile */
    ta_overview_method overview_method;
    bool bigtiff;       /* always; by default, only where the file could pass 4 GiB */
    bool keep_existing; /* fail if `path` exists, now or when the file is complete; default: replace it */
    int metadata_count;
    const ta_metadata_item *metadata; /* UTF-8 text, which GDAL shows as the dataset's metadata */
    bool sparse; /* leave out tiles that are all NoData: GDAL reads such a file, but not every program does */
} ta_geotiff_write_options;

/**
 * Has the next ta_flow_run() write a layer of one scene, in 512-cell tiles, with its place, NoData,
 * scaling, RPCs and labels; those that TIFF has no tags for go in PATH.aux.xml. Floats have no palette.
 * Bands of different types are stored as their union, and bool as uint8.
 * The file appears under its name only when the run has succeeded (see outputs.h), and has the same bytes at
 * any thread count.
 */
TA_API void ta_geotiff_write(ta_layer *layer, const char *path, const ta_geotiff_write_options *options);

/** The same with a file for each band, at `paths`, which must differ. Neighbours of one type share a pass. */
TA_API void ta_geotiff_write_bands(ta_layer *layer, const char *const *paths,
                                   const ta_geotiff_write_options *options);

/**
 * The same with a file for each scene, at as many different `paths`. Each records its scene's date as
 * TA_DATE_ITEM. They are written in one pass, so what the scenes share is read once. Only where they would
 * take more than a third of the process's limit on open files are there several.
 */
TA_API void ta_geotiff_write_scenes(ta_layer *layer, const char *const *paths,
                                    const ta_geotiff_write_options *options);

/**
 * Fails with TA_ERR_UNSUPPORTED for a CRS that GDAL would not read back from a GeoTIFF, as ta_geotiff_write()
 * does. Accepts NULL, and suits any thread.
 */
TA_CHECKED ta_status ta_geotiff_check_crs(const ta_crs *crs, ta_error *err);

TA_END_DECLS
#endif

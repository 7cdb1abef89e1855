/*
 * GeoTIFF files as sources and sinks of a flow. The rules for building, errors, ownership and threads are
 * those of flow.h. Present where TA_HAS_GEOTIFF is 1.
 */
#ifndef TILEALG_GEOTIFF_H
#define TILEALG_GEOTIFF_H

#include <tilealg/layer.h>

TA_BEGIN_DECLS

typedef struct ta_geotiff_read_options {
    size_t size;
    const char *nodata; /* a marker in place of the file's: a number, "nan" or "none" */
    bool raw;           /* ignore the file's scale and offset */
} ta_geotiff_read_options;

/** A layer of all the file's bands. Reads the header now, and cells when the flow runs. */
TA_API ta_layer *ta_geotiff_read(ta_flow *flow, const char *path, const ta_geotiff_read_options *options);

typedef enum ta_codec {
    TA_CODEC_DEFLATE = 0,
    TA_CODEC_ZSTD = 1,
    TA_CODEC_LZW = 2,
    TA_CODEC_NONE = 3
} ta_codec;

typedef struct ta_metadata_item {
    const char *name, *value;
} ta_metadata_item;

typedef struct ta_geotiff_write_options {
    size_t size;
    ta_codec codec;
    int level;          /* deflate 1 to 12, zstd 1 to 22; default: a fast one */
    bool keep_existing; /* fail if `path` exists, where the default is to replace it */
    int metadata_count;
    const ta_metadata_item *metadata; /* UTF-8 text, which GDAL shows as the dataset's metadata */
} ta_geotiff_write_options;

/**
 * Has the next ta_flow_run() write a layer of one scene, in 512-cell tiles, with its place, NoData,
 * scaling and band names. Bands of different types are stored as their union, and bool as uint8.
 * The file appears under its name only when complete, and has the same bytes at any thread count.
 */
TA_API void ta_geotiff_write(ta_layer *layer, const char *path, const ta_geotiff_write_options *options);

/** The CRS with this EPSG code, for a grid of your own. */
TA_API const ta_crs *ta_crs_from_epsg(ta_flow *flow, int code);

TA_END_DECLS
#endif

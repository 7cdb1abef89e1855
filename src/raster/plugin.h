/*
 * All that libtilealg and its GDAL plug-in know of each other. The plug-in imports no symbol of the library,
 * so it serves shared and static builds alike. Raise the version with any change to what is here.
 */
#ifndef TA_RASTER_PLUGIN_H
#define TA_RASTER_PLUGIN_H

#include <tilealg/raster.h>

#include "base/medium.h"
#include "raster/feature_sink.h"

enum { TA_PLUGIN_VERSION = 3 };
#define TA_PLUGIN_SYMBOL "tilealg_plugin" /* a ta_plugin */

/* The open datasets and caches of a flow and its scopes. Any thread may use it, and its files. */
typedef struct ta_plugin_session ta_plugin_session;
typedef struct ta_plugin_file ta_plugin_file;

/* What to open, and how to reach what it names. The functions run on threads that call the plug-in. */
typedef struct {
    const char *name; /* for messages, and for its extension */
    const char *path; /* absolute, of a file or folder, or one of GDAL's virtual paths; or else NULL */
    ta_medium bytes;  /* without a path */
    bool is_remote;   /* `name` is then the URL from which its links start */

    void *user;
    ta_status (*allow_url)(void *user, const char *url, ta_error *err);
    ta_status (*open_url)(void *user, const char *url, ta_medium *out, ta_error *err);
    void (*close_url)(ta_medium *opened);
    /* Told, while opening, of each other local file, folder or virtual path that it takes cells from. */
    ta_status (*note_file)(void *user, const char *path, ta_error *err);

    bool is_indexed; /* the small reads of `bytes` are in memory already, and larger ones would not be */
} ta_plugin_source;

/* The full image, or an overview. */
typedef struct {
    int cols, rows;
    int block_cols, block_rows; /* windows that are cheap to read */
    int mask_bands;             /* 0, 1 or as many as it has bands */
    size_t decoder_bytes;
} ta_plugin_level;

/* The file owns all that it points to. */
typedef struct {
    ta_raster_info info; /* the format, codec, bits, variable and metadata */
    bool has_variables;
    ta_grid grid;        /* without its CRS */
    const char *wkt;     /* or NULL */
    bool is_in_degrees;  /* its axes say that they are longitude and latitude */
    bool has_point_axes; /* arrays of coordinates place its cells, and no transform can */
    const ta_rpc *rpc;   /* or NULL */
    ta_storage storage;  /* one that holds every band */
    int band_count;
    ta_band_info *bands; /* these three are as in ta_description */
    const char **nodata;
    bool last_is_alpha;
    bool interleaved; /* its bands are decoded together */
    bool sequential;  /* its rows are cheap only in order */
    int level_count;
    const ta_plugin_level *levels;
} ta_plugin_raster;

/* A block, into rows that are `row_bytes` apart. */
typedef struct {
    int level;
    bool of_mask;
    int first_band, band_count; /* interleaved */
    ta_window window;
    void *cells;
    size_t row_bytes;
    const ta_medium *bytes; /* in place of those of a source that is indexed, or NULL */
} ta_plugin_block;

/* `err` is never NULL, and messages don't name the source. */
typedef struct {
    int version; /* always first */
    ta_status (*new_session)(size_t memory, int threads, ta_plugin_session **out, ta_error *err);
    /* After its files are closed. */
    void (*free_session)(ta_plugin_session *session);
    /* Of a file of any kind. Accepts NULL. */
    void (*close)(ta_plugin_file *file);

    /* With no failure and no file, GDAL doesn't know the format. A file that has no variables ignores one. */
    ta_status (*open_raster)(ta_plugin_session *session, const ta_plugin_source *source, const char *variable,
                             ta_plugin_file **file, ta_plugin_raster *out, ta_error *err);
    ta_status (*read_block)(ta_plugin_file *file, const ta_plugin_block *block, ta_error *err);

    /* All of one layer, or of the only one for NULL. */
    ta_status (*read_features)(ta_plugin_session *session, const ta_plugin_source *source, const char *layer,
                               const ta_feature_sink *sink, ta_error *err);
} ta_plugin;

#endif

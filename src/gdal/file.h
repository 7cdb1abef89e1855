/* A file that the plug-in has opened. Only its streams and its atomics change once it is described. */
#ifndef TA_GDAL_FILE_H
#define TA_GDAL_FILE_H

#include <pthread.h>
#include <stdatomic.h>

#include <gdal.h>

#include "base/memory.h"
#include "gdal/formats.h"
#include "raster/plugin.h"

enum { TA_MOST_AXES = 8, TA_MOST_MISSING = 16 };

/* How a netCDF or Zarr variable makes bands: one for each step of its other axes, the last fastest. */
typedef struct {
    int count, x, y;
    size_t sizes[TA_MOST_AXES], chunks[TA_MOST_AXES];
    int deep;   /* the other axis along which chunks are longest, or -1 if they hold one step */
    int along;  /* that one, or else that of time, or -1: a slab's steps */
    bool rises; /* its rows run northwards, and so are read from the last */
} ta_axes;

/* Which of a variable's stored values are data. The others become `fill`. */
typedef struct {
    bool blanks; /* any that are not `fill` already */
    bool sets_nodata, is_signed_byte;
    double fill, lowest, highest, missing[TA_MOST_MISSING];
    int missing_count;
} ta_valid_values;

/* What a VRT's sources are like. */
typedef struct {
    int block_cols, block_rows; /* of the first, or 0 */
    bool share_bands;
} ta_vrt_hints;

struct ta_plugin_file {
    ta_plugin_session *session;
    ta_plugin_source source;
    ta_arena arena;
    uint64_t serial; /* no other in the process has it */

    const char *root; /* what GDAL opens */
    size_t held;      /* the size of the copy of it in memory, if there is one */
    const char *driver;
    ta_format_traits traits;
    ta_vrt_hints hints;

    char **parts;  /* the datasets, or arrays, whose bands it has */
    bool by_array; /* they are arrays, with these axes */
    ta_axes axes;
    ta_valid_values validity;
    int *band_numbers; /* in the one part, or NULL for all in order */
    GDALDataType type;
    bool one_handle;      /* more would gain nothing */
    size_t handle_bytes;  /* about what an idle one keeps */
    atomic_int last_band; /* that was read, from 1 */
    atomic_bool is_read_in_order;

    pthread_mutex_t lock; /* of the list */
    struct ta_stream **streams;
    size_t stream_count, stream_capacity;
};

/* These give NULL when out of memory, and then `arena.failed` is set. */
static inline void *ta_file_alloc(ta_plugin_file *file, size_t count, size_t size)
{
    return ta_arena_alloc(&file->arena, count, size, NULL);
}

__attribute__((format(printf, 2, 3))) static inline char *ta_file_format(ta_plugin_file *file,
                                                                         const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = ta_arena_vformat(&file->arena, NULL, format, args);
    va_end(args);
    return text;
}

/* NULL for NULL and for an empty text. */
static inline const char *ta_file_text(ta_plugin_file *file, const char *text)
{
    return text && *text ? ta_file_format(file, "%s", text) : NULL;
}

#endif

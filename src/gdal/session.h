/* A session's handles. GDAL's datasets suit one thread at a time, so a file has a handle for each reader. */
#ifndef TA_GDAL_SESSION_H
#define TA_GDAL_SESSION_H

#include "gdal/file.h"
#include "gdal/guard.h"
#include "gdal/slabs.h"

/* Either may be NULL. */
typedef struct {
    GDALDatasetH dataset;
    GDALMDArrayH array;
} ta_gdal_part;

typedef struct ta_handle {
    struct ta_handle *older;
    ta_plugin_file *file;
    ta_guard *guard;
    bool is_busy;
    ta_gdal_part *parts; /* one for each of the file's, once they are open */
    int part_count;
    int64_t cached; /* about the bytes that it has left in GDAL's cache of blocks */
} ta_handle;

struct ta_plugin_session {
    size_t memory;      /* the flow's limit */
    atomic_size_t held; /* by copies of files */
    ta_slabs slabs;

    pthread_mutex_t lock;
    pthread_cond_t returned;
    ta_handle *handles; /* from the latest used */
    ta_guard **idle_guards;
    size_t idle_count, idle_capacity;
};

ta_status ta_session_new(size_t memory, int threads, ta_plugin_session **out, ta_error *err);
void ta_session_free(ta_plugin_session *session);

/* Calls `work` on a guard, with a handle that may not have opened its parts yet. A failure closes it. */
typedef ta_status ta_handle_fn(ta_handle *handle, void *argument, ta_error *err);
ta_status ta_with_handle(ta_plugin_file *file, ta_handle_fn *work, void *argument, ta_error *err);
/* When none is in use. */
void ta_close_handles(ta_plugin_file *file);

/* For such work. `first` may be NULL, or is the first part's dataset, which the handle takes over. */
ta_status ta_open_parts(ta_handle *handle, GDALDatasetH first, ta_error *err);
void ta_close_parts(ta_handle *handle);
/* With only the file's own driver, unless `name` is a subdataset's. */
ta_status ta_open_dataset(const ta_plugin_file *file, const char *name, unsigned kind, GDALDatasetH *out,
                          ta_error *err);
/* Counted from 0 among the file's. */
GDALRasterBandH ta_band_of(const ta_handle *handle, int band);

#endif

/*
 * A chunk of a netCDF or Zarr variable may hold many steps of time, which are bands. A slab is a block of all
 * those bands, kept until each has been taken, so that the chunk is decoded once. Any thread may use them.
 */
#ifndef TA_GDAL_SLABS_H
#define TA_GDAL_SLABS_H

#include <pthread.h>

#include "raster/plugin.h"

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t filled;
    struct ta_slab *latest;
    size_t limit, bytes;
} ta_slabs;

void ta_slabs_init(ta_slabs *slabs, size_t flow_memory);
/* Reads a block of a file that is read by array. */
ta_status ta_read_array_block(ta_plugin_file *file, const ta_plugin_block *block, ta_error *err);
void ta_drop_slabs(const ta_plugin_file *file);

#endif

/*
 * A chunk of a netCDF or Zarr variable may hold many steps of time, which are bands. A slab is a block of all
 * those bands, kept until each has been taken, so that the chunk is decoded once. Any thread may use them.
 *
 * A grid of one tile keeps only one worker busy. If its steps are taken in order, a thread of the session
 * fills the next slab meanwhile, whatever the chunks are like.
 */
#ifndef TA_GDAL_SLABS_H
#define TA_GDAL_SLABS_H

#include <pthread.h>
#include <stdatomic.h>

#include "raster/plugin.h"

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct ta_slab *latest;
    size_t limit, bytes;
    int threads;             /* the flow's */
    atomic_bool reads_steps; /* several of one file have been wanted */
    pthread_t filler;
    bool has_filler, is_ending;
} ta_slabs;

void ta_slabs_init(ta_slabs *slabs, size_t flow_memory, int threads);
void ta_slabs_end(ta_slabs *slabs);
/* Reads a block of a file that is read by array. */
ta_status ta_read_array_block(ta_plugin_file *file, const ta_plugin_block *block, ta_error *err);
/* Once no block of it is being read, and before its handles are closed. */
void ta_drop_slabs(const ta_plugin_file *file);

#endif

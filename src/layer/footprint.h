/*
 * Footprints: what reading a window will read in turn. Tracing follows the same way through the steps as
 * reading does, but computes nothing. At a source it names each block, once for every read that meets it.
 * That alone says what memory a job needs, and how long a decoded block is worth keeping.
 */
#ifndef TA_LAYER_FOOTPRINT_H
#define TA_LAYER_FOOTPRINT_H

#include <tilealg/layer.h>

#include "base/medium.h"
#include "layer/batches.h"

/* One read. It may be a little larger than the real one, but never smaller. */
typedef struct {
    ta_window window;
    int scene;
} ta_footprint;

/* It has no padding, so its bytes can be hashed. */
typedef struct {
    uint64_t source; /* from ta_flow_new_id() */
    int32_t plane, col;
    int64_t row;
} ta_block_key;

/* A range of a remote file. */
typedef struct {
    const struct ta_transport *transport;
    const void *file;
    uint64_t file_id; /* from ta_flow_new_id() */
    ta_span span;
} ta_remote_bytes;

/* How such ranges are got. Any thread may call these. */
typedef struct ta_transport {
    ta_status (*start)(const ta_remote_bytes *range, void *buffer, void **request, ta_error *err);
    bool (*is_done)(const void *request);
    /* Gives TA_ERR_CANCELLED, and leaves it running, once `stops` is true. That is asked as any request ends.
     */
    ta_status (*wait)(void *request, bool (*stops)(const void *user), const void *user, ta_error *err);
    /* Gives it up if it is not done. */
    void (*end)(void *request);
    /* Puts a traced block in the cache, if it is expected there and has room. A failure is left for its turn.
     */
    void (*decode_early)(const ta_task *task, const void *image, ta_block_key key);
    /* What the flow's open files hold in memory, such as their headers. */
    size_t (*kept_bytes)(const ta_flow *flow);
} ta_transport;

typedef struct {
    ta_block_key key;
    size_t bytes;    /* once decoded */
    int top, bottom; /* the rows of it that are read, from its first; `bottom` is past the last */
    /* If blocks of this plane can only be decoded in order: the bytes of their decoder, and the file's name.
     */
    size_t stream_bytes;
    const char *stream_name;
    ta_remote_bytes remote; /* where it is stored; no bytes if it takes no request */
    const void *image;      /* for the source to know it by */
} ta_traced_block;

typedef struct ta_tracer {
    void (*block)(struct ta_tracer *tracer, const ta_traced_block *block); /* NULL if blocks don't matter */
    ta_scene_batches batches;
    void (*step)(struct ta_tracer *tracer, const ta_layer *layer, ta_window window); /* optional: each read */
} ta_tracer;

/* These return the most bytes of tiles and buffers that the read holds at once, cached blocks apart. */

size_t ta_layer_trace(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer);
/* For a step that holds a tile of every input at once. */
size_t ta_trace_inputs(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer);
/* For one that reads every scene of `layer`, one at a time. */
size_t ta_trace_scenes(const ta_layer *layer, ta_window window, ta_tracer *tracer);

static inline size_t ta_window_cells(ta_window window)
{
    return (size_t)window.cols * (size_t)window.rows;
}

#endif

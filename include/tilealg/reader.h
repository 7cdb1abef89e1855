/*
 * Readers: any window of a layer, outside a run, for services and bindings.
 *
 * Any number of threads may read through one reader at once. Each call computes on its own thread, and holds
 * one of the flow's worker indices meanwhile, so calls beyond ta_flow_threads() wait their turn. A failure,
 * or cancelling, belongs to the call, and harms neither the reader nor the flow.
 *
 * A service opens its files once, in a flow, and makes one reader. For each request it makes a scope of that
 * flow (ta_flow_new_scope()), builds there on borrowed layers, reads, and frees the scope.
 */
#ifndef TILEALG_READER_H
#define TILEALG_READER_H

#include <tilealg/layer.h>

TA_BEGIN_DECLS

typedef struct ta_reader ta_reader;

typedef struct ta_reader_options {
    size_t size;
    /** Bytes of decoded blocks to keep between calls. Default: 256 MiB, or half the flow's memory if less. */
    size_t cache;
} ta_reader_options;

/** A reader for the layers of `flow` and its scopes. Free it before the flow, once no call is using it. */
TA_CHECKED ta_status ta_reader_new(const ta_flow *flow, const ta_reader_options *options, ta_reader **out,
                                   ta_error *err);
/** Accepts NULL. */
TA_API void ta_reader_free(ta_reader *reader);

typedef struct ta_read_options {
    size_t size;
    int scene;
    /**
     * Write here in place of a new tile; `out` may then be NULL. It must be writable, with the window's size
     * and the layer's cell types and scaling. After a failure its cells are unspecified.
     */
    ta_tile *into;
    /** Asked now and then, on the calling thread. Once it says true, the call ends with TA_ERR_CANCELLED. */
    bool (*cancelled)(void *user);
    void *user;
} ta_read_options;

/**
 * The cells under `window`, which must lie inside the layer's grid, with NoData where the layer has no tile.
 * They are the cells that a run gives. `*out` is yours to release, may outlive the reader and the flow as
 * long as any memory that your own sources wrap does, and is NULL on failure.
 *
 * Fails with the first error of the layer's flow if it has one, and once that flow is cancelled. A NULL
 * `layer` is TA_ERR_ARGUMENT: ask ta_flow_check() why it could not be built.
 */
TA_CHECKED ta_status ta_reader_read(ta_reader *reader, const ta_layer *layer, ta_window window,
                                    const ta_read_options *options, ta_tile **out, ta_error *err);

TA_END_DECLS
#endif

/* A reader holds all that changes while layers are read. Sources find it through their task. */
#ifndef TA_LAYER_READER_H
#define TA_LAYER_READER_H

#include <tilealg/reader.h>

#include "layer/fetcher.h"
#include "layer/layer.h"

/* What the sources that decode blocks keep in a reader. Theirs starts with this. */
typedef struct ta_decoders {
    void (*destroy)(struct ta_decoders *decoders);
} ta_decoders;

struct ta_reader {
    const ta_flow *flow;
    ta_block_cache cache;
    _Atomic(ta_decoders *) decoders; /* NULL until a source needs them */
    _Atomic(ta_fetcher *) fetcher;   /* the flow's; NULL until a remote source needs it */
    int traversals;                  /* that are using it, if it is a flow's own */
};

/* The context of a task that reads. */
typedef struct {
    ta_reader *reader;
    const ta_expected *expected; /* NULL outside a traversal */
    ta_wishes *wishes;           /* of the window in hand; NULL unless it may be remote */
    ta_scene_batches *batches;
} ta_reading;

static inline const ta_reading *ta_reading_of(const ta_task *task)
{
    return ta_task_context(task);
}

/* The one that all the flow's traversals share, which it owns. NULL after failing it. */
ta_reader *ta_flow_reader(ta_flow *flow);
/* NULL if there is no memory for it. */
ta_fetcher *ta_reader_fetcher(ta_reader *reader, ta_error *err);
/* Frees its blocks and decoders. No task may be using it. */
void ta_reader_rest(ta_reader *reader);

/* Refuses a job that needs `bytes` for one window. */
ta_status ta_refuse_window(const ta_flow *flow, size_t bytes, ta_error *err);

#endif

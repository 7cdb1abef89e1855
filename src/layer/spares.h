/*
 * A small area of many remote scenes has fewer stops than the flow has threads, and most of its work is
 * decoding. The spare threads then decode a stop's blocks from the last, while its worker reads from the
 * first.
 */
#ifndef TA_LAYER_SPARES_H
#define TA_LAYER_SPARES_H

#include <stdatomic.h>

#include "layer/reader.h"

enum { TA_MOST_SPARES = 7 };

typedef struct {
    const ta_task *task; /* the worker's, whose reading has wishes */
    const ta_transport *transport;
    pthread_t threads[TA_MOST_SPARES];
    int count;
    atomic_bool is_over;
} ta_spares;

/* It must not move until they are joined. The result is the same if none can start. */
void ta_spares_start(ta_spares *spares, const ta_task *task, const ta_transport *transport, int count);
/* Before the wishes are dropped. Accepts a zeroed one. */
void ta_spares_join(ta_spares *spares);

#endif

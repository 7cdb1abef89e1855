/* What a flow and all its scopes have in common. Any thread may use it. */
#ifndef TA_FLOW_SHARED_H
#define TA_FLOW_SHARED_H

#include "flow/flow.h"

typedef struct ta_shared ta_shared;

/* NULL when out of memory. */
ta_shared *ta_shared_new(int threads, ta_error *err);
void ta_shared_free(ta_shared *shared);

/* A task holds a worker index while it runs. This gives the lowest that is free, waiting in line for one. */
int ta_take_worker_index(const ta_flow *flow);
/* The same, or -1 where that would wait. */
int ta_try_worker_index(const ta_flow *flow);
void ta_return_worker_index(const ta_flow *flow, int index);

#endif

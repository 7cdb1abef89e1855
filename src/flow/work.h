/* For sinks that decide, once their turn has come, what there is to compute. */
#ifndef TA_FLOW_WORK_H
#define TA_FLOW_WORK_H

#include "flow/flow.h"

/*
 * Has the next ta_flow_run() call `work` on its own thread, in its turn among the sinks and in every process
 * of a cluster. It may build, call ta_write_now(), and run scopes.
 */
void ta_flow_add_work(ta_flow *flow, ta_status (*work)(void *user, ta_error *err), void *user);

/*
 * For a source whose `read` runs a scope, on all the threads. Its partitions are read one at a time, on the
 * running thread, and their tasks have no worker index. Passes NULL through.
 */
ta_collection *ta_running_scopes(ta_collection *source);

/* Whether it is the driver or a worker of a cluster. */
bool ta_flow_is_on_cluster(const ta_flow *flow);
/* Tells the flow's `progress` function, if it has one. */
void ta_flow_progress(const ta_flow *flow, uint64_t done, uint64_t total);

#endif

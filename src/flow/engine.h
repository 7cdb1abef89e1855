/* What the library's own sources know of a cluster and tell it, beside cluster.h. */
#ifndef TA_FLOW_ENGINE_H
#define TA_FLOW_ENGINE_H

#include "flow/flow.h"

/* Whether workers will wait for what it gives ta_flow_agree(). False on the pool. */
bool ta_flow_is_driver(const ta_flow *flow);

/* After work that workers won't repeat, so that it doesn't make their tasks seem slow to start. */
void ta_flow_restart_planning_clock(ta_flow *flow);

/* Says how many bytes of cells a typical partition decodes, to size tasks by. Passes NULL through. */
ta_collection *ta_with_work(ta_collection *collection, uint64_t bytes);

#endif

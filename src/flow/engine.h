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

typedef struct ta_partition_work {
    uint64_t alone;
    uint64_t shared; /* of that, what it saves by following the partition before it in one task */
} ta_partition_work;

/* The same for each partition, where they differ. The array, which may be NULL, must outlast the run. */
ta_collection *ta_with_each_work(ta_collection *collection, const ta_partition_work *each);

/* In a worker that is reading a partition: the end of the range of partitions that it was given. */
uint64_t ta_flow_range_end(const ta_flow *flow);

#endif

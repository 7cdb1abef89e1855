/* A flow's connection to the engine that started its process: as the driver, or as a worker. See block.h. */
#ifndef TA_FLOW_LINK_H
#define TA_FLOW_LINK_H

#include "flow/plan.h"

typedef struct ta_link ta_link;

/* Sets `flow->link` if the environment names an engine. A worker takes the task's thread count. */
ta_status ta_link_open(ta_flow *flow, ta_error *err);

/* Whether this process opens, feeds and commits a sink whose turn has come. */
bool ta_link_runs_sink(const ta_link *link, const ta_pending_sink *sink, const ta_plan *plan);
/* `taker` gets the records of a sink that runs here, or of a broadcast. */
ta_status ta_link_run(ta_link *link, const ta_stage *stage, ta_taker taker, ta_error *err);
/* After a run that failed. A worker tells the engine, and no process runs again. */
void ta_link_fail(ta_link *link, ta_status status, const char *message);
/* True in a worker that has done its task. */
bool ta_link_finished(const ta_link *link);

#endif

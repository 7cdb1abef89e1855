/* Complete files that wait for their names, so that a job leaves all of them or none. */
#ifndef TA_FLOW_OUTPUTS_H
#define TA_FLOW_OUTPUTS_H

#include <tilealg/outputs.h>

/* For a sink's commit: has a file removed, in its turn among the outputs and only if they all appear. */
ta_status ta_flow_add_removal(ta_flow *flow, const char *path, ta_error *err);

/* Round a run. The first gives a mark for the second, which publishes or drops and returns the outcome. */
size_t ta_outputs_begin_run(ta_flow *flow);
ta_status ta_outputs_end_run(ta_flow *flow, size_t mark, ta_status status, ta_error *err);

#endif

/*
 * The same program on a cluster: `tilealg-spark -- PROGRAM ARGUMENTS...`, for a flow with the `cluster`
 * option.
 *
 * The program runs once as the driver, where all sinks run. Each task starts it again as a worker, with the
 * same arguments. A worker builds the same plan, and replays earlier sinks of the kind TA_SINK_MEMORY from
 * the driver's records. It computes its partitions inside ta_flow_run(), which then returns TA_ERR_CANCELLED.
 * So:
 *  - building must not depend on threads, memory, the clock or the host, except through ta_flow_agree();
 *  - sources and steps have no effects but what they emit and count, and use nothing that their sink sets up;
 *  - keys and plain values hold no pointers, and value types have `encode` and `decode`;
 *  - a sink that another follows has a kind.
 * On the pool the functions here change nothing.
 */
#ifndef TILEALG_CLUSTER_H
#define TILEALG_CLUSTER_H

#include <tilealg/flow.h>

TA_BEGIN_DECLS

/** True in a task's process. Use it to skip effects, such as writing a file between two runs. */
TA_API bool ta_flow_is_worker(const ta_flow *flow);

/**
 * A choice that is made once: every process gets the driver's bytes, in a copy that the flow owns, aligned
 * for any type. A worker's own `choice` is ignored. On failure `data` is NULL, and the flow has the error.
 */
TA_API ta_bytes ta_flow_agree(ta_flow *flow, ta_bytes choice);

/** Adds a fact, such as a file's size, to the plan's fingerprint. A worker that finds another refuses. */
TA_API void ta_flow_depend(ta_flow *flow, ta_bytes fact);

/**
 * Totals that callbacks add to atomically. The driver gets each task's additions exactly once, by the time
 * that its sink commits. On a cluster they must last as long as the flow.
 */
TA_API void ta_flow_add_counters(ta_flow *flow, uint64_t *counters, size_t count);

/** Builds on `flow`, and may run it. Sinks that are left when it returns are run for it. */
typedef ta_status ta_job_fn(ta_flow *flow, int argc, char **argv, ta_error *err);

/**
 * A whole main() for a job on either engine, and the only function of the library that prints: notices and
 * the error. SIGINT, SIGTERM and SIGHUP cancel the job. It takes these from the front of the arguments:
 * --threads N, --memory SIZE (256M, 4G, or a number of MiB), --partitions N, and --plan, which prints the
 * plan in place of the last run.
 * Returns 0, 1 for a failure, or 2 for TA_ERR_ARGUMENT.
 */
TA_API int ta_job_main(int argc, char **argv, ta_job_fn *job);

TA_END_DECLS
#endif

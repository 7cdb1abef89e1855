/* Random pipelines, and what a plain program over arrays makes of them. */
#ifndef TA_TESTS_PIPELINES_H
#define TA_TESTS_PIPELINES_H

#include <tilealg/dataflow.h>

/* Runs the pipeline of `seed`, and fails unless it gives the reference's records. `*hash` takes in their
 * order. */
ta_status check_random_pipeline(ta_flow *flow, uint64_t seed, uint64_t *hash, ta_error *err);

#endif

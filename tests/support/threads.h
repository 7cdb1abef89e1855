/* For tests of flows. cmocka's assertions must not run on workers: callbacks record, or return a failure. */
#ifndef TA_TESTS_THREADS_H
#define TA_TESTS_THREADS_H

#include <stdatomic.h>
#include <time.h>

#include "support/support.h"

/* Results must be the same for all of these. */
enum { THREAD_COUNTS = 3 };
static const int thread_counts[THREAD_COUNTS] = {1, 2, 7};

static inline ta_flow *new_flow(int threads, size_t memory)
{
    ta_flow *flow;
    assert_ok(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = threads, .memory = memory), &flow, &err));
    return flow;
}

/* Asserts how the run of a flow ends, and frees it. */
#define assert_run_fails(flow, status, words)                 \
    do {                                                      \
        assert_fails(ta_flow_run(flow, &err), status, words); \
        ta_flow_free(flow);                                   \
    } while (0)

static inline void pause_briefly(long microseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = microseconds * 1000}, NULL);
}

/* How many of something there are, and the most that there were. */
typedef struct {
    atomic_int now, peak;
} gauge;

static inline void gauge_up(gauge *level)
{
    const int now = ++level->now;
    for (int peak = level->peak; peak < now;)
        atomic_compare_exchange_weak(&level->peak, &peak, now);
}

#endif

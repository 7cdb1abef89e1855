/* Round a call of the library that runs the job's flow itself. */
#ifndef RADIO_RUN_H
#define RADIO_RUN_H

#include "cmdkit/job.h"

/* False if the job has failed. */
static inline bool radio_begin_run(kit_job *job)
{
    return kit_go_on(job);
}

static inline bool radio_end_run(kit_job *job, ta_status status, const ta_error *err)
{
    return kit_accept(job, status, err);
}

#endif

/*
 * Guards: the only threads that call GDAL. Its settings, messages and HDF5's are set for such a thread alone,
 * so a host's stay as they are. The system also denies a guard sockets and other programs, which holds for
 * whatever driver a file or a sidecar may lead GDAL to.
 */
#ifndef TA_GDAL_GUARD_H
#define TA_GDAL_GUARD_H

#include "raster/plugin.h"

typedef struct ta_guard ta_guard;
typedef ta_status ta_guarded_fn(void *argument, ta_error *err);

ta_status ta_guard_new(ta_guard **out, ta_error *err);
/* Accepts NULL. */
void ta_guard_free(ta_guard *guard);
/* Calls `work` on the guard, for `file`, and waits. One thread at a time may. */
ta_status ta_guard_run(ta_guard *guard, ta_plugin_file *file, ta_guarded_fn *work, void *argument,
                       ta_error *err);

/* The rest are for such work. */

/* NULL on any other thread. */
ta_plugin_file *ta_guarded_file(void);
/* Has the waiting thread call `work`, which may then use the network or a user's callback. */
ta_status ta_call_outside(ta_guarded_fn *work, void *argument, ta_error *err);
/* Fails the work with this, whatever GDAL makes of it. For callbacks, which can give GDAL no reason. */
void ta_spoil_work(const ta_error *err);

/* Whether GDAL has reported a failure since they were last forgotten. It may still have returned success. */
bool ta_gdal_has_failed(void);
void ta_forget_gdal_failures(void);
/* Fails with the first of them. */
ta_status ta_gdal_failure(ta_error *err);

#endif

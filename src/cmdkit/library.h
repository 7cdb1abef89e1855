/* Libraries that a command loads only when it needs them, so that it starts fast, and without them. */
#ifndef KIT_LIBRARY_H
#define KIT_LIBRARY_H

#include "cmdkit/job.h"

/* As ta_load_library() of base/library.h, but a failure is the job's. */
bool kit_load_library(kit_job *job, const char *file, const char *const *names, void *const *pointers,
                      const char *need, const char *remedy);

#endif

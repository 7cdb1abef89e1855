/* The part of `tilealg view` that a build may leave out. */
#ifndef VIEW_VIEW_H
#define VIEW_VIEW_H

#include "cmdkit/job.h"

/* Prints the address, and serves the call until a signal comes. `zones` and `base_map` may be NULL. */
void view_serve(kit_job *job, int port, const char *zones, const char *base_map);

#endif

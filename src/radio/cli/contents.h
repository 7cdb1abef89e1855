/* What `info` shows of UVFITS files and Measurement Sets. */
#ifndef RADIO_CONTENTS_H
#define RADIO_CONTENTS_H

#include "cmdkit/job.h"

/* A folder or a FITS file, and so no recording. */
bool radio_may_hold_visibilities(const char *path);
/* The fields and windows of all the operands, numbered as `image` takes them. */
void radio_print_contents(kit_job *job);

#endif

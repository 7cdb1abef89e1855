/* A picture as PNG in memory, for a server on loopback, where to compress it would take longer than to send
 * it. */
#ifndef KIT_PNG_BYTES_H
#define KIT_PNG_BYTES_H

#include "cmdkit/job.h"

/* `pixels` go row by row from the top. The job owns the result, which is empty on failure. */
ta_bytes kit_png_bytes(kit_job *job, int cols, int rows, const ta_color *pixels);

#endif

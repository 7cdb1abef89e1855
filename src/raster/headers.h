/*
 * Reading a remote file's header. One that takes more than the first request, as a TIFF with directories at
 * its end does, is seldom alone. So before it waits, the files that were opened ahead each ask for their next
 * part.
 */
#ifndef TA_RASTER_HEADERS_H
#define TA_RASTER_HEADERS_H

#include "raster/driver.h"

/* For the thread that builds on the flow. It must not move. */
typedef struct {
    ta_medium medium;
    ta_flow *flow;
    const ta_input *input;
    const ta_formats *formats;
} ta_remote_header;

void ta_remote_header_init(ta_remote_header *header, ta_flow *flow, const ta_input *input,
                           const ta_formats *formats);

#endif

/* Inputs that a flow owns. A flow and its scopes share one pool of descriptors. */
#ifndef TA_RASTER_INPUTS_H
#define TA_RASTER_INPUTS_H

#include <tilealg/raster.h>

#include "io/input.h"

/* Messages don't repeat the name. */
ta_status ta_open_disk_file(ta_flow *flow, const char *path, ta_input **out, ta_error *err);
/* The same, or a file in an archive. */
ta_status ta_open_path(ta_flow *flow, const char *path, ta_input **out, ta_error *err);
/* From the `bytes` or `read` of the options. */
ta_status ta_open_given(ta_flow *flow, const char *name, const ta_raster_options *options, ta_input **out,
                        ta_error *err);

bool ta_is_folder(const char *path);
/* Such as /vsigzip/a.asc.gz, which only the plug-in can open. */
bool ta_is_gdal_path(const char *path);

/* Closes the descriptors that no input is using. Any thread may call it. */
void ta_close_idle_inputs(const ta_flow *flow);

#endif

/* Which of a file's variables is the raster. It runs on a guard. */
#ifndef TA_GDAL_VARIABLES_H
#define TA_GDAL_VARIABLES_H

#include "gdal/arrays.h"

/*
 * Sets the file's parts, opens them in the handle, and says which variable it took, and how many bands.
 * `wanted` may be NULL where there is no doubt.
 */
ta_status ta_open_variable(ta_handle *handle, const char *wanted, ta_array_facts *facts,
                           ta_plugin_raster *out, ta_error *err);

#endif

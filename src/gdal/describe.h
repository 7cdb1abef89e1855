/* From open datasets to a raster's description. It runs on a guard. */
#ifndef TA_GDAL_DESCRIBE_H
#define TA_GDAL_DESCRIBE_H

#include "gdal/arrays.h"

/* After ta_open_variable(). It also settles how the file is read. */
ta_status ta_describe_raster(const ta_handle *handle, const ta_array_facts *facts, ta_plugin_raster *out,
                             ta_error *err);

#endif

/* The GDAL plug-in as a driver. It takes what no other does, and reads by path where there is one. */
#ifndef TA_OPEN_PLUGIN_DRIVER_H
#define TA_OPEN_PLUGIN_DRIVER_H

#include "open/loader.h"
#include "raster/driver.h"

/* Only for its extensions and its blocks. */
extern const ta_driver ta_plugin_driver;

/* As a driver's `describe`. With no failure and no image, GDAL doesn't know the format. */
ta_status ta_describe_by_plugin(ta_loaded_plugin plugin, const ta_opening *opening, ta_description *out,
                                ta_error *err);

#endif

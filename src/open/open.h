#ifndef TA_OPEN_OPEN_H
#define TA_OPEN_OPEN_H

#include <tilealg/raster.h>

/* As ta_raster_open(), but a file that has no variables ignores one, which may be a band's name. */
ta_layer *ta_open_with_any_variable(ta_flow *flow, const char *name, const ta_raster_options *options);

/* Whether that would succeed, without failing the flow. The flow remembers the file, so it is opened only
 * once. */
ta_status ta_try_opening(ta_flow *flow, const char *name, const ta_raster_options *options, ta_error *err);

/*
 * Whether text holds the extension of a format that can be opened, as "B04.tif" and "red=a.TIFF:2" do. It is
 * for telling names from other words, and looks at no file. False for NULL.
 */
bool ta_is_raster_name(const char *text);

/* Whether an extension, such as ".tif", is of a format that is read without the plug-in. */
bool ta_is_native_extension(const char *word);

#endif

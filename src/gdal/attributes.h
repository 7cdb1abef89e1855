/* An array's attributes, and what the CF conventions make of its cells by them. All of it runs on a guard. */
#ifndef TA_GDAL_ATTRIBUTES_H
#define TA_GDAL_ATTRIBUTES_H

#include "gdal/file.h"

/* Empty if there is none, or no array. It lasts for a few more of GDAL's calls. */
const char *ta_attribute_text(GDALMDArrayH array, const char *name);

ta_scaling ta_array_scaling(GDALMDArrayH array);

/* Whether its attributes make other values of its cells than those that are stored. */
bool ta_array_is_coded(GDALMDArrayH array);

GDALDataType ta_array_type(GDALMDArrayH array);

/* Sets `file->validity`. */
ta_status ta_examine_validity(ta_plugin_file *file, GDALMDArrayH array, ta_error *err);

/* Before GDAL 3.7 such cells are 16 bits wide in an array, and unsigned in a band. */
void ta_take_as_signed_bytes(ta_valid_values *values);

/* Writes the fill value into the cells that are not valid. */
void ta_blank_invalid(const ta_plugin_file *file, void *cells, size_t count);

#endif

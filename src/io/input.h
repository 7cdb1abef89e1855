/* The bytes of a file that is read: on disk, in memory or behind a function. Any thread may read them. */
#ifndef TA_IO_INPUT_H
#define TA_IO_INPUT_H

#include <sys/stat.h>

#include <tilealg/geotiff.h>

#include "geotiff/tiff.h"

typedef struct ta_input {
    ta_medium medium;
    const char *name;
} ta_input;

/* Both make an input that the flow owns. Messages don't repeat its name. */

/* Holds no descriptor. Reads borrow one from the flow, and fail if the file is no longer as in `identity`. */
ta_status ta_input_from_path(ta_flow *flow, const char *path, const struct stat *identity, ta_input **out,
                             ta_error *err);
ta_status ta_input_from_caller(ta_flow *flow, const ta_geotiff_input *given, ta_input **out, ta_error *err);

/* Fails unless `path` is a regular file. */
ta_status ta_identify_file(const char *path, struct stat *identity, ta_error *err);
bool ta_same_file(const struct stat *a, const struct stat *b);

/* Closes the descriptors that the flow's inputs are not using. */
void ta_inputs_rest(ta_flow *flow);

#endif

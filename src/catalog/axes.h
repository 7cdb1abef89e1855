/* The axes along which a file's bands lie, as their items or names tell: time, and further ones such as
 * level. */
#ifndef TA_CATALOG_AXES_H
#define TA_CATALOG_AXES_H

#include <tilealg/inputs.h>

#include "catalog/cf_time.h"

/* The bands for text as in ":BAND", which may also be "level=850,member=2". NULL after failing the flow. */
const int *ta_find_bands(const ta_layer *file, const char *text, int *count);

typedef struct {
    ta_cf_time at;
    int band;
} ta_time_step;

/*
 * The steps of the bands that `choice` finds, or of all for NULL, in order of time. There are none if those
 * have no times. Two at one time fail the flow. With `by_names` the bands' names may hold the times, and
 * `choice` may be a word in them.
 */
const ta_time_step *ta_steps_of(const ta_layer *file, const char *choice, bool by_names, int *count);

/* Whether it is one band with a time. */
bool ta_is_step(const ta_layer *layer);
/* A step without a name that only dates it, so that all steps are alike to a formula. Others stay as they
 * are. */
ta_layer *ta_without_date_in_name(ta_layer *layer, ta_date date);

#endif

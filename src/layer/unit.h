/* Units, which are free text in files. NULL is none. */
#ifndef TA_LAYER_UNIT_H
#define TA_LAYER_UNIT_H

#include <stdbool.h>

/* False for NULL, and for texts such as "unknown". */
bool ta_unit_is_stated(const char *unit);
/* Whether two are spellings of one, as "m/s" and "metres s-1" are. The kinds of feet count as one. */
bool ta_same_unit(const char *a, const char *b);
/* 0 unless it is a known unit of length. */
double ta_unit_metres(const char *unit);
/* "metre", "foot" or "US survey foot" for a length within a thousandth of one; otherwise NULL. */
const char *ta_height_unit_of(double metres);
/* The unit of values that were multiplied by `factor`, if that turns a length into metres or feet; or NULL.
 */
const char *ta_unit_converted(const char *unit, double factor);

#endif

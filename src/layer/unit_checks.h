/* Following units through the steps, and warning where different ones meet. For the thread that builds. */
#ifndef TA_LAYER_UNIT_CHECKS_H
#define TA_LAYER_UNIT_CHECKS_H

#include "layer/calc.h"

/*
 * The metres in one of a band's values, if those are heights: by its unit, or else by the CRS in which it was
 * before any reprojection. 0 if it has neither.
 */
double ta_height_metres(const ta_layer *layer, int band);

/*
 * For a step that reprojects to a CRS of another unit, and has its own bands. Those with no unit may or may
 * not be heights, so they get only an item, from which ta_height_metres() knows their unit even in a later
 * job.
 */
void ta_remember_crs_unit(ta_layer *step);

/* Warns if `unit` is a length, and not that of the grid's vertical CRS. */
void ta_check_height_unit(const ta_layer *layer, const char *unit);

/* For a band of two scenes. False after warning that their units differ. */
bool ta_check_scene_units(const ta_layer *a, const ta_layer *b, int band);
/* The same for the bands that each scene's formula reads. */
void ta_check_formula_scenes(ta_calculation *const *calcs, int count);

/* Warns where the formula adds, compares or chooses between different units, and labels results that are
 * lengths. */
void ta_follow_units(ta_layer *result, const ta_calculation *calc);

#endif

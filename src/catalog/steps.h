/* The steps of time axes as scenes. */
#ifndef TA_CATALOG_STEPS_H
#define TA_CATALOG_STEPS_H

#include "catalog/plan.h"

/* By its name alone, so that GeoTIFFs and the like stay unopened until they are needed. */
bool ta_may_have_steps(const char *source);

/*
 * Gives the plan the list's scenes. One whose files have several steps becomes a scene for each that is
 * within the dates. Of shared files with steps, each scene gets the step of its own time.
 */
void ta_plan_steps(ta_scene_plan *plan, const ta_scene_list *list);

#endif

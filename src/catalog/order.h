/* The order of scenes, and which of them make one pass. */
#ifndef TA_CATALOG_ORDER_H
#define TA_CATALOG_ORDER_H

#include <tilealg/catalog.h>

typedef struct {
    int position; /* before ordering */
    const char *pass;
    ta_date date;
    int second; /* of the day, or -1 */
    /* Set by ordering. */
    int top;    /* the position of the first scene of its pass */
    int merged; /* the number of its pass, where a scene with none is one by itself */
} ta_moment;

ta_moment ta_moment_of(const ta_scene_entry *entry, ta_date date, int position);
/* By date and time, as for qsort. */
int ta_compare_moments(const ta_moment *a, const ta_moment *b);

/*
 * Gives the scenes of a pass the date and time of its earliest, and puts them together. Then sorts by those,
 * unless `keep_order` is set or a date is missing. It warns of a pass that is too long to be one.
 */
void ta_order_moments(ta_flow *flow, ta_moment *moments, int count, bool keep_order);

#endif

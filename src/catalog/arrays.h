/* Arrays that grow in a flow's memory, so that pointers into them never dangle. */
#ifndef TA_CATALOG_ARRAYS_H
#define TA_CATALOG_ARRAYS_H

#include <string.h>

#include "flow/flow.h"

/* Copies `item` to the end of the array that `array_pointer` points to. False once the flow has failed. */
static inline bool ta_flow_append(ta_flow *flow, void *array_pointer, int *count, const void *item,
                                  size_t size)
{
    char *items;
    memcpy(&items, array_pointer, sizeof items);
    const size_t used = (size_t)*count;
    const bool is_full = (used & (used - 1)) == 0; /* the capacity is a power of two */
    char *roomy = is_full ? ta_flow_alloc(flow, used ? 2 * used : 1, size) : items;
    if (!roomy || !ta_flow_ok(flow))
        return false;
    if (is_full && used > 0)
        memcpy(roomy, items, used * size);
    memcpy(roomy + used * size, item, size);
    memcpy(array_pointer, &roomy, sizeof roomy);
    ++*count;
    return true;
}

#endif

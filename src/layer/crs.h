/* A CRS is opaque to layers. Whoever makes one embeds this struct first, and supplies the operations. */
#ifndef TA_LAYER_CRS_H
#define TA_LAYER_CRS_H

#include <tilealg/grid.h>

typedef struct {
    /* Both have these operations. */
    bool (*equal)(const ta_crs *a, const ta_crs *b);
} ta_crs_ops;

struct ta_crs {
    const ta_crs_ops *ops;
    const char *name;
};

#endif

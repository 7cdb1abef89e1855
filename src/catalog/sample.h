/* A look at some of a band's cells while building, to check what its names and tags claim. */
#ifndef TA_CATALOG_SAMPLE_H
#define TA_CATALOG_SAMPLE_H

#include <tilealg/layer.h>

/* Of the valid cells, scaled. */
typedef struct {
    double count;
    double largest;                    /* in size */
    double dark, negative, too_bright; /* counts: below 0.08, below -0.02, and above 1.6 */
} ta_cell_sample;

/*
 * Reads one window that has data or, if `thorough`, nine across the band. Each is about one block. It runs in
 * a scope, so a failure leaves the layer's flow as it is.
 */
ta_status ta_sample_cells(const ta_layer *band, bool thorough, ta_cell_sample *out, ta_error *err);

#endif

/* Sentinel-2's offset, which depends on who processed and who stored a scene: the evidence, and the choice.
 */
#ifndef TA_CATALOG_SENTINEL2_H
#define TA_CATALOG_SENTINEL2_H

#include <tilealg/date.h>

#include "catalog/products.h"

typedef struct {
    const char *source; /* who says so, for messages; NULL where nobody does */
    double offset;      /* in reflectance */
} ta_offset_claim;

/* What is known with no band opened, the strongest first. Zero knows nothing. */
typedef struct {
    ta_offset_claim provider; /* that has changed ESA's numbers */
    bool provider_may_err;    /* it has left some scenes unchanged, and this may be one */
    ta_offset_claim metadata[TA_MAX_SCENE_BANDS];
    double scale; /* from the metadata, or 0 */
    ta_offset_claim baseline;
} ta_offset_evidence;

/* `baseline` is 4 for 04.00. */
static inline ta_offset_claim ta_offset_of_baseline(double baseline, const char *source)
{
    return (ta_offset_claim){source, baseline >= 4 ? -0.1 : 0};
}

/* Reads ESA's MTD_MSIL2A.xml or MTD_MSIL1C.xml, and keeps `path`. `*date` is zero if it has none. May fail
 * the flow. */
void ta_read_sentinel2_metadata(ta_flow *flow, const char *path, bool is_level1c,
                                ta_offset_evidence *evidence, ta_date *date);

typedef struct {
    ta_offset_claim chosen;    /* with no source where 0 is assumed */
    ta_offset_claim opposed;   /* the strongest that disagrees, if any */
    bool is_given;             /* by the user */
    bool may_be_left_in_cells; /* 0 was chosen, but the numbers may have ESA's offset all the same */
} ta_offset_choice;

/* `given` is the user's word, and `tags` the band's own. `date` may be zero. */
ta_offset_choice ta_choose_offset(const ta_offset_evidence *evidence, int band, ta_offset_claim given,
                                  ta_offset_claim tags, ta_date date);

#endif

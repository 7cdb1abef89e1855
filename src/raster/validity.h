/* Which cells of a raster are valid, and the types that its bands need to show that. */
#ifndef TA_RASTER_VALIDITY_H
#define TA_RASTER_VALIDITY_H

#include "base/text.h"
#include "raster/driver.h"

/* Whether an override says that no value marks NoData, whatever the file's tags say. */
static inline bool ta_denies_nodata(const char *override)
{
    return override && ta_same_word(override, "none");
}

/* Sets the raster's validity, and the types of its image and bands. `override` is a NoData value, or NULL. */
ta_status ta_set_validity(ta_flow *flow, const ta_description *described, const char *override,
                          ta_raster *raster, ta_error *err);

/* Whether something other than its own values says where the band is valid. */
static inline bool ta_raster_masks_band(const ta_raster *raster, int band)
{
    const ta_validity validity = raster->info.validity;
    return validity > TA_VALIDITY_MARKER &&
           !(validity == TA_VALIDITY_ALPHA && band == raster->image->bands - 1);
}

#endif

/* The ways to find a cell's value on another grid. */
#ifndef TILEALG_RESAMPLING_H
#define TILEALG_RESAMPLING_H

#include <tilealg/status.h>

TA_BEGIN_DECLS

/**
 * The methods are gdalwarp's, and all skip NoData. Bilinear and cubic widen their reach where the new cells
 * are larger, and are NoData where the nearest cell is. A band of quality, dates or a palette takes the
 * nearest cell in place of bilinear and cubic, and the mode in place of the average and the sum; a quality
 * band takes the mode in place of min and max too.
 */
typedef enum ta_resampling {
    TA_RESAMPLE_DEFAULT = 0, /* nearest */
    TA_RESAMPLE_NEAREST = 1,
    TA_RESAMPLE_BILINEAR = 2,
    TA_RESAMPLE_CUBIC = 3,
    TA_RESAMPLE_AVERAGE = 4, /* weighted by the area covered */
    TA_RESAMPLE_MODE = 5,    /* the value that covers most; the smallest wins a tie */
    TA_RESAMPLE_MIN = 6,
    TA_RESAMPLE_MAX = 7,
    TA_RESAMPLE_SUM = 8 /* for counts: each cell is shared out by area, so the total stays the same */
} ta_resampling;

/** "nearest" ... "sum"; NULL past the last. The text is static. */
TA_API const char *ta_resampling_name(ta_resampling resampling);

TA_END_DECLS
#endif

/* Round values along an axis. */
#ifndef TA_BASE_TICKS_H
#define TA_BASE_TICKS_H

#include <math.h>

enum { TA_MOST_TICKS = 8 };

typedef struct {
    int count;
    double values[TA_MOST_TICKS];
    int digits; /* for %.*g */
} ta_ticks;

/* Multiples of 1, 2 or 5 times a power of ten from `min` to `max`, or those two if they are too close. */
static inline ta_ticks ta_ticks_between(double min, double max)
{
    const double least = max / (TA_MOST_TICKS - 1) - min / (TA_MOST_TICKS - 1);
    const double power = pow(10, floor(log10(least))), slack = 1e-9;
    const double step = power * (least > 5 * power ? 10 : least > 2 * power ? 5 : least > power ? 2 : 1);
    const double digits = ceil(log10(fmax(-min, max) / step)) + 1;
    if (!(digits <= 15))
        return (ta_ticks){2, {min, max}, 17};
    ta_ticks ticks = {.digits = (int)fmax(digits, 7)};
    const double first = ceil(min / step - slack);
    for (; ticks.count < TA_MOST_TICKS && first + ticks.count <= max / step + slack; ticks.count++)
        ticks.values[ticks.count] = (first + ticks.count) * step;
    return ticks;
}

#endif

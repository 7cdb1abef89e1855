#include "algebra/tally.h"

typedef struct {
    ta_tally_fn *of[TA_TALLY_END];
} tally_loops;

#define IS_SET (value == value)
#define EXTREME_AT(beats)                                                                   \
    const bool takes = (value beats B) | ((B != B) & IS_SET) | ((value == B) & (rank < A)); \
    A = takes ? rank : A;                                                                   \
    B = takes ? value : B

/* A, B and C are the cell in each of the tally's runs. The moments are Welford's, which lose no digits to the
 * mean. */
/* clang-format off */
#define A kept[0][i]
#define B kept[1][i]
#define C kept[2][i]
#define EACH_TALLY(X) \
    X(TA_TALLY_COUNT, A += IS_SET ? 1 : 0) \
    X(TA_TALLY_SUM, A += IS_SET ? value : 0) \
    X(TA_TALLY_MOMENTS, const double mean = B + (value - B) / (C + 1); \
                        A += IS_SET ? (value - B) * (value - mean) : 0; \
                        B = IS_SET ? mean : B; \
                        C += IS_SET ? 1 : 0) \
    X(TA_TALLY_MIN, A = ((value < A) | (A != A)) ? value : A) \
    X(TA_TALLY_MAX, A = ((value > A) | (A != A)) ? value : A) \
    X(TA_TALLY_FIRST, A = A != A ? value : A) \
    X(TA_TALLY_LAST, A = IS_SET ? value : A) \
    X(TA_TALLY_MIN_AT, EXTREME_AT(<)) \
    X(TA_TALLY_MAX_AT, EXTREME_AT(>)) \
    X(TA_TALLY_CHOSEN, A = chooser[i] == rank ? value : A)
/* clang-format on */

#define TA_TEMPLATE "algebra/tally.inc"
#include "base/each_cpu.h"

ta_tally_fn *ta_select_tally(ta_tally tally)
{
    return TA_SELECT_PATH(loops)->of[tally];
}

void ta_read_line(ta_run_values *kept, ta_line_result wanted, size_t length, double *restrict values)
{
    for (size_t i = 0; i < length; i++) {
        const double n = kept[TA_LINE_COUNT][i], t = kept[TA_LINE_T][i], y = kept[TA_LINE_Y][i];
        const double tt = n * kept[TA_LINE_TT][i] - t * t, ty = n * kept[TA_LINE_TY][i] - t * y,
                     yy = n * kept[TA_LINE_YY][i] - y * y, slope = ty / tt;
        double value = slope * TA_YEAR_DAYS;
        if (wanted == TA_LINE_INTERCEPT)
            value = kept[TA_LINE_Y0][i] + y / n - slope * (kept[TA_LINE_T0][i] + t / n);
        if (wanted == TA_LINE_R2)
            value = yy > 0 ? (slope * ty < yy ? slope * ty / yy : 1) : 0;
        values[i] = tt > 0 ? value : TA_NODATA;
    }
}

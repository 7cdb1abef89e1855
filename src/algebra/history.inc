/*
 * The loops of history.h; compiled for each CPU path. They take one vector of cells through all its dates, so
 * that sums stay in registers. A truth is a lane of all ones, which counts as -1.
 *
 *   WIDTH_path       the cells in a vector, for each path
 *   bits_lane_path   the integer type for logic on truths
 */

#define CELLS TA_PATH(WIDTH)
#define VECTOR TA_PATH(vector)
#define TRUTHS TA_PATH(truths)
#define BITS TA_PATH(bits)
#define BLOCK TA_PATH(block)
#define KERNEL TA_TARGET static inline __attribute__((always_inline))
#define ALL(value) ((VECTOR){0} + (value))
#define WHERE(truths, a) ((VECTOR)((BITS)(truths) & (BITS)(a)))
#define CHOOSE(truths, a, b) ((VECTOR)(((BITS)(truths) & (BITS)(a)) | (~(BITS)(truths) & (BITS)(b))))
typedef double VECTOR __attribute__((vector_size(CELLS * sizeof(double)), may_alias));
typedef int64_t TRUTHS __attribute__((vector_size(CELLS * sizeof(double)), may_alias));
typedef TA_PATH(bits_lane) BITS __attribute__((vector_size(CELLS * sizeof(double)), may_alias));

/* The dates on which some cell of a vector is valid. Clouds are wide, so these are often fewer than all. */
typedef struct {
    VECTOR count;   /* of each cell's valid dates; 0 if they are too few */
    VECTOR *values; /* each date's bands: all are NaN where one is */
    VECTOR *notes;  /* one for each date, to work in */
    VECTOR *spare;
    double *days;
    int depth;
} BLOCK;

KERNEL bool TA_PATH(any)(TRUTHS truths)
{
    int64_t any = 0;
    for (int i = 0; i < CELLS; i++)
        any |= truths[i];
    return any != 0;
}

KERNEL VECTOR TA_PATH(root)(VECTOR squares)
{
    VECTOR roots;
    for (int i = 0; i < CELLS; i++)
        roots[i] = sqrt(squares[i]);
    return roots;
}

KERNEL void TA_PATH(gather)(const ta_history *history, size_t first, int bands, int least, BLOCK *b)
{
    VECTOR *values = history->scratch, *notes = values + (size_t)history->depth * (size_t)bands;
    *b = (BLOCK){ALL(0), values, notes, notes + 2 * (size_t)history->depth,
                 .days = (double *)(notes + history->depth)};
    TRUTHS inside;
    for (int i = 0; i < CELLS; i++)
        inside[i] = first + (size_t)i < history->length ? -1 : 0;
    for (int date = 0; date < history->depth; date++) {
        TRUTHS valid = inside;
        for (int band = 0; band < bands; band++) {
            memcpy(&values[band], history->values[(size_t)date * (size_t)bands + (size_t)band] + first,
                   sizeof *values);
            valid &= (TRUTHS)(values[band] * 0 == 0);
        }
        for (int band = 0; band < bands; band++)
            values[band] = CHOOSE(valid, values[band], ALL(NAN));
        b->count += WHERE(valid, ALL(1));
        b->days[b->depth] = history->days[date];
        const int kept = TA_PATH(any)(valid);
        b->depth += kept;
        values += (ptrdiff_t)kept * bands;
    }
    b->count = WHERE(b->count >= (double)TA_MAX_OF(least, history->min_count), b->count);
}

KERNEL void TA_PATH(put)(const BLOCK *b, VECTOR values, double *results)
{
    values = CHOOSE(b->count > 0, values, ALL(NAN));
    memcpy(results, &values, sizeof values);
}

#include "algebra/history_centres.inc"
#include "algebra/history_trends.inc"

static const ta_history_loops TA_PATH(loops) = {TA_PATH(line), TA_PATH(sen), TA_PATH(pvalue), TA_PATH(medoid),
                                                TA_PATH(geomedian)};

#undef CELLS
#undef VECTOR
#undef TRUTHS
#undef BITS
#undef BLOCK
#undef KERNEL
#undef ALL
#undef WHERE
#undef CHOOSE

#include "algebra/coverage.h"

#include "base/memory.h"

/* A share that is this small beside the outline's is the noise of rounding. */
#define NOISE 1e-8

/* The part of an edge within one row. `height` is negative where it goes up. */
typedef struct {
    double left, right, height;
} piece;

static int cut_pieces(const ta_outline *outline, int row, piece *pieces)
{
    int count = 0;
    for (int i = 0, before = outline->count - 1; i < outline->count; before = i++) {
        const double x0 = outline->x[before], y0 = outline->y[before], y1 = outline->y[i];
        const double from = TA_MIN_OF(TA_MAX_OF(y0, row), row + 1),
                     to = TA_MIN_OF(TA_MAX_OF(y1, row), row + 1);
        if (from == to)
            continue;
        const double slope = (outline->x[i] - x0) / (y1 - y0), a = x0 + (from - y0) * slope,
                     b = x0 + (to - y0) * slope;
        pieces[count++] = (piece){TA_MIN_OF(a, b), TA_MAX_OF(a, b), to - from};
    }
    return count;
}

/* The area of the cell in column `col` that lies to the left of the piece. */
static inline double area_left_of(piece p, int col)
{
    const double left = p.left - col, right = p.right - col;
    if (left >= 1 || right <= 0)
        return left >= 1 ? p.height : 0;
    const double low = TA_MAX_OF(left, 0), high = TA_MIN_OF(right, 1);
    return p.height *
           (right > left ? ((high - low) * (low + high) / 2 + (right - high)) / (right - left) : left);
}

static inline int clamped(double value, int first, int count)
{
    return (int)TA_MIN_OF(TA_MAX_OF(value, first), first + count);
}

ta_covered ta_sum_covered(const ta_outline *outline, const double *values, int pitch, ta_window window)
{
    double top = INFINITY, bottom = -INFINITY, area = 0;
    for (int i = 0, before = outline->count - 1; i < outline->count; before = i++) {
        top = TA_MIN_OF(top, outline->y[i]);
        bottom = TA_MAX_OF(bottom, outline->y[i]);
        area += (outline->x[i] + outline->x[before] - 2 * outline->x[0]) *
                (outline->y[i] - outline->y[before]) / 2;
    }
    ta_covered covered = {0, 0};
    if (isnan(area))
        return covered;
    const double least = NOISE * TA_MIN_OF(fabs(area), 1), sign = area < 0 ? -1 : 1;
    const int end_row = clamped(ceil(bottom), window.row, window.rows);
    for (int row = clamped(floor(top), window.row, window.rows); row < end_row; row++) {
        piece pieces[TA_MOST_CORNERS];
        const int count = cut_pieces(outline, row, pieces);
        double left = INFINITY, right = -INFINITY;
        for (int k = 0; k < count; k++) {
            left = TA_MIN_OF(left, pieces[k].left);
            right = TA_MAX_OF(right, pieces[k].right);
        }
        const double *cells = values + (ptrdiff_t)(row - window.row) * pitch;
        const int end = clamped(ceil(right), window.col, window.cols);
        for (int col = clamped(floor(left), window.col, window.cols); col < end; col++) {
            double share = 0;
            for (int k = 0; k < count; k++)
                share += sign * area_left_of(pieces[k], col);
            if (isnan(cells[col - window.col]) || fabs(share) <= least)
                continue;
            covered.sum += cells[col - window.col] * share;
            covered.cells += share;
        }
    }
    return covered;
}

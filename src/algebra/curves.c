#include "algebra/curves.h"

#include <string.h>

static inline bool is_seen(double value)
{
    return fabs(value) < INFINITY;
}

static inline void set_run(double *run, double value, size_t length)
{
    for (size_t i = 0; i < length; i++)
        run[i] = value;
}

#define TA_TEMPLATE "algebra/curves.inc"
#include "base/each_cpu.h"

const ta_curve_loops *ta_select_curve_loops(void)
{
    return TA_SELECT_PATH(loops);
}

static double dot(const double *a, const double *b, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* A fit is a projection on polynomials. Orthonormal ones keep the digits that normal equations would lose. */
void ta_savgol_weights(int window, int order, double *weights)
{
    double basis[TA_MAX_SAVGOL_ORDER + 1][TA_MAX_SAVGOL_WINDOW];
    memset(weights, 0, (size_t)window * (size_t)window * sizeof *weights);
    for (int degree = 0; degree <= order; degree++) {
        double *next = basis[degree];
        for (int i = 0; i < window; i++)
            next[i] = degree ? basis[degree - 1][i] * (2 * i + 1 - window) : 1;
        for (int lower = 0; lower < degree; lower++) {
            const double shared = dot(next, basis[lower], window);
            for (int i = 0; i < window; i++)
                next[i] -= shared * basis[lower][i];
        }
        const double norm = sqrt(dot(next, next, window));
        for (int i = 0; i < window; i++)
            next[i] /= norm;
        for (int row = 0; row < window; row++)
            for (int i = 0; i < window; i++)
                weights[row * window + i] += next[row] * next[i];
    }
}

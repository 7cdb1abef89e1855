/* A user's file: it is compiled as C and as C++, with several compilers and flags. */
#include "formulas.h"

TA_FORMULA_DOUBLE(ndvi_double, (red, nir), NDVI(red, nir))
TA_FORMULA_FLOAT(ndvi_float, (red, nir), NDVI(red, nir))
TA_FORMULA_DOUBLE(evi_double, (blue, red, nir), EVI(double, blue, red, nir))
TA_FORMULA_FLOAT(evi_float, (blue, red, nir), EVI(float, blue, red, nir))
TA_FORMULA_DOUBLE(threshold, (value), THRESHOLD(value, *(const double *)user))
TA_FORMULA_DOUBLE(ten, (a, b, c, d, e, f, g, h, i, j), a - (b - (c - (d - (e - (f - (g - (h - (i - j)))))))))

ta_status run_formula(formula which, const ta_tile *tile, void *user, ta_cell_type type,
                      const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    switch (which) {
    case NDVI_DOUBLE:
        return ndvi_double(tile, 0, 1, user, type, options, out, err);
    case NDVI_FLOAT:
        return ndvi_float(tile, 0, 1, user, type, options, out, err);
    case EVI_DOUBLE:
        return evi_double(tile, 0, 1, 2, user, type, options, out, err);
    case EVI_FLOAT:
        return evi_float(tile, 0, 1, 2, user, type, options, out, err);
    case THRESHOLD_DOUBLE:
        return threshold(tile, 0, user, type, options, out, err);
    default:
        return ten(tile, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0, user, type, options, out, err);
    }
}

/* Contraction changes its bits, and so does moving the weights' product out of the loop before that. */
static double weighted(double a, double b, void *user)
{
    const double *weights = (const double *)user;
    return (weights[0] * weights[1] + a) / (b * 0.1 + 0.3);
}

#ifdef __x86_64__
__attribute__((target("avx2,fma"), noinline))
#endif
static ta_status
with_fma(const ta_tile *tile, double *weights, ta_tile **out, ta_error *err)
{
    return ta_combine_double(tile, 0, 1, weighted, weights, ta_cell_type_of(TA_FLOAT64), NULL, out, err);
}

ta_status run_callback(route how, const ta_tile *tile, double *weights, ta_tile **out, ta_error *err)
{
    const ta_cell_type type = ta_cell_type_of(TA_FLOAT64);
    ta_combine_double2_fn *volatile unknown = weighted;
    switch (how) {
    case BY_FUNCTION:
        return ta_combine_double2(tile, 0, 1, weighted, weights, type, NULL, out, err);
    case BY_MACRO:
        return ta_combine_double(tile, 0, 1, weighted, weights, type, NULL, out, err);
    case BY_POINTER:
        return ta_combine_double(tile, 0, 1, unknown, weights, type, NULL, out, err);
    default:
        return with_fma(tile, weights, out, err);
    }
}

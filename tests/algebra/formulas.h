/* The formulas under test. Each is expanded by the macros in formulas.c, and plainly in test_formula.c. */
#ifndef TA_TESTS_FORMULAS_H
#define TA_TESTS_FORMULAS_H

#include <tilealg/tilealg.h>

#define NDVI(red, nir) (((nir) - (red)) / ((nir) + (red)))
/* Its products and sums would round otherwise if they were contracted. */
#define EVI(REAL, blue, red, nir) \
    ((REAL)2.5 * ((nir) - (red)) / ((nir) + (REAL)6 * (red) - (REAL)7.5 * (blue) + (REAL)1))
/* Gives a number for NoData, so it shows whether the loop lets that through. */
#define THRESHOLD(value, limit) ((value) > (limit) ? (value)*1e36 : -1)

typedef enum { NDVI_DOUBLE, NDVI_FLOAT, EVI_DOUBLE, EVI_FLOAT, THRESHOLD_DOUBLE, TEN_DOUBLE } formula;

TA_BEGIN_DECLS
/* Takes its bands from 0, 1 and 2 in turn. THRESHOLD_DOUBLE reads its limit from `user`. */
ta_status run_formula(formula which, const ta_tile *tile, void *user, ta_cell_type type,
                      const ta_kernel_options *options, ta_tile **out, ta_error *err);

typedef enum { BY_FUNCTION, BY_MACRO, BY_POINTER, BY_MACRO_WITH_FMA } route;

/*
 * One callback of bands 0 and 1, to float64. It reads two weights from `user`. The exported function, whose
 * callback is compiled by itself, gives the bits that the other routes must. The last needs AVX2 and FMA.
 */
ta_status run_callback(route how, const ta_tile *tile, double *weights, ta_tile **out, ta_error *err);
TA_END_DECLS

#endif

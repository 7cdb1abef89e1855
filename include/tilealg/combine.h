/*
 * Combiners: one band computed from several bands of a tile. Band indices count from 0 and may
 * repeat. The rules for NoData, storing, ownership and threads are those of kernel.h. For the fastest
 * form, which compiles your formula into the loop, see formula.h.
 */
#ifndef TILEALG_COMBINE_H
#define TILEALG_COMBINE_H

#include <tilealg/arity.h>
#include <tilealg/kernel.h>

TA_BEGIN_DECLS

/**
 * ta_combine_double(tile, band, band, ..., fn, user, type, options, out, err)
 *
 * Takes two to ten band indices, and a function of that many doubles and the user pointer:
 *
 *     static double ndvi(double red, double nir, void *user) { return (nir - red) / (nir + red); }
 *     status = ta_combine_double(tile, 0, 1, ndvi, NULL, ta_cell_type_of(TA_FLOAT32), NULL, &out, &err);
 *
 * Any other function is a compile error. These are macros, so put brackets round an argument that has
 * commas in braces. ta_combine_int() is the same in the int view, with int32_t in place of double.
 */
#define ta_combine_double(...) TA_PP_COMBINE(ta_combine_double, TA_PP_ARITY(__VA_ARGS__), __VA_ARGS__)
#define ta_combine_int(...) TA_PP_COMBINE(ta_combine_int, TA_PP_ARITY(__VA_ARGS__), __VA_ARGS__)

/*
 * Behind them are the exported functions ta_combine_double2 ... ta_combine_double10 and ta_combine_int2
 * ... ta_combine_int10, with the callback types ta_combine_double2_fn and so on.
 */
#define TA_PP_BAND(k) int band##k
#define TA_PP_DOUBLE(k) double value##k
#define TA_PP_INT(k) int32_t value##k
#define TA_PP_COMBINER(name, n)                                                                      \
    ta_status name##n(const ta_tile *tile, TA_PP_LIST_##n(TA_PP_BAND), name##n##_fn *fn, void *user, \
                      ta_cell_type type, const ta_kernel_options *options, ta_tile **out, ta_error *err)
#define TA_PP_DECLARE_COMBINERS(n)                                                      \
    typedef double ta_combine_double##n##_fn(TA_PP_LIST_##n(TA_PP_DOUBLE), void *user); \
    typedef int32_t ta_combine_int##n##_fn(TA_PP_LIST_##n(TA_PP_INT), void *user);      \
    TA_CHECKED TA_PP_COMBINER(ta_combine_double, n);                                    \
    TA_CHECKED TA_PP_COMBINER(ta_combine_int, n);
TA_PP_ARITIES(TA_PP_DECLARE_COMBINERS)

/* Any number of bands. A NULL `bands` means the first `count`. */

/** Called for each cell, with one value for each listed band. */
typedef double ta_combine_list_double_fn(const double *values, int count, void *user);
typedef int32_t ta_combine_list_int_fn(const int32_t *values, int count, void *user);

TA_CHECKED ta_status ta_combine_list_double(const ta_tile *tile, const int *bands, int count,
                                            ta_combine_list_double_fn *fn, void *user, ta_cell_type type,
                                            const ta_kernel_options *options, ta_tile **out, ta_error *err);
TA_CHECKED ta_status ta_combine_list_int(const ta_tile *tile, const int *bands, int count,
                                         ta_combine_list_int_fn *fn, void *user, ta_cell_type type,
                                         const ta_kernel_options *options, ta_tile **out, ta_error *err);

/**
 * Called for each run of cells: `values[k][i]` is cell i of the k-th listed band, and the callback sets
 * `results[i]` for i below `length`. The arrays don't overlap. In "if set" mode they hold the valid cells
 * alone, so neighbours in an array need not be neighbours in the tile. A failure stops the kernel.
 */
typedef ta_status ta_combine_runs_double_fn(const double *const *values, double *results, size_t length,
                                            void *user, ta_error *err);
typedef ta_status ta_combine_runs_int_fn(const int32_t *const *values, int32_t *results, size_t length,
                                         void *user, ta_error *err);

TA_CHECKED ta_status ta_combine_runs_double(const ta_tile *tile, const int *bands, int count,
                                            ta_combine_runs_double_fn *fn, void *user, ta_cell_type type,
                                            const ta_kernel_options *options, ta_tile **out, ta_error *err);
TA_CHECKED ta_status ta_combine_runs_int(const ta_tile *tile, const int *bands, int count,
                                         ta_combine_runs_int_fn *fn, void *user, ta_cell_type type,
                                         const ta_kernel_options *options, ta_tile **out, ta_error *err);

TA_END_DECLS
#endif

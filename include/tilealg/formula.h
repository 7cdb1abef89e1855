/*
 * Formulas compiled into the vectorised loop: the fastest combiner. At file scope,
 *
 *     TA_FORMULA_DOUBLE(ndvi, (red, nir), (nir - red) / (nir + red))
 *
 * defines a static function that is called like ta_combine_double(), without the callback:
 *
 *     status = ndvi(tile, 0, 1, NULL, ta_cell_type_of(TA_FLOAT32), NULL, &out, &err);
 *
 * It takes one to ten names. The formula may read `user`, the pointer after the band indices. It must
 * have no side effects: it may be evaluated twice for a cell, and on a NoData cell's stored value,
 * whose result is dropped. So don't index a table with a name; use a callback for that.
 *
 * TA_FORMULA_DOUBLE gives the cells that ta_combine_double() would. In TA_FORMULA_FLOAT the names are
 * floats (the double view, rounded), so write its constants as 2.5f. Each carries a loop for every CPU
 * path, and turns vectorisation on and contraction off, so plain `cc -O2` with GCC or Clang gives full
 * speed and the same bits everywhere. (Clang lets -ffast-math and -ffp-contract=fast override that.)
 * The other rules are those of kernel.h.
 */
#ifndef TILEALG_FORMULA_H
#define TILEALG_FORMULA_H

#include <tilealg/arity.h>
#include <tilealg/kernel.h>

TA_BEGIN_DECLS

#define TA_FORMULA_DOUBLE(name, names, ...) TA_PP_FORMULA(name, double, names, (__VA_ARGS__))
#define TA_FORMULA_FLOAT(name, names, ...) TA_PP_FORMULA(name, float, names, (__VA_ARGS__))

/* The rest is what those macros expand to. It is part of the ABI, but not for direct use. */

/*
 * A fused loop goes from stored cells to float32 in one pass. It takes every cell for data, which keeps it
 * short, and the library then mends the run. The view loop, from doubles to doubles, serves all other cases.
 */
typedef enum ta_formula_loop {
    TA_LOOP_VIEW = 0,
    TA_LOOP_UINT8 = 1,
    TA_LOOP_INT16 = 2,
    TA_LOOP_UINT16 = 3,
    TA_LOOP_INT16_SCALED = 4,
    TA_LOOP_UINT16_SCALED = 5,
    TA_LOOP_FLOAT32 = 6
} ta_formula_loop;

typedef struct ta_formula_input {
    const void *cells;
    ta_scaling scaling;
} ta_formula_input;

typedef struct ta_formula_run {
    ta_formula_loop loop;
    size_t length;
    const ta_formula_input *inputs;
    void *results;
    void *user;
} ta_formula_run;

typedef void ta_formula_fn(const ta_formula_run *run);

/** `paths` has a function for each ta_cpu value below `path_count`. */
TA_CHECKED ta_status ta_combine_formula(const ta_tile *tile, const int *bands, int count,
                                        ta_formula_fn *const *paths, int path_count, void *user,
                                        ta_cell_type type, const ta_kernel_options *options, ta_tile **out,
                                        ta_error *err);

/* clang-format off */
#ifdef __clang__
#define TA_PP_EXACT_FUNCTION
#define TA_PP_EXACT_BLOCK _Pragma("clang fp contract(off) reassociate(off)")
#define TA_PP_INDEPENDENT
#else
#define TA_PP_EXACT_FUNCTION \
    __attribute__((optimize("O3", "no-fast-math", "no-trapping-math", "no-math-errno", "fp-contract=off", \
                            "schedule-insns", "sched-pressure")))
#define TA_PP_EXACT_BLOCK
#define TA_PP_INDEPENDENT _Pragma("GCC ivdep")
#endif

#ifdef __x86_64__
#define TA_PP_AVX2 __attribute__((target("avx2")))
#define TA_PP_AVX512 __attribute__((target("avx512f,avx512vl,avx512bw,avx512dq")))
#define TA_PP_PATHS(X, ...) \
    X(baseline, , __VA_ARGS__) X(avx2, TA_PP_AVX2, __VA_ARGS__) X(avx512, TA_PP_AVX512, __VA_ARGS__)
#else
#define TA_PP_PATHS(X, ...) X(baseline, , __VA_ARGS__)
#endif

#define TA_PP_CELL(k) ((const ta_cell *)ta_in##k.cells)[ta_i]
#define TA_PP_NAME(REAL, name, value) const REAL name __attribute__((unused)) = (REAL)(value);
#define TA_PP_PLAIN(REAL, k, name) TA_PP_NAME(REAL, name, TA_PP_CELL(k))
#define TA_PP_SCALED(REAL, k, name) \
    TA_PP_NAME(REAL, name, TA_PP_CELL(k) * ta_in##k.scaling.scale + ta_in##k.scaling.offset)

#define TA_PP_LOOP(loop, CELL, RESULT, LOAD, REAL, names, formula) \
    case loop: \
        TA_PP_INDEPENDENT \
        for (size_t ta_i = 0; ta_i < ta_length; ta_i++) { \
            typedef CELL ta_cell; \
            TA_PP_EACH(LOAD, REAL, names) \
            ((RESULT *)ta_results)[ta_i] = (RESULT)(formula); \
        } \
        break;

#define TA_PP_INPUT(unused, k, name) const ta_formula_input ta_in##k = ta_run->inputs[k];
#define TA_PP_PATH(path, target, name, REAL, names, formula) \
    target TA_PP_EXACT_FUNCTION static void name##_ta_##path(const ta_formula_run *ta_run) \
    { \
        TA_PP_EXACT_BLOCK \
        TA_PP_EACH(TA_PP_INPUT, , names) \
        const void *const user __attribute__((unused)) = ta_run->user; \
        void *const ta_results = ta_run->results; \
        const size_t ta_length = ta_run->length; \
        switch (ta_run->loop) { \
            TA_PP_LOOP(TA_LOOP_VIEW, double, double, TA_PP_PLAIN, REAL, names, formula) \
            TA_PP_LOOP(TA_LOOP_UINT8, uint8_t, float, TA_PP_PLAIN, REAL, names, formula) \
            TA_PP_LOOP(TA_LOOP_INT16, int16_t, float, TA_PP_PLAIN, REAL, names, formula) \
            TA_PP_LOOP(TA_LOOP_UINT16, uint16_t, float, TA_PP_PLAIN, REAL, names, formula) \
            TA_PP_LOOP(TA_LOOP_INT16_SCALED, int16_t, float, TA_PP_SCALED, REAL, names, formula) \
            TA_PP_LOOP(TA_LOOP_UINT16_SCALED, uint16_t, float, TA_PP_SCALED, REAL, names, formula) \
            TA_PP_LOOP(TA_LOOP_FLOAT32, float, float, TA_PP_PLAIN, REAL, names, formula) \
        } \
    }

#define TA_PP_PATH_NAME(path, target, name) name##_ta_##path,
#define TA_PP_PARAMETER(unused, k, name) int name,
#define TA_PP_FORMULA(name, REAL, names, formula) \
    TA_PP_PATHS(TA_PP_PATH, name, REAL, names, formula) \
    __attribute__((warn_unused_result)) static inline ta_status name( \
        const ta_tile *ta_source, TA_PP_EACH(TA_PP_PARAMETER, , names) void *ta_user, ta_cell_type ta_type, \
        const ta_kernel_options *ta_options, ta_tile **ta_out, ta_error *ta_err) \
    { \
        static ta_formula_fn *const ta_paths[] = {TA_PP_PATHS(TA_PP_PATH_NAME, name)}; \
        const int ta_bands[] = {TA_PP_UNPACK names}; \
        return ta_combine_formula(ta_source, ta_bands, TA_PP_COUNT names, ta_paths, \
                                  (int)(sizeof ta_paths / sizeof *ta_paths), ta_user, ta_type, ta_options, \
                                  ta_out, ta_err); \
    }
/* clang-format on */

TA_END_DECLS
#endif

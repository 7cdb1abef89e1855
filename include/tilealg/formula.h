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
 * have no side effects: it may be evaluated twice for a cell, and on NoData cells whose result is dropped.
 *
 * TA_FORMULA_DOUBLE gives the cells that ta_combine_double() would. In TA_FORMULA_FLOAT the names are
 * floats (the double view, rounded), so write its constants as 2.5f. Each carries a loop for every CPU
 * path, and turns vectorisation on and contraction off, so plain `cc -O2` with GCC or Clang gives full
 * speed and the same bits everywhere. The other rules are those of kernel.h.
 */
#ifndef TILEALG_FORMULA_H
#define TILEALG_FORMULA_H

#include <tilealg/arity.h>
#include <tilealg/kernel.h>

TA_BEGIN_DECLS

#define TA_FORMULA_DOUBLE(name, names, ...) TA_PP_FORMULA(name, double, names, (__VA_ARGS__))
#define TA_FORMULA_FLOAT(name, names, ...) TA_PP_FORMULA(name, float, names, (__VA_ARGS__))

/* The rest is what those macros expand to. It is part of the ABI, but not for direct use. */

/* A fused loop goes from stored cells to float32 in one pass. The view loop serves all other cases. */
typedef enum ta_formula_loop {
    TA_LOOP_VIEW = 0,
    TA_LOOP_UINT8 = 1,
    TA_LOOP_16BIT = 2,
    TA_LOOP_16BIT_SCALED = 3,
    TA_LOOP_FLOAT32 = 4
} ta_formula_loop;

typedef struct ta_formula_input {
    const void *cells;
    int32_t sign_bit; /* 0x8000 for int16, which shares the uint16 loops */
    float marker;     /* NaN if there is none */
    ta_scaling scaling;
} ta_formula_input;

typedef struct ta_formula_run {
    ta_formula_loop loop;
    int32_t if_set; /* all bits set, or 0 */
    size_t length;
    const ta_formula_input *inputs;
    void *results;
    void *user;
    /* Set by the fused loops. A run with an infinite result is done again by the view loop. */
    int32_t nodata, undefined, infinite;
} ta_formula_run;

typedef void ta_formula_fn(ta_formula_run *run);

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
    __attribute__((optimize("O3", "no-fast-math", "no-trapping-math", "no-math-errno", "fp-contract=off")))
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

/* NoData is marked by setting bits, which no optimiser turns into a branch. All bits set is a NaN. */
#define TA_PP_COPY_BITS(to, from) __builtin_memcpy(&(to), &(from), 4)
#define TA_PP_STORED(CELL, k) ((const CELL *)ta_in##k.cells)[ta_i]
#define TA_PP_STORED_16BIT(k) (((int32_t)TA_PP_STORED(uint16_t, k) ^ ta_in##k.sign_bit) - ta_in##k.sign_bit)
#define TA_PP_LOAD(k, stored, is_nan) \
    float ta_cell##k = (float)(stored); \
    int32_t ta_bits##k, ta_gap##k = -(int32_t)((ta_cell##k == ta_in##k.marker) | (is_nan)); \
    TA_PP_COPY_BITS(ta_bits##k, ta_cell##k); \
    ta_bits##k |= ta_gap##k; \
    TA_PP_COPY_BITS(ta_cell##k, ta_bits##k); \
    ta_gap |= ta_gap##k;
#define TA_PP_NAME(REAL, name, value) const REAL name __attribute__((unused)) = (REAL)(value);
#define TA_PP_LOAD_VIEW(REAL, k, name) TA_PP_NAME(REAL, name, TA_PP_STORED(double, k))
#define TA_PP_LOAD_UINT8(REAL, k, name) \
    TA_PP_LOAD(k, TA_PP_STORED(uint8_t, k), 0) TA_PP_NAME(REAL, name, ta_cell##k)
#define TA_PP_LOAD_16BIT(REAL, k, name) \
    TA_PP_LOAD(k, TA_PP_STORED_16BIT(k), 0) TA_PP_NAME(REAL, name, ta_cell##k)
#define TA_PP_LOAD_16BIT_SCALED(REAL, k, name) \
    TA_PP_LOAD(k, TA_PP_STORED_16BIT(k), 0) \
    TA_PP_NAME(REAL, name, (double)ta_cell##k * ta_in##k.scaling.scale + ta_in##k.scaling.offset)
#define TA_PP_LOAD_FLOAT32(REAL, k, name) \
    TA_PP_LOAD(k, TA_PP_STORED(float, k), ta_cell##k != ta_cell##k) TA_PP_NAME(REAL, name, ta_cell##k)

#define TA_PP_FUSED_LOOP(KIND, REAL, names, formula) \
    case TA_LOOP_##KIND: \
        TA_PP_INDEPENDENT \
        for (size_t ta_i = 0; ta_i < ta_length; ta_i++) { \
            int32_t ta_gap = 0, ta_bits; \
            TA_PP_EACH(TA_PP_LOAD_##KIND, REAL, names) \
            float ta_result = (float)(formula); \
            TA_PP_COPY_BITS(ta_bits, ta_result); \
            ta_bits |= ta_gap & ta_if_set; \
            const int32_t ta_nan = -(int32_t)((ta_bits & 0x7fffffff) > 0x7f800000); \
            ta_infinite |= -(int32_t)((ta_bits & 0x7fffffff) == 0x7f800000); \
            ta_nodata -= ta_nan; \
            ta_undefined -= ta_nan & ~ta_gap; \
            ta_bits = ta_nan ? 0x7fc00000 : ta_bits; \
            TA_PP_COPY_BITS(ta_result, ta_bits); \
            ((float *)ta_results)[ta_i] = ta_result; \
        } \
        break;

#define TA_PP_INPUT(unused, k, name) const ta_formula_input ta_in##k = ta_run->inputs[k];
#define TA_PP_PATH(path, target, name, REAL, names, formula) \
    target TA_PP_EXACT_FUNCTION static void name##_ta_##path(ta_formula_run *ta_run) \
    { \
        TA_PP_EXACT_BLOCK \
        TA_PP_EACH(TA_PP_INPUT, , names) \
        const void *const user __attribute__((unused)) = ta_run->user; \
        void *const ta_results = ta_run->results; \
        const size_t ta_length = ta_run->length; \
        const int32_t ta_if_set = ta_run->if_set; \
        int32_t ta_nodata = 0, ta_undefined = 0, ta_infinite = 0; \
        switch (ta_run->loop) { \
            TA_PP_FUSED_LOOP(UINT8, REAL, names, formula) \
            TA_PP_FUSED_LOOP(16BIT, REAL, names, formula) \
            TA_PP_FUSED_LOOP(16BIT_SCALED, REAL, names, formula) \
            TA_PP_FUSED_LOOP(FLOAT32, REAL, names, formula) \
        case TA_LOOP_VIEW: \
            TA_PP_INDEPENDENT \
            for (size_t ta_i = 0; ta_i < ta_length; ta_i++) { \
                TA_PP_EACH(TA_PP_LOAD_VIEW, REAL, names) \
                ((double *)ta_results)[ta_i] = (double)(formula); \
            } \
        } \
        ta_run->nodata = ta_nodata; \
        ta_run->undefined = ta_undefined; \
        ta_run->infinite = ta_infinite; \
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

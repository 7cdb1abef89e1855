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
 *
 * The loop over the cells is compiled into the caller, so an optimising compiler can inline a function
 * that it sees. Where that could change the function's rounding (fast math, or contraction into fused
 * multiply-adds), the library calls it instead.
 */
#define ta_combine_double(...) TA_PP_COMBINE(ta_combine_double, TA_PP_ARITY(__VA_ARGS__), __VA_ARGS__)
#define ta_combine_int(...) TA_PP_COMBINE(ta_combine_int, TA_PP_ARITY(__VA_ARGS__), __VA_ARGS__)

/*
 * They give the cells of the exported functions ta_combine_double2 ... ta_combine_double10 and
 * ta_combine_int2
 * ... ta_combine_int10, with the callback types ta_combine_double2_fn and so on.
 */
#define TA_PP_BAND(k) int band##k
#define TA_PP_DOUBLE(k) double value##k
#define TA_PP_INT(k) int32_t value##k
#define TA_PP_COMBINER(name, n, suffix)                                                                      \
    ta_status name##n##suffix(const ta_tile *tile, TA_PP_LIST_##n(TA_PP_BAND), name##n##_fn *fn, void *user, \
                              ta_cell_type type, const ta_kernel_options *options, ta_tile **out,            \
                              ta_error *err)
#define TA_PP_DECLARE_COMBINERS(n)                                                      \
    typedef double ta_combine_double##n##_fn(TA_PP_LIST_##n(TA_PP_DOUBLE), void *user); \
    typedef int32_t ta_combine_int##n##_fn(TA_PP_LIST_##n(TA_PP_INT), void *user);      \
    TA_CHECKED TA_PP_COMBINER(ta_combine_double, n, );                                  \
    TA_CHECKED TA_PP_COMBINER(ta_combine_int, n, );
TA_PP_ARITIES(TA_PP_DECLARE_COMBINERS)

/* Any number of bands. A NULL `bands` means the first `count`. */

/** Called for each cell, with one value for each listed band. */
typedef double ta_combine_list_double_fn(const double *values, int count, void *user);
typedef int32_t ta_combine_list_int_fn(const int32_t *values, int count, void *user);

/** One band, from a call of `fn` for each cell. */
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

/** One band, from a call of `fn` for each run. */
TA_CHECKED ta_status ta_combine_runs_double(const ta_tile *tile, const int *bands, int count,
                                            ta_combine_runs_double_fn *fn, void *user, ta_cell_type type,
                                            const ta_kernel_options *options, ta_tile **out, ta_error *err);
TA_CHECKED ta_status ta_combine_runs_int(const ta_tile *tile, const int *bands, int count,
                                         ta_combine_runs_int_fn *fn, void *user, ta_cell_type type,
                                         const ta_kernel_options *options, ta_tile **out, ta_error *err);

/* The rest is what the macros expand to. It is part of the ABI, but not for direct use. */

/** The arrays, of doubles or of int32_t, stay in place until the end. */
typedef struct ta_combine_cursor {
    struct ta_open_combiner *open; /* NULL if there is nothing to do but give `status` */
    ta_status status;
    const void *const *values; /* an array for each band */
    void *results;
} ta_combine_cursor;

/** While `open`, call the next until it gives 0. Then call the last; `out` and `err` must last until then. */
TA_CHECKED ta_combine_cursor ta_combine_begin(const ta_tile *tile, const int *bands, int count, bool int_view,
                                              ta_cell_type type, const ta_kernel_options *options,
                                              ta_tile **out, ta_error *err);
/** Stores the results of the last run, loads another, and gives its length: 0 at the end or on failure. */
TA_API size_t ta_combine_next(struct ta_open_combiner *open);
/** Frees what is open, and gives the combiner's status and result. */
TA_CHECKED ta_status ta_combine_end(ta_combine_cursor cursor);

TA_END_DECLS

/* clang-format off */
#define TA_PP_VALUE_ta_combine_double double
#define TA_PP_VALUE_ta_combine_int int32_t
#define TA_PP_BAND_NAME(k) band##k
#define TA_PP_BAND_MEMBER(k) ta_call.band##k
#define TA_PP_ARRAY(k) TA_PP_CAST(const ta_value *, ta_cursor.values[k])
#define TA_PP_IN_BLOCK(k) ta_arrays[k][ta_i + ta_j]
#define TA_PP_IN_TAIL(k) ta_arrays[k][ta_i]
#define TA_PP_BLOCK 8

/*
 * Leaves `ta_cursor` for ta_combine_end().
 *
 * GCC vectorises this at -O2 because blocks have a fixed length, and go to an array that nothing can alias.
 * The square of `ta_probe` has more bits than a double holds, so it shows whether this very function
 * fuses multiply-adds, which an attribute can turn on unseen by any macro. `user` is hidden, or the compiler
 * might evaluate libm calls on its constants, and round them otherwise.
 */
#define TA_PP_COMBINE_BODY(name, n, BAND, tile, fn, user, type, options, out, err) \
    typedef TA_PP_VALUE_##name ta_value; \
    const int ta_bands[] = {TA_PP_LIST_##n(BAND)}; \
    const volatile double ta_probe = 134217729.0; \
    ta_combine_cursor ta_cursor = {TA_PP_NULL, TA_OK, TA_PP_NULL, TA_PP_NULL}; \
    if (!fn || ta_probe * ta_probe - 18014398777917440.0 > 0) { \
        ta_cursor.status = name##n(tile, TA_PP_LIST_##n(BAND), fn, user, type, options, out, err); \
    } else { \
        ta_cursor = ta_combine_begin(tile, ta_bands, n, sizeof(ta_value) == sizeof(int32_t), type, options, \
                                     out, err); \
        if (ta_cursor.open) { \
            const ta_value *const ta_arrays[] = {TA_PP_LIST_##n(TA_PP_ARRAY)}; \
            ta_value *const ta_results = TA_PP_CAST(ta_value *, ta_cursor.results); \
            void *const volatile ta_hidden = user; \
            void *const ta_user = ta_hidden; \
            size_t ta_length, ta_i, ta_j; \
            while ((ta_length = ta_combine_next(ta_cursor.open)) > 0) { \
                for (ta_i = 0; ta_i + TA_PP_BLOCK <= ta_length; ta_i += TA_PP_BLOCK) { \
                    ta_value ta_block[TA_PP_BLOCK]; \
                    TA_PP_UNROLL \
                    for (ta_j = 0; ta_j < TA_PP_BLOCK; ta_j++) \
                        ta_block[ta_j] = fn(TA_PP_LIST_##n(TA_PP_IN_BLOCK), ta_user); \
                    __builtin_memcpy(ta_results + ta_i, ta_block, sizeof ta_block); \
                } \
                for (; ta_i < ta_length; ta_i++) \
                    ta_results[ta_i] = fn(TA_PP_LIST_##n(TA_PP_IN_TAIL), ta_user); \
            } \
        } \
    }

#ifdef __clang__
#define TA_PP_UNROLL _Pragma("clang loop unroll(full)")
#elif __GNUC__ < 8
#define TA_PP_UNROLL
#else
#define TA_PP_UNROLL _Pragma("GCC unroll 4")
#endif

#if defined(__OPTIMIZE__) && !defined(__FAST_MATH__) && !defined(__ASSOCIATIVE_MATH__) && \
    !defined(__RECIPROCAL_MATH__)
#define TA_PP_INLINE_COMBINERS
#endif

#define TA_PP_COMBINE(name, n, ...) TA_PP_COMBINE_(name, n, __VA_ARGS__)

#if defined(__cplusplus) && defined(TA_PP_INLINE_COMBINERS)
/* Each line gets an instance of its own, in which the callback is therefore a constant. */
#define TA_PP_NULL nullptr
#define TA_PP_CAST(type, pointer) static_cast<type>(pointer)
#define TA_PP_TEMPLATE(name, n) \
    template <int line> __attribute__((warn_unused_result)) static inline TA_PP_COMBINER(name, n, _inline) \
    { \
        TA_PP_COMBINE_BODY(name, n, TA_PP_BAND_NAME, tile, fn, user, type, options, out, err) \
        return ta_combine_end(ta_cursor); \
    }
#define TA_PP_TEMPLATES(n) TA_PP_TEMPLATE(ta_combine_double, n) TA_PP_TEMPLATE(ta_combine_int, n)
extern "C++" {
TA_PP_ARITIES(TA_PP_TEMPLATES)
}
#define TA_PP_COMBINE_(name, n, ...) name##n##_inline<__LINE__>(__VA_ARGS__)

#elif defined(__cplusplus)
#define TA_PP_COMBINE_(name, n, ...) name##n(__VA_ARGS__)

#else
/* C only warns of a wrong function pointer, so _Generic makes it the error that it is in C++. */
#define TA_PP_CHECKED_CALL(name, n, ...) \
    _Generic(TA_PP_FN_##n(__VA_ARGS__), name##n##_fn *: name##n)(__VA_ARGS__)
#ifdef TA_PP_INLINE_COMBINERS
/*
 * Not a function: a static one is barred from inline functions, and one that is always inlined from those
 * built for another CPU. The call that is never made checks the arguments; the struct evaluates them.
 */
#define TA_PP_NULL NULL
#define TA_PP_CAST(type, pointer) ((type)(pointer))
#define TA_PP_COMBINE_(name, n, ...) \
    ta_combine_end(__extension__({ \
        const struct { \
            const ta_tile *tile; \
            int TA_PP_LIST_##n(TA_PP_BAND_NAME); \
            name##n##_fn *fn; \
            void *user; \
            ta_cell_type type; \
            const ta_kernel_options *options; \
            ta_tile **out; \
            ta_error *err; \
        } ta_call = {__VA_ARGS__}; \
        const ta_cell_type ta_type = ta_call.type; /* passing the member would pin the struct in memory */ \
        TA_PP_COMBINE_BODY(name, n, TA_PP_BAND_MEMBER, ta_call.tile, ta_call.fn, ta_call.user, ta_type, \
                           ta_call.options, ta_call.out, ta_call.err) \
        (void)sizeof TA_PP_CHECKED_CALL(name, n, __VA_ARGS__); \
        ta_cursor; \
    }))
#else
#define TA_PP_COMBINE_ TA_PP_CHECKED_CALL
#endif
#endif
/* clang-format on */

#endif

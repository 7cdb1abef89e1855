/* Preprocessor machinery behind combine.h and formula.h. Nothing here is for direct use. */
#ifndef TILEALG_ARITY_H
#define TILEALG_ARITY_H

/* clang-format off */
#define TA_PP_JOIN(a, b) TA_PP_JOIN_(a, b)
#define TA_PP_JOIN_(a, b) a##b
#define TA_PP_UNPACK(...) __VA_ARGS__
#define TA_PP_17TH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, ...) q
#define TA_PP_COUNT(...) TA_PP_17TH(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)

/* X(2) ... X(10) */
#define TA_PP_ARITIES(X) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10)

/* X(0), X(1), ... X(n - 1) */
#define TA_PP_LIST_2(X) X(0), X(1)
#define TA_PP_LIST_3(X) TA_PP_LIST_2(X), X(2)
#define TA_PP_LIST_4(X) TA_PP_LIST_3(X), X(3)
#define TA_PP_LIST_5(X) TA_PP_LIST_4(X), X(4)
#define TA_PP_LIST_6(X) TA_PP_LIST_5(X), X(5)
#define TA_PP_LIST_7(X) TA_PP_LIST_6(X), X(6)
#define TA_PP_LIST_8(X) TA_PP_LIST_7(X), X(7)
#define TA_PP_LIST_9(X) TA_PP_LIST_8(X), X(8)
#define TA_PP_LIST_10(X) TA_PP_LIST_9(X), X(9)

/* X(with, 0, first name) X(with, 1, second name) ..., for a bracketed list of names */
#define TA_PP_EACH(X, with, names) TA_PP_EACH_(X, with, TA_PP_UNPACK names)
#define TA_PP_EACH_(X, with, ...) TA_PP_JOIN(TA_PP_EACH_, TA_PP_COUNT(__VA_ARGS__))(X, with, __VA_ARGS__)
#define TA_PP_EACH_1(X, w, a) X(w, 0, a)
#define TA_PP_EACH_2(X, w, a, b) TA_PP_EACH_1(X, w, a) X(w, 1, b)
#define TA_PP_EACH_3(X, w, a, b, c) TA_PP_EACH_2(X, w, a, b) X(w, 2, c)
#define TA_PP_EACH_4(X, w, a, b, c, d) TA_PP_EACH_3(X, w, a, b, c) X(w, 3, d)
#define TA_PP_EACH_5(X, w, a, b, c, d, e) TA_PP_EACH_4(X, w, a, b, c, d) X(w, 4, e)
#define TA_PP_EACH_6(X, w, a, b, c, d, e, f) TA_PP_EACH_5(X, w, a, b, c, d, e) X(w, 5, f)
#define TA_PP_EACH_7(X, w, a, b, c, d, e, f, g) TA_PP_EACH_6(X, w, a, b, c, d, e, f) X(w, 6, g)
#define TA_PP_EACH_8(X, w, a, b, c, d, e, f, g, h) TA_PP_EACH_7(X, w, a, b, c, d, e, f, g) X(w, 7, h)
#define TA_PP_EACH_9(X, w, a, b, c, d, e, f, g, h, i) TA_PP_EACH_8(X, w, a, b, c, d, e, f, g, h) X(w, 8, i)
#define TA_PP_EACH_10(X, w, a, b, c, d, e, f, g, h, i, j) TA_PP_EACH_9(X, w, a, b, c, d, e, f, g, h, i) X(w, 9, j)

/* A combiner's arity: its arguments less the seven that are not band indices. */
#define TA_PP_ARITY(...) TA_PP_18TH(__VA_ARGS__, 10, 9, 8, 7, 6, 5, 4, 3, 2, needs_2_to_10_bands, \
    needs_2_to_10_bands, needs_2_to_10_bands, needs_2_to_10_bands, needs_2_to_10_bands, 0, 0, 0, 0)
#define TA_PP_18TH(first, ...) TA_PP_17TH(__VA_ARGS__)

/* The callback among a combiner's arguments: the sixth from the end. */
#define TA_PP_FN_2(tile, a, b, fn, ...) fn
#define TA_PP_FN_3(tile, ...) TA_PP_FN_2(__VA_ARGS__)
#define TA_PP_FN_4(tile, ...) TA_PP_FN_3(__VA_ARGS__)
#define TA_PP_FN_5(tile, ...) TA_PP_FN_4(__VA_ARGS__)
#define TA_PP_FN_6(tile, ...) TA_PP_FN_5(__VA_ARGS__)
#define TA_PP_FN_7(tile, ...) TA_PP_FN_6(__VA_ARGS__)
#define TA_PP_FN_8(tile, ...) TA_PP_FN_7(__VA_ARGS__)
#define TA_PP_FN_9(tile, ...) TA_PP_FN_8(__VA_ARGS__)
#define TA_PP_FN_10(tile, ...) TA_PP_FN_9(__VA_ARGS__)

/* clang-format on */

#endif

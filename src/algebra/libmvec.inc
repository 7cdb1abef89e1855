/*
 * The calls of libmvec that vector_math.h declares, for one CPU path. Its parameters:
 *   PATH(name)  the name with that path's suffix
 *   PREFIX      the start of libmvec's names for the path, as the x86-64 vector function ABI has them
 * The whole file must be compiled for the path. With only a `target` attribute, Clang passes wide vectors
 * on the stack, where libmvec does not look.
 */
#include "algebra/vector_math.h"

enum { LANES = PATH(LANES) };
typedef double vector __attribute__((vector_size(LANES * sizeof(double)), may_alias));

/* <math.h> declares these only under -ffast-math. */
#define DECLARE_1(function) vector PATH(function)(vector) __asm__(PREFIX "v_" #function);
#define DECLARE_2(function) vector PATH(function)(vector, vector) __asm__(PREFIX "vv_" #function);
#define DECLARE(op, arity, function, ...) DECLARE_##arity(function)
EACH_LIBMVEC_OP(DECLARE)

static inline vector PATH(log_base)(vector a, vector b)
{
    return PATH(log)(a) / PATH(log)(b);
}

#define CALL_1(function, a, b) PATH(function)(a)
#define CALL_2(function, a, b) PATH(function)(a, b)
#define DEFINE(op, arity, function, ...)                                                                \
    void PATH(ta_libmvec_##function)(double *x, __attribute__((unused)) const double *y, size_t length) \
    {                                                                                                   \
        for (size_t i = 0; i < length; i += LANES)                                                      \
            *(vector *)&x[i] = CALL_##arity(function, *(vector *)&x[i], *(const vector *)&y[i]);        \
    }
EACH_VECTOR_OP(DEFINE)

/*
 * The loops for the operations of vector_math.h; compiled for each CPU path, after the scalar loops `run_OP`.
 * Each choice is made cell by cell, so a result depends on neither its place nor its neighbours.
 */

/*
 * At most BATCH cells, in passes: swap unusual operands for harmless ones, call the function, put in the
 * other results, and redo the few that need it. One loop for all is slower, since a call clobbers every
 * register.
 */
#define DEFINE_BATCH(op, arity, function, usual, otherwise, scalar)                           \
    TA_TARGET static inline void TA_PATH(batch_##op)(const double *restrict first,            \
                                                     const double *restrict second,           \
                                                     double *restrict results, size_t length) \
    {                                                                                         \
        _Alignas(VECTOR_ALIGNMENT) double x[BATCH], y[BATCH];                                 \
        int64_t any_scalar = 0, any_vector = 0, any_doubt = 0, any_redo = 0;                  \
        for (size_t i = 0; i < length; i++) {                                                 \
            const double a = first[i], b = second[i];                                         \
            x[i] = (usual) ? a : HARMLESS;                                                    \
            y[i] = (usual) ? b : HARMLESS;                                                    \
            any_scalar |= (scalar) ? -1 : 0;                                                  \
            any_vector |= (scalar) ? 0 : (usual) ? -1 : 0;                                    \
        }                                                                                     \
        if (any_scalar && !any_vector) {                                                      \
            TA_PATH(run_##op)((const double *[]){first, second}, results, length);            \
            return;                                                                           \
        }                                                                                     \
        for (size_t i = length; i % TA_PATH(LANES) != 0; i++)                                 \
            x[i] = y[i] = HARMLESS;                                                           \
        if (any_vector)                                                                       \
            TA_PATH(ta_libmvec_##function)(x, y, length);                                     \
        for (size_t i = 0; i < length; i++) {                                                 \
            __attribute__((unused)) const double a = first[i], b = second[i];                 \
            const double rough = x[i];                                                        \
            results[i] = (usual) ? rough : (otherwise);                                       \
            any_doubt |= ((scalar) | IS_NEARLY_SHORT(rough)) ? -1 : 0;                        \
        }                                                                                     \
        if (!any_doubt)                                                                       \
            return;                                                                           \
        int64_t redo[BATCH];                                                                  \
        for (size_t i = 0; i < length; i++) {                                                 \
            __attribute__((unused)) const double a = first[i], b = second[i];                 \
            redo[i] = ((scalar) | JUST_MISSES_SHORT(x[i])) ? -1 : 0;                          \
            any_redo |= redo[i];                                                              \
        }                                                                                     \
        for (size_t i = 0; any_redo && i < length; i++)                                       \
            if (redo[i])                                                                      \
                TA_PATH(run_##op)((const double *[]){first + i, second + i}, results + i, 1); \
    }
EACH_VECTOR_OP(DEFINE_BATCH)

#define DEFINE_VECTOR_OP(op, arity, ...)                                                       \
    TA_TARGET static void TA_PATH(vector_##op)(const double *const *operands, double *results, \
                                               size_t length)                                  \
    {                                                                                          \
        for (size_t i = 0; i < length; i += BATCH)                                             \
            TA_PATH(batch_##op)                                                                \
        (operands[0] + i, operands[(arity)-1] + i, results + i, TA_MIN_OF(length - i, BATCH)); \
    }
EACH_VECTOR_OP(DEFINE_VECTOR_OP)

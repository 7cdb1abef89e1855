/*
 * The loops for the operations of vector_math.h; compiled for each CPU path, after the scalar loops `run_OP`.
 * Each choice is made lane by lane, so a cell's result depends on neither its place nor its neighbours.
 */

#define LANES TA_PATH(LANES)
#define vector TA_PATH(vector)
#define mask TA_PATH(mask)
typedef double vector __attribute__((vector_size(LANES * sizeof(double))));
typedef int64_t mask __attribute__((vector_size(LANES * sizeof(double))));

/* The names are those of the x86-64 vector function ABI. <math.h> declares them only under -ffast-math. */
#define DECLARE_1(function) \
    TA_TARGET vector TA_PATH(function)(vector) __asm__(TA_PATH(PREFIX) "v_" #function);
#define DECLARE_2(function) \
    TA_TARGET vector TA_PATH(function)(vector, vector) __asm__(TA_PATH(PREFIX) "vv_" #function);
#define DECLARE(op, arity, function, ...) DECLARE_##arity(function)
EACH_VECTOR_OP(DECLARE)

TA_TARGET static inline vector TA_PATH(log_base)(vector a, vector b)
{
    return TA_PATH(log)(a) / TA_PATH(log)(b);
}

/* Runs `scalar` on the cells of one vector that have their bit in `lanes`. */
__attribute__((noinline)) static void TA_PATH(redo)(ta_run_op *scalar, int lanes, const double *first,
                                                    const double *second, double *results)
{
    for (; lanes; lanes &= lanes - 1) {
        const int i = __builtin_ctz((unsigned)lanes);
        scalar((const double *[]){first + i, second + i}, results + i, 1);
    }
}

/* Runs `op` on fewer cells than fill a vector, by padding them. */
static void TA_PATH(run_padded)(ta_run_op *op, const double *first, const double *second, double *results,
                                size_t length)
{
    double a[LANES], b[LANES], padded[LANES];
    for (size_t i = 0; i < LANES; i++) {
        a[i] = i < length ? first[i] : HARMLESS;
        b[i] = i < length ? second[i] : HARMLESS;
    }
    op((const double *[]){a, b}, padded, LANES);
    memcpy(results, padded, length * sizeof *results);
}

#define CALL_1(function, a, b) TA_PATH(function)(a)
#define CALL_2(function, a, b) TA_PATH(function)(a, b)
#define DEFINE_VECTOR_OP(op, arity, function, usual, otherwise, scalar)                                     \
    TA_TARGET static void TA_PATH(vector_##op)(const double *const *operands, double *results,              \
                                               size_t length)                                               \
    {                                                                                                       \
        const double *first = operands[0], *second = operands[(arity)-1];                                   \
        size_t i = 0;                                                                                       \
        for (; i + LANES <= length; i += LANES) {                                                           \
            vector a, b;                                                                                    \
            memcpy(&a, first + i, sizeof a);                                                                \
            memcpy(&b, second + i, sizeof b);                                                               \
            int for_scalar = TA_PATH(LANE_BITS)(scalar);                                                    \
            if (for_scalar == (1 << LANES) - 1) {                                                           \
                TA_PATH(run_##op)((const double *[]){first + i, second + i}, results + i, LANES);           \
                continue;                                                                                   \
            }                                                                                               \
            const mask is_usual = (mask)(usual);                                                            \
            const vector rough =                                                                            \
                CALL_##arity(function, PICK(is_usual, a, ALL(HARMLESS)), PICK(is_usual, b, ALL(HARMLESS))); \
            const vector result = PICK(is_usual, rough, otherwise);                                         \
            memcpy(results + i, &result, sizeof result);                                                    \
            for_scalar |= TA_PATH(LANE_BITS)(JUST_MISSES_SHORT((mask)rough));                               \
            if (__builtin_expect(for_scalar, 0))                                                            \
                TA_PATH(redo)(TA_PATH(run_##op), for_scalar, first + i, second + i, results + i);           \
        }                                                                                                   \
        if (i < length)                                                                                     \
            TA_PATH(run_padded)(TA_PATH(vector_##op), first + i, second + i, results + i, length - i);      \
    }
EACH_VECTOR_OP(DEFINE_VECTOR_OP)
VECTOR_LOG_BASE(DEFINE_VECTOR_OP)

#undef LANES
#undef vector
#undef mask

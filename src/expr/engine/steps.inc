/* The loops of steps.h; compiled for each CPU path. */

#define STEP(name) TA_TARGET static void TA_PATH(name)(const ta_step *step, ta_step_run *run)

/* Declares the array `name` of CELL for the step's operand `k`. */
#define OPERAND(CELL, name, k)                               \
    const CELL *name = run->arrays[step->operands[k]].cells; \
    const size_t name##_stride = run->arrays[step->operands[k]].stride
#define NEXT(name) name += name##_stride

/* Declares `n`, a copy of the step's numbers that the compiler can keep in registers. */
#define NUMBERS(REAL, count)          \
    REAL n[count];                    \
    for (int k = 0; k < (count); k++) \
    n[k] = (REAL)step->numbers[k]

/* Sets each cell `i` of the result, of type RESULT, to `value`. The other arguments advance the operands. */
#define EACH_CELL(RESULT, value, ...)                                                     \
    RESULT *results = run->arrays[step->result].cells;                                    \
    for (size_t left = run->blocks; left > 0; left--, results += TA_BLOCK, __VA_ARGS__) { \
        TA_PP_INDEPENDENT                                                                 \
        for (int i = 0; i < TA_BLOCK; i++)                                                \
            results[i] = (RESULT)(value);                                                 \
    }

/* A step of one or two arrays of CELL, `a` and `b`. */
#define UNARY(name, CELL, RESULT, value)  \
    STEP(name)                            \
    {                                     \
        OPERAND(CELL, a, 0);              \
        EACH_CELL(RESULT, value, NEXT(a)) \
    }
#define BINARY(name, CELL, RESULT, value)          \
    STEP(name)                                     \
    {                                              \
        OPERAND(CELL, a, 0);                       \
        OPERAND(CELL, b, 1);                       \
        EACH_CELL(RESULT, value, NEXT(a), NEXT(b)) \
    }

/* Positions */

STEP(col)
{
    int col = run->col;
    EACH_CELL(double, col + i, col += TA_BLOCK)
}

STEP(row)
{
    const double row = run->row;
    EACH_CELL(double, row, (void)0)
}

/* Masks */

STEP(both)
{
    OPERAND(uint8_t, a, 0);
    OPERAND(uint8_t, b, 1);
    /* Read as bytes: given bits of an int, Clang widens every cell to 32 bits. */
    static const uint8_t is_set[] = {[TA_FLIP_A] = 1, [TA_FLIP_B] = 1, [TA_FLIP_RESULT] = 1};
    const uint8_t flip_a = is_set[step->flags & TA_FLIP_A], flip_b = is_set[step->flags & TA_FLIP_B],
                  flip_result = is_set[step->flags & TA_FLIP_RESULT];
    EACH_CELL(uint8_t, ((a[i] ^ flip_a) & (b[i] ^ flip_b)) ^ flip_result, NEXT(a), NEXT(b))
}

BINARY(either_alone, uint8_t, uint8_t, a[i] ^ b[i])

/* Signed and unsigned cells share these, which take an unsigned CELL. `data` is the band's ta_cell_type. */
#define DEFINE_IS_MARKER(CELL)                                                  \
    STEP(is_nodata_##CELL)                                                      \
    {                                                                           \
        OPERAND(CELL, a, 0);                                                    \
        const CELL marker = (CELL)((const ta_cell_type *)step->data)->marker.u; \
        EACH_CELL(uint8_t, a[i] == marker, NEXT(a))                             \
    }
DEFINE_IS_MARKER(uint8_t)
DEFINE_IS_MARKER(uint16_t)
DEFINE_IS_MARKER(uint32_t)
DEFINE_IS_MARKER(uint64_t)

#define DEFINE_IS_NAN_OR_MARKER(REAL, FLAG, fabs_of)                                         \
    TA_TARGET __attribute__((always_inline)) static inline void TA_PATH(find_nodata_##REAL)( \
        const ta_step *step, ta_step_run *run, const bool has_marker, REAL marker)           \
    {                                                                                        \
        const REAL *restrict cells = run->arrays[step->operands[0]].cells;                   \
        uint8_t *restrict results = run->arrays[step->result].cells;                         \
        FLAG unusual = 0;                                                                    \
        const size_t length = run->blocks * TA_BLOCK;                                        \
        TA_PP_INDEPENDENT                                                                    \
        for (size_t i = 0; i < length; i++) {                                                \
            const REAL data = has_marker && cells[i] == marker ? NAN : cells[i];             \
            unusual += fabs_of(data) > FLT_MAX;                                              \
            results[i] = data != data;                                                       \
        }                                                                                    \
        run->unusual |= unusual != 0;                                                        \
    }                                                                                        \
    STEP(is_nodata_##REAL)                                                                   \
    {                                                                                        \
        const REAL marker = (REAL)ta_marker_as_double(*(const ta_cell_type *)step->data);    \
        if (marker == marker)                                                                \
            TA_PATH(find_nodata_##REAL)(step, run, true, marker);                            \
        else                                                                                 \
            TA_PATH(find_nodata_##REAL)(step, run, false, marker);                           \
    }
DEFINE_IS_NAN_OR_MARKER(float, int32_t, fabsf)
DEFINE_IS_NAN_OR_MARKER(double, int64_t, fabs)

/*
 * A pass tests `count` intervals from `from` on. The spare ones at the end of the list have a byte of 0.
 * Vector comparisons are signed, so distances into an interval are counted from the least SIGNED. No interval
 * holds every cell, so its end fits too.
 */
#define DEFINE_INTERVALS(CELL, SIGNED, least)                                                             \
    TA_TARGET static inline uint8_t TA_PATH(find_##CELL)(CELL cell, const CELL *first, const SIGNED *end, \
                                                         const CELL *bytes, const int count)              \
    {                                                                                                     \
        CELL found = 0;                                                                                   \
        for (int k = 0; k < count; k++)                                                                   \
            found |= (CELL)(-((SIGNED)(cell - first[k]) < end[k])) & bytes[k];                            \
        return (uint8_t)found;                                                                            \
    }                                                                                                     \
    TA_TARGET __attribute__((always_inline)) static inline void TA_PATH(pass_##CELL)(                     \
        const ta_step *step, ta_step_run *run, int from, const int count)                                 \
    {                                                                                                     \
        OPERAND(CELL, a, 0);                                                                              \
        const ta_intervals *all = step->data;                                                             \
        const CELL bits = (CELL)all->bits;                                                                \
        CELL first[4], bytes[4];                                                                          \
        SIGNED end[4];                                                                                    \
        for (int k = 0; k < count; k++) {                                                                 \
            first[k] = (CELL)(all->first[from + k] - (least));                                            \
            end[k] = (SIGNED)(all->span[from + k] + 1 + (least));                                         \
            bytes[k] = all->bytes[from + k];                                                              \
        }                                                                                                 \
        EACH_CELL(uint8_t,                                                                                \
                  (from ? results[i] : 0) | TA_PATH(find_##CELL)(a[i] & bits, first, end, bytes, count),  \
                  NEXT(a))                                                                                \
    }                                                                                                     \
    STEP(intervals_##CELL)                                                                                \
    {                                                                                                     \
        const int count = ((const ta_intervals *)step->data)->count;                                      \
        if (count <= 1)                                                                                   \
            TA_PATH(pass_##CELL)(step, run, 0, 1);                                                        \
        else if (count == 2)                                                                              \
            TA_PATH(pass_##CELL)(step, run, 0, 2);                                                        \
        else if (count == 3)                                                                              \
            TA_PATH(pass_##CELL)(step, run, 0, 3);                                                        \
        else                                                                                              \
            TA_PATH(pass_##CELL)(step, run, 0, 4);                                                        \
        for (int from = 4; from < count; from += 4)                                                       \
            if (count - from <= 2)                                                                        \
                TA_PATH(pass_##CELL)(step, run, from, 2);                                                 \
            else                                                                                          \
                TA_PATH(pass_##CELL)(step, run, from, 4);                                                 \
    }
DEFINE_INTERVALS(uint8_t, int8_t, INT8_MIN)
DEFINE_INTERVALS(uint16_t, int16_t, INT16_MIN)

#define DEFINE_ORDER(CELL)                                    \
    BINARY(less_##CELL, CELL, uint8_t, a[i] < b[i])           \
    BINARY(equal_##CELL, CELL, uint8_t, a[i] == b[i])         \
    BINARY(min_##CELL, CELL, CELL, b[i] < a[i] ? b[i] : a[i]) \
    BINARY(max_##CELL, CELL, CELL, b[i] > a[i] ? b[i] : a[i])
#define ORDER_OF_INTEGER(id, name, CELL, min, max) DEFINE_ORDER(CELL)
TA_EACH_NARROW_INTEGER(ORDER_OF_INTEGER)

#define DEFINE_SELECT(CELL)                                                                      \
    TA_TARGET static inline CELL TA_PATH(pick_##CELL)(bool first, CELL a, CELL b)                \
    {                                                                                            \
        return first ? a : b;                                                                    \
    }                                                                                            \
    STEP(select_##CELL)                                                                          \
    {                                                                                            \
        OPERAND(CELL, a, 0);                                                                     \
        OPERAND(CELL, b, 1);                                                                     \
        OPERAND(uint8_t, mask, 2);                                                               \
        EACH_CELL(CELL, TA_PATH(pick_##CELL)(mask[i], a[i], b[i]), NEXT(a), NEXT(b), NEXT(mask)) \
    }
DEFINE_SELECT(uint8_t)
DEFINE_SELECT(uint16_t)

/* Between lanes */

#define SCALED(REAL, a, k) ((REAL)a[i] * n[k] + n[(k) + 1])
#define DEFINE_CONVERT(CELL, REAL)                       \
    STEP(CELL##_to_##REAL)                               \
    {                                                    \
        OPERAND(CELL, a, 0);                             \
        NUMBERS(REAL, 2);                                \
        if (changes_nothing(step->numbers)) {            \
            EACH_CELL(REAL, a[i], NEXT(a))               \
        } else {                                         \
            EACH_CELL(REAL, SCALED(REAL, a, 0), NEXT(a)) \
        }                                                \
    }
#define INTEGER_TO_FLOAT(id, name, CELL, min, max) DEFINE_CONVERT(CELL, float)
#define INTEGER_TO_DOUBLE(id, name, CELL, min, max) DEFINE_CONVERT(CELL, double)
TA_EACH_NARROW_INTEGER(INTEGER_TO_FLOAT)
TA_EACH_INTEGER(INTEGER_TO_DOUBLE)

#define DEFINE_LOW_BITS(CELL)                           \
    UNARY(low_##CELL##_of_uint8_t, uint8_t, CELL, a[i]) \
    UNARY(low_##CELL##_of_int32_t, int32_t, CELL, a[i]) \
    UNARY(low_##CELL##_of_float, float, CELL, bits_of_float(a[i], (float)(3 * ta_bit_limit(TA_FLOAT32))))
DEFINE_LOW_BITS(uint8_t)
DEFINE_LOW_BITS(uint16_t)
DEFINE_LOW_BITS(uint32_t)

/* `volatile` has entries moved one by one, which is quicker than the gathers that compilers make of it. */
#define DEFINE_LOOK_UP(INDEX, ENTRY)                                                                 \
    STEP(look_up_##ENTRY##_by_##INDEX)                                                               \
    {                                                                                                \
        const INDEX *indices = run->arrays[step->operands[0]].cells;                                 \
        volatile ENTRY *results = run->arrays[step->result].cells;                                   \
        const ENTRY *table = step->data;                                                             \
        _Pragma("GCC unroll 8") for (size_t i = 0, length = run->blocks * TA_BLOCK; i < length; i++) \
            results[i] = table[indices[i]];                                                          \
    }
#define DEFINE_LOOK_UPS(INDEX)     \
    DEFINE_LOOK_UP(INDEX, uint8_t) \
    DEFINE_LOOK_UP(INDEX, uint16_t) DEFINE_LOOK_UP(INDEX, uint32_t) DEFINE_LOOK_UP(INDEX, uint64_t)
DEFINE_LOOK_UPS(uint8_t)
DEFINE_LOOK_UPS(uint16_t)
DEFINE_LOOK_UP(int32_t, uint64_t)

/* A binary search that halves every cell's range at once. */
STEP(rank)
{
    OPERAND(double, a, 0);
    const double *keys = step->data;
    int32_t *results = run->arrays[step->result].cells;
    for (size_t left = run->blocks; left > 0; left--, results += TA_BLOCK, NEXT(a)) {
        int32_t ranks[TA_BLOCK] = {0};
        for (int size = step->data_count; size > 1; size -= size / 2)
            for (int i = 0; i < TA_BLOCK; i++)
                ranks[i] += keys[ranks[i] + size / 2] <= a[i] ? size / 2 : 0;
        for (int i = 0; i < TA_BLOCK; i++)
            results[i] = ranks[i] + (keys[ranks[i]] <= a[i]);
    }
}

/* Within a lane */

#define RATIO_OF(a, b, c, d) (((a)*n[0] + (b)*n[1]) * n[2] / ((c)*n[3] + (d)*n[4] + n[5]))
#define DEFINE_BITWISE(name, REAL, lane, symbol)                                                         \
    STEP(name##_##REAL)                                                                                  \
    {                                                                                                    \
        OPERAND(REAL, a, 0);                                                                             \
        OPERAND(REAL, b, 1);                                                                             \
        const REAL shift = (REAL)(3 * ta_bit_limit(lane));                                               \
        EACH_CELL(REAL,                                                                                  \
                  REAL##_of_bits(bits_of_##REAL(a[i], shift) symbol bits_of_##REAL(b[i], shift), shift), \
                  NEXT(a), NEXT(b))                                                                      \
    }

/* Parameters: the lane's C type and enum value, the suffix of its math functions, and its largest under 1/2.
 */
#define DEFINE_LANE(REAL, lane, f, just_under_half)                                           \
    DEFINE_SELECT(REAL)                                                                       \
    DEFINE_CONVERT(REAL, float)                                                               \
    DEFINE_CONVERT(REAL, double)                                                              \
    UNARY(not_finite_##REAL, REAL, uint8_t, !(fabs##f(a[i]) < INFINITY))                      \
    UNARY(abs_##REAL, REAL, REAL, fabs##f(a[i]))                                              \
    UNARY(floor_##REAL, REAL, REAL, floor##f(a[i]))                                           \
    BINARY(merge_##REAL, REAL, REAL, TA_PATH(pick_##REAL)(a[i] != a[i], b[i], a[i]))          \
    DEFINE_ORDER(REAL)                                                                        \
    DEFINE_BITWISE(bit_and, REAL, lane, &)                                                    \
    DEFINE_BITWISE(bit_or, REAL, lane, |)                                                     \
    DEFINE_BITWISE(bit_xor, REAL, lane, ^)                                                    \
    STEP(sum_##REAL)                                                                          \
    {                                                                                         \
        OPERAND(REAL, a, 0);                                                                  \
        OPERAND(REAL, b, 1);                                                                  \
        NUMBERS(REAL, 4);                                                                     \
        EACH_CELL(REAL, (a[i] * n[0] + b[i] * n[1]) * n[2] + n[3], NEXT(a), NEXT(b))          \
    }                                                                                         \
    STEP(product_##REAL)                                                                      \
    {                                                                                         \
        OPERAND(REAL, a, 0);                                                                  \
        OPERAND(REAL, b, 1);                                                                  \
        NUMBERS(REAL, 2);                                                                     \
        EACH_CELL(REAL, (a[i] * b[i]) * n[0] + n[1], NEXT(a), NEXT(b))                        \
    }                                                                                         \
    STEP(ratio_##REAL)                                                                        \
    {                                                                                         \
        OPERAND(REAL, a, 0);                                                                  \
        OPERAND(REAL, b, 1);                                                                  \
        OPERAND(REAL, c, 2);                                                                  \
        OPERAND(REAL, d, 3);                                                                  \
        NUMBERS(REAL, 6);                                                                     \
        EACH_CELL(REAL, RATIO_OF(a[i], b[i], c[i], d[i]), NEXT(a), NEXT(b), NEXT(c), NEXT(d)) \
    }                                                                                         \
    TA_TARGET static inline REAL TA_PATH(climb_##REAL)(REAL x, REAL value, const REAL *n)     \
    {                                                                                         \
        for (int k = 0; k < TA_STAIRS; k++)                                                   \
            value = TA_PATH(pick_##REAL)(x >= n[k], n[TA_STAIRS + k], value);                 \
        return value;                                                                         \
    }                                                                                         \
    STEP(stairs_##REAL)                                                                       \
    {                                                                                         \
        OPERAND(REAL, a, 0);                                                                  \
        OPERAND(REAL, b, 1);                                                                  \
        NUMBERS(REAL, 2 * TA_STAIRS);                                                         \
        EACH_CELL(REAL, TA_PATH(climb_##REAL)(a[i], b[i], n), NEXT(a), NEXT(b))               \
    }                                                                                         \
    TA_TARGET static inline REAL TA_PATH(nudge_##REAL)(REAL x)                                \
    {                                                                                         \
        const REAL nudged = x + copysign##f(just_under_half, x);                              \
        return fabs##f(nudged) < 0x1p31F ? nudged : (REAL)TA_NODATA_INT;                      \
    }                                                                                         \
    UNARY(round_##REAL, REAL, int32_t, TA_PATH(nudge_##REAL)(a[i]))
DEFINE_LANE(float, TA_FLOAT32, f, 0x1.fffffep-2F)
DEFINE_LANE(double, TA_FLOAT64, , TA_JUST_UNDER_HALF)

#define DEFINE_INDEX(CELL, REAL)                                                                          \
    STEP(index_##REAL##_##CELL)                                                                           \
    {                                                                                                     \
        OPERAND(CELL, a, 0);                                                                              \
        OPERAND(CELL, b, 1);                                                                              \
        NUMBERS(REAL, 10);                                                                                \
        if (changes_nothing(step->numbers + 6) && changes_nothing(step->numbers + 8)) {                   \
            EACH_CELL(REAL, RATIO_OF((REAL)a[i], (REAL)b[i], (REAL)a[i], (REAL)b[i]), NEXT(a), NEXT(b))   \
        } else {                                                                                          \
            EACH_CELL(                                                                                    \
                REAL,                                                                                     \
                RATIO_OF(SCALED(REAL, a, 6), SCALED(REAL, b, 8), SCALED(REAL, a, 6), SCALED(REAL, b, 8)), \
                NEXT(a), NEXT(b))                                                                         \
        }                                                                                                 \
    }
#define INDICES_OF_INTEGER(id, name, CELL, min, max) DEFINE_INDEX(CELL, float) DEFINE_INDEX(CELL, double)
TA_EACH_NARROW_INTEGER(INDICES_OF_INTEGER)
DEFINE_INDEX(float, double)

STEP(long_ratio)
{
    OPERAND(double, a, 0);
    OPERAND(double, b, 1);
    OPERAND(double, c, 2);
    NUMBERS(double, 7);
    EACH_CELL(double, (a[i] * n[0] + b[i] * n[1]) * n[2] / (a[i] * n[3] + b[i] * n[4] + c[i] * n[5] + n[6]),
              NEXT(a), NEXT(b), NEXT(c))
}

#define DEFINE_MIDPOINT(id, name, CELL, min, max) \
    BINARY(midpoint_##CELL, CELL, CELL, (a[i] + b[i] + (a[i] + b[i] >= 0)) >> 1)
TA_EACH_NARROW_INTEGER(DEFINE_MIDPOINT)

STEP(pack)
{
    OPERAND(double, a, 0);
    NUMBERS(double, 2);
    EACH_CELL(int32_t, TA_PATH(nudge_double)((a[i] - n[0]) / n[1]), NEXT(a))
}

/* clang-format off */
#define KIND(kind) [TA_STEP_##kind - TA_STEP_CONSTANT]
#define IN_LANES(name) [TA_FLOAT32] = TA_PATH(name##_float), [TA_FLOAT64] = TA_PATH(name##_double)
#define ON_WIDTH(name, n) [TA_INT##n] = TA_PATH(name##_uint##n##_t), [TA_UINT##n] = TA_PATH(name##_uint##n##_t)
#define ON_NARROW(name) ON_WIDTH(name, 8), ON_WIDTH(name, 16)
#define ON_SIGNED(name) [TA_INT8] = TA_PATH(name##_int8_t), [TA_UINT8] = TA_PATH(name##_uint8_t), \
    [TA_INT16] = TA_PATH(name##_int16_t), [TA_UINT16] = TA_PATH(name##_uint16_t)
#define LOW_BITS(CELL) [TA_BOOL] = TA_PATH(low_##CELL##_of_uint8_t), [TA_INT32] = TA_PATH(low_##CELL##_of_int32_t), \
    [TA_FLOAT32] = TA_PATH(low_##CELL##_of_float)
#define TO_FLOAT_ENTRY(id, name, CELL, min, max) [id] = TA_PATH(CELL##_to_float),
#define TO_DOUBLE_ENTRY(id, name, CELL, min, max) [id] = TA_PATH(CELL##_to_double),
#define OTHERS_TO(REAL) [TA_BOOL] = TA_PATH(uint8_t_to_##REAL), [TA_FLOAT32] = TA_PATH(float_to_##REAL), \
    [TA_FLOAT64] = TA_PATH(double_to_##REAL)
static const step_loops TA_PATH(loops) = {{
    KIND(COL) = {[TA_FLOAT64] = TA_PATH(col)},
    KIND(ROW) = {[TA_FLOAT64] = TA_PATH(row)},
    KIND(IS_NODATA) = {ON_NARROW(is_nodata), ON_WIDTH(is_nodata, 32), ON_WIDTH(is_nodata, 64), IN_LANES(is_nodata)},
    KIND(NOT_FINITE) = {IN_LANES(not_finite)},
    KIND(LESS) = {ON_SIGNED(less), IN_LANES(less)},
    KIND(EQUAL) = {ON_SIGNED(equal), IN_LANES(equal)},
    KIND(AND) = {[TA_BOOL] = TA_PATH(both)},
    KIND(XOR) = {[TA_BOOL] = TA_PATH(either_alone)},
    KIND(TO_FLOAT) = {TA_EACH_NARROW_INTEGER(TO_FLOAT_ENTRY) OTHERS_TO(float)},
    KIND(TO_DOUBLE) = {TA_EACH_INTEGER(TO_DOUBLE_ENTRY) OTHERS_TO(double)},
    KIND(SUM) = {IN_LANES(sum)},
    KIND(PRODUCT) = {IN_LANES(product)},
    KIND(RATIO) = {IN_LANES(ratio)},
    KIND(LONG_RATIO) = {[TA_FLOAT64] = TA_PATH(long_ratio)},
    KIND(MIDPOINT) = {ON_SIGNED(midpoint)},
    KIND(MIN) = {ON_SIGNED(min), IN_LANES(min)},
    KIND(MAX) = {ON_SIGNED(max), IN_LANES(max)},
    KIND(MERGE) = {IN_LANES(merge)},
    KIND(ABS) = {IN_LANES(abs)},
    KIND(FLOOR) = {IN_LANES(floor)},
    KIND(BIT_AND) = {IN_LANES(bit_and)},
    KIND(BIT_OR) = {IN_LANES(bit_or)},
    KIND(BIT_XOR) = {IN_LANES(bit_xor)},
    KIND(SELECT) = {ON_NARROW(select), IN_LANES(select)},
    KIND(STAIRS) = {IN_LANES(stairs)},
    KIND(RANK) = {[TA_FLOAT64] = TA_PATH(rank)},
    KIND(LOOK_UP_8) = {ON_NARROW(look_up_uint8_t_by)},
    KIND(LOOK_UP_16) = {ON_NARROW(look_up_uint16_t_by)},
    KIND(LOOK_UP_32) = {ON_NARROW(look_up_uint32_t_by)},
    KIND(LOOK_UP_64) = {ON_NARROW(look_up_uint64_t_by), [TA_INT32] = TA_PATH(look_up_uint64_t_by_int32_t)},
    KIND(INTERVALS) = {ON_NARROW(intervals)},
    KIND(FLOAT_INDEX) = {ON_SIGNED(index_float)},
    KIND(DOUBLE_INDEX) = {ON_SIGNED(index_double), [TA_FLOAT32] = TA_PATH(index_double_float)},
    KIND(LOW_8) = {LOW_BITS(uint8_t)},
    KIND(LOW_16) = {LOW_BITS(uint16_t)},
    KIND(LOW_32) = {LOW_BITS(uint32_t)},
    KIND(CALL) = {[TA_FLOAT64] = plain_call},
    KIND(GUARDED_CALL) = {[TA_FLOAT64] = guarded_call},
    KIND(STACK) = {[TA_FLOAT64] = order_stack},
    KIND(ROUND) = {IN_LANES(round)},
    KIND(PACK) = {[TA_FLOAT64] = TA_PATH(pack)}}};
/* clang-format on */

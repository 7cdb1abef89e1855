/* The loops of store.c; compiled for each CPU path. */

#define STORE(name)                                                                                       \
    TA_TARGET static findings TA_PATH(name)(const void *restrict values, const uint8_t *restrict missing, \
                                            __attribute__((unused)) size_t missing_count, size_t blocks,  \
                                            const ta_storer *storer, void *restrict cells)

/* From the lane REAL to the float CELL. COUNT is an integer as wide as that. */
#define DEFINE_STORE_FLOAT(REAL, CELL, COUNT, fabs_of)                                                  \
    STORE(REAL##_to_##CELL)                                                                             \
    {                                                                                                   \
        const CELL nodata_cell = READ_CELL(CELL, &storer->nodata_cell);                                 \
        COUNT nodata = 0, on_marker = 0;                                                                \
        for (size_t i = 0; i < blocks * TA_BLOCK; i++) {                                                \
            const CELL cell = (CELL)((const REAL *)values)[i];                                          \
            const CELL limit = READ_CELL(                                                               \
                CELL, &(COUNT){(COUNT)(int8_t)(missing[i] - 1) & READ_CELL(COUNT, &(CELL){INFINITY})}); \
            const bool kept = fabs_of(cell) < limit;                                                    \
            nodata += !kept;                                                                            \
            ((CELL *)cells)[i] = kept ? cell : nodata_cell;                                             \
        }                                                                                               \
        if (storer->band.type.has_marker && nodata_cell == nodata_cell)                                 \
            for (size_t i = 0; i < blocks * TA_BLOCK; i++)                                              \
                on_marker += TA_GDAL_MASKS(((CELL *)cells)[i], nodata_cell, fabs_of);                   \
        return (findings){(size_t)nodata - missing_count, .unsure = on_marker > nodata};                \
    }
DEFINE_STORE_FLOAT(float, float, int32_t, fabsf)
DEFINE_STORE_FLOAT(double, float, int32_t, fabsf)
DEFINE_STORE_FLOAT(double, double, int64_t, fabs)

/* Signed and unsigned cells share an unsigned CELL. */
#define DEFINE_STORE_READY(CELL)                                        \
    STORE(ready_##CELL)                                                 \
    {                                                                   \
        const CELL nodata_cell = READ_CELL(CELL, &storer->nodata_cell); \
        for (size_t i = 0; i < blocks * TA_BLOCK; i++) {                \
            const CELL cell = ((const CELL *)values)[i];                \
            ((CELL *)cells)[i] = missing[i] ? nodata_cell : cell;       \
        }                                                               \
        return (findings){0};                                           \
    }
DEFINE_STORE_READY(uint8_t)
DEFINE_STORE_READY(uint16_t)
DEFINE_STORE_READY(uint32_t)

/* Which way a cell moves off a marker in the middle of the range depends on its value before rounding. */
#define DEFINE_STORE_ROUNDED(id, name, CELL, min, max)                                                      \
    STORE(rounded_to_##name)                                                                                \
    {                                                                                                       \
        const int32_t low = (min), high = (int32_t)TA_MIN_OF((int64_t)(max), INT32_MAX);                    \
        const int32_t nodata_cell = (int32_t)READ_CELL(CELL, &storer->nodata_cell);                         \
        const int32_t marker = storer->band.type.has_marker ? nodata_cell : TA_NODATA_INT;                  \
        const int32_t away = marker == low ? 1 : -1;                                                        \
        int32_t dropped = 0, clipped = 0, moved = 0;                                                        \
        for (size_t i = 0; i < blocks * TA_BLOCK; i++) {                                                    \
            const int32_t value = ((const int32_t *)values)[i], wanted = (int32_t)(int8_t)(missing[i] - 1); \
            const int32_t failed = wanted & -(value == TA_NODATA_INT), kept = wanted ^ failed;              \
            const int32_t floored = value < low ? low : value, cell = floored > high ? high : floored;      \
            const int32_t on_marker = kept & -(cell == marker);                                             \
            dropped -= failed;                                                                              \
            clipped -= kept & -(cell != value);                                                             \
            moved -= on_marker;                                                                             \
            ((CELL *)cells)[i] = (CELL)((kept & (cell + (on_marker & away))) | (~kept & nodata_cell));      \
        }                                                                                                   \
        return (findings){(size_t)dropped, (size_t)clipped, (size_t)moved,                                  \
                          moved > 0 && marker != low && (CELL)marker != (max)};                             \
    }
#define EACH_ROUNDED(X)                               \
    TA_EACH_NARROW_INTEGER(X)                         \
    X(TA_INT32, int32, int32_t, INT32_MIN, INT32_MAX) \
    X(TA_UINT32, uint32, uint32_t, 0, UINT32_MAX)
EACH_ROUNDED(DEFINE_STORE_ROUNDED)

#define DEFINE_COUNT_NOT_FINITE(REAL, COUNT, fabs_of)                                                    \
    TA_TARGET static size_t TA_PATH(count_not_finite_##REAL)(const void *values, const uint8_t *missing, \
                                                             size_t blocks)                              \
    {                                                                                                    \
        COUNT count = 0;                                                                                 \
        for (size_t i = 0; i < blocks * TA_BLOCK; i++)                                                   \
            count += (COUNT) !(fabs_of(((const REAL *)values)[i]) < INFINITY) & (COUNT)(missing[i] ^ 1); \
        return (size_t)count;                                                                            \
    }
DEFINE_COUNT_NOT_FINITE(float, int32_t, fabsf)
DEFINE_COUNT_NOT_FINITE(double, int64_t, fabs)

#define DEFINE_VIEW(LANE)                                                                                    \
    TA_TARGET static void TA_PATH(view_##LANE)(const void *restrict values, const uint8_t *restrict missing, \
                                               bool unchecked, size_t length, double *restrict view)         \
    {                                                                                                        \
        const double largest = unchecked ? DBL_MAX : INFINITY;                                               \
        for (size_t i = 0; i < length; i++) {                                                                \
            const double value = ((const LANE *)values)[i];                                                  \
            view[i] = ((missing[i] == 0) & (fabs(value) <= largest)) ? value : TA_NODATA;                    \
        }                                                                                                    \
    }
DEFINE_VIEW(uint8_t)
DEFINE_VIEW(float)
DEFINE_VIEW(double)

#define DEFINE_FILL(CELL)                                                                        \
    TA_TARGET static void TA_PATH(fill_##CELL)(const uint64_t *cell, size_t length, void *cells) \
    {                                                                                            \
        const CELL value = READ_CELL(CELL, cell);                                                \
        for (size_t i = 0; i < length; i++)                                                      \
            ((CELL *)cells)[i] = value;                                                          \
    }
DEFINE_FILL(uint8_t)
DEFINE_FILL(uint16_t)
DEFINE_FILL(uint32_t)
DEFINE_FILL(uint64_t)

/* Eight cells are added at a time, as the bytes of a word. A run is too short for their sum to overflow. */
TA_TARGET static size_t TA_PATH(count)(const uint8_t *mask, size_t length)
{
    _Static_assert(TA_LONGEST_RUN / sizeof(uint64_t) <= UINT8_MAX, "a byte holds its share of the count");
    const size_t whole = length / TA_BLOCK * TA_BLOCK;
    uint64_t sums = 0;
    for (size_t i = 0; i < whole; i += sizeof sums)
        sums += READ_CELL(uint64_t, mask + i);
    const uint64_t pairs = (sums & 0x00FF00FF00FF00FF) + (sums >> 8 & 0x00FF00FF00FF00FF);
    size_t count = pairs * 0x0001000100010001 >> 48;
    for (size_t i = whole; i < length; i++)
        count += mask[i];
    return count;
}

/* clang-format off */
#define READY(n) [TA_INT##n] = TA_PATH(ready_uint##n##_t), [TA_UINT##n] = TA_PATH(ready_uint##n##_t)
#define ROUNDED_ENTRY(id, name, CELL, min, max) [id] = TA_PATH(rounded_to_##name),
static const ta_store_loops TA_PATH(loops) = {
    {[READY_CELLS] = {[TA_BOOL] = TA_PATH(ready_uint8_t), READY(8), READY(16), READY(32)},
     [ROUNDED] = {EACH_ROUNDED(ROUNDED_ENTRY)},
     [FLOATS] = {[TA_FLOAT32] = TA_PATH(float_to_float)},
     [DOUBLES] = {[TA_FLOAT32] = TA_PATH(double_to_float), [TA_FLOAT64] = TA_PATH(double_to_double)}},
    {[TA_FLOAT32] = TA_PATH(count_not_finite_float), [TA_FLOAT64] = TA_PATH(count_not_finite_double)},
    {[TA_BOOL] = TA_PATH(view_uint8_t), [TA_FLOAT32] = TA_PATH(view_float), [TA_FLOAT64] = TA_PATH(view_double)},
    {[1] = TA_PATH(fill_uint8_t), [2] = TA_PATH(fill_uint16_t), [4] = TA_PATH(fill_uint32_t), [8] = TA_PATH(fill_uint64_t)},
    TA_PATH(count)};
/* clang-format on */

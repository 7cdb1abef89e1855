/* The loops of predictor.c, compiled for each CPU path by base/each_cpu.h. */

/* Compilers don't vectorise a running sum, so that of one band adds shifted copies of each vector. */
#define DEFINE_SUMS(bits)                                                                                \
    TA_TARGET static void TA_PATH(accumulate##bits)(uint##bits##_t * row, size_t count, size_t bands)    \
    {                                                                                                    \
        enum { SIZE = (bits) / 8, LANES = 16 / SIZE };                                                   \
        const lanes##bits zero = {0};                                                                    \
        lanes##bits before = zero, sum;                                                                  \
        size_t i = 0;                                                                                    \
        for (; bands == 1 && i + LANES <= count; i += LANES) {                                           \
            memcpy(&sum, row + i, sizeof sum);                                                           \
            if (SIZE <= 1)                                                                               \
                sum += (lanes##bits)SHUFFLE(zero, sum, SHIFTED_UP, 1);                                   \
            if (SIZE <= 2)                                                                               \
                sum += (lanes##bits)SHUFFLE(zero, sum, SHIFTED_UP, 2);                                   \
            if (SIZE <= 4)                                                                               \
                sum += (lanes##bits)SHUFFLE(zero, sum, SHIFTED_UP, 4);                                   \
            sum += (lanes##bits)SHUFFLE(zero, sum, SHIFTED_UP, 8);                                       \
            const lanes##bits result = sum + before;                                                     \
            memcpy(row + i, &result, sizeof result);                                                     \
            before += (lanes##bits)SHUFFLE(sum, sum, LAST_LANE, SIZE);                                   \
        }                                                                                                \
        for (i = i < bands ? bands : i; i < count; i++)                                                  \
            row[i] += row[i - bands];                                                                    \
    }                                                                                                    \
                                                                                                         \
    TA_TARGET static void TA_PATH(differ##bits)(uint##bits##_t *restrict out, const uint##bits##_t *row, \
                                                size_t count, size_t bands)                              \
    {                                                                                                    \
        memcpy(out, row, bands * sizeof *row);                                                           \
        for (size_t i = bands; i < count; i++)                                                           \
            out[i] = row[i] - row[i - bands];                                                            \
    }
EACH_WIDTH(DEFINE_SUMS)
#undef DEFINE_SUMS

TA_TARGET static void TA_PATH(undo_integer)(void *row, ta_row_shape shape)
{
#define WIDTH_CASE(bits)          \
    if (shape.size * 8 == (bits)) \
        TA_PATH(accumulate##bits)(row, shape.count, shape.bands);
    EACH_WIDTH(WIDTH_CASE)
#undef WIDTH_CASE
}

TA_TARGET static void TA_PATH(apply_integer)(void *out, const void *row, ta_row_shape shape)
{
#define WIDTH_CASE(bits)          \
    if (shape.size * 8 == (bits)) \
        TA_PATH(differ##bits)(out, row, shape.count, shape.bands);
    EACH_WIDTH(WIDTH_CASE)
#undef WIDTH_CASE
}

/* Both are inlined with a constant `size`, which lets the loop over cells be vectorised. */

TA_TARGET __attribute__((always_inline)) static inline void
TA_PATH(join_planes)(uint8_t *restrict row, const uint8_t *restrict planes, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++)
        for (size_t plane = 0; plane < size; plane++)
            row[i * size + BYTE_OF_PLANE(plane, size)] = planes[plane * count + i];
}

TA_TARGET __attribute__((always_inline)) static inline void
TA_PATH(split_planes)(uint8_t *restrict planes, const uint8_t *restrict row, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++)
        for (size_t plane = 0; plane < size; plane++)
            planes[plane * count + i] = row[i * size + BYTE_OF_PLANE(plane, size)];
}

TA_TARGET static void TA_PATH(undo_float)(void *row, void *spare, ta_row_shape shape)
{
    memcpy(spare, row, shape.count * shape.size);
    TA_PATH(accumulate8)(spare, shape.count * shape.size, shape.bands);
    if (shape.size == 4)
        TA_PATH(join_planes)(row, spare, shape.count, 4);
    else if (shape.size == 8)
        TA_PATH(join_planes)(row, spare, shape.count, 8);
    else
        TA_PATH(join_planes)(row, spare, shape.count, shape.size);
}

TA_TARGET static void TA_PATH(apply_float)(void *out, const void *row, void *spare, ta_row_shape shape)
{
    if (shape.size == 4)
        TA_PATH(split_planes)(spare, row, shape.count, 4);
    else
        TA_PATH(split_planes)(spare, row, shape.count, 8);
    TA_PATH(differ8)(out, spare, shape.count * shape.size, shape.bands);
}

static const ta_predictors TA_PATH(predictors) = {TA_PATH(undo_integer), TA_PATH(undo_float),
                                                  TA_PATH(apply_integer), TA_PATH(apply_float)};

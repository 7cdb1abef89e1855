/* The loops of selection.h; compiled for each CPU path. */

#define LANE int16_t
#define LANE_MIN INT16_MIN
#define LANE_MAX INT16_MAX
#define LANES(name) TA_PATH(name##_16)
#include "algebra/keys.inc"

#define LANE int32_t
#define LANE_MIN INT32_MIN
#define LANE_MAX INT32_MAX
#define LANES(name) TA_PATH(name##_32)
#include "algebra/keys.inc"

/* From cells to keys. Each loop adds the valid cells to `valid`. */

#define DEFINE_SHORT_KEYS(id, name, CELL, min, max)                                                \
    TA_TARGET static void TA_PATH(keys_of_##name)(const void *cells, double marker, size_t length, \
                                                  int16_t *restrict keys, int16_t *restrict valid) \
    {                                                                                              \
        const bool has_marker = !isnan(marker);                                                    \
        const CELL nodata = has_marker ? (CELL)marker : 0;                                         \
        for (size_t i = 0; i < length; i++) {                                                      \
            const CELL cell = ((const CELL *)cells)[i];                                            \
            const int16_t is_valid = (int16_t)((cell != nodata) | !has_marker);                    \
            keys[i] = (int16_t)(is_valid ? cell - short_bias(id) : INT16_MAX);                     \
            valid[i] = (int16_t)(valid[i] + is_valid);                                             \
        }                                                                                          \
    }
TA_EACH_NARROW_INTEGER(DEFINE_SHORT_KEYS)
#undef DEFINE_SHORT_KEYS

TA_TARGET static void TA_PATH(load_shorts)(const ta_selection *selection, int col, int row)
{
#define ENTRY(id, name, CELL, min, max) [id] = TA_PATH(keys_of_##name),
    static void (*const loops[])(const void *, double, size_t, int16_t *,
                                 int16_t *) = {TA_EACH_NARROW_INTEGER(ENTRY)};
#undef ENTRY
    ta_stack *stack = selection->stack;
    int16_t(*keys)[TA_RUN] = selection->keys;
    int16_t valid[TA_RUN] = {0};
    for (int level = 0; level < stack->depth; level++) {
        const ta_loader *loader = &selection->loaders[level];
        loops[loader->band.type.storage](ta_cell_at(&loader->band, col, row), loader->marker, stack->length,
                                         keys[level], valid);
    }
    for (size_t i = 0; i < TA_RUN; i++)
        stack->valid[i] = valid[i];
}

TA_TARGET static void TA_PATH(load_floats)(const ta_selection *selection, int col, int row)
{
    ta_stack *stack = selection->stack;
    const size_t length = stack->length;
    int32_t valid[TA_RUN] = {0};
    for (int level = 0; level < stack->depth; level++) {
        const ta_loader *loader = &selection->loaders[level];
        const float marker = (float)loader->marker,
                    *cells = (const float *)ta_cell_at(&loader->band, col, row);
        int32_t *restrict keys = (int32_t *)selection->keys + (size_t)level * TA_RUN;
        for (size_t i = 0; i < length; i++) {
            const int32_t key = key_of_float(cells[i]), is_valid = (cells[i] != marker) & !isnan(cells[i]);
            keys[i] = is_valid ? key : INT32_MAX;
            valid[i] += is_valid;
        }
    }
    for (size_t i = 0; i < TA_RUN; i++)
        stack->valid[i] = valid[i];
}

/* The high half of a double is its key, and the low half its tail. Returns whether any tail is not 0. */
TA_TARGET static bool TA_PATH(load_halves)(const ta_selection *selection, int col, int row)
{
    ta_stack *stack = selection->stack;
    const size_t length = stack->length;
    int32_t valid[TA_RUN] = {0};
    uint32_t any_tail = 0;
    for (int level = 0; level < stack->depth; level++) {
        ta_run_values buffer;
        const double *values = doubles_of(&selection->loaders[level], col, row, length, buffer);
        int32_t *restrict keys = (int32_t *)selection->keys + (size_t)level * TA_RUN;
        uint32_t *restrict tails = selection->tails[level];
        for (size_t i = 0; i < length; i++) {
            uint64_t bits;
            memcpy(&bits, &values[i], sizeof bits);
            const int32_t high = (int32_t)(bits >> 32), key = turn_negatives(high);
            const uint32_t tail = (uint32_t)bits;
            const int32_t is_valid = ((high & INT32_MAX) | (tail != 0)) <= HIGH_HALF_OF_INFINITY;
            keys[i] = is_valid ? key : INT32_MAX;
            tails[i] = is_valid ? tail : 0;
            any_tail |= tails[i];
            valid[i] += is_valid;
        }
    }
    for (size_t i = 0; i < TA_RUN; i++)
        stack->valid[i] = valid[i];
    return any_tail != 0;
}

TA_TARGET static void TA_PATH(load)(ta_selection *selection, int col, int row)
{
    selection->has_tails = false;
    if (selection->kind == TA_KEYS_SHORT) {
        TA_PATH(load_shorts)(selection, col, row);
        TA_PATH(prepare_16)(selection);
        return;
    }
    if (selection->kind == TA_KEYS_FLOAT)
        TA_PATH(load_floats)(selection, col, row);
    else
        selection->has_tails = TA_PATH(load_halves)(selection, col, row);
    /* A sort would part the keys from their tails. */
    if (selection->has_tails && selection->sorts)
        memcpy(selection->unsorted, selection->keys,
               (size_t)selection->stack->depth * sizeof *selection->unsorted);
    TA_PATH(prepare_32)(selection);
}

/* From keys to values */

TA_TARGET static void TA_PATH(decode)(const ta_selection *selection, const int32_t *keys,
                                      double *restrict values)
{
    const ta_loader *loader = selection->loaders;
    const size_t length = selection->stack->length;
    if (selection->kind == TA_KEYS_SHORT) {
        const int bias = short_bias(loader->band.type.storage);
        for (size_t i = 0; i < length; i++)
            values[i] = keys[i] + bias;
    } else if (selection->kind == TA_KEYS_FLOAT) {
        for (size_t i = 0; i < length; i++)
            values[i] = float_of_key(keys[i]);
    } else {
        for (size_t i = 0; i < length; i++)
            values[i] = double_of_halves(keys[i], 0);
    }
    if (loader->scaled && selection->kind != TA_KEYS_HALVES)
        loader->scale(loader->band.scaling, length, values);
}

/* The value of a rank is one of those with its key. Mostly their tails agree in every bit. */
TA_TARGET static void TA_PATH(recover)(const ta_selection *selection, const int32_t *keys,
                                       const int32_t *ranks, double *restrict values)
{
    const size_t length = selection->stack->length;
    int32_t(*levels)[TA_RUN] = keys_by_level(selection);
    uint32_t ones[TA_RUN] = {0}, zeros[TA_RUN] = {0};
    for (int level = 0; level < selection->stack->depth; level++)
        for (size_t i = 0; i < length; i++) {
            const uint32_t match = -(uint32_t)(levels[level][i] == keys[i]),
                           tail = selection->tails[level][i];
            ones[i] |= match & tail;
            zeros[i] |= match & ~tail;
        }
    for (size_t i = 0; i < length; i++)
        values[i] = double_of_halves(keys[i], ones[i]);
    for (size_t i = 0; i < length; i++)
        if (ones[i] & zeros[i])
            values[i] = break_tie(selection, i, keys[i], ranks[i]);
}

TA_TARGET static void TA_PATH(quantile)(const ta_selection *selection, double fraction,
                                        double *restrict results)
{
    const ta_stack *stack = selection->stack;
    const size_t length = stack->length;
    int32_t ranks[2][TA_RUN], keys[2][TA_RUN];
    ta_run_values weight, values[2];
    for (size_t i = 0; i < length; i++) {
        const double position = ta_quantile_position(fraction, stack->valid[i]);
        ranks[LOW][i] = (int32_t)position;
        weight[i] = position - ranks[LOW][i];
        ranks[HIGH][i] = ranks[LOW][i] + (weight[i] > 0);
    }
    (selection->kind == TA_KEYS_SHORT ? TA_PATH(find_keys_16) : TA_PATH(find_keys_32))(selection, ranks,
                                                                                       keys);
    for (int end = LOW; end <= HIGH; end++)
        if (selection->has_tails)
            TA_PATH(recover)(selection, keys[end], ranks[end], values[end]);
        else
            TA_PATH(decode)(selection, keys[end], values[end]);
    for (size_t i = 0; i < length; i++) {
        const double value = ta_between_ranks(values[LOW][i], values[HIGH][i], weight[i]);
        results[i] = stack->valid[i] > 0 ? value : TA_NODATA;
    }
}

static const selection_loops TA_PATH(loops) = {TA_PATH(load), TA_PATH(quantile)};

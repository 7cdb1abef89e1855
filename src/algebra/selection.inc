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

/* Leaves the values in the stack, and returns whether none was changed by rounding. */
TA_TARGET static bool TA_PATH(load_rounded)(const ta_selection *selection, int col, int row)
{
    ta_stack *stack = selection->stack;
    const size_t length = stack->length;
    int32_t valid[TA_RUN] = {0};
    int64_t rounded = 0;
    for (int level = 0; level < stack->depth; level++) {
        double *values = stack->levels[level];
        int32_t *restrict keys = (int32_t *)selection->keys + (size_t)level * TA_RUN;
        ta_load(&selection->loaders[level], col, row, length, values);
        for (size_t i = 0; i < length; i++) {
            const float value = (float)values[i];
            const int32_t key = key_of_float(value);
            keys[i] = isnan(value) ? INT32_MAX : key;
            valid[i] += !isnan(value);
        }
        const size_t unchecked = rounded ? 0 : length;
        for (size_t i = 0; i < unchecked; i++)
            rounded |= fabs(values[i] - (double)(float)values[i]) > 0 ? 1 : 0;
    }
    for (size_t i = 0; i < TA_RUN; i++)
        stack->valid[i] = valid[i];
    return !rounded;
}

TA_TARGET static void TA_PATH(load)(ta_selection *selection, int col, int row)
{
    selection->keys_are_exact = true;
    if (selection->kind == TA_KEYS_SHORT) {
        TA_PATH(load_shorts)(selection, col, row);
        TA_PATH(prepare_16)(selection);
        return;
    }
    if (selection->kind == TA_KEYS_FLOAT)
        TA_PATH(load_floats)(selection, col, row);
    else
        selection->keys_are_exact = TA_PATH(load_rounded)(selection, col, row);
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
    } else {
        for (size_t i = 0; i < length; i++)
            values[i] = float_of_key(keys[i]);
    }
    if (loader->scaled && selection->kind != TA_KEYS_ROUNDED)
        loader->scale(loader->band.scaling, length, values);
}

/* Rounding keeps order, so the value of a rank is one of those that round to its key. Mostly they are equal.
 */
TA_TARGET static void TA_PATH(recover)(const ta_selection *selection, const int32_t *keys,
                                       const int32_t *ranks, double *restrict least)
{
    const ta_stack *stack = selection->stack;
    const size_t length = stack->length;
    ta_run_values most;
    float wanted[TA_RUN];
    for (size_t i = 0; i < length; i++) {
        wanted[i] = float_of_key(keys[i]);
        least[i] = INFINITY;
        most[i] = -INFINITY;
    }
    for (int level = 0; level < stack->depth; level++)
        for (size_t i = 0; i < length; i++) {
            const double value = stack->levels[level][i], match = (float)value == wanted[i] ? value : NAN;
            least[i] = match < least[i] ? match : least[i];
            most[i] = match > most[i] ? match : most[i];
        }
    for (size_t i = 0; i < length; i++)
        if (least[i] < most[i])
            least[i] = break_tie(selection, i, wanted[i], ranks[i]);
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
        if (selection->keys_are_exact)
            TA_PATH(decode)(selection, keys[end], values[end]);
        else
            TA_PATH(recover)(selection, keys[end], ranks[end], values[end]);
    for (size_t i = 0; i < length; i++) {
        const double value = ta_between_ranks(values[LOW][i], values[HIGH][i], weight[i]);
        results[i] = stack->valid[i] > 0 ? value : TA_NODATA;
    }
}

static const selection_loops TA_PATH(loops) = {TA_PATH(load), TA_PATH(quantile)};

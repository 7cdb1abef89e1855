/*
 * Loops from the views to stored cells; compiled for each CPU path. Each counts NoData and clipped
 * cells, and says whether a valid value may have landed on the marker, which is mended afterwards.
 */

#define STORE_FUNCTION(name)                                                                       \
    TA_TARGET static bool TA_PATH(store_##name)(ta_storer * storer, const double *restrict values, \
                                                size_t length, void *restrict cells)

#define DEFINE_STORE_INTS(id, name, CELL, min, max)                                                    \
    TA_TARGET static bool TA_PATH(store_ints_##name)(ta_storer * storer, const int32_t *restrict ints, \
                                                     size_t length, void *restrict cells)              \
    {                                                                                                  \
        const int32_t nodata_cell = (int32_t)READ_CELL(CELL, &storer->nodata_cell);                    \
        int32_t nodata = 0, changed = 0, on_marker = 0;                                                \
        for (size_t i = 0; i < length; i++) {                                                          \
            const int32_t floored = TA_MAX_OF(ints[i], TA_MAX_OF(min, -INT32_MAX));                    \
            const int32_t bounded = TA_MIN_OF(floored, max);                                           \
            const int32_t cell = ints[i] == TA_NODATA_INT ? nodata_cell : bounded;                     \
            nodata += ints[i] == TA_NODATA_INT;                                                        \
            changed += bounded != ints[i];                                                             \
            on_marker += cell == nodata_cell;                                                          \
            ((CELL *)cells)[i] = (CELL)cell;                                                           \
        }                                                                                              \
        storer->counts.nodata += (uint64_t)nodata;                                                     \
        storer->counts.clipped += (uint64_t)(changed - nodata);                                        \
        return on_marker != nodata;                                                                    \
    }
TA_EACH_NARROW_INTEGER(DEFINE_STORE_INTS)
DEFINE_STORE_INTS(TA_INT32, int32, int32_t, INT32_MIN, INT32_MAX)

/* Narrow integers are rounded into the int view first, which has twice the lanes for the rest. */
TA_TARGET static inline void TA_PATH(round_to_ints)(const double *restrict values, size_t length,
                                                    int32_t *restrict ints)
{
    for (size_t i = 0; i < length; i++)
        ints[i] = ta_to_int_view(values[i] + copysign(TA_JUST_UNDER_HALF, values[i]));
}

#define DEFINE_STORE_NARROW(id, name, CELL, min, max)                   \
    STORE_FUNCTION(name)                                                \
    {                                                                   \
        int32_t ints[TA_RUN];                                           \
        TA_PATH(round_to_ints)(values, length, ints);                   \
        return TA_PATH(store_ints_##name)(storer, ints, length, cells); \
    }

/* `max + 1.0` is a power of two, and so exact even where `max` is not. */
#define DEFINE_STORE_INTEGER(id, name, CELL, min, max)                                        \
    STORE_FUNCTION(name)                                                                      \
    {                                                                                         \
        const CELL nodata_cell = READ_CELL(CELL, &storer->nodata_cell);                       \
        int64_t nodata = 0, clipped = 0;                                                      \
        int32_t on_marker = 0;                                                                \
        for (size_t i = 0; i < length; i++) {                                                 \
            const double nudged = values[i] + copysign(TA_JUST_UNDER_HALF, values[i]);        \
            const bool is_nodata = nudged != nudged;                                          \
            const bool over = nudged >= (double)(max) + 1.0;                                  \
            const bool under = nudged - (double)(min) <= -1.0;                                \
            CELL cell;                                                                        \
            if (sizeof cell < sizeof nudged)                                                  \
                cell = (CELL)(is_nodata ? (double)nodata_cell                                 \
                              : over    ? (double)(max)                                       \
                              : under   ? (double)(min)                                       \
                                        : nudged);                                              \
            else                                                                              \
                cell = is_nodata ? nodata_cell : over ? (max) : under ? (min) : (CELL)nudged; \
            nodata += is_nodata;                                                              \
            clipped += over | under;                                                          \
            on_marker += cell == nodata_cell;                                                 \
            ((CELL *)cells)[i] = cell;                                                        \
        }                                                                                     \
        storer->counts.nodata += (uint64_t)nodata;                                            \
        storer->counts.clipped += (uint64_t)clipped;                                          \
        return on_marker != nodata;                                                           \
    }

/* Infinities are rare too, so telling overflows from them is left out of the loop. */
#define DEFINE_STORE_FLOAT(name, CELL, COUNT, fabs_of)                             \
    STORE_FUNCTION(name)                                                           \
    {                                                                              \
        const CELL nodata_cell = READ_CELL(CELL, &storer->nodata_cell);            \
        COUNT nodata = 0, infinite = 0;                                            \
        for (size_t i = 0; i < length; i++) {                                      \
            const CELL cell = (CELL)values[i];                                     \
            nodata += cell != cell;                                                \
            infinite += fabs_of(cell) == INFINITY;                                 \
            ((CELL *)cells)[i] = cell != cell ? nodata_cell : cell;                \
        }                                                                          \
        storer->counts.nodata += (uint64_t)nodata;                                 \
        for (size_t i = 0; infinite && i < length; i++)                            \
            storer->counts.clipped += isinf((CELL)values[i]) && !isinf(values[i]); \
        COUNT on_marker = 0;                                                       \
        for (size_t i = 0; nodata_cell == nodata_cell && i < length; i++)          \
            on_marker |= TA_GDAL_MASKS((CELL)values[i], nodata_cell, fabs_of);     \
        return on_marker;                                                          \
    }

TA_EACH_NARROW_INTEGER(DEFINE_STORE_NARROW)
DEFINE_STORE_INTEGER(TA_INT32, int32, int32_t, INT32_MIN, INT32_MAX)
DEFINE_STORE_INTEGER(TA_UINT32, uint32, uint32_t, 0, UINT32_MAX)
DEFINE_STORE_INTEGER(TA_INT64, int64, int64_t, INT64_MIN, INT64_MAX)
DEFINE_STORE_INTEGER(TA_UINT64, uint64, uint64_t, 0, UINT64_MAX)
DEFINE_STORE_FLOAT(float32, float, int32_t, fabsf)
DEFINE_STORE_FLOAT(float64, double, int64_t, fabs)

STORE_FUNCTION(boolean)
{
    const uint8_t nodata_cell = READ_CELL(uint8_t, &storer->nodata_cell);
    int64_t nodata = 0;
    for (size_t i = 0; i < length; i++) {
        nodata += values[i] != values[i];
        ((uint8_t *)cells)[i] = values[i] != values[i] ? nodata_cell : values[i] != 0;
    }
    storer->counts.nodata += (uint64_t)nodata;
    return false;
}

#define DEFINE_MOVE(name, CELL, collides)                                                                \
    TA_TARGET static size_t TA_PATH(move_##name)(const ta_storer *storer, const double *restrict values, \
                                                 size_t length, void *restrict cells)                    \
    {                                                                                                    \
        const CELL marker_cell = READ_CELL(CELL, &storer->nodata_cell);                                  \
        const CELL below = READ_CELL(CELL, &storer->neighbours[0]);                                      \
        const CELL above = READ_CELL(CELL, &storer->neighbours[1]);                                      \
        const double marker = ta_marker_as_double(storer->band.type);                                    \
        uint32_t moved = 0;                                                                              \
        for (size_t i = 0; i < length; i++) {                                                            \
            const double value = values[i];                                                              \
            const CELL cell = ((CELL *)cells)[i], neighbour = value >= marker ? above : below;           \
            const bool moves = (collides);                                                               \
            ((CELL *)cells)[i] = moves ? neighbour : cell;                                               \
            moved += moves;                                                                              \
        }                                                                                                \
        return moved;                                                                                    \
    }
#define DEFINE_MOVE_INTEGER(id, name, CELL, min, max) \
    DEFINE_MOVE(name, CELL, (cell == marker_cell) & (value == value))

TA_EACH_INTEGER(DEFINE_MOVE_INTEGER)
DEFINE_MOVE(float32, float, TA_GDAL_MASKS((float)value, marker_cell, fabsf))
DEFINE_MOVE(float64, double, TA_GDAL_MASKS(value, marker_cell, fabs))

#define STORE_ENTRY(id, name, CELL, min, max) [id] = TA_PATH(store_##name),
#define STORE_INTS_ENTRY(id, name, CELL, min, max) [id] = TA_PATH(store_ints_##name),
#define MOVE_ENTRY(id, name, CELL, min, max) [id] = TA_PATH(move_##name),
static const store_loops TA_PATH(loops) = {
    {[TA_BOOL] = TA_PATH(store_boolean),
     [TA_FLOAT32] = TA_PATH(store_float32),
     [TA_FLOAT64] = TA_PATH(store_float64),
     TA_EACH_INTEGER(STORE_ENTRY)},
    {[TA_FLOAT32] = TA_PATH(move_float32), [TA_FLOAT64] = TA_PATH(move_float64), TA_EACH_INTEGER(MOVE_ENTRY)},
    {[TA_INT32] = TA_PATH(store_ints_int32), TA_EACH_NARROW_INTEGER(STORE_INTS_ENTRY)}};

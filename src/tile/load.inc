/* Loops from stored cells to the views; compiled for each CPU path. */

/* The marker is tested in REAL, the narrowest float that holds every cell, and so in the most lanes. */
#define DEFINE_LOAD(name, CELL, REAL, value, is_nodata)                                                   \
    TA_TARGET static bool TA_PATH(load_##name)(const ta_loader *loader, const void *cells, size_t length, \
                                               double *restrict values)                                   \
    {                                                                                                     \
        const REAL marker __attribute__((unused)) = (REAL)loader->marker;                                 \
        int32_t any = 0;                                                                                  \
        for (size_t i = 0; i < length; i++) {                                                             \
            const CELL cell = ((const CELL *)cells)[i];                                                   \
            const REAL real = (REAL)(value);                                                              \
            const int32_t nodata = -(int32_t)(is_nodata);                                                 \
            any |= nodata;                                                                                \
            values[i] = nan_if_##REAL(nodata, real);                                                      \
        }                                                                                                 \
        return any;                                                                                       \
    }
#define LOAD_NARROW(id, name, CELL, min, max) DEFINE_LOAD(name, CELL, float, cell, real == marker)
#define IS_64BIT_MARKER (loader->band.type.has_marker & ((uint64_t)cell == loader->band.type.marker.u))

TA_EACH_NARROW_INTEGER(LOAD_NARROW)
DEFINE_LOAD(boolean, uint8_t, float, cell != 0, 0)
DEFINE_LOAD(int32, int32_t, double, cell, real == marker)
DEFINE_LOAD(uint32, uint32_t, double, cell, real == marker)
DEFINE_LOAD(int64, int64_t, double, cell, IS_64BIT_MARKER)
DEFINE_LOAD(uint64, uint64_t, double, cell, IS_64BIT_MARKER)
DEFINE_LOAD(float32, float, float, cell, (real == marker) | (real != real))
DEFINE_LOAD(float64, double, double, cell, (real == marker) | (real != real))

/* Data that is TA_NODATA_INT saturates, so that both views agree on which cells are NoData. */
#define DEFINE_LOAD_INTS(id, name, CELL, min, max)                                                    \
    TA_TARGET static bool TA_PATH(load_ints_##name)(const ta_loader *loader, const void *cells,       \
                                                    size_t length, int32_t *restrict ints)            \
    {                                                                                                 \
        const int32_t marker = (int32_t)loader->band.type.marker.i;                                   \
        const int32_t has_marker = -(int32_t)loader->band.type.has_marker;                            \
        int32_t any = 0;                                                                              \
        for (size_t i = 0; i < length; i++) {                                                         \
            const int32_t cell = (int32_t)((const CELL *)cells)[i];                                   \
            const int32_t nodata = -(int32_t)(cell == marker) & has_marker;                           \
            any |= nodata;                                                                            \
            ints[i] = (nodata & TA_NODATA_INT) | (~nodata & (cell < -INT32_MAX ? -INT32_MAX : cell)); \
        }                                                                                             \
        return any;                                                                                   \
    }
TA_EACH_NARROW_INTEGER(DEFINE_LOAD_INTS)
DEFINE_LOAD_INTS(TA_INT32, int32, int32_t, INT32_MIN, INT32_MAX)

TA_TARGET static void TA_PATH(scale)(ta_scaling scaling, size_t length, double *values)
{
    for (size_t i = 0; i < length; i++)
        values[i] = values[i] * scaling.scale + scaling.offset;
}

#define LOAD_ENTRY(id, name, CELL, min, max) [id] = TA_PATH(load_##name),
#define LOAD_INTS_ENTRY(id, name, CELL, min, max) [id] = TA_PATH(load_ints_##name),
static const load_loops TA_PATH(loops) = {
    TA_PATH(scale),
    {[TA_BOOL] = TA_PATH(load_boolean),
     [TA_FLOAT32] = TA_PATH(load_float32),
     [TA_FLOAT64] = TA_PATH(load_float64),
     TA_EACH_INTEGER(LOAD_ENTRY)},
    {[TA_INT32] = TA_PATH(load_ints_int32), TA_EACH_NARROW_INTEGER(LOAD_INTS_ENTRY)}};

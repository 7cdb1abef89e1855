#include <string.h>

#include "tile/cells.h"

typedef struct {
    void (*scale)(ta_scaling scaling, size_t length, double *values);
    bool (*load[TA_STORAGE_END])(const ta_loader *loader, const void *cells, size_t length, double *values);
    bool (*load_ints[TA_STORAGE_END])(const ta_loader *loader, const void *cells, size_t length,
                                      int32_t *ints);
} load_loops;

/* `mask` has all bits set, which is a NaN, or none. As a select, GCC would widen the mask with the value. */
static inline float nan_if_float(int32_t mask, float value)
{
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits |= mask;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

static inline double nan_if_double(int32_t mask, double value)
{
    return mask ? TA_NODATA : value;
}

#define TA_TEMPLATE "tile/load.inc"
#include "base/each_cpu.h"

static ta_loader loader_with(const load_loops *loops, const ta_band_memory *band, bool raw)
{
    const bool scaled = !raw && ta_is_scaled(band->scaling);
    return (ta_loader){.band = *band,
                       .packed = ta_band_is_packed(band),
                       .scaled = scaled,
                       .marker = ta_marker_as_double(band->type),
                       .load = loops->load[band->type.storage],
                       .scale = loops->scale,
                       .load_ints = scaled ? NULL : loops->load_ints[band->type.storage]};
}

ta_loader ta_loader_for(const ta_band_memory *band, bool raw)
{
    return loader_with(TA_SELECT_PATH(loops), band, raw);
}

ta_loader ta_loader_for_cell(const ta_band_memory *band)
{
    return loader_with(&loops_baseline, band, false);
}

/* The run's cells side by side: where they lie, or else copied to `gathered`. */
static inline const void *packed_cells(const ta_loader *loader, int col, int row, size_t length,
                                       void *gathered)
{
    const void *cells = ta_cell_at(&loader->band, col, row);
    if (loader->packed) {
        ta_prefetch_after(cells, length * (size_t)loader->band.cell_stride);
        return cells;
    }
    const size_t size = ta_storage_size(loader->band.type.storage);
    ta_copy_cells(gathered, (ptrdiff_t)size, cells, loader->band.cell_stride, size, length);
    return gathered;
}

bool ta_load(const ta_loader *loader, int col, int row, size_t length, double *values)
{
    uint64_t gathered[TA_RUN];
    const bool any_nodata =
        loader->load(loader, packed_cells(loader, col, row, length, gathered), length, values);
    if (loader->scaled)
        loader->scale(loader->band.scaling, length, values);
    return any_nodata;
}

bool ta_load_ints(const ta_loader *loader, int col, int row, size_t length, int32_t *ints)
{
    uint64_t gathered[TA_RUN];
    return loader->load_ints(loader, packed_cells(loader, col, row, length, gathered), length, ints);
}

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "tile/cells.h"

typedef struct {
    bool (*store[TA_STORAGE_END])(ta_storer *storer, const double *values, size_t length, void *cells);
    ta_move_loop *move[TA_STORAGE_END];
    bool (*store_ints[TA_STORAGE_END])(ta_storer *storer, const int32_t *ints, size_t length, void *cells);
} store_loops;

#define READ_CELL(CELL, address) (*(CELL *)memcpy(&(CELL){0}, address, sizeof(CELL)))

#define TA_TEMPLATE "tile/store.inc"
#include "base/each_cpu.h"

ta_storer ta_storer_for_cell(const ta_band_memory *band)
{
    ta_storer storer = {.band = *band,
                        .scaled = ta_is_scaled(band->scaling),
                        .takes_nodata = ta_holds_nodata(band->type),
                        .store = loops_baseline.store[band->type.storage],
                        .move = loops_baseline.move[band->type.storage]};
    ta_nodata_cell(band->type, &storer.nodata_cell);
    return storer;
}

ta_storer ta_storer_for(const ta_band_memory *band)
{
    ta_storer storer = ta_storer_for_cell(band);
    storer.packed = ta_band_is_packed(band);
    const store_loops *loops = TA_SELECT_PATH(loops);
    storer.store = loops->store[band->type.storage];
    storer.move = loops->move[band->type.storage];
    storer.store_ints = storer.scaled ? NULL : loops->store_ints[band->type.storage];
    return storer;
}

ta_status ta_storer_set_fill(ta_storer *storer, double fill, ta_error *err)
{
    const ta_storage storage = storer->band.type.storage;
    if (storer->band.type.has_marker)
        return TA_OK;
    ta_cell_type filled;
    if ((storage == TA_BOOL && !ta_storage_holds(storage, fill)) ||
        ta_cell_type_with_marker(storage == TA_BOOL ? TA_UINT8 : storage, fill, &filled, NULL) != TA_OK)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "%s cannot hold the fill value %s", ta_storage_name(storage),
                       ta_double_text(fill).text);
    ta_nodata_cell(filled, &storer->nodata_cell);
    storer->takes_nodata = true;
    return TA_OK;
}

static bool gdal_masks(ta_cell_type type, double value)
{
    if (type.storage == TA_FLOAT32)
        return TA_GDAL_MASKS((float)value, (float)type.marker.f, fabsf);
    return TA_GDAL_MASKS(value, type.marker.f, fabs);
}

/* Doubles and integers in the same order, for bisection. The mapping is its own inverse. */
static int64_t order_bits(int64_t bits)
{
    return bits < 0 ? INT64_MIN - bits : bits;
}

/* The float nearest to the marker on the side of `limit` that GDAL reads as valid; NaN if there is none. */
static double nearest_valid_float(ta_cell_type type, double limit)
{
    if (gdal_masks(type, limit) || (limit < 0 ? type.marker.f < limit : type.marker.f > limit))
        return NAN;
    int64_t masked = order_bits(READ_CELL(int64_t, &type.marker.f));
    int64_t valid = order_bits(READ_CELL(int64_t, &limit));
    for (;;) {
        const int64_t middle = (masked & valid) + ((masked ^ valid) >> 1);
        if (middle == masked || middle == valid)
            return READ_CELL(double, &(int64_t){order_bits(valid)});
        if (gdal_masks(type, READ_CELL(double, &(int64_t){order_bits(middle)})))
            masked = middle;
        else
            valid = middle;
    }
}

static void find_marker_neighbours(ta_storer *storer)
{
    const ta_cell_type type = storer->band.type;
    ta_cell_type below = type, above = type;
    if (ta_is_float(type.storage)) {
        const double largest = type.storage == TA_FLOAT32 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023;
        below.marker.f = nearest_valid_float(type, -largest);
        above.marker.f = nearest_valid_float(type, largest);
        below = isnan(below.marker.f) ? above : below;
        above = isnan(above.marker.f) ? below : above;
    } else {
        below.marker.u += type.marker.i == ta_storage_min(type.storage) ? 1 : UINT64_MAX;
        above.marker.u += type.marker.u == ta_storage_max(type.storage) ? UINT64_MAX : 1;
    }
    ta_nodata_cell(below, &storer->neighbours[0]);
    ta_nodata_cell(above, &storer->neighbours[1]);
    storer->has_neighbours = true;
}

static void move_off_marker(ta_storer *storer, const double *values, size_t length, void *cells)
{
    if (!storer->band.type.has_marker || storer->allow_collisions)
        return;
    if (!storer->has_neighbours)
        find_marker_neighbours(storer);
    storer->counts.moved += storer->move(storer, values, length, cells);
}

/* The cell of the first source that `value` is a copy of, if it is a 64-bit integer, as `storage`. */
static bool find_exact_cell(const ta_loader *sources, int source_count, int col, int row, double value,
                            ta_storage storage, uint64_t *cell)
{
    for (const ta_loader *source = sources; source < sources + source_count; source++) {
        const ta_storage from = source->band.type.storage;
        double seen = source->marker;
        if (source->load)
            ta_load(source, col, row, 1, &seen);
        if (seen != value)
            continue;
        if (!ta_is_64bit_integer(from) || source->scaled)
            return false;
        const uint64_t exact = READ_CELL(uint64_t, ta_cell_at(&source->band, col, row));
        const bool in_range = from == storage || exact <= INT64_MAX;
        *cell = in_range ? exact : *cell;
        return in_range;
    }
    return false;
}

static void restore_exact_cells(ta_storer *storer, int col, int row, size_t length, const double *values,
                                const ta_loader *sources, int source_count, uint64_t *cells)
{
    const ta_storage storage = storer->band.type.storage;
    for (size_t i = 0; i < length; i++)
        if (fabs(values[i]) >= 0x1p53 &&
            find_exact_cell(sources, source_count, col + (int)i, row, values[i], storage, &cells[i]))
            storer->counts.clipped -=
                !ta_storage_holds(storage, values[i]); /* only its rounding was out of range */
}

/* Counts the valid cells, refuses NoData that the type cannot take, and puts any `staged` cells in place. */
static inline ta_status finish_run(ta_storer *storer, int col, int row, size_t length, uint64_t nodata,
                                   const void *staged, ta_error *err)
{
    const ta_band_memory *band = &storer->band;
    storer->counts.valid += length - nodata;
    if (nodata > 0 && !storer->takes_nodata)
        return TA_FAIL(err, TA_ERR_NODATA,
                       "NoData cannot be stored as %s, which has no marker: use a type with one, or give a "
                       "fill value",
                       ta_cell_type_name(band->type).text);
    if (staged) {
        const size_t size = ta_storage_size(band->type.storage);
        ta_copy_cells(ta_cell_at(band, col, row), band->cell_stride, staged, (ptrdiff_t)size, size, length);
    }
    return TA_OK;
}

ta_status ta_store_copies(ta_storer *storer, int col, int row, size_t length, const double *values,
                          const ta_loader *sources, int source_count, ta_error *err)
{
    const ta_band_memory *band = &storer->band;
    double unscaled[TA_RUN];
    if (storer->scaled) {
        for (size_t i = 0; i < length; i++)
            unscaled[i] = (values[i] - band->scaling.offset) / band->scaling.scale;
        values = unscaled;
    }

    /* Exact copies are staged, because their source may be this very band. */
    const bool exact = source_count > 0 && ta_is_64bit_integer(band->type.storage) && !storer->scaled;
    uint64_t staged[TA_RUN];
    void *cells = storer->packed && !exact ? (void *)ta_cell_at(band, col, row) : staged;
    const uint64_t nodata_before = storer->counts.nodata;
    const bool collided = storer->store(storer, values, length, cells);
    if (exact)
        restore_exact_cells(storer, col, row, length, values, sources, source_count, staged);
    if (collided || exact)
        move_off_marker(storer, values, length, cells);

    return finish_run(storer, col, row, length, storer->counts.nodata - nodata_before,
                      cells == staged ? staged : NULL, err);
}

ta_status ta_store(ta_storer *storer, int col, int row, size_t length, const double *values, ta_error *err)
{
    return ta_store_copies(storer, col, row, length, values, NULL, 0, err);
}

ta_status ta_store_ints(ta_storer *storer, int col, int row, size_t length, const int32_t *ints,
                        ta_error *err)
{
    uint64_t staged[TA_RUN];
    void *cells = storer->packed ? (void *)ta_cell_at(&storer->band, col, row) : staged;
    const uint64_t nodata_before = storer->counts.nodata;
    if (storer->store_ints(storer, ints, length, cells)) {
        double values[TA_RUN];
        for (size_t i = 0; i < length; i++)
            values[i] = ta_from_int_view(ints[i]);
        move_off_marker(storer, values, length, cells);
    }
    return finish_run(storer, col, row, length, storer->counts.nodata - nodata_before,
                      storer->packed ? NULL : staged, err);
}

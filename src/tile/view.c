/* Tiles that share the memory of others. */
#include "base/memory.h"
#include "tile/cells.h"

ta_status ta_view_new(int cols, int rows, int band_count, ta_tile **out, ta_error *err)
{
    *out = NULL;
    TA_TRY(ta_check_size(cols, rows, band_count, err));
    *out = ta_tile_alloc_header(cols, rows, band_count, 0, err);
    return *out ? TA_OK : TA_ERR_MEMORY;
}

void ta_view_set_band(ta_tile *view, int band, const ta_tile *from, int from_band)
{
    const ta_band *source = &from->bands[from_band];
    view->bands[band] = (ta_band){source->memory, ta_tile_retain(source->owner ? source->owner : from)};
}

/* A view of all of `tile`. */
static ta_status view_of(const ta_tile *tile, ta_tile **out, ta_error *err)
{
    return ta_tile_stack((ta_tile *const *)&tile, 1, out, err);
}

ta_status ta_tile_stack(ta_tile *const *tiles, int count, ta_tile **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_REQUIRE(tiles, err);
    if (count < 1)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "cannot stack %d tiles", count);
    int band_count = 0;
    for (int i = 0; i < count && band_count <= TA_MAX_BANDS; i++) {
        TA_REQUIRE(tiles[i], err);
        TA_TRY(ta_check_same_size(tiles[0], tiles[i], err));
        band_count += tiles[i]->band_count;
    }
    TA_TRY(ta_view_new(tiles[0]->cols, tiles[0]->rows, band_count, out, err));
    for (int i = 0, next = 0; i < count; i++)
        for (int band = 0; band < tiles[i]->band_count; band++)
            ta_view_set_band(*out, next++, tiles[i], band);
    return TA_OK;
}

ta_status ta_tile_select_bands(const ta_tile *tile, const int *bands, int count, ta_tile **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_REQUIRE(tile, err);
    TA_REQUIRE(bands, err);
    for (int i = 0; i < count; i++)
        TA_TRY(ta_check_band(bands[i], tile->band_count, err));
    TA_TRY(ta_view_new(tile->cols, tile->rows, count, out, err));
    for (int i = 0; i < count; i++)
        ta_view_set_band(*out, i, tile, bands[i]);
    return TA_OK;
}

ta_status ta_tile_crop(const ta_tile *tile, ta_window window, ta_tile **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_REQUIRE(tile, err);
    TA_TRY(ta_check_window(window, tile->cols, tile->rows, err));
    TA_TRY(ta_view_new(window.cols, window.rows, tile->band_count, out, err));
    for (int band = 0; band < tile->band_count; band++) {
        ta_view_set_band(*out, band, tile, band);
        (*out)->bands[band].memory.cells = ta_cell_at(&tile->bands[band].memory, window.col, window.row);
    }
    return TA_OK;
}

ta_status ta_tile_with_scaling(const ta_tile *tile, ta_scaling scaling, ta_tile **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_REQUIRE(tile, err);
    TA_TRY(ta_scaling_check(scaling, err));
    TA_TRY(view_of(tile, out, err));
    for (int band = 0; band < tile->band_count; band++)
        (*out)->bands[band].memory.scaling = ta_scaling_resolve(scaling);
    return TA_OK;
}

ta_status ta_tile_with_nodata(const ta_tile *tile, const double *marker, ta_tile **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_REQUIRE(tile, err);
    TA_TRY(view_of(tile, out, err));
    ta_status status = TA_OK;
    for (int band = 0; band < tile->band_count && status == TA_OK; band++) {
        ta_cell_type *type = &(*out)->bands[band].memory.type;
        *type = ta_cell_type_raw(type->storage);
        if (marker && type->storage != TA_BOOL)
            status = ta_add_context(err, ta_cell_type_with_marker(type->storage, *marker, type, err),
                                    "band %d", band);
    }
    return ta_tile_keep_if_ok(status, out);
}

static bool can_share_bits(ta_storage a, ta_storage b)
{
    const bool integers = !ta_is_float(a) && !ta_is_float(b) && a != TA_BOOL && b != TA_BOOL;
    return a == b || (integers && ta_storage_size(a) == ta_storage_size(b));
}

/* Converts stored values as plain numbers, so that one may land on the new marker. Only NaN is NoData. */
static ta_status convert_stored(const ta_tile *tile, int band, ta_cell_type type, ta_tile **out,
                                ta_error *err)
{
    ta_band_memory from = tile->bands[band].memory;
    from.type = ta_cell_type_raw(from.type.storage);
    TA_TRY(ta_tile_alloc_uniform(tile->cols, tile->rows, type, (ta_scaling){0}, 1, out, err));
    const ta_loader loader = ta_loader_for(&from, true);
    ta_storer storer = ta_storer_for(&(*out)->bands[0].memory);
    storer.allow_collisions = true;
    ta_status status = TA_OK;
    for (int row = 0; row < tile->rows && status == TA_OK; row++)
        for (int col = 0; col < tile->cols && status == TA_OK; col += TA_RUN) {
            const size_t length = ta_run_length(col, tile->cols);
            double values[TA_RUN];
            ta_load(&loader, col, row, length, values);
            status = ta_store_copies(&storer, col, row, length, values, &loader, 1, err);
        }
    (*out)->bands[0].memory.scaling = from.scaling;
    return ta_tile_keep_if_ok(status, out);
}

ta_status ta_tile_interpret_as(const ta_tile *tile, ta_cell_type type, ta_tile **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_REQUIRE(tile, err);
    TA_TRY(ta_cell_type_check(type, err));
    TA_TRY(ta_view_new(tile->cols, tile->rows, tile->band_count, out, err));
    for (int band = 0; band < tile->band_count; band++) {
        ta_tile *converted = NULL;
        if (!can_share_bits(tile->bands[band].memory.type.storage, type.storage))
            TA_TRY(ta_tile_keep_if_ok(convert_stored(tile, band, type, &converted, err), out));
        ta_view_set_band(*out, band, converted ? converted : tile, converted ? 0 : band);
        (*out)->bands[band].memory.type = type;
        ta_tile_release(converted);
    }
    return TA_OK;
}

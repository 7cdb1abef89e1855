/* Checked access to single cells and whole bands. */
#include "base/memory.h"
#include "tile/cells.h"

static ta_status check_cell(const ta_tile *tile, int band, int col, int row, ta_error *err)
{
    TA_TRY(ta_check_band(band, tile->band_count, err));
    if (col < 0 || col >= tile->cols || row < 0 || row >= tile->rows)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "column %d, row %d is outside the tile's %d x %d cells", col,
                       row, tile->cols, tile->rows);
    return TA_OK;
}

ta_status ta_tile_get_double(const ta_tile *tile, int band, int col, int row, double *out, ta_error *err)
{
    TA_REQUIRE(tile, err);
    TA_REQUIRE(out, err);
    TA_TRY(check_cell(tile, band, col, row, err));
    const ta_loader loader = ta_loader_for_cell(&tile->bands[band].memory);
    if (ta_load(&loader, col, row, 1, out))
        *out = TA_NODATA;
    return TA_OK;
}

ta_status ta_tile_get_int(const ta_tile *tile, int band, int col, int row, int32_t *out, ta_error *err)
{
    TA_REQUIRE(out, err);
    double value;
    TA_TRY(ta_tile_get_double(tile, band, col, row, &value, err));
    *out = ta_to_int_view(value);
    return TA_OK;
}

ta_status ta_tile_set_double(ta_tile *tile, int band, int col, int row, double value, ta_error *err)
{
    TA_REQUIRE(tile, err);
    TA_TRY(check_cell(tile, band, col, row, err));
    TA_TRY(ta_check_writable(tile, err));
    ta_storer storer = ta_storer_for_cell(&tile->bands[band].memory);
    return ta_store(&storer, col, row, 1, &value, err);
}

ta_status ta_tile_set_int(ta_tile *tile, int band, int col, int row, int32_t value, ta_error *err)
{
    return ta_tile_set_double(tile, band, col, row, ta_from_int_view(value), err);
}

ta_status ta_tile_read(const ta_tile *tile, int band, double *out, ta_error *err)
{
    TA_REQUIRE(tile, err);
    TA_REQUIRE(out, err);
    TA_TRY(ta_check_band(band, tile->band_count, err));
    const ta_loader loader = ta_loader_for(&tile->bands[band].memory, false);
    for (int row = 0; row < tile->rows; row++, out += tile->cols)
        for (int col = 0; col < tile->cols; col += TA_RUN) {
            const size_t length = ta_run_length(col, tile->cols);
            const bool any_nodata = ta_load(&loader, col, row, length, out + col);
            for (double *value = out + col; any_nodata && value < out + col + length; value++)
                *value = isnan(*value) ? TA_NODATA : *value;
        }
    return TA_OK;
}

#include "layer/markers.h"

#include "layer/bands.h"
#include "layer/coarsen.h"
#include "tile/cells.h"

static ta_status widen_tile(const ta_tile *tile, const ta_place *place, void *user, ta_tile **out,
                            ta_error *err)
{
    (void)place;
    const ta_layer *const *widened = user;
    TA_TRY(ta_layer_alloc_tile(*widened, tile->cols, tile->rows, out, err));
    for (int band = 0; band < tile->band_count; band++) {
        const ta_loader loader = ta_loader_for(&tile->bands[band].memory, true);
        ta_storer storer = ta_storer_for(&(*out)->bands[band].memory);
        storer.scaled = false;
        double values[TA_RUN];
        for (int row = 0; row < tile->rows; row++)
            for (int col = 0; col < tile->cols; col += TA_RUN) {
                const size_t length = ta_run_length(col, tile->cols);
                ta_load(&loader, col, row, length, values);
                TA_TRY(ta_store_copies(&storer, col, row, length, values, &loader, 1, err));
            }
        if (storer.counts.moved && !ta_holds_nodata(tile->bands[band].memory.type))
            return TA_FAIL(err, TA_ERR_NODATA,
                           "%s needs NoData beyond its edge, and has a cell with the usual marker of %s: "
                           "give it a NoData value",
                           ta_layer_origin(*widened), ta_storage_name(tile->bands[band].memory.type.storage));
    }
    return TA_OK;
}

static ta_layer *select_widened(ta_layer *layer, const int *bands, int count)
{
    return ta_layer_with_markers(ta_layer_select_bands(ta_layer_input(layer, 0), bands, count));
}

ta_layer *ta_layer_with_markers(ta_layer *layer)
{
    bool needed = false;
    for (int band = 0; layer && band < layer->band_count; band++)
        needed |= !ta_holds_nodata(layer->bands[band].type);
    if (!needed)
        return layer;
    ta_layer **widened = ta_flow_alloc(layer->flow, 1, sizeof(ta_layer *));
    if (!widened || !(*widened = ta_layer_new_map(layer, widen_tile, widened, false)) ||
        !ta_layer_set_band_array(*widened, layer->bands, layer->band_count))
        return NULL;
    for (ta_band_info *band = (*widened)->bands; band < (*widened)->bands + layer->band_count; band++)
        if (!ta_holds_nodata(band->type)) {
            static const ta_storage wider[] = {[1] = TA_INT16, [2] = TA_INT32, [4] = TA_INT64};
            band->file_storage = band->type.storage;
            band->type = ta_cell_type_of(ta_is_64bit_integer(band->type.storage)
                                             ? band->type.storage
                                             : wider[ta_storage_size(band->type.storage)]);
        }
    return ta_layer_coarsening_by(ta_layer_selecting_by(*widened, select_widened), ta_coarsen_cellwise);
}

bool ta_layer_adds_markers(const ta_layer *layer)
{
    return ta_layer_map_user(layer, widen_tile) != NULL;
}

#include "catalog/blanking.h"

#include <string.h>

#include "base/memory.h"
#include "layer/coarsen.h"
#include "layer/facts.h"
#include "raster/mask.h"

/* The state is the value, as a stored cell. */

/* Saturated cells are rare, so most tiles pass after one look, with no copy. */
static bool may_hold(const ta_band_memory *band, int cols, int rows, const void *cell)
{
    if (band->type.storage != TA_UINT16 || band->cell_stride != sizeof(uint16_t))
        return true;
    uint16_t wanted, found = 0;
    memcpy(&wanted, cell, sizeof wanted);
    for (int row = 0; row < rows && !found; row++) {
        const unsigned char *cells = ta_cell_at(band, 0, row);
        for (int col = 0; col < cols; col++) {
            uint16_t stored;
            memcpy(&stored, cells + (size_t)col * sizeof stored, sizeof stored);
            found |= stored == wanted ? UINT16_MAX : 0;
        }
    }
    return found;
}

static ta_status blank(const ta_layer *layer, const ta_tile *tile, ta_tile **out, ta_error *err)
{
    const int cols = tile->cols, rows = tile->rows;
    const ta_band_memory *last = &tile->bands[tile->band_count - 1].memory;
    if (!may_hold(last, cols, rows, layer->state))
        return ta_tile_select_bands(tile, &(int){0}, 1, out, err);
    uint8_t *kept = ta_alloc_zeroed((size_t)cols, (size_t)rows, err);
    const ta_status status = kept ? ta_layer_alloc_tile(layer, cols, rows, out, err) : TA_ERR_MEMORY;
    if (status == TA_OK) {
        ta_flag_other_cells(last, cols, rows, layer->state, kept);
        ta_copy_flagged(&(*out)->bands[0].memory, &tile->bands[0].memory, cols, rows, kept);
    }
    free(kept);
    return status;
}

static ta_status read_blanked(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    ta_tile *tile;
    TA_TRY(ta_layer_read(layer->inputs[0], place, &tile, err));
    const ta_status status = tile ? blank(layer, tile, out, err) : TA_OK;
    ta_tile_release(tile);
    return status;
}

static void identify_blanked(const ta_layer *layer, ta_window window, ta_facts *facts)
{
    (void)window;
    ta_add_bytes(facts, layer->state, sizeof(uint64_t));
}

ta_layer *ta_layer_blank_where(ta_layer *layer, double value)
{
    static const ta_layer_ops ops = {
        .read = read_blanked, .coarsened = ta_coarsen_cellwise, .identify = identify_blanked};
    ta_cell_type marked;
    if (!layer || ta_cell_type_with_marker(layer->bands[layer->band_count - 1].type.storage, value, &marked,
                                           NULL) != TA_OK)
        return layer;
    uint64_t cell = 0;
    ta_nodata_cell(marked, &cell);
    ta_layer *blanked = ta_layer_new_step(&layer, 1, &ops, &cell, sizeof cell);
    return blanked && ta_layer_set_band_array(blanked, layer->bands, 1) ? blanked : NULL;
}

#include "raster/validity.h"

#include <math.h>

#include "base/text.h"
#include "flow/flow.h"
#include "layer/labels.h"
#include "raster/nodata.h"

/* GDAL ignores the item unless it has a value for each band. */
static ta_status read_nodata_values(ta_flow *flow, ta_raster *raster, ta_error *err)
{
    const char *text = NULL;
    for (int i = 0; i < raster->info.metadata_count; i++)
        if (ta_same_word(raster->info.metadata[i].name, "NODATA_VALUES"))
            text = raster->info.metadata[i].value;
    if (!text)
        return TA_OK;
    ta_cell_type *types = ta_flow_alloc(flow, (size_t)raster->image->bands, sizeof *types);
    TA_KEPT(types, err);
    for (int band = 0; band < raster->image->bands; band++) {
        double value;
        if (!(text = ta_scan_number(text, &value)) ||
            ta_cell_type_with_marker(raster->image->storage, value, &types[band], NULL) != TA_OK)
            return TA_OK;
    }
    raster->all_marked = *text ? NULL : types;
    return TA_OK;
}

static ta_status read_override(const char *text, ta_storage storage, ta_cell_type *out, ta_error *err)
{
    double value = 0;
    const bool cut = !ta_is_float(storage) && ta_scan_number(text, &value) && value != trunc(value);
    if (cut || ta_parse_nodata(text, storage, out, NULL) != TA_OK ||
        !(out->has_marker || ta_same_word(text, "none")))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "\"%.60s\" cannot be NoData in its %s cells", text,
                       ta_storage_name(storage));
    return TA_OK;
}

/* As in GDAL, the first that applies of mask, NODATA_VALUES, NoData and alpha. An override adds to masks. */
static ta_status choose_validity(ta_flow *flow, const ta_description *described, const char *override,
                                 ta_raster *raster, ta_cell_type *types, ta_error *err)
{
    const ta_storage storage = raster->image->storage;
    if (!raster->mask && !override)
        TA_TRY(read_nodata_values(flow, raster, err));
    bool marked = false;
    for (int band = 0; band < raster->image->bands; band++) {
        if (override)
            TA_TRY(read_override(override, storage, &types[band], err));
        else
            TA_TRY(ta_parse_nodata(raster->mask || raster->all_marked ? NULL : described->nodata[band],
                                   storage, &types[band], err));
        marked |= types[band].has_marker;
    }
    const bool alpha = described->last_is_alpha && raster->image->bands > 1 && !ta_denies_nodata(override);
    raster->info.validity = raster->mask                     ? TA_VALIDITY_MASK
                            : raster->all_marked             ? TA_VALIDITY_NODATA_VALUES
                            : alpha && (override || !marked) ? TA_VALIDITY_ALPHA
                            : marked                         ? TA_VALIDITY_MARKER
                                                             : TA_VALIDITY_ALL;
    return TA_OK;
}

static ta_storage next_wider(ta_storage storage)
{
    static const ta_storage wider[TA_STORAGE_END] = {
        [TA_INT8] = TA_INT16,    [TA_UINT8] = TA_UINT16, [TA_INT16] = TA_INT32,
        [TA_UINT16] = TA_UINT32, [TA_INT32] = TA_INT64,  [TA_UINT32] = TA_UINT64};
    return wider[storage] ? wider[storage] : storage;
}

ta_status ta_set_validity(ta_flow *flow, const ta_description *described, const char *override,
                          ta_raster *raster, ta_error *err)
{
    ta_image *image = raster->image;
    ta_cell_type *types = ta_flow_alloc(flow, (size_t)image->bands, sizeof *types);
    TA_KEPT(types, err);
    TA_TRY(choose_validity(flow, described, override, raster, types, err));
    image->types = types;
    for (int band = 0; band < image->bands; band++) {
        ta_band_info *info = &raster->bands[band];
        info->size = sizeof *info;
        info->type = types[band];
        info->meaning = ta_band_names_classes(info) ? TA_MEANS_CLASSES : info->meaning;
        info->quality = ta_palette_has_classes(info) && !ta_is_scaled(info->scaling);
        if (ta_raster_masks_band(raster, band) && !info->type.has_marker) {
            info->type = ta_cell_type_of(next_wider(image->storage));
            info->file_storage = info->type.storage != image->storage ? image->storage : 0;
        }
    }
    return TA_OK;
}

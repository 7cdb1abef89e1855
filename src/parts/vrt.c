/* The VRT that makes one raster of the parts. */
#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "geotiff/labels.h"
#include "parts/job.h"

static const char job_item[] = "<MDI key=\"TILEALG_JOB\">",
                  digest_item[] = "<MDI key=\"TILEALG_FINGERPRINT\">";

static bool read_item(ta_bytes head, const char *start, uint64_t *out)
{
    const char *item = memmem(head.data, head.size, start, strlen(start));
    if (!item)
        return false;
    item += strlen(start);
    return ta_read_digest((ta_bytes){item, head.size - (size_t)(item - (const char *)head.data)}, out);
}

bool ta_read_vrt_head(ta_bytes head, uint64_t *id, uint64_t *digest)
{
    return read_item(head, job_item, id) && read_item(head, digest_item, digest);
}

static ta_status put_item(ta_text *out, const char *name, const char *value, ta_error *err)
{
    TA_TRY(ta_xml_put(out, err, "<MDI key=\""));
    TA_TRY(ta_xml_escape(out, name, 1, err));
    TA_TRY(ta_xml_put(out, err, "\">"));
    TA_TRY(ta_xml_escape(out, value, 1, err));
    return ta_xml_put(out, err, "</MDI>\n");
}

ta_status ta_format_vrt_items(const ta_metadata_item *items, int count, ta_text *out, ta_error *err)
{
    for (int i = 0; i < count; i++)
        TA_TRY(put_item(out, items[i].name, items[i].value, err));
    return TA_OK;
}

/* Bands */

/* GDAL before 3.7 has no signed bytes. */
static const char *type_name(ta_storage storage)
{
    static const char *const names[] = {
        [TA_INT8] = "Int16",      [TA_UINT8] = "Byte",     [TA_INT16] = "Int16", [TA_UINT16] = "UInt16",
        [TA_INT32] = "Int32",     [TA_UINT32] = "UInt32",  [TA_INT64] = "Int64", [TA_UINT64] = "UInt64",
        [TA_FLOAT32] = "Float32", [TA_FLOAT64] = "Float64"};
    return names[storage];
}

static ta_status put_band_items(ta_text *out, const ta_band_info *band, ta_error *err)
{
    for (int i = 0; i < band->item_count; i++) {
        const ta_band_item item = band->items[i];
        TA_TRY(ta_xml_put(out, err, "<Metadata domain=\""));
        TA_TRY(ta_xml_escape(out, item.domain ? item.domain : "", 1, err));
        TA_TRY(ta_xml_put(out, err, "\">"));
        TA_TRY(put_item(out, item.name, item.value, err));
        TA_TRY(ta_xml_put(out, err, "</Metadata>\n"));
    }
    return TA_OK;
}

static ta_status put_labels(const ta_parts_job *job, int index, ta_text *out, ta_error *err)
{
    const ta_band_info *band = &job->layer->bands[index];
    const ta_cell_type type = job->model->encoding.type;
    const ta_scaling scaling = ta_scaling_resolve(band->scaling);
    const bool has_palette = band->palette_size > 0 && !ta_is_float(type.storage);
    const char *role = ta_color_role_name(ta_written_color_role(job->model, index));
    TA_TRY(ta_xml_put(out, err, "<VRTRasterBand dataType=\"%s\" band=\"%d\">\n", type_name(type.storage),
                      index + 1));
    if (band->name && *band->name)
        TA_TRY(ta_xml_put_element(out, "Description", band->name, err));
    if (band->unit && *band->unit)
        TA_TRY(ta_xml_put_element(out, "UnitType", band->unit, err));
    if (type.has_marker)
        TA_TRY(ta_xml_put_element(out, "NoDataValue", ta_cell_type_marker_text(type).text, err));
    if (ta_is_scaled(scaling)) {
        TA_TRY(ta_xml_put_element(out, "Offset", ta_double_text(scaling.offset).text, err));
        TA_TRY(ta_xml_put_element(out, "Scale", ta_double_text(scaling.scale).text, err));
    }
    if (role && !has_palette)
        TA_TRY(ta_xml_put_element(out, "ColorInterp", role, err));
    TA_TRY(ta_xml_put(out, err, "\n"));
    TA_TRY(put_band_items(out, band, err));
    return ta_format_classes(band, has_palette, out, err);
}

/* With its properties GDAL opens a part only when it needs its cells. */
static ta_status put_source(const ta_parts_job *job, ta_part_key key, int band, ta_text *out, ta_error *err)
{
    const char *folder = job->store->folder, *slash = strrchr(folder, '/');
    const ta_storage storage = job->model->encoding.type.storage;
    const char *element = storage == TA_INT8 ? "ComplexSource" : "SimpleSource";
    const ta_window whole = ta_part_window(&job->layout, key), cells = ta_part_cells(&job->layout, key);
    /* A dot keeps an odd name from reading as a driver's or a drive's, but GDAL would make it part of an S3
     * key. */
    const char *name = slash ? slash + 1 : folder, *dot = strpbrk(name, ":\\<") || *name == ' ' ? "./" : "";
    TA_TRY(ta_xml_put(out, err, "<%s><SourceFilename relativeToVRT=\"1\">%s", element, dot));
    TA_TRY(ta_xml_escape(out, name, 1, err));
    TA_TRY(ta_xml_put(out, err, "/%s</SourceFilename><SourceBand>%d</SourceBand>",
                      ta_name_of_part(&job->layout, key).text, band + 1));
    if (storage != TA_INT8)
        TA_TRY(ta_xml_put(out, err,
                          "<SourceProperties RasterXSize=\"%d\" RasterYSize=\"%d\" DataType=\"%s\" "
                          "BlockXSize=\"%d\" BlockYSize=\"%d\"/>",
                          whole.cols, whole.rows, type_name(storage), TA_OUTPUT_TILE, TA_OUTPUT_TILE));
    TA_TRY(ta_xml_put(out, err,
                      "<SrcRect xOff=\"%d\" yOff=\"%d\" xSize=\"%d\" ySize=\"%d\"/>"
                      "<DstRect xOff=\"%d\" yOff=\"%d\" xSize=\"%d\" ySize=\"%d\"/>",
                      cells.col - whole.col, cells.row - whole.row, cells.cols, cells.rows, cells.col,
                      cells.row, cells.cols, cells.rows));
    /* This gives them their signs whether GDAL reads them as signed or not. */
    if (storage == TA_INT8)
        TA_TRY(ta_xml_put_element(out, "LUT", "-128:-128,127:127,128:-128,255:-1", err));
    return ta_xml_put(out, err, "</%s>\n", element);
}

/* The whole */

ta_status ta_digest_vrt(const ta_parts_job *job, const ta_part *parts, uint64_t *out, ta_error *err)
{
    const ta_grid *grid = &job->layout.grid;
    const char *slash = strrchr(job->store->folder, '/');
    uint64_t digest =
        ta_hash_text(ta_hash_text(job->digest, job->metadata), slash ? slash + 1 : job->store->folder);
    digest = ta_hash(digest, grid->transform, sizeof grid->transform);
    digest = ta_hash_word(ta_hash_word(digest, (uint64_t)grid->cols), (uint64_t)grid->rows);
    for (size_t i = 0; i < ta_part_count(job); i++)
        digest = ta_hash_word(digest, ta_part_has_file(&parts[i]));
    ta_text labels = {0};
    ta_status status = TA_OK;
    for (int band = 0; status == TA_OK && band < job->layer->band_count; band++)
        status = put_labels(job, band, &labels, err);
    *out = ta_hash(digest, labels.text, labels.length) | 1;
    free(labels.text);
    return status;
}

static ta_status put_start(const ta_parts_job *job, uint64_t digest, ta_text *out, ta_error *err)
{
    const ta_grid *grid = &job->layout.grid;
    const double *t = grid->transform;
    TA_TRY(ta_xml_put(out, err, "<VRTDataset rasterXSize=\"%d\" rasterYSize=\"%d\">\n<Metadata>\n",
                      grid->cols, grid->rows));
    TA_TRY(ta_xml_put(out, err, "%s%016" PRIx64 "</MDI>\n%s%016" PRIx64 "</MDI>\n", job_item, job->id,
                      digest_item, digest));
    if (grid->pixel_is_point)
        TA_TRY(put_item(out, "AREA_OR_POINT", "Point", err));
    TA_TRY(ta_text_append(out, job->metadata, strlen(job->metadata), err));
    TA_TRY(ta_xml_put(out, err, "</Metadata>\n"));
    if (grid->crs) {
        const char *wkt;
        TA_TRY(ta_crs_wkt(grid->crs, &wkt, err));
        TA_TRY(ta_xml_put_element(out, "SRS", wkt, err));
    }
    if (!ta_grid_has_transform(grid))
        return TA_OK;
    return ta_xml_put(out, err, "\n<GeoTransform>%.17g, %.17g, %.17g, %.17g, %.17g, %.17g</GeoTransform>\n",
                      t[0], t[1], t[2], t[3], t[4], t[5]);
}

/* Band by band, since each lists every part. */
static ta_status fill_draft(const ta_parts_job *job, const ta_part *parts, uint64_t digest, ta_text *text,
                            ta_draft *draft, ta_error *err)
{
    TA_TRY(put_start(job, digest, text, err));
    for (int band = 0; band < job->layer->band_count; band++) {
        TA_TRY(put_labels(job, band, text, err));
        for (size_t i = 0; i < ta_part_count(job); i++)
            TA_TRY(ta_part_has_file(&parts[i]) ? put_source(job, parts[i].key, band, text, err) : TA_OK);
        TA_TRY(ta_xml_put(text, err, "</VRTRasterBand>\n%s",
                          band + 1 < job->layer->band_count ? "" : "</VRTDataset>\n"));
        TA_TRY(ta_draft_append(draft, text->text, text->length, err));
        text->length = 0;
    }
    return TA_OK;
}

ta_status ta_write_vrt(const ta_parts_job *job, const ta_part *parts, uint64_t digest, ta_error *err)
{
    ta_part_store *store = job->store;
    ta_draft draft = {0};
    ta_text text = {0};
    ta_status status = store->ops->open_draft(store, store->vrt, &draft, err);
    if (status == TA_OK)
        status = fill_draft(job, parts, digest, &text, &draft, err);
    if (status == TA_OK)
        status = store->ops->publish(store, store->vrt, &draft, err);
    ta_draft_close(&draft);
    free(text.text);
    return status;
}

/* GDAL's tags for NoData and metadata, and TIFF's for palettes and alpha. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/flow.h"
#include "geotiff/header.h"
#include "tile/cell_type.h"

#define SPACE " \t\r\n"

/* Reading */

ta_status ta_reserve_items(ta_header *header, size_t count, ta_error *err)
{
    if (count == 0)
        return TA_OK;
    ta_metadata_item *items = ta_flow_alloc(header->flow, (size_t)header->item_count + count, sizeof *items);
    TA_KEPT(items, err);
    if (header->item_count)
        memcpy(items, header->items, (size_t)header->item_count * sizeof *items);
    header->items = items;
    return TA_OK;
}

ta_status ta_set_band_role(ta_header *header, int band, const char *role, const char *value, ta_error *err)
{
    ta_band_info *info = &header->bands[band];
    if (value && ta_same_word(role, "scale"))
        return ta_read_number(value, "scale", &info->scaling.scale, err);
    if (value && ta_same_word(role, "offset"))
        return ta_read_number(value, "offset", &info->scaling.offset, err);
    if (value && ta_same_word(role, "description"))
        TA_KEPT(info->name = ta_flow_copy_text(header->flow, value), err);
    if (value && ta_same_word(role, "unittype"))
        TA_KEPT(info->unit = ta_flow_copy_text(header->flow, value), err);
    if (value && band == header->band_count - 1 && ta_same_word(role, "colorinterp"))
        header->last_is_alpha = ta_same_word(value, "alpha");
    return TA_OK;
}

static ta_status read_item(ta_header *header, const ta_xml *item, ta_error *err)
{
    const char *name = ta_xml_attribute(item, "name"), *sample = ta_xml_attribute(item, "sample");
    const char *domain = ta_xml_attribute(item, "domain");
    char *value = item->content.text;
    if (!name || !value || (domain && *domain))
        return TA_OK;
    value += strspn(value, SPACE);
    ta_xml_unescape(value);
    if (sample) {
        const long band = strtol(sample, NULL, 10);
        const bool exists = band >= 0 && band < header->band_count;
        return exists ? ta_set_band_role(header, (int)band, ta_xml_attribute(item, "role"), value, err)
                      : TA_OK;
    }
    ta_metadata_item *kept = &header->items[header->item_count++];
    TA_KEPT(kept->name = ta_flow_copy_text(header->flow, name), err);
    TA_KEPT(kept->value = ta_flow_copy_text(header->flow, value), err);
    return TA_OK;
}

static ta_status read_items(ta_header *header, const ta_xml *root, ta_error *err)
{
    size_t count = 0;
    for (const ta_xml *item = ta_xml_child(root, "Item"); item; item = ta_xml_next(item))
        count += !ta_xml_attribute(item, "sample");
    TA_TRY(ta_reserve_items(header, count, err));
    for (const ta_xml *item = ta_xml_child(root, "Item"); item; item = ta_xml_next(item))
        TA_TRY(read_item(header, item, err));
    return TA_OK;
}

static bool mentions(ta_tag text, const char *word)
{
    return memmem(text.values, text.count, word, strlen(word)) != NULL;
}

static ta_status read_metadata_tag(ta_header *header, ta_tiff *tiff, ta_error *err)
{
    ta_tag text;
    TA_TRY(ta_tiff_get(tiff, TA_TAG_METADATA, TIFF_ASCII, &text, err));
    if (text.count == 0)
        return TA_OK;
    ta_xml *root;
    ta_status status = ta_xml_parse(text.values, text.count, &root, err);
    /* Malformed metadata is no reason to refuse a file, unless it bears on the cells. */
    if (status == TA_ERR_FORMAT && !mentions(text, "role=") && !mentions(text, "NODATA_VALUES"))
        return TA_OK;
    if (status == TA_OK)
        status = read_items(header, root, err);
    ta_xml_free(root);
    return ta_add_context(err, status, "GDAL's metadata tag");
}

/* GDAL's drivers, rasterio and rio-cogeo each have a name of their own for it. */
static const char *find_overview_method(const ta_xml *root)
{
    static const char *const names[] = {"RESAMPLING", "OVERVIEW_RESAMPLING", "OVR_RESAMPLING_ALG"};
    for (const ta_xml *item = ta_xml_child(root, "Item"); item; item = ta_xml_next(item)) {
        const char *name = ta_xml_attribute(item, "name");
        for (size_t i = 0; name && i < TA_COUNT_OF(names); i++)
            if (ta_same_word(name, names[i]))
                return ta_xml_text(item);
    }
    return NULL;
}

ta_status ta_read_overview_method(ta_flow *flow, ta_tiff *tiff, const char **method, ta_error *err)
{
    ta_tag text;
    TA_TRY(ta_tiff_get(tiff, TA_TAG_METADATA, TIFF_ASCII, &text, err));
    if (text.count == 0)
        return TA_OK;
    ta_xml *root;
    const ta_status status = ta_xml_parse(text.values, text.count, &root, err);
    const char *found = status == TA_OK ? find_overview_method(root) : NULL;
    if (found)
        *method = ta_flow_copy_text(flow, found);
    ta_xml_free(root);
    return status == TA_ERR_FORMAT ? TA_OK : status;
}

static ta_status read_palette(ta_header *header, TIFF *handle, ta_error *err)
{
    uint16_t photometric = 0, bits = 0, *red, *green, *blue;
    TIFFGetField(handle, TIFFTAG_PHOTOMETRIC, &photometric);
    TIFFGetFieldDefaulted(handle, TIFFTAG_BITSPERSAMPLE, &bits);
    if (photometric != PHOTOMETRIC_PALETTE || bits > 16 ||
        !TIFFGetField(handle, TIFFTAG_COLORMAP, &red, &green, &blue))
        return TA_OK;
    const int count = 1 << bits;
    ta_color *colors = ta_flow_alloc(header->flow, (size_t)count, sizeof *colors);
    TA_KEPT(colors, err);
    /* Some writers store 8-bit values where 16 bits belong. */
    int shift = 0;
    for (int i = 0; i < count; i++)
        shift = (red[i] | green[i] | blue[i]) > UINT8_MAX ? 8 : shift;
    for (int i = 0; i < count; i++)
        colors[i] = (ta_color){(uint8_t)(red[i] >> shift), (uint8_t)(green[i] >> shift),
                               (uint8_t)(blue[i] >> shift), UINT8_MAX};
    header->bands[0].palette = colors;
    header->bands[0].palette_size = count;
    return TA_OK;
}

ta_status ta_read_metadata(ta_header *header, ta_tiff *tiff, ta_error *err)
{
    ta_tag nodata;
    TA_TRY(ta_tiff_get(tiff, TA_TAG_NODATA, TIFF_ASCII, &nodata, err));
    if (nodata.count) {
        char *text = ta_flow_alloc(header->flow, nodata.count + 1, 1);
        TA_KEPT(text, err);
        header->tag_nodata = memcpy(text, nodata.values, nodata.count);
    }
    for (int band = 0; band < header->band_count; band++)
        header->nodata[band] = header->tag_nodata;

    uint16_t extra_count = 0, *extras = NULL;
    if (TIFFGetField(tiff->handle, TIFFTAG_EXTRASAMPLES, &extra_count, &extras) && extra_count > 0)
        header->last_is_alpha = extras[extra_count - 1] == EXTRASAMPLE_ASSOCALPHA ||
                                extras[extra_count - 1] == EXTRASAMPLE_UNASSALPHA;
    TA_TRY(read_palette(header, tiff->handle, err));
    return read_metadata_tag(header, tiff, err);
}

/* Writing */

static ta_status append(ta_text *out, const char *text, ta_error *err)
{
    return ta_text_append(out, text, strlen(text), err);
}

static ta_status append_item(ta_text *out, const char *name, int band, const char *role, const char *value,
                             ta_error *err)
{
    if (!value || !*value)
        return TA_OK;
    char attributes[64] = "";
    if (role)
        ta_format(attributes, sizeof attributes, " sample=\"%d\" role=\"%s\"", band, role);
    TA_TRY(append(out, out->length ? "  <Item name=\"" : "<GDALMetadata>\n  <Item name=\"", err));
    TA_TRY(ta_xml_escape(out, name, 1, err));
    TA_TRY(append(out, "\"", err));
    TA_TRY(append(out, attributes, err));
    TA_TRY(append(out, ">", err));
    TA_TRY(ta_xml_escape(out, value, 2, err));
    return append(out, "</Item>\n", err);
}

static ta_status check_item(ta_metadata_item item, int index, ta_error *err)
{
    if (!item.name || !item.value)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "metadata item %d has a NULL name or value", index);
    bool plain = item.name[0] != '\0';
    for (const char *at = item.name; *at; at++)
        plain &= (unsigned char)*at >= ' ' && *at != '=';
    if (!plain)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "the metadata name \"%.60s\" is empty, or has an equals sign or a control character",
                       item.name);
    /* GDAL would take these for statements about the cells or their place. */
    if (ta_same_word(item.name, "NODATA_VALUES") || ta_same_word(item.name, "AREA_OR_POINT"))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the metadata name %s is reserved", item.name);
    return TA_OK;
}

ta_status ta_format_metadata(const ta_band_info *bands, int band_count, const ta_metadata_item *items,
                             int item_count, ta_text *out, ta_error *err)
{
    for (int i = 0; i < item_count; i++) {
        TA_TRY(check_item(items[i], i, err));
        TA_TRY(append_item(out, items[i].name, 0, NULL, items[i].value, err));
    }
    for (int band = 0; band < band_count; band++) {
        const ta_scaling scaling = ta_scaling_resolve(bands[band].scaling);
        if (ta_is_scaled(scaling)) {
            TA_TRY(append_item(out, "OFFSET", band, "offset", ta_double_text(scaling.offset).text, err));
            TA_TRY(append_item(out, "SCALE", band, "scale", ta_double_text(scaling.scale).text, err));
        }
        TA_TRY(append_item(out, "UNITTYPE", band, "unittype", bands[band].unit, err));
        TA_TRY(append_item(out, "DESCRIPTION", band, "description", bands[band].name, err));
    }
    if (out->length == 0)
        return TA_OK;
    TA_TRY(append(out, "</GDALMetadata>", err));
    /* What we write, we must be able to read. */
    ta_xml *root;
    const ta_status status = ta_xml_parse(out->text, out->length, &root, err);
    ta_xml_free(root);
    return status;
}

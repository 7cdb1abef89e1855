/* GDAL's tags for NoData and metadata, and TIFF's for palettes and colours. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/flow.h"
#include "geotiff/labels.h"
#include "geotiff/limits.h"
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
    if (!value || !ta_same_word(role, "colorinterp"))
        return TA_OK;
    info->color_role = TA_COLOR_BLACK;
    while (info->color_role && !ta_same_word(ta_color_role_name(info->color_role), value))
        info->color_role--;
    if (band == header->band_count - 1)
        header->last_is_alpha = info->color_role == TA_COLOR_ALPHA;
    return TA_OK;
}

/* GDAL's drivers, rasterio and rio-cogeo each have a name of their own for it. */
static bool names_overview_method(const char *name)
{
    return ta_same_word(name, "RESAMPLING") || ta_same_word(name, "OVERVIEW_RESAMPLING") ||
           ta_same_word(name, "OVR_RESAMPLING_ALG");
}

static bool describes_only_its_file(ta_band_item item)
{
    return strncmp(item.name, "STATISTICS_", strlen("STATISTICS_")) == 0 ||
           names_overview_method(item.name) || ta_same_word(item.domain, "IMAGE_STRUCTURE");
}

static bool same_key(ta_band_item a, ta_band_item b)
{
    return ta_same_word(a.name, b.name) && (b.domain ? ta_same_word(a.domain, b.domain) : !a.domain);
}

ta_status ta_add_band_item(ta_header *header, int band, ta_band_item item, ta_error *err)
{
    ta_flow *flow = header->flow;
    ta_band_info *info = &header->bands[band];
    if (!item.name || !*item.name || !item.value || describes_only_its_file(item) ||
        info->item_count == TA_MAX_BAND_ITEMS)
        return TA_OK;
    item.domain = item.domain && *item.domain ? item.domain : NULL;
    const int count = info->item_count;
    int at = 0;
    while (at < count && !same_key(info->items[at], item))
        at++;
    ta_band_item *items = (ta_band_item *)info->items;
    /* The list is full at each power of two. */
    if (at == count && (count & (count - 1)) == 0) {
        TA_KEPT(items = ta_flow_alloc(flow, count ? 2 * (size_t)count : 1, sizeof *items), err);
        for (int i = 0; i < count; i++)
            items[i] = info->items[i];
        info->items = items;
    }
    TA_KEPT(items[at].name = ta_flow_copy_text(flow, item.name), err);
    TA_KEPT(items[at].value = ta_flow_copy_text(flow, item.value), err);
    items[at].domain = ta_flow_copy_text(flow, item.domain);
    info->item_count += at == count;
    if (info->item_count == TA_MAX_BAND_ITEMS)
        ta_flow_notice(flow, "only %d items are read of band %d of %s", TA_MAX_BAND_ITEMS, band + 1,
                       header->name);
    return TA_OK;
}

static ta_status read_item(ta_header *header, const ta_xml *item, ta_error *err)
{
    const char *name = ta_xml_attribute(item, "name"), *sample = ta_xml_attribute(item, "sample");
    const char *domain = ta_xml_attribute(item, "domain");
    char *value = item->content.text;
    const long band = sample ? strtol(sample, NULL, 10) : -1;
    const bool has_band = band >= 0 && band < header->band_count;
    /* Since 3.12, GDAL keeps the attribute table here, as it stands in a sidecar. */
    if (has_band && ta_xml_child(item, "GDALRasterAttributeTable"))
        return ta_read_aux_labels(header, (int)band, item, err);
    if (!name || !value || (domain && *domain && !sample))
        return TA_OK;
    value += strspn(value, SPACE);
    ta_xml_unescape(value);
    if (sample) {
        const char *role = ta_xml_attribute(item, "role");
        if (!has_band)
            return TA_OK;
        return role && *role && !(domain && *domain)
                   ? ta_set_band_role(header, (int)band, role, value, err)
                   : ta_add_band_item(header, (int)band, (ta_band_item){name, value, domain}, err);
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

static const char *find_overview_method(const ta_xml *root)
{
    for (const ta_xml *item = ta_xml_child(root, "Item"); item; item = ta_xml_next(item))
        if (names_overview_method(ta_xml_attribute(item, "name")))
            return ta_xml_text(item);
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
    /* As GDAL does, we take a colour map from a grey image too, and give a bilevel one black and white. */
    if (photometric > PHOTOMETRIC_MINISBLACK ? photometric != PHOTOMETRIC_PALETTE : header->band_count > 1)
        return TA_OK;
    if (bits > 16 || !TIFFGetField(handle, TIFFTAG_COLORMAP, &red, &green, &blue)) {
        static const ta_color shades[] = {{255, 255, 255, 255}, {0, 0, 0, 255}, {255, 255, 255, 255}};
        if (bits == 1) {
            header->bands[0].palette = &shades[photometric != PHOTOMETRIC_MINISWHITE];
            header->bands[0].palette_size = 2;
        }
        return TA_OK;
    }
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

/* `last_is_alpha` is already set where the decoder turns other colours into RGBA. */
static void read_color_roles(ta_header *header, TIFF *handle)
{
    ta_band_info *bands = header->bands;
    const int count = header->band_count;
    uint16_t photometric = PHOTOMETRIC_MINISBLACK, extra_count = 0, *extras = NULL;
    TIFFGetField(handle, TIFFTAG_PHOTOMETRIC, &photometric);
    if (header->last_is_alpha || photometric == PHOTOMETRIC_RGB || photometric == PHOTOMETRIC_YCBCR)
        for (int band = 0; band < TA_MIN_OF(count, 3 + header->last_is_alpha); band++)
            bands[band].color_role = (ta_color_role)(TA_COLOR_RED + band);
    else if (photometric == PHOTOMETRIC_SEPARATED && count >= 4)
        for (int band = 0; band < 4; band++)
            bands[band].color_role = (ta_color_role)(TA_COLOR_CYAN + band);
    else if (photometric == PHOTOMETRIC_MINISBLACK)
        bands->color_role = TA_COLOR_GRAY;
    TIFFGetField(handle, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    for (int i = TA_MAX_OF(extra_count - count, 0); i < extra_count; i++) {
        header->last_is_alpha = extras[i] == EXTRASAMPLE_ASSOCALPHA || extras[i] == EXTRASAMPLE_UNASSALPHA;
        if (header->last_is_alpha)
            bands[count - extra_count + i].color_role = TA_COLOR_ALPHA;
    }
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

    read_color_roles(header, tiff->handle);
    TA_TRY(ta_read_rpc_tag(header, tiff, err));
    TA_TRY(read_palette(header, tiff->handle, err));
    if (header->bands->palette && header->bands->color_role == TA_COLOR_GRAY)
        header->bands->color_role = TA_COLOR_UNDEFINED;
    return read_metadata_tag(header, tiff, err);
}

/* Writing */

static ta_status append(ta_text *out, const char *text, ta_error *err)
{
    return ta_text_append(out, text, strlen(text), err);
}

/* `band` is -1 for the dataset. */
static ta_status append_any_item(ta_text *out, ta_band_item item, int band, const char *role, ta_error *err)
{
    if (!item.value || !*item.value)
        return TA_OK;
    char attributes[64] = "";
    if (band >= 0)
        ta_format(attributes, sizeof attributes, "\" sample=\"%d%s%s", band, role ? "\" role=\"" : "",
                  role ? role : "");
    TA_TRY(append(out, out->length ? "  <Item name=\"" : "<GDALMetadata>\n  <Item name=\"", err));
    TA_TRY(ta_xml_escape(out, item.name, 1, err));
    TA_TRY(append(out, attributes, err));
    if (item.domain) {
        TA_TRY(append(out, "\" domain=\"", err));
        TA_TRY(ta_xml_escape(out, item.domain, 1, err));
    }
    TA_TRY(append(out, "\">", err));
    TA_TRY(ta_xml_escape(out, item.value, 2, err));
    return append(out, "</Item>\n", err);
}

static ta_status append_item(ta_text *out, const char *name, int band, const char *role, const char *value,
                             ta_error *err)
{
    return append_any_item(out, (ta_band_item){name, value, NULL}, band, role, err);
}

bool ta_starts_with_rgb(const ta_band_info *bands, int band_count)
{
    return band_count >= 3 && bands[0].color_role == TA_COLOR_RED && bands[1].color_role == TA_COLOR_GREEN &&
           bands[2].color_role == TA_COLOR_BLUE;
}

/* NULL where TIFF's own tags say enough. A grey first band makes the file grey. */
static const char *role_to_state(const ta_band_info *bands, int band_count, int band)
{
    const ta_color_role role = bands[band].color_role;
    const bool is_implied =
        role == TA_COLOR_UNDEFINED || (band < 3 && ta_starts_with_rgb(bands, band_count)) ||
        (role == TA_COLOR_ALPHA && band > 0) || (role == TA_COLOR_GRAY && bands->color_role == TA_COLOR_GRAY);
    return is_implied ? NULL : ta_color_role_name(role);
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
        TA_TRY(append_item(out, items[i].name, -1, NULL, items[i].value, err));
    }
    for (int band = 0; band < band_count; band++) {
        const ta_scaling scaling = ta_scaling_resolve(bands[band].scaling);
        if (ta_is_scaled(scaling)) {
            TA_TRY(append_item(out, "OFFSET", band, "offset", ta_double_text(scaling.offset).text, err));
            TA_TRY(append_item(out, "SCALE", band, "scale", ta_double_text(scaling.scale).text, err));
        }
        TA_TRY(append_item(out, "UNITTYPE", band, "unittype", bands[band].unit, err));
        TA_TRY(append_item(out, "DESCRIPTION", band, "description", bands[band].name, err));
        TA_TRY(append_item(out, "COLORINTERP", band, "colorinterp", role_to_state(bands, band_count, band),
                           err));
        for (int i = 0; i < bands[band].item_count; i++)
            TA_TRY(append_any_item(out, bands[band].items[i], band, NULL, err));
    }
    if (out->length == 0)
        return TA_OK;
    TA_TRY(append(out, "</GDALMetadata>", err));
    return ta_xml_check(out, err);
}

/* A band's labels in an .aux.xml file, which is where GDAL keeps those that a TIFF has no tags for. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "geotiff/labels.h"
#include "layer/labels.h"

/* Reading */

static size_t count_children(const ta_xml *parent, const char *name)
{
    size_t count = 0;
    for (const ta_xml *child = ta_xml_child(parent, name); child; child = ta_xml_next(child))
        count++;
    return count;
}

static const char *kept_text(ta_flow *flow, const ta_xml *element)
{
    return ta_xml_text(element) ? ta_flow_copy_text(flow, ta_xml_text(element)) : "";
}

/* `otherwise` unless the text is a number from 0 to `most`. */
static int small_number(const char *text, int most, int otherwise)
{
    const long number = text ? strtol(text, NULL, 10) : -1;
    return number >= 0 && number <= most ? (int)number : otherwise;
}

static ta_status read_categories(ta_flow *flow, ta_band_info *band, const ta_xml *list, ta_error *err)
{
    const char **names = ta_flow_alloc(flow, count_children(list, "Category"), sizeof *names);
    TA_KEPT(band->categories = names, err);
    band->category_count = 0;
    for (const ta_xml *name = ta_xml_child(list, "Category"); name; name = ta_xml_next(name))
        TA_KEPT(names[band->category_count++] = kept_text(flow, name), err);
    return TA_OK;
}

static uint8_t component(const ta_xml *entry, const char *name, int otherwise)
{
    return (uint8_t)small_number(ta_xml_attribute(entry, name), UINT8_MAX, otherwise);
}

static ta_status read_palette(ta_flow *flow, ta_band_info *band, const ta_xml *list, ta_error *err)
{
    const size_t count = TA_MIN_OF(count_children(list, "Entry"), (size_t)UINT16_MAX + 1);
    ta_color *colors = ta_flow_alloc(flow, count, sizeof *colors);
    TA_KEPT(band->palette = colors, err);
    band->palette_size = (int)count;
    const ta_xml *entry = ta_xml_child(list, "Entry");
    for (size_t i = 0; i < count; i++, entry = ta_xml_next(entry))
        colors[i] = (ta_color){component(entry, "c1", 0), component(entry, "c2", 0),
                               component(entry, "c3", 0), component(entry, "c4", UINT8_MAX)};
    return TA_OK;
}

static ta_status read_table(const ta_header *header, ta_band_info *band, const ta_xml *element, ta_error *err)
{
    ta_flow *flow = header->flow;
    const size_t count = count_children(element, "FieldDefn"), rows = count_children(element, "Row");
    size_t given = 0;
    for (const ta_xml *row = ta_xml_child(element, "Row"); row; row = ta_xml_next(row))
        given += count_children(row, "F") == count;
    if (given < rows)
        ta_flow_notice(flow, "the attribute table of %s is ignored: its rows don't fit its columns",
                       header->name);
    if (count == 0 || given < rows)
        return TA_OK;
    ta_attribute_column *columns = ta_flow_alloc(flow, count, sizeof *columns);
    const char **values = ta_flow_alloc(flow, count * rows, sizeof *values);
    TA_KEPT(columns && values, err);
    const ta_xml *field = ta_xml_child(element, "FieldDefn");
    for (size_t i = 0; i < count; i++, field = ta_xml_next(field)) {
        columns[i] = (ta_attribute_column){
            kept_text(flow, ta_xml_child(field, "Name")),
            (ta_column_type)small_number(ta_xml_text(ta_xml_child(field, "Type")), TA_COLUMN_TEXT,
                                         TA_COLUMN_TEXT),
            (ta_column_usage)small_number(ta_xml_text(ta_xml_child(field, "Usage")), TA_LAST_USAGE, 0),
            values + i * rows};
        TA_KEPT(columns[i].name, err);
    }
    const ta_xml *row = ta_xml_child(element, "Row");
    for (size_t next = 0; next < rows; next++, row = ta_xml_next(row)) {
        /* A row says where it belongs, and GDAL writes them in order. */
        const size_t at = (size_t)small_number(ta_xml_attribute(row, "index"), (int)rows - 1, (int)next);
        const ta_xml *value = ta_xml_child(row, "F");
        for (size_t i = 0; i < count; i++, value = ta_xml_next(value))
            TA_KEPT(values[i * rows + at] = kept_text(flow, value), err);
    }
    for (size_t i = 0; i < count * rows; i++)
        values[i] = values[i] ? values[i] : "";
    ta_attribute_table table = {sizeof table, (int)count, (int)rows, columns,
                                .continuous =
                                    ta_same_word(ta_xml_attribute(element, "tableType"), "athematic")};
    const char *start = ta_xml_attribute(element, "Row0Min"), *size = ta_xml_attribute(element, "BinSize");
    if (!start || !size || !ta_parse_double(start, &table.bin_start) ||
        !ta_parse_double(size, &table.bin_size))
        table.bin_start = table.bin_size = 0;
    TA_KEPT(band->attributes = ta_flow_copy(flow, &table, 1, sizeof table), err);
    return TA_OK;
}

ta_status ta_read_aux_labels(ta_header *header, int band, const ta_xml *element, ta_error *err)
{
    ta_band_info *info = &header->bands[band];
    for (const ta_xml *list = ta_xml_child(element, "Metadata"); list; list = ta_xml_next(list))
        for (const ta_xml *item = ta_xml_child(list, "MDI"); item; item = ta_xml_next(item))
            TA_TRY(ta_add_band_item(header, band,
                                    (ta_band_item){ta_xml_attribute(item, "key"), ta_xml_text(item),
                                                   ta_xml_attribute(list, "domain")},
                                    err));
    if (ta_xml_child(element, "CategoryNames"))
        TA_TRY(read_categories(header->flow, info, ta_xml_child(element, "CategoryNames"), err));
    if (ta_xml_child(ta_xml_child(element, "ColorTable"), "Entry"))
        TA_TRY(read_palette(header->flow, info, ta_xml_child(element, "ColorTable"), err));
    return read_table(header, info, ta_xml_child(element, "GDALRasterAttributeTable"), err);
}

/* Writing */

static ta_status put_categories(ta_text *out, const ta_band_info *band, ta_error *err)
{
    TA_TRY(ta_xml_put(out, err, "<CategoryNames>\n"));
    for (int i = 0; i < band->category_count; i++) {
        TA_TRY(ta_xml_put_element(out, "Category", band->categories[i], err));
        TA_TRY(ta_xml_put(out, err, "\n"));
    }
    return ta_xml_put(out, err, "</CategoryNames>\n");
}

static ta_status put_palette(ta_text *out, const ta_band_info *band, ta_error *err)
{
    TA_TRY(ta_xml_put(out, err, "<ColorInterp>Palette</ColorInterp>\n<ColorTable>\n"));
    for (const ta_color *color = band->palette; color < band->palette + band->palette_size; color++)
        TA_TRY(ta_xml_put(out, err, "<Entry c1=\"%d\" c2=\"%d\" c3=\"%d\" c4=\"%d\"/>\n", color->red,
                          color->green, color->blue, color->alpha));
    return ta_xml_put(out, err, "</ColorTable>\n");
}

static ta_status put_table(ta_text *out, const ta_attribute_table *table, ta_error *err)
{
    TA_TRY(ta_xml_put(out, err, "<GDALRasterAttributeTable"));
    if (table->bin_size != 0)
        TA_TRY(
            ta_xml_put(out, err, " Row0Min=\"%.17g\" BinSize=\"%.17g\"", table->bin_start, table->bin_size));
    TA_TRY(ta_xml_put(out, err, " tableType=\"%s\">\n", table->continuous ? "athematic" : "thematic"));
    for (int i = 0; i < table->column_count; i++) {
        const ta_attribute_column *column = &table->columns[i];
        TA_TRY(ta_xml_put(out, err, "<FieldDefn index=\"%d\">", i));
        TA_TRY(ta_xml_put_element(out, "Name", column->name, err));
        TA_TRY(ta_xml_put(out, err, "<Type>%d</Type><Usage>%d</Usage></FieldDefn>\n", (int)column->type,
                          (int)column->usage));
    }
    for (int row = 0; row < table->row_count; row++) {
        TA_TRY(ta_xml_put(out, err, "<Row index=\"%d\">", row));
        for (int i = 0; i < table->column_count; i++)
            TA_TRY(ta_xml_put_element(out, "F", table->columns[i].values[row], err));
        TA_TRY(ta_xml_put(out, err, "</Row>\n"));
    }
    return ta_xml_put(out, err, "</GDALRasterAttributeTable>\n");
}

ta_status ta_format_classes(const ta_band_info *band, bool with_palette, ta_text *out, ta_error *err)
{
    if (band->category_count)
        TA_TRY(put_categories(out, band, err));
    if (with_palette)
        TA_TRY(put_palette(out, band, err));
    return band->attributes ? put_table(out, band->attributes, err) : TA_OK;
}

/* The tag's colours are all opaque. */
static bool palette_needs_sidecar(const ta_band_info *band, int band_count, ta_storage stored)
{
    bool fits_tag = ta_tag_holds_palette(band_count, stored);
    for (int i = 0; i < band->palette_size; i++)
        fits_tag &= band->palette[i].alpha == UINT8_MAX;
    return band->palette_size > 0 && !fits_tag && !ta_is_float(stored);
}

ta_status ta_format_aux_xml(const ta_band_info *bands, int band_count, ta_storage stored, ta_text *out,
                            ta_error *err)
{
    for (const ta_band_info *band = bands; band < bands + band_count; band++) {
        const bool has_palette = palette_needs_sidecar(band, band_count, stored);
        if (!has_palette && !band->category_count && !band->attributes)
            continue;
        TA_TRY(ta_xml_put(out, err, "%s<PAMRasterBand band=\"%d\">\n", out->length ? "" : "<PAMDataset>\n",
                          (int)(band - bands) + 1));
        TA_TRY(ta_format_classes(band, has_palette, out, err));
        TA_TRY(ta_xml_put(out, err, "</PAMRasterBand>\n"));
    }
    if (out->length == 0)
        return TA_OK;
    TA_TRY(ta_xml_put(out, err, "</PAMDataset>\n"));
    return ta_add_context(err, ta_xml_check(out, err), "its categories and attribute tables");
}

#include "gdal/labels.h"

#include <string.h>

#include <cpl_string.h>

enum { MOST_ITEMS = 1024, MOST_ROWS = 1 << 20 };

/* False for what describes only the file, and for text that is no NAME=VALUE. */
static bool split_item(ta_plugin_file *file, const char *text, const char **name, const char **value)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text || STARTS_WITH(text, "STATISTICS_") || STARTS_WITH(text, "AREA_OR_POINT="))
        return false;
    char *copy = ta_file_format(file, "%s", text);
    if (!copy)
        return false;
    copy[equals - text] = '\0';
    *name = copy;
    *value = copy + (equals - text) + 1;
    return true;
}

static void copy_items(ta_plugin_file *file, GDALRasterBandH band, const ta_band_item *more, int more_count,
                       ta_band_info *out)
{
    static const char *const domains[] = {NULL, "IMAGERY"};
    int room = more_count;
    for (size_t d = 0; d < TA_COUNT_OF(domains); d++)
        room += TA_MIN_OF(CSLCount(GDALGetMetadata(band, domains[d])), MOST_ITEMS);
    ta_band_item *items = ta_file_alloc(file, (size_t)room + 1, sizeof *items);
    out->items = items;
    for (size_t d = 0; items && d < TA_COUNT_OF(domains); d++) {
        CSLConstList list = GDALGetMetadata(band, domains[d]);
        for (int i = 0; list && list[i] && i < MOST_ITEMS; i++) {
            ta_band_item *item = &items[out->item_count];
            item->domain = domains[d];
            out->item_count += split_item(file, list[i], &item->name, &item->value);
        }
    }
    for (int i = 0; items && i < more_count; i++)
        items[out->item_count++] = more[i];
}

static void copy_palette(ta_plugin_file *file, GDALColorTableH table, ta_band_info *out)
{
    const int count = table ? TA_MIN_OF(GDALGetColorEntryCount(table), 1 << 16) : 0;
    ta_color *colors = count ? ta_file_alloc(file, (size_t)count, sizeof *colors) : NULL;
    for (int i = 0; colors && i < count; i++) {
        GDALColorEntry entry = {0};
        GDALGetColorEntryAsRGB(table, i, &entry);
        colors[i] = (ta_color){(uint8_t)entry.c1, (uint8_t)entry.c2, (uint8_t)entry.c3, (uint8_t)entry.c4};
    }
    out->palette = colors;
    out->palette_size = colors ? count : 0;
}

static void copy_categories(ta_plugin_file *file, CSLConstList names, ta_band_info *out)
{
    const int count = CSLCount(names);
    const char **copies = count ? ta_file_alloc(file, (size_t)count, sizeof *copies) : NULL;
    for (int i = 0; copies && i < count; i++)
        copies[i] = ta_file_format(file, "%s", names[i]);
    out->categories = copies;
    out->category_count = copies ? count : 0;
}

static const ta_attribute_table *copy_table(ta_plugin_file *file, GDALRasterAttributeTableH from)
{
    const int count = from ? GDALRATGetColumnCount(from) : 0, rows = count ? GDALRATGetRowCount(from) : 0;
    if (count == 0 || (int64_t)rows * count > MOST_ROWS)
        return NULL;
    ta_attribute_table *table = ta_file_alloc(file, 1, sizeof *table);
    ta_attribute_column *columns = ta_file_alloc(file, (size_t)count, sizeof *columns);
    if (!columns)
        return NULL;
    *table = (ta_attribute_table){sizeof *table, count, rows, columns,
                                  .continuous = GDALRATGetTableType(from) == GRTT_ATHEMATIC};
    GDALRATGetLinearBinning(from, &table->bin_start, &table->bin_size);
    for (int i = 0; i < count; i++) {
        const char **values = ta_file_alloc(file, (size_t)rows + 1, sizeof *values);
        for (int row = 0; values && row < rows; row++)
            values[row] = ta_file_text(file, GDALRATGetValueAsString(from, row, i));
        const GDALRATFieldType type = GDALRATGetTypeOfCol(from, i);
        columns[i] = (ta_attribute_column){ta_file_format(file, "%s", GDALRATGetNameOfCol(from, i)),
                                           type == GFT_Integer ? TA_COLUMN_INTEGER
                                           : type == GFT_Real  ? TA_COLUMN_REAL
                                                               : TA_COLUMN_TEXT,
                                           (ta_column_usage)GDALRATGetUsageOfCol(from, i), values};
    }
    return table;
}

void ta_copy_band_labels(ta_plugin_file *file, GDALRasterBandH band, const ta_band_item *more, int more_count,
                         ta_band_info *out)
{
    const GDALColorInterp role = GDALGetRasterColorInterpretation(band);
    *out =
        (ta_band_info){sizeof *out,
                       .scaling = {GDALGetRasterScale(band, NULL), GDALGetRasterOffset(band, NULL)},
                       .name = ta_file_text(file, GDALGetDescription(band)),
                       .unit = ta_file_text(file, GDALGetRasterUnitType(band)),
                       .attributes = copy_table(file, GDALGetDefaultRAT(band)),
                       .color_role = role == GCI_PaletteIndex || role > GCI_BlackBand ? TA_COLOR_UNDEFINED
                                                                                      : (ta_color_role)role};
    const char *element = GDALGetMetadataItem(band, "GRIB_ELEMENT", NULL);
    const char *unit = GDALGetMetadataItem(band, "GRIB_UNIT", NULL);
    if (element && file->traits & TA_MESSAGES)
        out->name = ta_file_text(file, element);
    if (!out->unit && unit && *unit == '[' && strlen(unit) > 2 && !EQUAL(unit, "[-]"))
        out->unit = ta_file_format(file, "%.*s", (int)strlen(unit) - 2, unit + 1);
    copy_items(file, band, more, more_count, out);
    copy_palette(file, GDALGetRasterColorTable(band), out);
    copy_categories(file, GDALGetRasterCategoryNames(band), out);
}

static const ta_rpc *copy_rpc(ta_plugin_file *file, CSLConstList items)
{
    GDALRPCInfoV2 r;
    ta_rpc *rpc = items && GDALExtractRPCInfoV2(items, &r) ? ta_file_alloc(file, 1, sizeof *rpc) : NULL;
    if (!rpc)
        return NULL;
    *rpc = (ta_rpc){r.dfERR_BIAS,   r.dfERR_RAND,  r.dfLINE_OFF,   r.dfSAMP_OFF,
                    r.dfLAT_OFF,    r.dfLONG_OFF,  r.dfHEIGHT_OFF, r.dfLINE_SCALE,
                    r.dfSAMP_SCALE, r.dfLAT_SCALE, r.dfLONG_SCALE, .height_scale = r.dfHEIGHT_SCALE};
    memcpy(rpc->row_numerator, r.adfLINE_NUM_COEFF, sizeof rpc->row_numerator);
    memcpy(rpc->row_denominator, r.adfLINE_DEN_COEFF, sizeof rpc->row_denominator);
    memcpy(rpc->col_numerator, r.adfSAMP_NUM_COEFF, sizeof rpc->col_numerator);
    memcpy(rpc->col_denominator, r.adfSAMP_DEN_COEFF, sizeof rpc->col_denominator);
    return rpc;
}

void ta_copy_dataset_labels(ta_plugin_file *file, GDALDatasetH dataset, ta_plugin_raster *out)
{
    out->rpc = copy_rpc(file, GDALGetMetadata(dataset, "RPC"));
    CSLConstList list = GDALGetMetadata(dataset, NULL);
    ta_metadata_item *items = ta_file_alloc(file, (size_t)CSLCount(list) + 1, sizeof *items);
    out->info.metadata = items;
    for (int i = 0; items && list && list[i]; i++) {
        ta_metadata_item *item = &items[out->info.metadata_count];
        /* Those list an axis's every value, which its bands have one by one. */
        if (!STARTS_WITH(list[i], "NETCDF_DIM_"))
            out->info.metadata_count += split_item(file, list[i], &item->name, &item->value);
    }
}

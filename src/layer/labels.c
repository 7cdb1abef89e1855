#include "layer/labels.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

const char *ta_color_role_name(ta_color_role role)
{
    static const char *const names[] = {"Undefined", "Gray",    NULL,     "Red",        "Green",
                                        "Blue",      "Alpha",   "Hue",    "Saturation", "Lightness",
                                        "Cyan",      "Magenta", "Yellow", "Black"};
    return (unsigned)role < TA_COUNT_OF(names) ? names[role] : NULL;
}

/* Copying */

static ta_status own_texts(ta_flow *flow, const char *const **texts, int count, ta_error *err)
{
    if (count < 0 || (count > 0 && !*texts))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "its %d categories or attributes are missing", count);
    const char **copy = ta_flow_alloc(flow, (size_t)count, sizeof *copy);
    for (int i = 0; copy && i < count; i++)
        copy[i] = (*texts)[i] ? ta_flow_copy_text(flow, (*texts)[i]) : "";
    *texts = copy;
    return TA_OK;
}

static ta_status own_items(ta_flow *flow, ta_band_info *band, ta_error *err)
{
    if (band->item_count < 0 || !band->items)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "its %d items are missing", band->item_count);
    ta_band_item *items = ta_flow_copy(flow, band->items, (size_t)band->item_count, sizeof *items);
    band->items = items;
    for (ta_band_item *item = items; items && item < items + band->item_count; item++) {
        if (!item->name || !*item->name || !item->value)
            return TA_FAIL(err, TA_ERR_ARGUMENT, "item %d needs a name and a value", (int)(item - items));
        *item = (ta_band_item){ta_flow_copy_text(flow, item->name), ta_flow_copy_text(flow, item->value),
                               item->domain && *item->domain ? ta_flow_copy_text(flow, item->domain) : NULL};
    }
    return TA_OK;
}

static ta_status own_table(ta_flow *flow, ta_band_info *band, ta_error *err)
{
    ta_attribute_table *table = ta_flow_alloc(flow, 1, sizeof *table);
    if (!table)
        return TA_FAIL(err, TA_ERR_MEMORY, "out of memory");
    TA_TRY(TA_READ_SIZED(ta_attribute_table, table, band->attributes, err));
    band->attributes = table;
    if (table->column_count < 1 || !table->columns)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "its attribute table has no columns");
    ta_attribute_column *columns =
        ta_flow_copy(flow, table->columns, (size_t)table->column_count, sizeof *columns);
    table->columns = columns;
    for (ta_attribute_column *column = columns; columns && column < columns + table->column_count; column++) {
        if (!column->name || (unsigned)column->type > TA_COLUMN_TEXT ||
            (unsigned)column->usage > TA_LAST_USAGE)
            return TA_FAIL(err, TA_ERR_ARGUMENT, "column %d needs a name, and a known type and usage",
                           (int)(column - columns));
        column->name = ta_flow_copy_text(flow, column->name);
        TA_TRY(own_texts(flow, &column->values, table->row_count, err));
    }
    return TA_OK;
}

ta_status ta_own_labels(ta_flow *flow, ta_band_info *band, const ta_band_info *owned, ta_error *err)
{
    if (!ta_color_role_name(band->color_role))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "there is no colour role %d", (int)band->color_role);
    if (band->item_count && (band->items != owned->items || band->item_count != owned->item_count))
        TA_TRY(own_items(flow, band, err));
    if (band->category_count &&
        (band->categories != owned->categories || band->category_count != owned->category_count))
        TA_TRY(own_texts(flow, &band->categories, band->category_count, err));
    if (band->attributes && band->attributes != owned->attributes)
        TA_TRY(own_table(flow, band, err));
    return TA_OK;
}

bool ta_band_names_classes(const ta_band_info *band)
{
    const ta_attribute_table *table = band->attributes;
    for (int i = 0; table && !table->continuous && i < table->column_count; i++)
        if (table->columns[i].type == TA_COLUMN_TEXT)
            return true;
    return band->category_count > 0;
}

bool ta_palette_has_classes(const ta_band_info *band)
{
    static const ta_color black = {0, 0, 0, 255}, white = {255, 255, 255, 255};
    const bool is_bilevel = band->palette_size == 2 &&
                            (memcmp(band->palette, (ta_color[]){black, white}, 2 * sizeof black) == 0 ||
                             memcmp(band->palette, (ta_color[]){white, black}, 2 * sizeof black) == 0);
    return band->palette_size > 0 && !is_bilevel;
}

bool ta_band_has_codes(const ta_band_info *band)
{
    return band->quality || ta_palette_has_classes(band) || ta_band_names_classes(band);
}

/* Dropping */

typedef bool item_test(const ta_band_item *item, const void *user);

static void drop_items(ta_flow *flow, ta_band_info *band, item_test *drops, const void *user)
{
    int first = 0;
    while (first < band->item_count && !drops(&band->items[first], user))
        first++;
    if (first == band->item_count)
        return;
    ta_band_item *kept = ta_flow_copy(flow, band->items, (size_t)band->item_count, sizeof *kept);
    int count = first;
    for (int i = first + 1; kept && i < band->item_count; i++)
        if (!drops(&band->items[i], user))
            kept[count++] = band->items[i];
    band->items = kept;
    band->item_count = kept ? count : 0;
}

static bool is_listed(const ta_band_item *item, const void *names)
{
    for (const char *const *name = names; *name; name++)
        if (ta_same_word(item->name, *name))
            return true;
    return false;
}

/* The names in these lists are those of the CF conventions, which files from netCDF and HDF keep. */

void ta_forget_storage(ta_flow *flow, ta_band_info *band)
{
    static const char *const names[] = {"_FillValue",   "missing_value", "_Unsigned",
                                        "scale_factor", "add_offset",    "valid_range",
                                        "valid_min",    "valid_max",     NULL};
    drop_items(flow, band, is_listed, names);
}

void ta_forget_classes(ta_flow *flow, ta_band_info *band)
{
    static const char *const names[] = {"flag_values", "flag_masks", "flag_meanings", "LAYER_TYPE", NULL};
    drop_items(flow, band, is_listed, names);
    band->palette_size = band->category_count = 0;
    band->palette = NULL;
    band->categories = NULL;
    band->attributes = NULL;
}

void ta_inherit_labels(ta_flow *flow, ta_band_info *band, const ta_band_info *source)
{
    static const char *const names[] = {
        "units", "unit", "GRIB_UNIT", "actual_range", "standard_name", "TILEALG_HEIGHT_UNIT", NULL};
    /* Arithmetic on alpha would hide other cells than those that are NoData. */
    band->color_role = source->color_role == TA_COLOR_ALPHA ? TA_COLOR_UNDEFINED : source->color_role;
    band->items = source->items;
    band->item_count = source->item_count;
    drop_items(flow, band, is_listed, names);
    ta_forget_storage(flow, band);
    ta_forget_classes(flow, band);
}

static bool has_counts(const ta_attribute_table *table)
{
    for (int i = 0; table && i < table->column_count; i++)
        if (table->columns[i].usage == TA_USAGE_CELL_COUNT)
            return true;
    return false;
}

void ta_forget_counts(ta_flow *flow, ta_band_info *band)
{
    const ta_attribute_table *whole = band->attributes;
    if (!has_counts(whole))
        return;
    ta_attribute_table *table = ta_flow_copy(flow, whole, 1, sizeof *table);
    ta_attribute_column *columns = ta_flow_alloc(flow, (size_t)whole->column_count, sizeof *columns);
    if (!table || !columns)
        return;
    table->columns = columns;
    table->column_count = 0;
    for (int i = 0; i < whole->column_count; i++)
        if (whole->columns[i].usage != TA_USAGE_CELL_COUNT)
            columns[table->column_count++] = whole->columns[i];
    band->attributes = table->column_count ? table : NULL;
}

/* Comparing */

static bool same_texts(const char *const *a, const char *const *b, int count)
{
    for (int i = 0; a != b && i < count; i++)
        if (strcmp(a[i], b[i]) != 0)
            return false;
    return true;
}

static bool same_tables(const ta_attribute_table *a, const ta_attribute_table *b)
{
    if (!a || !b || a->column_count != b->column_count || a->row_count != b->row_count ||
        a->bin_start != b->bin_start || a->bin_size != b->bin_size)
        return false;
    for (int i = 0; i < a->column_count; i++)
        if (strcmp(a->columns[i].name, b->columns[i].name) != 0 ||
            !same_texts(a->columns[i].values, b->columns[i].values, a->row_count))
            return false;
    return true;
}

static bool is_missing_from(const ta_band_item *item, const void *user)
{
    const ta_band_info *band = user;
    for (int i = 0; i < band->item_count; i++)
        if (strcmp(item->name, band->items[i].name) == 0 && strcmp(item->value, band->items[i].value) == 0)
            return false;
    return true;
}

void ta_keep_common_labels(ta_flow *flow, ta_band_info *band, const ta_band_info *other)
{
    if (band->color_role != other->color_role)
        band->color_role = TA_COLOR_UNDEFINED;
    if (band->items != other->items || band->item_count != other->item_count)
        drop_items(flow, band, is_missing_from, other);
    if (band->palette_size != other->palette_size ||
        (other->palette_size > 0 &&
         memcmp(band->palette, other->palette, (size_t)other->palette_size * sizeof *other->palette) != 0)) {
        band->palette_size = 0;
        band->palette = NULL;
    }
    if (band->category_count != other->category_count ||
        !same_texts(band->categories, other->categories, other->category_count)) {
        band->category_count = 0;
        band->categories = NULL;
    }
    if (!band->attributes)
        return;
    ta_band_info uncounted = *other;
    ta_forget_counts(flow, &uncounted);
    ta_forget_counts(flow, band);
    if (!same_tables(band->attributes, uncounted.attributes))
        band->attributes = NULL;
}

/* Layers */

void ta_shift_labels(ta_layer *step, int col, int row)
{
    ta_flow *flow = step->flow;
    ta_rpc *rpc = step->rpc ? ta_flow_copy(flow, step->rpc, 1, sizeof *rpc) : NULL;
    if (rpc) {
        rpc->col_offset -= col;
        rpc->row_offset -= row;
        step->rpc = rpc;
    }
    bool counted = false;
    for (int band = 0; band < step->band_count; band++)
        counted |= has_counts(step->bands[band].attributes);
    ta_band_info *bands =
        counted ? ta_flow_copy(flow, step->bands, (size_t)step->band_count, sizeof *bands) : NULL;
    for (int band = 0; bands && band < step->band_count; band++)
        ta_forget_counts(flow, &bands[band]);
    step->bands = bands ? bands : step->bands;
}

const ta_rpc *ta_layer_rpc(const ta_layer *layer)
{
    return layer ? layer->rpc : NULL;
}

ta_layer *ta_layer_with_rpc(ta_layer *layer, const ta_rpc *rpc)
{
    ta_layer *relabelled = layer ? ta_layer_with_tile_size(layer, layer->tile_size) : NULL;
    if (!relabelled)
        return NULL;
    relabelled->rpc = rpc ? ta_flow_copy(layer->flow, rpc, 1, sizeof *rpc) : NULL;
    relabelled->lost_rpc = false;
    return ta_flow_ok(layer->flow) ? relabelled : NULL;
}

ta_layer *ta_layer_with_clear_as_nodata(ta_layer *layer)
{
    if (!layer || !layer->bands->file_storage)
        return layer;
    ta_band_info last = layer->bands[layer->band_count - 1];
    if (last.color_role != TA_COLOR_ALPHA || last.type.has_marker ||
        ta_cell_type_with_marker(last.type.storage, 0, &last.type, NULL) != TA_OK)
        return layer;
    return ta_layer_with_band(layer, layer->band_count - 1, &last);
}

/* The colours and names of classes: from the caller, or a band's palette, categories and attribute table. */
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "layer/style.h"

static const ta_color transparent = {0, 0, 0, 0}, unnamed = {128, 128, 128, 255};

/* Attribute tables */

static const ta_attribute_column *column_for(const ta_attribute_table *table, ta_column_usage usage)
{
    for (int i = 0; i < table->column_count; i++)
        if (table->columns[i].usage == usage)
            return &table->columns[i];
    return NULL;
}

/* ArcGIS doesn't say which column has the names. */
static const ta_attribute_column *names_in(const ta_attribute_table *table)
{
    const ta_attribute_column *names = column_for(table, TA_USAGE_NAME);
    for (int i = 0; !names && i < table->column_count; i++)
        if (table->columns[i].type == TA_COLUMN_TEXT)
            names = &table->columns[i];
    return names;
}

static double number_in(const ta_attribute_column *column, int row)
{
    double number;
    return column && column->values[row] && ta_parse_double(column->values[row], &number) ? number : NAN;
}

/* The band's table, if each of its rows names or colours one value. */
static const ta_attribute_table *class_table(const ta_band_info *band)
{
    const ta_attribute_table *table = band->attributes;
    if (!table || table->continuous || !table->row_count || (table->bin_size != 0 && table->bin_size != 1) ||
        !(names_in(table) || column_for(table, TA_USAGE_RED)))
        return NULL;
    const ta_attribute_column *least = column_for(table, TA_USAGE_MIN),
                              *most = column_for(table, TA_USAGE_MAX);
    for (int row = 0; (least || most) && row < table->row_count; row++)
        if (number_in(least, row) != number_in(most, row))
            return NULL;
    return table;
}

static double value_of_row(const ta_attribute_table *table, int row)
{
    const ta_attribute_column *values = column_for(table, TA_USAGE_VALUE);
    values = values ? values : column_for(table, TA_USAGE_MIN);
    return values ? number_in(values, row) : table->bin_start + row;
}

/* Real columns go from 0 to 1, unless they pass it. */
static void color_from_row(const ta_attribute_table *table, int row, ta_color *out)
{
    double levels[4] = {0, 0, 0, 255};
    for (int i = 0; i < 4; i++) {
        const ta_attribute_column *column = column_for(table, (ta_column_usage)(TA_USAGE_RED + i));
        const double level = number_in(column, row);
        if (level >= 0 && level <= 255)
            levels[i] = round(column->type == TA_COLUMN_REAL && level <= 1 ? level * 255 : level);
        else if (i < 3)
            return;
    }
    *out = (ta_color){(uint8_t)levels[0], (uint8_t)levels[1], (uint8_t)levels[2], (uint8_t)levels[3]};
}

static bool is_name(const char *text)
{
    return text && *text;
}

bool ta_band_has_classes(const ta_band_info *band)
{
    for (int value = 0; value < band->category_count; value++)
        if (is_name(band->categories[value]))
            return true;
    return band->palette_size || class_table(band);
}

/* Lists of classes */

static int compare_classes(const void *a, const void *b)
{
    const double first = ((const ta_class *)a)->value, second = ((const ta_class *)b)->value;
    return (first > second) - (first < second);
}

static ta_class *with_value(const ta_classes *classes, double value)
{
    if (isnan(value))
        return NULL;
    return bsearch(&(ta_class){.value = value}, classes->items, (size_t)classes->count, sizeof(ta_class),
                   compare_classes);
}

static bool scales(ta_scaling scaling)
{
    return scaling.scale != 0 && (scaling.scale != 1 || scaling.offset != 0);
}

static double stored_value(ta_scaling scaling, double value)
{
    return scales(scaling) ? round((value - scaling.offset) / scaling.scale) : value;
}

ta_class *ta_classes_find(const ta_classes *classes, double value)
{
    ta_class *found = with_value(classes, stored_value(classes->scaling, value));
    return found ? found : &classes->items[classes->count];
}

static ta_status allocate(ta_classes *classes, size_t most, ta_error *err)
{
    classes->items = ta_alloc_zeroed(most + 1, sizeof *classes->items, err);
    return classes->items ? TA_OK : TA_ERR_MEMORY;
}

/* Sorts them, keeps one of each value, and adds the class of all others. */
static void close_list(ta_classes *classes, ta_color others)
{
    qsort(classes->items, (size_t)classes->count, sizeof *classes->items, compare_classes);
    int kept = 0;
    for (int i = 0; i < classes->count; i++)
        if (!kept || classes->items[i].value != classes->items[kept - 1].value)
            classes->items[kept++] = classes->items[i];
    classes->count = kept;
    classes->items[kept] = (ta_class){NAN, "other", others, .is_expected = false};
}

static ta_status list_given(const ta_class_color *given, int count, ta_classes *out, ta_error *err)
{
    TA_TRY(allocate(out, (size_t)count, err));
    for (int i = 0; i < count; i++)
        out->items[out->count++] = (ta_class){given[i].value, .color = given[i].color, .is_expected = true};
    close_list(out, transparent);
    return TA_OK;
}

ta_status ta_classes_check(const ta_class_color *given, int count, ta_error *err)
{
    for (int i = 0; i < count; i++)
        if (isnan(given[i].value))
            return TA_FAIL(err, TA_ERR_ARGUMENT, "NoData is transparent, and cannot have a colour");
    ta_classes classes = {0};
    ta_status status = list_given(given, count, &classes, err);
    for (int i = 0; i < count && status == TA_OK; i++) {
        ta_class *found = with_value(&classes, given[i].value);
        if (found->is_seen)
            status = TA_FAIL(err, TA_ERR_ARGUMENT, "the palette has two colours for %s",
                             ta_double_text(given[i].value).text);
        found->is_seen = true;
    }
    free(classes.items);
    return status;
}

/* Paul Tol's nine muted colours, which suit the colour-blind, nine more, and then hues a golden angle apart.
 */
static ta_color distinct_color(int position)
{
    static const ta_color first[] = {{51, 34, 136, 255},   {221, 204, 119, 255}, {17, 119, 51, 255},
                                     {204, 102, 119, 255}, {136, 204, 238, 255}, {136, 34, 85, 255},
                                     {68, 170, 153, 255},  {153, 153, 51, 255},  {170, 68, 153, 255},
                                     {238, 119, 34, 255},  {225, 225, 225, 255}, {30, 30, 30, 255},
                                     {0, 119, 238, 255},   {255, 238, 0, 255},   {119, 68, 17, 255},
                                     {221, 17, 17, 255},   {255, 187, 221, 255}, {153, 238, 119, 255}};
    if ((size_t)position < TA_COUNT_OF(first))
        return first[position];
    const double hue = position * 2.39996323, third = 2.09439510, middle = 95 + position % 3 * 40;
    return (ta_color){(uint8_t)(middle + 80 * cos(hue)), (uint8_t)(middle + 80 * cos(hue - third)),
                      (uint8_t)(middle + 80 * cos(hue + third)), 255};
}

/* The band's classes, by stored value. Its palette outranks its table, and its categories do so too. */
static ta_status list_own(const ta_band_info *band, ta_classes *out, ta_error *err)
{
    const ta_attribute_table *table = class_table(band);
    const int rows = table ? table->row_count : 0,
              indexed = TA_MAX_OF(band->palette_size, band->category_count);
    TA_TRY(allocate(out, (size_t)indexed + (size_t)rows, err));
    out->scaling = band->scaling;
    for (int value = 0; value < indexed; value++)
        if (value < band->palette_size || is_name(band->categories[value]))
            out->items[out->count++].value = value;
    for (int row = 0; row < rows; row++)
        if (!isnan(value_of_row(table, row)))
            out->items[out->count++].value = value_of_row(table, row);
    close_list(out, band->palette_size ? transparent : unnamed);

    for (int i = 0; i < out->count; i++)
        out->items[i].color = band->palette_size ? transparent : distinct_color(i);
    const ta_attribute_column *names = table ? names_in(table) : NULL;
    for (int row = 0; row < rows; row++) {
        ta_class *found = with_value(out, value_of_row(table, row));
        if (found && names && is_name(names->values[row]))
            found->name = names->values[row];
        if (found && !band->palette_size)
            color_from_row(table, row, &found->color);
    }
    for (int value = 0; value < band->category_count; value++)
        if (is_name(band->categories[value]))
            with_value(out, value)->name = band->categories[value];
    for (int value = 0; value < band->palette_size; value++)
        with_value(out, value)->color = band->palette[value];
    for (int i = 0; i < out->count; i++)
        out->items[i].is_expected = out->items[i].name != NULL;
    return TA_OK;
}

ta_status ta_classes_make(const ta_band_info *band, const ta_class_color *given, int count, ta_classes *out,
                          ta_error *err)
{
    if (!count)
        return list_own(band, out, err);
    ta_classes own = {0};
    TA_TRY(list_given(given, count, out, err));
    TA_TRY(list_own(band, &own, err));
    for (int i = 0; i < out->count; i++) {
        const ta_class *found = ta_classes_find(&own, out->items[i].value);
        out->items[i].name = isnan(found->value) ? NULL : found->name;
    }
    free(own.items);
    return TA_OK;
}

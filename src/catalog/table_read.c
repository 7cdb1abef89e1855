/* Scenes from a table's rows. */
#include <stdlib.h>
#include <string.h>

#include <tilealg/crs.h>

#include "base/text.h"
#include "catalog/cf_time.h"
#include "catalog/table_layout.h"
#include "io/url.h"

typedef struct {
    const ta_table_layout *layout;
    ta_scene_list *list;
    int row;
    bool is_declared;
} reader;

static void refuse(const reader *r, int column, const char *problem)
{
    ta_error err;
    ta_flow_accept(r->list->flow, ta_refuse_cell(r->layout, r->row, column, problem, &err), &err);
}

static const char *text_in(const reader *r, int column)
{
    return ta_table_text(r->layout, r->row, column);
}

static double number_in(const reader *r, int column)
{
    double value;
    ta_error err;
    return ta_flow_accept(r->list->flow, ta_table_number(r->layout, r->row, column, &value, &err), &err)
               ? value
               : NAN;
}

static bool says_yes(const reader *r, int column)
{
    const char *text = text_in(r, column);
    const bool is_yes = ta_same_word(text, "yes") || ta_same_word(text, "true") || ta_same_word(text, "1");
    if (text && !is_yes && !ta_same_word(text, "no") && !ta_same_word(text, "false") &&
        !ta_same_word(text, "0"))
        refuse(r, column, "is neither yes nor no");
    return is_yes;
}

static const char *path_in(const reader *r, int column, bool is_optional)
{
    const char *text = text_in(r, column);
    if (!text && !is_optional)
        refuse(r, column, "is not a path");
    return text ? ta_table_locate(r->layout, text) : NULL;
}

/* A column for all assets may be a user's name for something else, such as a Sentinel-2 tile. */
static const ta_grid *grid_in(const reader *r, int column, ta_grid *grid)
{
    const char *text = text_in(r, column);
    ta_error err;
    if (!text || (!r->is_declared && !strstr(text, " cells ")))
        return NULL;
    if (ta_grid_from_text(r->list->flow, text, grid, &err) == TA_OK)
        return grid;
    refuse(r, column, err.message);
    return NULL;
}

static ta_rescaling scaling_in(const reader *r, const int *columns)
{
    const ta_table_layout *l = r->layout;
    const ta_scaling scaling = {number_in(r, columns[TA_TRAIT_SCALE]),
                                number_in(r, columns[TA_TRAIT_OFFSET])};
    for (ta_trait k = TA_TRAIT_SCALE; k <= TA_TRAIT_OFFSET && !l->is_full; k++)
        if (columns[k] >= 0 && isnan(k ? scaling.offset : scaling.scale) && ta_flow_ok(l->flow))
            ta_flow_warn(l->flow,
                         "%s, row %d: %s is empty, so the files' own tags hold: fill it in if they are wrong",
                         l->shown, ta_table_row_number(l, r->row), l->table.headings[columns[k]]);
    if (scaling.scale == 0)
        refuse(r, columns[TA_TRAIT_SCALE], "cannot be a scale");
    if (scaling.offset == -1000 && scaling.scale != 1)
        refuse(
            r, columns[TA_TRAIT_OFFSET],
            "is Sentinel-2's offset before scaling. A value here is stored * scale + offset, so write -0.1");
    return (ta_rescaling){!isnan(scaling.scale), !isnan(scaling.offset), scaling.scale, scaling.offset};
}

/* A long integer stays as it is, since a double may not hold it. */
static const char *nodata_in(const reader *r, int column)
{
    const char *cell = ta_table_cell(r->layout, r->row, column), *digits = cell + (*cell == '-');
    if (ta_same_word(cell, "nan") || ta_same_word(cell, "none") ||
        (*digits && !digits[strspn(digits, "0123456789")]))
        return cell;
    const double value = number_in(r, column);
    return isnan(value) ? NULL : ta_flow_copy_text(r->list->flow, ta_double_text(value).text);
}

static void add_asset(const reader *r, int scene, const ta_named_column *column)
{
    const int *traits = column->traits;
    ta_asset asset = {sizeof asset, column->name, path_in(r, column->column, column->is_optional),
                      .is_declared = r->is_declared};
    if (!asset.source)
        return;
    ta_grid grid;
    const double saturated = number_in(r, traits[TA_TRAIT_SATURATED]);
    const char *crs = text_in(r, traits[TA_TRAIT_CRS]);
    asset.rescaling = scaling_in(r, traits);
    asset.nodata = nodata_in(r, traits[TA_TRAIT_NODATA]);
    asset.saturated = isnan(saturated) ? 0 : saturated;
    asset.unit = text_in(r, traits[TA_TRAIT_UNIT]);
    asset.quality = says_yes(r, traits[TA_TRAIT_QUALITY]);
    if (traits[TA_TRAIT_GRID] != r->layout->traits[TA_TRAIT_GRID])
        asset.grid = grid_in(r, traits[TA_TRAIT_GRID], &grid);
    if (crs && ta_crs_parse(r->list->flow, crs, &asset.crs, &(ta_error){0}) != TA_OK)
        refuse(r, traits[TA_TRAIT_CRS], "is not a CRS");
    ta_scene_list_add_asset(r->list, scene, &asset);
}

static ta_date date_in(const reader *r, int column)
{
    const ta_table_layout *l = r->layout;
    const char *text = text_in(r, column);
    ta_date date = {0};
    ta_error err;
    if (text && l->table.read_date)
        ta_flow_accept(l->flow, l->table.read_date(r->row, column, l->table.user, &date, &err), &err);
    else if (text && strlen(text) >= strlen("2019-12-31") && text[4] == '-' && text[7] == '-')
        date = ta_cf_time_in_name(text).date;
    if (!date.year && (text || (column >= 0 && !l->is_full)))
        refuse(r, column, "is not a date");
    for (int k = 0; k < l->asset_count && !date.year; k++)
        date = ta_date_in_path(ta_url_path(ta_table_cell(l, r->row, l->assets[k].column)).text);
    return date;
}

static ta_bounds footprint_in(const reader *r, const int *columns)
{
    if (columns[0] < 0 || columns[1] < 0 || columns[2] < 0 || columns[3] < 0)
        return (ta_bounds){0};
    const ta_bounds box = {number_in(r, columns[0]), number_in(r, columns[1]), number_in(r, columns[2]),
                           number_in(r, columns[3])};
    if (isnan(box.x_min + box.y_min + box.x_max + box.y_max))
        return (ta_bounds){0};
    if (box.y_min > box.y_max || fabs(box.y_min) > 91 || fabs(box.y_max) > 91)
        refuse(r, columns[1], "is not a latitude below the one in the column north");
    return box;
}

/* "B04=red B08=nir" */
static void add_aliases(const reader *r, int scene, int column)
{
    char *rest = ta_flow_copy_text(r->list->flow, text_in(r, column));
    for (char *alias; (alias = strsep(&rest, " "));) {
        char *equals = strchr(alias, '=');
        if (*alias && (!equals || equals == alias || !equals[1]))
            refuse(r, column, "is not a list such as \"B04=red B08=nir\"");
        if (!equals)
            continue;
        *equals = '\0';
        ta_scene_list_add_definition(r->list, scene, alias, equals + 1);
    }
}

static void add_row(reader *r)
{
    const ta_table_layout *l = r->layout;
    const int *fields = l->fields;
    r->is_declared = says_yes(r, fields[TA_FIELD_DECLARED]);
    ta_scene_entry entry = {sizeof entry, .sensor = text_in(r, fields[TA_FIELD_SENSOR]),
                            .pass = text_in(r, fields[TA_FIELD_PASS]), .id = text_in(r, fields[TA_FIELD_ID])};
    if (fields[TA_FIELD_FOLDER] >= 0)
        entry.folder = path_in(r, fields[TA_FIELD_FOLDER], l->is_full && l->asset_count > 0);
    entry.date = date_in(r, fields[TA_FIELD_DATE]);
    entry.date_is_guess = !entry.folder && !text_in(r, fields[TA_FIELD_DATE]);
    entry.rescaling = scaling_in(r, l->traits);
    entry.footprint = footprint_in(r, &fields[TA_FIELD_WEST]);
    ta_grid grid;
    entry.grid = grid_in(r, l->traits[TA_TRAIT_GRID], &grid);
    const char *time = text_in(r, fields[TA_FIELD_TIME]);
    entry.has_time = time != NULL;
    if (time && !ta_time_from_text(time, &entry.time))
        refuse(r, fields[TA_FIELD_TIME], "is not a time of day such as 10:56:29");
    const int scene = ta_scene_list_add(r->list, &entry);
    for (int k = 0; k < l->asset_count && ta_flow_ok(l->flow); k++)
        add_asset(r, scene, &l->assets[k]);
    if (ta_flow_ok(l->flow) && !entry.folder && !ta_scene_list_asset(r->list, scene, 0))
        refuse(r, l->assets[0].column, "is not a path, and the row has no other");
    for (int k = 0; k < l->number_count; k++)
        ta_scene_list_add_number(r->list, scene, l->numbers[k].name, number_in(r, l->numbers[k].column));
    add_aliases(r, scene, fields[TA_FIELD_ALIASES]);
    for (int k = 0; k < l->definition_count; k++)
        if (text_in(r, l->definitions[k].column))
            ta_scene_list_add_definition(r->list, scene, l->definitions[k].name,
                                         text_in(r, l->definitions[k].column));
}

static ta_status read_table(const ta_scene_table *given, ta_scene_table *table, ta_error *err)
{
    TA_TRY(TA_READ_SIZED(ta_scene_table, table, given, err));
    table->name = table->name ? table->name : "the table";
    bool is_whole = table->cell && table->headings && table->row_count > 0 && table->column_count > 0;
    for (int column = 0; is_whole && column < table->column_count; column++)
        is_whole = table->headings[column] != NULL;
    if (!is_whole)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a table of scenes needs headings, rows and cells");
    if (table->row_count > TA_MAX_SCENES)
        return TA_FAIL(err, TA_ERR_LIMIT, "%s has more than the limit of %d scenes",
                       ta_url_shown(table->name).text, TA_MAX_SCENES);
    if (table->column_count > TA_MOST_TABLE_COLUMNS)
        return TA_FAIL(err, TA_ERR_LIMIT, "%s has more than the limit of %d columns",
                       ta_url_shown(table->name).text, TA_MOST_TABLE_COLUMNS);
    return TA_OK;
}

void ta_scene_list_add_table(ta_scene_list *list, const ta_scene_table *table)
{
    if (!list)
        return;
    ta_table_layout layout = {.flow = list->flow};
    ta_error err;
    if (!ta_flow_ok(layout.flow) ||
        !ta_flow_accept(layout.flow, read_table(table, &layout.table, &err), &err))
        return;
    const ta_url_text shown = ta_url_shown(layout.table.name);
    layout.shown = shown.text;
    if (!ta_find_table_layout(&layout))
        return;
    for (int row = 0; row < layout.table.row_count && ta_flow_ok(layout.flow); row++)
        add_row(&(reader){&layout, list, .row = row});
}

#include "catalog/table_layout.h"

#include <stdlib.h>
#include <unistd.h>

#include <tilealg/raster.h>

#include "base/memory.h"
#include "base/text.h"
#include "catalog/arrays.h"
#include "catalog/mentions.h"
#include "io/url.h"
#include "open/open.h"

/* Cells */

const char *ta_table_cell(const ta_table_layout *l, int row, int column)
{
    const char *cell = column < 0 ? NULL : l->table.cell(row, column, l->table.user);
    return cell ? cell : "";
}

const char *ta_table_text(const ta_table_layout *l, int row, int column)
{
    const char *cell = ta_table_cell(l, row, column);
    return ta_means_missing(cell) ? NULL : cell;
}

int ta_table_row_number(const ta_table_layout *l, int row)
{
    return l->table.row_numbers ? l->table.row_numbers[row + 1] : row + 2;
}

ta_status ta_refuse_cell(const ta_table_layout *l, int row, int column, const char *problem, ta_error *err)
{
    return TA_FAIL(err, TA_ERR_FORMAT, "%s, row %d, column %s: \"%.200s\" %s", l->shown,
                   ta_table_row_number(l, row), l->table.headings[column],
                   ta_url_shown(ta_table_cell(l, row, column)).text, problem);
}

ta_status ta_table_number(const ta_table_layout *l, int row, int column, double *out, ta_error *err)
{
    const char *text = ta_table_text(l, row, column);
    *out = NAN;
    if (text && l->table.read_number)
        return l->table.read_number(row, column, l->table.user, out, err);
    return !text || ta_parse_double(text, out) ? TA_OK
                                               : ta_refuse_cell(l, row, column, "is not a number", err);
}

const char *ta_table_locate(const ta_table_layout *l, const char *cell)
{
    if (ta_is_url(l->table.name)) {
        char *url = NULL;
        ta_error err;
        ta_flow_accept(l->flow, ta_url_resolve(l->table.name, cell, &url, &err), &err);
        const char *kept = ta_flow_copy_text(l->flow, url);
        free(url);
        return kept;
    }
    /* From the table's folder, or else from the current one. */
    const char *slash = strrchr(l->table.name, '/');
    char *given = ta_flow_copy_text(l->flow, cell);
    if (!given || ta_is_url(given))
        return given;
    if (access(cell, F_OK) != 0)
        for (char *mark = strchr(given, '\\'); mark; mark = strchr(mark, '\\'))
            *mark = '/';
    if (!slash || *given == '/')
        return given;
    const char *beside =
        ta_table_format(l->flow, "%.*s%s", (int)(slash + 1 - l->table.name), l->table.name, given);
    return ta_source_exists(beside) || !ta_source_exists(given) ? beside : given;
}

/* Headings */

/* Whether `heading` is NAME_SUFFIX, or with no name SUFFIX alone. */
static bool is_heading(const char *heading, const char *name, const char *suffix, bool exactly)
{
    const char *const parts[] = {name ? name : "", name ? "_" : "", suffix};
    for (size_t i = 0; i < TA_COUNT_OF(parts); i++)
        for (const char *letter = parts[i]; *letter; letter++, heading++)
            if (exactly ? *heading != *letter : ta_heading_letter(*heading) != ta_heading_letter(*letter))
                return false;
    return !*heading;
}

/* Whether two columns go by this name in different letter cases, as the assets QA and qa may. */
static bool has_twin(const ta_table_layout *l, const char *name)
{
    int alike = 0;
    for (int column = 0; name && l->is_full && column < l->table.column_count; column++)
        alike += ta_same_word(l->table.headings[column], name) ||
                 is_heading(l->table.headings[column], name, "file", false);
    return alike > 1;
}

/* An exact heading wins, and two that match alike fail the flow. */
static int take_column(const ta_table_layout *l, const char *name, const char *suffix)
{
    int found = -1;
    for (int exactly = 1; exactly >= has_twin(l, name) && found < 0; exactly--)
        for (int column = 0; column < l->table.column_count; column++) {
            if (!is_heading(l->table.headings[column], name, suffix, exactly))
                continue;
            if (found >= 0)
                ta_flow_fail(l->flow, TA_ERR_FORMAT, "%s: columns %d and %d are both named %s%s%s", l->shown,
                             found + 1, column + 1, name ? name : "", name ? "_" : "", suffix);
            found = column;
        }
    if (found >= 0)
        l->taken[found] = true;
    return found;
}

/* The NAME of a heading NAME_SUFFIX in a full table, or NULL. */
static const char *name_before(const ta_table_layout *l, int column, const char *suffix)
{
    const char *heading = l->table.headings[column];
    const size_t length = strlen(heading), ending = strlen(suffix);
    return l->is_full && length > ending && is_heading(heading + length - ending, NULL, suffix, false)
               ? ta_table_format(l->flow, "%.*s", (int)(length - ending), heading)
               : NULL;
}

/* A name as the formulas spell it, since a spreadsheet's may be in any letter case. NULL if they don't use
 * it. */
static const char *as_spelt(const ta_table_layout *l, const char *name)
{
    const char *found = ta_find_word(l->words, name);
    if (!found)
        return NULL;
    return has_twin(l, name) ? name : ta_table_format(l->flow, "%.*s", (int)strlen(name), found);
}

static bool any_cell(const ta_table_layout *l, int column, bool (*is_so)(const char *cell))
{
    for (int row = 0; row < l->table.row_count; row++)
        if (is_so(ta_table_cell(l, row, column)))
            return true;
    return false;
}

static bool is_raster_file(const char *cell)
{
    return !ta_is_url(cell) && ta_is_raster_name(cell);
}

static bool holds_numbers(const ta_table_layout *l, int column)
{
    bool has_any = false;
    for (int row = 0; row < l->table.row_count; row++) {
        double value;
        if (ta_table_number(l, row, column, &value, &(ta_error){0}) != TA_OK)
            return false;
        has_any |= !isnan(value);
    }
    return has_any;
}

/* The parts of a table */

static void release(ta_table_layout *l, ta_table_field field)
{
    l->taken[l->fields[field]] = false;
    l->fields[field] = -1;
}

static void find_fields(ta_table_layout *l)
{
    static const char *const dates[] = {"date", "datetime", "acquired", "acquisition_date", "time", NULL};
    int *fields = l->fields;
    l->is_full = take_column(l, NULL, "pass") >= 0 || take_column(l, NULL, "declared") >= 0;
    for (ta_table_field field = 0; field < TA_FIELDS; field++)
        fields[field] =
            l->is_full || field == TA_FIELD_FOLDER ? take_column(l, NULL, ta_field_headings[field]) : -1;
    for (const char *const *name = dates; *name && fields[TA_FIELD_DATE] < 0; name++)
        fields[TA_FIELD_DATE] = take_column(l, NULL, *name);
    /* Times of day alone date nothing, and dates there are no times. */
    double seconds;
    if (fields[TA_FIELD_TIME] >= 0 && fields[TA_FIELD_TIME] == fields[TA_FIELD_DATE]) {
        const char *first = ta_table_text(l, 0, fields[TA_FIELD_TIME]);
        fields[!first || ta_time_from_text(first, &seconds) ? TA_FIELD_DATE : TA_FIELD_TIME] = -1;
    }
    if (fields[TA_FIELD_FOLDER] < 0)
        fields[TA_FIELD_FOLDER] = take_column(l, NULL, "folder");
    if (fields[TA_FIELD_FOLDER] >= 0 && !l->is_full &&
        any_cell(l, fields[TA_FIELD_FOLDER], ta_is_raster_name))
        release(l, TA_FIELD_FOLDER);
    for (ta_trait trait = 0; trait < TA_TRAITS; trait++)
        l->traits[trait] = trait <= (l->is_full ? TA_TRAIT_GRID : TA_TRAIT_OFFSET)
                               ? take_column(l, NULL, ta_trait_headings[trait])
                               : -1;
}

static void add_words(ta_table_layout *l, int column)
{
    enum { MOST_WORDS = 1 << 18 };
    for (int row = 0; column >= 0 && row < l->table.row_count; row++) {
        const char *cell = ta_table_cell(l, row, column);
        if (!strstr(l->words, cell) && strlen(l->words) < MOST_WORDS)
            l->words = ta_table_format(l->flow, "%s %s", l->words, cell);
    }
}

static void add_column(ta_table_layout *l, ta_named_column **to, int *count, const char *name, int column)
{
    const char *spelt = as_spelt(l, name);
    l->taken[column] = true;
    ta_flow_append(l->flow, to, count, &(ta_named_column){spelt ? spelt : name, .column = column},
                   sizeof **to);
}

static void find_definitions(ta_table_layout *l)
{
    l->words = l->table.formulas ? l->table.formulas : "";
    add_words(l, l->fields[TA_FIELD_ALIASES]);
    for (int column = 0; column < l->table.column_count; column++)
        if (name_before(l, column, "_formula"))
            add_words(l, column);
    for (int column = 0; column < l->table.column_count; column++) {
        const char *name = name_before(l, column, "_formula");
        if (name)
            add_column(l, &l->definitions, &l->definition_count, name, column);
    }
}

static void find_assets(ta_table_layout *l)
{
    const char *scaled = NULL;
    for (int column = 0; column < l->table.column_count && ta_flow_ok(l->flow); column++) {
        const char *marked = name_before(l, column, "_file"),
                   *name = marked ? marked : l->table.headings[column];
        if (l->taken[column] || !(marked || any_cell(l, column, ta_names_a_raster)))
            continue;
        add_column(l, &l->assets, &l->asset_count, name, column);
        if (l->asset_count > TA_MAX_EXPR_INPUTS)
            ta_flow_fail(l->flow, TA_ERR_LIMIT, "%s has more than the limit of %d columns of files", l->shown,
                         TA_MAX_EXPR_INPUTS);
        if (!ta_flow_ok(l->flow))
            return;
        ta_named_column *asset = &l->assets[l->asset_count - 1];
        asset->is_optional =
            l->is_full || (any_cell(l, column, ta_is_url) && !any_cell(l, column, is_raster_file));
        bool is_scaled = false;
        for (ta_trait trait = 0; trait < TA_TRAITS; trait++) {
            asset->traits[trait] = take_column(l, name, ta_trait_headings[trait]);
            if (asset->traits[trait] >= 0 || !ta_trait_is_shared(trait, name))
                continue;
            asset->traits[trait] = l->traits[trait];
            is_scaled |= trait <= TA_TRAIT_OFFSET && l->traits[trait] >= 0;
        }
        if (is_scaled)
            scaled = scaled ? ta_table_format(l->flow, "%.300s, %s", scaled, asset->name) : asset->name;
    }
    if (scaled && l->fields[TA_FIELD_DECLARED] < 0)
        ta_flow_notice(l->flow, "%s: its scale and offset apply to %s", l->shown, scaled);
}

/* A column that is passed over, or taken for a formula's word, changes the result with no other sign. */
static void find_numbers(ta_table_layout *l)
{
    const bool is_frozen = l->fields[TA_FIELD_DECLARED] >= 0;
    for (int column = 0; column < l->table.column_count && ta_flow_ok(l->flow); column++) {
        const char *heading = l->table.headings[column], *marked = name_before(l, column, "_number");
        const char *name = marked ? marked : heading;
        /* Formulas may use the scale and the offset too. */
        const bool is_free =
            !l->taken[column] || column == l->traits[TA_TRAIT_SCALE] || column == l->traits[TA_TRAIT_OFFSET];
        if (!*name || !is_free)
            continue;
        const bool was_taken = l->taken[column];
        if (l->table.formulas ? as_spelt(l, name) != NULL : !was_taken && holds_numbers(l, column)) {
            add_column(l, &l->numbers, &l->number_count, name, column);
            if (l->table.formulas && !was_taken && !is_frozen)
                ta_flow_notice(l->flow, "%s: %s is the number in its column", l->shown, as_spelt(l, name));
        } else if (!was_taken && !is_frozen &&
                   (ta_has_part(heading, "scale") || ta_has_part(heading, "offset") ||
                    (l->fields[TA_FIELD_DATE] < 0 && ta_has_part(heading, "date")))) {
            ta_flow_warn(
                l->flow,
                "%s: the column \"%s\" is not read. The headings are date, scale, offset, NAME_scale "
                "and NAME_offset",
                l->shown, heading);
        }
    }
}

/* Beside files, a column `scene` is more often the scenes' names. */
static bool has_folders(const ta_table_layout *l)
{
    if (ta_is_url(l->table.name))
        return false;
    for (int row = 0; row < l->table.row_count; row++) {
        const char *first = ta_table_text(l, row, l->fields[TA_FIELD_FOLDER]);
        if (first || !l->is_full)
            return l->asset_count == 0 || (first && ta_source_exists(ta_table_locate(l, first)));
    }
    return false;
}

static void refuse_headings(const ta_table_layout *l)
{
    char headings[400] = "";
    for (int column = 0; column < l->table.column_count; column++) {
        const size_t used = strlen(headings);
        ta_format(headings + used, sizeof headings - used, "%s%s", column ? ", " : "",
                  ta_url_shown(l->table.headings[column]).text);
    }
    ta_flow_fail(l->flow, TA_ERR_FORMAT, "%s has no column of .tif files, and %s. Its header is row %d: %s",
                 l->shown,
                 ta_is_url(l->table.name) ? "a table at a URL cannot name folders"
                                          : "none named \"scene\" for folders",
                 ta_table_row_number(l, -1), headings);
}

bool ta_find_table_layout(ta_table_layout *l)
{
    if (!(l->taken = ta_flow_alloc(l->flow, (size_t)l->table.column_count + 1, sizeof *l->taken)))
        return false;
    find_fields(l);
    find_definitions(l);
    find_assets(l);
    find_numbers(l);
    if (l->fields[TA_FIELD_FOLDER] >= 0 && !has_folders(l))
        l->fields[TA_FIELD_FOLDER] = -1;
    if (l->fields[TA_FIELD_FOLDER] < 0 && l->asset_count == 0)
        refuse_headings(l);
    return ta_flow_ok(l->flow);
}

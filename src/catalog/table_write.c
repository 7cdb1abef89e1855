/* A plan's scenes as a table that reads back to the same cells. */
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "catalog/arrays.h"
#include "catalog/plan.h"
#include "catalog/scene_files.h"
#include "catalog/table.h"
#include "io/url.h"
#include "layer/bounds.h"

typedef struct {
    const char *name;
    const char **cells;
} column;

/* Most cells of a large table repeat a few numbers and grids. Each is written once, and found by its parts.
 */
enum { MEMOS = 256 };
typedef struct {
    double numbers[8];
    const ta_crs *crs;
} memo_key;

typedef struct {
    memo_key key;
    const char *text;
} memo;

typedef struct {
    const ta_scene_plan *plan;
    ta_flow *flow;
    ta_listed_scene *rows; /* with all that the plan's options and shared names add */
    int row_count, column_count;
    column *columns;
    const char **traits[TA_TRAITS]; /* the columns for all assets */
    const char *folder;             /* the current one */
    bool has_dropped_secrets;
    memo *memos;
} writer;

/* Rows */

static void join(ta_flow *flow, void *array_pointer, int *count, const void *more, int more_count,
                 size_t size)
{
    char *items, *all = more_count ? ta_flow_alloc(flow, (size_t)*count + (size_t)more_count, size) : NULL;
    memcpy(&items, array_pointer, sizeof items);
    if (!all)
        return;
    if (*count > 0)
        memcpy(all, items, (size_t)*count * size);
    memcpy(all + (size_t)*count * size, more, (size_t)more_count * size);
    memcpy(array_pointer, &all, sizeof all);
    *count += more_count;
}

/* Its names and its XML tell these with no raster opened. */
static void describe_folder(const writer *w, ta_scene_entry *entry)
{
    ta_scene_options wanted = w->plan->presets;
    wanted.sensor = entry->sensor = wanted.sensor ? wanted.sensor : entry->sensor;
    ta_scene_parts parts;
    if (!ta_find_scene_files(w->flow, entry->folder, &wanted, &parts))
        return;
    if (!entry->sensor && parts.guess == TA_NOT_GUESSED)
        entry->sensor = parts.product->sensor;
    if (parts.date.year && (!entry->date.year || entry->date_is_guess))
        entry->date = parts.date;
    if (wanted.has_offset && parts.product->offset_varies && !parts.fills_range &&
        !entry->rescaling.has_offset) {
        entry->rescaling.has_offset = true;
        entry->rescaling.offset = wanted.offset;
    }
}

static ta_listed_scene row_of(const writer *w, const ta_listed_scene *scene)
{
    const ta_listed_scene *shared = &w->plan->shared;
    ta_listed_scene row = *scene;
    join(w->flow, &row.assets, &row.asset_count, shared->assets, shared->asset_count, sizeof *row.assets);
    join(w->flow, &row.numbers, &row.number_count, shared->numbers, shared->number_count,
         sizeof *row.numbers);
    join(w->flow, &row.definitions, &row.definition_count, shared->definitions, shared->definition_count,
         sizeof *row.definitions);
    if (row.entry.folder)
        describe_folder(w, &row.entry);
    return row;
}

/* Cells */

/* Its text is NULL if it is new. */
static memo *memo_of(const writer *w, const memo_key *key)
{
    memo *found = &w->memos[ta_hash(0, key, sizeof *key) % MEMOS];
    if (memcmp((const char *)&found->key, (const char *)key, sizeof *key) != 0)
        *found = (memo){.key = *key};
    return found;
}

static const char *number_text(const writer *w, double value)
{
    memo *known = memo_of(w, &(memo_key){.numbers = {value}});
    if (!known->text && !isnan(value))
        known->text = ta_flow_copy_text(w->flow, ta_double_text(value).text);
    return known->text;
}

static const char *grid_text(const writer *w, const ta_grid *grid)
{
    if (!grid || !grid->crs)
        return NULL;
    const double *t = grid->transform;
    memo *known =
        memo_of(w, &(memo_key){{grid->cols, grid->rows, t[0], t[1], t[2], t[3], t[4], t[5]}, grid->crs});
    if (!known->text)
        known->text = ta_grid_as_text(w->flow, grid);
    return known->text;
}

/* A path is whole, since the table may be saved anywhere. */
static const char *source_text(writer *w, const char *source)
{
    if (!ta_is_url(source))
        return source && *source != '/' && w->folder ? ta_table_format(w->flow, "%s/%s", w->folder, source)
                                                     : source;
    const char *band = ta_url_band(source);
    char url[TA_LONGEST_URL];
    ta_format(url, sizeof url, "%.*s", (int)(band ? (size_t)(band - source) : strlen(source)), source);
    const ta_url_text shown = ta_url_shown(url);
    if (strcmp(shown.text, url) == 0)
        return source;
    w->has_dropped_secrets = true;
    return ta_table_format(w->flow, "%s%s", shown.text, band ? band : "");
}

static const char *trait_text(const writer *w, int row, const ta_asset *listed, ta_trait trait)
{
    const ta_scene_entry *entry = &w->rows[row].entry;
    const ta_asset asset = ta_asset_to_open(w->plan, entry, listed);
    switch (trait) {
    case TA_TRAIT_SCALE:
        return asset.rescaling.has_scale ? number_text(w, asset.rescaling.scale) : NULL;
    case TA_TRAIT_OFFSET:
        return asset.rescaling.has_offset ? number_text(w, asset.rescaling.offset) : NULL;
    case TA_TRAIT_NODATA:
        return asset.nodata;
    case TA_TRAIT_SATURATED:
        return asset.saturated != 0 ? number_text(w, asset.saturated) : NULL;
    case TA_TRAIT_GRID:
        return grid_text(w, asset.grid ? asset.grid : entry->grid);
    case TA_TRAIT_UNIT:
        return asset.unit;
    case TA_TRAIT_QUALITY:
        return asset.quality ? "yes" : NULL;
    default:
        return ta_crs_as_text(w->flow, asset.crs);
    }
}

static bool is_one_word(const char *text)
{
    return *text && !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")];
}

static bool is_alias(const ta_expr_definition *definition)
{
    return is_one_word(definition->name) && is_one_word(definition->formula);
}

static const char *aliases_text(const writer *w, const ta_listed_scene *scene)
{
    size_t size = 1;
    for (int k = 0; k < scene->definition_count; k++)
        size += strlen(scene->definitions[k].name) + strlen(scene->definitions[k].formula) + 2;
    char *text = ta_flow_alloc(w->flow, size, 1);
    size_t used = 0;
    for (int k = 0; text && k < scene->definition_count; k++, used += strlen(text + used))
        if (is_alias(&scene->definitions[k]))
            ta_format(text + used, size - used, "%s%s=%s", used ? " " : "", scene->definitions[k].name,
                      scene->definitions[k].formula);
    return used ? text : NULL;
}

static const char *field_text(writer *w, const ta_listed_scene *scene, ta_table_field field)
{
    const ta_scene_entry *entry = &scene->entry;
    const ta_bounds box = entry->footprint;
    const int second = (int)entry->time, minute = TA_MIN_OF(second / 60, 24 * 60 - 1);
    switch (field) {
    case TA_FIELD_ID:
        return ta_is_url(entry->id) ? source_text(w, entry->id) : entry->id;
    case TA_FIELD_DATE:
        return entry->date.year ? ta_flow_copy_text(w->flow, ta_date_text(entry->date).text) : NULL;
    case TA_FIELD_TIME: /* a spreadsheet would save a time with a fraction without its hour */
        return entry->has_time ? ta_table_format(w->flow, "%02d:%02d:%02d", minute / 60, minute % 60,
                                                 second - 60 * minute)
                               : NULL;
    case TA_FIELD_PASS:
        return entry->pass;
    case TA_FIELD_SENSOR:
        return entry->sensor;
    case TA_FIELD_FOLDER:
        return source_text(w, entry->folder);
    case TA_FIELD_DECLARED:
        return scene->asset_count > 0 && scene->assets[0].is_declared ? "yes" : NULL;
    case TA_FIELD_ALIASES:
        return aliases_text(w, scene);
    default:
        return ta_has_bounds(box) ? number_text(w, (const double[]){box.x_min, box.y_min, box.x_max,
                                                                    box.y_max}[field - TA_FIELD_WEST])
                                  : NULL;
    }
}

/* Columns */

static const char **new_cells(const writer *w)
{
    return ta_flow_alloc(w->flow, (size_t)w->row_count, sizeof(const char *));
}

static bool has_text(const writer *w, const char *const *cells)
{
    for (int row = 0; cells && row < w->row_count; row++)
        if (cells[row])
            return true;
    return false;
}

static void add_column(writer *w, const char *heading, const char **cells)
{
    if (w->column_count == TA_MOST_TABLE_COLUMNS)
        ta_flow_fail(w->flow, TA_ERR_LIMIT, "the scenes need more than the limit of %d columns",
                     TA_MOST_TABLE_COLUMNS);
    ta_flow_append(w->flow, &w->columns, &w->column_count, &(column){heading, cells}, sizeof(column));
}

static void add_fields(writer *w, ta_table_field first, ta_table_field last)
{
    for (ta_table_field field = first; field <= last; field++) {
        const char **cells = new_cells(w);
        for (int row = 0; cells && row < w->row_count; row++)
            cells[row] = field_text(w, &w->rows[row], field);
        if ((field >= TA_FIELD_DATE && field <= TA_FIELD_SENSOR) || has_text(w, cells))
            add_column(w, ta_field_headings[field], cells);
    }
}

/* The asset whose traits go in the columns for all. */
static const ta_asset *leading_asset(const ta_listed_scene *scene)
{
    const ta_asset *found = NULL;
    for (const ta_asset *asset = scene->assets; asset && asset < scene->assets + scene->asset_count; asset++)
        if (strcmp(asset->name, "red") == 0 ||
            (!found && !asset->quality && ta_trait_is_shared(TA_TRAIT_SCALE, asset->name)))
            found = asset;
    return found ? found : scene->assets;
}

static void add_shared_traits(writer *w)
{
    for (ta_trait trait = 0; trait <= TA_TRAIT_GRID; trait++) {
        const char **cells = w->traits[trait] = new_cells(w);
        for (int row = 0; cells && row < w->row_count; row++) {
            const ta_listed_scene *scene = &w->rows[row];
            const ta_asset of_folder = {.rescaling = scene->entry.rescaling};
            cells[row] = trait_text(
                w, row, scene->entry.folder || !scene->asset_count ? &of_folder : leading_asset(scene),
                trait);
        }
        if (trait <= TA_TRAIT_OFFSET || trait == TA_TRAIT_GRID || has_text(w, cells))
            add_column(w, ta_trait_headings[trait], cells);
    }
}

static bool ends_as(const char *name, const char *word)
{
    const size_t length = strlen(name), ending = strlen(word);
    return length >= ending && ta_same_word(name + length - ending, word) &&
           (length == ending || ta_heading_letter(name[length - ending - 1]) == '_');
}

/* The name alone, unless that would read as something else. */
static const char *heading_for(const writer *w, const char *name, const char *kind, bool is_plain)
{
    static const char *const others[] = {"file", "number", "formula", "folder"};
    for (size_t i = 0; i < TA_COUNT_OF(others); i++)
        is_plain &= !ends_as(name, others[i]);
    for (ta_trait trait = 0; trait < TA_TRAITS; trait++)
        is_plain &= !ends_as(name, ta_trait_headings[trait]);
    for (ta_table_field field = 0; field < TA_FIELDS; field++)
        is_plain &= !ta_same_word(name, ta_field_headings[field]);
    for (int i = 0; i < w->column_count; i++)
        is_plain &= !ta_same_word(name, w->columns[i].name);
    return is_plain ? name : ta_table_format(w->flow, "%s_%s", name, kind);
}

/* Cells by name, in the order in which the names first come. */
typedef struct {
    column *columns;
    int count, next; /* most rows have the same names in the same order */
} gathering;

static void gather(const writer *w, gathering *g, int row, const char *name, const char *text)
{
    int tried = 0;
    for (; tried < g->count && strcmp(g->columns[g->next % g->count].name, name) != 0; tried++)
        g->next = (g->next + 1) % g->count;
    if (tried == g->count) {
        if (g->count == TA_MOST_TABLE_COLUMNS)
            ta_flow_fail(w->flow, TA_ERR_LIMIT, "the scenes have more than the limit of %d names",
                         TA_MOST_TABLE_COLUMNS);
        g->next = g->count;
        if (!ta_flow_ok(w->flow) ||
            !ta_flow_append(w->flow, &g->columns, &g->count, &(column){name, new_cells(w)}, sizeof(column)))
            return;
    }
    g->columns[g->next % g->count].cells[row] = text;
    g->next = (g->next + 1) % g->count;
}

static void add_numbers(writer *w)
{
    gathering g = {0};
    for (int row = 0; row < w->row_count; row++)
        for (int k = 0; k < w->rows[row].number_count; k++)
            gather(w, &g, row, w->rows[row].numbers[k].name, number_text(w, w->rows[row].numbers[k].value));
    for (int i = 0; i < g.count; i++)
        add_column(w, heading_for(w, g.columns[i].name, "number", true), g.columns[i].cells);
}

static void add_definitions(writer *w)
{
    gathering g = {0};
    for (int row = 0; row < w->row_count; row++)
        for (int k = 0; k < w->rows[row].definition_count; k++)
            if (!is_alias(&w->rows[row].definitions[k]))
                gather(w, &g, row, w->rows[row].definitions[k].name, w->rows[row].definitions[k].formula);
    for (int i = 0; i < g.count; i++)
        add_column(w, heading_for(w, g.columns[i].name, "formula", false), g.columns[i].cells);
}

static const ta_asset *asset_named(const ta_listed_scene *scene, const char *name)
{
    for (int k = scene->asset_count - 1; k >= 0; k--)
        if (strcmp(scene->assets[k].name, name) == 0)
            return &scene->assets[k];
    return NULL;
}

/* An asset gets a column of its own for a trait where the one for all would say something else. */
static void add_own_trait(writer *w, const char *name, ta_trait trait)
{
    const char *const *shared = ta_trait_is_shared(trait, name) ? w->traits[trait] : NULL;
    const char **cells = new_cells(w);
    bool differs = false;
    for (int row = 0; cells && row < w->row_count; row++) {
        const ta_asset *asset = asset_named(&w->rows[row], name);
        const char *own = cells[row] = asset ? trait_text(w, row, asset, trait) : NULL,
                   *common = shared ? shared[row] : NULL;
        differs |= asset && (own && common ? strcmp(own, common) != 0 : own != common);
    }
    if (differs)
        add_column(w, ta_table_format(w->flow, "%s_%s", name, ta_trait_headings[trait]), cells);
}

static void add_assets(writer *w)
{
    gathering g = {0};
    for (int row = 0; row < w->row_count; row++)
        for (int k = 0; k < w->rows[row].asset_count; k++)
            gather(w, &g, row, w->rows[row].assets[k].name, source_text(w, w->rows[row].assets[k].source));
    for (int i = 0; i < g.count && ta_flow_ok(w->flow); i++) {
        bool is_plain = true;
        for (int row = 0; row < w->row_count; row++)
            is_plain &= !g.columns[i].cells[row] || ta_names_a_raster(g.columns[i].cells[row]);
        add_column(w, heading_for(w, g.columns[i].name, "file", is_plain), g.columns[i].cells);
        for (ta_trait trait = 0; trait < TA_TRAITS; trait++)
            add_own_trait(w, g.columns[i].name, trait);
    }
}

static const char *cell_at(int row, int position, void *user)
{
    const column *columns = user;
    return columns[position].cells[row] ? columns[position].cells[row] : "";
}

const ta_scene_table *ta_scene_plan_table(const ta_scene_plan *plan)
{
    if (!plan || !ta_flow_ok(plan->flow))
        return NULL;
    char *folder = getcwd(NULL, 0);
    writer w = {plan,
                plan->flow,
                ta_flow_alloc(plan->flow, (size_t)plan->count, sizeof *w.rows),
                plan->count,
                .folder = ta_flow_copy_text(plan->flow, folder),
                .memos = ta_flow_alloc(plan->flow, MEMOS, sizeof(memo))};
    free(folder);
    for (int row = 0; row < w.row_count && ta_flow_ok(w.flow); row++)
        w.rows[row] = row_of(&w, &plan->scenes[row].whole);
    if (!ta_flow_ok(w.flow))
        return NULL;
    add_fields(&w, TA_FIELD_ID, TA_FIELD_FOLDER);
    add_shared_traits(&w);
    add_fields(&w, TA_FIELD_WEST, TA_FIELD_DECLARED);
    add_numbers(&w);
    add_definitions(&w);
    add_assets(&w);
    add_fields(&w, TA_FIELD_ALIASES, TA_FIELD_ALIASES);
    const char **headings = ta_flow_alloc(w.flow, (size_t)w.column_count, sizeof(const char *));
    for (int i = 0; headings && i < w.column_count; i++)
        headings[i] = w.columns[i].name;
    if (w.has_dropped_secrets)
        ta_flow_warn(
            w.flow, "the table leaves out the links' queries and passwords, which may be secret. If a server "
                    "needs them, give its credentials another way, or search again");
    const ta_scene_table table = {
        sizeof table,         .row_count = w.row_count, .column_count = w.column_count,
        .headings = headings, .cell = cell_at,          .user = w.columns};
    return ta_flow_ok(w.flow) ? ta_flow_copy(w.flow, &table, 1, sizeof table) : NULL;
}

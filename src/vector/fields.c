#include "vector/fields.h"

#include <inttypes.h>
#include <math.h>

#include "base/medium.h"
#include "base/text.h"
#include "flow/flow.h"

typedef struct {
    size_t row;
    ta_field_value value;
} entry;

typedef struct ta_column {
    const char *name;
    bool is_kept;
    entry *entries;
    size_t count, capacity;
} column;

/* Gathering */

static const char *copy_text(ta_columns *columns, const char *text, ta_error *err)
{
    const size_t size = strlen(text) + 1;
    char *copy = ta_arena_alloc(&columns->texts, size, 1, err);
    columns->bytes += size;
    return copy ? memcpy(copy, text, size) : NULL;
}

static ta_status find_column(ta_columns *columns, const char *name, column **out, ta_error *err)
{
    const uint64_t hash = ta_hash_text(0, name);
    for (ta_hash_search search = ta_hash_find(&columns->by_name, hash); ta_hash_next(&search);)
        if (strcmp((*out = &columns->columns[search.item.position])->name, name) == 0)
            return TA_OK;
    TA_TRY(ta_reserve(&columns->columns, &columns->capacity, columns->count + 1, sizeof(column), err));
    column *added = *out = &columns->columns[columns->count];
    *added = (column){copy_text(columns, name, err), .is_kept = !columns->wanted};
    if (!added->name)
        return TA_ERR_MEMORY;
    for (const char *const *wanted = columns->wanted; wanted && *wanted; wanted++)
        added->is_kept |= ta_same_word(*wanted, name);
    columns->kept_count += added->is_kept;
    columns->bytes += sizeof(column);
    return ta_hash_add(&columns->by_name, hash, (ta_hash_item){.position = columns->count++}, err);
}

ta_status ta_columns_set(ta_columns *columns, const char *name, size_t row, ta_field_value value,
                         ta_error *err)
{
    column *c;
    TA_TRY(find_column(columns, name, &c, err));
    if (!c->is_kept)
        return TA_OK;
    if (value.type == TA_VALUE_REAL && isnan(value.real))
        value.type = TA_VALUE_NONE;
    if (value.type == TA_VALUE_TEXT && !(value.text = copy_text(columns, value.text, err)))
        return TA_ERR_MEMORY;
    c->count -= c->count > 0 && c->entries[c->count - 1].row == row;
    TA_TRY(ta_reserve(&c->entries, &c->capacity, c->count + 1, sizeof(entry), err));
    c->entries[c->count++] = (entry){row, value};
    columns->bytes += sizeof(entry);
    return TA_OK;
}

void ta_columns_forget(ta_columns *columns, size_t row)
{
    for (size_t i = 0; i < columns->count; i++) {
        column *c = &columns->columns[i];
        c->count -= c->count > 0 && c->entries[c->count - 1].row == row;
    }
}

void ta_columns_free(ta_columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        free(columns->columns[i].entries);
    free(columns->columns);
    ta_hash_table_free(&columns->by_name);
    ta_arena_free(&columns->texts);
}

/* Looking up */

typedef struct {
    char text[1200];
} name_list;

static void list_name(name_list *list, const char *name)
{
    const size_t used = strlen(list->text);
    if (used + 100 < sizeof list->text)
        ta_format(list->text + used, sizeof list->text - used, "%s%.80s", used ? ", " : "", name);
    else if (list->text[used - 1] != '.')
        ta_format(list->text + used, sizeof list->text - used, " ...");
}

static ta_status fail_missing(const char *name, const name_list *list, ta_error *err)
{
    return TA_FAIL(err, TA_ERR_ARGUMENT, "it has no field \"%.80s\"%s%s", name,
                   *list->text ? ": choose one of " : ", nor any other", list->text);
}

ta_status ta_features_field(const ta_features *features, const char *name, const ta_field **out,
                            ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_REQUIRE(features, err);
    TA_REQUIRE(name, err);
    name_list list = {""};
    for (int i = 0; i < features->info.field_count; i++) {
        const ta_field *field = features->info.fields[i];
        if (strcmp(field->name, name) == 0 || (!*out && ta_same_word(field->name, name)))
            *out = field;
        list_name(&list, field->name);
    }
    return *out ? TA_OK : ta_add_context(err, fail_missing(name, &list, err), "%s", features->info.name);
}

static ta_status check_wanted(const ta_columns *columns, const char *name, ta_error *err)
{
    name_list list = {""};
    for (size_t i = 0; i < columns->count; i++) {
        if (ta_same_word(columns->columns[i].name, name))
            return TA_OK;
        list_name(&list, columns->columns[i].name);
    }
    return fail_missing(name, &list, err);
}

/* Finishing */

static unsigned type_of(const column *c)
{
    const int64_t exact = INT64_C(1) << 53;
    unsigned type = TA_VALUE_INTEGER;
    bool fits_real = true;
    for (size_t i = 0; i < c->count; i++) {
        const ta_field_value *value = &c->entries[i].value;
        type = TA_MAX_OF(type, (unsigned)value->type);
        fits_real &= value->type != TA_VALUE_INTEGER || (value->integer >= -exact && value->integer <= exact);
    }
    return type == TA_VALUE_REAL && !fits_real ? TA_VALUE_TEXT : type;
}

static const char *as_text(ta_flow *flow, ta_field_value value)
{
    ta_short_text number;
    if (value.type == TA_VALUE_TEXT)
        return value.text;
    if (value.type == TA_VALUE_REAL)
        number = ta_double_text(value.real);
    else
        ta_format(number.text, sizeof number.text, "%" PRId64, value.integer);
    return ta_flow_copy_text(flow, number.text);
}

static const ta_field *make_field(ta_flow *flow, const column *c, size_t rows)
{
    const unsigned type = type_of(c);
    const char **texts = type == TA_VALUE_TEXT ? ta_flow_alloc(flow, rows + 1, sizeof *texts) : NULL;
    int64_t *integers = type == TA_VALUE_INTEGER ? ta_flow_alloc(flow, rows + 1, sizeof *integers) : NULL;
    double *reals = type == TA_VALUE_REAL ? ta_flow_alloc(flow, rows + 1, sizeof *reals) : NULL;
    bool *missing = ta_flow_alloc(flow, rows + 1, sizeof *missing);
    if (!missing || !(texts || integers || reals))
        return NULL;
    for (size_t row = 0, next = 0; row < rows; row++) {
        const ta_field_value value =
            next < c->count && c->entries[next].row == row ? c->entries[next++].value : (ta_field_value){0};
        missing[row] = value.type == TA_VALUE_NONE;
        if (reals)
            reals[row] = missing[row]                  ? NAN
                         : value.type == TA_VALUE_REAL ? value.real
                                                       : (double)value.integer;
        else if (integers && !missing[row])
            integers[row] = value.integer;
        else if (texts && !missing[row])
            texts[row] = as_text(flow, value);
    }
    const ta_field field = {sizeof field, c->name, texts, integers, reals, missing};
    return ta_flow_copy(flow, &field, 1, sizeof field);
}

static void free_texts(void *arena)
{
    ta_arena_free(arena);
}

ta_status ta_columns_finish(ta_columns *columns, ta_flow *flow, ta_features_info *info, ta_error *err)
{
    /* A file with no features may not say what fields they would have had. */
    for (const char *const *wanted = columns->wanted; wanted && *wanted; wanted++)
        TA_TRY(info->count ? check_wanted(columns, *wanted, err)
                           : ta_columns_set(columns, *wanted, 0, (ta_field_value){0}, err));
    const ta_field **fields = ta_flow_alloc(flow, columns->kept_count + 1, sizeof(ta_field *));
    TA_KEPT(info->fields = fields, err);
    for (size_t i = 0; i < columns->count; i++)
        if (columns->columns[i].count > 0)
            TA_KEPT(fields[info->field_count++] = make_field(flow, &columns->columns[i], info->count), err);
    ta_arena *texts = ta_flow_copy(flow, &columns->texts, 1, sizeof *texts);
    TA_KEPT(texts, err);
    columns->texts = (ta_arena){0};
    TA_KEPT(ta_flow_own(flow, texts, free_texts) && ta_flow_ok(flow), err);
    return TA_OK;
}

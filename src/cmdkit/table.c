/* From a file to a header and rows. */
#include "cmdkit/table.h"

#include <csv.h>
#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cmdkit/text.h"

typedef struct {
    char *bytes;
    size_t size;
} text;

/* A pipe has no size to go by. */
static text read_bytes(kit_job *job, const char *path, size_t limit)
{
    text all = {0};
    struct stat status;
    const bool too_large =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) && (size_t)status.st_size > limit;
    FILE *file = fopen(path, "rb"), *copy = file ? open_memstream(&all.bytes, &all.size) : NULL;
    char block[1 << 16];
    for (size_t size, total = 0;
         copy && !too_large && total <= limit && (size = fread(block, 1, sizeof block, file)); total += size)
        fwrite(block, 1, size, copy);
    if (!copy || ferror(file) || ferror(copy))
        kit_fail(job, "cannot read %s: %s", path, strerror(errno));
    if (copy)
        fclose(copy);
    if (file)
        fclose(file);
    kit_own(job, all.bytes, free);
    if (too_large || all.size > limit)
        kit_fail(job, "%s is larger than the limit of %s", path, kit_bytes_text(job, limit));
    return all;
}

/* No bytes if it is not in that encoding. */
static text to_utf8(kit_job *job, text given, const char *encoding)
{
    size_t room = 3 * given.size;
    char *start = kit_alloc(job, room + 1, 1), *end = start;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return (text){0};
    const bool converted = iconv(converter, &given.bytes, &given.size, &end, &room) != (size_t)-1;
    iconv_close(converter);
    return converted ? (text){start, (size_t)(end - start)} : (text){0};
}

static text decode(kit_job *job, const char *path, text given)
{
    if (given.size >= 3 && memcmp(given.bytes, "\xEF\xBB\xBF", 3) == 0)
        return (text){given.bytes + 3, given.size - 3};
    if (given.size >= 2 &&
        (memcmp(given.bytes, "\xFF\xFE", 2) == 0 || memcmp(given.bytes, "\xFE\xFF", 2) == 0)) {
        const text wide = to_utf8(job, given, "UTF-16");
        if (!wide.bytes)
            kit_fail(job, "cannot read %s as UTF-16: save it as CSV in UTF-8", path);
        return wide;
    }
    size_t plain = 0;
    while (plain < given.size && isascii(given.bytes[plain]))
        plain++;
    if (plain == given.size || to_utf8(job, given, "UTF-8").bytes)
        return given;
    /* Excel's plain CSV, in western Europe and the Americas. */
    const text western = to_utf8(job, given, "WINDOWS-1252");
    return western.bytes ? western : given;
}

static const char *as_text(kit_job *job, const char *path, text raw)
{
    const text all = kit_ok(job) ? decode(job, path, raw) : raw;
    if (kit_ok(job) && all.bytes && memchr(all.bytes, '\0', all.size))
        kit_fail(job, "%s is not text: save it as CSV or plain text, in UTF-8", path);
    return kit_ok(job) ? all.bytes : NULL;
}

const char *kit_read_text(kit_job *job, const char *path, size_t limit)
{
    return as_text(job, path, read_bytes(job, path, limit));
}

/* The format of text that would otherwise be refused for its quotes or its headings, or NULL. */
static const char *other_format(const char *start)
{
    static const char spaces[] = " \t\r\n";
    start += strspn(start, spaces);
    const char *next = *start ? start + 1 + strspn(start + 1, spaces) : start;
    if (*next && ((*start == '{' && strchr("\"}", *next)) || (*start == '[' && strchr("{[\"]", *next))))
        return "JSON";
    if (strncasecmp(start, "<html", 5) == 0 || strncasecmp(start, "<!doctype html", 14) == 0)
        return "a web page";
    return strncmp(start, "<?xml", 5) == 0 ? "XML" : NULL;
}

/* The rows that one separator gives. With no `rows` they are only counted. */
typedef struct {
    char separator;
    bool malformed;
    int number, row_count, split_rows;
    int fields, filled_to; /* of the row in hand */
    size_t cell_count;
    kit_row *rows;
    const char **cells;
    char *next_text;
    int last_end;
} parse;

static void take_field(void *field, size_t size, void *user)
{
    parse *p = user;
    const char *start = field;
    for (bool trimmed = true; trimmed && size > 0;) {
        const size_t before = isspace((unsigned char)*start)                  ? 1
                              : size > 1 && memcmp(start, "\xC2\xA0", 2) == 0 ? 2
                                                                              : 0;
        const size_t after = isspace((unsigned char)start[size - 1])                    ? 1
                             : size > 1 && memcmp(start + size - 2, "\xC2\xA0", 2) == 0 ? 2
                                                                                        : 0;
        start += before;
        size -= before ? before : after;
        trimmed = before || after;
    }
    if (p->rows) {
        p->cells[p->cell_count] = p->next_text;
        p->next_text = (size ? (char *)mempcpy(p->next_text, start, size) : p->next_text) + 1;
    }
    p->cell_count++;
    p->fields++;
    p->filled_to = size ? p->fields : p->filled_to;
}

static void take_row(int end, void *user)
{
    parse *p = user;
    p->number += p->fields > 0 || end != '\n' || p->last_end != '\r';
    if (p->rows && p->filled_to > 0)
        p->rows[p->row_count] = (kit_row){p->cells + p->cell_count - p->fields, p->filled_to, p->number};
    p->row_count += p->filled_to > 0;
    p->split_rows += p->filled_to > 0 && p->fields > 1;
    p->fields = p->filled_to = 0;
    p->last_end = end;
}

static void run_parser(text all, parse *p)
{
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)p->separator);
    csv_set_blk_size(&parser, all.size + 1);
    p->malformed = csv_parse(&parser, all.bytes, all.size, take_field, take_row, p) != all.size;
    /* A stray quote inside a field is harmless, and one that is never closed would swallow the rest. */
    csv_set_opts(&parser, CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI);
    p->malformed |= csv_fini(&parser, take_field, take_row, p) != 0;
    csv_free(&parser);
}

/* The comma comes last, since it may be a decimal mark beside any of the others. */
static parse count_rows(text all, bool is_whole)
{
    for (const char *separator = "\t;|,";; separator++) {
        parse p = {.separator = *separator};
        if (*separator == ',' || memchr(all.bytes, *separator, all.size))
            run_parser(all, &p);
        if (*separator == ',' || ((!p.malformed || !is_whole) && 2 * p.split_rows > p.row_count))
            return p;
    }
}

char kit_separator_of(const char *start)
{
    return count_rows((text){(char *)start, strlen(start)}, false).separator;
}

static parse take_rows(kit_job *job, text all, parse counted, int rows_before)
{
    parse p = {counted.separator, .number = rows_before,
               .rows = kit_alloc(job, (size_t)counted.row_count, sizeof(kit_row)),
               .cells = kit_alloc(job, counted.cell_count, sizeof(char *)),
               .next_text = kit_alloc(job, all.size + counted.cell_count, 1)};
    run_parser(all, &p);
    return p;
}

bool kit_same_heading(const char *a, const char *b)
{
    for (; *a && ta_heading_letter(*a) == ta_heading_letter(*b); a++)
        b++;
    return !*a && !*b;
}

static int filled_cells(const kit_row *row)
{
    int filled = 0;
    for (int column = 0; column < row->count; column++)
        filled += *row->cells[column] != '\0';
    return filled;
}

/* The row near the top with the most expected names, or else the first that is about as full as the fullest.
 */
static int find_header(const kit_row *rows, int count, const char *const *expected)
{
    enum { MOST_TITLE_ROWS = 50 };
    int best = -1, best_matches = 0, fullest = 0;
    count = count < MOST_TITLE_ROWS ? count : MOST_TITLE_ROWS;
    for (int row = 0; row < count; row++)
        fullest = filled_cells(&rows[row]) > fullest ? filled_cells(&rows[row]) : fullest;
    for (int row = 0; row < count; row++) {
        int matches = 0;
        for (int column = 0; column < rows[row].count; column++)
            for (const char *const *name = expected; name && *name; name++)
                matches += kit_same_heading(rows[row].cells[column], *name);
        if (2 * filled_cells(&rows[row]) > fullest && (best < 0 || matches > best_matches)) {
            best = row;
            best_matches = matches;
        }
    }
    return best < 0 ? 0 : best;
}

static bool is_remark_or_header(const kit_row *row, const kit_row *header)
{
    bool same = row->count == header->count;
    for (int column = 0; same && column < row->count; column++)
        same = strcmp(row->cells[column], header->cells[column]) == 0;
    /* "#12" may be a row's name, and its last cells may be empty. */
    const char *first = row->cells[0];
    return same || (first[0] == '#' && (row->count == 1 || first[1] == ' ') && row->count < header->count &&
                    !kit_is_missing(first));
}

static void keep_data_rows(kit_job *job, kit_table *table, const kit_row *rows, int count)
{
    const int columns = table->header.count;
    for (const kit_row *row = rows; row && row < rows + count && kit_ok(job); row++) {
        if (is_remark_or_header(row, &table->header))
            continue;
        if (row->count > columns)
            kit_fail(job,
                     "%s, row %d: it has %d cells, and the header in row %d has %d. Put quotes round a cell "
                     "that holds a \"%c\"",
                     table->path, row->number, row->count, table->header.number, columns, table->separator);
        for (int column = 0; !table->continues && column < row->count && column < columns; column++) {
            table->habits[column] |= kit_habits_of(row->cells[column]);
            table->habits[columns] |= table->habits[column];
        }
        table->rows[table->row_count++] = *row;
    }
}

const kit_table *kit_read_table(kit_job *job, const char *path, const char *const *expected)
{
    const text raw = read_bytes(job, path, KIT_MAX_TABLE_BYTES);
    return kit_table_from_bytes(job, path, raw.bytes, raw.size, expected);
}

const kit_table *kit_table_from_bytes(kit_job *job, const char *path, const char *bytes, size_t size,
                                      const char *const *expected)
{
    const char *contents = as_text(job, path, (text){(char *)bytes, size});
    if (!contents)
        return NULL;
    if (other_format(contents))
        return kit_fail(job, "%s is %s, not a table: give CSV with a row of headings", path,
                        other_format(contents)),
               NULL;
    const text all = {(char *)contents, strlen(contents)};
    const parse counted = count_rows(all, true);
    if (counted.malformed) {
        kit_fail(job, "%s, row %d: a quote is never closed", path, counted.number + 1);
        return NULL;
    }
    if (counted.row_count == 0) {
        kit_fail(job, "%s is empty", path);
        return NULL;
    }
    const parse p = take_rows(job, all, counted, 0);
    const int header = find_header(p.rows, p.row_count, expected);
    kit_table *table = kit_alloc(job, 1, sizeof *table);
    *table = (kit_table){kit_format(job, "%s", path), p.separator, p.rows[header], .rows = p.rows};
    if (table->header.count > KIT_MAX_TABLE_COLUMNS) {
        kit_fail(job, "%s has more than the limit of %d columns", path, KIT_MAX_TABLE_COLUMNS);
        return NULL;
    }
    table->habits = kit_alloc(job, (size_t)table->header.count + 1, sizeof *table->habits);
    keep_data_rows(job, table, p.rows + header + 1, p.row_count - header - 1);
    if (table->row_count == 0)
        kit_fail(job, "%s has no rows under its header in row %d", path, table->header.number);
    return kit_ok(job) ? table : NULL;
}

const kit_table *kit_table_continued(kit_job *job, const kit_table *head, const char *bytes, size_t size,
                                     int rows_before)
{
    const char *contents = as_text(job, head->path, (text){(char *)bytes, size});
    if (!contents)
        return NULL;
    const text all = {(char *)contents, strlen(contents)};
    parse counted = {head->separator, .number = rows_before};
    run_parser(all, &counted);
    if (counted.malformed) {
        kit_fail(job, "%s, row %d: a quote is never closed", head->path, counted.number + 1);
        return NULL;
    }
    const parse p = take_rows(job, all, counted, rows_before);
    kit_table *table = kit_alloc(job, 1, sizeof *table);
    *table = (kit_table){head->path, head->separator, head->header, p.rows, 0, head->habits, true};
    keep_data_rows(job, table, p.rows, p.row_count);
    return kit_ok(job) ? table : NULL;
}

int kit_find_column(kit_job *job, const kit_table *table, const char *name)
{
    int found = -1;
    for (int exact = 1; exact >= 0 && found < 0; exact--)
        for (int column = 0; column < table->header.count; column++) {
            const char *heading = table->header.cells[column];
            if (exact ? strcmp(heading, name) != 0 : !kit_same_heading(heading, name))
                continue;
            if (found >= 0)
                kit_fail(job, "%s: columns %d and %d are both named %s", table->path, found + 1, column + 1,
                         name);
            found = column;
        }
    return found;
}

const char *kit_cell(const kit_table *table, int row, int column)
{
    return column >= 0 && column < table->rows[row].count ? table->rows[row].cells[column] : "";
}

bool kit_refuse_cell(kit_job *job, const kit_table *table, int row, int column, const char *problem)
{
    return kit_fail(job, "%s, row %d, column %s: \"%.200s\" %s", table->path, table->rows[row].number,
                    table->header.cells[column], kit_cell(table, row, column), problem);
}

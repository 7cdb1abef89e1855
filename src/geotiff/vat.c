/* ArcGIS's value attribute table: a dBase file, whose records are text in fields of fixed width. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "flow/flow.h"
#include "geotiff/labels.h"
#include "geotiff/limits.h"

enum { HEADER_BYTES = 32, FIELD_BYTES = 32, NAME_BYTES = 11, END_OF_FIELDS = '\r', DELETED = '*' };
enum { ROW_COUNT_AT = 4, FIRST_ROW_AT = 8, ROW_BYTES_AT = 10 }; /* in the header */
enum { TYPE_AT = 11, WIDTH_AT = 16, DECIMALS_AT = 17 };         /* in a field */

static size_t number_at(const uint8_t *at, int bytes)
{
    return bytes ? at[0] | number_at(at + 1, bytes - 1) << 8 : 0;
}

static bool is_utf8(const uint8_t *text, size_t length)
{
    size_t owed = 0;
    for (size_t i = 0; i < length; i++) {
        if (((text[i] & 0xc0) == 0x80) != (owed > 0))
            return false;
        owed = owed ? owed - 1 : (size_t)(text[i] >= 0xc0) + (text[i] >= 0xe0) + (text[i] >= 0xf0);
    }
    return owed == 0;
}

/* Without its padding. What is not UTF-8 is taken for Latin-1. */
static const char *text_at(ta_flow *flow, const uint8_t *at, size_t length)
{
    length = strnlen((const char *)at, length);
    for (; length && *at == ' '; length--)
        at++;
    while (length && at[length - 1] == ' ')
        length--;
    const bool widens = !is_utf8(at, length);
    uint8_t *text = ta_flow_alloc(flow, length * (1 + widens) + 1, 1), *end = text;
    for (size_t i = 0; text && i < length; i++) {
        if (widens && at[i] >= 0x80)
            *end++ = 0xc0 | at[i] >> 6;
        *end++ = at[i] < ' ' ? ' ' : widens ? at[i] & (at[i] >= 0x80 ? 0xbf : 0xff) : at[i];
    }
    return (const char *)text;
}

static ta_column_usage usage_of(const ta_attribute_column *column)
{
    static const char *const names[] = {
        [TA_USAGE_CELL_COUNT] = "count", [TA_USAGE_VALUE] = "value", [TA_USAGE_RED] = "red",
        [TA_USAGE_GREEN] = "green",      [TA_USAGE_BLUE] = "blue",   [TA_USAGE_ALPHA] = "alpha"};
    if (column->type == TA_COLUMN_TEXT)
        return ta_same_word(column->name, "class_name") || ta_same_word(column->name, "classname")
                   ? TA_USAGE_NAME
                   : TA_USAGE_OTHER;
    for (ta_column_usage usage = TA_USAGE_OTHER; usage <= TA_USAGE_ALPHA; usage++)
        if (ta_same_word(names[usage], column->name))
            return usage;
    return TA_USAGE_OTHER;
}

ta_status ta_read_vat(ta_header *header, const char *bytes, size_t length, ta_error *err)
{
    const uint8_t *file = (const uint8_t *)bytes;
    if (length <= HEADER_BYTES)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is cut short");
    const size_t rows = number_at(file + ROW_COUNT_AT, 4), first_row = number_at(file + FIRST_ROW_AT, 2),
                 row_bytes = number_at(file + ROW_BYTES_AT, 2);
    if (first_row + (uint64_t)rows * row_bytes > length)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is cut short");
    size_t count = 0, width = 1;
    for (size_t at = HEADER_BYTES; at + FIELD_BYTES <= first_row && file[at] != END_OF_FIELDS;
         at += FIELD_BYTES) {
        width += file[at + WIDTH_AT];
        count++;
    }
    if (count == 0 || width > row_bytes)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is not a dBase table");
    if ((uint64_t)rows * (count + 1) > TA_MAX_XML_ELEMENTS / 2)
        return TA_FAIL(err, TA_ERR_LIMIT, "it passes the limit of %d values", TA_MAX_XML_ELEMENTS / 2);

    ta_flow *flow = header->flow;
    ta_attribute_column *columns = ta_flow_alloc(flow, count, sizeof *columns);
    TA_KEPT(columns, err);
    ta_attribute_table table = {sizeof table, (int)count, .columns = columns};
    for (size_t i = 0, offset = 1; i < count; i++) {
        const uint8_t *field = file + HEADER_BYTES + i * FIELD_BYTES;
        const char **values = ta_flow_alloc(flow, rows, sizeof *values);
        TA_KEPT(columns[i].values = values, err);
        TA_KEPT(columns[i].name = text_at(flow, field, NAME_BYTES), err);
        const bool is_whole = field[TYPE_AT] == 'N' && !field[DECIMALS_AT];
        const bool is_number = field[TYPE_AT] == 'N' || field[TYPE_AT] == 'F';
        columns[i].type = is_whole ? TA_COLUMN_INTEGER : is_number ? TA_COLUMN_REAL : TA_COLUMN_TEXT;
        table.row_count = 0;
        for (const uint8_t *row = file + first_row; row < file + first_row + rows * row_bytes;
             row += row_bytes) {
            if (*row == DELETED)
                continue;
            TA_KEPT(values[table.row_count] = text_at(flow, row + offset, field[WIDTH_AT]), err);
            /* GDAL's integers have 32 bits. */
            if (is_whole && fabs(ta_strtod(values[table.row_count], NULL)) > INT32_MAX)
                columns[i].type = TA_COLUMN_REAL;
            table.row_count++;
        }
        columns[i].usage = usage_of(&columns[i]);
        offset += field[WIDTH_AT];
    }
    TA_KEPT(header->bands->attributes = ta_flow_copy(flow, &table, 1, sizeof table), err);
    return TA_OK;
}

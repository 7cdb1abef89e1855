#include "cmdkit/csv_writer.h"

#include <math.h>
#include <string.h>

#include <csv.h>

#include "base/text.h"
#include "cmdkit/text.h"

void kit_csv_plain(kit_csv *csv, const char *text)
{
    if (csv->in_row)
        fputc(',', csv->stream);
    fputs(text, csv->stream);
    csv->in_row = true;
}

static bool looks_like_formula(const char *text)
{
    const char first = text[strspn(text, " \t\n")];
    return first && strchr("=+-@", first);
}

const char *kit_csv_unguarded(const char *cell)
{
    return cell + (*cell == '\'' && looks_like_formula(cell + 1));
}

const char *kit_csv_cell(kit_job *job, const char *text)
{
    const char *cell = kit_printable(job, text ? text : "");
    if (looks_like_formula(cell))
        cell = kit_format(job, "'%s", cell);
    /* Some spreadsheets split at semicolons and tabs too. */
    if (!strpbrk(cell, ",;\"\t\n "))
        return cell;
    const size_t length = strlen(cell), most = 2 * length + 2;
    char *quoted = kit_alloc(job, most + 1, 1);
    csv_write(quoted, most, cell, length);
    return quoted;
}

void kit_csv_text(kit_csv *csv, const char *text)
{
    kit_csv_plain(csv, kit_csv_cell(csv->job, text));
}

static bool is_signed_number(const char *text)
{
    const char *end = text + 1 + strspn(text + 1, "0123456789.,");
    if (end > text + 1 && (*end == 'e' || *end == 'E') && end[1])
        end += 2 + strspn(end + 2, "0123456789");
    return (*text == '-' || *text == '+') && !*end;
}

void kit_csv_copy(kit_csv *csv, const char *text)
{
    const char *cell = kit_is_printable(text) ? text : kit_printable(csv->job, text);
    const bool guards = looks_like_formula(cell) && !is_signed_number(cell),
               quotes = strpbrk(cell, ",;\"\t\n ") != NULL;
    kit_csv_plain(csv, quotes ? "\"" : "");
    fputs(guards ? "'" : "", csv->stream);
    for (const char *quote; (quote = strchr(cell, '"')); cell = quote + 1)
        fprintf(csv->stream, "%.*s\"\"", (int)(quote - cell), cell);
    fputs(cell, csv->stream);
    fputs(quotes ? "\"" : "", csv->stream);
}

/*
 * The text of ta_double_text() for a number of up to 15 digits and 6 decimals, as coordinates and cells
 * mostly are, at a tenth of the cost. It ends at `end`. NULL for any other.
 */
static const char *short_decimal(double value, char *end)
{
    const double millionths = rint(fabs(value) * 1e6);
    if (!(millionths >= 100 && millionths < 1e15 && millionths / 1e6 == fabs(value)))
        return NULL;
    uint64_t digits = (uint64_t)millionths;
    int decimals = 6;
    for (; decimals > 0 && digits % 10 == 0; decimals--)
        digits /= 10;
    for (*end = '\0'; digits > 0 || decimals >= 0; digits /= 10) {
        *--end = (char)('0' + digits % 10);
        if (--decimals == 0)
            *--end = '.';
    }
    if (value < 0)
        *--end = '-';
    return end;
}

void kit_csv_number(kit_csv *csv, double value)
{
    char room[24];
    const char *text = isnan(value) ? "" : short_decimal(value, room + sizeof room - 1);
    kit_csv_plain(csv, text ? text : ta_double_text(value).text);
}

void kit_csv_end_row(kit_csv *csv)
{
    fputc('\n', csv->stream);
    csv->in_row = false;
}

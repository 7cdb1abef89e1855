#include "cli/weights.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmdkit/table.h"
#include "cmdkit/text.h"

enum { MOST_WEIGHTS = TA_MAX_KERNEL_SIDE * TA_MAX_KERNEL_SIDE, MOST_BYTES = 64 * MOST_WEIGHTS };

static const char between[] = " \t\r\n,;[]";

static double read_weight(kit_job *job, const char *word, size_t length)
{
    const bool quoted = length > 2 && word[0] == '"' && word[length - 1] == '"';
    const bool typeset_minus = strncmp(word + quoted, "\u2212", strlen("\u2212")) == 0;
    const char *start = word + quoted + (typeset_minus ? strlen("\u2212") : 0);
    char *end;
    double weight = strtod(start, &end) * (typeset_minus ? -1 : 1);
    const bool has_digits = end > start;
    if (has_digits && *end == '/')
        weight /= strtod(end + 1, &end);
    if (!has_digits || end != word + length - quoted || !isfinite(weight))
        kit_wrong(job, "--kernel: \"%.*s\" is not a number", length < 40 ? (int)length : 40, word);
    return weight;
}

static int count_of(const char *text, size_t length, const char *set)
{
    int count = 0;
    for (size_t i = 0; i < length; i++)
        count += strchr(set, text[i]) != NULL;
    return count;
}

/* The empty cells that start the line on which the separators at `text` end. */
static int indent_after(const char *text)
{
    int cells = 0;
    for (; *text && strchr(between, *text); text++)
        cells = strchr("\r\n", *text) ? 0 : cells + (strchr(",;\t", *text) != NULL);
    return cells;
}

void cli_parse_weights(kit_job *job, const char *text, ta_focal_options *options)
{
    const int indent = indent_after(text), brackets = count_of(text, strspn(text, between), "[");
    text += strspn(text, between);
    const char *next_line = text + strcspn(text, "\r\n");
    const bool has_lines = next_line[strspn(next_line, between)];
    /* numpy wraps long rows, so where each has brackets a line's end means nothing. */
    const char *row_ends = brackets > 1 ? "]" : has_lines ? "\r\n]" : "\r\n];";
    double *weights = kit_alloc(job, MOST_WEIGHTS, sizeof *weights);
    int count = 0, cols = 0, rows = 0;
    bool saw_comma = false, saw_other = false;
    while (*text && kit_ok(job)) {
        if (count == MOST_WEIGHTS) {
            kit_wrong(job, "--kernel is past the limit of %d weights a side", TA_MAX_KERNEL_SIDE);
            return;
        }
        const size_t length = strcspn(text, between), gap = strspn(text + length, between);
        weights[count++] = read_weight(job, text, length);
        text += length;
        if (!text[gap] || count_of(text, gap, row_ends)) {
            cols = rows ? cols : count;
            if (has_lines && !brackets && text[gap] && indent_after(text) != indent)
                kit_wrong(job, "--kernel: row %d starts with an empty cell; write 0 there",
                          indent_after(text) > indent ? rows + 2 : 1);
            if (count != ++rows * cols)
                kit_wrong(job, "--kernel is ragged: row 1 has %s, and row %d has %d",
                          kit_plural(job, cols, "weight"), rows, count - (rows - 1) * cols);
        } else if (count_of(text, gap, ",;") > 1) {
            kit_wrong(job, "--kernel: row %d has an empty cell; write 0 there", rows + 1);
        } else if (count_of(text, gap, ",")) {
            saw_comma = true;
        } else {
            saw_other = true;
        }
        if (saw_comma && saw_other)
            kit_wrong(job, "--kernel has commas and other separators in its rows: use one kind, and write "
                           "decimals with a point");
        text += gap;
    }
    if (count == 0)
        kit_wrong(job, "--kernel has no weights: write them as '1,2,1; 2,4,2; 1,2,1'");
    options->kernel = weights;
    options->kernel_cols = cols;
    options->kernel_rows = rows;
}

/* Files */

/* Comments, as numpy's savetxt() writes them, and Excel's line that names the separator. */
static char *without_remarks(kit_job *job, const char *text)
{
    char *kept = kit_alloc(job, strlen(text) + 1, 1), *end = kept;
    if (strncmp(text, "sep=", strlen("sep=")) == 0)
        text += strcspn(text, "\r\n");
    while (*text) {
        /* A spreadsheet's #N/A is no comment. */
        if (*text == '#' && !isupper((unsigned char)text[1]))
            text += strcspn(text, "\r\n");
        else
            *end++ = *text++;
    }
    return kept;
}

/* Whether semicolons or tabs part all the cells of a line, with any comma a decimal mark. */
static bool is_spreadsheet_row(const char *line)
{
    const size_t length = strcspn(line, "\r\n");
    int cells = 0;
    for (const char *cell = line; cell < line + length; cell++) {
        cell += strspn(cell, " ");
        const size_t size = strcspn(cell, ";\t\r\n "), whole = strcspn(cell, ",;\t\r\n ");
        /* 1,250 could have a thousands mark, and 0,250 could not. */
        const bool could_be_thousands = size == whole + 4 && whole > 0 && strtol(cell, NULL, 10) != 0;
        if (whole < size && (count_of(cell, size, ",.") > 1 || whole == 0 || could_be_thousands ||
                             !isdigit((unsigned char)cell[whole + 1])))
            return false;
        cells += size > 0;
        cell += size + strspn(cell + size, " ");
        if (!strchr(";\t\r\n", *cell))
            return false;
    }
    return cells != 1;
}

/* Spreadsheets part cells by semicolons where the comma is the decimal mark, so these end no rows. */
static void respell_spreadsheet(char *text)
{
    if (strpbrk(text, "[]"))
        return;
    for (const char *line = text; *line; line += strcspn(line, "\r\n"), line += strspn(line, "\r\n"))
        if (!is_spreadsheet_row(line))
            return;
    for (char *at = text; *at; at++)
        *at = (char)(*at == ',' ? '.' : *at == ';' ? ',' : *at);
}

void cli_parse_weights_file(kit_job *job, const char *text, ta_focal_options *options)
{
    char *plain = without_remarks(job, text);
    respell_spreadsheet(plain);
    cli_parse_weights(job, plain, options);
}

void cli_read_weights(kit_job *job, const char *given, ta_focal_options *options)
{
    if (access(given, F_OK) == 0) {
        const char *text = kit_read_text(job, given, MOST_BYTES);
        if (text)
            cli_parse_weights_file(job, text, options);
    } else if (*given && !strpbrk(given, between) && given[strspn(given, "0123456789.-")]) {
        kit_fail(job, "cannot read the kernel %s: %s", given, strerror(errno));
    } else {
        cli_parse_weights(job, given, options);
    }
}

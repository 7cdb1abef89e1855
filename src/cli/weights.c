#include "cli/weights.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    text += strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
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
        } else {
            *(count_of(text, gap, ",") ? &saw_comma : &saw_other) = true;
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

void cli_read_weights(kit_job *job, const char *given, ta_focal_options *options)
{
    FILE *file = fopen(given, "rb");
    if (!file && *given && !strpbrk(given, between) && given[strspn(given, "0123456789.-")]) {
        kit_fail(job, "cannot read the kernel %s: %s", given, strerror(errno));
    } else if (!file) {
        cli_parse_weights(job, given, options);
    } else {
        char *text = kit_alloc(job, MOST_BYTES + 1, 1);
        const size_t size = fread(text, 1, MOST_BYTES, file);
        if (ferror(file) || size == MOST_BYTES || strlen(text) != size)
            kit_fail(job, "cannot read the kernel %s as plain text of less than %s", given,
                     kit_bytes_text(job, MOST_BYTES));
        fclose(file);
        cli_parse_weights(job, text, options);
    }
}

#include "cli/interpolate_classes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cmdkit/text.h"

static const char *next_that_counts(const char *name)
{
    name += strspn(name, " \t\r\n_");
    return name + (strcmp(name, ".") == 0);
}

/* 0 for names that differ only as a slip in typing would make them. */
static int by_likeness(const char *a, const char *b)
{
    for (;; a++, b++) {
        a = next_that_counts(a);
        b = next_that_counts(b);
        const int order = strncasecmp(a, b, 1);
        if (order || !*a)
            return order;
    }
}

static int by_name(const void *left, const void *right)
{
    const char *a = ((const cli_label *)left)->name, *b = ((const cli_label *)right)->name;
    const int order = by_likeness(a, b);
    return order ? order : strcmp(a, b);
}

static void add_label(kit_job *job, cli_classes *classes, const char *name, double code)
{
    if (!name || kit_is_missing(name))
        return;
    classes->labels = kit_with_room(job, classes->labels, classes->count, sizeof(cli_label));
    classes->labels[classes->count++] = (cli_label){name, code};
}

/* A name that stands for two codes gets NaN. */
static void sort_labels(cli_classes *classes)
{
    if (classes->count == 0)
        return;
    cli_label *labels = classes->labels;
    qsort(labels, (size_t)classes->count, sizeof *labels, by_name);
    int last = 0;
    for (int i = 1; i < classes->count; i++)
        if (by_name(&labels[i], &labels[last]) != 0)
            labels[++last] = labels[i];
        else if (labels[i].code != labels[last].code)
            labels[last].code = NAN;
    classes->count = last + 1;
}

static const ta_attribute_column *column_for(const ta_attribute_table *table, ta_column_usage usage)
{
    for (int i = 0; table && i < table->column_count; i++)
        if (table->columns[i].usage == usage)
            return &table->columns[i];
    return NULL;
}

static cli_classes classes_of_raster(kit_job *job, const ta_band_info *band)
{
    cli_classes classes = {0};
    for (int code = 0; code < band->category_count; code++)
        add_label(job, &classes, band->categories[code], code);
    const ta_attribute_column *names = column_for(band->attributes, TA_USAGE_NAME),
                              *codes = column_for(band->attributes, TA_USAGE_VALUE);
    for (int row = 0; names && codes && row < band->attributes->row_count; row++)
        add_label(job, &classes, names->values[row], strtod(codes->values[row], NULL));
    sort_labels(&classes);
    return classes;
}

static bool has_text(const kit_job *job, const kit_table *table, int column)
{
    kit_job trial = {.program = job->program};
    for (int row = 0; row < table->row_count && kit_ok(&trial); row++)
        kit_cell_number(&trial, table, row, column);
    const bool found = !kit_ok(&trial);
    kit_free(&trial);
    return found;
}

static const char *names_of(kit_job *job, const cli_classes *classes)
{
    enum { MOST_NAMED = 30 };
    const char *names = NULL;
    for (int i = 0; i < classes->count && i < MOST_NAMED; i++)
        names = kit_join(job, names, ", ", kit_format(job, "%.40s", classes->labels[i].name));
    if (!names)
        return "";
    return classes->count > MOST_NAMED ? kit_format(job, "%s ...", names) : names;
}

cli_classes cli_find_classes(kit_job *job, const kit_table *table, int column, const ta_layer *raster)
{
    if (raster)
        return classes_of_raster(job, ta_layer_band(raster, 0));
    cli_classes classes = {.made_up = has_text(job, table, column)};
    if (!classes.made_up)
        return classes;
    for (int row = 0; row < table->row_count; row++)
        add_label(job, &classes, kit_cell(table, row, column), 0);
    sort_labels(&classes);
    const char *heading = table->header.cells[column];
    kit_notice(job, "%s has %d class%s: %s", heading, classes.count, classes.count == 1 ? "" : "es",
               names_of(job, &classes));
    for (int i = 0; i < classes.count; i++) {
        classes.labels[i].code = i;
        if (i > 0 && by_likeness(classes.labels[i - 1].name, classes.labels[i].name) == 0)
            kit_warn(
                job,
                "%s: \"%.40s\" and \"%.40s\" are taken for two classes: if they are one, spell them alike",
                heading, classes.labels[i - 1].name, classes.labels[i].name);
    }
    return classes;
}

static double read_amount(kit_job *job, const kit_table *table, int row, int column)
{
    const double number = kit_cell_number(job, table, row, column);
    if (number == -9999)
        kit_refuse_cell(job, table, row, column, "is a mark for NoData: leave the cell empty, or write NA");
    return number;
}

static double read_class(kit_job *job, const kit_table *table, int row, int column,
                         const cli_classes *classes)
{
    const cli_label wanted = {.name = kit_cell(table, row, column)};
    const cli_label *label =
        classes->count ? bsearch(&wanted, classes->labels, (size_t)classes->count, sizeof wanted, by_name)
                       : NULL;
    if (label && isnan(label->code))
        kit_refuse_cell(job, table, row, column, "names several of the raster's classes: write its code");
    if (label)
        return label->code;
    if (classes->made_up)
        return kit_is_missing(wanted.name) ? NAN : CLI_UNKNOWN_CLASS;
    const double code = read_amount(job, table, row, column);
    if (!kit_ok(job) && isnan(code))
        kit_hint(job, TA_ERR_IO,
                 classes->count
                     ? kit_format(job, "Nor is it one of the raster's classes: %s", names_of(job, classes))
                     : "Classes may be text in the samples' table if their raster has names for its "
                       "codes, or if no raster is given: write the codes, or a bare NAME.");
    return code;
}

double *cli_read_column(kit_job *job, const kit_table *table, int column, const cli_classes *classes)
{
    double *numbers = kit_alloc(job, (size_t)table->row_count, sizeof *numbers);
    for (int row = 0; row < table->row_count && kit_ok(job); row++)
        numbers[row] =
            classes ? read_class(job, table, row, column, classes) : read_amount(job, table, row, column);
    return numbers;
}

/* A covariate's column, whose classes may be written as text. */
#ifndef CLI_INTERPOLATE_CLASSES_H
#define CLI_INTERPOLATE_CLASSES_H

#include <tilealg/layer.h>

#include "cmdkit/table.h"

/* The code of a name that no sample has. */
#define CLI_UNKNOWN_CLASS (-0.5)

typedef struct {
    const char *name;
    double code;
} cli_label;

typedef struct {
    cli_label *labels; /* by name */
    int count;
    bool made_up; /* the codes are not a raster's, so a number in the column is a name too */
} cli_classes;

/* The names that the raster has for its codes, or with no raster those in the column, if it has any text. */
cli_classes cli_find_classes(kit_job *job, const kit_table *table, int column, const ta_layer *raster);

/* A number for each row, with NaN for a missing one. `classes` is NULL for a column of amounts. */
double *cli_read_column(kit_job *job, const kit_table *table, int column, const cli_classes *classes);

#endif

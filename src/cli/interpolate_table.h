/* The tables of `tilealg interpolate`: points read from them, and results written to them. */
#ifndef CLI_INTERPOLATE_TABLE_H
#define CLI_INTERPOLATE_TABLE_H

#include <tilealg/interpolate.h>
#include <tilealg/vector.h>

#include "cmdkit/file.h"
#include "cmdkit/table.h"

/* --x, --y and --samples-crs. */
extern const kit_group cli_place_options;

/* What a call's tables are read against. */
typedef struct {
    int count;
    const char **names;
    ta_layer **layers;       /* NULL for a covariate that only the tables have */
    const ta_grid *grid;     /* of the first raster or --like, where the points should lie; may be NULL */
    const ta_crs *usual_crs; /* of the tables' coordinates, unless they are said or seen to be in another */
    const ta_crs *map_crs;   /* NULL: the table's */
} cli_covariates;

typedef struct {
    const kit_table *table;
    int id_column;        /* -1 for none */
    const double *x, *y;  /* as the table has them */
    bool in_degrees;      /* by their headings and sizes */
    ta_points points;     /* in the map's CRS */
    const double *values; /* NULL if none were asked for */
} cli_survey;

/* After a call that may have run the flow, and has left any failure in it. */
static inline void cli_clear_progress(kit_job *job)
{
    kit_end_run(job, TA_OK, NULL);
}

/* A point for each row. Rows that cannot be used are named in a notice. `value` is a column's name; for a
 * table of places to estimate it is NULL, and `samples` is not. */
bool cli_read_survey(kit_job *job, const char *path, const char *value, const cli_covariates *covariates,
                     const cli_survey *samples, cli_survey *survey);

/* A point or an empty feature for each row of such a table. They have no CRS if they are in the rasters'. */
const ta_features *cli_read_places(kit_job *job, const char *path, const kit_table **out);

/* Of its points, in the map's CRS. */
ta_bounds cli_survey_bounds(const cli_survey *survey);
/* At most 0 if they meet. Where both may be in degrees, it is the shorter way round the globe. */
double cli_gap_between(ta_bounds a, ta_bounds b);

/* Each row's number, id and place, then `columns`. To standard output if the file has no path. */
bool cli_write_survey(kit_job *job, kit_file file, const cli_survey *survey, const char *const *headings,
                      const double *const *columns, int count);

#endif

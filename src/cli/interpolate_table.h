/* Reading points from the tables of `tilealg interpolate` and `tilealg sample`. */
#ifndef CLI_INTERPOLATE_TABLE_H
#define CLI_INTERPOLATE_TABLE_H

#include <math.h>

#include <tilealg/interpolate.h>
#include <tilealg/vector.h>

#include "cli/interpolate_classes.h"
#include "cli/omissions.h"
#include "cmdkit/table_pieces.h"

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
    const bool *is_class;
    bool are_used; /* by the method, and not only to leave places out */
} cli_covariates;

typedef struct {
    const kit_table *table;
    int id_column;    /* -1 for none */
    ta_points given;  /* as the table has them */
    ta_points points; /* in the map's CRS */
    const double *values;
    const cli_classes **classes; /* of each covariate; NULL for one of amounts */
} cli_survey;

/* A table of places, of any length. */
typedef struct {
    const kit_pieces *pieces;
    int axes[2], id_column;
    const ta_crs *crs;
} cli_places;

/* After a call that may have run the flow, and has left any failure in it. */
static inline void cli_clear_progress(kit_job *job)
{
    kit_end_run(job, TA_OK, NULL);
}

/* A sample for each row. Rows that cannot be used are named in a notice. `value` is a column's name. */
bool cli_read_survey(kit_job *job, const char *path, const char *value, const cli_covariates *covariates,
                     cli_survey *survey);
/* Places to estimate. What only the whole table can show is checked here only if it is one piece. */
bool cli_open_places(kit_job *job, const char *path, size_t piece_bytes, const cli_covariates *covariates,
                     const cli_survey *samples, cli_places *places);
/* A point or an empty feature for each row of such a table. They have no CRS if they are in the rasters'. */
const ta_features *cli_read_places(kit_job *job, const char *path, const kit_pieces **out);

ta_points cli_read_axes(kit_job *job, const kit_table *table, const int axes[2]);
/* -1 if the covariate is to be read from its raster. */
int cli_covariate_column(kit_job *job, const kit_table *table, const cli_covariates *covariates,
                         int covariate);

/* Where points lie */

#define CLI_NO_BOUNDS ((ta_bounds){INFINITY, INFINITY, -INFINITY, -INFINITY})
ta_bounds cli_bounds_round(ta_bounds a, ta_bounds b);
/* Of those that have a place. */
ta_bounds cli_bounds_of(const ta_points *points);
/* At most 0 if they meet. Where both may be in degrees, it is the shorter way round the globe. */
double cli_gap_between(ta_bounds a, ta_bounds b);
/* Fails unless some point has a place, and they meet the grid, which may be NULL. */
bool cli_check_places(kit_job *job, const kit_table *table, const int axes[2], const ta_points *points,
                      const ta_grid *grid);
bool cli_refuse_outside(kit_job *job, const kit_table *table, const int axes[2], const ta_points *points,
                        const ta_grid *grid);

#endif

/* Brings values and zones together for a table, and warns of the columns that may be wrong. */
#include "base/error.h"
#include "catalog/series.h"
#include "frontend/columns.h"
#include "layer/layer.h"

typedef struct {
    ta_flow *flow;
    ta_zonal_request asked;
    ta_grid_options grid;
    const ta_zonal_table *table;
} tabulation;

static tabulation *read_request(ta_flow *flow, const ta_zonal_request *request)
{
    tabulation *job = ta_flow_ok(flow) ? ta_flow_alloc(flow, 1, sizeof *job) : NULL;
    ta_error err;
    if (!job || !ta_flow_accept(flow, TA_READ_SIZED(ta_zonal_request, &job->asked, request, &err), &err) ||
        !ta_flow_accept(flow, TA_READ_SIZED(ta_grid_options, &job->grid, job->asked.grid, &err), &err))
        return NULL;
    if (!job->asked.columns || (job->asked.polygons && job->asked.raster))
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "a table needs columns, and at most one kind of zones");
    job->flow = flow;
    job->grid.size = sizeof job->grid;
    return job;
}

static ta_layer *clipped(const tabulation *job, ta_layer *layer)
{
    return job->grid.clip ? ta_layer_clip(layer, job->grid.clip, NULL) : layer;
}

static const ta_zonal_table *summarise(const tabulation *job, ta_layer *values)
{
    ta_layer *raster = job->asked.raster;
    const ta_grid *grid = ta_layers_grid((ta_layer *[]){values, raster}, raster ? 2 : 1, &job->grid);
    if (!grid)
        return NULL;
    if (ta_grid_has_transform(grid) &&
        fabs(grid->transform[1] / ta_layer_grid(values)->transform[1] - 1) > 1e-6)
        ta_flow_notice(job->flow, "the values are resampled, and counted on %s", ta_grid_describe(grid).text);
    values = clipped(job, ta_layer_regrid_with(values, grid, &job->grid));
    if (job->asked.polygons)
        return ta_layer_zonal_polygons(values, job->asked.polygons, job->asked.options);
    /* What is clipped away is in no zone, so that it doesn't count as NoData. */
    ta_layer *ids = raster || !job->grid.clip
                        ? clipped(job, ta_layer_regrid(raster, grid, TA_RESAMPLE_NEAREST))
                        : ta_layer_burn(job->flow, job->grid.clip, grid,
                                        TA_OPTIONS(ta_burn_options, .nodata_outside = true));
    return ta_layer_zonal(values, ids, job->asked.options);
}

/* How many cells of `b` one of `a` holds. NaN if their CRSs differ. */
static double cell_ratio(const ta_grid *a, const ta_grid *b)
{
    const double *p = a->transform, *q = b->transform;
    return ta_crs_equal(a->crs, b->crs) ? fabs((p[1] * p[5] - p[2] * p[4]) / (q[1] * q[5] - q[2] * q[4]))
                                        : NAN;
}

static bool has_same_cell_size(const ta_grid *a, const ta_grid *b)
{
    return ta_grid_equal(a, b) || fabs(cell_ratio(a, b) - 1) <= 1e-6;
}

/*
 * Whether a formula repeats or drops cells of its measurements: of all, or with `any` of one. One is also
 * enough if it is unlike a sensor's other bands, which share a CRS and have cells at most twice as wide.
 */
static bool changes_cells(const ta_series *series, const ta_zonal_table *table, bool any)
{
    const bool dated = ta_series_is_dated(series);
    for (int i = 0; i < ta_series_count(series); i++) {
        const ta_series_scene *scene = ta_series_at(series, i);
        const ta_grid *grid = ta_layer_grid(table->layers[dated ? scene->by_day : scene->merged]);
        int used = 0, changed = 0;
        for (int k = 0; k < ta_inputs_count(scene->inputs); k++) {
            const ta_layer *layer = ta_inputs_at(scene->inputs, k)->layer;
            if (!ta_expr_uses_input(scene->expr, k) || ta_layer_band(layer, 0)->quality ||
                ta_inputs_at(scene->inputs, k)->features)
                continue;
            used++;
            if (has_same_cell_size(ta_layer_grid(layer), grid))
                continue;
            changed++;
            if (!(cell_ratio(ta_layer_grid(layer), grid) < 4.01) &&
                ta_layer_band(layer, 0)->meaning != TA_MEANS_CLASSES)
                return true;
        }
        if (changed > 0 && (any || changed == used))
            return true;
    }
    return false;
}

static void warn_of_areas(ta_flow *flow, const ta_grid *grid)
{
    if (grid->control_point_count > 0)
        ta_flow_warn(flow, "the raster is placed only by control points, so its areas are not known: apply "
                           "them first, with gdalwarp");
    else if (!ta_grid_has_transform(grid))
        ta_flow_warn(flow, "the raster has no transform, so areas take each cell for a square metre: give it "
                           "a world file or, if it has RPCs, apply them with gdalwarp");
    else if (!grid->crs)
        ta_flow_warn(flow, "there is no CRS, so areas take the grid's unit for a metre: add --input-crs");
}

static void warn_if_empty(ta_flow *flow, void *user)
{
    const tabulation *job = user;
    if (job->table->count == 0 && job->asked.polygons)
        ta_flow_warn(flow, "the table is empty, since %s has no polygons",
                     ta_features_get_info(job->asked.polygons)->name);
    else if (job->table->count == 0)
        ta_flow_warn(flow,
                     "the table is empty: no cell has both a zone and a value. Check that the two overlap, "
                     "and the NoData of each");
}

static const ta_zonal_table *reviewed(tabulation *job, bool is_resampled)
{
    if (ta_columns_measure(job->asked.columns, TA_MEASURE_AREA))
        warn_of_areas(job->flow, ta_layer_grid(job->table->layers[0]));
    if (is_resampled && job->grid.resampling != TA_RESAMPLE_SUM &&
        ta_columns_measure(job->asked.columns, TA_MEASURE_SUM))
        ta_flow_warn(job->flow,
                     "the sums are over resampled cells, and are not the input's totals: for counts add "
                     "--resample sum, or else leave sum out of --stats");
    return ta_flow_after_runs(job->flow, warn_if_empty, job) ? job->table : NULL;
}

const ta_zonal_table *ta_layer_tabulate(ta_layer *values, const ta_zonal_request *request)
{
    tabulation *job = read_request(ta_layer_flow(values), request);
    if (!job || !(job->table = summarise(job, values)))
        return NULL;
    return reviewed(job, !has_same_cell_size(ta_layer_grid(values), ta_layer_grid(job->table->layers[0])));
}

const ta_zonal_table *ta_series_tabulate(const ta_series *series, const ta_zonal_request *request)
{
    tabulation *job = series ? read_request(series->flow, request) : NULL;
    if (!job)
        return NULL;
    job->table = job->asked.polygons ? ta_series_zonal(series, job->asked.polygons, job->asked.options)
                                     : summarise(job, ta_series_table_layer(series));
    if (!job->table)
        return NULL;
    return reviewed(job, changes_cells(series, job->table, ta_columns_are_chosen(job->asked.columns)));
}

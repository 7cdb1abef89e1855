/* Slope, aspect and hillshade, by Horn's gradient. */
#include <tilealg/terrain.h>

#include "layer/buffer.h"
#include "layer/distortion.h"
#include "layer/place.h"
#include "layer/rounding.h"
#include "layer/unit.h"
#include "layer/unit_checks.h"

enum { STRIP_ROWS = 16 };

typedef struct {
    ta_terrain_op op;
    bool percent, on_map;
    double sun_east, sun_north, sun_up;
    double height_unit; /* in metres, with the z factor */
    ta_ground ground;
    const ta_output *output;
    const ta_grid *grid;
} terrain_state;

/* The rise to the east and to the north, for each of Horn's sums across (x) and down (y). */
typedef struct {
    ta_point east, north;
} gradient_map;

/*
 * `heights` is the top left neighbour of the run's first cell. With `shapes`, `map` gives the rise to the
 * next column and row. Returns how many results are undefined.
 */
typedef size_t terrain_fn(const terrain_state *state, const gradient_map *map, const ta_cell_shape *shapes,
                          const double *heights, size_t pitch, size_t length, double *results);

static inline double or_centre(double height, double centre)
{
    return height == height ? height : centre;
}

/*
 * atan2() in degrees, of sides that are not negative; NaN if both are 0. Unlike libm's it is vectorised, and
 * the same on every CPU. The polynomial meets atan(t) / t at 11 Chebyshev nodes of t * t, and is right to
 * 5e-16.
 */
static inline __attribute__((always_inline)) double degrees_of(double rise, double run)
{
    const bool flat = rise <= run * (M_SQRT2 - 1), steep = run < rise * (M_SQRT2 - 1);
    const double t = (flat ? rise : steep ? -run : rise - run) / (flat ? run : steep ? rise : rise + run);
    const double u = t * t, u2 = u * u, u4 = u2 * u2;
    const double low =
        -0.3333333333332843 + u * 0.19999999998853618 + u2 * (-0.14285714180856576 + u * 0.11111106175584769);
    const double middle = -0.09090772961650327 + u * 0.07689951902451446 +
                          u2 * (-0.0664022008540203 + u * 0.056882767804654844);
    const double high = -0.0434784293457331 + u * 0.021132810313338496;
    return (flat ? 0 : steep ? 90 : 45) + (t + t * u * (low + u4 * (middle + u4 * high))) * (180 / M_PI);
}

#define TA_TEMPLATE "layer/terrain.inc"
#include "base/each_cpu.h"

const char *ta_terrain_op_name(ta_terrain_op op)
{
    static const char *const names[] = {NULL, "slope", "aspect", "hillshade"};
    return (size_t)op < TA_COUNT_OF(names) ? names[op] : NULL;
}

static gradient_map map_of_row(const terrain_state *state, int row)
{
    if (state->ground.to_latitudes)
        return (gradient_map){{state->height_unit / 8, 0}, {0, state->height_unit / 8}};
    const double *t = state->ground.transform;
    const ta_point unit = ta_ground_unit(&state->ground, row);
    const double rise = state->height_unit / (8 * (t[1] * t[5] - t[2] * t[4]));
    return (gradient_map){{rise * t[5] / unit.x, -rise * t[4] / unit.x},
                          {-rise * t[2] / unit.y, rise * t[1] / unit.y}};
}

/*
 * Fills what lies past the grid's edge in the three rows round `row`, as gdaldem does: it extrapolates,
 * except that in the first and last rows it repeats the outer columns.
 */
static void extend_edges(const ta_grid *grid, const ta_tile *tile, ta_window inside, int row, double *heights)
{
    const ptrdiff_t pitch = inside.cols + 2;
    const bool first = row == 0, last = row == grid->rows - 1;
    for (double *line = heights; line < heights + 3 * pitch; line += pitch) {
        double *end = line + pitch - 1;
        const double left = first || last    ? line[1]
                            : grid->cols > 1 ? 2 * line[1] - line[2]
                                             : TA_NODATA,
                     right = first || last    ? end[-1]
                             : grid->cols > 1 ? 2 * end[-1] - end[-2]
                                              : TA_NODATA;
        *line = inside.col == 0 ? left : *line;
        *end = inside.col + inside.cols == tile->cols ? right : *end;
    }
    for (ptrdiff_t i = 0; first != last && i < pitch; i++)
        heights[i + (first ? 0 : 2 * pitch)] = 2 * heights[i + pitch] - heights[i + (first ? 2 * pitch : 0)];
}

static ta_status fill_tile(const terrain_state *state, const ta_tile *tile, ta_window window,
                           ta_kernel *kernel, double *heights, ta_shape_rows *ground, ta_error *err)
{
    const ta_window inside = ta_window_within(window, ta_window_held(tile, window, 1, state->grid));
    const ta_loader loader = ta_loader_for(&tile->bands[0].memory, kernel->options.raw);
    const size_t pitch = (size_t)window.cols + 2;
    terrain_fn *terrain_run = *TA_SELECT_PATH(loop);
    ta_storer storer;
    TA_TRY(ta_kernel_storer(kernel, 0, &storer, err));
    for (int row = 0; row < window.rows; row++) {
        const ta_window strip = {inside.col, inside.row + row, inside.cols,
                                 TA_MIN_OF(STRIP_ROWS, window.rows - row)};
        if (row % STRIP_ROWS == 0)
            ta_load_padded(tile, &loader, ta_window_grow(strip, 1), heights);
        double *three_rows = heights + (size_t)(row % STRIP_ROWS) * pitch, results[TA_RUN];
        extend_edges(state->grid, tile, inside, window.row + row, three_rows);
        const gradient_map map = map_of_row(state, window.row + row);
        const ta_cell_shape *shapes = ground ? ta_shapes_of_row(ground, row) : NULL;
        for (int col = 0; col < window.cols; col += TA_RUN) {
            const size_t length = ta_run_length(col, window.cols);
            kernel->counts.undefined += terrain_run(state, &map, shapes ? shapes + col : NULL,
                                                    three_rows + col, pitch, length, results);
            ta_show_run(state->output, 0, window.row + row, results, length);
            TA_TRY(ta_store(&storer, col, row, length, results, err));
        }
    }
    ta_counts_add(&kernel->counts, &storer.counts);
    return TA_OK;
}

static size_t strip_cells(int cols)
{
    return (STRIP_ROWS + 2) * ((size_t)cols + 2);
}

static size_t scratch_bytes(const terrain_state *state, int cols)
{
    return strip_cells(cols) * sizeof(double) + (state->ground.to_latitudes ? ta_shape_rows_bytes(cols) : 0);
}

static ta_status terrain_tile(const ta_tile *tile, const ta_place *place, void *user, ta_tile **out,
                              ta_error *err)
{
    const terrain_state *state = user;
    const ta_window window = place->window;
    if (!tile)
        return ta_output_nodata(state->output, window, out, err);
    ta_kernel kernel;
    TA_TRY(ta_kernel_begin(&kernel, &(ta_tile){.cols = window.cols, .rows = window.rows}, 1,
                           state->output->type, &state->output->options, out, err));
    double *heights = ta_alloc(scratch_bytes(state, window.cols), 1, err);
    ta_shape_rows ground = {0};
    if (heights && state->ground.to_latitudes)
        ground = ta_shape_rows_in(&state->ground, window, heights + strip_cells(window.cols));
    const ta_status status =
        heights ? fill_tile(state, tile, window, &kernel, heights, ground.cells ? &ground : NULL, err)
                : TA_ERR_MEMORY;
    free(heights);
    return ta_kernel_end(&kernel, status, out);
}

static ta_status read_options(terrain_state *state, const ta_terrain_options *options, ta_error *err)
{
    ta_terrain_options given;
    TA_TRY(TA_READ_SIZED(ta_terrain_options, &given, options, err));
    const double azimuth = given.has_azimuth ? given.azimuth : 315,
                 altitude = given.has_altitude ? given.altitude : 45;
    if (!ta_terrain_op_name(state->op))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "terrain operation %d is unknown", state->op);
    if (given.percent && state->op != TA_TERRAIN_SLOPE)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "only slope can be in percent");
    if ((given.has_azimuth || given.has_altitude) && state->op != TA_TERRAIN_HILLSHADE)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "only hillshade has an azimuth and an altitude");
    if (!(fabs(azimuth) <= 360 && altitude >= 0 && altitude <= 90))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "the sun's azimuth goes from -360 to 360 and its altitude from 0 to 90, not %g and %g",
                       azimuth, altitude);
    if (!isfinite(given.z_factor))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the z factor must be finite");
    state->percent = given.percent;
    state->on_map = given.on_map;
    state->height_unit = given.z_factor == 0 ? 1 : given.z_factor;
    state->sun_east = sin(azimuth * (M_PI / 180)) * cos(altitude * (M_PI / 180));
    state->sun_north = cos(azimuth * (M_PI / 180)) * cos(altitude * (M_PI / 180));
    state->sun_up = sin(altitude * (M_PI / 180));
    return TA_OK;
}

/* Takes `height_unit` from the z factor alone to metres. */
static void find_height_unit(terrain_state *state, const ta_layer *heights)
{
    const char *origin = ta_layer_origin(heights), *unit = heights->bands->unit;
    if (!heights->grid.crs || !ta_grid_has_transform(&heights->grid)) {
        ta_flow_warn(
            heights->flow,
            ta_grid_has_transform(&heights->grid)
                ? "%s has no CRS, so its cells are taken to be in the unit of its heights: give it one "
                  "(--input-crs)"
                : "%s has no transform, so its cells are taken to be 1 wide, in the unit of its heights: "
                  "give it a world file",
            origin);
        return;
    }
    const double metres = ta_height_metres(heights, 0);
    const double conversion = metres / (state->ground.crs.geographic ? 1 : state->ground.crs.unit);
    const bool converts = fabs(conversion - 1) > 1e-4;
    const char *name = ta_unit_metres(unit) > 0 ? unit : ta_height_unit_of(metres);
    name = name ? name : "the unit of its CRS";
    if (converts && fabs(state->height_unit / conversion - 1) < 0.01)
        ta_flow_warn(
            heights->flow,
            "%s: its heights are in %s, and are converted, so the z factor converts them twice: leave it out",
            origin, name);
    else if (converts)
        ta_flow_notice(heights->flow, "%s: its heights are in %s, and are converted", origin, name);
    if (ta_unit_is_stated(unit) && ta_unit_metres(unit) == 0 && state->height_unit == 1)
        ta_flow_warn(
            heights->flow,
            "%s is in \"%.40s\", which is no length known here, and is taken to be in %s: if it is not, "
            "give a z factor",
            origin, unit, name);
    state->height_unit *= metres;
}

static bool measure(terrain_state *state, const ta_layer *heights)
{
    ta_flow *flow = heights->flow;
    const char *origin = ta_layer_origin(heights);
    ta_error err;
    if (heights->band_count != 1)
        return ta_flow_fail(flow, TA_ERR_MISMATCH,
                            "%s has %d bands, and terrain needs the one that holds heights", origin,
                            heights->band_count);
    if ((ta_layer_needs_warping(heights) && !ta_layer_require_transform(heights, "terrain")) ||
        !ta_flow_accept(flow, ta_ground_of(&heights->grid, &state->ground, &err), &err))
        return false;
    if (!ta_ground_has_even_rows(&state->ground))
        return ta_flow_fail(flow, TA_ERR_UNSUPPORTED, "%s is a rotated longitude-latitude grid: reproject it",
                            origin);
    find_height_unit(state, heights);
    const ta_ground_need need = state->op == TA_TERRAIN_SLOPE ? TA_TRUE_LENGTHS : TA_TRUE_BEARINGS;
    if (!state->on_map && !ta_find_distortion(heights, need, &state->ground))
        return false;
    if (state->ground.to_latitudes)
        ta_flow_notice(flow, "%s distorts the ground there, so each cell has its true size%s",
                       ta_crs_name(heights->grid.crs), need == TA_TRUE_BEARINGS ? " and true north" : "");
    return true;
}

ta_layer *ta_layer_terrain(ta_layer *heights, ta_terrain_op op, const ta_terrain_options *options,
                           ta_cell_type type, const ta_kernel_options *storing)
{
    ta_flow *flow = ta_layers_flow(&heights, 1);
    terrain_state *state =
        flow ? ta_flow_copy(flow, &(terrain_state){.op = op, .grid = &heights->grid}, 1, sizeof *state)
             : NULL;
    ta_error err;
    if (!state || !ta_flow_accept(flow, read_options(state, options, &err), &err) ||
        !measure(state, heights) || !(state->output = ta_output_new(flow, 1, type, storing)))
        return NULL;
    const size_t strip_bytes = scratch_bytes(state, heights->tile_size);
    ta_layer *result = ta_layer_new_buffered(heights, &(ta_buffering){1, terrain_tile, state,
                                                                      ta_output_fills_gaps(state->output),
                                                                      .task_bytes = strip_bytes});
    if (!result || !ta_layer_alloc_bands(result, 1))
        return NULL;
    const char *unit = op == TA_TERRAIN_HILLSHADE ? NULL : state->percent ? "percent" : "degree";
    *result->bands =
        ta_band_converted(&(ta_band_info){.name = ta_terrain_op_name(op), .unit = unit}, state->output);
    result->bands->meaning = op == TA_TERRAIN_ASPECT ? TA_MEANS_ANGLES : TA_MEANS_AMOUNTS;
    return ta_watch_rounding(ta_layer_storing(result, state->output), state->output, 0);
}

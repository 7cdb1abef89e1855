#include "layer/distortion.h"

#include <string.h>

#include "base/memory.h"
#include "layer/place.h"

#define SCALE_TOLERANCE 0.01
#define NORTH_TOLERANCE (5 * M_PI / 180)

/* One cell */

typedef struct {
    double x, y, z;
} vector;

static double dot(vector a, vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static vector slope_between(vector from, vector to, double distance)
{
    return (vector){(to.x - from.x) / distance, (to.y - from.y) / distance, (to.z - from.z) / distance};
}

/* From the centre of the globe. Unlike longitudes, this has no seam and no pole. */
static vector position_of(ta_crs_geometry globe, double longitude, double latitude)
{
    const double e2 = globe.flattening * (2 - globe.flattening), sine = sin(latitude * globe.unit);
    const double normal = globe.semi_major / sqrt(1 - e2 * sine * sine),
                 radius = normal * cos(latitude * globe.unit);
    return (vector){radius * cos(longitude * globe.unit), radius * sin(longitude * globe.unit),
                    normal * (1 - e2) * sine};
}

static ta_cell_shape shape_of_steps(vector across, vector down, vector up, vector north)
{
    const vector normal = {across.y * down.z - across.z * down.y, across.z * down.x - across.x * down.z,
                           across.x * down.y - across.y * down.x};
    const double width = sqrt(dot(across, across)), shear = dot(across, down) / width;
    const double height = copysign(sqrt(dot(normal, normal)), dot(normal, up)) / width;
    const double north_x = dot(across, north) / width;
    if (!isnormal(width * height))
        return (ta_cell_shape){NAN, {NAN, NAN}, {NAN, NAN}};
    return (ta_cell_shape){width, {shear, height}, {north_x, (dot(down, north) - shear * north_x) / height}};
}

static ta_cell_shape shape_on_map(const ta_ground *ground)
{
    const double *t = ground->transform, unit = ground->crs.unit;
    return shape_of_steps((vector){t[1] * unit, t[4] * unit, 0}, (vector){t[2] * unit, t[5] * unit, 0},
                          (vector){0, 0, 1}, (vector){0, 1, 0});
}

static double cell_metres(const ta_ground *ground)
{
    const double *t = ground->transform;
    return fmax(hypot(t[1], t[4]), hypot(t[2], t[5])) * ground->crs.unit;
}

static ta_cell_shape shape_at(const ta_ground *ground, double col, double row)
{
    /* Short beside the globe's curve, and long beside the error of an inverse projection. */
    const double reach = 200 / cell_metres(ground), *t = ground->transform;
    const ta_point offsets[] = {{-reach, 0}, {reach, 0}, {0, -reach}, {0, reach}};
    double x[4], y[4];
    vector at[4];
    for (int i = 0; i < 4; i++) {
        const ta_point cell = {col + 0.5 + offsets[i].x, row + 0.5 + offsets[i].y};
        x[i] = t[0] + cell.x * t[1] + cell.y * t[2];
        y[i] = t[3] + cell.x * t[4] + cell.y * t[5];
    }
    ta_project(ground->to_latitudes, x, y, 4);
    for (int i = 0; i < 4; i++)
        at[i] = position_of(ta_projection_target(ground->to_latitudes), x[i], y[i]);
    return shape_of_steps(slope_between(at[0], at[1], 2 * reach), slope_between(at[2], at[3], 2 * reach),
                          at[0], (vector){0, 0, 1});
}

/* Whether it matters */

static bool is_distorted(ta_cell_shape real, ta_cell_shape map, ta_ground_need need)
{
    if (need == TA_TRUE_AREAS)
        return fabs(ta_shape_area(&real) / ta_shape_area(&map) - 1) > SCALE_TOLERANCE;
    const double turn = atan2(real.north.y, real.north.x) - atan2(map.north.y, map.north.x);
    return fabs(real.across / map.across - 1) > SCALE_TOLERANCE ||
           fabs(real.down.y / map.down.y - 1) > SCALE_TOLERANCE ||
           fabs((real.down.x - map.down.x) / map.down.y) > 2 * SCALE_TOLERANCE ||
           (need == TA_TRUE_BEARINGS && fabs(remainder(turn, 2 * M_PI)) > NORTH_TOLERANCE);
}

/* The commonest case needs no transformer: UTM, near enough to its meridian for both tolerances. */
static bool is_within_utm_zone(const ta_grid *grid)
{
    const double meridian = 5e5, farthest = 6e5, radius = 6.36e6;
    const int hemisphere = ta_traits_of(grid->crs).utm_hemisphere;
    for (int corner = 0; hemisphere && corner < 4; corner++) {
        const ta_point at =
            ta_grid_to_world(grid, (ta_point){corner & 1 ? grid->cols : 0, corner & 2 ? grid->rows : 0});
        const double away = fabs(at.x - meridian),
                     latitude = fabs(at.y - (hemisphere < 0 ? 1e7 : 0)) / radius;
        if (away > farthest || latitude >= M_PI_2 || away / radius * tan(latitude) > NORTH_TOLERANCE)
            return false;
    }
    return hemisphere != 0;
}

bool ta_find_distortion(const ta_layer *layer, ta_ground_need need, ta_ground *ground)
{
    enum { STEPS = 10, LATTICE_METRES = 50000, LONGEST_STEP = 256 };
    const ta_grid *grid = &layer->grid;
    if (ground->crs.geographic || ground->crs.semi_major == 0 || is_within_utm_zone(grid))
        return true;
    const ta_crs *base;
    ta_error err;
    if (!ta_flow_accept(layer->flow, grid->crs->ops->get_base(grid->crs, layer->flow, &base, &err), &err) ||
        !(ground->to_latitudes = ta_projection_between(layer->flow, grid->crs, base, ta_layer_origin(layer))))
        return false;
    ground->lattice_step = (int)fmax(1, fmin(LATTICE_METRES / cell_metres(ground), LONGEST_STEP));
    bool on_globe = false;
    for (int down = 0; down <= STEPS; down++)
        for (int across = 0; across <= STEPS; across++) {
            const ta_cell_shape shape =
                shape_at(ground, (grid->cols - 1.0) * across / STEPS, (grid->rows - 1.0) * down / STEPS);
            on_globe |= !isnan(shape.across);
            if (is_distorted(shape, shape_on_map(ground), need))
                return true;
        }
    ground->to_latitudes = NULL;
    if (!on_globe)
        ta_flow_warn(layer->flow,
                     "PROJ cannot place %s on the globe by %s, so its cells are measured on the map: if that "
                     "CRS is wrong, give the right one (--input-crs)",
                     ta_layer_origin(layer), ta_crs_name(grid->crs));
    return true;
}

/* Rows of cells, interpolated on a lattice that is fixed to the grid */

ta_shape_rows ta_shape_rows_in(const ta_ground *ground, ta_window window, void *memory)
{
    const int step = ground->lattice_step, first = window.col / step, room = window.cols + 2;
    ta_cell_shape *cells = memory, *above = cells + room;
    return (ta_shape_rows){ground, window, first, (window.col + window.cols - 1) / step - first + 2,
                           -2,     cells,  above, above + room};
}

static void find_nodes(const ta_shape_rows *rows, int node_row, ta_cell_shape *nodes)
{
    const double step = rows->ground->lattice_step;
    for (int i = 0; i < rows->node_count; i++)
        nodes[i] = shape_at(rows->ground, (rows->first_node + i) * step, node_row * step);
}

static ta_cell_shape blend(const ta_cell_shape *a, const ta_cell_shape *b, double share)
{
    return (ta_cell_shape){
        a->across + share * (b->across - a->across),
        {a->down.x + share * (b->down.x - a->down.x), a->down.y + share * (b->down.y - a->down.y)},
        {a->north.x + share * (b->north.x - a->north.x), a->north.y + share * (b->north.y - a->north.y)}};
}

/* False if either is NaN. */
static bool are_close(const ta_cell_shape *a, const ta_cell_shape *b)
{
    return fabs(b->across / a->across - 1) + fabs(b->down.y / a->down.y - 1) +
               fabs((b->down.x - a->down.x) / a->down.y) <
           0.05;
}

/* The cells of a row that are in one square of the lattice. Near the globe's edge each is measured. */
static void fill_square(ta_shape_rows *rows, int node, int row)
{
    const int step = rows->ground->lattice_step, start = (rows->first_node + node) * step;
    const ta_cell_shape *above = rows->above + node, *below = rows->below + node;
    const bool is_smooth =
        are_close(above, above + 1) && are_close(above, below) && are_close(above + 1, below + 1);
    const bool is_off_globe =
        isnan(above[0].across) && isnan(above[1].across) && isnan(below[0].across) && isnan(below[1].across);
    const double per_cell = 1.0 / step;
    const ta_cell_shape left = blend(above, below, row % step * per_cell),
                        right = blend(above + 1, below + 1, row % step * per_cell);
    const int end = TA_MIN_OF(start + step, rows->window.col + rows->window.cols);
    for (int col = TA_MAX_OF(start, rows->window.col); col < end; col++)
        rows->cells[col - rows->window.col] = is_smooth || is_off_globe
                                                  ? blend(&left, &right, (col - start) * per_cell)
                                              : step == 1 ? *above
                                                          : shape_at(rows->ground, col, row);
}

const ta_cell_shape *ta_shapes_of_row(ta_shape_rows *rows, int row)
{
    row += rows->window.row;
    const int node_row = row / rows->ground->lattice_step;
    if (node_row == rows->node_row + 1)
        memcpy(rows->above, rows->below, (size_t)rows->node_count * sizeof *rows->above);
    else if (node_row != rows->node_row)
        find_nodes(rows, node_row, rows->above);
    if (node_row != rows->node_row)
        find_nodes(rows, node_row + 1, rows->below);
    rows->node_row = node_row;
    for (int node = 0; node < rows->node_count - 1; node++)
        fill_square(rows, node, row);
    return rows->cells;
}

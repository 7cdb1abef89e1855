#include "layer/grid.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "layer/crs.h"
#include "tile/tile.h"

const char *ta_crs_name(const ta_crs *crs)
{
    return crs ? crs->name : "none";
}

bool ta_crs_equal(const ta_crs *a, const ta_crs *b)
{
    return a == b || (a && b && a->ops == b->ops && a->ops->equal(a, b));
}

bool ta_grid_has_transform(const ta_grid *grid)
{
    for (size_t i = 0; grid && i < TA_COUNT_OF(grid->transform); i++)
        if (grid->transform[i] != 0)
            return true;
    return false;
}

ta_point ta_grid_to_world(const ta_grid *grid, ta_point cell)
{
    const double *t = grid->transform;
    if (!ta_grid_has_transform(grid))
        return cell;
    return (ta_point){t[0] + cell.x * t[1] + cell.y * t[2], t[3] + cell.x * t[4] + cell.y * t[5]};
}

ta_point ta_grid_to_cell(const ta_grid *grid, ta_point world)
{
    const double *t = grid->transform;
    if (!ta_grid_has_transform(grid))
        return world;
    const double x = world.x - t[0], y = world.y - t[3], determinant = t[1] * t[5] - t[2] * t[4];
    return (ta_point){(x * t[5] - y * t[2]) / determinant, (y * t[1] - x * t[4]) / determinant};
}

ta_grid ta_grid_of_window(const ta_grid *grid, ta_window window)
{
    ta_grid part = *grid;
    part.cols = window.cols;
    part.rows = window.rows;
    if (ta_grid_has_transform(grid)) {
        const ta_point origin = ta_grid_to_world(grid, (ta_point){window.col, window.row});
        part.transform[0] = origin.x;
        part.transform[3] = origin.y;
    }
    return part;
}

ta_status ta_grid_check(const ta_grid *grid, ta_error *err)
{
    TA_TRY(ta_check_size(grid->cols, grid->rows, 1, err));
    const ta_point probe = ta_grid_to_cell(grid, (ta_point){0, 0});
    const double *t = grid->transform;
    if (!isfinite(probe.x) || !isfinite(probe.y) || !isfinite(t[1] * t[5] - t[2] * t[4]))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "the transform (%g, %g, %g, %g, %g, %g) gives cells no finite area", t[0], t[1], t[2],
                       t[3], t[4], t[5]);
    if (grid->control_point_count < 0 || (grid->control_point_count > 0 && !grid->control_points))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the grid's %d control points are missing",
                       grid->control_point_count);
    return TA_OK;
}

static bool same_control_points(const ta_grid *a, const ta_grid *b)
{
    if (a->control_point_count != b->control_point_count)
        return false;
    for (int i = 0; i < a->control_point_count; i++) {
        const ta_control_point *p = &a->control_points[i], *q = &b->control_points[i];
        if (p->col != q->col || p->row != q->row || p->x != q->x || p->y != q->y)
            return false;
    }
    return true;
}

bool ta_grid_equal(const ta_grid *a, const ta_grid *b)
{
    if (!a || !b || a->cols != b->cols || a->rows != b->rows ||
        ta_grid_has_transform(a) != ta_grid_has_transform(b) || !same_control_points(a, b))
        return false;
    for (int corner = 0; corner < 4; corner++) {
        const ta_point cell = {corner & 1 ? a->cols : 0, corner & 2 ? a->rows : 0};
        const ta_point in_b = ta_grid_to_cell(b, ta_grid_to_world(a, cell));
        if (!(fabs(in_b.x - cell.x) <= TA_GRID_TOLERANCE && fabs(in_b.y - cell.y) <= TA_GRID_TOLERANCE))
            return false;
    }
    return ta_crs_equal(a->crs, b->crs);
}

ta_grid_text ta_grid_describe(const ta_grid *grid)
{
    ta_grid_text line = {"no grid"};
    if (!grid)
        return line;
    const double *t = grid->transform;
    char place[160] = "with no georeferencing";
    if (t[2] != 0 || t[4] != 0)
        ta_format(place, sizeof place, "rotated (%.10g, %.10g, %.10g, %.10g) from (%.12g, %.12g)", t[1], t[2],
                  t[4], t[5], t[0], t[3]);
    else if (ta_grid_has_transform(grid))
        ta_format(place, sizeof place, "of %.10g x %.10g%s from (%.12g, %.12g)", t[1], fabs(t[5]),
                  t[5] > 0 ? ", south up," : "", t[0], t[3]);
    else if (grid->control_point_count > 0)
        ta_format(place, sizeof place, "placed by %d control points", grid->control_point_count);
    const bool placed = ta_grid_has_transform(grid) || grid->control_point_count > 0;
    ta_format(line.text, sizeof line.text, "%d x %d cells %s%s%s", grid->cols, grid->rows, place,
              grid->crs ? " in "
              : placed  ? " with no CRS"
                        : "",
              grid->crs ? ta_crs_name(grid->crs) : "");
    return line;
}

ta_grid ta_grid_resized(const ta_grid *grid, int cols, int rows)
{
    const double across = (double)grid->cols / cols, down = (double)grid->rows / rows;
    ta_grid resized = *grid;
    resized.transform[1] *= across;
    resized.transform[4] *= across;
    resized.transform[2] *= down;
    resized.transform[5] *= down;
    resized.cols = cols;
    resized.rows = rows;
    return resized;
}

#include "parts/layout.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include <tilealg/parts.h>

#include "base/memory.h"
#include "base/text.h"
#include "layer/grid.h"

enum { PHASES = 1 << 14 };

static int64_t floor_div(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

/* `origin` is in cells of the grid. Returns the cell at which the first part starts. */
static int place_axis(double origin, int side, int64_t *first, int64_t *phase)
{
    const int64_t fine = llrint(-origin * PHASES), cell = floor_div(fine, PHASES);
    *phase = fine - cell * PHASES;
    *first = floor_div(cell, side);
    return (int)(*first * side - cell);
}

ta_status ta_lay_out_parts(const ta_grid *grid, int side, ta_part_layout *out, ta_error *err)
{
    const double farthest = 1e13;
    if (side < TA_MIN_PART_SIDE || side > TA_MAX_PART_SIDE)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a part's side is from %d to %d cells, not %d", TA_MIN_PART_SIDE,
                       TA_MAX_PART_SIDE, side);
    const ta_point origin = ta_grid_to_cell(grid, (ta_point){0, 0});
    if (!(fabs(origin.x) < farthest && fabs(origin.y) < farthest))
        return TA_FAIL(err, TA_ERR_LIMIT, "the grid is over %g cells from the origin of its CRS", farthest);
    *out = (ta_part_layout){*grid, .side = side};
    out->left = place_axis(origin.x, side, &out->first_col, &out->phase[0]);
    out->top = place_axis(origin.y, side, &out->first_row, &out->phase[1]);
    out->across = ta_div_up(grid->cols - out->left, side);
    out->down = ta_div_up(grid->rows - out->top, side);
    if ((int64_t)out->across * out->down > TA_MAX_PARTS)
        return TA_FAIL(err, TA_ERR_LIMIT,
                       "there would be %d x %d parts, past the limit of %d: make them larger", out->across,
                       out->down, TA_MAX_PARTS);
    return TA_OK;
}

ta_window ta_part_window(const ta_part_layout *layout, ta_part_key key)
{
    const int side = layout->side;
    return (ta_window){layout->left + key.col * side, layout->top + key.row * side, side, side};
}

ta_window ta_part_cells(const ta_part_layout *layout, ta_part_key key)
{
    return ta_window_intersect(ta_part_window(layout, key), ta_grid_window(&layout->grid));
}

ta_part_key ta_part_at(const ta_part_layout *layout, int col, int row)
{
    return (ta_part_key){(col - layout->left) / layout->side, (row - layout->top) / layout->side};
}

/* From a row of parts to the number in its names, and back. */
static int64_t turned(const ta_part_layout *layout, int64_t number)
{
    return layout->grid.transform[5] < 0 ? -1 - number : number;
}

static ta_part_name name_of(int64_t x, int64_t y)
{
    ta_part_name name;
    ta_format(name.text, sizeof name.text, "x%" PRId64 "_y%" PRId64 ".tif", x, y);
    return name;
}

ta_part_name ta_name_of_part(const ta_part_layout *layout, ta_part_key key)
{
    return name_of(layout->first_col + key.col, turned(layout, layout->first_row + key.row));
}

static bool read_name(const char *name, int64_t *x, int64_t *y)
{
    const int64_t most = INT64_MAX / 4;
    char *rest;
    if (name[0] != 'x')
        return false;
    *x = strtoll(name + 1, &rest, 10);
    if (strncmp(rest, "_y", 2) != 0)
        return false;
    *y = strtoll(rest + 2, NULL, 10);
    const bool is_in_range = -most < *x && *x < most && -most < *y && *y < most;
    return is_in_range && strcmp(name, name_of(*x, *y).text) == 0;
}

bool ta_is_part_name(const char *name)
{
    return read_name(name, &(int64_t){0}, &(int64_t){0});
}

bool ta_find_named_part(const ta_part_layout *layout, const char *name, ta_part_key *out)
{
    int64_t x, y;
    if (!read_name(name, &x, &y))
        return false;
    const int64_t col = x - layout->first_col, row = turned(layout, y) - layout->first_row;
    if (col < 0 || col >= layout->across || row < 0 || row >= layout->down)
        return false;
    *out = (ta_part_key){(int)col, (int)row};
    return true;
}

#include "layer/bounds.h"

#include "base/error.h"
#include "layer/layer.h"
#include "layer/mapping.h"

ta_bounds ta_bounds_unwrapped(ta_bounds b, const ta_crs *crs)
{
    const double turn = ta_geometry_if_wide(crs, b.y_min, b.x_min - b.x_max).turn;
    b.x_max += b.x_min - b.x_max >= turn / 2 ? turn : 0;
    return b;
}

ta_status ta_check_bounds(ta_bounds b, ta_error *err)
{
    if (ta_has_bounds(b) &&
        !(b.x_min < b.x_max && b.y_min < b.y_max && isfinite(b.x_max - b.x_min + b.y_max - b.y_min)))
        return TA_FAIL(
            err, TA_ERR_ARGUMENT,
            "the bounds %.12g, %.12g, %.12g, %.12g are not in the order x min, y min, x max, y max", b.x_min,
            b.y_min, b.x_max, b.y_max);
    return TA_OK;
}

ta_grid ta_grid_over(ta_bounds b, const ta_crs *crs)
{
    enum { SIDE = 4096 }; /* so that a margin of a cell is slight */
    return (ta_grid){sizeof(ta_grid),
                     SIDE,
                     SIDE,
                     {b.x_min, (b.x_max - b.x_min) / SIDE, 0, b.y_max, 0, (b.y_min - b.y_max) / SIDE},
                     .crs = crs};
}

bool ta_grid_bounds_in(ta_flow *flow, const ta_grid *grid, const ta_crs *crs, ta_bounds *out)
{
    const ta_grid unit = {sizeof unit, .transform = {0, 1, 0, 0, 0, -1}, .crs = crs};
    ta_mapping mapping;
    if (!ta_mapping_init(&mapping, flow, grid, &unit, "the area"))
        return false;
    const ta_box box = ta_mapping_footprint(&mapping, ta_grid_window(grid));
    *out = (ta_bounds){box.left, -box.bottom, box.right, -box.top};
    return (box.left < box.right && box.top < box.bottom) ||
           ta_flow_fail(flow, TA_ERR_MISMATCH, "the area has no place in %s: are its bounds really in %s?",
                        ta_crs_name(crs), ta_crs_name(grid->crs));
}

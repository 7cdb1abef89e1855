/* Setting a mapping up, and mapping single positions exactly. */
#include "layer/mapping.h"

#include <string.h>

#include "algebra/stack.h"
#include "base/memory.h"
#include "layer/crs.h"

/* Takes the noise out of one axis, if over `cells` it keeps to whole multiples. */
static bool snap_axis(double *offset, double *step, double skew, int cells, int other_cells)
{
    const double size = fabs(*step), unit = size < 1 ? 1 / rint(1 / size) : 1;
    const double whole_step = rint(*step / unit) * unit, whole_offset = rint(*offset / unit) * unit;
    const double drift =
        fmax(fabs(*offset - whole_offset), fabs(*offset - whole_offset + (*step - whole_step) * cells));
    *step = whole_step;
    *offset = whole_offset;
    return drift + fabs(skew) * other_cells <= TA_GRID_TOLERANCE * unit;
}

static void compose(ta_mapping *mapping)
{
    static const double unplaced[] = {0, 1, 0, 0, 0, 1};
    const ta_grid *from = &mapping->from;
    const double *t = ta_grid_has_transform(from) ? from->transform : unplaced;
    ta_grid turned = mapping->to;
    turned.transform[0] = turned.transform[3] = 0;
    const ta_point origin = ta_grid_to_cell(&mapping->to, (ta_point){t[0], t[3]});
    const ta_point across = ta_grid_to_cell(&turned, (ta_point){t[1], t[4]}),
                   down = ta_grid_to_cell(&turned, (ta_point){t[2], t[5]});
    const double exact[] = {origin.x, across.x, down.x, origin.y, across.y, down.y};
    double snapped[] = {origin.x, across.x, 0, origin.y, 0, down.y};
    mapping->lined_up = snap_axis(&snapped[0], &snapped[1], down.x, from->cols, from->rows) &&
                        snap_axis(&snapped[3], &snapped[5], across.y, from->rows, from->cols);
    for (size_t i = 0; i < TA_COUNT_OF(exact); i++)
        mapping->affine[i] = mapping->lined_up ? snapped[i] : exact[i];
}

/* In one CRS: the turn, if part of `from` meets `to` only that far away, as 0 to 360 does -180 to 180. */
static double turn_between(const ta_mapping *mapping)
{
    const ta_grid *from = &mapping->from;
    const ta_point middle = ta_grid_middle(from);
    const double away = fabs(middle.x - mapping->middle), half_width = ta_grid_width(from) / 2,
                 noise = TA_GRID_TOLERANCE * fabs(from->transform[1]),
                 both = half_width + mapping->half_width;
    if (mapping->half_width == 0 || away + half_width < mapping->half_width + noise)
        return 0;
    const double turn = ta_geometry_if_wide(from->crs, middle.y, away + both).turn;
    return turn > 0 && fabs(away - turn * fmax(1, rint(away / turn))) < both - noise ? turn : 0;
}

/*
 * PROJ gives an image to some points that are off the map, such as the corners of a sinusoidal one, or behind
 * the globe. Those come back somewhere else, by far more than any shift of datum.
 */
static bool strays(const ta_crs_geometry *crs, ta_point point, ta_point returned)
{
    const double across = (ta_turned_towards(returned.x, point.x, 0, crs->turn) - point.x) *
                          (crs->geographic ? cos(point.y * crs->unit) : 1),
                 down = returned.y - point.y,
                 most = 1e-3 * (crs->geographic ? 1 : crs->semi_major) / crs->unit;
    return across * across + down * down > most * most;
}

static bool has_strays(const ta_mapping *mapping, ta_projection *back)
{
    enum { STEPS = 5 };
    const ta_crs_geometry crs = ta_projection_target(back);
    for (int down = 0; down <= STEPS; down++)
        for (int across = 0; across <= STEPS; across++) {
            const ta_point point =
                ta_grid_to_world(&mapping->from, (ta_point){(double)mapping->from.cols * across / STEPS,
                                                            (double)mapping->from.rows * down / STEPS});
            ta_point image = point;
            ta_project(mapping->projection, &image.x, &image.y, 1);
            ta_project(back, &image.x, &image.y, 1);
            if (strays(&crs, point, image))
                return true;
        }
    return false;
}

/* `origin` is in cells of the grid. It is often a whole or half number, so noise must not matter at those. */
static int into_square(double origin)
{
    const double cell = floor(0.3 - origin), rest = cell - TA_PATCH * floor(cell / TA_PATCH);
    return isfinite(rest) ? (int)rest : 0;
}

bool ta_mapping_init(ta_mapping *mapping, ta_flow *flow, const ta_grid *from, const ta_grid *to,
                     const char *origin)
{
    *mapping = (ta_mapping){*from,
                            .to = *to,
                            .is_large = from->cols >= TA_PATCH && from->rows >= TA_PATCH,
                            .widest = INFINITY,
                            .last_col = INFINITY,
                            .poles = {{NAN, NAN}, {NAN, NAN}},
                            .pole_rows = {NAN, NAN}};
    const bool placed = ta_grid_has_transform(from) && ta_grid_has_transform(to);
    if (placed ? !from->crs != !to->crs : !ta_grid_equal(from, to))
        return ta_flow_fail(flow, TA_ERR_MISMATCH,
                            "%s cannot be moved between these grids, since one has no %s: %s, and %s%s",
                            origin, placed ? "CRS" : "transform", ta_grid_describe(from).text,
                            ta_grid_describe(to).text, placed ? ". Give the missing one (--input-crs)" : "");
    mapping->middle = ta_grid_middle(to).x;
    mapping->half_width = ta_grid_width(to) / 2;
    if (!from->crs || !to->crs || ta_crs_equal(from->crs, to->crs)) {
        compose(mapping);
        mapping->turn = placed ? turn_between(mapping) : 0;
        return true;
    }
    mapping->projection = ta_projection_between(flow, from->crs, to->crs, origin);
    ta_projection *back =
        mapping->projection ? ta_projection_between(flow, to->crs, from->crs, origin) : NULL;
    if (!back)
        return false;
    const ta_point crs_origin = ta_grid_to_cell(from, (ta_point){0, 0});
    mapping->lattice_col = into_square(crs_origin.x);
    mapping->lattice_row = into_square(crs_origin.y);
    mapping->turn = ta_projection_target(mapping->projection).turn;
    mapping->check = ta_projection_target(back).semi_major > 0 && has_strays(mapping, back) ? back : NULL;
    return true;
}

static void find_poles(ta_mapping *mapping, const ta_mapping *back, double turn)
{
    for (int i = 0; i < 2; i++) {
        const ta_point pole = {mapping->middle, (i ? -turn : turn) / 4};
        mapping->pole_rows[i] = ta_grid_to_cell(&mapping->to, pole).y;
        if (!mapping->projection)
            continue;
        ta_point image = pole;
        ta_project(back->projection, &image.x, &image.y, 1);
        mapping->poles[i] = ta_grid_to_cell(&mapping->from, image);
    }
}

void ta_mapping_join_ends(ta_mapping *mapping, const ta_mapping *back)
{
    const ta_grid *to = &mapping->to;
    const ta_crs_geometry crs = mapping->projection
                                    ? ta_projection_target(mapping->projection)
                                    : ta_geometry_if_wide(to->crs, ta_grid_middle(to).y, ta_grid_width(to));
    const double columns = ta_grid_columns_in(to, crs.turn), period = rint(columns);
    if (crs.geographic && isfinite(columns))
        find_poles(mapping, back, crs.turn);
    if (period >= 1 && period < 2.0 * to->cols && to->cols <= 1 << 26 &&
        (mapping->turn > 0 || to->cols >= period))
        mapping->ring = (ta_ring){(int)period, (int)period};
    if (mapping->ring.period && !mapping->projection &&
        (mapping->turn == 0 || fabs(columns - period) < 0.02)) {
        /* The ring does all the wrapping, so the quick ways of one CRS still serve. */
        const double left = ta_mapping_footprint(mapping, ta_grid_window(&mapping->from)).left;
        mapping->affine[0] -=
            left < -TA_GRID_TOLERANCE || left > to->cols ? period * floor(left / period) : 0;
        mapping->ring.cols = to->cols;
        mapping->turn = 0;
    }
    if (mapping->turn > 0)
        mapping->widest =
            ta_mapping_turn(mapping) / 2 / ta_mapping_stretch(mapping, ta_grid_window(&mapping->from)).x;
}

bool ta_mapping_is_affine(const ta_mapping *mapping)
{
    return !mapping->projection && mapping->turn == 0;
}

void ta_mapping_keep_totals(ta_mapping *mapping)
{
    const ta_grid *from = &mapping->from;
    const double turn = ta_geometry_if_wide(from->crs, ta_grid_middle(from).y, ta_grid_width(from)).turn;
    const double columns = ta_grid_columns_in(from, turn);
    mapping->reaches_rim = true;
    if ((mapping->projection || mapping->turn > 0 || mapping->ring.period) && columns < from->cols - 1e-9)
        mapping->last_col = columns;
}

enum { BATCH = 32 };

static void project_checked(const ta_mapping *mapping, double *x, double *y, size_t count)
{
    const ta_crs_geometry crs = ta_projection_target(mapping->check);
    ta_point points[BATCH];
    double back_x[BATCH], back_y[BATCH];
    for (size_t i = 0; i < count; i++)
        points[i] = (ta_point){x[i], y[i]};
    ta_project(mapping->projection, x, y, count);
    ta_project(mapping->check, memcpy(back_x, x, count * sizeof *x), memcpy(back_y, y, count * sizeof *y),
               count);
    for (size_t i = 0; i < count; i++)
        if (isnan(back_x[i]) || strays(&crs, points[i], (ta_point){back_x[i], back_y[i]}))
            x[i] = y[i] = NAN;
}

void ta_mapping_exactly(const ta_mapping *mapping, double *x, double *y, size_t count)
{
    const double *t = ta_mapping_is_affine(mapping) ? mapping->affine : mapping->from.transform;
    for (size_t i = 0; i < count; i++) {
        const double col = TA_MIN_OF(x[i], mapping->last_col), row = y[i];
        x[i] = t[0] + col * t[1] + row * t[2];
        y[i] = t[3] + col * t[4] + row * t[5];
    }
    if (ta_mapping_is_affine(mapping))
        return;
    for (size_t i = 0; mapping->check && i < count; i += BATCH)
        project_checked(mapping, &x[i], &y[i], TA_MIN_OF(count - i, BATCH));
    if (mapping->projection && !mapping->check)
        ta_project(mapping->projection, x, y, count);
    for (size_t i = 0; i < count; i++) {
        /* A grid may run from 0 to 360 degrees, or across the antimeridian. */
        const double turned = ta_turned_towards(x[i], mapping->middle, mapping->half_width, mapping->turn);
        const ta_point cell = ta_grid_to_cell(&mapping->to, (ta_point){turned, y[i]});
        const bool failed = !isfinite(cell.x + cell.y);
        x[i] = failed ? NAN : cell.x;
        y[i] = failed ? NAN : cell.y;
    }
}

void ta_mapping_to_rim(const ta_mapping *mapping, ta_point on, ta_point off, double *x, double *y)
{
    enum { HALVINGS = 36 };
    ta_point last = on;
    for (int i = 0; i < HALVINGS; i++) {
        const ta_point half = {(last.x + off.x) / 2, (last.y + off.y) / 2};
        ta_point image = half;
        ta_mapping_exactly(mapping, &image.x, &image.y, 1);
        if (isnan(image.x))
            off = half;
        else
            last = half;
    }
    /* Near a pole, longitudes change ever faster towards the rim. */
    const int rim = TA_RIM_STEPS - 1;
    for (int i = 0; i <= rim; i++) {
        const double rest = i < rim ? ldexp(1, -1 - 2 * i) : 0;
        x[i] = last.x + (on.x - last.x) * rest;
        y[i] = last.y + (on.y - last.y) * rest;
    }
    ta_mapping_exactly(mapping, x, y, TA_RIM_STEPS);
    for (int i = 0; i < 2; i++)
        y[rim] = fabs(y[rim] - mapping->pole_rows[i]) < 1e-2 ? mapping->pole_rows[i] : y[rim];
}

ta_window ta_box_cells(ta_box box, double margin_x, double margin_y, ta_window limits)
{
    const double left = fmax(floor(box.left - margin_x), limits.col),
                 right = fmin(ceil(box.right + margin_x), limits.col + limits.cols);
    const double top = fmax(floor(box.top - margin_y), limits.row),
                 bottom = fmin(ceil(box.bottom + margin_y), limits.row + limits.rows);
    return left < right && top < bottom
               ? (ta_window){(int)left, (int)top, (int)(right - left), (int)(bottom - top)}
               : (ta_window){0};
}

double ta_mapping_turn(const ta_mapping *mapping)
{
    return mapping->turn > 0 ? mapping->turn / hypot(mapping->to.transform[1], mapping->to.transform[4])
                             : INFINITY;
}

static ta_point stretch_at(const ta_mapping *mapping, double col, double row)
{
    double x[] = {col, col + 1, col}, y[] = {row, row, row + 1};
    ta_mapping_exactly(mapping, x, y, 3);
    const double period = ta_mapping_turn(mapping);
    return (ta_point){hypot(remainder(x[1] - x[0], period), remainder(x[2] - x[0], period)),
                      hypot(y[1] - y[0], y[2] - y[0])};
}

/* The middle of a polar grid is like no other part of it, and the median of a lattice then takes its place.
 */
ta_point ta_mapping_stretch(const ta_mapping *mapping, ta_window window)
{
    enum { SIDE = 3 };
    double x[SIDE * SIDE], y[SIDE * SIDE];
    size_t count = 0;
    for (int down = 0; down < SIDE; down++)
        for (int across = 0; across < SIDE; across++) {
            const ta_point stretch = stretch_at(mapping, window.col + window.cols * (across + 0.5) / SIDE,
                                                window.row + window.rows * (down + 0.5) / SIDE);
            x[count] = stretch.x;
            y[count] = stretch.y;
            count += isfinite(stretch.x + stretch.y) ? 1 : 0;
        }
    if (count == 0)
        return (ta_point){1, 1};
    ta_sort_doubles(x, count);
    ta_sort_doubles(y, count);
    const ta_point middle =
                       stretch_at(mapping, window.col + window.cols / 2.0, window.row + window.rows / 2.0),
                   median = {x[count / 2], y[count / 2]};
    return middle.x <= 2 * median.x && middle.y <= 2 * median.y ? middle : median;
}

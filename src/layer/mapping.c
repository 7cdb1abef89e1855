#include "layer/mapping.h"

#include "algebra/stack.h"
#include "base/memory.h"
#include "layer/crs.h"

/* The error, in cells, that interpolation may have at the five places where a square is checked. */
#define TOLERANCE 1e-3

enum { STEPS = 20, SAMPLES = (STEPS + 1) * (STEPS + 1) };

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

/* Whether, in one CRS, part of `from` meets `to` only a turn of the globe away: 0 to 360 beside -180 to 180.
 */
static bool must_wrap(ta_flow *flow, const ta_mapping *mapping)
{
    static const char key;
    const ta_grid *from = &mapping->from;
    const double *t = from->transform;
    const double away = fabs(ta_grid_to_world(from, (ta_point){from->cols / 2.0, from->rows / 2.0}).x -
                             mapping->middle),
                 half_width = (fabs(t[1]) * from->cols + fabs(t[2]) * from->rows) / 2,
                 noise = TA_GRID_TOLERANCE * fabs(t[1]);
    if (!from->crs || fabs(t[3]) > 180 || mapping->half_width == 0 ||
        away + half_width < mapping->half_width + noise ||
        fabs(away - 360) > half_width + mapping->half_width - noise)
        return false;
    /* Asking takes milliseconds, and a flow's scenes mostly share their CRS. */
    const void **in_degrees = (const void **)ta_flow_slot(flow, &key);
    ta_crs_geometry geometry;
    if (in_degrees && *in_degrees != from->crs &&
        from->crs->ops->get_geometry(from->crs, &geometry, &(ta_error){0}) == TA_OK && geometry.geographic &&
        fabs(geometry.unit * 180 / M_PI - 1) < 1e-9)
        *in_degrees = from->crs;
    return in_degrees && *in_degrees == from->crs;
}

bool ta_mapping_init(ta_mapping *mapping, ta_flow *flow, const ta_grid *from, const ta_grid *to,
                     const char *origin)
{
    *mapping = (ta_mapping){*from, .to = *to};
    const bool placed = ta_grid_has_transform(from) && ta_grid_has_transform(to);
    if (placed ? !from->crs != !to->crs : !ta_grid_equal(from, to))
        return ta_flow_fail(
            flow, TA_ERR_MISMATCH, "%s cannot be moved between these grids, since one has no %s: %s, and %s%s",
            origin, placed ? "CRS" : "transform", ta_grid_describe(from).text, ta_grid_describe(to).text,
            placed ? ". Give the missing one (--input-crs)" : "");
    mapping->middle = ta_grid_to_world(to, (ta_point){to->cols / 2.0, to->rows / 2.0}).x;
    mapping->half_width = (fabs(to->transform[1]) * to->cols + fabs(to->transform[2]) * to->rows) / 2;
    if (!from->crs || !to->crs || ta_crs_equal(from->crs, to->crs)) {
        compose(mapping);
        mapping->turn = placed && must_wrap(flow, mapping) ? 360 : 0;
        return true;
    }
    if (!(mapping->projection = ta_projection_between(flow, from->crs, to->crs, origin)))
        return false;
    const ta_crs_geometry target = ta_projection_target(mapping->projection);
    if (target.geographic)
        mapping->turn = 2 * M_PI / target.unit;
    return true;
}

bool ta_mapping_is_affine(const ta_mapping *mapping)
{
    return !mapping->projection && mapping->turn == 0;
}

static void map_exactly(const ta_mapping *mapping, double *x, double *y, size_t count)
{
    const double *t = ta_mapping_is_affine(mapping) ? mapping->affine : mapping->from.transform;
    for (size_t i = 0; i < count; i++) {
        const double col = x[i], row = y[i];
        x[i] = t[0] + col * t[1] + row * t[2];
        y[i] = t[3] + col * t[4] + row * t[5];
    }
    if (ta_mapping_is_affine(mapping))
        return;
    if (mapping->projection)
        ta_project(mapping->projection, x, y, count);
    for (size_t i = 0; i < count; i++) {
        /* A grid may run from 0 to 360 degrees, or across the antimeridian. */
        const double away = mapping->middle - x[i],
                     turns = mapping->turn > 0 && fabs(away) > mapping->half_width
                                 ? rint(away / mapping->turn)
                                 : 0;
        const ta_point cell = ta_grid_to_cell(&mapping->to, (ta_point){x[i] + turns * mapping->turn, y[i]});
        const bool failed = !isfinite(cell.x + cell.y);
        x[i] = failed ? NAN : cell.x;
        y[i] = failed ? NAN : cell.y;
    }
}

static const ta_box empty_box = {INFINITY, INFINITY, -INFINITY, -INFINITY, false};

static void extend(ta_box *box, double x, double y)
{
    *box = (ta_box){fmin(box->left, x), fmin(box->top, y), fmax(box->right, x), fmax(box->bottom, y),
                    box->has_failures || isnan(x)};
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

static ta_point sample_of(ta_window window, int i)
{
    const int across = i % (STEPS + 1), down = i / (STEPS + 1);
    return (ta_point){window.col + (double)window.cols * across / STEPS,
                      window.row + (double)window.rows * down / STEPS};
}

static void map_samples(const ta_mapping *mapping, ta_window window, double *x, double *y)
{
    for (int i = 0; i < SAMPLES; i++) {
        x[i] = sample_of(window, i).x;
        y[i] = sample_of(window, i).y;
    }
    map_exactly(mapping, x, y, SAMPLES);
}

/* Between two positions whose images are far apart lies the map's edge. This closes in on it from both sides.
 */
static void extend_to_seam(const ta_mapping *mapping, ta_point a, ta_point b, double a_x, double b_x,
                           ta_box *box)
{
    enum { HALVINGS = 40 };
    for (int i = 0; i < HALVINGS; i++) {
        const ta_point half = {(a.x + b.x) / 2, (a.y + b.y) / 2};
        ta_point image = half;
        map_exactly(mapping, &image.x, &image.y, 1);
        extend(box, image.x, image.y);
        *(fabs(image.x - a_x) < fabs(image.x - b_x) ? &a : &b) = half;
    }
}

ta_box ta_mapping_footprint(const ta_mapping *mapping, ta_window window)
{
    double x[SAMPLES], y[SAMPLES];
    map_samples(mapping, window, x, y);
    ta_box box = empty_box;
    for (int i = 0; i < SAMPLES; i++)
        extend(&box, x[i], y[i]);
    const double far = (box.right - box.left) / 2;
    for (int i = 0; i < SAMPLES; i++) {
        const int neighbours[] = {i % (STEPS + 1) < STEPS ? i + 1 : i,
                                  i + STEPS + 1 < SAMPLES ? i + STEPS + 1 : i};
        for (const int *k = neighbours; k < neighbours + 2; k++)
            if (fabs(x[i] - x[*k]) > far)
                extend_to_seam(mapping, sample_of(window, i), sample_of(window, *k), x[i], x[*k], &box);
    }
    return box;
}

ta_window ta_mapping_preimage(const ta_mapping *mapping, const ta_mapping *back, ta_window target)
{
    const ta_window whole = ta_grid_window(&mapping->from);
    if (ta_window_is_empty(target))
        return target;
    const ta_box image = ta_mapping_footprint(back, target);
    if (ta_mapping_is_affine(mapping) && ta_mapping_is_affine(back))
        return ta_box_cells(image, -1e-6, -1e-6, whole);
    if (image.has_failures)
        return whole;
    /* Edges bulge between samples; and a small grid may fall between those of a large one, so look both ways.
     */
    double x[SAMPLES], y[SAMPLES];
    map_samples(mapping, whole, x, y);
    ta_box inside = empty_box;
    for (int i = 0; i < SAMPLES; i++)
        if (x[i] >= target.col && x[i] <= target.col + target.cols && y[i] >= target.row &&
            y[i] <= target.row + target.rows)
            extend(&inside, sample_of(whole, i).x, sample_of(whole, i).y);
    const double bulge = 1 + fmax(image.right - image.left, image.bottom - image.top) / 100;
    const ta_window seen = ta_box_cells(image, bulge, bulge, whole),
                    found = ta_box_cells(inside, 0.5, 0.5, whole);
    const ta_window both = ta_window_cover(seen, found);
    if (both.cols == seen.cols && both.rows == seen.rows)
        return seen;
    return ta_window_cover(
        seen, ta_box_cells(inside, (double)whole.cols / STEPS, (double)whole.rows / STEPS, whole));
}

double ta_mapping_turn(const ta_mapping *mapping)
{
    return mapping->turn > 0 ? mapping->turn / hypot(mapping->to.transform[1], mapping->to.transform[4])
                             : INFINITY;
}

static ta_point stretch_at(const ta_mapping *mapping, double col, double row)
{
    double x[] = {col, col + 1, col}, y[] = {row, row, row + 1};
    map_exactly(mapping, x, y, 3);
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

typedef struct {
    const ta_mapping *mapping;
    ta_window wanted; /* positions, counted like cells */
    double offset;    /* of a position within its cell */
    ta_box box;
    ta_patch *patch;
} walk;

/* `v` has a square's 3 x 3 samples. */
static inline double between(const double *v, double across, double down)
{
    const double left = v[0] + (v[6] - v[0]) * down, right = v[2] + (v[8] - v[2]) * down;
    return left + (right - left) * across;
}

static bool is_flat(const double *v)
{
    bool flat = true;
    for (int down = 0; down < 3; down++)
        for (int across = 0; across < 3; across++)
            flat &= fabs(between(v, across / 2.0, down / 2.0) - v[3 * down + across]) <= TOLERANCE;
    return flat;
}

static void fill_square(walk *w, ta_window square, ta_window part, const double *x, const double *y)
{
    const double step = 1.0 / square.cols;
    const int col = part.col - square.col, row = part.row - square.row;
    for (int corner = 0; corner < 4; corner++) {
        const double across = (col + (corner & 1 ? part.cols - 1 : 0)) * step,
                     down = (row + (corner & 2 ? part.rows - 1 : 0)) * step;
        extend(&w->box, between(x, across, down), between(y, across, down));
    }
    for (int j = 0; w->patch && j < part.rows; j++) {
        double *restrict to_x = &w->patch->x[part.row - w->wanted.row + j][part.col - w->wanted.col];
        double *restrict to_y = &w->patch->y[part.row - w->wanted.row + j][part.col - w->wanted.col];
        for (int i = 0; i < part.cols; i++) {
            to_x[i] = between(x, (col + i) * step, (row + j) * step);
            to_y[i] = between(y, (col + i) * step, (row + j) * step);
        }
    }
}

static void walk_square(walk *w, int col, int row, int side)
{
    const ta_window square = {col, row, side, side}, part = ta_window_intersect(square, w->wanted);
    if (ta_window_is_empty(part))
        return;
    double x[9], y[9];
    for (int down = 0; down < 3; down++)
        for (int across = 0; across < 3; across++) {
            x[3 * down + across] = col + w->offset + side * across / 2.0;
            y[3 * down + across] = row + w->offset + side * down / 2.0;
        }
    map_exactly(w->mapping, x, y, side == 1 ? 1 : 9);
    for (int i = 1; side == 1 && i < 9; i++) {
        x[i] = x[0];
        y[i] = y[0];
    }
    if (side == 1 || (is_flat(x) && is_flat(y)))
        fill_square(w, square, part, x, y);
    else
        for (int quarter = 0; quarter < 4; quarter++)
            walk_square(w, col + quarter % 2 * side / 2, row + quarter / 2 * side / 2, side / 2);
}

ta_box ta_mapping_apply(const ta_mapping *mapping, ta_window window, bool corners, ta_patch *patch)
{
    const ta_window wanted = {window.col, window.row, window.cols + corners, window.rows + corners};
    walk w = {mapping, wanted, corners ? 0 : 0.5, empty_box, patch};
    for (int row = wanted.row - wanted.row % TA_PATCH; row < wanted.row + wanted.rows; row += TA_PATCH)
        for (int col = wanted.col - wanted.col % TA_PATCH; col < wanted.col + wanted.cols; col += TA_PATCH)
            walk_square(&w, col, row, TA_PATCH);
    return w.box;
}

bool ta_mapping_bound(const ta_mapping *mapping, ta_window window, ta_box *box)
{
    double x[9], y[9], bend = 0;
    for (int down = 0; down < 3; down++)
        for (int across = 0; across < 3; across++) {
            x[3 * down + across] = window.col + window.cols * (across / 2.0);
            y[3 * down + across] = window.row + window.rows * (down / 2.0);
        }
    map_exactly(mapping, x, y, 9);
    *box = empty_box;
    for (int down = 0; down < 3; down++)
        for (int across = 0; across < 3; across++) {
            const int i = 3 * down + across;
            extend(box, x[i], y[i]);
            bend = fmax(bend, hypot(between(x, across / 2.0, down / 2.0) - x[i],
                                    between(y, across / 2.0, down / 2.0) - y[i]));
        }
    const double size = fmax(box->right - box->left, box->bottom - box->top), margin = bend + 2 * TOLERANCE;
    *box = (ta_box){box->left - margin, box->top - margin, box->right + margin, box->bottom + margin,
                    box->has_failures};
    return !box->has_failures && bend <= size / 50;
}

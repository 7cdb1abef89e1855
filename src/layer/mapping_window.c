/* Mapping all the positions of a window, by interpolating between a few exact ones. */
#include "base/memory.h"
#include "layer/crs.h"
#include "layer/mapping.h"

/* The error, in cells, that interpolation may have at the places where a square is checked. */
#define TOLERANCE 1e-3

typedef struct {
    const ta_mapping *mapping;
    ta_window wanted; /* positions, counted like cells */
    double offset;    /* of a position within its cell */
    ta_box box;
    ta_patch *patch;
    double period;   /* of a ring whose positions wrap, or 0 */
    ta_box opposite; /* as `box`, with the ring cut half a turn away */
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

static void take_box(walk *w, ta_box box)
{
    w->box.has_failures |= box.has_failures;
    if (box.left > box.right)
        return;
    const double shift = w->period ? w->period * floor(box.left / w->period) : 0,
                 other = box.left - shift < w->period / 2 ? shift - w->period : shift;
    ta_box_extend(&w->box, box.left - shift, box.top);
    ta_box_extend(&w->box, box.right - shift, box.bottom);
    ta_box_extend(&w->opposite, box.left - other, box.top);
    ta_box_extend(&w->opposite, box.right - other, box.bottom);
}

static void fill_square(walk *w, ta_window square, ta_window part, const double *x, const double *y)
{
    const double step = 1.0 / square.cols;
    const int col = part.col - square.col, row = part.row - square.row;
    ta_box box = TA_EMPTY_BOX;
    for (int corner = 0; corner < 4; corner++) {
        const double across = (col + (corner & 1 ? part.cols - 1 : 0)) * step,
                     down = (row + (corner & 2 ? part.rows - 1 : 0)) * step;
        ta_box_extend(&box, between(x, across, down), between(y, across, down));
    }
    take_box(w, box);
    for (int j = 0; w->patch && j < part.rows; j++) {
        double *restrict to_x = &w->patch->x[part.row - w->wanted.row + j][part.col - w->wanted.col];
        double *restrict to_y = &w->patch->y[part.row - w->wanted.row + j][part.col - w->wanted.col];
        for (int i = 0; i < part.cols; i++) {
            to_x[i] = between(x, (col + i) * step, (row + j) * step);
            to_y[i] = between(y, (col + i) * step, (row + j) * step);
        }
    }
}

/* The images of a square's 5 x 5 positions, from edge to edge. */
typedef struct {
    double x[5][5], y[5][5];
} samples;

/* Turns five values, `step` apart, into their differences of each order. */
static inline void take_differences(double *v, ptrdiff_t step)
{
    for (int order = 1; order < 5; order++)
        for (int i = 4; i >= order; i--)
            v[i * step] -= v[(i - 1) * step];
}

/* The quartic with those differences, by Newton's formula. */
static inline double curve_at(const double *d, ptrdiff_t step, double t)
{
    return d[0] + t * (d[step] + (t - 1) * (d[2 * step] / 2 +
                                            (t - 2) * (d[3 * step] / 6 + (t - 3) * (d[4 * step] / 24))));
}

/* Whether a cubic through the rest of each row and column would find its middle. The quartic is closer yet.
 */
static bool is_smooth(const double *v)
{
    bool smooth = true;
    for (ptrdiff_t i = 0; i < 10; i++) {
        const ptrdiff_t step = i < 5 ? 1 : 5;
        const double *line = v + (i < 5 ? 5 * i : i - 5);
        smooth &= fabs((4 * (line[step] + line[3 * step]) - line[0] - line[4 * step]) / 6 - line[2 * step]) <=
                  TOLERANCE;
    }
    return smooth;
}

/* One coordinate of `part`, from its samples. A smooth map has its extremes on the border. */
static void fill_curve(const walk *w, ta_window square, ta_window part, double *v, double (*to)[TA_PATCH + 1],
                       double *low, double *high)
{
    for (ptrdiff_t i = 0; i < 5; i++)
        take_differences(v + 5 * i, 1);
    for (int i = 0; i < 5; i++)
        take_differences(v + i, 5);
    const double step = 4.0 / square.cols;
    const int col = part.col - square.col, row = part.row - square.row;
    for (int j = 0; j < part.rows; j++) {
        double along[5];
        for (int i = 0; i < 5; i++)
            along[i] = curve_at(v + i, 5, (row + j) * step);
        const int stride = j == 0 || j == part.rows - 1 ? 1 : TA_MAX_OF(part.cols - 1, 1);
        for (int i = 0; i < part.cols; i += stride) {
            const double value = curve_at(along, 1, (col + i) * step);
            *low = TA_MIN_OF(*low, value);
            *high = TA_MAX_OF(*high, value);
        }
        if (!to)
            continue;
        double *line = &to[part.row - w->wanted.row + j][part.col - w->wanted.col];
        for (int i = 0; i < part.cols; i++)
            line[i] = curve_at(along, 1, (col + i) * step);
    }
}

static bool fill_if_smooth(walk *w, ta_window square, ta_window part, samples all)
{
    for (int i = 1; i < 25; i++)
        all.x[i / 5][i % 5] = ta_turned_towards(all.x[i / 5][i % 5], all.x[0][0], w->period / 2, w->period);
    if (square.cols > w->mapping->widest || !is_smooth((double *)all.x) || !is_smooth((double *)all.y))
        return false;
    ta_box box = TA_EMPTY_BOX;
    fill_curve(w, square, part, (double *)all.x, w->patch ? w->patch->x : NULL, &box.left, &box.right);
    fill_curve(w, square, part, (double *)all.y, w->patch ? w->patch->y : NULL, &box.top, &box.bottom);
    take_box(w, box);
    return true;
}

static void take_point(walk *w, double x, double y)
{
    take_box(w, isnan(x) ? (ta_box){1, .has_failures = true} : (ta_box){x, y, x, .bottom = y});
}

static void take_rim(walk *w, ta_point on, ta_point off)
{
    double x[TA_RIM_STEPS], y[TA_RIM_STEPS];
    ta_mapping_to_rim(w->mapping, on, off, x, y);
    for (int i = 0; i < TA_RIM_STEPS; i++)
        take_point(w, x[i], y[i]);
}

/* For a square of 4 x 4, whose samples are its very positions. */
static void fill_exactly(walk *w, ta_window square, ta_window part, const samples *all)
{
    for (int row = part.row; row < part.row + part.rows; row++)
        for (int col = part.col; col < part.col + part.cols; col++) {
            const int i = col - square.col, j = row - square.row;
            const bool lost = isnan(all->x[j][i]);
            take_point(w, all->x[j][i], all->y[j][i]);
            for (int down = 0; w->mapping->reaches_rim && down < 2; down++) {
                const ta_point ends[] = {{col, row}, {col + !down, row + down}};
                if (lost == !isnan(all->x[j + down][i + !down]))
                    take_rim(w, ends[lost], ends[!lost]);
            }
            if (w->patch) {
                w->patch->x[row - w->wanted.row][col - w->wanted.col] = all->x[j][i];
                w->patch->y[row - w->wanted.row][col - w->wanted.col] = all->y[j][i];
            }
        }
}

static bool are_all_lost(const double *x)
{
    bool lost = true;
    for (int i = 0; i < 9; i++)
        lost &= isnan(x[i]) != 0;
    return lost;
}

/* Whether a square whose samples have no image is well clear of the map. */
static bool is_off_the_map(const walk *w, ta_window square)
{
    if (!w->mapping->is_large || square.cols > 16)
        return false;
    double x[9], y[9];
    for (int down = 0; down < 3; down++)
        for (int across = 0; across < 3; across++) {
            x[3 * down + across] = square.col + square.cols * (across - 0.5);
            y[3 * down + across] = square.row + square.rows * (down - 0.5);
        }
    ta_mapping_exactly(w->mapping, x, y, 9);
    return are_all_lost(x);
}

/* Adds the samples between a square's 3 x 3. */
static void sample_between(const walk *w, ta_window square, const double *x, const double *y, samples *all)
{
    double new_x[16], new_y[16];
    size_t count = 0;
    for (int down = 0; down < 5; down++)
        for (int across = 0; across < 5; across++)
            if (down % 2 || across % 2) {
                new_x[count] = square.col + w->offset + square.cols * across / 4.0;
                new_y[count++] = square.row + w->offset + square.rows * down / 4.0;
            }
    ta_mapping_exactly(w->mapping, new_x, new_y, count);
    count = 0;
    for (int down = 0; down < 5; down++)
        for (int across = 0; across < 5; across++) {
            const bool is_new = down % 2 || across % 2;
            all->x[down][across] = is_new ? new_x[count] : x[down / 2 * 3 + across / 2];
            all->y[down][across] = is_new ? new_y[count++] : y[down / 2 * 3 + across / 2];
        }
}

/* Given its 3 x 3 samples, fills it by straight lines, or else by curves, or else in quarters. */
static void walk_square(walk *w, ta_window square, const double *x, const double *y)
{
    const ta_window part = ta_window_intersect(square, w->wanted);
    if (ta_window_is_empty(part))
        return;
    double joined[9];
    for (int i = 0; i < 9; i++)
        joined[i] = ta_turned_towards(x[i], x[0], w->period / 2, w->period);
    if ((square.cols <= w->mapping->widest && is_flat(joined) && is_flat(y)) ||
        (are_all_lost(x) && is_off_the_map(w, square))) {
        fill_square(w, square, part, joined, y);
        return;
    }
    samples all;
    sample_between(w, square, x, y, &all);
    if (square.cols == 4)
        fill_exactly(w, square, part, &all);
    if (square.cols == 4 || fill_if_smooth(w, square, part, all))
        return;
    for (int quarter = 0; quarter < 4; quarter++) {
        const int across = quarter % 2, down = quarter / 2, half = square.cols / 2;
        double own_x[9], own_y[9];
        for (int i = 0; i < 9; i++) {
            own_x[i] = all.x[2 * down + i / 3][2 * across + i % 3];
            own_y[i] = all.y[2 * down + i / 3][2 * across + i % 3];
        }
        walk_square(w, (ta_window){square.col + across * half, square.row + down * half, half, half}, own_x,
                    own_y);
    }
}

static void walk_patch(walk *w, int col, int row)
{
    double x[9], y[9];
    for (int down = 0; down < 3; down++)
        for (int across = 0; across < 3; across++) {
            x[3 * down + across] = col + w->offset + TA_PATCH * across / 2.0;
            y[3 * down + across] = row + w->offset + TA_PATCH * down / 2.0;
        }
    ta_mapping_exactly(w->mapping, x, y, 9);
    walk_square(w, (ta_window){col, row, TA_PATCH, TA_PATCH}, x, y);
}

/* A range that is any wider may go right round a pole. */
#define WIDEST_ARC 0.45

/*
 * Brings the positions on a ring within one range. They are rounded so that whole turns add exactly, and
 * results don't depend on which turn a window chose.
 */
static void settle_on_ring(walk *w, bool has_pole)
{
    const double period = w->period;
    ta_box *box = &w->box;
    if (w->opposite.right - w->opposite.left < box->right - box->left - 1) {
        const double shift = period * floor(w->opposite.left / period);
        box->left = w->opposite.left - shift;
        box->right = w->opposite.right - shift;
    }
    double middle = (box->left + box->right) / 2;
    if (has_pole || box->right - box->left > WIDEST_ARC * period) {
        /* Any cell or narrower range is in one piece within a turn and a half. */
        box->left = 0;
        box->right = 1.5 * period;
        middle = period / 2;
    }
    const double to_fraction = 0x1.8p28, to_whole = 0x1.8p52, inverse = 1 / period;
    for (int row = 0; w->patch && row < w->wanted.rows; row++)
        for (int col = 0; col < w->wanted.cols; col++) {
            const double x = (w->patch->x[row][col] + to_fraction) - to_fraction;
            w->patch->x[row][col] = x - period * (((x - middle) * inverse + to_whole) - to_whole);
        }
}

/* A centre on the pole is in the last row, and not past it. */
static void keep_within_pole(walk *w, double pole_row)
{
    const double rows = w->mapping->to.rows;
    if (!w->patch || !(fabs(pole_row - rows) < TA_GRID_TOLERANCE) || w->box.bottom < rows - 1)
        return;
    for (int row = 0; row < w->wanted.rows; row++)
        for (double *y = w->patch->y[row]; y < w->patch->y[row] + w->wanted.cols; y++)
            *y = *y > rows - 1e-6 && *y < rows + TA_GRID_TOLERANCE ? rows - 1e-6 : *y;
}

static bool touches(ta_window window, ta_point point)
{
    return fabs(point.x - window.col - window.cols / 2.0) <= window.cols / 2.0 + TA_GRID_TOLERANCE &&
           fabs(point.y - window.row - window.rows / 2.0) <= window.rows / 2.0 + TA_GRID_TOLERANCE;
}

ta_window ta_mapping_square(const ta_mapping *mapping, ta_window window)
{
    return (ta_window){window.col - (window.col + mapping->lattice_col) % TA_PATCH,
                       window.row - (window.row + mapping->lattice_row) % TA_PATCH, TA_PATCH, TA_PATCH};
}

ta_box ta_mapping_apply(const ta_mapping *mapping, ta_window window, bool corners, ta_patch *patch)
{
    const ta_window wanted = {window.col, window.row, window.cols + corners, window.rows + corners};
    walk w = {mapping,      wanted, corners ? 0 : 0.5,
              TA_EMPTY_BOX, patch,  mapping->turn > 0 ? mapping->ring.period : 0,
              TA_EMPTY_BOX};
    const ta_window first = ta_mapping_square(mapping, wanted);
    for (int row = first.row; row < wanted.row + wanted.rows; row += TA_PATCH)
        for (int col = first.col; col < wanted.col + wanted.cols; col += TA_PATCH)
            walk_patch(&w, col, row);
    /* The tip of a map may be too narrow for any corner, and a cell near it then takes the pole. */
    if (mapping->reaches_rim && w.box.has_failures)
        window = (ta_window){window.col - 2, window.row - 2, window.cols + 4, window.rows + 4};
    bool has_pole = false;
    for (int i = 0; i < 2; i++)
        if (!corners) {
            keep_within_pole(&w, mapping->pole_rows[i]);
        } else if (touches(window, mapping->poles[i])) {
            w.box = (ta_box){-INFINITY, fmin(w.box.top, mapping->pole_rows[i]), INFINITY,
                             .bottom = fmax(w.box.bottom, mapping->pole_rows[i])};
            has_pole = true;
        }
    if (w.period && w.box.left <= w.box.right)
        settle_on_ring(&w, has_pole);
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
    ta_mapping_exactly(mapping, x, y, 9);
    *box = TA_EMPTY_BOX;
    for (int down = 0; down < 3; down++)
        for (int across = 0; across < 3; across++) {
            const int i = 3 * down + across;
            ta_box_extend(box, x[i], y[i]);
            bend = fmax(bend, hypot(between(x, across / 2.0, down / 2.0) - x[i],
                                    between(y, across / 2.0, down / 2.0) - y[i]));
        }
    const double size = fmax(box->right - box->left, box->bottom - box->top), margin = bend + 2 * TOLERANCE;
    *box = (ta_box){box->left - margin, box->top - margin, box->right + margin, box->bottom + margin,
                    .has_failures = box->has_failures};
    return !box->has_failures && bend <= size / 50 && window.cols <= mapping->widest &&
           box->right - box->left < WIDEST_ARC * ta_mapping_turn(mapping) &&
           !touches(window, mapping->poles[0]) && !touches(window, mapping->poles[1]);
}

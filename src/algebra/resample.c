#include "algebra/resample.h"

#include <string.h>

#include "algebra/coverage.h"
#include "algebra/stack.h"
#include "base/memory.h"

/* A position that rounding has left this far short of a cell's edge is on it. */
#define NUDGE 1e-9

const char *ta_resampling_name(ta_resampling resampling)
{
    static const char *const names[] = {"nearest", "nearest", "bilinear", "cubic", "average",
                                        "mode",    "min",     "max",      "sum"};
    return (size_t)resampling < TA_COUNT_OF(names) ? names[resampling] : NULL;
}

static int radius_of(ta_resampling method)
{
    return method == TA_RESAMPLE_CUBIC ? 2 : method == TA_RESAMPLE_BILINEAR;
}

int ta_resampling_margin(ta_resampling method, double shrink)
{
    return 1 + (int)fmin(ceil(radius_of(method) * shrink), TA_MAX_SIDE / 4.0);
}

/* The stored values within reach, as doubles. */
typedef struct {
    const double *values;
    double *spare;
    ta_window window;
} view;

typedef struct {
    int col, row;
} cell;

static const cell no_cell = {-1, -1}; /* told by its row, since columns may run on round the globe */

static inline const double *value_at(const view *v, int col, int row)
{
    return v->values + (ptrdiff_t)(row - v->window.row) * v->window.cols + (col - v->window.col);
}

static ta_status load_view(const ta_resampler *with, view *v, ta_error *err)
{
    const ta_window reach = with->reach;
    const size_t cells = (size_t)reach.cols * (size_t)reach.rows;
    TA_TRY(ta_reserve(with->scratch, with->scratch_size,
                      cells + (with->method == TA_RESAMPLE_MODE ? 2 * cells : (size_t)reach.cols),
                      sizeof(double), err));
    const ta_loader loader = ta_loader_for(with->source, true);
    for (int row = 0; row < reach.rows; row++)
        for (int col = 0; col < reach.cols; col += TA_RUN)
            ta_load(&loader, reach.col - with->source_window.col + col,
                    reach.row - with->source_window.row + row, ta_run_length(col, reach.cols),
                    *with->scratch + (ptrdiff_t)row * reach.cols + col);
    *v = (view){*with->scratch, *with->scratch + cells, reach};
    return TA_OK;
}

static inline cell nearest(ta_window within, double x, double y)
{
    x += NUDGE;
    y += NUDGE;
    const bool inside = (x >= within.col) & (x < within.col + within.cols) & (y >= within.row) &
                        (y < within.row + within.rows);
    return inside ? (cell){(int)x, (int)y} : no_cell;
}

/* Interpolation */

static inline double weight_at(int radius, double distance)
{
    const double d = fabs(distance);
    if (radius == 1)
        return d < 1 ? 1 - d : 0;
    return d <= 1 ? d * d * (1.5 * d - 2.5) + 1 : d < 2 ? d * (d * (2.5 - 0.5 * d) - 4) + 2 : 0;
}

/* The cells from `low` to below `high` on one axis, within those from `first` on. */
static inline void clip_range(double low, double high, int first, int count, int *start, int *length)
{
    *start = (int)TA_MIN_OF(TA_MAX_OF(low, first), first + count);
    *length = (int)TA_MAX_OF(TA_MIN_OF(high, first + count), *start) - *start;
}

/* With the weights of the valid cells brought to a sum of 1. */
static double weigh_valid(const view *v, double x, double y, int radius, double shrink_x, double shrink_y)
{
    ta_window box;
    clip_range(ceil(x - 0.5 - radius * shrink_x), floor(x + 0.5 + radius * shrink_x), v->window.col,
               v->window.cols, &box.col, &box.cols);
    clip_range(ceil(y - 0.5 - radius * shrink_y), floor(y + 0.5 + radius * shrink_y), v->window.row,
               v->window.rows, &box.row, &box.rows);
    for (int i = 0; i < box.cols; i++)
        v->spare[i] = weight_at(radius, (box.col + i + 0.5 - x) / shrink_x);
    double sum = 0, weights = 0;
    for (int row = box.row; row < box.row + box.rows; row++) {
        const double *values = value_at(v, box.col, row),
                     down = weight_at(radius, (row + 0.5 - y) / shrink_y);
        for (int i = 0; i < box.cols; i++) {
            const double weight = v->spare[i] * down;
            const bool counts = !isnan(values[i]) & (weight != 0);
            sum += counts ? values[i] * weight : 0;
            weights += counts ? weight : 0;
        }
    }
    return weights > 1e-6 ? sum / weights : TA_NODATA;
}

/* From the 2 x 2 or 4 x 4 cells round a position; NaN unless all are there and valid. */
static inline double weigh_all(const view *v, double x, double y, const int radius)
{
    const int col = (int)(x + 0.5) - radius, row = (int)(y + 0.5) - radius, side = 2 * radius;
    const ta_window w = v->window;
    if ((col < w.col) | (row < w.row) | (col + side > w.col + w.cols) | (row + side > w.row + w.rows))
        return NAN;
    const double *values = value_at(v, col, row), right = x - 0.5 - col, down = y - 0.5 - row;
    if (radius == 1)
        return (values[0] * (1 - right) + values[1] * right) * (1 - down) +
               (values[w.cols] * (1 - right) + values[w.cols + 1] * right) * down;
    const double across[] = {weight_at(2, right), weight_at(2, right - 1), weight_at(2, right - 2),
                             weight_at(2, right - 3)};
    double sum = 0;
    for (int k = 0; k < 4; k++, values += w.cols)
        sum += weight_at(2, down - k) * ((values[0] * across[0] + values[1] * across[1]) +
                                         (values[2] * across[2] + values[3] * across[3]));
    return sum;
}

static inline double interpolate(const ta_resampler *with, const view *v, double x, double y)
{
    const cell centre = nearest(v->window, x, y);
    if (centre.row < 0 || isnan(*value_at(v, centre.col, centre.row)))
        return TA_NODATA;
    if (with->shrink_x > 1 || with->shrink_y > 1)
        return weigh_valid(v, x, y, radius_of(with->method), with->shrink_x, with->shrink_y);
    const double value = with->method == TA_RESAMPLE_CUBIC ? weigh_all(v, x, y, 2) : weigh_all(v, x, y, 1);
    /* Cubic weights swing wildly once some are missing, so it too falls back on bilinear ones. */
    return isnan(value) ? weigh_valid(v, x, y, 1, 1, 1) : value;
}

/* Areas: the box between two opposite corners of a result cell */

typedef struct {
    double left, top, right, bottom;
    ta_window cells;
} area;

/* A cell turned by 45 degrees has no width between those corners, so it gets at least half that between the
 * others. */
static inline void widen(double *low, double *high, double second, double third)
{
    const double lack = fabs(second - third) / 2 - (*high - *low);
    if (lack > 0) {
        *low = fmax(*low - lack / 2, fmin(*low, fmin(second, third)));
        *high = fmin(*high + lack / 2, fmax(*high, fmax(second, third)));
    }
}

/* These take the corners in the order of cells. */

static inline area between_corners(const double *x, const double *y)
{
    area a = {TA_MIN_OF(x[0], x[3]), TA_MIN_OF(y[0], y[3]), TA_MAX_OF(x[0], x[3]),
              .bottom = TA_MAX_OF(y[0], y[3])};
    widen(&a.left, &a.right, x[1], x[2]);
    widen(&a.top, &a.bottom, y[1], y[2]);
    return a;
}

/* False if a corner is NaN. */
static inline bool is_in_one_piece(const ta_resampler *with, const double *x)
{
    return (fabs(x[1] - x[0]) < with->tear) & (fabs(x[2] - x[0]) < with->tear) &
           (fabs(x[3] - x[0]) < with->tear);
}

/* A cell across the antimeridian, at a pole, or on the edge of either map. */
static area torn_area(const ta_resampler *with, double *x, const double *y)
{
    area a = {INFINITY, INFINITY, -INFINITY, .bottom = -INFINITY};
    double first = NAN;
    int count = 0;
    bool has_pole = false;
    for (int i = 0; i < 4; i++) {
        /* A corner on a pole has every longitude. */
        const bool on_pole = fabs(y[i] - with->pole_rows[0]) < 1e-6 || fabs(y[i] - with->pole_rows[1]) < 1e-6;
        first = isnan(first) && !on_pole ? x[i] : first;
        if (isfinite(with->turn) && !isnan(first))
            x[i] += with->turn * rint((first - x[i]) / with->turn);
        else if (fabs(x[i] - first) >= with->tear)
            continue;
        a = (area){on_pole ? a.left : fmin(a.left, x[i]), fmin(a.top, y[i]),
                   on_pole ? a.right : fmax(a.right, x[i]), .bottom = fmax(a.bottom, y[i])};
        count += !isnan(x[i]);
        has_pole |= on_pole;
    }
    if (a.right - a.left > with->turn / 2 - 1e-6 && count == 4) {
        const double pole =
            with->pole_rows[fabs(a.top - with->pole_rows[1]) < fabs(a.top - with->pole_rows[0])];
        return (area){0, fmin(a.top, pole), with->turn, .bottom = fmax(a.bottom, pole)};
    }
    if (!has_pole && is_in_one_piece(with, x))
        a = between_corners(x, y);
    const double shift = isfinite(with->turn) && a.left < with->reach.col &&
                                 a.right + with->turn <= with->reach.col + with->reach.cols
                             ? with->turn
                             : 0;
    return (area){a.left + shift, a.top, a.right + shift, .bottom = a.bottom};
}

static area area_of(const ta_resampler *with, const view *v, const ta_patch *patch, int col, int row)
{
    double x[] = {patch->x[row][col], patch->x[row][col + 1], patch->x[row + 1][col],
                  patch->x[row + 1][col + 1]};
    const double y[] = {patch->y[row][col], patch->y[row][col + 1], patch->y[row + 1][col],
                        patch->y[row + 1][col + 1]};
    area a = is_in_one_piece(with, x) ? between_corners(x, y) : torn_area(with, x, y);
    if (!(a.left <= a.right))
        return (area){0};
    const double left = floor(a.left + NUDGE), top = floor(a.top + NUDGE);
    clip_range(left, fmax(ceil(a.right - NUDGE), left + 1), v->window.col, v->window.cols, &a.cells.col,
               &a.cells.cols);
    clip_range(top, fmax(ceil(a.bottom - NUDGE), top + 1), v->window.row, v->window.rows, &a.cells.row,
               &a.cells.rows);
    return a;
}

static inline double overlap(int cell_start, double low, double high)
{
    const double length = TA_MIN_OF(cell_start + 1, high) - TA_MAX_OF(cell_start, low);
    return TA_MAX_OF(length, NUDGE);
}

static double average(const view *v, area a)
{
    double sum = 0, weights = 0;
    for (int row = a.cells.row; row < a.cells.row + a.cells.rows; row++) {
        const double *values = value_at(v, a.cells.col, row), down = overlap(row, a.top, a.bottom);
        for (int i = 0; i < a.cells.cols; i++) {
            const double weight = isnan(values[i]) ? 0 : down * overlap(a.cells.col + i, a.left, a.right);
            sum += isnan(values[i]) ? 0 : values[i] * weight;
            weights += weight;
        }
    }
    return weights > 0 ? sum / weights : TA_NODATA;
}

/* `sign` is 1 for the largest stored value, -1 for the smallest, and 0 for one that equals `wanted`. */
static cell find_in(const view *v, ta_window box, double sign, double wanted)
{
    cell found = no_cell;
    for (int row = box.row; row < box.row + box.rows; row++)
        for (int col = box.col; col < box.col + box.cols; col++) {
            const double value = *value_at(v, col, row);
            if (sign == 0 && value == wanted)
                return (cell){col, row};
            if (sign != 0 && !isnan(value) && !(sign * value <= sign * wanted)) {
                wanted = value;
                found = (cell){col, row};
            }
        }
    return found;
}

/* The first place of `value` among sorted ones. */
static size_t place_of(double value, const double *sorted, size_t count)
{
    const double *base = sorted;
    for (; count > 1; count -= count / 2)
        base += base[count / 2] < value ? count / 2 : 0;
    return (size_t)(base - sorted) + (*base < value);
}

/* By area: a count would give a sliver the vote of a whole cell, and every tie to the smaller class. */
static double mode(const view *v, area a)
{
    const ta_window box = a.cells;
    size_t count = 0, best = 0;
    for (int row = box.row; row < box.row + box.rows; row++)
        for (int col = box.col; col < box.col + box.cols; col++) {
            v->spare[count] = *value_at(v, col, row);
            count += !isnan(v->spare[count]);
        }
    ta_sort_doubles(v->spare, count);
    if (count == 0 || v->spare[0] == v->spare[count - 1])
        return count ? v->spare[0] : TA_NODATA;
    double *shares = memset(v->spare + count, 0, count * sizeof *shares);
    for (int row = box.row; row < box.row + box.rows; row++)
        for (int col = box.col; col < box.col + box.cols; col++)
            if (!isnan(*value_at(v, col, row)))
                shares[place_of(*value_at(v, col, row), v->spare, count)] +=
                    overlap(row, a.top, a.bottom) * overlap(col, a.left, a.right);
    for (size_t i = 1; i < count; i++)
        best = shares[i] > shares[best] * (1 + 1e-7) ? i : best;
    return v->spare[best];
}

/* Sums take a cell's true outline, since boxes overlap each other where a grid is turned. */

static void add_corner(ta_outline *outline, double x, double y)
{
    outline->x[outline->count] = x;
    outline->y[outline->count++] = y;
}

static bool is_pole(const ta_resampler *with, double y)
{
    return fabs(y - with->pole_rows[0]) < 1e-6 || fabs(y - with->pole_rows[1]) < 1e-6;
}

/* Without jumps at the antimeridian, and closed along a pole that it touches or goes round. */
static ta_outline unwrapped(const ta_resampler *with, const ta_outline *torn)
{
    int first = 0;
    while (first < torn->count - 1 && is_pole(with, torn->y[first]))
        first++;
    ta_outline whole = {0};
    double x = torn->x[first], pole = NAN;
    for (int step = 0; step <= torn->count; step++) {
        const int i = (first + step) % torn->count;
        if (is_pole(with, torn->y[i])) {
            pole = torn->y[i];
            continue;
        }
        const double before = x;
        x = torn->x[i] + with->turn * rint((before - torn->x[i]) / with->turn);
        if (!isnan(pole)) {
            add_corner(&whole, before, pole);
            add_corner(&whole, x, pole);
        }
        pole = NAN;
        add_corner(&whole, x, torn->y[i]);
    }
    if (fabs(x - torn->x[first]) > with->turn / 2) {
        pole = with->pole_rows[fabs(torn->y[0] - with->pole_rows[1]) < fabs(torn->y[0] - with->pole_rows[0])];
        add_corner(&whole, x, pole);
        add_corner(&whole, torn->x[first], pole);
    }
    return whole;
}

/* Takes each part of the outline from the one turn of the globe at which the view starts. */
static ta_covered sum_round_globe(const ta_resampler *with, const view *v, ta_outline outline)
{
    ta_window turn = v->window;
    turn.cols = (int)fmin(turn.cols, ceil(with->turn - NUDGE));
    const double start = floor((turn.col - outline.x[0]) / with->turn) - 1;
    ta_covered all = {0, 0};
    for (int shift = 0; shift < 5; shift++) {
        for (int i = 0; i < outline.count; i++)
            outline.x[i] += with->turn * (shift ? 1 : start);
        const ta_covered part = ta_sum_covered(&outline, v->values, v->window.cols, turn);
        all = (ta_covered){all.sum + part.sum, all.cells + part.cells};
    }
    return all;
}

static ta_corner corner_of(int col, int row, int corner)
{
    return (ta_corner){col + (corner == 1 || corner == 2), row + (corner >= 2)};
}

/* The part of a cell that is on the map. Neighbours cut the edge that they share alike, so nothing is lost.
 */
static ta_outline cut_at_rim(const ta_resampler *with, const ta_outline *whole, int col, int row)
{
    ta_outline cut = {0};
    for (int corner = 0; corner < 4; corner++) {
        const int next = (corner + 1) % 4;
        const bool leaves = !isnan(whole->x[corner]);
        if (leaves)
            add_corner(&cut, whole->x[corner], whole->y[corner]);
        if (leaves == !isnan(whole->x[next]))
            continue;
        double x[TA_RIM_STEPS], y[TA_RIM_STEPS];
        with->to_rim(with->user, corner_of(col, row, leaves ? corner : next),
                     corner_of(col, row, leaves ? next : corner), x, y);
        for (int step = 0; step < TA_RIM_STEPS; step++) {
            const int i = leaves ? step : TA_RIM_STEPS - 1 - step;
            if (!isnan(x[i]))
                add_corner(&cut, x[i], y[i]);
        }
    }
    return cut;
}

static double sum(const ta_resampler *with, const view *v, const ta_patch *patch, int col, int row)
{
    ta_outline outline;
    outline.count = 0;
    for (int corner = 0; corner < 4; corner++) {
        const ta_corner at = corner_of(col, row, corner);
        add_corner(&outline, patch->x[at.row][at.col], patch->y[at.row][at.col]);
    }
    bool is_whole = is_in_one_piece(with, outline.x);
    if (isnan(outline.x[0] + outline.x[1] + outline.x[2] + outline.x[3])) {
        outline = cut_at_rim(with, &outline, col, row);
        if (outline.count < 3)
            return TA_NODATA;
        is_whole = isinf(with->turn);
        for (int i = 1; i < outline.count; i++)
            is_whole &= fabs(outline.x[i] - outline.x[0]) < with->tear;
    }
    ta_covered covered = {0, 0};
    if (is_whole)
        covered = ta_sum_covered(&outline, v->values, v->window.cols, v->window);
    else if (isfinite(with->turn))
        covered = sum_round_globe(with, v, unwrapped(with, &outline));
    /* Each cell has the band's offset, and the result is read with it once. */
    const ta_scaling scaling = with->source->scaling;
    return covered.cells > 0 ? covered.sum + (covered.cells - 1) * scaling.offset / scaling.scale : TA_NODATA;
}

/* Rows of a patch */

static void blend_row(const ta_resampler *with, const view *v, const ta_patch *patch, int row)
{
    double *results = (double *)ta_cell_at(with->result, patch->window.col, patch->window.row + row);
    for (int col = 0; col < patch->window.cols; col++)
        results[col] = with->method == TA_RESAMPLE_SUM ? sum(with, v, patch, col, row)
                       : with->method == TA_RESAMPLE_AVERAGE
                           ? average(v, area_of(with, v, patch, col, row))
                           : interpolate(with, v, patch->x[row][col], patch->y[row][col]);
}

static inline void copy_cells(const ta_resampler *with, const cell *cells, int count, unsigned char *to,
                              const size_t size)
{
    uint64_t nodata;
    ta_nodata_cell(with->result->type, &nodata);
    const ta_band_memory source = *with->source;
    const ta_window held = with->source_window;
    for (int i = 0; i < count; i++, to += size)
        memcpy(to,
               cells[i].row < 0 ? (void *)&nodata
                                : ta_cell_at(&source, cells[i].col - held.col, cells[i].row - held.row),
               size);
}

static void pick_row(const ta_resampler *with, const view *v, const ta_patch *patch, int row)
{
    const int count = patch->window.cols;
    const double sign = (with->method == TA_RESAMPLE_MAX) == (with->source->scaling.scale > 0) ? 1 : -1;
    cell cells[TA_PATCH];
    for (int col = 0; !ta_takes_areas(with->method) && col < count; col++)
        cells[col] = nearest(with->reach, patch->x[row][col], patch->y[row][col]);
    for (int col = 0; ta_takes_areas(with->method) && col < count; col++) {
        const area a = area_of(with, v, patch, col, row);
        cells[col] = with->method == TA_RESAMPLE_MODE ? find_in(v, a.cells, 0, mode(v, a))
                                                      : find_in(v, a.cells, sign, NAN);
    }
    unsigned char *to = ta_cell_at(with->result, patch->window.col, patch->window.row + row);
    switch (with->result->cell_stride) {
    case 1:
        copy_cells(with, cells, count, to, 1);
        break;
    case 2:
        copy_cells(with, cells, count, to, 2);
        break;
    case 4:
        copy_cells(with, cells, count, to, 4);
        break;
    default:
        copy_cells(with, cells, count, to, 8);
    }
}

ta_status ta_resample(const ta_resampler *with, const ta_patch *patch, ta_error *err)
{
    view v = {0};
    if (ta_window_is_empty(with->reach)) {
        ta_band_clear(with->result, patch->window);
        return TA_OK;
    }
    if (ta_blends(with->method) || ta_takes_areas(with->method))
        TA_TRY(load_view(with, &v, err));
    for (int row = 0; row < patch->window.rows; row++)
        (ta_blends(with->method) ? blend_row : pick_row)(with, &v, patch, row);
    return TA_OK;
}

/* Where a whole window of one grid lies on another: see mapping.h. */
#include "layer/mapping.h"

enum { STEPS = 20, SIDE = STEPS + 1, SAMPLES = SIDE * SIDE };

typedef struct {
    ta_box area; /* on `from` */
    double x[SAMPLES], y[SAMPLES];
} lattice;

typedef struct {
    const ta_mapping *mapping;
    double turn, middle; /* in columns of `to`: images are taken within half a turn of `middle` */
    double jump;         /* neighbours whose images are further apart have the map's edge between them */
    ta_box box;
    ta_point extremes[4]; /* the positions that gave its sides */
} survey;

static ta_box box_of(ta_window window)
{
    return (ta_box){window.col, window.row, window.col + window.cols, .bottom = window.row + window.rows};
}

static ta_point sample_of(ta_box area, int i)
{
    const int across = i % SIDE, down = i / SIDE;
    return (ta_point){area.left + (area.right - area.left) * across / STEPS,
                      area.top + (area.bottom - area.top) * down / STEPS};
}

static void map_lattice(const ta_mapping *mapping, ta_box area, lattice *out)
{
    out->area = area;
    for (int i = 0; i < SAMPLES; i++) {
        out->x[i] = sample_of(area, i).x;
        out->y[i] = sample_of(area, i).y;
    }
    ta_mapping_exactly(mapping, out->x, out->y, SAMPLES);
}

/* The sample to the right of `i`, or below it; at the lattice's edge, itself. */
static int next_to(int i, bool down)
{
    return down ? (i + SIDE < SAMPLES ? i + SIDE : i) : i % SIDE < STEPS ? i + 1 : i;
}

static void take_in(survey *s, ta_point position, double *x, double y)
{
    *x = ta_turned_towards(*x, s->middle, s->turn / 2, s->turn);
    const bool passes[] = {*x < s->box.left, y < s->box.top, s->box.right < *x, s->box.bottom < y};
    for (int side = 0; side < 4; side++)
        s->extremes[side] = passes[side] ? position : s->extremes[side];
    ta_box_extend(&s->box, *x, y);
}

static void take_lattice(survey *s, lattice *all)
{
    for (int i = 0; i < SAMPLES; i++)
        take_in(s, sample_of(all->area, i), &all->x[i], all->y[i]);
}

/* Closes in on the edge of the map, which lies between two samples. */
static void take_edge(survey *s, const lattice *all, int first, int second)
{
    enum { HALVINGS = 30 };
    ta_point a = sample_of(all->area, first), b = sample_of(all->area, second);
    const double a_x = all->x[first], b_x = all->x[second];
    for (int i = 0; i < HALVINGS; i++) {
        const ta_point half = {(a.x + b.x) / 2, (a.y + b.y) / 2};
        ta_point image = half;
        ta_mapping_exactly(s->mapping, &image.x, &image.y, 1);
        take_in(s, half, &image.x, image.y);
        const bool is_like_a =
            isnan(a_x + b_x) ? !isnan(image.x) == !isnan(a_x) : fabs(image.x - a_x) < fabs(image.x - b_x);
        if (is_like_a)
            a = half;
        else
            b = half;
    }
}

static bool jumps(const survey *s, const lattice *all, int first, int second)
{
    return fabs(all->x[first] - all->x[second]) > s->jump;
}

static void take_edges(survey *s, const lattice *all)
{
    for (int i = 0; i < 2 * SAMPLES; i++) {
        const int first = i / 2, second = next_to(first, i % 2);
        if (!isnan(all->x[first]) != !isnan(all->x[second]) ||
            (isinf(s->turn) && jumps(s, all, first, second)))
            take_edge(s, all, first, second);
    }
}

/* A pole, the rim of a disc or the top of an arc may lie between samples, so look closer round each extreme.
 */
static void refine(survey *s, lattice *all)
{
    enum { ZOOMS = 3 };
    const ta_box whole = all->area;
    take_edges(s, all);
    for (int side = 0; side < 4; side++) {
        all->area = whole;
        for (int zoom = 0; zoom < ZOOMS; zoom++) {
            const ta_point at = s->extremes[side], step = {(all->area.right - all->area.left) / STEPS,
                                                           (all->area.bottom - all->area.top) / STEPS};
            map_lattice(s->mapping,
                        (ta_box){fmax(at.x - step.x, whole.left), fmax(at.y - step.y, whole.top),
                                 fmin(at.x + step.x, whole.right),
                                 .bottom = fmin(at.y + step.y, whole.bottom)},
                        all);
            take_lattice(s, all);
            take_edges(s, all);
        }
    }
}

static ta_box survey_window(const ta_mapping *mapping, ta_window window, bool needs_rim)
{
    lattice all;
    map_lattice(mapping, box_of(window), &all);
    survey s = {mapping, ta_grid_columns_in(&mapping->to, mapping->turn), all.x[SAMPLES / 2],
                .box = TA_EMPTY_BOX};
    for (int i = 0; i < SAMPLES && isnan(s.middle); i++)
        s.middle = all.x[i];
    take_lattice(&s, &all);
    s.jump = (isinf(s.turn) ? s.box.right - s.box.left : s.turn) / 2;
    bool is_torn = false;
    double bend = 0;
    for (int i = 0; i < 2 * SAMPLES; i++) {
        const int a = i / 2, b = next_to(a, i % 2), c = next_to(b, i % 2);
        is_torn |= jumps(&s, &all, a, b);
        if (b != c)
            bend = fmax(bend, hypot(all.x[a] - 2 * all.x[b] + all.x[c], all.y[a] - 2 * all.y[b] + all.y[c]));
    }
    const bool is_curved = is_torn || s.box.has_failures ||
                           bend > fmax(s.box.right - s.box.left, s.box.bottom - s.box.top) / 500;
    if (is_curved && !isnan(s.middle) && (needs_rim || !s.box.has_failures))
        refine(&s, &all);
    if (isfinite(s.turn) && (is_torn || s.box.right - s.box.left > s.turn * (1 - 1e-9))) {
        const double middle = ta_grid_to_cell(&mapping->to, (ta_point){mapping->middle, 0}).x;
        s.box.left = middle - s.turn / 2;
        s.box.right = middle + s.turn / 2;
    }
    s.box.is_curved = is_curved;
    return s.box;
}

ta_box ta_mapping_footprint(const ta_mapping *mapping, ta_window window)
{
    if (mapping->projection)
        return survey_window(mapping, window, true);
    const double *t = mapping->affine;
    ta_box box = TA_EMPTY_BOX;
    for (int corner = 0; corner < 4; corner++) {
        const double col = window.col + (corner & 1 ? window.cols : 0),
                     row = window.row + (corner & 2 ? window.rows : 0);
        ta_box_extend(&box, t[0] + col * t[1] + row * t[2], t[3] + col * t[4] + row * t[5]);
    }
    return box;
}

/* The cells of `grid` that meet the box, on whichever turn of the globe. */
static ta_window cells_on_any_turn(ta_box box, double margin, const ta_grid *grid, double turn)
{
    const double period = ta_grid_columns_in(grid, turn);
    if (turn > 0 && isinf(period))
        return ta_grid_window(grid);
    if (turn > 0) {
        const double first = ceil(-(box.right + margin) / period),
                     last = floor((grid->cols - (box.left - margin)) / period);
        if (first > last)
            return (ta_window){0};
        box.left += first * period;
        box.right += last * period;
    }
    return ta_box_cells(box, margin, margin, ta_grid_window(grid));
}

ta_window ta_mapping_preimage(const ta_mapping *mapping, const ta_mapping *back, ta_window target)
{
    const ta_window whole = ta_grid_window(&mapping->from);
    if (ta_window_is_empty(target))
        return target;
    if (!mapping->projection)
        return cells_on_any_turn(ta_mapping_footprint(back, target), -1e-6, &mapping->from,
                                 fmax(mapping->turn, back->turn));
    const ta_box image = survey_window(back, target, false);
    if (image.has_failures)
        return whole;
    /* Edges bulge between samples; and a small grid may fall between those of a large one, so look both ways.
     */
    lattice all;
    map_lattice(mapping, box_of(whole), &all);
    ta_box inside = TA_EMPTY_BOX;
    for (int i = 0; i < SAMPLES; i++)
        if (all.x[i] >= target.col && all.x[i] <= target.col + target.cols && all.y[i] >= target.row &&
            all.y[i] <= target.row + target.rows)
            ta_box_extend(&inside, sample_of(all.area, i).x, sample_of(all.area, i).y);
    const double bulge = 1 + fmax(image.right - image.left, image.bottom - image.top) / 100;
    const ta_window seen = cells_on_any_turn(image, bulge, &mapping->from, back->turn),
                    found = ta_box_cells(inside, 0.5, 0.5, whole);
    const ta_window both = ta_window_cover(seen, found);
    if (both.cols == seen.cols && both.rows == seen.rows)
        return seen;
    return ta_window_cover(
        seen, ta_box_cells(inside, (double)whole.cols / STEPS, (double)whole.rows / STEPS, whole));
}

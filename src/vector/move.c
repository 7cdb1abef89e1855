#include "vector/move.h"

#include "layer/circle.h"
#include "vector/builder.h"
#include "vector/fit.h"

#define TOLERANCE_IN_CELLS 1e-4
/* In radians of the globe. A short edge is straight on any map, and a long one may do anything. */
#define SHORT_EDGE 2e-5
#define LONG_EDGE 0.05
enum { MOST_HALVINGS = 26, SAMPLES = 32 };

static ta_point project(ta_projection *projection, ta_point point)
{
    ta_project(projection, &point.x, &point.y, 1);
    return point;
}

ta_point ta_move_point(const ta_mover *mover, ta_point point)
{
    const double pole = mover->from.turn / 4;
    if (mover->projection && mover->from.geographic)
        point.y = fmax(-pole, fmin(point.y, pole));
    return mover->projection ? project(mover->projection, point) : point;
}

static double radians_per_unit(const ta_crs_geometry *crs)
{
    return crs->geographic ? crs->unit : crs->unit / (crs->semi_major ? crs->semi_major : 6.4e6);
}

static double length(const ta_crs_geometry *crs, ta_point a, ta_point b)
{
    return (fabs(a.x - b.x) + fabs(a.y - b.y)) * radians_per_unit(crs);
}

/* The part of the source's map that is near the grid */

/* Whether the target's map is cut open along a meridian, as Mollweide's is. */
static bool is_torn_at(const ta_mover *m, double x, double y)
{
    const double step = 1e-9 * m->from.turn;
    return !m->to.turn && length(&m->to, ta_move_point(m, (ta_point){x - step, y}),
                                 ta_move_point(m, (ta_point){x + step, y})) > 1e-3;
}

static bool holds(const ta_mover *m, const ta_grid *grid, ta_point source)
{
    const ta_point cell = ta_grid_to_cell(grid, ta_move_point(m, source));
    return fabs(cell.x / grid->cols - 0.5) < 0.55 && fabs(cell.y / grid->rows - 0.5) < 0.55;
}

/* The box round samples of the grid, and the one nearest to its middle. False if some are off the map. */
static bool sample_grid(const ta_mover *m, ta_projection *back, const ta_grid *grid, ta_bounds *box,
                        ta_point *middle)
{
    enum { SIDE = SAMPLES + 1, ALL = SIDE * SIDE };
    bool has_all = true;
    *box = TA_NO_BOUNDS;
    for (int i = 0; i < ALL; i++) {
        const int index = (i + ALL / 2) % ALL, col = index % SIDE, row = index / SIDE;
        const ta_point world = ta_grid_to_world(
            grid, (ta_point){(double)grid->cols * col / SAMPLES, (double)grid->rows * row / SAMPLES});
        ta_point source = project(back, world), again = project(m->projection, source);
        again.x = ta_turned_towards(again.x, world.x, 0, m->to.turn);
        if (!(length(&m->to, world, again) < 1e-3)) {
            has_all = false;
            continue;
        }
        if (box->x_min > box->x_max)
            *middle = source;
        source.x = ta_turned_towards(source.x, middle->x, 0, m->from.turn);
        *box = ta_bounds_with(*box, &source, 1);
    }
    return has_all;
}

static void find_near(ta_mover *m, ta_projection *back, const ta_grid *grid)
{
    const double turn = m->from.turn, pole = turn / 4;
    ta_bounds box;
    ta_point middle = {0};
    const bool has_all = sample_grid(m, back, grid, &box, &middle);
    if (box.x_min > box.x_max || (!has_all && !turn))
        return;
    const double margin = fmax(box.x_max - box.x_min, box.y_max - box.y_min) / (has_all ? 16 : 4);
    m->near = (ta_bounds){box.x_min - margin, box.y_min - margin, box.x_max + margin, box.y_max + margin};
    bool goes_round = turn && m->near.x_max - m->near.x_min > turn / 2;
    if (m->from.geographic) {
        /* Many maps have no place for a pole, so keep off one that the grid doesn't hold. */
        const bool south = holds(m, grid, (ta_point){middle.x, -pole}),
                   north = holds(m, grid, (ta_point){middle.x, pole});
        m->near.y_min = south ? -pole : fmax(m->near.y_min, (box.y_min - 3 * pole) / 4);
        m->near.y_max = north ? pole : fmin(m->near.y_max, (box.y_max + 3 * pole) / 4);
        goes_round |= south || north;
    }
    if (goes_round)
        m->near.x_min = -(m->near.x_max = INFINITY);
    const double tears[] = {middle.x + turn / 2, turn / 2};
    for (size_t i = 0; turn && i < TA_COUNT_OF(tears); i++)
        if (is_torn_at(m, tears[i], middle.y)) {
            m->near.x_min = tears[i] - turn * (1 - 1e-12);
            m->near.x_max = tears[i] - turn * 1e-12;
        }
}

bool ta_mover_init(ta_mover *m, ta_flow *flow, const ta_features *features, const ta_crs *target,
                   const ta_grid *grid)
{
    const ta_crs *source;
    *m = (ta_mover){.near = {-INFINITY, -INFINITY, INFINITY, INFINITY}, .memory = ta_flow_memory(flow)};
    if (!ta_choose_source_crs(flow, features, target, grid, &source))
        return false;
    /* With no CRS of its own, a grid is in that of the features if they can be. */
    const ta_bounds own = features->info.bounds;
    m->to = ta_geometry_of(target ? target : fmax(-own.y_min, own.y_max) <= 90 ? features->info.crs : NULL);
    if (grid && (ta_grid_width(grid) > (target ? 3 : 1.05) * m->to.turn ||
                 (!target && !ta_is_possible(ta_bounds_of_grid(grid), features->info.crs))))
        m->to.turn = 0;
    m->from = source ? ta_geometry_of(source) : m->to;
    if (!source)
        return true;
    if (!(m->projection = ta_projection_between(flow, source, target, features->info.name)))
        return false;
    m->tolerance = 1e-9 / radians_per_unit(&m->to);
    if (!grid || features->info.kind == TA_GEOMETRY_POINTS)
        return true;
    const double *t = grid->transform;
    m->tolerance = TOLERANCE_IN_CELLS * fmin(hypot(t[1], t[4]), hypot(t[2], t[5]));
    ta_projection *back = ta_projection_between(flow, target, source, features->info.name);
    if (back)
        find_near(m, back, grid);
    return back != NULL;
}

void ta_mover_free(ta_mover *mover)
{
    free(mover->whole.at);
    free(mover->piece.at);
    free(mover->moved.at);
    free(mover->scratch.at);
}

/* The antimeridian and the poles */

/* A ring whose last edge ends `gain` from where it began goes round a pole, and encloses the nearer one. */
static ta_status close_by_pole(ta_path *ring, double gain, const ta_crs_geometry *crs, ta_error *err)
{
    if (gain == 0)
        return TA_OK;
    const ta_point first = ring->at[0];
    TA_TRY(ta_path_add(ring, (ta_point){first.x + gain, first.y}, err));
    double height = 0;
    for (size_t i = 1; i < ring->count; i++)
        height += (ring->at[i].x - ring->at[i - 1].x) * (ring->at[i].y + ring->at[i - 1].y);
    const double pole = copysign(crs->geographic ? crs->turn / 4 : crs->turn, height / gain);
    TA_TRY(ta_path_add(ring, (ta_point){first.x + gain, pole}, err));
    return ta_path_add(ring, (ta_point){first.x, pole}, err);
}

/* An edge of a whole turn, or of less than three quarters, is meant as it is written. */
static ta_status remove_jumps(ta_mover *m, const ta_point *ring, size_t count, ta_error *err)
{
    const double turn = m->from.turn;
    double gain = 0;
    TA_TRY(ta_path_set(&m->whole, ring, count, 0, err));
    for (size_t i = 0; turn && i < count; i++) {
        const double step = ring[i + 1 < count ? i + 1 : 0].x - ring[i].x;
        m->whole.at[i].x += gain;
        if (fabs(step) >= 0.75 * turn && fabs(fabs(step) - turn) > 1e-6 * turn) {
            gain -= copysign(turn, step);
            m->took_short_way = true;
        }
    }
    return close_by_pole(&m->whole, gain, &m->from, err);
}

/* Following curves */

typedef struct {
    ta_point source, image;
} vertex;

static vertex between(const ta_mover *m, vertex a, vertex b)
{
    const ta_point middle = {(a.source.x + b.source.x) / 2, (a.source.y + b.source.y) / 2};
    return (vertex){middle, ta_move_point(m, middle)};
}

static ta_point offset(const ta_mover *m, vertex from, vertex to)
{
    return (ta_point){ta_turned_towards(to.image.x, from.image.x, 0, m->to.turn) - from.image.x,
                      to.image.y - from.image.y};
}

static bool is_on_chord(const ta_mover *m, vertex a, vertex b, vertex probe)
{
    const ta_point chord = offset(m, a, b), to = offset(m, a, probe);
    const double squared = chord.x * chord.x + chord.y * chord.y;
    const double along = squared ? fmax(0.1, fmin((to.x * chord.x + to.y * chord.y) / squared, 0.9)) : 0;
    return hypot(to.x - along * chord.x, to.y - along * chord.y) <= m->tolerance;
}

static ta_status add_image(ta_mover *m, ta_point image, bool *is_lost, ta_error *err)
{
    ta_path *moved = &m->moved;
    *is_lost |= isnan(image.x);
    if (isnan(image.x))
        return TA_OK;
    if (moved->count)
        image.x = ta_turned_towards(image.x, moved->at[moved->count - 1].x, 0, m->to.turn);
    TA_TRY(ta_check_vertices(moved->count, moved->count * sizeof image, m->memory, err));
    return ta_path_add(moved, image, err);
}

/* Adds the vertices after `a`, up to `b`. */
static ta_status follow(ta_mover *m, vertex a, vertex b, int halvings, bool *is_lost, ta_error *err)
{
    const double span = length(&m->from, a.source, b.source);
    const bool is_off_map = isnan(a.image.x) && isnan(b.image.x);
    if (halvings == MOST_HALVINGS || (is_off_map && (span < LONG_EDGE || halvings > 8)) ||
        (span < SHORT_EDGE && length(&m->to, (ta_point){0}, offset(m, a, b)) < SHORT_EDGE))
        return add_image(m, b.image, is_lost, err);
    const vertex middle = between(m, a, b);
    /* The middle of a curve like an S is on its chord. */
    if ((span < LONG_EDGE || halvings > 8) && is_on_chord(m, a, b, middle) &&
        (span < 20 * SHORT_EDGE ||
         (is_on_chord(m, a, b, between(m, a, middle)) && is_on_chord(m, a, b, between(m, middle, b)))))
        return add_image(m, b.image, is_lost, err);
    TA_TRY(follow(m, a, middle, halvings + 1, is_lost, err));
    return follow(m, middle, b, halvings + 1, is_lost, err);
}

static ta_status move_piece(ta_mover *m, ta_error *err)
{
    const ta_path *piece = &m->piece;
    ta_path *moved = &m->moved;
    bool is_lost = false;
    vertex from = {piece->at[piece->count - 1], ta_move_point(m, piece->at[piece->count - 1])};
    moved->count = 0;
    for (size_t i = 0; i < piece->count; i++) {
        const vertex to = {piece->at[i], ta_move_point(m, piece->at[i])};
        TA_TRY(follow(m, from, to, 0, &is_lost, err));
        from = to;
    }
    if (moved->count == 0)
        return TA_OK;
    m->lost_some |= is_lost;
    const double turn = m->to.turn, way = moved->at[moved->count - 1].x - moved->at[0].x;
    return close_by_pole(moved, turn ? turn * rint(way / turn) : 0, &m->to, err);
}

ta_status ta_move_ring(ta_mover *m, const ta_point *ring, size_t count, ta_ring_piece_fn *take, void *user,
                       ta_error *err)
{
    TA_TRY(remove_jumps(m, ring, count, err));
    if (!m->projection)
        return take(&m->whole, user, err);
    const ta_turns turns = ta_turns_to_meet(&m->whole, m->near, m->from.turn);
    for (int turn = turns.first; turn <= turns.last; turn++) {
        TA_TRY(ta_path_set(&m->piece, m->whole.at, m->whole.count, turn * m->from.turn, err));
        TA_TRY(ta_path_clip(&m->piece, m->near, &m->scratch, err));
        if (m->piece.count == 0)
            continue;
        TA_TRY(move_piece(m, err));
        TA_TRY(m->moved.count ? take(&m->moved, user, err) : TA_OK);
    }
    return TA_OK;
}

/*
 * At any height the edges have an order from left to right, with ties going by their indices. An edge is
 * border where the rings_around on its two sides differ in what they enclose. That can change along a ring
 * only where another edge touches it, so all other stretches are judged by their first edge.
 */
#include "vector/untangle.h"

#include <string.h>

enum { CHAIN = 8, BORDER_CHAIN = 16 };
#define MOST_STEPS INT64_C(1500000000)

typedef struct {
    uint32_t first, end; /* its edges. Edge i runs from spot i to the next, so the first spot is repeated */
    uint32_t part;
    bool is_hole;
    int winding;
} ring;

/* How many of a part's rings wind round the place in hand. */
typedef struct {
    int outlines, holes;
} part;

typedef struct {
    uint32_t ring;
    bool is_touched;
} edge;

typedef struct {
    int64_t y;
    uint32_t ring;
    int step;
} change;

typedef struct {
    change *at;
    size_t count, capacity;
} change_list;

struct ta_tangle {
    ta_spot *spots;
    edge *edges;
    ring *rings;
    part *parts;
    size_t count, spot_capacity, edge_capacity, ring_count, ring_capacity, part_count, part_capacity;
    ta_tree_nodes chains;
    int enclosing;               /* parts */
    change_list changes, at_end; /* along the edge in hand */
    int64_t steps;
    ta_borders *borders;
    size_t first_leaf;
};

ta_tangle *ta_tangle_new(ta_error *err)
{
    return ta_alloc_zeroed(1, sizeof(ta_tangle), err);
}

void ta_tangle_free(ta_tangle *t)
{
    if (!t)
        return;
    void *arrays[] = {t->spots, t->edges, t->rings, t->parts, t->chains.at, t->changes.at, t->at_end.at, t};
    for (size_t i = 0; i < TA_COUNT_OF(arrays); i++)
        free(arrays[i]);
}

static bool same_spot(ta_spot a, ta_spot b)
{
    return a.x == b.x && a.y == b.y;
}

ta_status ta_tangle_add(ta_tangle *t, const ta_path *path, uint32_t part_index, bool is_hole, ta_error *err)
{
    TA_TRY(ta_reserve(&t->spots, &t->spot_capacity, t->count + path->count + 1, sizeof(ta_spot), err));
    TA_TRY(ta_reserve(&t->rings, &t->ring_capacity, t->ring_count + 1, sizeof(ring), err));
    ta_spot *spots = t->spots + t->count;
    size_t count = 0;
    for (size_t i = 0; i < path->count; i++) {
        spots[count] = (ta_spot){ta_snapped(path->at[i].x), ta_snapped(path->at[i].y)};
        count += count == 0 || !same_spot(spots[count], spots[count - 1]);
    }
    count -= count > 1 && same_spot(spots[0], spots[count - 1]);
    if (count < 3)
        return TA_OK;
    spots[count] = spots[0];
    t->rings[t->ring_count++] =
        (ring){(uint32_t)t->count, (uint32_t)(t->count + count), part_index, is_hole, 0};
    t->count += count + 1;
    t->part_count = part_index + 1;
    return TA_OK;
}

/* Above 0 if `p` is to the right of an edge that goes down from `a` to `b`. */
static __int128 side(ta_spot a, ta_spot b, ta_spot p)
{
    return (__int128)(p.x - a.x) * (b.y - a.y) - (__int128)(p.y - a.y) * (b.x - a.x);
}

static ta_status check_steps(const ta_tangle *t, ta_error *err)
{
    if (t->steps > MOST_STEPS)
        return TA_FAIL(err, TA_ERR_LIMIT, "its edges cross or crowd each other too often: simplify it");
    return TA_OK;
}

/* The border */

static ta_status add_border(ta_tangle *t, ta_spot a, ta_spot b, int sign, ta_error *err)
{
    ta_borders *out = t->borders;
    if (out->count + 2 > out->capacity)
        TA_TRY(ta_reserve(&out->spots, &out->capacity, out->count + 2, sizeof a, err));
    ta_tree_node *last = out->nodes.count > t->first_leaf ? &out->nodes.at[out->nodes.count - 1] : NULL;
    if (last && last->sign == sign && last->count < BORDER_CHAIN &&
        same_spot(out->spots[out->count - 1], a)) {
        last->box = ta_spot_box_join(last->box, ta_spot_box_of(b, b));
        last->count++;
    } else {
        TA_TRY(ta_tree_add(
            &out->nodes, (ta_tree_node){ta_spot_box_of(a, b), (uint32_t)out->count, 1, (int16_t)sign}, err));
        out->spots[out->count++] = a;
        t->steps += 100; /* bounds the memory that crossings take */
    }
    out->spots[out->count++] = b;
    return TA_OK;
}

/* Most fields go once round their middle, never turning back, and so cannot cross themselves. 0 for others.
 */
static int sign_if_star(const ta_spot *spots, size_t count)
{
    ta_spot_box box = ta_spot_box_of(spots[0], spots[0]);
    for (size_t i = 1; i < count; i++)
        box = ta_spot_box_join(box, ta_spot_box_of(spots[i], spots[i]));
    const ta_spot middle = {(box.left + box.right) / 2, (box.top + box.bottom) / 2};
    const int sign = side(spots[0], spots[1], middle) > 0 ? 1 : -1;
    int rounds = 0;
    for (size_t i = 0; i < count; i++) {
        if (side(spots[i], spots[i + 1], middle) * sign <= 0)
            return 0;
        rounds += spots[i].y < middle.y && spots[i + 1].y >= middle.y;
    }
    return rounds == 1 ? sign : 0;
}

/* Which edges touch others */

static bool straddles(const ta_spot *line, const ta_spot *ends)
{
    const __int128 a = side(line[0], line[1], ends[0]), b = side(line[0], line[1], ends[1]);
    return !(a > 0 && b > 0) && !(a < 0 && b < 0);
}

/* For edges whose boxes meet, `i` before `k`. Neighbours touch only if one runs back along the other. */
static bool touch(const ta_tangle *t, uint32_t i, uint32_t k)
{
    const ta_spot *a = &t->spots[i], *b = &t->spots[k];
    const ring *own = &t->rings[t->edges[i].ring];
    if (k != i + 1 && (i != own->first || k + 1 != own->end))
        return straddles(a, b) && straddles(b, a);
    return (__int128)(a[1].x - a[0].x) * (b[1].x - b[0].x) + (__int128)(a[1].y - a[0].y) * (b[1].y - b[0].y) <
               0 &&
           side(a[0], a[1], b[0]) == 0 && side(a[0], a[1], b[1]) == 0;
}

static void mark_pair(ta_tangle *t, const ta_tree_node *a, const ta_tree_node *b)
{
    for (uint32_t i = a->first; i < a->first + a->count; i++) {
        const ta_spot_box box = ta_spot_box_of(t->spots[i], t->spots[i + 1]);
        if (!ta_spot_boxes_meet(box, b->box))
            continue;
        t->steps += b->count;
        for (uint32_t k = TA_MAX_OF(b->first, i + 1); k < b->first + b->count; k++)
            if (ta_spot_boxes_meet(box, ta_spot_box_of(t->spots[k], t->spots[k + 1])) && touch(t, i, k))
                t->edges[i].is_touched = t->edges[k].is_touched = true;
    }
}

static ta_status index_edges(ta_tangle *t, ta_error *err)
{
    TA_TRY(ta_reserve(&t->edges, &t->edge_capacity, t->count, sizeof(edge), err));
    t->chains.count = 0;
    for (uint32_t r = 0; r < t->ring_count; r++)
        for (uint32_t first = t->rings[r].first, end = t->rings[r].end; first < end; first += CHAIN) {
            ta_tree_node chain = {ta_spot_box_of(t->spots[first], t->spots[first]), first,
                                  (uint16_t)TA_MIN_OF(end - first, CHAIN), 1};
            for (uint32_t i = first; i < first + chain.count; i++) {
                chain.box = ta_spot_box_join(chain.box, ta_spot_box_of(t->spots[i + 1], t->spots[i + 1]));
                t->edges[i] = (edge){r, false};
            }
            TA_TRY(ta_tree_add(&t->chains, chain, err));
        }
    return ta_tree_grow(&t->chains, 0, err);
}

static ta_status mark_touched(ta_tangle *t, ta_error *err)
{
    for (const ta_tree_node *a = t->chains.at; a < t->chains.at + t->chains.count && a->sign; a++) {
        ta_tree_search search;
        ta_tree_search_start(&search, &t->chains, t->chains.count - 1, a->box);
        for (const ta_tree_node *b; (b = ta_tree_search_next(&search)); t->steps++)
            if (b->first >= a->first)
                mark_pair(t, a, b);
        TA_TRY(check_steps(t, err));
    }
    return TA_OK;
}

/* The rings_around to the left of an edge */

/* A hole that is outside its outline is an outline itself, as in files that don't nest their rings. */
static bool encloses(part p)
{
    return p.outlines ? p.holes == 0 : p.holes % 2;
}

static void wind(ta_tangle *t, uint32_t index, int step)
{
    ring *r = &t->rings[index];
    part *p = &t->parts[r->part];
    t->enclosing -= encloses(*p);
    int *rings_around = r->is_hole ? &p->holes : &p->outlines;
    *rings_around += (r->winding + step != 0) - (r->winding != 0);
    r->winding += step;
    t->enclosing += encloses(*p);
}

static ta_status add_change(change_list *list, change added, ta_error *err)
{
    if (list->count == list->capacity)
        TA_TRY(ta_reserve(&list->at, &list->capacity, list->count + 1, sizeof added, err));
    list->at[list->count++] = added;
    return TA_OK;
}

/* An edge, from its top to its bottom. */
typedef struct {
    ta_spot top, bottom;
    uint32_t index;
    int step; /* 1 if its ring goes down it, or -1 */
} slant;

static slant slant_of(const ta_tangle *t, uint32_t from, uint32_t to)
{
    const ta_spot a = t->spots[from], b = t->spots[to];
    return a.y < b.y ? (slant){a, b, from, 1} : (slant){b, a, from, -1};
}

/* Notes that `other` is to the left of `own` between two heights. */
static ta_status add_left(ta_tangle *t, const slant *own, const slant *other, int64_t from, int64_t to,
                          ta_error *err)
{
    const uint32_t r = t->edges[other->index].ring;
    if (from >= to)
        return TA_OK;
    if (from == own->top.y)
        wind(t, r, other->step);
    else
        TA_TRY(add_change(&t->changes, (change){from, r, other->step}, err));
    return add_change(to == own->bottom.y ? &t->at_end : &t->changes, (change){to, r, -other->step}, err);
}

/* How far `b` is to the right of `a` at `y`, where one ends. Its sign is exact, and swapping them flips it.
 */
static double gap(const slant *a, const slant *b, int64_t y)
{
    const ta_spot *on_a = a->top.y == y ? &a->top : a->bottom.y == y ? &a->bottom : NULL;
    const ta_spot *on_b = b->top.y == y ? &b->top : b->bottom.y == y ? &b->bottom : NULL;
    if (on_a && on_b)
        return (double)(on_b->x - on_a->x);
    if (on_b)
        return (double)side(a->top, a->bottom, *on_b) / (double)(a->bottom.y - a->top.y);
    return on_a ? -(double)side(b->top, b->bottom, *on_a) / (double)(b->bottom.y - b->top.y) : 0;
}

static ta_status compare(ta_tangle *t, const slant *own, slant other, bool is_left, ta_error *err)
{
    const int64_t from = TA_MAX_OF(own->top.y, other.top.y), to = TA_MIN_OF(own->bottom.y, other.bottom.y);
    t->steps++;
    if (from >= to || is_left)
        return add_left(t, own, &other, from, to, err);
    const double above = gap(own, &other, from), below = gap(own, &other, to);
    t->steps += 4;
    if (above >= 0 && below >= 0 && (above > 0 || below > 0 || other.index >= own->index))
        return TA_OK;
    if (above <= 0 && below <= 0)
        return add_left(t, own, &other, from, to, err);
    const int64_t down = llrint((double)(to - from) * (above / (above - below)));
    const int64_t crossing = TA_MIN_OF(from + down, to);
    return add_left(t, own, &other, above < 0 ? from : crossing, above < 0 ? crossing : to, err);
}

static int by_height(const void *a, const void *b)
{
    const int64_t first = ((const change *)a)->y, second = ((const change *)b)->y;
    return (first > second) - (first < second);
}

static ta_status find_changes(ta_tangle *t, const slant *own, ta_error *err)
{
    const ta_spot_box box = ta_spot_box_of(own->top, own->bottom);
    ta_tree_search search;
    ta_tree_search_start(&search, &t->chains, t->chains.count - 1,
                         (ta_spot_box){INT64_MIN, box.top, box.right, box.bottom});
    t->changes.count = t->at_end.count = 0;
    for (const ta_tree_node *chain; (chain = ta_tree_search_next(&search));) {
        /* Of a chain that is wholly to the left, only the ends matter. */
        const bool is_left = chain->box.right < box.left;
        const uint32_t stride = is_left ? chain->count : 1;
        for (uint32_t i = chain->first; i < chain->first + chain->count; i += stride)
            TA_TRY(compare(t, own, slant_of(t, i, i + stride), is_left, err));
    }
    if (t->changes.count > 1)
        qsort(t->changes.at, t->changes.count, sizeof(change), by_height);
    t->steps += 8 * (int64_t)t->changes.count;
    return check_steps(t, err);
}

static ta_status add_stretch(ta_tangle *t, const slant *own, int64_t from, int64_t to, int sign,
                             ta_error *err)
{
    if (sign == 0 || from == to)
        return TA_OK;
    const double slope = ta_edge_slope(own->top, own->bottom);
    const ta_spot a = {ta_edge_x(own->top, own->bottom, slope, from), from},
                  b = {ta_edge_x(own->top, own->bottom, slope, to), to};
    return add_border(t, own->step > 0 ? a : b, own->step > 0 ? b : a, sign, err);
}

/* Adds the parts of an edge that are border. `sign` gets that of its lowest part, or 0. */
static ta_status judge(ta_tangle *t, uint32_t index, int *sign, ta_error *err)
{
    const slant own = slant_of(t, index, index + 1);
    const uint32_t r = t->edges[index].ring;
    TA_TRY(find_changes(t, &own, err));
    int64_t from = own.top.y, y = from;
    *sign = 0;
    for (size_t next = 0;;) {
        const bool left = t->enclosing > 0;
        wind(t, r, own.step);
        const int here = ((t->enclosing > 0) - left) * own.step;
        wind(t, r, -own.step);
        if (here != *sign) {
            TA_TRY(add_stretch(t, &own, from, y, *sign, err));
            from = y;
            *sign = here;
        }
        if (next == t->changes.count)
            break;
        for (y = t->changes.at[next].y; next < t->changes.count && t->changes.at[next].y == y; next++)
            wind(t, t->changes.at[next].ring, t->changes.at[next].step);
    }
    for (size_t i = 0; i < t->at_end.count; i++)
        wind(t, t->at_end.at[i].ring, t->at_end.at[i].step);
    return add_stretch(t, &own, from, own.bottom.y, *sign, err);
}

static ta_status follow_ring(ta_tangle *t, const ring *r, ta_error *err)
{
    bool is_known = false;
    int sign = 0;
    for (uint32_t i = r->first; i < r->end; i++) {
        is_known &= !t->edges[i].is_touched;
        if (is_known && sign) {
            TA_TRY(add_border(t, t->spots[i], t->spots[i + 1], sign, err));
        } else if (!is_known && t->spots[i].y != t->spots[i + 1].y) {
            TA_TRY(judge(t, i, &sign, err));
            is_known = !t->edges[i].is_touched;
        }
    }
    return TA_OK;
}

static ta_status find_border(ta_tangle *t, ta_error *err)
{
    const int star = t->ring_count == 1 ? sign_if_star(t->spots, t->count - 1) : 0;
    for (size_t i = 1; star && i < t->count; i++)
        TA_TRY(add_border(t, t->spots[i - 1], t->spots[i], star, err));
    if (star || t->ring_count == 0)
        return TA_OK;
    TA_TRY(ta_reserve(&t->parts, &t->part_capacity, t->part_count, sizeof(part), err));
    memset(t->parts, 0, t->part_count * sizeof(part));
    TA_TRY(index_edges(t, err));
    TA_TRY(mark_touched(t, err));
    for (size_t r = 0; r < t->ring_count; r++)
        TA_TRY(follow_ring(t, &t->rings[r], err));
    return TA_OK;
}

ta_status ta_untangle(ta_tangle *t, ta_borders *borders, ta_error *err)
{
    t->borders = borders;
    t->first_leaf = borders->nodes.count;
    t->steps = t->enclosing = 0;
    const ta_status status = find_border(t, err);
    t->count = t->ring_count = 0;
    return status;
}

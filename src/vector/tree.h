/* Positions on a grid as integers, so that tests on them are exact, and trees of boxes round things there. */
#ifndef TA_VECTOR_TREE_H
#define TA_VECTOR_TREE_H

#include "base/memory.h"

enum { TA_CELL_BITS = 32, TA_LONGEST_SIDE = 1 << 29 /* in cells; products then fit 128 bits */ };
#define TA_CELL (INT64_C(1) << TA_CELL_BITS)

typedef struct {
    int64_t x, y;
} ta_spot;

/* With its borders. */
typedef struct {
    int64_t left, top, right, bottom;
} ta_spot_box;

static inline ta_spot_box ta_spot_box_of(ta_spot a, ta_spot b)
{
    return (ta_spot_box){TA_MIN_OF(a.x, b.x), TA_MIN_OF(a.y, b.y), TA_MAX_OF(a.x, b.x), TA_MAX_OF(a.y, b.y)};
}

static inline ta_spot_box ta_spot_box_join(ta_spot_box a, ta_spot_box b)
{
    return (ta_spot_box){TA_MIN_OF(a.left, b.left), TA_MIN_OF(a.top, b.top), TA_MAX_OF(a.right, b.right),
                         TA_MAX_OF(a.bottom, b.bottom)};
}

static inline bool ta_spot_boxes_meet(ta_spot_box a, ta_spot_box b)
{
    return (a.left <= b.right) & (b.left <= a.right) & (a.top <= b.bottom) & (b.top <= a.bottom);
}

/* Where an edge that goes down from `a` to `b` is at `y`. */
static inline int64_t ta_edge_x(ta_spot a, ta_spot b, double slope, int64_t y)
{
    const int64_t x = y == b.y ? b.x : a.x + (int64_t)((double)(y - a.y) * slope);
    return a.x < b.x ? TA_MIN_OF(x, b.x) : TA_MAX_OF(x, b.x);
}

static inline double ta_edge_slope(ta_spot a, ta_spot b)
{
    return (double)(b.x - a.x) / (double)(b.y - a.y);
}

/* A branch has `count` nodes from `first`. In a leaf those mean what its maker likes. */
typedef struct {
    ta_spot_box box;
    uint32_t first;
    uint16_t count;
    int16_t sign; /* 0 in a branch; 1 or -1 in a leaf */
} ta_tree_node;

/* Any number of trees. Start it zeroed, and free `at`. */
typedef struct {
    ta_tree_node *at;
    size_t count, capacity;
} ta_tree_nodes;

ta_status ta_tree_add(ta_tree_nodes *nodes, ta_tree_node node, ta_error *err);
/* Reorders the leaves from `first` on, of which there are some, and adds branches. The root is the last. */
ta_status ta_tree_grow(ta_tree_nodes *nodes, size_t first, ta_error *err);

/* The leaves that meet a box, in an order that doesn't depend on the box. */
typedef struct {
    const ta_tree_node *nodes;
    ta_spot_box box;
    int depth;
    struct {
        uint32_t next, end;
    } levels[16];
} ta_tree_search;

static inline void ta_tree_search_start(ta_tree_search *search, const ta_tree_nodes *nodes, size_t root,
                                        ta_spot_box box)
{
    search->nodes = nodes->at;
    search->box = box;
    search->depth = 0;
    search->levels[0].next = (uint32_t)root;
    search->levels[0].end = (uint32_t)root + 1;
}

/* NULL after the last. */
const ta_tree_node *ta_tree_search_next(ta_tree_search *search);

#endif

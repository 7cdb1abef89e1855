#include "interpolate/neighbours.h"

#include <math.h>

/* Building */

typedef struct {
    double key;
    int row;
} keyed_row;

static int compare_entries(const void *left, const void *right)
{
    const keyed_row *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->row - b->row;
}

static size_t widest_column(const ta_metric *metric, const double *features, size_t stride,
                            const keyed_row *entries, int count)
{
    const size_t columns = (size_t)metric->columns;
    size_t widest = 0;
    double greatest = 0;
    for (size_t j = 0; j < columns; j++) {
        double low = INFINITY, high = -INFINITY;
        for (int i = 0; i < count; i++) {
            const double value = features[j * stride + (size_t)entries[i].row];
            low = TA_MIN_OF(low, value);
            high = TA_MAX_OF(high, value);
        }
        /* Classes part sooner than their distance alone would have it, since no gap lies between. */
        const double width =
            j < (size_t)metric->continuous ? (high - low) / metric->scales[j] : 4 * (high > low);
        widest = width > greatest ? j : widest;
        greatest = TA_MAX_OF(greatest, width);
    }
    return widest;
}

/* Cuts at powers of two, so that the cuts fall between the blocks of every level. */
static void arrange(const ta_metric *metric, const double *features, size_t stride, keyed_row *entries,
                    int count)
{
    if (count <= TA_WIDTH || metric->columns == 0)
        return;
    const size_t column = widest_column(metric, features, stride, entries, count);
    for (int i = 0; i < count; i++)
        entries[i].key = features[column * stride + (size_t)entries[i].row];
    qsort(entries, (size_t)count, sizeof *entries, compare_entries);
    int left = TA_WIDTH;
    while (2 * left < count)
        left *= 2;
    arrange(metric, features, stride, entries, left);
    arrange(metric, features, stride, entries + left, count - left);
}

static double *cell_of(ta_lanes *level, size_t columns, int item, size_t column)
{
    return &level[(size_t)(item / TA_WIDTH) * columns + column][item % TA_WIDTH];
}

ta_status ta_tree_build(ta_tree *tree, ta_arena *arena, ta_metric metric, const double *features,
                        const int *groups, int count, ta_error *err)
{
    const size_t columns = (size_t)metric.columns;
    *tree = (ta_tree){ta_select_estimator_loops(), metric, .rows = TA_ARENA_NEW(arena, int, count, err),
                      .groups = groups};
    for (int items = count;; items = ta_div_up(items, TA_WIDTH), tree->top++) {
        const size_t size = (size_t)ta_div_up(items, TA_WIDTH) * columns;
        ta_lanes *low = TA_ARENA_NEW(arena, ta_lanes, size, err);
        tree->levels[tree->top].count = items;
        tree->levels[tree->top].low = low;
        tree->levels[tree->top].high = tree->top ? TA_ARENA_NEW(arena, ta_lanes, size, err) : low;
        if (items <= TA_WIDTH && tree->top > 0)
            break;
    }
    keyed_row *entries = arena->failed ? NULL : ta_alloc((size_t)count, sizeof *entries, err);
    if (!entries)
        return TA_ERR_MEMORY;
    for (int i = 0; i < count; i++)
        entries[i].row = i;
    arrange(&metric, features, (size_t)count, entries, count);
    for (int i = 0; i < count; i++) {
        tree->rows[i] = entries[i].row;
        for (size_t j = 0; j < columns; j++)
            *cell_of(tree->levels[0].low, columns, i, j) =
                features[j * (size_t)count + (size_t)entries[i].row];
    }
    free(entries);

    for (int level = 0; level < tree->top; level++)
        for (int i = 0; i < tree->levels[level].count; i++)
            for (size_t j = 0; j < columns; j++) {
                const double from = *cell_of(tree->levels[level].low, columns, i, j);
                const double to = *cell_of(tree->levels[level].high, columns, i, j);
                double *low = cell_of(tree->levels[level + 1].low, columns, i / TA_WIDTH, j);
                double *high = cell_of(tree->levels[level + 1].high, columns, i / TA_WIDTH, j);
                *low = i % TA_WIDTH == 0 || from < *low ? from : *low;
                *high = i % TA_WIDTH == 0 || to > *high ? to : *high;
            }
    return TA_OK;
}

/* Searching */

enum { TWIG = TA_WIDTH * TA_WIDTH }; /* the samples under a node of leaves */

/* Candidates gather up to about this many, and are then cut down to k. */
static int crowd(int k)
{
    return 3 * k + TA_WIDTH;
}

ta_search ta_search_new(const ta_tree *tree, int k, ta_arena *arena, ta_error *err)
{
    k = TA_MIN_OF(k, tree->levels[0].count);
    const size_t room = (size_t)crowd(k) + TWIG + TA_WIDTH;
    return (ta_search){.rows = TA_ARENA_NEW(arena, int, room, err),
                       .distances = TA_ARENA_NEW(arena, double, room, err),
                       .tree = tree,
                       .k = k,
                       .radius = INFINITY,
                       .spare = TA_ARENA_NEW(arena, double, 2 * room, err)};
}

/* The value at `rank`, from 0, among sorted `values`. They may be the start of `spare`, which is twice as
 * long. */
static double select_rank(const double *values, int count, int rank, double *spare)
{
    double *below = spare, *above = spare + count;
    for (;;) {
        const double a = values[0], b = values[count / 2], c = values[count - 1];
        const double lesser = TA_MIN_OF(a, b), greater = TA_MAX_OF(a, b), capped = TA_MIN_OF(greater, c);
        const double pivot = TA_MAX_OF(lesser, capped);
        size_t lower = 0, higher = 0;
        /* Each value is stored on both sides and kept on one, since a branch here would be a coin's toss. */
        for (int i = 0; i < count; i++) {
            const double value = values[i];
            below[lower] = above[higher] = value;
            lower += value < pivot;
            higher += value > pivot;
        }
        if (rank < (int)lower) {
            values = below;
            count = (int)lower;
        } else if (rank >= count - (int)higher) {
            values = above;
            rank -= count - (int)higher;
            count = (int)higher;
        } else {
            return pivot;
        }
    }
}

/* A radius that holds k candidates, and more only if they tie with the last. */
static double find_radius(ta_search *search)
{
    enum { GUESSES = 8 };
    const int count = search->count, k = search->k;
    for (int i = 0; i < TA_WIDTH; i++)
        search->distances[count + i] = NAN;
    /* Counting is so much quicker than selecting that a few guesses pay. */
    double low = 0, high = search->radius;
    for (int guess = 0, below = 0, above = count; guess < GUESSES && high < INFINITY; guess++) {
        const double radius = above == k ? high : low + (high - low) * (k - below) / (above - below);
        const int within = search->tree->loops->count_within(search->distances, count, radius);
        if (within == k)
            return radius;
        *(within < k ? &low : &high) = radius;
        *(within < k ? &below : &above) = within;
    }
    return select_rank(search->distances, count, k - 1, search->spare);
}

/* Keeps the k first by (distance, row), in the order that they came. */
static void keep_nearest(ta_search *search)
{
    double *distances = search->distances;
    int *rows = search->rows;
    const double radius = find_radius(search);
    int kept = 0;
    for (int i = 0, count = search->count; i < count; i++) {
        const double distance = distances[i];
        distances[kept] = distance;
        rows[kept] = rows[i];
        kept += distance <= radius;
    }
    if (kept > search->k) {
        int ties = 0;
        for (int i = 0; i < kept; i++)
            if (distances[i] == radius)
                search->spare[ties++] = rows[i];
        const double last_row =
            select_rank(search->spare, ties, ties - (kept - search->k) - 1, search->spare);
        for (int i = 0, to = 0; to < search->k; i++) {
            distances[to] = distances[i];
            rows[to] = rows[i];
            to += distances[i] < radius || rows[i] <= last_row;
        }
    }
    search->count = search->k;
    search->radius = radius;
}

/* A bit for each lane of a block that is in use. */
static unsigned filled_lanes(const ta_tree *tree, int level, int block)
{
    return (1U << TA_MIN_OF(TA_WIDTH, tree->levels[level].count - block * TA_WIDTH)) - 1;
}

/* All are measured before any is looked at, so that the divisions overlap. */
static void visit_leaves(ta_search *search, int node, unsigned leaves)
{
    const ta_tree *tree = search->tree;
    const int first = node * TWIG, filled = tree->levels[0].count - first, excluded = search->excluded;
    const int *rows = tree->rows + first;
    ta_lanes found[TA_WIDTH];
    uint64_t within[TWIG / 64] = {0};
    tree->loops->measure(&tree->metric,
                         tree->levels[0].low + (size_t)node * TA_WIDTH * (size_t)tree->metric.columns, leaves,
                         search->target, search->radius, found, within);
    int count = search->count;
    for (unsigned word = 0; word < TWIG / 64; word++)
        for (uint64_t bits = within[word]; bits; bits &= bits - 1) {
            const unsigned i = 64 * word + (unsigned)__builtin_ctzll(bits);
            if ((int)i >= filled || (excluded != TA_NO_GROUP && tree->groups[rows[i]] == excluded))
                continue;
            search->distances[count] = found[i / TA_WIDTH][i % TA_WIDTH];
            search->rows[count++] = rows[i];
        }
    search->count = count;
    if (count >= (search->radius < INFINITY ? crowd(search->k) : search->k))
        keep_nearest(search);
}

static void visit(ta_search *search, int level, int block)
{
    const ta_tree *tree = search->tree;
    const size_t at = (size_t)block * (size_t)tree->metric.columns;
    ta_lanes bounds;
    const unsigned near =
        filled_lanes(tree, level, block) & tree->loops->bound(&tree->metric, tree->levels[level].low + at,
                                                              tree->levels[level].high + at, search->target,
                                                              search->radius, bounds);
    if (!near)
        return;
    if (level == 1) {
        visit_leaves(search, block, near);
        return;
    }
    /* The nearest child goes first, to shrink the radius. The others keep their order, whichever are cut. */
    int nearest = __builtin_ctz(near);
    double least = bounds[nearest];
    for (unsigned rest = near; rest; rest &= rest - 1) {
        const int lane = __builtin_ctz(rest);
        nearest = bounds[lane] < least ? lane : nearest;
        least = TA_MIN_OF(bounds[lane], least);
    }
    visit(search, level - 1, block * TA_WIDTH + nearest);
    for (unsigned rest = near & ~(1U << nearest); rest; rest &= rest - 1)
        if (bounds[__builtin_ctz(rest)] <= search->radius)
            visit(search, level - 1, block * TA_WIDTH + __builtin_ctz(rest));
}

void ta_search_run(ta_search *search, const double *target, int excluded)
{
    /* Cells side by side need about the same radius. One that holds k samples is as good as none at all. */
    static const double widenings[] = {1.2, 2};
    search->target = target;
    search->excluded = excluded;
    for (size_t attempt = 0;; attempt++) {
        search->radius = attempt < TA_COUNT_OF(widenings) ? search->radius * widenings[attempt] : INFINITY;
        search->count = 0;
        visit(search, search->tree->top, 0);
        if (search->count >= search->k || search->radius == INFINITY)
            break;
    }
    if (search->count >= search->k)
        keep_nearest(search);
}

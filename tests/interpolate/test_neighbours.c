/* The search tree against sorting all samples. */
#include <math.h>
#include <string.h>

#include "interpolate/neighbours.h"
#include "support/support.h"

enum { MOST = 5000, COLUMNS = 5 };

typedef struct {
    double distance;
    int row;
} ranked;

static int by_distance_then_row(const void *left, const void *right)
{
    const ranked *a = left, *b = right;
    return a->distance != b->distance ? (a->distance > b->distance ? 1 : -1) : a->row - b->row;
}

static int rank_all(ta_metric metric, const double *features, const int *groups, int count,
                    const double *target, int excluded, ranked *all)
{
    int kept = 0;
    for (int row = 0; row < count; row++) {
        double gaps = 0, mismatches = 0;
        for (int j = 0; j < metric.columns; j++) {
            const double gap = features[j * count + row] - target[j];
            if (j < metric.continuous)
                gaps += (gap / metric.scales[j]) * (gap / metric.scales[j]);
            else
                mismatches += gap != 0;
        }
        if (groups[row] != excluded)
            all[kept++] = (ranked){gaps + 2 * mismatches, row};
    }
    qsort(all, (size_t)kept, sizeof *all, by_distance_then_row);
    return kept;
}

/* With few `levels` nearly every distance is tied. */
static void check_searches(uint64_t seed, int count, int levels)
{
    static double features[MOST * COLUMNS];
    static int groups[MOST];
    static ranked all[MOST], found[MOST];
    const double scales[COLUMNS] = {0.3, 0.3, 1.7, 0.01, 3};
    const int columns = 1 + random_below(&seed, COLUMNS), k = 1 + random_below(&seed, seed % 4 ? 40 : 300);
    const ta_metric metric = {random_below(&seed, columns + 1), columns, scales};
    for (int i = 0; i < count * columns; i++)
        features[i] =
            i / count < metric.continuous ? 0.1 * random_below(&seed, levels) : random_below(&seed, 3);
    for (int row = 0; row < count; row++)
        groups[row] = random_below(&seed, 3);
    ta_arena arena = {0};
    ta_tree tree;
    assert_ok(ta_tree_build(&tree, &arena, metric, features, groups, count, &err));
    ta_search search = ta_search_new(&tree, k, &arena, NULL), fresh = ta_search_new(&tree, k, &arena, NULL);
    double target[COLUMNS] = {0};
    for (int step = 0; step < 25; step++) {
        const int moved = random_below(&seed, columns), excluded = step % 5 ? TA_NO_GROUP : step % 3;
        target[moved] =
            moved < metric.continuous ? 0.05 * random_below(&seed, 2 * levels + 9) : random_below(&seed, 4);
        const int left = rank_all(metric, features, groups, count, target, excluded, all);
        ta_search_run(&search, target, excluded);
        assert_int_equal(search.count, TA_MIN_OF(k, left));
        for (int i = 0; i < search.count; i++)
            found[i] = (ranked){search.distances[i], search.rows[i]};
        qsort(found, (size_t)search.count, sizeof *found, by_distance_then_row);
        for (int i = 0; i < search.count; i++) {
            assert_int_equal(found[i].row, all[i].row);
            assert_same_double(found[i].distance, all[i].distance);
        }
        /* Sums over neighbours round by their order, so it must not depend on the search before. */
        fresh.radius = INFINITY;
        ta_search_run(&fresh, target, excluded);
        assert_memory_equal(fresh.rows, search.rows, (size_t)search.count * sizeof(int));
    }
    ta_arena_free(&arena);
}

static void neighbours_are_those_of_a_sort(void)
{
    static const int counts[] = {1, 2, 16, 17, 155, 256, 257, 1023, 4097}, levels[] = {1, 3, 20, 10000};
    uint64_t seed = 0;
    for (size_t i = 0; i < TA_COUNT_OF(counts); i++)
        for (size_t j = 0; j < 3 * TA_COUNT_OF(levels); j++)
            check_searches(++seed, counts[i], levels[j / 3]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {each_cpu_test(neighbours_are_those_of_a_sort)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/*
 * Focal medians and modes. Small windows are sorted, a run of them at a time. For larger ones a patch's
 * values are ranked, and a histogram of ranks slides along each row, so the work grows with the radius and
 * not the area.
 */
#include <string.h>

#include "algebra/focal.h"
#include "algebra/ranks.h"
#include "algebra/stack.h"

enum { MOST_SORTED = 29, BLOCK = 32 };

static void sort_windows(const ta_focal_patch *patch)
{
    const ta_neighbourhood *near = patch->near;
    const ta_stack_loops *loops = ta_select_stack_loops();
    ta_stack stack = {.levels = patch->scratch};
    for (int row = 0; row < patch->rows; row++)
        for (int col = 0; col < patch->cols; col += TA_RUN) {
            stack.length = ta_run_length(col, patch->cols);
            stack.depth = 0;
            for (const ta_row_span *span = near->spans; span < near->spans + near->span_count; span++)
                for (int i = 0; i < span->length; i++)
                    loops->put(&stack, stack.depth++,
                               patch->source + (size_t)(row + span->row) * patch->pitch + col + span->col +
                                   i);
            loops->sort_put(&stack);
            double *results = patch->results + (size_t)row * (size_t)patch->cols + col;
            if (near->op == TA_FOCAL_MODE)
                loops->mode(&stack, results);
            else
                loops->quantile(&stack, 0.5, results);
        }
}

typedef struct {
    const ta_focal_patch *patch;
    double *values;        /* of each rank */
    int *ranks;            /* of each cell of the source */
    int distinct, missing; /* how many ranks there are, and NoData's, which is in a block after them */
    int *counts, *block_counts;
    int block, below; /* where the last search ended, and the cells in the blocks before it */
} histogram;

static size_t most_ranks(size_t cells)
{
    return cells + 2 * (size_t)BLOCK;
}

static histogram rank_cells(const ta_focal_patch *patch)
{
    const size_t cells = patch->pitch * (size_t)(patch->rows + 2 * patch->near->reach);
    ta_ranked *sorted = patch->scratch, *spare = sorted + cells;
    histogram h = {patch, (double *)spare, .ranks = (int *)(spare + cells)};
    size_t valid = 0;
    for (size_t i = 0; i < cells; i++) {
        sorted[valid] = (ta_ranked){patch->source[i], .number = i};
        valid += !isnan(patch->source[i]);
    }
    ta_sort_ranked(sorted, spare, valid);
    for (size_t i = 0; i < valid; i++) {
        h.distinct += i == 0 || sorted[i].value != sorted[i - 1].value;
        h.values[h.distinct - 1] = sorted[i].value + 0.0; /* one zero, whichever the patch has */
        h.ranks[sorted[i].number] = h.distinct - 1;
    }
    h.missing = ta_div_up(h.distinct, BLOCK) * BLOCK;
    for (size_t i = 0; valid < cells && i < cells; i++)
        h.ranks[i] = isnan(patch->source[i]) ? h.missing : h.ranks[i];
    h.counts = h.ranks + cells;
    h.block_counts = h.counts + h.missing + 1;
    return h;
}

static inline void count_rank(histogram *h, int rank, int change)
{
    const int block = (int)((unsigned)rank / BLOCK);
    h->counts[rank] += change;
    h->block_counts[block] += change;
    h->below += block < h->block ? change : 0;
}

/* The value with `order` of the window's cells before it. */
static double find_in_order(histogram *h, int order)
{
    while (h->below > order)
        h->below -= h->block_counts[--h->block];
    while (h->below + h->block_counts[h->block] <= order)
        h->below += h->block_counts[h->block++];
    int rank = h->block * BLOCK;
    for (int passed = h->below + h->counts[rank]; passed <= order;)
        passed += h->counts[++rank];
    return h->values[rank];
}

static double find_median(histogram *h, int valid)
{
    const double low = find_in_order(h, (valid - 1) / 2);
    return valid % 2 ? low : ta_between_ranks(low, find_in_order(h, valid / 2), 0.5);
}

/* It looks through the ranks or through the window, whichever is shorter. */
static double find_mode(const histogram *h, const int *corner)
{
    const ta_neighbourhood *near = h->patch->near;
    int best = 0, most = 0;
    for (int rank = 0; h->distinct <= near->cells && rank < h->distinct; rank++) {
        best = h->counts[rank] > most ? rank : best;
        most = TA_MAX_OF(most, h->counts[rank]);
    }
    for (int k = 0; h->distinct > near->cells && k < near->span_count; k++) {
        const int *ranks = corner + (size_t)near->spans[k].row * h->patch->pitch + near->spans[k].col;
        for (const int *rank = ranks; rank < ranks + near->spans[k].length; rank++)
            if (h->counts[*rank] >= most && *rank != h->missing && (h->counts[*rank] > most || *rank < best))
                most = h->counts[best = *rank];
    }
    return h->values[best];
}

static void slide_along_row(histogram h, int row)
{
    const ta_focal_patch *patch = h.patch;
    const ta_neighbourhood *near = patch->near;
    const ta_row_span *end = near->spans + near->span_count;
    double *results = patch->results + (size_t)row * (size_t)patch->cols;
    memset(h.counts, 0, (size_t)(h.missing + 1 + h.missing / BLOCK + 1) * sizeof *h.counts);
    for (int col = 0; col < patch->cols; col++) {
        const int *corner = h.ranks + (size_t)row * patch->pitch + col;
        for (const ta_row_span *span = near->spans; span < end; span++) {
            const int *ranks = corner + (size_t)span->row * patch->pitch + span->col;
            if (col == 0) {
                for (int i = 0; i < span->length; i++)
                    count_rank(&h, ranks[i], 1);
            } else {
                count_rank(&h, ranks[-1], -1);
                count_rank(&h, ranks[span->length - 1], 1);
            }
        }
        const int valid = near->cells - h.counts[h.missing];
        results[col] = valid == 0                  ? TA_NODATA
                       : near->op == TA_FOCAL_MODE ? find_mode(&h, corner)
                                                   : find_median(&h, valid);
    }
}

size_t ta_order_scratch_bytes(const ta_neighbourhood *near, int cols, int rows)
{
    const size_t cells = (size_t)(cols + 2 * near->reach) * (size_t)(rows + 2 * near->reach);
    return near->cells <= MOST_SORTED
               ? (size_t)near->cells * sizeof(ta_run_values)
               : cells * (2 * sizeof(ta_ranked) + sizeof(int)) + 2 * most_ranks(cells) * sizeof(int);
}

void ta_order_patch(const ta_focal_patch *patch)
{
    if (patch->near->cells <= MOST_SORTED) {
        sort_windows(patch);
        return;
    }
    const histogram ranked = rank_cells(patch);
    for (int row = 0; row < patch->rows; row++)
        slide_along_row(ranked, row);
}

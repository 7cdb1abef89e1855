/*
 * A formula that is only a normalised difference does so little work a cell that any second pass shows. One
 * loop from stored cells to the result is about 1.6 times as fast as its steps.
 */
#include "expr/engine/difference.h"

#include <string.h>

#include <tilealg/formula.h>

TA_FORMULA_DOUBLE(difference_in_double, (a, b), (a - b) / (a + b))

/* Each is true if the span has no NoData. Where `usual` is false, its results are of no use. */
typedef struct {
    bool (*usual)(const void *first, const void *second, const float *markers, int length, float *results);
    bool (*careful)(const void *first, const void *second, const float *markers, int length, float *results,
                    ta_counts *counts);
} difference_loops;

#define TA_TEMPLATE "expr/engine/difference.inc"
#include "base/each_cpu.h"

/* The nodes `a` and `b` of (a - b) / (a + b), or NULL for any other shape. */
static const int *terms_of(const ta_graph *graph, int node)
{
    if (graph->nodes[node].is.op != TA_DIVIDE)
        return NULL;
    const int above = ta_arguments_of(graph, node)[0], below = ta_arguments_of(graph, node)[1];
    if (graph->nodes[above].is.op != TA_SUBTRACT || graph->nodes[below].is.op != TA_ADD)
        return NULL;
    const int *p = ta_arguments_of(graph, above), *q = ta_arguments_of(graph, below);
    return (p[0] == q[0] && p[1] == q[1]) || (p[0] == q[1] && p[1] == q[0]) ? p : NULL;
}

bool ta_is_plain_difference(const ta_expr *expr, int node, const ta_expr_place *place,
                            const ta_kernel *kernel, ta_band_memory *bands)
{
    const int *terms = terms_of(&expr->graph, node);
    for (int k = 0; terms && k < 2; k++) {
        const ta_node *term = &expr->graph.nodes[terms[k]];
        const ta_band_memory *band = term->is.op == TA_OP_BAND ? place->band(place->user, &term->is) : NULL;
        if (!band)
            return false;
        bands[k] = *band;
        if (kernel->options.raw || term->is.raw || term->quality)
            bands[k].scaling = (ta_scaling){1, 0};
    }
    return terms && ta_has_fused_loop(bands, 2, &kernel->result->bands[0].memory, &kernel->options);
}

static void run_on_integers(const ta_band_memory *bands, ta_kernel *kernel)
{
    enum { SPAN = 1024 };
    const difference_loops *loops = &(*TA_SELECT_PATH(loops))[bands[0].type.storage];
    const float markers[] = {(float)ta_marker_as_double(bands[0].type),
                             (float)ta_marker_as_double(bands[1].type)};
    bool was_usual = true; /* NoData comes in patches */
    for (int row = 0; row < kernel->rows; row++)
        for (int col = 0; col < kernel->cols; col += SPAN) {
            const int length = TA_MIN_OF(SPAN, kernel->cols - col);
            const void *a = ta_cell_at(&bands[0], col, row), *b = ta_cell_at(&bands[1], col, row);
            void *results = ta_cell_at(&kernel->result->bands[0].memory, col, row);
            if (was_usual && loops->usual(a, b, markers, length, results))
                kernel->counts.valid += (uint64_t)length;
            else if (ta_skip_empty_span(&bands[0], col, row, (size_t)length, results, &kernel->counts))
                was_usual = false;
            else
                was_usual = loops->careful(a, b, markers, length, results, &kernel->counts);
        }
}

ta_status ta_run_difference(const ta_band_memory *bands, ta_kernel *kernel, ta_error *err)
{
    if (!ta_is_float(bands[0].type.storage) && !ta_is_scaled(bands[0].scaling) &&
        !ta_is_scaled(bands[1].scaling)) {
        run_on_integers(bands, kernel);
        return TA_OK;
    }
    /* The kernel holds its result, and `into` takes no tile that is shared. */
    const ta_band_memory *result = &kernel->result->bands[0].memory;
    ta_tile *pair, *target = NULL;
    ta_status status = ta_tile_wrap(kernel->cols, kernel->rows, bands, 2, NULL, &pair, err);
    if (status == TA_OK)
        status = ta_tile_wrap(kernel->cols, kernel->rows, result, 1,
                              TA_OPTIONS(ta_wrap_options, .writable = true), &target, err);
    if (status == TA_OK)
        status = difference_in_double(
            pair, 0, 1, NULL, result->type,
            TA_OPTIONS(ta_kernel_options, .into = target, .counts = &kernel->counts), NULL, err);
    ta_tile_release(pair);
    ta_tile_release(target);
    return status;
}

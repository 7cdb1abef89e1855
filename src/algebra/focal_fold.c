/*
 * The focal operations whose partial results can be merged. Partials of 1, 2, 4... cells are made by
 * doubling, and a span is merged from those that its length's bits name, so the work grows with the logarithm
 * of a square's side. Nothing is ever subtracted, and the order of merging is the same for every window. So
 * an infinity spoils only the windows that hold it, and tiling has no effect on any bit.
 */
#include <string.h>

#include "algebra/focal.h"

typedef struct folder folder;

/* `out` may be `a`. Only sums have weights. */
typedef void merge_fn(const folder *f, double *out, const double *a, const double *b, double weight,
                      size_t length);

typedef struct {
    merge_fn *sums, *least, *greatest, *spreads;
    void (*split)(const double *cells, double *values, double *counts, size_t length);
    size_t (*finish)(const double *totals, const double *counts, const ta_neighbourhood *near,
                     double *results, size_t length);
} fold_loops;

enum { LEVELS = 12 };
_Static_assert(2 * TA_MAX_FOCAL_RADIUS + 1 < 1 << LEVELS, "a level for each bit of a span's length");

/* A partial has up to three channels, `gap` apart: the sum, extreme or mean; the count; the squared spread.
 */
struct folder {
    const ta_focal_patch *patch;
    const fold_loops *loops;
    merge_fn *merge;
    size_t channels, gap;
    size_t cols;
    double *empty, *span; /* a row each */
    double *levels;       /* of the source's row in hand */
    double *totals;       /* a row for each of the results */
    double *across;       /* of a separable window: a row for each of the source's */
};

#ifdef __clang__
#define IN_PLACE_LOOP
#else
#define IN_PLACE_LOOP _Pragma("GCC ivdep")
#endif
#define TA_TEMPLATE "algebra/focal_fold.inc"
#include "base/each_cpu.h"

static bool finds_extreme(const ta_neighbourhood *near)
{
    return near->op == TA_FOCAL_MIN || near->op == TA_FOCAL_MAX;
}

static size_t most_channels(const ta_neighbourhood *near)
{
    return finds_extreme(near) ? 1 : near->op == TA_FOCAL_STDDEV ? 3 : 2;
}

static size_t channel_length(const ta_neighbourhood *near, int cols, int rows)
{
    const size_t margins = 2 * (size_t)near->reach;
    return LEVELS * ((size_t)cols + margins) +
           (size_t)cols * (2 + (size_t)rows + (near->separable ? (size_t)rows + margins : 0));
}

size_t ta_fold_scratch_bytes(const ta_neighbourhood *near, int cols, int rows)
{
    return most_channels(near) * channel_length(near, cols, rows) * sizeof(double);
}

static void clear_row(const folder *f, double *row)
{
    for (size_t channel = 0; channel < f->channels; channel++)
        memcpy(row + channel * f->gap, f->empty + channel * f->gap, f->cols * sizeof *row);
}

/* Level k has, at each column of the source's row, the partial of 2^k cells from there. */
static void make_levels(const folder *f, int row, int longest, const double **levels)
{
    const size_t pitch = f->patch->pitch;
    levels[0] = f->patch->source + (size_t)row * pitch;
    if (f->channels > 1) {
        f->loops->split(levels[0], f->levels, f->levels + f->gap, pitch);
        levels[0] = f->levels;
    }
    for (size_t level = 1, half = 1; 2 * half <= (size_t)longest; level++, half *= 2) {
        double *doubled = f->levels + level * pitch;
        f->merge(f, doubled, levels[level - 1], levels[level - 1] + half, 1, pitch - 2 * half + 1);
        levels[level] = doubled;
    }
}

/* The span's partials: in `room`, unless a level has them already. */
static const double *fold_span(const folder *f, const double *const *levels, const ta_row_span *span,
                               double *room)
{
    const double *so_far = NULL;
    for (int level = 0, col = span->col; span->length >> level; level++) {
        if (!(span->length >> level & 1))
            continue;
        if (so_far)
            f->merge(f, room, so_far, levels[level] + col, 1, f->cols);
        so_far = so_far ? room : levels[level] + col;
        col += 1 << level;
    }
    return so_far;
}

/* Adds each of the source's rows to those of `totals` whose windows meet it. */
static void fold_across(const folder *f, double *totals, int rows)
{
    const ta_neighbourhood *near = f->patch->near;
    const bool square = near->separable && !near->normalize;
    int longest = 1;
    for (int i = 0; i < near->span_count; i++)
        longest = TA_MAX_OF(longest, near->spans[i].length);
    for (int row = 0; row < f->patch->rows + 2 * near->reach; row++) {
        const double *levels[LEVELS] = {0}, *partials = NULL;
        make_levels(f, row, longest, levels);
        if (square) {
            fold_span(f, levels, near->spans, totals + (size_t)row * f->cols);
            continue;
        }
        if (row < rows)
            clear_row(f, totals + (size_t)row * f->cols);
        for (const ta_row_span *span = near->spans, *folded = NULL; span < near->spans + near->span_count;
             span++) {
            if (row < span->row || row - span->row >= rows)
                continue;
            if (!folded || folded->col != span->col || folded->length != span->length)
                partials = fold_span(f, levels, folded = span, f->span);
            double *total = totals + (size_t)(row - span->row) * f->cols;
            f->merge(f, total, total, partials, span->weight, f->cols);
        }
    }
}

/* The same down the columns. It doubles in place, which suits one long span, or many of one cell. */
static void fold_down(const folder *f)
{
    const ta_neighbourhood *near = f->patch->near;
    const size_t cols = f->cols, rows = (size_t)f->patch->rows;
    bool started = false;
    for (const ta_row_span *span = near->spans; span < near->spans + near->span_count; span++) {
        const size_t end = (size_t)span->col + (size_t)span->length;
        for (size_t size = 1, top = (size_t)span->col; top < end; size *= 2) {
            for (size_t row = top; size > 1 && row + size < end + rows; row++)
                f->merge(f, f->across + row * cols, f->across + row * cols,
                         f->across + (row + size / 2) * cols, 1, cols);
            if (!((size_t)span->length & size))
                continue;
            for (size_t row = 0; row < rows; row++)
                f->merge(f, f->totals + row * cols, started ? f->totals + row * cols : f->empty,
                         f->across + (top + row) * cols, span->weight, cols);
            started = true;
            top += size;
        }
    }
}

static size_t finish_row(const folder *f, int row)
{
    const ta_neighbourhood *near = f->patch->near;
    const bool spreads = near->op == TA_FOCAL_STDDEV;
    const double *totals = f->totals + (size_t)row * f->cols, *centres = ta_patch_centres(f->patch, row);
    double *results = f->patch->results + (size_t)row * f->cols;
    size_t undefined = f->loops->finish(spreads ? totals + 2 * f->gap : totals,
                                        f->channels > 1 ? totals + f->gap : f->span, near, results, f->cols);
    for (size_t i = 0; undefined && f->channels > 1 && !near->fill_nodata && i < f->cols; i++)
        undefined -= isnan(centres[i]) && isnan(results[i]) && totals[f->gap + i] != 0;
    return undefined;
}

size_t ta_fold_patch(const ta_focal_patch *patch)
{
    const ta_neighbourhood *near = patch->near;
    const fold_loops *loops = TA_SELECT_PATH(loops);
    const size_t cols = (size_t)patch->cols, rows = (size_t)patch->rows;
    const bool counts_are_known = !patch->has_nodata && !near->normalize && near->op != TA_FOCAL_STDDEV;
    folder f = {patch,
                loops,
                near->op == TA_FOCAL_MIN      ? loops->least
                : near->op == TA_FOCAL_MAX    ? loops->greatest
                : near->op == TA_FOCAL_STDDEV ? loops->spreads
                                              : loops->sums,
                counts_are_known ? 1 : most_channels(near),
                channel_length(near, patch->cols, patch->rows),
                cols,
                .empty = patch->scratch};
    f.span = f.empty + cols;
    f.levels = f.span + cols;
    f.totals = finds_extreme(near) ? patch->results : f.levels + LEVELS * patch->pitch;
    f.across = f.levels + LEVELS * patch->pitch + rows * cols;
    for (size_t channel = 0; channel < f.channels; channel++)
        for (size_t i = 0; i < cols; i++)
            f.empty[channel * f.gap + i] = finds_extreme(near) ? TA_NODATA : 0;
    if (f.channels == 3)
        memset(f.levels + 2 * f.gap, 0, patch->pitch * sizeof *f.levels);

    fold_across(&f, near->separable ? f.across : f.totals,
                patch->rows + (near->separable ? 2 * near->reach : 0));
    if (near->separable)
        fold_down(&f);

    size_t undefined = 0;
    for (size_t i = 0; i < cols; i++)
        f.span[i] = near->cells; /* the counts, where they have no channel */
    for (int row = 0; !finds_extreme(near) && row < patch->rows; row++)
        undefined += finish_row(&f, row);
    return undefined;
}

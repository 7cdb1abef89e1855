/* Template parameters: REAL, NAME(name) for what it exports, and FFTW(name). */
#include <string.h>

#include "radio/fft.h"
#include "radio/imaging/plane.h"

enum {
    TILE = TA_UV_TILE,
    BLOCK = TA_IMAGE_BLOCK,
    PATCH = TILE + TA_MAX_SUPPORT + 4, /* a tile and its halo. Rows a power of two apart would alias */
    POINTS = 64,                       /* visibilities that are prepared together */
    GROUP = 32 / sizeof(REAL),         /* their number is padded to whole vectors */
    SHARES = 4096,                     /* in a record */
    CROWD = 2048 /* a patch is emptied after so many visibilities, so that its sums stay accurate */
};

typedef struct {
    REAL re, im;
} pair;

typedef struct {
    REAL patch[2 * TILE * 2 * PATCH]; /* rows of real and of imaginary parts, in turn */
    REAL taps[TA_MAX_TERMS][TA_MAX_SUPPORT], w_taps[TA_MAX_SUPPORT][TA_MAX_TERMS][2];
    REAL kernel[POINTS][2][TA_MAX_SUPPORT], offset[2][POINTS];
    REAL re[POINTS], im[POINTS], sign[POINTS];
    int cell[POINTS];
    size_t at[POINTS];
    const ta_vis_index *index;
    const uint32_t *ahead; /* ids that come soon */
} points;

typedef struct {
    void (*visit)(const ta_plane_job *job, const uint32_t *ids, int count, int layer, points *run,
                  ta_vis_share *shares);
    void (*find_screen)(const ta_w_plan *plan, double w, int i, pair *screen);
    void (*line_to_pixels)(const ta_w_plan *plan, const pair *screen, const pair *line, REAL *pixels);
    void (*pixels_to_line)(const ta_w_plan *plan, const pair *screen, const REAL *pixels, pair *line);
} loops;

/* No kernel is wide enough to fill longer vectors. */
enum { VECTOR_BYTES_baseline = 16, VECTOR_BYTES_avx2 = 32, VECTOR_BYTES_avx512 = 32 };
#define TA_TEMPLATE "radio/imaging/loops.inc"
#include "base/each_cpu.h"

typedef struct {
    const ta_plane_job *job;
    const ta_w_plan *plan;
    const loops *loops;
    ta_arena arena;
    points *run;

    int *rows; /* the grid rows that kernels touch, ascending. They go on past the grid's end, and wrap */
    size_t row_count;
    /* Blocks of [row_count][BLOCK], transformed along u and not along v. Gridding writes the image over them.
     */
    ta_plane_image *store;
    size_t block_count, block_length;

    size_t stride;
    pair *ring;  /* two strips of the grid, with a margin that wraps */
    pair *lines; /* a block's lines along v */
    pair *line, *screen;
    ta_vis_share *shares; /* only in degridding */
    size_t share_count;
} plane;

/* Where this task's visibilities of a strip lie in the index, for each first plane that reaches it. */
typedef struct {
    uint32_t next[TA_MAX_SUPPORT], end[TA_MAX_SUPPORT];
} cursors;

static bool open_strip(const ta_plane_job *job, int strip, cursors *out)
{
    const ta_w_plan *plan = job->plan;
    const int strips = plan->grid[1] / TILE;
    bool any = false;
    *out = (cursors){0};
    for (int layer = 0; layer < plan->layers && strip < strips; layer++) {
        const int first = job->plane - layer;
        if (first < 0 || first > plan->planes - plan->layers)
            continue;
        const uint32_t *start = &job->index->starts[(size_t)first * (size_t)strips + (size_t)strip];
        const uint64_t count = start[1] - start[0], part = (uint64_t)job->part, parts = (uint64_t)plan->parts;
        out->next[layer] = *start + (uint32_t)(count * part / parts);
        out->end[layer] = *start + (uint32_t)(count * (part + 1) / parts);
        any |= out->next[layer] < out->end[layer];
    }
    return any;
}

/* -1 at the strip's end. */
static int next_tile(const ta_plane_job *job, const cursors *strip)
{
    int tile = -1;
    for (int layer = 0; layer < job->plan->layers; layer++)
        if (strip->next[layer] < strip->end[layer] &&
            (tile < 0 || job->index->tiles[strip->next[layer]] < tile))
            tile = job->index->tiles[strip->next[layer]];
    return tile;
}

static ta_status open_plane(plane *work, const ta_plane_job *job, ta_error *err)
{
    const ta_w_plan *plan = job->plan;
    *work = (plane){job, plan, .loops = TA_SELECT_PATH(all_loops)};
    work->rows = TA_ARENA_NEW(&work->arena, int, plan->grid[1] + TILE, err);
    if (!work->rows)
        return TA_ERR_MEMORY;
    for (int strip = 0, reached = 0; strip < plan->grid[1] / TILE; strip++)
        if (open_strip(job, strip, &(cursors){0}))
            for (reached = TA_MAX_OF(reached, strip * TILE);
                 reached < (strip + 1) * TILE + plan->support - 1;)
                work->rows[work->row_count++] = reached++;
    if (work->row_count == 0)
        return TA_OK;

    /* Long enough for the arena to align, and not a power of two. */
    work->stride = (size_t)TA_MAX_OF(128, TA_MAX_OF(plan->grid[0], plan->grid[1])) + TILE + 8;
    work->run = TA_ARENA_NEW(&work->arena, points, 1, err);
    work->ring = TA_ARENA_NEW(&work->arena, pair, work->stride * 2 * TILE, err);
    work->lines = TA_ARENA_NEW(&work->arena, pair, work->stride * BLOCK, err);
    work->line = TA_ARENA_NEW(&work->arena, pair, work->stride, err);
    work->screen = TA_ARENA_NEW(&work->arena, pair, plan->size[1] / 2 + 1, err);
    work->shares = job->image ? TA_ARENA_NEW(&work->arena, ta_vis_share, SHARES, err) : NULL;
    if (work->arena.failed)
        return TA_ERR_MEMORY;
    for (int term = 0; term < TA_MAX_TERMS; term++)
        for (int tap = 0; tap < TA_MAX_SUPPORT; tap++) {
            work->run->taps[term][tap] = (REAL)plan->taps[term][tap];
            work->run->w_taps[tap][term][0] = (REAL)plan->w_taps[tap][term][0];
            work->run->w_taps[tap][term][1] = (REAL)plan->w_taps[tap][term][1];
        }
    work->block_count = (size_t)ta_div_up(plan->size[0], BLOCK);
    work->block_length = (TA_MAX_OF(work->row_count, (size_t)plan->size[1] / 2 + 1) | 1) * BLOCK;
    const size_t bytes = work->block_count * work->block_length * sizeof(pair);
    work->store = ta_alloc(1, sizeof *work->store + bytes, err);
    return work->store ? TA_OK : TA_ERR_MEMORY;
}

static void close_plane(plane *work)
{
    free(work->store);
    ta_arena_free(&work->arena);
}

static pair *block_row(const plane *work, size_t block, size_t row)
{
    return (pair *)work->store->pixels + block * work->block_length + row * BLOCK;
}

static ta_status go_on(const plane *work, ta_error *err)
{
    return ta_task_cancelled(work->job->task) ? TA_FAIL(err, TA_ERR_CANCELLED, "cancelled") : TA_OK;
}

static void transform(const plane *work, int axis, pair *from, pair *to)
{
    FFTW(execute_dft)(work->job->ffts[axis], (FFTW(complex) *)from, (FFTW(complex) *)to);
}

static pair *ring_row(const plane *work, int row)
{
    return work->ring + (size_t)(row % (2 * TILE)) * work->stride;
}

static void find_screen(const plane *work, int i)
{
    const ta_w_plan *plan = work->plan;
    work->loops->find_screen(plan, plan->first_w + work->job->plane * plan->w_step, i, work->screen);
}

/* Copies the image's columns between a transformed line and a row of the blocks. */
static void exchange_row(const plane *work, size_t row, pair *line, bool into_line)
{
    const int size = work->plan->size[0], grid = work->plan->grid[0];
    for (int first = 0; first < size; first += BLOCK) {
        pair *kept = block_row(work, (size_t)first / BLOCK, row);
        const int x = first - size / 2, count = TA_MIN_OF(BLOCK, size - first);
        if (!into_line && (x >= 0 || x + BLOCK <= 0)) {
            memcpy(kept, line + (x < 0 ? x + grid : x), BLOCK * sizeof *kept);
            continue;
        }
        for (int i = 0; i < count; i++) {
            pair *cell = line + (x + i < 0 ? x + i + grid : x + i);
            *(into_line ? cell : &kept[i]) = into_line ? kept[i] : *cell;
        }
    }
}

/* Adds the patch to the grid and clears it or, in degridding, fills it from the grid. */
static void exchange_patch(const plane *work, int strip, int tile)
{
    const int side = TILE + work->plan->support - 1;
    for (int row = 0; row < side; row++) {
        pair *restrict cells = ring_row(work, strip * TILE + row) + (size_t)tile * TILE;
        REAL *restrict re = work->run->patch + (size_t)row * 2 * PATCH, *restrict im = re + PATCH;
        if (work->shares)
            for (int col = 0; col < 2 * TILE; col++) {
                re[col] = cells[col].re;
                im[col] = cells[col].im;
            }
        else
            for (int col = 0; col < 2 * TILE; col++) {
                cells[col] = (pair){cells[col].re + re[col], cells[col].im + im[col]};
                re[col] = im[col] = 0;
            }
    }
}

static ta_status emit_shares(plane *work, ta_error *err)
{
    const ta_bytes shares = {work->shares, work->share_count * sizeof *work->shares};
    work->share_count = 0;
    return ta_emit(work->job->task, (ta_bytes){"", 0}, shares, err);
}

static ta_status visit_tile(plane *work, cursors *lists, int strip, int tile, ta_error *err)
{
    const ta_vis_index *index = work->job->index;
    int crowd = 0;
    if (work->shares)
        exchange_patch(work, strip, tile);
    for (int layer = 0; layer < work->plan->layers; layer++)
        for (uint32_t *next = &lists->next[layer];
             *next < lists->end[layer] && index->tiles[*next] == tile;) {
            uint32_t count = TA_MIN_OF(lists->end[layer] - *next, POINTS);
            if (index->tiles[*next + count - 1] != tile)
                for (count = 1; index->tiles[*next + count] == tile;)
                    count++;
            work->loops->visit(work->job, index->ids + *next, (int)count, layer, work->run,
                               work->shares ? work->shares + work->share_count : NULL);
            *next += count;
            if (work->shares && (work->share_count += count) > SHARES - POINTS)
                TA_TRY(emit_shares(work, err));
            if (!work->shares && (crowd += (int)count) >= CROWD) {
                exchange_patch(work, strip, tile);
                crowd = 0;
            }
        }
    if (crowd > 0)
        exchange_patch(work, strip, tile);
    return TA_OK;
}

static ta_status visit_strip(plane *work, int strip, ta_error *err)
{
    cursors lists;
    if (open_strip(work->job, strip, &lists))
        for (int tile; (tile = next_tile(work->job, &lists)) >= 0;)
            TA_TRY(visit_tile(work, &lists, strip, tile, err));
    return go_on(work, err);
}

static ta_status spread_strips(plane *work, ta_error *err)
{
    const int grid = work->plan->grid[0];
    for (size_t row = 0; row < work->row_count; row++) {
        if (work->rows[row] % TILE == 0)
            TA_TRY(visit_strip(work, work->rows[row] / TILE, err));
        pair *cells = ring_row(work, work->rows[row]);
        for (int col = 0; col < TILE; col++)
            cells[col] = (pair){cells[col].re + cells[grid + col].re, cells[col].im + cells[grid + col].im};
        transform(work, 0, cells, work->line);
        memset(cells, 0, (size_t)(grid + TILE) * sizeof *cells);
        exchange_row(work, row, work->line, false);
    }
    return TA_OK;
}

static ta_status finish_block(plane *work, size_t block, ta_error *err)
{
    const ta_w_plan *plan = work->plan;
    const int first = (int)block * BLOCK, count = TA_MIN_OF(BLOCK, plan->size[0] - first);
    /* Every block fills the same cells, so only those that are added to need clearing. */
    for (int i = 0; i < count; i++)
        memset(work->lines + (size_t)i * work->stride, 0, TILE * sizeof(pair));
    for (size_t row = 0; row < work->row_count; row++) {
        const pair *kept = block_row(work, block, row);
        pair *cell = work->lines + work->rows[row];
        if (work->rows[row] < plan->grid[1])
            for (int i = 0; i < count; i++, cell += work->stride)
                *cell = kept[i];
        else
            for (int i = 0; i < count; i++, cell += work->stride)
                cell[-plan->grid[1]] =
                    (pair){cell[-plan->grid[1]].re + kept[i].re, cell[-plan->grid[1]].im + kept[i].im};
    }
    for (int i = 0; i < count; i++) {
        transform(work, 1, work->lines + (size_t)i * work->stride, work->line);
        find_screen(work, first + i);
        REAL *pixels = (REAL *)work->store->pixels + (size_t)(first + i) * (size_t)plan->size[1];
        work->loops->line_to_pixels(plan, work->screen, work->line, pixels);
    }
    return go_on(work, err);
}

ta_status NAME(ta_grid_plane)(const ta_plane_job *job, ta_plane_image **out, ta_error *err)
{
    plane work;
    ta_status status = open_plane(&work, job, err);
    if (status == TA_OK)
        status = spread_strips(&work, err);
    job->release_index(job->user);
    for (size_t block = 0; block < work.block_count && status == TA_OK; block++)
        status = finish_block(&work, block, err);
    if (status == TA_OK && work.store) {
        work.store->references = 1;
        work.store->bytes = (size_t)job->plan->size[0] * (size_t)job->plan->size[1] * sizeof(REAL);
        *out = realloc(work.store, sizeof *work.store + work.store->bytes);
        work.store = *out ? NULL : work.store;
        status = *out ? TA_OK : TA_FAIL(err, TA_ERR_MEMORY, "out of memory");
    }
    close_plane(&work);
    return status;
}

static ta_status load_block(plane *work, size_t block, ta_error *err)
{
    const ta_w_plan *plan = work->plan;
    const int first = (int)block * BLOCK, count = TA_MIN_OF(BLOCK, plan->size[0] - first);
    for (int i = 0; i < count; i++) {
        const REAL *pixels = (const REAL *)work->job->image + (size_t)(first + i) * (size_t)plan->size[1];
        find_screen(work, first + i);
        work->loops->pixels_to_line(plan, work->screen, pixels, work->line);
        transform(work, 1, work->line, work->lines + (size_t)i * work->stride);
    }
    for (size_t row = 0; row < work->row_count; row++) {
        const pair *cell = work->lines + work->rows[row] % plan->grid[1];
        for (int i = 0; i < count; i++, cell += work->stride)
            block_row(work, block, row)[i] = *cell;
    }
    return go_on(work, err);
}

static ta_status gather_strips(plane *work, ta_error *err)
{
    memset(work->line, 0, work->stride * sizeof *work->line);
    for (size_t row = 0; row < work->row_count; row++) {
        pair *cells = ring_row(work, work->rows[row]);
        exchange_row(work, row, work->line, true);
        transform(work, 0, work->line, cells);
        memcpy(cells + work->plan->grid[0], cells, TILE * sizeof *cells);
        /* This may be the last row that the strip before reaches. */
        if (work->rows[row] >= TILE && work->rows[row] % TILE == work->plan->support - 2)
            TA_TRY(visit_strip(work, work->rows[row] / TILE - 1, err));
    }
    return emit_shares(work, err);
}

ta_status NAME(ta_degrid_plane)(const ta_plane_job *job, ta_error *err)
{
    plane work;
    ta_status status = open_plane(&work, job, err);
    for (size_t block = 0; block < work.block_count && status == TA_OK; block++)
        status = load_block(&work, block, err);
    if (status == TA_OK && work.row_count > 0)
        status = gather_strips(&work, err);
    close_plane(&work);
    return status;
}

/*
 * As in font rasterisers, each piece of border adds its signed height to the cell that it is in, and a sum
 * along the row gives the shares. Heights are integers, so that sum is the same wherever the window starts.
 */
#include "vector/cover.h"

enum { STRIP_CELLS = 1 << 16, STRIP_ROWS = 1024 };
/* Less than these is rounding: in a cell that the border passes through, and in any other. */
#define LEAST_SHARE 1e-15
#define LEAST_HEIGHT 16

typedef struct {
    int64_t height;
    double excess; /* twice the area to the left of its pieces */
} cell;

/* Some rows of a window. Its arrays are zero before and after. */
typedef struct {
    ta_window window;
    ta_cell_rule rule;
    size_t words; /* in a row of marks */
    cell *cells;
    uint64_t *marks; /* a bit for each cell with a piece */
    int64_t *left;   /* for each row, the height of the pieces before the window */
} strip;

static int cell_of(int64_t position)
{
    return (int)(position >> TA_CELL_BITS);
}

static inline void add_piece(const strip *s, int row, int col, int64_t height, int64_t twice_middle)
{
    const size_t r = (size_t)(row - s->window.row), c = (size_t)(col - s->window.col);
    cell *at = &s->cells[r * (size_t)s->window.cols + c];
    at->height += height;
    at->excess += (double)height * (double)twice_middle;
    s->marks[r * s->words + c / 64] |= UINT64_C(1) << c % 64;
}

/* The part of an edge in one row, which spans x from `low` to `high`. */
static inline void add_across(const strip *s, int row, int64_t low, int64_t high, int64_t height, int sign)
{
    const int start = s->window.col, end = start + s->window.cols;
    const int first = cell_of(low), last = cell_of(high - (high > low));
    if (last < start) {
        s->left[row - s->window.row] += sign * height;
        return;
    }
    const double rate = first < last ? (double)height / (double)(high - low) : 0;
    int64_t done = 0;
    if (first < start) {
        done = (int64_t)((double)(start * TA_CELL - low) * rate);
        s->left[row - s->window.row] += sign * done;
    }
    for (int col = TA_MAX_OF(first, start); col <= last && col < end; col++) {
        const int64_t x = col * TA_CELL;
        const int64_t next = col == last ? height : (int64_t)((double)(x + TA_CELL - low) * rate);
        add_piece(s, row, col, sign * (next - done), TA_MAX_OF(low - x, 0) + TA_MIN_OF(high - x, TA_CELL));
        done = next;
    }
}

/* These two take an edge that goes down, between two heights within the strip. */

static void add_areas(const strip *s, ta_spot a, ta_spot b, int64_t from, int64_t to, int sign)
{
    const double slope = ta_edge_slope(a, b);
    int64_t x = ta_edge_x(a, b, slope, from);
    for (int row = cell_of(from); from < to; row++) {
        const int64_t y = TA_MIN_OF((row + 1) * TA_CELL, to), next = ta_edge_x(a, b, slope, y);
        add_across(s, row, TA_MIN_OF(x, next), TA_MAX_OF(x, next), y - from, sign);
        from = y;
        x = next;
    }
}

/* A centre that is on an edge belongs to the polygon to its left, or below it. */
static void add_centres(const strip *s, ta_spot a, ta_spot b, int64_t from, int64_t to, int sign)
{
    const double slope = ta_edge_slope(a, b);
    for (int row = cell_of(from + TA_CELL / 2 - 1); row * TA_CELL + TA_CELL / 2 < to; row++) {
        const int col = cell_of(ta_edge_x(a, b, slope, row * TA_CELL + TA_CELL / 2) + TA_CELL / 2);
        if (col < s->window.col)
            s->left[row - s->window.row] += sign * TA_CELL;
        else if (col < s->window.col + s->window.cols)
            add_piece(s, row, col, sign * TA_CELL, 0);
    }
}

static void add_border(const strip *s, const ta_borders *borders, uint32_t root)
{
    const ta_spot_box box = ta_spot_box_of_window(s->window);
    ta_tree_search search;
    ta_tree_search_start(&search, &borders->nodes, root,
                         (ta_spot_box){INT64_MIN, box.top, box.right, box.bottom});
    for (const ta_tree_node *chain; (chain = ta_tree_search_next(&search));) {
        const ta_spot *spots = borders->spots + chain->first;
        /* Of a chain that is wholly to the left, only the ends matter. */
        const int stride = chain->box.right < box.left - TA_CELL ? chain->count : 1;
        for (int i = 0; i < chain->count; i += stride) {
            const bool goes_down = spots[i].y < spots[i + stride].y;
            const ta_spot a = spots[goes_down ? i : i + stride], b = spots[goes_down ? i + stride : i];
            const int64_t from = TA_MAX_OF(a.y, box.top), to = TA_MIN_OF(b.y, box.bottom + 1);
            const int sign = goes_down ? chain->sign : -chain->sign;
            if (from >= to || TA_MIN_OF(a.x, b.x) > box.right)
                continue;
            if (s->rule == TA_CELLS_CENTER)
                add_centres(s, a, b, from, to, sign);
            else
                add_areas(s, a, b, from, to, sign);
        }
    }
}

/* There is room for it. */
static inline void add_run(ta_cover *cover, ta_cell_rule rule, ta_cover_run run, double least)
{
    if (run.cols == 0 || run.share < least)
        return;
    if (run.share > 1 - least || rule == TA_CELLS_TOUCHED) {
        run.share = 1;
        ta_cover_run *last = &cover->runs[cover->count ? cover->count - 1 : 0];
        if (cover->count && last->share == 1 && last->row == run.row && last->col + last->cols == run.col) {
            last->cols += run.cols;
            return;
        }
    }
    cover->runs[cover->count++] = run;
}

static void sum_row(ta_cover *cover, const strip *s, size_t r)
{
    const double unit = 1 / (double)TA_CELL;
    const int row = s->window.row + (int)r, start = s->window.col;
    cell *cells = s->cells + r * (size_t)s->window.cols;
    uint64_t *marks = s->marks + r * s->words;
    int64_t height = s->left[r];
    int done = 0;
    for (size_t word = 0; word < s->words; word++)
        for (; marks[word]; marks[word] &= marks[word] - 1) {
            const int c = (int)word * 64 + __builtin_ctzll(marks[word]);
            add_run(cover, s->rule, (ta_cover_run){row, start + done, c - done, (double)height * unit},
                    LEAST_HEIGHT * unit);
            height += cells[c].height;
            const double share = ((double)height - cells[c].excess * (unit / 2)) * unit;
            add_run(cover, s->rule, (ta_cover_run){row, start + c, 1, share}, LEAST_SHARE);
            cells[c] = (cell){0};
            done = c + 1;
        }
    add_run(cover, s->rule, (ta_cover_run){row, start + done, s->window.cols - done, (double)height * unit},
            LEAST_HEIGHT * unit);
    s->left[r] = 0;
}

static ta_status cover_strip(ta_cover *cover, const ta_placement *placement, size_t feature, ta_window window,
                             ta_cell_rule rule, ta_error *err)
{
    const size_t cols = (size_t)window.cols, rows = (size_t)window.rows, words = (cols + 63) / 64;
    const size_t size = rows * (cols * sizeof(cell) + (words + 1) * sizeof(uint64_t));
    if (size > cover->room_size) {
        free(cover->room);
        cover->room = ta_alloc_zeroed(size, 1, err);
        cover->room_size = cover->room ? size : 0;
        if (!cover->room)
            return TA_ERR_MEMORY;
    }
    strip s = {window, rule, words, .cells = cover->room};
    s.marks = (uint64_t *)(s.cells + rows * cols);
    s.left = (int64_t *)(s.marks + rows * words);
    add_border(&s, &placement->borders, placement->roots[feature]);
    for (size_t r = 0; r < rows; r++) {
        if (cover->count + cols > cover->capacity &&
            ta_reserve(&cover->runs, &cover->capacity, cover->count + cols, sizeof *cover->runs, err) !=
                TA_OK) {
            ta_cover_free(cover);
            return TA_ERR_MEMORY;
        }
        sum_row(cover, &s, r);
    }
    return TA_OK;
}

ta_status ta_cover_polygon(ta_cover *cover, const ta_placement *placement, size_t feature, ta_window window,
                           ta_cell_rule rule, ta_error *err)
{
    const ta_window w = ta_window_intersect(window, ta_placement_window(placement, feature));
    cover->count = 0;
    if (w.cols <= 0)
        return TA_OK;
    const int rows = TA_MAX_OF(1, TA_MIN_OF(STRIP_CELLS / w.cols, STRIP_ROWS));
    for (int done = 0; done < w.rows; done += rows)
        TA_TRY(cover_strip(cover, placement, feature,
                           (ta_window){w.col, w.row + done, w.cols, TA_MIN_OF(rows, w.rows - done)}, rule,
                           err));
    return TA_OK;
}

ta_status ta_cover_any(ta_cover *cover, const ta_placement *placement, ta_window window, ta_cell_rule rule,
                       bool *out, ta_error *err)
{
    *out = false;
    if (placement->met == 0)
        return TA_OK;
    ta_tree_search search;
    ta_tree_search_start(&search, &placement->index, placement->index.count - 1,
                         ta_spot_box_of_window(window));
    for (const ta_tree_node *leaf; !*out && (leaf = ta_tree_search_next(&search)); *out = cover->count > 0)
        TA_TRY(ta_cover_polygon(cover, placement, leaf->first, window, rule, err));
    return TA_OK;
}

void ta_cover_free(ta_cover *cover)
{
    free(cover->runs);
    free(cover->room);
    *cover = (ta_cover){0};
}

#include "algebra/lattice.h"

#include <string.h>

#include "base/memory.h"

/* For cells that are covered, whose positions are not negative. */
static int source_of(ta_lattice_axis axis, int cell)
{
    return (int)((axis.first + (int64_t)cell * axis.step) / axis.repeats);
}

/* The first cell from `low` to `high` that comes from `source` or a later cell. */
static int first_from(ta_lattice_axis axis, int source, int low, int high)
{
    const int64_t ahead = (int64_t)source * axis.repeats - axis.first;
    return (int)TA_MIN_OF(TA_MAX_OF((ahead + axis.step - 1) / axis.step, low), high);
}

ta_window ta_lattice_covered(const ta_lattice *lattice, ta_window window, ta_window source)
{
    const int col_end = window.col + window.cols, row_end = window.row + window.rows;
    const int left = first_from(lattice->across, source.col, window.col, col_end),
              right = first_from(lattice->across, source.col + source.cols, left, col_end),
              top = first_from(lattice->down, source.row, window.row, row_end),
              bottom = first_from(lattice->down, source.row + source.rows, top, row_end);
    return left < right && top < bottom ? (ta_window){left, top, right - left, bottom - top} : (ta_window){0};
}

ta_window ta_lattice_reach(const ta_lattice *lattice, ta_window window)
{
    if (ta_window_is_empty(window))
        return (ta_window){0};
    const int col = source_of(lattice->across, window.col), row = source_of(lattice->down, window.row);
    return (ta_window){col, row, source_of(lattice->across, window.col + window.cols - 1) - col + 1,
                       source_of(lattice->down, window.row + window.rows - 1) - row + 1};
}

typedef struct {
    size_t length;         /* in cells of the result */
    size_t repeats, early; /* `early` of the first cell's repeats lie before the row */
    ptrdiff_t stride;      /* in bytes, between the source's cells that are taken */
} row_shape;

/* The functions of a row are inlined for each `size` of a cell. */
#define FOR_EACH_SIZE static inline __attribute__((always_inline))

/* The commonest factor, in a loop that vectorises. */
FOR_EACH_SIZE void double_cells(const unsigned char *restrict from, size_t count, unsigned char *restrict to,
                                const size_t size)
{
    for (size_t i = 0; i < count; i++) {
        memcpy(to + 2 * i * size, from + i * size, size);
        memcpy(to + (2 * i + 1) * size, from + i * size, size);
    }
}

/* Writes whole words, and so up to a word too much, which the next cell covers. */
FOR_EACH_SIZE void spread_cell(const unsigned char *from, size_t repeats, unsigned char *to,
                               const size_t size)
{
    uint64_t word = 0;
    memcpy(&word, from, size);
    for (size_t bits = 8 * size; bits < 64; bits *= 2)
        word |= word << bits | word >> bits;
    for (size_t at = 0; at < repeats * size; at += sizeof word)
        memcpy(to + at, &word, sizeof word);
}

FOR_EACH_SIZE void copy_row(row_shape shape, const unsigned char *from, unsigned char *to, const size_t size)
{
    if (shape.repeats == 1) {
        for (size_t i = 0; i < shape.length; i++)
            memcpy(to + i * size, from + (ptrdiff_t)i * shape.stride, size);
        return;
    }
    size_t done = TA_MIN_OF(shape.repeats - shape.early, shape.length);
    for (size_t i = 0; i < done; i++)
        memcpy(to + i * size, from, size);
    ptrdiff_t next = shape.stride;
    if (shape.repeats == 2 && shape.stride == (ptrdiff_t)size) {
        const size_t count = (shape.length - done) / 2;
        double_cells(from + next, count, to + done * size, size);
        done += 2 * count;
        next += (ptrdiff_t)count * shape.stride;
    }
    for (; done + shape.repeats + sizeof(uint64_t) <= shape.length; done += shape.repeats) {
        spread_cell(from + next, shape.repeats, to + done * size, size);
        next += shape.stride;
    }
    for (; done < shape.length; next += shape.stride)
        for (const size_t end = TA_MIN_OF(done + shape.repeats, shape.length); done < end; done++)
            memcpy(to + done * size, from + next, size);
}

void ta_lattice_copy(const ta_lattice *lattice, ta_window window, const ta_band_memory *source,
                     const ta_band_memory *result, int col, int row)
{
    const ta_lattice_axis across = lattice->across, down = lattice->down;
    const row_shape shape = {(size_t)window.cols, (size_t)across.repeats,
                             (size_t)((across.first + window.col) % across.repeats),
                             source->cell_stride * across.step};
    const size_t size = (size_t)result->cell_stride;
    const int top = source_of(down, window.row);
    for (int j = 0, previous = -1; j < window.rows; j++) {
        const int taken = source_of(down, window.row + j) - top;
        const unsigned char *from = ta_cell_at(source, 0, taken);
        unsigned char *to = ta_cell_at(result, col, row + j);
        if (taken == previous)
            memcpy(to, ta_cell_at(result, col, row + j - 1), shape.length * size);
        else if (size == 1)
            copy_row(shape, from, to, 1);
        else if (size == 2)
            copy_row(shape, from, to, 2);
        else if (size == 4)
            copy_row(shape, from, to, 4);
        else
            copy_row(shape, from, to, 8);
        previous = taken;
    }
}

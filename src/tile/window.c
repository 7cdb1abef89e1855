/* Rectangles of cells, and moving stored values between them. */
#include <string.h>

#include "base/memory.h"
#include "tile/tile.h"

ta_window ta_window_intersect(ta_window a, ta_window b)
{
    const int col = TA_MAX_OF(a.col, b.col), row = TA_MAX_OF(a.row, b.row);
    const int64_t cols = TA_MIN_OF((int64_t)a.col + a.cols, (int64_t)b.col + b.cols) - col;
    const int64_t rows = TA_MIN_OF((int64_t)a.row + a.rows, (int64_t)b.row + b.rows) - row;
    return cols > 0 && rows > 0 ? (ta_window){col, row, (int)cols, (int)rows} : (ta_window){0};
}

ta_window ta_window_cover(ta_window a, ta_window b)
{
    if (ta_window_is_empty(a) || ta_window_is_empty(b))
        return ta_window_is_empty(a) ? b : a;
    const int col = TA_MIN_OF(a.col, b.col), row = TA_MIN_OF(a.row, b.row);
    return (ta_window){col, row, TA_MAX_OF(a.col + a.cols, b.col + b.cols) - col,
                       TA_MAX_OF(a.row + a.rows, b.row + b.rows) - row};
}

bool ta_band_is_packed(const ta_band_memory *band)
{
    const size_t size = ta_storage_size(band->type.storage);
    return band->cell_stride == (ptrdiff_t)size &&
           (((uintptr_t)band->cells | (uintptr_t)band->row_stride) & (size - 1)) == 0;
}

/* Inlined with a constant size, so that each copy is one move. */
static inline void copy_strided(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                                size_t size, size_t count)
{
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, size);
}

void ta_copy_cells(void *to, ptrdiff_t to_stride, const void *from, ptrdiff_t from_stride, size_t size,
                   size_t count)
{
    if (to_stride == (ptrdiff_t)size && from_stride == (ptrdiff_t)size)
        memmove(to, from, size * count);
    else if (size == 1)
        copy_strided(to, to_stride, from, from_stride, 1, count);
    else if (size == 2)
        copy_strided(to, to_stride, from, from_stride, 2, count);
    else if (size == 4)
        copy_strided(to, to_stride, from, from_stride, 4, count);
    else
        copy_strided(to, to_stride, from, from_stride, 8, count);
}

void ta_band_paste(const ta_band_memory *to, int col, int row, const ta_band_memory *from, ta_window window)
{
    const size_t size = ta_storage_size(to->type.storage);
    for (int i = 0; i < window.rows; i++)
        ta_copy_cells(ta_cell_at(to, col, row + i), to->cell_stride,
                      ta_cell_at(from, window.col, window.row + i), from->cell_stride, size,
                      (size_t)window.cols);
}

void ta_tile_paste(ta_tile *to, int col, int row, const ta_tile *from)
{
    for (int band = 0; band < to->band_count; band++)
        ta_band_paste(&to->bands[band].memory, col, row, &from->bands[band].memory, ta_tile_window(from));
}

void ta_band_clear(const ta_band_memory *band, ta_window window)
{
    if (ta_window_is_empty(window))
        return;
    uint64_t nodata;
    ta_nodata_cell(band->type, &nodata);
    ta_band_memory first_row = *band;
    first_row.cells = ta_cell_at(band, window.col, window.row);
    first_row.row_stride = 0;
    ta_copy_cells(ta_cell_at(&first_row, 0, 0), band->cell_stride, &nodata, 0,
                  ta_storage_size(band->type.storage), (size_t)window.cols);
    ta_band_paste(band, window.col, window.row + 1, &first_row,
                  (ta_window){0, 0, window.cols, window.rows - 1});
}

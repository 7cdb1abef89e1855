#include "geotiff/halve.h"

#include <string.h>

#include "base/memory.h"
#include "geotiff/encode.h"

enum { HALF = TA_OUTPUT_TILE / 2, ROWS_AT_ONCE = 16 };

/* The part of a band under `window`, as a tile of stored values. */
static ta_status wrap(const ta_band_memory *band, ta_window window, bool writable, ta_tile **out,
                      ta_error *err)
{
    ta_band_memory part = *band;
    part.cells = ta_cell_at(band, window.col, window.row);
    part.scaling = (ta_scaling){1, 0};
    return ta_tile_wrap(window.cols, window.rows, &part, 1, TA_OPTIONS(ta_wrap_options, .writable = writable),
                        out, err);
}

/* Converts through the kernels, which know how to round and to keep clear of the marker. */
static ta_status convert(const ta_band_memory *to, int to_row, const ta_band_memory *from, ta_window window,
                         ta_error *err)
{
    ta_tile *source, *target = NULL;
    ta_status status = wrap(from, window, false, &source, err);
    if (status == TA_OK)
        status = wrap(to, (ta_window){0, to_row, window.cols, window.rows}, true, &target, err);
    if (status == TA_OK)
        status = ta_convert(source, to->type, TA_OPTIONS(ta_kernel_options, .into = target), NULL, err);
    ta_tile_release(source);
    ta_tile_release(target);
    return status;
}

/* Quarters are summed, so that no sum overflows. */
static void average_row(double *restrict out, const double *upper, const double *lower)
{
    for (size_t i = 0; i < HALF; i++) {
        const double four[] = {upper[2 * i], upper[2 * i + 1], lower[2 * i], lower[2 * i + 1]};
        double sum = 0, weight = 0;
        for (int j = 0; j < 4; j++) {
            sum += isnan(four[j]) ? 0 : 0.25 * four[j];
            weight += isnan(four[j]) ? 0 : 0.25;
        }
        out[i] = sum / weight;
    }
}

typedef struct {
    double full[ROWS_AT_ONCE][TA_OUTPUT_TILE], half[ROWS_AT_ONCE / 2][HALF];
} average_buffers;

static ta_status average(const ta_band_memory *to, const ta_band_memory *from, ta_window window,
                         average_buffers *buffers, ta_error *err)
{
    const ta_cell_type doubles = ta_cell_type_of(TA_FLOAT64);
    const ta_band_memory full = {doubles, buffers->full, sizeof(double), sizeof buffers->full[0], {1, 0}};
    const ta_band_memory half = {doubles, buffers->half, sizeof(double), sizeof buffers->half[0], {1, 0}};
    for (int row = 0; row < window.rows; row += ROWS_AT_ONCE) {
        const int rows = TA_MIN_OF(ROWS_AT_ONCE, window.rows - row), half_rows = ta_div_up(rows, 2);
        if (rows < ROWS_AT_ONCE || (row == 0 && window.cols < TA_OUTPUT_TILE))
            ta_band_clear(&full, (ta_window){0, 0, TA_OUTPUT_TILE, ROWS_AT_ONCE});
        TA_TRY(convert(&full, 0, from, (ta_window){window.col, window.row + row, window.cols, rows}, err));
        for (size_t i = 0; i < (size_t)half_rows; i++)
            average_row(buffers->half[i], buffers->full[2 * i], buffers->full[2 * i + 1]);
        TA_TRY(convert(to, row / 2, &half, (ta_window){0, 0, ta_div_up(window.cols, 2), half_rows}, err));
    }
    return TA_OK;
}

static bool is_nan(ta_storage storage, const void *cell)
{
    float narrow = 0;
    double wide = 0;
    if (storage == TA_FLOAT32)
        memcpy(&narrow, cell, sizeof narrow);
    else if (storage == TA_FLOAT64)
        memcpy(&wide, cell, sizeof wide);
    return isnan(narrow) || isnan(wide);
}

/* Among four values or fewer, the first that occurs twice is the commonest, or the earlier of two that tie.
 */
static inline uint64_t commonest(const uint64_t *values, int count)
{
    for (int i = 0; i < count; i++)
        for (int j = i + 1; j < count; j++)
            if (values[i] == values[j])
                return values[i];
    return values[0];
}

/* Inlined with a constant `size`. */
__attribute__((always_inline)) static inline void mode(const ta_band_memory *to, const ta_band_memory *from,
                                                       ta_window window, size_t size)
{
    const ta_cell_type type = from->type;
    uint64_t nodata = 0;
    ta_nodata_cell(type, &nodata);
    for (int row = 0; row < window.rows; row += 2)
        for (int col = 0; col < window.cols; col += 2) {
            uint64_t valid[4] = {0};
            int count = 0;
            for (int i = 0; i < 4; i++) {
                if (col + i % 2 >= window.cols || row + i / 2 >= window.rows)
                    continue;
                uint64_t cell = 0;
                memcpy(&cell, ta_cell_at(from, window.col + col + i % 2, window.row + row + i / 2), size);
                valid[count] = cell;
                count += !(type.has_marker && cell == nodata) && !(size >= 4 && is_nan(type.storage, &cell));
            }
            const uint64_t best = count > 0 ? commonest(valid, count) : nodata;
            memcpy(ta_cell_at(to, col / 2, row / 2), &best, size);
        }
}

ta_status ta_halve(const ta_band_memory *to, const ta_band_memory *from, ta_window window,
                   ta_overview_method method, ta_error *err)
{
    const size_t size = ta_storage_size(from->type.storage);
    if (method == TA_OVERVIEW_AVERAGE) {
        average_buffers *buffers = ta_alloc(1, sizeof *buffers, err);
        const ta_status status = buffers ? average(to, from, window, buffers, err) : TA_ERR_MEMORY;
        free(buffers);
        return status;
    }
    if (method == TA_OVERVIEW_NEAREST)
        for (int row = 0; row < window.rows; row += 2)
            ta_copy_cells(ta_cell_at(to, 0, row / 2), to->cell_stride,
                          ta_cell_at(from, window.col, window.row + row), 2 * from->cell_stride, size,
                          (size_t)ta_div_up(window.cols, 2));
    else if (size == 1)
        mode(to, from, window, 1);
    else if (size == 2)
        mode(to, from, window, 2);
    else if (size == 4)
        mode(to, from, window, 4);
    else
        mode(to, from, window, 8);
    return TA_OK;
}

static unsigned unsigned_at(const ta_band_memory *band, int col, int row)
{
    uint16_t wide;
    if (band->type.storage == TA_UINT8)
        return *ta_cell_at(band, col, row);
    memcpy(&wide, ta_cell_at(band, col, row), sizeof wide);
    return wide;
}

/* Whether the two rows from `row` on are all clear, or nowhere. */
static bool is_evenly_visible(const ta_band_memory *alpha, ta_window window, int row)
{
    const int rows = TA_MIN_OF(2, window.rows - row);
    int visible = 0;
    for (int down = 0; down < rows; down++)
        for (int col = 0; col < window.cols; col++)
            visible += unsigned_at(alpha, window.col + col, window.row + row + down) != 0;
    return visible == 0 || visible == rows * window.cols;
}

void ta_halve_visible(const ta_band_memory *to, const ta_band_memory *from, const ta_band_memory *alpha,
                      ta_window window)
{
    for (int row = 0; row < window.rows; row += 2) {
        if (is_evenly_visible(alpha, window, row))
            continue;
        for (int col = 0; col < window.cols; col += 2) {
            unsigned sum = 0, count = 0;
            for (int y = row; y < TA_MIN_OF(row + 2, window.rows); y++)
                for (int x = col; x < TA_MIN_OF(col + 2, window.cols); x++)
                    if (unsigned_at(alpha, window.col + x, window.row + y)) {
                        sum += unsigned_at(from, window.col + x, window.row + y);
                        count++;
                    }
            const uint16_t mean = (uint16_t)(count ? (sum + count / 2) / count : 0);
            if (to->type.storage == TA_UINT8)
                *ta_cell_at(to, col / 2, row / 2) = (uint8_t)mean;
            else
                memcpy(ta_cell_at(to, col / 2, row / 2), &mean, sizeof mean);
        }
    }
}

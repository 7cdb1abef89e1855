#include "raster/mask.h"

#include <string.h>

/* These are inlined with constant sizes, which gives each size a loop of its own. */
#define INLINE __attribute__((always_inline)) static inline

INLINE uint64_t load(const unsigned char *at, size_t size, bool is_signed)
{
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } cell;
    memcpy(&cell, at, size);
    if (is_signed && size < 8)
        return (uint64_t)(size == 1 ? (int8_t)cell.u8 : size == 2 ? (int16_t)cell.u16 : (int32_t)cell.u32);
    return size == 1 ? cell.u8 : size == 2 ? cell.u16 : size == 4 ? cell.u32 : cell.u64;
}

INLINE void store(unsigned char *at, size_t size, uint64_t value)
{
    const uint8_t u8 = (uint8_t)value;
    const uint16_t u16 = (uint16_t)value;
    const uint32_t u32 = (uint32_t)value;
    memcpy(at,
           size == 1   ? (const void *)&u8
           : size == 2 ? (const void *)&u16
           : size == 4 ? (const void *)&u32
                       : &value,
           size);
}

INLINE void flag_row(const unsigned char *cells, ptrdiff_t stride, size_t size, int cols, const void *cell,
                     uint8_t *restrict flags)
{
    const uint64_t unflagged = load(cell, size, false);
    for (int col = 0; col < cols; col++)
        flags[col] |= load(cells + col * stride, size, false) != unflagged;
}

void ta_flag_other_cells(const ta_band_memory *band, int cols, int rows, const void *cell, uint8_t *flags)
{
    const size_t size = ta_storage_size(band->type.storage);
    for (int row = 0; row < rows; row++, flags += cols) {
        const unsigned char *cells = ta_cell_at(band, 0, row);
        if (size == 1 && band->cell_stride == 1)
            flag_row(cells, 1, 1, cols, cell, flags);
        else if (size == 1)
            flag_row(cells, band->cell_stride, 1, cols, cell, flags);
        else if (size == 2)
            flag_row(cells, band->cell_stride, 2, cols, cell, flags);
        else if (size == 4)
            flag_row(cells, band->cell_stride, 4, cols, cell, flags);
        else
            flag_row(cells, band->cell_stride, 8, cols, cell, flags);
    }
}

/* Returns whether a flagged cell has the bits of NoData. */
INLINE bool copy_rows(const ta_band_memory *to, size_t to_size, const ta_band_memory *from, size_t from_size,
                      int cols, int rows, const uint8_t *flags)
{
    unsigned char cell[8];
    ta_nodata_cell(to->type, cell);
    const uint64_t nodata = load(cell, to_size, false);
    const bool is_signed = ta_is_signed_integer(from->type.storage);
    const ptrdiff_t stride = from->cell_stride;
    bool collided = false;
    for (int row = 0; row < rows; row++, flags += cols) {
        unsigned char *restrict out = ta_cell_at(to, 0, row);
        const unsigned char *in = ta_cell_at(from, 0, row);
        for (int col = 0; col < cols; col++) {
            const uint64_t value = load(in + col * stride, from_size, is_signed);
            store(out + (size_t)col * to_size, to_size, flags[col] ? value : nodata);
            collided |= from_size == 8 && flags[col] && value == nodata;
        }
    }
    return collided;
}

bool ta_copy_flagged(const ta_band_memory *to, const ta_band_memory *from, int cols, int rows,
                     const uint8_t *flags)
{
    const size_t to_size = ta_storage_size(to->type.storage), from_size = ta_storage_size(from->type.storage);
    bool collided = false;
#define EACH_PAIR(X) X(1, 1) X(2, 1) X(2, 2) X(4, 2) X(4, 4) X(8, 4) X(8, 8)
#define SIZES(wide, narrow)                         \
    if (to_size == (wide) && from_size == (narrow)) \
        collided = copy_rows(to, wide, from, narrow, cols, rows, flags);
    EACH_PAIR(SIZES)
    return !collided || ta_is_float(to->type.storage);
}

#include "bands.h"

#include <stdlib.h>
#include <string.h>

enum { UNTOUCHED = 0xA5 };

ta_storage random_storage(uint64_t *seed, theme theme)
{
    static const ta_storage usual[] = {TA_UINT16, TA_UINT16, TA_INT16, TA_UINT8, TA_INT8, TA_FLOAT32};
    if (theme == COPIES && !one_in(seed, 3))
        return one_in(seed, 2) ? TA_INT64 : TA_UINT64;
    if (one_in(seed, theme == EXACT ? 8 : theme == FLAGS ? 2 : 3))
        return (ta_storage)(TA_BOOL + random_below(seed, TA_FLOAT64));
    return RANDOM_ITEM(seed, usual);
}

ta_cell_type random_marker(uint64_t *seed, ta_storage storage)
{
    static const double markers[] = {0, 1, 2, 3, 100, -1, -9999, 0x1p53, -3.4028234663852886e38};
    const int kind = random_below(seed, 6);
    const double marker = RANDOM_ITEM(seed, markers);
    if (kind == 0 || storage == TA_BOOL)
        return ta_cell_type_raw(storage);
    ta_cell_type type = kind % 2 ? ta_cell_type_constant(storage) : ta_cell_type_of(storage);
    if (kind == 4 && !is_float_storage(storage) && lowest_of(storage) < 0)
        type.marker.i = (int64_t)highest_of(storage);
    if (kind == 5 && storage_holds(storage, marker))
        assert_ok(ta_cell_type_with_marker(storage, marker, &type, &err));
    return type;
}

ta_scaling random_scaling(uint64_t *seed)
{
    static const ta_scaling scalings[] = {{1e-4, 0}, {1e-4, -0.1}, {2.75e-5, -0.2}, {0.5, 0},
                                          {2, 3},    {1, -1000},   {-0.25, 1},      {1e300, 0}};
    return one_in(seed, 4) ? RANDOM_ITEM(seed, scalings) : (ta_scaling){1, 0};
}

static void *cell_at(const ta_band_memory *band, int col, int row)
{
    return (char *)band->cells + col * band->cell_stride + row * band->row_stride;
}

laid_tile random_layout(uint64_t *seed, int cols, int rows, int band_count, ta_cell_type type,
                        ta_scaling scaling)
{
    const ptrdiff_t size = (ptrdiff_t)ta_storage_size(type.storage);
    const bool interleaved = one_in(seed, 5);
    const ptrdiff_t cell = interleaved ? size * (band_count + random_below(seed, 3)) : size;
    const ptrdiff_t line = cell * cols + (one_in(seed, 3) ? size * random_below(seed, 9) : 0);
    const ptrdiff_t lead = size * random_below(seed, 3);
    const bool leftwards = one_in(seed, 20), upwards = one_in(seed, 10);
    laid_tile laid = {.size = (size_t)(lead + line * rows * (interleaved ? 1 : band_count))};
    laid.memory = memset(malloc(laid.size), UNTOUCHED, laid.size);
    ta_band_memory bands[MAX_RESULTS];
    for (int k = 0; k < band_count; k++) {
        const ptrdiff_t start = lead + k * (interleaved ? size : line * rows) +
                                (leftwards ? cell * (cols - 1) : 0) + (upwards ? line * (rows - 1) : 0);
        bands[k] = (ta_band_memory){type, laid.memory + start, leftwards ? -cell : cell,
                                    upwards ? -line : line, scaling};
    }
    const ta_wrap_options *options =
        TA_OPTIONS(ta_wrap_options, .writable = true, .release = free, .user = laid.memory);
    assert_ok(ta_tile_wrap(cols, rows, bands, band_count, options, &laid.tile, &err));
    return laid;
}

void assert_gaps_untouched(laid_tile laid)
{
    for (int k = 0; k < ta_tile_band_count(laid.tile); k++) {
        const ta_band_memory *band = ta_tile_band(laid.tile, k);
        for (int row = 0; row < ta_tile_rows(laid.tile); row++)
            for (int col = 0; col < ta_tile_cols(laid.tile); col++)
                memset(cell_at(band, col, row), UNTOUCHED, ta_storage_size(band->type.storage));
    }
    for (size_t i = 0; i < laid.size; i++)
        if (laid.memory[i] != UNTOUCHED)
            fail_msg("byte %zu of %zu is no cell, and was written", i, laid.size);
}

typedef enum { MIXED, SMALL, EQUAL, MISSING } stretch;

static exact ordinary_value(uint64_t *seed, ta_storage storage, bool small)
{
    const uint64_t bits = random_bits(seed);
    if (storage == TA_BOOL)
        return bits % 2 ? 0 : bits & 6 ? 1 : (exact)(bits >> 56); /* any byte but 0 is true */
    const bool negative = bits >> 63 && lowest_of(storage) < 0;
    if (small || bits % 3 == 0) {
        const int size = (int)(bits >> 8 & (bits & 16 ? 3 : 15));
        return negative && bits & 32 ? -size : size;
    }
    if (is_float_storage(storage)) {
        static const double divisors[] = {1, 2, 7, 70000};
        return (negative ? -1 : 1) * (double)(bits >> 8 & 0x1FFFF) / RANDOM_ITEM(seed, divisors);
    }
    const uint64_t size =
        random_bits(seed) >> (bits & 64 ? 48 : bits >> 8 & 31) & (uint64_t)highest_of(storage);
    return negative ? -1 - (exact)size : (exact)size;
}

void fill_randomly(uint64_t *seed, ta_tile *tile)
{
    static const stretch stretches[] = {MIXED, MIXED, MIXED, MIXED, SMALL, SMALL, EQUAL, MISSING};
    static const int rarities[] = {INT32_MAX, INT32_MAX, 700, 10};
    const ta_band_memory *band = ta_tile_band(tile, 0);
    const ta_storage storage = band->type.storage;
    const bool has_nodata = band->type.has_marker || is_float_storage(storage);
    const int cols = ta_tile_cols(tile), count = cols * ta_tile_rows(tile);
    const int edge_rarity = RANDOM_ITEM(seed, rarities), nodata_rarity = RANDOM_ITEM(seed, rarities);
    ta_tile *edges = edge_tile(ta_cell_type_name(ta_cell_type_raw(storage)).text);
    for (int i = 0; i < count;) {
        const stretch kind = RANDOM_ITEM(seed, stretches);
        const exact level = one_in(seed, 2) ? 0 : ordinary_value(seed, storage, false);
        for (int left = 1 + random_below(seed, one_in(seed, 3) ? 2 * cols : 40); left > 0 && i < count;
             left--, i++) {
            const bool missing = has_nodata && (kind == MISSING || one_in(seed, nodata_rarity));
            const exact value = missing         ? marker_of(band->type)
                                : kind == EQUAL ? level
                                : one_in(seed, edge_rarity)
                                    ? stored_at(edges, 0, random_below(seed, ta_tile_cols(edges)), 0)
                                    : ordinary_value(seed, storage, kind == SMALL);
            put_stored(storage, cell_at(band, i % cols, i / cols), value);
        }
    }
    ta_tile_release(edges);
}

/* Seeded cell types, layouts and cells for random formulas to run on. */
#ifndef TA_TESTS_RANDOM_BANDS_H
#define TA_TESTS_RANDOM_BANDS_H

#include "formula.h"

/* Mostly one of the storages in which the theme has its own paths. */
ta_storage random_storage(uint64_t *seed, theme theme);
/* With no marker, or with one at an end of the range or among the common values. */
ta_cell_type random_marker(uint64_t *seed, ta_storage storage);
/* Mostly none. */
ta_scaling random_scaling(uint64_t *seed);

/* A writable tile, which owns `memory`. */
typedef struct {
    ta_tile *tile;
    unsigned char *memory;
    size_t size;
} laid_tile;

/* Planar or interleaved, with or without gaps between cells and rows, and in either direction. */
laid_tile random_layout(uint64_t *seed, int cols, int rows, int band_count, ta_cell_type type,
                        ta_scaling scaling);
/* Asserts that nothing was written between the cells, and wipes those. */
void assert_gaps_untouched(laid_tile laid);

/* Stretches of small, ordinary, equal or NoData cells, some longer than a run. Some tiles get extreme values.
 */
void fill_randomly(uint64_t *seed, ta_tile *tile);

#endif

/* Nearest cells between grids that line up, where whole numbers find them and no position is computed. */
#ifndef TA_ALGEBRA_LATTICE_H
#define TA_ALGEBRA_LATTICE_H

#include "tile/tile.h"

/* Cell `i` of the result is cell floor((first + i * step) / repeats) of the source. One of the two is 1. */
typedef struct {
    int64_t first;
    int step, repeats;
} ta_lattice_axis;

typedef struct {
    ta_lattice_axis across, down;
} ta_lattice;

/* The cells of the result that come from `source`, among those of `window`. */
ta_window ta_lattice_covered(const ta_lattice *lattice, ta_window window, ta_window source);
/* The smallest window of the source that has the cells of `window`, which must all be covered. */
ta_window ta_lattice_reach(const ta_lattice *lattice, ta_window window);

/*
 * Copies the cells of `window`, bit for bit, to (`col`, `row`) of `result`, which is packed. `source` has its
 * type, and holds exactly the window's reach.
 */
void ta_lattice_copy(const ta_lattice *lattice, ta_window window, const ta_band_memory *source,
                     const ta_band_memory *result, int col, int row);

#endif

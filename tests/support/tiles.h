/* Cell types and tiles for tests to work on. Tiles from here are writable, and yours to release. */
#ifndef TA_TESTS_TILES_H
#define TA_TESTS_TILES_H

#include "support/reference.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof(__typeof__(*(array)))))

ta_cell_type type_named(const char *name);

/* Every storage in each NoData mode, with markers inside the range and at its ends. NULL ends the list. */
extern const char *const every_type[];

/* One band of stored values, row by row. */
ta_tile *tile_from(const char *type, int cols, int rows, const exact *stored);
/* One row: TILE_ROW("int16", 1, 2, -32768). */
#define TILE_ROW(type, ...) tile_from(type, COUNT_OF(((exact[]){__VA_ARGS__})), 1, (exact[]){__VA_ARGS__})

/* One row with each value that `type` has of those where rounding, ranges and markers matter. */
ta_tile *edge_tile(const char *type);

/*
 * A band for each of the space-separated `types`, in planes. Most cells are ordinary, many are small or zero,
 * and a tenth are NoData. With `edges`, some are those of edge_tile(), infinities among them.
 */
ta_tile *random_tile(uint64_t seed, int cols, int rows, const char *types, bool edges);

/* A view with this scaling, which takes over the reference to `tile`. */
ta_tile *scaled(ta_tile *tile, double scale, double offset);

/* The same size, types, scaling and stored values. */
void assert_same_tile(const ta_tile *got, const ta_tile *wanted);
/* Asserts that a tile is one row of this type and these stored values, and releases it. */
#define assert_row(got, type, ...) check_and_release(got, TILE_ROW(type, __VA_ARGS__))
void check_and_release(ta_tile *got, ta_tile *wanted);

#endif

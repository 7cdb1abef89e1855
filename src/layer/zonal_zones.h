/* Which cells of a tile are in which zone. Summarising them needs to know nothing else about zones. */
#ifndef TA_LAYER_ZONAL_ZONES_H
#define TA_LAYER_ZONAL_ZONES_H

#include "layer/layer.h"
#include "layer/zonal_rows.h"
#include "tile/cells.h"

/* A task takes about this many zones or classes at once, however many its tile has. */
enum { TA_ZONES_AT_ONCE = 8192 };

/* Cells of one zone, side by side in a row of the tile. */
typedef struct {
    int col, row, length;
    uint32_t zone; /* its position in the set */
} ta_zone_stretch;

/* The zones in some rows of a tile, with fewer than 2^32 cells. Start it zeroed. */
typedef struct {
    int first_row, end_row;
    ta_row_set zones;
    ta_zone_stretch *stretches; /* row by row */
    size_t stretch_count, stretch_capacity;
} ta_zone_cells;

/*
 * Replaces `found` with the zones in one or more rows from `first_row`, which for most tiles is all of them.
 * `ids` is the tile of `layer` under `window`. With no layer, every cell is in zone 0.
 */
ta_status ta_find_zones(const ta_layer *layer, const ta_tile *ids, ta_window window, int first_row,
                        ta_zone_cells *found, ta_error *err);
void ta_zone_cells_free(ta_zone_cells *cells);

/* A row of a tile in the double view. True if any cell is NoData. */
bool ta_load_line(const ta_loader *loader, int row, int cols, double *line);
static inline bool ta_is_whole(double value)
{
    return fabs(value) < 0x1p63 && (double)(int64_t)value == value;
}
/* Fails unless the cell of `layer` at that place is a whole number. `noun` says what its cells are. */
ta_status ta_require_whole(double value, const ta_layer *layer, const char *noun, int col, int row,
                           ta_error *err);

#endif

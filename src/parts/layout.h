/*
 * Where parts lie. They are squares of cells, counted from the origin of the CRS, so a grid that grows keeps
 * them. Those at its edges reach past it.
 */
#ifndef TA_PARTS_LAYOUT_H
#define TA_PARTS_LAYOUT_H

#include "layer/layer.h"

/* Among those over the grid, from its top left. */
typedef struct {
    int col, row;
} ta_part_key;

typedef struct {
    ta_grid grid;
    int side, across, down;
    int left, top;                /* the cell of the grid at which the first part starts; not above 0 */
    int64_t first_col, first_row; /* that part, counted from the origin */
    int64_t phase[2];             /* how far cells' edges are from the origin, in small fractions of a cell */
} ta_part_layout;

typedef struct {
    char text[64];
} ta_part_name;

ta_status ta_lay_out_parts(const ta_grid *grid, int side, ta_part_layout *out, ta_error *err);

ta_window ta_part_window(const ta_part_layout *layout, ta_part_key key);
/* Those of its cells that are on the grid. */
ta_window ta_part_cells(const ta_part_layout *layout, ta_part_key key);
ta_part_key ta_part_at(const ta_part_layout *layout, int col, int row);

/* Such as "x4_y-12.tif". The numbers grow with the coordinates. */
ta_part_name ta_name_of_part(const ta_part_layout *layout, ta_part_key key);
bool ta_is_part_name(const char *name);
/* False if it names no part over the grid. */
bool ta_find_named_part(const ta_part_layout *layout, const char *name, ta_part_key *out);

#endif

/* The cells of a polygon. A cell's share has the same bits in any window. */
#ifndef TA_VECTOR_COVER_H
#define TA_VECTOR_COVER_H

#include "vector/placement.h"

/* Cells side by side, in the grid's columns and rows. How they are split into runs depends on the window. */
typedef struct {
    int row, col, cols;
    double share; /* of each: above 0, and exactly 1 where they are wholly covered */
} ta_cover_run;

/* A result, and the room to work in. For one thread: start it zeroed, and use it for polygon after polygon.
 */
typedef struct {
    ta_cover_run *runs; /* by row, then column. They last until the next call */
    size_t count;

    /* The rest are private. */
    size_t capacity;
    void *room;
    size_t room_size;
} ta_cover;

/* About what one holds at most, besides its runs. */
enum { TA_COVER_BYTES = 1100 << 10 };

/* Of a polygon feature, within `window` and the grid. The default rule is TA_CELLS_EXACT. */
ta_status ta_cover_polygon(ta_cover *cover, const ta_placement *placement, size_t feature, ta_window window,
                           ta_cell_rule rule, ta_error *err);
/* Whether any polygon has a cell in `window`: for reading only the blocks under them. It spoils the runs. */
ta_status ta_cover_any(ta_cover *cover, const ta_placement *placement, ta_window window, ta_cell_rule rule,
                       bool *out, ta_error *err);
/* Leaves it zeroed. */
void ta_cover_free(ta_cover *cover);

#endif

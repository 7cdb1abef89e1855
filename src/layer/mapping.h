/* Where the cells of one grid lie on another, in the same CRS or across two. */
#ifndef TA_LAYER_MAPPING_H
#define TA_LAYER_MAPPING_H

#include "algebra/resample.h"
#include "layer/circle.h"
#include "layer/projection.h"

typedef struct {
    ta_grid from, to;
    ta_projection *projection; /* NULL in one CRS */
    double affine[6];          /* in one CRS, from cell to cell, in the order of a transform */
    double turn, middle;       /* where longitudes wrap: a full turn, and that of the middle of `to` */
    double half_width;         /* of `to`; longitudes within it stay as they are */
    bool lined_up; /* one grid's cells are whole multiples of the other's, and have their edges on those */
    /* Where some positions of `from` are off its map and yet have an image: the way back, which tells them.
     */
    ta_projection *check;
    bool is_large;                /* enough for its map not to fall between a few samples */
    int lattice_col, lattice_row; /* how far the corner of `from` lies into a square of the lattice */

    /* From ta_mapping_join_ends(). */
    ta_ring ring;        /* of `to` */
    double widest;       /* the cells of `from` in half a turn, over which samples could miss a whole one */
    ta_point poles[2];   /* on `from`, or NaN */
    double pole_rows[2]; /* on `to`, or NaN */

    /* From ta_mapping_keep_totals(). */
    bool reaches_rim; /* ranges take in where the edges of cells leave the map */
    double last_col;  /* positions on `from` stop here, after one turn of the globe */
} ta_mapping;

/* In cells. Empty if `left` is above `right`. */
typedef struct {
    double left, top, right, bottom;
    bool has_failures; /* some positions have no image */
    bool is_curved;    /* the image is nothing like a rectangle: a disc, say, or a cap round a pole */
} ta_box;

#define TA_EMPTY_BOX ((ta_box){INFINITY, INFINITY, -INFINITY, .bottom = -INFINITY})

static inline void ta_box_extend(ta_box *box, double x, double y)
{
    *box = (ta_box){fmin(box->left, x),
                    fmin(box->top, y),
                    fmax(box->right, x),
                    fmax(box->bottom, y),
                    box->has_failures || isnan(x),
                    box->is_curved};
}

/* False after failing the flow. `origin` names, for messages, the raster that is to be moved. */
bool ta_mapping_init(ta_mapping *mapping, ta_flow *flow, const ta_grid *from, const ta_grid *to,
                     const char *origin);

/*
 * Readies a mapping for resampling. If `to` goes most of the way round the globe it becomes a ring: positions
 * then run on past its ends, and have no seam.
 */
void ta_mapping_join_ends(ta_mapping *mapping, const ta_mapping *back);

/* After that, readies it for sums: the cells of `from` then cover each place once, right up to the map's rim.
 */
void ta_mapping_keep_totals(ta_mapping *mapping);

bool ta_mapping_is_affine(const ta_mapping *mapping);
/* The columns of `to` round the globe, where positions wrap; otherwise infinity. */
double ta_mapping_turn(const ta_mapping *mapping);

/* The rest suit any thread. These five are exact at the positions that they sample. */

/* In place. A position with no image gets NaN. */
void ta_mapping_exactly(const ta_mapping *mapping, double *x, double *y, size_t count);
/* On the line from a position with an image to one without: the images of TA_RIM_STEPS points on the way, the
 * last on the rim. */
void ta_mapping_to_rim(const ta_mapping *mapping, ta_point on, ta_point off, double *x, double *y);
/* The box round a window's image. Where longitudes wrap it is in one piece, so it may pass the ends of `to`.
 */
ta_box ta_mapping_footprint(const ta_mapping *mapping, ta_window window);
/* The cells of `from` that may meet `target` on `to`, given `back` from `to`. It errs on the large side. */
ta_window ta_mapping_preimage(const ta_mapping *mapping, const ta_mapping *back, ta_window target);
/* The cells of `to` along each of its axes for one of `from`, as is typical of `window`; 1 if it has no
 * image. */
ta_point ta_mapping_stretch(const ta_mapping *mapping, ta_window window);

/* The square of the lattice, TA_PATCH cells wide, that holds the first cell of a window on `from`. */
ta_window ta_mapping_square(const ta_mapping *mapping, ta_window window);
/*
 * Maps the centres of the window's cells or, with `corners`, their corners. It returns their range, and
 * `patch`, unless it is NULL, gets each of them. Positions are interpolated on a lattice that is counted from
 * the origin of the CRS, so they depend neither on the window nor on where the grid starts.
 */
ta_box ta_mapping_apply(const ta_mapping *mapping, ta_window window, bool corners, ta_patch *patch);
/* A box round that range, from a few positions. False where the mapping bends too much for so few to tell. */
bool ta_mapping_bound(const ta_mapping *mapping, ta_window window, ta_box *box);

/* The cells that `box`, grown by the margins, meets within `limits`. */
ta_window ta_box_cells(ta_box box, double margin_x, double margin_y, ta_window limits);

#endif

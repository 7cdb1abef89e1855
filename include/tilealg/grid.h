/* Grids: what places a raster's cells on the Earth. These functions only read, and suit any thread. */
#ifndef TILEALG_GRID_H
#define TILEALG_GRID_H

#include <tilealg/tile.h>

TA_BEGIN_DECLS

/** A coordinate reference system. It belongs to the flow that read or made it, and never changes. */
typedef struct ta_crs ta_crs;

/** "EPSG:32631", or a description where it has no code; "none" for NULL. The CRS owns the text. */
TA_API const char *ta_crs_name(const ta_crs *crs);
/** Whether both place coordinates alike, however they are spelled. NULL equals only NULL. */
TA_API bool ta_crs_equal(const ta_crs *a, const ta_crs *b);

/** Ties a position in cells, from the raster's top left corner, to the ground. */
typedef struct ta_control_point {
    double col, row, x, y, z;
} ta_control_point;

typedef struct ta_grid {
    size_t size;
    int cols, rows;
    /**
     * As in GDAL, from the corners of cells: x = t[0] + col * t[1] + row * t[2], and
     * y = t[3] + col * t[4] + row * t[5]. All zero if the raster has no place.
     */
    double transform[6];
    const ta_crs *crs;       /* NULL if unknown */
    bool pixel_is_point;     /* cells are samples at their centres; `transform` is unaffected */
    int control_point_count; /* only where there is no transform */
    const ta_control_point *control_points; /* carried to outputs, not used to warp */
} ta_grid;

TA_API bool ta_grid_has_transform(const ta_grid *grid);

/** Whether both have one size and CRS, and every corner agrees to a thousandth of a cell. */
TA_API bool ta_grid_equal(const ta_grid *a, const ta_grid *b);

typedef struct ta_grid_text {
    char text[320];
} ta_grid_text;

/** One line for people: "1098 x 1098 cells of 100 x 100 from (199980, 2800020) in EPSG:32629". */
TA_API ta_grid_text ta_grid_describe(const ta_grid *grid);

TA_END_DECLS
#endif

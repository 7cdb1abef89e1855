/* TIFF's predictors, which turn a row into differences that compress better. */
#ifndef TA_GEOTIFF_PREDICTOR_H
#define TA_GEOTIFF_PREDICTOR_H

#include <stddef.h>

/* A row of `count` samples of `size` bytes, aligned and in the machine's order, of `bands` interleaved. */
typedef struct {
    size_t count, size, bands;
} ta_row_shape;

/* `spare` has room for a row. No two of the buffers overlap. */
typedef struct {
    void (*undo_integer)(void *row, ta_row_shape shape);
    void (*undo_float)(void *row, void *spare, ta_row_shape shape);
    void (*apply_integer)(void *out, const void *row, ta_row_shape shape);
    void (*apply_float)(void *out, const void *row, void *spare, ta_row_shape shape);
} ta_predictors;

/* Those for this CPU. */
const ta_predictors *ta_select_predictors(void);

#endif

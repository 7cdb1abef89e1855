/*
 * The loop of GeoTrellis's combineDouble, in C: for each cell, a virtual get on each band, a call of the
 * user's function, and a virtual set. It has none of the JVM's bounds checks, nor its inlining at run time.
 */
#include "methods.h"

typedef struct raster raster;

typedef struct raster_class {
    double (*get)(const raster *self, int col, int row);
    void (*set)(raster *self, int col, int row, double value);
} raster_class;

struct raster {
    const raster_class *class;
    int cols, rows;
    void *cells;
};

typedef double combiner(double a, double b);

static double get_uint16(const raster *self, int col, int row)
{
    const uint16_t cell = ((const uint16_t *)self->cells)[(size_t)row * self->cols + col];
    return cell == 0 ? TA_NODATA : cell;
}

static void set_float32(raster *self, int col, int row, double value)
{
    ((float *)self->cells)[(size_t)row * self->cols + col] = isnan(value) ? NAN : (float)value;
}

static double ndvi(double red, double nir)
{
    return isnan(red) || isnan(nir) ? TA_NODATA : (nir - red) / (nir + red);
}

static void combine(const raster *a, const raster *b, combiner *fn, raster *out)
{
    for (int row = 0; row < out->rows; row++)
        for (int col = 0; col < out->cols; col++)
            out->class->set(out, col, row, fn(a->class->get(a, col, row), b->class->get(b, col, row)));
}

ta_status by_dispatch(const workload *work, ta_error *err)
{
    static const raster_class uint16_class = {.get = get_uint16}, float32_class = {.set = set_float32};
    const raster red = {&uint16_class, work->cols, work->rows, (void *)work->red};
    const raster nir = {&uint16_class, work->cols, work->rows, (void *)work->nir};
    raster out = {&float32_class, work->cols, work->rows, work->results};
    /* A library's loop cannot see its caller's types and function. `volatile` hides them here too. */
    __typeof__(combine) *volatile library_loop = combine;
    library_loop(&red, &nir, ndvi, &out);
    return TA_OK;
}

/* Ways to compute indices in memory on one thread: uint16 with NoData 0 in, float32 with NaN out. */
#ifndef BENCH_METHODS_H
#define BENCH_METHODS_H

#include <tilealg/tilealg.h>

/* The same memory twice over: as plain arrays, and wrapped in tiles. */
typedef struct workload {
    int cols, rows;
    const uint16_t *red, *nir;
    float *results;
    ta_tile *source, *target; /* the source has red, nir and, as needed, blue and a fourth band */
} workload;

typedef ta_status method_fn(const workload *work, ta_error *err);

method_fn by_dispatch, by_cell_callback, by_run_callback, by_double_macro, by_float_macro, by_text;
method_fn evi_by_double_macro, evi_by_text;
method_fn by_exported_function, bsi_by_cell_callback, bsi_by_exported_function;
method_fn only_add; /* not NDVI: about the most that the memory allows */

#endif

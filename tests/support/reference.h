/*
 * The documented rules for cells, one cell at a time and with no regard for speed. Kernels are compared
 * with this, so it uses nothing of the library but the accessors that say where a tile's cells lie,
 * and the transcendental functions, on one cell.
 */
#ifndef TA_TESTS_REFERENCE_H
#define TA_TESTS_REFERENCE_H

#include "support/support.h"

/* Holds every stored value of every type. */
typedef long double exact;

bool is_float_storage(ta_storage storage);
/* The smallest and largest finite values. */
exact lowest_of(ta_storage storage);
exact highest_of(ta_storage storage);
/* Whether the storage has exactly this value. */
bool storage_holds(ta_storage storage, exact value);
/* NaN if there is none. */
exact marker_of(ta_cell_type type);
bool is_nodata(ta_cell_type type, exact stored);
/* Equal with one sign, or both NaN. */
bool same_value(exact a, exact b);

void put_stored(ta_storage storage, void *cell, exact value);
exact stored_at(const ta_tile *tile, int band, int col, int row);

/* The two views. `raw` ignores the band's scaling. */
double reference_load(const ta_tile *tile, int band, int col, int row, bool raw);
int32_t reference_int_view(double value);

/* Rounds, saturates and moves off the marker, or gives NoData or the fill for NaN. Adds to `counts`. */
exact reference_store(ta_cell_type type, exact value, const ta_kernel_options *options, ta_counts *counts);

/* NaN is NoData. A result that is not finite is left so, for assert_kernel_band() to judge. */
double reference_binary(ta_binary_op op, double a, double b);
/* `storage` is that of the operand's band, for TA_BIT_NOT. */
double reference_unary(ta_unary_op op, double a, ta_storage storage);

typedef struct {
    const ta_tile *tile; /* NULL for a scalar */
    int band;
    double scalar;
} reference_input;

typedef struct {
    const char *name; /* for the message of a failure */
    int count;
    reference_input inputs[16];
    ta_combine_list_double_fn *fn; /* NULL: an exact copy of the one input, as ta_convert() makes */
    void *user;
    bool sees_nodata; /* as with `pass_nodata` */
    bool masks;       /* NoData from valid inputs is meant, and not undefined */
} reference_kernel;

/* Asserts that a band holds what `kernel` gives with `options`, and adds what it should count to `counts`. */
void assert_kernel_band(const ta_tile *got, int band, const reference_kernel *kernel,
                        const ta_kernel_options *options, ta_counts *counts);
void assert_counts(const char *name, ta_counts got, ta_counts wanted);
/* Both for a result of one band, with `options->counts` started at zero. Then releases it and zeroes those.
 */
void assert_kernel(ta_tile *got, const reference_kernel *kernel, const ta_kernel_options *options);

#endif

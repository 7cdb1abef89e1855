/* The library's ways to take a formula, as a user would write them. */
#include "methods.h"

#define FLOAT32 ta_cell_type_of(TA_FLOAT32)
#define INTO(work) TA_OPTIONS(ta_kernel_options, .into = (work)->target)

static double ndvi_cell(double red, double nir, void *user)
{
    return (nir - red) / (nir + red);
}

ta_status by_cell_callback(const workload *work, ta_error *err)
{
    return ta_combine_double(work->source, 0, 1, ndvi_cell, NULL, FLOAT32, INTO(work), NULL, err);
}

/* The exported functions call through a pointer for each cell. */
ta_status by_exported_function(const workload *work, ta_error *err)
{
    return ta_combine_double2(work->source, 0, 1, ndvi_cell, NULL, FLOAT32, INTO(work), NULL, err);
}

/* The bare soil index. */
static double bsi_cell(double red, double nir, double blue, double swir, void *user)
{
    return ((swir + red) - (nir + blue)) / ((swir + red) + (nir + blue));
}

ta_status bsi_by_cell_callback(const workload *work, ta_error *err)
{
    return ta_combine_double(work->source, 0, 1, 2, 3, bsi_cell, NULL, FLOAT32, INTO(work), NULL, err);
}

ta_status bsi_by_exported_function(const workload *work, ta_error *err)
{
    return ta_combine_double4(work->source, 0, 1, 2, 3, bsi_cell, NULL, FLOAT32, INTO(work), NULL, err);
}

static ta_status ndvi_run(const double *const *values, double *results, size_t length, void *user,
                          ta_error *err)
{
    const double *red = values[0], *nir = values[1];
    for (size_t i = 0; i < length; i++)
        results[i] = (nir[i] - red[i]) / (nir[i] + red[i]);
    return TA_OK;
}

ta_status by_run_callback(const workload *work, ta_error *err)
{
    return ta_combine_runs_double(work->source, NULL, 2, ndvi_run, NULL, FLOAT32, INTO(work), NULL, err);
}

TA_FORMULA_DOUBLE(ndvi_double, (red, nir), (nir - red) / (nir + red))

ta_status by_double_macro(const workload *work, ta_error *err)
{
    return ndvi_double(work->source, 0, 1, NULL, FLOAT32, INTO(work), NULL, err);
}

TA_FORMULA_FLOAT(ndvi_float, (red, nir), (nir - red) / (nir + red))

ta_status by_float_macro(const workload *work, ta_error *err)
{
    return ndvi_float(work->source, 0, 1, NULL, FLOAT32, INTO(work), NULL, err);
}

/* Over reflectance times 10000, as it is stored. */
TA_FORMULA_DOUBLE(evi_double, (red, nir, blue), 2.5 * (nir - red) / (nir + 6 * red - 7.5 * blue + 10000))

ta_status evi_by_double_macro(const workload *work, ta_error *err)
{
    return evi_double(work->source, 0, 1, 2, NULL, FLOAT32, INTO(work), NULL, err);
}

/* Compiling is part of the time. */
static ta_status run_text(const char *formula, const workload *work, ta_error *err)
{
    const ta_expr_input input = {.name = "A", .band_count = ta_tile_band_count(work->source)};
    ta_expr *expr;
    ta_status status = ta_expr_compile(formula, &input, 1, NULL, &expr, err);
    if (status == TA_OK)
        status = ta_expr_run(expr, &work->source, FLOAT32, INTO(work), NULL, err);
    ta_expr_release(expr);
    return status;
}

ta_status by_text(const workload *work, ta_error *err)
{
    return run_text("(A[2] - A[1]) / (A[2] + A[1])", work, err);
}

ta_status evi_by_text(const workload *work, ta_error *err)
{
    return run_text("2.5 * (A[2] - A[1]) / (A[2] + 6 * A[1] - 7.5 * A[3] + 10000)", work, err);
}

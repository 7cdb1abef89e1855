#include "algebra/focal.h"

bool ta_load_padded(const ta_tile *tile, const ta_loader *loader, ta_window window, double *values)
{
    const ta_window held = ta_window_intersect(window, ta_tile_window(tile));
    bool any_nodata = held.cols < window.cols || held.rows < window.rows;
    for (size_t i = 0; any_nodata && i < (size_t)window.cols * (size_t)window.rows; i++)
        values[i] = TA_NODATA;
    for (int row = held.row; row < held.row + held.rows; row++)
        for (int col = held.col; col < held.col + held.cols; col += TA_RUN)
            any_nodata |= ta_load(loader, col, row, ta_run_length(col, held.col + held.cols),
                                  values + (ptrdiff_t)(row - window.row) * window.cols + (col - window.col));
    return any_nodata;
}

ta_status ta_kernel_storer(const ta_kernel *kernel, int band, ta_storer *out, ta_error *err)
{
    *out = ta_storer_for(&kernel->result->bands[band].memory);
    return kernel->options.has_fill ? ta_storer_set_fill(out, kernel->options.fill, err) : TA_OK;
}

/* Large enough that the margins are not most of the work. */
static ta_window largest_patch(const ta_neighbourhood *near)
{
    return (ta_window){0, 0, TA_RUN * TA_MIN_OF(1 + near->reach / 32, 4),
                       TA_MIN_OF(TA_MAX_OF(8 * near->reach, 32), 512)};
}

static size_t cells_in(ta_window window)
{
    return (size_t)window.cols * (size_t)window.rows;
}

static size_t scratch_bytes(const ta_neighbourhood *near, ta_window patch)
{
    return (cells_in(patch) + cells_in(ta_window_grow(patch, near->reach))) * sizeof(double) +
           (ta_needs_order(near->op) ? ta_order_scratch_bytes : ta_fold_scratch_bytes)(near, patch.cols,
                                                                                       patch.rows);
}

size_t ta_focal_scratch_bytes(const ta_neighbourhood *near)
{
    return scratch_bytes(near, largest_patch(near));
}

static ta_status store_patch(const ta_focal_patch *patch, ta_storer *storer, ta_window to, ta_error *err)
{
    for (int row = 0; row < patch->rows; row++) {
        double *results = patch->results + (size_t)row * (size_t)patch->cols;
        const double *centres = ta_patch_centres(patch, row);
        if (patch->has_nodata && !patch->near->fill_nodata)
            for (int col = 0; col < patch->cols; col++) {
                const double result = results[col];
                results[col] = centres[col] == centres[col] ? result : TA_NODATA;
            }
        for (int col = 0; col < patch->cols; col += TA_RUN)
            TA_TRY(ta_store(storer, to.col + col, to.row + row, ta_run_length(col, patch->cols),
                            results + col, err));
    }
    return TA_OK;
}

static ta_status fill_band(ta_kernel *kernel, const ta_tile *tile, int band, ta_window window,
                           const ta_neighbourhood *near, double *memory, ta_error *err)
{
    const ta_loader loader = ta_loader_for(&tile->bands[band].memory, kernel->options.raw);
    const ta_window step = largest_patch(near);
    ta_storer storer;
    TA_TRY(ta_kernel_storer(kernel, band, &storer, err));
    for (int row = window.row; row < window.row + window.rows; row += step.rows)
        for (int col = window.col; col < window.col + window.cols; col += step.cols) {
            const ta_window part = ta_window_intersect(window, (ta_window){col, row, step.cols, step.rows}),
                            grown = ta_window_grow(part, near->reach);
            double *source = memory + cells_in(part);
            const ta_focal_patch patch = {near,
                                          part.cols,
                                          part.rows,
                                          source,
                                          (size_t)grown.cols,
                                          ta_load_padded(tile, &loader, grown, source),
                                          memory,
                                          source + cells_in(grown)};
            if (ta_needs_order(near->op))
                ta_order_patch(&patch);
            else
                kernel->counts.undefined += ta_fold_patch(&patch);
            TA_TRY(store_patch(&patch, &storer, ta_window_within(part, window), err));
        }
    ta_counts_add(&kernel->counts, &storer.counts);
    return TA_OK;
}

ta_status ta_focal_window(const ta_tile *tile, ta_window window, const ta_neighbourhood *near,
                          ta_cell_type type, const ta_kernel_options *storing, ta_tile **out, ta_error *err)
{
    ta_kernel kernel;
    TA_TRY(ta_kernel_begin(&kernel, &(ta_tile){.cols = window.cols, .rows = window.rows}, tile->band_count,
                           type, storing, out, err));
    const ta_window patch = ta_window_intersect(largest_patch(near), ta_window_within(window, window));
    double *memory = ta_alloc(1, scratch_bytes(near, patch), err);
    ta_status status = memory ? TA_OK : TA_ERR_MEMORY;
    for (int band = 0; status == TA_OK && band < tile->band_count; band++)
        status = fill_band(&kernel, tile, band, window, near, memory, err);
    free(memory);
    return ta_kernel_end(&kernel, status, out);
}

ta_status ta_focal(const ta_tile *tile, ta_focal_op op, const ta_focal_options *options, ta_cell_type type,
                   const ta_kernel_options *storing, ta_tile **out, ta_error *err)
{
    TA_KERNEL_REQUIRE(tile, out, err);
    ta_kernel_options own;
    TA_TRY(TA_READ_SIZED(ta_kernel_options, &own, storing, err));
    if (own.into == tile)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a focal operation cannot write into its own input");
    ta_arena arena = {0};
    ta_neighbourhood near;
    ta_status status = ta_neighbourhood_init(&near, op, options, &arena, err);
    if (status == TA_OK)
        status = ta_focal_window(tile, ta_tile_window(tile), &near, type, &own, out, err);
    ta_arena_free(&arena);
    return status;
}

/* Kernels over one band at a time: convert, map and foreach. */
#include "algebra/apply.h"
#include "base/memory.h"

ta_status ta_convert(const ta_tile *tile, ta_cell_type type, const ta_kernel_options *options, ta_tile **out,
                     ta_error *err)
{
    TA_KERNEL_REQUIRE(tile, out, err);
    ta_kernel kernel;
    TA_TRY(ta_kernel_begin(&kernel, tile, tile->band_count, type, options, out, err));
    ta_status status = TA_OK;
    for (int band = 0; band < tile->band_count && status == TA_OK; band++) {
        const ta_operand operand = {.band = &tile->bands[band].memory};
        status = ta_apply(&kernel, &(ta_job){&operand, 1, band, 1, .copies = true}, err);
    }
    return ta_kernel_end(&kernel, status, out);
}

/* One of the four functions is set. */
typedef struct {
    ta_map_double_fn *map_double;
    ta_map_int_fn *map_int;
    ta_foreach_double_fn *foreach_double;
    ta_foreach_int_fn *foreach_int;
    void *user;
    int band;
} visitor;

enum { VALUE, COL, ROW };

static ta_status visit_run(void *state, const ta_run *run, ta_error *err)
{
    (void)err;
    const visitor *visit = state;
    for (size_t i = 0; i < run->length; i++) {
        const ta_position at = {visit->band, (int)run->values[COL][i], (int)run->values[ROW][i]};
        const double value = run->values[VALUE][i];
        if (visit->map_double)
            run->results[0][i] = visit->map_double(value, at, visit->user);
        else if (visit->map_int)
            run->results[0][i] = ta_from_int_view(visit->map_int(ta_to_int_view(value), at, visit->user));
        else if (visit->foreach_double)
            visit->foreach_double(value, at, visit->user);
        else
            visit->foreach_int(ta_to_int_view(value), at, visit->user);
    }
    return TA_OK;
}

static ta_status visit_bands(ta_kernel *kernel, const ta_tile *tile, visitor visit, ta_error *err)
{
    for (; visit.band < tile->band_count; visit.band++) {
        const ta_operand operands[] = {[VALUE] = {.band = &tile->bands[visit.band].memory},
                                       [COL] = {.kind = TA_OPERAND_COL},
                                       [ROW] = {.kind = TA_OPERAND_ROW}};
        const ta_job job = {operands,
                            TA_COUNT_OF(operands),
                            visit.band,
                            kernel->result != NULL,
                            visit_run,
                            &visit,
                            .if_set = !kernel->options.pass_nodata};
        TA_TRY(ta_apply(kernel, &job, err));
    }
    return TA_OK;
}

static ta_status map(const ta_tile *tile, visitor visit, ta_cell_type type, const ta_kernel_options *options,
                     ta_tile **out, ta_error *err)
{
    TA_KERNEL_REQUIRE(tile, out, err);
    const bool fn = visit.map_double || visit.map_int;
    TA_REQUIRE(fn, err);
    ta_kernel kernel;
    TA_TRY(ta_kernel_begin(&kernel, tile, tile->band_count, type, options, out, err));
    return ta_kernel_end(&kernel, visit_bands(&kernel, tile, visit, err), out);
}

ta_status ta_map_double(const ta_tile *tile, ta_map_double_fn *fn, void *user, ta_cell_type type,
                        const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    return map(tile, (visitor){.map_double = fn, .user = user}, type, options, out, err);
}

ta_status ta_map_int(const ta_tile *tile, ta_map_int_fn *fn, void *user, ta_cell_type type,
                     const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    return map(tile, (visitor){.map_int = fn, .user = user}, type, options, out, err);
}

static ta_status for_each(const ta_tile *tile, visitor visit, const ta_kernel_options *options, ta_error *err)
{
    TA_REQUIRE(tile, err);
    const bool fn = visit.foreach_double || visit.foreach_int;
    TA_REQUIRE(fn, err);
    ta_kernel kernel = {.cols = tile->cols, .rows = tile->rows};
    TA_TRY(TA_READ_SIZED(ta_kernel_options, &kernel.options, options, err));
    return visit_bands(&kernel, tile, visit, err);
}

ta_status ta_foreach_double(const ta_tile *tile, ta_foreach_double_fn *fn, void *user,
                            const ta_kernel_options *options, ta_error *err)
{
    return for_each(tile, (visitor){.foreach_double = fn, .user = user}, options, err);
}

ta_status ta_foreach_int(const ta_tile *tile, ta_foreach_int_fn *fn, void *user,
                         const ta_kernel_options *options, ta_error *err)
{
    return for_each(tile, (visitor){.foreach_int = fn, .user = user}, options, err);
}

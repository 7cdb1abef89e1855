#include "expr/engine/store.h"

#include <float.h>
#include <string.h>

/* A store's flags: the lane of its values, what was prepared from them, and whether they are unchecked. */
typedef enum { NOTHING, READY_CELLS, ROUNDED, FLOATS, DOUBLES, PREPARATIONS } preparation;
enum { FIELD_BITS = 4, FIELD_MASK = (1 << FIELD_BITS) - 1, UNCHECKED = 1 << 2 * FIELD_BITS };

/* Planning */

typedef struct {
    preparation kind;
    int values, prepared;
} store_operands;

/* Whether no cell can be undefined, clipped or moved. */
static bool always_fits(ta_planned value, ta_cell_type type, ta_scaling scaling)
{
    const double ends[] = {round((value.range.low - scaling.offset) / scaling.scale),
                           round((value.range.high - scaling.offset) / scaling.scale)};
    const double low = fmin(ends[0], ends[1]), high = fmax(ends[0], ends[1]),
                 marker = ta_marker_as_double(type);
    return !value.unchecked && fmax(-low, high) < ta_bit_limit(TA_FLOAT32) &&
           ta_storage_holds(type.storage, low) && ta_storage_holds(type.storage, high) &&
           !(marker >= low && marker <= high);
}

static int low_bits(ta_graph *steps, int whole, size_t size)
{
    static const ta_storage lanes[] = {TA_UINT8, TA_UINT16, TA_UINT32};
    const int narrow = ta_lane_of(steps, whole) == TA_BOOL ? whole : ta_narrow_source(steps, whole);
    if (ta_storage_size(ta_lane_of(steps, narrow)) == size)
        return narrow;
    if (ta_lane_of(steps, whole) == TA_FLOAT64)
        whole = ta_steps_convert(steps, TA_FLOAT32, whole);
    return TA_STEP(steps, TA_STEP_LOW_8 + __builtin_ctzl(size), lanes[__builtin_ctzl(size)], whole);
}

static store_operands prepare(ta_graph *steps, ta_planned value, ta_cell_type type, ta_scaling scaling)
{
    const bool packs = ta_is_scaled(scaling), is_whole = !packs && value.range.grain >= 1;
    if (value.infinite || ta_is_64bit_integer(type.storage) || (packs && ta_is_float(type.storage)) ||
        (type.storage == TA_BOOL && !(is_whole && always_fits(value, type, scaling))))
        return (store_operands){NOTHING, value.step, value.step};
    const bool doubles = packs || type.storage == TA_FLOAT64 || ta_lane_of(steps, value.step) == TA_FLOAT64;
    const int real = ta_steps_convert(steps, doubles ? TA_FLOAT64 : TA_FLOAT32, value.step);
    if (ta_is_float(type.storage))
        return (store_operands){doubles ? DOUBLES : FLOATS, real, real};
    const int rounded =
        ta_steps_add(steps, (ta_operation){packs ? TA_STEP_PACK : TA_STEP_ROUND, .lane = TA_INT32}, &real, 1,
                     (const double[]){scaling.offset, scaling.scale}, packs ? 2 : 0);
    if (!always_fits(value, type, scaling))
        return (store_operands){ROUNDED, real, rounded};
    const int midpoint = packs ? TA_NODATA_NODE : ta_steps_rounded_midpoint(steps, real);
    const int whole = is_whole ? value.step : midpoint ? midpoint : rounded;
    /* The general storer sees such a run only to refuse its NoData, so any values will do. */
    return (store_operands){READY_CELLS, TA_NEVER, low_bits(steps, whole, ta_storage_size(type.storage))};
}

int ta_plan_store(ta_graph *steps, ta_planned value, int band, ta_cell_type type, ta_scaling scaling)
{
    /* A store's loops need whole arrays, and a constant has only one block. */
    if (ta_step_at(steps, value.step)->op == TA_STEP_CONSTANT && ta_lane_of(steps, value.step) != TA_BOOL) {
        const int constant = ta_steps_convert(steps, TA_FLOAT64, value.step);
        value.step = TA_STEP(steps, TA_STEP_MAX, TA_FLOAT64, constant, constant);
    } else if (ta_step_at(steps, value.step)->op == TA_STEP_CONSTANT) {
        value.step = TA_STEP(steps, TA_STEP_XOR, TA_BOOL, value.step, TA_NEVER);
    }
    const store_operands made = prepare(steps, value, type, scaling);
    const int flags = (int)ta_lane_of(steps, made.values) | (int)made.kind << FIELD_BITS |
                      (value.unchecked && !value.infinite ? UNCHECKED : 0);
    const int operands[TA_STORE_OPERANDS] = {made.values, made.prepared, ta_missing(steps, value),
                                             value.nodata};
    return ta_graph_add(steps, (ta_operation){TA_STEP_STORE, .band = band, .flags = flags}, operands,
                        TA_STORE_OPERANDS);
}

/* Running */

/* What a loop found among the cells that were not missing. */
typedef struct {
    size_t dropped; /* stored as NoData, since they were not finite or were very large */
    size_t clipped, moved;
    bool unsure;
} findings;

typedef findings store_fn(const void *values, const uint8_t *missing, size_t missing_count, size_t blocks,
                          const ta_storer *storer, void *cells);

struct ta_store_loops {
    store_fn *store[PREPARATIONS][TA_STORAGE_END];
    size_t (*count_not_finite[TA_STORAGE_END])(const void *values, const uint8_t *missing, size_t blocks);
    void (*view[TA_STORAGE_END])(const void *values, const uint8_t *missing, bool unchecked, size_t length,
                                 double *view);
    void (*fill[sizeof(uint64_t) + 1])(const uint64_t *cell, size_t length, void *cells);
    size_t (*count)(const uint8_t *mask, size_t length);
};

#define READ_CELL(CELL, address) (*(CELL *)memcpy(&(CELL){0}, address, sizeof(CELL)))

#define TA_TEMPLATE "expr/engine/store.inc"
#include "base/each_cpu.h"

const ta_store_loops *ta_select_store_loops(void)
{
    return TA_SELECT_PATH(loops);
}

static const void *operand_of(const ta_step *step, const ta_step_run *run, int which)
{
    return run->arrays[step->operands[which]].cells;
}

/* Returns false, having counted nothing, if the run needs the general storer. */
static bool store_quickly(ta_result_band *band, const ta_step *step, const ta_step_run *run, int col, int row,
                          size_t length)
{
    const ta_store_loops *loops = band->loops;
    ta_storer *storer = &band->storer;
    const ta_storage storage = storer->band.type.storage;
    store_fn *store = loops->store[step->flags >> FIELD_BITS & FIELD_MASK][storage];
    if (!store)
        return false;
    const uint8_t *missing = operand_of(step, run, TA_STORE_MISSING);
    const size_t padding = run->blocks * TA_BLOCK - length, missing_count = loops->count(missing, length);
    _Alignas(64) uint8_t padded[TA_LONGEST_RUN];
    _Alignas(64) uint64_t staged[TA_LONGEST_RUN];
    if (padding > 0) {
        memset(padded + length, 1, padding);
        missing = memcpy(padded, missing, length);
    }
    void *const target = ta_cell_at(&storer->band, col, row);
    void *const cells = storer->packed && padding == 0 ? target : staged;
    const findings found = store(operand_of(step, run, TA_STORE_PREPARED), missing, missing_count + padding,
                                 run->blocks, storer, cells);

    const size_t nodata = missing_count + found.dropped;
    if (found.unsure || (nodata > 0 && !storer->takes_nodata) ||
        (found.dropped > 0 &&
         found.dropped != loops->count_not_finite[step->flags & FIELD_MASK](
                              operand_of(step, run, TA_STORE_VALUES), missing, run->blocks)))
        return false;
    if (cells == staged) {
        const size_t size = ta_storage_size(storage);
        ta_copy_cells(target, storer->band.cell_stride, staged, (ptrdiff_t)size, size, length);
    }
    const bool none_in_mask = step->operands[TA_STORE_MISSING] == step->operands[TA_STORE_NODATA];
    storer->counts.valid += length - nodata;
    storer->counts.nodata += nodata;
    storer->counts.undefined +=
        nodata -
        (none_in_mask ? missing_count : loops->count(operand_of(step, run, TA_STORE_NODATA), length));
    storer->counts.clipped += found.clipped;
    storer->counts.moved += found.moved;
    return true;
}

ta_status ta_store_run(ta_result_band *band, const ta_step *step, const ta_step_run *run, int col, int row,
                       size_t length, ta_error *err)
{
    if (store_quickly(band, step, run, col, row, length))
        return TA_OK;
    ta_counts *counts = &band->storer.counts;
    const uint64_t nodata_before = counts->nodata;
    _Alignas(64) double view[TA_LONGEST_RUN];
    band->loops->view[step->flags & FIELD_MASK](operand_of(step, run, TA_STORE_VALUES),
                                                operand_of(step, run, TA_STORE_MISSING),
                                                step->flags & UNCHECKED, length, view);
    for (int done = 0; done < (int)length; done += TA_RUN)
        TA_TRY(ta_store_copies(&band->storer, col + done, row, ta_run_length(done, (int)length), view + done,
                               &band->copied, band->copied.load != NULL, err));
    counts->undefined +=
        counts->nodata - nodata_before - band->loops->count(operand_of(step, run, TA_STORE_NODATA), length);
    return TA_OK;
}

void ta_store_nodata(ta_result_band *band, int col, int row, size_t length)
{
    ta_storer *storer = &band->storer;
    const size_t size = ta_storage_size(storer->band.type.storage);
    void *cells = ta_cell_at(&storer->band, col, row);
    if (storer->packed)
        band->loops->fill[size](&storer->nodata_cell, length, cells);
    else
        ta_copy_cells(cells, storer->band.cell_stride, &storer->nodata_cell, 0, size, length);
    storer->counts.nodata += length;
}

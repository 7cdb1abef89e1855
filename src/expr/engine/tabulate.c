#include "expr/engine/tabulate.h"

#include <string.h>

#include "expr/engine/schedule.h"

/* Each trial runs a part on as many as 65,536 cells, and a formula over a cube has a part for every band. */
enum { MOST_TRIALS = 96 };
#define COST_OF_INTERVAL 0.05

enum { NO_BAND = -1, SEVERAL_BANDS = -2 };

/* For each node, the node of the only stored cells that it depends on, if those are narrow. */
static void find_sole_bands(const ta_graph *steps, int *bands)
{
    for (int node = 0; node < steps->node_count; node++) {
        const ta_operation *is = ta_step_at(steps, node);
        bands[node] = is->op == TA_STEP_CELLS && ta_storage_size(is->lane) <= 2 ? node
                      : is->op == TA_STEP_CELLS || is->op == TA_STEP_COL || is->op == TA_STEP_ROW
                          ? SEVERAL_BANDS
                          : NO_BAND;
        for (int k = 0; k < steps->nodes[node].argument_count; k++) {
            const int other = bands[ta_arguments_of(steps, node)[k]];
            if (other != NO_BAND)
                bands[node] = bands[node] == NO_BAND || bands[node] == other ? other : SEVERAL_BANDS;
        }
    }
}

static size_t value_count(const ta_graph *steps, int band)
{
    return (size_t)1 << 8 * ta_storage_size(ta_lane_of(steps, band));
}

static void run_on_every_value(const ta_schedule *schedule, ta_step_run *run, int input, size_t count,
                               size_t width, char *table)
{
    const size_t length = TA_MIN_OF(schedule->run_length, count);
    void *cells = run->arrays[input].cells;
    run->blocks = length / TA_BLOCK;
    for (size_t first = 0; first < count; first += length) {
        for (size_t i = 0; count <= UINT8_MAX + 1 && i < length; i++)
            ((uint8_t *)cells)[i] = (uint8_t)(first + i);
        for (size_t i = 0; count > UINT8_MAX + 1 && i < length; i++)
            ((uint16_t *)cells)[i] = (uint16_t)(first + i);
        for (const ta_step *step = schedule->steps; step < schedule->steps + schedule->step_count; step++)
            step->run(step, run);
        memcpy(table + first * width, run->arrays[schedule->watched].cells, length * width);
    }
}

static ta_status fill_table(const ta_graph *steps, int node, int band, void *table)
{
    const int input = ta_step_at(steps, band)->input;
    ta_arena arena = {0};
    ta_schedule schedule;
    ta_step_run run = {0};
    ta_status status = ta_schedule_steps(steps, &node, 1, 0, input + 1, &arena, &schedule, steps->err);
    if (status == TA_OK)
        status = ta_schedule_begin(&schedule, &run, steps->err);
    if (status == TA_OK)
        run_on_every_value(&schedule, &run, input, value_count(steps, band),
                           ta_storage_size(ta_lane_of(steps, node)), table);
    free(run.arrays);
    ta_arena_free(&arena);
    return status;
}

/* Whether any entry changes with `bit`. Of the bits above it, only those in `higher` can matter. */
static bool changes_with(const uint8_t *table, size_t bit, size_t higher)
{
    size_t value = 0;
    do {
        if (memcmp(table + value, table + value + bit, bit) != 0)
            return true;
        value = (value - higher) & higher;
    } while (value != 0);
    return false;
}

/* The bits of a cell that its entry depends on. For the lowest three, entries are compared within words. */
static size_t deciding_bits(const uint8_t *table, size_t count)
{
    static const uint64_t first_of_pairs[] = {0x00FF00FF00FF00FF, 0x0000FFFF0000FFFF, 0x00000000FFFFFFFF};
    const uint64_t *words = (const uint64_t *)table;
    size_t bits = 0;
    for (size_t bit = count / 2; bit >= 8; bit /= 2)
        bits |= changes_with(table, bit, bits) ? bit : 0;
    for (int k = 0; k < 3; k++)
        for (size_t i = 0; i < count / 8; i++)
            if ((words[i] ^ words[i] >> (8 << k)) & first_of_pairs[k]) {
                bits |= (size_t)1 << k;
                break;
            }
    return bits;
}

/* False if it takes too many. No cell's deciding bits lie between the values that are visited. */
static bool find_intervals(const uint8_t *table, size_t count, ta_intervals *found)
{
    const size_t bits = deciding_bits(table, count);
    *found = (ta_intervals){.bits = (uint16_t)bits};
    uint8_t byte = 0;
    size_t value = 0;
    do {
        if (table[value] && table[value] != byte) {
            if (found->count == TA_MOST_INTERVALS)
                return false;
            found->bytes[found->count] = table[value];
            found->first[found->count++] = (uint16_t)value;
        }
        byte = table[value];
        if (byte)
            found->span[found->count - 1] = (uint16_t)(value - found->first[found->count - 1]);
        value = (value - bits) & bits;
    } while (value != 0);
    if (found->count > 1 && byte && table[0] == byte) {
        found->first[0] = found->first[--found->count];
        found->span[0] = (uint16_t)(found->span[0] + count - found->first[0]);
        found->bytes[found->count] = 0;
    }
    return true;
}

static void replace(ta_graph *steps, int node, ta_step_kind kind, int band, const void *data, size_t bytes,
                    ta_arena *arena)
{
    void *kept = ta_arena_alloc(arena, bytes, 1, steps->err);
    if (!ta_graph_accept(steps, kept ? TA_OK : TA_ERR_MEMORY) || !kept)
        return;
    ta_node *changed = &steps->nodes[node];
    changed->is = (ta_operation){kind, .lane = changed->is.lane, .data = memcpy(kept, data, bytes)};
    changed->argument_count = 1;
    steps->arguments[changed->first_argument] = band;
}

/* True if it was worth a trial. */
static bool try_table(ta_graph *steps, int node, int band, double cost, size_t *bytes_left, ta_arena *arena)
{
    const size_t count = value_count(steps, band), width = ta_storage_size(ta_lane_of(steps, node));
    const bool may_look_up = cost > TA_COST_OF_LOOK_UP && count * width <= *bytes_left;
    const bool may_compare = width == 1 && ta_step_at(steps, node)->op != TA_STEP_IS_NODATA;
    if (!may_look_up && !may_compare)
        return false;
    void *table = ta_alloc(count, width, steps->err);
    ta_intervals intervals;
    if (ta_graph_accept(steps, table ? fill_table(steps, node, band, table) : TA_ERR_MEMORY) && table) {
        if (may_compare && find_intervals(table, count, &intervals) &&
            intervals.count * COST_OF_INTERVAL <= cost) {
            replace(steps, node, TA_STEP_INTERVALS, band, &intervals, sizeof intervals, arena);
        } else if (may_look_up) {
            replace(steps, node, TA_STEP_LOOK_UP_8 + __builtin_ctzl(width), band, table, count * width,
                    arena);
            *bytes_left -= count * width;
        }
    }
    free(table);
    return true;
}

/* A store that takes rounded values needs those before rounding too, so a table of both would save nothing.
 */
static bool may_replace(const ta_operation *is)
{
    return is->op != TA_STEP_CELLS && is->op != TA_STEP_STORE && is->op != TA_STEP_ROUND;
}

void ta_tabulate(ta_graph *steps, const int *roots, int count, size_t most_bytes, ta_arena *arena)
{
    ta_arena scratch = {0};
    const double *costs = ta_steps_costs(steps, &scratch);
    int *bands = TA_ARENA_NEW(&scratch, int, steps->node_count, steps->err);
    bool *needed = TA_ARENA_NEW(&scratch, bool, steps->node_count, steps->err);
    if (ta_graph_accept(steps, needed ? TA_OK : TA_ERR_MEMORY) && needed) {
        find_sole_bands(steps, bands);
        for (int k = 0; k < count; k++)
            needed[roots[k]] = true;
        /* From the results back, so that the largest part is tried first. */
        for (int node = steps->node_count - 1, trials = 0; node >= 0 && steps->status == TA_OK; node--) {
            if (!needed[node])
                continue;
            if (bands[node] >= 0 && trials < MOST_TRIALS && may_replace(ta_step_at(steps, node)))
                trials += try_table(steps, node, bands[node], costs[node], &most_bytes, arena);
            for (int k = 0; k < steps->nodes[node].argument_count; k++)
                needed[ta_arguments_of(steps, node)[k]] = true;
        }
    }
    ta_arena_free(&scratch);
}

/* Running a program over a tile. */
#include <string.h>

#include <tilealg/formula.h>

#include "algebra/stack.h"
#include "expr/program.h"

/* Which cells of a slot are NoData because a step was undefined, where `any` is. */
typedef struct {
    bool any, cells[TA_RUN];
} undefined_cells;

typedef struct {
    const ta_program *program;
    const ta_run_loops *loops;
    const ta_stack_loops *stack_loops;
    ta_run_values *registers;
    ta_stack stack;
    double **slots;
    const double **arguments; /* of all the steps */
    undefined_cells *undefined;
} machine;

static void bind_slots(machine *m, const ta_run *run)
{
    const ta_program *program = m->program;
    for (int slot = 0; slot < program->slot_count; slot++) {
        const int result = slot - program->operand_count, spare = result - program->result_count;
        m->slots[slot] = result < 0  ? (double *)run->values[slot]
                         : spare < 0 ? run->results[result]
                                     : m->registers[spare];
    }
    for (int k = 0; k < program->argument_count; k++)
        m->arguments[k] = m->slots[program->argument_slots[k]];
}

static void run_rank(const ta_step *step, const double *values, double *results, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        const double *base = step->table;
        for (int size = step->table_size; size > 1; size -= size / 2)
            base += base[size / 2] <= values[i] ? size / 2 : 0;
        results[i] = isnan(values[i]) ? TA_NODATA : (double)(base - step->table + (*base <= values[i]));
    }
}

static void run_step(machine *m, const ta_step *step, const double *const *arguments, size_t length)
{
    double *results = m->slots[step->target];
    if (step->op < TA_RUN_OP_END) {
        m->loops->op[step->op](arguments, results, length);
    } else if (step->op == TA_OP_RANK) {
        run_rank(step, arguments[0], results, length);
    } else if (step->op == TA_OP_PICK) {
        for (size_t i = 0; i < length; i++)
            results[i] = isnan(arguments[0][i]) ? TA_NODATA : step->table[(int)arguments[0][i]];
    } else {
        m->stack.depth = step->count;
        m->stack.length = length;
        for (int k = 0; k < step->count; k++)
            memcpy(m->stack.levels[k], arguments[k], length * sizeof(double));
        m->stack_loops->sort(&m->stack);
        if (step->op == TA_OP_MODE)
            m->stack_loops->mode(&m->stack, results);
        else
            m->stack_loops->quantile(&m->stack, 0.5, results);
    }
}

/* Whether a NoData result comes of an undefined step, and of no NoData that an input had or the text asked
 * for. */
static bool is_undefined(const machine *m, const ta_step *step, const double *const *arguments, size_t i)
{
    bool undefined = step->op != TA_OP_PICK;
    for (int k = 0; k < step->count; k++) {
        const bool passed_over =
            step->op == TA_SELECT && k > 0 && (isnan(arguments[0][i]) || (arguments[0][i] != 0) != (k == 1));
        const undefined_cells *from = &m->undefined[step->slots[k]];
        if (passed_over || !isnan(arguments[k][i]))
            continue;
        if (!from->any || !from->cells[i])
            return false;
        undefined = true;
    }
    return undefined;
}

static ta_status run_program(void *state, const ta_run *run, ta_error *err)
{
    (void)err;
    machine *m = state;
    const ta_program *program = m->program;
    const size_t length = run->length;
    if (!m->slots[0])
        bind_slots(m, run);
    bool any_undefined = false;
    for (const ta_step *step = program->steps; step < program->steps + program->step_count; step++) {
        const double *const *arguments = m->arguments + (step->slots - program->argument_slots);
        double *results = m->slots[step->target];
        run_step(m, step, arguments, length);
        bool undefined = step->guarded && m->loops->guard(arguments, step->count, results, length) > 0;
        for (int k = 0; any_undefined && k < step->count; k++)
            undefined |= m->undefined[step->slots[k]].any;
        for (size_t i = 0; undefined && i < length; i++)
            m->undefined[step->target].cells[i] = isnan(results[i]) && is_undefined(m, step, arguments, i);
        m->undefined[step->target].any = undefined;
        any_undefined |= undefined;
    }
    for (int k = 0; k < program->result_count; k++) {
        const int slot = program->result_slots[k];
        if (m->slots[slot] != run->results[k])
            memcpy(run->results[k], m->slots[slot], length * sizeof(double));
        for (size_t i = 0; m->undefined[slot].any && i < length; i++)
            run->counts->undefined += m->undefined[slot].cells[i];
    }
    return TA_OK;
}

static ta_status interpret(const ta_program *program, ta_window window, ta_arena *arena, ta_cell_type type,
                           const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    const int registers = program->slot_count - program->operand_count - program->result_count;
    machine m = {program,
                 ta_select_run_loops(),
                 ta_select_stack_loops(),
                 .registers = TA_ARENA_NEW(arena, ta_run_values, registers, err),
                 .stack.levels = TA_ARENA_NEW(arena, ta_run_values, program->deepest_stack, err),
                 .slots = TA_ARENA_NEW(arena, double *, program->slot_count, err),
                 .arguments = TA_ARENA_NEW(arena, const double *, program->argument_count, err),
                 .undefined = TA_ARENA_NEW(arena, undefined_cells, program->slot_count, err)};
    if (arena->failed)
        return TA_ERR_MEMORY;
    ta_kernel kernel;
    TA_TRY(ta_kernel_begin(&kernel, &(ta_tile){.cols = window.cols, .rows = window.rows},
                           program->result_count, type, options, out, err));
    const ta_job job = {program->operands,
                        program->operand_count,
                        .result_count = program->result_count,
                        .compute = run_program,
                        .state = &m,
                        .guarded = true,
                        .sources = program->sources};
    return ta_kernel_end(&kernel, ta_apply(&kernel, &job, err), out);
}

/* A formula that is only a normalised difference of two bands goes from stored cells to the result in one
 * loop. */

TA_FORMULA_DOUBLE(difference_in_double, (a, b), (a - b) / (a + b))
TA_FORMULA_FLOAT(difference_in_float, (a, b), (a - b) / (a + b))

static bool is_difference_of_bands(const ta_program *program)
{
    return program->step_count == 1 && program->result_count == 1 && program->operand_count == 2 &&
           program->steps[0].op == TA_NORMALISED_DIFFERENCE && program->operands[0].band &&
           program->operands[1].band;
}

static ta_status run_difference(const ta_program *program, ta_window window, ta_cell_type type,
                                const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    /* Sums of 16-bit integers are exact in a float, and a quotient rounded twice is as one rounded once. */
    const ta_scaling pack = options->into ? ta_tile_band(options->into, 0)->scaling : options->pack;
    bool float_is_exact = type.storage == TA_FLOAT32 && !ta_is_scaled(pack);
    ta_band_memory bands[2];
    for (int k = 0; k < 2; k++) {
        const ta_operand *operand = &program->operands[program->steps[0].slots[k]];
        bands[k] = *operand->band;
        bands[k].scaling = operand->raw ? (ta_scaling){0} : bands[k].scaling;
        float_is_exact &= ta_storage_size(bands[k].type.storage) <= 2 && !ta_is_scaled(bands[k].scaling);
    }
    ta_tile *pair;
    TA_TRY(ta_tile_wrap(window.cols, window.rows, bands, 2, NULL, &pair, err));
    const ta_status status = (float_is_exact ? difference_in_float : difference_in_double)(
        pair, 0, 1, NULL, type, options, out, err);
    ta_tile_release(pair);
    return status;
}

ta_status ta_program_run(const ta_expr *expr, const int *nodes, int count, const ta_expr_place *place,
                         ta_cell_type type, const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    ta_kernel_options own;
    TA_TRY(TA_READ_SIZED(ta_kernel_options, &own, options, err));
    own.pass_nodata = false;
    ta_arena arena = {0};
    ta_program program;
    ta_status status = ta_program_plan(expr, nodes, count, place, own.raw, &arena, &program, err);
    if (status == TA_OK)
        status = is_difference_of_bands(&program)
                     ? run_difference(&program, place->window, type, &own, out, err)
                     : interpret(&program, place->window, &arena, type, &own, out, err);
    ta_arena_free(&arena);
    return status;
}

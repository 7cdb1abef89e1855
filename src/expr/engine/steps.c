#include "expr/engine/steps.h"

#include <float.h>
#include <string.h>

typedef struct {
    ta_step_fn *of[TA_STEP_END - TA_STEP_CONSTANT][TA_STORAGE_END];
} step_loops;

#define DEFINE_BIT_VIEWS(REAL, BITS)                                \
    static inline BITS bits_of_##REAL(REAL whole, REAL shift)       \
    {                                                               \
        BITS bits, of_shift;                                        \
        memcpy(&bits, &(REAL){whole + shift}, sizeof bits);         \
        memcpy(&of_shift, &shift, sizeof of_shift);                 \
        return bits - of_shift;                                     \
    }                                                               \
    static inline REAL REAL##_of_bits(BITS bits, REAL shift)        \
    {                                                               \
        BITS of_shift;                                              \
        REAL shifted;                                               \
        memcpy(&of_shift, &shift, sizeof of_shift);                 \
        memcpy(&shifted, &(BITS){bits + of_shift}, sizeof shifted); \
        return shifted - shift;                                     \
    }
DEFINE_BIT_VIEWS(float, uint32_t)
DEFINE_BIT_VIEWS(double, uint64_t)

/* Of a factor and an addend. */
static inline bool changes_nothing(const double *numbers)
{
    return numbers[0] == 1 && numbers[1] == 0 && signbit(numbers[1]);
}

static inline const double *block_of(const ta_step *step, const ta_step_run *run, int operand, size_t block)
{
    const ta_array *array = &run->arrays[step->operands[operand]];
    return (const double *)array->cells + block * array->stride;
}

static inline void call(const ta_step *step, ta_step_run *run, bool guarded)
{
    double *results = run->arrays[step->result].cells;
    for (size_t block = 0; block < run->blocks; block++, results += TA_BLOCK) {
        const double *const operands[] = {block_of(step, run, 0, block),
                                          block_of(step, run, step->operand_count - 1, block)};
        run->loops->op[step->flags](operands, results, TA_BLOCK);
        if (guarded)
            run->loops->guard(operands, step->operand_count, results, TA_BLOCK);
    }
}

static void plain_call(const ta_step *step, ta_step_run *run)
{
    call(step, run, false);
}

static void guarded_call(const ta_step *step, ta_step_run *run)
{
    call(step, run, true);
}

static void order_stack(const ta_step *step, ta_step_run *run)
{
    double *results = run->arrays[step->result].cells;
    ta_stack stack = {.levels = run->stack_levels, .depth = step->operand_count, .length = TA_BLOCK};
    for (size_t block = 0; block < run->blocks; block++, results += TA_BLOCK) {
        for (int k = 0; k < step->operand_count; k++)
            memcpy(stack.levels[k], block_of(step, run, k, block), TA_BLOCK * sizeof(double));
        run->stack_loops->sort(&stack);
        if (step->flags == TA_OP_MODE)
            run->stack_loops->mode(&stack, results);
        else
            run->stack_loops->quantile(&stack, step->numbers[0], results);
    }
}

#define TA_TEMPLATE "expr/engine/steps.inc"
#include "base/each_cpu.h"

ta_step_fn *ta_select_step(ta_step_kind kind, ta_storage lane)
{
    return TA_SELECT_PATH(loops)->of[kind - TA_STEP_CONSTANT][lane];
}

#include "algebra/stack.h"

#include <stdlib.h>
#include <string.h>

#define TA_TEMPLATE "algebra/stack.inc"
#include "base/each_cpu.h"

const ta_stack_loops *ta_select_stack_loops(void)
{
    return TA_SELECT_PATH(loops);
}

int ta_compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void ta_sort_doubles(double *values, size_t count)
{
    enum { FEW = 48 };
    if (count > FEW) {
        qsort(values, count, sizeof *values, ta_compare_doubles);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        const double value = values[i];
        size_t at = i;
        for (; at > 0 && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
}

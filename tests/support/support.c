#include "support/support.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

void check_status(ta_status got, const ta_error *err, ta_status wanted, const char *words, const char *file,
                  int line)
{
    if (got == wanted && (got == TA_OK || (err->status == got && strstr(err->message, words))))
        return;
    print_error("wanted %s with \"%s\", got %s with \"%s\"\n", ta_status_name(wanted), words,
                ta_status_name(got), err->message);
    _fail(file, line);
}

void check_same_double(double got, double wanted, const char *file, int line)
{
    if (isnan(got) ? isnan(wanted) : got == wanted && !signbit(got) == !signbit(wanted))
        return;
    print_error("wanted %.17g, got %.17g\n", wanted, got);
    _fail(file, line);
}

uint64_t random_bits(uint64_t *seed)
{
    uint64_t bits = *seed += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

int random_below(uint64_t *seed, int limit)
{
    return (int)(random_bits(seed) % (uint64_t)limit);
}

void on_each_cpu_path(void (*test)(void))
{
    unsetenv("TILEALG_CPU");
    const ta_cpu best = ta_cpu_path();
    for (ta_cpu path = TA_CPU_BASELINE; path <= best; path++) {
        setenv("TILEALG_CPU", ta_cpu_name(path), 1);
        assert_int_equal(ta_cpu_path(), path);
        test();
    }
    unsetenv("TILEALG_CPU");
}

void run_plain_test(void **state)
{
    ((void (*)(void)) * state)();
}

void run_each_cpu_test(void **state)
{
    on_each_cpu_path((void (*)(void)) * state);
}

/* Counts down to the allocation that fails. Negative when none is to. */
static atomic_long allocations_left = -1;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_realloc(void *memory, size_t size);
void *__wrap_realloc(void *memory, size_t size);

void *__wrap_realloc(void *memory, size_t size)
{
    return atomic_fetch_sub(&allocations_left, 1) == 0 ? NULL : __real_realloc(memory, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

void fail_each_allocation(ta_status (*job)(void *user, ta_error *err), void *user)
{
    for (long failing = 0;; failing++) {
        ta_error err = {0};
        allocations_left = failing;
        const ta_status status = job(user, &err);
        const bool reached = atomic_exchange(&allocations_left, -1) < 0;
        check_status(status, &err, reached ? TA_ERR_MEMORY : TA_OK, "out of memory", __FILE__, __LINE__);
        if (!reached) {
            assert_true(failing > 0);
            return;
        }
    }
}

/* What every test uses: cmocka, assertions on statuses, seeded random numbers and failing allocation. */
#ifndef TA_TESTS_SUPPORT_H
#define TA_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka 2 deprecates the only name that cmocka 1 has for this. */
#ifdef assert_uint_in_range
#undef assert_in_range
#define assert_in_range assert_uint_in_range
#endif

#include <tilealg/tilealg.h>

enum { TEST_SKIPPED = 77 }; /* the exit status that ctest reports as skipped */

/* Both give `call` a ta_error named `err`: assert_ok(ta_flow_run(flow, &err)). */
#define assert_ok(call) assert_fails(call, TA_OK, "")
#define assert_fails(call, status, words)                                  \
    do {                                                                   \
        ta_error err = {0};                                                \
        const ta_status got_status = (call);                               \
        check_status(got_status, &err, status, words, __FILE__, __LINE__); \
    } while (0)
void check_status(ta_status got, const ta_error *err, ta_status wanted, const char *words, const char *file,
                  int line);

/* Equal bits, or both NaN. */
#define assert_same_double(got, wanted) check_same_double(got, wanted, __FILE__, __LINE__)
void check_same_double(double got, double wanted, const char *file, int line);

/* The next number of the sequence that `*seed` is at. */
uint64_t random_bits(uint64_t *seed);
int random_below(uint64_t *seed, int limit);

/* Runs `test` with each CPU path that this machine has. */
void on_each_cpu_path(void (*test)(void));

/* Entries of cmocka's list for a `void test(void)`: to run it once, or with each CPU path. */
#define plain_test(test)                                  \
    {                                                     \
#test, run_plain_test, NULL, NULL, (void *)(test) \
    }
#define each_cpu_test(test)                                  \
    {                                                        \
#test, run_each_cpu_test, NULL, NULL, (void *)(test) \
    }
void run_plain_test(void **state);
void run_each_cpu_test(void **state);

/*
 * Runs `job` with the library's first allocation failing, then its second, and so on until it succeeds.
 * Asserts that each failure is TA_ERR_MEMORY with a message. The sanitizer build finds leaks.
 */
void fail_each_allocation(ta_status (*job)(void *user, ta_error *err), void *user);

#endif

/* Allocation with checked sizes. All of it is released with free(). A NULL result has filled `err`. */
#ifndef TA_BASE_MEMORY_H
#define TA_BASE_MEMORY_H

#include <stdarg.h>
#include <stdlib.h>

#include "base/error.h"

#define TA_COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define TA_MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define TA_MAX_OF(a, b) ((a) > (b) ? (a) : (b))

/* Sizes saturate at SIZE_MAX, which no allocation or limit admits, so one check at the end is enough. */
static inline size_t ta_size_mul(size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline size_t ta_size_add(size_t a, size_t b)
{
    return a > SIZE_MAX - b ? SIZE_MAX : a + b;
}

/* For a count that is not negative. */
static inline int ta_div_up(int count, int step)
{
    return count / step + (count % step != 0);
}

void *ta_alloc(size_t count, size_t size, ta_error *err);
void *ta_alloc_zeroed(size_t count, size_t size, ta_error *err);

/* Call before tiles start to come and go, so that each reuses the pages of the last and is not faulted in. */
void ta_expect_large_blocks(void);

/* Makes room for `needed` items in the array that `array_pointer` points to, at least doubling it. */
ta_status ta_reserve(void *array_pointer, size_t *capacity, size_t needed, size_t item_size, ta_error *err);

/* Allocations that are freed together. Start it zeroed. After one fails all do, so check only the last. */
typedef struct {
    struct ta_arena_block *blocks;
    bool failed;
} ta_arena;

/* Zeroed. Large arrays are aligned to a cache line, for the loops over runs. */
void *ta_arena_alloc(ta_arena *arena, size_t count, size_t size, ta_error *err);
#define TA_ARENA_NEW(arena, type, count, err) \
    ((type *)ta_arena_alloc(arena, (size_t)(count), sizeof(type), err))
char *ta_arena_vformat(ta_arena *arena, ta_error *err, const char *format, va_list args)
    __attribute__((format(printf, 3, 0)));
void ta_arena_free(ta_arena *arena);

#endif

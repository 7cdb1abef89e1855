#include "base/memory.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

/* Every allocation comes through this realloc, so that tests can fail each in turn. */
static void *resize(void *memory, size_t count, size_t size, ta_error *err)
{
    const size_t bytes = ta_size_mul(count, size);
    void *resized = bytes <= PTRDIFF_MAX ? realloc(memory, bytes ? bytes : 1) : NULL;
    if (!resized)
        ta_fail(err, TA_ERR_MEMORY, "out of memory: cannot allocate %s", ta_bytes_text(bytes).text);
    return resized;
}

void *ta_alloc(size_t count, size_t size, ta_error *err)
{
    return resize(NULL, count, size, err);
}

void *ta_alloc_zeroed(size_t count, size_t size, ta_error *err)
{
    void *memory = ta_alloc(count, size, err);
    return memory ? memset(memory, 0, count * size) : NULL;
}

ta_status ta_reserve(void *array_pointer, size_t *capacity, size_t needed, size_t item_size, ta_error *err)
{
    if (needed <= *capacity)
        return TA_OK;
    const size_t grown = TA_MAX_OF(needed, ta_size_mul(*capacity, 2));
    void *array;
    memcpy(&array, array_pointer, sizeof array);
    array = resize(array, grown, item_size, err);
    if (!array)
        return TA_ERR_MEMORY;
    memcpy(array_pointer, &array, sizeof array);
    *capacity = grown;
    return TA_OK;
}

/*
 * Once glibc has freed a block of some size, it keeps twice that much rather than hand it back to the kernel.
 * The block is never touched, and a program's own mallopt() settings stay in force.
 */
void ta_expect_large_blocks(void)
{
#ifdef __GLIBC__
    enum { LARGE_BYTES = 8 << 20 };
    void *volatile block = malloc(LARGE_BYTES);
    free(block);
#endif
}

struct ta_arena_block {
    struct ta_arena_block *next;
    max_align_t data[];
};

void *ta_arena_alloc(ta_arena *arena, size_t count, size_t size, ta_error *err)
{
    enum { CACHE_LINE = 64, LARGE = 1024 };
    const size_t bytes = ta_size_mul(count, size), slack = bytes >= LARGE ? CACHE_LINE : 0;
    struct ta_arena_block *block =
        arena->failed ? NULL : ta_alloc_zeroed(1, ta_size_add(bytes, sizeof *block + slack), err);
    arena->failed = !block;
    if (!block)
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    return (char *)block->data + (slack ? -(uintptr_t)block->data % CACHE_LINE : 0);
}

char *ta_arena_vformat(ta_arena *arena, ta_error *err, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = ta_arena_alloc(arena, size, 1, err);
    if (text)
        ta_vformat(text, size, format, args);
    return text;
}

void ta_arena_free(ta_arena *arena)
{
    while (arena->blocks) {
        struct ta_arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}

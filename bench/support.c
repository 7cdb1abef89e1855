#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { HUGE_PAGE = 2 << 20 };

void require(bool condition, const char *problem, const char *subject)
{
    if (!condition) {
        fprintf(stderr, "%s %s\n", problem, subject);
        exit(1);
    }
}

void *touched_memory(size_t bytes)
{
    bytes = (bytes / HUGE_PAGE + 1) * HUGE_PAGE;
    void *memory = aligned_alloc(HUGE_PAGE, bytes);
    require(memory, "out of", "memory");
#ifdef MADV_HUGEPAGE
    madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memset(memory, 1, bytes);
}

void read_bytes(const char *path, void *memory, size_t bytes)
{
    FILE *file = fopen(path, "rb");
    require(file && fread(memory, 1, bytes, file) == bytes, "cannot read", path);
    fclose(file);
}

void write_bytes(const char *path, const void *memory, size_t bytes)
{
    FILE *file = fopen(path, "wb");
    require(file && fwrite(memory, 1, bytes, file) == bytes, "cannot write", path);
    require(fclose(file) == 0, "cannot write", path);
}

double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* What the programs that time work in memory share. Each exits on failure. */
#ifndef BENCH_SUPPORT_H
#define BENCH_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>

void require(bool condition, const char *problem, const char *subject);
/** Touched, so that no pass pays for page faults, and on huge pages, as numpy's large arrays are. */
void *touched_memory(size_t bytes);
void read_bytes(const char *path, void *memory, size_t bytes);
void write_bytes(const char *path, const void *memory, size_t bytes);
/** In seconds. */
double now(void);

#endif

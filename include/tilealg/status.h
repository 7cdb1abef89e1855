/* Failures, option structs and CPU paths: the conventions that every other header follows. */
#ifndef TILEALG_STATUS_H
#define TILEALG_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tilealg/config.h>

#define TA_API __attribute__((visibility("default")))
#define TA_CHECKED TA_API __attribute__((warn_unused_result))

/* clang-format off */
#ifdef __cplusplus
#define TA_BEGIN_DECLS extern "C" {
#define TA_END_DECLS }
#else
#define TA_BEGIN_DECLS
#define TA_END_DECLS
#endif
/* clang-format on */

TA_BEGIN_DECLS

typedef enum ta_status {
    TA_OK = 0,
    TA_ERR_ARGUMENT = 1,    /* a wrong call: a null pointer, a band or cell out of range */
    TA_ERR_MISMATCH = 2,    /* inputs that don't fit together: sizes, grids, types */
    TA_ERR_NODATA = 3,      /* NoData met a type that cannot hold it */
    TA_ERR_MEMORY = 4,      /* an allocation failed */
    TA_ERR_LIMIT = 5,       /* past a documented limit, or the flow's memory limit */
    TA_ERR_IO = 6,          /* the system refused to open, read or write */
    TA_ERR_FORMAT = 7,      /* a damaged file, or text that doesn't parse */
    TA_ERR_UNSUPPORTED = 8, /* valid input of a kind that the library doesn't handle */
    TA_ERR_CALLBACK = 9,    /* for your callbacks to return */
    TA_ERR_CANCELLED = 10
} ta_status;

/**
 * What went wrong. The caller owns it, and it is meaningful only after a failure. Every `err`
 * parameter may be NULL; the one that a callback receives never is.
 */
typedef struct ta_error {
    ta_status status;
    char message[2044];
} ta_error;

/** Fills `err` and returns `status`, so that a callback can `return ta_fail(...)`. */
TA_API ta_status ta_fail(ta_error *err, ta_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/** Receives what a user should know but is no failure. `text`, with no final newline, lasts for the call. */
typedef void ta_notice_fn(const char *text, void *user);

/** A few words for a status, such as "out of memory". The text is static. */
TA_API const char *ta_status_name(ta_status status);

/** The version of the library in use, such as "0.1.0". The text is static. */
TA_API const char *ta_version(void);

/**
 * A struct that starts with `size` may grow in later versions. Set `size` to its sizeof; a zero
 * field means the default, and a NULL pointer to options means all defaults. In C this macro makes
 * one in place: `TA_OPTIONS(ta_flow_options, .threads = 4)`.
 */
#define TA_OPTIONS(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})

/** The instruction sets that kernels are compiled for. All give the same cells. */
typedef enum ta_cpu { TA_CPU_BASELINE = 0, TA_CPU_AVX2 = 1, TA_CPU_AVX512 = 2 } ta_cpu;

/**
 * The path that kernels take: the best that this CPU runs, or a lower one if the environment
 * variable TILEALG_CPU names it ("baseline", "avx2" or "avx512"). Baseline is SSE2 or NEON.
 */
TA_API ta_cpu ta_cpu_path(void);

/** The name that TILEALG_CPU uses for a path. The text is static. */
TA_API const char *ta_cpu_name(ta_cpu cpu);

TA_END_DECLS
#endif

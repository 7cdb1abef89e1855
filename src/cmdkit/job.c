#include "cmdkit/job.h"

#include <errno.h>
#include <search.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <tilealg/raster.h>

#include "base/secrets.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"

enum { THREADS, MEMORY, QUIET };
static const kit_option options[] = {
    [THREADS] = {"threads", "N", .help = "Threads to use. Default: the cores that the process may use."},
    [MEMORY] = {"memory", "SIZE",
                .help = "The memory limit, such as 256M or 4G. Default: half of what the process may use."},
    [QUIET] = {"quiet", NULL, "Print no notices, progress or summary. Warnings are still printed.",
               .letter = 'q'},
    {0},
};
const kit_group kit_run_options = {"Running", options};

/* Memory */

struct kit_block {
    struct kit_block *next;
    void (*release)(void *object);
    void *object;
    max_align_t bytes[];
};

void *kit_alloc(kit_job *job, size_t count, size_t size)
{
    const bool fits = size == 0 || count <= (SIZE_MAX - sizeof(struct kit_block)) / size;
    struct kit_block *block = fits ? calloc(1, sizeof *block + count * size) : NULL;
    if (!block) {
        fprintf(stderr, "%s: out of memory\n", job->program->name);
        _exit(1);
    }
    block->next = job->blocks;
    job->blocks = block;
    return block->bytes;
}

void kit_own(kit_job *job, void *object, void (*release)(void *object))
{
    kit_alloc(job, 0, 0);
    job->blocks->release = release;
    job->blocks->object = object;
}

__attribute__((format(printf, 2, 0))) static char *format_list(kit_job *job, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = kit_alloc(job, size, 1);
    vsnprintf(text, size, format, args);
    return text;
}

/* Declares `text`, from the arguments that follow `format`. */
#define FORMAT_ARGUMENTS(text)                   \
    va_list args;                                \
    va_start(args, format);                      \
    char *text = format_list(job, format, args); \
    va_end(args)

char *kit_format(kit_job *job, const char *format, ...)
{
    FORMAT_ARGUMENTS(text);
    return text;
}

/* Failures and notices */

void *kit_with_room(kit_job *job, void *array, int count, size_t size)
{
    if (count & (count - 1))
        return array;
    void *larger = kit_alloc(job, count ? 2 * (size_t)count : 1, size);
    return count ? memcpy(larger, array, (size_t)count * size) : larger;
}

bool kit_ok(kit_job *job)
{
    ta_error err;
    if (job->status == TA_OK && job->flow && (job->status = ta_flow_check(job->flow, &err)) != TA_OK)
        job->failure = kit_format(job, "%s", err.message);
    return job->status == TA_OK;
}

static bool keep_failure(kit_job *job, ta_status status, const char *text)
{
    if (kit_ok(job)) {
        job->status = status;
        job->failure = text;
    }
    return false;
}

bool kit_wrong(kit_job *job, const char *format, ...)
{
    FORMAT_ARGUMENTS(text);
    return keep_failure(job, TA_ERR_ARGUMENT, text);
}

bool kit_fail(kit_job *job, const char *format, ...)
{
    FORMAT_ARGUMENTS(text);
    return keep_failure(job, TA_ERR_IO, text);
}

bool kit_accept(kit_job *job, ta_status status, const ta_error *err)
{
    return status == TA_OK || keep_failure(job, status, kit_format(job, "%s", err->message));
}

bool kit_accept_call(kit_job *job, ta_status status, const ta_error *err)
{
    return kit_accept(job, status == TA_OK || status == TA_ERR_MEMORY ? status : TA_ERR_ARGUMENT, err);
}

void kit_hint(kit_job *job, ta_status status, const char *hint)
{
    if (!kit_ok(job) && job->status == status)
        job->failure = kit_format(job, "%s\n%s", job->failure, hint);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

static bool is_news(kit_job *job, const char *text)
{
    char *const *first = tsearch(text, &job->notices, compare_texts);
    return !first || *first == text;
}

static const char *fit_to_tell(kit_job *job, const char *text)
{
    char *copy = kit_format(job, "%s", text);
    ta_hide_secrets(copy);
    return kit_printable(job, copy);
}

void kit_warn(kit_job *job, const char *format, ...)
{
    FORMAT_ARGUMENTS(text);
    if (is_news(job, text))
        fprintf(stderr, "%s: warning: %s\n", job->program->name, fit_to_tell(job, text));
}

static void tell(kit_job *job, const char *text)
{
    if (!job->quiet)
        fprintf(stderr, "%s: %s\n", job->program->name, fit_to_tell(job, text));
}

void kit_notice(kit_job *job, const char *format, ...)
{
    FORMAT_ARGUMENTS(text);
    if (!job->quiet && is_news(job, text))
        tell(job, text);
}

void kit_report(kit_job *job, const char *format, ...)
{
    FORMAT_ARGUMENTS(text);
    job->reports = kit_with_room(job, (void *)job->reports, job->report_count, sizeof(const char *));
    job->reports[job->report_count++] = text;
}

void kit_pass_notice(const char *text, void *job)
{
    kit_notice(job, "%s", text);
}

void kit_pass_warning(const char *text, void *job)
{
    kit_warn(job, "%s", text);
}

/* Running */

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void show_progress(uint64_t done, uint64_t total, void *user)
{
    static const char bar[] = "##############################";
    const int width = sizeof bar - 1, percent = total ? (int)(100.0 * (double)done / (double)total) : 0;
    kit_job *job = user;
    if (!job->shows_progress || percent == job->percent_shown || percent == 0)
        return;
    job->percent_shown = percent;
    const double left = (seconds_now() - job->started) * (100 - percent) / percent;
    fprintf(stderr, "\r[%-*.*s] %3d%%, %.0f s left\033[K", width, width * percent / 100, bar, percent, left);
}

bool kit_start(kit_job *job)
{
    const char *terminal = getenv("TERM");
    job->quiet = kit_given(job, &options[QUIET]);
    job->shows_progress =
        !job->quiet && isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    job->started = seconds_now();
    const ta_flow_options *wanted = TA_OPTIONS(
        ta_flow_options, .threads = kit_integer(job, &options[THREADS], 1, TA_MAX_THREADS, 0),
        .memory = kit_bytes(job, &options[MEMORY]), .progress = show_progress, .notice = kit_pass_notice,
        .warning = kit_pass_warning, .user = job, .cluster = true, .network = true, .plugin = true);
    ta_error err;
    if (kit_ok(job) && kit_accept(job, ta_flow_new(wanted, &job->flow, &err), &err))
        ta_flow_hold_outputs(job->flow);
    return kit_ok(job);
}

static ta_flow *_Atomic flow_to_cancel;
static atomic_int caught_signal;

static void cancel_flow(int number)
{
    caught_signal = number;
    ta_flow *flow = flow_to_cancel;
    if (flow)
        ta_flow_cancel(flow);
}

static void catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (int i = 0; i < KIT_COUNT_OF(numbers); i++) {
        struct sigaction before;
        /* What nohup or a shell has set to be ignored stays so. */
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = cancel_flow}, NULL);
    }
}

bool kit_go_on(kit_job *job)
{
    return caught_signal ? keep_failure(job, TA_ERR_CANCELLED, "cancelled") : kit_ok(job);
}

bool kit_begin_run(kit_job *job)
{
    if (!kit_ok(job))
        return false;
    flow_to_cancel = job->flow;
    catch_signals();
    return true;
}

bool kit_end_run(kit_job *job, ta_status status, const ta_error *err)
{
    if (job->percent_shown)
        fputs("\r\033[K", stderr);
    job->percent_shown = 0;
    return kit_accept(job, status, err);
}

bool kit_run(kit_job *job)
{
    ta_error err;
    return kit_begin_run(job) && kit_end_run(job, ta_flow_run(job->flow, &err), &err);
}

void kit_summarise(kit_job *job, const char *path, const char *contents, const ta_counts *counts)
{
    kit_report(job, "wrote %s in %.2f s: %s", path, seconds_now() - job->started, contents);
    if (!counts)
        return;
    kit_report(job, "cells: %s valid, %s NoData (%s undefined), %s clipped%s",
               kit_count_text(job, counts->valid), kit_count_text(job, counts->nodata),
               kit_count_text(job, counts->undefined), kit_count_text(job, counts->clipped),
               counts->clipped ? " to the type's range" : "");
    if (counts->moved)
        kit_report(job,
                   "%s of the valid cells would have read as NoData, and moved to the nearest other value",
                   kit_count_text(job, counts->moved));
    if (counts->valid == 0)
        kit_warn(
            job,
            "no cell is valid in %s: check the inputs' NoData, any --mask, and that the grid covers them",
            path);
}

/* Ending */

static void leave_text(void *text)
{
    (void)text;
}

void kit_free(kit_job *job)
{
    if (flow_to_cancel == job->flow)
        flow_to_cancel = NULL;
    ta_flow_free(job->flow);
    tdestroy(job->notices, leave_text);
    while (job->blocks) {
        struct kit_block *block = job->blocks;
        job->blocks = block->next;
        if (block->release)
            block->release(block->object);
        free(block);
    }
}

static void report_traffic(kit_job *job)
{
#if TA_HAS_GEOTIFF
    const ta_traffic used = ta_flow_traffic(job->flow);
    if (used.requests > 0)
        kit_report(job, "network: %s in %s request%s%s", kit_bytes_text(job, used.received),
                   kit_count_text(job, used.requests), used.requests == 1 ? "" : "s",
                   used.retries
                       ? kit_format(job, ", %s of them tried again", kit_count_text(job, used.retries))
                       : "");
#else
    (void)job;
#endif
}

static void publish(kit_job *job)
{
    ta_error err;
    if (!job->flow || !kit_begin_run(job))
        return;
    report_traffic(job);
    if (kit_accept(job, ta_flow_publish_outputs(job->flow, &err), &err))
        for (int i = 0; i < job->report_count; i++)
            tell(job, job->reports[i]); /* and not once, as a notice is: two files may have the same counts */
}

int kit_finish(kit_job *job)
{
    if (fflush(stdout) != 0)
        kit_fail(job, "cannot write to standard output: %s", strerror(errno));
    else if (ferror(stdout))
        kit_fail(job, "cannot write to standard output");
    publish(job);
    const bool ok = kit_ok(job);
    const int stopped_by = ok ? 0 : caught_signal;
    if (stopped_by)
        fprintf(stderr, "%s: cancelled (%s)\n", job->program->name, strsignal(stopped_by));
    else if (!ok)
        fprintf(stderr, "%s: error: %s\n", job->program->name, fit_to_tell(job, job->failure));
    kit_free(job);
    if (stopped_by) {
        /* A shell leaves its loop only if the program ends by the signal. */
        signal(stopped_by, SIG_DFL);
        raise(stopped_by);
    }
    return ok ? 0 : job->status == TA_ERR_ARGUMENT ? 2 : 1;
}

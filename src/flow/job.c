/* A main() for jobs. Nothing else in the library prints or minds signals. */
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/link.h"

typedef struct {
    ta_flow_options options;
    bool prints_plan;
    ta_flow *flow;
    sigset_t signals;
    atomic_bool over;
    int caught;
} job_run;

static void print_notice(const char *text, void *name)
{
    fprintf(stderr, "%s: %s\n", (const char *)name, text);
}

static ta_status read_count(const char *name, const char *text, int *out, ta_error *err)
{
    char *rest;
    const long count = strtol(text, &rest, 10);
    if (*rest || count < 1 || count > INT_MAX)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "%s takes a whole number above 0", name);
    *out = (int)count;
    return TA_OK;
}

static ta_status read_memory(const char *text, size_t *out, ta_error *err)
{
    if (!ta_parse_size(text, 1 << 20, out))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "--memory takes a size such as 256M or 4G, or a number of MiB");
    return TA_OK;
}

/* Moves `*next` past the options that are read here, and not by the program. */
static ta_status read_options(job_run *run, int argc, char **argv, int *next, ta_error *err)
{
    while (*next < argc) {
        const char *name = argv[*next], *value = *next + 1 < argc ? argv[*next + 1] : "";
        const bool is_plan = strcmp(name, "--plan") == 0;
        if (is_plan)
            run->prints_plan = true;
        else if (strcmp(name, "--threads") == 0)
            TA_TRY(read_count(name, value, &run->options.threads, err));
        else if (strcmp(name, "--partitions") == 0)
            TA_TRY(read_count(name, value, &run->options.partitions, err));
        else if (strcmp(name, "--memory") == 0)
            TA_TRY(read_memory(value, &run->options.memory, err));
        else
            break;
        *next += is_plan ? 1 : 2;
    }
    return TA_OK;
}

/* A thread, since a handler would need a global to find the flow. */
static void *cancel_on_signal(void *user)
{
    job_run *run = user;
    int number;
    if (sigwait(&run->signals, &number) == 0 && !run->over) {
        run->caught = number;
        ta_flow_cancel(run->flow);
    }
    return NULL;
}

static ta_status build_and_run(const job_run *run, int argc, char **argv, ta_job_fn *job, ta_error *err)
{
    ta_error_clear(err);
    const ta_status status = ta_callback_result(err, job(run->flow, argc, argv, err));
    const char *plan = status == TA_OK && run->prints_plan ? ta_flow_plan(run->flow) : NULL;
    TA_TRY(ta_flow_check(run->flow, err));
    TA_TRY(status);
    if (plan)
        fputs(plan, stdout);
    else if (run->flow->sinks)
        TA_TRY(ta_flow_run(run->flow, err));
    return fflush(stdout) == 0 && !ferror(stdout)
               ? TA_OK
               : TA_FAIL(err, TA_ERR_IO, "cannot write to standard output");
}

static ta_status run_until_signal(job_run *run, int argc, char **argv, ta_job_fn *job, ta_error *err)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    int watched = 0;
    sigemptyset(&run->signals);
    for (size_t i = 0; i < TA_COUNT_OF(numbers); i++) {
        struct sigaction before;
        /* What nohup or a shell has set to be ignored stays so. */
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaddset(&run->signals, watched = numbers[i]);
    }
    sigset_t mask;
    pthread_t watcher;
    pthread_sigmask(SIG_BLOCK, &run->signals, &mask);
    if (!watched || pthread_create(&watcher, NULL, cancel_on_signal, run) != 0) {
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
        return build_and_run(run, argc, argv, job, err);
    }
    const ta_status status = build_and_run(run, argc, argv, job, err);
    run->over = true;
    pthread_kill(watcher, watched);
    pthread_join(watcher, NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return status;
}

int ta_job_main(int argc, char **argv, ta_job_fn *job)
{
    if (argc < 1 || !argv || !job)
        return 2;
    char *path = argv[0], *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    job_run run = {.options = {sizeof run.options, .notice = print_notice, .user = name, .cluster = true}};
    ta_error err;
    int next = 1;
    ta_status status = read_options(&run, argc, argv, &next, &err);
    if (status == TA_OK)
        status = ta_flow_new(&run.options, &run.flow, &err);
    if (status == TA_OK) {
        argv[--next] = path;
        status = run_until_signal(&run, argc - next, argv + next, job, &err);
        status = ta_link_finished(run.flow->link) ? TA_OK : status;
    }
    ta_flow_free(run.flow);
    if (status != TA_OK)
        fprintf(stderr, "%s: error: %s\n", name, err.message);
    if (status != TA_OK && run.caught)
        raise(run.caught); /* a shell leaves its loop only if the program ends by the signal */
    return status == TA_OK ? 0 : status == TA_ERR_ARGUMENT ? 2 : 1;
}

/* Jobs that try an engine: job NAME OUT [ARGUMENT]. Each prints and writes the same on every engine. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <tilealg/tilealg.h>

#include "flow/pipelines.h"
#include "support/threads.h"

enum { PARTITIONS = 12, EACH = 2000 };

static struct {
    const char *name, *argument;
    bool is_worker;
    uint64_t emitted;
} job;

static bool is(const char *name)
{
    return strcmp(job.name, name) == 0;
}

static bool first_to_make(const char *path)
{
    const int fd = open(path, O_CREAT | O_EXCL | O_WRONLY, 0600);
    return fd >= 0 && close(fd) == 0;
}

/* Doubles of many magnitudes, whose sums depend on their order. */
static ta_status read_numbers(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    (void)user;
    if (partition == 5 && is("fail"))
        return ta_fail(err, TA_ERR_FORMAT, "partition 5 is \"bad\" é");
    if (partition == 5 && job.is_worker &&
        (is("crash") || (is("shuffle") && job.argument && first_to_make(job.argument))))
        raise(SIGKILL);
    if (is("hang") && job.is_worker) {
        first_to_make(job.argument);
        sleep(600);
    }
    ta_status status = TA_OK;
    for (int i = 0; i < EACH && status == TA_OK; i++) {
        const uint8_t key = (uint8_t)random_bits(&partition);
        const double value = 1 / (double)(random_bits(&partition) >> (i % 50));
        __atomic_fetch_add(&job.emitted, 1, __ATOMIC_RELAXED);
        status = ta_emit(task, (ta_bytes){&key, 1}, (ta_bytes){&value, sizeof value}, err);
    }
    return status;
}

static ta_status add(ta_task *task, ta_bytes key, ta_bytes so_far, ta_bytes next, void *user, ta_error *err)
{
    (void)key, (void)user;
    const double sum = *(const double *)so_far.data * 0.999 + *(const double *)next.data;
    return ta_emit_value(task, (ta_bytes){&sum, sizeof sum}, err);
}

static bool is_above(const ta_task *task, const ta_record *record, void *limit)
{
    const ta_records *side = ta_task_side(task, 0);
    return *(const double *)record->value.data > *(const double *)(side ? side->items->value.data : limit);
}

/* A shuffle and a cache, read by three runs, of which the later ones depend on the first. */
static ta_status shuffle(ta_flow *flow, ta_collection *numbers, const char *out, ta_error *err)
{
    ta_collection *sums = ta_cache(ta_reduce_by_key(numbers, add, NULL));
    double greatest;
    const ta_status status = ta_get(flow, ta_max(sums, TA_NUMBER_DOUBLE), &greatest, sizeof greatest, err);
    if (status != TA_OK)
        return status;
    printf("%a from %" PRIu64 " records\n", greatest, job.emitted);
    static double limit;
    limit = greatest / 50;
    ta_collection *large = ta_filter(sums, is_above, &limit);
    ta_write_records(
        ta_union((ta_collection *[]){large, ta_filter(ta_with_side(sums, ta_min(large, TA_NUMBER_DOUBLE)),
                                                      is_above, NULL)},
                 2),
        out);
    return TA_OK;
}

static ta_status loop(ta_flow *flow, ta_collection *numbers, ta_error *err)
{
    const ta_bytes choice =
        ta_flow_agree(flow, (ta_bytes){&(double){job.is_worker ? 1 : 1e-9}, sizeof(double)});
    double limit = *(const double *)choice.data;
    ta_status status = TA_OK;
    for (int64_t left = EACH; left > 100 && status == TA_OK;) {
        if ((status = ta_get(flow, ta_count(ta_filter(numbers, is_above, &limit)), &left, sizeof left,
                             err)) == TA_OK)
            printf("%" PRId64 "\n", left);
        limit *= 100;
    }
    return status;
}

static ta_status ignore(const ta_record *record, void *user, ta_error *err)
{
    (void)record, (void)user, (void)err;
    return TA_OK;
}

static void leave_alone(const void *object)
{
    (void)object;
}

static ta_status run(ta_flow *flow, int argc, char **argv, ta_error *err)
{
    if (argc < 3)
        return ta_fail(err, TA_ERR_ARGUMENT, "usage: job NAME OUT [ARGUMENT]");
    job.name = argv[1];
    job.argument = argv[3];
    job.is_worker = ta_flow_is_worker(flow);
    if (is("random")) {
        uint64_t hash = 0;
        const ta_status status = check_random_pipeline(flow, strtoull(argv[3], NULL, 10), &hash, err);
        printf("%" PRIu64 "\n", hash);
        return status;
    }
    if (is("early") && job.is_worker)
        return ta_fail(err, TA_ERR_IO, "this node lacks a file");
    ta_flow_add_counters(flow, &job.emitted, 1);
    const ta_value_type *type = is("objects") ? TA_OPTIONS(ta_value_type, .name = "things",
                                                           .retain = leave_alone, .release = leave_alone)
                                              : NULL;
    ta_collection *numbers =
        ta_read(flow,
                TA_OPTIONS(ta_source, .partitions = PARTITIONS + (is("other-plan") && job.is_worker),
                           .type = type, .read = read_numbers),
                NULL);
    if (is("objects"))
        ta_collect(numbers);
    if (is("no-kind"))
        ta_write(numbers, TA_OPTIONS(ta_sink, .write = ignore), NULL);
    if (is("hang") || is("fail") || is("crash")) {
        ta_write_records(numbers, argv[2]);
        return TA_OK;
    }
    return is("loop")      ? loop(flow, numbers, err)
           : is("objects") ? TA_OK
                           : shuffle(flow, numbers, argv[2], err);
}

int main(int argc, char **argv)
{
    return ta_job_main(argc, argv, run);
}

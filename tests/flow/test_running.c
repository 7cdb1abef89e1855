/* How a flow runs: threads, look-ahead, failures, cancellation, progress, and the calls that a sink gets. */
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "flow/flow.h"
#include "support/threads.h"
#include "support/tiles.h"

enum {
    PARTITIONS = 100,
    PATIENCE = 20000
}; /* the latter in milliseconds, so that a fault cannot hang a test */

/* A source of one record for each partition, a sink, and what they saw. */
typedef struct job job;
struct job {
    ta_status (*on_read)(job *j, ta_task *task, int partition, ta_error *err);
    char failing_call; /* a letter of `calls` */
    size_t task_memory;
    bool slow_sink;

    ta_flow *flow;
    pthread_t runner;
    char calls[16]; /* Begin, End, Open, Write (once for all), Commit, Discard */
    int written, progress;
    bool misplaced; /* a call out of order, or on the wrong thread */
    gauge reading, ahead;
    atomic_int reads, flag, busy[TA_MAX_THREADS];
};

static ta_status note(job *j, char call, ta_error *err)
{
    j->misplaced |= !pthread_equal(pthread_self(), j->runner);
    if (call != 'W' || j->written == 0)
        j->calls[strlen(j->calls)] = call;
    return call == j->failing_call ? ta_fail(err, TA_ERR_IO, "no room for %c", call) : TA_OK;
}

static void begin(void *user)
{
    job *j = user;
    j->misplaced |= j->reading.now != 0;
    note(j, 'B', NULL);
}

static void end(void *user)
{
    job *j = user;
    j->misplaced |= j->reading.now != 0;
    note(j, 'E', NULL);
}

static ta_status read_partition(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    job *j = user;
    const int worker = ta_task_worker(task);
    if (worker < 0 || worker >= ta_flow_threads(j->flow) || j->busy[worker]++)
        return ta_fail(err, TA_ERR_CALLBACK, "worker %d is out of range or in use", worker);
    j->reads++;
    gauge_up(&j->reading);
    gauge_up(&j->ahead);
    ta_status status = j->on_read ? j->on_read(j, task, (int)partition, err) : TA_OK;
    if (status == TA_OK)
        status = ta_emit(task, (ta_bytes){0}, (ta_bytes){&partition, sizeof partition}, err);
    j->reading.now--;
    j->busy[worker]--;
    return status;
}

static ta_status open_sink(void *user, ta_error *err)
{
    return note(user, 'O', err);
}

static ta_status write_record(const ta_record *record, void *user, ta_error *err)
{
    job *j = user;
    const ta_status status = note(j, 'W', err);
    pause_briefly(j->slow_sink && j->written % 25 == 0 ? 10000 : 0);
    j->misplaced |= *(const uint64_t *)record->value.data != (uint64_t)j->written++;
    j->ahead.now--;
    return status;
}

static ta_status commit(void *user, ta_error *err)
{
    return note(user, 'C', err);
}

static void discard(void *user)
{
    note(user, 'D', NULL);
}

static void progress(uint64_t done, uint64_t total, void *user)
{
    job *j = user;
    j->misplaced |=
        !pthread_equal(pthread_self(), j->runner) || total != PARTITIONS || done != (uint64_t)++j->progress;
}

static void add_sink(job *j, ta_flow *flow)
{
    j->flow = flow;
    j->runner = pthread_self();
    const ta_source *source = TA_OPTIONS(ta_source, .partitions = PARTITIONS, .read = read_partition,
                                         .task_memory = j->task_memory, .begin = begin, .end = end);
    ta_write(
        ta_read(flow, source, j),
        TA_OPTIONS(ta_sink, .open = open_sink, .write = write_record, .commit = commit, .discard = discard),
        j);
}

/* Whether the calls that are among `letters` came in just that order. */
static bool came_in_order(const job *j, const char *among, const char *wanted)
{
    for (const char *call = j->calls; *call; call++)
        if (strchr(among, *call) && *call != *wanted++)
            return false;
    return *wanted == '\0';
}

static void assert_job(job *j, int threads, ta_status status, const char *words, const char *sink_calls)
{
    ta_flow *flow;
    assert_ok(ta_flow_new(
        TA_OPTIONS(ta_flow_options, .threads = threads, .memory = 1 << 24, .progress = progress, .user = j),
        &flow, &err));
    add_sink(j, flow);
    assert_int_equal(j->reads, 0);
    assert_run_fails(flow, status, words);
    if (!came_in_order(j, "OWCD", sink_calls) ||
        !(came_in_order(j, "BE", "BE") || (!j->reads && came_in_order(j, "BE", ""))))
        fail_msg("wanted the calls %s, got %s", sink_calls, j->calls);
    assert_false(j->misplaced);
    assert_true(status != TA_OK ||
                (j->reads == PARTITIONS && j->written == PARTITIONS && j->progress == PARTITIONS));
}

/* The first tasks wait for each other, so the job ends in time only if all the threads run at once. */
static ta_status meet(job *j, ta_task *task, int partition, ta_error *err)
{
    (void)task, (void)partition, (void)err;
    for (int waited = 0; j->reading.peak < j->flag && waited < PATIENCE / PARTITIONS; waited++)
        pause_briefly(1000);
    pause_briefly(100);
    return TA_OK;
}

static void all_threads_work_and_none_runs_far_ahead(void)
{
    for (int t = 0; t < THREAD_COUNTS; t++) {
        job j = {.on_read = meet, .slow_sink = true, .flag = thread_counts[t]};
        assert_job(&j, thread_counts[t], TA_OK, "", "OWC");
        assert_int_equal(j.reading.peak, thread_counts[t]);
        assert_in_range(j.ahead.peak, 1, 2 * thread_counts[t] + 1);
    }
}

static ta_status linger(job *j, ta_task *task, int partition, ta_error *err)
{
    (void)j, (void)task, (void)partition, (void)err;
    pause_briefly(1000);
    return TA_OK;
}

static void the_memory_limit_outranks_the_thread_count(void)
{
    job j = {.on_read = meet, .task_memory = 5 << 20};
    assert_job(&j, 7, TA_OK, "", "OWC");
    assert_in_range(j.reading.peak, 1, 3);

    /* What the flow holds already leaves room for one task. */
    static const char held[8 << 20];
    j = (job){.on_read = linger, .task_memory = 5 << 20};
    ta_flow *flow = new_flow(7, 1 << 24);
    ta_read_memory(flow, NULL, &(ta_record){.value = {held, sizeof held}}, 1);
    add_sink(&j, flow);
    assert_run_fails(flow, TA_OK, "");
    assert_int_equal(j.reading.peak, 1);

    j = (job){.task_memory = 17 << 20};
    flow = new_flow(7, 1 << 24);
    add_sink(&j, flow);
    assert_run_fails(flow, TA_ERR_LIMIT, "memory limit");
    assert_int_equal(j.reads, 0);
}

static void a_sink_is_committed_or_discarded(void)
{
    static const char *const calls[] = {"OD", "OWD", "OWCD"};
    for (int t = 0; t < THREAD_COUNTS; t++)
        for (int i = 0; i < COUNT_OF(calls); i++) {
            job j = {.failing_call = "OWC"[i]};
            assert_job(&j, thread_counts[t], TA_ERR_IO, "no room", calls[i]);
            assert_int_equal(j.written, i == 2 ? PARTITIONS : i);
        }
}

static ta_status wait_for_cancellation(ta_task *task, ta_error *err)
{
    for (int waited = 0; waited < PATIENCE; waited++) {
        if (ta_task_cancelled(task))
            return TA_ERR_CANCELLED;
        pause_briefly(1000);
    }
    return ta_fail(err, TA_ERR_CALLBACK, "never stopped");
}

/* Partition 10 fails last. Where they run beside it, 11 fails first, and those above wait to be stopped. */
static ta_status fail_out_of_order(job *j, ta_task *task, int partition, ta_error *err)
{
    if (partition < 10)
        return TA_OK;
    if (partition > 11) {
        j->flag += wait_for_cancellation(task, err) != TA_ERR_CANCELLED;
        return TA_ERR_CANCELLED;
    }
    pause_briefly(partition == 10 ? 20000 : 2000);
    j->flag += partition == 10 && ta_task_cancelled(task);
    return ta_fail(err, partition == 10 ? TA_ERR_FORMAT : TA_ERR_IO, "damage in %d", partition);
}

static ta_status fail_silently(job *j, ta_task *task, int partition, ta_error *err)
{
    (void)j, (void)task, (void)partition, (void)err;
    return TA_ERR_IO;
}

static void the_lowest_failure_is_reported(void)
{
    for (int t = 0; t < THREAD_COUNTS; t++) {
        job j = {.on_read = fail_out_of_order};
        assert_job(&j, thread_counts[t], TA_ERR_FORMAT, "damage in 10", "OWD");
        assert_int_equal(j.written, 10);
        assert_int_equal(j.flag, 0);
        assert_job(&(job){.on_read = fail_silently}, thread_counts[t], TA_ERR_IO, "callback", "OD");
    }
}

static void sinks_run_in_order_up_to_the_first_that_fails(void)
{
    job jobs[] = {{.failing_call = 0}, {.failing_call = 'C'}, {.failing_call = 0}, {.failing_call = 0}};
    ta_flow *flow = new_flow(2, 0);
    for (int i = 0; i < 3; i++)
        add_sink(&jobs[i], flow);
    assert_int_equal(ta_flow_run(flow, NULL), TA_ERR_IO);
    add_sink(&jobs[3], flow);
    assert_run_fails(flow, TA_OK, "");
    for (int i = 0; i < COUNT_OF(jobs); i++)
        assert_true(came_in_order(&jobs[i], "OWCD", i == 1 ? "OWCD" : i == 2 ? "" : "OWC"));
}

static void *cancel_when_stuck(void *user)
{
    job *j = user;
    for (int waited = 0; !j->flag && waited < PATIENCE; waited++)
        pause_briefly(1000);
    ta_flow_cancel(j->flow);
    return NULL;
}

static ta_status get_stuck(job *j, ta_task *task, int partition, ta_error *err)
{
    j->flag |= partition == 5;
    return partition == 5 ? wait_for_cancellation(task, err) : TA_OK;
}

static ta_status cancel_at_the_end(job *j, ta_task *task, int partition, ta_error *err)
{
    (void)task, (void)err;
    if (partition == PARTITIONS - 1)
        ta_flow_cancel(j->flow);
    return TA_OK;
}

static void cancelling_stops_this_run_and_later_ones(void)
{
    for (int t = 0; t < THREAD_COUNTS; t++) {
        assert_job(&(job){.on_read = cancel_at_the_end}, thread_counts[t], TA_ERR_CANCELLED, "cancelled",
                   "OWD");

        job j = {.on_read = get_stuck}, later = {0};
        ta_flow *flow = new_flow(thread_counts[t], 0);
        add_sink(&j, flow);
        pthread_t canceller;
        assert_int_equal(pthread_create(&canceller, NULL, cancel_when_stuck, &j), 0);
        assert_fails(ta_flow_run(flow, &err), TA_ERR_CANCELLED, "cancelled");
        pthread_join(canceller, NULL);
        assert_true(j.reads < PARTITIONS && came_in_order(&j, "CD", "D") && came_in_order(&j, "BE", "BE"));
        add_sink(&later, flow);
        assert_run_fails(flow, TA_ERR_CANCELLED, "cancelled");
        assert_int_equal(later.reads, 0);
    }
}

/* Partition 0 fails or cancels, while the others hold so much that they wait for their turn. */
static ta_status emit_much_then_stop(job *j, ta_task *task, int partition, ta_error *err)
{
    static const uint64_t block[1 << 17];
    ta_status status = TA_OK;
    pause_briefly(partition == 0 ? 10000 : 0);
    if (partition == 0 && j->flag)
        ta_flow_cancel(j->flow);
    for (int i = 0; i < 4 && partition > 0 && status == TA_OK; i++)
        status = ta_emit(task, (ta_bytes){0}, (ta_bytes){block, sizeof block}, err);
    return partition == 0 && !j->flag ? ta_fail(err, TA_ERR_IO, "damage") : status;
}

static void partitions_that_wait_for_memory_are_woken_when_the_run_stops(void)
{
    assert_job(&(job){.on_read = emit_much_then_stop}, 7, TA_ERR_IO, "damage", "OD");
    assert_job(&(job){.on_read = emit_much_then_stop, .flag = 1}, 7, TA_ERR_CANCELLED, "cancelled", "OD");
}

static ta_status run_own_flow(job *j, ta_task *task, int partition, ta_error *err)
{
    (void)task, (void)partition;
    return ta_flow_run(j->flow, err);
}

static ta_status run_another_flow(job *j, ta_task *task, int partition, ta_error *err)
{
    (void)j, (void)task, (void)partition;
    ta_flow *flow;
    job inner = {0};
    ta_status status =
        partition < 4 ? ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 2), &flow, err) : TA_OK;
    if (status != TA_OK || partition >= 4)
        return status;
    add_sink(&inner, flow);
    status = ta_flow_run(flow, err);
    ta_flow_free(flow);
    return status;
}

static void a_callback_may_run_any_flow_but_its_own(void)
{
    for (int t = 0; t < THREAD_COUNTS; t++) {
        assert_job(&(job){.on_read = run_own_flow}, thread_counts[t], TA_ERR_ARGUMENT, "callback", "OD");
        assert_job(&(job){.on_read = run_another_flow}, thread_counts[t], TA_OK, "", "OWC");
    }
}

static atomic_int threads_left = -1; /* before the system refuses one; negative for no limit */

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
int __real_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*start)(void *),
                          void *user);
int __wrap_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*start)(void *),
                          void *user);

int __wrap_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*start)(void *), void *user)
{
    return threads_left-- == 0 ? EAGAIN : __real_pthread_create(id, attributes, start, user);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void refused_threads_only_slow_the_run(void)
{
    for (int allowed = 0; allowed < 3; allowed++) {
        threads_left = allowed;
        job j = {.on_read = meet, .flag = allowed};
        assert_job(&j, 7, TA_OK, "", "OWC");
        assert_int_equal(threads_left, -1);
        assert_int_equal(j.reading.peak, allowed ? allowed : 1);
    }
}

static void a_source_begins_and_ends_once_in_a_run(void)
{
    ta_flow *flow = new_flow(2, 0);
    job j = {.flow = flow, .runner = pthread_self()};
    ta_collection *source = ta_read(
        flow, TA_OPTIONS(ta_source, .partitions = 3, .read = read_partition, .begin = begin, .end = end), &j);
    for (int run = 1; run <= 2; run++) {
        ta_collect(ta_union((ta_collection *[]){source, ta_sort(source)}, 2));
        ta_collect(source);
        assert_ok(ta_flow_run(flow, &err));
        assert_string_equal(j.calls, run == 1 ? "BE" : "BEBE");
        assert_int_equal(j.reads, 9 * run);
    }
    ta_flow_free(flow);
}

static void keep_notice(const char *text, void *kept)
{
    strncat(kept, text, 20);
}

static void notices_reach_the_caller_until_building_fails(void)
{
    char kept[64] = "";
    ta_flow *flow;
    assert_ok(ta_flow_new(TA_OPTIONS(ta_flow_options, .notice = keep_notice, .user = kept), &flow, &err));
    ta_flow_notice(flow, "scale %g", 0.5);
    ta_read(flow, NULL, NULL);
    ta_flow_notice(flow, "too late");
    assert_string_equal(kept, "scale 0.5");
    ta_flow_free(flow);
}

static void keep_warning(const char *text, void *kept)
{
    keep_notice("!", kept);
    keep_notice(text, kept);
}

static void a_warning_is_given_once_and_is_told_from_a_notice(void)
{
    for (int apart = 0; apart < 2; apart++) {
        char kept[64] = "";
        ta_flow *flow;
        assert_ok(ta_flow_new(TA_OPTIONS(ta_flow_options, .notice = keep_notice,
                                         .warning = apart ? keep_warning : NULL, .user = kept),
                              &flow, &err));
        ta_flow_warn(flow, "a");
        ta_flow_notice(flow, "b");
        ta_flow_warn(flow, "a");
        assert_string_equal(kept, apart ? "!ab" : "warning: ab");
        ta_flow_free(flow);
    }
}

static void options_have_defaults_and_limits(void)
{
    ta_flow *flow;
    assert_ok(ta_flow_new(NULL, &flow, &err));
    assert_in_range(ta_flow_threads(flow), 1, TA_MAX_THREADS);
    assert_in_range(ta_flow_memory(flow), 1 << 20, SIZE_MAX / 2);
    assert_run_fails(flow, TA_ERR_ARGUMENT, "no sink");
    assert_fails(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = -1), &flow, &err), TA_ERR_ARGUMENT, "-1");
    assert_null(flow);
    assert_fails(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = TA_MAX_THREADS + 1), &flow, &err),
                 TA_ERR_LIMIT, "1025");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(all_threads_work_and_none_runs_far_ahead),
        plain_test(the_memory_limit_outranks_the_thread_count),
        plain_test(a_sink_is_committed_or_discarded),
        plain_test(the_lowest_failure_is_reported),
        plain_test(sinks_run_in_order_up_to_the_first_that_fails),
        plain_test(cancelling_stops_this_run_and_later_ones),
        plain_test(partitions_that_wait_for_memory_are_woken_when_the_run_stops),
        plain_test(a_callback_may_run_any_flow_but_its_own),
        plain_test(refused_threads_only_slow_the_run),
        plain_test(a_source_begins_and_ends_once_in_a_run),
        plain_test(notices_reach_the_caller_until_building_fails),
        plain_test(a_warning_is_given_once_and_is_told_from_a_notice),
        plain_test(options_have_defaults_and_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

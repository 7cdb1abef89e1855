/* What collections hold. Values are text, and reducing joins them, so that a result spells out its order. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/threads.h"
#include "support/tiles.h"

/* `user` lists partitions, ended by NULL. Each is a string of records: a key's character, then a value's. */
static ta_status read_pairs(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    pause_briefly(partition % 3 == 0 ? 300 : 0);
    for (const char *pair = ((const char **)user)[partition]; *pair; pair += 2) {
        const char borrowed[] = {pair[0], pair[1]};
        const ta_status status = ta_emit(task, (ta_bytes){borrowed, 1}, (ta_bytes){borrowed + 1, 1}, err);
        if (status != TA_OK)
            return status;
    }
    return TA_OK;
}

static ta_collection *pairs(ta_flow *flow, const char **partitions, bool grouped)
{
    uint64_t count = 0;
    while (partitions[count])
        count++;
    return ta_read(flow, TA_OPTIONS(ta_source, .partitions = count, .read = read_pairs, .grouped = grouped),
                   partitions);
}

static ta_status join(ta_task *task, ta_bytes key, ta_bytes so_far, ta_bytes next, void *user, ta_error *err)
{
    (void)key, (void)user;
    char text[256];
    const int length = snprintf(text, sizeof text, "(%.*s%.*s)", (int)so_far.size, (const char *)so_far.data,
                                (int)next.size, (const char *)next.data);
    return ta_emit_value(task, (ta_bytes){text, (size_t)length}, err);
}

/* Emits a value that is a digit that many times. */
static ta_status repeat(ta_task *task, const ta_record *record, void *user, ta_error *err)
{
    (void)user;
    ta_status status = TA_OK;
    for (char i = '0'; i < *(const char *)record->value.data && status == TA_OK; i++)
        status = ta_emit_value(task, record->value, err);
    return status;
}

static ta_status swap(ta_task *task, const ta_record *record, void *user, ta_error *err)
{
    (void)user;
    return ta_emit(task, record->value, record->key, err);
}

/* Adds "key=value " to a text of 1000 bytes. */
static ta_status append(const ta_record *record, void *text, ta_error *err)
{
    const size_t used = strlen(text);
    const int length =
        snprintf((char *)text + used, 1000 - used, "%.*s=%.*s ", (int)record->key.size,
                 (const char *)record->key.data, (int)record->value.size, (const char *)record->value.data);
    return used + (size_t)length < 1000 ? TA_OK : ta_fail(err, TA_ERR_CALLBACK, "too much text");
}

static void assert_records(const ta_records *records, const char *wanted)
{
    char text[1000] = "";
    for (size_t i = 0; i < records->count; i++) {
        assert_int_equal((uintptr_t)records->items[i].value.data % _Alignof(max_align_t), 0);
        assert_ok(append(&records->items[i], text, &err));
    }
    assert_string_equal(text, wanted);
}

static const char *mixed[] = {"b1a2b3", "", "c0a1", "b2", "a3a4d1", NULL};
static const char *grouped[] = {"b1b2b3a1", "", "d1", "c1c2", NULL};
static const char *others[] = {"a7", "d8b9", NULL};
static const char *nothing[] = {NULL};

static void operators_keep_their_order_at_any_thread_count(void)
{
    for (int t = 0; t < THREAD_COUNTS; t++) {
        ta_flow *flow = new_flow(thread_counts[t], 0);
        ta_collection *m = pairs(flow, mixed, false), *g = pairs(flow, grouped, true),
                      *o = pairs(flow, others, true);
        ta_collection *none = pairs(flow, nothing, false), *reduced = ta_reduce_by_key(m, join, NULL);
        const struct {
            const ta_records *got;
            const char *wanted;
        } cases[] = {
            {ta_collect(m), "a=2 a=1 a=3 a=4 b=1 b=3 b=2 c=0 d=1 "},
            {ta_collect(none), ""},
            {ta_collect(ta_reduce_by_key(none, join, NULL)), ""},
            {ta_collect(reduced), "a=(((21)3)4) b=((13)2) c=0 d=1 "},
            {ta_collect(ta_reduce_by_key(reduced, join, NULL)), "a=(((21)3)4) b=((13)2) c=0 d=1 "},
            {ta_collect(ta_reduce_by_key(g, join, NULL)), "a=1 b=((12)3) c=(12) d=1 "},
            {ta_collect(ta_reduce_by_key(ta_map_values(g, NULL, repeat, NULL), join, NULL)),
             "a=1 b=(((((12)2)3)3)3) c=((12)2) d=1 "},
            /* New keys and unions are no longer grouped. */
            {ta_collect(ta_reduce_by_key(ta_flat_map(g, NULL, swap, NULL), join, NULL)),
             "1=(((ba)d)c) 2=(bc) 3=b "},
            {ta_collect(ta_reduce_by_key(ta_union((ta_collection *[]){o, none, g, o}, 4), join, NULL)),
             "a=((71)7) b=((((91)2)3)9) c=(12) d=((81)8) "},
            /* A shuffle after a shuffle. */
            {ta_collect(ta_reduce_by_key(ta_union((ta_collection *[]){o, reduced, reduced}, 3), join, NULL)),
             "a=((7(((21)3)4))(((21)3)4)) b=((9((13)2))((13)2)) c=(00) d=((81)1) "},
        };
        char written[1000] = "";
        ta_write(ta_map_values(m, NULL, repeat, NULL), TA_OPTIONS(ta_sink, .write = append), written);
        assert_int_equal(cases[0].got->count, 0);
        for (int run = 0; run < 2; run++) { /* the second has no sinks left */
            assert_fails(ta_flow_run(flow, &err), run ? TA_ERR_ARGUMENT : TA_OK, "no sink");
            for (int i = 0; i < COUNT_OF(cases); i++)
                assert_records(cases[i].got, cases[i].wanted);
            assert_string_equal(written,
                                "b=1 a=2 a=2 b=3 b=3 b=3 a=1 b=2 b=2 a=3 a=3 a=3 a=4 a=4 a=4 a=4 d=1 ");
        }
        ta_flow_free(flow);
    }
}

static void keys_sort_as_bytes_and_as_numbers(void)
{
    static const int64_t numbers[] = {INT64_MIN, -257, -1, 0, 1, 255, 256, INT64_MAX};
    unsigned char keys[COUNT_OF(numbers)][9];
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        ta_key_put_int(keys[i] + 1, numbers[i]);
        assert_true(ta_key_get_int(keys[i] + 1) == numbers[i]);
        assert_true(i == 0 || memcmp(keys[i - 1] + 1, keys[i] + 1, 8) < 0);
    }
}

/* Seeded records, whose keys are runs of one letter: of any length from 0, so that many are prefixes. */
enum { PARTITIONS = 60, EACH = 50, KEYS = 300 };

static ta_status read_random(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    static const char zeros[KEYS];
    (void)user;
    ta_status status = TA_OK;
    for (int i = 0; i < EACH && status == TA_OK; i++) {
        const uint64_t value = random_bits(&partition);
        status = ta_emit(task, (ta_bytes){value % KEYS ? zeros : NULL, value % KEYS},
                         (ta_bytes){&value, sizeof value}, err);
    }
    return status;
}

static ta_status mix(ta_task *task, ta_bytes key, ta_bytes so_far, ta_bytes next, void *user, ta_error *err)
{
    (void)user;
    const uint64_t mixed_bits = *(const uint64_t *)so_far.data * 31 + *(const uint64_t *)next.data + key.size;
    return ta_emit_value(task, (ta_bytes){&mixed_bits, sizeof mixed_bits}, err);
}

static ta_status add_to_hash(const ta_record *record, void *hash, ta_error *err)
{
    (void)err;
    *(uint64_t *)hash = *(uint64_t *)hash * 31 + *(const uint64_t *)record->value.data;
    return TA_OK;
}

static ta_collection *random_records(ta_flow *flow, bool claim_grouped)
{
    return ta_read(
        flow, TA_OPTIONS(ta_source, .partitions = PARTITIONS, .read = read_random, .grouped = claim_grouped),
        NULL);
}

static void a_shuffle_folds_as_a_plain_loop_does(void)
{
    uint64_t wanted[KEYS] = {0}, hashes[THREAD_COUNTS] = {0};
    for (uint64_t partition = 0; partition < PARTITIONS; partition++)
        for (uint64_t i = 0, seed = partition; i < EACH; i++) {
            const uint64_t value = random_bits(&seed), key = value % KEYS;
            wanted[key] = wanted[key] ? wanted[key] * 31 + value + key : value;
        }
    for (int t = 0; t < THREAD_COUNTS; t++) {
        ta_flow *flow = new_flow(thread_counts[t], 0);
        ta_collection *reduced = ta_reduce_by_key(random_records(flow, false), mix, NULL);
        const ta_records *got = ta_collect(reduced);
        ta_write(reduced, TA_OPTIONS(ta_sink, .write = add_to_hash), &hashes[t]);
        assert_ok(ta_flow_run(flow, &err));
        assert_int_equal(got->count, KEYS);
        for (int key = 0; key < KEYS; key++) {
            assert_int_equal(got->items[key].key.size, key);
            assert_int_equal(*(const uint64_t *)got->items[key].value.data, wanted[key]);
        }
        assert_int_equal(hashes[t], hashes[0]);
        ta_flow_free(flow);
    }
}

static void only_shuffles_and_collects_meet_the_memory_limit(void)
{
    for (int t = 0; t < THREAD_COUNTS; t++)
        for (int job = 0; job < 3; job++) {
            ta_flow *flow = new_flow(thread_counts[t], 300000); /* the keys alone take 450000 bytes */
            uint64_t hash = 0;
            const ta_records *got = job == 0 ? ta_collect(random_records(flow, false)) : NULL;
            ta_write(ta_reduce_by_key(random_records(flow, job == 2), mix, NULL),
                     TA_OPTIONS(ta_sink, .write = add_to_hash), &hash);
            assert_fails(ta_flow_run(flow, &err), job == 2 ? TA_OK : TA_ERR_LIMIT, "memory limit");
            assert_int_equal(hash != 0, job == 2);
            assert_true(!got || got->count == 0);
            ta_flow_free(flow);
        }
}

/* Values that are objects: each key has one, which counts its references. */
static atomic_int references[256];

static void retain(const void *object)
{
    ++*(atomic_int *)object;
}

static void release(const void *object)
{
    --*(atomic_int *)object;
}

static const ta_value_type counted = {sizeof counted, "counted", .retain = retain, .release = release};

static ta_status to_object(ta_task *task, const ta_record *record, void *size, ta_error *err)
{
    return ta_emit_value(task, (ta_bytes){&references[*(const uint8_t *)record->key.data], *(size_t *)size},
                         err);
}

static ta_status keep_first(ta_task *task, ta_bytes key, ta_bytes so_far, ta_bytes next, void *user,
                            ta_error *err)
{
    (void)key, (void)user;
    if (*(const atomic_int *)so_far.data < 1 || next.data != so_far.data)
        return ta_fail(err, TA_ERR_CALLBACK, "the object was not kept");
    return ta_emit_value(task, so_far, err);
}

typedef struct {
    int threads;
    size_t object_size;
} job_settings;

static ta_status run_every_operator(void *user, ta_error *err)
{
    job_settings *settings = user;
    ta_flow *flow;
    ta_status status =
        ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = settings->threads, .memory = 1 << 22), &flow, err);
    if (status != TA_OK)
        return status;
    ta_collection *parts[] = {ta_reduce_by_key(pairs(flow, grouped, true), join, NULL),
                              ta_flat_map(pairs(flow, others, false), NULL, swap, NULL),
                              pairs(flow, others, false)};
    ta_collection *objects = ta_map_values(ta_union(parts, 3), &counted, to_object, &settings->object_size);
    const ta_records *got = ta_collect(ta_reduce_by_key(objects, keep_first, NULL));
    status = ta_flow_run(flow, err);
    if (status == TA_OK) {
        assert_int_equal(got->count, 7);
        assert_ptr_equal(got->items[3].value.data, &references['a']);
        assert_int_equal(references['a'], 1);
    }
    ta_flow_free(flow);
    for (int i = 0; i < COUNT_OF(references); i++)
        assert_int_equal(references[i], 0);
    return status;
}

static void objects_are_released_whatever_fails(void)
{
    for (int t = 0; t < THREAD_COUNTS; t++) {
        fail_each_allocation(run_every_operator, &(job_settings){thread_counts[t], 10});
        assert_fails(run_every_operator(&(job_settings){thread_counts[t], 1 << 20}, &err), TA_ERR_LIMIT,
                     "memory limit");
        assert_fails(run_every_operator(&(job_settings){thread_counts[t], SIZE_MAX}, &err), TA_ERR_LIMIT,
                     "memory limit");
    }
}

static ta_status emit_times(ta_task *task, ta_bytes key, ta_bytes so_far, ta_bytes next, void *times,
                            ta_error *err)
{
    (void)key, (void)next;
    ta_status status = TA_OK;
    for (int i = 0; i < *(int *)times && status == TA_OK; i++)
        status = ta_emit_value(task, so_far, err);
    return status;
}

static void emitting_wrongly_fails_the_run(void)
{
    static const char *const words[] = {"ta_emit", "ta_emit", "one value", "one value"};
    for (int i = 0; i < COUNT_OF(words); i++) {
        ta_flow *flow = new_flow(2, 0);
        ta_collection *input = pairs(flow, grouped, true);
        int times = i == 2 ? 0 : 2;
        ta_collect(i == 0   ? ta_map_values(input, NULL, swap, NULL)
                   : i == 1 ? ta_flat_map(input, NULL, repeat, NULL)
                            : ta_reduce_by_key(input, emit_times, &times));
        assert_run_fails(flow, TA_ERR_ARGUMENT, words[i]);
    }
}

static void the_first_error_of_building_is_reported(void)
{
    ta_flow *other = new_flow(1, 0);
    static const struct {
        ta_status status;
        const char *words;
    } wanted[] = {{TA_ERR_ARGUMENT, "read"},    {TA_ERR_ARGUMENT, "NULL"}, {TA_ERR_ARGUMENT, "write"},
                  {TA_ERR_MISMATCH, "counted"}, {TA_ERR_ARGUMENT, "flow"}, {TA_ERR_ARGUMENT, "NULL"}};
    for (int i = 0; i < COUNT_OF(wanted); i++) {
        ta_flow *flow = new_flow(1, 0);
        ta_collection *good = pairs(flow, others, false);
        ta_collection *partners[] = {ta_map_values(good, &counted, to_object, NULL),
                                     pairs(other, others, false), NULL};
        assert_ok(ta_flow_check(flow, &err));
        if (i == 0)
            assert_null(ta_read(flow, TA_OPTIONS(ta_source, .partitions = 1), NULL));
        else if (i == 1)
            assert_null(ta_map_values(good, NULL, NULL, NULL));
        else if (i == 2)
            ta_write(good, TA_OPTIONS(ta_sink, .write = NULL), NULL);
        else
            assert_null(ta_union((ta_collection *[]){good, partners[i - 3]}, 2));
        assert_null(ta_reduce_by_key(good, NULL, NULL));
        assert_fails(ta_flow_check(flow, &err), wanted[i].status, wanted[i].words);
        assert_run_fails(flow, wanted[i].status, wanted[i].words);
    }
    ta_flow_free(other);
    ta_flow_free(NULL);
    assert_null(ta_collect(ta_reduce_by_key(
        ta_flat_map(ta_map_values(pairs(NULL, others, false), NULL, repeat, NULL), NULL, swap, NULL), join,
        NULL)));
    assert_fails(ta_flow_run(NULL, &err), TA_ERR_ARGUMENT, "NULL");
}

static void chains_run_up_to_the_depth_limit(void)
{
    static const char *one[] = {"a1", "b1", NULL};
    for (int kind = 0; kind < 3; kind++) {
        ta_flow *flow = new_flow(2, 0);
        ta_collection *chain = pairs(flow, one, false);
        for (int depth = 1; depth < TA_MAX_FLOW_DEPTH + 2; depth++) {
            if (depth == TA_MAX_FLOW_DEPTH - 1) {
                const ta_records *got = ta_collect(chain);
                assert_ok(ta_flow_run(flow, &err));
                assert_records(got, "a=1 b=1 ");
            }
            chain = kind == 0   ? ta_map_values(chain, NULL, repeat, NULL)
                    : kind == 1 ? ta_reduce_by_key(chain, join, NULL)
                                : ta_union(&chain, 1);
        }
        assert_run_fails(flow, TA_ERR_LIMIT, "500");
    }
}

static int highest_byte_first(ta_bytes a, ta_bytes b, void *user)
{
    (void)user;
    return *(const uint8_t *)b.data - *(const uint8_t *)a.data;
}

enum { RANKED_PARTITIONS = 4, RANKED_EACH = 60000, RANKED_KEYS = 20 };

/* A value is a score, of which many are tied, and then what tells it from the others. */
static ta_record ranked_record(uint64_t *seed, uint8_t bytes[9])
{
    const uint64_t bits = random_bits(seed);
    memcpy(bytes + 1, &bits, sizeof bits);
    bytes[0] = (uint8_t)((bits >> 8) % RANKED_KEYS);
    return (ta_record){{bytes, 1}, {bytes + 1, 5 + (bits >> 40) % 4}};
}

static ta_status read_ranked(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    (void)user;
    ta_status status = TA_OK;
    uint8_t bytes[9];
    for (int i = 0; i < RANKED_EACH && status == TA_OK; i++) {
        const ta_record record = ranked_record(&partition, bytes);
        status = ta_emit(task, record.key, record.value, err);
    }
    return status;
}

static void the_top_of_each_key_is_that_of_a_stable_sort_in_little_memory(void)
{
    enum { COUNT = 70 };
    static uint8_t wanted[RANKED_KEYS][COUNT + 1][9];
    int filled[RANKED_KEYS] = {0};
    for (uint64_t partition = 0; partition < RANKED_PARTITIONS; partition++)
        for (uint64_t i = 0, seed = partition; i < RANKED_EACH; i++) {
            uint8_t bytes[9];
            ranked_record(&seed, bytes);
            int at = filled[bytes[0]];
            for (filled[bytes[0]] += at<COUNT; at> 0 && wanted[bytes[0]][at - 1][1] < bytes[1]; at--)
                memcpy(wanted[bytes[0]][at], wanted[bytes[0]][at - 1], sizeof bytes);
            memcpy(wanted[bytes[0]][at], bytes, sizeof bytes);
        }
    for (int t = 0; t < THREAD_COUNTS; t++) {
        ta_flow *flow = new_flow(thread_counts[t], 4 << 20);
        ta_collection *all =
            ta_read(flow, TA_OPTIONS(ta_source, .partitions = RANKED_PARTITIONS, .read = read_ranked), NULL);
        const ta_records *got = ta_collect(ta_top_by_key(all, COUNT, highest_byte_first, NULL));
        assert_ok(ta_flow_run(flow, &err));
        assert_int_equal(got->count, RANKED_KEYS * COUNT);
        for (size_t i = 0; i < got->count; i++)
            assert_memory_equal(got->items[i].value.data, wanted[i / COUNT][i % COUNT] + 1,
                                got->items[i].value.size);
        ta_collect(ta_flatten(ta_group_by_key(all)));
        assert_run_fails(flow, TA_ERR_LIMIT, "memory limit");
    }
}

static ta_collection *top_two(ta_collection *input, void *user)
{
    return ta_top_by_key(input, 2, highest_byte_first, user);
}

static void the_top_works_on_any_input_and_inside_groups(void)
{
    ta_flow *flow = new_flow(2, 0);
    ta_collection *m = pairs(flow, mixed, false);
    const struct {
        const ta_records *got;
        const char *wanted;
    } cases[] = {
        {ta_collect(top_two(m, NULL)), "a=4 a=3 b=3 b=2 c=0 d=1 "},
        {ta_collect(ta_flatten(ta_apply_values(ta_group_by_key(m), top_two, NULL))),
         "a=4 a=3 b=3 b=2 c=0 d=1 "},
        {ta_collect(ta_reduce_by_key(top_two(pairs(flow, grouped, true), NULL), join, NULL)),
         "a=1 b=(32) c=(21) d=1 "},
        {ta_collect(ta_top_by_key(m, SIZE_MAX, highest_byte_first, NULL)),
         "a=4 a=3 a=2 a=1 b=3 b=2 b=1 c=0 d=1 "},
        {ta_collect(ta_top_by_key(m, 0, highest_byte_first, NULL)), ""},
        {ta_collect(top_two(pairs(flow, nothing, false), NULL)), ""},
    };
    assert_ok(ta_flow_run(flow, &err));
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_records(cases[i].got, cases[i].wanted);
    assert_null(top_two(NULL, NULL));
    assert_null(ta_top_by_key(m, 1, NULL, NULL));
    assert_run_fails(flow, TA_ERR_ARGUMENT, "ta_top_by_key");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(operators_keep_their_order_at_any_thread_count),
        plain_test(keys_sort_as_bytes_and_as_numbers),
        plain_test(a_shuffle_folds_as_a_plain_loop_does),
        plain_test(the_top_of_each_key_is_that_of_a_stable_sort_in_little_memory),
        plain_test(the_top_works_on_any_input_and_inside_groups),
        plain_test(only_shuffles_and_collects_meet_the_memory_limit),
        plain_test(objects_are_released_whatever_fails),
        plain_test(emitting_wrongly_fails_the_run),
        plain_test(the_first_error_of_building_is_reported),
        plain_test(chains_run_up_to_the_depth_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

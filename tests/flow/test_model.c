/* The dataflow model on the pool, at several thread counts. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "flow/pipelines.h"
#include "support/threads.h"
#include "support/tiles.h"

static ta_status run_pipeline(int threads, uint64_t seed, uint64_t *hash, ta_error *err)
{
    ta_flow *flow;
    ta_status status = ta_flow_new(
        TA_OPTIONS(ta_flow_options, .threads = threads, .memory = 1 << 30, .partitions = 1 + (int)(seed % 6)),
        &flow, err);
    if (status == TA_OK)
        status = check_random_pipeline(flow, seed, hash, err);
    ta_flow_free(flow);
    return status;
}

static void random_pipelines_equal_a_plain_reference(void)
{
    for (uint64_t seed = 0; seed < 3000; seed++) {
        uint64_t hashes[THREAD_COUNTS] = {0};
        for (int t = 0; t < (seed < 150 ? THREAD_COUNTS : 1); t++) {
            assert_ok(run_pipeline(thread_counts[t], seed, &hashes[t], &err));
            assert_int_equal(hashes[t], hashes[0]);
        }
    }
}

static ta_status run_seed(void *seed, ta_error *err)
{
    return run_pipeline(1, *(uint64_t *)seed, &(uint64_t){0}, err);
}

static void any_allocation_may_fail(void)
{
    for (uint64_t seed = 1; seed < 120; seed += 5)
        fail_each_allocation(run_seed, &seed);
}

/* Records whose keys are the letters of `keys`, and whose values are 0, 1, 2 and so on. */
static ta_collection *numbered(ta_flow *flow, const char *keys)
{
    int64_t values[200];
    ta_record records[200];
    for (size_t i = 0; keys[i]; i++) {
        values[i] = (int64_t)i;
        records[i] = (ta_record){{keys + i, 1}, {&values[i], sizeof *values}};
    }
    return ta_read_memory(flow, NULL, records, strlen(keys));
}

static void assert_gives(ta_flow *flow, ta_collection *collection, const char *wanted)
{
    const ta_records *got = ta_collect(collection);
    assert_ok(ta_flow_run(flow, &err));
    char text[200] = "";
    for (const ta_record *record = got->items; record && record < got->items + got->count; record++)
        sprintf(text + strlen(text), "%.*s%d ", (int)record->key.size, (const char *)record->key.data,
                (int)*(const int64_t *)record->value.data);
    assert_string_equal(text, wanted);
}

static bool is_odd(const ta_task *task, const ta_record *record, void *calls)
{
    (void)task;
    if (calls)
        ++*(atomic_int *)calls;
    return *(const int64_t *)record->value.data % 2;
}

static ta_collection *count_odd(ta_collection *numbers, void *user)
{
    return ta_count(ta_filter(numbers, is_odd, user));
}

static ta_collection *first_two(ta_collection *numbers, void *user)
{
    (void)user;
    return ta_take(numbers, 2);
}

static void groups_keep_their_order_and_an_emptied_one_counts_0(void)
{
    ta_flow *flow = new_flow(2, 0);
    ta_collection *numbers = numbered(flow, "abcbabb");
    ta_table *table = ta_group_by_key(numbers);
    assert_gives(flow, ta_flatten(ta_apply_values(table, count_odd, NULL)), "a0 b3 c0 ");
    assert_gives(flow, count_odd(numbers, NULL), "3 ");
    assert_gives(flow, ta_flatten(ta_apply_values(ta_apply_values(table, first_two, NULL), count_odd, NULL)),
                 "a0 b2 c0 ");
    assert_gives(flow, ta_take(numbers, 4), "a0 b1 b3 c2 ");
    assert_gives(flow, ta_take(ta_sort(numbers), 4), "a0 a4 b1 b3 ");
    assert_gives(flow, ta_distinct(numbers), "a0 b1 c2 ");
    ta_flow_free(flow);
}

static void a_cache_is_computed_once_and_a_shuffle_once_in_a_run(void)
{
    ta_flow *flow = new_flow(2, 0);
    atomic_int calls = 0;
    ta_collection *odd = ta_filter(numbered(flow, "abcb"), is_odd, &calls), *cached = ta_cache(odd);
    assert_gives(flow, cached, "b1 b3 ");
    assert_gives(flow, ta_count(cached), "2 ");
    assert_int_equal(calls, 4);
    ta_uncache(cached);
    assert_gives(flow, cached, "b1 b3 ");
    assert_int_equal(calls, 8);
    ta_collection *sums = ta_sum_by_key(odd, TA_NUMBER_INT64);
    ta_collect(sums);
    assert_gives(flow, sums, "b4 ");
    assert_int_equal(calls, 12);
    ta_flow_free(flow);
}

static ta_collection *of_values(ta_flow *flow, const void *values, size_t count)
{
    ta_record records[4];
    for (size_t i = 0; i < count; i++)
        records[i] = (ta_record){.value = {(const char *)values + 8 * i, 8}};
    return ta_read_memory(flow, NULL, records, count);
}

static void single_values_mind_nan_overflow_and_size(void)
{
    ta_flow *flow = new_flow(2, 0);
    ta_collection *numbers = of_values(flow, (double[]){NAN, 2.5, -1, NAN}, 4),
                  *none = of_values(flow, NULL, 0);
    double got;
    assert_ok(ta_get(flow, ta_min(numbers, TA_NUMBER_DOUBLE), &got, sizeof got, &err));
    assert_same_double(got, -1);
    assert_ok(ta_get(flow, ta_max(numbers, TA_NUMBER_DOUBLE), &got, sizeof got, &err));
    assert_same_double(got, 2.5);
    assert_ok(ta_get(flow, ta_sum(none, TA_NUMBER_DOUBLE), &got, sizeof got, &err));
    assert_same_double(got, 0);
    assert_fails(ta_get(flow, ta_max(none, TA_NUMBER_DOUBLE), &got, sizeof got, &err), TA_ERR_MISMATCH,
                 "there are 0");
    assert_fails(ta_get(flow, ta_count(none), &got, 4, &err), TA_ERR_MISMATCH, "the value has 8");
    assert_fails(ta_get(flow, ta_sum(of_values(flow, (int64_t[]){INT64_MAX, 1}, 2), TA_NUMBER_INT64), &got,
                        sizeof got, &err),
                 TA_ERR_LIMIT, "int64");
    assert_fails(
        ta_get(flow,
               ta_sum(ta_read_memory(flow, NULL, &(ta_record){.value = {"abc", 3}}, 1), TA_NUMBER_INT64),
               &got, sizeof got, &err),
        TA_ERR_MISMATCH, "one has 3");
    ta_flow_free(flow);

    static const double rising[] = {-INFINITY, -2, -1e-300, 0, 1e-300, 1, INFINITY, NAN};
    char keys[COUNT_OF(rising)][8];
    for (int i = 0; i < COUNT_OF(rising); i++) {
        ta_key_put_double(keys[i], i == 3 ? -0.0 : i == 7 ? -NAN : rising[i]);
        assert_same_double(ta_key_get_double(keys[i]), rising[i]);
        assert_true(i == 0 || memcmp(keys[i - 1], keys[i], 8) < 0);
    }
}

static ta_collection *leak_group(ta_collection *group, void *leaked)
{
    return *(ta_collection **)leaked = group;
}

static ta_collection *return_given(ta_collection *group, void *given)
{
    (void)group;
    return given;
}

static void a_group_cannot_be_used_outside_its_table(void)
{
    static const char *const words[] = {"flatten the table", "flatten the table", "flatten the table",
                                        "gave no collection"};
    for (int i = 0; i < COUNT_OF(words); i++) {
        ta_flow *flow = new_flow(1, 0);
        ta_collection *one, *other;
        ta_apply_values(ta_group_by_key(numbered(flow, "ab")), leak_group, &one);
        ta_table *table = ta_apply_values(ta_group_by_key(numbered(flow, "cd")), leak_group, &other);
        assert_null(i == 0   ? (const void *)ta_collect(one)
                    : i == 1 ? (const void *)ta_union((ta_collection *[]){one, other}, 2)
                             : ta_apply_values(table, return_given, i == 2 ? one : NULL));
        assert_run_fails(flow, TA_ERR_ARGUMENT, words[i]);
    }
}

static void the_plan_shows_stages_and_shuffles(void)
{
    ta_flow *flow = new_flow(1, 0);
    ta_collection *sums = ta_sum_by_key(numbered(flow, "aba"), TA_NUMBER_INT64);
    ta_collect(ta_flatten(ta_apply_values(ta_group_by_key(sums), first_two, NULL)));
    assert_string_equal(
        ta_flow_plan(flow),
        "stage 1, 3 partitions: memory, combine -> shuffle\n"
        "stage 2, 64 partitions: shuffle of stage 1, combine, sort, each group, take, flatten -> sink\n");
    assert_run_fails(flow, TA_OK, "");
}

static ta_status emit_megabyte(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    static const char value[1 << 20];
    (void)user;
    return ta_emit(task, (ta_bytes){&partition, sizeof partition}, (ta_bytes){value, sizeof value}, err);
}

static void the_memory_limit_is_for_all_holders_together(void)
{
    for (int holders = 1; holders <= 2; holders++) {
        ta_flow *flow = new_flow(1, 16 << 20);
        ta_collection *ten =
            ta_read(flow, TA_OPTIONS(ta_source, .partitions = 10, .read = emit_megabyte), NULL);
        for (int run = 0; run < 2; run++) { /* a shuffle gives its memory back */
            ta_collect(ta_count(ta_partition_by_key(ten)));
            assert_ok(ta_flow_run(flow, &err));
        }
        ta_collect(holders == 1 ? ten : ta_partition_by_key(ten));
        assert_run_fails(flow, holders == 1 ? TA_OK : TA_ERR_LIMIT, "run the job on Spark");
    }
}

/* Combining in a table that is too large for the cache, with keys that are too long to wait in its queue */

enum { MANY_KEYS = 3000, ROUNDS = 5 };

static ta_status emit_rounds(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    (void)partition, (void)user;
    ta_status status = TA_OK;
    for (int64_t i = 0; i < (int64_t)MANY_KEYS * ROUNDS && status == TA_OK; i++) {
        const int64_t number = i % MANY_KEYS, digit = 1 + i / MANY_KEYS;
        char key[60] = {0};
        ta_key_put_int(key, number);
        status =
            ta_emit(task, (ta_bytes){key, 8 + (size_t)number % 44}, (ta_bytes){&digit, sizeof digit}, err);
    }
    return status;
}

static ta_status append_digit(void *so_far, const void *next, void *user, ta_error *err)
{
    (void)user, (void)err;
    *(int64_t *)so_far = *(int64_t *)so_far * 10 + *(const int64_t *)next;
    return TA_OK;
}

static void many_keys_are_combined_in_order(void)
{
    ta_flow *flow = new_flow(2, 0);
    ta_collection *digits = ta_read(flow, TA_OPTIONS(ta_source, .partitions = 1, .read = emit_rounds), NULL);
    const ta_records *got = ta_collect(ta_accumulate_by_key(digits, sizeof(int64_t), append_digit, NULL));
    assert_ok(ta_flow_run(flow, &err));
    assert_int_equal(got->count, MANY_KEYS);
    for (int i = 0; i < MANY_KEYS; i++) {
        assert_int_equal(ta_key_get_int(got->items[i].key.data), i);
        assert_int_equal(*(const int64_t *)got->items[i].value.data, 12345);
    }
    ta_flow_free(flow);
}

/* The spatial join */

static ta_status drop_zero(const ta_tile *tile, const ta_place *place, void *user, ta_tile **out,
                           ta_error *err)
{
    (void)place, (void)user, (void)err;
    *out = stored_at(tile, 0, 0, 0) == 0 ? NULL : ta_tile_retain(tile);
    return TA_OK;
}

/* A tile for each cell of the row that is not 0. */
static ta_layer *with_holes(ta_flow *flow, ta_tile *row)
{
    ta_layer *layer = ta_layer_with_tile_size(ta_layer_from_tile(flow, row, NULL), 1);
    ta_tile_release(row);
    return ta_layer_map(layer, drop_zero, NULL, type_named("int16"));
}

static void layers_join_by_position_with_no_shuffle(void)
{
    /* The column, and the two sides' cells, of each tile. The left side's last tile is outside its bounds. */
    static const char *const wanted[] = {[TA_JOIN_INNER] = "1:2,6 ",
                                         [TA_JOIN_LEFT] = "0:1,nan 1:2,6 ",
                                         [TA_JOIN_FULL] = "0:1,nan 1:2,6 2:nan,7 4:nan,8 "};
    for (int t = 0; t < THREAD_COUNTS; t++)
        for (int kind = 0; kind < COUNT_OF(wanted); kind++) {
            ta_flow *flow = new_flow(thread_counts[t], 0);
            ta_layer *left = ta_layer_filter_keys(with_holes(flow, TILE_ROW("int16", 1, 2, 0, 0, 3)),
                                                  (ta_key_bounds){{0, 0}, {3, 0}});
            ta_layer *right = with_holes(flow, TILE_ROW("int16", 0, 6, 7, 0, 8));
            const ta_records *tiles =
                ta_collect(ta_layer_tiles(ta_layer_join(left, right, (ta_join_kind)kind)));
            assert_null(strstr(ta_flow_plan(flow), "shuffle"));
            assert_ok(ta_flow_run(flow, &err));
            char got[100] = "";
            for (const ta_record *tile = tiles->items; tile < tiles->items + tiles->count; tile++)
                snprintf(got + strlen(got), sizeof got - strlen(got), "%d:%g,%g ",
                         ta_record_tile_key(tile).col, reference_load(tile->value.data, 0, 0, 0, false),
                         reference_load(tile->value.data, 1, 0, 0, false));
            assert_string_equal(got, wanted[kind]);

            ta_layer_join(left, with_holes(flow, TILE_ROW("int16", 1, 2)), (ta_join_kind)kind);
            assert_run_fails(flow, TA_ERR_MISMATCH, "different grids");
        }
}

/* Files */

static char path[] = "/tmp/tilealg-model-XXXXXX";

static void save(const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    assert_true(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static size_t load(char *bytes, size_t room)
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    const size_t size = fread(bytes, 1, room, file);
    fclose(file);
    return size;
}

static void assert_text_becomes(const char *text, size_t size, const char *wanted, size_t wanted_size)
{
    static char got[8 << 20];
    save(text, size);
    ta_flow *flow = new_flow(2, 0);
    ta_write_text(ta_read_text(flow, (const char *[]){path}, 1), path);
    assert_run_fails(flow, TA_OK, "");
    assert_int_equal(load(got, sizeof got), wanted_size);
    assert_true(memcmp(got, wanted, wanted_size) == 0);
}

static void every_line_is_read_once(void)
{
    assert_text_becomes("", 0, "", 0);
    assert_text_becomes("\xef\xbb\xbfx\r\n\ny", 8, "x\n\ny\n", 5);
    /* Partitions are a mebibyte. Lines end just before, at and after their edges, and one spans two whole. */
    static char text[6 << 20];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (char)('a' + i % 23);
    text[(1 << 20) - 1] = text[2 << 20] = text[(2 << 20) + 1] = text[(5 << 20) - 2] = text[sizeof text - 1] =
        '\n';
    assert_text_becomes(text, sizeof text, text, sizeof text);

    static const char *const packed[] = {"\x1f\x8b\x08", "\x28\xb5\x2f\xfd", "PK\3\4", "\3757zXZ",
                                         "BZh91AY&SY"};
    for (int i = 0; i < COUNT_OF(packed); i++) {
        save(packed[i], strlen(packed[i]));
        ta_flow *flow = new_flow(1, 0);
        ta_collect(ta_read_text(flow, (const char *[]){path}, 1));
        assert_run_fails(flow, TA_ERR_UNSUPPORTED, "compressed");
    }

    save("\xff\xfex", 3);
    const char *const bad[][2] = {
        {path, "UTF-16"}, {"/", "not a regular file"}, {"/no/such", "cannot read /no/such"}};
    for (int i = 0; i < COUNT_OF(bad); i++) {
        ta_flow *flow = new_flow(1, 0);
        ta_collect(ta_read_text(flow, bad[i], 1));
        assert_run_fails(flow, i == 0 ? TA_ERR_UNSUPPORTED : TA_ERR_IO, bad[i][1]);
    }
}

static void assert_records_refused(const char *bytes, size_t size, const ta_value_type *type,
                                   ta_status status)
{
    save(bytes, size);
    ta_flow *flow = new_flow(1, 1 << 20);
    ta_collect(ta_read_records(flow, type, path));
    assert_run_fails(flow, status, path);
}

static void files_of_records_come_back_or_are_refused(void)
{
    ta_flow *flow = new_flow(2, 0);
    ta_write_records(ta_read(flow, TA_OPTIONS(ta_source, .partitions = 3, .read = emit_megabyte), NULL),
                     path);
    assert_ok(ta_flow_run(flow, &err));
    assert_gives(flow, ta_count(ta_read_records(flow, NULL, path)), "3 ");
    ta_write_records(numbered(flow, "bab"), path);
    assert_ok(ta_flow_run(flow, &err));
    assert_gives(flow, ta_read_records(flow, NULL, path), "a1 b0 b2 ");
    ta_flow_free(flow);

    char bytes[200] = "";
    const size_t size = load(bytes, sizeof bytes);
    assert_records_refused(bytes, size, ta_tile_value_type(), TA_ERR_MISMATCH);
    assert_records_refused(bytes, size + 1, NULL, TA_ERR_FORMAT);
    for (size_t i = 0; i < size; i++) {
        assert_records_refused(bytes, i, NULL, TA_ERR_FORMAT);
        bytes[i] ^= 4;
        assert_records_refused(bytes, size, NULL, TA_ERR_FORMAT);
        bytes[i] ^= 4;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(random_pipelines_equal_a_plain_reference),
        plain_test(any_allocation_may_fail),
        plain_test(groups_keep_their_order_and_an_emptied_one_counts_0),
        plain_test(a_cache_is_computed_once_and_a_shuffle_once_in_a_run),
        plain_test(single_values_mind_nan_overflow_and_size),
        plain_test(a_group_cannot_be_used_outside_its_table),
        plain_test(the_plan_shows_stages_and_shuffles),
        plain_test(the_memory_limit_is_for_all_holders_together),
        plain_test(many_keys_are_combined_in_order),
        plain_test(layers_join_by_position_with_no_shuffle),
        plain_test(every_line_is_read_once),
        plain_test(files_of_records_come_back_or_are_refused),
    };
    close(mkstemp(path));
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failed;
}

/*
 * Keys are short words and values are small numbers. The reference keeps no order, so the steps that depend
 * on one (distinct, take) first make a key's values all alike.
 */
#include "flow/pipelines.h"

#include <stdlib.h>
#include <string.h>

#include "support/support.h"

enum { DEPTH = 5, MODULUS = 10007, LONGEST_KEY = 2 << DEPTH, MOST_SOURCE_ITEMS = 24 };

typedef enum {
    SOURCE,
    GROUP, /* leaves: the latter is the group of an enclosing table */
    MAP,
    REKEY,
    FILTER,
    DISTINCT,
    TAKE,
    COUNT,
    SUM,
    MIN,
    MAX,
    REDUCE,
    REDUCE_BY_KEY,
    SUM_BY_KEY,
    CACHED_TWICE,
    UNION,
    JOIN,
    COGROUP,
    SIDE,
    TABLE, /* of two inputs; a table's second is its pipeline */
    KINDS
} kind;

typedef struct node {
    kind kind;
    int number;
    struct node *a, *b;
    int level; /* the tables round it */
} node;

typedef struct {
    char key[LONGEST_KEY + 1];
    int64_t value;
} item;

typedef struct {
    item *items;
    size_t count;
} list;

static node *grow(node **next, uint64_t *seed, int depth, int level)
{
    node *made = (*next)++;
    *made = (node){depth == 0 ? (kind)(level > 0 && random_below(seed, 4))
                              : (kind)(MAP + random_below(seed, KINDS - MAP + 3)),
                   .level = level};
    made->kind = made->kind > TABLE ? TABLE : made->kind;
    made->number = random_below(seed, 1000);
    if (made->kind >= MAP)
        made->a = grow(next, seed, random_below(seed, 4) ? depth - 1 : 0, level);
    if (made->kind >= UNION)
        made->b = grow(next, seed, random_below(seed, 4) ? depth - 1 : 0, level + (made->kind == TABLE));
    return made;
}

/* What both sides compute of single records */

static item item_of(uint64_t bits, int64_t value)
{
    item made = {.value = value};
    for (uint64_t i = 0, length = bits % 8 ? 1 + bits % 2 : 0; i < length; i++)
        made.key[i] = (char)('a' + (bits >> (8 + 8 * i)) % 3);
    return made;
}

static size_t source_items(const node *source, item *out)
{
    uint64_t seed = (uint64_t)source->number;
    const size_t count = (size_t)source->number % MOST_SOURCE_ITEMS;
    for (size_t i = 0; i < count; i++) {
        const uint64_t bits = random_bits(&seed);
        out[i] = item_of(bits, random_below(&seed, MODULUS));
    }
    return count;
}

static int64_t mix(int64_t a, int64_t b)
{
    return (a % MODULUS * 31 + b % MODULUS + 7) % MODULUS;
}

/* `side` is the sum of a side input's values under the same key, and its count. */
static int map_item(const node *step, item in, int64_t side, item out[2])
{
    uint64_t seed = (uint64_t)(in.value + step->number);
    out[0] = in;
    if (step->kind == REKEY) {
        out[0] = item_of(random_bits(&seed), in.value);
        out[1] = item_of(random_bits(&seed), 1);
        return (int)(random_bits(&seed) % 3);
    }
    if (step->kind == FILTER)
        return (in.value + step->number) % 3 != 0;
    out[0].value =
        step->kind == DISTINCT || step->kind == TAKE ? in.key[0] : mix(in.value, step->number + side);
    return 1;
}

/* The reference */

static void push(list *to, item added)
{
    if ((to->count & (to->count - 1)) == 0 &&
        !(to->items = reallocarray(to->items, 2 * to->count + 1, sizeof added)))
        abort();
    to->items[to->count++] = added;
}

static int compare_items(const void *left, const void *right)
{
    const item *a = left, *b = right;
    const int order = strcmp(a->key, b->key);
    return order ? order : (a->value > b->value) - (a->value < b->value);
}

static list sorted(list all)
{
    if (all.count > 0)
        qsort(all.items, all.count, sizeof(item), compare_items);
    return all;
}

/* Of a sorted list: the items whose keys agree with `key` in `size` bytes. */
static list with_key(list all, const char *key, size_t size)
{
    list found = {0};
    for (size_t i = 0; i < all.count; i++)
        if (strncmp(all.items[i].key, key, size) == 0 && found.count++ == 0)
            found.items = &all.items[i];
    return found;
}

static int64_t sum_of(list all)
{
    int64_t sum = 0;
    for (size_t i = 0; i < all.count; i++)
        sum += all.items[i].value;
    return sum;
}

static size_t prefix_of(const node *step)
{
    return step->kind == TABLE && step->number % 4 < 2 ? (size_t)step->number % 4 : LONGEST_KEY;
}

static list evaluate(const node *step, list *groups);

static void evaluate_table(const node *step, const char *key, list members, list *groups, list *out)
{
    const size_t prefix = strnlen(key, prefix_of(step));
    list group = {0};
    for (size_t i = 0; i < members.count; i++) {
        item inner = {.value = members.items[i].value};
        memcpy(inner.key, members.items[i].key + prefix, sizeof inner.key - prefix);
        push(&group, inner);
    }
    groups[step->level] = group;
    const list result = evaluate(step->b, groups);
    for (size_t i = 0; i < result.count; i++) {
        item outer = {.value = result.items[i].value};
        memcpy(mempcpy(outer.key, key, prefix), result.items[i].key, strlen(result.items[i].key));
        push(out, outer);
    }
    free(result.items);
    free(group.items);
}

static void evaluate_key(const node *step, item made, list a, list b, list *groups, list *out)
{
    const int join = step->number % 3;
    if (step->kind == TABLE) {
        evaluate_table(step, made.key, a, groups, out);
    } else if (step->kind != JOIN) {
        made.value = step->kind == DISTINCT  ? made.value
                     : step->kind == COGROUP ? mix(sum_of(a), sum_of(b))
                                             : sum_of(a);
        push(out, made);
    } else {
        for (size_t i = 0; i < a.count * b.count; i++) {
            made.value = mix(a.items[i / b.count].value, b.items[i % b.count].value);
            push(out, made);
        }
        for (size_t i = 0; i < a.count && b.count == 0 && join != TA_JOIN_INNER; i++) {
            made.value = mix(a.items[i].value, 1);
            push(out, made);
        }
        for (size_t i = 0; i < b.count && a.count == 0 && join == TA_JOIN_FULL; i++) {
            made.value = mix(1, b.items[i].value);
            push(out, made);
        }
    }
}

static void append(list *to, list more)
{
    for (size_t i = 0; i < more.count; i++)
        push(to, more.items[i]);
}

static void evaluate_keys(const node *step, list a, list b, list *groups, list *out)
{
    const size_t size = prefix_of(step);
    list all = {0};
    append(&all, a);
    append(&all, b);
    sorted(all);
    for (size_t i = 0; i < all.count; i++) {
        const char *key = all.items[i].key;
        if (i == 0 || strncmp(all.items[i - 1].key, key, size) != 0)
            evaluate_key(step, all.items[i], with_key(a, key, size), with_key(b, key, size), groups, out);
    }
    free(all.items);
}

static list mapped(const node *step, list a, list side)
{
    list out = {0};
    for (size_t i = 0; i < a.count; i++) {
        item made[2];
        const int64_t beside = sum_of(with_key(side, a.items[i].key, LONGEST_KEY)) + (int64_t)side.count;
        append(&out, (list){made, (size_t)map_item(step, a.items[i], beside, made)});
    }
    free(a.items);
    return sorted(out);
}

static bool maps(kind of)
{
    return (of >= MAP && of <= TAKE) || of == SIDE;
}

static list evaluate(const node *step, list *groups)
{
    list out = {0}, a = step->a ? evaluate(step->a, groups) : out;
    const list b = step->b && step->kind != TABLE ? evaluate(step->b, groups) : out;
    a = maps(step->kind) ? mapped(step, a, b) : a;
    item items[MOST_SOURCE_ITEMS], single = {.value = step->kind == COUNT ? (int64_t)a.count : sum_of(a)};
    switch (step->kind) {
    case SOURCE:
        append(&out, (list){items, source_items(step, items)});
        break;
    case GROUP:
        append(&out, groups[step->number % 4 ? step->level - 1 : 0]);
        break;
    case TAKE:
        append(&out,
               (list){a.items, a.count < (size_t)step->number % 8 ? a.count : (size_t)step->number % 8});
        break;
    case MIN:
    case MAX:
    case COUNT:
    case SUM:
    case REDUCE:
        for (size_t i = 0; i < a.count && (step->kind == MIN || step->kind == MAX); i++)
            if (i == 0 || (a.items[i].value < single.value) == (step->kind == MIN))
                single.value = a.items[i].value;
        append(&out, (list){&single, a.count > 0 || step->kind == COUNT || step->kind == SUM});
        break;
    case DISTINCT:
    case REDUCE_BY_KEY:
    case SUM_BY_KEY:
    case JOIN:
    case COGROUP:
    case TABLE:
        evaluate_keys(step, a, b, groups, &out);
        break;
    default:
        append(&out, a);
        append(&out, step->kind == UNION ? b : step->kind == CACHED_TWICE ? a : (list){0});
    }
    free(a.items);
    free(b.items);
    return sorted(out);
}

/* The same on a flow */

static int64_t number_in(ta_bytes value)
{
    return *(const int64_t *)value.data;
}

static item item_in(const ta_record *record)
{
    item made = {.value = number_in(record->value)};
    if (record->key.size > 0)
        memcpy(made.key, record->key.data, record->key.size);
    return made;
}

static ta_status emit_number(ta_task *task, int64_t number, ta_error *err)
{
    return ta_emit_value(task, (ta_bytes){&number, sizeof number}, err);
}

static ta_status map_record(ta_task *task, const ta_record *record, void *user, ta_error *err)
{
    const node *step = user;
    const ta_records *side = ta_task_side(task, 0);
    const item in = item_in(record);
    int64_t beside = side ? (int64_t)side->count : 0;
    const ta_record *found = ta_records_find(side, record->key);
    for (; side && found && found < side->items + side->count && strcmp(item_in(found).key, in.key) == 0;
         found++)
        beside += number_in(found->value);
    item out[2];
    ta_status status = TA_OK;
    for (int i = 0, count = map_item(step, in, beside, out); i < count && i < 2 && status == TA_OK; i++)
        status = step->kind == REKEY ? ta_emit(task, (ta_bytes){out[i].key, strlen(out[i].key)},
                                               (ta_bytes){&out[i].value, sizeof(int64_t)}, err)
                                     : emit_number(task, out[i].value, err);
    return status;
}

static bool keep_record(const ta_task *task, const ta_record *record, void *user)
{
    (void)task;
    return map_item(user, item_in(record), 0, (item[2]){0});
}

static ta_status add(ta_task *task, ta_bytes key, ta_bytes so_far, ta_bytes next, void *user, ta_error *err)
{
    (void)key, (void)user;
    return emit_number(task, number_in(so_far) + number_in(next), err);
}

static ta_status join_pair(ta_task *task, ta_bytes key, const ta_bytes *left, const ta_bytes *right,
                           void *user, ta_error *err)
{
    (void)key, (void)user;
    return emit_number(task, mix(left ? number_in(*left) : 1, right ? number_in(*right) : 1), err);
}

static ta_status mix_sums(ta_task *task, ta_bytes key, const ta_records *groups, void *user, ta_error *err)
{
    (void)key, (void)user;
    int64_t sums[2] = {0, 0};
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < groups[side].count; i++)
            sums[side] += number_in(groups[side].items[i].value);
    return emit_number(task, mix(sums[0], sums[1]), err);
}

static ta_collection *build(node *step, ta_flow *flow, ta_collection **groups);

typedef struct {
    node *table;
    ta_flow *flow;
    ta_collection **groups;
} building;

static ta_collection *build_pipeline(ta_collection *group, void *user)
{
    const building *outer = user;
    outer->groups[outer->table->level] = group;
    return build(outer->table->b, outer->flow, outer->groups);
}

static ta_collection *build_source(const node *step, ta_flow *flow)
{
    item items[MOST_SOURCE_ITEMS];
    ta_record records[MOST_SOURCE_ITEMS];
    const size_t count = source_items(step, items);
    for (size_t i = 0; i < count; i++)
        records[i] = (ta_record){{items[i].key, strlen(items[i].key)}, {&items[i].value, sizeof(int64_t)}};
    return ta_read_memory(flow, NULL, records, count);
}

static ta_collection *build(node *step, ta_flow *flow, ta_collection **groups)
{
    ta_collection *a = step->a ? build(step->a, flow, groups) : NULL;
    ta_collection *b = step->b && step->kind != TABLE ? build(step->b, flow, groups) : NULL;
    switch (step->kind) {
    case SOURCE:
        return build_source(step, flow);
    case GROUP:
        return groups[step->number % 4 ? step->level - 1 : 0];
    case MAP:
        return ta_map_values(a, NULL, map_record, step);
    case REKEY:
        return ta_flat_map(a, NULL, map_record, step);
    case FILTER:
        return ta_filter(a, keep_record, step);
    case DISTINCT:
        return ta_distinct(ta_map_values(a, NULL, map_record, step));
    case TAKE:
        return ta_take(ta_sort(ta_map_values(a, NULL, map_record, step)), (uint64_t)step->number % 8);
    case COUNT:
        return ta_count(a);
    case SUM:
        return ta_sum(a, TA_NUMBER_INT64);
    case MIN:
        return ta_min(a, TA_NUMBER_INT64);
    case MAX:
        return ta_max(a, TA_NUMBER_INT64);
    case REDUCE:
        return ta_reduce(a, add, NULL);
    case REDUCE_BY_KEY:
        return ta_reduce_by_key(a, add, NULL);
    case SUM_BY_KEY:
        return ta_sum_by_key(a, TA_NUMBER_INT64);
    case CACHED_TWICE:
        a = step->number % 2 ? ta_cache(a) : ta_partition_by_key(a);
        return ta_union((ta_collection *[]){a, a}, 2);
    case UNION:
        return ta_union((ta_collection *[]){a, b}, 2);
    case JOIN:
        return ta_join(a, b, (ta_join_kind)(step->number % 3), NULL, join_pair, NULL);
    case COGROUP:
        return ta_cogroup((ta_collection *[]){a, b}, 2, NULL, mix_sums, NULL);
    case SIDE:
        return ta_map_values(ta_with_side(a, b), NULL, map_record, step);
    default:
        return ta_flatten(ta_apply_values(
            prefix_of(step) < LONGEST_KEY ? ta_group_by_prefix(a, prefix_of(step)) : ta_group_by_key(a),
            build_pipeline, &(building){step, flow, groups}));
    }
}

static ta_status keep_item(const ta_record *record, void *got, ta_error *err)
{
    (void)err;
    push(got, item_in(record));
    return TA_OK;
}

ta_status check_random_pipeline(ta_flow *flow, uint64_t seed, uint64_t *hash, ta_error *err)
{
    node nodes[2 << DEPTH], *next = nodes;
    uint64_t state = seed;
    node *root = grow(&next, &state, 1 + (int)(seed % DEPTH), 0);
    list got = {0};
    ta_write(build(root, flow, (ta_collection *[DEPTH]){0}),
             TA_OPTIONS(ta_sink, .write = keep_item, .kind = TA_SINK_MEMORY), &got);
    const ta_status status = ta_flow_run(flow, err);
    for (size_t i = 0; i < got.count; i++)
        *hash = *hash * 31 + (uint64_t)got.items[i].value + (uint64_t)got.items[i].key[0];
    const list wanted = evaluate(root, (list[DEPTH]){0});
    bool same = sorted(got).count == wanted.count;
    for (size_t i = 0; i < got.count && same; i++)
        same = compare_items(&got.items[i], &wanted.items[i]) == 0;
    free(got.items);
    free(wanted.items);
    if (status == TA_OK && !same)
        return ta_fail(err, TA_ERR_CALLBACK,
                       "pipeline %llu gives %zu records, which differ from the reference's %zu",
                       (unsigned long long)seed, got.count, wanted.count);
    return status;
}

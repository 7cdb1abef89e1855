/* The first few values of each key. A partition keeps a sorted list of them, which it weeds as it grows. */
#include "base/memory.h"
#include "flow/plan.h"

enum { FIRST_WEEDING = 1024 };

typedef struct {
    size_t count;
    ta_value_order order;
} ranking;

typedef struct {
    const ranking *wanted;
    ta_batch records;
    size_t sorted; /* how many, from the first, the last weeding left */
} shortlist;

/* Whether `count` of its key's values come before place `at` of the sorted records. */
static bool is_too_late(const shortlist *list, size_t at, ta_bytes key)
{
    const size_t count = list->wanted->count;
    return count == 0 || (at >= count && ta_key_compare(list->records.records[at - count].key, key) == 0);
}

static ta_status weed(shortlist *list, ta_error *err)
{
    ta_batch kept = {.flow = list->records.flow, .type = list->records.type};
    ta_status status = ta_batch_sort_values(&list->records, list->wanted->order, err);
    for (size_t i = 0; i < list->records.count && status == TA_OK; i++)
        if (!is_too_late(list, i, list->records.records[i].key))
            status = ta_batch_add(&kept, &list->records.records[i], err);
    ta_batch_free(&list->records);
    list->records = kept;
    list->sorted = kept.count;
    return status;
}

static ta_status consider(const ta_record *record, void *state, ta_error *err)
{
    shortlist *list = state;
    size_t place = 0;
    for (size_t end = list->sorted; place < end;) {
        const size_t middle = place + (end - place) / 2;
        if (ta_record_compare(record, &list->records.records[middle], list->wanted->order) < 0)
            end = middle;
        else
            place = middle + 1;
    }
    if (is_too_late(list, place, record->key))
        return TA_OK;
    TA_TRY(ta_batch_add(&list->records, record, err));
    /* Objects may be large, so few of them wait. */
    const size_t least = list->records.type ? 2 : FIRST_WEEDING;
    return list->records.count >= TA_MAX_OF(2 * list->sorted, least) ? weed(list, err) : TA_OK;
}

static ta_status rank_partition(const ta_collection *collection, uint64_t partition, const ta_worker *worker,
                                ta_receiver receiver, ta_error *err)
{
    shortlist list = {collection->state, .records = ta_batch_for(collection)};
    ta_status status = ta_compute_input(collection, partition, worker, (ta_receiver){consider, &list}, err);
    if (status == TA_OK && list.records.count > list.sorted)
        status = weed(&list, err);
    if (status == TA_OK)
        status = ta_emit_all(ta_batch_records(&list.records), worker, receiver, err);
    ta_batch_free(&list.records);
    return status;
}

static ta_collection *top_of_each_partition(ta_collection *input, ranking wanted)
{
    static const ta_collection_ops ops = {"top", .compute = rank_partition};
    return ta_collection_new(ta_collection_flow(input), &input, 1, &ops, &wanted, sizeof wanted);
}

ta_collection *ta_top_by_key(ta_collection *input, size_t count, ta_compare_fn *fn, void *user)
{
    if (!fn)
        return ta_flow_fail(ta_collection_flow(input), TA_ERR_ARGUMENT, "ta_top_by_key: `fn` is NULL");
    const ranking wanted = {count, {fn, user}};
    ta_collection *parts = top_of_each_partition(input, wanted);
    if (!parts || parts->order.grouped)
        return parts;
    return ta_sort_shuffled(top_of_each_partition(ta_shuffle(parts, TA_WHOLE_KEY), wanted), TA_WHOLE_KEY);
}

#include "layer/zonal_rows.h"

#include "base/memory.h"

/*
 * Doubling leaves each smaller copy in malloc's heap. So a long table goes at once to a size that is mapped
 * on its own, where it grows with no copy, and costs only the pages that it reaches.
 */
static ta_status make_room_for_a_row(ta_row_set *set, ta_error *err)
{
    enum { LONG_TABLE = 1 << 14, MAPPED_BYTES = 40 << 20 };
    const size_t least = set->count < LONG_TABLE ? 0 : MAPPED_BYTES / sizeof *set->rows;
    if (set->has_amounts) {
        TA_TRY(ta_reserve(&set->amounts, &set->amount_capacity, set->count + 1, sizeof *set->amounts, err));
        set->amounts[set->count] = (ta_zonal_amounts){0};
    }
    return ta_reserve(&set->rows, &set->capacity, TA_MAX_OF(set->count + 1, least), sizeof *set->rows, err);
}

ta_status ta_row_set_find(ta_row_set *set, const ta_zonal_row *key, size_t *position, ta_error *err)
{
    const uint64_t rest =
        ((uint64_t)key->scene << 48) + ((uint64_t)key->band << 32) + (uint64_t)(int64_t)key->class_value;
    const uint64_t hash = ta_hash_word(ta_hash_word(0, rest), (uint64_t)key->zone);
    for (ta_hash_search search = ta_hash_find(&set->positions, hash); ta_hash_next(&search);) {
        const ta_zonal_row *row = &set->rows[search.item.position];
        if (row->zone == key->zone && row->class_value == key->class_value && row->scene == key->scene &&
            row->band == key->band) {
            *position = search.item.position;
            return TA_OK;
        }
    }
    TA_TRY(make_room_for_a_row(set, err));
    TA_TRY(ta_hash_add(&set->positions, hash, (ta_hash_item){.position = set->count}, err));
    set->rows[set->count] = (ta_zonal_row){key->zone, key->scene, key->band, .class_value = key->class_value};
    *position = set->count++;
    return TA_OK;
}

/* The smaller hash tables, which malloc may keep, add up to the last. qsort() takes less than that one. */
size_t ta_row_set_bytes(const ta_row_set *set, size_t count)
{
    const size_t each = sizeof(ta_zonal_row) + (set->has_amounts ? 2 * sizeof(ta_zonal_amounts) : 0);
    return ta_size_add(ta_size_mul(count, each), ta_size_mul(2, ta_hash_table_bytes(count)));
}

void ta_row_set_free(ta_row_set *set)
{
    free(set->rows);
    free(set->amounts);
    ta_hash_table_free(&set->positions);
    *set = (ta_row_set){.has_amounts = set->has_amounts};
}

static ta_weighted as_weighted(const ta_statistics *of, const ta_zonal_amounts *amounts)
{
    return (ta_weighted){amounts->weight, 0, amounts->weighted_sum, of->min, of->max, of->mean, of->stddev};
}

void ta_add_weighted(ta_zonal_row *row, ta_zonal_amounts *amounts, const ta_share *share)
{
    const ta_statistics a = row->statistics, b = share->row.statistics;
    const ta_weighted first = as_weighted(&a, amounts), second = as_weighted(&b, &share->amounts);
    const ta_weighted of = a.valid && b.valid ? ta_weighted_merge(first, second)
                           : a.valid          ? first
                           : b.valid          ? second
                                              : (ta_weighted){0, 0, 0, NAN, NAN, NAN, NAN};
    row->statistics = (ta_statistics){
        a.valid + b.valid, a.nodata + b.nodata, of.min, of.max, a.sum + (b.valid ? b.sum : 0), of.mean,
        of.stddev};
    row->area += share->row.area;
    *amounts = (ta_zonal_amounts){amounts->count + share->amounts.count,
                                  amounts->nodata + share->amounts.nodata, of.weight, of.sum};
}

static char *put(char *to, double value)
{
    return mempcpy(to, &value, sizeof value);
}

static const char *take(const char *from, void *value)
{
    memcpy(value, from, sizeof(uint64_t));
    return from + sizeof(uint64_t);
}

/* Otherwise they follow from the least value. */
static bool has_moments(const ta_shares_head *head, uint64_t valid)
{
    return head->is_weighted ? valid > 0 : valid > 1 && !head->by_class;
}

static char *pack_share(char *to, ta_shares_head *head, const ta_share *share)
{
    const char *start = to;
    const ta_statistics *of = &share->row.statistics;
    const uint64_t words[] = {(uint64_t)share->row.zone, of->nodata << 32 | of->valid};
    to = mempcpy(to, words, sizeof words);
    if (head->has_area || head->is_weighted)
        to = put(to, share->row.area);
    if (head->is_weighted)
        to = put(put(mempcpy(to, &share->amounts, sizeof share->amounts), share->squared_weight),
                 share->row.class_value);
    if (of->valid > 0)
        to = put(to, head->by_class ? share->row.class_value : of->min);
    if (has_moments(head, of->valid))
        to = put(put(put(put(to, of->max), of->sum), of->mean), of->stddev);
    if (head->has_values)
        to = mempcpy(to, &(uint64_t){share->value_count}, sizeof(uint64_t));
    head->row_bytes += (uint64_t)(to - start);
    return share->value_count ? mempcpy(to, share->values, share->value_count * sizeof *share->values) : to;
}

ta_status ta_flush_shares(ta_share_writer *writer, ta_error *err)
{
    const size_t size = writer->size;
    if (size == 0)
        return TA_OK;
    writer->size = 0;
    memcpy(writer->record, &writer->head, sizeof writer->head);
    return ta_emit(writer->task, (ta_bytes){0}, (ta_bytes){writer->record, size}, err);
}

ta_status ta_write_share(ta_share_writer *writer, const ta_share *share, ta_error *err)
{
    enum { RECORD_BYTES = 60 << 10 };
    const size_t at = TA_MAX_OF(writer->size, sizeof writer->head);
    const size_t room = at + sizeof *share + share->value_count * sizeof(ta_ranked);
    TA_TRY(ta_reserve(&writer->record, &writer->capacity, room, 1, err));
    writer->size = (size_t)(pack_share(writer->record + at, &writer->head, share) - writer->record);
    return writer->size >= RECORD_BYTES ? ta_flush_shares(writer, err) : TA_OK;
}

const char *ta_unpack_share(const char *from, const ta_shares_head *head, ta_share *share)
{
    *share = (ta_share){.row = {.scene = head->scene, .band = head->band}};
    ta_statistics *of = &share->row.statistics;
    uint64_t counts, value_count = 0;
    double least = NAN;
    from = take(take(from, &share->row.zone), &counts);
    const uint32_t valid = (uint32_t)counts;
    if (head->has_area || head->is_weighted)
        from = take(from, &share->row.area);
    if (head->is_weighted) {
        memcpy(&share->amounts, from, sizeof share->amounts);
        from = take(take(from + sizeof share->amounts, &share->squared_weight), &share->row.class_value);
    }
    if (valid > 0)
        from = take(from, &least);
    /* As for cells of one value. A sum is never -0. */
    *of = (ta_statistics){
        valid, counts >> 32, least, least, least * valid + 0.0, least + 0.0, isfinite(least) ? 0 : NAN};
    if (head->by_class)
        share->row.class_value = least;
    if (has_moments(head, valid))
        from = take(take(take(take(from, &of->max), &of->sum), &of->mean), &of->stddev);
    if (head->has_values)
        from = take(from, &value_count);
    share->values = (const void *)from;
    share->value_count = (size_t)value_count;
    return from + value_count * sizeof(ta_ranked);
}

/* Open addressing: an item is in the first slot, from the one that its tag names, that was free. */
#include "base/hash.h"

#include "base/memory.h"

enum { FIRST_SLOTS = 16, MOST_ITEMS = 1 << 30 /* a tag has 31 bits to name a slot with */ };

static size_t slots_for(size_t count)
{
    return 2 * count <= FIRST_SLOTS ? FIRST_SLOTS : (size_t)1 << (64 - __builtin_clzll(2 * count - 1));
}

size_t ta_hash_table_bytes(size_t count)
{
    return count > MOST_ITEMS ? SIZE_MAX : ta_size_mul(slots_for(count), sizeof(ta_hash_slot));
}

static void place(ta_hash_table *table, ta_hash_slot slot)
{
    const size_t mask = table->slot_count - 1;
    size_t at = slot.tag & mask;
    while (table->slots[at].tag)
        at = (at + 1) & mask;
    table->slots[at] = slot;
    table->count++;
}

static ta_status grow(ta_hash_table *table, ta_error *err)
{
    if (table->count >= MOST_ITEMS)
        return TA_FAIL(err, TA_ERR_LIMIT, "a table has at most %d entries", MOST_ITEMS);
    ta_hash_table larger = {.slot_count = slots_for(table->count + 1)};
    if (!(larger.slots = ta_alloc_zeroed(larger.slot_count, sizeof *larger.slots, err)))
        return TA_ERR_MEMORY;
    for (size_t i = 0; i < table->slot_count; i++)
        if (table->slots[i].tag)
            place(&larger, table->slots[i]);
    free(table->slots);
    *table = larger;
    return TA_OK;
}

ta_status ta_hash_add(ta_hash_table *table, uint64_t hash, ta_hash_item item, ta_error *err)
{
    if (2 * table->count >= table->slot_count)
        TA_TRY(grow(table, err));
    place(table, (ta_hash_slot){ta_hash_tag(hash), item});
    return TA_OK;
}

/* Moves later items back into the gap, so that no search stops short of them. */
static void free_slot(ta_hash_table *table, size_t gap)
{
    const size_t mask = table->slot_count - 1;
    for (size_t at = (gap + 1) & mask; table->slots[at].tag; at = (at + 1) & mask) {
        const size_t from_home = (at - table->slots[at].tag) & mask, from_gap = (at - gap) & mask;
        if (from_home >= from_gap) {
            table->slots[gap] = table->slots[at];
            gap = at;
        }
    }
    table->slots[gap] = (ta_hash_slot){0};
    table->count--;
}

void ta_hash_remove(ta_hash_table *table, uint64_t hash, ta_hash_item item)
{
    for (ta_hash_search search = ta_hash_find(table, hash); ta_hash_next(&search);) {
        if (search.item.position == item.position) {
            free_slot(table, (search.next - 1) & (table->slot_count - 1));
            return;
        }
    }
}

void ta_hash_table_free(ta_hash_table *table)
{
    free(table->slots);
    *table = (ta_hash_table){0};
}

/* One hash, for shuffles, tables and fingerprints, and one hash table. Both halves of a hash are well mixed.
 */
#ifndef TA_BASE_HASH_H
#define TA_BASE_HASH_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <tilealg/status.h>

static inline uint64_t ta_hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 32;
}

static inline uint64_t ta_hash(uint64_t hash, const void *bytes, size_t size)
{
    const uint8_t *next = bytes;
    size_t left = size;
    uint64_t word;
    hash += left * UINT64_C(0xd6e8feb86659fd93);
    for (; left > sizeof word; left -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = ta_hash_word(hash, word);
    }
    /* Reads that overlap cover the last bytes with no loop. */
    uint32_t low = 0, high = 0;
    if (left >= sizeof low) {
        memcpy(&low, next, sizeof low);
        memcpy(&high, next + left - sizeof high, sizeof high);
    } else if (left > 0) {
        low = next[0] | (uint32_t)next[left / 2] << 8 | (uint32_t)next[left - 1] << 16;
    }
    return ta_hash_word(hash, (uint64_t)high << 32 | low);
}

static inline uint64_t ta_hash_text(uint64_t hash, const char *text)
{
    return ta_hash(hash, text, strlen(text));
}

/* What a table finds: an object of the caller's, or its position in the caller's array. */
typedef union {
    void *pointer;
    uintptr_t position;
} ta_hash_item;

typedef struct __attribute__((packed, aligned(4))) {
    uint32_t tag; /* from the hash; 0 in a free slot */
    ta_hash_item item;
} ta_hash_slot;

/* It owns no items and knows no keys: the caller compares those. Start it zeroed. It has no lock. */
typedef struct {
    ta_hash_slot *slots; /* a power of two, at most half of them in use */
    size_t slot_count, count;
} ta_hash_table;

/*
 * A walk over the items that may have one hash. Any change to the table ends it.
 *
 *     for (ta_hash_search search = ta_hash_find(table, hash); ta_hash_next(&search);)
 *         if (has_key(search.item.pointer, key)) ...
 */
typedef struct {
    const ta_hash_table *table;
    uint32_t tag;
    size_t next;
    ta_hash_item item;
} ta_hash_search;

static inline uint32_t ta_hash_tag(uint64_t hash)
{
    return (uint32_t)hash | UINT32_C(1) << 31;
}

static inline ta_hash_search ta_hash_find(const ta_hash_table *table, uint64_t hash)
{
    return (ta_hash_search){table, ta_hash_tag(hash), .next = ta_hash_tag(hash)};
}

static inline bool ta_hash_next(ta_hash_search *search)
{
    const ta_hash_table *table = search->table;
    while (table->slots) {
        const ta_hash_slot *slot = &table->slots[search->next++ & (table->slot_count - 1)];
        if (slot->tag == search->tag) {
            search->item = slot->item;
            return true;
        }
        if (slot->tag == 0)
            break;
    }
    return false;
}

/* Doesn't look for an equal item. A failure leaves the table as it was. */
ta_status ta_hash_add(ta_hash_table *table, uint64_t hash, ta_hash_item item, ta_error *err);
/* Of an item that was added with this hash. Any other changes nothing. */
void ta_hash_remove(ta_hash_table *table, uint64_t hash, ta_hash_item item);
/* Leaves an empty table. */
void ta_hash_table_free(ta_hash_table *table);

/* What a table takes once it has held `count` items. It takes half as much again while it grows to that. */
size_t ta_hash_table_bytes(size_t count);

#endif

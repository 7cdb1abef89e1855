/* One hash, for shuffles, hash tables and fingerprints. Both its halves are well mixed. */
#ifndef TA_FLOW_HASH_H
#define TA_FLOW_HASH_H

#include <string.h>

#include <tilealg/flow.h>

static inline uint64_t ta_hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 32;
}

static inline uint64_t ta_hash(uint64_t hash, ta_bytes bytes)
{
    const uint8_t *next = bytes.data;
    size_t left = bytes.size;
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
    return ta_hash(hash, (ta_bytes){text, strlen(text)});
}

#endif

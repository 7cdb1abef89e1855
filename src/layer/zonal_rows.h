/* The rows of zonal tables: finding one by its key, and carrying a tile's share of it to the sink. */
#ifndef TA_LAYER_ZONAL_ROWS_H
#define TA_LAYER_ZONAL_ROWS_H

#include <tilealg/zonal.h>

#include "algebra/ranks.h"
#include "base/hash.h"

/* Rows in the order of their arrival, found by zone, scene, band and class. Start it zeroed. */
typedef struct {
    ta_zonal_row *rows;
    size_t count, capacity;
    ta_hash_table positions;
} ta_row_set;

/* The position of the row that is like `key` in those four. A new one has zero statistics. */
ta_status ta_row_set_find(ta_row_set *set, const ta_zonal_row *key, size_t *position, ta_error *err);
/* The most that a set of `count` rows takes, while it grows or is sorted. */
size_t ta_row_set_bytes(size_t count);
/* Leaves an empty set. */
void ta_row_set_free(ta_row_set *set);

/*
 * A record is this head, and then shares of rows. They are packed, since scattered zones give a share for
 * every cell. Each has what the head says and its counts call for, in multiples of 8 bytes.
 */
typedef struct {
    uint64_t row_bytes; /* of all the shares that the task has packed so far, ranked values apart */
    int scene, band;
    bool by_class, has_area, has_values;
} ta_shares_head;

typedef struct {
    ta_zonal_row row;
    const ta_ranked *values; /* with `has_values`: the distinct ones, and their counts */
    size_t value_count;
} ta_share;

/* The most that a share takes before its values. */
enum { TA_SHARE_BYTES = sizeof(ta_zonal_row) };

/* These return where the next share goes. The counts of one are below 2^32. */
char *ta_pack_share(char *to, ta_shares_head *head, const ta_share *share);
/* The share's values stay in the record. */
const char *ta_unpack_share(const char *from, const ta_shares_head *head, ta_share *share);

#endif

/* The rows of zonal tables: finding one by its key, and carrying a tile's share of it to the sink. */
#ifndef TA_LAYER_ZONAL_ROWS_H
#define TA_LAYER_ZONAL_ROWS_H

#include <tilealg/dataflow.h>
#include <tilealg/zonal.h>

#include "algebra/ranks.h"
#include "algebra/weighted.h"
#include "base/hash.h"

/* Rows in the order of their arrival, found by zone, scene, band and class. Start it zeroed. */
typedef struct {
    ta_zonal_row *rows;
    size_t count, capacity;
    ta_hash_table positions;
    bool has_amounts;
    ta_zonal_amounts *amounts; /* of each row */
    size_t amount_capacity;
} ta_row_set;

/* The position of the row that is like `key` in those four. A new one has zero statistics. */
ta_status ta_row_set_find(ta_row_set *set, const ta_zonal_row *key, size_t *position, ta_error *err);
/* The most that a set of `count` rows takes, while it grows or is sorted. */
size_t ta_row_set_bytes(const ta_row_set *set, size_t count);
/* Leaves an empty set. */
void ta_row_set_free(ta_row_set *set);

/*
 * A record is this head, and then shares of rows. They are packed, since scattered zones give a share for
 * every cell. Each has what the head says and its counts call for, in multiples of 8 bytes.
 */
typedef struct {
    uint64_t row_bytes; /* of all the shares that the task has packed so far, ranked values apart */
    int scene, band;
    bool by_class, has_area, has_values, is_weighted;
    bool ends_rows;    /* the shares only say that their rows will get no more */
    bool areas_differ; /* within some zone: see ta_areas_differ() */
} ta_shares_head;

typedef struct {
    ta_zonal_row row;
    const ta_ranked *values; /* with `has_values`: the distinct ones, and their counts */
    size_t value_count;
    ta_zonal_amounts amounts; /* these two with `is_weighted` */
    double squared_weight;
} ta_share;

/* For a weighted row, which starts zeroed. */
void ta_add_weighted(ta_zonal_row *row, ta_zonal_amounts *amounts, const ta_share *share);

/* The range of the areas of a zone's cells starts as zeros. */
static inline void ta_note_area(double area, double *least, double *most)
{
    *least = area > 0 && (area < *least || *least == 0) ? area : *least;
    *most = area > *most ? area : *most;
}

/* By enough to matter to a mean. */
static inline bool ta_areas_differ(double a, double b)
{
    return a > 0 && b > 0 && (a > 1.1 * b || b > 1.1 * a);
}

/* Start it with its task and head, and free `record`. Flush it before the head's scene or band changes. */
typedef struct {
    ta_task *task;
    ta_shares_head head;
    char *record;
    size_t size, capacity;
} ta_share_writer;

/* The counts of a share are below 2^32. */
ta_status ta_write_share(ta_share_writer *writer, const ta_share *share, ta_error *err);
ta_status ta_flush_shares(ta_share_writer *writer, ta_error *err);

/* Returns where the next share is. The values stay in the record. */
const char *ta_unpack_share(const char *from, const ta_shares_head *head, ta_share *share);

#endif

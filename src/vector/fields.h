/* Attributes while they are read, when neither their names nor their types are known yet. */
#ifndef TA_VECTOR_FIELDS_H
#define TA_VECTOR_FIELDS_H

#include "base/hash.h"
#include "base/memory.h"
#include "vector/features.h"

/* Start it zeroed. */
typedef struct {
    const char *const *wanted; /* as in ta_features_options */
    struct ta_column *columns;
    size_t count, capacity, kept_count;
    ta_hash_table by_name;
    ta_arena texts;
    size_t bytes;
} ta_columns;

/* Rows come in order. A later value for a row replaces an earlier one. */
ta_status ta_columns_set(ta_columns *columns, const char *name, size_t row, ta_field_value value,
                         ta_error *err);
/* Takes back the values of the last row. */
void ta_columns_forget(ta_columns *columns, size_t row);
/* Sets the fields of `info`, whose count is set. Each gets the narrowest type that holds all its values. */
ta_status ta_columns_finish(ta_columns *columns, ta_flow *flow, ta_features_info *info, ta_error *err);
void ta_columns_free(ta_columns *columns);

#endif

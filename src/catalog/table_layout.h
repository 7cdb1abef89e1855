/* Which column of a table of scenes says what, and reading its cells. */
#ifndef TA_CATALOG_TABLE_LAYOUT_H
#define TA_CATALOG_TABLE_LAYOUT_H

#include "catalog/table.h"

typedef struct {
    const char *name;
    int column;
    int traits[TA_TRAITS]; /* an asset's columns */
    bool is_optional;      /* an empty cell is then a scene without it */
} ta_named_column;

/* A column is -1 where there is none. */
typedef struct {
    ta_flow *flow;
    ta_scene_table table;
    const char *shown; /* its name, for messages */
    /* It has `pass` or `declared`. In other tables a column such as `time` or `grid` may mean anything. */
    bool is_full;
    const char *words; /* all formulas, the table's own too */
    int fields[TA_FIELDS], traits[TA_TRAITS];
    ta_named_column *assets, *numbers, *definitions;
    int asset_count, number_count, definition_count;
    bool *taken;
} ta_table_layout;

/* Fills in all but the first three. False after failing the flow. */
bool ta_find_table_layout(ta_table_layout *layout);

/* "" for column -1. */
const char *ta_table_cell(const ta_table_layout *layout, int row, int column);
/* NULL where the cell is missing. */
const char *ta_table_text(const ta_table_layout *layout, int row, int column);
/* NaN where the cell is missing. */
ta_status ta_table_number(const ta_table_layout *layout, int row, int column, double *out, ta_error *err);
/* As people count it. The header is row -1. */
int ta_table_row_number(const ta_table_layout *layout, int row);
/* "NAME, row N, column HEADING: "CELL" <problem>" */
ta_status ta_refuse_cell(const ta_table_layout *layout, int row, int column, const char *problem,
                         ta_error *err);
/* What a path in a cell names. From a remote table that is always a URL. NULL after failing the flow. */
const char *ta_table_locate(const ta_table_layout *layout, const char *cell);

#endif

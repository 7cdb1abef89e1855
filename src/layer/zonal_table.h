/* The sink of zonal tables, which merges shares of rows in order, within the memory limit. */
#ifndef TA_LAYER_ZONAL_TABLE_H
#define TA_LAYER_ZONAL_TABLE_H

#include "base/memory.h"
#include "layer/zonal_rows.h"

typedef struct ta_table_builder {
    ta_zonal_table table;
    ta_flow *flow;
    ta_zonal_options options;
    bool unsigned_zones;
    bool has_even_areas; /* shares then have none, and each cell has `cell_area` */
    double cell_area;
    size_t shape_count; /* zones that get rows for all scenes and bands, whatever cells they have */
    int band_count;
    const ta_layer_plan **plans; /* of each pass */
    size_t pass_count, pass_capacity, passes_done;
    size_t plan_bytes; /* the most that a pass plans for its tiles and blocks */
    size_t threads;
    ta_statistics *band_totals; /* optional */

    ta_row_set set;
    size_t tile_row_bytes; /* the most that the shares of one tile have taken */
    bool areas_differ;

    /* For percentiles and modes */
    struct ta_table_builder *sizes; /* the zones' own table, which says when a row has had all its cells */
    struct ta_held_values *held;    /* for each row */
    size_t held_count, held_capacity, held_bytes;
    ta_arena percentiles;
} ta_table_builder;

static inline bool ta_table_keeps_values(const ta_table_builder *builder)
{
    return builder->options.percent_count > 0 || builder->options.mode;
}

/* The flow owns it. NULL after failing the flow. */
ta_table_builder *ta_table_builder_new(ta_flow *flow);
/* Has it take the shares of one more pass. The last pass completes the table. */
void ta_table_add_pass(ta_table_builder *builder, ta_collection *shares, const ta_layer_plan *plan);
/* What a plan should set aside for the rows that the shapes are sure to have. */
size_t ta_table_reserved_bytes(const ta_table_builder *builder);
/* Fails if that and the shapes pass the limit. */
ta_status ta_table_check_room(const ta_table_builder *builder, size_t shape_bytes, ta_error *err);

#endif

/* Zonal tables, and a whole layer's statistics as the table of one zone. */
#include "layer/zonal.h"

#include <string.h>

#include <tilealg/composite.h>

#include "base/memory.h"
#include "base/text.h"

/* Percentiles take this many bands of scenes in one pass, so that what they hold doesn't grow with the
 * scenes. */
enum { BANDS_AT_ONCE = 4 };

/* The values of a row whose zone has tiles yet to come. */
typedef struct {
    ta_ranked *items;
    size_t count, capacity;
    size_t charged;   /* bytes: what it has touched, which compacting doesn't give back */
    size_t compacted; /* the count when equal values were last made one */
} held_values;

typedef struct table_builder {
    ta_flow *flow;
    ta_zonal_options options;
    ta_ground ground;
    bool unsigned_zones;
    int passes_left;
    ta_row_set set;
    size_t plan_bytes; /* the most that a pass plans for its tiles and blocks */
    size_t threads;
    size_t tile_row_bytes; /* the most that the shares of one tile have taken */

    /* For percentiles */
    struct table_builder *sizes; /* the zones' own table, which says when a row has had all its cells */
    held_values *held;           /* for each row */
    size_t held_count, held_capacity, held_bytes;
    ta_arena percentiles;

    ta_zonal_table table;
    ta_statistics *band_totals; /* optional */
} table_builder;

static void free_builder(void *user)
{
    table_builder *builder = user;
    for (size_t i = 0; i < builder->held_count; i++)
        free(builder->held[i].items);
    free(builder->held);
    ta_arena_free(&builder->percentiles);
    ta_row_set_free(&builder->set);
}

static bool areas_vary(const table_builder *builder)
{
    return builder->ground.crs.geographic || builder->ground.to_latitudes;
}

/* What the limit leaves for the table, beside the tiles in work and the shares that wait for the sink. */
static size_t room_for_table(const table_builder *builder)
{
    /* Each thread has the shares of two tiles at most, and malloc keeps only so much for it afterwards. */
    enum { MOST_KEPT_BY_MALLOC = 16 << 20, SMALL_TABLE = 4 << 20 };
    const size_t shares = builder->tile_row_bytes, limit = ta_flow_memory(builder->flow);
    const size_t waiting =
        ta_size_add(shares, ta_size_mul(builder->threads, TA_MIN_OF(2 * shares, MOST_KEPT_BY_MALLOC)));
    const size_t left = limit - TA_MIN_OF(ta_size_add(builder->plan_bytes, waiting), limit);
    /* A plan may take the whole limit. A small table then counts as the program's own. */
    return TA_MAX_OF(left, TA_MIN_OF(limit, SMALL_TABLE));
}

/* Before adding a row, or allocating `more` bytes. */
static ta_status check_memory(const table_builder *builder, size_t more, ta_error *err)
{
    enum { ALLOCATION_BYTES = 64 }; /* beyond what is asked for, of a row's values and its percentiles */
    const size_t percents = (size_t)builder->options.percent_count, count = builder->set.count + 1;
    const size_t for_percentiles =
        percents ? count * (sizeof(held_values) + ALLOCATION_BYTES + percents * sizeof(double)) : 0;
    const size_t sizes = builder->sizes ? builder->sizes->set.count * sizeof(ta_zonal_row) : 0;
    const size_t rows = ta_size_add(ta_row_set_bytes(count), for_percentiles + sizes),
                 room = room_for_table(builder);
    if (ta_size_add(rows, builder->held_bytes + more) <= room)
        return TA_OK;
    const ta_short_text limit = ta_bytes_text(ta_flow_memory(builder->flow));
    if (rows > room / 2)
        return TA_FAIL(err, TA_ERR_LIMIT,
                       "the table's rows pass the memory limit of %s, which has room for %zu beside the "
                       "tiles in work: raise it, or take fewer zones or scenes",
                       limit.text, builder->set.count);
    return TA_FAIL(err, TA_ERR_LIMIT,
                   "exact percentiles hold each zone's distinct values, and those pass the memory limit of "
                   "%s: raise it, or round the values",
                   limit.text);
}

static ta_status compact(const table_builder *builder, held_values *held, ta_error *err)
{
    if (held->count == held->compacted)
        return TA_OK;
    TA_TRY(check_memory(builder, held->count * sizeof(ta_ranked), err));
    ta_ranked *spare = ta_alloc(held->count, sizeof *spare, err);
    if (!spare)
        return TA_ERR_MEMORY;
    held->compacted = held->count = ta_compact_ranked(held->items, spare, held->count);
    free(spare);
    return TA_OK;
}

static ta_status hold(table_builder *builder, held_values *held, const ta_ranked *items, size_t count,
                      ta_error *err)
{
    if (count == 0)
        return TA_OK;
    TA_TRY(check_memory(builder, count * sizeof *items, err));
    TA_TRY(ta_reserve(&held->items, &held->capacity, held->count + count, sizeof *items, err));
    memcpy(held->items + held->count, items, count * sizeof *items);
    held->compacted = held->count ? held->compacted : count;
    held->count += count;
    /* Room beyond the next page is not touched yet. */
    enum { PAGE = 4096 };
    const size_t touched = TA_MIN_OF(held->capacity * sizeof *items, held->count * sizeof *items + PAGE);
    if (touched > held->charged) {
        builder->held_bytes += touched - held->charged;
        held->charged = touched;
    }
    return held->count >= 3 * held->compacted ? compact(builder, held, err) : TA_OK;
}

static ta_status find_percentiles(table_builder *builder, ta_zonal_row *row, held_values *held, ta_error *err)
{
    double *percentiles = TA_ARENA_NEW(&builder->percentiles, double, builder->options.percent_count, err);
    if (!percentiles)
        return TA_ERR_MEMORY;
    TA_TRY(compact(builder, held, err));
    for (int i = 0; i < builder->options.percent_count; i++)
        percentiles[i] =
            ta_quantile_of_ranked(held->items, row->statistics.valid, builder->options.percents[i] / 100);
    row->percentiles = percentiles;
    builder->held_bytes -= held->charged;
    free(held->items);
    *held = (held_values){0};
    return TA_OK;
}

static int compare_rows(const void *first, const void *second)
{
    const ta_zonal_row *a = first, *b = second;
    if (a->zone != b->zone)
        return a->zone < b->zone ? -1 : 1;
    if (a->scene != b->scene || a->band != b->band)
        return a->scene != b->scene ? a->scene - b->scene : a->band - b->band;
    return (a->class_value > b->class_value) - (a->class_value < b->class_value);
}

static int compare_unsigned_rows(const void *first, const void *second)
{
    const ta_zonal_row *a = first, *b = second;
    return (a->zone < 0) == (b->zone < 0) ? compare_rows(a, b) : a->zone < 0 ? 1 : -1;
}

static bool has_all_cells(const table_builder *builder, const ta_zonal_row *row)
{
    const ta_zonal_table *sizes = builder->sizes ? &builder->sizes->table : NULL;
    const ta_zonal_row *whole =
        sizes && sizes->count
            ? bsearch(&(ta_zonal_row){.zone = row->zone}, sizes->rows, sizes->count, sizeof *row,
                      builder->unsigned_zones ? compare_unsigned_rows : compare_rows)
            : NULL;
    return whole && whole->statistics.valid == row->statistics.valid + row->statistics.nodata;
}

static ta_status merge_share(table_builder *builder, const ta_share *share, ta_error *err)
{
    size_t at;
    TA_TRY(check_memory(builder, 0, err));
    TA_TRY(ta_row_set_find(&builder->set, &share->row, &at, err));
    ta_zonal_row *row = &builder->set.rows[at];
    row->statistics = ta_statistics_merge(row->statistics, share->row.statistics);
    row->area += share->row.area;
    if (builder->options.percent_count == 0)
        return TA_OK;
    TA_TRY(ta_reserve(&builder->held, &builder->held_capacity, at + 1, sizeof *builder->held, err));
    if (at == builder->held_count)
        builder->held[builder->held_count++] = (held_values){0};
    TA_TRY(hold(builder, &builder->held[at], share->values, share->value_count, err));
    return has_all_cells(builder, row) ? find_percentiles(builder, row, &builder->held[at], err) : TA_OK;
}

static ta_status merge_record(const ta_record *record, void *user, ta_error *err)
{
    table_builder *builder = user;
    const ta_shares_head *head = record->value.data;
    const char *end = (const char *)record->value.data + record->value.size;
    builder->tile_row_bytes = TA_MAX_OF(builder->tile_row_bytes, (size_t)head->row_bytes);
    for (const char *next = (const char *)(head + 1); next < end;) {
        ta_share share;
        next = ta_unpack_share(next, head, &share);
        TA_TRY(merge_share(builder, &share, err));
    }
    return TA_OK;
}

static ta_status end_pass(void *user, ta_error *err)
{
    table_builder *builder = user;
    ta_zonal_row *rows = builder->set.rows;
    const size_t count = builder->set.count;
    for (size_t i = 0; i < builder->held_count; i++)
        if (!rows[i].percentiles)
            TA_TRY(find_percentiles(builder, &rows[i], &builder->held[i], err));
    if (--builder->passes_left > 0 || count == 0)
        return TA_OK;
    ta_hash_table_free(&builder->set.positions);
    qsort(rows, count, sizeof *rows, builder->unsigned_zones ? compare_unsigned_rows : compare_rows);
    for (ta_zonal_row *row = rows; row < rows + count; row++) {
        if (!areas_vary(builder))
            row->area = (double)row->statistics.valid * ta_ground_area(&builder->ground, 0);
        if (builder->band_totals)
            builder->band_totals[row->band] =
                ta_statistics_merge(builder->band_totals[row->band], row->statistics);
    }
    builder->table = (ta_zonal_table){rows, count};
    return TA_OK;
}

/* Building */

static table_builder *new_builder(ta_flow *flow, const ta_layer *zones)
{
    const table_builder empty = {flow, .unsigned_zones = zones && zones->bands->type.storage == TA_UINT64};
    table_builder *builder = ta_flow_copy(flow, &empty, 1, sizeof empty);
    return builder && ta_flow_own(flow, builder, free_builder) ? builder : NULL;
}

static void add_pass(table_builder *builder, ta_layer *values, ta_layer *zones, int first_scene)
{
    const ta_zonal_survey wish = {values,
                                  zones,
                                  first_scene,
                                  builder->options.by_class,
                                  builder->options.percent_count > 0,
                                  areas_vary(builder) ? &builder->ground : NULL};
    ta_zonal_survey *survey = values ? ta_flow_copy(builder->flow, &wish, 1, sizeof wish) : NULL;
    if (!survey)
        return;
    builder->passes_left++;
    /* The values behind percentiles are too many to replay to a cluster's later tasks. */
    const ta_sink_kind kind = survey->keeps_values ? TA_SINK_OUTPUT : TA_SINK_MEMORY;
    const int size = values->tile_size;
    const size_t cells =
        (size_t)TA_MIN_OF(size, values->grid.cols) * (size_t)TA_MIN_OF(size, values->grid.rows);
    ta_layer *visited = zones ? zones : values;
    ta_collection *shares = ta_layer_traverse(
        visited, &(ta_traversal){size, .task_bytes = ta_zonal_task_bytes(survey, cells),
                                 .visit = ta_zonal_visit, .user = survey, .also_read = zones ? values : NULL,
                                 .sink_grows = zones || survey->by_class || survey->keeps_values});
    if (!shares)
        return;
    builder->plan_bytes = TA_MAX_OF(builder->plan_bytes, visited->plan->memory);
    builder->threads = TA_MAX_OF(builder->threads, (size_t)visited->plan->threads);
    ta_write(shares, TA_OPTIONS(ta_sink, .write = merge_record, .commit = end_pass, .kind = kind), builder);
}

static void add_percentile_passes(table_builder *builder, ta_layer *values, ta_layer *zones)
{
    if (zones && (builder->sizes = new_builder(builder->flow, zones)))
        add_pass(builder->sizes, zones, zones, 0);
    const int at_once = TA_MAX_OF(1, BANDS_AT_ONCE / values->band_count);
    for (int first = 0; first < values->scene_count; first += at_once) {
        int scenes[BANDS_AT_ONCE], count = 0;
        for (; count < at_once && first + count < values->scene_count; count++)
            scenes[count] = first + count;
        add_pass(builder, ta_layer_select_scenes(values, scenes, count), zones, first);
    }
}

static ta_status check_call(const ta_layer *values, const ta_layer *zones, const ta_zonal_options *options,
                            ta_error *err)
{
    if (zones && (zones->band_count != 1 || zones->scene_count != 1))
        return TA_FAIL(err, TA_ERR_MISMATCH,
                       "zones are one band of one scene, and %s has %d bands and %d scenes",
                       ta_layer_origin(zones), zones->band_count, zones->scene_count);
    if (zones && !ta_grid_equal(&values->grid, &zones->grid))
        return TA_FAIL(err, TA_ERR_MISMATCH, "the values have %s, and the zones %s: regrid one of them",
                       ta_grid_describe(&values->grid).text, ta_grid_describe(&zones->grid).text);
    if (options->percent_count < 0 ||
        (options->percent_count > 0 && (!options->percents || options->by_class)))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "percentiles need a list of percents, and don't go with classes");
    for (int i = 0; i < options->percent_count; i++)
        if (!(options->percents[i] >= 0 && options->percents[i] <= 100))
            return TA_FAIL(err, TA_ERR_ARGUMENT, "a percentile is from 0 to 100, not %g",
                           options->percents[i]);
    return TA_OK;
}

const ta_zonal_table *ta_layer_zonal(ta_layer *values, ta_layer *zones, const ta_zonal_options *options)
{
    ta_flow *flow = ta_layers_flow((ta_layer *[]){values, zones}, zones ? 2 : 1);
    table_builder *builder = flow ? new_builder(flow, zones) : NULL;
    ta_error err;
    if (!builder ||
        !ta_flow_accept(flow, TA_READ_SIZED(ta_zonal_options, &builder->options, options, &err), &err) ||
        !ta_flow_accept(flow, check_call(values, zones, &builder->options, &err), &err) ||
        !ta_flow_accept(flow, ta_ground_of(&values->grid, &builder->ground, &err), &err) ||
        !ta_find_distortion(values, TA_TRUE_AREAS, &builder->ground))
        return NULL;
    if (builder->options.percent_count == 0)
        add_pass(builder, values, zones, 0);
    else if ((builder->options.percents = ta_flow_copy(
                  flow, builder->options.percents, (size_t)builder->options.percent_count, sizeof(double))))
        add_percentile_passes(builder, values, zones);
    return ta_flow_ok(flow) ? &builder->table : NULL;
}

const ta_statistics *ta_layer_statistics(ta_layer *layer)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    table_builder *builder = flow ? new_builder(flow, NULL) : NULL;
    if (!builder ||
        !(builder->band_totals = ta_flow_alloc(flow, (size_t)layer->band_count, sizeof(ta_statistics))))
        return NULL;
    add_pass(builder, layer, NULL, 0);
    return ta_flow_ok(flow) ? builder->band_totals : NULL;
}

#include "layer/zonal_table.h"

#include <string.h>

#include "base/text.h"
#include "layer/layer.h"

/* The values of a row whose zone has tiles yet to come. */
typedef struct ta_held_values {
    ta_ranked *items;
    size_t count, capacity;
    size_t charged;   /* bytes: what it has touched, which compacting doesn't give back */
    size_t compacted; /* the count when equal values were last made one */
    double squared_weight;
} held_values;

static void free_builder(void *user)
{
    ta_table_builder *builder = user;
    for (size_t i = 0; i < builder->held_count; i++)
        free(builder->held[i].items);
    free(builder->held);
    free((void *)builder->plans);
    ta_arena_free(&builder->percentiles);
    ta_row_set_free(&builder->set);
}

/* What the limit leaves for the table, beside the tiles in work and the shares that wait for the sink. */
static size_t room_for_table(const ta_table_builder *builder)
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

static size_t bytes_of_rows(const ta_table_builder *builder, size_t count)
{
    enum { ALLOCATION_BYTES = 64 }; /* beyond what is asked for, of a row's values and its percentiles */
    const size_t numbers = (size_t)builder->options.percent_count + (builder->options.mode ? 2 : 0);
    const size_t for_percentiles =
        numbers ? ta_size_mul(count, sizeof(held_values) + ALLOCATION_BYTES + numbers * sizeof(double)) : 0;
    const size_t sizes = builder->sizes ? builder->sizes->set.count * sizeof(ta_zonal_row) : 0;
    return ta_size_add(ta_row_set_bytes(&builder->set, count), ta_size_add(for_percentiles, sizes));
}

static size_t count_sure_rows(const ta_table_builder *builder)
{
    const size_t each = (size_t)builder->table.scene_count * (size_t)builder->band_count;
    return TA_MIN_OF(ta_size_mul(builder->shape_count, each), SIZE_MAX >> 12);
}

/* A quarter more, for the shares and values that wait. */
size_t ta_table_reserved_bytes(const ta_table_builder *builder)
{
    return builder->shape_count ? bytes_of_rows(builder, count_sure_rows(builder)) / 4 * 5 : 0;
}

ta_status ta_table_check_room(const ta_table_builder *builder, size_t shape_bytes, ta_error *err)
{
    const size_t count = count_sure_rows(builder), bytes = ta_table_reserved_bytes(builder);
    if (bytes <= ta_flow_memory(builder->flow) - TA_MIN_OF(shape_bytes, ta_flow_memory(builder->flow)))
        return TA_OK;
    return TA_FAIL(err, TA_ERR_LIMIT,
                   "the table's %zu rows take %s, and with the polygons that passes "
                   "the memory limit of %s: raise it, or take fewer zones or scenes",
                   count, ta_bytes_text(bytes).text, ta_bytes_text(ta_flow_memory(builder->flow)).text);
}

/* Before adding a row, or allocating `more` bytes. */
static ta_status check_memory(const ta_table_builder *builder, size_t more, ta_error *err)
{
    const size_t rows = bytes_of_rows(builder, builder->set.count + 1), room = room_for_table(builder);
    if (ta_size_add(rows, builder->held_bytes + more) <= room)
        return TA_OK;
    const ta_short_text limit = ta_bytes_text(ta_flow_memory(builder->flow));
    if (rows > room / 2)
        return TA_FAIL(err, TA_ERR_LIMIT,
                       "the table's rows pass the memory limit of %s, which has room for %zu beside the "
                       "tiles in work: raise it, or take fewer zones or scenes",
                       limit.text, builder->set.count);
    return TA_FAIL(
        err, TA_ERR_LIMIT,
        "exact percentiles and modes hold each zone's distinct values, and those pass the memory limit of "
        "%s: raise it, or round the values",
        limit.text);
}

static ta_status compact(const ta_table_builder *builder, held_values *held, ta_error *err)
{
    if (held->count == held->compacted)
        return TA_OK;
    TA_TRY(check_memory(builder, held->count * sizeof(ta_ranked), err));
    ta_ranked *spare = ta_alloc(held->count, sizeof *spare, err);
    if (!spare)
        return TA_ERR_MEMORY;
    held->compacted = held->count =
        (builder->set.has_amounts ? ta_compact_weighted : ta_compact_ranked)(held->items, spare, held->count);
    free(spare);
    return TA_OK;
}

static ta_status hold(ta_table_builder *builder, held_values *held, const ta_ranked *items, size_t count,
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

/* The mode follows them. */
static ta_status find_percentiles(ta_table_builder *builder, size_t at, ta_error *err)
{
    ta_zonal_row *row = &builder->set.rows[at];
    held_values *held = &builder->held[at];
    const int count = builder->options.percent_count;
    double *percentiles = TA_ARENA_NEW(&builder->percentiles, double, count + builder->options.mode, err);
    if (!percentiles)
        return TA_ERR_MEMORY;
    TA_TRY(compact(builder, held, err));
    for (int i = 0; i < count; i++) {
        const double fraction = builder->options.percents[i] / 100;
        percentiles[i] =
            builder->set.has_amounts
                ? ta_quantile_of_weighted(held->items, held->count, builder->set.amounts[at].weight,
                                          held->squared_weight, fraction)
                : ta_quantile_of_ranked(held->items, row->statistics.valid, fraction);
    }
    if (builder->options.mode)
        percentiles[count] = ta_mode_of_ranked(held->items, held->count, builder->set.has_amounts);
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

static bool has_all_cells(const ta_table_builder *builder, const ta_zonal_row *row)
{
    const ta_zonal_table *sizes = builder->sizes ? &builder->sizes->table : NULL;
    const ta_zonal_row *whole =
        sizes && sizes->count
            ? bsearch(&(ta_zonal_row){.zone = row->zone}, sizes->rows, sizes->count, sizeof *row,
                      builder->unsigned_zones ? compare_unsigned_rows : compare_rows)
            : NULL;
    return whole && whole->statistics.valid == row->statistics.valid + row->statistics.nodata;
}

static ta_status merge_share(ta_table_builder *builder, const ta_share *share, bool is_last, ta_error *err)
{
    size_t at;
    TA_TRY(check_memory(builder, 0, err));
    TA_TRY(ta_row_set_find(&builder->set, &share->row, &at, err));
    ta_zonal_row *row = &builder->set.rows[at];
    if (!builder->has_even_areas && row->statistics.valid && share->row.statistics.valid)
        builder->areas_differ |= builder->set.has_amounts
                                     ? ta_areas_differ(row->area / builder->set.amounts[at].count,
                                                       share->row.area / share->amounts.count)
                                     : ta_areas_differ(row->area / (double)row->statistics.valid,
                                                       share->row.area / (double)share->row.statistics.valid);
    if (builder->set.has_amounts) {
        ta_add_weighted(row, &builder->set.amounts[at], share);
    } else {
        row->statistics = ta_statistics_merge(row->statistics, share->row.statistics);
        row->area += share->row.area;
    }
    if (!ta_table_keeps_values(builder))
        return TA_OK;
    TA_TRY(ta_reserve(&builder->held, &builder->held_capacity, at + 1, sizeof *builder->held, err));
    if (at == builder->held_count)
        builder->held[builder->held_count++] = (held_values){0};
    TA_TRY(hold(builder, &builder->held[at], share->values, share->value_count, err));
    builder->held[at].squared_weight += share->squared_weight;
    return is_last || has_all_cells(builder, row) ? find_percentiles(builder, at, err) : TA_OK;
}

static ta_status merge_record(const ta_record *record, void *user, ta_error *err)
{
    ta_table_builder *builder = user;
    const ta_shares_head *head = record->value.data;
    const char *end = (const char *)record->value.data + record->value.size;
    builder->tile_row_bytes = TA_MAX_OF(builder->tile_row_bytes, (size_t)head->row_bytes);
    builder->areas_differ |= head->areas_differ;
    for (const char *next = (const char *)(head + 1); next < end;) {
        ta_share share;
        next = ta_unpack_share(next, head, &share);
        TA_TRY(merge_share(builder, &share, head->ends_rows, err));
    }
    return TA_OK;
}

/* Completing it */

static ta_status add_missing_rows(ta_table_builder *builder, ta_error *err)
{
    const size_t bands = (size_t)builder->band_count, each = (size_t)builder->table.scene_count * bands;
    bool *has_row = ta_alloc_zeroed(builder->shape_count, each, err);
    if (!has_row)
        return TA_ERR_MEMORY;
    for (size_t i = 0; i < builder->set.count; i++) {
        const ta_zonal_row *row = &builder->set.rows[i];
        has_row[(size_t)row->zone * each + (size_t)row->scene * bands + (size_t)row->band] = true;
    }
    ta_status status = TA_OK;
    for (size_t i = 0; status == TA_OK && i < builder->shape_count * each; i++) {
        if (has_row[i])
            continue;
        const ta_share none = {
            .row = {(int64_t)(i / each), (int)(i % each / bands), .band = (int)(i % bands)}};
        status = merge_share(builder, &none, true, err);
        if (status == TA_OK && builder->options.by_class)
            builder->set.rows[builder->set.count - 1].class_value = NAN;
    }
    free(has_row);
    return status;
}

static int compare_positions(const void *first, const void *second, void *user)
{
    const ta_table_builder *builder = user;
    const ta_zonal_row *a = &builder->set.rows[*(const size_t *)first],
                       *b = &builder->set.rows[*(const size_t *)second];
    return builder->unsigned_zones ? compare_unsigned_rows(a, b) : compare_rows(a, b);
}

static void swap_rows(ta_row_set *set, size_t a, size_t b)
{
    const ta_zonal_row row = set->rows[a];
    set->rows[a] = set->rows[b];
    set->rows[b] = row;
    if (!set->amounts)
        return;
    const ta_zonal_amounts amounts = set->amounts[a];
    set->amounts[a] = set->amounts[b];
    set->amounts[b] = amounts;
}

static ta_status sort_rows(ta_table_builder *builder, ta_error *err)
{
    ta_row_set *set = &builder->set;
    ta_hash_table_free(&set->positions);
    size_t *from = ta_alloc(set->count, sizeof *from, err);
    if (!from)
        return TA_ERR_MEMORY;
    for (size_t i = 0; i < set->count; i++)
        from[i] = i;
    qsort_r(from, set->count, sizeof *from, compare_positions, builder);
    /* Round each cycle of the order, since a copy would double the memory. */
    for (size_t start = 0; start < set->count; start++) {
        size_t at = start;
        while (from[at] != start) {
            const size_t next = from[at];
            if (next == at)
                break;
            swap_rows(set, at, next);
            from[at] = at;
            at = next;
        }
        from[at] = at;
    }
    free(from);
    return TA_OK;
}

static ta_status complete(ta_table_builder *builder, ta_error *err)
{
    const ta_zonal_options *options = &builder->options;
    const size_t count = builder->set.count;
    TA_TRY(sort_rows(builder, err));
    double *modes = NULL;
    if (options->mode)
        TA_KEPT(modes = TA_ARENA_NEW(&builder->percentiles, double, count, err), err);
    for (size_t i = 0; i < count; i++) {
        ta_zonal_row *row = &builder->set.rows[i];
        if (builder->has_even_areas)
            row->area = (double)row->statistics.valid * builder->cell_area;
        if (modes)
            modes[i] = row->percentiles[options->percent_count];
        if (builder->band_totals)
            builder->band_totals[row->band] =
                ta_statistics_merge(builder->band_totals[row->band], row->statistics);
    }
    if (builder->areas_differ && options->check_means && !options->weights && !options->weigh_by_area)
        ta_flow_warn(builder->flow,
                     "a zone spans so many latitudes that its cells differ in area by over a tenth, and each "
                     "weighs the same: for a mean over the ground, add --weights area");
    builder->table =
        (ta_zonal_table){builder->set.rows,    count, builder->set.amounts, modes, builder->table.scene_count,
                         builder->table.layers};
    return TA_OK;
}

static ta_status end_pass(void *user, ta_error *err)
{
    ta_table_builder *builder = user;
    for (size_t i = 0; i < builder->held_count; i++)
        if (!builder->set.rows[i].percentiles)
            TA_TRY(find_percentiles(builder, i, err));
    if (++builder->passes_done < builder->pass_count)
        return TA_OK;
    TA_TRY(builder->shape_count ? add_missing_rows(builder, err) : TA_OK);
    return builder->set.count ? complete(builder, err) : TA_OK;
}

/* Building */

ta_table_builder *ta_table_builder_new(ta_flow *flow)
{
    ta_table_builder *builder = ta_flow_copy(flow, &(ta_table_builder){.flow = flow}, 1, sizeof *builder);
    return builder && ta_flow_own(flow, builder, free_builder) ? builder : NULL;
}

void ta_table_add_pass(ta_table_builder *builder, ta_collection *shares, const ta_layer_plan *plan)
{
    ta_error err;
    if (!shares || !ta_flow_accept(builder->flow,
                                   ta_reserve((void *)&builder->plans, &builder->pass_capacity,
                                              builder->pass_count + 1, sizeof(ta_layer_plan *), &err),
                                   &err))
        return;
    builder->plans[builder->pass_count++] = plan;
    builder->plan_bytes = TA_MAX_OF(builder->plan_bytes, plan->memory - ta_table_reserved_bytes(builder));
    builder->threads = TA_MAX_OF(builder->threads, (size_t)plan->threads);
    /* The values behind percentiles are too many to replay to a cluster's later tasks. */
    const ta_sink_kind kind = ta_table_keeps_values(builder) ? TA_SINK_OUTPUT : TA_SINK_MEMORY;
    ta_write(shares, TA_OPTIONS(ta_sink, .write = merge_record, .commit = end_pass, .kind = kind), builder);
}

ta_status ta_zonal_get_plan(const ta_zonal_table *table, ta_layer_plan *out, ta_error *err)
{
    TA_REQUIRE(table, err);
    TA_REQUIRE(out, err);
    const ta_table_builder *whole = (const ta_table_builder *)table;
    ta_layer_plan all = {sizeof all, .memory = whole->plan_bytes + ta_table_reserved_bytes(whole)};
    for (const ta_table_builder *builder = whole; builder; builder = builder->sizes)
        for (size_t i = 0; i < builder->pass_count; i++) {
            ta_layer_plan pass = {.size = sizeof pass};
            TA_TRY(ta_layer_get_plan(&(ta_layer){.plan = builder->plans[i]}, &pass, err));
            all.tiles += pass.tiles;
            all.threads = TA_MAX_OF(all.threads, pass.threads);
            all.decodes = TA_MAX_OF(all.decodes, pass.decodes);
            all.requests += pass.requests;
            all.bytes_to_fetch += pass.bytes_to_fetch;
        }
    return ta_write_sized(out, &all, sizeof all, "ta_layer_plan", err);
}

/* Which scenes a job asks for, and how a table names them. */
#include <string.h>

#include <tilealg/remote.h>

#include "base/error.h"
#include "base/text.h"
#include "catalog/list_sharing.h"
#include "catalog/series.h"
#include "flow/flow.h"
#include "frontend/frontend.h"

static ta_bounds bounds_of(const ta_grid *grid)
{
    ta_bounds b = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int corner = 0; corner < 4; corner++) {
        const double *t = grid->transform, col = corner & 1 ? grid->cols : 0,
                     row = corner & 2 ? grid->rows : 0, x = t[0] + col * t[1] + row * t[2],
                     y = t[3] + col * t[4] + row * t[5];
        b = (ta_bounds){fmin(b.x_min, x), fmin(b.y_min, y), fmax(b.x_max, x), fmax(b.y_max, y)};
    }
    return b;
}

/* Bounds in the scenes' own CRS cannot narrow a search, since only its result tells that CRS. */
static void narrow_search(ta_flow *flow, ta_stac_options *search, const ta_grid_options *grid,
                          const ta_grid *otherwise)
{
    const ta_crs *crs = grid->bounds_crs ? grid->bounds_crs : grid->like ? grid->like->crs : grid->crs;
    const ta_grid *clipped = ta_features_bounding_grid(flow, grid->clip);
    const ta_grid *area = clipped ? clipped : grid->like ? grid->like : otherwise;
    if (crs && grid->bounds.y_min < grid->bounds.y_max) {
        search->bounds = grid->bounds;
        search->bounds_crs = crs;
    } else if (area && area->crs && ta_grid_has_transform(area)) {
        search->bounds = bounds_of(area);
        search->bounds_crs = area->crs;
    }
}

void ta_scene_list_add_stac_for(ta_scene_list *list, const char *source, const ta_stac_options *options,
                                const ta_series_options *wanted)
{
    ta_stac_options given;
    ta_series_options series;
    ta_grid_options grid;
    ta_error err;
    if (!list || !ta_flow_accept(list->flow, TA_READ_SIZED(ta_stac_options, &given, options, &err), &err) ||
        !ta_flow_accept(list->flow, TA_READ_SIZED(ta_series_options, &series, wanted, &err), &err) ||
        !ta_flow_accept(list->flow, TA_READ_SIZED(ta_grid_options, &grid, series.grid, &err), &err))
        return;
    ta_stac_options search = {sizeof search,
                              given.collections,
                              given.collection_count,
                              series.first,
                              series.last,
                              .alternate = given.alternate,
                              .presets = series.presets,
                              .document = given.document};
    narrow_search(list->flow, &search, &grid, series.area);
    if (ta_flow_ok(list->flow) && ta_is_url(source) && !search.bounds_crs &&
        grid.bounds.y_min < grid.bounds.y_max)
        ta_flow_notice(list->flow, "--bounds narrows the search only if its CRS is known: add --bounds-crs");
    ta_scene_list_add_stac(list, source, &search);
}

ta_bytes ta_stac_find(ta_flow *flow, const char *source, const ta_stac_options *options,
                      const ta_series_options *wanted)
{
    ta_scene_list *list = ta_scene_list_new(flow);
    ta_scene_list_add_stac_for(list, source, options, wanted);
    return ta_flow_ok(flow) ? ta_scene_list_pack(list) : (ta_bytes){0};
}

void ta_scene_list_add_found(ta_scene_list *list, ta_bytes found)
{
    if (list && ta_flow_ok(list->flow))
        ta_scene_list_unpack(list, found);
}

const ta_scene_plan *ta_scene_list_plan_if_many(const ta_scene_list *list, const char *formula,
                                                const ta_series_options *wanted)
{
    enum { MANY = 64 };
    ta_series_options series;
    ta_error err;
    if (ta_scene_list_count(list) < MANY ||
        !ta_flow_accept(list->flow, TA_READ_SIZED(ta_series_options, &series, wanted, &err), &err) ||
        series.skip_unreadable || series.bands_as_scenes)
        return NULL;
    const ta_scene_plan *plan = ta_scene_list_plan(list, formula, wanted);
    bool are_dated = true;
    for (int i = 0; i < ta_scene_plan_count(plan); i++)
        are_dated &= ta_scene_plan_at(plan, i)->date.year != 0;
    return are_dated && ta_scene_plan_grid(plan) && ta_scene_plan_count(plan) >= MANY ? plan : NULL;
}

bool ta_composite_needs_all_scenes(const ta_reducer *reducers, int count, ta_cell_type type,
                                   const ta_kernel_options *storing)
{
    ta_kernel_options options;
    return reducers && count == 1 &&
           (reducers->reduction == TA_REDUCE_FIRST || reducers->reduction == TA_REDUCE_LAST) &&
           (type.storage == TA_UINT8 || type.storage == TA_UINT16) &&
           TA_READ_SIZED(ta_kernel_options, &options, storing, &(ta_error){0}) == TA_OK &&
           options.choose_nodata && !options.has_fill;
}

ta_date ta_result_date(const ta_layer *result, const ta_date *input_dates, int count)
{
    ta_date common = ta_layer_date(result, 0);
    if (common.year || !input_dates)
        return common;
    for (int i = 0; i < count; i++) {
        const ta_date date = input_dates[i];
        if (date.year && common.year && ta_date_to_days(date) != ta_date_to_days(common))
            return (ta_date){0};
        common = date.year ? date : common;
    }
    return common;
}

static ta_date extreme_date(ta_date a, ta_date b, bool earliest)
{
    return !a.year || (ta_date_to_days(a) < ta_date_to_days(b)) == earliest ? a : b;
}

void ta_anomaly_widen_dates(ta_period period, ta_anomaly_options *anomaly, ta_date *first, ta_date *last)
{
    if (!anomaly || !first || !last || !anomaly->first_year || !anomaly->last_year)
        return;
    anomaly->first = *first;
    anomaly->last = *last;
    *first = ta_period_start(period, extreme_date(*first, (ta_date){anomaly->first_year, 1, 1}, true));
    *last = extreme_date(*last, (ta_date){anomaly->last_year, 12, 31}, false);
    const ta_date last_start = ta_period_start(period, *last);
    for (ta_date next = *last; last_start.year && ta_date_is_valid(next) &&
                               ta_date_to_days(ta_period_start(period, next)) == ta_date_to_days(last_start);
         next = ta_date_from_days(ta_date_to_days(next) + 1))
        *last = next;
}

ta_layer *ta_series_table_layer(const ta_series *series)
{
    return series && ta_series_is_dated(series) ? ta_series_by_day(series)
                                                : ta_series_layer(series, ta_cell_type_of(TA_FLOAT64));
}

/* A leap second stays in its minute. */
static const char *time_text(ta_flow *flow, int second)
{
    char text[32] = "";
    const int minute = second < 86400 ? second / 60 : 24 * 60 - 1;
    if (second >= 0)
        ta_format(text, sizeof text, "%02d:%02d:%02d", minute / 60, minute % 60, second - 60 * minute);
    return ta_flow_copy_text(flow, text);
}

const ta_scene_labels *ta_series_labels(const ta_series *series)
{
    if (!series)
        return NULL;
    ta_flow *flow = series->flow;
    const bool dated = ta_series_is_dated(series);
    const char **labels = ta_flow_alloc(flow, (size_t)series->count, sizeof *labels);
    const char **times = ta_flow_alloc(flow, (size_t)series->count, sizeof *times);
    ta_scene_labels all = {.labels = labels};
    for (int i = 0; labels && times && i < series->count; i++) {
        const ta_series_scene *scene = &series->scenes[i].scene;
        const int row = dated ? scene->by_day : scene->merged;
        all.count = row < all.count ? all.count : row + 1;
        times[row] = time_text(flow, scene->second);
        if (!labels[row])
            labels[row] = dated ? ta_flow_copy_text(flow, ta_date_text(scene->date).text)
                                : ta_inputs_at(scene->inputs, 0)->source;
    }
    for (int i = 1; ta_flow_ok(flow) && dated && i < all.count; i++)
        if (labels[i] && labels[i - 1] && strcmp(labels[i], labels[i - 1]) == 0)
            all.times = times;
    all.heading = dated ? "date" : all.count > 1 ? "scene" : NULL;
    return ta_flow_ok(flow) ? ta_flow_copy(flow, &all, 1, sizeof all) : NULL;
}

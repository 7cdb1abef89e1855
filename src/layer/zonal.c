/* Zonal tables, and a whole layer's statistics as the table of one zone. */
#include "layer/zonal.h"

#include <tilealg/composite.h>

#include "layer/zonal_table.h"

/* Percentiles take this many bands of scenes in one pass, so that what they hold doesn't grow with the
 * scenes. */
enum { BANDS_AT_ONCE = 4 };

static ta_table_builder *new_builder(ta_flow *flow, const ta_layer *zones)
{
    ta_table_builder *builder = ta_table_builder_new(flow);
    if (builder)
        builder->unsigned_zones = zones && zones->bands->type.storage == TA_UINT64;
    return builder;
}

/* 0, 1 and so on, for each scene. */
static const int *own_numbers(const ta_layer *layer)
{
    int *numbers = ta_flow_alloc(layer->flow, (size_t)layer->scene_count, sizeof *numbers);
    for (int i = 0; numbers && i < layer->scene_count; i++)
        numbers[i] = i;
    return numbers;
}

static void add_pass(ta_table_builder *builder, const ta_zonal_survey *wish)
{
    ta_zonal_survey *survey =
        ta_flow_ok(builder->flow) ? ta_flow_copy(builder->flow, wish, 1, sizeof *wish) : NULL;
    if (!survey)
        return;
    const bool is_weighted = builder->set.has_amounts;
    const ta_grid *grid = &survey->values->grid;
    /* Scattered zones give a share for every cell, so a large window would crowd out the table. */
    const int most = survey->zones ? TA_ZONAL_WINDOW : TA_MAX_SIDE;
    const int size = is_weighted ? TA_ZONAL_WINDOW : TA_MIN_OF(survey->values->tile_size, most);
    const size_t cells = (size_t)TA_MIN_OF(size, grid->cols) * (size_t)TA_MIN_OF(size, grid->rows);
    ta_traversal traversal = {size, .user = survey,
                              .sink_grows = survey->zones || survey->shapes || survey->by_class ||
                                            survey->keeps_values};
    ta_layer *visited = survey->zones ? survey->zones : survey->values;
    if (is_weighted) {
        visited = ta_weighted_zonal_footprints(survey);
        traversal.visit = ta_weighted_zonal_visit;
        traversal.task_bytes = ta_weighted_zonal_task_bytes(survey, cells);
        traversal.sink_bytes = survey->shapes ? survey->shapes->bytes + ta_table_reserved_bytes(builder) : 0;
        traversal.extent_only = true;
    } else {
        traversal.visit = ta_zonal_visit;
        traversal.task_bytes = ta_zonal_task_bytes(survey, cells);
        traversal.also_read = survey->zones ? survey->values : NULL;
    }
    ta_collection *shares = visited ? ta_layer_traverse(visited, &traversal) : NULL;
    if (shares)
        ta_table_add_pass(builder, shares, visited->plan);
}

static void add_percentile_passes(ta_table_builder *builder, const ta_zonal_survey *whole)
{
    ta_layer *values = whole->values, *zones = whole->zones;
    const int *positions = own_numbers(values);
    if (zones && (builder->sizes = new_builder(builder->flow, zones)))
        add_pass(builder->sizes, &(ta_zonal_survey){zones, zones, .scenes = positions});
    const int at_once = TA_MAX_OF(1, BANDS_AT_ONCE / values->band_count);
    for (int first = 0; positions && first < values->scene_count; first += at_once) {
        ta_zonal_survey some = *whole;
        some.values = ta_layer_select_scenes(values, positions + first,
                                             TA_MIN_OF(at_once, values->scene_count - first));
        some.scenes += first;
        add_pass(builder, &some);
    }
}

static void add_part(ta_table_builder *builder, const ta_zonal_part *part)
{
    ta_flow *flow = builder->flow;
    const ta_zonal_options *options = &builder->options;
    const ta_grid *grid = &part->values->grid;
    ta_ground *ground = ta_flow_alloc(flow, 1, sizeof *ground);
    ta_error err;
    if (!ground || !ta_flow_accept(flow, ta_ground_of(grid, ground, &err), &err) ||
        !ta_find_distortion(part->values, TA_TRUE_AREAS, ground))
        return;
    /* Sharing out keeps the total of counts, such as people, and leaves any other weights in proportion. */
    const ta_zonal_survey survey = {
        part->values,
        part->zones,
        options->weights ? ta_layer_regrid(options->weights, grid, TA_RESAMPLE_SUM) : NULL,
        part->shapes,
        part->scenes ? part->scenes : own_numbers(part->values),
        options->by_class,
        ta_table_keeps_values(builder),
        options->weigh_by_area,
        ground->crs.geographic || ground->to_latitudes ? ground : NULL,
        ta_ground_area(ground, 0)};
    if (options->weigh_by_area && isnan(survey.cell_area))
        ta_flow_fail(flow, TA_ERR_UNSUPPORTED,
                     "the areas of the cells of %s are not known, so they cannot be weights: warp it first",
                     ta_layer_origin(part->values));
    builder->has_even_areas = !survey.ground && !builder->set.has_amounts;
    builder->cell_area = survey.cell_area;
    if (ta_flow_ok(flow))
        (survey.keeps_values ? add_percentile_passes : add_pass)(builder, &survey);
}

static void list_layers(ta_table_builder *builder, const ta_zonal_part *parts, int count)
{
    for (int i = 0; i < count; i++)
        builder->table.scene_count += parts[i].values->scene_count;
    const ta_layer **layers =
        ta_flow_alloc(builder->flow, (size_t)builder->table.scene_count, sizeof(ta_layer *));
    for (int i = 0; layers && i < count; i++)
        for (int k = 0; k < parts[i].values->scene_count; k++)
            layers[parts[i].scenes ? parts[i].scenes[k] : k] = parts[i].values;
    builder->table.layers = layers;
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
    const ta_layer *weights = options->weights;
    if (weights && (weights->flow != values->flow || weights->band_count != 1 || weights->scene_count != 1))
        return TA_FAIL(
            err, TA_ERR_MISMATCH,
            "weights are one band of one scene in the values' flow, and %s has %d bands and %d scenes",
            ta_layer_origin(weights), weights->band_count, weights->scene_count);
    if (options->mode && options->by_class)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "modes don't go with classes");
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

const ta_zonal_table *ta_zonal_of_parts(const ta_zonal_part *parts, int count, size_t shape_count,
                                        const ta_zonal_options *options)
{
    ta_flow *flow = ta_layers_flow((ta_layer *[]){parts->values, parts->zones}, parts->zones ? 2 : 1);
    ta_table_builder *builder = flow ? new_builder(flow, parts->zones) : NULL;
    ta_error err;
    if (!builder ||
        !ta_flow_accept(flow, TA_READ_SIZED(ta_zonal_options, &builder->options, options, &err), &err) ||
        !ta_flow_accept(flow, check_call(parts->values, parts->zones, &builder->options, &err), &err))
        return NULL;
    ta_zonal_options *own = &builder->options;
    if (own->percent_count > 0)
        own->percents = ta_flow_copy(flow, own->percents, (size_t)own->percent_count, sizeof(double));
    builder->set.has_amounts = parts->shapes || own->weights || own->weigh_by_area;
    builder->shape_count = shape_count;
    builder->band_count = parts->values->band_count;
    list_layers(builder, parts, count);
    ta_flow_accept(flow, ta_table_check_room(builder, parts->shapes ? parts->shapes->bytes : 0, &err), &err);
    for (int i = 0; i < count && ta_flow_ok(flow); i++)
        add_part(builder, &parts[i]);
    return ta_flow_ok(flow) ? &builder->table : NULL;
}

const ta_zonal_table *ta_layer_zonal(ta_layer *values, ta_layer *zones, const ta_zonal_options *options)
{
    return ta_zonal_of_parts(&(ta_zonal_part){values, .zones = zones}, 1, 0, options);
}

const ta_statistics *ta_layer_statistics(ta_layer *layer)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    ta_table_builder *builder = flow ? new_builder(flow, NULL) : NULL;
    if (!builder ||
        !(builder->band_totals = ta_flow_alloc(flow, (size_t)layer->band_count, sizeof(ta_statistics))))
        return NULL;
    add_pass(builder, &(ta_zonal_survey){layer, .scenes = own_numbers(layer)});
    return ta_flow_ok(flow) ? builder->band_totals : NULL;
}

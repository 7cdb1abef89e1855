/* The scenes of a layer side by side, as bands. */
#include <tilealg/time_series.h>

#include "base/memory.h"
#include "base/text.h"
#include "layer/bands.h"
#include "layer/coarsen.h"

/* The state lists the layer's bands, each as its number among all the bands of all the input's scenes. */

static int scene_of(const ta_layer *layer, int band)
{
    return ((const int *)layer->state)[band] / layer->inputs[0]->band_count;
}

static bool starts_scene(const ta_layer *layer, int band)
{
    return band == 0 || scene_of(layer, band) != scene_of(layer, band - 1);
}

static ta_status read_bands(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    const ta_layer *input = layer->inputs[0];
    const ta_window window = place->window;
    ta_tile *scene = NULL;
    ta_status status = ta_view_new(window.cols, window.rows, layer->band_count, out, err);
    for (int band = 0; status == TA_OK && band < layer->band_count; band++) {
        if (starts_scene(layer, band)) {
            ta_tile_release(scene);
            status =
                ta_layer_read(input, &(ta_place){place->task, window, scene_of(layer, band)}, &scene, err);
            if (status == TA_OK && !scene)
                status = ta_layer_empty_tile(input, window.cols, window.rows, &scene, err);
        }
        if (status == TA_OK)
            ta_view_set_band(*out, band, scene, ((const int *)layer->state)[band] % input->band_count);
    }
    ta_tile_release(scene);
    return status;
}

/* Scenes of one batch share their memory, which each read counts in full. */
static size_t trace_bands(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    const ta_layer *input = layer->inputs[0];
    const size_t tile = ta_size_mul(ta_window_cells(footprint.window), ta_layer_cell_bytes(input));
    const int at_once = TA_MAX_OF(input->scenes_at_once, 1);
    size_t held = 0, most = 0;
    for (int band = 0; band < layer->band_count; band++) {
        if (!starts_scene(layer, band))
            continue;
        const int scene = scene_of(layer, band);
        const bool starts_batch = band == 0 || scene / at_once != scene_of(layer, band - 1) / at_once;
        const size_t own = ta_layer_trace(input, (ta_footprint){footprint.window, scene}, tracer);
        most = TA_MAX_OF(most, own);
        held = ta_size_add(held, !input->ops->shares_tiles                ? tile
                                 : starts_batch && (band || at_once == 1) ? ta_size_mul(tile, (size_t)at_once)
                                                                          : 0);
    }
    return ta_size_add(held, most);
}

static ta_layer *select_bands(ta_layer *layer, const int *bands, int count)
{
    ta_layer *input = ta_layer_input(layer, 0);
    ta_layer *step = ta_layer_new_step(&input, 1, layer->ops, bands, (size_t)count * sizeof *bands);
    for (int i = 0; step && i < count; i++)
        ((int *)step->state)[i] = ((const int *)layer->state)[bands[i]];
    return ta_layer_as_part_of(step, layer, bands, count);
}

/* Whole scenes, and whole batches of them. */
static int group_size(const ta_layer *layer, int wanted)
{
    const ta_layer *input = layer->inputs[0];
    const int batch = TA_MIN_OF(TA_MAX_OF(input->scenes_at_once, 1), input->scene_count) * input->band_count;
    return TA_MIN_OF(wanted >= layer->band_count ? wanted : batch, layer->band_count);
}

ta_layer *ta_scene_range_as_bands(ta_layer *layer, int first, int scene_count)
{
    static const ta_layer_ops ops = {.read = read_bands,
                                     .trace = trace_bands,
                                     .shares_tiles = true,
                                     .select_bands = select_bands,
                                     .group_size = group_size,
                                     .coarsened = ta_coarsen_cellwise};
    if (!ta_layers_flow(&layer, 1))
        return NULL;
    if ((int64_t)scene_count * layer->band_count > TA_MAX_BANDS ||
        (int64_t)layer->scene_count * layer->band_count > INT32_MAX)
        return ta_flow_fail(layer->flow, TA_ERR_LIMIT, "%d scenes of %d bands pass the limit of %d bands",
                            scene_count, layer->band_count, TA_MAX_BANDS);
    const int count = scene_count * layer->band_count;
    ta_layer *step = ta_layer_new_reduction(layer, &ops, NULL, (size_t)count * sizeof(int));
    if (!step || !ta_layer_alloc_bands(step, count))
        return NULL;
    for (int k = 0; k < count; k++) {
        const int scene = first + k / layer->band_count, band = k % layer->band_count;
        ta_band_info info = step->bands[k] = layer->bands[band];
        ta_name when = ta_date_text(ta_layer_date(layer, scene));
        if (!ta_layer_date(layer, scene).year)
            ta_format(when.text, sizeof when.text, "%d", scene + 1);
        char name[300];
        if (layer->band_count == 1)
            ta_format(name, sizeof name, "%s", when.text);
        else if (info.name && *info.name)
            ta_format(name, sizeof name, "%.200s_%s", info.name, when.text);
        else
            ta_format(name, sizeof name, "band%d_%s", band + 1, when.text);
        info.name = name;
        info.color_role = scene_count > 1 ? TA_COLOR_UNDEFINED : info.color_role;
        ((int *)step->state)[k] = first * layer->band_count + k;
        if (!ta_layer_set_band(step, k, &info))
            return NULL;
    }
    return step;
}

ta_layer *ta_layer_scenes_as_bands(ta_layer *layer)
{
    return ta_scene_range_as_bands(layer, 0, ta_layer_scene_count(layer));
}

/* The measures of each cell's season. */
#include "base/text.h"
#include "layer/coarsen.h"
#include "layer/facts.h"
#include "layer/labels.h"
#include "layer/observations.h"
#include "layer/pieces.h"

typedef struct {
    double threshold;
    const ta_output *output;
    const ta_observed_scene *sorted;
} phenology;

typedef struct {
    const ta_layer *layer;
    ta_window window;
    ta_observations seen;
    ta_storer *storers;
} work;

static ta_status measure_piece(ta_tile *const *tiles, const ta_place *place, void *user, ta_error *err)
{
    work *w = user;
    const double threshold = ((const phenology *)w->layer->state)->threshold;
    const ta_curve_loops *loops = ta_select_curve_loops();
    const ta_window piece = place->window;
    ta_run_values measures[TA_SEASON_MEASURES];
    for (int band = 0; band < w->layer->inputs[0]->band_count; band++) {
        ta_observe_band(&w->seen, tiles, band);
        for (int row = 0; row < piece.rows; row++)
            for (int col = 0; col < piece.cols; col += TA_RUN) {
                const size_t length = ta_run_length(col, piece.cols);
                loops->season(ta_observe_run(&w->seen, col, row, length, true), threshold, length, measures);
                for (int k = 0; k < TA_SEASON_MEASURES; k++)
                    TA_TRY(ta_store(&w->storers[band * TA_SEASON_MEASURES + k],
                                    piece.col - w->window.col + col, piece.row - w->window.row + row, length,
                                    measures[k], err));
            }
    }
    return TA_OK;
}

static ta_status read_seasons(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    const phenology *p = layer->state;
    const ta_kernel_options *options = &p->output->options;
    TA_TRY(ta_layer_alloc_tile(layer, place->window.cols, place->window.rows, out, err));
    ta_arena arena = {0};
    work w = {layer, place->window,
              ta_observations_new(&arena, p->sorted, layer->inputs[0]->scene_count, options->raw, err),
              TA_ARENA_NEW(&arena, ta_storer, layer->band_count, err)};
    ta_status status = arena.failed ? TA_ERR_MEMORY : ta_begin_storing(p->output, *out, w.storers, err);
    if (status == TA_OK)
        status = ta_read_in_pieces(layer, place, 0, measure_piece, &w, err);
    for (int band = 0; status == TA_OK && options->counts && band < layer->band_count; band++)
        ta_counts_add(options->counts, &w.storers[band].counts);
    ta_arena_free(&arena);
    return status;
}

static size_t trace_seasons(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    return ta_size_add(ta_trace_pieces(layer, footprint.window, 0, tracer),
                       ta_observations_bytes(layer->inputs[0]->scene_count));
}

static void identify_seasons(const ta_layer *layer, ta_window window, ta_facts *facts)
{
    (void)window;
    const phenology *p = layer->state;
    ta_add_number(facts, p->threshold);
    for (int i = 0; i < layer->inputs[0]->scene_count; i++)
        ta_add_number(facts, p->sorted[i].moment);
}

static bool label_measure(ta_layer *layer, int k)
{
    static const char *const names[] = {"start", "end", "peak_date", "peak_value", "amplitude", "integral"};
    const ta_layer *input = layer->inputs[0];
    const int band = k / TA_SEASON_MEASURES, measure = k % TA_SEASON_MEASURES;
    const ta_band_info *from = &input->bands[band];
    char name[256];
    if (input->band_count == 1)
        ta_format(name, sizeof name, "%s", names[measure]);
    else if (from->name && *from->name)
        ta_format(name, sizeof name, "%.200s_%s", from->name, names[measure]);
    else
        ta_format(name, sizeof name, "band%d_%s", band + 1, names[measure]);
    const ta_band_info amount = {.name = name, .unit = measure == TA_SEASON_INTEGRAL ? NULL : from->unit};
    ta_band_info info = ta_band_converted(&amount, ((const phenology *)layer->state)->output);
    if (measure <= TA_SEASON_PEAK_DATE)
        info = (ta_band_info){sizeof info, info.type, .name = name, .unit = "days since 1970-01-01"};
    return ta_layer_set_band(layer, k, &info);
}

ta_layer *ta_layer_phenology(ta_layer *layer, const ta_phenology_options *options, ta_cell_type type,
                             const ta_kernel_options *storing)
{
    static const ta_layer_ops ops = {.read = read_seasons,
                                     .trace = trace_seasons,
                                     .identify = identify_seasons,
                                     .hides_gaps = true,
                                     .coarsened = ta_coarsen_cellwise};
    ta_flow *flow = ta_layers_flow(&layer, 1);
    ta_phenology_options wanted;
    ta_error err;
    if (!flow || !ta_flow_accept(flow, TA_READ_SIZED(ta_phenology_options, &wanted, options, &err), &err))
        return NULL;
    if (!(wanted.threshold >= 0 && wanted.threshold < 1))
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "a season's threshold is between 0 and 1, not %g",
                            wanted.threshold);
    layer = ta_layer_with_clear_as_nodata(layer);
    const int count = ta_layer_band_count(layer) * TA_SEASON_MEASURES;
    const phenology p = {wanted.threshold > 0 ? wanted.threshold : 0.5,
                         ta_output_new(flow, count, type, storing), ta_scenes_by_day(layer)};
    ta_layer *step = ta_layer_new_reduction(layer, &ops, &p, sizeof p);
    if (!step || !ta_layer_alloc_bands(step, count))
        return NULL;
    const int first = p.sorted->day, last = (int)ceil(p.sorted[layer->scene_count - 1].moment);
    const double marker = ta_marker_as_double(type);
    if ((marker >= first && marker <= last) ||
        !(ta_is_float(type.storage) ||
          (ta_storage_holds(type.storage, first) && ta_storage_holds(type.storage, last))))
        return ta_flow_fail(
            flow, TA_ERR_MISMATCH,
            "a season's dates run from %d to %d, which %s cannot hold beside its NoData: choose "
            "a wider type",
            first, last, ta_storage_name(type.storage));
    for (int k = 0; k < count; k++)
        if (!label_measure(step, k))
            return NULL;
    step->extent = ta_grid_window(&step->grid);
    step->has_gaps = false;
    return ta_layer_storing(step, p.output);
}

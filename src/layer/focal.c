/* Focal operations on layers. */
#include <tilealg/calc.h>

#include "layer/bands.h"
#include "layer/buffer.h"
#include "layer/coarsen.h"
#include "layer/facts.h"
#include "layer/labels.h"
#include "layer/rounding.h"

typedef struct {
    ta_neighbourhood near;
    ta_arena arena;
    const ta_output *output;
    const ta_grid *grid;
} focal_state;

static void free_spans(void *state)
{
    ta_arena_free(&((focal_state *)state)->arena);
}

static ta_status focal_tile(const ta_tile *tile, const ta_place *place, void *user, ta_tile **out,
                            ta_error *err)
{
    const focal_state *state = user;
    const ta_window held = ta_window_held(tile, place->window, state->near.reach, state->grid);
    const ta_window window = place->window;
    for (int row = window.row;
         tile && (row = ta_next_shown_row(state->output, row)) < window.row + window.rows; row++) {
        ta_tile *exact;
        TA_TRY(ta_focal_window(tile, ta_window_within((ta_window){window.col, row, window.cols, 1}, held),
                               &state->near, ta_cell_type_of(TA_FLOAT64),
                               TA_OPTIONS(ta_kernel_options, .raw = state->output->options.raw), &exact,
                               err));
        ta_show_row(state->output, row, exact, 0);
        ta_tile_release(exact);
    }
    return tile ? ta_focal_window(tile, ta_window_within(place->window, held), &state->near,
                                  state->output->type, &state->output->options, out, err)
                : ta_output_nodata(state->output, place->window, out, err);
}

static ta_layer *select_focal(ta_layer *layer, const int *bands, int count);

static void identify_focal(const ta_layer *layer, ta_window window, ta_facts *facts)
{
    (void)window;
    ta_add_neighbourhood(facts, &((const focal_state *)ta_layer_buffered_user(layer, focal_tile))->near);
}

static ta_layer *new_focal_step(ta_layer *input, focal_state *state)
{
    const ta_buffering buffering = {state->near.reach, focal_tile, state, ta_output_fills_gaps(state->output),
                                    .task_bytes = ta_focal_scratch_bytes(&state->near)};
    ta_layer *step = ta_layer_storing(ta_layer_new_buffered(input, &buffering), state->output);
    return ta_layer_identifying_by(ta_layer_selecting_by(step, select_focal), identify_focal);
}

/* The copy shares the neighbourhood, which the first state frees. */
static ta_layer *select_focal(ta_layer *layer, const int *bands, int count)
{
    focal_state *state =
        ta_flow_copy(layer->flow, ta_layer_buffered_user(layer, focal_tile), 1, sizeof *state);
    ta_output *output = state ? ta_output_select(layer->flow, state->output, bands, count) : NULL;
    if (!output)
        return NULL;
    state->output = output;
    ta_layer *input = ta_layer_select_bands(ta_layer_input(layer, 0), bands, count);
    return ta_layer_as_part_of(new_focal_step(input, state), layer, bands, count);
}

ta_layer *ta_layer_focal(ta_layer *layer, ta_focal_op op, const ta_focal_options *options, ta_cell_type type,
                         const ta_kernel_options *storing)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    focal_state *state = flow ? ta_flow_alloc(flow, 1, sizeof *state) : NULL;
    ta_error err;
    if (!state || !ta_flow_own(flow, state, free_spans) ||
        !ta_flow_accept(flow, ta_neighbourhood_init(&state->near, op, options, &state->arena, &err), &err) ||
        !(state->output = ta_output_new(flow, layer->band_count, type, storing)))
        return NULL;
    state->grid = &layer->grid;
    ta_layer *result = new_focal_step(layer, state);
    if (!result || !ta_layer_alloc_bands(result, layer->band_count))
        return NULL;
    const bool keeps_classes = op == TA_FOCAL_MIN || op == TA_FOCAL_MAX || op == TA_FOCAL_MODE;
    for (int band = 0; band < layer->band_count; band++) {
        const ta_band_info *from = &layer->bands[band];
        ta_band_info measured = {.scaling = from->scaling, .name = from->name, .unit = from->unit};
        ta_inherit_labels(flow, &measured, from);
        result->bands[band] = ta_band_converted(keeps_classes ? from : &measured, state->output);
        ta_forget_counts(flow, &result->bands[band]);
        if ((op == TA_FOCAL_MEAN || op == TA_FOCAL_GAUSSIAN) && ta_band_has_codes(from))
            ta_flow_warn(
                flow, "a focal mean blends the classes of %s into others: for the commonest, take the mode",
                ta_layer_origin(layer));
        const bool has_classes = ta_band_has_classes(from);
        if (op == TA_FOCAL_MODE || (keeps_classes && has_classes))
            result->bands[band].meaning = TA_MEANS_CLASSES;
    }
    return ta_watch_rounding(result, state->output, state->near.reach);
}

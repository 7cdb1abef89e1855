/* A layer on another grid. */
#include "algebra/lattice.h"
#include "base/memory.h"
#include "base/text.h"
#include "layer/bands.h"
#include "layer/coarsen.h"
#include "layer/facts.h"
#include "layer/labels.h"
#include "layer/mapping.h"
#include "layer/markers.h"
#include "layer/meet.h"
#include "layer/place.h"
#include "layer/shapes.h"
#include "layer/unit_checks.h"

/* A window whose cells come from more source cells than this is read in parts. */
enum { MOST_SOURCE_CELLS = 3 << 19 };

typedef struct {
    ta_mapping mapping; /* from the layer to its input */
    ta_mapping onto;    /* the other way */
    ta_resampling method;
    ta_point stretch, shrink;
    int margin_x, margin_y;
    bool on_lattice; /* every cell is a copy of the one that `lattice` names */
    ta_lattice lattice;
    char action[48];
} regrid_state;

/* Where the input may have cells, round the globe too. */
static ta_window source_extent(const ta_layer *layer)
{
    return ta_ring_extent(((const regrid_state *)layer->state)->mapping.ring, layer->inputs[0]->extent);
}

/* A shift by whole cells */

static ta_window shifted(const ta_layer *layer, ta_window window)
{
    const double *affine = ((const regrid_state *)layer->state)->mapping.affine;
    return (ta_window){window.col + (int)affine[0], window.row + (int)affine[3], window.cols, window.rows};
}

static ta_status read_shifted(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    const ta_layer *input = layer->inputs[0];
    TA_TRY(ta_layer_read_within(input, &(ta_place){place->task, shifted(layer, place->window), place->scene},
                                input->extent, out, err));
    return *out ? TA_OK : ta_layer_empty_tile(layer, place->window.cols, place->window.rows, out, err);
}

static ta_window window_shifted(const ta_layer *layer, ta_window window)
{
    return ta_window_intersect(shifted(layer, window), layer->inputs[0]->extent);
}

/* Resampling */

static ta_resampling method_for(const ta_band_info *band, ta_resampling method)
{
    if (!ta_band_has_codes(band) && !ta_band_has_dates(band))
        return method;
    if (!ta_takes_areas(method))
        return TA_RESAMPLE_NEAREST;
    return ta_blends(method) || band->quality ? TA_RESAMPLE_MODE : method;
}

typedef struct {
    const ta_layer *layer;
    const ta_place *place;
    ta_tile *result;
    ta_patch *patch;
    double *scratch;
    size_t scratch_size;
} resampling;

/* The source cells that `window` needs, and each cell's position if there is a `patch`. */
static ta_window find_reach(const ta_layer *layer, ta_window window, ta_patch *patch)
{
    const regrid_state *state = layer->state;
    if (state->on_lattice)
        return ta_lattice_reach(&state->lattice, window);
    const ta_box box = ta_mapping_apply(&state->mapping, window, ta_takes_areas(state->method), patch);
    return ta_box_cells(box, state->margin_x, state->margin_y, source_extent(layer));
}

/* Gives the halves of a window that has too many source cells to read at once. */
static bool must_split(ta_window window, ta_window reach, ta_window halves[2])
{
    if (ta_window_cells(reach) <= MOST_SOURCE_CELLS || ta_window_cells(window) == 1)
        return false;
    const int across = window.cols > window.rows ? window.cols / 2 : 0, down = across ? 0 : window.rows / 2;
    halves[0] = (ta_window){window.col, window.row, across ? across : window.cols, down ? down : window.rows};
    halves[1] = (ta_window){window.col + across, window.row + down, window.cols - across, window.rows - down};
    return true;
}

static ta_window in_result(const resampling *job, ta_window window)
{
    return (ta_window){window.col - job->place->window.col, window.row - job->place->window.row, window.cols,
                       window.rows};
}

/* A patch may count a ring's columns from another turn than its window does. */
static ta_window on_turn_of(ta_window reach, ta_window held, int period)
{
    ta_window best = held;
    for (int turns = -1; turns <= 1; turns += 2) {
        const ta_window other = {held.col + turns * period, held.row, held.cols, held.rows};
        best = ta_window_intersect(reach, other).cols > ta_window_intersect(reach, best).cols ? other : best;
    }
    return best;
}

/* On a map with edges that don't join, that is far more than a cell's usual width. */
static double find_tear(const regrid_state *state)
{
    const ta_mapping *mapping = &state->mapping;
    if (mapping->turn > 0 || !mapping->projection)
        return ta_mapping_turn(mapping) / 8;
    return fmax(8 * fmax(state->stretch.x, state->stretch.y), mapping->to.cols / 16.0);
}

typedef struct {
    const ta_mapping *mapping;
    ta_window window;
} placed_patch;

static void patch_to_rim(const void *user, ta_corner on, ta_corner off, double *x, double *y)
{
    const placed_patch *patch = user;
    const ta_window at = patch->window;
    ta_mapping_to_rim(patch->mapping, (ta_point){at.col + on.col, at.row + on.row},
                      (ta_point){at.col + off.col, at.row + off.row}, x, y);
}

static ta_status resample_patch(resampling *job, ta_window window, const ta_tile *source, ta_window held,
                                ta_error *err)
{
    const regrid_state *state = job->layer->state;
    const ta_mapping *mapping = &state->mapping;
    const ta_window reach = find_reach(job->layer, window, job->patch);
    held = on_turn_of(reach, held, mapping->ring.period);
    ta_resampler with = {.shrink_x = state->shrink.x,
                         .shrink_y = state->shrink.y,
                         .turn = mapping->turn > 0 && mapping->ring.period ? mapping->ring.period
                                                                           : ta_mapping_turn(mapping),
                         .tear = find_tear(state),
                         .pole_rows = {mapping->pole_rows[0], mapping->pole_rows[1]},
                         .to_rim = patch_to_rim,
                         .user = &(placed_patch){mapping, window},
                         .source_window = held,
                         .scratch = &job->scratch,
                         .scratch_size = &job->scratch_size};
    with.reach = ta_window_intersect(reach, held);
    job->patch->window = in_result(job, window);
    for (int band = 0; band < source->band_count; band++) {
        with.method = method_for(&job->layer->inputs[0]->bands[band], state->method);
        with.source = &source->bands[band].memory;
        with.result = &job->result->bands[band].memory;
        TA_TRY(ta_resample(&with, job->patch, err));
    }
    return TA_OK;
}

static ta_status resample_from(resampling *job, ta_window window, const ta_tile *source, ta_window held,
                               ta_error *err)
{
    const regrid_state *state = job->layer->state;
    if (state->on_lattice) {
        const ta_window at = in_result(job, window);
        for (int band = 0; band < source->band_count; band++)
            ta_lattice_copy(&state->lattice, window, &source->bands[band].memory,
                            &job->result->bands[band].memory, at.col, at.row);
        return TA_OK;
    }
    if (!job->patch && !(job->patch = ta_alloc(1, sizeof(ta_patch), err)))
        return TA_ERR_MEMORY;
    const ta_window first = ta_mapping_square(&state->mapping, window);
    for (int row = first.row; row < window.row + window.rows; row += TA_PATCH)
        for (int col = first.col; col < window.col + window.cols; col += TA_PATCH)
            TA_TRY(resample_patch(job, ta_window_intersect(window, (ta_window){col, row, TA_PATCH, TA_PATCH}),
                                  source, held, err));
    return TA_OK;
}

static ta_status resample_window(resampling *job, ta_window window, ta_error *err)
{
    const ta_window reach = find_reach(job->layer, window, NULL);
    ta_window halves[2];
    if (must_split(window, reach, halves)) {
        TA_TRY(resample_window(job, halves[0], err));
        return resample_window(job, halves[1], err);
    }
    ta_tile *source;
    ta_status status =
        ta_ring_read(((const regrid_state *)job->layer->state)->mapping.ring, job->layer->inputs[0],
                     &(ta_place){job->place->task, reach, job->place->scene}, &source, err);
    for (int band = 0; !source && band < job->result->band_count; band++)
        ta_band_clear(&job->result->bands[band].memory, in_result(job, window));
    if (source)
        status = resample_from(job, window, source, reach, err);
    ta_tile_release(source);
    return status;
}

/* The cells of `window` that may have a source. */
static ta_window within_source(const ta_layer *layer, ta_window window)
{
    const regrid_state *state = layer->state;
    const ta_window inside = ta_window_intersect(window, layer->extent);
    return state->on_lattice ? ta_lattice_covered(&state->lattice, inside, source_extent(layer)) : inside;
}

static ta_status read_resampled(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    const ta_window window = place->window, inside = within_source(layer, window);
    const bool covers = inside.cols == window.cols && inside.rows == window.rows;
    TA_TRY((covers ? ta_layer_alloc_tile : ta_layer_empty_tile)(layer, window.cols, window.rows, out, err));
    resampling job = {layer, place, .result = *out};
    const ta_status status = ta_window_is_empty(inside) ? TA_OK : resample_window(&job, inside, err);
    free(job.patch);
    free(job.scratch);
    return status;
}

/* Finding the true reach is much of the work of reprojecting, so a quick bound serves wherever that will do.
 */
static size_t trace_window(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    const regrid_state *state = layer->state;
    const ta_layer *input = layer->inputs[0];
    ta_box bound;
    const bool is_bounded = !state->on_lattice && ta_mapping_bound(&state->mapping, footprint.window, &bound);
    ta_window reach = is_bounded ? ta_box_cells(bound, state->margin_x, state->margin_y, source_extent(layer))
                                 : (ta_window){0};
    if (!is_bounded || ta_window_cells(reach) > MOST_SOURCE_CELLS)
        reach = find_reach(layer, footprint.window, NULL);
    ta_window halves[2];
    if (!must_split(footprint.window, reach, halves))
        return ta_ring_trace(state->mapping.ring, input, (ta_footprint){reach, footprint.scene}, tracer);
    const size_t first = trace_window(layer, (ta_footprint){halves[0], footprint.scene}, tracer),
                 second = trace_window(layer, (ta_footprint){halves[1], footprint.scene}, tracer);
    return TA_MAX_OF(first, second);
}

/* A patch's positions, and its source cells as doubles. */
static size_t patch_bytes(const regrid_state *state, ta_window extent)
{
    const size_t views = state->method == TA_RESAMPLE_NEAREST ? 0 : state->method == TA_RESAMPLE_MODE ? 3 : 1;
    const double turned = state->mapping.lined_up ? TA_PATCH : TA_PATCH * M_SQRT2;
    const double cols = fmin(turned * state->stretch.x + 2 * state->margin_x, extent.cols),
                 rows = fmin(turned * state->stretch.y + 2 * state->margin_y, extent.rows);
    const double under_one_cell =
        (state->stretch.x + 2 * state->margin_x) * (state->stretch.y + 2 * state->margin_y);
    const double cells = fmin(cols * rows, fmax(MOST_SOURCE_CELLS, under_one_cell));
    return state->on_lattice
               ? 0
               : ta_size_add(sizeof(ta_patch), ta_size_mul(views * sizeof(double), (size_t)cells));
}

static size_t trace_resampled(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    footprint.window = within_source(layer, footprint.window);
    if (ta_window_is_empty(footprint.window))
        return 0;
    return ta_size_add(trace_window(layer, footprint, tracer),
                       patch_bytes(layer->state, layer->inputs[0]->extent));
}

/* A reprojected extent has a rim to spare, which a grid that grows uncovers without gaining a value. */
static ta_window without_rim(const ta_layer *layer, ta_window window)
{
    const regrid_state *state = layer->state;
    if (!state->onto.projection)
        return window;
    const ta_box box = ta_mapping_footprint(&state->onto, layer->inputs[0]->extent);
    const double to_centres = state->method == TA_RESAMPLE_NEAREST ? -0.5 : 0;
    const bool is_plain = !box.is_curved && box.left > -1 && box.right < layer->grid.cols + 1;
    return is_plain ? ta_box_cells(box, to_centres, to_centres, window) : window;
}

/* Windows of many sizes may read the same cells of a source. */
static void identify_resampled(const ta_layer *layer, ta_window window, ta_facts *facts)
{
    const regrid_state *state = layer->state;
    const double above_noise = 1024;
    const ta_window cells = without_rim(layer, window);
    if (!ta_window_is_empty(cells))
        ta_add_ground(facts, &layer->grid, cells);
    ta_add_crs(facts, layer->grid.crs);
    ta_add_fact(facts, state->method);
    if (ta_blends(state->method)) {
        ta_add_number(facts, rint(state->shrink.x * above_noise));
        ta_add_number(facts, rint(state->shrink.y * above_noise));
    }
}

static ta_layer *coarsen_regridded(ta_layer *layer, ta_coarsening wanted)
{
    const regrid_state *state = layer->state;
    ta_layer *input = ta_layer_input(layer, 0);
    if (input && ta_layer_adds_markers(input))
        input = ta_layer_input(input, 0);
    return ta_coarsen_view(layer, input, state->stretch.x, state->stretch.y,
                           ta_regrid_resamples(layer) ? state->method : TA_RESAMPLE_NEAREST, wanted);
}

static const ta_layer_ops shift_ops = {.read = read_shifted,
                                       .input_window = window_shifted,
                                       .hides_gaps = true,
                                       .select_bands = ta_select_in_input,
                                       .coarsened = coarsen_regridded};
static const ta_layer_ops resample_ops = {.read = read_resampled,
                                          .coarsened = coarsen_regridded,
                                          .trace = trace_resampled,
                                          .identify = identify_resampled,
                                          .hides_gaps = true,
                                          .select_bands = ta_select_in_input};

const char *ta_regrid_action(const ta_layer *layer)
{
    return layer->ops == &shift_ops || layer->ops == &resample_ops
               ? ((const regrid_state *)layer->state)->action
               : NULL;
}

bool ta_regrid_resamples(const ta_layer *layer)
{
    return layer->ops == &resample_ops;
}

ta_point ta_regrid_stretch(const ta_layer *layer)
{
    return ta_regrid_resamples(layer) ? ((const regrid_state *)layer->state)->stretch : (ta_point){0, 0};
}

static bool covers_grid(const ta_mapping *mapping, const ta_layer *input)
{
    const ta_box box = ta_mapping_footprint(mapping, ta_grid_window(&mapping->from));
    const ta_window has = ta_ring_extent(mapping->ring, input->extent);
    const double noise = 1e-6;
    return ta_mapping_is_affine(mapping) && !input->has_gaps && input->extent.cols >= mapping->ring.period &&
           box.left >= has.col - noise && box.top >= has.row - noise &&
           box.right <= has.col + has.cols + noise && box.bottom <= has.row + has.rows + noise;
}

static void choose_reach(regrid_state *state, ta_window extent)
{
    state->stretch = ta_mapping_stretch(&state->mapping, extent);
    /* As in gdalwarp, kernels widen only past this. */
    const bool shrinks = fmax(state->stretch.x, state->stretch.y) > 1 / 0.95;
    state->shrink =
        shrinks ? (ta_point){fmax(state->stretch.x, 1), fmax(state->stretch.y, 1)} : (ta_point){1, 1};
    state->margin_x = ta_resampling_margin(state->method, state->shrink.x);
    state->margin_y = ta_resampling_margin(state->method, state->shrink.y);
}

/* False if the axis is flipped, or its numbers are too large for any grid. */
static bool find_axis(double offset, double step, ta_lattice_axis *axis)
{
    if (step < 1.0 / TA_MAX_SIDE || step > TA_MAX_SIDE || fabs(offset) > INT32_MAX)
        return false;
    *axis = step < 1 ? (ta_lattice_axis){llrint(offset * rint(1 / step)), 1, (int)rint(1 / step)}
                     : (ta_lattice_axis){llrint(offset) + (int)step / 2, (int)step, 1};
    return true;
}

/* An area within one cell has that cell as its mode, minimum and maximum. Its average may be rounded. */
static bool takes_nearest(const ta_band_info *band, const regrid_state *state)
{
    const ta_resampling method = method_for(band, state->method);
    const bool within_one = state->lattice.across.step == 1 && state->lattice.down.step == 1,
               turns_nan_to_marker =
                   ta_is_float(band->type.storage) && !isnan(ta_marker_as_double(band->type));
    return method == TA_RESAMPLE_NEAREST || (!ta_blends(method) && within_one && !turns_nan_to_marker);
}

static void find_lattice(regrid_state *state, const ta_layer *input)
{
    const double *affine = state->mapping.affine;
    state->on_lattice = ta_mapping_is_affine(&state->mapping) && state->mapping.lined_up &&
                        find_axis(affine[0], affine[1], &state->lattice.across) &&
                        find_axis(affine[3], affine[5], &state->lattice.down);
    /* A lattice would put a centre that is on the pole past the last row. */
    const double last_edge = (input->grid.rows - affine[3]) / affine[5];
    state->on_lattice &=
        isnan(state->mapping.pole_rows[0]) || fabs(last_edge - floor(last_edge) - 0.5) > 1e-9;
    for (int band = 0; band < input->band_count; band++)
        state->on_lattice &= takes_nearest(&input->bands[band], state);
}

/* At the rim, a cell may be torn between the edges of a source's map that don't join. */
static void check_total(const ta_layer *layer, const ta_mapping *mapping, ta_window extent)
{
    const ta_box box = ta_mapping_footprint(mapping, extent);
    const double turn = mapping->ring.period ? mapping->ring.period : ta_mapping_turn(mapping);
    if ((box.has_failures && isinf(turn)) ||
        (isinf(mapping->last_col) && box.right - box.left > turn + TA_GRID_TOLERANCE))
        ta_flow_warn(layer->flow,
                     "the grid passes the edge of its map, so the sum of %s may miss or repeat cells there: "
                     "give --bounds within the map",
                     ta_layer_origin(layer));
}

/* An overview is resampled even onto its own grid, so that the types are those that the full image gives. */
static ta_layer *new_regrid(ta_layer *layer, const ta_grid *grid, ta_resampling resampling, bool is_overview)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    if (flow && (!grid || !ta_resampling_name(resampling)))
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_layer_regrid needs a grid and a known method");
    if (flow && ta_layer_is_loose(layer))
        return ta_draw_loose(layer, grid);
    const ta_layer *target = flow ? ta_layer_new_source(flow, NULL, NULL, grid) : NULL;
    if (target)
        ta_check_datums(layer, target->grid.crs);
    if (!target || (!is_overview && ta_grid_equal(&layer->grid, &target->grid)))
        return target ? layer : NULL;
    regrid_state state = {.method = resampling == TA_RESAMPLE_DEFAULT ? TA_RESAMPLE_NEAREST : resampling};
    ta_mapping onto;
    const bool may_centre =
        layer->extent.cols == layer->grid.cols && !ta_crs_equal(layer->grid.crs, target->grid.crs);
    const ta_grid outline = may_centre ? ta_grid_centred(&layer->grid) : layer->grid;
    if (!ta_mapping_init(&onto, flow, &outline, &target->grid, ta_layer_origin(layer)) ||
        !ta_mapping_init(&state.mapping, flow, &target->grid, &layer->grid, ta_layer_origin(layer)))
        return NULL;
    const ta_window extent = ta_mapping_preimage(&state.mapping, &onto, layer->extent);
    const bool shifts = !is_overview && ta_mapping_is_affine(&state.mapping) && state.mapping.lined_up &&
                        state.mapping.affine[1] == 1 && state.mapping.affine[5] == 1;
    if (!shifts)
        ta_mapping_join_ends(&state.mapping, &onto);
    if (!shifts && state.method == TA_RESAMPLE_SUM && !ta_window_is_empty(extent)) {
        ta_mapping_keep_totals(&state.mapping);
        check_total(layer, &state.mapping, extent);
    }
    state.onto = onto;
    choose_reach(&state, extent);
    find_lattice(&state, layer);
    if (shifts)
        ta_format(state.action, sizeof state.action, "cut or padded");
    else
        ta_format(state.action, sizeof state.action, "%s (%s%s)",
                  onto.projection ? "reprojected" : "resampled",
                  ta_resampling_name(layer->band_count == 1 ? method_for(layer->bands, state.method)
                                                            : state.method),
                  is_overview ? ", by an overview" : "");

    ta_layer *input = covers_grid(&state.mapping, layer) ? layer : ta_layer_with_markers(layer);
    ta_layer *moved = ta_layer_new_step(&input, 1, shifts ? &shift_ops : &resample_ops, &state, sizeof state);
    if (!moved || !ta_layer_set_band_array(moved, input->bands, input->band_count))
        return NULL;
    moved->grid = target->grid;
    moved->extent = extent;
    moved->has_gaps = extent.cols < moved->grid.cols || extent.rows < moved->grid.rows;
    moved->tile_size = shifts ? moved->tile_size : TA_DEFAULT_TILE_SIZE;
    for (ta_band_info *band = moved->bands; !shifts && band < moved->bands + moved->band_count; band++)
        if (ta_blends(method_for(band, state.method))) {
            band->type = ta_cell_type_of(TA_FLOAT64);
            band->file_storage = 0;
            ta_forget_classes(flow, band);
        }
    if (onto.projection)
        ta_remember_crs_unit(moved);
    moved->lost_rpc |= moved->rpc && !shifts;
    moved->rpc = shifts ? moved->rpc : NULL;
    ta_shift_labels(moved, shifts ? (int)state.mapping.affine[0] : 0,
                    shifts ? (int)state.mapping.affine[3] : 0);
    return moved;
}

ta_layer *ta_layer_regrid(ta_layer *layer, const ta_grid *grid, ta_resampling resampling)
{
    return new_regrid(layer, grid, resampling, false);
}

ta_layer *ta_regrid_overview(ta_layer *overview, const ta_grid *grid, ta_resampling resampling)
{
    return new_regrid(overview, grid, resampling, true);
}

ta_layer *ta_layer_regrid_with(ta_layer *layer, const ta_grid *grid, const ta_grid_options *options)
{
    static const char offer = 0;
    ta_flow *flow = ta_layers_flow(&layer, 1);
    ta_grid_options own;
    ta_error err;
    if (!flow || !ta_flow_accept(flow, TA_READ_SIZED(ta_grid_options, &own, options, &err), &err))
        return NULL;
    ta_layer *moved = ta_layer_regrid(layer, grid, own.resampling);
    if (!moved || moved == layer || ta_layer_is_loose(layer) || ta_window_is_empty(moved->extent) ||
        (!own.from_overviews && ta_flow_peek_slot(flow, &offer)))
        return moved;
    const regrid_state *state = moved->state;
    if (fmin(state->stretch.x, state->stretch.y) <= 1)
        return moved;
    ta_layer *coarse = ta_coarsen_for_method(
        layer, state->method,
        (ta_coarsening){state->stretch.x, state->stretch.y, .trial = !own.from_overviews});
    if (!coarse || coarse == layer)
        return coarse ? moved : NULL;
    if (own.from_overviews)
        return ta_regrid_overview(coarse, &moved->grid, own.resampling);
    const double saving = (double)layer->grid.cols * layer->grid.rows / coarse->grid.cols / coarse->grid.rows;
    if (saving > 2 && ta_is_first_mention(flow, &offer))
        ta_flow_notice(flow,
                       "%s has an overview that is fine enough, with 1/%.0f of the cells: the from-overviews "
                       "option would read that, for a faster and slightly different result",
                       ta_layer_origin(layer), saving);
    return ta_flow_ok(flow) ? moved : NULL;
}

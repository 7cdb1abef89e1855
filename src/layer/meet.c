/* Choosing the grid on which layers meet. */
#include "layer/meet.h"

#include <string.h>

#include "base/memory.h"
#include "layer/bounds.h"
#include "layer/extent.h"
#include "layer/place.h"
#include "layer/shapes.h"

static bool has_bounds(const ta_grid_options *options)
{
    return ta_has_bounds(options->bounds);
}

static const ta_crs *crs_of_result(const ta_layer *first, const ta_grid_options *options)
{
    return options->like ? options->like->crs : options->crs ? options->crs : first->grid.crs;
}

/* Puts the bounds in the new grid's CRS. `bounds_crs` stays set only if they were moved. */
static bool move_bounds(const ta_layer *first, ta_grid_options *options)
{
    const ta_crs *crs = crs_of_result(first, options);
    if (!has_bounds(options) || ta_crs_equal(options->bounds_crs, crs))
        options->bounds_crs = NULL;
    if (!options->bounds_crs)
        return true;
    if (!crs)
        return ta_flow_fail(first->flow, TA_ERR_MISMATCH,
                            "the bounds are in %s, and %s has no CRS: give it one (--input-crs)",
                            ta_crs_name(options->bounds_crs),
                            options->like ? "the grid" : ta_layer_origin(first));
    const ta_grid area = ta_grid_over(options->bounds, options->bounds_crs);
    return ta_grid_bounds_in(first->flow, &area, crs, &options->bounds);
}

static ta_status check_options(const ta_grid_options *options, ta_error *err)
{
    TA_TRY(ta_check_bounds(options->bounds, err));
    if (!(options->x_resolution >= 0 && options->y_resolution >= 0 &&
          isfinite(options->x_resolution + options->y_resolution)) ||
        (options->x_resolution == 0 && options->y_resolution != 0))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a resolution must be above 0, not %g x %g",
                       options->x_resolution, options->y_resolution);
    if (options->like && (options->crs || options->x_resolution != 0 || options->extent != TA_EXTENT_DEFAULT))
        return TA_FAIL(
            err, TA_ERR_ARGUMENT,
            "a grid to be like has its own CRS, resolution and extent: give none of these with it");
    if (!ta_resampling_name(options->resampling) || (unsigned)options->extent > TA_EXTENT_UNION)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "resampling %d or extent %d is not known",
                       (int)options->resampling, (int)options->extent);
    return TA_OK;
}

static double cell_area(const ta_grid *grid)
{
    return fabs(grid->transform[1] * grid->transform[5] - grid->transform[2] * grid->transform[4]);
}

/* The first of the finest layers in `crs`, if there is one. */
static const ta_layer *finest_in(ta_layer *const *layers, int count, const ta_crs *crs)
{
    const ta_layer *finest = NULL;
    for (int i = 0; i < count; i++)
        if ((!finest || cell_area(&layers[i]->grid) < 0.999 * cell_area(&finest->grid)) &&
            ta_crs_equal(layers[i]->grid.crs, crs))
            finest = layers[i];
    return finest;
}

static ta_grid north_up(const ta_crs *crs, double x_resolution, double y_resolution)
{
    return (ta_grid){sizeof(ta_grid), .transform = {0, x_resolution, 0, 0, 0, -y_resolution}, .crs = crs};
}

static bool repeats_grid(ta_layer *const *layers, int i)
{
    return i > 0 && ta_grid_equal(&layers[i]->grid, &layers[i - 1]->grid);
}

/* As a scene's bands of 10 and 20 m do. Outlines are slow to move to another CRS. */
static bool repeats_ground(ta_layer *const *layers, int i)
{
    if (i == 0 || !ta_grid_has_transform(&layers[i]->grid))
        return false;
    const ta_grid *before = &layers[i - 1]->grid,
                  resized = ta_grid_resized(&layers[i]->grid, before->cols, before->rows);
    return ta_grid_equal(&resized, before);
}

/* In another CRS, a grid that goes round the globe has the same outline wherever it starts. */
static bool map_outline(ta_mapping *mapping, const ta_layer *layer, const ta_grid *to)
{
    const ta_grid from = ta_crs_equal(layer->grid.crs, to->crs) ? layer->grid : ta_grid_centred(&layer->grid);
    return ta_mapping_init(mapping, layer->flow, &from, to, ta_layer_origin(layer));
}

/* The side of a square as large as a cell's image: the least among the whole grid and its quarters. */
static double typical_cell(const ta_mapping *mapping)
{
    const ta_window whole = ta_grid_window(&mapping->from);
    const int cols = (whole.cols + 1) / 2, rows = (whole.rows + 1) / 2;
    double least = INFINITY;
    for (int part = 0; part <= 4; part++) {
        const ta_window quarter = {part & 1 ? whole.cols - cols : 0, part & 2 ? whole.rows - rows : 0, cols,
                                   rows};
        const ta_point stretch = ta_mapping_stretch(mapping, part < 4 ? quarter : whole);
        const bool has_image = stretch.x != 1 || stretch.y != 1;
        least = has_image ? fmin(least, sqrt(stretch.x * stretch.y)) : least;
    }
    return least;
}

/*
 * As gdalwarp: square cells, as many along the footprint's diagonal as the layer has along its own. That says
 * little of a curved footprint, whose cells are at most as large as a typical one of the layer.
 */
static double suggest_resolution(ta_layer *const *layers, int count, const ta_crs *crs)
{
    const ta_grid unit = north_up(crs, 1, 1);
    double finest = INFINITY;
    for (int i = 0; i < count; i++) {
        const ta_grid *grid = &layers[i]->grid;
        ta_mapping mapping;
        if (repeats_grid(layers, i) || !map_outline(&mapping, layers[i], &unit))
            continue;
        const ta_box box = ta_mapping_footprint(&mapping, ta_grid_window(grid));
        const ta_point stretch = ta_mapping_stretch(&mapping, ta_grid_window(grid));
        const double by_diagonal =
            hypot(box.right - box.left, box.bottom - box.top) / hypot(grid->cols, grid->rows);
        const double in_middle = fmax(stretch.x, stretch.y), turn = mapping.turn;
        double size = box.is_curved                 ? fmin(by_diagonal, typical_cell(&mapping))
                      : by_diagonal < 4 * in_middle ? by_diagonal
                                                    : in_middle;
        if (turn > 0 && box.right - box.left > turn - size / 2)
            size = turn / 2 / fmax(1, rint(turn / 2 / size)); /* so that cells fit the globe both ways */
        finest = fmin(finest, size);
    }
    return finest;
}

static ta_box box_of_bounds(const ta_grid *grid, ta_bounds bounds)
{
    ta_box box = {INFINITY, INFINITY, -INFINITY, .bottom = -INFINITY};
    for (int corner = 0; corner < 4; corner++) {
        const ta_point cell = ta_grid_to_cell(grid, (ta_point){corner & 1 ? bounds.x_max : bounds.x_min,
                                                               corner & 2 ? bounds.y_max : bounds.y_min});
        box = (ta_box){fmin(box.left, cell.x), fmin(box.top, cell.y), fmax(box.right, cell.x),
                       .bottom = fmax(box.bottom, cell.y)};
    }
    return box;
}

/* Mercator's poles, or the far pole of a stereographic map, are infinitely far. True if it cuts the box. */
static bool cut_endless(const ta_mapping *mapping, ta_box *box)
{
    const ta_crs_geometry crs = ta_projection_target(mapping->projection);
    const double half = crs.turn > 0 ? crs.turn / 2 : M_PI * crs.semi_major / crs.unit;
    const ta_box world = box_of_bounds(&mapping->to, (ta_bounds){-half, -half, half, half});
    const double most = 2 * (world.right - world.left);
    const bool across = box->right - box->left > most,
               down = box->bottom - box->top > 2 * (world.bottom - world.top);
    if (crs.geographic || half == 0 || !(across || down))
        return false;
    *box = (ta_box){across ? fmax(box->left, world.left) : box->left,
                    down ? fmax(box->top, world.top) : box->top,
                    across ? fmin(box->right, world.right) : box->right,
                    down ? fmin(box->bottom, world.bottom) : box->bottom, .is_curved = true};
    return true;
}

/* The layer's box in the cells of `base`. */
static bool find_box(const ta_layer *layer, const ta_grid *base, const ta_layer *must_line_up_with,
                     ta_box *box, const ta_layer **endless)
{
    ta_flow *flow = layer->flow;
    ta_mapping mapping;
    const bool may_fit = !must_line_up_with || ta_crs_equal(layer->grid.crs, base->crs);
    if ((may_fit || !layer->grid.crs != !base->crs) && !map_outline(&mapping, layer, base))
        return false;
    if (must_line_up_with && (!may_fit || !mapping.lined_up))
        return ta_flow_fail(
            flow, TA_ERR_MISMATCH,
            "the inputs' grids don't line up: %s has %s, and %s has %s. To resample them, give a "
            "method (--resample) or a grid (--like)%s",
            ta_layer_origin(must_line_up_with), ta_grid_describe(base).text, ta_layer_origin(layer),
            ta_grid_describe(&layer->grid).text, may_fit ? "" : ", or the CRS to meet in (--crs)");
    *box = ta_mapping_footprint(&mapping, ta_grid_window(&layer->grid));
    if (mapping.projection && cut_endless(&mapping, box))
        *endless = layer;
    return box->left < box->right ||
           ta_flow_fail(flow, TA_ERR_MISMATCH, "%s lies where %s has no coordinates", ta_layer_origin(layer),
                        ta_crs_name(base->crs));
}

/* The columns of `base` round the globe, if that can matter to these boxes; otherwise infinity. */
static double turn_among(const ta_grid *base, ta_box *boxes, int count, bool must_be_whole)
{
    const ta_box all = ta_box_union(boxes, count, INFINITY);
    const double y = ta_grid_to_world(base, (ta_point){0, (all.top + all.bottom) / 2}).y,
                 span = count > 1 ? (all.right - all.left) * fabs(base->transform[1]) : 0;
    const double turn = ta_grid_columns_in(base, ta_geometry_if_wide(base->crs, y, span).turn);
    return fabs(turn - rint(turn)) < 0.02 ? rint(turn) : must_be_whole ? INFINITY : turn;
}

/* The union of groups, each the intersection of its layers. A group is one layer, one scene or all. */
static bool find_extent(ta_layer *const *layers, int count, const int *scenes, const ta_grid_options *options,
                        const ta_grid *base, const ta_layer *must_line_up_with, ta_box *all)
{
    ta_flow *flow = layers[0]->flow;
    const ta_extent extent = options->extent;
    const ta_layer *endless = NULL;
    ta_box *boxes = ta_flow_alloc(flow, (size_t)count, sizeof *boxes);
    for (int i = 0; boxes && i < count; i++)
        if (repeats_grid(layers, i) || (!must_line_up_with && repeats_ground(layers, i)))
            boxes[i] = boxes[i - 1];
        else if (!find_box(layers[i], base, must_line_up_with, &boxes[i], &endless))
            return false;
    if (!boxes)
        return false;
    if (endless && !has_bounds(options))
        ta_flow_notice(flow,
                       "%s has no end in %s, so the grid stops half an equator from the origin: for another "
                       "area give --bounds",
                       ta_layer_origin(endless), ta_crs_name(base->crs));
    const double turn = turn_among(base, boxes, count, must_line_up_with);
    ta_box common = boxes[0];
    int apart = 0, groups = 0;
    for (int i = 0, first = 0; i < count; i++) {
        common = i == first ? boxes[i] : ta_box_intersection(common, boxes[i], turn);
        const bool meet = i == first || (common.right - common.left > TA_GRID_TOLERANCE &&
                                         common.bottom - common.top > TA_GRID_TOLERANCE);
        apart = apart || meet ? apart : i;
        if (i + 1 < count && extent != TA_EXTENT_UNION &&
            (extent == TA_EXTENT_INTERSECTION || !scenes || scenes[i + 1] == scenes[i]))
            continue;
        first = i + 1;
        if (meet)
            boxes[groups++] = common;
    }
    *all = ta_box_union(boxes, groups, turn);
    return all->left < all->right ||
           ta_flow_fail(layers[0]->flow, TA_ERR_MISMATCH,
                        "the inputs don't overlap: %s has %s, and %s has %s", ta_layer_origin(layers[0]),
                        ta_grid_describe(&layers[0]->grid).text, ta_layer_origin(layers[apart]),
                        ta_grid_describe(&layers[apart]->grid).text);
}

/* Grows a box to whole cells of `base`, except past a pole or a whole turn. */
static ta_box with_whole_cells(ta_flow *flow, const ta_grid *base, ta_box box)
{
    const double noise = TA_GRID_TOLERANCE;
    ta_crs_geometry crs;
    ta_error err;
    if (!ta_flow_accept(flow, base->crs->ops->get_geometry(base->crs, &crs, &err), &err))
        return box;
    const double pole = crs.geographic ? crs.turn / 4 / fabs(base->transform[5]) : INFINITY;
    box.right = box.left + fmin(ceil(box.right - box.left - noise), ta_grid_columns_in(base, crs.turn));
    box.top = box.top < 0.5 - pole ? -pole : box.top;
    const double rows = fmin(ceil(box.bottom - box.top - noise), 2 * pole);
    /* A map's two ends share the excess, so that the last row's centre is still on it. */
    box.top -= crs.geographic ? 0 : fmax(rows - (box.bottom - box.top), 0) / 2;
    box.bottom = box.bottom > pole - 0.5 ? pole : fmin(box.top + rows, pole);
    box.top = fmin(box.top, box.bottom - rows);
    return box;
}

/* With `keeps_edges` the box grows to whole cells of `base`. Otherwise the grid starts at its corner. */
static const ta_grid *cut_grid(ta_flow *flow, ta_grid base, ta_box box, bool keeps_edges)
{
    const double noise = TA_GRID_TOLERANCE;
    const ta_point start = keeps_edges ? (ta_point){floor(box.left + noise), floor(box.top + noise)}
                                       : (ta_point){box.left, box.top};
    const double cols = keeps_edges ? ceil(box.right - noise) - start.x : round(box.right - start.x);
    const double rows = keeps_edges ? ceil(box.bottom - noise) - start.y : round(box.bottom - start.y);
    if (!(cols <= TA_MAX_SIDE && rows <= TA_MAX_SIDE))
        return ta_flow_fail(
            flow, TA_ERR_LIMIT,
            "the grid would have %.0f x %.0f cells, past the limit of %d a side: the resolution and bounds "
            "are in the units of %s",
            cols, rows, TA_MAX_SIDE, ta_crs_name(base.crs));
    if (!keeps_edges && (cols < 1 || rows < 1))
        return ta_flow_fail(
            flow, TA_ERR_ARGUMENT,
            "a cell of %g is over twice the size of the whole extent: the resolution is in the units of %s",
            base.transform[1], ta_crs_name(base.crs));
    if (ta_grid_has_transform(&base)) {
        const ta_point origin = ta_grid_to_world(&base, start);
        base.transform[0] = origin.x;
        base.transform[3] = origin.y;
    }
    base.cols = (int)fmax(cols, 1);
    base.rows = (int)fmax(rows, 1);
    return ta_flow_copy(flow, &base, 1, sizeof base);
}

static bool check_overlap(ta_layer *const *layers, int count, const ta_grid *grid, bool all_must,
                          const ta_features *clip)
{
    ta_flow *flow = layers[0]->flow;
    for (int i = 0; i < count; i++) {
        ta_mapping onto, back;
        if (!ta_mapping_init(&onto, flow, &layers[i]->grid, grid, ta_layer_origin(layers[i])) ||
            !ta_mapping_init(&back, flow, grid, &layers[i]->grid, ta_layer_origin(layers[i])))
            return false;
        const bool meets =
            !ta_window_is_empty(ta_mapping_preimage(&back, &onto, ta_grid_window(&layers[i]->grid)));
        if (meets && !all_must)
            return true;
        if (!meets && (all_must || i == count - 1) && clip)
            return ta_flow_fail(
                flow, TA_ERR_MISMATCH,
                "%s misses the raster altogether: its bounds take %s, and %s has %s. If its CRS "
                "is wrong, give the right one with --input-crs",
                ta_ops_of_shapes(clip)->name(clip), ta_grid_describe(grid).text, ta_layer_origin(layers[i]),
                ta_grid_describe(&layers[i]->grid).text);
        if (!meets && (all_must || i == count - 1))
            return ta_flow_fail(flow, TA_ERR_MISMATCH, "%s the output: %s has %s, and the output %s",
                                all_must ? "an input doesn't overlap" : "no input overlaps",
                                ta_layer_origin(layers[i]), ta_grid_describe(&layers[i]->grid).text,
                                ta_grid_describe(grid).text);
    }
    return true;
}

static const ta_grid *choose_grid(ta_layer *const *layers, int count, const ta_grid_options *options,
                                  const int *scenes)
{
    ta_flow *flow = layers[0]->flow;
    const ta_crs *crs = options->crs ? options->crs : layers[0]->grid.crs;
    const ta_layer *finest = options->x_resolution == 0 ? finest_in(layers, count, crs) : NULL;
    const double size = options->like || finest || options->x_resolution > 0
                            ? options->x_resolution
                            : suggest_resolution(layers, count, crs);
    ta_grid base =
        finest ? finest->grid : north_up(crs, size, options->y_resolution > 0 ? options->y_resolution : size);
    /* The CRSs count as equal whatever their vertical parts. */
    if (ta_traits_of(options->crs).height_unit[0])
        base.crs = options->crs;
    ta_error err;
    if (options->like && !ta_flow_accept(flow, TA_READ_SIZED(ta_grid, &base, options->like, &err), &err))
        return NULL;
    ta_box box = {0, 0, base.cols, .bottom = base.rows};
    const bool may_resample = options->crs || options->resampling != TA_RESAMPLE_DEFAULT;
    if (!ta_flow_ok(flow) || (!options->like && !find_extent(layers, count, scenes, options, &base,
                                                             may_resample ? NULL : finest, &box)))
        return NULL;
    if (has_bounds(options) && !ta_grid_has_transform(&base))
        return ta_flow_fail(flow, TA_ERR_MISMATCH, "bounds need georeferencing, and %s has none",
                            ta_layer_origin(layers[0]));
    if (box.is_curved && !finest)
        box = with_whole_cells(flow, &base, box);
    /* A total needs the last part of a cell too. */
    if (options->resampling == TA_RESAMPLE_SUM && !options->like && !finest && !box.is_curved) {
        box.right = box.left + ceil(box.right - box.left - TA_GRID_TOLERANCE);
        box.bottom = box.top + ceil(box.bottom - box.top - TA_GRID_TOLERANCE);
    }
    if (options->clip && !options->like && !finest) {
        /* The cells are those that the job has without it. */
        const ta_point corner = ta_grid_to_world(&base, (ta_point){box.left, box.top});
        base.transform[0] = corner.x;
        base.transform[3] = corner.y;
    }
    return cut_grid(flow, base, has_bounds(options) ? box_of_bounds(&base, options->bounds) : box,
                    options->like || finest || options->bounds_crs || options->clip);
}

static bool is_on_lattice(const ta_grid *grid, const ta_grid *lattice)
{
    const double noise = 1e-6, *t = grid->transform, *own = lattice->transform;
    const ta_point corner = ta_grid_to_cell(lattice, (ta_point){t[0], t[3]});
    return t[1] == own[1] && t[2] == own[2] && t[4] == own[4] && t[5] == own[5] &&
           fabs(corner.x - rint(corner.x)) < noise && fabs(corner.y - rint(corner.y)) < noise;
}

/* The same ground in the lattice's cells. Passes NULL through. */
static const ta_grid *move_to_lattice(ta_flow *flow, const ta_grid *grid, const ta_grid *lattice)
{
    if (!grid || !ta_crs_equal(grid->crs, lattice->crs) || !ta_grid_has_transform(grid) ||
        !ta_grid_has_transform(lattice) || is_on_lattice(grid, lattice))
        return grid;
    ta_grid base = *grid;
    memcpy(base.transform, lattice->transform, sizeof base.transform);
    ta_box box = TA_EMPTY_BOX;
    for (int corner = 0; corner < 4; corner++) {
        const ta_point own = {corner & 1 ? grid->cols : 0, corner & 2 ? grid->rows : 0},
                       cell = ta_grid_to_cell(&base, ta_grid_to_world(grid, own));
        ta_box_extend(&box, cell.x, cell.y);
    }
    return cut_grid(flow, base, box, true);
}

/* `clip` stays set only if it gives the bounds. */
static bool take_bounds_of_clip(const ta_layer *first, ta_grid_options *options)
{
    options->clip = has_bounds(options) ? NULL : options->clip;
    return !options->clip ||
           ta_ops_of_shapes(options->clip)
               ->bounds(first->flow, options->clip, crs_of_result(first, options), &options->bounds);
}

/* Polygons have no say in the grid, unless they are alone. */
static bool leave_out_loose(ta_layer *const **layers, int *count, const int **scenes,
                            const ta_grid_options *options)
{
    ta_flow *flow = (*layers)[0]->flow;
    int kept = 0;
    for (int i = 0; i < *count; i++)
        kept += !ta_layer_is_loose((*layers)[i]);
    if (kept == 0 && !options->like && options->x_resolution == 0)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT,
                            "%s has polygons, and no raster is read to give them cells: add --like FILE, or "
                            "--resolution",
                            ta_layer_origin((*layers)[0]));
    if (kept == *count || (kept == 0 && !options->like))
        return true;
    ta_layer **fixed = ta_flow_alloc(flow, (size_t)kept + 1, sizeof(ta_layer *));
    int *own_scenes = ta_flow_alloc(flow, (size_t)kept + 1, sizeof *own_scenes);
    if (!fixed || !own_scenes)
        return false;
    for (int i = 0, next = 0; i < *count; i++)
        if (!ta_layer_is_loose((*layers)[i])) {
            own_scenes[next] = *scenes ? (*scenes)[i] : 0;
            fixed[next++] = (*layers)[i];
        }
    if (kept == 0)
        fixed[kept++] = ta_draw_loose((*layers)[0], options->like);
    *layers = fixed;
    *scenes = *scenes ? own_scenes : NULL;
    *count = kept;
    return ta_flow_ok(flow);
}

const ta_grid *ta_meet(ta_layer *const *layers, int count, const ta_grid_options *given, const int *scenes,
                       ta_resampling *resampling)
{
    ta_flow *flow = ta_layers_flow(layers, count);
    ta_grid_options options;
    ta_error err;
    if (!flow || !ta_flow_accept(flow, TA_READ_SIZED(ta_grid_options, &options, given, &err), &err))
        return NULL;
    if (!leave_out_loose(&layers, &count, &scenes, &options))
        return NULL;
    const bool is_union =
        options.extent == TA_EXTENT_DEFAULT ? scenes != NULL : options.extent == TA_EXTENT_UNION;
    const bool keeps_lattice = options.lattice && is_union && !options.like &&
                               (options.crs || options.resampling || options.x_resolution > 0);
    ta_grid lattice = {0};
    if (keeps_lattice && !ta_flow_read_grid(flow, options.lattice, &lattice))
        return NULL;
    if (!options.crs && lattice.crs && !ta_crs_equal(lattice.crs, layers[0]->grid.crs))
        options.crs = lattice.crs;
    options.bounds = ta_bounds_unwrapped(
        options.bounds, options.bounds_crs ? options.bounds_crs : crs_of_result(layers[0], &options));
    if (!ta_flow_accept(flow, check_options(&options, &err), &err) || !move_bounds(layers[0], &options) ||
        !take_bounds_of_clip(layers[0], &options))
        return NULL;
    for (int i = 0; options.crs && i < count; i++)
        if (!ta_layer_can_be_reprojected(layers[i]))
            return NULL;
    *resampling = options.resampling;
    const ta_grid *grid = choose_grid(layers, count, &options, scenes);
    if (keeps_lattice)
        grid = move_to_lattice(flow, grid, &lattice);
    if (!grid || !ta_flow_accept(flow, ta_grid_check(grid, &err), &err))
        return NULL;
    return (!options.like && !has_bounds(&options)) ||
                   check_overlap(layers, count, grid, !is_union, options.clip)
               ? grid
               : NULL;
}

const ta_grid *ta_layers_grid(ta_layer *const *layers, int count, const ta_grid_options *options)
{
    ta_resampling unused;
    return ta_meet(layers, count, options, NULL, &unused);
}

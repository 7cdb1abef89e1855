#include "layer/place.h"

#include <string.h>

#include "base/text.h"
#include "layer/bands.h"
#include "layer/coarsen.h"

static ta_status read_input(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    return ta_layer_read(layer->inputs[0], place, out, err);
}

ta_layer *ta_layer_with_crs(ta_layer *layer, const ta_crs *crs)
{
    static const ta_layer_ops ops = {
        .read = read_input, .shares_tiles = true, .select_bands = ta_select_in_input};
    ta_layer *placed = ta_layer_new_step(&layer, 1, &ops, NULL, 1);
    if (placed)
        placed->grid.crs = crs;
    return placed;
}

bool ta_layer_require_transform(const ta_layer *layer, const char *purpose)
{
    if (ta_grid_has_transform(&layer->grid))
        return true;
    return ta_flow_fail(
        layer->flow, TA_ERR_MISMATCH,
        "%s needs a transform, and %s has none: it is %s. Control points and RPCs are not used "
        "to place cells: apply them first, with gdalwarp",
        purpose, ta_layer_origin(layer), ta_grid_describe(&layer->grid).text);
}

bool ta_layer_can_be_reprojected(const ta_layer *layer)
{
    return ta_layer_require_transform(layer, "reprojecting") &&
           (layer->grid.crs || ta_flow_fail(layer->flow, TA_ERR_MISMATCH,
                                            "%s has no CRS to be reprojected from: give it one (--input-crs)",
                                            ta_layer_origin(layer)));
}

void ta_check_coordinates(const ta_layer *layer)
{
    if (ta_layer_needs_warping(layer))
        ta_flow_warn(
            layer->flow,
            "%s is placed only by control points or RPCs, so the formula's coordinates and cell sizes count "
            "cells: apply them first, with gdalwarp",
            ta_layer_origin(layer));
}

/* Datums on the ellipsoids of GPS are a metre or two apart, and a sphere's latitudes are by custom theirs. */
static bool is_geocentric(ta_crs_geometry crs)
{
    return crs.flattening == 0 || fabs(crs.semi_major - 6378137) <= 3;
}

static bool is_new_pair(ta_flow *flow, const ta_crs *from, const ta_crs *to)
{
    typedef struct pair {
        const struct pair *earlier;
        const ta_crs *from, *to;
    } pair;
    static const char key;
    /* Rating a shift takes milliseconds, which a service cannot spend in each scope. */
    for (const ta_flow *owner = flow; owner; owner = ta_flow_outer(owner))
        for (const pair *known = ta_flow_peek_slot(owner, &key); known; known = known->earlier)
            if (known->from == from && known->to == to)
                return false;
    void **latest = ta_flow_slot(flow, &key);
    return latest && (*latest = ta_flow_copy(flow, &(pair){*latest, from, to}, 1, sizeof(pair)));
}

void ta_check_datum_shift(ta_flow *flow, const ta_crs *from, const ta_crs *to, ta_point at, double tolerance)
{
    enum { USUAL_SHIFT = 200 }; /* metres, from an older datum to WGS 84 */
    ta_crs_geometry source, target;
    ta_datum_shift shift;
    ta_error ignored; /* the transformer reports these */
    if (from->ops->get_geometry(from, &source, &ignored) != TA_OK ||
        to->ops->get_geometry(to, &target, &ignored) != TA_OK ||
        (is_geocentric(source) && is_geocentric(target)) || !is_new_pair(flow, from, to) ||
        from->ops->rate_shift(from, to, at.x, at.y, &shift, &ignored) != TA_OK ||
        (!shift.is_ballpark && !shift.missing_grid[0]))
        return;
    char fault[96] = "takes their datums for one, so places may be hundreds of metres off", text[640];
    if (!shift.is_ballpark)
        ta_format(fault, sizeof fault, "shifts the datum only to within %g m", shift.accuracy);
    if (shift.missing_grid[0])
        ta_format(text, sizeof text, "from %s to %s PROJ lacks the grid %s, and %s: fetch it with projsync",
                  from->name, to->name, shift.missing_grid, fault);
    else
        ta_format(text, sizeof text,
                  "from %s to %s PROJ knows no shift here, and %s: give the input's CRS with its datum or "
                  "+towgs84 (--input-crs)",
                  from->name, to->name, fault);
    if ((shift.is_ballpark ? USUAL_SHIFT : shift.accuracy) > tolerance)
        ta_flow_warn(flow, "%s", text);
    else
        ta_flow_notice(flow, "%s", text);
}

static void check_horizontal_datums(const ta_layer *layer, const ta_crs *crs)
{
    const ta_grid *grid = &layer->grid;
    ta_crs_geometry own;
    if (grid->crs->ops->get_geometry(grid->crs, &own, &(ta_error){0}) != TA_OK)
        return;
    const double cell =
        hypot(grid->transform[2], grid->transform[5]) * own.unit * (own.geographic ? own.semi_major : 1);
    ta_check_datum_shift(layer->flow, grid->crs, crs,
                         ta_grid_to_world(grid, (ta_point){grid->cols / 2.0, grid->rows / 2.0}), cell / 10);
}

void ta_check_datums(const ta_layer *layer, const ta_crs *crs)
{
    static const char nameless;
    const ta_crs *own = layer->grid.crs;
    if (!own || !crs || own == crs || own->ops != crs->ops)
        return;
    const ta_crs_traits from = ta_traits_of(own), to = ta_traits_of(crs);
    if (!ta_crs_equal(own, crs))
        check_horizontal_datums(layer, crs);
    else if (from.datum_is_nameless != to.datum_is_nameless && ta_is_first_mention(layer->flow, &nameless))
        ta_flow_notice(layer->flow, "%s has an unknown datum on the WGS 84 ellipsoid, and is taken for %s",
                       (from.datum_is_nameless ? own : crs)->name,
                       (from.datum_is_nameless ? crs : own)->name);
    if (from.height_datum[0] && to.height_datum[0] && strcmp(from.height_datum, to.height_datum) != 0)
        ta_flow_warn(
            layer->flow,
            "heights above %s are not shifted to %s, the result's vertical datum: add the difference "
            "in a formula, or shift them first with gdalwarp",
            from.height_datum, to.height_datum);
}

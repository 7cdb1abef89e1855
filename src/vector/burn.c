/* Polygons as cells. */
#include "vector/burn.h"

#include <string.h>

#include "base/text.h"
#include "layer/bounds.h"
#include "layer/facts.h"
#include "layer/shapes.h"
#include "tile/cell_type.h"
#include "vector/cover.h"

typedef struct {
    ta_drawing drawing;
    const ta_features *polygons;
    const ta_field *field; /* NULL for 1 */
    bool nodata_outside;
    ta_band_info band;
    const ta_placement *placement; /* once it has a grid */
} burning;

typedef union {
    uint8_t byte;
    int32_t narrow;
    int64_t wide;
    double real;
} cell;

static cell cell_of(const burning *b, size_t feature)
{
    cell value = {.wide = 0};
    if (!b->field)
        value.byte = 1;
    else if (b->field->missing[feature])
        ta_nodata_cell(b->band.type, &value);
    else if (b->field->reals)
        value.real = b->field->reals[feature];
    else if (b->band.type.storage == TA_INT32)
        value.narrow = (int32_t)b->field->integers[feature];
    else
        value.wide = b->field->integers[feature];
    return value;
}

static void fill(const ta_band_memory *band, int col, int row, int cols, cell value)
{
    ta_copy_cells(ta_cell_at(band, col, row), band->cell_stride, &value, 0,
                  ta_storage_size(band->type.storage), (size_t)cols);
}

static ta_status read_burnt(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    const burning *b = layer->state;
    const ta_window window = place->window;
    TA_TRY(ta_layer_alloc_tile(layer, window.cols, window.rows, out, err));
    const ta_band_memory band = (*out)->bands[0].memory;
    cell outside = {.wide = 0};
    if (b->nodata_outside)
        ta_nodata_cell(band.type, &outside);
    for (int row = 0; row < window.rows; row++)
        fill(&band, 0, row, window.cols, outside);
    ta_found found = {0};
    ta_cover cover = {0};
    ta_status status = ta_placement_find(b->placement, window, &found, err);
    for (size_t i = 0; status == TA_OK && i < found.count; i++) {
        status = ta_cover_polygon(&cover, b->placement, found.at[i], window, TA_CELLS_CENTER, err);
        const cell value = cell_of(b, found.at[i]);
        for (size_t k = 0; status == TA_OK && k < cover.count; k++)
            fill(&band, cover.runs[k].col - window.col, cover.runs[k].row - window.row, cover.runs[k].cols,
                 value);
    }
    ta_cover_free(&cover);
    free(found.at);
    return status;
}

static size_t trace_burnt(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    (void)layer, (void)footprint, (void)tracer;
    return TA_COVER_BYTES;
}

/* A failure is left for the read to report. */
static void identify_burnt(const ta_layer *layer, ta_window window, ta_facts *facts)
{
    const burning *b = layer->state;
    ta_found found = {0};
    facts->is_unknown = ta_placement_find(b->placement, window, &found, &(ta_error){0}) != TA_OK;
    facts->has_input = found.count > 0 || facts->is_unknown;
    facts->fills = facts->has_input || !b->nodata_outside;
    facts->name = b->polygons->info.name;
    ta_add_fact(facts, found.count > 0 ? b->polygons->digest : 0);
    ta_add_crs(facts, b->polygons->info.crs);
    ta_add_band(facts, &b->band);
    for (size_t i = 0; i < found.count; i++)
        ta_add_fact(facts, (uint64_t)cell_of(b, found.at[i]).wide);
    free(found.at);
}

static ta_layer *labelled(ta_layer *layer, const burning *b)
{
    if (!layer || !ta_layer_set_band_array(layer, &b->band, 1))
        return NULL;
    layer->origin = b->polygons->info.name;
    return layer;
}

static ta_layer *draw(const ta_drawing *drawing, ta_flow *flow, const ta_grid *grid)
{
    static const ta_layer_ops ops = {.read = read_burnt, .trace = trace_burnt, .identify = identify_burnt};
    burning *b = ta_flow_copy(flow, drawing, 1, sizeof *b);
    ta_layer *layer = b ? ta_layer_new_source(flow, &ops, b, grid) : NULL;
    if (!layer || !(b->placement = ta_place_features(flow, b->polygons, &layer->grid, false)))
        return NULL;
    ta_hold_bytes(flow, b->placement, b->placement->bytes);
    return labelled(layer, b);
}

static ta_status refuse_text(const ta_features_info *info, const ta_field *field, ta_error *err)
{
    char others[400] = "";
    for (int i = 0; i < info->field_count; i++) {
        const size_t used = strlen(others);
        if (!info->fields[i]->texts)
            ta_format(others + used, sizeof others - used, "%s%s", used ? ", " : "", info->fields[i]->name);
    }
    return TA_FAIL(err, TA_ERR_ARGUMENT, "%s: the field %s is text, and cells hold numbers. %s%s", info->name,
                   field->name, *others ? "Its fields of numbers are " : "With no field, the polygons are 1",
                   others);
}

static ta_status choose_type(burning *b, const char *name, ta_error *err)
{
    b->band.type = ta_cell_type_of(TA_UINT8);
    if (!name)
        return TA_OK;
    const ta_features_info *info = &b->polygons->info;
    TA_TRY(ta_features_field(b->polygons, name, &b->field, err));
    if (b->field->texts)
        return refuse_text(info, b->field, err);
    bool is_narrow = true;
    for (size_t i = 0; b->field->integers && i < info->count; i++)
        is_narrow &= b->field->integers[i] > INT32_MIN && b->field->integers[i] <= INT32_MAX;
    b->band.type = ta_cell_type_of(b->field->reals ? TA_FLOAT64 : is_narrow ? TA_INT32 : TA_INT64);
    b->band.name = b->field->name;
    return TA_OK;
}

static burning *new_burning(ta_flow *flow, const ta_features *polygons, const ta_burn_options *options)
{
    ta_burn_options own;
    ta_error err;
    if (!ta_require_kind(flow, polygons, TA_GEOMETRY_POLYGONS) ||
        !ta_flow_accept(flow, TA_READ_SIZED(ta_burn_options, &own, options, &err), &err))
        return NULL;
    burning b = {{draw}, polygons, .nodata_outside = own.nodata_outside};
    return ta_flow_accept(flow, choose_type(&b, own.field, &err), &err) ? ta_flow_copy(flow, &b, 1, sizeof b)
                                                                        : NULL;
}

ta_layer *ta_layer_burn(ta_flow *flow, const ta_features *polygons, const ta_grid *grid,
                        const ta_burn_options *options)
{
    const burning *b = new_burning(flow, polygons, options);
    return b ? draw(&b->drawing, flow, grid) : NULL;
}

ta_layer *ta_layer_burn_later(ta_flow *flow, const ta_features *polygons, const ta_burn_options *options)
{
    burning *b = new_burning(flow, polygons, options);
    if (!b)
        return NULL;
    const ta_bounds own = polygons->info.bounds;
    const bool has_area = own.x_min < own.x_max && own.y_min < own.y_max;
    const ta_grid area = ta_grid_over(has_area ? own : (ta_bounds){0, 0, 1, 1}, polygons->info.crs);
    return labelled(ta_layer_new_loose(flow, &b->drawing, &area), b);
}

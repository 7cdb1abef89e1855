/* A collection of tiles as a layer. A sink gathers them, and the sinks that come after it read from there. */
#include <string.h>

#include "base/memory.h"
#include "layer/layer.h"

typedef struct {
    const ta_layer *layer;
    const ta_records *records; /* keyed as by put_key() */
} gathered;

enum { KEY_SIZE = TA_TILE_KEY_SIZE + 8 };

static void put_key(char *bytes, ta_tile_key key, int scene)
{
    ta_key_put_int(bytes, key.row);
    ta_key_put_int(bytes + 8, key.col);
    ta_key_put_int(bytes + TA_TILE_KEY_SIZE, scene);
}

static ta_window window_of(const ta_layer *layer, ta_tile_key key)
{
    const int size = layer->tile_size;
    return ta_window_intersect((ta_window){key.col * size, key.row * size, size, size},
                               ta_grid_window(&layer->grid));
}

static ta_status check_record(ta_task *task, const ta_record *record, void *user, ta_error *err)
{
    const ta_layer *layer = ((const gathered *)user)->layer;
    const ta_tile_key key = ta_record_tile_key(record), last = ta_layer_key_bounds(layer).max;
    const int scene = record->key.size >= KEY_SIZE && layer->scene_count > 1 ? ta_record_scene(record) : 0;
    if (key.col < 0 || key.row < 0 || key.col > last.col || key.row > last.row || scene < 0 ||
        scene >= layer->scene_count)
        return TA_FAIL(
            err, TA_ERR_MISMATCH,
            "a tile has the key (%d, %d) and scene %d, and its layer has keys up to (%d, %d) and %d scenes",
            key.col, key.row, scene, last.col, last.row, layer->scene_count);
    TA_TRY(ta_layer_check_tile(layer, record->value.data, window_of(layer, key), "the collection has", err));
    char bytes[KEY_SIZE];
    put_key(bytes, key, scene);
    return ta_emit(task, (ta_bytes){bytes, sizeof bytes}, record->value, err);
}

/* `*out` is borrowed, or NULL. */
static ta_status find_tile(const ta_records *records, ta_tile_key key, int scene, const ta_tile **out,
                           ta_error *err)
{
    char bytes[KEY_SIZE];
    put_key(bytes, key, scene);
    const ta_record *found = ta_records_find(records, (ta_bytes){bytes, sizeof bytes});
    *out = found ? found->value.data : NULL;
    if (found && found + 1 < records->items + records->count &&
        memcmp(found[1].key.data, bytes, sizeof bytes) == 0)
        return TA_FAIL(err, TA_ERR_MISMATCH,
                       "the collection has several tiles for the key (%d, %d) of scene %d: reduce them, or "
                       "give the layer more scenes",
                       key.col, key.row, scene);
    return TA_OK;
}

/* Pastes the tiles under the window into `result`, unless that is NULL, and counts the cells that they have.
 */
static ta_status paste_tiles(const ta_layer *layer, const ta_place *place, ta_tile *result, size_t *present,
                             ta_error *err)
{
    const ta_window window = place->window;
    const int size = layer->tile_size;
    *present = 0;
    for (int row = window.row / size; row <= (window.row + window.rows - 1) / size; row++)
        for (int col = window.col / size; col <= (window.col + window.cols - 1) / size; col++) {
            const ta_tile *tile;
            TA_TRY(find_tile(((const gathered *)layer->state)->records, (ta_tile_key){col, row}, place->scene,
                             &tile, err));
            const ta_window whole = window_of(layer, (ta_tile_key){col, row}),
                            part = ta_window_intersect(whole, window);
            *present += tile ? ta_window_cells(part) : 0;
            for (int band = 0; tile && result && band < layer->band_count; band++)
                ta_band_paste(&result->bands[band].memory, part.col - window.col, part.row - window.row,
                              &tile->bands[band].memory,
                              (ta_window){part.col - whole.col, part.row - whole.row, part.cols, part.rows});
        }
    return TA_OK;
}

static ta_status read_gathered(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    if (!ta_collected(((const gathered *)layer->state)->records))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a layer from a collection has no tiles until its flow has run");
    const ta_window window = place->window;
    size_t present;
    TA_TRY(paste_tiles(layer, place, NULL, &present, err));
    if (present == 0)
        return TA_OK;
    TA_TRY((present == ta_window_cells(window) ? ta_layer_alloc_tile : ta_layer_empty_tile)(
        layer, window.cols, window.rows, out, err));
    return paste_tiles(layer, place, *out, &present, err);
}

static bool set_scenes(ta_layer *layer, const ta_tile_layout *layout)
{
    ta_flow *flow = layer->flow;
    if (layout->tile_size < 0 || layout->tile_size > TA_MAX_SIDE || layout->scene_count < 0 ||
        layout->scene_count > TA_MAX_PATHS)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT,
                            "a layer cannot have tiles of %d cells a side and %d scenes", layout->tile_size,
                            layout->scene_count);
    layer->tile_size = layout->tile_size ? layout->tile_size : TA_DEFAULT_TILE_SIZE;
    layer->scene_count = TA_MAX_OF(layout->scene_count, 1);
    layer->paths = (size_t)layer->scene_count;
    for (int scene = 0; layout->dates && scene < layer->scene_count; scene++)
        if (layout->dates[scene].year && !ta_date_is_valid(layout->dates[scene]))
            return ta_flow_fail(flow, TA_ERR_ARGUMENT, "the date of scene %d is not a date", scene);
    if (layout->dates)
        layer->dates = ta_flow_copy(flow, layout->dates, (size_t)layer->scene_count, sizeof *layout->dates);
    return ta_flow_ok(flow);
}

ta_layer *ta_layer_from_tiles(ta_collection *tiles, const ta_tile_layout *layout)
{
    static const ta_layer_ops ops = {.read = read_gathered};
    ta_flow *flow = ta_collection_flow(tiles);
    ta_tile_layout own;
    ta_error err;
    if (!ta_flow_ok(flow) || !ta_flow_accept(flow, TA_READ_SIZED(ta_tile_layout, &own, layout, &err), &err))
        return NULL;
    if (!own.grid || !ta_holds_type(tiles, ta_tile_value_type()))
        return ta_flow_fail(flow, TA_ERR_ARGUMENT,
                            "ta_layer_from_tiles needs a collection of tiles, and a grid");
    gathered *state = ta_flow_alloc(flow, 1, sizeof *state);
    ta_layer *layer = ta_layer_new_source(flow, &ops, state, own.grid);
    if (!layer || !ta_layer_set_bands(layer, own.bands, own.band_count) || !set_scenes(layer, &own))
        return NULL;
    *state = (gathered){layer, ta_collect(ta_flat_map(tiles, ta_tile_value_type(), check_record, state))};
    return state->records ? layer : NULL;
}

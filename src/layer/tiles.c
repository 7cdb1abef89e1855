/* A layer as keyed records, and putting those together again. */
#include "base/memory.h"
#include "base/text.h"
#include "layer/layer.h"

enum { KEY_PART = 8 }; /* a key is the row, then the column */

static void retain_tile(const void *tile)
{
    ta_tile_retain(tile);
}

static void release_tile(const void *tile)
{
    ta_tile_release((ta_tile *)tile);
}

const ta_value_type *ta_tile_value_type(void)
{
    static const ta_value_type type = {sizeof type, "tiles", retain_tile, release_tile};
    return &type;
}

ta_bytes ta_tile_value(const ta_tile *tile)
{
    return (ta_bytes){tile, tile ? ta_tile_bytes(tile) : 0};
}

ta_tile_key ta_record_tile_key(const ta_record *record)
{
    if (!record || record->key.size < (size_t)2 * KEY_PART)
        return (ta_tile_key){-1, -1};
    const char *key = record->key.data;
    return (ta_tile_key){(int)ta_key_get_int(key + KEY_PART), (int)ta_key_get_int(key)};
}

static ta_status emit_tile(const ta_tile *tile, const ta_place *place, void *user, ta_error *err)
{
    const ta_layer *layer = user;
    char key[2 * KEY_PART];
    ta_key_put_int(key, place->window.row / layer->tile_size);
    ta_key_put_int(key + KEY_PART, place->window.col / layer->tile_size);
    return tile ? ta_emit(place->task, (ta_bytes){key, sizeof key}, ta_tile_value(tile), err) : TA_OK;
}

static ta_collection *traverse_tiles(ta_layer *layer, ta_visit_fn *visit, bool extent_only)
{
    if (!layer)
        return NULL;
    return ta_layer_traverse(layer, &(ta_traversal){.tile_size = layer->tile_size,
                                                    .type = ta_tile_value_type(),
                                                    .task_bytes = ta_waiting_tile_bytes(layer),
                                                    .grouped = true,
                                                    .visit = visit,
                                                    .user = layer,
                                                    .extent_only = extent_only});
}

ta_collection *ta_layer_tiles(ta_layer *layer)
{
    return traverse_tiles(layer, emit_tile, true);
}

static ta_status emit_tile_or_nodata(const ta_tile *tile, const ta_place *place, void *layer, ta_error *err)
{
    ta_tile *empty = NULL;
    if (!tile)
        TA_TRY(ta_layer_empty_tile(layer, place->window.cols, place->window.rows, &empty, err));
    const ta_status status = emit_tile(tile ? tile : empty, place, layer, err);
    ta_tile_release(empty);
    return status;
}

typedef struct {
    const ta_layer *layer;
    ta_tile *raster, **out;
} stitcher;

static ta_status allocate_raster(void *user, ta_error *err)
{
    stitcher *stitch = user;
    return ta_layer_alloc_tile(stitch->layer, stitch->layer->grid.cols, stitch->layer->grid.rows,
                               &stitch->raster, err);
}

static ta_status paste_tile(const ta_record *record, void *user, ta_error *err)
{
    (void)err;
    const stitcher *stitch = user;
    const ta_tile_key key = ta_record_tile_key(record);
    const int size = stitch->layer->tile_size;
    ta_tile_paste(stitch->raster, key.col * size, key.row * size, record->value.data);
    return TA_OK;
}

static ta_status hand_over_raster(void *user, ta_error *err)
{
    (void)err;
    const stitcher *stitch = user;
    *stitch->out = stitch->raster;
    return TA_OK;
}

static void discard_raster(void *user)
{
    ta_tile_release(((stitcher *)user)->raster);
}

void ta_layer_stitch(ta_layer *layer, ta_tile **out)
{
    if (!out) {
        ta_flow_fail(ta_layer_flow(layer), TA_ERR_ARGUMENT, "ta_layer_stitch: `out` is NULL");
        return;
    }
    *out = NULL;
    ta_flow *flow = ta_layers_flow(&layer, 1);
    if (!flow || !ta_layer_require_one_scene(layer, "stitch"))
        return;
    const size_t bytes = ta_size_mul(ta_size_mul((size_t)layer->grid.cols, (size_t)layer->grid.rows),
                                     ta_layer_cell_bytes(layer));
    if (bytes > ta_flow_memory(flow))
        ta_flow_fail(flow, TA_ERR_LIMIT, "the stitched raster needs %s, and the memory limit is %s",
                     ta_bytes_text(bytes).text, ta_bytes_text(ta_flow_memory(flow)).text);
    stitcher *stitch = ta_flow_copy(flow, &(stitcher){layer, NULL, out}, 1, sizeof *stitch);
    ta_write(traverse_tiles(layer, emit_tile_or_nodata, false),
             TA_OPTIONS(ta_sink, .open = allocate_raster, .write = paste_tile, .commit = hand_over_raster,
                        .discard = discard_raster),
             stitch);
}

/* A layer as keyed records, and putting those together again. */
#include <string.h>

#include <tilealg/composite.h>

#include "base/memory.h"
#include "base/text.h"
#include "layer/layer.h"

/* Where the parts of a key start. */
enum { ROW = 0, COL = 8, SCENE = TA_TILE_KEY_SIZE, DAYS = 24, KEY_SIZE = 32 };
#define NO_DATE INT64_MIN

static void retain_tile(const void *tile)
{
    ta_tile_retain(tile);
}

static void release_tile(const void *tile)
{
    ta_tile_release((ta_tile *)tile);
}

/* Outside the process a tile is its shape, each band's label, and then the cells band by band. */
typedef struct {
    int32_t cols, rows, bands;
} coded_shape;

typedef struct {
    uint32_t storage, has_marker;
    uint64_t marker;
    ta_scaling scaling;
} coded_band;

static size_t encode_tile(const void *object, void *bytes)
{
    const ta_tile *tile = object;
    const size_t head = sizeof(coded_shape) + (size_t)tile->band_count * sizeof(coded_band);
    if (!bytes)
        return head + ta_tile_bytes(tile);
    char *label =
        mempcpy(bytes, &(coded_shape){tile->cols, tile->rows, tile->band_count}, sizeof(coded_shape));
    char *cells = (char *)bytes + head;
    for (int band = 0; band < tile->band_count; band++) {
        const ta_band_memory *from = &tile->bands[band].memory;
        const ta_cell_type type = from->type;
        const coded_band coded = {type.storage, type.has_marker, type.has_marker ? type.marker.u : 0,
                                  from->scaling};
        label = mempcpy(label, &coded, sizeof coded);
        const size_t size = ta_storage_size(type.storage);
        for (int row = 0; row < tile->rows; row++, cells += size * (size_t)tile->cols)
            ta_copy_cells(cells, (ptrdiff_t)size, ta_cell_at(from, 0, row), from->cell_stride, size,
                          (size_t)tile->cols);
    }
    return (size_t)(cells - (char *)bytes);
}

static ta_status fail_no_tile(ta_error *err)
{
    return TA_FAIL(err, TA_ERR_FORMAT, "a record's bytes are not a tile");
}

static ta_status decode_bands(coded_shape shape, ta_bytes bytes, ta_band_memory *bands, ta_tile **out,
                              ta_error *err)
{
    const size_t count = ta_size_mul((size_t)shape.cols, (size_t)shape.rows);
    const char *next = (const char *)bytes.data + sizeof shape;
    size_t total = sizeof shape;
    for (int band = 0; band < shape.bands; band++, next += sizeof(coded_band)) {
        coded_band coded;
        memcpy(&coded, next, sizeof coded);
        bands[band] =
            (ta_band_memory){{(ta_storage)coded.storage, coded.has_marker != 0, {.u = coded.marker}},
                             .scaling = coded.scaling};
        if (ta_cell_type_check(bands[band].type, err) != TA_OK ||
            ta_scaling_check(coded.scaling, err) != TA_OK)
            return fail_no_tile(err);
        total =
            ta_size_add(total + sizeof coded, ta_size_mul(count, ta_storage_size(bands[band].type.storage)));
        if (total > bytes.size)
            return fail_no_tile(err);
    }
    if (total != bytes.size)
        return fail_no_tile(err);
    TA_TRY(ta_tile_alloc(shape.cols, shape.rows, bands, shape.bands, out, err));
    for (int band = 0; band < shape.bands; band++) {
        const size_t size = count * ta_storage_size(bands[band].type.storage);
        memcpy(ta_cell_at(&(*out)->bands[band].memory, 0, 0), next, size);
        next += size;
    }
    return TA_OK;
}

static ta_status decode_tile(ta_bytes bytes, ta_bytes *object, ta_error *err)
{
    coded_shape shape = {0};
    if (bytes.size >= sizeof shape)
        memcpy(&shape, bytes.data, sizeof shape);
    if (ta_check_size(shape.cols, shape.rows, shape.bands, err) != TA_OK ||
        (size_t)shape.bands > (bytes.size - sizeof shape) / sizeof(coded_band))
        return fail_no_tile(err);
    ta_band_memory *bands = ta_alloc((size_t)shape.bands, sizeof *bands, err);
    ta_tile *tile = NULL;
    const ta_status status = bands ? decode_bands(shape, bytes, bands, &tile, err) : TA_ERR_MEMORY;
    free(bands);
    *object = ta_tile_value(tile);
    return status;
}

const ta_value_type *ta_tile_value_type(void)
{
    static const ta_value_type type = {sizeof type,  "tiles",     retain_tile,
                                       release_tile, encode_tile, decode_tile};
    return &type;
}

ta_bytes ta_tile_value(const ta_tile *tile)
{
    return (ta_bytes){tile, tile ? ta_tile_bytes(tile) : 0};
}

static int64_t key_part(const ta_record *record, size_t start, int64_t if_missing)
{
    return record && record->key.size >= start + 8 ? ta_key_get_int((const char *)record->key.data + start)
                                                   : if_missing;
}

ta_tile_key ta_record_tile_key(const ta_record *record)
{
    const int col = (int)key_part(record, COL, -1);
    return (ta_tile_key){col, col < 0 ? -1 : (int)key_part(record, ROW, -1)};
}

/* Scene and date are counted from the key's end, since inside a group a key has lost its position. */
static size_t time_part(const ta_record *record, size_t start)
{
    return record && record->key.size == KEY_SIZE - SCENE ? start - SCENE : start;
}

int ta_record_scene(const ta_record *record)
{
    return (int)key_part(record, time_part(record, SCENE), -1);
}

ta_date ta_record_date(const ta_record *record)
{
    const int64_t days = key_part(record, time_part(record, DAYS), NO_DATE);
    return days == NO_DATE ? (ta_date){0} : ta_date_from_days((int)days);
}

static ta_status emit_tile(const ta_tile *tile, const ta_place *place, int part, void *user, ta_error *err)
{
    (void)part;
    const ta_layer *layer = user;
    const ta_date date = ta_layer_date(layer, place->scene);
    char key[KEY_SIZE];
    ta_key_put_int(key + ROW, place->window.row / layer->tile_size);
    ta_key_put_int(key + COL, place->window.col / layer->tile_size);
    ta_key_put_int(key + SCENE, place->scene);
    ta_key_put_int(key + DAYS, date.year ? ta_date_to_days(date) : NO_DATE);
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
                                                    .grouped_prefix = TA_TILE_KEY_SIZE,
                                                    .visit = visit,
                                                    .user = layer,
                                                    .extent_only = extent_only,
                                                    .in_rows = extent_only});
}

ta_collection *ta_layer_tiles(ta_layer *layer)
{
    return traverse_tiles(layer, emit_tile, true);
}

static ta_status emit_tile_or_nodata(const ta_tile *tile, const ta_place *place, int part, void *layer,
                                     ta_error *err)
{
    ta_tile *empty = NULL;
    if (!tile)
        TA_TRY(ta_layer_empty_tile(layer, place->window.cols, place->window.rows, &empty, err));
    const ta_status status = emit_tile(tile ? tile : empty, place, part, layer, err);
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
                        .discard = discard_raster, .kind = TA_SINK_MEMORY),
             stitch);
}

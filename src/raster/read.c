/* A file's bands as a layer. */
#include <string.h>

#include "base/memory.h"
#include "io/url.h"
#include "layer/facts.h"
#include "layer/fills.h"
#include "raster/alpha.h"
#include "raster/blocks.h"
#include "raster/driver.h"
#include "raster/fetched.h"
#include "raster/mask.h"
#include "raster/overview.h"
#include "raster/validity.h"

/* What all the layers from one opening of a file share. */
typedef struct {
    bool raw;
    ta_fill_watch *fills; /* these two may be NULL */
    ta_alpha_watch *alpha;
} opening;

typedef struct {
    const ta_raster *file;
    const int *bands; /* the file's band for each of the layer's */
    opening opened;
    bool masked;        /* some of the bands are */
    ta_band_set *cells; /* the bands, and those that say where they are valid */
    ta_band_set *mask;  /* may be NULL */
} reader;

static int mask_band(const ta_raster *file, int band)
{
    return file->mask->bands > 1 ? band : 0;
}

/* Reading */

static const ta_band_memory *band_in(const ta_band_set *set, const ta_tile *tile, int band)
{
    return &tile->bands[ta_band_set_position(set, band)].memory;
}

static void flag_valid(const reader *reader, int band, const ta_tile *cells, const ta_tile *mask,
                       uint8_t *flags)
{
    const ta_raster *file = reader->file;
    const int cols = cells->cols, rows = cells->rows, last = file->image->bands - 1;
    uint64_t cell = 0;
    memset(flags, 0, (size_t)cols * (size_t)rows);
    if (mask)
        ta_flag_other_cells(band_in(reader->mask, mask, mask_band(file, band)), cols, rows, &cell, flags);
    else if (!file->all_marked)
        ta_flag_other_cells(band_in(reader->cells, cells, last), cols, rows, &cell, flags);
    for (int other = 0; file->all_marked && other <= last; other++) {
        ta_nodata_cell(file->all_marked[other], &cell);
        ta_flag_other_cells(band_in(reader->cells, cells, other), cols, rows, &cell, flags);
    }
}

static ta_status set_masked_band(const ta_layer *layer, int band, const ta_tile *cells, const uint8_t *flags,
                                 ta_tile *view, ta_error *err)
{
    const reader *reader = layer->state;
    const ta_band_info *info = &layer->bands[band];
    const int stored = reader->bands[band];
    ta_tile *marked;
    TA_TRY(ta_tile_alloc_uniform(cells->cols, cells->rows, info->type, info->scaling, 1, &marked, err));
    const bool distinct = ta_copy_flagged(&marked->bands[0].memory, band_in(reader->cells, cells, stored),
                                          cells->cols, cells->rows, flags);
    ta_view_set_band(view, band, marked, 0);
    ta_tile_release(marked);
    if (!distinct && !reader->file->image->types[stored].has_marker)
        return TA_FAIL(
            err, TA_ERR_NODATA,
            "cannot read %s: band %d has a mask, and a valid cell of %s, the value that would mark "
            "NoData; give a NoData value that the band doesn't use",
            reader->file->name, stored + 1, ta_cell_type_marker_text(info->type).text);
    return TA_OK;
}

/* Fills `view` with the layer's bands. `flags` is NULL if none is masked. */
static ta_status set_bands(const ta_layer *layer, const ta_tile *cells, const ta_tile *mask, uint8_t *flags,
                           ta_tile *view, ta_error *err)
{
    const reader *reader = layer->state;
    bool flagged = false;
    for (int band = 0; band < layer->band_count; band++) {
        const int stored = reader->bands[band];
        if (flags && ta_raster_masks_band(reader->file, stored)) {
            if (!flagged || (mask && mask->band_count > 1))
                flag_valid(reader, stored, cells, mask, flags);
            flagged = true;
            TA_TRY(set_masked_band(layer, band, cells, flags, view, err));
        } else {
            ta_view_set_band(view, band, cells, ta_band_set_position(reader->cells, stored));
            view->bands[band].memory.type = layer->bands[band].type;
            view->bands[band].memory.scaling = layer->bands[band].scaling;
        }
    }
    return TA_OK;
}

static ta_status read_window(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    const reader *reader = layer->state;
    const ta_window window = place->window;
    ta_tile *cells, *mask = NULL;
    uint8_t *flags = NULL;
    *out = NULL;
    ta_status status = ta_band_set_read(reader->cells, place, &cells, err);
    if (status == TA_OK && reader->mask)
        status = ta_band_set_read(reader->mask, place, &mask, err);
    if (status == TA_OK && reader->masked &&
        !(flags = ta_alloc((size_t)window.cols, (size_t)window.rows, err)))
        status = TA_ERR_MEMORY;
    if (status == TA_OK)
        status = ta_view_new(window.cols, window.rows, layer->band_count, out, err);
    if (status == TA_OK)
        status = set_bands(layer, cells, mask, flags, *out, err);
    if (status == TA_OK)
        ta_look_for_fills(reader->opened.fills, &layer->grid, window, *out);
    if (status == TA_OK && reader->masked && reader->opened.alpha)
        ta_look_at_alpha(reader->opened.alpha, &layer->grid, window,
                         band_in(reader->cells, cells, reader->file->image->bands - 1));
    free(flags);
    ta_tile_release(mask);
    ta_tile_release(cells);
    return ta_tile_keep_if_ok(status, out);
}

static size_t trace_window(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    const reader *reader = layer->state;
    size_t bytes = ta_band_set_trace(reader->cells, footprint.window, tracer);
    if (reader->mask)
        bytes = ta_size_add(bytes, ta_band_set_trace(reader->mask, footprint.window, tracer));
    if (!reader->masked)
        return bytes;
    /* The stored cells, the mask's and the flags. */
    const ta_image *image = reader->file->image;
    const size_t bands = reader->file->all_marked ? (size_t)image->bands : (size_t)layer->band_count + 1;
    return ta_size_add(
        bytes, ta_size_mul(ta_window_cells(footprint.window), bands * ta_storage_size(image->storage) + 1));
}

static void identify_image(const ta_image *image, ta_facts *facts)
{
    const uint64_t digest =
        image->driver->digest ? image->driver->digest(image) : ta_input_digest(image->input);
    facts->is_unknown |= digest == 0;
    ta_add_fact(facts, digest);
}

/* The grid and the bands may come from sidecars. */
static void identify_window(const ta_layer *layer, ta_window window, ta_facts *facts)
{
    const reader *reader = layer->state;
    const ta_raster *file = reader->file;
    facts->has_input = true;
    facts->name = file->name;
    ta_add_text(facts, ta_url_shown(file->name).text);
    ta_add_text(facts, file->info.variable);
    identify_image(file->image, facts);
    if (file->mask)
        identify_image(file->mask, facts);
    ta_add_bytes(facts, &window, sizeof window);
    ta_add_bytes(facts, file->grid.transform, sizeof file->grid.transform);
    ta_add_crs(facts, file->grid.crs);
    ta_add_fact(facts, file->info.validity);
    for (int band = 0; band < layer->band_count; band++) {
        ta_add_fact(facts, (uint64_t)reader->bands[band]);
        ta_add_band(facts, &layer->bands[band]);
    }
    for (int band = 0; file->all_marked && band < file->image->bands; band++)
        ta_add_text(facts, ta_cell_type_name(file->all_marked[band]).text);
}

/* Building */

static ta_layer *select_bands(ta_layer *layer, const int *bands, int count);
static ta_layer *coarsened(ta_layer *layer, ta_coarsening wanted);

static const ta_layer_ops reader_ops = {.read = read_window,
                                        .select_bands = select_bands,
                                        .coarsened = coarsened,
                                        .trace = trace_window,
                                        .identify = identify_window};

/* Large square blocks set the size of tiles, so that each is decoded and used by one worker. */
static int fitting_tile_size(const ta_image *image)
{
    const int side = TA_MIN_OF(image->chunk_cols, image->chunk_rows);
    const bool fits = image->chunk_cols == image->chunk_rows && (side == 1024 || side == 2048) &&
                      ta_block_bytes(image) * (size_t)image->planes <= (size_t)1 << 24;
    return fits ? side : TA_DEFAULT_TILE_SIZE;
}

static bool make_band_sets(ta_flow *flow, reader *reader, int count)
{
    const ta_raster *file = reader->file;
    const int all = file->image->bands;
    const int deciding = !reader->masked || file->mask ? 0 : file->all_marked ? all : 1; /* the last ones */
    int *list = ta_flow_alloc(flow, (size_t)count + (size_t)deciding, sizeof *list);
    if (!list)
        return false;
    for (int i = 0; i < count + deciding; i++)
        list[i] = i < count ? reader->bands[i] : all - 1 - (i - count);
    reader->cells = ta_band_set_new(flow, file->image, list, count + deciding);
    if (!reader->cells || !file->mask)
        return reader->cells != NULL;
    for (int i = 0; i < count; i++)
        list[i] = mask_band(file, reader->bands[i]);
    return (reader->mask = ta_band_set_new(flow, file->mask, list, count)) != NULL;
}

/* Keeps `bands`, which the flow owns. */
static ta_layer *new_reader(ta_flow *flow, const ta_raster *file, const int *bands, int count, opening opened)
{
    reader *state =
        ta_flow_copy(flow, &(reader){.file = file, .bands = bands, .opened = opened}, 1, sizeof *state);
    ta_layer *layer = state ? ta_layer_new_source(flow, &reader_ops, state, &file->grid) : NULL;
    if (!layer || !ta_layer_alloc_bands(layer, count))
        return NULL;
    layer->origin = file->name;
    layer->rpc = file->rpc;
    layer->transport = ta_transport_of(file->image);
    layer->has_wide_blocks = file->image->chunk_cols > TA_WIDEST_STRIPE;
    layer->tile_size = fitting_tile_size(file->image);
    for (int i = 0; i < count; i++) {
        ta_band_info info = layer->bands[i] = file->bands[bands[i]];
        info.scaling = opened.raw ? (ta_scaling){1, 0} : info.scaling;
        state->masked |= ta_raster_masks_band(file, bands[i]);
        if (!ta_layer_set_band(layer, i, &info))
            return NULL;
    }
    return make_band_sets(flow, state, count) ? layer : NULL;
}

static ta_layer *select_bands(ta_layer *layer, const int *bands, int count)
{
    const reader *reader = layer->state;
    int *stored = ta_flow_alloc(layer->flow, (size_t)count, sizeof *stored);
    for (int i = 0; stored && i < count; i++)
        stored[i] = reader->bands[bands[i]];
    return stored ? new_reader(layer->flow, reader->file, stored, count, reader->opened) : NULL;
}

static ta_layer *coarsened(ta_layer *layer, ta_coarsening wanted)
{
    const reader *reader = layer->state;
    for (int band = 0; band < layer->band_count; band++)
        wanted.classes |= ta_band_has_classes(&layer->bands[band]);
    const ta_raster *overview = ta_choose_overview(layer->flow, reader->file, wanted);
    return overview == reader->file
               ? layer
               : new_reader(layer->flow, overview, reader->bands, layer->band_count, reader->opened);
}

static ta_status check_scaling(const ta_raster *file, ta_error *err)
{
    for (int band = 0; band < file->image->bands; band++)
        if (ta_scaling_check(file->bands[band].scaling, err) != TA_OK)
            return TA_FAIL(err, TA_ERR_FORMAT, "cannot read %s: band %d: %s", file->name, band + 1,
                           err->message);
    return TA_OK;
}

/* Each step of a long series opens its file again, and must not pay for describing all the others. */

enum { MANY_BANDS = 16, BUCKETS = 509 };
static const char stacks_key;

typedef struct known_stack {
    const struct known_stack *next;
    const ta_layer *layer;
} known_stack;

static ta_layer *find_stack(ta_flow *flow, const ta_raster *file, bool raw)
{
    for (const ta_flow *owner = flow; owner; owner = ta_flow_outer(owner)) {
        const known_stack *const *table = ta_flow_peek_slot(owner, &stacks_key);
        for (const known_stack *known = table ? table[(uintptr_t)file % BUCKETS] : NULL; known;
             known = known->next) {
            const reader *state = known->layer->state;
            if (state->file == file && state->opened.raw == raw)
                return ta_layer_borrow(flow, known->layer);
        }
    }
    return NULL;
}

static ta_layer *remember_stack(ta_layer *layer)
{
    void **slot = layer && layer->band_count >= MANY_BANDS ? ta_flow_slot(layer->flow, &stacks_key) : NULL;
    if (slot && (*slot || (*slot = ta_flow_alloc(layer->flow, BUCKETS, sizeof(known_stack *))))) {
        const known_stack **bucket =
            (const known_stack **)*slot + (uintptr_t)ta_layer_raster(layer) % BUCKETS;
        *bucket = ta_flow_copy(layer->flow, &(known_stack){*bucket, layer}, 1, sizeof(known_stack));
    }
    return layer;
}

ta_layer *ta_raster_layer(ta_flow *flow, const char *name, const ta_raster_options *options,
                          const ta_formats *formats)
{
    ta_error err;
    const ta_raster *file = NULL;
    ta_status status = ta_raster_load(flow, name, options, formats, &file, &err);
    ta_layer *known = status == TA_OK ? find_stack(flow, file, options->raw) : NULL;
    if (known)
        return known;
    if (status == TA_OK && !options->raw)
        status = check_scaling(file, &err);
    if (!ta_flow_accept(flow, status, &err) || !file)
        return NULL;
    int *bands = ta_flow_alloc(flow, (size_t)file->image->bands, sizeof *bands);
    for (int i = 0; bands && i < file->image->bands; i++)
        bands[i] = i;
    opening opened = {.raw = options->raw};
    if (!ta_denies_nodata(options->nodata)) {
        opened.fills = ta_watch_fills(flow, file->name, file->image->storage);
        opened.alpha = ta_watch_alpha(flow, file);
    }
    return bands ? remember_stack(new_reader(flow, file, bands, file->image->bands, opened)) : NULL;
}

const ta_raster *ta_layer_raster(const ta_layer *layer)
{
    return layer->ops == &reader_ops ? ((const reader *)layer->state)->file : NULL;
}

ta_status ta_raster_get_info(const ta_layer *layer, ta_raster_info *out, ta_error *err)
{
    TA_REQUIRE(layer, err);
    TA_REQUIRE(out, err);
    const ta_raster *file = ta_layer_raster(layer);
    if (!file)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the layer doesn't come straight from a file");
    return ta_write_sized(out, &file->info, sizeof *out, "ta_raster_info", err);
}

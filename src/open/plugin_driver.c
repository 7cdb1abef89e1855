#include "open/plugin_driver.h"

#include <math.h>

#include "base/memory.h"
#include "crs/crs.h"
#include "flow/flow.h"
#include "raster/jpeg2000.h"

typedef struct {
    const ta_plugin *calls;
    ta_plugin_file *file;
    ta_plugin_input *input;
    ta_plugin_raster raster;
    ta_jpeg2000_tiles tiles; /* of a remote file */
} opened_file;

typedef struct {
    ta_image base;
    const opened_file *opened;
    int level;
    bool is_mask;
} plugin_image;

static const ta_driver indexed_driver;

/* Describing */

static void close_file(void *object)
{
    const opened_file *opened = object;
    opened->calls->close(opened->file);
}

static ta_status new_image(ta_flow *flow, const opened_file *opened, int index, bool is_mask, ta_image **out,
                           ta_error *err)
{
    const ta_plugin_raster *raster = &opened->raster;
    const ta_plugin_level *level = &raster->levels[index];
    const int bands = is_mask ? level->mask_bands : raster->band_count;
    const bool planar = bands > 1 && (is_mask || !raster->interleaved);
    const bool streamed = raster->sequential && index == 0 && !is_mask && level->block_rows < level->rows;
    plugin_image *image = ta_flow_alloc(flow, 1, sizeof *image);
    TA_KEPT(image, err);
    *image = (plugin_image){{.driver = &ta_plugin_driver,
                             .id = ta_flow_new_id(flow),
                             .input = opened->input->input,
                             .cols = level->cols,
                             .rows = level->rows,
                             .bands = bands,
                             .storage = is_mask ? TA_UINT8 : raster->storage,
                             .planar = planar,
                             .planes = planar ? bands : 1,
                             .block_bands = planar ? 1 : bands,
                             .chunk_cols = level->block_cols,
                             .chunk_rows = streamed ? level->rows : level->block_rows,
                             .block_rows = level->block_rows,
                             .slices = streamed ? ta_div_up(level->rows, level->block_rows) : 1,
                             .streamed = streamed,
                             .decoder_bytes = level->decoder_bytes},
                            opened,
                            index,
                            is_mask};
    const ta_jpeg2000_tiles *tiles = &opened->tiles;
    if (tiles->cols == level->cols && tiles->rows == level->rows && !is_mask && !streamed) {
        image->base.driver = &indexed_driver;
        image->base.chunk_cols = tiles->tile_cols;
        image->base.chunk_rows = image->base.block_rows = tiles->tile_rows;
    }
    *out = &image->base;
    return TA_OK;
}

static ta_status new_level(ta_flow *flow, const opened_file *opened, int index, ta_resolution *out,
                           ta_error *err)
{
    TA_TRY(new_image(flow, opened, index, false, &out->image, err));
    return opened->raster.levels[index].mask_bands ? new_image(flow, opened, index, true, &out->mask, err)
                                                   : TA_OK;
}

static ta_status describe_levels(const ta_opening *opening, const opened_file *opened, ta_description *out,
                                 ta_error *err)
{
    const int count = out->info.overview_count = opened->raster.level_count - 1, chosen = opening->overview;
    if (opening->image != 0)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "it has 1 image, counted from 0, and so no image %d",
                       opening->image);
    if (chosen < 0 || chosen > count)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "it has %d overview%s, and so no overview %d", count,
                       count == 1 ? "" : "s", chosen);
    TA_TRY(new_level(opening->flow, opened, chosen, &out->level, err));
    TA_KEPT(out->overviews = ta_flow_alloc(opening->flow, (size_t)count + 1, sizeof *out->overviews), err);
    for (int i = chosen + 1; i <= count; i++)
        TA_TRY(new_level(opening->flow, opened, i, &out->overviews[out->overview_count++], err));
    return TA_OK;
}

/* Cells that are centred on a pole reach past it. */
static bool fits_the_globe(const ta_grid *grid)
{
    const double *t = grid->transform;
    return fmax(fabs(t[3] + t[5] / 2), fabs(t[3] + t[5] * (grid->rows - 0.5))) < 90.01 && fabs(t[0]) < 540 &&
           fabs(t[1]) * (grid->cols - 1) < 361;
}

static ta_status describe_place(const ta_opening *opening, const ta_plugin_raster *raster, ta_grid *grid,
                                ta_error *err)
{
    static const char topic = 0;
    ta_flow *flow = opening->flow;
    *grid = raster->grid;
    if (raster->has_point_axes)
        ta_flow_warn(
            flow,
            "%s has no place: its coordinates are not evenly spaced. Put it on a regular grid first, "
            "with gdalwarp -geoloc or CDO",
            opening->input->name);
    if (opening->has_crs)
        return TA_OK;
    if (raster->wkt)
        return ta_crs_parse(flow, raster->wkt, &grid->crs, err);
    if (!raster->is_in_degrees || !fits_the_globe(grid))
        return TA_OK;
    void **told = ta_flow_slot(flow, &topic);
    TA_KEPT(told, err);
    if (!*told)
        ta_flow_notice(flow, "%s has longitudes and latitudes but no CRS: it is taken as EPSG:4326",
                       opening->input->name);
    *told = flow;
    return ta_crs_from_code(flow, TA_EPSG_WGS84, &grid->crs, err);
}

ta_status ta_describe_by_plugin(ta_loaded_plugin plugin, const ta_opening *opening, ta_description *out,
                                ta_error *err)
{
    opened_file *opened = ta_flow_alloc(opening->flow, 1, sizeof *opened);
    TA_KEPT(opened, err);
    opened->calls = plugin.calls;
    const ta_plugin_raster *raster = &opened->raster;
    TA_TRY(ta_plugin_input_new(opening->flow, opening->input, opening->path, &opened->input, err));
    if (opening->remote)
        TA_TRY(ta_find_jpeg2000_tiles(opening->remote, &opened->tiles, err));
    if ((opened->input->source.is_indexed = opened->tiles.count > 0))
        TA_KEPT(ta_flow_own(opening->flow, opened->tiles.spans, free), err);
    TA_TRY(plugin.calls->open_raster(plugin.session, &opened->input->source, opening->variable, &opened->file,
                                     &opened->raster, err));
    if (!opened->file)
        return TA_OK;
    TA_KEPT(ta_flow_own(opening->flow, opened, close_file), err);
    *out = (ta_description){.rpc = raster->rpc,
                            .bands = raster->bands,
                            .nodata = raster->nodata,
                            .last_is_alpha = raster->last_is_alpha,
                            .has_variables = raster->has_variables,
                            .info = raster->info};
    out->info.predictor = out->info.image_count = 1;
    TA_TRY(describe_place(opening, raster, &out->grid, err));
    return describe_levels(opening, opened, out, err);
}

/* Reading */

static ta_span locate(const ta_image *image, ta_block_id block)
{
    (void)block;
    return (ta_span){0, image->input->medium.size};
}

static ta_span locate_tile(const ta_image *image, ta_block_id block)
{
    const ta_jpeg2000_tiles *tiles = &((const plugin_image *)image)->opened->tiles;
    return tiles->spans[block.row * ta_div_up(tiles->cols, tiles->tile_cols) + block.col];
}

static ta_status decode_from(void **decoder, const ta_image *image, ta_block_id block, const ta_medium *bytes,
                             ta_tile **out, ta_error *err)
{
    (void)decoder; /* the session has the handles, which are too dear to open for each run */
    const plugin_image *own = (const plugin_image *)image;
    const ta_window window = ta_block_window(image, block);
    TA_TRY(ta_tile_alloc_uniform(image->chunk_cols * image->block_bands, window.rows,
                                 ta_cell_type_raw(image->storage), (ta_scaling){1, 0}, 1, out, err));
    const ta_band_memory *memory = &(*out)->bands[0].memory;
    const ta_plugin_block wanted = {own->level,
                                    own->is_mask,
                                    block.plane,
                                    image->block_bands,
                                    window,
                                    (void *)memory->cells,
                                    (size_t)memory->row_stride,
                                    bytes};
    ta_status status = own->opened->calls->read_block(own->opened->file, &wanted, err);
    if (ta_plugin_input_was_read(own->opened->input, err) != TA_OK)
        status = TA_ERR_IO;
    return ta_tile_keep_if_ok(ta_add_context(err, status, "cannot read %s at column %d, row %d",
                                             image->input->name, window.col, window.row),
                              out);
}

static ta_status decode(void **decoder, const ta_image *image, ta_block_id block, ta_tile **out,
                        ta_error *err)
{
    return decode_from(decoder, image, block, NULL, out, err);
}

static void free_decoder(void *decoder)
{
    (void)decoder;
}

static uint64_t digest(const ta_image *image)
{
    return ta_plugin_input_digest(((const plugin_image *)image)->opened->input);
}

static const char *const extensions[] = {".jp2",  ".j2k", ".vrt", ".nc",   ".nc4",   ".zarr",
                                         ".hdf",  ".h5",  ".he5", ".grib", ".grib2", ".grb",
                                         ".grb2", ".img", ".asc", ".hgt",  ".bil",   NULL};

const ta_driver ta_plugin_driver = {.extensions = extensions,
                                    .locate = locate,
                                    .decode = decode,
                                    .free_decoder = free_decoder,
                                    .digest = digest};

static const ta_driver indexed_driver = {.locate = locate_tile,
                                         .decode = decode,
                                         .decode_from = decode_from,
                                         .free_decoder = free_decoder,
                                         .digest = digest};

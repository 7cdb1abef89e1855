/* The driver: which of the directories of a TIFF and its sidecars make a raster. */
#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "flow/flow.h"
#include "geotiff/container.h"
#include "geotiff/decode.h"
#include "geotiff/labels.h"

/* Past this many, overviews are read only by their number. Halving the largest grid gives fewer. */
enum { MOST_OVERVIEWS = 32 };

typedef struct {
    const ta_opening *opening;
    const char *path; /* NULL if sidecars don't apply */
    ta_container own, masks, overview_file, mask_overviews;
    const ta_directory *full;
    ta_header header;
} tiff_file;

/* Images and overviews */

static ta_status find_full_image(tiff_file *file, ta_raster_info *info, ta_error *err)
{
    const int wanted = file->opening->image;
    for (size_t i = 0; i < file->own.directory_count; i++) {
        const ta_directory *at = &file->own.directories[i];
        info->image_count += !at->reduced && !at->mask;
        if (!at->reduced && !at->mask && at->image == wanted)
            file->full = at;
    }
    if (!file->full)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "it has %d image%s, counted from 0, and so no image %d",
                       info->image_count, info->image_count == 1 ? "" : "s", wanted);
    return TA_OK;
}

static ta_container *overviews_of(tiff_file *file)
{
    return file->overview_file.tiff ? &file->overview_file : &file->own;
}

/* Start with NULL. Returns NULL after the last. */
static const ta_directory *next_overview(tiff_file *file, const ta_directory *previous)
{
    const ta_container *container = overviews_of(file);
    const ta_directory *full = file->full, *end = container->directories + container->directory_count;
    for (const ta_directory *at = previous ? previous + 1 : container->directories; at < end; at++) {
        const bool belongs =
            container != &file->own || (at->reduced && at->image == full->image && at->bits == full->bits);
        if (belongs && !at->mask && at->bands == full->bands)
            return at;
    }
    return NULL;
}

/* Opens the .ovr file of `path`, if it has one. */
static ta_status open_overview_file(ta_container *container, ta_flow *flow, const char *path, ta_error *err)
{
    char name[PATH_MAX];
    if (!ta_find_overview_file(flow, path, name))
        return TA_OK;
    const ta_status status = ta_container_open_sidecar(container, flow, name, err);
    if (status != TA_OK)
        ta_container_close(container);
    return ta_add_context(err, status, "its sidecar %s", name);
}

/* As in GDAL, a sidecar's count only where the file has none. */
static ta_status count_overviews(tiff_file *file, ta_raster_info *info, ta_error *err)
{
    if (file->path && !next_overview(file, NULL))
        TA_TRY(open_overview_file(&file->overview_file, file->opening->flow, file->path, err));
    for (const ta_directory *at = next_overview(file, NULL); at; at = next_overview(file, at))
        info->overview_count++;
    return TA_OK;
}

static ta_status load_chosen_image(tiff_file *file, ta_description *out, ta_error *err)
{
    const int wanted = file->opening->overview;
    if (wanted == 0)
        return ta_container_load(&file->own, file->full, &out->level.image, err);
    TA_TRY(count_overviews(file, &out->info, err));
    const int count = out->info.overview_count;
    if (wanted < 0 || wanted > count)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "it has %d overview%s, and so no overview %d", count,
                       count == 1 ? "" : "s", wanted);
    const ta_directory *chosen = NULL;
    for (int i = 0; i < wanted; i++)
        chosen = next_overview(file, chosen);
    return ta_container_load(overviews_of(file), chosen, &out->level.image, err);
}

/* Masks */

static ta_status open_mask_file(tiff_file *file, const char *name, ta_error *err)
{
    static const char flags[] = "INTERNAL_MASK_FLAGS_";
    ta_container *masks = &file->masks;
    ta_tag metadata;
    TA_TRY(ta_container_open_sidecar(masks, file->opening->flow, name, err));
    TA_TRY(ta_tiff_go_to(masks->tiff, masks->first_directory, err));
    TA_TRY(ta_tiff_get(masks->tiff, TA_TAG_METADATA, TIFF_ASCII, &metadata, err));
    if (metadata.count == 0 || !memmem(metadata.values, metadata.count, flags, strlen(flags))) {
        ta_flow_warn(masks->flow,
                     "%s is ignored, as in GDAL: its metadata doesn't say that it is a mask. To apply it, "
                     "name it as an input, and use it as the formula's mask",
                     name);
        ta_container_close(masks);
    }
    return TA_OK;
}

static ta_status find_inner_mask(tiff_file *file, ta_resolution *level, ta_error *err)
{
    TA_TRY(ta_container_find_mask(&file->own, file->opening->image, level, err));
    return ta_container_find_mask(&file->overview_file, TA_EVERY_MASK, level, err);
}

/* In the .msk file, if that is open, or in its own .ovr file. */
static ta_status find_sidecar_mask(tiff_file *file, ta_resolution *level, ta_error *err)
{
    TA_TRY(ta_container_find_mask(&file->masks, TA_EVERY_DIRECTORY, level, err));
    if (level->mask || !file->masks.tiff)
        return TA_OK;
    if (!file->mask_overviews.tiff)
        TA_TRY(open_overview_file(&file->mask_overviews, file->opening->flow, file->masks.input->name, err));
    return ta_container_find_mask(&file->mask_overviews, TA_EVERY_DIRECTORY, level, err);
}

static ta_status read_mask_file(tiff_file *file, const char *name, ta_resolution *level, ta_error *err)
{
    TA_TRY(open_mask_file(file, name, err));
    TA_TRY(find_sidecar_mask(file, level, err));
    if (file->masks.tiff && !level->mask)
        return TA_FAIL(err, TA_ERR_MISMATCH, "it has no mask of %d x %d cells for 1 or %d bands",
                       level->image->cols, level->image->rows, level->image->bands);
    return TA_OK;
}

static ta_status find_mask(tiff_file *file, ta_resolution *level, ta_error *err)
{
    char name[PATH_MAX];
    TA_TRY(find_inner_mask(file, level, err));
    if (level->mask || !file->path || !ta_find_mask_file(file->opening->flow, file->path, name))
        return TA_OK;
    return ta_add_context(err, read_mask_file(file, name, level, err), "its sidecar %s", name);
}

/* Describing */

static void set_sparse_type(const ta_header *header, ta_image *image)
{
    ta_cell_type *type = &ta_as_tiff_image(image)->sparse_type;
    if (ta_parse_nodata(header->tag_nodata, image->storage, type, NULL) != TA_OK)
        *type = ta_cell_type_raw(image->storage);
}

static ta_status read_header(tiff_file *file, const ta_image *image, ta_error *err)
{
    ta_flow *flow = file->opening->flow;
    const ta_directory *full = file->full;
    if (TA_MAX_OF(full->cols, full->rows) > TA_MAX_SIDE || TA_MIN_OF(full->cols, full->rows) == 0)
        return TA_FAIL(err, TA_ERR_LIMIT, "its full image is empty, or passes %d cells on a side",
                       TA_MAX_SIDE);
    ta_header *header = &file->header;
    *header = (ta_header){.flow = flow,
                          .name = file->opening->input->name,
                          .grid = {.size = sizeof(ta_grid), .cols = (int)full->cols, .rows = (int)full->rows},
                          .band_count = image->bands,
                          .last_is_alpha =
                              ta_as_tiff_image(image)->decoding == TA_DECODE_COLORS && image->bands == 4};
    TA_KEPT(header->bands = ta_flow_alloc(flow, (size_t)image->bands, sizeof *header->bands), err);
    TA_KEPT(header->nodata = ta_flow_alloc(flow, (size_t)image->bands, sizeof *header->nodata), err);
    TA_TRY(ta_tiff_go_to(file->own.tiff, full->offset, err));
    TA_TRY(ta_read_place(header, file->own.tiff, err));
    TA_TRY(ta_read_metadata(header, file->own.tiff, err));
    if (!file->path)
        return TA_OK;
    TA_TRY(ta_read_sidecars(header, file->path, err));
    return ta_read_label_files(header, file->path, err);
}

static ta_status describe_layout(const tiff_file *file, const ta_tiff_image *image, ta_raster_info *info,
                                 ta_error *err)
{
    static const char layout[] = "LAYOUT=IFDS_BEFORE_DATA", edited[] = "EDITION=YES";
    const ta_medium *medium = file->opening->header;
    char start[TA_SIGNATURE_BYTES] = {0};
    TA_TRY(ta_medium_read(medium, 0, start, (size_t)TA_MIN_OF(medium->size, sizeof start), err));
    info->cog = memmem(start, sizeof start, layout, strlen(layout)) &&
                !memmem(start, sizeof start, edited, strlen(edited));
    info->format = TIFFIsBigTIFF(file->own.tiff->handle) ? "BigTIFF" : "TIFF";
    info->codec = image->codec_name;
    info->predictor = image->predictor;
    info->bits = image->bits;
    info->tiled = image->tiled;
    return TA_OK;
}

static ta_status load_overviews(tiff_file *file, ta_description *out, ta_error *err)
{
    ta_flow *flow = file->opening->flow;
    const int chosen = file->opening->overview;
    if (chosen == 0)
        TA_TRY(count_overviews(file, &out->info, err));
    if (out->info.overview_count == 0)
        return TA_OK;
    ta_container *container = overviews_of(file);
    const ta_directory *at = next_overview(file, NULL);
    /* What an overview says of itself outranks what the full image says, which may be of earlier ones. */
    TA_TRY(ta_tiff_go_to(file->own.tiff, file->full->offset, err));
    TA_TRY(ta_read_overview_method(flow, file->own.tiff, &out->info.overview_method, err));
    TA_TRY(ta_tiff_go_to(container->tiff, at->offset, err));
    TA_TRY(ta_read_overview_method(flow, container->tiff, &out->info.overview_method, err));

    for (int i = 0; i < chosen; i++)
        at = next_overview(file, at);
    const int count = TA_MIN_OF(out->info.overview_count - chosen, MOST_OVERVIEWS);
    if (count > 0)
        TA_KEPT(out->overviews = ta_flow_alloc(flow, (size_t)count, sizeof *out->overviews), err);
    for (; out->overview_count < count; out->overview_count++, at = next_overview(file, at)) {
        ta_resolution *level = &out->overviews[out->overview_count];
        TA_TRY(ta_container_load(container, at, &level->image, err));
        set_sparse_type(&file->header, level->image);
        TA_TRY(find_inner_mask(file, level, err));
        TA_TRY(find_sidecar_mask(file, level, err));
    }
    return TA_OK;
}

static ta_status describe_file(tiff_file *file, ta_description *out, ta_error *err)
{
    TA_TRY(ta_container_open(&file->own, file->opening, err));
    TA_TRY(find_full_image(file, &out->info, err));
    TA_TRY(load_chosen_image(file, out, err));
    TA_TRY(read_header(file, out->level.image, err));
    TA_TRY(find_mask(file, &out->level, err));
    TA_TRY(describe_layout(file, ta_as_tiff_image(out->level.image), &out->info, err));
    const ta_header *header = &file->header;
    set_sparse_type(header, out->level.image);
    out->grid = header->grid;
    out->rpc = header->rpc;
    out->bands = header->bands;
    out->nodata = header->nodata;
    out->last_is_alpha = header->last_is_alpha;
    out->info.metadata = header->items;
    out->info.metadata_count = header->item_count;

    /* A bad overview is no reason to refuse the image. */
    const ta_status status = load_overviews(file, out, err);
    if (status == TA_OK || status == TA_ERR_MEMORY || status == TA_ERR_CANCELLED)
        return status;
    TA_KEPT(out->overview_fault = ta_flow_copy_text(header->flow, err->message), err);
    return TA_OK;
}

static ta_status describe(const ta_opening *opening, ta_description *out, ta_error *err)
{
    tiff_file file = {.opening = opening, .path = opening->image == 0 ? opening->path : NULL};
    const ta_status status = describe_file(&file, out, err);
    ta_container_close(&file.mask_overviews);
    ta_container_close(&file.overview_file);
    ta_container_close(&file.masks);
    ta_container_close(&file.own);
    return status;
}

static ta_span locate(const ta_image *image, ta_block_id block)
{
    const ta_tiff_image *stored = ta_as_tiff_image(image);
    const ta_span span = stored->spans[ta_block_strile(stored, block)];
    if (image->slices == 1 || image->streamed)
        return span;
    const ta_window cells = ta_block_window(image, block);
    const uint64_t skipped =
        TA_MIN_OF((uint64_t)(cells.row % image->chunk_rows) * stored->stored_row_bytes, span.size);
    return (ta_span){span.offset + skipped,
                     TA_MIN_OF((uint64_t)cells.rows * stored->stored_row_bytes, span.size - skipped)};
}

static ta_status decode(void **decoder, const ta_image *image, ta_block_id block, ta_tile **out,
                        ta_error *err)
{
    return ta_decode_tiff_block(decoder, image, block, &image->input->medium, out, err);
}

static const char *const extensions[] = {".tif", ".tiff", NULL};

const ta_driver ta_geotiff_driver = {.extensions = extensions,
                                     .recognises = ta_is_tiff,
                                     .describe = describe,
                                     .locate = locate,
                                     .decode = decode,
                                     .decode_from = ta_decode_tiff_block,
                                     .free_decoder = ta_free_tiff_decoder};

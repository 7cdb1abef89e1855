#include "geotiff/file.h"

#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/flow.h"
#include "geotiff/header.h"
#include "geotiff/limits.h"

/* A TIFF whose header is being read. */
typedef struct {
    ta_flow *flow;
    ta_input *input;
    ta_tiff *tiff;
    ta_directory *directories;
    size_t directory_count;
    bool cog;
} container;

static ta_status check_signature(container *container, ta_error *err)
{
    unsigned char start[256] = {0};
    const ta_medium *medium = &container->input->medium;
    TA_TRY(ta_medium_read(medium, 0, start, (size_t)TA_MIN_OF(medium->size, sizeof start), err));
    if (medium->size == 0)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is empty, so not a TIFF file");
    const bool little = memcmp(start, "II*\0", 4) == 0 || memcmp(start, "II+\0", 4) == 0;
    if (!little && memcmp(start, "MM\0*", 4) != 0 && memcmp(start, "MM\0+", 4) != 0)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is not a TIFF file");
    static const char layout[] = "LAYOUT=IFDS_BEFORE_DATA", edited[] = "EDITION=YES";
    container->cog = memmem(start, sizeof start, layout, strlen(layout)) &&
                     !memmem(start, sizeof start, edited, strlen(edited));
    return TA_OK;
}

static ta_status open_container(container *container, ta_error *err)
{
    TA_TRY(check_signature(container, err));
    /* No mapping, strips as they are, and their offsets only on demand. */
    TA_TRY(ta_tiff_open(&container->input->medium, "rmcO", TA_MAX_TAG_BYTES, &container->tiff, err));
    return ta_list_directories(container->tiff, &container->directories, &container->directory_count, err);
}

static void close_container(container *container)
{
    ta_tiff_close(container->tiff);
    free(container->directories);
}

static ta_status load_image(container *container, const ta_directory *directory, ta_image **out,
                            ta_error *err)
{
    TA_TRY(ta_tiff_go_to(container->tiff, directory->offset, err));
    ta_tiff_image *image = NULL;
    const ta_status status = ta_image_new(container->flow, container->input, container->tiff, &image, err);
    *out = (ta_image *)image;
    return status;
}

/* Images and overviews */

static int compare_by_size(const void *a, const void *b)
{
    const ta_directory *first = a, *second = b;
    if (first->cols != second->cols)
        return first->cols > second->cols ? -1 : 1;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

static ta_status choose_directories(container *container, const ta_geotiff_read_options *options,
                                    const ta_directory **full, const ta_directory **chosen,
                                    ta_geotiff_info *info, ta_error *err)
{
    const ta_directory *first = container->directories, *end = first + container->directory_count;
    qsort(container->directories, container->directory_count, sizeof *first, compare_by_size);
    *full = NULL;
    for (const ta_directory *at = first; at < end; at++) {
        info->image_count += !at->reduced && !at->mask;
        if (!at->reduced && !at->mask && at->image == options->image)
            *full = at;
    }
    if (!*full)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "it has %d image%s, counted from 0, and so no image %d",
                       info->image_count, info->image_count == 1 ? "" : "s", options->image);
    *chosen = options->overview == 0 ? *full : NULL;
    for (const ta_directory *at = first; at < end; at++)
        if (at->reduced && !at->mask && at->image == options->image && at->bands == (*full)->bands &&
            at->bits == (*full)->bits && ++info->overview_count == options->overview)
            *chosen = at;
    if (!*chosen)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "it has %d overview%s, and so no overview %d",
                       info->overview_count, info->overview_count == 1 ? "" : "s", options->overview);
    return TA_OK;
}

/* An overview covers the same ground with fewer cells. */
static void shrink_grid(ta_grid *grid, const ta_image *overview)
{
    const double across = (double)grid->cols / overview->cols, down = (double)grid->rows / overview->rows;
    grid->transform[1] *= across;
    grid->transform[4] *= across;
    grid->transform[2] *= down;
    grid->transform[5] *= down;
    for (int i = 0; i < grid->control_point_count; i++) {
        ta_control_point *point = (ta_control_point *)&grid->control_points[i];
        point->col /= across;
        point->row /= down;
    }
    grid->cols = overview->cols;
    grid->rows = overview->rows;
}

/* Masks */

/* `image` is the one that the mask belongs to, or -1 in a file of masks. */
static ta_status find_mask(container *container, int image, ta_file *file, ta_error *err)
{
    for (size_t i = 0; i < container->directory_count; i++) {
        const ta_directory *at = &container->directories[i];
        if ((image < 0 || (at->mask && at->image == image)) && at->bits <= 8 &&
            at->cols == (uint32_t)file->image->cols && at->rows == (uint32_t)file->image->rows &&
            (at->bands == 1 || at->bands == file->image->bands)) {
            TA_TRY(load_image(container, at, &file->mask, err));
            ta_as_tiff_image(file->mask)->is_mask = true;
            if (file->mask->bands != at->bands)
                return TA_FAIL(err, TA_ERR_FORMAT, "its mask is in colour");
            break;
        }
    }
    return TA_OK;
}

static ta_status read_mask_file(container *masks, const char *path, ta_file *file, ta_error *err)
{
    struct stat identity;
    TA_TRY(ta_identify_file(path, &identity, err));
    TA_TRY(ta_input_from_path(masks->flow, path, &identity, &masks->input, err));
    TA_TRY(open_container(masks, err));
    ta_tag metadata;
    static const char flags[] = "INTERNAL_MASK_FLAGS_";
    TA_TRY(ta_tiff_go_to(masks->tiff, masks->directories[0].offset, err));
    TA_TRY(ta_tiff_get(masks->tiff, TA_TAG_METADATA, TIFF_ASCII, &metadata, err));
    if (metadata.count == 0 || !memmem(metadata.values, metadata.count, flags, strlen(flags))) {
        ta_flow_notice(masks->flow, "%s is ignored, as in GDAL: its metadata doesn't say that it is a mask",
                       path);
        return TA_OK;
    }
    TA_TRY(find_mask(masks, -1, file, err));
    if (!file->mask)
        return TA_FAIL(err, TA_ERR_MISMATCH, "it has no mask of %d x %d cells for 1 or %d bands",
                       file->image->cols, file->image->rows, file->image->bands);
    return TA_OK;
}

static ta_status find_mask_file(ta_flow *flow, const char *path, ta_file *file, ta_error *err)
{
    char name[PATH_MAX];
    if (!ta_find_mask_file(path, name))
        return TA_OK;
    container masks = {.flow = flow};
    const ta_status status = read_mask_file(&masks, name, file, err);
    close_container(&masks);
    return ta_add_context(err, status, "its sidecar %s", name);
}

/* Validity and types */

/* GDAL ignores the item unless it has a value for each band. */
static ta_status read_nodata_values(const ta_header *header, ta_file *file, ta_error *err)
{
    const char *text = NULL;
    for (int i = 0; i < header->item_count; i++)
        if (ta_same_word(header->items[i].name, "NODATA_VALUES"))
            text = header->items[i].value;
    if (!text)
        return TA_OK;
    ta_cell_type *types = ta_flow_alloc(header->flow, (size_t)header->band_count, sizeof *types);
    TA_KEPT(types, err);
    for (int band = 0; band < header->band_count; band++) {
        double value;
        if (!(text = ta_scan_number(text, &value)) ||
            ta_cell_type_with_marker(file->image->storage, value, &types[band], NULL) != TA_OK)
            return TA_OK;
    }
    file->all_marked = *text ? NULL : types;
    return TA_OK;
}

static ta_status read_override(const char *text, ta_storage storage, ta_cell_type *out, ta_error *err)
{
    double value = 0;
    const bool cut = !ta_is_float(storage) && ta_scan_number(text, &value) && value != trunc(value);
    if (cut || ta_parse_nodata(text, storage, out, NULL) != TA_OK ||
        !(out->has_marker || ta_same_word(text, "none")))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "\"%.60s\" cannot be NoData in its %s cells", text,
                       ta_storage_name(storage));
    return TA_OK;
}

/* As in GDAL, the first that applies of mask, NODATA_VALUES, NoData and alpha. An override adds to masks. */
static ta_status choose_validity(const ta_header *header, const char *override, ta_file *file,
                                 ta_cell_type *types, ta_error *err)
{
    const ta_storage storage = file->image->storage;
    if (!file->mask && !override)
        TA_TRY(read_nodata_values(header, file, err));
    bool marked = false;
    for (int band = 0; band < header->band_count; band++) {
        if (override)
            TA_TRY(read_override(override, storage, &types[band], err));
        else
            TA_TRY(ta_parse_nodata(file->mask || file->all_marked ? NULL : header->nodata[band], storage,
                                   &types[band], err));
        marked |= types[band].has_marker;
    }
    const bool alpha = header->last_is_alpha && (header->band_count == 2 || header->band_count == 4) &&
                       (storage == TA_UINT8 || storage == TA_UINT16);
    file->info.validity = file->mask                       ? TA_VALIDITY_MASK
                          : file->all_marked               ? TA_VALIDITY_NODATA_VALUES
                          : alpha && (override || !marked) ? TA_VALIDITY_ALPHA
                          : marked                         ? TA_VALIDITY_MARKER
                                                           : TA_VALIDITY_ALL;
    return TA_OK;
}

static ta_storage next_wider(ta_storage storage)
{
    static const ta_storage wider[TA_STORAGE_END] = {
        [TA_INT8] = TA_INT16,    [TA_UINT8] = TA_UINT16, [TA_INT16] = TA_INT32,
        [TA_UINT16] = TA_UINT32, [TA_INT32] = TA_INT64,  [TA_UINT32] = TA_UINT64};
    return wider[storage] ? wider[storage] : storage;
}

static ta_status set_types(const ta_header *header, const char *override, ta_file *file, ta_error *err)
{
    ta_image *image = file->image;
    ta_cell_type *types = ta_flow_alloc(header->flow, (size_t)image->bands, sizeof *types);
    TA_KEPT(types, err);
    TA_TRY(choose_validity(header, override, file, types, err));
    image->types = types;
    if (ta_parse_nodata(header->tag_nodata, image->storage, &ta_as_tiff_image(image)->sparse_type, NULL) !=
        TA_OK)
        ta_as_tiff_image(image)->sparse_type = ta_cell_type_raw(image->storage);
    for (int band = 0; band < image->bands; band++) {
        ta_band_info *info = &file->bands[band];
        info->size = sizeof *info;
        info->type = types[band];
        info->quality = info->palette && !ta_is_scaled(info->scaling);
        if (ta_file_masks_band(file, band) && !info->type.has_marker) {
            info->type = ta_cell_type_of(next_wider(image->storage));
            info->file_storage = info->type.storage != image->storage ? image->storage : 0;
        }
    }
    return TA_OK;
}

/* Opening */

static void describe(const container *container, const ta_header *header, ta_file *file)
{
    const ta_image *image = file->image;
    ta_geotiff_info *info = &file->info;
    info->size = sizeof *info;
    info->codec = ta_as_tiff_image(image)->codec_name;
    info->predictor = ta_as_tiff_image(image)->predictor;
    info->bits = ta_as_tiff_image(image)->bits;
    info->block_cols = image->chunk_cols;
    info->block_rows = image->chunk_rows;
    info->tiled = ta_as_tiff_image(image)->tiled;
    info->planar = image->planar;
    info->bigtiff = TIFFIsBigTIFF(container->tiff->handle);
    info->cog = container->cog;
    info->metadata_count = header->item_count;
    info->metadata = header->items;
}

/* `path` is NULL for a file that has no sidecars. */
static ta_status read_file(container *container, const char *path, const ta_geotiff_read_options *options,
                           ta_file *file, ta_error *err)
{
    ta_flow *flow = container->flow;
    const ta_directory *full, *chosen;
    TA_TRY(open_container(container, err));
    TA_TRY(choose_directories(container, options, &full, &chosen, &file->info, err));
    TA_TRY(load_image(container, chosen, &file->image, err));
    if (TA_MAX_OF(full->cols, full->rows) > TA_MAX_SIDE || TA_MIN_OF(full->cols, full->rows) == 0)
        return TA_FAIL(err, TA_ERR_LIMIT, "its full image is empty, or passes %d cells on a side",
                       TA_MAX_SIDE);

    ta_header header = {.flow = flow,
                        .name = file->name,
                        .grid = {.size = sizeof(ta_grid), .cols = (int)full->cols, .rows = (int)full->rows},
                        .band_count = file->image->bands,
                        .last_is_alpha = ta_as_tiff_image(file->image)->decoding == TA_DECODE_COLORS};
    TA_KEPT(header.bands = ta_flow_alloc(flow, (size_t)header.band_count, sizeof *header.bands), err);
    TA_KEPT(header.nodata = ta_flow_alloc(flow, (size_t)header.band_count, sizeof *header.nodata), err);
    TA_TRY(ta_tiff_go_to(container->tiff, full->offset, err));
    TA_TRY(ta_read_place(&header, container->tiff, err));
    TA_TRY(ta_read_metadata(&header, container->tiff, err));
    TA_TRY(find_mask(container, options->image, file, err));
    if (path && options->image == 0)
        TA_TRY(ta_read_sidecars(&header, path, err));
    if (path && options->image == 0 && !file->mask)
        TA_TRY(find_mask_file(flow, path, file, err));

    file->grid = header.grid;
    file->bands = header.bands;
    if (chosen != full)
        shrink_grid(&file->grid, file->image);
    describe(container, &header, file);
    return set_types(&header, options->nodata, file, err);
}

static ta_status open_file(ta_flow *flow, ta_input *input, const char *path,
                           const ta_geotiff_read_options *options, ta_file *file, ta_error *err)
{
    container container = {.flow = flow, .input = input};
    file->name = input->name;
    const ta_status status = read_file(&container, path, options, file, err);
    close_container(&container);
    ta_inputs_rest(flow);
    return status;
}

ta_status ta_file_open_input(ta_flow *flow, const ta_geotiff_input *given,
                             const ta_geotiff_read_options *options, const ta_file **out, ta_error *err)
{
    ta_input *input;
    ta_file *file = ta_flow_alloc(flow, 1, sizeof *file);
    TA_KEPT(file, err);
    TA_TRY(ta_input_from_caller(flow, given, &input, err));
    *out = file;
    return ta_add_context(err, open_file(flow, input, NULL, options, file, err), "cannot read %s",
                          input->name);
}

typedef struct known_file {
    struct known_file *next;
    struct stat identity;
    ta_geotiff_read_options options;
    ta_file file;
} known_file;

static bool same_options(const ta_geotiff_read_options *a, const ta_geotiff_read_options *b)
{
    return a->image == b->image && a->overview == b->overview &&
           (a->nodata && b->nodata ? strcmp(a->nodata, b->nodata) == 0 : a->nodata == b->nodata);
}

static ta_status find_or_open(ta_flow *flow, const char *path, const ta_geotiff_read_options *options,
                              const ta_file **out, ta_error *err)
{
    enum { BUCKETS = 509 };
    static const char key;
    struct stat identity;
    TA_TRY(ta_identify_file(path, &identity, err));
    void **slot = ta_flow_slot(flow, &key);
    TA_KEPT(slot && (*slot || (*slot = ta_flow_alloc(flow, BUCKETS, sizeof(known_file *)))), err);
    known_file **bucket = (known_file **)*slot + identity.st_ino % BUCKETS, *known = *bucket;
    while (known && !(ta_same_file(&known->identity, &identity) && strcmp(known->file.name, path) == 0 &&
                      same_options(&known->options, options)))
        known = known->next;
    if (!known) {
        ta_input *input;
        TA_KEPT(known = ta_flow_alloc(flow, 1, sizeof *known), err);
        *known = (known_file){.next = *bucket, .identity = identity, .options = *options};
        if (options->nodata)
            TA_KEPT(known->options.nodata = ta_flow_copy_text(flow, options->nodata), err);
        TA_TRY(ta_input_from_path(flow, path, &identity, &input, err));
        TA_TRY(open_file(flow, input, path, options, &known->file, err));
        *bucket = known;
    }
    *out = &known->file;
    return TA_OK;
}

ta_status ta_file_open(ta_flow *flow, const char *path, const ta_geotiff_read_options *options,
                       const ta_file **out, ta_error *err)
{
    return ta_add_context(err, find_or_open(flow, path, options, out, err), "cannot read %s", path);
}

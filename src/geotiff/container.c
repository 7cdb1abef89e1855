#include "geotiff/container.h"

#include <string.h>

#include "base/memory.h"
#include "geotiff/limits.h"

bool ta_is_tiff(const unsigned char *start)
{
    return memcmp(start, "II*\0", 4) == 0 || memcmp(start, "II+\0", 4) == 0 ||
           memcmp(start, "MM\0*", 4) == 0 || memcmp(start, "MM\0+", 4) == 0;
}

static int compare_by_size(const void *a, const void *b)
{
    const ta_directory *first = a, *second = b;
    if (first->cols != second->cols)
        return first->cols > second->cols ? -1 : 1;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

static ta_status read_directories(ta_container *container, ta_medium *header, ta_error *err)
{
    /* No mapping, strips as they are, and their offsets only on demand. */
    TA_TRY(ta_tiff_open(header, "rmcO", TA_MAX_TAG_BYTES, &container->tiff, err));
    TA_TRY(ta_list_directories(container->tiff, &container->directories, &container->directory_count, err));
    container->first_directory = container->directories[0].offset;
    qsort(container->directories, container->directory_count, sizeof(ta_directory), compare_by_size);
    return TA_OK;
}

ta_status ta_container_open(ta_container *container, const ta_opening *opening, ta_error *err)
{
    container->flow = opening->flow;
    container->input = opening->input;
    return read_directories(container, opening->header, err);
}

ta_status ta_container_open_sidecar(ta_container *container, ta_flow *flow, const char *path, ta_error *err)
{
    container->flow = flow;
    TA_TRY(ta_open_path(flow, path, &container->input, err));
    ta_header_buffer_init(&container->buffer, &container->input->medium);
    ta_medium *header = &container->buffer.medium;
    unsigned char start[4] = {0};
    TA_TRY(ta_medium_read(header, 0, start, (size_t)TA_MIN_OF(header->size, sizeof start), err));
    if (!ta_is_tiff(start))
        return TA_FAIL(err, TA_ERR_FORMAT, "it is not a TIFF file");
    return read_directories(container, header, err);
}

void ta_container_close(ta_container *container)
{
    ta_tiff_close(container->tiff);
    free(container->directories);
    ta_header_buffer_release(&container->buffer);
    *container = (ta_container){0};
}

ta_status ta_container_load(ta_container *container, const ta_directory *directory, ta_image **out,
                            ta_error *err)
{
    TA_TRY(ta_tiff_go_to(container->tiff, directory->offset, err));
    ta_tiff_image *image = NULL;
    const ta_status status = ta_image_new(container->flow, container->input, container->tiff, &image, err);
    *out = (ta_image *)image;
    return status;
}

ta_status ta_container_find_mask(ta_container *container, int among, ta_resolution *level, ta_error *err)
{
    const ta_image *image = level->image;
    for (size_t i = 0; i < container->directory_count && !level->mask; i++) {
        const ta_directory *at = &container->directories[i];
        const bool is_mask =
            among == TA_EVERY_DIRECTORY || (at->mask && (among == TA_EVERY_MASK || at->image == among));
        if (!is_mask || at->bits > 8 || at->cols != (uint32_t)image->cols ||
            at->rows != (uint32_t)image->rows || (at->bands != 1 && at->bands != image->bands))
            continue;
        TA_TRY(ta_container_load(container, at, &level->mask, err));
        ta_as_tiff_image(level->mask)->is_mask = true;
        if (level->mask->bands != at->bands)
            return TA_FAIL(err, TA_ERR_FORMAT, "its mask is in colour");
    }
    return TA_OK;
}

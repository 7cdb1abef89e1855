/* A TIFF whose header is being read: a raster's own file, or a sidecar of masks or overviews. */
#ifndef TA_GEOTIFF_CONTAINER_H
#define TA_GEOTIFF_CONTAINER_H

#include "geotiff/image.h"
#include "io/header_buffer.h"

/* Start it zeroed, and close it whatever happens. */
typedef struct {
    ta_flow *flow;
    ta_input *input;
    ta_header_buffer buffer; /* of a sidecar */
    ta_tiff *tiff;           /* NULL unless it is open */
    uint64_t first_directory;
    ta_directory *directories; /* from the widest */
    size_t directory_count;
} ta_container;

/* The driver's `recognises`. */
bool ta_is_tiff(const unsigned char *start);

ta_status ta_container_open(ta_container *container, const ta_opening *opening, ta_error *err);
ta_status ta_container_open_sidecar(ta_container *container, ta_flow *flow, const char *path, ta_error *err);
void ta_container_close(ta_container *container);

/* The flow owns the images that these give. */

ta_status ta_container_load(ta_container *container, const ta_directory *directory, ta_image **out,
                            ta_error *err);

/* The masks among a container's directories: those of the full image of a number from 0, or else these. */
enum { TA_EVERY_DIRECTORY = -1, TA_EVERY_MASK = -2 };
/* Gives the level a mask of its size, if it has none and there is one. */
ta_status ta_container_find_mask(ta_container *container, int among, ta_resolution *level, ta_error *err);

#endif

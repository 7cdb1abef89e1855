/* A format. It has no cache or plan of its own. */
#ifndef TA_RASTER_DRIVER_H
#define TA_RASTER_DRIVER_H

#include "raster/raster.h"

enum { TA_SIGNATURE_BYTES = 256 };

/* What a driver is asked to open. */
typedef struct ta_opening {
    ta_flow *flow; /* owns all that the driver makes */
    ta_input *input;
    ta_medium *header;   /* the input's bytes through a buffer, which lasts only while it is opened */
    const char *path;    /* for finding sidecars; NULL if it can have none */
    int image, overview; /* these three are as in ta_raster_options */
    const char *variable;
    bool has_crs;            /* one is given in place of the file's */
    const ta_medium *remote; /* of a URL, or NULL: as `header`, but it fetches and keeps just what is read */
} ta_opening;

/* What a file says. From this, raster/ works out the types of the bands, and which cells are valid. */
typedef struct ta_description {
    ta_resolution level;
    ta_grid grid;        /* of the full image, even if `level` is an overview */
    const ta_rpc *rpc;   /* of the full image, or NULL */
    ta_band_info *bands; /* without their types, and with no statistics among their items */
    const char **nodata; /* of each band, as spelled, or NULL */
    bool last_is_alpha;
    bool has_variables;  /* or else the one that is asked for is ignored */
    ta_raster_info info; /* but for the validity and the shape of blocks */

    ta_resolution *overviews; /* those coarser than `level` that can be read, from the finest */
    int overview_count;
    const char *overview_fault; /* why others cannot, or NULL */
} ta_description;

struct ta_driver {
    const char *const *extensions; /* such as ".tif", and then NULL; they never choose the driver */

    /* From the first TA_SIGNATURE_BYTES of a file, which are zeros past its end. */
    bool (*recognises)(const unsigned char *start);
    /* Fills in a zeroed description. Messages don't name the file. */
    ta_status (*describe)(const ta_opening *opening, ta_description *out, ta_error *err);
    /* The bytes of the image's input that hold a block, or its chunk if that is streamed; none if the file
     * leaves it out. */
    ta_span (*locate)(const ta_image *image, ta_block_id block);
    /*
     * Puts a block in `*out`, as a tile of one band, `chunk_cols * block_bands` wide, in which the block's
     * bands are interleaved. A decoder holds state for any of the driver's images, for one thread at a time,
     * and may outlive them; `*decoder` is made if it is NULL. The slices of a streamed chunk come to one
     * decoder in order, from the first. Messages name the file and the block.
     */
    ta_status (*decode)(void **decoder, const ta_image *image, ta_block_id block, ta_tile **out,
                        ta_error *err);
    /* Optional: the same, reading the input only through `bytes`. With it, remote blocks are fetched ahead.
     */
    ta_status (*decode_from)(void **decoder, const ta_image *image, ta_block_id block, const ta_medium *bytes,
                             ta_tile **out, ta_error *err);
    /* Accepts NULL. */
    void (*free_decoder)(void *decoder);
    /* Optional, where cells come from more than the image's input: ta_input_digest() of all of that. */
    uint64_t (*digest)(const ta_image *image);
};

#endif

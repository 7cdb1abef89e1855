/*
 * A libtiff handle over a medium, for one thread at a time. It has message handlers of its own and no tag
 * extender, so it neither needs nor disturbs what the rest of the process has set up.
 */
#ifndef TA_GEOTIFF_TIFF_H
#define TA_GEOTIFF_TIFF_H

#include <tiffio.h>

#include "base/medium.h"

enum {
    TA_TAG_PIXEL_SCALE = 33550,
    TA_TAG_TIEPOINTS = 33922,
    TA_TAG_MATRIX = 34264,
    TA_TAG_KEYS = 34735,
    TA_TAG_KEY_DOUBLES = 34736,
    TA_TAG_KEY_TEXT = 34737,
    TA_TAG_METADATA = 42112,
    TA_TAG_NODATA = 42113
};

typedef struct {
    TIFF *handle;
    ta_medium *medium;
    uint64_t position;
    ta_error failure;               /* of the medium, which outranks libtiff's account of it */
    bool read_past_end;             /* libtiff skips some things that it cannot read, with only a warning */
    char complaint[256];            /* libtiff's first error, or warning of damage, since this was emptied */
    struct ta_converted *converted; /* the values of tags that had another type than the standard's */
} ta_tiff;

/* `mode` is libtiff's, and `largest_allocation` may be 0 for any. Close `*out`, which is NULL on failure. */
ta_status ta_tiff_open(ta_medium *medium, const char *mode, size_t largest_allocation, ta_tiff **out,
                       ta_error *err);
/* Accepts NULL. Writes nothing more. */
void ta_tiff_close(ta_tiff *tiff);

/* Explains the failure of a libtiff call. Never returns TA_OK. */
ta_status ta_tiff_failure(const ta_tiff *tiff, ta_error *err);
/* Fails if the medium did, or was too short, even where libtiff carried on. */
ta_status ta_tiff_check_medium(const ta_tiff *tiff, ta_error *err);

/* Moves to the directory at `offset`. */
ta_status ta_tiff_go_to(ta_tiff *tiff, uint64_t offset, ta_error *err);

/* The values of a tag above, valid until the handle moves. `count` is 0 where there is no such tag. */
typedef struct {
    const void *values;
    size_t count; /* for text, without the final NUL */
} ta_tag;

/* `type` is ASCII, SHORT or DOUBLE. Fails for a tag that cannot be converted to it. */
ta_status ta_tiff_get(ta_tiff *tiff, uint32_t tag, TIFFDataType type, ta_tag *out, ta_error *err);
/* Text must end in a NUL. A count of 0 sets nothing. */
ta_status ta_tiff_set(ta_tiff *tiff, uint32_t tag, TIFFDataType type, ta_tag value, ta_error *err);

#endif

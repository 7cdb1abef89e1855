/* What a file may claim. Each is checked before memory is taken for it, and stated in docs/limits.md. */
#ifndef TA_GEOTIFF_LIMITS_H
#define TA_GEOTIFF_LIMITS_H

enum {
    TA_MAX_BLOCK_BYTES = 1 << 30, /* decoded at once: a tile, or a strip that cannot be read row by row */
    TA_MAX_BLOCKS = 1 << 24,      /* tiles or strips in an image */
    TA_MAX_DIRECTORIES = 1 << 16, /* images, overviews and masks in a file */
    TA_MAX_TEXT_BYTES = 1 << 24,  /* a metadata tag, or a sidecar of text */
    TA_MAX_TAG_BYTES = 1 << 28,
    TA_MAX_BAND_ITEMS = 1024,
    TA_MAX_XML_DEPTH = 64,
    TA_MAX_XML_ELEMENTS = 1 << 20
};

#endif

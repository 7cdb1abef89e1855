/*
 * URLs as inputs. A flow reads them only if `network` is set in its options, and TA_HAS_NETWORK is 1.
 * docs/remote.md has their forms, credentials and limits. Any thread may call these. Present where
 * TA_HAS_GEOTIFF is 1.
 */
#ifndef TILEALG_REMOTE_H
#define TILEALG_REMOTE_H

#include <tilealg/status.h>

TA_BEGIN_DECLS

/** Whether text starts as a URL does, or as GDAL's /vsicurl/ and /vsis3/ do. False for NULL. */
TA_API bool ta_is_url(const char *text);

typedef struct ta_url_text {
    char text[4096]; /* what is longer is cut */
} ta_url_text;

/**
 * Fit to be shown or stored: without its user part, query and fragment, but with any :BAND. A local path
 * comes back as it is.
 */
TA_API ta_url_text ta_url_shown(const char *text);

TA_END_DECLS
#endif

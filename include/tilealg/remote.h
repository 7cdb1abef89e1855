/*
 * URLs as inputs. A flow reads them only if `network` is set in its options, and TA_HAS_NETWORK is 1.
 * docs/remote.md has their forms, credentials and limits. Any thread may call all but ta_flow_fetch().
 * Present where TA_HAS_GEOTIFF is 1.
 */
#ifndef TILEALG_REMOTE_H
#define TILEALG_REMOTE_H

#include <tilealg/flow.h>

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

typedef struct ta_traffic {
    uint64_t requests; /* each retry and redirect too */
    uint64_t retries;
    uint64_t received, sent; /* bytes of bodies */
} ta_traffic;

/** What a flow and all its scopes have asked of the network so far, in this process. Zeros for NULL. */
TA_API ta_traffic ta_flow_traffic(const ta_flow *flow);

/** The flow owns all of it. It may gain fields at its end. */
typedef struct ta_fetched {
    const char *bytes; /* with a NUL after them */
    size_t byte_count;
    const char *url; /* after any redirects, as the base of its links. It may hold secrets */
} ta_fetched;

/** A whole document of up to 64 MiB, such as a table of scenes, as a step of building. */
TA_API const ta_fetched *ta_flow_fetch(ta_flow *flow, const char *url);

TA_END_DECLS
#endif

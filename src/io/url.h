/*
 * URLs as text. Nothing here uses the network, or needs that part of the build.
 *
 * A URL may hold secrets. Only what ta_url_shown() or ta_url_path() gives may go into a message or a file.
 */
#ifndef TA_IO_URL_H
#define TA_IO_URL_H

#include <tilealg/remote.h>

#include "base/error.h"

enum { TA_LONGEST_URL = 16384 };

typedef enum {
    TA_URL_NONE,  /* a local path */
    TA_URL_HTTP,  /* http://, https://, and those after /vsicurl/ */
    TA_URL_S3,    /* s3://BUCKET/KEY, /vsis3/BUCKET/KEY */
    TA_URL_GS,    /* gs://BUCKET/KEY, /vsigs/BUCKET/KEY */
    TA_URL_AZURE, /* az://CONTAINER/KEY, /vsiaz/CONTAINER/KEY */
    TA_URL_OTHER  /* ftp://, file:// and the like, which are refused when they are fetched */
} ta_url_kind;

/* Positions in the text. Each part ends where the next starts, and any may be empty. */
typedef struct {
    ta_url_kind kind;
    size_t scheme; /* after any /vsicurl/ */
    size_t user;   /* with its @ */
    size_t host;   /* with its port; or the bucket */
    size_t path;   /* with its first slash. A bucket's key is not percent-encoded, and runs to the end */
    size_t query;  /* with its ? */
    size_t fragment;
} ta_url_parts;

ta_url_parts ta_url_split(const char *text);

/* The colon that starts a URL's :BAND, or NULL. After a query only a number is taken for a band. */
const char *ta_url_band(const char *url);

/* Where a URL starts in a word such as "red=https://host/a.tif" or "--stac=s3://b/c.json", or NULL. */
const char *ta_url_in(const char *word);

/* "/folder/a b.tif", decoded, to read a date or an extension from. A local path comes back as it is. */
ta_url_text ta_url_path(const char *text);

/*
 * What `link` names in a document that was read from `base`, a URL or a local path. The caller frees it.
 * From a URL the result is always an HTTP or bucket URL: "/etc/a" is on its host, and file:// is refused. So
 * pass every name in a remote document through here, and it cannot name a local file.
 */
ta_status ta_url_resolve(const char *base, const char *link, char **out, ta_error *err);

#endif

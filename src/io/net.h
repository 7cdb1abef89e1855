/*
 * The network: rasters' bytes, documents and uploads, for the URLs of io/url.h. docs/remote.md has what users
 * see.
 *
 * Any thread may call anything here. Retries, redirects and credentials are dealt with inside: a failure is
 * final. Credentials depend on the host alone, so a link from a remote document needs no mark, only
 * ta_url_resolve(). No message holds a secret. Each starts with the URL as it is shown, except those of
 * reading an open input, which leave its name to the caller as any medium's do.
 *
 * Where TA_HAS_NETWORK is 0 all this still links, and each call that takes a URL says that the part is
 * missing.
 */
#ifndef TA_IO_NET_H
#define TA_IO_NET_H

#include "io/input.h"
#include "io/url.h"

/* ---- The client ---- */

/*
 * One serves a flow and its scopes. Making it is one small allocation: its thread starts, and the environment
 * is read, at the first request. In a child of fork() it starts afresh, and open inputs go on working. Only
 * the requests that were under way fail there.
 */
typedef struct ta_net ta_net;

ta_status ta_net_new(ta_net **out, ta_error *err);
/* After its requests and inputs are freed. Accepts NULL. */
void ta_net_free(ta_net *net);

typedef struct {
    uint64_t requests; /* each retry and redirect too */
    uint64_t retries;
    uint64_t received, sent; /* bytes of bodies, as they travelled */
    uint64_t kept;           /* bytes that open inputs now hold */
} ta_net_counts;

/* Since it was made. Zeros for NULL. */
ta_net_counts ta_net_count(const ta_net *net);

/* A file on a server that ignores ranges is held whole, while all that inputs hold stays within this. At
 * first 0. */
void ta_net_allow_whole_files(ta_net *net, size_t bytes);

/* A waiting thread asks this every 20 ms and as any request ends, with no lock held, and ends with
 * TA_ERR_CANCELLED. Zeroed: never.
 */
typedef struct {
    bool (*is_cancelled)(const void *user);
    const void *user;
} ta_cancel;

/* ---- Requests under way ---- */

/*
 * Any number may be started. They go out in that order, 64 at a time by default, the urgent ones first and
 * with some connections kept for them. Several threads may wait for one, but none may when it is freed.
 */
typedef struct ta_request ta_request;

/* Whether it has succeeded or failed, so that waiting would not block. */
bool ta_request_is_done(const ta_request *request);
/* Whether it is done, and the server said that there is no such object. */
bool ta_request_found_nothing(const ta_request *request);
/* Makes it urgent. */
void ta_request_hurry(ta_request *request);
/* Makes it urgent, and gives its outcome, as often as it is asked. A wait that is cancelled leaves it
 * running. */
ta_status ta_request_wait(ta_request *request, ta_cancel cancel, ta_error *err);
/* Until one of these, of one client, is done; `*index` says which. Fails only if cancelled. `count` is not 0.
 */
ta_status ta_request_wait_any(ta_request *const *requests, size_t count, ta_cancel cancel, size_t *index,
                              ta_error *err);
/*
 * Gives it up if it is not done, without waiting for the server. Its buffer is then free. Accepts NULL.
 * Give up many from the last to the first, or each makes room for the next to start.
 */
void ta_request_free(ta_request *request);

/* ---- A URL as an input ---- */

/* Opening is one request for this many bytes. The input keeps them, and reads take what they can from there.
 */
enum { TA_REMOTE_FIRST_BYTES = 1 << 14 };

/*
 * The input's name is the URL as it is shown. Its identity has the size, a digest of the ETag as its version,
 * and one of the whole URL as its place. A read fails if the object has changed. Reads of its medium block,
 * and ask `cancel`, which must last as long as they are made. Free its requests before it.
 */
ta_status ta_remote_open(ta_net *net, const char *url, ta_cancel cancel, ta_input **out, ta_error *err);
/* The same in two halves, to open many at once. Finishing waits, and frees the request whatever happens. */
ta_status ta_remote_open_start(ta_net *net, const char *url, ta_request **out, ta_error *err);
ta_status ta_remote_open_finish(ta_request *request, ta_cancel cancel, ta_input **out, ta_error *err);

bool ta_input_is_remote(const ta_input *input);

/* The rest take only remote inputs. This starts to fill `buffer`, and is not urgent. */
ta_status ta_remote_read_start(const ta_input *input, ta_span span, void *buffer, ta_request **out,
                               ta_error *err);
/* A read of its medium, for a caller with a `cancel` of its own. */
ta_status ta_remote_read(const ta_input *input, ta_span span, void *buffer, ta_cancel cancel, ta_error *err);
/* The bytes of a span that reading it would fetch. With none it takes no request. */
uint64_t ta_remote_bytes_to_fetch(const ta_input *input, ta_span span);
/* The same as ta_remote_read(), and the input keeps the bytes, up to 32 MiB of them. */
ta_status ta_remote_read_header(const ta_input *input, ta_span span, void *buffer, ta_cancel cancel,
                                ta_error *err);

/*
 * These get bytes for the input to keep with no waiting, before other threads know of it. Starting does
 * nothing if some are awaited already, and leaves any failure to a later read.
 */
void ta_remote_start_header(ta_input *input, ta_span span);
bool ta_remote_awaits_header(const ta_input *input);
ta_status ta_remote_finish_header(ta_input *input, ta_cancel cancel, ta_error *err);

/* ---- Whole documents ---- */

enum { TA_LARGEST_DOCUMENT = 64 << 20 };

/* All is copied. */
typedef struct {
    const char *url;
    const char *json;           /* makes it a POST, which may be repeated: for searches only */
    const char *const *headers; /* "Name: value", then NULL. Only the host of an HTTP `url` gets them */
    size_t limit;               /* on its size once unpacked; 0 is TA_LARGEST_DOCUMENT */
} ta_document_query;

typedef struct {
    char *text; /* with a NUL after it */
    size_t size;
    char *url;       /* after redirects: the base of its links. It may hold secrets */
    int http_status; /* set on failure too, to tell a 404 or 405; 0 if no reply came */
} ta_document;

/* A web page is refused, as a login page. After a failure there is nothing to release. */
ta_status ta_document_fetch(ta_net *net, const ta_document_query *query, ta_cancel cancel, ta_document *out,
                            ta_error *err);
/* The same in two halves. Finishing waits, and frees the request whatever happens. */
ta_status ta_document_start(ta_net *net, const ta_document_query *query, ta_request **out, ta_error *err);
ta_status ta_document_finish(ta_request *request, ta_cancel cancel, ta_document *out, ta_error *err);
/* Accepts a zeroed one. */
void ta_document_release(ta_document *document);

/* ---- Writing and listing objects. These block ---- */

/* S3's limit for one PUT. */
#define TA_LARGEST_UPLOAD (UINT64_C(5) << 30)

/*
 * Stores all of `content`, such as the medium of a file or of ta_input_from_memory(). The client's thread
 * reads it, so it must be local. The object appears only when it is complete. `media_type` may be NULL.
 */
ta_status ta_object_put(ta_net *net, const char *url, const ta_medium *content, const char *media_type,
                        ta_cancel cancel, ta_error *err);
/* An object that is not there is no failure. */
ta_status ta_object_delete(ta_net *net, const char *url, ta_cancel cancel, ta_error *err);

enum { TA_MOST_LISTING_PAGES = 1000 }; /* S3 puts 1,000 keys on each */

/* `url` is spelled as the prefix was, and lasts for the call. */
typedef ta_status ta_listed_fn(const char *url, uint64_t size, void *user, ta_error *err);

/*
 * Calls `each`, on this thread, for the objects whose URLs start with `prefix`, an S3 URL. Unless `deep`,
 * those with a further slash are given once as their folder, which ends in a slash.
 */
ta_status ta_object_list(ta_net *net, const char *prefix, bool deep, ta_listed_fn *each, void *user,
                         ta_cancel cancel, ta_error *err);

#endif

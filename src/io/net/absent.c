/* io/net.h without libcurl. No request or remote input can be made, so the calls that take one are never
 * reached. */
#include "base/memory.h"
#include "io/net.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static ta_status refuse(const char *url, ta_error *err)
{
    return TA_FAIL(
        err, TA_ERR_UNSUPPORTED,
        "%s: this libtilealg was built without network support (TILEALG_NETWORK, which needs libcurl)",
        ta_url_shown(url).text);
}

ta_status ta_net_new(ta_net **out, ta_error *err)
{
    *out = ta_alloc(1, 1, err);
    return *out ? TA_OK : TA_ERR_MEMORY;
}

void ta_net_free(ta_net *net)
{
    free(net);
}

ta_net_counts ta_net_count(const ta_net *net)
{
    return (ta_net_counts){0};
}

void ta_net_allow_whole_files(ta_net *net, size_t bytes)
{
}

bool ta_request_found_nothing(const ta_request *request)
{
    return false;
}

bool ta_request_is_done(const ta_request *request)
{
    return false;
}

void ta_request_hurry(ta_request *request)
{
}

ta_status ta_request_wait(ta_request *request, ta_cancel cancel, ta_error *err)
{
    return refuse("a URL", err);
}

ta_status ta_request_wait_any(ta_request *const *requests, size_t count, ta_cancel cancel, size_t *index,
                              ta_error *err)
{
    return refuse("a URL", err);
}

void ta_request_free(ta_request *request)
{
}

ta_status ta_remote_open(ta_net *net, const char *url, ta_cancel cancel, ta_input **out, ta_error *err)
{
    *out = NULL;
    return refuse(url, err);
}

ta_status ta_remote_open_start(ta_net *net, const char *url, ta_request **out, ta_error *err)
{
    *out = NULL;
    return refuse(url, err);
}

ta_status ta_remote_open_finish(ta_request *request, ta_cancel cancel, ta_input **out, ta_error *err)
{
    return refuse("a URL", err);
}

bool ta_input_is_remote(const ta_input *input)
{
    return false;
}

ta_status ta_remote_read_start(const ta_input *input, ta_span span, void *buffer, ta_request **out,
                               ta_error *err)
{
    return refuse("a URL", err);
}

ta_status ta_remote_read(const ta_input *input, ta_span span, void *buffer, ta_cancel cancel, ta_error *err)
{
    return refuse("a URL", err);
}

uint64_t ta_remote_bytes_to_fetch(const ta_input *input, ta_span span)
{
    return 0;
}

ta_status ta_remote_read_header(const ta_input *input, ta_span span, void *buffer, ta_cancel cancel,
                                ta_error *err)
{
    return refuse("a URL", err);
}

void ta_remote_start_header(ta_input *input, ta_span span)
{
}

bool ta_remote_awaits_header(const ta_input *input)
{
    return false;
}

ta_status ta_remote_finish_header(ta_input *input, ta_cancel cancel, ta_error *err)
{
    return refuse("a URL", err);
}

ta_status ta_document_fetch(ta_net *net, const ta_document_query *query, ta_cancel cancel, ta_document *out,
                            ta_error *err)
{
    *out = (ta_document){0};
    return refuse(query->url, err);
}

ta_status ta_document_start(ta_net *net, const ta_document_query *query, ta_request **out, ta_error *err)
{
    *out = NULL;
    return refuse(query->url, err);
}

ta_status ta_document_finish(ta_request *request, ta_cancel cancel, ta_document *out, ta_error *err)
{
    return refuse("a URL", err);
}

void ta_document_release(ta_document *document)
{
}

ta_status ta_object_put(ta_net *net, const char *url, const ta_medium *content, const char *media_type,
                        ta_cancel cancel, ta_error *err)
{
    return refuse(url, err);
}

ta_status ta_object_delete(ta_net *net, const char *url, ta_cancel cancel, ta_error *err)
{
    return refuse(url, err);
}

ta_status ta_object_list(ta_net *net, const char *prefix, bool deep, ta_listed_fn *each, void *user,
                         ta_cancel cancel, ta_error *err)
{
    return refuse(prefix, err);
}

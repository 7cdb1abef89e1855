/* Requests for whole things: fetching a document, and storing or deleting an object. */
#include "io/net/engine.h"

/* A link's headers come from a server, and may not change where a request goes or how it is framed. */
static bool is_allowed_header(const char *line)
{
    static const char reserved[][20] = {
        "host:",   "content-length:",  "transfer-encoding:", "connection:", "upgrade:",
        "expect:", "accept-encoding:", "content-type:",      "range:",      "proxy-"};
    for (size_t i = 0; i < TA_COUNT_OF(reserved); i++)
        if (strncasecmp(line, reserved[i], strlen(reserved[i])) == 0)
            return false;
    const size_t name_length = strspn(line, TA_ALPHANUMERIC "-_.");
    return name_length && line[name_length] == ':';
}

ta_status ta_document_start(ta_net *net, const ta_document_query *query, ta_request **out, ta_error *err)
{
    *out = NULL;
    ta_request *request;
    TA_TRY(ta_request_new(query->json ? TA_POST : TA_GET_DOCUMENT, query->url, &request, err));
    request->limit = query->limit ? query->limit : TA_LARGEST_DOCUMENT;
    if (query->json) {
        request->json = ta_string(&request->memory, "%s", query->json);
        request->media_type = "application/json";
    }
    size_t count = 0;
    while (query->headers && query->headers[count])
        count++;
    request->headers = TA_ARENA_NEW(&request->memory, const char *, count + 1, err);
    for (size_t i = 0, kept = 0; request->headers && i < count; i++)
        if (is_allowed_header(query->headers[i]))
            request->headers[kept++] = ta_string(&request->memory, "%s", query->headers[i]);
    return ta_request_submit(net, request, out, err);
}

static ta_status take_document(ta_request *request, ta_document *out, ta_error *err)
{
    TA_TRY(ta_reserve(&request->bytes, &request->capacity, request->got + 1, 1, err));
    TA_TRY(ta_url_resolve("", request->hop ? request->hop : request->url, &out->url, err));
    out->text = request->bytes;
    out->size = request->got;
    out->text[out->size] = '\0';
    request->bytes = NULL;
    return TA_OK;
}

ta_status ta_document_finish(ta_request *request, ta_cancel cancel, ta_document *out, ta_error *err)
{
    ta_status status = ta_request_wait(request, cancel, err);
    *out = (ta_document){.http_status = request->is_done ? request->http_status : 0};
    if (status == TA_OK)
        status = take_document(request, out, err);
    ta_request_free(request);
    return status;
}

ta_status ta_document_fetch(ta_net *net, const ta_document_query *query, ta_cancel cancel, ta_document *out,
                            ta_error *err)
{
    *out = (ta_document){0};
    ta_request *request;
    TA_TRY(ta_document_start(net, query, &request, err));
    return ta_document_finish(request, cancel, out, err);
}

void ta_document_release(ta_document *document)
{
    free(document->text);
    free(document->url);
    *document = (ta_document){0};
}

static ta_status change_object(ta_net *net, ta_request *request, ta_cancel cancel, ta_error *err)
{
    request->limit = 1 << 20;
    TA_TRY(ta_request_submit(net, request, &request, err));
    const ta_status status = ta_request_wait(request, cancel, err);
    const bool is_gone = request->method == TA_DELETE && ta_request_found_nothing(request);
    ta_request_free(request);
    return is_gone ? TA_OK : status;
}

ta_status ta_object_put(ta_net *net, const char *url, const ta_medium *content, const char *media_type,
                        ta_cancel cancel, ta_error *err)
{
    if (content->size > TA_LARGEST_UPLOAD)
        return TA_FAIL(err, TA_ERR_LIMIT, "%s: an upload may have at most 5 GiB", ta_url_shown(url).text);
    ta_request *request;
    TA_TRY(ta_request_new(TA_PUT, url, &request, err));
    request->upload = content;
    request->media_type = media_type;
    return change_object(net, request, cancel, err);
}

ta_status ta_object_delete(ta_net *net, const char *url, ta_cancel cancel, ta_error *err)
{
    ta_request *request;
    TA_TRY(ta_request_new(TA_DELETE, url, &request, err));
    return change_object(net, request, cancel, err);
}

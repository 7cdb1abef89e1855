/*
 * Where an attempt goes, and with which credentials. They are chosen afresh for each hop, by its origin and
 * the user's settings alone, so neither a redirect nor a link can draw them anywhere else.
 */
#include "io/net/engine.h"

ta_status ta_add_header(ta_attempt *attempt, const char *line, ta_error *err)
{
    TA_KEPT(!attempt->memory.failed, err);
    if (strpbrk(line, "\r\n"))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the header %.*s has a line break", (int)strcspn(line, ":\r\n"),
                       line);
    struct curl_slist *longer = curl_slist_append(attempt->headers, line);
    TA_KEPT(longer, err);
    attempt->headers = longer;
    return TA_OK;
}

/* As libcurl takes it: without /vsicurl/ or a fragment, and with spaces and the like encoded. */
static const char *http_url(ta_arena *arena, const char *url)
{
    const ta_url_parts parts = ta_url_split(url);
    const char *rest = ta_string(arena, "%.*s", (int)(parts.fragment - parts.path), url + parts.path);
    return ta_string(arena, "%.*s%s", (int)(parts.path - parts.scheme), url + parts.scheme,
                     ta_percent_encoded(arena, rest, "!$%&'()*+,/:;=?@[]"));
}

static const char *url_part(ta_arena *arena, CURLU *parsed, CURLUPart part, unsigned flags)
{
    char *text = NULL;
    const char *copy =
        curl_url_get(parsed, part, &text, flags) == CURLUE_OK ? ta_string(arena, "%s", text) : NULL;
    curl_free(text);
    return copy;
}

typedef struct {
    const char *origin, *user, *password;
} authority;

/* By libcurl's own parser, so that the host that is judged is the one that is reached. */
static ta_status find_authority(ta_arena *arena, const char *url, authority *out, ta_error *err)
{
    TA_KEPT(!arena->failed, err);
    CURLU *parsed = curl_url();
    TA_KEPT(parsed, err);
    const ta_url_parts parts = ta_url_split(url);
    const CURLUcode code =
        parts.host == parts.path ? CURLUE_NO_HOST : curl_url_set(parsed, CURLUPART_URL, url, 0);
    const char *scheme = url_part(arena, parsed, CURLUPART_SCHEME, 0);
    const char *host = url_part(arena, parsed, CURLUPART_HOST, 0);
    const char *port = url_part(arena, parsed, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
    out->user = url_part(arena, parsed, CURLUPART_USER, CURLU_URLDECODE);
    out->password = url_part(arena, parsed, CURLUPART_PASSWORD, CURLU_URLDECODE);
    curl_url_cleanup(parsed);
    if (code != CURLUE_OK || !scheme || !host)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the URL is malformed: %s", curl_url_strerror(code));
    char *origin = (char *)ta_string(arena, "%s://%s%s%s", scheme, host, port ? ":" : "", port ? port : "");
    for (char *letter = origin; *letter; letter++)
        *letter = ta_lower(*letter);
    out->origin = origin;
    TA_KEPT(!arena->failed, err);
    return TA_OK;
}

static ta_status route_to_bucket(ta_request *request, ta_url_parts parts, ta_error *err)
{
    ta_attempt *attempt = &request->attempt;
    const ta_net_settings *settings = &request->engine->settings;
    const char *path = request->url + parts.path;
    const char *bucket =
        ta_string(&attempt->memory, "%.*s", (int)(parts.path - parts.host), request->url + parts.host);
    const char *key = ta_percent_encoded(&attempt->memory, path + (*path == '/'), "/");
    TA_KEPT(!attempt->memory.failed, err);
    if (parts.user != parts.host)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a bucket's keys go in the environment, not in its URL");
    if (!ta_is_made_of(bucket, TA_ALPHANUMERIC "-._$") || *bucket == '.')
        return TA_FAIL(err, TA_ERR_ARGUMENT, "that is not a bucket's name");
    if (request->method == TA_POST || (!request->query && (*path != '/' || !*key)))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "that is a bucket, and only an object in one can be read or written");
    if (parts.kind == TA_URL_S3)
        return ta_aws_route(request, bucket, request->query ? "" : key, err);
    const char *endpoint = parts.kind == TA_URL_GS ? settings->gs_endpoint : settings->azure_endpoint;
    if (!endpoint)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "set AZURE_STORAGE_ACCOUNT to the account that has this container");
    attempt->url = ta_string(&attempt->memory, "%s/%s/%s", endpoint, bucket, key);
    attempt->advice = parts.kind == TA_URL_GS ? "only public objects are read through gs://; use a signed URL"
                                              : "check AZURE_STORAGE_SAS_TOKEN";
    return TA_OK;
}

/* Those that the caller gave, in the URL or as headers, go to the first origin only. */
static ta_status add_given_credentials(ta_request *request, ta_error *err)
{
    ta_attempt *attempt = &request->attempt;
    authority first;
    TA_TRY(find_authority(&attempt->memory, http_url(&attempt->memory, request->url), &first, err));
    if (strcmp(first.origin, attempt->origin) != 0)
        return TA_OK;
    attempt->user = first.user;
    attempt->password = first.password;
    for (const char **line = request->headers; line && *line; line++)
        TA_TRY(ta_add_header(attempt, *line, err));
    return TA_OK;
}

static ta_status add_azure_signature(ta_request *request, bool *must_wait, ta_error *err)
{
    ta_attempt *attempt = &request->attempt;
    const ta_net_settings *settings = &request->engine->settings;
    const bool is_own =
        settings->azure_endpoint && ta_is_listed_origin(settings->azure_endpoint, attempt->origin);
    if (request->method == TA_PUT &&
        (is_own || ta_is_listed_origin("*.blob.core.windows.net", attempt->origin)))
        TA_TRY(ta_add_header(attempt, "x-ms-blob-type: BlockBlob", err));
    if (strchr(attempt->url, '?'))
        return TA_OK;
    if (is_own && settings->azure_signature)
        attempt->url = ta_string(&attempt->memory, "%s?%s", attempt->url,
                                 settings->azure_signature + (*settings->azure_signature == '?'));
    else if (request->method <= TA_GET_DOCUMENT &&
             ta_is_listed_origin(settings->planetary_hosts, attempt->origin))
        return ta_planetary_sign(request, must_wait, err);
    return TA_OK;
}

/* One request logs in. The others wait for it, then start again with the cookie that it has earned. */
static void join_login(ta_request *request, bool *must_wait)
{
    ta_engine *engine = request->engine;
    if (request->has_queued_to_log_in || engine->logging_in == request)
        return;
    if (!engine->logging_in && request->logins_seen == engine->logins) {
        engine->logging_in = request;
        return;
    }
    free(request->hop);
    request->hop = NULL;
    request->redirects = 0;
    request->has_queued_to_log_in = *must_wait = true;
    curl_multi_wakeup(engine->multi); /* the login may be over already */
}

static ta_status add_earthdata_credentials(ta_request *request, bool *must_wait, ta_error *err)
{
    ta_attempt *attempt = &request->attempt;
    const ta_net_settings *settings = &request->engine->settings;
    const bool is_earthdata = ta_is_listed_origin(settings->earthdata_hosts, attempt->origin);
    if (ta_is_listed_origin(settings->netrc_hosts, attempt->origin)) {
        attempt->uses_netrc =
            !request->redirects || ta_monotonic_seconds() >= request->engine->no_login_until;
        attempt->advice =
            "put this host's login and password in ~/.netrc, or for Earthdata set EARTHDATA_TOKEN";
        if (request->redirects)
            join_login(request, must_wait);
        if (request->redirects || *must_wait)
            return TA_OK;
    }
    if (!is_earthdata)
        return TA_OK;
    attempt->advice = "Earthdata needs a current EARTHDATA_TOKEN, or a login in ~/.netrc";
    if (!settings->earthdata_token)
        return TA_OK;
    attempt->uses_netrc = false;
    return ta_add_header(
        attempt, ta_string(&attempt->memory, "Authorization: Bearer %s", settings->earthdata_token), err);
}

ta_status ta_route(ta_request *request, bool *must_wait, ta_error *err)
{
    ta_attempt *attempt = &request->attempt;
    ta_engine *engine = request->engine;
    const ta_url_parts parts = ta_url_split(request->url);
    if (parts.kind == TA_URL_NONE || parts.kind == TA_URL_OTHER)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                       "a URL must start with http://, https://, s3://, gs:// or az://");
    *must_wait = request->has_queued_to_log_in && engine->logging_in && engine->logging_in != request;
    if (*must_wait)
        return TA_OK;
    if (request->attempts == 0 && !request->hop && request->object && request->object->location) {
        TA_TRY(ta_url_resolve("", request->object->location, &request->hop, err));
        request->hop_is_old = true;
    }
    if (request->redirects == 0)
        request->logins_seen = engine->logins;

    if (request->hop || parts.kind == TA_URL_HTTP)
        attempt->url = http_url(&attempt->memory, request->hop ? request->hop : request->url);
    else
        TA_TRY(route_to_bucket(request, parts, err));
    authority here;
    TA_TRY(find_authority(&attempt->memory, attempt->url, &here, err));
    attempt->origin = here.origin;
    if (attempt->bucket)
        return TA_OK;
    if (parts.kind == TA_URL_HTTP)
        TA_TRY(add_given_credentials(request, err));
    TA_TRY(add_azure_signature(request, must_wait, err));
    return attempt->user || *must_wait ? TA_OK : add_earthdata_credentials(request, must_wait, err);
}

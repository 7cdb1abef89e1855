/* What a reply means: success, failure, or another attempt. No text of a server's is repeated but an error's
 * code. */
#include <inttypes.h>
#include <limits.h>
#include <math.h>

#include "base/hash.h"
#include "io/net/engine.h"

enum {
    MOST_REDIRECTS = 10,
    MOST_ATTEMPTS = 200, /* even if each brings a few bytes */
    FEW_RETRIES = 2,     /* after stalls, and for a host that has never answered */
    LONGEST_BACK_OFF = 10,
    LONGEST_RETRY_AFTER = 60,
    LOGIN_REST = 60
};
static const double first_back_off = 0.1;

#define CHANGED "the object changed while it was being read"

/* Reads digits that `separator` follows, and moves past both. */
static bool read_count(const char **text, char separator, uint64_t *out)
{
    const size_t digits = strspn(*text, "0123456789");
    if (digits == 0 || digits > 18 || (*text)[digits] != separator)
        return false;
    *out = strtoull(*text, NULL, 10);
    *text += digits + 1;
    return true;
}

static bool header_starts_with(const ta_attempt *attempt, const char *name, const char *prefix)
{
    const char *value = ta_reply_header(attempt, name);
    return value && strncasecmp(value, prefix, strlen(prefix)) == 0;
}

static uint64_t version_of(const ta_attempt *attempt)
{
    const char *tag = ta_reply_header(attempt, "ETag");
    tag = tag ? tag : ta_reply_header(attempt, "Last-Modified");
    return tag ? ta_hash_text(0, tag + (ta_starts_with(tag, "W/") ? 2 : 0)) : 0;
}

static ta_status check_object(ta_remote_object *object, const ta_attempt *attempt, uint64_t size,
                              ta_error *err)
{
    const uint64_t version = version_of(attempt);
    if (object->is_known)
        return size == object->size && (!version || !object->version || version == object->version)
                   ? TA_OK
                   : TA_FAIL(err, TA_ERR_IO, CHANGED);
    object->is_known = true;
    object->size = size;
    object->version = version;
    const char *etag = ta_reply_header(attempt, "ETag");
    if (etag && *etag == '"' && strlen(etag) < sizeof object->etag) /* a weak one never matches */
        ta_format(object->etag, sizeof object->etag, "%s", etag);
    return TA_OK;
}

/* A whole body will do for a file that is being opened, if there is room for it. */
static ta_status judge_whole_body(ta_request *request, ta_error *err)
{
    ta_attempt *attempt = &request->attempt;
    attempt->is_page = header_starts_with(attempt, "Content-Type", "text/html");
    if (attempt->is_page)
        return TA_OK;
    if (!request->opened) {
        const uint64_t version = version_of(attempt);
        return version && version != request->object->version
                   ? TA_FAIL(err, TA_ERR_IO, CHANGED)
                   : TA_FAIL(err, TA_ERR_UNSUPPORTED, TA_IGNORES_RANGES ", though it took the first");
    }
    request->got = attempt->got_before = 0;
    request->object->is_known = false;
    attempt->range_end = request->limit;
    return TA_OK;
}

ta_status ta_judge_head(ta_request *request, ta_error *err)
{
    ta_attempt *attempt = &request->attempt;
    long status = 0;
    curl_easy_getinfo(attempt->curl, CURLINFO_RESPONSE_CODE, &status);
    request->http_status = attempt->status = status < 200 ? 0 : (int)status;
    if (status / 100 != 2 || request->method != TA_GET_RANGE)
        return TA_OK;
    if (status != 206)
        TA_TRY(judge_whole_body(request, err));
    if (!attempt->is_page && ta_reply_header(attempt, "Content-Encoding") &&
        !header_starts_with(attempt, "Content-Encoding", "identity"))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                       "the server sends it with a Content-Encoding, so ranges of it cannot be read");
    if (status != 206)
        return TA_OK;
    const bool in_bytes = header_starts_with(attempt, "Content-Range", "bytes ");
    const char *range = in_bytes ? ta_reply_header(attempt, "Content-Range") + strlen("bytes ") : "";
    uint64_t first, last, size;
    if (!read_count(&range, '-', &first) || !read_count(&range, '/', &last) ||
        !read_count(&range, '\0', &size))
        return TA_FAIL(err, TA_ERR_IO, "the server's Content-Range doesn't give a range and a size");
    TA_TRY(check_object(request->object, attempt, size, err));
    if (first != request->offset + request->got || last < first || last >= size ||
        last >= request->offset + request->limit)
        return TA_FAIL(err, TA_ERR_IO,
                       "the server sent bytes %" PRIu64 " to %" PRIu64 ", which were not asked for", first,
                       last);
    attempt->range_end = last + 1 - request->offset;
    return TA_OK;
}

/* The text of an element in S3's or Azure's XML, if it is one plain word. The rest can repeat the request. */
static ta_short_text complaint_word(const ta_attempt *attempt, const char *opening_tag)
{
    ta_short_text word = {""};
    const char *start = strstr(attempt->complaint, opening_tag);
    start = start ? start + strlen(opening_tag) : "";
    const size_t length = strspn(start, TA_ALPHANUMERIC "-");
    if (length <= 48 && start[length] == '<')
        ta_format(word.text, sizeof word.text, "%.*s", (int)length, start);
    return word;
}

static bool looks_like_page(const char *bytes, size_t size)
{
    char start[256];
    ta_format(start, sizeof start, "%.*s", (int)TA_MIN_OF(size, sizeof start - 1), size ? bytes : "");
    const char *text = start + strspn(start, " \t\r\n\xEF\xBB\xBF");
    return *text == '<' && (strcasestr(text, "<!doctype html") || strcasestr(text, "<html"));
}

static uint64_t *answered_slot(const ta_request *request, uint64_t *digest)
{
    *digest = ta_hash_text(0, request->attempt.origin);
    return &request->engine->answered[*digest % TA_COUNT_OF(request->engine->answered)];
}

static double retry_after(const ta_attempt *attempt)
{
    curl_off_t seconds = 0;
    curl_easy_getinfo(attempt->curl, CURLINFO_RETRY_AFTER, &seconds);
    return fmin((double)seconds, LONGEST_RETRY_AFTER);
}

/* After a failure that may pass, which the request's error describes. */
static bool retry(ta_request *request, int most_retries)
{
    ta_engine *engine = request->engine;
    const bool has_advanced = request->method == TA_GET_RANGE && request->attempt.status == 206 &&
                              request->got > request->attempt.got_before;
    if (has_advanced) {
        request->failures = request->stalls = 0;
        request->was_renewed = false;
    }
    if (request->failures >= TA_MIN_OF(most_retries, engine->settings.retries) ||
        request->attempts >= MOST_ATTEMPTS) {
        ta_fail(&request->error, TA_ERR_IO, "%s, after %d attempt%s", request->error.message,
                request->attempts, request->attempts == 1 ? "" : "s");
        return false;
    }
    engine->dice = ta_hash_word(engine->dice, 1);
    const double back_off =
        has_advanced ? 0 : fmin(ldexp(first_back_off, request->failures++), LONGEST_BACK_OFF);
    const double jitter = (double)(engine->dice % 1024) / 1024 * back_off / 2;
    request->not_before =
        ta_monotonic_seconds() + fmax(back_off / 2, retry_after(&request->attempt)) + jitter;
    request->hop_is_old = request->hop != NULL;
    engine->net->retries++;
    return true;
}

static bool judge_broken_transfer(ta_request *request, CURLcode result)
{
    const ta_attempt *attempt = &request->attempt;
    const ta_net_settings *settings = &request->engine->settings;
    ta_error *err = &request->error;
    long os_code = 0, tunnel_status = 0;
    curl_easy_getinfo(attempt->curl, CURLINFO_OS_ERRNO, &os_code);
    curl_easy_getinfo(attempt->curl, CURLINFO_HTTP_CONNECTCODE, &tunnel_status);
    if (tunnel_status >= 300) {
        ta_fail(err, TA_ERR_IO, "the proxy answered HTTP %ld", tunnel_status);
        return tunnel_status >= 500 && retry(request, FEW_RETRIES);
    }
    /* libcurl's detailed messages can quote a URL, so only its fixed ones are used. */
    ta_fail(err, TA_ERR_IO, "%s", curl_easy_strerror(result));
    uint64_t digest;
    switch (result) {
    case CURLE_BAD_FUNCTION_ARGUMENT:
        if (attempt->signing)
            ta_fail(
                err, TA_ERR_UNSUPPORTED,
                "this libcurl refuses to sign the request, as it does where a part of the key is . or ..");
        return false;
    case CURLE_OPERATION_TIMEDOUT:
        ta_fail(err, TA_ERR_IO, "timed out: the server stalled for %g s", settings->stall_seconds);
        return retry(request,
                     request->stalls++ < FEW_RETRIES || request->got > attempt->got_before ? INT_MAX : 0);
    case CURLE_COULDNT_CONNECT:
        ta_fail_errno(err, (int)os_code, "cannot connect to %s, or to a proxy for it", attempt->origin);
        /* fall through */
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_SSL_CONNECT_ERROR:
        return retry(request, *answered_slot(request, &digest) == digest ? INT_MAX : FEW_RETRIES);
    case CURLE_PARTIAL_FILE:
        ta_fail(err, TA_ERR_IO, "the reply was cut short");
        /* fall through */
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
        return retry(request, INT_MAX);
    case CURLE_PEER_FAILED_VERIFICATION:
        ta_fail(err, TA_ERR_IO,
                "the server's certificate is not trusted, has expired or is for another host; "
                "CURL_CA_BUNDLE can name a file of trusted ones");
        return false;
    case CURLE_SSL_CACERT_BADFILE:
        ta_fail(err, TA_ERR_IO, "cannot read the trusted certificates in %s",
                attempt->ca_file ? attempt->ca_file : "the system's file");
        return false;
    default:
        return false;
    }
}

static bool follow_redirect(ta_request *request, const char *location)
{
    const ta_attempt *attempt = &request->attempt;
    ta_error *err = &request->error;
    char *target = NULL;
    if (++request->redirects > MOST_REDIRECTS)
        ta_fail(err, TA_ERR_LIMIT, "more than %d redirects, as when a login fails", MOST_REDIRECTS);
    else if (ta_url_resolve(attempt->url, location, &target, err) != TA_OK)
        return false;
    else if (strncasecmp(target, "https://", 8) != 0 &&
             (strncasecmp(target, "http://", 7) != 0 || ta_starts_with(attempt->origin, "https:")))
        ta_fail(err, TA_ERR_IO, "refused a redirect to %s, which is not HTTPS", ta_url_shown(target).text);
    if (err->status != TA_OK) {
        free(target);
        return false;
    }
    free(request->hop);
    request->hop = target;
    request->hop_is_old = false;
    if (attempt->status == 303 && request->method == TA_POST)
        request->is_see_other = true;
    return true;
}

/* After a refusal: signs again or goes back to the first URL, once, where a signature may have expired. */
static bool renew(ta_request *request, const char *code)
{
    const ta_attempt *attempt = &request->attempt;
    if (request->was_renewed)
        return false;
    if (attempt->token && (attempt->status == 401 || attempt->status == 403))
        ta_planetary_expire(attempt);
    else if (!request->hop_is_old && !(attempt->signing && (strstr(code, "Token") || strstr(code, "KeyId")) &&
                                       ta_aws_reload(request)))
        return false;
    free(request->hop);
    request->hop = NULL;
    request->hop_is_old = request->is_see_other = false;
    request->redirects = 0;
    return request->was_renewed = true;
}

static const char *status_words(int status)
{
    switch (status) {
    case 401:
        return "a login is needed";
    case 403:
        return "access is denied";
    case 404:
    case 410:
        return "not found";
    case 407:
        return "the proxy needs a login";
    case 429:
    case 503:
        return "the server is busy";
    default:
        return status >= 500 ? "the server failed" : "the server refused the request";
    }
}

static bool judge_refusal(ta_request *request)
{
    const ta_attempt *attempt = &request->attempt;
    const int status = attempt->status;
    const ta_short_text code = complaint_word(attempt, "<Code>"),
                        region = complaint_word(attempt, "<Region>");
    if (attempt->bucket && status < 500) {
        const char *told = ta_reply_header(attempt, "x-amz-bucket-region");
        if (request->redirects < MOST_REDIRECTS && ta_aws_learn_region(request, told ? told : region.text)) {
            request->redirects++;
            return true;
        }
    }
    /* A write that went on as a GET would seem to have succeeded. */
    const bool redirects =
        status == 307 || status == 308 || (status > 300 && status <= 303 && request->method <= TA_POST);
    const char *location = redirects ? ta_reply_header(attempt, "Location") : NULL;
    if (location)
        return follow_redirect(request, location);
    if (request->method == TA_GET_RANGE && request->object->is_known && (status == 412 || status == 416)) {
        ta_fail(&request->error, TA_ERR_IO, CHANGED);
        return false;
    }
    ta_fail(&request->error, TA_ERR_IO, "%s (HTTP %d%s%s)", status_words(status), status,
            *code.text ? " " : "", code.text);
    if (status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504) ||
        strcmp(code.text, "RequestTimeout") == 0)
        return retry(request, INT_MAX);
    if (status == 401 && attempt->uses_netrc && request->redirects)
        request->engine->no_login_until = ta_monotonic_seconds() + LOGIN_REST;
    if (renew(request, code.text))
        return true;
    const char *advice = attempt->advice;
    if (!advice && strchr(attempt->url, '?'))
        advice = "if the URL is signed, its signature may have expired";
    else if (!advice && status == 401)
        advice = "~/.netrc is used only for the hosts in TILEALG_NETRC_HOSTS";
    if (advice &&
        (status == 401 || status == 403 || status == 409 || (status == 404 && attempt->lacks_token)))
        ta_fail(&request->error, TA_ERR_IO, "%s; %s", request->error.message, advice);
    return false;
}

static bool judge_page(ta_request *request)
{
    const char *advice = request->attempt.advice;
    ta_fail(&request->error, TA_ERR_IO, "the server sent a web page instead, perhaps a login page%s%s",
            advice ? "; " : "", advice ? advice : "");
    return renew(request, "");
}

static bool judge_success(ta_request *request)
{
    const ta_attempt *attempt = &request->attempt;
    if (request->method >= TA_PUT)
        return false;
    if (request->offset == 0 && looks_like_page(request->bytes, request->got)) {
        request->got = 0;
        return judge_page(request);
    }
    if (request->method != TA_GET_RANGE)
        return false;
    ta_remote_object *object = request->object;
    if (attempt->status != 206 && check_object(object, attempt, request->got, &request->error) != TA_OK)
        return false;
    if (request->got < TA_MIN_OF(request->limit, object->size - request->offset))
        return judge_broken_transfer(request, CURLE_PARTIAL_FILE);
    if (request->redirects || request->was_renewed) {
        char *old = object->location;
        object->location = request->hop;
        request->hop = NULL;
        free(old);
    }
    return false;
}

/* Each 429 takes a connection away and four other replies bring one back, so that a fifth at most are
 * refused. */
static void note_reply(ta_request *request)
{
    ta_engine *engine = request->engine;
    uint64_t digest, *slot = answered_slot(request, &digest);
    *slot = digest;
    const double allowed = engine->allowed_in_flight + (request->attempt.status == 429 ? -1 : 0.25);
    engine->allowed_in_flight = fmin(fmax(allowed, 1), engine->settings.connections);
}

static bool judge(ta_request *request, CURLcode result)
{
    ta_attempt *attempt = &request->attempt;
    /* A head whose transfer broke before any body may be incomplete. */
    if (request->error.status != TA_OK ||
        (!attempt->status && result == CURLE_OK && ta_judge_head(request, &request->error) != TA_OK))
        return false;
    if (!attempt->status)
        return judge_broken_transfer(request, result == CURLE_OK ? CURLE_GOT_NOTHING : result);
    note_reply(request);
    if (attempt->is_page)
        return judge_page(request);
    if (attempt->status == 416 && request->opened && !request->object->is_known) /* an empty file */
        return check_object(request->object, attempt, 0, &request->error) != TA_OK;
    if (attempt->status / 100 != 2)
        return judge_refusal(request);
    const bool is_complete =
        result == CURLE_OK ||
        (attempt->status == 206 && request->got == attempt->range_end && request->method == TA_GET_RANGE);
    return is_complete ? judge_success(request) : judge_broken_transfer(request, result);
}

bool ta_judge_attempt(ta_request *request, CURLcode result)
{
    const bool again = judge(request, result);
    if (again)
        ta_error_clear(&request->error);
    else if (request->hop)
        ta_add_context(&request->error, request->error.status, "redirected to %.500s",
                       ta_url_shown(request->hop).text);
    return again;
}

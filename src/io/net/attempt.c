/* One exchange, as libcurl makes it. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "io/net/engine.h"

enum {
    RECEIVE_BYTES = 128 << 10,
    LEAST_PROGRESS = 1024,        /* fewer bytes than this in the time allowed is a stall */
    MOST_UNWANTED_BYTES = 1 << 16 /* of a body that is read only to keep its connection */
};

const char *ta_reply_header(const ta_attempt *attempt, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(attempt->curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value
                                                                                            : NULL;
}

static void note_progress(ta_attempt *attempt, size_t count)
{
    attempt->moved += count;
    if (attempt->moved >= LEAST_PROGRESS) {
        attempt->moved = 0;
        attempt->moved_at = ta_monotonic_seconds();
    }
}

/* For the whole of a file that is being opened, of which `needed` bytes have come. */
static ta_status make_room(ta_request *request, size_t needed, ta_error *err)
{
    ta_net *net = request->engine->net;
    curl_off_t length = -1;
    curl_easy_getinfo(request->attempt.curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    const uint64_t size = length >= (curl_off_t)needed ? (uint64_t)length : needed + needed / 4;
    if (size > request->kept) {
        if (net->kept - request->kept + size > net->most_kept)
            return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                           TA_IGNORES_RANGES
                           ", and half the memory limit cannot hold all such files whole: raise "
                           "it, or download them first");
        char *larger = realloc(request->bytes, (size_t)size);
        TA_KEPT(larger, err);
        request->bytes = larger;
        net->kept += size - request->kept;
        request->kept = (size_t)size;
    }
    request->attempt.range_end = request->kept;
    return TA_OK;
}

static ta_status keep(ta_request *request, const char *bytes, size_t count, ta_error *err)
{
    if (request->method != TA_GET_RANGE) {
        if (count > request->limit - request->got)
            return TA_FAIL(err, TA_ERR_LIMIT, "the reply is larger than the limit of %s",
                           ta_bytes_text(request->limit).text);
        TA_TRY(ta_reserve(&request->bytes, &request->capacity, request->got + count + 1, 1, err));
    } else if (count > request->attempt.range_end - request->got) {
        if (request->attempt.status == 206)
            return TA_FAIL(err, TA_ERR_IO, "the server sent more bytes than the range that it announced");
        TA_TRY(make_room(request, request->got + count, err));
    }
    memcpy(request->bytes + request->got, bytes, count);
    request->got += count;
    return TA_OK;
}

/* Any other result than `count` ends the transfer. */
static size_t receive(char *bytes, size_t one, size_t count, void *user)
{
    (void)one;
    ta_request *request = user;
    ta_attempt *attempt = &request->attempt;
    note_progress(attempt, count);
    if (!attempt->status && ta_judge_head(request, &request->error) != TA_OK)
        return 0;
    if (attempt->status / 100 == 2 && !attempt->is_page)
        return count && keep(request, bytes, count, &request->error) == TA_OK ? count : 0;
    const size_t room = sizeof attempt->complaint - 1;
    if (attempt->complaint_size < room)
        memcpy(attempt->complaint + attempt->complaint_size, bytes,
               TA_MIN_OF(count, room - attempt->complaint_size));
    attempt->complaint_size += count;
    return attempt->complaint_size <= MOST_UNWANTED_BYTES ? count : 0;
}

static size_t send_upload(char *buffer, size_t one, size_t room, void *user)
{
    (void)one;
    ta_request *request = user;
    ta_attempt *attempt = &request->attempt;
    const size_t count = (size_t)TA_MIN_OF(room, request->upload->size - attempt->uploaded);
    request->error.status =
        ta_medium_read(request->upload, attempt->uploaded, buffer, count, &request->error);
    attempt->uploaded += count;
    note_progress(attempt, count);
    return request->error.status == TA_OK ? count : CURL_READFUNC_ABORT;
}

/* libcurl starts again by itself when a connection that it kept turns out to be closed. */
static int rewind_upload(void *user, curl_off_t offset, int whence)
{
    ((ta_request *)user)->attempt.uploaded = (uint64_t)offset;
    return whence == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

static int close_on_exec(void *user, curl_socket_t socket, curlsocktype purpose)
{
    (void)user, (void)purpose;
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    return CURL_SOCKOPT_OK;
}

/* Returns from the function unless libcurl takes the option. */
#define SET(option, value)                                                                               \
    do {                                                                                                 \
        const CURLcode code = curl_easy_setopt(attempt->curl, CURLOPT_##option, value);                  \
        if (code != CURLE_OK)                                                                            \
            return TA_FAIL(err, TA_ERR_IO, "libcurl refused %s: %s", #option, curl_easy_strerror(code)); \
    } while (0)

static ta_status set_method(ta_request *request, ta_error *err)
{
    ta_attempt *attempt = &request->attempt;
    if (request->method == TA_GET_RANGE) {
        if (!request->object->is_known) /* a whole body that was cut cannot be resumed */
            request->got = 0;
        SET(RANGE, ta_string(&attempt->memory, "%" PRIu64 "-%" PRIu64, request->offset + request->got,
                             request->offset + request->limit - 1));
        SET(ACCEPT_ENCODING, "identity");
        SET(HTTP_CONTENT_DECODING, 0L);
        const char *etag = request->object->etag;
        return *etag ? ta_add_header(attempt, ta_string(&attempt->memory, "If-Match: %s", etag), err) : TA_OK;
    }
    request->got = 0;
    SET(ACCEPT_ENCODING, ""); /* all that libcurl can unpack */
    if (request->is_see_other)
        return TA_OK;
    if (request->method == TA_POST) {
        SET(POSTFIELDS, request->json);
    } else if (request->method == TA_DELETE) {
        SET(CUSTOMREQUEST, "DELETE");
    } else if (request->method == TA_PUT) {
        SET(UPLOAD, 1L);
        SET(INFILESIZE_LARGE, (curl_off_t)request->upload->size);
        SET(READFUNCTION, send_upload);
        SET(READDATA, request);
        SET(SEEKFUNCTION, rewind_upload);
        SET(SEEKDATA, request);
    }
    if (!request->media_type)
        return TA_OK;
    return ta_add_header(attempt, ta_string(&attempt->memory, "Content-Type: %s", request->media_type), err);
}

/*
 * libcurl reads the trusted certificates anew for each connection. Debian's reads a whole folder, which takes
 * four times as long as the one file in it that holds them all.
 */
static const char *system_ca_file(ta_attempt *attempt)
{
    const char *file = NULL, *folder = NULL;
    curl_easy_getinfo(attempt->curl, CURLINFO_CAINFO, &file);
    curl_easy_getinfo(attempt->curl, CURLINFO_CAPATH, &folder);
    if (!file && folder)
        file = ta_string(&attempt->memory, "%s/ca-certificates.crt", folder);
    return file && access(file, R_OK) == 0 ? file : NULL;
}

static ta_status set_trust(ta_attempt *attempt, const ta_net_settings *settings, ta_error *err)
{
    const char *given = attempt->bucket && settings->aws.ca_file ? settings->aws.ca_file : settings->ca_file;
    attempt->ca_file = given ? given : system_ca_file(attempt);
    if (attempt->ca_file)
        SET(CAINFO, attempt->ca_file);
    if (attempt->ca_file || settings->ca_folder)
        SET(CAPATH, settings->ca_folder);
    return TA_OK;
}

static bool has_dot_segment(const char *url)
{
    const char *end = url + strcspn(url, "?");
    for (const char *at = strstr(url, "/."); at && at < end; at = strstr(at + 1, "/.")) {
        const char *after = at + (at[2] == '.' ? 3 : 2);
        if (after == end || *after == '/')
            return true;
    }
    return false;
}

static ta_status set_route(ta_attempt *attempt, const ta_net_settings *settings, ta_error *err)
{
    SET(URL, attempt->url);
    SET(PROTOCOLS_STR, "http,https");
    /* In a key, "." and ".." are plain names. Newer libcurls sign no request that has this option. */
    SET(PATH_AS_IS, (long)(attempt->bucket && has_dot_segment(attempt->url)));
    SET(HTTPHEADER, attempt->headers);
    if (attempt->user) {
        SET(USERNAME, attempt->user);
        SET(PASSWORD, attempt->password ? attempt->password : "");
    }
    if (attempt->signing)
        SET(AWS_SIGV4, attempt->signing);
    if (attempt->uses_netrc) {
        SET(NETRC, (long)CURL_NETRC_OPTIONAL);
        SET(NETRC_FILE, settings->netrc_file);
    }
    SET(PROXY, ta_starts_with(attempt->origin, "https:") ? settings->https_proxy : settings->proxy);
    if (settings->proxy_user)
        SET(PROXYUSERPWD, settings->proxy_user);
    return ta_starts_with(attempt->origin, "https:") ? set_trust(attempt, settings, err) : TA_OK;
}

static ta_status set_options(ta_request *request, ta_error *err)
{
    ta_attempt *attempt = &request->attempt;
    SET(PRIVATE, request);
    SET(SHARE, request->engine->share);
    SET(COOKIEFILE, ""); /* in memory only */
    SET(USERAGENT, "libtilealg/" TA_VERSION);
    SET(NOSIGNAL, 1L);
#if LIBCURL_VERSION_NUM >= 0x075700
    SET(QUICK_EXIT, 1L); /* giving up doesn't wait for a name to be looked up */
#endif
    SET(BUFFERSIZE, (long)RECEIVE_BYTES);
    SET(SOCKOPTFUNCTION, close_on_exec);
    SET(WRITEFUNCTION, receive);
    SET(WRITEDATA, request);
    TA_TRY(set_method(request, err));
    TA_KEPT(!attempt->memory.failed, err);
    return set_route(attempt, &request->engine->settings, err);
}

ta_status ta_attempt_begin(ta_request *request, ta_error *err)
{
    ta_attempt *attempt = &request->attempt;
    ta_engine *engine = request->engine;
    attempt->curl = curl_easy_init();
    TA_KEPT(attempt->curl, err);
    engine->in_flight++;
    TA_TRY(set_options(request, err));
    TA_KEPT(curl_multi_add_handle(engine->multi, attempt->curl) == CURLM_OK, err);
    attempt->got_before = request->got;
    attempt->moved_at = ta_monotonic_seconds();
    request->attempts++;
    engine->net->requests++;
    return TA_OK;
}

void ta_attempt_end(ta_request *request)
{
    ta_attempt *attempt = &request->attempt;
    ta_engine *engine = request->engine;
    if (attempt->curl) {
        curl_off_t received = 0, sent = 0;
        curl_easy_getinfo(attempt->curl, CURLINFO_SIZE_DOWNLOAD_T, &received);
        curl_easy_getinfo(attempt->curl, CURLINFO_SIZE_UPLOAD_T, &sent);
        engine->net->received += (uint64_t)received;
        engine->net->sent += (uint64_t)sent;
        curl_multi_remove_handle(engine->multi, attempt->curl);
        curl_easy_cleanup(attempt->curl);
        engine->in_flight--;
    }
    curl_slist_free_all(attempt->headers);
    ta_arena_free(&attempt->memory);
    *attempt = (ta_attempt){0};
}

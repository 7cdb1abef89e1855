#include "cli/view/http.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cmdkit/library.h"
#include "cmdkit/text.h"

/* It is loaded here and not linked, so that the other subcommands start without it. */
#define LIBRARY "libmicrohttpd.so.12"

/* clang-format off */
#define CALLS(X) \
    X(start_daemon) X(stop_daemon) X(lookup_connection_value) X(get_connection_info) \
    X(create_response_from_buffer) X(add_response_header) X(queue_response) X(destroy_response)
/* clang-format on */

enum { TOKEN_BYTES = 16, MOST_CONNECTIONS = 256, IDLE_SECONDS = 300, HEADER_BYTES = 64 << 10 };

struct view_server {
#define DECLARE(name) __typeof__(MHD_##name) *(name);
    CALLS(DECLARE)
    kit_job *job;
    int listener; /* -1 once the daemon has it */
    struct MHD_Daemon *daemon;
    const char *hosts[2], *root, *address; /* the root is "/TOKEN/" */
    view_answer_fn *answer;
    void *user;
    atomic_bool is_stopping;
};

/* Requests */

const char *view_parameter(const view_request *request, const char *name)
{
    return request->server->lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

bool view_is_unwanted(void *user)
{
    const view_request *request = user;
    const union MHD_ConnectionInfo *info =
        request->server->get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    struct pollfd client = {info ? info->connect_fd : -1, .events = POLLRDHUP};
    return request->server->is_stopping || poll(&client, 1, 0) > 0;
}

static void cancel_if_unwanted(uint64_t done, uint64_t total, void *user)
{
    (void)done, (void)total;
    view_request *request = user;
    if (view_is_unwanted(request))
        ta_flow_cancel(request->job.flow);
}

void view_end_scope(view_request *request)
{
    ta_flow_free(request->job.flow);
    request->job.flow = NULL;
}

ta_flow *view_begin_scope(view_request *request, const ta_flow *flow)
{
    const ta_scope_options options = {sizeof options, .progress = cancel_if_unwanted, .user = request};
    ta_error err;
    if (!kit_ok(&request->job))
        return NULL;
    view_end_scope(request);
    kit_accept(&request->job, ta_flow_new_scope(flow, &options, &request->job.flow, &err), &err);
    return request->job.flow;
}

void view_answer_json(view_request *request, json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT);
    json_decref(value);
    if (!text) {
        kit_fail(&request->job, "out of memory");
        return;
    }
    kit_own(&request->job, text, free);
    request->type = "application/json";
    request->body = (ta_bytes){text, strlen(text)};
}

/* Answers */

static enum MHD_Result send_answer(const view_request *request, unsigned status, const char *type,
                                   ta_bytes body)
{
    /* Pictures may come from anywhere, for a base map, whose server must not learn the token. */
    const char *const headers[][2] = {
        {"Content-Type", type},
        {"Cache-Control", strcmp(type, "image/png") == 0 ? "private, max-age=3600" : "no-store"},
        {"Content-Security-Policy", "default-src 'self'; img-src 'self' blob: data: http: https:; "
                                    "base-uri 'none'; form-action 'none'"},
        {"Referrer-Policy", "strict-origin"},
        {"X-Content-Type-Options", "nosniff"},
        {"Allow", "GET, HEAD"}};
    const view_server *server = request->server;
    struct MHD_Response *response =
        server->create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    enum MHD_Result result = MHD_YES;
    for (int i = 0; i < KIT_COUNT_OF(headers) && result == MHD_YES; i++)
        result = server->add_response_header(response, headers[i][0], headers[i][1]);
    if (result == MHD_YES)
        result = server->queue_response(request->connection, status, response);
    server->destroy_response(response);
    return result;
}

static enum MHD_Result refuse(const view_request *request, unsigned status, const char *why)
{
    return send_answer(request, status, "text/plain; charset=utf-8", (ta_bytes){why, strlen(why)});
}

/* A page of another site can reach loopback under a name of its own, which it then sends as the host. */
static bool is_for_our_host(const view_request *request)
{
    const view_server *server = request->server;
    const char *host = server->lookup_connection_value(request->connection, MHD_HEADER_KIND, "Host");
    return host && (strcasecmp(host, server->hosts[0]) == 0 || strcasecmp(host, server->hosts[1]) == 0);
}

/* What follows the token and its slash, or NULL. Its time doesn't tell how much of the token was right. */
static const char *after_token(const view_server *server, const char *url)
{
    const size_t length = strlen(server->root);
    if (strlen(url) < length)
        return NULL;
    int difference = 0;
    for (size_t i = 0; i < length; i++)
        difference |= url[i] ^ server->root[i];
    return difference ? NULL : url + length;
}

static enum MHD_Result answer_request(view_request *request)
{
    kit_job *job = &request->job;
    request->server->answer(request, request->server->user);
    if (kit_ok(job))
        return request->type ? send_answer(request, MHD_HTTP_OK, request->type, request->body)
                             : refuse(request, MHD_HTTP_NOT_FOUND, "there is no such page or tile");
    return refuse(request,
                  job->status == TA_ERR_ARGUMENT    ? MHD_HTTP_BAD_REQUEST
                  : job->status == TA_ERR_CANCELLED ? MHD_HTTP_SERVICE_UNAVAILABLE
                                                    : MHD_HTTP_INTERNAL_SERVER_ERROR,
                  kit_printable(job, job->failure));
}

static enum MHD_Result take_request(void *user, struct MHD_Connection *connection, const char *url,
                                    const char *method, const char *version, const char *upload,
                                    size_t *upload_size, void **begun)
{
    (void)version, (void)upload;
    view_server *server = user;
    view_request request = {{server->job->program, server->job->command, .quiet = true},
                            after_token(server, url),
                            .server = server,
                            .connection = connection};
    if (!is_for_our_host(&request))
        return refuse(&request, MHD_HTTP_FORBIDDEN, "the viewer answers only to the host in its address");
    if (!request.path)
        return refuse(&request, MHD_HTTP_FORBIDDEN,
                      "use the whole address that the viewer printed, with its last slash");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return refuse(&request, MHD_HTTP_METHOD_NOT_ALLOWED, "the viewer only reads");
    if (*upload_size > 0)
        return MHD_NO;
    /* An answer to the first of its calls would close the connection. */
    if (!*begun) {
        *begun = server;
        return MHD_YES;
    }
    const enum MHD_Result result = answer_request(&request);
    kit_free(&request.job);
    return result;
}

/* The server */

static bool load_library(view_server *server)
{
#define NAME(name) "MHD_" #name,
#define POINTER(name) &server->name,
    const char *const names[] = {CALLS(NAME) NULL};
    void *const pointers[] = {CALLS(POINTER)};
    return kit_load_library(server->job, LIBRARY, names, pointers, "view takes libmicrohttpd",
                            "install libmicrohttpd12");
}

static void close_listener(void *user)
{
    const view_server *server = user;
    if (server->listener >= 0)
        close(server->listener);
}

/* Returns the port that it got, or 0. */
static int open_listener(view_server *server, int port)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int listener = server->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    kit_own(server->job, server, close_listener);
    if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0)
        return ntohs(address.sin_port);
    return kit_fail(server->job, "cannot listen on port %d: %s%s", port, strerror(errno),
                    port ? "; without --port, a free one is taken" : "");
}

static const char *new_root(kit_job *job)
{
    unsigned char bytes[TOKEN_BYTES] = {0};
    if (getentropy(bytes, sizeof bytes) != 0)
        kit_fail(job, "cannot make a random token: %s", strerror(errno));
    const char *token = "";
    for (size_t i = 0; i < sizeof bytes; i++)
        token = kit_format(job, "%s%02x", token, bytes[i]);
    return kit_format(job, "/%s/", token);
}

view_server *view_listen(kit_job *job, int port)
{
    enum { PORT_OF_HTTP = 80 }; /* which clients leave out */
    view_server *server = kit_alloc(job, 1, sizeof *server);
    server->job = job;
    if (!kit_ok(job) || !load_library(server) || !(port = open_listener(server, port)))
        return NULL;
    const char *ending = port == PORT_OF_HTTP ? "" : kit_format(job, ":%d", port);
    server->hosts[0] = kit_format(job, "127.0.0.1%s", ending);
    server->hosts[1] = kit_format(job, "localhost%s", ending);
    server->root = new_root(job);
    server->address = kit_format(job, "http://%s%s", server->hosts[0], server->root);
    return kit_ok(job) ? server : NULL;
}

const char *view_address(const view_server *server)
{
    return server->address;
}

bool view_start_serving(view_server *server, view_answer_fn *answer, void *user)
{
    server->answer = answer;
    server->user = user;
    server->daemon = server->start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        take_request, server, MHD_OPTION_LISTEN_SOCKET, server->listener, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEADER_BYTES, MHD_OPTION_END);
    server->listener = -1;
    return server->daemon || kit_fail(server->job, "cannot start the server: %s", strerror(errno));
}

void view_stop_serving(view_server *server)
{
    server->is_stopping = true;
    server->stop_daemon(server->daemon);
}

/* The callers' side: starting the thread, and queueing, awaiting and giving up requests. */
#include <signal.h>
#include <unistd.h>

#include "io/net/engine.h"

ta_status ta_net_new(ta_net **out, ta_error *err)
{
    *out = ta_alloc_zeroed(1, sizeof **out, err);
    return *out ? TA_OK : TA_ERR_MEMORY;
}

ta_net_counts ta_net_count(const ta_net *net)
{
    return net ? (ta_net_counts){net->requests, net->retries, net->received, net->sent, net->kept}
               : (ta_net_counts){0};
}

void ta_net_allow_whole_files(ta_net *net, size_t bytes)
{
    net->most_kept = bytes;
}

static bool runs_here(const ta_engine *engine)
{
    return engine && engine->process == getpid();
}

static void free_engine(ta_engine *engine)
{
    curl_multi_cleanup(engine->multi);
    curl_share_cleanup(engine->share);
    pthread_cond_destroy(&engine->finished);
    pthread_mutex_destroy(&engine->lock);
    ta_arena_free(&engine->settings.memory);
    free(engine);
}

static void stop_engine(ta_engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    engine->is_stopping = true;
    curl_multi_wakeup(engine->multi);
    pthread_mutex_unlock(&engine->lock);
    pthread_join(engine->thread, NULL);
    free_engine(engine);
}

void ta_net_free(ta_net *net)
{
    if (net && runs_here(net->engine))
        stop_engine(net->engine);
    free(net);
}

static ta_status start_engine(ta_engine *engine, ta_error *err)
{
    TA_TRY(ta_read_net_settings(&engine->settings, err));
    /* Never undone, since the program may have come to rely on it for its own use of libcurl. */
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(engine->multi = curl_multi_init()) ||
        !(engine->share = curl_share_init()))
        return TA_FAIL(err, TA_ERR_IO, "libcurl could not start");
    curl_share_setopt(engine->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_COOKIE);
    curl_share_setopt(engine->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
    /* Stores limit each connection's rate, so streams of HTTP/2 that shared one would starve each other. */
    curl_multi_setopt(engine->multi, CURLMOPT_PIPELINING, CURLPIPE_NOTHING);
    curl_multi_setopt(engine->multi, CURLMOPT_MAXCONNECTS, (long)engine->settings.connections);
    engine->allowed_in_flight = engine->settings.connections;

    /* Signals are for the program's own threads, and SIGPIPE for none. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int code = pthread_create(&engine->thread, NULL, ta_engine_run, engine);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code ? ta_fail_errno(err, code, "cannot start a thread for the network") : TA_OK;
}

/* It takes no lock, which a fork could leave held. Of threads that start one at once, all but one stop
 * theirs. */
static ta_status ensure_engine(ta_net *net, ta_error *err)
{
    ta_engine *current = net->engine;
    if (runs_here(current))
        return TA_OK;
    ta_engine *engine = ta_alloc_zeroed(1, sizeof *engine, err);
    if (!engine)
        return TA_ERR_MEMORY;
    engine->net = net;
    engine->process = getpid();
    engine->inherited = current;
    TAILQ_INIT(&engine->urgent);
    TAILQ_INIT(&engine->ahead);
    TAILQ_INIT(&engine->started);
    pthread_mutex_init(&engine->lock, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&engine->finished, &monotonic);
    pthread_condattr_destroy(&monotonic);
    const ta_status status = start_engine(engine, err);
    if (status != TA_OK)
        free_engine(engine);
    else if (!atomic_compare_exchange_strong(&net->engine, &current, engine))
        stop_engine(engine);
    return status;
}

ta_status ta_request_new(ta_method method, const char *url, ta_request **out, ta_error *err)
{
    *out = NULL;
    if (strlen(url) > TA_LONGEST_URL)
        return TA_FAIL(err, TA_ERR_LIMIT, "%.200s: the URL has more than %d bytes", ta_url_shown(url).text,
                       TA_LONGEST_URL);
    const size_t size = strlen(url) + 1;
    ta_request *request = ta_alloc_zeroed(1, sizeof *request + size, err);
    if (!request)
        return TA_ERR_MEMORY;
    request->method = method;
    request->url = memcpy(request + 1, url, size);
    *out = request;
    return TA_OK;
}

static struct ta_request_list *queue_of(const ta_request *request)
{
    return request->is_urgent ? &request->engine->urgent : &request->engine->ahead;
}

ta_status ta_request_submit(ta_net *net, ta_request *request, ta_request **out, ta_error *err)
{
    const ta_status status =
        request->memory.failed ? TA_FAIL(err, TA_ERR_MEMORY, "out of memory") : ensure_engine(net, err);
    *out = status == TA_OK ? request : NULL;
    if (status != TA_OK) {
        ta_request_free(request);
        return status;
    }
    ta_engine *engine = request->engine = net->engine;
    pthread_mutex_lock(&engine->lock);
    TAILQ_INSERT_TAIL(queue_of(request), request, link);
    pthread_mutex_unlock(&engine->lock);
    curl_multi_wakeup(engine->multi);
    return TA_OK;
}

bool ta_request_found_nothing(const ta_request *request)
{
    return request->is_done && request->http_status == 404;
}

bool ta_request_is_done(const ta_request *request)
{
    return request->is_done || !runs_here(request->engine);
}

void ta_request_hurry(ta_request *request)
{
    if (ta_request_is_done(request))
        return;
    ta_engine *engine = request->engine;
    pthread_mutex_lock(&engine->lock);
    if (!request->is_started && !request->is_urgent) {
        TAILQ_REMOVE(&engine->ahead, request, link);
        TAILQ_INSERT_TAIL(&engine->urgent, request, link);
        request->is_urgent = true;
        curl_multi_wakeup(engine->multi);
    }
    pthread_mutex_unlock(&engine->lock);
}

static bool find_done(ta_request *const *requests, size_t count, size_t *index)
{
    for (*index = 0; *index < count; ++*index)
        if (requests[*index]->is_done)
            return true;
    return false;
}

ta_status ta_request_wait_any(ta_request *const *requests, size_t count, ta_cancel cancel, size_t *index,
                              ta_error *err)
{
    for (*index = 0; *index < count; ++*index)
        if (ta_request_is_done(requests[*index]))
            return TA_OK;
    ta_engine *engine = requests[0]->engine;
    do {
        if (cancel.is_cancelled && cancel.is_cancelled(cancel.user))
            return TA_FAIL(err, TA_ERR_CANCELLED, "cancelled");
        const double until = ta_monotonic_seconds() + 0.02;
        const struct timespec deadline = {(time_t)until, (long)((until - (double)(time_t)until) * 1e9)};
        pthread_mutex_lock(&engine->lock);
        if (!find_done(requests, count, index))
            pthread_cond_timedwait(&engine->finished, &engine->lock, &deadline);
        pthread_mutex_unlock(&engine->lock);
    } while (!find_done(requests, count, index));
    return TA_OK;
}

ta_status ta_request_wait(ta_request *request, ta_cancel cancel, ta_error *err)
{
    size_t index;
    ta_request_hurry(request);
    TA_TRY(ta_request_wait_any(&request, 1, cancel, &index, err));
    if (!request->is_done)
        return TA_FAIL(err, TA_ERR_IO, "the request was made before this process was forked");
    const ta_status status = request->error.status;
    if (status == TA_OK)
        return TA_OK;
    if (request->method == TA_GET_RANGE && !request->opened)
        return TA_FAIL(err, status, "%s", request->error.message);
    return TA_FAIL(err, status, "%.1000s: %s", ta_url_shown(request->url).text, request->error.message);
}

static void give_up(ta_request *request)
{
    ta_engine *engine = request->engine;
    pthread_mutex_lock(&engine->lock);
    if (request->is_started) {
        request->is_given_up = true;
        curl_multi_wakeup(engine->multi);
        while (!request->is_done)
            pthread_cond_wait(&engine->finished, &engine->lock);
    } else {
        TAILQ_REMOVE(queue_of(request), request, link);
    }
    pthread_mutex_unlock(&engine->lock);
}

void ta_request_free(ta_request *request)
{
    if (!request)
        return;
    if (request->engine && !request->is_done) {
        if (!runs_here(request->engine))
            return; /* the fork may have caught its parts half changed */
        give_up(request);
    }
    if (request->method != TA_GET_RANGE || request->opened)
        free(request->bytes);
    if (request->engine && request->kept)
        request->engine->net->kept -= request->kept;
    free(request->hop);
    ta_input_free(request->opened);
    ta_arena_free(&request->memory);
    free(request);
}

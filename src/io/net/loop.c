/* The client's thread: which requests are in flight, and when. */
#include <math.h>

#include "io/net/engine.h"

/* So many times the connections may be started, though most of them are waiting to try again. */
enum { STARTED_PER_CONNECTION = 4 };

double ta_monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void ta_engine_adopt(ta_engine *engine, ta_request *request)
{
    request->is_started = true;
    TAILQ_INSERT_TAIL(&engine->started, request, link);
    engine->started_count++;
}

/* Its owner may free it as soon as it is marked. */
static void finish(ta_request *request)
{
    ta_engine *engine = request->engine;
    ta_attempt_end(request);
    if (engine->logging_in == request) {
        engine->logging_in = NULL;
        engine->logins++;
    }
    TAILQ_REMOVE(&engine->started, request, link);
    engine->started_count--;
    pthread_mutex_lock(&engine->lock);
    request->is_done = true;
    pthread_cond_broadcast(&engine->finished);
    pthread_mutex_unlock(&engine->lock);
}

/* Returns whether it has finished. */
static bool launch(ta_request *request)
{
    bool must_wait = false;
    ta_status status = ta_route(request, &must_wait, &request->error);
    if (status == TA_OK && !must_wait)
        status = ta_attempt_begin(request, &request->error);
    if (status != TA_OK)
        finish(request);
    else if (must_wait)
        ta_attempt_end(request);
    return status != TA_OK;
}

static void conclude_attempt(ta_request *request, CURLcode result)
{
    if (ta_judge_attempt(request, result))
        ta_attempt_end(request);
    else
        finish(request);
}

static bool has_room(const ta_engine *engine, bool is_urgent)
{
    const int allowed = (int)engine->allowed_in_flight;
    return engine->in_flight < (is_urgent ? allowed : allowed - allowed / 8);
}

/* Ends what is given up or stalled, and launches what is due. Returns when to look again. */
static double tend_started(ta_engine *engine)
{
    const double now = ta_monotonic_seconds();
    double soonest = now + 60;
    for (ta_request *request = TAILQ_FIRST(&engine->started), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        double due = request->attempt.curl ? request->attempt.moved_at + engine->settings.stall_seconds
                                           : request->not_before;
        if (request->is_given_up) {
            finish(request);
            due = now;
        } else if (due <= now && request->attempt.curl) {
            conclude_attempt(request, CURLE_OPERATION_TIMEDOUT);
        } else if (due <= now) {
            /* What cannot go yet waits for another request to end, and that turns the loop. */
            due = has_room(engine, true) && launch(request) ? now : now + engine->settings.stall_seconds;
        }
        soonest = fmin(soonest, due);
    }
    return soonest;
}

static ta_request *take_queued(ta_engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    const bool is_urgent = !TAILQ_EMPTY(&engine->urgent);
    struct ta_request_list *queue = is_urgent ? &engine->urgent : &engine->ahead;
    const int most_started = engine->settings.connections * (STARTED_PER_CONNECTION + is_urgent);
    ta_request *request =
        has_room(engine, is_urgent) && engine->started_count < most_started ? TAILQ_FIRST(queue) : NULL;
    if (request) {
        TAILQ_REMOVE(queue, request, link);
        ta_engine_adopt(engine, request);
    }
    pthread_mutex_unlock(&engine->lock);
    return request;
}

/* Returns whether any attempt ended. */
static bool transfer(ta_engine *engine)
{
    int count;
    bool any_ended = false;
    curl_multi_perform(engine->multi, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(engine->multi, &count)); any_ended = true) {
        char *request = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &request);
        conclude_attempt((ta_request *)request, message->data.result);
    }
    return any_ended;
}

static bool is_stopping(ta_engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    const bool stopping = engine->is_stopping;
    pthread_mutex_unlock(&engine->lock);
    return stopping;
}

void *ta_engine_run(void *argument)
{
    ta_engine *engine = argument;
    engine->dice = (uint64_t)(ta_monotonic_seconds() * 1e9);
    while (!is_stopping(engine)) {
        const uint64_t attempts = engine->net->requests;
        const int started = engine->started_count;
        const double due = tend_started(engine);
        for (ta_request *request; (request = take_queued(engine));)
            launch(request);
        const bool changed = attempts != engine->net->requests || started != engine->started_count;
        if (!transfer(engine) && !changed)
            curl_multi_poll(engine->multi, NULL, 0, (int)fmax(ceil((due - ta_monotonic_seconds()) * 1000), 0),
                            NULL);
    }
    while (!TAILQ_EMPTY(&engine->started))
        finish(TAILQ_FIRST(&engine->started));
    ta_planetary_free(engine->tokens);
    ta_aws_free(engine->aws);
    /* Closing connections writes to them, so it is done where SIGPIPE is blocked. */
    curl_multi_cleanup(engine->multi);
    engine->multi = NULL;
    return NULL;
}

/*
 * The inside of a client. Callers queue requests (client.c). One thread (loop.c) takes each through attempts:
 * route.c says where the next goes and with which credentials, attempt.c has libcurl make it, and outcome.c
 * decides whether another follows.
 */
#ifndef TA_IO_NET_ENGINE_H
#define TA_IO_NET_ENGINE_H

#include <curl/curl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "io/net.h"
#include "io/net/settings.h"

typedef struct ta_engine ta_engine;

struct ta_net {
    _Atomic(ta_engine *) engine; /* NULL until the first request */
    _Atomic uint64_t requests, retries, received, sent;
    _Atomic uint64_t kept, most_kept;
};

/* What the first reply told of an object that is read in ranges. */
typedef struct {
    bool is_known;
    uint64_t size, version; /* a digest of its ETag, or else of its date, or 0 */
    char etag[256];         /* empty unless it can go in If-Match */
    char *location;         /* where redirects last led, or NULL. Only the client's thread uses it */
} ta_remote_object;

typedef enum { TA_GET_RANGE, TA_GET_DOCUMENT, TA_POST, TA_PUT, TA_DELETE } ta_method;

/* One exchange with one server. */
typedef struct {
    ta_arena memory;
    /* Its route. */
    const char *url, *origin; /* the origin is "https://host", with the port if that is not the usual one */
    struct curl_slist *headers;
    const char *user, *password, *signing; /* `signing` is for CURLOPT_AWS_SIGV4 */
    const char *bucket, *region;
    const char *advice; /* for when access is refused */
    bool uses_netrc, lacks_token;
    struct ta_planetary_token *token;
    uint64_t token_number;
    /* Its progress. */
    CURL *curl;
    const char *ca_file;
    int status; /* 0 until the reply's head has been judged */
    uint64_t got_before,
        range_end;            /* in the request's buffer: where this started, and where the reply ends */
    uint64_t uploaded, moved; /* `moved` counts bytes either way since `moved_at` */
    double moved_at;
    bool is_page;         /* a web page came instead */
    char complaint[1024]; /* the start of a body that is not the one wanted */
    size_t complaint_size;
} ta_attempt;

struct ta_request {
    /* Fixed once it is submitted. */
    ta_arena memory;
    ta_method method;
    const char *url;
    const char *query; /* for a bucket: encoded, and sorted as signing needs */
    const char **headers, *json, *media_type;
    const ta_medium *upload;
    ta_remote_object *object;
    uint64_t offset;
    size_t limit; /* the length of the range, or the most that a document may have */
    bool is_for_token;
    ta_input *opened;  /* owned, if the request is opening it */
    ta_engine *engine; /* NULL if it needed none */

    /* Under the engine's lock. */
    TAILQ_ENTRY(ta_request) link;
    bool is_urgent, is_started;
    atomic_bool is_done, is_given_up;

    /* The thread's, until it is done. */
    char *bytes; /* the caller's for a range; owned for a document or an opening */
    size_t got, capacity;
    size_t kept;       /* of an opening: what it has added to the client's count */
    char *hop;         /* where redirects have led, or NULL */
    bool hop_is_old;   /* its signature may have expired since */
    bool is_see_other; /* a POST goes on as a GET */
    bool was_renewed, has_queued_to_log_in;
    int attempts, failures, stalls, redirects, http_status;
    uint64_t logins_seen;
    double not_before;
    ta_attempt attempt;
    ta_error error;
};

TAILQ_HEAD(ta_request_list, ta_request);

struct ta_engine {
    ta_net *net;
    pid_t process;
    /* From before a fork: its locks and connections are the parent's, and stay untouched. */
    ta_engine *inherited;
    ta_net_settings settings;
    pthread_t thread;
    CURLM *multi;

    pthread_mutex_t lock;
    pthread_cond_t finished;
    struct ta_request_list urgent, ahead;
    bool is_stopping;

    /* The thread's alone. */
    CURLSH *share;
    struct ta_request_list started;
    int started_count, in_flight;
    double allowed_in_flight; /* shrinks while servers say 429 */
    uint64_t dice;
    uint64_t answered[64]; /* digests of origins that have replied */
    ta_request *logging_in;
    uint64_t logins;       /* that have ended */
    double no_login_until; /* a password that was refused rests, lest the account be locked */
    struct ta_aws *aws;
    struct ta_planetary_token *tokens;
};

/* client.c */
ta_status ta_request_new(ta_method method, const char *url, ta_request **out, ta_error *err);
/* Frees the request if it fails, and otherwise puts it in `*out`. */
ta_status ta_request_submit(ta_net *net, ta_request *request, ta_request **out, ta_error *err);

/* loop.c */
double ta_monotonic_seconds(void);
void *ta_engine_run(void *argument);
/* Starts a request that is in no queue, such as one of the thread's own. */
void ta_engine_adopt(ta_engine *engine, ta_request *request);

/* route.c. Fills in the attempt's route, unless it must wait for another request. */
ta_status ta_route(ta_request *request, bool *must_wait, ta_error *err);
ta_status ta_add_header(ta_attempt *attempt, const char *line, ta_error *err);

/* attempt.c */
ta_status ta_attempt_begin(ta_request *request, ta_error *err);
/* Accepts one that never began. */
void ta_attempt_end(ta_request *request);
/* Of the reply, or NULL. It lasts until the next is asked for. */
const char *ta_reply_header(const ta_attempt *attempt, const char *name);

#define TA_IGNORES_RANGES "the server ignores requests for a range of bytes"

/* outcome.c. Sets the attempt's status, and fails unless the body of a success is the one that was asked for.
 */
ta_status ta_judge_head(ta_request *request, ta_error *err);
/* True if there is to be another attempt. If not, the request's error has its outcome. */
bool ta_judge_attempt(ta_request *request, CURLcode result);

/* aws.c. The route to a key that is encoded already. */
ta_status ta_aws_route(ta_request *request, const char *bucket, const char *key, ta_error *err);
/* These return whether signing again may now succeed. */
bool ta_aws_learn_region(ta_request *request, const char *region);
bool ta_aws_reload(ta_request *request);
void ta_aws_free(struct ta_aws *aws);
/* Sets what is still NULL from a section of a credentials or config file. False if there is no such section.
 */
bool ta_aws_read_section(ta_arena *arena, const char *text, const char *section, ta_aws_values *values);

/* listing.c. What ta_object_list() does with each reply. `err` is not NULL. */
ta_status ta_read_listing_page(const char *prefix, const ta_document *page, ta_listed_fn *each, void *user,
                               ta_error *err);

/* planetary.c. Adds a token to the attempt's URL, if its container has one. */
ta_status ta_planetary_sign(ta_request *request, bool *must_wait, ta_error *err);
/* After the attempt's token was refused. */
void ta_planetary_expire(const ta_attempt *attempt);
void ta_planetary_free(struct ta_planetary_token *tokens);

#endif

/* Planetary Computer's tokens: one for each container, fetched once for all the requests that need it. */
#include <jansson.h>
#include <math.h>
#include <time.h>

#include "io/net/engine.h"

enum { LARGEST_REPLY = 1 << 16, EARLY_SECONDS = 60, UNSIGNED_SECONDS = 300 };

typedef struct ta_planetary_token {
    struct ta_planetary_token *next;
    ta_request *fetch;
    uint64_t number; /* of those fetched so far */
    double good_until;
    char query[2048];  /* empty if there is none */
    char refusal[300]; /* why not */
    char container[];  /* "ACCOUNT/CONTAINER" */
} token;

void ta_planetary_free(token *tokens)
{
    for (token *next; tokens; tokens = next) {
        next = tokens->next;
        ta_request_free(tokens->fetch);
        free(tokens);
    }
}

void ta_planetary_expire(const ta_attempt *attempt)
{
    if (attempt->token->number == attempt->token_number)
        attempt->token->good_until = 0;
}

/* NULL if the URL names none. Azure's hosts start with the account. On others, as on its emulator, the path
 * does. */
static const char *container_of(ta_attempt *attempt)
{
    const char *host = strstr(attempt->origin, "://") + 3,
               *path = attempt->url + ta_url_split(attempt->url).path;
    const char *names = strstr(host, ".blob.")
                            ? ta_string(&attempt->memory, "%.*s%s", (int)strcspn(host, "."), host, path)
                            : path + (*path == '/');
    const size_t account = strspn(names, TA_ALPHANUMERIC);
    const size_t container =
        account && names[account] == '/' ? strspn(names + account + 1, TA_ALPHANUMERIC "-") : 0;
    const size_t length = account + 1 + container;
    return container && names[length] == '/' ? ta_string(&attempt->memory, "%.*s", (int)length, names) : NULL;
}

static ta_status start_fetch(ta_engine *engine, token *kept, ta_arena *arena, ta_error *err)
{
    const ta_net_settings *settings = &engine->settings;
    const char *url = ta_string(arena, "%s/%s", settings->planetary_url, kept->container);
    TA_KEPT(!arena->failed, err);
    ta_request *fetch;
    TA_TRY(ta_request_new(TA_GET_DOCUMENT, url, &fetch, err));
    fetch->engine = engine;
    fetch->limit = LARGEST_REPLY;
    fetch->is_for_token = true;
    if (settings->planetary_key && (fetch->headers = TA_ARENA_NEW(&fetch->memory, const char *, 2, err)))
        fetch->headers[0] =
            ta_string(&fetch->memory, "Ocp-Apim-Subscription-Key: %s", settings->planetary_key);
    if (fetch->memory.failed) {
        ta_request_free(fetch);
        return TA_FAIL(err, TA_ERR_MEMORY, "out of memory");
    }
    ta_engine_adopt(engine, kept->fetch = fetch);
    return TA_OK;
}

/* Where the date is missing, or this machine's clock is wrong, a refusal still renews the token. */
static double seconds_to_use(const char *expiry)
{
    struct tm parts = {0};
    const double left =
        expiry && strptime(expiry, "%Y-%m-%dT%H:%M:%S", &parts) ? difftime(timegm(&parts), time(NULL)) : 0;
    return left > 0 ? fmax(left - EARLY_SECONDS, left / 2) : EARLY_SECONDS;
}

static void finish_fetch(token *kept)
{
    const ta_request *fetch = kept->fetch;
    const bool has_reply = fetch->error.status == TA_OK;
    json_t *reply = has_reply && fetch->got ? json_loadb(fetch->bytes, fetch->got, 0, NULL) : NULL;
    const char *query = json_string_value(json_object_get(reply, "token"));
    const bool is_usable =
        query && strlen(query) < sizeof kept->query && ta_is_made_of(query, TA_ALPHANUMERIC "-._~%&=+/:,");
    ta_format(kept->query, sizeof kept->query, "%s", is_usable ? query : "");
    ta_format(kept->refusal, sizeof kept->refusal, "Planetary Computer gave no token for it: %s",
              has_reply ? "its reply has none" : fetch->error.message);
    const bool is_foreign = fetch->http_status / 100 == 4 && fetch->http_status != 429;
    const double seconds = is_usable
                               ? seconds_to_use(json_string_value(json_object_get(reply, "msft:expiry")))
                           : is_foreign ? UNSIGNED_SECONDS
                                        : EARLY_SECONDS;
    kept->good_until = ta_monotonic_seconds() + seconds;
    kept->number++;
    json_decref(reply);
    ta_request_free(kept->fetch);
    kept->fetch = NULL;
}

ta_status ta_planetary_sign(ta_request *request, bool *must_wait, ta_error *err)
{
    ta_engine *engine = request->engine;
    ta_attempt *attempt = &request->attempt;
    const char *container = request->is_for_token ? NULL : container_of(attempt);
    if (!container)
        return TA_OK;
    token *kept = engine->tokens;
    while (kept && strcmp(kept->container, container) != 0)
        kept = kept->next;
    if (!kept) {
        if (!(kept = ta_alloc_zeroed(1, sizeof *kept + strlen(container) + 1, err)))
            return TA_ERR_MEMORY;
        memcpy(kept->container, container, strlen(container) + 1);
        kept->next = engine->tokens;
        engine->tokens = kept;
    }
    if (kept->fetch && kept->fetch->is_done)
        finish_fetch(kept);
    else if (!kept->fetch && ta_monotonic_seconds() >= kept->good_until)
        TA_TRY(start_fetch(engine, kept, &attempt->memory, err));
    *must_wait = kept->fetch != NULL;
    if (*kept->query) {
        attempt->url = ta_string(&attempt->memory, "%s?%s", attempt->url, kept->query);
        attempt->token = kept;
        attempt->token_number = kept->number;
        attempt->advice = "Planetary Computer's token was refused";
    } else {
        /* It may be a public container of someone else's. */
        attempt->lacks_token = true;
        attempt->advice = ta_string(&attempt->memory, "%s", kept->refusal);
    }
    return TA_OK;
}

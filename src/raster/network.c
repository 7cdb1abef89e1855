#include "raster/network.h"

#include <sys/queue.h>

#include "base/hash.h"
#include "base/memory.h"

/* The client */

typedef struct {
    ta_net *net; /* NULL if there was no memory for it */
} client;

static void init_client(void *object)
{
    ta_error ignored;
    (void)ta_net_new(&((client *)object)->net, &ignored);
}

static void destroy_client(void *object)
{
    ta_net_free(((client *)object)->net);
}

static const ta_shared_kind client_kind = {sizeof(client), init_client, destroy_client};

static bool is_flow_cancelled(const void *flow)
{
    return ta_flow_cancelled(flow);
}

ta_status ta_flow_network(const ta_flow *flow, const char *url, ta_network *out, ta_error *err)
{
    if (!ta_flow_allows_network(flow))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                       "%s: this flow may not use the network; to allow it, set `network` in ta_flow_options",
                       ta_url_shown(url).text);
    const client *shared = ta_flow_shared(flow, &client_kind, err);
    TA_KEPT(shared && shared->net, err);
    ta_net_allow_whole_files(shared->net, ta_flow_memory(flow) / 2);
    *out = (ta_network){shared->net, {is_flow_cancelled, flow}};
    return TA_OK;
}

static ta_net_counts counts_of(const ta_flow *flow)
{
    ta_error ignored;
    const client *shared = flow ? ta_flow_shared(flow, &client_kind, &ignored) : NULL;
    return ta_net_count(shared ? shared->net : NULL);
}

ta_traffic ta_flow_traffic(const ta_flow *flow)
{
    const ta_net_counts counts = counts_of(flow);
    return (ta_traffic){counts.requests, counts.retries, counts.received, counts.sent};
}

size_t ta_kept_remote_bytes(const ta_flow *flow)
{
    return (size_t)counts_of(flow).kept;
}

/* Opened URLs */

/* As many as the client takes at once, by default. */
enum { MOST_ADVANCED = 56 };

static const char table_key;

typedef struct known_url {
    const char *url;
    ta_request *opening; /* or NULL */
    ta_input *input;     /* or NULL */
    bool is_open;        /* it has been asked for, and its header is no longer fetched ahead */
    bool is_ahead;
    TAILQ_ENTRY(known_url) ahead;
} known_url;

typedef struct {
    ta_hash_table urls;
    TAILQ_HEAD(, known_url) ahead;
} url_table;

static known_url *find_in(const ta_flow *flow, const char *url)
{
    const url_table *table = ta_flow_peek_slot(flow, &table_key);
    if (table)
        for (ta_hash_search search = ta_hash_find(&table->urls, ta_hash_text(0, url)); ta_hash_next(&search);)
            if (strcmp(((known_url *)search.item.pointer)->url, url) == 0)
                return search.item.pointer;
    return NULL;
}

/* A scope may not finish what a flow round it has only started. */
static ta_input *find_open(const ta_flow *flow, const char *url)
{
    for (; flow; flow = ta_flow_outer(flow)) {
        const known_url *known = find_in(flow, url);
        if (known && known->is_open)
            return known->input;
    }
    return NULL;
}

static void free_table(void *table)
{
    ta_hash_table_free(&((url_table *)table)->urls);
}

static void forget(void *object)
{
    known_url *known = object;
    ta_request_free(known->opening);
    ta_input_free(known->input);
}

/* NULL after failing the flow. */
static url_table *table_of(ta_flow *flow)
{
    void **slot = ta_flow_slot(flow, &table_key);
    if (!slot || *slot)
        return slot ? *slot : NULL;
    url_table *table = ta_flow_alloc(flow, 1, sizeof *table);
    if (!table || !ta_flow_own(flow, table, free_table))
        return NULL;
    TAILQ_INIT(&table->ahead);
    return *slot = table;
}

static ta_status add_url(ta_flow *flow, const char *url, known_url **out, ta_error *err)
{
    url_table *table = table_of(flow);
    known_url *known = *out = table ? ta_flow_alloc(flow, 1, sizeof *known) : NULL;
    TA_KEPT(known && (known->url = ta_flow_copy_text(flow, url)) && ta_flow_own(flow, known, forget), err);
    TAILQ_INSERT_TAIL(&table->ahead, known, ahead);
    known->is_ahead = true;
    return ta_hash_add(&table->urls, ta_hash_text(0, url), (ta_hash_item){known}, err);
}

static void leave_line(ta_flow *flow, known_url *known)
{
    url_table *table = table_of(flow);
    if (table && known->is_ahead)
        TAILQ_REMOVE(&table->ahead, known, ahead);
    known->is_ahead = false;
}

static ta_status start_opening(ta_flow *flow, const char *url, known_url **out, ta_error *err)
{
    ta_network network = {0};
    TA_TRY(ta_flow_network(flow, url, &network, err));
    if (!(*out = find_in(flow, url)))
        TA_TRY(add_url(flow, url, out, err));
    return (*out)->opening || (*out)->input ? TA_OK
                                            : ta_remote_open_start(network.net, url, &(*out)->opening, err);
}

/* Waits for all that it has asked for. */
static ta_status finish_opening(const ta_flow *flow, known_url *known, ta_error *err)
{
    const ta_cancel cancel = {is_flow_cancelled, flow};
    if (known->input)
        return ta_remote_finish_header(known->input, cancel, err);
    ta_request *opening = known->opening;
    known->opening = NULL;
    return ta_remote_open_finish(opening, cancel, &known->input, err);
}

ta_status ta_open_url(ta_flow *flow, const char *url, ta_input **out, ta_error *err)
{
    if ((*out = find_open(flow, url)))
        return TA_OK;
    known_url *known;
    TA_TRY(start_opening(flow, url, &known, err));
    leave_line(flow, known);
    const bool had_input = known->input != NULL;
    const ta_status status = finish_opening(flow, known, err);
    TA_TRY(had_input ? ta_add_context(err, status, "%s", known->input->name) : status);
    known->is_open = true;
    known->input->id = ta_flow_new_id(flow);
    *out = known->input;
    ta_flow_depend(flow, (ta_bytes){&known->input->identity.size, sizeof known->input->identity.size});
    return TA_OK;
}

void ta_advance_urls_ahead(ta_flow *flow, void (*ask)(const ta_flow *flow, ta_input *input, const void *user),
                           const void *user)
{
    url_table *table = table_of(flow);
    known_url *known = table ? TAILQ_FIRST(&table->ahead) : NULL;
    ta_error ignored;
    for (int count = 0; known && count < MOST_ADVANCED; count++) {
        known_url *next = TAILQ_NEXT(known, ahead);
        /* A first request that has failed is kept, to tell why when its turn comes. */
        const bool has_come =
            known->opening
                ? ta_request_wait(known->opening, (ta_cancel){is_flow_cancelled, flow}, &ignored) == TA_OK
                : known->input != NULL;
        if (has_come && finish_opening(flow, known, &ignored) == TA_OK)
            ask(flow, known->input, user);
        if (!known->input || !ta_remote_awaits_header(known->input))
            leave_line(flow, known);
        known = next;
    }
}

void ta_raster_open_ahead(ta_flow *flow, const char *source)
{
    if (!ta_flow_ok(flow) || !ta_is_url(source))
        return;
    const char *band = ta_url_band(source);
    char *url = strndup(source, band ? (size_t)(band - source) : strlen(source));
    known_url *known;
    ta_error ignored;
    if (url && !find_open(flow, url))
        (void)start_opening(flow, url, &known, &ignored);
    free(url);
}

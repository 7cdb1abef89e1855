#include "raster/network.h"

#include <tilealg/raster.h>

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
    *out = (ta_network){shared->net, {is_flow_cancelled, flow}};
    return TA_OK;
}

ta_traffic ta_flow_traffic(const ta_flow *flow)
{
    ta_error ignored;
    const client *shared = flow ? ta_flow_shared(flow, &client_kind, &ignored) : NULL;
    const ta_net_counts counts = ta_net_count(shared ? shared->net : NULL);
    return (ta_traffic){counts.requests, counts.retries, counts.received, counts.sent};
}

/* Opened URLs */

static const char table_key;

typedef struct {
    const char *url;
    ta_request *opening; /* or NULL */
    ta_input *input;     /* or NULL */
} known_url;

static known_url *find_in(const ta_flow *flow, const char *url)
{
    const ta_hash_table *table = ta_flow_peek_slot(flow, &table_key);
    if (table)
        for (ta_hash_search search = ta_hash_find(table, ta_hash_text(0, url)); ta_hash_next(&search);)
            if (strcmp(((known_url *)search.item.pointer)->url, url) == 0)
                return search.item.pointer;
    return NULL;
}

/* A scope may not finish what a flow round it has only started. */
static ta_input *find_open(const ta_flow *flow, const char *url)
{
    for (; flow; flow = ta_flow_outer(flow)) {
        const known_url *known = find_in(flow, url);
        if (known && known->input)
            return known->input;
    }
    return NULL;
}

static void free_table(void *table)
{
    ta_hash_table_free(table);
}

static void forget(void *object)
{
    known_url *known = object;
    ta_request_free(known->opening);
    ta_input_free(known->input);
}

static ta_status add_url(ta_flow *flow, const char *url, known_url **out, ta_error *err)
{
    void **table = ta_flow_slot(flow, &table_key);
    TA_KEPT(table, err);
    if (!*table)
        TA_KEPT((*table = ta_flow_alloc(flow, 1, sizeof(ta_hash_table))) && ta_flow_own(flow, *table, free_table),
                err);
    known_url *known = *out = ta_flow_alloc(flow, 1, sizeof *known);
    TA_KEPT(known && (known->url = ta_flow_copy_text(flow, url)) && ta_flow_own(flow, known, forget), err);
    return ta_hash_add(*table, ta_hash_text(0, url), (ta_hash_item){known}, err);
}

static ta_status start_opening(ta_flow *flow, const char *url, known_url **out, ta_error *err)
{
    ta_network network;
    TA_TRY(ta_flow_network(flow, url, &network, err));
    if (!(*out = find_in(flow, url)))
        TA_TRY(add_url(flow, url, out, err));
    return (*out)->opening ? TA_OK : ta_remote_open_start(network.net, url, &(*out)->opening, err);
}

ta_status ta_open_url(ta_flow *flow, const char *url, ta_input **out, ta_error *err)
{
    if ((*out = find_open(flow, url)))
        return TA_OK;
    known_url *known;
    TA_TRY(start_opening(flow, url, &known, err));
    ta_request *opening = known->opening;
    known->opening = NULL;
    TA_TRY(ta_remote_open_finish(opening, (ta_cancel){is_flow_cancelled, flow}, &known->input, err));
    *out = known->input;
    ta_flow_depend(flow, (ta_bytes){&known->input->identity.size, sizeof known->input->identity.size});
    return TA_OK;
}

void ta_open_ahead(ta_flow *flow, const char *source)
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

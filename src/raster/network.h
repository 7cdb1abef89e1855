/* A flow's use of the network. It and its scopes share one client, and the URLs that they have opened. */
#ifndef TA_RASTER_NETWORK_H
#define TA_RASTER_NETWORK_H

#include <tilealg/raster.h> /* ta_raster_open_ahead() */

#include "flow/flow.h"
#include "io/net.h"

/* `cancel` follows the flow. Both last as long as it does. */
typedef struct {
    ta_net *net;
    ta_cancel cancel;
} ta_network;

/*
 * Fails unless the flow allows the network, with a message that starts with `url` as it is shown, and says
 * how to allow it. Any thread may call it.
 */
ta_status ta_flow_network(const ta_flow *flow, const char *url, ta_network *out, ta_error *err);

/* What the open URLs of a flow and its scopes hold in memory. */
size_t ta_kept_remote_bytes(const ta_flow *flow);

/* The flow owns the input. A URL is opened once, in a flow and its scopes. Messages start with it. */
ta_status ta_open_url(ta_flow *flow, const char *url, ta_input **out, ta_error *err);

/*
 * For the next few URLs of ta_raster_open_ahead() whose headers may not have come whole: waits for what each
 * has asked for, and lets `ask` start more by ta_remote_start_header(). One that starts nothing is not
 * offered again.
 */
void ta_advance_urls_ahead(ta_flow *flow, void (*ask)(const ta_flow *flow, ta_input *input, const void *user),
                           const void *user);

#endif

/* A flow's use of the network. It and its scopes share one client, and the URLs that they have opened. */
#ifndef TA_RASTER_NETWORK_H
#define TA_RASTER_NETWORK_H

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

/* The flow owns the input. A URL is opened once, in a flow and its scopes. Messages start with it. */
ta_status ta_open_url(ta_flow *flow, const char *url, ta_input **out, ta_error *err);

/*
 * Starts to open a raster that is about to be asked for, and doesn't wait: call it for all, and then open
 * each. `source` may end in :BAND. It ignores NULL, local paths and repeats, and leaves errors to the opening.
 */
void ta_open_ahead(ta_flow *flow, const char *source);

#endif

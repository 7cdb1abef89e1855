#include <tilealg/raster.h>
#include <tilealg/remote.h>

#include "raster/network.h"

const ta_fetched *ta_flow_fetch(ta_flow *flow, const char *url)
{
    if (!ta_is_url(url))
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_flow_fetch needs a URL");
    ta_network network;
    ta_document document;
    ta_error err;
    if (!ta_flow_ok(flow) || !ta_flow_accept(flow, ta_flow_network(flow, url, &network, &err), &err) ||
        !ta_flow_accept(
            flow,
            ta_document_fetch(network.net, &(ta_document_query){.url = url}, network.cancel, &document, &err),
            &err))
        return NULL;
    const ta_fetched fetched = {ta_flow_copy(flow, document.text, document.size + 1, 1), document.size,
                                ta_flow_copy_text(flow, document.url)};
    ta_document_release(&document);
    return ta_flow_ok(flow) ? ta_flow_copy(flow, &fetched, 1, sizeof fetched) : NULL;
}

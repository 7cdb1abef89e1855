/* Opens the raster that it is given, with the plug-in allowed. */
#include <stdio.h>

#include <tilealg/raster.h>

int main(int argc, char **argv)
{
    ta_error err;
    ta_flow *flow;
    if (argc != 2 || ta_flow_new(TA_OPTIONS(ta_flow_options, .plugin = true), &flow, &err) != TA_OK)
        return 2;
    ta_raster_open(flow, argv[1], NULL);
    const ta_status status = ta_flow_check(flow, &err);
    if (status != TA_OK)
        fprintf(stderr, "%s\n", err.message);
    ta_flow_free(flow);
    return status != TA_OK;
}

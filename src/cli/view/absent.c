#include "cli/view/view.h"

void view_serve(kit_job *job, int port, const char *zones, const char *base_map)
{
    (void)port, (void)zones, (void)base_map;
    kit_fail(job, "this tilealg was built without the map viewer, which takes libmicrohttpd and Leaflet");
}

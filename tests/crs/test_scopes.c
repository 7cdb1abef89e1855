/* The CRSs of one flow, used from the scopes of many threads. */
#include <pthread.h>
#include <string.h>

#include "layer/crs.h"
#include "support/oracle.h"

#define SINUSOIDAL "+proj=sinu +R=6371007"

static ta_flow *new_scope(const ta_flow *flow)
{
    ta_flow *scope;
    return ta_flow_new_scope(flow, NULL, &scope, NULL) == TA_OK ? scope : NULL;
}

static const ta_crs *parse(ta_flow *flow, const char *text)
{
    const ta_crs *crs;
    return ta_crs_parse(flow, text, &crs, NULL) == TA_OK ? crs : NULL;
}

static const ta_crs *crs_of_file(ta_flow *flow, const char *path)
{
    const ta_grid *grid = ta_layer_grid(ta_geotiff_read(flow, path, NULL));
    return grid ? grid->crs : NULL;
}

static void make_sinusoidal_file(void)
{
    GDALDatasetH dataset = gdal_create("in.tif", 1, 1, 1, GDT_Byte, "");
    gdal_set_crs(dataset, SINUSOIDAL);
    GDALClose(dataset);
}

static void a_scope_gets_what_the_flows_round_it_have(void)
{
    make_sinusoidal_file();
    ta_flow *flow = new_flow(1, 0);
    const ta_crs *utm = parse(flow, "EPSG:32631"), *opened = crs_of_file(flow, "in.tif");
    ta_flow *scope = new_scope(flow);
    const ta_crs *parsed = parse(scope, SINUSOIDAL);
    ta_flow *inner = new_scope(scope), *sibling = new_scope(flow);
    assert_true(utm && opened && parsed);
    assert_ptr_equal(parse(inner, "+proj=utm +zone=31 +datum=WGS84"), utm);
    assert_ptr_equal(crs_of_file(inner, "in.tif"), opened);
    assert_ptr_equal(parse(inner, SINUSOIDAL), parsed);
    assert_ptr_equal(parsed->flow, scope);
    assert_ptr_equal(parse(sibling, SINUSOIDAL)->flow, sibling);
    assert_true(ta_crs_equal(parse(sibling, SINUSOIDAL), parsed));
    ta_flow_free(sibling);
    ta_flow_free(inner);
    ta_flow_free(scope);
    ta_flow_free(flow);
}

enum { THREADS = 4, REQUESTS = 8 };

typedef struct {
    const ta_flow *flow;
    const ta_crs *shared, *other;
    const char *wkt;
    int right;
} client;

/* Equal and unequal CRSs take turns at the addresses that freed scopes leave. */
static void *make_requests(void *user)
{
    client *self = user;
    for (int i = 0; i < REQUESTS; i++) {
        ta_flow *scope = new_scope(self->flow);
        const bool same = i % 2 == 0;
        const ta_crs *own = parse(scope, same ? SINUSOIDAL : SINUSOIDAL " +x_0=1");
        self->right += own && ta_crs_wkt(self->shared, &self->wkt, NULL) == TA_OK &&
                       ta_crs_equal(self->shared, own) == same && ta_crs_equal(own, self->shared) == same &&
                       !ta_crs_equal(self->shared, self->other) &&
                       crs_of_file(scope, "in.tif") == self->shared;
        ta_flow_free(scope);
    }
    return NULL;
}

static void threads_compare_and_describe_one_crs(void)
{
    make_sinusoidal_file();
    ta_flow *flow = new_flow(1, 0);
    const client start = {
        .flow = flow, .shared = crs_of_file(flow, "in.tif"), .other = parse(flow, "EPSG:3035")};
    client clients[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        clients[i] = start;
        assert_int_equal(pthread_create(&threads[i], NULL, make_requests, &clients[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(clients[i].right, REQUESTS);
        assert_ptr_equal(clients[i].wkt, clients[0].wkt);
    }
    assert_non_null(strstr(clients[0].wkt, "Sinusoidal"));
    ta_flow_free(flow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(a_scope_gets_what_the_flows_round_it_have),
        file_test(threads_compare_and_describe_one_crs),
    };
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

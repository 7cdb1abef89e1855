/* URLs in C. test_remote_reader.py serves the files, and gives the URL of their folder and its path. */
#include <pthread.h>
#include <stdio.h>

#include "support/support.h"

enum { SIDE = 1500, THREADS = 4, FIRST_BYTES = 1 << 14 };
static const char *remote, *local;

static ta_flow *new_flow(bool network)
{
    ta_flow *flow;
    assert_ok(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = THREADS, .network = network), &flow, &err));
    return flow;
}

static ta_url_text name_in(const char *folder, const char *file)
{
    ta_url_text name;
    snprintf(name.text, sizeof name.text, "%s/%s", folder, file);
    return name;
}

static ta_reader *new_reader(const ta_flow *flow)
{
    ta_reader *reader;
    assert_ok(ta_reader_new(flow, NULL, &reader, &err));
    return reader;
}

static bool reads_alike(ta_reader *reader, const ta_layer *a, const ta_layer *b, ta_window window)
{
    ta_tile *p = NULL, *q = NULL;
    bool alike = ta_reader_read(reader, a, window, NULL, &p, NULL) == TA_OK &&
                 ta_reader_read(reader, b, window, NULL, &q, NULL) == TA_OK;
    for (int row = 0; alike && row < window.rows; row += 7)
        for (int col = 0; alike && col < window.cols; col += 5) {
            double x, y;
            alike = ta_tile_get_double(p, 0, col, row, &x, NULL) == TA_OK &&
                    ta_tile_get_double(q, 0, col, row, &y, NULL) == TA_OK && x == y;
        }
    ta_tile_release(p);
    ta_tile_release(q);
    return alike;
}

static void the_network_is_off_unless_it_is_allowed(void)
{
    const ta_url_text url = name_in(remote, "tiles.tif?sig=SECRET");
    ta_flow *flow = new_flow(false);
    ta_raster_open_ahead(flow, url.text);
    assert_null(ta_raster_open(flow, url.text, NULL));
    assert_fails(ta_flow_check(flow, &err), TA_ERR_UNSUPPORTED,
                 "tiles.tif: this flow may not use the network");
    assert_int_equal(ta_flow_traffic(flow).requests, 0);
    ta_flow_free(flow);

    flow = new_flow(true);
    assert_null(ta_geotiff_read(flow, url.text, NULL));
    assert_fails(ta_flow_check(flow, &err), TA_ERR_IO, "tiles.tif: this call reads only local files");
    assert_int_equal(ta_flow_traffic(flow).requests, 0);
    ta_flow_free(flow);
}

/* The server holds the blocks of this file back until several are asked for. */
static void a_windows_blocks_come_at_once_and_only_once(void)
{
    ta_flow *flow = new_flow(true);
    ta_layer *far = ta_raster_open(flow, name_in(remote, "together/tiles.tif").text, NULL),
             *near = ta_raster_open(flow, name_in(local, "tiles.tif").text, NULL);
    ta_layer_plan plan = {.size = sizeof plan};
    assert_ok(ta_layer_get_plan(far, &plan, &err));
    ta_reader *reader = new_reader(flow);
    assert_true(reads_alike(reader, far, near, (ta_window){200, 200, 400, 600}));
    assert_in_range(ta_flow_traffic(flow).received, plan.bytes_to_fetch / 4, plan.bytes_to_fetch / 2);
    assert_true(reads_alike(reader, far, near, (ta_window){0, 0, SIDE, SIDE}));
    assert_in_range(ta_flow_traffic(flow).received, plan.bytes_to_fetch - FIRST_BYTES,
                    plan.bytes_to_fetch + FIRST_BYTES);
    ta_reader_free(reader);
    ta_flow_free(flow);
}

typedef struct {
    const ta_flow *flow;
    ta_reader *reader;
    uint64_t seed;
    int alike;
} client;

static bool gives_up_soon(void *calls_left)
{
    return --*(int *)calls_left < 0;
}

/* Each scope closes its own URL, and gives up a read, while the reader and the others go on. */
static void *serve(void *argument)
{
    static const char *const files[] = {"tiles.tif", "strips.tif", "stream.tif"};
    client *c = argument;
    for (int i = 0; i < 6; i++) {
        ta_flow *scope;
        if (ta_flow_new_scope(c->flow, NULL, &scope, NULL) != TA_OK)
            break;
        ta_layer *far = ta_raster_open(scope, name_in(remote, files[i % 3]).text, NULL),
                 *near = ta_raster_open(scope, name_in(local, files[i % 3]).text, NULL);
        const ta_window window = {random_below(&c->seed, SIDE / 2), random_below(&c->seed, SIDE / 2),
                                  1 + random_below(&c->seed, SIDE / 2), 1 + random_below(&c->seed, SIDE / 2)};
        int calls_left = random_below(&c->seed, 8);
        ta_tile *tile;
        const ta_status status = ta_reader_read(
            c->reader, far, window,
            TA_OPTIONS(ta_read_options, .cancelled = gives_up_soon, .user = &calls_left), &tile, NULL);
        ta_tile_release(tile);
        c->alike +=
            (status == TA_OK || status == TA_ERR_CANCELLED) && reads_alike(c->reader, far, near, window);
        ta_flow_free(scope);
    }
    return NULL;
}

static void many_scopes_read_and_cancel_at_once(void)
{
    ta_flow *flow = new_flow(true);
    assert_non_null(ta_raster_open(flow, name_in(remote, "tiles.tif").text, NULL));
    ta_reader *reader = new_reader(flow);
    pthread_t threads[THREADS];
    client clients[THREADS];
    for (int i = 0; i < THREADS; i++) {
        clients[i] = (client){flow, reader, (uint64_t)i + 1, 0};
        assert_int_equal(pthread_create(&threads[i], NULL, serve, &clients[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(clients[i].alike, 6);
    ta_reader_free(reader);
    ta_flow_free(flow);
}

static void a_layer_may_be_gone_through_twice_in_a_run(void)
{
    ta_flow *flow = new_flow(true);
    ta_collection *tiles = ta_layer_tiles(ta_raster_open(flow, name_in(remote, "strips.tif").text, NULL));
    const ta_records *records = ta_collect(ta_union((ta_collection *[]){tiles, tiles}, 2));
    assert_ok(ta_flow_run(flow, &err));
    assert_int_equal(records->count, 2 * 9);
    ta_flow_free(flow);
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    remote = words[1];
    local = words[2];
    const struct CMUnitTest tests[] = {plain_test(the_network_is_off_unless_it_is_allowed),
                                       plain_test(a_windows_blocks_come_at_once_and_only_once),
                                       plain_test(many_scopes_read_and_cancel_at_once),
                                       plain_test(a_layer_may_be_gone_through_twice_in_a_run)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

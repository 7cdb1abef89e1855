/* Reading only what is needed, within the limits on memory and open files. */
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "layer/reader.h"
#include "support/oracle.h"

enum { MIB = 1 << 20 };

static void each_block_is_decoded_once(void)
{
    static const struct {
        const char *options;
        int blocks;
    } layouts[] = {{"COMPRESS=LZW BLOCKYSIZE=1", 1100},
                   {"COMPRESS=DEFLATE BLOCKYSIZE=300", 4},
                   {"COMPRESS=ZSTD TILED=YES BLOCKXSIZE=400 BLOCKYSIZE=304", 12},
                   {"TILED=YES BLOCKXSIZE=1024 BLOCKYSIZE=1024", 4},
                   {"INTERLEAVE=BAND TILED=YES", 2 * 25}};
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        gdal_make("in.tif", 1100, 1100, 3, GDT_Byte, layouts[i].options);
        for (int j = 0; j < THREAD_COUNTS; j++) {
            ta_flow *flow = new_flow(thread_counts[j], 0);
            ta_layer *first = ta_layer_select_bands(ta_geotiff_read(flow, "in.tif", NULL), (int[]){0}, 1);
            ta_layer *last = ta_layer_select_bands(ta_geotiff_read(flow, "in.tif", NULL), (int[]){2}, 1);
            ta_tile_release(stitch(ta_layer_stack((ta_layer *[]){first, last}, 2)));
            assert_int_equal(decoded_blocks(flow), layouts[i].blocks);
            ta_flow_free(flow);
        }
    }
}

static void focal_windows_decode_each_block_once(void)
{
    static const struct {
        const char *options;
        int blocks;
    } layouts[] = {
        {"BLOCKYSIZE=8", 650}, {"TILED=YES", 7 * 21}, {"TILED=YES BLOCKXSIZE=512 BLOCKYSIZE=512", 4 * 11}};
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        gdal_make("in.tif", 1600, 5200, 1, GDT_Byte, layouts[i].options);
        ta_flow *flow = new_flow(2, 0);
        ta_tile_release(stitch(ta_layer_focal(ta_geotiff_read(flow, "in.tif", NULL), TA_FOCAL_MAX, NULL,
                                              ta_cell_type_of(TA_INT16), NULL)));
        assert_int_equal(decoded_blocks(flow), layouts[i].blocks);
        ta_flow_free(flow);
    }
}

static void waiting_blocks_dont_follow_the_width(void)
{
    enum { ROWS = 2100, BLOCK = 512 * 512 };
    static const int widths[] = {10000, 50000};
    for (int i = 0; i < COUNT_OF(widths); i++) {
        ta_flow *flow = new_flow(2, 0);
        ta_geotiff_write(pattern_layer(flow, widths[i], ROWS), "in.tif", NULL);
        assert_run_fails(flow, TA_OK, "");
        flow = new_flow(2, 0);
        ta_geotiff_write(ta_layer_focal(ta_raster_open(flow, "in.tif", NULL), TA_FOCAL_MAX, NULL,
                                        ta_cell_type_of(TA_UINT8), NULL),
                         "out.tif", NULL);
        assert_ok(ta_flow_run(flow, &err));
        /* A row of blocks across one stripe, and those round the windows in hand. Seams are decoded twice. */
        assert_in_range(ta_flow_reader(flow)->cache.totals.peak_bytes, 1,
                        (TA_WIDEST_STRIPE / 512 + 10) * BLOCK);
        const int across = (widths[i] + 511) / 512, seams = widths[i] / TA_WIDEST_STRIPE;
        assert_in_range(decoded_blocks(flow), across * 5, (across + 2 * seams) * 5);
        ta_tile *column = stitch(
            ta_layer_crop(ta_raster_open(flow, "out.tif", NULL), (ta_window){widths[i] / 5, 0, 1, ROWS - 1}));
        for (int row = 1; row < ROWS - 1; row++)
            assert_true(stored_at(column, 0, 0, row) ==
                        fmax(fmax(pattern_at(row - 1), pattern_at(row)), pattern_at(row + 1)));
        ta_tile_release(column);
        ta_flow_free(flow);
    }
}

static void a_window_decodes_the_blocks_under_it(void)
{
    ta_flow *flow = new_flow(2, 0);
    ta_geotiff_write(nearly_empty_layer(flow, 49200, 40800), "in.tif", NULL);
    assert_ok(ta_flow_run(flow, &err));
    ta_tile *part = stitch(
        ta_layer_crop(ta_geotiff_read(flow, "in.tif", NULL), (ta_window){LONE_CELL, LONE_CELL, 30, 9}));
    assert_true(stored_at(part, 0, 0, 0) == 7 && isnan(stored_at(part, 0, 29, 8)));
    assert_int_equal(decoded_blocks(flow), 2);
    ta_tile_release(part);
    ta_flow_free(flow);
}

static void one_huge_strip_is_read_in_slices(void)
{
    enum { COLS = 2100, ROWS = 8100 };
    ta_flow *flow = new_flow(2, 0);
    ta_geotiff_write(pattern_layer(flow, COLS, ROWS), "tiled.tif", NULL);
    assert_run_fails(flow, TA_OK, "");
    static const char *const codecs[] = {"NONE", "DEFLATE", "ZSTD", "LZW", "PACKBITS"};
    for (int i = 0; i < COUNT_OF(codecs); i++) {
        char arguments[80];
        (void)snprintf(arguments, sizeof arguments, "-co BLOCKYSIZE=%d -co COMPRESS=%s", ROWS, codecs[i]);
        gdal_translate("tiled.tif", "in.tif", arguments);
        flow = new_flow(2, 0);
        ta_layer *layer = ta_geotiff_read(flow, "in.tif", NULL);
        ta_geotiff_write(layer, "out.tif", NULL);
        assert_ok(ta_flow_run(flow, &err));
        assert_same_bytes("out.tif", "tiled.tif");
        assert_in_range(ta_flow_reader(flow)->cache.totals.peak_bytes, 1, COLS * ROWS / 3);
        assert_row(stitch(ta_layer_crop(layer, (ta_window){9, 7001, 1, 1})), "uint8raw", pattern_at(7001));
        ta_flow_free(flow);
    }
}

static ta_status keep_first(const ta_tile *so_far, const ta_tile *next, const ta_place *place, void *user,
                            ta_tile **out, ta_error *err)
{
    (void)user;
    *out = ta_tile_retain(so_far);
    const int wanted = pattern_at(place->window.row);
    int32_t got;
    const ta_status status = ta_tile_get_int(next, 0, 0, 0, &got, err);
    return status || got == wanted ? status : ta_fail(err, TA_ERR_CALLBACK, "%d is not %d", got, wanted);
}

static void make_scenes(int count, int cols, int rows)
{
    ta_flow *flow = new_flow(1, 0);
    ta_geotiff_write(pattern_layer(flow, cols, rows), "scene.tif", NULL);
    assert_run_fails(flow, TA_OK, "");
    char path[32];
    for (int i = 0; i < count; i++) {
        (void)snprintf(path, sizeof path, "%d.tif", i);
        assert_int_equal(link("scene.tif", path), 0);
    }
}

static ta_layer *all_scenes(ta_flow *flow, int count)
{
    ta_layer **scenes = calloc((size_t)count, sizeof(ta_layer *));
    char path[32];
    for (int i = 0; i < count; i++) {
        (void)snprintf(path, sizeof path, "%d.tif", i);
        scenes[i] = ta_geotiff_read(flow, path, NULL);
    }
    ta_layer *all = ta_layer_union(scenes, count);
    free(scenes);
    return all;
}

static void small_windows_of_many_scenes_keep_to_the_limit(void)
{
    enum { SCENES = 200 };
    make_scenes(SCENES, 512, 256);
    for (size_t memory = 4 * (size_t)MIB; memory <= 64 * (size_t)MIB; memory *= 16) {
        ta_flow *flow = new_flow(2, memory);
        ta_layer *layer =
            ta_layer_with_tile_size(ta_layer_reduce_by_key(all_scenes(flow, SCENES), keep_first, NULL), 128);
        ta_layer_plan plan = {.size = sizeof plan};
        assert_ok(ta_layer_get_plan(layer, &plan, &err));
        ta_tile_release(stitch(layer));
        assert_in_range(ta_flow_reader(flow)->cache.totals.peak_bytes, 1, memory);
        assert_int_equal(plan.decodes, memory > 4 * (size_t)MIB ? 1 : 8);
        assert_in_range(decoded_blocks(flow), SCENES, (uint64_t)plan.decodes * SCENES);
        ta_flow_free(flow);
    }
}

static size_t heap_in_use(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* Returns the limit to restore. */
static struct rlimit leave_descriptors(int count)
{
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    const int lowest_free = open("/", O_RDONLY);
    close(lowest_free);
    const struct rlimit few = {(rlim_t)lowest_free + (rlim_t)count, usual.rlim_max};
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &few), 0);
    return usual;
}

/* Restores first, so that a failure does not starve the later tests. */
static void run_and_restore_limit(ta_flow *flow, struct rlimit usual)
{
    ta_error failure = {0};
    const ta_status status = ta_flow_run(flow, &failure);
    setrlimit(RLIMIT_NOFILE, &usual);
    check_status(status, &failure, TA_OK, "", __FILE__, __LINE__);
}

static void thousands_of_inputs_share_a_few_descriptors(void)
{
    enum { SCENES = 2000, BYTES_EACH = 2500 };
    make_scenes(SCENES, 64, 2);
    const int before = open_descriptors();
    const struct rlimit usual = leave_descriptors(3);
    ta_flow *flow = new_flow(7, 0);
    const size_t heap = heap_in_use();
    ta_layer *all = all_scenes(flow, SCENES);
    const size_t held = heap_in_use() - heap;
    ta_tile *raster = NULL;
    ta_layer_stitch(ta_layer_with_tile_size(ta_layer_reduce_by_key(all, keep_first, NULL), 16), &raster);
    run_and_restore_limit(flow, usual);
    assert_int_equal(open_descriptors(), before);
    assert_in_range(held, 0, SCENES * BYTES_EACH);
    ta_tile_release(raster);
    ta_flow_free(flow);
}

static void descriptors_may_run_short_after_the_headers_are_read(void)
{
    enum { SCENES = 40 };
    make_scenes(SCENES, 64, 2);
    ta_flow *flow = new_flow(7, 0);
    ta_layer *first = ta_layer_reduce_by_key(all_scenes(flow, SCENES), keep_first, NULL);
    ta_tile *wanted = stitch(first), *got = NULL;
    ta_layer_stitch(ta_layer_with_tile_size(first, 16), &got);
    const struct rlimit usual = leave_descriptors(2);
    run_and_restore_limit(flow, usual);
    check_and_release(got, wanted);
    ta_flow_free(flow);
}

static void note_heap(uint64_t done, uint64_t total, void *user)
{
    (void)done, (void)total;
    size_t *peak = user;
    *peak = heap_in_use() > *peak ? heap_in_use() : *peak;
}

static void a_cog_is_written_in_bounded_memory(void)
{
    enum { SIDE = 8200, LIMIT = 8 * MIB };
    const size_t before = heap_in_use();
    size_t peak = before;
    ta_flow *flow;
    assert_ok(ta_flow_new(
        TA_OPTIONS(ta_flow_options, .threads = 4, .memory = LIMIT, .progress = note_heap, .user = &peak),
        &flow, &err));
    ta_geotiff_write(
        pattern_layer(flow, SIDE, SIDE), "out.tif",
        TA_OPTIONS(ta_geotiff_write_options, .cog = true, .overview_method = TA_OVERVIEW_NEAREST));
    assert_run_fails(flow, TA_OK, "");
    assert_in_range(peak - before, 0, LIMIT);
    assert_directory("out.tif");
    ta_tile *smallest = read_raster("out.tif", TA_OPTIONS(ta_geotiff_read_options, .overview = 5));
    assert_int_equal(ta_tile_rows(smallest), 257);
    for (int row = 0; row < 257; row++)
        assert_true(stored_at(smallest, 0, row, row) == pattern_at(32 * row));
    ta_tile_release(smallest);
}

typedef struct {
    contents file;
    atomic_size_t bytes_read;
    bool broken;
} remote;

static ta_status read_remote(uint64_t offset, void *buffer, size_t count, void *user, ta_error *err)
{
    remote *remote = user;
    if (remote->broken || offset + count > remote->file.size)
        return ta_fail(err, TA_ERR_CALLBACK, "the line is down");
    memcpy(buffer, remote->file.bytes + offset, count);
    remote->bytes_read += count;
    return TA_OK;
}

static void band_groups_count_a_shared_step_once(void)
{
    enum { SIDE = 40, BANDS = 48 };
    gdal_make("cube.tif", SIDE, SIDE, BANDS, GDT_Int16, "INTERLEAVE=BAND");
    ta_flow *flow = new_flow(2, 0);
    ta_counts counts = {0};
    const ta_cell_type type = ta_cell_type_of(TA_FLOAT32);
    ta_layer *cube = ta_raster_open(flow, "cube.tif", NULL);
    ta_layer *shared = ta_layer_convert(ta_layer_select_band(cube, 0), type,
                                        TA_OPTIONS(ta_kernel_options, .counts = &counts));
    ta_geotiff_write(
        ta_layer_formula("A - B", (const char *[]){"A", "B"}, (ta_layer *[]){cube, shared}, 2, type),
        "out.tif", NULL);
    assert_run_fails(flow, TA_OK, "");
    assert_int_equal(counts.valid + counts.nodata, SIDE * SIDE);
}

static void a_composite_of_many_bands_goes_in_groups(void)
{
    enum { SIDE = 256, BANDS = 128 };
    gdal_make("cube.tif", SIDE, SIDE, BANDS, GDT_Byte, "INTERLEAVE=BAND TILED=YES");
    ta_flow *flow = new_flow(2, 32 * MIB); /* a quarter of what the sums and counts of all bands take */
    ta_counts counts = {0};
    ta_layer *scenes[] = {ta_raster_open(flow, "cube.tif", NULL), ta_raster_open(flow, "cube.tif", NULL)};
    ta_geotiff_write(ta_layer_composite(ta_layer_union(scenes, 2), &(ta_reducer){TA_REDUCE_MEAN, 0}, 1, NULL,
                                        ta_cell_type_of(TA_FLOAT32),
                                        TA_OPTIONS(ta_kernel_options, .counts = &counts)),
                     "out.tif", NULL);
    assert_run_fails(flow, TA_OK, "");
    assert_int_equal(counts.valid + counts.nodata, SIDE * SIDE * BANDS);
}

static void memory_and_functions_serve_as_files(void)
{
    for (int i = 0; i < 2; i++) {
        gdal_make("in.tif", 1000, 700, 1, GDT_Int16,
                  i ? "TILED=YES COMPRESS=LZW" : "TILED=YES COMPRESS=DEFLATE");
        remote remote = {.file = load_file("in.tif")};
        ta_flow *flow = new_flow(3, 0);
        ta_layer *layer =
            ta_geotiff_read_from(flow,
                                 TA_OPTIONS(ta_geotiff_input, .name = "far.tif", .length = remote.file.size,
                                            .read = read_remote, .user = &remote),
                                 NULL);
        ta_tile_release(stitch(ta_layer_crop(layer, (ta_window){300, 300, 9, 9})));
        assert_in_range(remote.bytes_read, 1, remote.file.size / 8);

        GDALDatasetH dataset = gdal_open("in.tif");
        assert_layer_is(layer, dataset);
        assert_layer_is(ta_geotiff_read_from(flow,
                                             TA_OPTIONS(ta_geotiff_input, .length = remote.file.size,
                                                        .bytes = remote.file.bytes),
                                             NULL),
                        dataset);
        GDALClose(dataset);
        remote.broken = true;
        ta_geotiff_write(layer, "out.tif", NULL);
        assert_run_fails(flow, TA_ERR_CALLBACK,
                         "far.tif: band 1 of 1, block 0 at column 0, row 0: the line is down");
        free(remote.file.bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(each_block_is_decoded_once),
        file_test(focal_windows_decode_each_block_once),
        file_test(waiting_blocks_dont_follow_the_width),
        file_test(a_window_decodes_the_blocks_under_it),
        file_test(one_huge_strip_is_read_in_slices),
        file_test(small_windows_of_many_scenes_keep_to_the_limit),
        file_test(thousands_of_inputs_share_a_few_descriptors),
        file_test(descriptors_may_run_short_after_the_headers_are_read),
        file_test(a_cog_is_written_in_bounded_memory),
        file_test(band_groups_count_a_shared_step_once),
        file_test(a_composite_of_many_bands_goes_in_groups),
        file_test(memory_and_functions_serve_as_files),
    };
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

/* The call that opens any raster. */
#include <pthread.h>
#include <stdlib.h>

#include "open/open.h"
#include "raster/driver.h"
#include "support/counted.h"
#include "support/oracle.h"

static void the_bytes_tell_the_format(void)
{
    gdal_make("in.png", 70, 50, 2, GDT_Int16,
              "BIGTIFF=YES COMPRESS=ZSTD TILED=YES BLOCKXSIZE=32 BLOCKYSIZE=16");
    const contents file = load_file("in.png");
    GDALDatasetH wanted = gdal_open("in.png");
    ta_flow *flow = new_flow(2, 0);
    ta_layer *layer = ta_raster_open(flow, "in.png", NULL);
    assert_layer_is(layer, wanted);
    assert_layer_is(
        ta_raster_open(flow, "", TA_OPTIONS(ta_raster_options, .length = file.size, .bytes = file.bytes)),
        wanted);
    ta_raster_info info = {.size = sizeof info};
    assert_ok(ta_raster_get_info(layer, &info, &err));
    assert_string_equal(info.format, "BigTIFF");
    assert_string_equal(info.codec, "zstd");
    assert_true(info.tiled && info.block_cols == 32 && info.block_rows == 16 && info.overview_count == 0);
    assert_fails(ta_raster_get_info(pattern_layer(flow, 1, 1), &info, &err), TA_ERR_ARGUMENT,
                 "straight from");

    const ta_image *image = ta_layer_raster(layer)->image;
    const ta_span span = image->driver->locate(image, (ta_block_id){0, 2, 1});
    GDALRasterBandH band = GDALGetRasterBand(wanted, 1);
    assert_int_equal(span.offset, strtoull(GDALGetMetadataItem(band, "BLOCK_OFFSET_2_1", "TIFF"), NULL, 10));
    assert_int_equal(span.size, strtoull(GDALGetMetadataItem(band, "BLOCK_SIZE_2_1", "TIFF"), NULL, 10));
    ta_flow_free(flow);
    GDALClose(wanted);
    free(file.bytes);
}

static void assert_refused(const char *name, const ta_raster_options *options, ta_status status,
                           const char *words)
{
    ta_flow *flow = new_flow(1, 0);
    assert_null(ta_raster_open(flow, name, options));
    assert_run_fails(flow, status, words);
}

static void other_formats_are_named(void)
{
    static const char *const formats[][2] = {{"-of PNG", "a PNG file"},
                                             {"-of JPEG", "a JPEG file"},
                                             {"-of HFA", "Erdas"},
                                             {"-of VRT", "a VRT file"}};
    gdal_make("in.tif", 16, 16, 1, GDT_Byte, "");
    for (int i = 0; i < COUNT_OF(formats); i++) {
        gdal_translate("in.tif", "other.tif", formats[i][0]);
        assert_refused("other.tif", NULL, TA_ERR_FORMAT, formats[i][1]);
    }
    save_text("other.tif", "x");
    assert_refused("other.tif", NULL, TA_ERR_FORMAT, "other.tif: it is not a TIFF file");
    save_text("other.tif", "");
    assert_refused("other.tif", NULL, TA_ERR_FORMAT, "empty");
    assert_refused(NULL, NULL, TA_ERR_ARGUMENT, "NULL");
    assert_refused("both", TA_OPTIONS(ta_raster_options, .bytes = "", .read = read_counted), TA_ERR_ARGUMENT,
                   "not both");
}

static void names_are_told_from_other_words(void)
{
    assert_true(ta_is_raster_name("a.b.tif") && ta_is_raster_name("red=*.TIFF:2") &&
                ta_is_raster_name("a.tif*"));
    assert_false(ta_is_raster_name("tif") || ta_is_raster_name("a.tiffany") || ta_is_raster_name("0.5") ||
                 ta_is_raster_name("a.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa") || ta_is_raster_name(NULL));
}

static void a_cog_opens_in_one_or_two_reads(void)
{
    gdal_make("in.tif", 64, 64, 1, GDT_Byte, "");
    for (size_t reads = 1; reads <= 2; reads++) { /* of 650 tiles, as a Sentinel-2 band has, and of 3,400 */
        gdal_translate(
            "in.tif", "cog.tif",
            reads == 1
                ? "-of COG -co BLOCKSIZE=128 -co COMPRESS=NONE -co RESAMPLING=NEAREST -outsize 2816 2816"
                : "-of COG -co BLOCKSIZE=128 -co COMPRESS=NONE -co RESAMPLING=NEAREST -outsize 6400 6400");
        counted_file counted = {.file = load_file("cog.tif")};
        ta_flow *flow = new_flow(1, 0);
        assert_non_null(ta_layer_raster(open_counted(flow, &counted))->coarser);
        assert_int_equal(counted.reads, reads);
        ta_flow_free(flow);
        free(counted.file.bytes);
    }
}

typedef struct {
    const ta_flow *flow;
    const ta_raster *shared;
    int faults;
} service;

static void *serve(void *user)
{
    service *job = user;
    for (int i = 0; i < 20; i++) {
        ta_flow *scope = NULL;
        ta_error err;
        job->faults += ta_flow_new_scope(job->flow, NULL, &scope, &err) != TA_OK;
        const ta_layer *known = ta_raster_open(scope, "in.tif", NULL);
        const ta_layer *own = ta_raster_open(scope, "in.tif", TA_OPTIONS(ta_raster_options, .nodata = "1"));
        job->faults +=
            !known || !own || ta_layer_raster(known) != job->shared || ta_layer_raster(own) == job->shared;
        ta_flow_free(scope);
    }
    return NULL;
}

static void scopes_on_many_threads_reuse_what_their_flow_has_open(void)
{
    gdal_make("in.tif", 40, 30, 1, GDT_Byte, "");
    ta_flow *flow = new_flow(2, 0);
    ta_layer *layer = ta_raster_open(flow, "in.tif", NULL);
    const int descriptors = open_descriptors();
    pthread_t threads[4];
    service jobs[4];
    for (int i = 0; i < COUNT_OF(threads); i++) {
        jobs[i] = (service){flow, ta_layer_raster(layer), 0};
        assert_int_equal(pthread_create(&threads[i], NULL, serve, &jobs[i]), 0);
    }
    for (int i = 0; i < COUNT_OF(threads); i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(jobs[i].faults, 0);
    }
    assert_int_equal(open_descriptors(), descriptors);
    GDALDatasetH wanted = gdal_open("in.tif");
    assert_layer_is(layer, wanted);
    GDALClose(wanted);
    ta_flow_free(flow);
}

static void a_crs_can_be_given(void)
{
    gdal_make("in.tif", 40, 30, 1, GDT_Int16, "");
    ta_flow *flow = new_flow(1, 0);
    const ta_crs *own = ta_layer_grid(ta_raster_open(flow, "in.tif", NULL))->crs, *given;
    assert_ok(ta_crs_parse(flow, "EPSG:26915+6360", &given, &err));
    const ta_layer *layer = ta_raster_open(flow, "in.tif", TA_OPTIONS(ta_raster_options, .crs = given));
    assert_ptr_equal(ta_layer_grid(layer)->crs, given);
    assert_string_equal(ta_layer_band(layer, 0)->unit, "US survey foot");
    assert_ptr_equal(ta_layer_grid(ta_raster_open(flow, "in.tif", NULL))->crs, own);
    ta_inputs *inputs = ta_inputs_new(flow, NULL);
    assert_int_equal(ta_inputs_add(inputs, TA_OPTIONS(ta_asset, .source = "in.tif", .crs = given)), 0);
    assert_ptr_equal(ta_layer_grid(ta_inputs_at(inputs, 0)->layer)->crs, given);
    ta_flow_free(flow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(the_bytes_tell_the_format),
        file_test(a_crs_can_be_given),
        file_test(other_formats_are_named),
        plain_test(names_are_told_from_other_words),
        file_test(a_cog_opens_in_one_or_two_reads),
        file_test(scopes_on_many_threads_reuse_what_their_flow_has_open),
    };
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

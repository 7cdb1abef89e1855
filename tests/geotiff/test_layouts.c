/* Every way to store cells, as GDAL and libtiff write them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

#include "support/oracle.h"

static const GDALDataType types[] = {GDT_Byte,   GDT_Int16, GDT_UInt16,  GDT_Int32,  GDT_UInt32,
                                     GDT_UInt64, GDT_Int64, GDT_Float32, GDT_Float64};

static void check(int cols, int rows, int bands, GDALDataType type, const char *options)
{
    char path[256];
    (void)snprintf(path, sizeof path, "%d %s %s.tif", bands, GDALGetDataTypeName(type), options);
    gdal_make(path, cols, rows, bands, type, options);
    assert_reads_as_gdal(path);
    assert_int_equal(remove(path), 0);
}

#define ONE_OF(seed, ...) \
    ((const char *[]){__VA_ARGS__})[random_below(seed, COUNT_OF(((const char *[]){__VA_ARGS__})))]

static void random_layouts(void)
{
    static uint64_t seed;
    for (int i = 0; i < 150; i++) {
        const GDALDataType type = types[i % COUNT_OF(types)];
        const char *codec = ONE_OF(&seed, "NONE", "DEFLATE", "DEFLATE", "ZSTD", "LZW", "PACKBITS");
        const bool predicts = codec[0] != 'N' && codec[0] != 'P';
        const int predictor = 1 + random_below(&seed, !predicts ? 1 : GDALDataTypeIsFloating(type) ? 3 : 2);
        const char *blocks = ONE_OF(&seed, "BLOCKYSIZE=1", "BLOCKYSIZE=7", "BLOCKYSIZE=9999", "TILED=YES",
                                    "TILED=YES BLOCKXSIZE=16 BLOCKYSIZE=48");
        const char *interleave = ONE_OF(&seed, "PIXEL", "BAND");
        /* libtiff writes the float predictor wrongly in the other byte order. */
        const char *order = predictor == 3 ? "NATIVE" : ONE_OF(&seed, "LITTLE", "BIG");
        char options[200];
        (void)snprintf(options, sizeof options,
                       "COMPRESS=%s PREDICTOR=%d %s INTERLEAVE=%s ENDIANNESS=%s BIGTIFF=%s", codec, predictor,
                       blocks, interleave, order, ONE_OF(&seed, "NO", "YES"));
        const int lengthy = 500 + random_below(&seed, 100), brief = 1 + random_below(&seed, 60);
        check(i % 2 ? lengthy : brief, i % 2 ? brief : lengthy, 1 + random_below(&seed, 3), type, options);
    }
}

static void types_codecs_and_blocks_combine(void)
{
    on_each_cpu_path(random_layouts);
}

static void rarer_codecs(void)
{
    check(70, 50, 1, GDT_UInt16, "COMPRESS=LZMA");
    check(70, 50, 2, GDT_Float32, "COMPRESS=LERC TILED=YES BLOCKXSIZE=32 BLOCKYSIZE=32");
    check(70, 50, 2, GDT_Int16, "COMPRESS=LERC_ZSTD INTERLEAVE=BAND BLOCKYSIZE=16");
    check(70, 50, 3, GDT_Byte, "COMPRESS=WEBP TILED=YES BLOCKXSIZE=32 BLOCKYSIZE=32");
    check(70, 50, 3, GDT_Byte, "COMPRESS=JPEG INTERLEAVE=BAND");
    check(70, 50, 3, GDT_Byte, "COMPRESS=JPEG PHOTOMETRIC=YCBCR BLOCKYSIZE=16");
    check(70, 50, 3, GDT_Byte, "COMPRESS=JPEG PHOTOMETRIC=YCBCR TILED=YES BLOCKXSIZE=32 BLOCKYSIZE=32");
    check(70, 50, 1, GDT_Byte, "COMPRESS=CCITTFAX4 NBITS=1");
    check(70, 50, 1, GDT_Byte, "COMPRESS=CCITTRLE NBITS=1 BLOCKYSIZE=9");
    check(70, 50, 4, GDT_Byte, "PHOTOMETRIC=CMYK COMPRESS=LZW BLOCKYSIZE=9");
    check(70, 50, 3, GDT_Byte, "PHOTOMETRIC=CIELAB TILED=YES BLOCKXSIZE=32 BLOCKYSIZE=32");
}

static void odd_sizes_of_sample(void)
{
    static const char *const layouts[] = {
        "ENDIANNESS=LITTLE", "ENDIANNESS=BIG COMPRESS=DEFLATE INTERLEAVE=BAND",
        "ENDIANNESS=BIG COMPRESS=LZW TILED=YES BLOCKXSIZE=16 BLOCKYSIZE=16"};
    char options[200];
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        for (int bits = 1; bits < 32; bits++) {
            (void)snprintf(options, sizeof options, "NBITS=%d %s", bits, layouts[i]);
            check(37, 21, 1 + bits % 3, bits <= 8 ? GDT_Byte : bits <= 16 ? GDT_UInt16 : GDT_UInt32, options);
        }
        (void)snprintf(options, sizeof options, "NBITS=16 %s", layouts[i]);
        check(37, 21, 2, GDT_Float32, options);
    }
    check(37, 21, 2, GDT_Float32, "NBITS=16 COMPRESS=ZSTD PREDICTOR=3");
    check(37, 21, 2, GDT_Byte, "PIXELTYPE=SIGNEDBYTE COMPRESS=LZW PREDICTOR=2");
}

static void blocks_that_span_tiles_or_the_image(void)
{
    check(1100, 1300, 1, GDT_Byte, "TILED=YES BLOCKXSIZE=1024 BLOCKYSIZE=1024 COMPRESS=DEFLATE");
    check(1100, 700, 2, GDT_Byte, "TILED=YES BLOCKXSIZE=400 BLOCKYSIZE=304 COMPRESS=ZSTD");
    check(1100, 1300, 1, GDT_UInt16, "BLOCKYSIZE=700");
    check(3, 2, 1, GDT_Int16, "TILED=YES BLOCKXSIZE=2048 BLOCKYSIZE=2048 COMPRESS=DEFLATE");
    check(9, 9, 300, GDT_Byte, "INTERLEAVE=PIXEL COMPRESS=DEFLATE PREDICTOR=2");
}

/* What GDAL doesn't write: the samples are noise, which any of these layouts can hold. */
static TIFF *start_tiff(const char *mode, int bands, int bits, int photometric, int compression)
{
    TIFF *tiff = TIFFOpen("in.tif", mode);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, 53);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, 37);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, bands);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, bits);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, photometric);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, compression);
    return tiff;
}

static void finish(TIFF *tiff, bool tiled)
{
    TIFFSetField(tiff, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, 16);
    if (tiled)
        TIFFSetField(tiff, TIFFTAG_TILEWIDTH, 32);
    const tmsize_t size = tiled ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
    unsigned char *noise = malloc((size_t)size);
    uint64_t seed = 1;
    for (uint32_t i = 0; i < (tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff)); i++) {
        for (tmsize_t j = 0; j < size; j++)
            noise[j] = (unsigned char)random_bits(&seed);
        /* The last strip is padded to full height, as some writers leave it. */
        assert_int_equal((tiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip)(tiff, i, noise, size), size);
    }
    free(noise);
    TIFFClose(tiff);
}

/* GDAL misreads some of these when plain or deflated, so it vouches for LZW, and the rest must be alike. */
static void check_each_codec(const char *mode, int bands, int bits, int photometric,
                             void (*add_tags)(TIFF *tiff, int variant), int variant)
{
    static const int codecs[] = {COMPRESSION_LZW, COMPRESSION_DEFLATE, COMPRESSION_NONE};
    for (int tiled = false; tiled <= true; tiled++) {
        ta_tile *first = NULL;
        for (int i = 0; i < COUNT_OF(codecs); i++) {
            TIFF *tiff = start_tiff(mode, bands, bits, photometric, codecs[i]);
            add_tags(tiff, variant);
            finish(tiff, tiled);
            if (i == 0) {
                assert_reads_as_gdal("in.tif");
                first = read_raster("in.tif", NULL);
            } else {
                check_and_release(read_raster("in.tif", NULL), ta_tile_retain(first));
            }
        }
        ta_tile_release(first);
    }
}

static void add_subsampling(TIFF *tiff, int variant)
{
    static const int factors[][2] = {{1, 1}, {2, 1}, {2, 2}, {4, 2}};
    TIFFSetField(tiff, TIFFTAG_YCBCRSUBSAMPLING, factors[variant][0], factors[variant][1]);
}

static void subsampled_ycbcr_is_rgb(void)
{
    for (int variant = 0; variant < 4; variant++)
        check_each_codec("w", 3, 8, PHOTOMETRIC_YCBCR, add_subsampling, variant);
}

static void add_fill_order(TIFF *tiff, int order)
{
    TIFFSetField(tiff, TIFFTAG_FILLORDER, order);
}

static void add_floats(TIFF *tiff, int predictor)
{
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
    if (TIFFFindField(tiff, TIFFTAG_PREDICTOR, TIFF_ANY))
        TIFFSetField(tiff, TIFFTAG_PREDICTOR, predictor);
}

static void layouts_of_other_writers(void)
{
    check_each_codec("w", 1, 16, PHOTOMETRIC_MINISWHITE, add_fill_order, FILLORDER_LSB2MSB);
    for (int bits = 16; bits <= 24; bits += 8) {
        check_each_codec("wl", 1, bits, PHOTOMETRIC_MINISBLACK, add_floats, PREDICTOR_NONE);
        check_each_codec("wb", 1, bits, PHOTOMETRIC_MINISBLACK, add_floats, PREDICTOR_NONE);
        check_each_codec("w", 2, bits, PHOTOMETRIC_MINISBLACK, add_floats, PREDICTOR_FLOATINGPOINT);
    }
    for (int i = 0; i < 2; i++) {
        TIFF *tiff =
            start_tiff("wb", 1, 32, PHOTOMETRIC_MINISBLACK, i ? COMPRESSION_LZW : COMPRESSION_DEFLATE);
        add_floats(tiff, PREDICTOR_FLOATINGPOINT);
        finish(tiff, !i);
        assert_reads_as_gdal("in.tif");
    }
}

static void the_last_strip_may_overstate_its_size(void)
{
    gdal_make("plain.tif", 10, 5, 1, GDT_Byte, "");
    gdal_translate("plain.tif", "in.tif", "-co BLOCKYSIZE=2 -co ENDIANNESS=LITTLE");
    const contents file = load_file("in.tif");
    unsigned char *sizes = memmem(file.bytes, file.size, (char[]){20, 0, 20, 0, 10, 0}, 6);
    assert_non_null(sizes);
    sizes[4] = 20;
    save_file("in.tif", file.bytes, file.size);
    free(file.bytes);
    assert_reads_as_gdal("in.tif");
}

static void sparse_blocks_are_nodata_or_zero(void)
{
    for (int i = 0; i < 6; i++) {
        const char *options[] = {"SPARSE_OK=YES", i % 2 ? "TILED=YES" : "BLOCKYSIZE=8",
                                 i % 3 ? "COMPRESS=LZW" : "COMPRESS=NONE", NULL};
        GDALDatasetH dataset = GDALCreate(GDALGetDriverByName("GTiff"), "in.tif", 600, 300, 2,
                                          i < 3 ? GDT_Int16 : GDT_Float32, (char **)options);
        if (i % 3 != 1)
            GDALSetRasterNoDataValue(GDALGetRasterBand(dataset, 1), -7);
        assert_int_equal(GDALRasterIO(GDALGetRasterBand(dataset, 2), GF_Write, 300, 280, 1, 1, &(int){5}, 1,
                                      1, GDT_Int32, 0, 0),
                         CE_None);
        GDALClose(dataset);
        assert_reads_as_gdal("in.tif");
    }
}

static void overviews_and_images_can_be_chosen(void)
{
    GDALDatasetH dataset = gdal_create("in.tif", 301, 203, 2, GDT_Int16, "COMPRESS=LZW");
    GDALSetRasterNoDataValue(GDALGetRasterBand(dataset, 1), 1);
    assert_int_equal(GDALBuildOverviews(dataset, "NEAREST", 2, (int[]){4, 2}, 0, NULL, NULL, NULL), CE_None);
    GDALClose(dataset);
    gdal_make("in.tif", 40, 30, 1, GDT_Float32, "APPEND_SUBDATASET=YES COMPRESS=LZW");

    ta_flow *flow = new_flow(2, 0);
    for (int overview = 1; overview <= 2; overview++) {
        ta_layer *layer =
            ta_geotiff_read(flow, "in.tif", TA_OPTIONS(ta_geotiff_read_options, .overview = overview));
        assert_int_equal(ta_layer_grid(layer)->cols, overview == 1 ? 151 : 76);
        const char *options[] = {overview == 1 ? "OVERVIEW_LEVEL=1" : "OVERVIEW_LEVEL=0", NULL};
        dataset = GDALOpenEx("in.tif", GDAL_OF_RASTER, NULL, options, NULL);
        assert_layer_is(layer, dataset);
        GDALClose(dataset);
    }
    dataset = gdal_open("GTIFF_DIR:4:in.tif");
    assert_layer_is(ta_geotiff_read(flow, "in.tif", TA_OPTIONS(ta_geotiff_read_options, .image = 1)),
                    dataset);
    GDALClose(dataset);

    ta_geotiff_info info = {.size = sizeof info};
    ta_layer *layer = ta_geotiff_read(flow, "in.tif", NULL);
    assert_ok(ta_geotiff_get_info(layer, &info, &err));
    assert_string_equal(info.codec, "lzw");
    assert_true(info.image_count == 2 && info.overview_count == 2 && info.validity == TA_VALIDITY_MARKER);
    assert_true(info.bits == 16 && info.block_cols == 301 && !info.tiled && !info.planar && !info.cog);
    assert_fails(ta_geotiff_get_info(ta_layer_crop(layer, (ta_window){1, 1, 1, 1}), &info, &err),
                 TA_ERR_ARGUMENT, "straight from a GeoTIFF");
    ta_flow_free(flow);
    assert_fails(try_reading("in.tif", TA_OPTIONS(ta_geotiff_read_options, .overview = 3), &err),
                 TA_ERR_ARGUMENT, "2 overviews");
    assert_fails(try_reading("in.tif", TA_OPTIONS(ta_geotiff_read_options, .image = 2), &err),
                 TA_ERR_ARGUMENT, "2 images");
}

static void an_overview_may_be_a_child_directory(void)
{
    TIFF *tiff = TIFFOpen("in.tif", "w");
    TIFFSetField(tiff, TIFFTAG_SUBIFD, 1, (uint64_t[]){0});
    for (int side = 2; side > 0; side--) {
        TIFFSetField(tiff, TIFFTAG_SUBFILETYPE, side == 1 ? FILETYPE_REDUCEDIMAGE : 0);
        TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, side);
        TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, side);
        TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
        TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
        for (uint32_t row = 0; row < (uint32_t)side; row++)
            assert_int_equal(TIFFWriteScanline(tiff, (uint8_t[]){(uint8_t)(10 * side), 7}, row, 0), 1);
        assert_true(TIFFWriteDirectory(tiff));
    }
    TIFFClose(tiff);
    assert_reads_as_gdal("in.tif");
    assert_row(read_raster("in.tif", TA_OPTIONS(ta_geotiff_read_options, .overview = 1)), "uint8raw", 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(types_codecs_and_blocks_combine),       file_test(rarer_codecs),
        file_test(the_last_strip_may_overstate_its_size), file_test(odd_sizes_of_sample),
        file_test(blocks_that_span_tiles_or_the_image),   file_test(layouts_of_other_writers),
        file_test(sparse_blocks_are_nodata_or_zero),      file_test(overviews_and_images_can_be_chosen),
        file_test(an_overview_may_be_a_child_directory),  file_test(subsampled_ycbcr_is_rgb),
    };
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

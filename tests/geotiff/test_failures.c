/* Bad input and bad luck: each is an error that names its cause, and nothing is lost. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <tiffio.h>
#include <unistd.h>

#include "base/draft.h"
#include "support/oracle.h"

static ta_status copy_file(const ta_geotiff_write_options *options, int threads, ta_error *err)
{
    ta_flow *flow;
    ta_status status = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = threads), &flow, err);
    if (status != TA_OK)
        return status;
    ta_geotiff_write(ta_geotiff_read(flow, "in.tif", NULL), "out.tif", options);
    status = ta_flow_run(flow, err);
    ta_flow_free(flow);
    return status;
}

static void assert_output_untouched(const char *names)
{
    const contents kept = load_file("out.tif");
    assert_string_equal((char *)kept.bytes, "earlier");
    free(kept.bytes);
    assert_directory(names);
}

static void what_is_no_tiff(void)
{
    assert_fails(try_reading("in.tif", NULL, &err), TA_ERR_IO, "in.tif: cannot open it: No such file");
    assert_fails(try_reading(".", NULL, &err), TA_ERR_IO, "a directory");
    assert_int_equal(mkfifo("pipe.tif", 0600), 0);
    assert_fails(try_reading("pipe.tif", NULL, &err), TA_ERR_IO, "not a regular file");
    save_text("in.tif", "");
    assert_fails(try_reading("in.tif", NULL, &err), TA_ERR_FORMAT, "empty");
    save_text("in.tif", "<html>404</html>");
    assert_fails(try_reading("in.tif", NULL, &err), TA_ERR_FORMAT, "in.tif: it is not a TIFF");
    gdal_make("in.tif", 2, 2, 1, GDT_CFloat32, "");
    assert_fails(try_reading("in.tif", NULL, &err), TA_ERR_UNSUPPORTED, "complex");
}

static void inputs_that_dont_fit(void)
{
    gdal_make("in.tif", 9, 9, 2, GDT_Byte, "");
    ta_flow *flow = new_flow(1, 0);
    assert_null(ta_layer_select_bands(ta_geotiff_read(flow, "in.tif", NULL), (int[]){2}, 1));
    assert_run_fails(flow, TA_ERR_ARGUMENT, "in.tif");

    gdal_translate("in.tif", "other.tif", "-a_srs EPSG:25831");
    flow = new_flow(1, 0);
    assert_null(ta_layer_stack(
        (ta_layer *[]){ta_geotiff_read(flow, "in.tif", NULL), ta_geotiff_read(flow, "other.tif", NULL)}, 2));
    assert_run_fails(flow, TA_ERR_MISMATCH, "EPSG:25831");

    flow = new_flow(1, 0);
    ta_geotiff_write(ta_geotiff_read(flow, "in.tif", NULL), "out.tif", NULL);
    assert_int_equal(rename("other.tif", "in.tif"), 0);
    assert_run_fails(flow, TA_ERR_IO, "has changed since");
    assert_directory("in.tif");
}

static void a_file_cut_anywhere_is_truncated(void)
{
    ta_tile *raster = random_tile(1, 9, 9, "uint8", false);
    write_raster(raster, NULL, "ours.tif", NULL); /* its directory comes last */
    ta_tile_release(raster);
    gdal_make("plain.tif", 9, 9, 1, GDT_Byte, "");
    gdal_translate("plain.tif", "theirs.tif", "-a_nodata 1 -co BLOCKYSIZE=4");
    gdal_translate("plain.tif", "one strip.tif", "");
    static const char *const paths[] = {"ours.tif", "theirs.tif", "one strip.tif"};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        const contents whole = load_file(paths[i]);
        for (size_t size = 4; size < whole.size; size += 1 + size / 200) {
            save_file("in.tif", whole.bytes, size);
            assert_fails(try_reading("in.tif", NULL, &err), TA_ERR_FORMAT, "truncated");
        }
        free(whole.bytes);
    }
}

static void a_damaged_block_is_named(void)
{
    static const char *const codecs[] = {"DEFLATE", "ZSTD", "LZW", "LZMA", "PACKBITS", "JPEG", "LERC"};
    save_text("out.tif", "earlier");
    for (int i = 0; i < 2 * COUNT_OF(codecs); i++) {
        char options[80];
        (void)snprintf(options, sizeof options, "TILED=YES INTERLEAVE=BAND COMPRESS=%s", codecs[i / 2]);
        gdal_make("in.tif", 600, 300, 2, GDT_Byte, options);
        GDALDatasetH dataset = gdal_open("in.tif");
        GDALRasterBandH band = GDALGetRasterBand(dataset, 2);
        const size_t offset = strtoul(GDALGetMetadataItem(band, "BLOCK_OFFSET_1_0", "TIFF"), NULL, 10);
        const size_t size = strtoul(GDALGetMetadataItem(band, "BLOCK_SIZE_1_0", "TIFF"), NULL, 10);
        GDALClose(dataset);
        /* A download that was never finished leaves zeros: in all of the block, or in its second half. */
        const contents file = load_file("in.tif");
        const size_t intact = i % 2 ? size / 2 : 0;
        memset(file.bytes + offset + intact, 0, size - intact);
        save_file("in.tif", file.bytes, file.size);
        free(file.bytes);
        assert_fails(copy_file(NULL, 3, &err), TA_ERR_FORMAT,
                     "in.tif: band 2 of 2, block 7 at column 256, row 0: it is damaged");
        assert_output_untouched("in.tif out.tif");
    }
}

/* A header alone, in which every entry is one 32-bit number. */
static void assert_claim_refused(uint32_t cols, uint32_t rows, uint32_t bands, uint32_t tile,
                                 ta_status status, const char *words)
{
    const uint32_t tags[][2] = {{TIFFTAG_IMAGEWIDTH, cols},       {TIFFTAG_IMAGELENGTH, rows},
                                {TIFFTAG_BITSPERSAMPLE, 8},       {TIFFTAG_COMPRESSION, COMPRESSION_LZW},
                                {TIFFTAG_SAMPLESPERPIXEL, bands}, {TIFFTAG_TILEWIDTH, tile},
                                {TIFFTAG_TILELENGTH, tile},       {TIFFTAG_TILEOFFSETS, 8},
                                {TIFFTAG_TILEBYTECOUNTS, 8}};
    unsigned char bytes[256] = {'I', 'I', 42, 0, 8, 0, 0, 0, COUNT_OF(tags)}, *at = bytes + 10;
    for (int i = 0; i < COUNT_OF(tags); i++)
        for (int j = 0; j < 12; j++)
            *at++ = (unsigned char)((uint32_t[]){tags[i][0] | TIFF_LONG << 16, 1, tags[i][1]}[j / 4] >>
                                    j % 4 * 8);
    save_file("in.tif", bytes, sizeof bytes);
    ta_flow *flow = new_flow(1, 0);
    assert_null(ta_geotiff_read(flow, "in.tif", NULL));
    assert_run_fails(flow, status, words);
}

static void claims_past_the_limits_are_refused_at_once(void)
{
    assert_claim_refused(2000000000, 16, 1, 16384, TA_ERR_LIMIT, "2000000000 x 16 cells");
    assert_claim_refused(16, 16, 1, 65536, TA_ERR_LIMIT, "blocks of 65536 x 65536");
    assert_claim_refused(16, 16, 65535, 512, TA_ERR_LIMIT, "the limit is 1");
    assert_claim_refused(100000, 100000, 1, 16, TA_ERR_LIMIT, "39062500 blocks");
    assert_claim_refused(10000, 10000, 1, 16, TA_ERR_FORMAT, "cannot list its 390625 blocks");
    assert_claim_refused(16, 16, 70000, 16, TA_ERR_FORMAT, "SamplesPerPixel");

    gdal_make("in.tif", 1, 1, 1, GDT_Byte, "");
    save_text("in.tif.aux.xml", "");
    assert_int_equal(truncate("in.tif.aux.xml", 17 << 20), 0);
    assert_fails(try_reading("in.tif", NULL, &err), TA_ERR_LIMIT, "limit of 16");
}

static ta_status copy_or_leave_nothing(void *user, ta_error *err)
{
    const int descriptors = open_descriptors();
    const ta_status status = copy_file(user, 1, err);
    assert_int_equal(remove("out.tif") == 0, status == TA_OK);
    assert_int_equal(open_descriptors(), descriptors);
    return status;
}

static void each_allocation_may_fail(void)
{
    gdal_make("in.tif", 520, 2, 2, GDT_Byte, "COMPRESS=LZW");
    gdal_translate("in.tif", "in.tif.msk", "-of GTiff -b 1 -co COMPRESS=DEFLATE -mo INTERNAL_MASK_FLAGS_1=2");
    save_text("in.tif.aux.xml", "<PAMDataset><SRS>EPSG:4326</SRS><Metadata><MDI key=\"a\">b</MDI></Metadata>"
                                "<PAMRasterBand band=\"1\"><Scale>2</Scale></PAMRasterBand></PAMDataset>");
    fail_each_allocation(copy_or_leave_nothing, TA_OPTIONS(ta_geotiff_write_options, .cog = true));
    assert_int_equal(remove("in.tif.msk") || remove("in.tif.aux.xml"), 0);
    fail_each_allocation(copy_or_leave_nothing, TA_OPTIONS(ta_geotiff_write_options, .codec = TA_CODEC_LZW));
    assert_directory("in.tif");
}

/* The disk fills at a chosen write or sync. Negative while it is not to. */
static atomic_int writes_left = -1;

static bool disk_is_full(void)
{
    if (writes_left != 0) {
        writes_left -= writes_left > 0;
        return false;
    }
    errno = ENOSPC;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
ssize_t __real_pwrite64(int fd, const void *buffer, size_t count, off_t offset);
int __real_fsync(int fd);

ssize_t __wrap_pwrite64(int fd, const void *buffer, size_t count, off_t offset)
{
    return disk_is_full() ? -1 : __real_pwrite64(fd, buffer, count > 1000 ? count / 2 : count, offset);
}

int __wrap_fsync(int fd)
{
    return disk_is_full() ? -1 : __real_fsync(fd);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void the_disk_may_fill_at_any_write(void)
{
    gdal_make("in.tif", 520, 3, 1, GDT_Byte, "");
    for (int cog = false; cog <= true; cog++) {
        const ta_geotiff_write_options options = {.size = sizeof options, .cog = cog};
        assert_ok(copy_file(&options, 2, &err));
        assert_int_equal(rename("out.tif", "whole.tif"), 0);
        save_text("out.tif", "earlier");
        for (int allowed = 0;; allowed++) {
            ta_error failure = {0};
            writes_left = allowed;
            const ta_status status = copy_file(&options, 2, &failure);
            writes_left = -1;
            if (status == TA_OK && allowed > 5)
                break;
            check_status(status, &failure, TA_ERR_IO, "cannot write out.tif: writing failed: No space left",
                         __FILE__, __LINE__);
            assert_output_untouched("in.tif out.tif whole.tif");
        }
        assert_same_bytes("out.tif", "whole.tif");
    }
}

static ta_flow *running;
static int signal_to_raise;
static uint64_t tile_to_stop_at;

static void cancel(int number)
{
    (void)number;
    ta_flow_cancel(running); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it is documented as safe */
}

static void raise_on_the_way(uint64_t done, uint64_t total, void *user)
{
    (void)total, (void)user;
    if (done == tile_to_stop_at)
        (void)raise(signal_to_raise);
}

static ta_status run_until_signalled(bool cog, ta_error *err)
{
    const ta_status status =
        ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1, .progress = raise_on_the_way), &running, err);
    ta_geotiff_write(pattern_layer(running, 1500, 1000), "out.tif",
                     TA_OPTIONS(ta_geotiff_write_options, .cog = cog));
    return status ? status : ta_flow_run(running, err);
}

static void signals_leave_the_earlier_output(void)
{
    save_text("out.tif", "earlier");
    for (int i = 0; i < 4; i++) {
        tile_to_stop_at = i / 2 ? 6 : 2; /* the last tile, and an early one */
        signal_to_raise = i % 2 ? SIGINT : SIGTERM;
        (void)signal(signal_to_raise, cancel);
        assert_fails(run_until_signalled(i % 2, &err), TA_ERR_CANCELLED, "cancelled");
        (void)signal(signal_to_raise, SIG_DFL);
        ta_flow_free(running);
        assert_output_untouched("out.tif");

        signal_to_raise = SIGKILL;
        const pid_t child = fork();
        if (child == 0)
            _exit(run_until_signalled(i % 2, NULL));
        int status;
        assert_true(waitpid(child, &status, 0) == child && WIFSIGNALED(status) &&
                    WTERMSIG(status) == SIGKILL);
        const contents kept = load_file("out.tif");
        assert_string_equal((char *)kept.bytes, "earlier");
        free(kept.bytes);
    }
}

/* On file systems that have no unnamed files. */
static void hidden_drafts_vanish_or_replace(void)
{
    ta_draft draft;
    for (int round = 0; round < 4; round++) {
        assert_ok(ta_draft_open(&draft, "out.tif", TA_DRAFT_HIDDEN, false, &err));
        draft.keep_existing = round < 3; /* as if the file had appeared since */
        assert_ok(ta_draft_append(&draft, round == 0 ? "earlier" : "another", 7, &err));
        if (round != 1)
            assert_fails(ta_draft_publish(&draft, &err), round == 2 ? TA_ERR_IO : TA_OK, "already exists");
        ta_draft_close(&draft);
        if (round < 3)
            assert_output_untouched("out.tif");
    }
    save_text("wanted", "another");
    assert_same_bytes("out.tif", "wanted");
    assert_directory("out.tif wanted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(what_is_no_tiff),
        file_test(inputs_that_dont_fit),
        file_test(a_file_cut_anywhere_is_truncated),
        file_test(a_damaged_block_is_named),
        file_test(claims_past_the_limits_are_refused_at_once),
        file_test(each_allocation_may_fail),
        file_test(the_disk_may_fill_at_any_write),
        file_test(signals_leave_the_earlier_output),
        file_test(hidden_drafts_vanish_or_replace),
    };
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

/* What the correlator and the imager share: FITS output and FFT plans. */
#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "radio/fft.h"
#include "radio/fits.h"
#include "support/support.h"

static void assert_no_drafts(void)
{
    glob_t found;
    assert_int_equal(glob(".tilealg-*", 0, NULL, &found), GLOB_NOMATCH);
    globfree(&found);
}

static void begin(ta_fits_output *fits, const char *path, bool keep_existing, const char *text)
{
    assert_ok(ta_fits_create(fits, path, keep_existing, &err));
    fits_create_img(fits->file, BYTE_IMG, 0, NULL, &fits->status);
    ta_fits_write_text(fits, "OBJECT", text, "a comment");
}

static void assert_object(const char *path, const char *wanted)
{
    fitsfile *file;
    char *text = NULL;
    int status = 0;
    assert_ok(ta_fits_open(path, &file, &err));
    fits_read_key_longstr(file, "OBJECT", &text, NULL, &status);
    assert_int_equal(fits_close_file(file, &status), 0);
    assert_string_equal(text, wanted);
    free(text);
}

static void names_and_text_are_taken_literally(void)
{
#define LONG_TEXT "0123456789 0123456789 0123456789 0123456789 0123456789 0123456789 0123456789 0123456789"
    const char *path = "~!a[1](b).fits.gz";
    ta_fits_output fits;
    begin(&fits, path, false, LONG_TEXT "'\nEND \xc3\xa9 5% & ");
    assert_int_not_equal(access(path, F_OK), 0);
    assert_ok(ta_fits_commit(&fits, NULL, &err));
    assert_no_drafts();
    assert_object(path, LONG_TEXT "%27%0AEND %C3%A9 5%25 %26%20");
    assert_int_equal(unlink(path), 0);
}

static void a_failure_keeps_the_earlier_file(void)
{
    ta_fits_output first, second;
    begin(&first, "a.fits", true, "first");
    begin(&second, "a.fits", true, "second");
    assert_ok(ta_fits_commit(&first, NULL, &err));
    assert_fails(ta_fits_commit(&second, NULL, &err), TA_ERR_IO, "exists");
    assert_fails(ta_fits_create(&second, "a.fits", true, &err), TA_ERR_IO, "exists");
    assert_fails(ta_fits_create(&second, "none/a.fits", false, &err), TA_ERR_IO, "none/a.fits");
    begin(&second, "a.fits", false, "third");
    second.status = WRITE_ERROR;
    assert_fails(ta_fits_commit(&second, NULL, &err), TA_ERR_IO, "a.fits");
    ta_fits_discard(&second);
    assert_no_drafts();
    assert_object("a.fits", "first");
    assert_int_equal(unlink("a.fits"), 0);
}

static void a_table_with_a_damaged_count_is_refused(void)
{
    static const struct {
        int card;
        const char *value;
    } damage[] = {{4, "&                  1"},
                  {3, "                \f  4"},
                  {7, "           900000000"},
                  {7, "                  -1"},
                  {8, "unquoted_column_name"}};
    for (size_t i = 0; i < sizeof damage / sizeof *damage; i++) {
        ta_fits_output fits;
        begin(&fits, "a.fits", false, "first");
        fits_create_tbl(fits.file, BINARY_TBL, 1, 1, (char *[]){"A"}, (char *[]){"1J"}, NULL, "T",
                        &fits.status);
        assert_ok(ta_fits_commit(&fits, NULL, &err));
        assert_object("a.fits", "first");
        const int fd = open("a.fits", O_WRONLY);
        assert_int_equal(pwrite(fd, damage[i].value, 20, 2880 + 80 * damage[i].card + 10), 20);
        assert_int_equal(i == 0 ? ftruncate(fd, 2880 + 1000) : 0, 0);
        close(fd);
        fitsfile *file;
        assert_fails(ta_fits_open("a.fits", &file, &err), TA_ERR_FORMAT, "extension 1 has a damaged header");
        assert_null(file);
    }
    assert_int_equal(unlink("a.fits"), 0);
}

static void plans_run_on_other_arrays(void)
{
    _Alignas(TA_FFT_ALIGNMENT) fftw_complex lines[2][8] = {[1][1] = {1, 0}};
    fftw_plan plan;
    assert_ok(ta_fft_plan((ta_fft_shape){8, FFTW_FORWARD, .count = 2, .in_place = true}, &plan, &err));
    fftw_execute_dft(plan, lines[0], lines[0]);
    fftw_destroy_plan(plan);
    for (int k = 0; k < 8; k++)
        assert_true(hypot(lines[1][k][0] - cos(M_PI * k / 4), lines[1][k][1] + sin(M_PI * k / 4)) < 1e-15);
}

int main(void)
{
    char folder[] = "fits-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    const struct CMUnitTest tests[] = {
        plain_test(names_and_text_are_taken_literally), plain_test(a_failure_keeps_the_earlier_file),
        plain_test(a_table_with_a_damaged_count_is_refused), plain_test(plans_run_on_other_arrays)};
    return cmocka_run_group_tests(tests, NULL, NULL) || chdir("..") != 0 || rmdir(folder) != 0;
}

/* A small UVFITS file with tables of sources and frequencies. Source N is N Jy at its phase centre. */
#ifndef TA_TESTS_UVFITS_SAMPLE_H
#define TA_TESTS_UVFITS_SAMPLE_H

#include <fitsio.h>
#include <math.h>

/* Two sources in turn, two IFs, three channels, RR and LL. Returns cfitsio's status. */
static int write_uvfits_sample(const char *path, long rows)
{
    static const char *const cards[] = {
        "CTYPE2  = 'COMPLEX'", "CTYPE3  = 'STOKES'", "CRVAL3  = -1",     "CDELT3  = -1",
        "CTYPE4  = 'FREQ'",    "CRVAL4  = 1.0E9",    "CDELT4  = 1.0E7",  "CTYPE5  = 'IF'",
        "PTYPE1  = 'UU'",      "PTYPE2  = 'VV'",     "PTYPE3  = 'WW'",   "PTYPE4  = 'BASELINE'",
        "PTYPE5  = 'SOURCE'",  "PSCAL1  = 1.0E-9",   "PSCAL2  = 1.0E-9", "PSCAL3  = 1.0E-9"};
    fitsfile *file = NULL;
    int status = 0;
    remove(path);
    if (fits_create_diskfile(&file, path, &status))
        return status;
    fits_write_grphdr(file, true, FLOAT_IMG, 5, (long[]){0, 3, 2, 3, 2}, 5, rows, true, &status);
    for (size_t i = 0; i < sizeof cards / sizeof *cards; i++)
        fits_write_record(file, cards[i], &status);
    for (long row = 0; row < rows; row++) {
        const float source = (float)(1 + row % 2), turn = (float)row;
        float numbers[36];
        for (int i = 0; i < 36; i++)
            numbers[i] = i % 3 == 0 ? source : i % 3 == 1 ? 0 : 1;
        fits_write_grppar_flt(
            file, row + 1, 1, 5,
            (float[]){900 * sinf(turn), 700 * sinf(2.7F * turn), 200 * cosf(turn), 258, source}, &status);
        fits_write_img_flt(file, row + 1, 1, 36, numbers, &status);
    }
    fits_create_tbl(file, BINARY_TBL, 0, 3, (char *[]){"FRQSEL", "IF FREQ", "CH WIDTH"},
                    (char *[]){"1J", "2D", "2E"}, NULL, "AIPS FQ", &status);
    fits_write_col_dbl(file, 2, 1, 1, 2, (double[]){0, 1e8}, &status);
    fits_write_col_dbl(file, 3, 1, 1, 2, (double[]){1e7, -1e7}, &status);
    fits_create_tbl(file, BINARY_TBL, 0, 4, (char *[]){"ID. NO.", "SOURCE", "RAEPO", "DECEPO"},
                    (char *[]){"1J", "16A", "1D", "1D"}, NULL, "AIPS SU", &status);
    fits_write_col_str(file, 2, 1, 1, 2, (char *[]){"one", "two"}, &status);
    for (int column = 1; column <= 4; column += 1 + (column == 1))
        fits_write_col_dbl(file, column, 1, 1, 2, (double[]){1, 2}, &status);
    fits_close_file(file, &status);
    return status;
}

#endif

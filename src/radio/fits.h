/* FITS files through cfitsio, whose names are taken literally, and which appear only when complete. */
#ifndef TA_RADIO_FITS_H
#define TA_RADIO_FITS_H

#include <fitsio.h>

#include <tilealg/outputs.h>

#include "base/draft.h"

/* TA_OK for a cfitsio `status` of 0. Otherwise `as`, with "<path>: <cfitsio's words>". */
ta_status ta_fits_result(int status, ta_status as, const char *path, ta_error *err);

/* Opens a file for reading. Close it with fits_close_file(). */
ta_status ta_fits_open(const char *path, fitsfile **out, ta_error *err);

/* Start it at zero. Pass `&status` to cfitsio's calls, which do nothing once it is set. */
typedef struct {
    fitsfile *file;
    int status;
    const char *path;
    ta_draft draft;
} ta_fits_output;

/* Borrows `path`. Whatever the result, end with ta_fits_discard(). */
ta_status ta_fits_create(ta_fits_output *fits, const char *path, bool keep_existing, ta_error *err);
/* Reports a failure of any call so far. */
ta_status ta_fits_check(const ta_fits_output *fits, ta_error *err);
/* Does that too, and then gives the file its name: with the other outputs of `flow`, unless that is NULL. */
ta_status ta_fits_commit(ta_fits_output *fits, ta_flow *flow, ta_error *err);
/* Removes what was not committed. It may be called at any time, and again. */
void ta_fits_discard(ta_fits_output *fits);

/* A keyword of any text, of any length. Bytes that a header cannot hold, and % & ', become %XX as in URLs. */
void ta_fits_write_text(ta_fits_output *fits, const char *keyword, const char *text, const char *comment);

#endif

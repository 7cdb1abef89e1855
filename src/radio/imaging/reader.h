/* One open file of visibilities, whatever its format. Messages leave the file's name to the caller. */
#ifndef TA_RADIO_IMAGING_READER_H
#define TA_RADIO_IMAGING_READER_H

#include <tilealg/radio/observation.h>

TA_BEGIN_DECLS

#include "base/memory.h"

enum { TA_MAX_PRODUCTS = 16, TA_UNIX_EPOCH_MJD = 40587 };

typedef struct {
    int id; /* as rows name it */
    ta_sky_field field;
} ta_file_field;

typedef struct {
    int setup; /* the rows that name this have the band */
    int part;  /* the reader's own */
    ta_spectral_window window;
    int product_count;
    int products[TA_MAX_PRODUCTS]; /* FITS codes: 1 to 4 IQUV, -1 to -4 RR LL RL LR, -5 to -8 XX YY XY YX */
    char spectral_frame[16];       /* as in ta_sky_image */
} ta_file_band;

typedef struct {
    float re, im, weight; /* the weight is negative if it is flagged */
} ta_vis_sample;

/* What an image's header says of some rows, as in ta_sky_image. */
typedef struct {
    double start_mjd;
    char telescope[72], spectral_frame[16];
} ta_provenance;

/* Keeps the earlier date. Files give 0 and the like for none, so only those from 1900 to 2400 count. */
static inline void ta_keep_earlier(double *start_mjd, double mjd)
{
    if (mjd > 15020 && mjd < 197641 && (*start_mjd == 0 || mjd < *start_mjd))
        *start_mjd = mjd;
}

/* What to read, and where to. */
typedef struct {
    const ta_file_band *band;
    int hands[2];         /* positions among the band's products */
    const uint64_t *rows; /* ascending */
    size_t count;
    double *uvw;            /* [count][3], in metres */
    bool *is_auto;          /* [count] */
    ta_vis_sample *samples; /* [count][channels][2] */
    double *start_mjd;      /* for ta_keep_earlier(); may be NULL */
} ta_row_request;

typedef struct ta_vis_reader ta_vis_reader;
struct ta_vis_reader {
    ta_arena arena;
    uint64_t rows;
    ta_file_field *fields;
    ta_file_band *bands;
    int field_count, band_count;
    char telescope[72];
    const char *remark, *warning; /* for the user, or NULL */
    /* The field and setup of each row from `first` on. */
    ta_status (*identify)(ta_vis_reader *reader, uint64_t first, size_t count, int (*ids)[2], ta_error *err);
    ta_status (*read)(ta_vis_reader *reader, const ta_row_request *request, ta_error *err);
    void (*close)(void *state);
    void *state;
};

/* Start `reader` at zero. Whatever the result, call any `close`, and then free the arena. */
ta_status ta_uvfits_open(ta_vis_reader *reader, const char *path, ta_error *err);
ta_status ta_measurement_set_open(ta_vis_reader *reader, const char *path, const char *column, ta_error *err);

TA_END_DECLS
#endif

#include "radio/vlbi/spectra.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "radio/vlbi/header.h"

/* .cor files */

#define COR_MAGIC UINT32_C(0x3EA2F983)
enum { COR_HEADER = 256, COR_RECORD_HEADER = 128 };

static float float_at(const uint8_t *bytes, size_t position)
{
    float value;
    memcpy(&value, &(uint32_t){ta_word_at(bytes, position)}, sizeof value);
    return value;
}

static ta_status read_cor_bytes(ta_spectra *spectra, void *bytes, size_t count, ta_error *err)
{
    if (fread(bytes, 1, count, spectra->cor) != count)
        return TA_FAIL(err, TA_ERR_IO, "cannot read %s to its end", spectra->path);
    return TA_OK;
}

static ta_status read_cor_record(ta_spectra *spectra, int64_t step, ta_spectrum *out, float complex *values,
                                 ta_error *err)
{
    const size_t size = (size_t)spectra->channels * sizeof *values;
    uint8_t header[COR_RECORD_HEADER];
    if (fseeko(spectra->cor, COR_HEADER + step * (off_t)(sizeof header + size), SEEK_SET) != 0)
        return ta_fail_errno(err, errno, "cannot read %s", spectra->path);
    TA_TRY(read_cor_bytes(spectra, header, sizeof header, err));
    /* A record starts with the seconds and nanoseconds of its start, then those of its end. */
    const double start = (double)(ta_word_at(header, 0) - spectra->cor_epoch) + ta_word_at(header, 1) * 1e-9;
    if (!spectra->integration) {
        const double length = (double)ta_word_at(header, 2) + ta_word_at(header, 3) * 1e-9 - start;
        spectra->cor_epoch = ta_word_at(header, 0);
        spectra->integration = length > 1e-6 && length < 1e4 ? length : 1;
    }
    *out = (ta_spectrum){start + spectra->integration / 2, spectra->cor_frequency, 1, -1};
    if (!values)
        return TA_OK;
    TA_TRY(read_cor_bytes(spectra, values, size, err));
    for (size_t i = 0; i < 2 * (size_t)spectra->channels; i++)
        ((float *)values)[i] = float_at((const uint8_t *)values, i);
    return TA_OK;
}

static void copy_name(char *name, const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    for (size_t i = 0; i < length; i++)
        name[i] = (char)((unsigned char)text[i] < 128 && isalnum((unsigned char)text[i]) ? text[i] : '_');
    if (length == 0)
        name[length++] = '_';
    name[length] = '\0';
}

static ta_status open_cor(ta_spectra *spectra, const uint8_t *header, off_t file_bytes, ta_error *err)
{
    const uint32_t sample_rate = ta_word_at(header, 3), length = ta_word_at(header, 6);
    const uint64_t frequency = (uint64_t)ta_word_at(header, 5) << 32 | ta_word_at(header, 4);
    memcpy(&spectra->cor_frequency, &frequency, sizeof frequency);
    if (length < 4 || length % 2 || length / 2 > TA_MAX_CHANNELS || sample_rate == 0)
        return TA_FAIL(err, TA_ERR_FORMAT, "%s: a transform of %u points at %u samples a second cannot be",
                       spectra->path, length, sample_rate);
    spectra->channels = (int)length / 2;
    spectra->channel_width = (double)sample_rate / length;
    spectra->steps = ta_word_at(header, 7);
    const int64_t present = (file_bytes - COR_HEADER) / (COR_RECORD_HEADER + 4 * (int64_t)length);
    if (present < spectra->steps || spectra->steps == 0)
        return TA_FAIL(err, TA_ERR_FORMAT, "%s is cut short: it has %lld of its %lld records", spectra->path,
                       (long long)present, (long long)spectra->steps);
    spectra->station_count = 2;
    spectra->band_count = 1;
    copy_name(spectra->names[0], (const char *)header + 32, TA_MAX_STATION_NAME);
    copy_name(spectra->names[1], (const char *)header + 80, TA_MAX_STATION_NAME);
    return read_cor_record(spectra, 0, &(ta_spectrum){0}, NULL, err); /* for the epoch and the integration */
}

/* The correlator's tables */

enum { TIME, STATION1, STATION2, BAND, FREQUENCY, EDGE, WEIGHT, SPECTRUM };

static int64_t products_of(const ta_spectra *spectra)
{
    return spectra->station_count * (spectra->station_count + 1) / 2;
}

static void read_cells(const ta_spectra *spectra, int type, int column, int64_t row, int count, void *out,
                       int *status)
{
    fits_read_col(spectra->table, type, spectra->columns[column], row + 1, 1, count, NULL, out, NULL, status);
}

static void read_name(const ta_spectra *spectra, int column, int64_t row, char *name, int *status)
{
    char text[TA_MAX_STATION_NAME + 1] = "";
    read_cells(spectra, TSTRING, column, row, 1, &(char *){text}, status);
    copy_name(name, text, TA_MAX_STATION_NAME);
}

static ta_status read_row(const ta_spectra *spectra, ta_spectral_series series, int64_t step,
                          ta_spectrum *out, float complex *values, ta_error *err)
{
    const int a = series.stations[0], b = series.stations[1];
    const int64_t row = (step * spectra->band_count + series.band) * products_of(spectra) +
                        (a * spectra->station_count - a * (a + 1) / 2 + b);
    int status = 0, band = 0;
    read_cells(spectra, TDOUBLE, TIME, row, 1, &out->time, &status);
    if (!values)
        return ta_fits_result(status, TA_ERR_FORMAT, spectra->path, err);
    char names[2][TA_MAX_STATION_NAME + 1];
    read_name(spectra, STATION1, row, names[0], &status);
    read_name(spectra, STATION2, row, names[1], &status);
    read_cells(spectra, TINT, BAND, row, 1, &band, &status);
    read_cells(spectra, TDOUBLE, FREQUENCY, row, 1, &out->frequency, &status);
    read_cells(spectra, TINT, EDGE, row, 1, &out->edge, &status);
    read_cells(spectra, TDOUBLE, WEIGHT, row, 1, &out->weight, &status);
    read_cells(spectra, TCOMPLEX, SPECTRUM, row, spectra->channels, values, &status);
    if (!status && (band != series.band + 1 || strcmp(names[0], spectra->names[a]) != 0 ||
                    strcmp(names[1], spectra->names[b]) != 0))
        return TA_FAIL(err, TA_ERR_FORMAT,
                       "%s: row %lld is out of the correlator's order; to drop a row, zero its WEIGHT",
                       spectra->path, (long long)row + 1);
    return ta_fits_result(status, TA_ERR_FORMAT, spectra->path, err);
}

static bool find_columns(ta_spectra *spectra, int *status)
{
    static const char *const names[] = {"TIME",      "STATION1", "STATION2", "BAND",
                                        "FREQUENCY", "EDGE",     "WEIGHT",   "SPECTRUM"};
    bool fitting = true;
    for (int i = TIME; i <= SPECTRUM; i++) {
        int type = 0;
        LONGLONG count = 0;
        fits_get_colnum(spectra->table, CASEINSEN, (char *)names[i], &spectra->columns[i], status);
        fits_get_coltypell(spectra->table, spectra->columns[i], &type, &count, NULL, status);
        if (i == STATION1 || i == STATION2)
            fitting &= type == TSTRING && count <= TA_MAX_STATION_NAME;
        else if (i == SPECTRUM)
            fitting &= type == TCOMPLEX && count >= 2 && count <= TA_MAX_CHANNELS;
        else
            fitting &= type > 0 && type != TSTRING && count == 1;
        spectra->channels = (int)count;
    }
    return fitting;
}

static ta_status open_table(ta_spectra *spectra, off_t file_bytes, ta_error *err)
{
    TA_TRY(ta_fits_open(spectra->path, &spectra->table, err));
    fitsfile *table = spectra->table;
    int status = 0;
    LONGLONG rows = 0, end = 0;
    fits_movnam_hdu(table, BINARY_TBL, "VISIBILITIES", 0, &status);
    fits_read_key(table, TDOUBLE, "INTTIME", &spectra->integration, NULL, &status);
    fits_read_key(table, TDOUBLE, "CHAN_BW", &spectra->channel_width, NULL, &status);
    fits_read_key(table, TINT, "NSTATION", &spectra->station_count, NULL, &status);
    fits_read_key(table, TINT, "NBAND", &spectra->band_count, NULL, &status);
    fits_get_num_rowsll(table, &rows, &status);
    fits_get_hduaddrll(table, NULL, NULL, &end, &status);
    if (status || !find_columns(spectra, &status) || status ||
        !(spectra->integration > 0 && spectra->channel_width > 0) || spectra->station_count < 1 ||
        spectra->station_count > TA_MAX_STATIONS || spectra->band_count < 1 ||
        spectra->band_count > TA_MAX_SUB_BANDS)
        return TA_FAIL(err, TA_ERR_FORMAT,
                       "%s is FITS, but has no VISIBILITIES table as the correlator writes it",
                       spectra->path);
    if (end > file_bytes)
        return TA_FAIL(err, TA_ERR_FORMAT, "%s is cut short: it has %lld of its %lld bytes", spectra->path,
                       (long long)file_bytes, end);
    const int64_t step_rows = products_of(spectra) * spectra->band_count;
    spectra->steps = rows / step_rows;
    if (rows <= 0 || rows % step_rows)
        return TA_FAIL(err, TA_ERR_FORMAT,
                       "%s: its %lld rows are not whole integrations of %lld; to drop a row, zero its WEIGHT",
                       spectra->path, rows, (long long)step_rows);
    for (int i = 0; i < spectra->station_count; i++)
        read_name(spectra, STATION2, i, spectra->names[i], &status);
    return ta_fits_result(status, TA_ERR_FORMAT, spectra->path, err);
}

/* Both */

ta_status ta_read_spectrum(ta_spectra *spectra, ta_spectral_series series, int64_t step, ta_spectrum *out,
                           float complex *values, ta_error *err)
{
    pthread_mutex_lock(&spectra->lock);
    const ta_status status = spectra->table ? read_row(spectra, series, step, out, values, err)
                                            : read_cor_record(spectra, step, out, values, err);
    pthread_mutex_unlock(&spectra->lock);
    if (values && ta_check_stamp(fileno(spectra->cor), spectra->stamp, err) != TA_OK)
        return ta_add_context(err, TA_ERR_IO, "cannot read %s", spectra->path);
    if (status != TA_OK || !values)
        return status;
    double size = 0;
    for (int k = 0; k < spectra->channels; k++)
        size += fabsf(crealf(values[k])) + fabsf(cimagf(values[k]));
    if (!(size > 0 && size < 1e20 && out->weight > 0 && out->weight < 1e10)) {
        out->weight = 0;
        memset(values, 0, (size_t)spectra->channels * sizeof *values);
    }
    return TA_OK;
}

static ta_status load(ta_spectra *spectra, ta_error *err)
{
    struct stat status;
    if (stat(spectra->path, &status) == 0 && !S_ISREG(status.st_mode))
        return TA_FAIL(err, TA_ERR_IO, "cannot read %s: it is not a regular file", spectra->path);
    spectra->cor = fopen(spectra->path, "rbe");
    if (!spectra->cor || fstat(fileno(spectra->cor), &status) != 0)
        return ta_fail_errno(err, errno, "cannot open %s", spectra->path);
    spectra->stamp = ta_file_stamp(&status);
    uint8_t header[COR_HEADER];
    const bool has_header = fread(header, sizeof header, 1, spectra->cor) == 1;
    if (has_header && ta_word_at(header, 0) == COR_MAGIC)
        TA_TRY(open_cor(spectra, header, status.st_size, err));
    else if (has_header && memcmp(header, "SIMPLE", 6) == 0)
        TA_TRY(open_table(spectra, status.st_size, err));
    else
        return TA_FAIL(err, TA_ERR_FORMAT, "%s is neither the correlator's FITS file nor a .cor file",
                       spectra->path);
    ta_spectrum first = {0}, last = {0};
    TA_TRY(ta_read_spectrum(spectra, (ta_spectral_series){0}, 0, &first, NULL, err));
    TA_TRY(ta_read_spectrum(spectra, (ta_spectral_series){0}, spectra->steps - 1, &last, NULL, err));
    spectra->first_time = first.time;
    spectra->last_time = last.time;
    if (!(last.time >= first.time && last.time - first.time < 10 * TA_DAY &&
          (last.time - first.time) / spectra->integration < 1e9))
        return TA_FAIL(err, TA_ERR_FORMAT, "%s: its times go from %g to %g s, in integrations of %g s",
                       spectra->path, first.time, last.time, spectra->integration);
    return TA_OK;
}

ta_status ta_spectra_open(const char *path, ta_spectra **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_REQUIRE(path, err);
    ta_spectra *spectra = ta_alloc_zeroed(1, sizeof *spectra + strlen(path) + 1, err);
    if (!spectra)
        return TA_ERR_MEMORY;
    memcpy(spectra->path, path, strlen(path) + 1);
    pthread_mutex_init(&spectra->lock, NULL);
    const ta_status status = load(spectra, err);
    if (status == TA_OK)
        *out = spectra;
    else
        ta_spectra_close(spectra);
    return status;
}

void ta_spectra_close(ta_spectra *spectra)
{
    if (!spectra)
        return;
    if (spectra->table)
        fits_close_file(spectra->table, &(int){0});
    if (spectra->cor)
        fclose(spectra->cor);
    pthread_mutex_destroy(&spectra->lock);
    free(spectra);
}

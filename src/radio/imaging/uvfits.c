/* UVFITS: random groups, with AIPS's tables of frequencies and sources. */
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/text.h"
#include "radio/fits.h"
#include "radio/imaging/batch.h"
#include "radio/imaging/reader.h"

enum { MAX_PARAMETERS = 256, MAX_AXES = 16, MAX_GROUP = 1 << 26, FITS_BLOCK = 2880 };

enum { UU, VV, WW, BASELINE, ANTENNA1, ANTENNA2, SOURCE, FREQSEL, DATE, DATE_REST, OTHER };
static const char parameter_names[OTHER][9] = {"UU",       "VV",     "WW",      "BASELINE", "ANTENNA1",
                                               "ANTENNA2", "SOURCE", "FREQSEL", "DATE",     "_DATE"};
enum { COMPLEX, STOKES, FREQ, IF, RA, DEC, AXES };
static const char axis_names[AXES][8] = {"COMPLEX", "STOKES", "FREQ", "IF", "RA", "DEC"};

typedef struct {
    long length, stride;
    double value, step, pixel;
    bool found;
} fits_axis;

typedef struct {
    fitsfile *file;
    int status;
    int parameter_count, meanings[MAX_PARAMETERS];
    double scales[MAX_PARAMETERS], zeros[MAX_PARAMETERS];
    bool has[OTHER + 1];
    fits_axis axes[AXES];
    long group; /* numbers in one, without its parameters */
    long span;  /* from an IF's first number to its last */
    float *numbers;
    double header_mjd; /* 0 for none */
    char spectral_frame[FLEN_VALUE];
} uvfits;

static ta_status check(const uvfits *fits, const char *what, ta_error *err)
{
    return ta_fits_result(fits->status, TA_ERR_FORMAT, what, err);
}

/* The keyword is `stem` and any `number`. If it is not there, a number is left alone, and text is empty. */
static void read_key(uvfits *fits, int type, const char *stem, int number, void *value)
{
    char keyword[FLEN_KEYWORD];
    ta_format(keyword, sizeof keyword, number ? "%s%d" : "%s", stem, number);
    if (fits->status == 0 && fits_read_key(fits->file, type, keyword, value, NULL, &fits->status) &&
        (fits->status == KEY_NO_EXIST || fits->status == VALUE_UNDEFINED))
        fits->status = 0;
}

static double number_key(uvfits *fits, const char *stem, int number, double otherwise)
{
    read_key(fits, TDOUBLE, stem, number, &otherwise);
    return otherwise;
}

/* Without any projection: "UU---SIN" is "UU". */
static void read_type(uvfits *fits, const char *stem, int number, char name[FLEN_VALUE], bool *is_ncp)
{
    name[0] = '\0';
    read_key(fits, TSTRING, stem, number, name);
    *is_ncp |= strstr(name, "-NCP") != NULL;
    name[strcspn(name, "- ")] = '\0';
}

static ta_status read_parameter_names(uvfits *fits, ta_error *err)
{
    const double count = number_key(fits, "PCOUNT", 0, 0);
    bool is_ncp = false;
    if (!(count >= 0 && count <= MAX_PARAMETERS))
        return TA_FAIL(err, TA_ERR_LIMIT, "a group has %g parameters, and the limit is %d", count,
                       MAX_PARAMETERS);
    fits->parameter_count = (int)count;
    for (int i = 0; i < fits->parameter_count; i++) {
        char name[FLEN_VALUE];
        read_type(fits, "PTYPE", i + 1, name, &is_ncp);
        while (fits->meanings[i] < OTHER && !ta_same_word(name, parameter_names[fits->meanings[i]]))
            fits->meanings[i]++;
        fits->has[fits->meanings[i]] = true;
        fits->scales[i] = number_key(fits, "PSCAL", i + 1, 1);
        fits->zeros[i] = number_key(fits, "PZERO", i + 1, 0);
    }
    for (int i = UU; i <= WW; i++)
        if (!fits->has[i])
            return TA_FAIL(err, TA_ERR_FORMAT, "its groups have no %s parameter", parameter_names[i]);
    if (is_ncp)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "its uvw are for the NCP projection, and only SIN is read");
    return check(fits, "its header", err);
}

static ta_status read_axes(uvfits *fits, int count, const long *lengths, ta_error *err)
{
    fits->group = fits->span = fits->axes[IF].length = 1;
    for (int i = 1; i < count; i++) {
        char name[FLEN_VALUE];
        read_type(fits, "CTYPE", i + 1, name, &(bool){false});
        int kind = 0;
        while (kind < AXES && !ta_same_word(name, axis_names[kind]))
            kind++;
        if (lengths[i] < 1 || lengths[i] > MAX_GROUP / fits->group)
            return TA_FAIL(err, TA_ERR_LIMIT, "a group must have 1 to %d numbers", MAX_GROUP);
        if (kind < AXES ? fits->axes[kind].found || (kind > IF && lengths[i] > 1) : lengths[i] > 1)
            return TA_FAIL(err, TA_ERR_UNSUPPORTED, "axis %d, \"%s\" of length %ld, is not one of UVFITS",
                           i + 1, name, lengths[i]);
        if (kind < AXES)
            fits->axes[kind] = (fits_axis){lengths[i],
                                           fits->group,
                                           number_key(fits, "CRVAL", i + 1, 0),
                                           number_key(fits, "CDELT", i + 1, 1),
                                           number_key(fits, "CRPIX", i + 1, 1),
                                           true};
        fits->span += kind == IF ? 0 : (lengths[i] - 1) * fits->group;
        fits->group *= lengths[i];
    }
    TA_TRY(check(fits, "its header", err));
    for (int kind = COMPLEX; kind <= FREQ; kind++)
        if (!fits->axes[kind].found)
            return TA_FAIL(err, TA_ERR_FORMAT, "it has no %s axis", axis_names[kind]);
    if (fits->axes[COMPLEX].length < 2 || fits->axes[STOKES].length > TA_MAX_PRODUCTS)
        return TA_FAIL(err, TA_ERR_FORMAT, "its COMPLEX axis is too short, or its STOKES axis too long");
    return TA_OK;
}

static ta_sky_frame read_frame(uvfits *fits)
{
    char equinox[FLEN_VALUE] = "", system[FLEN_VALUE] = "";
    read_key(fits, TSTRING, "EQUINOX", 0, equinox);
    if (!equinox[0])
        read_key(fits, TSTRING, "EPOCH", 0, equinox);
    read_key(fits, TSTRING, "RADESYS", 0, system);
    const double year = equinox[0] ? ta_strtod(equinox + strspn(equinox, "JB"), NULL) : 2000;
    return ta_same_word(system, "ICRS") ? TA_FRAME_ICRS
           : year == 2000               ? TA_FRAME_J2000
           : year == 1950               ? TA_FRAME_B1950
                                        : TA_FRAME_OTHER;
}

static void read_provenance(ta_vis_reader *reader, uvfits *fits)
{
    char date[FLEN_VALUE] = "";
    read_key(fits, TSTRING, "TELESCOP", 0, reader->telescope);
    read_key(fits, TSTRING, "SPECSYS", 0, fits->spectral_frame);
    read_key(fits, TSTRING, "DATE-OBS", 0, date);
    struct tm day = {0};
    double seconds = 0;
    if (fits_str2time(date, &day.tm_year, &day.tm_mon, &day.tm_mday, &day.tm_hour, &day.tm_min, &seconds,
                      &(int){0}) == 0) {
        day.tm_year -= 1900;
        day.tm_mon -= 1;
        fits->header_mjd = TA_UNIX_EPOCH_MJD + ((double)timegm(&day) + seconds) / 86400;
    }
}

/* The number of rows, or 0 if there is no such table. */
static long open_table(uvfits *fits, const char *name)
{
    long rows = 0;
    if (fits->status == 0 && fits_movnam_hdu(fits->file, BINARY_TBL, (char *)name, 0, &(int){0}) == 0)
        fits_get_num_rows(fits->file, &rows, &fits->status);
    return rows;
}

/* Element `at` of a cell. Without `otherwise` the column is required. */
static double table_number(uvfits *fits, const char *name, long row, long at, const double *otherwise)
{
    int column = 0, type = 0, missing = 0;
    long repeat = 0;
    double value = 0;
    fits_get_colnum(fits->file, CASEINSEN, (char *)name, &column, otherwise ? &missing : &fits->status);
    if (!missing)
        fits_get_coltype(fits->file, column, &type, &repeat, NULL, &fits->status);
    if (at >= repeat && otherwise)
        return *otherwise;
    if (fits->status == 0 && (at >= repeat || type < TBYTE || type > TDOUBLE))
        fits->status = BAD_ELEM_NUM;
    fits_read_col_dbl(fits->file, column, row + 1, at + 1, 1, 0, &value, NULL, &fits->status);
    return value;
}

/* -1, which no table has, for what is not a number of that kind. */
static int as_id(double value)
{
    return value >= 0 && value < 1e9 ? (int)(value + 0.5) : -1;
}

static void read_source_name(uvfits *fits, long row, ta_sky_field *field)
{
    int column = 0, type = 0;
    long repeat = 0;
    fits_get_colnum(fits->file, CASEINSEN, "SOURCE", &column, &fits->status);
    fits_get_coltype(fits->file, column, &type, &repeat, NULL, &fits->status);
    if (type == TSTRING && repeat < (long)sizeof field->name)
        fits_read_col_str(fits->file, column, row + 1, 1, 1, "", &(char *){field->name}, NULL, &fits->status);
}

static ta_status read_fields(ta_vis_reader *reader, uvfits *fits, ta_error *err)
{
    const fits_axis *ra = &fits->axes[RA], *dec = &fits->axes[DEC];
    ta_sky_field only = {.ra = (ra->found ? ra->value : number_key(fits, "OBSRA", 0, NAN)) * (M_PI / 180),
                         .dec = (dec->found ? dec->value : number_key(fits, "OBSDEC", 0, NAN)) * (M_PI / 180),
                         .frame = read_frame(fits)};
    read_key(fits, TSTRING, "OBJECT", 0, only.name);
    const long sources = fits->has[SOURCE] ? open_table(fits, "AIPS SU") : 0;
    if (sources > TA_MAX_FIELDS)
        return TA_FAIL(err, TA_ERR_LIMIT, "it has %ld sources, and the limit is %d", sources, TA_MAX_FIELDS);
    reader->field_count = (int)TA_MAX_OF(sources, 1);
    if (!(reader->fields = TA_ARENA_NEW(&reader->arena, ta_file_field, reader->field_count, err)))
        return TA_ERR_MEMORY;
    reader->fields[0] = (ta_file_field){1, only};
    for (long row = 0; row < sources && fits->status == 0; row++) {
        reader->fields[row] =
            (ta_file_field){as_id(table_number(fits, "ID. NO.", row, 0, NULL)),
                            {.ra = table_number(fits, "RAEPO", row, 0, NULL) * (M_PI / 180),
                             .dec = table_number(fits, "DECEPO", row, 0, NULL) * (M_PI / 180),
                             .frame = only.frame}};
        read_source_name(fits, row, &reader->fields[row].field);
        /* The second bound keeps the time short, whatever a header claims. */
        for (long part = 0; part < fits->axes[IF].length && part < TA_MAX_FIELDS / sources; part++)
            if (table_number(fits, "FREQOFF", row, part, &(double){0}) != 0)
                return TA_FAIL(
                    err, TA_ERR_UNSUPPORTED,
                    "its sources have frequency offsets of their own: split them into files first");
    }
    return check(fits, "its table of sources", err);
}

static ta_status read_bands(ta_vis_reader *reader, uvfits *fits, off_t bytes, ta_error *err)
{
    const fits_axis *freq = &fits->axes[FREQ], *stokes = &fits->axes[STOKES];
    const long setups = open_table(fits, "AIPS FQ"), ifs = fits->axes[IF].length;
    if (setups <= 0 && bytes % FITS_BLOCK != 0)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is truncated, in the tables after its visibilities");
    if (setups <= 0 && ifs > 1)
        return TA_FAIL(err, TA_ERR_FORMAT,
                       "it has %ld IFs, and no AIPS FQ table of their frequencies: is it "
                       "truncated?",
                       ifs);
    if (setups > TA_MAX_FIELDS / ifs || setups > MAX_GROUP / fits->group ||
        freq->length > TA_MAX_WINDOW_CHANNELS)
        return TA_FAIL(err, TA_ERR_LIMIT, "it has too many IFs or channels: %ld setups of %ld x %ld", setups,
                       ifs, freq->length);
    reader->band_count = (int)(TA_MAX_OF(setups, 1) * ifs);
    reader->bands = TA_ARENA_NEW(&reader->arena, ta_file_band, reader->band_count, err);
    double *frequencies = TA_ARENA_NEW(&reader->arena, double, reader->band_count * freq->length, err);
    if (!frequencies)
        return TA_ERR_MEMORY;
    fits->has[FREQSEL] &= setups > 1;
    for (int i = 0; i < reader->band_count && fits->status == 0; i++, frequencies += freq->length) {
        const long row = i / ifs, part = i % ifs;
        double offset = 0, step = freq->step;
        if (setups > 0) {
            /* The header's step is that of the first IF, and the others' are in proportion. */
            const double first = table_number(fits, "CH WIDTH", 0, 0, &step);
            step *= first != 0 ? table_number(fits, "CH WIDTH", row, part, &first) / first : 1;
            offset = table_number(fits, "IF FREQ", row, part, NULL);
        }
        for (int channel = 0; channel < freq->length; channel++)
            frequencies[channel] = freq->value + (channel + 1 - freq->pixel) * step + offset;
        ta_file_band *band = &reader->bands[i];
        *band = (ta_file_band){setups > 1 ? as_id(table_number(fits, "FRQSEL", row, 0, NULL)) : 1, (int)part,
                               .window = {(int)freq->length, frequencies, fabs(step)},
                               .product_count = (int)stokes->length};
        /* AIPS writes none, and keeps the frequencies that the telescope saw. */
        ta_format(band->spectral_frame, sizeof band->spectral_frame, "%s",
                  *fits->spectral_frame ? fits->spectral_frame : "TOPOCENT");
        for (int k = 0; k < band->product_count; k++)
            band->products[k] = as_id(stokes->value + (k + 1 - stokes->pixel) * stokes->step + 100) - 100;
    }
    return check(fits, "its table of frequencies is damaged or truncated", err);
}

/* A parameter that comes twice is a sum, for more digits. */
static void read_parameters(uvfits *fits, uint64_t row, double values[OTHER + 1])
{
    double stored[MAX_PARAMETERS];
    memset(values, 0, (OTHER + 1) * sizeof *values);
    if (fits_read_grppar_dbl(fits->file, (long)row + 1, 1, fits->parameter_count, stored, &fits->status) == 0)
        for (int i = 0; i < fits->parameter_count; i++)
            values[fits->meanings[i]] += stored[i] * fits->scales[i] + fits->zeros[i];
}

static ta_status identify(ta_vis_reader *reader, uint64_t first, size_t count, int (*ids)[2], ta_error *err)
{
    uvfits *fits = reader->state;
    for (size_t i = 0; i < count; i++) {
        double values[OTHER + 1] = {0};
        if (fits->has[SOURCE] || fits->has[FREQSEL])
            read_parameters(fits, first + i, values);
        ids[i][0] = fits->has[SOURCE] ? as_id(values[SOURCE]) : 1;
        ids[i][1] = fits->has[FREQSEL] ? as_id(values[FREQSEL]) : 1;
    }
    return check(fits, "its visibilities", err);
}

static bool is_autocorrelation(const uvfits *fits, const double *values)
{
    if (fits->has[ANTENNA1] && fits->has[ANTENNA2])
        return values[ANTENNA1] == values[ANTENNA2];
    /* Its fraction is the subarray. */
    const int code = as_id(floor(values[BASELINE]));
    return code > 65535 ? (code - 65536) / 2048 == code % 2048 : code > 0 && code / 256 == code % 256;
}

static ta_status read_rows(ta_vis_reader *reader, const ta_row_request *request, ta_error *err)
{
    uvfits *fits = reader->state;
    const fits_axis *axes = fits->axes;
    const long next = axes[COMPLEX].stride;
    ta_vis_sample *sample = request->samples;
    for (size_t i = 0; i < request->count && fits->status == 0; i++) {
        double values[OTHER + 1];
        read_parameters(fits, request->rows[i], values);
        for (size_t k = 0; k < 3; k++)
            request->uvw[3 * i + k] = values[UU + k] * TA_LIGHT_SPEED;
        if (request->start_mjd)
            ta_keep_earlier(request->start_mjd, values[DATE] + values[DATE_REST] - 2400000.5);
        request->is_auto[i] = is_autocorrelation(fits, values);
        fits_read_img_flt(fits->file, (long)request->rows[i] + 1, 1 + request->band->part * axes[IF].stride,
                          fits->span, 0, fits->numbers, NULL, &fits->status);
        for (long channel = 0; channel < axes[FREQ].length; channel++)
            for (int hand = 0; hand < 2; hand++) {
                const float *at =
                    fits->numbers + channel * axes[FREQ].stride + request->hands[hand] * axes[STOKES].stride;
                *sample++ = (ta_vis_sample){at[0], at[next], axes[COMPLEX].length > 2 ? at[2 * next] : 1};
            }
    }
    if (request->start_mjd && *request->start_mjd == 0)
        ta_keep_earlier(request->start_mjd, fits->header_mjd);
    return check(fits, "its visibilities", err);
}

static void close_file(void *state)
{
    fits_close_file(((uvfits *)state)->file, &(int){0});
}

/* cfitsio would unpack a compressed file whole, in memory. */
static bool starts_as_fits(const char *path)
{
    char start[7] = "";
    FILE *stream = fopen(path, "rbe");
    const bool differs = stream && (fread(start, 1, 6, stream) != 6 || strcmp(start, "SIMPLE") != 0);
    if (stream)
        fclose(stream);
    return !differs;
}

ta_status ta_uvfits_open(ta_vis_reader *reader, const char *path, ta_error *err)
{
    uvfits *fits = TA_ARENA_NEW(&reader->arena, uvfits, 1, err);
    if (!fits)
        return TA_ERR_MEMORY;
    if (!starts_as_fits(path))
        return TA_FAIL(err, TA_ERR_FORMAT,
                       "neither UVFITS nor a Measurement Set's folder; if it is an archive, unpack it");
    TA_TRY(ta_add_context(err, ta_fits_open(path, &fits->file, err), "its header is damaged or truncated"));
    *reader = (ta_vis_reader){reader->arena, .identify = identify, .read = read_rows, .close = close_file,
                              .state = fits};

    long lengths[MAX_AXES] = {0};
    int bits = 0, count = 0, has_groups = false;
    fits_get_img_param(fits->file, MAX_AXES, &bits, &count, lengths, &fits->status);
    read_key(fits, TLOGICAL, "GROUPS", 0, &has_groups);
    TA_TRY(check(fits, "its header", err));
    if (!has_groups || count < 4 || count > MAX_AXES || lengths[0] != 0)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                       "a FITS file without the random groups of UVFITS: an image, or FITS-IDI?");
    TA_TRY(read_parameter_names(fits, err));
    TA_TRY(read_axes(fits, count, lengths, err));

    struct stat status = {0};
    LONGLONG start = 0;
    stat(path, &status);
    fits_get_hduaddrll(fits->file, NULL, &start, NULL, &fits->status);
    const double groups = number_key(fits, "GCOUNT", 0, 0);
    const double present = floor((double)(status.st_size - start) * 8 / abs(bits) /
                                 (double)(fits->group + fits->parameter_count));
    if (groups > present)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is truncated: it has %.0f of its %.0f rows", present, groups);
    if (!(groups >= 1))
        return TA_FAIL(err, TA_ERR_NODATA, "it has no rows");
    reader->rows = (uint64_t)groups;
    if (!(fits->numbers = TA_ARENA_NEW(&reader->arena, float, fits->span, err)))
        return TA_ERR_MEMORY;
    read_provenance(reader, fits);
    TA_TRY(read_fields(reader, fits, err));
    TA_TRY(read_bands(reader, fits, status.st_size, err));
    if (open_table(fits, "AIPS FG") > 0 || open_table(fits, "AIPS CL") > 0 || open_table(fits, "AIPS SN") > 0)
        reader->warning = "its AIPS tables of flags or calibration (FG, CL, SN) are not applied; "
                          "SPLIT applies them";
    fits_movabs_hdu(fits->file, 1, NULL, &fits->status);
    return check(fits, "its header", err);
}

/* The UVFITS file of a correlation, as in AIPS Memo 117: a random group for each integration and baseline. */
#include <math.h>

#include "base/text.h"
#include "radio/vlbi/job.h"

enum { UU, VV, WW, DATE, DATE_REST, BASELINE, INTTIM, PARAMETERS };
#define DEGREES (180 / M_PI)

static void write_integer(ta_fits_output *fits, const char *keyword, LONGLONG value)
{
    fits_update_key_lng(fits->file, keyword, value, NULL, &fits->status);
}

static ta_name numbered(const char *stem, int number)
{
    ta_name keyword;
    ta_format(keyword.text, sizeof keyword.text, "%s%d", stem, number);
    return keyword;
}

static int baselines_of(const ta_vlbi_job *job)
{
    return job->product_count - job->station_count;
}

/* Of the first day, in seconds from the job's origin. */
static int64_t midnight_of(const ta_vlbi_job *job)
{
    const int64_t start = job->epoch.second + (int64_t)floor((double)job->first_sample / job->sample_rate);
    return start - start % TA_DAY - job->epoch.second;
}

static void write_day(ta_fits_output *fits, const ta_vlbi_job *job, const char *keyword)
{
    ta_name day = ta_instant_text((ta_instant){job->epoch.second + midnight_of(job), 0});
    day.text[strlen("2024-01-01")] = '\0';
    ta_fits_write_text(fits, keyword, day.text, NULL);
}

void ta_begin_groups(ta_fits_output *fits, const ta_vlbi_job *job)
{
    const ta_geometry *geometry = &job->geometry;
    const struct {
        const char *name;
        LONGLONG length;
        double value, step;
    } axes[] = {{"COMPLEX", 3, 1, 1},
                {"STOKES", 1, 1, 1},
                {"FREQ", job->options.channels, ta_first_frequency(job, 0), ta_channel_width(job)},
                {"IF", job->options.band_count, 1, 1},
                {"RA", 1, fmod(geometry->ra * DEGREES + 360, 360), 1},
                {"DEC", 1, geometry->dec * DEGREES, 1}};
    LONGLONG lengths[1 + TA_COUNT_OF(axes)] = {0};
    for (size_t i = 0; i < TA_COUNT_OF(axes); i++)
        lengths[i + 1] = axes[i].length;
    /* Integrations without data are left out, so the count is put right at the end. */
    const LONGLONG most = ((job->blocks - 1) / job->integration_blocks + 1) * baselines_of(job);
    fits_write_grphdrll(fits->file, true, FLOAT_IMG, TA_COUNT_OF(lengths), lengths, PARAMETERS, most, true,
                        &fits->status);
    for (int i = 0; i < (int)TA_COUNT_OF(axes); i++) {
        ta_fits_write_text(fits, numbered("CTYPE", i + 2).text, axes[i].name, NULL);
        ta_write_number(fits, numbered("CRVAL", i + 2).text, axes[i].value, NULL);
        ta_write_number(fits, numbered("CDELT", i + 2).text, axes[i].step, NULL);
        ta_write_number(fits, numbered("CRPIX", i + 2).text, 1, NULL);
    }
    static const char *const names[PARAMETERS] = {"UU", "VV", "WW", "DATE", "DATE", "BASELINE", "INTTIM"};
    const double first_day = TA_UNIX_JULIAN_DATE + (double)(job->epoch.second + midnight_of(job)) / TA_DAY;
    for (int i = 0; i < PARAMETERS; i++) {
        ta_fits_write_text(fits, numbered("PTYPE", i + 1).text, names[i], NULL);
        ta_write_number(fits, numbered("PSCAL", i + 1).text, 1, NULL);
        ta_write_number(fits, numbered("PZERO", i + 1).text, i == DATE ? first_day : 0, NULL);
    }
    fits_write_key_longwarn(fits->file, &fits->status);
    ta_fits_write_text(fits, "OBJECT", geometry->source ? geometry->source : "SOURCE", NULL);
    ta_fits_write_text(fits, "TELESCOP", "VLBI", NULL);
    ta_fits_write_text(fits, "INSTRUME", "VLBI", NULL);
    write_day(fits, job, "DATE-OBS");
    ta_fits_write_text(fits, "BUNIT", "UNCALIB", "correlation coefficients");
    ta_fits_write_text(fits, "RADESYS", "icrs", NULL); /* pyuvdata refuses capitals */
    ta_write_number(fits, "EPOCH", 2000, NULL);
    ta_fits_write_text(fits, "SPECSYS", "GEOCENTR", NULL);
    ta_write_origin(fits, job);
}

/* Each channel's real part, imaginary part, and weight: 1 over the variance of a part. */
static void write_spectrum(ta_groups *groups, const ta_vlbi_job *job, const double *sums, int band, int a,
                           int b)
{
    const int channels = job->options.channels, edge = ta_edge_channel(job, band);
    float *numbers = groups->numbers;
    const double blocks = ta_read_product(job, sums, band, a, b, numbers);
    const float weight = (float)(2 * blocks * ta_sampling_loss(job, a, b));
    for (size_t k = (size_t)channels; k-- > 0;) {
        numbers[3 * k + 2] = (int)k == edge ? 0 : weight;
        numbers[3 * k + 1] = numbers[2 * k + 1];
        numbers[3 * k] = numbers[2 * k];
    }
    fits_write_img_flt(groups->fits.file, groups->count, 1 + 3LL * channels * band, 3LL * channels, numbers,
                       &groups->fits.status);
}

ta_status ta_write_groups(ta_groups *groups, const ta_vlbi_job *job, int64_t integration, const double *sums,
                          ta_error *err)
{
    double duration, uvw[TA_MAX_STATIONS][3];
    const double time = ta_integration_middle(job, integration, &duration);
    const double days = (time - (double)midnight_of(job)) / TA_DAY;
    ta_sky_view view;
    TA_TRY(ta_view_sky(&job->geometry, (ta_instant){job->epoch.second, time}, &view, err));
    for (int i = 0; i < job->station_count; i++)
        ta_project_station(&view, job->stations[i].position, uvw[i]);
    for (int a = 0; a < job->station_count; a++) {
        for (int b = a + 1; b < job->station_count; b++) {
            float parameters[PARAMETERS] = {[DATE] = (float)days,
                                            [DATE_REST] = (float)(days - (float)days),
                                            [BASELINE] = (float)(256 * (a + 1) + b + 1),
                                            [INTTIM] = (float)duration};
            for (int i = UU; i <= WW; i++)
                parameters[i] = (float)((uvw[a][i] - uvw[b][i]) / TA_VLBI_LIGHT_SPEED);
            fits_write_grppar_flt(groups->fits.file, ++groups->count, 1, PARAMETERS, parameters,
                                  &groups->fits.status);
            for (int band = 0; band < job->options.band_count; band++)
                write_spectrum(groups, job, sums, band, a, b);
        }
    }
    return ta_fits_check(&groups->fits, err);
}

static void write_frequencies(ta_fits_output *fits, const ta_vlbi_job *job)
{
    ta_name forms[3];
    for (int i = 0; i < 3; i++)
        ta_format(forms[i].text, sizeof forms[i].text, "%d%c", job->options.band_count, "DEJ"[i]);
    fits_create_tbl(fits->file, BINARY_TBL, 1, 5,
                    (char *[]){"FRQSEL", "IF FREQ", "CH WIDTH", "TOTAL BANDWIDTH", "SIDEBAND"},
                    (char *[]){"1J", forms[0].text, forms[1].text, forms[1].text, forms[2].text},
                    (char *[]){"", "Hz", "Hz", "Hz", ""}, "AIPS FQ", &fits->status);
    write_integer(fits, "EXTVER", 1);
    write_integer(fits, "NO_IF", job->options.band_count);
    fits_write_col_int(fits->file, 1, 1, 1, 1, &(int){1}, &fits->status);
    for (int band = 0; band < job->options.band_count; band++) {
        double cells[] = {ta_first_frequency(job, band) - ta_first_frequency(job, 0), ta_channel_width(job),
                          ta_channel_width(job) * job->options.channels, 1};
        for (int i = 0; i < (int)TA_COUNT_OF(cells); i++)
            fits_write_col_dbl(fits->file, i + 2, 1, band + 1, 1, &cells[i], &fits->status);
    }
}

/* A recording doesn't tell its mount or feeds, so those columns have the usual values. */
static void write_antennas(ta_fits_output *fits, const ta_vlbi_job *job, const ta_sky_view *midnight)
{
    bool has_long_name = false;
    for (int i = 0; i < job->station_count; i++)
        has_long_name |= strlen(job->stations[i].name) > 8;
    fits_create_tbl(fits->file, BINARY_TBL, job->station_count, 12,
                    (char *[]){"ANNAME", "STABXYZ", "ORBPARM", "NOSTA", "MNTSTA", "STAXOF", "POLTYA", "POLAA",
                               "POLCALA", "POLTYB", "POLAB", "POLCALB"},
                    (char *[]){has_long_name ? "16A" : "8A", "3D", "0D", "1J", "1J", "1E", "1A", "1E", "0E",
                               "1A", "1E", "0E"},
                    (char *[]){"", "m", "", "", "", "m", "", "deg", "", "", "deg", ""}, "AIPS AN",
                    &fits->status);
    const struct {
        const char *keyword;
        double value;
    } numbers[] = {{"ARRAYX", 0},
                   {"ARRAYY", 0},
                   {"ARRAYZ", 0},
                   {"GSTIA0", midnight->sidereal_time * DEGREES},
                   {"DEGPDY", 360 * TA_EARTH_TURNS},
                   {"FREQ", ta_first_frequency(job, 0)},
                   {"POLARX", job->geometry.pole[0] * DEGREES * 3600},
                   {"POLARY", job->geometry.pole[1] * DEGREES * 3600},
                   {"UT1UTC", job->geometry.ut1_utc},
                   {"IATUTC", midnight->tai_utc},
                   {"DATUTC", 0}};
    write_integer(fits, "EXTVER", 1);
    for (size_t i = 0; i < TA_COUNT_OF(numbers); i++)
        ta_write_number(fits, numbers[i].keyword, numbers[i].value, NULL);
    write_day(fits, job, "RDATE");
    static const char *const texts[][2] = {
        {"TIMSYS", "UTC"}, {"ARRNAM", "VLBI"}, {"XYZHAND", "RIGHT"}, {"FRAME", "ITRF"}, {"POLTYPE", "VLBI"}};
    for (size_t i = 0; i < TA_COUNT_OF(texts); i++)
        ta_fits_write_text(fits, texts[i][0], texts[i][1], NULL);
    write_integer(fits, "NUMORB", 0);
    write_integer(fits, "NOPCAL", 0);
    write_integer(fits, "NO_IF", job->options.band_count);
    write_integer(fits, "FREQID", 1);
    for (int row = 1; row <= job->station_count; row++) {
        const ta_job_station *station = &job->stations[row - 1];
        fits_write_col_str(fits->file, 1, row, 1, 1, &(char *){(char *)station->name}, &fits->status);
        fits_write_col_dbl(fits->file, 2, row, 1, 3, (double *)station->position, &fits->status);
        fits_write_col_int(fits->file, 4, row, 1, 1, &row, &fits->status);
        fits_write_col_str(fits->file, 7, row, 1, 1, &(char *){"R"}, &fits->status);
        fits_write_col_str(fits->file, 10, row, 1, 1, &(char *){"L"}, &fits->status);
    }
}

ta_status ta_end_groups(ta_groups *groups, const ta_vlbi_job *job, ta_error *err)
{
    ta_sky_view midnight;
    TA_TRY(
        ta_view_sky(&job->geometry, (ta_instant){job->epoch.second + midnight_of(job), 0}, &midnight, err));
    write_integer(&groups->fits, "GCOUNT", groups->count);
    fits_set_hdustruc(groups->fits.file, &groups->fits.status);
    write_frequencies(&groups->fits, job);
    write_antennas(&groups->fits, job, &midnight);
    return ta_fits_check(&groups->fits, err);
}

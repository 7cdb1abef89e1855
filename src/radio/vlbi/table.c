/* The FITS file of a correlation. docs/correlator.md describes it. */
#include <math.h>

#include "base/text.h"
#include "radio/vlbi/job.h"

void ta_write_number(ta_fits_output *fits, const char *keyword, double value, const char *comment)
{
    fits_write_key_dbl(fits->file, keyword, value, -17, comment, &fits->status);
}

static void write_cells(ta_fits_output *fits, int type, int column, LONGLONG row, int count,
                        const void *cells)
{
    fits_write_col(fits->file, type, column, row, 1, count, (void *)cells, &fits->status);
}

/* Padded with zeros. cfitsio would pad with spaces, which astropy's tables keep as part of the name. */
static void write_name(ta_fits_output *fits, int column, LONGLONG row, const char *name)
{
    char padded[TA_MAX_STATION_NAME + 1] = "";
    ta_format(padded, sizeof padded, "%s", name);
    write_cells(fits, TBYTE, column, row, TA_MAX_STATION_NAME, padded);
}

double ta_channel_width(const ta_vlbi_job *job)
{
    return job->sample_rate / job->block_samples;
}

void ta_write_models(ta_fits_output *fits, const ta_vlbi_job *job)
{
    ta_short_text terms;
    ta_format(terms.text, sizeof terms.text, "%dD", TA_MAX_DELAY_TERMS);
    fits_create_tbl(fits->file, BINARY_TBL, 0, 3, (char *[]){"STATION", "START", "DELAY"},
                    (char *[]){"16A", "1D", terms.text}, (char *[]){"", "s", ""}, "MODEL", &fits->status);
    LONGLONG row = 1;
    for (const ta_job_station *station = job->stations; station < job->stations + job->station_count;
         station++) {
        for (int i = 0; i < station->model_count; i++, row++) {
            write_name(fits, 1, row, station->name);
            write_cells(fits, TDOUBLE, 2, row, 1, &(double){station->model[i].start - job->epoch.offset});
            write_cells(fits, TDOUBLE, 3, row, TA_MAX_DELAY_TERMS, station->model[i].terms);
        }
    }
}

void ta_write_origin(ta_fits_output *fits, const ta_vlbi_job *job)
{
    ta_short_text text;
    ta_format(text.text, sizeof text.text, "libtilealg-radio %s", ta_version());
    ta_fits_write_text(fits, "ORIGIN", text.text, NULL);
    if (job->options.command)
        ta_fits_write_text(fits, "COMMAND", job->options.command, NULL);
}

void ta_begin_table(ta_fits_output *fits, const ta_vlbi_job *job)
{
    ta_short_text text;
    fits_create_img(fits->file, BYTE_IMG, 0, NULL, &fits->status);
    ta_write_origin(fits, job);

    ta_format(text.text, sizeof text.text, "%dC", job->options.channels);
    fits_create_tbl(
        fits->file, BINARY_TBL, 0, 8,
        (char *[]){"TIME", "STATION1", "STATION2", "BAND", "FREQUENCY", "EDGE", "WEIGHT", "SPECTRUM"},
        (char *[]){"1D", "16A", "16A", "1J", "1D", "1J", "1E", text.text},
        (char *[]){"s", "", "", "", "Hz", "", "", ""}, "VISIBILITIES", &fits->status);
    if (job->dated)
        ta_fits_write_text(fits, "DATEREF", ta_instant_text(job->epoch).text, "UTC at TIME = 0");
    ta_write_number(fits, "INTTIME", (double)job->integration_blocks / ta_channel_width(job),
                    "[s] a whole integration");
    ta_write_number(fits, "CHAN_BW", ta_channel_width(job), "[Hz] from one channel to the next");
    ta_write_number(fits, "SAMPRATE", job->sample_rate, "[Hz] in each sub-band");
    fits_write_key_lng(fits->file, "NSTATION", job->station_count, "stations", &fits->status);
    fits_write_key_lng(fits->file, "NBAND", job->options.band_count, "sub-bands", &fits->status);
}

/* What is left of a weak correlation after sampling with the best thresholds, at both stations. */
static double efficiency(const ta_job_station *station)
{
    const int bits = station->recording->info.bits;
    return bits == 1 ? M_2_PI : bits == 2 ? 0.8825 : bits == 4 ? 0.9885 : 1;
}

double ta_sampling_loss(const ta_vlbi_job *job, int a, int b)
{
    return a == b ? 1 : efficiency(&job->stations[a]) * efficiency(&job->stations[b]);
}

static const double *sum_of(const ta_vlbi_job *job, const double *sums, int band, int a, int b)
{
    const int product = a * job->station_count - a * (a + 1) / 2 + b;
    return sums + ((size_t)band * (size_t)job->product_count + (size_t)product) * ta_product_size(job);
}

/* A station's mean power in a channel, or 0. */
static double power_of(const ta_vlbi_job *job, const double *sums, int band, int station)
{
    const int channels = job->options.channels;
    const double *sum = sum_of(job, sums, band, station, station), weight = sum[2 * (size_t)channels];
    double total = 0;
    for (int k = 0; k < channels; k++)
        total += sum[k];
    return weight > 0 ? total / channels / weight : 0;
}

/* A lower sideband is mirrored and conjugated, so that channels ascend on the sky. */
static double normalise(const ta_vlbi_job *job, const double *sum, int band, double powers, float *row)
{
    const size_t channels = (size_t)job->options.channels;
    const bool lower_sideband = job->options.bands[band].lower_sideband;
    const double weight = sum[2 * channels], divisor = weight * sqrt(powers);
    const double scale = divisor > 0 ? 1 / divisor : 0;
    for (size_t k = 0; k < channels; k++) {
        const size_t to = lower_sideband ? channels - 1 - k : k;
        row[2 * to] = (float)(sum[k] * scale);
        row[2 * to + 1] = (float)(sum[channels + k] * (lower_sideband ? -scale : scale));
    }
    return weight;
}

double ta_read_product(const ta_vlbi_job *job, const double *sums, int band, int a, int b, float *row)
{
    return normalise(
        job, sum_of(job, sums, band, a, b), band,
        power_of(job, sums, band, a) * power_of(job, sums, band, b) * ta_sampling_loss(job, a, b), row);
}

double ta_first_frequency(const ta_vlbi_job *job, int band)
{
    const ta_sub_band *sky = &job->options.bands[band];
    const int lowest = sky->lower_sideband ? 1 - job->options.channels - job->first_bin : job->first_bin;
    return sky->sky_frequency + lowest * ta_channel_width(job);
}

/* The lowest bin is centred on the band's end, unless an odd number of them lie around 0. */
int ta_edge_channel(const ta_vlbi_job *job, int band)
{
    const int channels = job->options.channels;
    const bool has_edge = job->first_bin == 0 || channels % 2 == 0;
    return !has_edge ? -1 : job->options.bands[band].lower_sideband ? channels - 1 : 0;
}

double ta_integration_middle(const ta_vlbi_job *job, int64_t integration, double *duration)
{
    const int64_t first = integration * job->integration_blocks;
    const double blocks = (double)TA_MIN_OF(job->integration_blocks, job->blocks - first);
    *duration = blocks / ta_channel_width(job);
    return ((double)job->first_sample + ((double)first + blocks / 2) * job->block_samples) / job->sample_rate;
}

void ta_write_integration(ta_fits_output *fits, const ta_vlbi_job *job, int64_t integration,
                          const double *sums, LONGLONG *rows, float *row)
{
    const double time = ta_integration_middle(job, integration, &(double){0}) - job->epoch.offset;
    for (int band = 0; band < job->options.band_count; band++) {
        double powers[TA_MAX_STATIONS];
        for (int i = 0; i < job->station_count; i++)
            powers[i] = power_of(job, sums, band, i);
        for (int a = 0; a < job->station_count; a++) {
            for (int b = a; b < job->station_count; b++) {
                const double weight = normalise(job, sum_of(job, sums, band, a, b), band,
                                                powers[a] * powers[b] * ta_sampling_loss(job, a, b), row);
                write_cells(fits, TDOUBLE, 1, ++*rows, 1, &time);
                write_name(fits, 2, *rows, job->stations[a].name);
                write_name(fits, 3, *rows, job->stations[b].name);
                write_cells(fits, TINT, 4, *rows, 1, &(int){band + 1});
                write_cells(fits, TDOUBLE, 5, *rows, 1, &(double){ta_first_frequency(job, band)});
                write_cells(fits, TINT, 6, *rows, 1, &(int){ta_edge_channel(job, band)});
                write_cells(fits, TDOUBLE, 7, *rows, 1, &(double){weight / (double)job->integration_blocks});
                write_cells(fits, TCOMPLEX, 8, *rows, job->options.channels, row);
            }
        }
    }
}

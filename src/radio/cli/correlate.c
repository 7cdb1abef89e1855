/* tilealg-radio correlate */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cmdkit/file.h"
#include "cmdkit/options.h"
#include "cmdkit/table.h"
#include "cmdkit/text.h"
#include "radio/cli/geometry.h"

enum { DELAYS, EPOCH, BANDS, ONE_SIDED, CHANNELS, INTEGRATION, SKIP, DURATION, UVFITS };
static const kit_option options[] = {
    [DELAYS] =
        {"delays", "FILE.csv",
         "Polynomials for spans of time, in the columns station, start, stop (optional), c0, c1 and so on. "
         "Each counts from its start: a UTC time, or seconds from the epoch.",
         .recorded = true},
    [EPOCH] = {"epoch", "TIME",
               "The UTC time from which --delay and the output count. Default: the latest of the recordings' "
               "starts.",
               .recorded = true},
    [BANDS] = {"bands", "[NAME=]N,...",
               "The sub-bands to take, from 1, as `info` numbers them. Default: all.", .repeats = true,
               .recorded = true},
    [ONE_SIDED] = {"one-sided", NULL,
                   "Complex samples span 0 to the sample rate. Default: half of it on each side of 0.",
                   .recorded = true},
    [CHANNELS] = {"channels", "N", "Channels in each sub-band. Default: 128.", .recorded = true},
    [INTEGRATION] = {"integration", "SECONDS", "The time for each spectrum. Default: 1.", .recorded = true},
    [SKIP] = {"skip", "SECONDS", "Leave out so much from where the recordings first overlap.",
              .recorded = true},
    [DURATION] = {"duration", "SECONDS", "Correlate only so much.", .recorded = true},
    [UVFITS] = {"uvfits", "FILE",
                .help = "Also write UVFITS, for imaging. It needs --positions and --source."},
    {0},
};
static const kit_group own_options = {"Correlating", options};

/* The table of delays */

typedef struct {
    const kit_table *table;
    int station, start, stop, terms[TA_MAX_DELAY_TERMS];
} delay_table;

static bool holds_only_words(const kit_table *table, int column)
{
    for (int row = 0; row < table->row_count; row++) {
        const char *cell = kit_cell(table, row, column);
        if (*cell && !isalpha((unsigned char)*cell))
            return false;
    }
    return true;
}

/* A column of numbers or times that was passed over might be part of the model. */
static bool has_unknown_figures(const delay_table *columns)
{
    for (int column = 0; column < columns->table->header.count; column++) {
        bool is_known = column == columns->station || column == columns->start || column == columns->stop;
        for (int i = 0; i < TA_MAX_DELAY_TERMS; i++)
            is_known |= column == columns->terms[i];
        if (!is_known && !holds_only_words(columns->table, column))
            return true;
    }
    return false;
}

static delay_table read_table(kit_job *job, const char *path)
{
    const kit_table *table = kit_read_table(job, path, (const char *[]){"station", "start", "c0", NULL});
    if (!table)
        return (delay_table){0};
    delay_table found = {table, kit_find_column(job, table, "station"), kit_find_column(job, table, "start"),
                         .stop = kit_find_column(job, table, "stop")};
    for (int i = 0; i < TA_MAX_DELAY_TERMS; i++)
        found.terms[i] = kit_find_column(job, table, kit_format(job, "c%d", i));
    if (found.station < 0 || found.start < 0 || found.terms[0] < 0 || has_unknown_figures(&found))
        kit_fail(job,
                 "%s must have the columns station, start and c0, and may have stop, c1 to c%d and columns "
                 "of words; it has %s",
                 path, TA_MAX_DELAY_TERMS - 1,
                 kit_join_all(job, table->header.cells, table->header.count, ", "));
    return found;
}

static ta_instant cell_instant(kit_job *job, const kit_table *table, int row, int column)
{
    ta_instant instant = {0};
    const char *cell = kit_cell(table, row, column);
    if (radio_parse_instant(cell, &instant))
        return instant;
    if (strpbrk(cell, ":/") || isnan(instant.offset = kit_cell_number(job, table, row, column)))
        kit_refuse_cell(job, table, row, column,
                        "is neither a time such as 2024-01-31T12:00:00 nor seconds from the epoch");
    return instant;
}

static double seconds_between(ta_instant from, ta_instant to)
{
    return (double)(to.second - from.second) + (to.offset - from.offset);
}

static ta_delay read_row(kit_job *job, const delay_table *columns, int row)
{
    const kit_table *table = columns->table;
    ta_delay delay = {.start = cell_instant(job, table, row, columns->start)};
    if (*kit_cell(table, row, columns->stop)) {
        const ta_instant stop = cell_instant(job, table, row, columns->stop);
        delay.duration = seconds_between(delay.start, stop);
        if (!(delay.duration > 0) || !stop.second != !delay.start.second)
            kit_refuse_cell(job, table, row, columns->stop,
                            "must be later than the start, and written in the same way");
    }
    for (int i = 0; i < TA_MAX_DELAY_TERMS; i++)
        if ((i == 0 || *kit_cell(table, row, columns->terms[i])) &&
            isnan(delay.terms[i] = kit_cell_number(job, table, row, columns->terms[i])))
            kit_refuse_cell(job, table, row, columns->terms[i], "is not a number");
    return delay;
}

static int compare_starts(const void *a, const void *b)
{
    const double gap = seconds_between(((const ta_delay *)b)->start, ((const ta_delay *)a)->start);
    return (gap > 0) - (gap < 0);
}

static void read_model(kit_job *job, const delay_table *columns, ta_station *station)
{
    const kit_table *table = columns->table;
    ta_delay *delays = NULL, single = {0};
    int count = 0;
    for (int row = 0; table && row < table->row_count && kit_ok(job); row++) {
        if (!*kit_cell(table, row, columns->station))
            kit_refuse_cell(job, table, row, columns->station, "names no station");
        if (!kit_same_heading(kit_cell(table, row, columns->station), station->name))
            continue;
        delays = kit_with_room(job, delays, count, sizeof *delays);
        delays[count++] = read_row(job, columns, row);
    }
    const bool has_single = radio_read_delay(job, station->name, single.terms);
    if (count && has_single)
        kit_wrong(job, "station %s has a delay both in %s and from --delay", station->name, table->path);
    else if (table && !count && !has_single)
        kit_fail(job, "%s has no row for station %s; if its delay is zero, add --delay %s=0", table->path,
                 station->name, station->name);
    else if (!count && !has_single && !station->position && kit_ok(job))
        kit_notice(job, "station %s has no --delay, and gets 0", station->name);
    if (count)
        qsort(delays, (size_t)count, sizeof *delays, compare_starts);
    station->delays = count ? delays : memcpy(kit_alloc(job, 1, sizeof single), &single, sizeof single);
    station->delay_count = count ? count : 1;
}

/* Stations */

/* Returns how many sub-bands the station has for the correlation. */
static int choose_bands(kit_job *job, ta_station *station)
{
    const ta_recording_info *info = ta_recording_get_info(station->recording);
    const char *list = kit_value_for(job, &options[BANDS], station->name);
    if (!info->channels)
        kit_wrong(job, "%s is Mark5B, whose headers lack the number of channels: add --mark5b-channels",
                  info->path);
    if (!list)
        return info->bands;
    int count;
    const char **items = kit_split_list(job, list, &count);
    int *bands = kit_alloc(job, (size_t)count, sizeof *bands);
    for (int i = 0; i < count; i++)
        bands[i] = kit_read_integer(job, &options[BANDS], items[i], 1, info->bands) - 1;
    station->bands = bands;
    return count;
}

static void compare_layouts(kit_job *job, const ta_station *first, int first_count, const ta_station *other,
                            int count)
{
    const ta_recording_info *a = ta_recording_get_info(first->recording),
                            *b = ta_recording_get_info(other->recording);
    if (count != first_count)
        kit_fail(job, "station %s has %s, and %s has %d: pair them with --bands NAME=N,...", first->name,
                 kit_plural(job, first_count, "sub-band"), other->name, count);
    else if (!first->bands && !other->bands && a->threads == b->threads && a->threads > 1 &&
             memcmp(a->thread_ids, b->thread_ids, (size_t)a->threads * sizeof(int)) != 0)
        kit_warn(job,
                 "%s and %s number their threads differently; they are paired in ascending order, unless you "
                 "give --bands NAME=N,...",
                 first->name, other->name);
}

static void report(kit_job *job, const char *path, radio_stations stations,
                   const ta_correlation_options *wanted, const ta_correlation *done)
{
    if (fabs(done->integration / wanted->integration - 1) > 1e-9)
        kit_notice(job, "an integration is %.9g s, %s", done->integration,
                   done->integration == done->duration ? "all that there is" : "to hold whole transforms");
    for (int i = 0; i < stations.count; i++) {
        const char *faults = radio_faults_text(job, &done->faults[i]);
        if (faults)
            kit_notice(job, "frames of %s: %s", stations.names[i], faults);
    }
    kit_summarise(job, path,
                  kit_format(job, "%s, %s of %d channels, %s integration%s in %.9g s",
                             kit_plural(job, stations.count, "station"),
                             kit_plural(job, wanted->band_count, "sub-band"), wanted->channels,
                             kit_count_text(job, done->integrations), done->integrations == 1 ? "" : "s",
                             done->duration),
                  NULL);
    if (wanted->uvfits)
        kit_report(job, "wrote %s: %s", wanted->uvfits,
                   kit_plural(job, stations.count * (stations.count - 1) / 2, "baseline"));
}

static void check_geometry(kit_job *job, radio_array array, radio_stations stations,
                           const ta_correlation *done)
{
    if (array.lacks_orientation)
        kit_warn(job, "UT1 - UTC and polar motion are taken as 0, which can put delays out by a microsecond: "
                      "add --earth-orientation");
    radio_check_horizons(
        job, array, stations,
        (ta_instant){done->epoch.second, done->epoch.offset + done->start + done->duration / 2});
}

static void run(kit_job *job)
{
    const radio_stations given = radio_read_stations(job);
    const kit_file file = kit_output_file(job);
    ta_correlation_options wanted = {
        sizeof wanted,
        .channels = kit_integer(job, &options[CHANNELS], 4, TA_MAX_CHANNELS, 128),
        .integration = radio_positive(job, &options[INTEGRATION], 1),
        .epoch = radio_instant(job, &options[EPOCH], kit_value(job, &options[EPOCH])),
        .duration = radio_positive(job, &options[DURATION], 0),
        .one_sided = kit_given(job, &options[ONE_SIDED]),
        .keep_existing = !file.overwrite,
        .command = kit_recorded_call(job),
        .uvfits = kit_value(job, &options[UVFITS])};
    kit_numbers(job, &options[SKIP], 1, 1, &wanted.skip);
    radio_check_names(job, &radio_recording_options, given);
    radio_check_names(job, &radio_sky_options, given);
    radio_check_names(job, &own_options, given);
    const radio_array array = radio_read_array(job, given);
    wanted.geometry = array.geometry;
    if (wanted.uvfits && !array.geometry)
        kit_wrong(job, "--uvfits needs u, v and w: add --positions and --source");
    if (!kit_ok(job) || !kit_check_file(job, file, ".fits") ||
        (wanted.uvfits && !kit_check_file(job, (kit_file){wanted.uvfits, file.overwrite}, ".uvfits")))
        return;
    const delay_table table = kit_given(job, &options[DELAYS])
                                  ? read_table(job, kit_value(job, &options[DELAYS]))
                                  : (delay_table){0};
    const ta_station **stations = kit_alloc(job, (size_t)given.count, sizeof(ta_station *));
    bool lacks_rate = false;
    for (int i = 0; i < given.count; i++) {
        ta_station *station = kit_alloc(job, 1, sizeof *station);
        *station = (ta_station){sizeof *station, .name = given.names[i], .position = array.positions[i]};
        stations[i] = station;
        read_model(job, &table, station);
        station->recording = radio_open(job, station->name, given.paths[i]);
        if (!station->recording)
            return;
        lacks_rate |= !ta_recording_get_info(station->recording)->sample_rate;
        const int bands = choose_bands(job, station);
        wanted.band_count = i == 0 ? bands : wanted.band_count;
        compare_layouts(job, stations[0], wanted.band_count, station, bands);
    }
    wanted.bands = radio_read_bands(job, &wanted.band_count);
    ta_correlation *done = NULL;
    ta_error err;
    if (!kit_begin_run(job))
        return;
    if (kit_end_run(job, ta_correlate(job->flow, stations, given.count, &wanted, file.path, &done, &err),
                    &err)) {
        check_geometry(job, array, given, done);
        report(job, file.path, given, &wanted, done);
    } else if (lacks_rate) {
        kit_hint(job, TA_ERR_ARGUMENT, "Add --sample-rate, in samples a second for each sub-band.");
    }
    ta_correlation_free(done);
}

static const kit_group *const groups[] = {&radio_recording_options,
                                          &radio_sky_options,
                                          &radio_geometry_options,
                                          &own_options,
                                          &kit_file_options,
                                          &kit_run_options,
                                          NULL};

static const kit_example examples[] = {
    {"Two stations, of which B gets the signal 120 microseconds later",
     "tilealg-radio correlate A=a.vdif B=b.vdif --sample-rate 16e6 --sky-frequency 8.4e9 --delay A=0 "
     "--delay B=1.2e-4,1.5e-6 --channels 128 --integration 0.02 -o vis.fits"},
    {"With a model for each span of time",
     "tilealg-radio correlate A=a.vdif B=b.vdif --sky-frequency 8.4e9 --delays model.csv -o spans.fits"},
    {0},
};

const kit_command radio_correlate = {
    "correlate",
    "Correlate recordings into a FITS table of spectra.",
    "NAME=FILE... --sky-frequency HZ -o OUT.fits",
    "Takes each station's delay out of its VDIF or Mark5B recording, and writes the spectrum of every pair "
    "of "
    "stations, and of each with itself, for each sub-band and integration. Spectra are correlation "
    "coefficients, "
    "corrected for quantisation. Bad frames get zero weight, and are counted.\n"
    "The residual fringe rate must be below half of 1 / integration, and the residual delay well below the "
    "length of a transform. The manual's correlator.md describes the table.",
    groups,
    examples,
    .run = run};

#include "radio/cli/stations.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "cmdkit/options.h"
#include "cmdkit/text.h"

enum { SAMPLE_RATE, MARK5B_CHANNELS, MARK5B_BITS, MARK5B_DATE };
static const kit_option recording_options[] = {
    [SAMPLE_RATE] =
        {"sample-rate", "HZ",
         "Samples a second in each sub-band, such as 16e6, where the headers don't say. A complex "
         "sample counts once.",
         .recorded = true},
    [MARK5B_CHANNELS] = {"mark5b-channels", "[NAME=]N", "The sub-bands of a Mark5B file.", .repeats = true,
                         .recorded = true},
    [MARK5B_BITS] = {"mark5b-bits", "[NAME=]N", "Its bits for each sample. Default: 2.", .repeats = true,
                     .recorded = true},
    [MARK5B_DATE] = {"mark5b-date", "DATE", "A date within 500 days of it, since it has only MJD mod 1000.",
                     .recorded = true},
    {0},
};
const kit_group radio_recording_options = {"Recordings", recording_options};

enum { SKY_FREQUENCY, BAND_STEP, SIDEBAND, DELAY };
static const kit_option sky_options[] = {
    [SKY_FREQUENCY] = {"sky-frequency", "HZ,...",
                       "The sky frequency of baseband zero, for each sub-band or for all.", .recorded = true,
                       .elsewhere = "frequency"},
    [BAND_STEP] = {"band-step", "HZ",
                   "With one sky frequency: how far each sub-band is above the one before.",
                   .recorded = true},
    [SIDEBAND] = {"sideband", "U|L,...", "Upper or lower, for each sub-band or for all. Default: U.",
                  .recorded = true},
    [DELAY] = {"delay", "NAME=C0,C1,...",
               "How much later than the geocentre a station gets the signal: C0 + C1 t + ... seconds, at t "
               "seconds from the start. Default: 0.",
               .repeats = true, .recorded = true},
    {0},
};
const kit_group radio_sky_options = {"The signal", sky_options};

radio_stations radio_read_stations(kit_job *job)
{
    radio_stations stations = {0, kit_alloc(job, (size_t)job->operand_count, sizeof(char *)),
                               kit_alloc(job, (size_t)job->operand_count, sizeof(char *))};
    if (job->operand_count == 0)
        kit_wrong_usage(job, "the stations are missing: give each as NAME=FILE");
    for (int i = 0; i < job->operand_count && kit_ok(job); i++) {
        const char *path = job->operands[i], *name = kit_take_until(job, &path, '=');
        if (!name || !*name || !*path) {
            kit_wrong_usage(job,
                            kit_format(job, "a station is given as NAME=FILE, such as A=a.vdif, not \"%s\"",
                                       job->operands[i]));
            break;
        }
        for (int j = 0; j < i; j++)
            if (strcmp(name, stations.names[j]) == 0)
                kit_wrong(job, "two stations are named %s", name);
        stations.names[stations.count] = name;
        stations.paths[stations.count++] = path;
    }
    return stations;
}

void radio_check_names(kit_job *job, const kit_group *group, radio_stations stations)
{
    for (const kit_option *option = group->options; option->name; option++)
        if (option->repeats)
            kit_check_names(job, option, stations.names, stations.count, "station");
}

static int integer_for(kit_job *job, const kit_option *option, const char *name, int most)
{
    const char *text = kit_value_for(job, option, name);
    return text ? kit_read_integer(job, option, text, 1, most) : 0;
}

static void close_recording(void *recording)
{
    ta_recording_close(recording);
}

const ta_recording *radio_open(kit_job *job, const char *name, const char *path)
{
    const kit_option *date = &recording_options[MARK5B_DATE];
    ta_recording_options options = {sizeof options, radio_positive(job, &recording_options[SAMPLE_RATE], 0),
                                    .channels =
                                        integer_for(job, &recording_options[MARK5B_CHANNELS], name, 32),
                                    .bits = integer_for(job, &recording_options[MARK5B_BITS], name, 2)};
    if (kit_given(job, date))
        options.near =
            ta_date_from_days((int)(radio_instant(job, date, kit_value(job, date)).second / 86400));
    ta_recording *recording = NULL;
    ta_error err;
    if (kit_begin_run(job) &&
        kit_end_run(job, ta_recording_open(job->flow, path, &options, &recording, &err), &err))
        kit_own(job, recording, close_recording);
    return recording;
}

static bool is_lower_sideband(kit_job *job, const char *text)
{
    static const char *const words[] = {"U", "L", "USB", "LSB", "upper", "lower"};
    for (int i = 0; i < KIT_COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return i % 2;
    return kit_wrong(job, "--sideband: \"%s\" is neither U nor L", text);
}

const ta_sub_band *radio_read_bands(kit_job *job, int *count)
{
    const char *frequency_list = kit_value(job, &sky_options[SKY_FREQUENCY]),
               *side_list = kit_value(job, &sky_options[SIDEBAND]);
    if (!frequency_list) {
        kit_wrong_usage(job, "the sky frequency is missing: add --sky-frequency, such as 8.4e9");
        return NULL;
    }
    int frequency_count, side_count;
    const char **frequencies = kit_split_list(job, frequency_list, &frequency_count);
    const char **sides = kit_split_list(job, side_list ? side_list : "U", &side_count);
    double step = 0;
    const bool has_step = kit_numbers(job, &sky_options[BAND_STEP], 1, 1, &step);
    *count = *count ? *count : frequency_count > side_count ? frequency_count : side_count;
    if (frequency_count != 1 && frequency_count != *count)
        kit_wrong(job, "--sky-frequency has %d values, for %s", frequency_count,
                  kit_plural(job, *count, "sub-band"));
    if (side_count != 1 && side_count != *count)
        kit_wrong(job, "--sideband has %d values, for %s", side_count, kit_plural(job, *count, "sub-band"));
    if (has_step && frequency_count > 1)
        kit_wrong(job, "--band-step goes with one sky frequency");
    ta_sub_band *bands = kit_alloc(job, (size_t)*count, sizeof *bands);
    for (int i = 0; i < *count && kit_ok(job); i++) {
        double *frequency = &bands[i].sky_frequency;
        kit_read_numbers(job, &sky_options[SKY_FREQUENCY], frequencies[frequency_count > 1 ? i : 0], 1, 1,
                         frequency);
        *frequency += i * step;
        bands[i].lower_sideband = is_lower_sideband(job, sides[side_count > 1 ? i : 0]);
        if (kit_ok(job) && i == 0 && *frequency > 0 && *frequency < 1e6)
            kit_warn(job, "--sky-frequency is in Hz, and this is below 1 MHz: for 8.4 GHz write 8.4e9");
    }
    if (kit_ok(job) && *count > side_count && frequency_count == 1 && !has_step)
        kit_warn(job, "all %d sub-bands are taken to be at %s Hz; a list or --band-step tells them apart",
                 *count, frequency_list);
    return bands;
}

bool radio_read_delay(kit_job *job, const char *name, double *terms)
{
    if (kit_value_for(job, &sky_options[DELAY], NULL))
        return kit_wrong(job, "--delay needs the station's name, as in --delay B=1.2e-4");
    const char *text = kit_value_for(job, &sky_options[DELAY], name);
    return text && kit_read_numbers(job, &sky_options[DELAY], text, 1, TA_MAX_DELAY_TERMS, terms);
}

bool radio_parse_instant(const char *text, ta_instant *out)
{
    static const char *const formats[] = {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M",
                                          "%Y-%m-%dT%H:%M",    "%Yy%jd%Hh%Mm%S",    "%Y-%m-%d"};
    for (int i = 0; i < KIT_COUNT_OF(formats); i++) {
        struct tm parts = {0};
        char *rest = strptime(text, formats[i], &parts);
        const bool has_fraction =
            rest && strchr(formats[i], 'S') && *rest == '.' && isdigit((unsigned char)rest[1]);
        const double fraction = has_fraction ? strtod(rest, &rest) : 0;
        if (rest && (!*rest || strcmp(rest, "Z") == 0 || strcmp(rest, "s") == 0) && parts.tm_year > 70 &&
            ta_date_is_valid((ta_date){parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday})) {
            *out = (ta_instant){timegm(&parts), fraction};
            return true;
        }
    }
    return false;
}

ta_instant radio_instant(kit_job *job, const kit_option *option, const char *text)
{
    ta_instant instant = {0};
    if (text && !radio_parse_instant(text, &instant))
        kit_wrong(job, "--%s: \"%s\" is not a UTC time such as 2024-01-31T12:00:00", option->name, text);
    return instant;
}

double radio_positive(kit_job *job, const kit_option *option, double otherwise)
{
    double value;
    if (!kit_numbers(job, option, 1, 1, &value))
        return otherwise;
    if (value <= 0)
        kit_wrong(job, "--%s must be above 0, and is %s", option->name, kit_value(job, option));
    return value;
}

const char *radio_faults_text(kit_job *job, const ta_frame_faults *faults)
{
    const struct {
        uint64_t count;
        const char *words;
    } kinds[] = {{faults->missing, "missing"},
                 {faults->duplicate, "duplicate"},
                 {faults->invalid, "invalid"},
                 {faults->late, "late"},
                 {faults->reordered, "out of order but used"},
                 {faults->junk_bytes, "bytes of junk or of cut frames"}};
    const char *text = NULL;
    for (int i = 0; i < KIT_COUNT_OF(kinds); i++)
        if (kinds[i].count)
            text = kit_join(job, text, ", ",
                            kit_format(job, "%s %s", kit_count_text(job, kinds[i].count), kinds[i].words));
    return text;
}

/* tilealg-radio simulate */
#include <string.h>

#include <tilealg/radio/simulate.h>

#include "cmdkit/file.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"
#include "radio/cli/geometry.h"

enum { SAMPLE_RATE, CORRELATION, DURATION, BITS, BAND_COUNT, COMPLEX_SAMPLES, START, SEED, OVERWRITE };
static const kit_option options[] = {
    [SAMPLE_RATE] = {"sample-rate", "HZ", .help = "Samples a second in each sub-band. Default: 16e6."},
    [CORRELATION] = {"correlation", "RHO",
                     .help = "The source's share of the power, from 0 to 1. Default: 0.1."},
    [DURATION] = {"duration", "SECONDS", .help = "Default: 1."},
    [BITS] = {"bits", "[NAME=]N", "1, 2, 4 or 8 for each sample. Default: 2.", .repeats = true},
    [BAND_COUNT] = {"band-count", "N",
                    .help = "Sub-bands, each a thread. Default: one for each sky frequency."},
    [COMPLEX_SAMPLES] = {"complex", NULL, .help = "Write complex samples."},
    [START] = {"start", "TIME", .help = "A whole second of UTC. Default: 2024-01-01T00:00:00."},
    [SEED] = {"seed", "N", .help = "Chooses the noise. Default: 0."},
    [OVERWRITE] = {"overwrite", NULL, "Replace files that exist.", .elsewhere = "force"},
    {0},
};
static const kit_group own_options = {"Recordings", options};

static void run(kit_job *job)
{
    const radio_stations stations = radio_read_stations(job);
    const ta_instant start = radio_instant(job, &options[START], kit_value(job, &options[START]));
    ta_simulation_options shared = {sizeof shared,
                                    radio_positive(job, &options[SAMPLE_RATE], 16e6),
                                    .band_count = kit_integer(job, &options[BAND_COUNT], 1, 1024, 0),
                                    .is_complex = kit_given(job, &options[COMPLEX_SAMPLES]),
                                    .start = start.second,
                                    .duration = radio_positive(job, &options[DURATION], 1),
                                    .correlation = 0.1,
                                    .seed = (uint64_t)kit_integer(job, &options[SEED], 0, INT32_MAX, 0),
                                    .keep_existing = !kit_given(job, &options[OVERWRITE])};
    kit_numbers(job, &options[CORRELATION], 1, 1, &shared.correlation);
    shared.bands = radio_read_bands(job, &shared.band_count);
    if (start.offset != 0)
        kit_wrong(job, "--start must be a whole second");
    radio_check_names(job, &radio_sky_options, stations);
    radio_check_names(job, &own_options, stations);
    const radio_array array = radio_read_array(job, stations);
    shared.geometry = array.geometry;
    ta_simulation_options *each = kit_alloc(job, (size_t)stations.count, sizeof *each);
    for (int i = 0; i < stations.count; i++) {
        const char *bits = kit_value_for(job, &options[BITS], stations.names[i]);
        each[i] = shared;
        each[i].station = i;
        each[i].position = array.positions[i];
        each[i].bits = bits ? kit_read_integer(job, &options[BITS], bits, 1, 8) : 2;
        radio_read_delay(job, stations.names[i], each[i].delay);
        kit_check_file(job, (kit_file){stations.paths[i], !shared.keep_existing}, ".vdif");
        for (int j = 0; j < i; j++)
            if (strcmp(stations.paths[i], stations.paths[j]) == 0)
                kit_wrong(job, "two stations would both write %s", stations.paths[i]);
    }
    ta_error err;
    for (int i = 0; i < stations.count && kit_begin_run(job); i++)
        if (kit_end_run(job, ta_recording_simulate(job->flow, &each[i], stations.paths[i], &err), &err))
            kit_summarise(job, stations.paths[i],
                          kit_format(job, "%g s of %s, %d-bit", shared.duration,
                                     kit_plural(job, shared.band_count, "sub-band"), each[i].bits),
                          NULL);
}

static const kit_group *const groups[] = {&radio_sky_options, &radio_geometry_options, &own_options,
                                          &kit_run_options, NULL};

static const kit_example examples[] = {
    {"Two stations, of which B gets the signal 120.1 microseconds later, and ever more so",
     "tilealg-radio simulate A=a.vdif B=b.vdif --sky-frequency 8.4e9 --delay B=1.201e-4,1.5002e-6 --duration "
     "0.2"},
    {0},
};

const kit_command radio_simulate = {
    "simulate",
    "Write recordings with a known delay, rate and correlation.",
    "NAME=FILE... --sky-frequency HZ",
    "Writes a VDIF file for each station: a source of white noise, delayed and mixed down as the station "
    "would "
    "get it, with the station's own noise added. The same options give the same bytes.",
    groups,
    examples,
    .run = run};

/* tilealg-radio info */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cmdkit/options.h"
#include "cmdkit/text.h"
#include "radio/cli/contents.h"
#include "radio/cli/stations.h"

enum { SAMPLES };
static const kit_option options[] = {
    [SAMPLES] = {"samples", "N", .help = "Also print the first N samples of each sub-band."},
    {0},
};

static void print_layout(kit_job *job, const ta_recording_info *info)
{
    printf("%s\n  Format:      %s, %s frames of %d bytes", kit_printable(job, info->path), info->format,
           kit_count_text(job, info->frames), info->frame_bytes);
    const int first = info->station_id >> 8, second = info->station_id & 255;
    if (first < 128 && second < 128 && isalnum(first) && isalnum(second))
        printf(", station %c%c", first, second);
    else if (info->station_id)
        printf(", station %d", info->station_id);
    if (info->channels)
        printf("\n  Layout:      %s of %s, %d-bit %s, %d samples a frame\n",
               kit_plural(job, info->threads, "thread"), kit_plural(job, info->channels, "channel"),
               info->bits, info->is_complex ? "complex" : "real", info->samples_per_frame);
    else
        puts("\n  Layout:      not in the headers; give --mark5b-channels");
    if (info->sample_rate)
        printf("  Sample rate: %.12g Hz\n", info->sample_rate);
    else
        printf("  Sample rate: not in the headers; give --sample-rate%s\n",
               info->likely_rate ? kit_format(job, " (the frame numbers suggest %.12g)", info->likely_rate)
                                 : "");
}

static void print_time(const char *label, const ta_recording_info *info, double offset, bool is_exact)
{
    enum { MJD_OF_1970 = 40587, DATE_LETTERS = 11, TO_SECONDS = 19 };
    const ta_name text = ta_instant_text((ta_instant){info->start.second, offset});
    const int64_t day = (info->start.second + (int64_t)offset) / 86400 + MJD_OF_1970;
    const int length = is_exact ? (int)sizeof text.text : TO_SECONDS;
    if (info->dated)
        printf("  %-12s %.*s (MJD %lld)\n", label, length, text.text, (long long)day);
    else
        printf("  %-12s %.*s of MJD ??%03d; --mark5b-date gives the rest\n", label, length - DATE_LETTERS,
               text.text + DATE_LETTERS, (int)(day % 1000));
}

static void print_times(kit_job *job, const ta_recording_info *info, const ta_inspection *found)
{
    const bool is_exact = info->sample_rate && info->channels;
    print_time(is_exact ? "Start:" : "Not before:", info, info->start.offset, is_exact);
    print_time(is_exact ? "End:" : "Not after:", info, info->start.offset + info->duration, is_exact);
    if (is_exact)
        printf("  Duration:    %.9g s\n", info->duration);
    const char *faults = radio_faults_text(job, &found->faults);
    printf("  Faults:      %s\n", faults ? faults : "none");
    printf("  Gaps:        %s\n", found->gap_count ? kit_count_text(job, found->gap_count) : "none");
    for (uint64_t i = 0; i < found->gap_count && i < TA_GAPS_LISTED; i++) {
        const ta_gap *gap = &found->gaps[i];
        printf("    %lld frame%s from frame %lld", (long long)gap->frames, gap->frames == 1 ? "" : "s",
               (long long)gap->first_frame);
        if (is_exact)
            printf(": %.9g s from %.9g s", (double)gap->frames * info->samples_per_frame / info->sample_rate,
                   (double)gap->first_frame * info->samples_per_frame / info->sample_rate);
        puts(i + 1 == TA_GAPS_LISTED && found->gap_count > TA_GAPS_LISTED ? ", and more" : "");
    }
}

static void print_levels(const ta_recording_info *info, const ta_inspection *found)
{
    if (info->bands)
        printf("  Band Thread Channel     Mean      RMS  Outer  Counts of %s\n",
               info->bits <= 2 ? "the levels -3, -1, +1, +3" : "each quarter of the range, from the lowest");
    for (int band = 0; band < info->bands; band++) {
        const ta_band_levels *levels = &found->levels[band];
        printf("  %4d %6d %7d", band + 1, info->thread_ids[band / info->channels], band % info->channels);
        if (!levels->count) {
            puts("  no good frame");
            continue;
        }
        printf(" %8.4f %8.4f %5.1f%% ", levels->mean, levels->rms,
               100.0 * (double)(levels->quarters[0] + levels->quarters[3]) / (double)levels->count);
        for (int i = 0; i < 4; i++)
            printf(" %llu", (unsigned long long)levels->quarters[i]);
        putchar('\n');
    }
}

static void print_samples(kit_job *job, const ta_recording *recording, size_t count)
{
    const ta_recording_info *info = ta_recording_get_info(recording);
    float *values = kit_alloc(job, count, 2 * sizeof *values);
    ta_error err;
    for (int band = 0; band < info->bands &&
                       kit_accept(job, ta_recording_read(recording, band, 0, count, values, &err), &err);
         band++) {
        printf("  Samples of band %d:", band + 1);
        for (size_t i = 0; i < count << info->is_complex; i++)
            printf(info->is_complex && i % 2 ? "%+gj" : " %g", values[i]);
        putchar('\n');
    }
}

static void run(kit_job *job)
{
    const int samples = kit_integer(job, &options[SAMPLES], 1, 1 << 24, 0);
    if (job->operand_count == 0)
        kit_wrong_usage(job, "the file is missing");
    if (kit_ok(job) && radio_may_hold_visibilities(job->operands[0])) {
        radio_print_contents(job);
        return;
    }
    radio_check_names(job, &radio_recording_options, (radio_stations){0});
    for (int i = 0; i < job->operand_count; i++) {
        const ta_recording *recording = radio_open(job, NULL, job->operands[i]);
        ta_inspection *found = NULL;
        ta_error err;
        if (!kit_begin_run(job) ||
            !kit_end_run(job, ta_recording_inspect(job->flow, recording, &found, &err), &err))
            return;
        const ta_recording_info *info = ta_recording_get_info(recording);
        print_layout(job, info);
        print_times(job, info, found);
        print_levels(info, found);
        ta_inspection_free(found);
        if (samples)
            print_samples(job, recording, (size_t)samples);
    }
}

static const kit_group output_options = {"Output", options};
static const kit_group *const groups[] = {&radio_recording_options, &output_options, &kit_run_options, NULL};

static const kit_example examples[] = {
    {"A VDIF file", "tilealg-radio info a.vdif"},
    {"A Mark5B file, whose headers say less",
     "tilealg-radio info c.m5b --sample-rate 16e6 --mark5b-channels 1 --mark5b-date 2024-01-01"},
    {0},
};

const kit_command radio_info = {
    "info",
    "Describe recordings, or the fields and windows of visibilities.",
    "FILE...",
    "Reads each VDIF or Mark5B recording through, and shows its layout, sample rate, times, bad frames and "
    "gaps, and the "
    "levels of each sub-band. Two-bit samplers that are set right have 32.6% of their samples in the outer "
    "levels.\n"
    "Of UVFITS files and Measurement Sets, it lists the fields and spectral windows as `image` numbers them.",
    groups,
    examples,
    .run = run};

/* tilealg-radio fringe */
#include <math.h>
#include <stdio.h>

#include "cmdkit/options.h"
#include "cmdkit/text.h"
#include "radio/cli/plane.h"
#include "radio/cli/stations.h"

enum { INTERVAL, MIN_SNR, KEEP_LINES, MULTI_BAND, PNG, PNG_ROW, OVERWRITE };
static const kit_option options[] = {
    [INTERVAL] = {"interval", "SECONDS", "Solve for each such time. Default: once for the whole file.",
                  .elsewhere = "solint"},
    [MIN_SNR] = {"min-snr", "SNR", .help = "The least that counts as a detection. Default: 7."},
    [KEEP_LINES] =
        {"keep-lines", NULL,
         .help = "Keep channels that stand far out, as for a maser. Default: they are taken for tones or "
                 "interference, and left out."},
    [MULTI_BAND] = {"multi-band", NULL,
                    .help = "Fit all sub-bands together, for the multi-band delay and its ambiguity."},
    [PNG] = {"png", "FILE", "Draw the delay-rate plane, whole and near its peak.", .elsewhere = "plot"},
    [PNG_ROW] = {"png-row", "N", .help = "The row to draw, from 1. Default: the one with the highest SNR."},
    [OVERWRITE] = {"overwrite", NULL, "Replace the picture if it exists.", .elsewhere = "force"},
    {0},
};

/* Rows that need a word. */
typedef struct {
    uint64_t count;
    ta_fringe first;
} noted_rows;

typedef struct {
    uint64_t rows, row_to_draw;
    ta_fringe drawn;
    noted_rows undetected, with_lines, without_delay, out_of_phase;
    bool has_bands, lines_may_be_source;
} fringe_report;

static void count_if(bool holds, noted_rows *rows, const ta_fringe *fringe)
{
    if (holds && rows->count++ == 0)
        rows->first = *fringe;
}

static void print_number(int digits, double value)
{
    putchar(',');
    if (!isnan(value))
        printf("%.*g", digits, value);
}

/* Names are letters, digits and underscores, so nothing needs quoting. */
static ta_status print_row(const ta_fringe *fringe, void *user, ta_error *err)
{
    (void)err;
    fringe_report *so_far = user;
    if (so_far->rows == 0)
        puts("baseline,band,time_s,duration_s,frequency_hz,delay_s,delay_error_s,fringe_rate_hz,"
             "fringe_rate_error_hz,delay_rate,delay_rate_error,amplitude,phase_deg,snr,lines_dropped,"
             "detected,delay_ambiguity_s");
    printf("%s-%s,", fringe->stations[0], fringe->stations[1]);
    if (fringe->band == TA_ALL_BANDS)
        printf("all");
    else
        printf("%d", fringe->band + 1);
    const double frequency = fringe->frequency > 0 ? fringe->frequency : NAN;
    print_number(10, fringe->time);
    print_number(6, fringe->duration);
    print_number(12, fringe->frequency);
    print_number(8, fringe->delay);
    print_number(3, fringe->delay_error);
    print_number(8, fringe->rate);
    print_number(3, fringe->rate_error);
    print_number(8, fringe->rate / frequency);
    print_number(3, fringe->rate_error / frequency);
    print_number(5, fringe->amplitude);
    print_number(5, fringe->phase * 180 / M_PI);
    print_number(5, fringe->snr);
    printf(",%d,%s", fringe->lines, fringe->detected ? "yes" : "no");
    print_number(8, fringe->ambiguity);
    putchar('\n');

    count_if(!fringe->detected, &so_far->undetected, fringe);
    count_if(fringe->lines > 0, &so_far->with_lines, fringe);
    count_if(fringe->detected && isnan(fringe->delay), &so_far->without_delay, fringe);
    count_if(fringe->out_of_phase, &so_far->out_of_phase, fringe);
    so_far->has_bands |= fringe->band > 0;
    so_far->lines_may_be_source |= fringe->lines > 0 && (!fringe->detected || isnan(fringe->delay));
    so_far->rows++;
    if (so_far->row_to_draw ? so_far->rows == so_far->row_to_draw
                            : so_far->rows == 1 || fringe->snr > so_far->drawn.snr)
        so_far->drawn = *fringe;
    return TA_OK;
}

static const char *title_of(kit_job *job, const ta_fringe *fringe)
{
    const char *band =
        fringe->band == TA_ALL_BANDS ? "all bands" : kit_format(job, "band %d", fringe->band + 1);
    return kit_format(job, "%s-%s, %s, at %.6g s", fringe->stations[0], fringe->stations[1], band,
                      fringe->time);
}

static const char *rows_text(kit_job *job, const fringe_report *found, const noted_rows *rows)
{
    return kit_format(job, "%s of %s rows, the first being %s", kit_count_text(job, rows->count),
                      kit_count_text(job, found->rows), title_of(job, &rows->first));
}

static void comment(kit_job *job, const ta_fringe_options *wanted, const fringe_report *found)
{
    if (found->undetected.count)
        kit_warn(
            job,
            "no detection in %s: below an SNR of %g, delay and rate are those of noise. Check the delays "
            "given to the correlator, or try %sa longer --interval",
            rows_text(job, found, &found->undetected), wanted->min_snr,
            found->has_bands ? "--multi-band or " : "");
    if (found->with_lines.count)
        (found->lines_may_be_source ? kit_warn : kit_notice)(
            job,
            "a line was dropped, as a tone or interference, in %s: if it is the source, add --keep-lines",
            rows_text(job, found, &found->with_lines));
    if (found->without_delay.count)
        kit_notice(job, "no delay in %s: the signal is in lines too narrow to give one",
                   rows_text(job, found, &found->without_delay));
    if (found->out_of_phase.count)
        kit_warn(job,
                 "the sub-bands are out of phase in %s, so the multi-band delay may be wrong: check their "
                 "sky frequencies, take out the stations' own phases, or leave out --multi-band",
                 rows_text(job, found, &found->out_of_phase));
}

static void draw(kit_job *job, kit_file file, ta_spectra *spectra, const ta_fringe_options *wanted,
                 const fringe_report *found)
{
    if (found->row_to_draw > found->rows || found->rows == 0) {
        kit_wrong(job, "--png-row: there are only %s rows", kit_count_text(job, found->rows));
        return;
    }
    ta_fringe_plane *views = kit_alloc(job, 2, sizeof *views);
    ta_error err;
    if (kit_accept(job, ta_fringe_draw(spectra, wanted, found->drawn.id, &views[0], &views[1], &err), &err))
        radio_write_planes(job, file,
                           kit_format(job, "%s, SNR %.1f%s", title_of(job, &found->drawn), found->drawn.snr,
                                      found->drawn.detected ? "" : ", no detection"),
                           views);
}

static void run(kit_job *job)
{
    const ta_fringe_options wanted = {
        sizeof wanted, radio_positive(job, &options[INTERVAL], 0), radio_positive(job, &options[MIN_SNR], 7),
        kit_given(job, &options[KEEP_LINES]), kit_given(job, &options[MULTI_BAND])};
    const kit_file picture = {kit_value(job, &options[PNG]), kit_given(job, &options[OVERWRITE])};
    fringe_report found = {.row_to_draw = (uint64_t)kit_integer(job, &options[PNG_ROW], 1, INT32_MAX, 0)};
    if (job->operand_count != 1)
        kit_wrong_usage(job, "give one file of spectra");
    if (picture.path)
        kit_check_file(job, picture, ".png");
    else if (found.row_to_draw)
        kit_wrong(job, "--png-row goes with --png");
    ta_spectra *spectra = NULL;
    ta_error err;
    if (kit_ok(job) && kit_accept(job, ta_spectra_open(job->operands[0], &spectra, &err), &err) &&
        kit_begin_run(job))
        kit_end_run(job, ta_fringe_search(job->flow, spectra, &wanted, print_row, &found, &err), &err);
    kit_hint(job, TA_ERR_LIMIT, "--interval sets their length, and --memory the limit.");
    fflush(stdout);
    if (kit_ok(job))
        comment(job, &wanted, &found);
    if (kit_ok(job) && picture.path)
        draw(job, picture, spectra, &wanted, &found);
    ta_spectra_close(spectra);
}

static const kit_group own_options = {"Searching", options};
static const kit_group *const groups[] = {&own_options, &kit_run_options, NULL};

static const kit_example examples[] = {
    {"What the model left over, and a picture of it", "tilealg-radio fringe vis.fits --png fringe.png"},
    {"A solution for every tenth of a second", "tilealg-radio fringe vis.fits --interval 0.1"},
    {"One solution for all sub-bands", "tilealg-radio fringe vis.fits --multi-band"},
    {0},
};

const kit_command radio_fringe = {"fringe",
                                  "Find the residual delay and rate in cross-spectra.",
                                  "VIS.fits|FILE.cor",
                                  "Prints CSV, with a row for each baseline and sub-band: the delay and "
                                  "fringe rate of the highest peak, their "
                                  "errors, its amplitude, phase and SNR, and whether it is a detection. "
                                  "Residuals are positive when the second "
                                  "station lags its model.",
                                  groups,
                                  examples,
                                  .run = run};

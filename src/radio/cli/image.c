/* tilealg-radio image */
#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <tilealg/cluster.h>
#include <tilealg/radio/imaging.h>

#include "cmdkit/options.h"
#include "cmdkit/text.h"
#include "radio/cli/image_output.h"

static const char *weighting_at(int position)
{
    static const char *const names[] = {"natural", "uniform", "briggs"};
    return position < KIT_COUNT_OF(names) ? names[position] : NULL;
}

enum { SIZE, SCALE, ACCURACY, WEIGHT, ROBUST, BEAM, PNG };
static const kit_option image_options[] = {
    [SIZE] = {"size", "N[,NY]", "Pixels along a side. Default: from the shortest baseline, 256 to 2048.",
              .recorded = true, .elsewhere = "imsize"},
    [SCALE] =
        {"scale", "ANGLE",
         "A pixel's width, in uas, mas, arcsec, arcmin, deg or rad. Default: a quarter of the finest fringe.",
         .recorded = true, .elsewhere = "cell"},
    [ACCURACY] = {"accuracy", "ERROR", "Relative to the direct sum, from 1e-12 to 0.1. Default: 1e-5.",
                  .recorded = true, .elsewhere = "epsilon"},
    [WEIGHT] = {"weight", "HOW", "The weighting; by default natural.", .recorded = true,
                .choices = weighting_at, .elsewhere = "weighting"},
    [ROBUST] = {"robust", "R",
                "Briggs weighting, from -2 (nearly uniform) to 2 (nearly natural). Default: 0.",
                .recorded = true, .elsewhere = "briggs"},
    [BEAM] = {"beam", NULL, "Also write the dirty beam, as OUT-beam.fits.", .elsewhere = "psf"},
    [PNG] = {"quick-look", NULL, "Also draw the image, as OUT.png.", .elsewhere = "png"},
    {0},
};

enum { FIELD, WINDOWS, PER_WINDOW, COLUMN, IGNORE_FLAGS, ONE_HAND };
static const kit_option data_options[] = {
    [FIELD] = {"field", "NAME", "One field, by name or by number from 1. Default: each, as OUT-fieldN.fits.",
               .recorded = true, .elsewhere = "source"},
    [WINDOWS] = {"windows", "N,...", "Only these spectral windows or IFs, counted from 1.", .recorded = true,
                 .elsewhere = "spw"},
    [PER_WINDOW] = {"per-window", NULL, "An image of each window, as OUT-windowN.fits.", .recorded = true,
                    .elsewhere = "channels-out"},
    [COLUMN] = {"column", "NAME",
                "Of a Measurement Set. Default: CORRECTED_DATA if it has that, or else DATA.",
                .recorded = true, .elsewhere = "data-column"},
    [IGNORE_FLAGS] = {"ignore-flags", NULL, "Use flagged data too, with the absolute values of the weights.",
                      .recorded = true},
    [ONE_HAND] = {"one-hand", NULL,
                  "Take one polarisation as Stokes I where the other is missing or flagged.",
                  .recorded = true, .elsewhere = "pol"},
    {0},
};

enum { ITERATIONS, THRESHOLD, GAIN, MAJOR_GAIN, MASK, BOX };
static const kit_option clean_options[] = {
    [ITERATIONS] = {"iterations", "N",
                    "CLEAN for at most so many iterations. With --threshold alone: 100000.", .recorded = true,
                    .elsewhere = "niter"},
    [THRESHOLD] = {"threshold", "FLUX",
                   "CLEAN until no residual is larger than this, in Jy, mJy or uJy, or in sigma: units of "
                   "the residual's noise.",
                   .recorded = true, .elsewhere = "auto-threshold"},
    [GAIN] = {"gain", "G", "The part of a peak that an iteration takes. Default: 0.1.", .recorded = true},
    [MAJOR_GAIN] = {"major-gain", "G", "The part of the peak that a major cycle takes. Default: 0.7.",
                    .recorded = true, .elsewhere = "mgain"},
    [MASK] = {"mask", "FILE", "CLEAN only where this FITS image, on the same grid, is not 0.",
              .recorded = true, .elsewhere = "fits-mask"},
    [BOX] = {"box", "X1,Y1,X2,Y2",
             "CLEAN only in this box, any others and any mask. Pixels count from 1, as in FITS.",
             .repeats = true, .recorded = true},
    {0},
};

typedef struct {
    const char *name;
    double size;
} unit;

static const unit angles[] = {{"uas", ARCSEC / 1e6},
                              {"mas", ARCSEC / 1e3},
                              {"arcsec", ARCSEC},
                              {"arcmin", ARCSEC * 60},
                              {"deg", M_PI / 180},
                              {"rad", 1},
                              {"µas", ARCSEC / 1e6},
                              {"μas", ARCSEC / 1e6},
                              {"asec", ARCSEC},
                              {"\"", ARCSEC},
                              {"amin", ARCSEC * 60},
                              {"'", ARCSEC * 60},
                              {0}};
static const unit fluxes[] = {{"Jy", 1}, {"mJy", 1e-3}, {"uJy", 1e-6}, {"µJy", 1e-6}, {"μJy", 1e-6}, {0}};
static const unit sigmas[] = {{"sigma", 1}, {"sigmas", 1}, {"σ", 1}, {0}};

/* 0 if it was not given. */
static double read_quantity(kit_job *job, const kit_option *option, const unit *units, const char *examples)
{
    const char *text = kit_value(job, option);
    if (!text)
        return 0;
    char *end;
    const double number = strtod(text, &end);
    for (; units->name && number > 0 && isfinite(number); units++)
        if (strcasecmp(end + strspn(end, " "), units->name) == 0)
            return number * units->size;
    kit_wrong(job, "--%s takes a number above 0 and its unit, as in %s; \"%s\" %s", option->name, examples,
              text, *end || end == text || !(number > 0) ? "is not that" : "has no unit");
    return 0;
}

static double read_within(kit_job *job, const kit_option *option, double least, double most)
{
    double value = 0;
    if (kit_numbers(job, option, 1, 1, &value) && (value < least || value > most))
        kit_wrong(job, "--%s goes from %g to %g, and is %g", option->name, least, most, value);
    return value;
}

static bool cleans(const ta_imaging_options *options)
{
    return options->iterations > 0 || options->threshold > 0 || options->threshold_sigmas > 0;
}

static void read_clean_options(kit_job *job, ta_imaging_options *wanted)
{
    const kit_option *threshold = &clean_options[THRESHOLD];
    const char *text = kit_value(job, threshold);
    const bool in_sigmas = text && (strcasestr(text, "sigma") || strstr(text, "σ"));
    *(in_sigmas ? &wanted->threshold_sigmas : &wanted->threshold) =
        read_quantity(job, threshold, in_sigmas ? sigmas : fluxes, "0.5mJy or 3sigma");
    wanted->iterations = kit_integer(job, &clean_options[ITERATIONS], 0, INT_MAX, 0);
    wanted->gain = read_within(job, &clean_options[GAIN], 1e-4, 1);
    wanted->major_gain = read_within(job, &clean_options[MAJOR_GAIN], 0.01, 1);
    if (kit_given(job, &clean_options[ITERATIONS]) && wanted->iterations == 0)
        wanted->threshold = wanted->threshold_sigmas = 0;
    else
        for (int i = GAIN; i <= BOX && !cleans(wanted); i++)
            if (kit_given(job, &clean_options[i]))
                kit_wrong(job, "--%s belongs to CLEAN: add --iterations or --threshold",
                          clean_options[i].name);
}

static ta_imaging_options read_options(kit_job *job)
{
    ta_imaging_options wanted = {.size = sizeof wanted};
    const char *size = kit_value(job, &image_options[SIZE]);
    const char *width = size ? kit_take_until(job, &size, strchr(size, 'x') ? 'x' : ',') : NULL;
    if (size) {
        wanted.nx = kit_read_integer(job, &image_options[SIZE], width ? width : size, 1, TA_MAX_IMAGE_SIDE);
        wanted.ny = kit_read_integer(job, &image_options[SIZE], size, 1, TA_MAX_IMAGE_SIDE);
    }
    wanted.scale = read_quantity(job, &image_options[SCALE], angles, "0.33mas, 8arcsec or 1arcmin");
    wanted.accuracy = read_within(job, &image_options[ACCURACY], 1e-12, 0.1);
    wanted.robust = read_within(job, &image_options[ROBUST], -5, 5);
    const bool robust = kit_given(job, &image_options[ROBUST]);
    wanted.weighting = (ta_weighting)kit_choice(job, &image_options[WEIGHT], robust ? TA_WEIGHT_BRIGGS : 0);
    if (robust && wanted.weighting != TA_WEIGHT_BRIGGS)
        kit_wrong(job, "--robust belongs to --weight briggs");
    wanted.beam = kit_given(job, &image_options[BEAM]);
    read_clean_options(job, &wanted);
    return wanted;
}

static void close_observation(void *observation)
{
    ta_observation_close(observation);
}

static ta_observation *open_files(kit_job *job)
{
    ta_observation *observation = NULL;
    ta_error err;
    const ta_observation_options *options = TA_OPTIONS(
        ta_observation_options, .ignore_flags = kit_given(job, &data_options[IGNORE_FLAGS]),
        .one_hand = kit_given(job, &data_options[ONE_HAND]), .column = kit_value(job, &data_options[COLUMN]),
        .notice = kit_pass_notice, .warning = kit_pass_warning, .user = job);
    if (kit_accept(job, ta_observation_open(job->operands, job->operand_count, options, &observation, &err),
                   &err))
        kit_own(job, observation, close_observation);
    return observation;
}

typedef struct {
    int *items, count;
} numbers;

static numbers choose_fields(kit_job *job, const ta_observation *observation)
{
    const char *given = kit_value(job, &data_options[FIELD]), *list = NULL;
    int total = 0;
    bool named = false;
    for (; ta_observation_field(observation, total); total++)
        named |= given && strcasecmp(given, ta_observation_field(observation, total)->name) == 0;
    numbers fields = {.items = kit_alloc(job, (size_t)total, sizeof(int))};
    for (int i = 0; i < total; i++) {
        const char *name = ta_observation_field(observation, i)->name;
        if (given ? strcasecmp(given, named ? name : kit_format(job, "%d", i + 1)) == 0
                  : ta_observation_rows(observation, i, -1) > 0)
            fields.items[fields.count++] = i;
        if (i <= 30)
            list = kit_join(job, list, ", ", i < 30 ? kit_format(job, "%d (%s)", i + 1, name) : "...");
    }
    if (fields.count == 0)
        kit_wrong(job, "--field: there is no \"%s\"; the fields are %s", given, list);
    if (fields.count > 1)
        kit_notice(job, "there are %d phase centres, and each gets an image; --field chooses among %s",
                   fields.count, list);
    return fields;
}

static numbers choose_windows(kit_job *job, const ta_observation *observation)
{
    const char *given = kit_value(job, &data_options[WINDOWS]);
    int total = 0, count = 0;
    while (ta_observation_window(observation, total))
        total++;
    const char **items = given ? kit_split_list(job, given, &count) : NULL;
    bool *listed = kit_alloc(job, (size_t)total + 1, sizeof *listed);
    for (int i = 0; i < count; i++) {
        const int window = kit_read_integer(job, &data_options[WINDOWS], items[i], 1, total);
        listed[kit_ok(job) ? window : 0] = true;
    }
    numbers windows = {.items = kit_alloc(job, (size_t)total, sizeof(int))};
    for (int i = 0; i < total; i++)
        if (!given || listed[i + 1])
            windows.items[windows.count++] = i;
    return windows;
}

static radio_target plan_target(kit_job *job, ta_imaging_options options, const char *suffix)
{
    static const char *const kinds[] = {"-dirty", "-beam", "-model", "-residual"};
    const kit_file file = kit_output_file(job);
    const char *dot = strrchr(file.path, '.'), *ending = dot && !strchr(dot, '/') ? dot : "";
    const char *stem =
        kit_format(job, "%.*s%s", (int)(strlen(file.path) - strlen(ending)), file.path, suffix);
    radio_target planned = {options, .main_kind = cleans(&options) ? TA_IMAGE_RESTORED : TA_IMAGE_DIRTY};
    const ta_image_kind last = cleans(&options) ? TA_IMAGE_RESTORED
                               : options.beam   ? TA_IMAGE_BEAM
                                                : TA_IMAGE_DIRTY;
    for (unsigned kind = 0; kind <= last; kind++) {
        const char *path =
            kit_format(job, "%s%s%s", stem, kind == planned.main_kind ? "" : kinds[kind], ending);
        kit_check_file(job, planned.files[kind] = (kit_file){path, file.overwrite}, ".fits");
    }
    if (kit_given(job, &image_options[PNG])) {
        if (strcmp(ending, ".png") == 0)
            kit_wrong(job, "-o names the FITS file, and --quick-look puts the picture beside it");
        kit_check_file(job, planned.picture = (kit_file){kit_format(job, "%s.png", stem), file.overwrite},
                       ".png");
    }
    return planned;
}

static void add_box(kit_job *job, const char *text, const ta_imaging_options *grid, bool *mask)
{
    int count, at[4] = {0};
    const char **items = kit_split_list(job, text, &count);
    if (count != 4)
        kit_wrong(job, "--box takes the columns and rows of two corners, as in 120,120,140,135");
    for (int i = 0; i < 4 && kit_ok(job); i++)
        at[i] = kit_read_integer(job, &clean_options[BOX], items[i], 1, i % 2 ? grid->ny : grid->nx) - 1;
    const int left = at[0] < at[2] ? at[0] : at[2], bottom = at[1] < at[3] ? at[1] : at[3];
    for (int row = bottom; row <= bottom + abs(at[3] - at[1]) && kit_ok(job); row++)
        memset(mask + (ptrdiff_t)row * grid->nx + left, true, (size_t)abs(at[2] - at[0]) + 1);
}

static bool has_mask(const kit_job *job, const ta_imaging_options *options)
{
    return cleans(options) && (kit_given(job, &clean_options[MASK]) || kit_given(job, &clean_options[BOX]));
}

/* For options that have their grid. The caller frees it. */
static bool *make_mask(kit_job *job, const ta_observation *observation, const ta_imaging_options *options)
{
    bool *mask = calloc((size_t)options->nx * (size_t)options->ny + 1, sizeof *mask);
    if (!mask) {
        kit_fail(job, "out of memory for the mask");
        return NULL;
    }
    ta_error err;
    const char *path = kit_value(job, &clean_options[MASK]), *box;
    if (path && !kit_accept(job, ta_sky_mask_read(path, observation, options, mask, &err), &err))
        kit_hint(job, TA_ERR_MISMATCH, "Give the --size, --scale and --field that the mask was made for.");
    for (int position = 0; (box = kit_next(job, &clean_options[BOX], &position));)
        add_box(job, box, options, mask);
    return mask;
}

static void make_targets(kit_job *job, ta_observation *observation, radio_target *targets, int count,
                         numbers windows)
{
    ta_imaging_options grid = {.field = -1};
    ta_error err;
    for (int i = 0, made = 0; i < count && kit_begin_run(job); i++) {
        ta_imaging_options *options = &targets[i].options;
        ta_status status = TA_OK;
        /* A field's windows share one grid, and a mask needs it first. */
        if ((options->window_count < windows.count || has_mask(job, options)) &&
            (!options->nx || options->scale == 0)) {
            if (grid.field != options->field || !grid.nx || grid.scale == 0) {
                grid = *options;
                grid.windows = windows.items;
                grid.window_count = windows.count;
                status = ta_sky_image_choose_grid(job->flow, observation, &grid, &err);
            }
            options->nx = grid.nx;
            options->ny = grid.ny;
            options->scale = grid.scale;
        }
        ta_sky_image *image = NULL;
        bool *mask = status == TA_OK && has_mask(job, options) ? make_mask(job, observation, options) : NULL;
        options->mask = mask;
        if (status == TA_OK && kit_ok(job))
            status = ta_sky_image_make(job->flow, observation, options, &image, &err);
        options->mask = NULL;
        free(mask);
        if (status == TA_ERR_NODATA && (made > 0 || i + 1 < count))
            kit_warn(job, "left out %s: %s. --field and --windows choose what to image",
                     targets[i].files[targets[i].main_kind].path, err.message);
        else if (kit_end_run(job, status, &err) && image && !ta_flow_is_worker(job->flow))
            radio_write_image(job, image, &targets[i]);
        made += status == TA_OK;
        ta_sky_image_free(image);
    }
    kit_hint(job, TA_ERR_NODATA,
             "--ignore-flags uses flagged data, and --one-hand uses a single polarisation.");
    kit_hint(job, TA_ERR_LIMIT, "A smaller --size needs less; --memory sets the limit on memory.");
    if (job->failure && strstr(job->failure, "polarisation is missing"))
        kit_hint(job, TA_ERR_MISMATCH, "--one-hand takes one of RR, LL, XX and YY as Stokes I.");
    if (job->failure && strstr(job->failure, "pool only"))
        job->failure = "CLEAN runs on one machine: call it without tilealg-spark";
}

static void run(kit_job *job)
{
    ta_imaging_options wanted = read_options(job);
    if (job->operand_count == 0)
        kit_wrong_usage(job, "give a UVFITS file or a Measurement Set");
    if (!kit_output_file(job).path || strcmp(kit_output_file(job).path, "-") == 0)
        kit_check_file(job, kit_output_file(job), ".fits");
    ta_observation *observation = kit_ok(job) ? open_files(job) : NULL;
    if (!observation)
        return;
    const numbers fields = choose_fields(job, observation), windows = choose_windows(job, observation);
    const bool apart = kit_given(job, &data_options[PER_WINDOW]);
    radio_target *targets =
        kit_alloc(job, (size_t)fields.count * (size_t)(apart ? windows.count : 1), sizeof *targets);
    int count = 0;
    for (int f = 0; f < fields.count; f++)
        for (int w = 0; w < (apart ? windows.count : 1) && kit_ok(job); w++) {
            wanted.field = fields.items[f];
            wanted.windows = windows.items + w;
            wanted.window_count = apart ? 1 : windows.count;
            if (apart && ta_observation_rows(observation, wanted.field, *wanted.windows) == 0)
                continue;
            const char *field = fields.count > 1 ? kit_format(job, "-field%d", wanted.field + 1) : "";
            targets[count++] = plan_target(
                job, wanted, apart ? kit_format(job, "%s-window%d", field, *wanted.windows + 1) : field);
        }
    if (count == 0)
        kit_fail(job, "the chosen fields have no rows in the chosen windows");
    make_targets(job, observation, targets, count, windows);
}

static const kit_group image_group = {"Image", image_options}, data_group = {"Data", data_options};
static const kit_group clean_group = {"CLEAN", clean_options};
static const kit_group *const groups[] = {&image_group,      &data_group,      &clean_group,
                                          &kit_file_options, &kit_run_options, NULL};

static const kit_example examples[] = {
    {"A first look, with the size and scale from the data",
     "tilealg-radio image m87.uvfits --quick-look -o look.fits"},
    {"The dirty image and its beam",
     "tilealg-radio image m87.uvfits --size 180 --scale 0.33mas --beam -o dirty.fits"},
    {"An image of each IF", "tilealg-radio image m87.uvfits --per-window --weight uniform -o if.fits"},
    {"CLEAN",
     "tilealg-radio image m87.uvfits --size 256 --scale 0.2mas --robust 0 --threshold 5mJy -o m87.fits"},
    {"CLEAN in a box, down to the noise", "tilealg-radio image m87.uvfits --size 256 --scale 0.2mas --box "
                                          "115,115,200,160 --threshold 3sigma -o jet.fits"},
    {0},
};

const kit_command radio_image = {
    "image",
    "Make a Stokes I image from visibilities, and CLEAN it.",
    "FILE... -o OUT.fits",
    "Reads UVFITS files and Measurement Sets, of any size, and writes the dirty image in Jy/beam, with east "
    "to the "
    "left and north up. Wide fields are corrected for w. Autocorrelations and flagged data are left out.\n"
    "With --iterations or --threshold, OUT.fits is the restored image, and OUT-dirty.fits, OUT-beam.fits, "
    "OUT-model.fits and OUT-residual.fits are written too.",
    groups,
    examples,
    .run = run};

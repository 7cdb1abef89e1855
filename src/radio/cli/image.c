/* tilealg-radio image */
#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <tilealg/cluster.h>
#include <tilealg/radio/imaging.h>
#include <tilealg/render.h>

#include "cmdkit/options.h"
#include "cmdkit/picture.h"
#include "cmdkit/text.h"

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

/* The first four are what messages use. */
#define ARCSEC (M_PI / 648000)
static const unit angles[] = {{"uas", ARCSEC / 1e6},
                              {"mas", ARCSEC / 1e3},
                              {"arcsec", ARCSEC},
                              {"deg", M_PI / 180},
                              {"arcmin", ARCSEC * 60},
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

static const char *angle_text(kit_job *job, double angle)
{
    int i = 0;
    while (i < 3 && angle >= angles[i + 1].size / 10)
        i++;
    return kit_format(job, "%.3g%s", angle / angles[i].size, angles[i].name);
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

/* One field, in one window or in all that were chosen. */
typedef struct {
    ta_imaging_options options;
    ta_image_kind main_kind;
    kit_file files[TA_IMAGE_RESTORED + 1], picture; /* with no path if not wanted */
} target;

static target plan_target(kit_job *job, ta_imaging_options options, const char *suffix)
{
    static const char *const kinds[] = {"-dirty", "-beam", "-model", "-residual"};
    const kit_file file = kit_output_file(job);
    const char *dot = strrchr(file.path, '.'), *ending = dot && !strchr(dot, '/') ? dot : "";
    const char *stem =
        kit_format(job, "%.*s%s", (int)(strlen(file.path) - strlen(ending)), file.path, suffix);
    target planned = {options, .main_kind = cleans(&options) ? TA_IMAGE_RESTORED : TA_IMAGE_DIRTY};
    for (unsigned kind = 0; kind <= (cleans(&options) ? TA_IMAGE_RESTORED : options.beam); kind++) {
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

typedef struct {
    double least, most, rms, sum;
    int col, row; /* of the most */
} pixel_summary;

static pixel_summary summarise(const ta_sky_image *image, ta_image_kind kind)
{
    const double *pixel = image->pixels[kind];
    pixel_summary found = {.least = *pixel, .most = *pixel};
    for (int row = 0; row < image->ny; row++)
        for (int col = 0; col < image->nx; col++, pixel++) {
            if (*pixel > found.most)
                found = (pixel_summary){found.least, *pixel, found.rms, found.sum, col, row};
            found.least = *pixel < found.least ? *pixel : found.least;
            found.sum += *pixel;
            found.rms += *pixel * *pixel;
        }
    found.rms = sqrt(found.rms / image->nx / image->ny);
    return found;
}

/* Linear near 0 and logarithmic beyond the residual's level, so that faint things show beside the peak. */
static void draw(kit_job *job, const ta_sky_image *image, const target *planned, pixel_summary range)
{
    const double knee = 2 * (planned->main_kind ? summarise(image, TA_IMAGE_RESIDUAL) : range).rms + 1e-300;
    const double low = asinh(range.least / knee), span = asinh(range.most / knee) - low + 1e-300;
    const ta_ramp *ramp = ta_ramp_at(0);
    ta_color *colors = calloc((size_t)image->nx * (size_t)image->ny, sizeof *colors), *color = colors;
    if (!colors) {
        kit_fail(job, "out of memory for %s", planned->picture.path);
        return;
    }
    for (int row = image->ny - 1; row >= 0; row--)
        for (int col = 0; col < image->nx; col++) {
            const double value = image->pixels[planned->main_kind][(ptrdiff_t)row * image->nx + col];
            const double place = fmin((asinh(value / knee) - low) / span, 1 - 1e-9) * (ramp->color_count - 1);
            const uint8_t *ends = (const uint8_t *)&ramp->colors[(int)place];
            uint8_t *channels = (uint8_t *)color++;
            for (int i = 0; i < 4; i++)
                channels[i] = (uint8_t)lround(ends[i] + (place - floor(place)) * (ends[i + 4] - ends[i]));
        }
    kit_write_png(job, planned->picture, image->nx, image->ny, colors);
    free(colors);
}

static void report(kit_job *job, const ta_sky_image *image, const target *planned, pixel_summary range)
{
    const char *others = NULL;
    for (unsigned kind = 0; kind <= TA_IMAGE_RESTORED; kind++)
        if (planned->files[kind].path && kind != planned->main_kind)
            others = kit_join(job, others, ", ", planned->files[kind].path);
    if (planned->picture.path)
        others = kit_join(job, others, ", ", planned->picture.path);
    kit_summarise(job, planned->files[planned->main_kind].path,
                  kit_format(job, "%s, %d x %d pixels of %s; peak %.6g Jy/beam at pixel %d,%d",
                             image->field.name, image->nx, image->ny, angle_text(job, image->scale),
                             range.most, range.col + 1, range.row + 1),
                  NULL);
    if (others)
        kit_report(job, "also wrote %s", others);
    kit_report(job, "visibilities at %.6g MHz: %s used, %s flagged, %s not finite; %s",
               image->frequency / 1e6, kit_count_text(job, image->used), kit_count_text(job, image->flagged),
               kit_count_text(job, image->not_finite), kit_plural(job, image->planes, "w plane"));
    if (image->longest_baseline * image->scale > 0.5)
        kit_warn(job,
                 "these pixels are too coarse for the longest baselines, which need a --scale of %s or less",
                 angle_text(job, 0.5 / image->longest_baseline));
    if (image->pixels[TA_IMAGE_BEAM])
        kit_report(job, "beam: %s x %s at %.1f degrees", angle_text(job, image->beam_major),
                   angle_text(job, image->beam_minor), image->beam_angle * 180 / M_PI);
    if (!image->clean_end)
        return;
    static const char *const ends[] = {"reached the threshold", "reached the limit of iterations",
                                       "could not lower the residual any more"};
    const pixel_summary left = summarise(image, TA_IMAGE_RESIDUAL);
    kit_report(
        job,
        "CLEAN %s after %s in %s: %.6g Jy in the model; residual up to %.3g, rms %.3g, noise %.3g Jy/beam",
        ends[image->clean_end - 1], kit_plural(job, image->iterations, "iteration"),
        kit_plural(job, image->major_cycles, "major cycle"), summarise(image, TA_IMAGE_MODEL).sum,
        fmax(left.most, -left.least), left.rms, image->noise);
    if (image->iterations == 0 && image->clean_end == TA_CLEAN_THRESHOLD &&
        planned->options.threshold_sigmas > 0)
        kit_warn(job, "nothing was cleaned: the field is empty, or its sidelobes were taken for noise. Give "
                      "fewer sigma, or --threshold as a flux");
}

static void write_files(kit_job *job, const ta_sky_image *image, const target *planned)
{
    ta_error err;
    const ta_sky_write_options *options =
        TA_OPTIONS(ta_sky_write_options, .keep_existing = !kit_output_file(job).overwrite,
                   .command = kit_recorded_call(job), .flow = job->flow);
    for (unsigned kind = 0; kind <= TA_IMAGE_RESTORED && kit_go_on(job); kind++)
        if (planned->files[kind].path)
            kit_accept(job, ta_sky_image_write(image, kind, planned->files[kind].path, options, &err), &err);
    const pixel_summary range = summarise(image, planned->main_kind);
    if (planned->picture.path && kit_go_on(job))
        draw(job, image, planned, range);
    if (kit_ok(job))
        report(job, image, planned, range);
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

static void make_targets(kit_job *job, ta_observation *observation, target *targets, int count,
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
            write_files(job, image, &targets[i]);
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
    target *targets =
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

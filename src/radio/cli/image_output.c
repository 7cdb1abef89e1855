#include "radio/cli/image_output.h"

#include <stdlib.h>

#include <tilealg/render.h>

#include "cmdkit/options.h"
#include "cmdkit/picture.h"
#include "cmdkit/text.h"

static const char *angle_text(kit_job *job, double angle)
{
    static const struct {
        const char *name;
        double size;
    } units[] = {{"uas", ARCSEC / 1e6}, {"mas", ARCSEC / 1e3}, {"arcsec", ARCSEC}, {"deg", M_PI / 180}};
    int i = 0;
    while (i + 1 < KIT_COUNT_OF(units) && angle >= units[i + 1].size / 10)
        i++;
    return kit_format(job, "%.3g%s", angle / units[i].size, units[i].name);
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
static void draw(kit_job *job, const ta_sky_image *image, const radio_target *planned, pixel_summary range)
{
    const bool is_cleaned = planned->main_kind == TA_IMAGE_RESTORED;
    const double knee = 2 * (is_cleaned ? summarise(image, TA_IMAGE_RESIDUAL) : range).rms + 1e-300;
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

static void report(kit_job *job, const ta_sky_image *image, const radio_target *planned, pixel_summary range)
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

void radio_write_image(kit_job *job, const ta_sky_image *image, const radio_target *planned)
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

/* Images as FITS files. */
#include <math.h>
#include <time.h>

#include <tilealg/radio/imaging.h>

#include "base/text.h"
#include "radio/fits.h"
#include "radio/imaging/reader.h"

#define DEGREES (180 / M_PI)

static void write_number(ta_fits_output *fits, const char *stem, int axis, double value)
{
    char keyword[FLEN_KEYWORD];
    ta_format(keyword, sizeof keyword, axis ? "%s%d" : "%s", stem, axis);
    fits_write_key_dbl(fits->file, keyword, value, 15, NULL, &fits->status);
}

static void write_axis(ta_fits_output *fits, int axis, const char *type, const char *unit, int centre,
                       double value, double step)
{
    char keyword[FLEN_KEYWORD];
    ta_format(keyword, sizeof keyword, "CTYPE%d", axis);
    ta_fits_write_text(fits, keyword, type, NULL);
    write_number(fits, "CRPIX", axis, centre + 1);
    write_number(fits, "CRVAL", axis, value);
    write_number(fits, "CDELT", axis, step);
    ta_format(keyword, sizeof keyword, "CUNIT%d", axis);
    ta_fits_write_text(fits, keyword, unit, NULL);
}

static void write_provenance(ta_fits_output *fits, const ta_sky_image *image)
{
    if (*image->telescope)
        ta_fits_write_text(fits, "TELESCOP", image->telescope, NULL);
    if (*image->spectral_frame)
        ta_fits_write_text(fits, "SPECSYS", image->spectral_frame, NULL);
    if (image->start_mjd == 0)
        return;
    const double milliseconds = round((image->start_mjd - TA_UNIX_EPOCH_MJD) * 86400e3);
    const time_t seconds = (time_t)floor(milliseconds / 1000);
    struct tm day = {0};
    gmtime_r(&seconds, &day);
    char date[FLEN_VALUE];
    ta_format(date, sizeof date, "%04d-%02d-%02dT%02d:%02d:%02d.%03d", day.tm_year + 1900, day.tm_mon + 1,
              day.tm_mday, day.tm_hour, day.tm_min, day.tm_sec, (int)(milliseconds - 1000 * (double)seconds));
    ta_fits_write_text(fits, "DATE-OBS", date, NULL);
    write_number(fits, "MJD-OBS", 0, TA_UNIX_EPOCH_MJD + milliseconds / 86400e3);
}

static void write_header(ta_fits_output *fits, const ta_sky_image *image, ta_image_kind kind)
{
    const ta_sky_field *field = &image->field;
    const double ra = fmod(field->ra * DEGREES, 360), step = image->scale * DEGREES;
    ta_fits_write_text(fits, "BUNIT", kind == TA_IMAGE_MODEL ? "JY/PIXEL" : "JY/BEAM", NULL);
    ta_fits_write_text(fits, "BTYPE", "Intensity", NULL);
    ta_fits_write_text(fits, "OBJECT", field->name, NULL);
    if (image->pixels[TA_IMAGE_BEAM] && kind != TA_IMAGE_MODEL) {
        write_number(fits, "BMAJ", 0, image->beam_major * DEGREES);
        write_number(fits, "BMIN", 0, image->beam_minor * DEGREES);
        write_number(fits, "BPA", 0, image->beam_angle * DEGREES);
    }
    const bool old = field->frame == TA_FRAME_B1950;
    ta_fits_write_text(fits, "RADESYS", field->frame == TA_FRAME_ICRS ? "ICRS" : old ? "FK4" : "FK5", NULL);
    if (field->frame != TA_FRAME_ICRS)
        write_number(fits, "EQUINOX", 0, old ? 1950 : 2000);
    write_number(fits, "LONPOLE", 0, 180);
    write_axis(fits, 1, "RA---SIN", "deg", image->nx / 2, ra < 0 ? ra + 360 : ra, -step);
    write_axis(fits, 2, "DEC--SIN", "deg", image->ny / 2, field->dec * DEGREES, step);
    write_axis(fits, 3, "FREQ", "Hz", 0, image->frequency, image->bandwidth > 0 ? image->bandwidth : 1);
    write_axis(fits, 4, "STOKES", "", 0, 1, 1);
    write_provenance(fits, image);
    fits_write_key_longwarn(fits->file, &fits->status);
    ta_fits_write_text(fits, "ORIGIN", "libtilealg " TA_VERSION, NULL);
}

ta_status ta_sky_image_write(const ta_sky_image *image, ta_image_kind kind, const char *path,
                             const ta_sky_write_options *given, ta_error *err)
{
    ta_sky_write_options options;
    TA_REQUIRE(image, err);
    TA_REQUIRE(path, err);
    TA_TRY(TA_READ_SIZED(ta_sky_write_options, &options, given, err));
    if ((unsigned)kind > TA_IMAGE_RESTORED || !image->pixels[kind])
        return TA_FAIL(err, TA_ERR_ARGUMENT, "%s: no image of kind %d was made", path, (int)kind);
    ta_fits_output fits;
    ta_status status = ta_fits_create(&fits, path, options.keep_existing, err);
    if (status == TA_OK) {
        const locale_t previous = ta_enter_c_locale();
        fits_create_img(fits.file, image->accuracy < 1e-6 ? DOUBLE_IMG : FLOAT_IMG, 4,
                        (long[]){image->nx, image->ny, 1, 1}, &fits.status);
        write_header(&fits, image, kind);
        if (options.command)
            ta_fits_write_text(&fits, "COMMAND", options.command, NULL);
        ta_leave_c_locale(previous);
        fits_write_img_dbl(fits.file, 1, 1, (LONGLONG)image->nx * image->ny, (double *)image->pixels[kind],
                           &fits.status);
        status = ta_fits_commit(&fits, options.flow, err);
    }
    ta_fits_discard(&fits);
    return status;
}

/* CLEAN's mask, from a FITS image on the same grid. */
#include <math.h>

#include <tilealg/radio/imaging.h>

#include "base/memory.h"
#include "base/text.h"
#include "radio/fits.h"

enum { MAX_AXES = 8 };

/* NaN if it has none. */
static double axis_number(fitsfile *file, const char *stem, int axis)
{
    char keyword[FLEN_KEYWORD];
    ta_format(keyword, sizeof keyword, "%s%d", stem, axis);
    double value = NAN;
    return fits_read_key_dbl(file, keyword, &value, NULL, &(int){0}) == 0 ? value : NAN;
}

static ta_status check_size(fitsfile *file, const ta_imaging_options *grid, ta_error *err)
{
    long lengths[MAX_AXES] = {0};
    int count = 0, status = 0;
    fits_get_img_param(file, MAX_AXES, &(int){0}, &count, lengths, &status);
    TA_TRY(ta_fits_result(status, TA_ERR_FORMAT, "its header", err));
    bool is_plane = count >= 2 && count <= MAX_AXES && lengths[0] > 0;
    for (int i = 2; is_plane && i < count; i++)
        is_plane = lengths[i] == 1;
    if (!is_plane)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is not one image plane");
    if (lengths[0] != grid->nx || lengths[1] != grid->ny)
        return TA_FAIL(err, TA_ERR_MISMATCH, "it has %ld x %ld pixels, and the image %d x %d", lengths[0],
                       lengths[1], grid->nx, grid->ny);
    return TA_OK;
}

/* Each keyword that it has must put every pixel within a quarter of a pixel of the image's. */
static ta_status check_axes(fitsfile *file, const ta_sky_field *field, const ta_imaging_options *grid,
                            ta_error *err)
{
    const double degrees = 180 / M_PI, step = grid->scale * degrees, tolerance = 0.25;
    for (int axis = 1; axis <= 2; axis++) {
        const bool is_ra = axis == 1;
        const int side = is_ra ? grid->nx : grid->ny, centre = side / 2 + 1;
        double own_step = axis_number(file, is_ra ? "CD1_" : "CD2_", axis);
        if (isnan(own_step))
            own_step = axis_number(file, "CDELT", axis);
        if (fabs(own_step / (is_ra ? -step : step) - 1) * centre > tolerance)
            return TA_FAIL(err, TA_ERR_MISMATCH,
                           "its pixels are %.6g arcsec along axis %d, and the image's %.6g", own_step * 3600,
                           axis, (is_ra ? -step : step) * 3600);
        const double away =
            remainder(axis_number(file, "CRVAL", axis) - (is_ra ? field->ra : field->dec) * degrees, 360);
        if (fabs(away) * (is_ra ? cos(field->dec) : 1) > tolerance * step ||
            fabs(axis_number(file, "CRPIX", axis) - centre) > tolerance)
            return TA_FAIL(err, TA_ERR_MISMATCH,
                           "its CRVAL%d and CRPIX%d are not the phase centre of \"%s\" at pixel %d", axis,
                           axis, field->name, centre);
    }
    return TA_OK;
}

static ta_status read_pixels(fitsfile *file, const ta_imaging_options *grid, bool *mask, ta_error *err)
{
    double *values = ta_alloc((size_t)grid->nx, sizeof *values, err);
    if (!values)
        return TA_ERR_MEMORY;
    int status = 0;
    for (LONGLONG row = 0; row < grid->ny; row++) {
        if (fits_read_img_dbl(file, 1, 1 + row * grid->nx, grid->nx, NAN, values, &(int){0}, &status) != 0)
            break;
        for (int col = 0; col < grid->nx; col++)
            *mask++ = fabs(values[col]) > 0;
    }
    free(values);
    return ta_fits_result(status, TA_ERR_FORMAT, "its pixels are damaged or truncated", err);
}

ta_status ta_sky_mask_read(const char *path, const ta_observation *observation,
                           const ta_imaging_options *options, bool *mask, ta_error *err)
{
    TA_REQUIRE(path, err);
    TA_REQUIRE(mask, err);
    ta_imaging_options grid;
    TA_TRY(TA_READ_SIZED(ta_imaging_options, &grid, options, err));
    grid.ny = grid.ny ? grid.ny : grid.nx;
    const ta_sky_field *field = ta_observation_field(observation, grid.field);
    if (!field || grid.nx < 1 || grid.ny < 1 || !(grid.scale > 0))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "a mask needs an observation's field, and the image's size and scale");
    fitsfile *file;
    TA_TRY(ta_fits_open(path, &file, err));
    const locale_t previous = ta_enter_c_locale();
    ta_status status = check_size(file, &grid, err);
    if (status == TA_OK)
        status = check_axes(file, field, &grid, err);
    if (status == TA_OK)
        status = read_pixels(file, &grid, mask, err);
    ta_leave_c_locale(previous);
    fits_close_file(file, &(int){0});
    return ta_add_context(err, status, "the mask %s", path);
}

/* The tags that place a raster, read and written as GDAL does. */
#include <geotiff.h>
#include <string.h>

#include "base/memory.h"
#include "flow/flow.h"
#include "geotiff/geokeys.h"
#include "geotiff/header.h"

enum { TIEPOINT_VALUES = 6, MATRIX_VALUES = 16, MOST_TIEPOINTS = UINT16_MAX / TIEPOINT_VALUES };

ta_status ta_set_transform(ta_header *header, const double transform[6], ta_error *err)
{
    for (int i = 0; i < 6; i++)
        if (!isfinite(transform[i]))
            return TA_FAIL(err, TA_ERR_FORMAT, "its georeferencing holds a number that is not finite");
    if (transform[1] * transform[5] == transform[2] * transform[4])
        return TA_OK;
    memcpy(header->grid.transform, transform, sizeof header->grid.transform);
    header->grid.control_point_count = 0;
    header->grid.control_points = NULL;
    return TA_OK;
}

/* Moves the origin by `cells` along both axes: PixelIsPoint tags locate the centre of a cell. */
static void shift_origin(double transform[6], double cells)
{
    transform[0] += transform[1] * cells + transform[2] * cells;
    transform[3] += transform[4] * cells + transform[5] * cells;
}

static ta_status read_control_points(ta_header *header, ta_tag tiepoints, ta_error *err)
{
    const size_t count = tiepoints.count / TIEPOINT_VALUES;
    const double shift = header->grid.pixel_is_point ? 0.5 : 0, *values = tiepoints.values;
    if (count == 0)
        return TA_OK;
    ta_control_point *points = ta_flow_alloc(header->flow, count, sizeof *points);
    TA_KEPT(points, err);
    for (size_t i = 0; i < count; i++, values += TIEPOINT_VALUES)
        points[i] = (ta_control_point){values[0] + shift, values[1] + shift, values[3], values[4], values[5]};
    header->grid.control_points = points;
    header->grid.control_point_count = (int)count;
    return TA_OK;
}

static ta_status read_crs(ta_header *header, ta_tiff *tiff, bool *has_vertical, ta_error *err)
{
    ta_tag directory, doubles, text;
    TA_TRY(ta_tiff_get(tiff, TA_TAG_KEYS, TIFF_SHORT, &directory, err));
    TA_TRY(ta_tiff_get(tiff, TA_TAG_KEY_DOUBLES, TIFF_DOUBLE, &doubles, err));
    TA_TRY(ta_tiff_get(tiff, TA_TAG_KEY_TEXT, TIFF_ASCII, &text, err));
    ta_geokeys keys;
    TA_TRY(ta_geokeys_from_tags(directory, doubles, text, &keys, &header->grid.pixel_is_point, err));
    *has_vertical = ta_geokey_number(&keys, VerticalCSTypeGeoKey) != 0;
    return ta_crs_from_geokeys(header->flow, &keys, &header->grid.crs, err);
}

ta_status ta_read_place(ta_header *header, ta_tiff *tiff, ta_error *err)
{
    ta_tag scales, tiepoints, matrix;
    bool has_vertical_crs;
    TA_TRY(read_crs(header, tiff, &has_vertical_crs, err));
    TA_TRY(ta_tiff_get(tiff, TA_TAG_PIXEL_SCALE, TIFF_DOUBLE, &scales, err));
    TA_TRY(ta_tiff_get(tiff, TA_TAG_TIEPOINTS, TIFF_DOUBLE, &tiepoints, err));
    TA_TRY(ta_tiff_get(tiff, TA_TAG_MATRIX, TIFF_DOUBLE, &matrix, err));
    const double *scale = scales.values, *tie = tiepoints.values, *m = matrix.values;
    double transform[6];
    if (scales.count >= 2 && scale[0] != 0 && scale[1] != 0 && tiepoints.count >= TIEPOINT_VALUES) {
        /* A negative scale should mean south-up, but its writers mean north-up. */
        const double height = -fabs(scale[1]);
        memcpy(transform,
               (double[]){tie[3] - tie[0] * scale[0], scale[0], 0, tie[4] - tie[1] * height, 0, height},
               sizeof transform);
        /* With a vertical CRS, the third axis scales the heights. */
        if (has_vertical_crs && header->band_count == 1 && scales.count >= 3 && scale[2] != 0)
            header->bands[0].scaling = (ta_scaling){scale[2], tie[5] - tie[2] * scale[2]};
    } else if (matrix.count == MATRIX_VALUES) {
        memcpy(transform, (double[]){m[3], m[0], m[1], m[7], m[4], m[5]}, sizeof transform);
    } else {
        return read_control_points(header, tiepoints, err);
    }
    if (header->grid.pixel_is_point)
        shift_origin(transform, -0.5);
    return ta_set_transform(header, transform, err);
}

static ta_status write_transform(ta_tiff *tiff, const ta_grid *grid, ta_error *err)
{
    double t[6];
    memcpy(t, grid->transform, sizeof t);
    if (grid->pixel_is_point)
        shift_origin(t, 0.5);
    if (t[2] != 0 || t[4] != 0 || t[5] > 0) {
        const double matrix[MATRIX_VALUES] = {t[1], t[2], 0, t[0], t[4], t[5], 0, t[3], [15] = 1};
        return ta_tiff_set(tiff, TA_TAG_MATRIX, TIFF_DOUBLE, (ta_tag){matrix, MATRIX_VALUES}, err);
    }
    const double scale[] = {t[1], -t[5], 0}, tiepoint[] = {0, 0, 0, t[0], t[3], 0};
    TA_TRY(ta_tiff_set(tiff, TA_TAG_PIXEL_SCALE, TIFF_DOUBLE, (ta_tag){scale, 3}, err));
    return ta_tiff_set(tiff, TA_TAG_TIEPOINTS, TIFF_DOUBLE, (ta_tag){tiepoint, TIEPOINT_VALUES}, err);
}

static ta_status write_control_points(ta_tiff *tiff, const ta_grid *grid, ta_error *err)
{
    const size_t count = (size_t)grid->control_point_count;
    if (count > MOST_TIEPOINTS)
        return TA_FAIL(err, TA_ERR_LIMIT, "it has %zu control points; GeoTIFF holds %d", count,
                       MOST_TIEPOINTS);
    double *values = ta_alloc(count, TIEPOINT_VALUES * sizeof *values, err);
    if (!values)
        return TA_ERR_MEMORY;
    const double shift = grid->pixel_is_point ? 0.5 : 0;
    for (size_t i = 0; i < count; i++) {
        const ta_control_point point = grid->control_points[i];
        memcpy(values + i * TIEPOINT_VALUES,
               (double[]){point.col - shift, point.row - shift, 0, point.x, point.y, point.z},
               TIEPOINT_VALUES * sizeof *values);
    }
    const ta_status status =
        ta_tiff_set(tiff, TA_TAG_TIEPOINTS, TIFF_DOUBLE, (ta_tag){values, count * TIEPOINT_VALUES}, err);
    free(values);
    return status;
}

ta_status ta_write_place(ta_tiff *tiff, const ta_grid *grid, ta_error *err)
{
    if (ta_grid_has_transform(grid))
        TA_TRY(write_transform(tiff, grid, err));
    else if (grid->control_point_count > 0)
        TA_TRY(write_control_points(tiff, grid, err));
    ta_citation citation;
    ta_geokeys keys;
    TA_TRY(ta_crs_to_geokeys(grid->crs, &citation, &keys, err));
    if (!grid->crs && !grid->pixel_is_point)
        return TA_OK;
    const ta_geokey_directory directory = ta_geokeys_directory(&keys, grid->pixel_is_point);
    TA_TRY(ta_tiff_set(tiff, TA_TAG_KEYS, TIFF_SHORT, (ta_tag){directory.values, directory.count}, err));
    if (!grid->crs)
        return TA_OK;
    TA_TRY(ta_tiff_set(tiff, TA_TAG_KEY_DOUBLES, TIFF_DOUBLE, keys.doubles, err));
    return ta_tiff_set(tiff, TA_TAG_KEY_TEXT, TIFF_ASCII, keys.text, err);
}

#include "gdal/arrays.h"

#include <math.h>
#include <string.h>

#include <cpl_conv.h>
#include <cpl_string.h>

#include "base/text.h"
#include "gdal/attributes.h"

enum { DEEPEST_GROUP = 16, MOST_VARIABLES = 4096, MOST_COORDINATES = 1 << 22 };

static const char *unit_of(GDALMDArrayH array)
{
    const char *unit = array ? GDALMDArrayGetUnit(array) : NULL;
    return unit && *unit ? unit : ta_attribute_text(array, "units");
}

/* Listing */

static bool is_numeric(GDALMDArrayH array)
{
    GDALExtendedDataTypeH type = GDALMDArrayGetDataType(array);
    const bool numeric = GDALExtendedDataTypeGetClass(type) == GEDTC_NUMERIC;
    GDALExtendedDataTypeRelease(type);
    return numeric;
}

static void list_group(GDALGroupH group, int depth, char ***found, char ***coordinates)
{
    char **names = GDALGroupGetMDArrayNames(group, NULL);
    for (int i = 0; names && names[i] && i < MOST_VARIABLES; i++) {
        GDALMDArrayH array = GDALGroupOpenMDArray(group, names[i], NULL);
        if (array && GDALMDArrayGetDimensionCount(array) >= 2 && is_numeric(array))
            *found = CSLAddString(*found, GDALMDArrayGetFullName(array));
        char **named = CSLTokenizeString(
            CPLSPrintf("%.999s %.999s %.999s", ta_attribute_text(array, "bounds"),
                       ta_attribute_text(array, "climatology"), ta_attribute_text(array, "coordinates")));
        *coordinates = CSLInsertStrings(*coordinates, -1, named);
        CSLDestroy(named);
        GDALMDArrayRelease(array);
    }
    CSLDestroy(names);
    names = depth < DEEPEST_GROUP ? GDALGroupGetGroupNames(group, NULL) : NULL;
    for (int i = 0; names && names[i]; i++) {
        GDALGroupH inner = GDALGroupOpenGroup(group, names[i], NULL);
        if (inner)
            list_group(inner, depth + 1, found, coordinates);
        GDALGroupRelease(inner);
    }
    CSLDestroy(names);
}

char **ta_list_arrays(GDALGroupH root)
{
    char **found = NULL, **coordinates = NULL, **rasters = NULL;
    list_group(root, 0, &found, &coordinates);
    for (int i = 0; found && found[i]; i++)
        if (CSLFindString(coordinates, CPLGetFilename(found[i])) < 0 &&
            !EQUAL(CPLGetFilename(found[i]), "time_bnds"))
            rasters = CSLAddString(rasters, found[i]);
    CSLDestroy(found);
    CSLDestroy(coordinates);
    return rasters;
}

/* Axes */

typedef struct {
    char direction; /* 'X', 'Y' or 0 */
    bool is_in_degrees;
} axis_kind;

static axis_kind kind_of(const char *name, GDALMDArrayH values)
{
    const char *unit = unit_of(values);
    const bool may_be_degrees = !*unit || STARTS_WITH_CI(unit, "deg");
    const char *towards = STARTS_WITH_CI(unit, "degree") ? unit + strspn(unit, "degrs_") : "";
    if (EQUAL(name, "lon") || EQUAL(name, "longitude") || EQUAL(towards, "E") || EQUAL(towards, "ast") ||
        EQUAL(ta_attribute_text(values, "standard_name"), "longitude"))
        return (axis_kind){'X', may_be_degrees};
    if (EQUAL(name, "lat") || EQUAL(name, "latitude") || EQUAL(towards, "N") || EQUAL(towards, "north") ||
        EQUAL(ta_attribute_text(values, "standard_name"), "latitude"))
        return (axis_kind){'Y', may_be_degrees};
    const char *axis = ta_attribute_text(values, "axis");
    return (axis_kind){EQUAL(name, "x") || EQUAL(axis, "X")   ? 'X'
                       : EQUAL(name, "y") || EQUAL(axis, "Y") ? 'Y'
                                                              : '\0',
                       false};
}

static bool read_values(GDALMDArrayH values, size_t count, double *out)
{
    GDALExtendedDataTypeH type = GDALExtendedDataTypeCreate(GDT_Float64);
    const GUInt64 start = 0;
    const bool done = GDALMDArrayGetDimensionCount(values) <= 1 &&
                      GDALMDArrayRead(values, &start, &count, NULL, NULL, type, out, NULL, 0);
    GDALExtendedDataTypeRelease(type);
    const ta_scaling scaling = ta_array_scaling(values);
    for (size_t i = 0; done && i < count; i++)
        out[i] = out[i] * scaling.scale + scaling.offset;
    return done;
}

/* GDAL looks at only a few coordinates. A tenth of a cell lets Gaussian latitudes pass. */
static ta_status measure_axis(GDALMDArrayH values, size_t count, int which, ta_array_facts *out,
                              ta_error *err)
{
    if (count < 2 || count > MOST_COORDINATES || GDALMDArrayGetDimensionCount(values) != 1 ||
        GDALMDArrayGetTotalElementsCount(values) != count)
        return TA_OK;
    double *at = ta_alloc(count, sizeof *at, err);
    if (!at)
        return TA_ERR_MEMORY;
    if (read_values(values, count, at)) {
        /* Longitudes may start again at the date line, or at Greenwich. */
        for (size_t i = 2; which == 0 && out->is_in_degrees && i < count; i++)
            at[i] += at[1] > at[0] && at[i] < at[i - 1] - 180 ? 360 : 0;
        const double step = (at[count - 1] - at[0]) / (double)(count - 1);
        const double rounding = ta_array_type(values) == GDT_Float32 ? 0x1p-22 : 0;
        for (size_t i = 0; i < count; i++)
            out->is_uneven |=
                !(fabs(at[0] + (double)i * step - at[i]) <= fabs(step) / 10 + fabs(at[i]) * rounding);
        out->first[which] = at[0];
        out->step[which] = step;
    }
    free(at);
    return TA_OK;
}

static ta_status take_time(ta_plugin_file *file, GDALMDArrayH values, int axis, ta_array_facts *out,
                           ta_error *err)
{
    const size_t count = axis < 0 ? 1 : file->axes.sizes[axis];
    if (out->times || !strcasestr(unit_of(values), " since ") || count > TA_MAX_BANDS ||
        GDALMDArrayGetTotalElementsCount(values) != count)
        return TA_OK;
    double *times = ta_file_alloc(file, count, sizeof *times);
    TA_KEPT(out->times = times, err);
    out->time = axis;
    out->time_units = ta_file_text(file, unit_of(values));
    out->calendar = ta_file_text(file, ta_attribute_text(values, "calendar"));
    return read_values(values, count, times) ? TA_OK : ta_gdal_failure(err);
}

/* In the array's own group, or else in the root. */
static GDALMDArrayH open_beside(GDALGroupH root, GDALMDArrayH array, const char *name)
{
    const char *own = GDALMDArrayGetFullName(array);
    GDALMDArrayH found = GDALGroupOpenMDArrayFromFullname(
        root, CPLSPrintf("%.*s%s", (int)(CPLGetFilename(own) - own), own, name), NULL);
    return found ? found : GDALGroupOpenMDArray(root, name, NULL);
}

static ta_status examine_axes(ta_plugin_file *file, GDALDimensionH *dimensions, GDALMDArrayH *values,
                              ta_array_facts *out, ta_error *err)
{
    ta_axes *axes = &file->axes;
    axis_kind kinds[TA_MOST_AXES];
    int x = -1, y = -1;
    for (int i = 0; i < axes->count; i++) {
        kinds[i] = kind_of(GDALDimensionGetName(dimensions[i]), values[i]);
        x = kinds[i].direction == 'X' ? i : x;
        y = kinds[i].direction == 'Y' ? i : y;
    }
    axes->x = x >= 0 && y >= 0 ? x : axes->count - 1;
    axes->y = x >= 0 && y >= 0 ? y : axes->count - 2;
    out->is_in_degrees = x >= 0 && y >= 0 && kinds[x].is_in_degrees && kinds[y].is_in_degrees;
    out->has_coordinates = values[axes->x] && values[axes->y];
    if (out->has_coordinates) {
        TA_TRY(measure_axis(values[axes->x], axes->sizes[axes->x], 0, out, err));
        TA_TRY(measure_axis(values[axes->y], axes->sizes[axes->y], 1, out, err));
    }
    size_t bands = 1, depth = 1;
    for (int i = 0; i < axes->count; i++) {
        if (i == axes->x || i == axes->y)
            continue;
        bands = ta_size_mul(bands, axes->sizes[i]);
        axes->deep = axes->chunks[i] > depth ? i : axes->deep;
        depth = TA_MAX_OF(depth, axes->chunks[i]);
        TA_TRY(take_time(file, values[i], i, out, err));
    }
    axes->along = axes->deep >= 0 || !out->times ? axes->deep : out->time;
    if (bands == 0 || bands > TA_MAX_BANDS)
        return TA_FAIL(err, TA_ERR_LIMIT, "it would have %zu bands; the limit is %d", bands, TA_MAX_BANDS);
    return TA_OK;
}

/* One step that was cut from a series keeps its time as a coordinate with no axis. */
static ta_status find_lone_time(ta_plugin_file *file, GDALGroupH root, GDALMDArrayH array,
                                ta_array_facts *out, ta_error *err)
{
    char **names = CSLTokenizeString(ta_attribute_text(array, "coordinates"));
    ta_status status = TA_OK;
    for (int i = 0; names && names[i] && status == TA_OK; i++) {
        GDALMDArrayH values = open_beside(root, array, names[i]);
        status = take_time(file, values, -1, out, err);
        GDALMDArrayRelease(values);
    }
    CSLDestroy(names);
    return status;
}

ta_status ta_examine_array(ta_plugin_file *file, GDALGroupH root, GDALMDArrayH array, ta_array_facts *out,
                           ta_error *err)
{
    size_t count = GDALMDArrayGetDimensionCount(array), chunk_count;
    if (count > TA_MOST_AXES)
        return TA_FAIL(err, TA_ERR_LIMIT, "it has %zu axes; the limit is %d", count, TA_MOST_AXES);
    GDALDimensionH *dimensions = GDALMDArrayGetDimensions(array, &count);
    GUInt64 *chunks = GDALMDArrayGetBlockSize(array, &chunk_count);
    GDALMDArrayH values[TA_MOST_AXES] = {0};
    file->axes = (ta_axes){(int)count, .deep = -1};
    for (size_t i = 0; i < count; i++) {
        file->axes.sizes[i] = GDALDimensionGetSize(dimensions[i]);
        file->axes.chunks[i] = i < chunk_count ? TA_MIN_OF(chunks[i], file->axes.sizes[i]) : 0;
        values[i] = GDALDimensionGetIndexingVariable(dimensions[i]);
    }
    const ta_status status = examine_axes(file, dimensions, values, out, err);
    for (size_t i = 0; i < count; i++)
        GDALMDArrayRelease(values[i]);
    CPLFree(chunks);
    GDALReleaseDimensions(dimensions, count);
    TA_TRY(status);

    const char *mapping_name = ta_file_text(file, ta_attribute_text(array, "grid_mapping"));
    GDALMDArrayH mapping = mapping_name ? open_beside(root, array, mapping_name) : NULL;
    out->wkt = ta_file_text(
        file, ta_attribute_text(mapping, *ta_attribute_text(mapping, "crs_wkt") ? "crs_wkt" : "spatial_ref"));
    out->has_grid_mapping =
        mapping && !EQUAL(ta_attribute_text(mapping, "grid_mapping_name"), "latitude_longitude");
    GDALMDArrayRelease(mapping);
    out->type = ta_array_type(array);
    out->scaling = ta_array_scaling(array);
    TA_TRY(ta_examine_validity(file, array, err));
    return find_lone_time(file, root, array, out, err);
}

size_t ta_bands_per_step(const ta_axes *axes, int axis)
{
    size_t bands = 1;
    for (int i = axis + 1; i < axes->count; i++)
        bands *= i == axes->x || i == axes->y ? 1 : axes->sizes[i];
    return bands;
}

/* Reading */

static ta_status finish_rows(const ta_plugin_file *file, const ta_array_read *read, ta_error *err)
{
    const size_t rows = (size_t)read->window.rows, pitch = read->row_bytes;
    const size_t bytes = (size_t)read->window.cols * (size_t)GDALGetDataTypeSizeBytes(file->type);
    double *spare = ta_alloc((size_t)read->window.cols, sizeof *spare, err);
    if (!spare)
        return TA_ERR_MEMORY;
    for (size_t step = 0; step < read->steps; step++) {
        char *band = (char *)read->cells + step * rows * pitch;
        for (size_t row = 0; file->axes.rises && row < rows / 2; row++) {
            memcpy(spare, band + row * pitch, bytes);
            memcpy(band + row * pitch, band + (rows - 1 - row) * pitch, bytes);
            memcpy(band + (rows - 1 - row) * pitch, spare, bytes);
        }
        for (size_t row = 0; file->validity.blanks && row < rows; row++)
            ta_blank_invalid(file, band + row * pitch, (size_t)read->window.cols);
    }
    free(spare);
    return TA_OK;
}

ta_status ta_read_array(ta_handle *handle, void *argument, ta_error *err)
{
    const ta_array_read *read = argument;
    const ta_plugin_file *file = handle->file;
    const ta_axes *axes = &file->axes;
    const ta_window window = read->window;
    TA_TRY(ta_open_parts(handle, NULL, err));
    const GPtrDiff_t pitch = (GPtrDiff_t)read->row_bytes / GDALGetDataTypeSizeBytes(file->type);
    const size_t band = handle->part_count > 1 ? 0 : (size_t)read->band;
    GUInt64 start[TA_MOST_AXES];
    size_t count[TA_MOST_AXES];
    GPtrDiff_t strides[TA_MOST_AXES];
    for (int i = 0; i < axes->count; i++) {
        start[i] = band / ta_bands_per_step(axes, i) % axes->sizes[i];
        count[i] = i == axes->along ? read->steps : 1;
        strides[i] = pitch * window.rows;
    }
    start[axes->x] = (GUInt64)window.col;
    start[axes->y] =
        axes->rises ? axes->sizes[axes->y] - (size_t)(window.row + window.rows) : (size_t)window.row;
    count[axes->x] = (size_t)window.cols;
    count[axes->y] = (size_t)window.rows;
    strides[axes->x] = 1;
    strides[axes->y] = pitch;

    GDALExtendedDataTypeH type = GDALExtendedDataTypeCreate(file->type);
    ta_forget_gdal_failures();
    const bool done = GDALMDArrayRead(handle->parts[handle->part_count > 1 ? read->band : 0].array, start,
                                      count, NULL, strides, type, read->cells, NULL, 0);
    GDALExtendedDataTypeRelease(type);
    return done && !ta_gdal_has_failed() ? finish_rows(file, read, err) : ta_gdal_failure(err);
}

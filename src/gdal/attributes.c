#include "gdal/attributes.h"

#include <math.h>
#include <string.h>

#include <cpl_conv.h>
#include <cpl_string.h>

const char *ta_attribute_text(GDALMDArrayH array, const char *name)
{
    GDALAttributeH attribute = array ? GDALMDArrayGetAttribute(array, name) : NULL;
    const char *text = attribute ? GDALAttributeReadAsString(attribute) : NULL;
    text = CPLSPrintf("%.7900s", text ? text : "");
    GDALAttributeRelease(attribute);
    return text;
}

/* Returns how many it has stored, which is 0 if there are more than `most`, or if it is a word. */
static size_t numbers_of(GDALMDArrayH array, const char *name, double *out, size_t most)
{
    GDALAttributeH attribute = GDALMDArrayGetAttribute(array, name);
    size_t count = 0;
    double *values = attribute ? GDALAttributeReadAsDoubleArray(attribute, &count) : NULL;
    const char *text = ta_attribute_text(array, name);
    if (!values || count > most || (*values == 0 && CPLGetValueType(text) == CPL_VALUE_STRING))
        count = 0;
    if (count)
        memcpy(out, values, count * sizeof *out);
    CPLFree(values);
    GDALAttributeRelease(attribute);
    return count;
}

static GDALDataType number_type(GDALExtendedDataTypeH owned)
{
    const GDALDataType type = GDALExtendedDataTypeGetNumericDataType(owned);
    GDALExtendedDataTypeRelease(owned);
    return type;
}

GDALDataType ta_array_type(GDALMDArrayH array)
{
    return number_type(GDALMDArrayGetDataType(array));
}

static bool is_float_attribute(GDALMDArrayH array, const char *name)
{
    GDALAttributeH attribute = GDALMDArrayGetAttribute(array, name);
    const bool is = attribute && GDALDataTypeIsFloating(number_type(GDALAttributeGetDataType(attribute)));
    GDALAttributeRelease(attribute);
    return is;
}

/* Some drivers take these attributes for themselves, and others ignore them. */
ta_scaling ta_array_scaling(GDALMDArrayH array)
{
    int has_scale = 0, has_offset = 0;
    const double scale = GDALMDArrayGetScale(array, &has_scale),
                 offset = GDALMDArrayGetOffset(array, &has_offset);
    ta_scaling scaling = {has_scale ? scale : 1, has_offset ? offset : 0};
    numbers_of(array, "scale_factor", &scaling.scale, 1);
    numbers_of(array, "add_offset", &scaling.offset, 1);
    return scaling;
}

bool ta_array_is_coded(GDALMDArrayH array)
{
    static const char *const names[] = {"scale_factor", "add_offset", "valid_range",  "valid_min",
                                        "valid_max",    "_Unsigned",  "missing_value"};
    for (size_t i = 0; i < TA_COUNT_OF(names); i++)
        if (*ta_attribute_text(array, names[i]))
            return true;
    return false;
}

/* Validity */

static double least_of(GDALDataType type)
{
    return GDALAdjustValueToDataType(type, -0x1p70, NULL, NULL);
}

static double most_of(GDALDataType type)
{
    return GDALAdjustValueToDataType(type, 0x1p70, NULL, NULL);
}

/* Attributes are often doubles beside floats, and signed beside unsigned cells. */
static double as_stored(GDALMDArrayH array, double value)
{
    const GDALDataType type = ta_array_type(array);
    if (type == GDT_Float32 && fabs(value) < 0x1.ffffffp127)
        return (float)value;
    const bool wraps = value < 0 && isfinite(value) && EQUAL(ta_attribute_text(array, "_Unsigned"), "true") &&
                       !GDALDataTypeIsSigned(type);
    return wraps ? value + most_of(type) + 1 : value;
}

/* A range of floats beside packed integers is one of real values, as in NCEP's files, unless that puts it
 * far beyond what cells can hold. */
static void pack_range(GDALMDArrayH array, double range[2])
{
    const GDALDataType type = ta_array_type(array);
    const ta_scaling scaling = ta_array_scaling(array);
    if (GDALDataTypeIsFloating(type) || scaling.scale == 0 || (scaling.scale == 1 && scaling.offset == 0) ||
        !(is_float_attribute(array, "valid_range") || is_float_attribute(array, "valid_min") ||
          is_float_attribute(array, "valid_max")))
        return;
    const double a = (range[0] - scaling.offset) / scaling.scale,
                 b = (range[1] - scaling.offset) / scaling.scale;
    const double reach = 2 * (most_of(type) - least_of(type));
    if ((isfinite(a) && fabs(a) > reach) || (isfinite(b) && fabs(b) > reach))
        return;
    range[0] = round(fmin(a, b));
    range[1] = round(fmax(a, b));
}

/* What netCDF's library leaves in cells that were never written. Bytes have none. */
static double default_fill(GDALDataType type)
{
    return type == GDT_Float32 || type == GDT_Float64 ? 0x1.ep122
           : type == GDT_Int16 || type == GDT_Int32   ? least_of(type) + 1
           : type == GDT_UInt16 || type == GDT_UInt32 ? most_of(type)
                                                      : NAN;
}

ta_status ta_examine_validity(ta_plugin_file *file, GDALMDArrayH array, ta_error *err)
{
    const GDALDataType type = ta_array_type(array);
    const bool is_float = GDALDataTypeIsFloating(type);
    if (!is_float && GDALDataTypeIsSigned(type) && EQUAL(ta_attribute_text(array, "_Unsigned"), "true"))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                       "its cells are signed, but marked _Unsigned: save them in an unsigned type");
    ta_valid_values *v = &file->validity;
    *v = (ta_valid_values){0};
    double range[2] = {-INFINITY, INFINITY}, both[2], missing[TA_MOST_MISSING];
    numbers_of(array, "valid_min", &range[0], 1);
    numbers_of(array, "valid_max", &range[1], 1);
    if (numbers_of(array, "valid_range", both, 2) == 2)
        memcpy(range, both, sizeof range);
    pack_range(array, range);
    v->lowest = as_stored(array, range[0]);
    v->highest = as_stored(array, range[1]);
    const bool cuts_low = v->lowest <= v->highest && v->lowest > (is_float ? -INFINITY : least_of(type)),
               cuts_high = v->lowest <= v->highest && v->highest < (is_float ? INFINITY : most_of(type));
    v->lowest = cuts_low ? v->lowest : -INFINITY;
    v->highest = cuts_high ? v->highest : INFINITY;

    const size_t missing_count = numbers_of(array, "missing_value", missing, TA_MOST_MISSING);
    int has_own = 0;
    v->fill = GDALMDArrayGetNoDataValueAsDouble(array, &has_own);
    if (!has_own && !numbers_of(array, "_FillValue", &v->fill, 1)) {
        v->fill = missing_count ? *missing : EQUAL(file->driver, "netCDF") ? default_fill(type) : NAN;
        if (isnan(v->fill) && !is_float && (cuts_low || cuts_high))
            v->fill = cuts_high ? most_of(type) : least_of(type);
    }
    v->fill = as_stored(array, v->fill);
    /* GDAL's own has all the digits of a wide integer. */
    v->sets_nodata = !has_own && !isnan(v->fill);
    for (size_t i = 0; i < missing_count; i++)
        if (!isnan(missing[i]) && as_stored(array, missing[i]) != v->fill)
            v->missing[v->missing_count++] = as_stored(array, missing[i]);
    v->blanks = (cuts_low || cuts_high || v->missing_count) && (is_float || !isnan(v->fill));
    return TA_OK;
}

void ta_take_as_signed_bytes(ta_valid_values *values)
{
    values->is_signed_byte = true;
    if (values->fill >= INT8_MIN)
        return;
    values->blanks &= values->lowest > INT8_MIN || values->highest < INT8_MAX;
    values->fill = values->lowest > INT8_MIN ? INT8_MIN : INT8_MAX;
}

void ta_blank_invalid(const ta_plugin_file *file, void *cells, size_t count)
{
    enum { RUN = 512 };
    const ta_valid_values *v = &file->validity;
    const size_t size = (size_t)GDALGetDataTypeSizeBytes(file->type);
    double values[RUN], fill;
    GDALCopyWords(&(double){v->is_signed_byte && v->fill < 0 ? v->fill + 256 : v->fill}, GDT_Float64, 0,
                  &fill, file->type, 0, 1);
    for (size_t done = 0; v->blanks && done < count; done += RUN) {
        char *run = (char *)cells + done * size;
        const size_t length = TA_MIN_OF(count - done, RUN);
        GDALCopyWords(run, file->type, (int)size, values, GDT_Float64, sizeof *values, (int)length);
        for (size_t i = 0; i < length; i++) {
            const double value = v->is_signed_byte && values[i] > 127 ? values[i] - 256 : values[i];
            bool is_invalid = value < v->lowest || value > v->highest;
            for (int k = 0; k < v->missing_count; k++)
                is_invalid |= value == v->missing[k];
            if (is_invalid)
                memcpy(run + i * size, &fill, size);
        }
    }
}

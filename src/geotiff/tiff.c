#include "geotiff/tiff.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static tmsize_t read_bytes(thandle_t object, void *buffer, tmsize_t wanted)
{
    ta_tiff *tiff = object;
    const ta_medium *medium = tiff->medium;
    const uint64_t left = medium->size - TA_MIN_OF(tiff->position, medium->size);
    const size_t count = (size_t)TA_MIN_OF((uint64_t)wanted, left);
    tiff->read_past_end |= count < (size_t)wanted;
    if (count == 0 || tiff->failure.status != TA_OK)
        return 0;
    tiff->failure.status = ta_medium_read(medium, tiff->position, buffer, count, &tiff->failure);
    tiff->position += count;
    return tiff->failure.status == TA_OK ? (tmsize_t)count : 0;
}

static tmsize_t write_bytes(thandle_t object, void *buffer, tmsize_t count)
{
    ta_tiff *tiff = object;
    if (!tiff->medium->write || tiff->failure.status != TA_OK)
        return 0;
    tiff->failure.status =
        ta_medium_write(tiff->medium, tiff->position, buffer, (size_t)count, &tiff->failure);
    tiff->position += (uint64_t)count;
    return tiff->failure.status == TA_OK ? count : 0;
}

static toff_t seek(thandle_t object, toff_t offset, int whence)
{
    ta_tiff *tiff = object;
    const uint64_t origin = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? tiff->position : tiff->medium->size;
    return tiff->position = origin + offset;
}

static toff_t size_of(thandle_t object)
{
    return ((const ta_tiff *)object)->medium->size;
}

static int close_nothing(thandle_t object)
{
    (void)object;
    return 0;
}

/* Both handlers return 1, or libtiff would also call the handlers of the process. */

__attribute__((format(printf, 4, 0))) static int on_error(TIFF *handle, void *object, const char *module,
                                                          const char *format, va_list args)
{
    (void)handle, (void)module;
    ta_tiff *tiff = object;
    if (!tiff->complaint[0])
        ta_vformat(tiff->complaint, sizeof tiff->complaint, format, args);
    return 1;
}

/* The JPEG and fax decoders make up the cells that they cannot decode, and only warn. */
__attribute__((format(printf, 4, 0))) static int on_warning(TIFF *handle, void *object, const char *module,
                                                            const char *format, va_list args)
{
    (void)handle, (void)module;
    static const char *const signs_of_damage[] = {"remature E",  "remature e",           "data: bad ",
                                                  "data: found", "Line length mismatch", "Improper JPEG"};
    ta_tiff *tiff = object;
    char text[sizeof tiff->complaint];
    ta_vformat(text, sizeof text, format, args);
    for (size_t i = 0; i < TA_COUNT_OF(signs_of_damage); i++)
        if (!tiff->complaint[0] && strstr(text, signs_of_damage[i]))
            memcpy(tiff->complaint, text, strlen(text) + 1);
    return 1;
}

ta_status ta_tiff_open(ta_medium *medium, const char *mode, size_t largest_allocation, ta_tiff **out,
                       ta_error *err)
{
    *out = NULL;
    ta_tiff *tiff = ta_alloc_zeroed(1, sizeof *tiff, err);
    if (!tiff)
        return TA_ERR_MEMORY;
    tiff->medium = medium;
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options) {
        free(tiff);
        return TA_FAIL(err, TA_ERR_MEMORY, "out of memory in libtiff");
    }
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, (tmsize_t)largest_allocation);
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, tiff);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, tiff);
    tiff->handle = TIFFClientOpenExt("TIFF", mode, tiff, read_bytes, write_bytes, seek, close_nothing,
                                     size_of, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    if (!tiff->handle) {
        const ta_status status = ta_tiff_failure(tiff, err);
        free(tiff);
        return status == TA_OK ? TA_ERR_FORMAT : status;
    }
    tiff->complaint[0] = '\0';
    *out = tiff;
    return TA_OK;
}

typedef struct ta_converted {
    struct ta_converted *next;
    double values[];
} ta_converted;

void ta_tiff_close(ta_tiff *tiff)
{
    if (!tiff)
        return;
    tiff->failure.status = TA_ERR_CANCELLED; /* which turns away what libtiff would flush */
    TIFFClose(tiff->handle);
    for (ta_converted *list = tiff->converted, *next; list; list = next) {
        next = list->next;
        free(list);
    }
    free(tiff);
}

ta_status ta_tiff_check_medium(const ta_tiff *tiff, ta_error *err)
{
    if (tiff->failure.status != TA_OK)
        return TA_FAIL(err, tiff->failure.status, "%s", tiff->failure.message);
    if (tiff->read_past_end)
        return TA_FAIL(err, TA_ERR_FORMAT,
                       "the file is truncated or damaged: its header refers to more than its %" PRIu64
                       " bytes",
                       tiff->medium->size);
    return TA_OK;
}

ta_status ta_tiff_failure(const ta_tiff *tiff, ta_error *err)
{
    TA_TRY(ta_tiff_check_medium(tiff, err));
    return TA_FAIL(
        err, tiff->medium->write ? TA_ERR_IO : TA_ERR_FORMAT, "%slibtiff says \"%s\"",
        tiff->medium->write ? "" : "it is damaged: ", tiff->complaint[0] ? tiff->complaint : "failed");
}

ta_status ta_tiff_go_to(ta_tiff *tiff, uint64_t offset, ta_error *err)
{
    if (TIFFCurrentDirOffset(tiff->handle) != offset && !TIFFSetSubDirectory(tiff->handle, offset))
        return ta_tiff_failure(tiff, err);
    tiff->complaint[0] = '\0';
    return TA_OK;
}

/* NaN for a type that is no number. */
static double number_at(const TIFFField *field, const void *values, size_t i)
{
    switch (TIFFFieldDataType(field)) {
    case TIFF_SHORT:
        return ((const uint16_t *)values)[i];
    case TIFF_SSHORT:
        return ((const int16_t *)values)[i];
    case TIFF_LONG:
        return ((const uint32_t *)values)[i];
    case TIFF_SLONG:
        return ((const int32_t *)values)[i];
    case TIFF_FLOAT:
        return ((const float *)values)[i];
    default:
        return NAN;
    }
}

/* libtiff converts only tags that are registered, so without this a file would need GDAL in the process. */
static ta_status convert_tag(ta_tiff *tiff, const TIFFField *field, TIFFDataType type, ta_tag *tag,
                             ta_error *err)
{
    ta_converted *converted = ta_alloc(tag->count + 1, sizeof(double), err);
    if (!converted)
        return TA_ERR_MEMORY;
    converted->next = tiff->converted;
    tiff->converted = converted;
    for (size_t i = 0; i < tag->count; i++) {
        const double value = number_at(field, tag->values, i);
        if (type == TIFF_DOUBLE && !isnan(value))
            converted->values[i] = value;
        else if (type == TIFF_SHORT && value >= 0 && value <= UINT16_MAX)
            ((uint16_t *)converted->values)[i] = (uint16_t)value;
        else
            return TA_FAIL(err, TA_ERR_FORMAT, "its tag %" PRIu32 " has TIFF type %d, where %d is required",
                           TIFFFieldTag(field), TIFFFieldDataType(field), type);
    }
    tag->values = converted->values;
    return TA_OK;
}

/*
 * The arguments of TIFFGetField() and TIFFSetField() depend on whether GDAL or libgeotiff has registered the
 * tag anywhere in the process, so both functions below ask the field what it takes.
 */

ta_status ta_tiff_get(ta_tiff *tiff, uint32_t tag, TIFFDataType type, ta_tag *out, ta_error *err)
{
    *out = (ta_tag){0};
    const TIFFField *field = TIFFFindField(tiff->handle, tag, TIFF_ANY);
    if (!field)
        return TA_OK;
    void *values = NULL;
    uint32_t count = 0;
    uint16_t short_count = 0;
    const TIFFDataType stored = TIFFFieldDataType(field);
    if (!TIFFFieldPassCount(field)) {
        if (stored == TIFF_ASCII && TIFFGetField(tiff->handle, tag, &values) && values)
            count = (uint32_t)strlen(values);
    } else if (TIFFFieldReadCount(field) == TIFF_VARIABLE2) {
        TIFFGetField(tiff->handle, tag, &count, &values);
    } else if (TIFFGetField(tiff->handle, tag, &short_count, &values)) {
        count = short_count;
    }
    if (!values || count == 0)
        return TA_OK;
    const bool bytes_as_text = type == TIFF_ASCII && (stored == TIFF_BYTE || stored == TIFF_UNDEFINED);
    if (stored != type && !bytes_as_text) {
        *out = (ta_tag){values, count};
        return convert_tag(tiff, field, type, out, err);
    }
    *out = (ta_tag){values, type == TIFF_ASCII ? strnlen(values, count) : count};
    return TA_OK;
}

ta_status ta_tiff_set(ta_tiff *tiff, uint32_t tag, TIFFDataType type, ta_tag value, ta_error *err)
{
    if (value.count == 0)
        return TA_OK;
    const TIFFFieldInfo definition = {tag,          TIFF_VARIABLE, TIFF_VARIABLE,      type,
                                      FIELD_CUSTOM, true,          type != TIFF_ASCII, (char *)"GeoTIFF"};
    if (!TIFFFindField(tiff->handle, tag, TIFF_ANY) && TIFFMergeFieldInfo(tiff->handle, &definition, 1) != 0)
        return ta_tiff_failure(tiff, err);
    const TIFFField *field = TIFFFindField(tiff->handle, tag, TIFF_ANY);
    const int count = (int)value.count + (type == TIFF_ASCII);
    const int done = TIFFFieldPassCount(field) ? TIFFSetField(tiff->handle, tag, count, value.values)
                                               : TIFFSetField(tiff->handle, tag, value.values);
    return done ? TA_OK : ta_tiff_failure(tiff, err);
}

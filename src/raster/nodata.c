#include "raster/nodata.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "tile/cell_type.h"

#define SPACE " \t\r\n"

const char *ta_scan_number(const char *text, double *out)
{
    char word[400]; /* the largest double, written out in full */
    text += strspn(text, SPACE);
    const size_t length = strcspn(text, SPACE);
    if (length >= sizeof word)
        return NULL;
    for (size_t i = 0; i < length; i++)
        word[i] = (char)(text[i] == ',' ? '.' : text[i]);
    word[length] = '\0';
    const char *microsoft = word + (word[0] == '-' || word[0] == '+');
    if (strncmp(microsoft, "1.#", 3) == 0)
        *out = strncmp(microsoft + 3, "INF", 3) != 0 ? NAN : word[0] == '-' ? -INFINITY : INFINITY;
    else if (!ta_parse_double(word, out))
        return NULL;
    return text + length + strspn(text + length, SPACE);
}

ta_status ta_read_number(const char *text, const char *what, double *out, ta_error *err)
{
    const char *end = ta_scan_number(text, out);
    if (!end || *end)
        return TA_FAIL(err, TA_ERR_FORMAT, "its %s, \"%.60s\", is not a number", what, text);
    return TA_OK;
}

/* Reads plain digits without going through a double, which would round them. */
static bool parse_wide_integer(const char *text, ta_cell_type *type)
{
    char *end;
    errno = 0;
    if (type->storage == TA_INT64)
        type->marker.i = strtoll(text, &end, 10);
    else
        type->marker.u = strtoull(text, &end, 10);
    type->has_marker = errno == 0 && (type->storage == TA_INT64 || !strchr(text, '-'));
    return end[strspn(end, SPACE)] == '\0';
}

ta_status ta_parse_nodata(const char *text, ta_storage storage, ta_cell_type *out, ta_error *err)
{
    *out = ta_cell_type_raw(storage);
    if (!text || text[strspn(text, SPACE)] == '\0' || ta_same_word(text, "none"))
        return TA_OK;
    double value;
    TA_TRY(ta_read_number(text, "NoData value", &value, err));
    ta_cell_type type = *out;
    if (ta_is_64bit_integer(storage) && parse_wide_integer(text, &type)) {
        *out = type.has_marker ? type : *out;
        return TA_OK;
    }
    if (storage == TA_FLOAT32 && fabs(fabs(value) - FLT_MAX) < 1e-10 * FLT_MAX)
        value = copysign(FLT_MAX, value);
    /* What rounds to the largest float is meant to be it. */
    if (storage == TA_FLOAT32 && isfinite(value) && fabs(value) >= 0x1.ffffffp127)
        return TA_OK;
    /* GDAL cuts the fraction of a value that is within an integer type's range. */
    if (!ta_is_float(storage) &&
        ta_cell_type_with_marker(storage, value < 0 ? floor(value) : ceil(value), &type, NULL) == TA_OK)
        value = trunc(value);
    if (ta_cell_type_with_marker(storage, storage == TA_FLOAT32 ? (float)value : value, &type, NULL) == TA_OK)
        *out = type;
    return TA_OK;
}

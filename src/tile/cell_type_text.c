/* Cell types to and from their GeoTrellis names. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "tile/cell_type.h"

static bool is_integer_text(const char *text)
{
    text += *text == '-' || *text == '+';
    return *text != '\0' && text[strspn(text, "0123456789")] == '\0';
}

ta_status ta_cell_type_with_marker_text(ta_storage storage, const char *marker, ta_cell_type *out,
                                        ta_error *err)
{
    TA_REQUIRE(marker, err);
    TA_REQUIRE(out, err);
    TA_TRY(ta_cell_type_check(ta_cell_type_raw(storage), err));
    if (strcasecmp(marker, "none") == 0) {
        *out = ta_cell_type_raw(storage);
        return TA_OK;
    }
    if (ta_is_64bit_integer(storage) && is_integer_text(marker)) {
        ta_cell_type type = {.storage = storage, .has_marker = true};
        errno = 0;
        if (storage == TA_INT64)
            type.marker.i = strtoll(marker, NULL, 10);
        else
            type.marker.u = strtoull(marker, NULL, 10);
        if (errno == ERANGE || (storage == TA_UINT64 && marker[0] == '-' && type.marker.u != 0))
            return ta_refuse_marker(storage, marker, err);
        *out = type;
        return TA_OK;
    }
    double value;
    if (!ta_parse_double(marker, &value))
        return TA_FAIL(err, TA_ERR_FORMAT, "the NoData marker \"%s\" is not a number, \"nan\" or \"none\"",
                       marker);
    return ta_cell_type_with_marker(storage, value, out, err);
}

static ta_status parse_user_marker(ta_storage storage, const char *marker, ta_cell_type *out, ta_error *err)
{
    const bool is_unsigned = !ta_is_float(storage) && !ta_is_signed_integer(storage);
    if (!is_unsigned || marker[0] != '-')
        return ta_cell_type_with_marker_text(storage, marker, out, err);

    /* GeoTrellis spells an unsigned marker as the signed number with the same bits too. */
    ta_cell_type same_bits;
    if (ta_cell_type_with_marker_text(storage - 1, marker, &same_bits, NULL) != TA_OK)
        return ta_refuse_marker(storage, marker, err);
    *out = (ta_cell_type){storage, true, {.u = same_bits.marker.u & ta_storage_max(storage)}};
    return TA_OK;
}

ta_status ta_cell_type_parse(const char *name, ta_cell_type *out, ta_error *err)
{
    TA_REQUIRE(name, err);
    TA_REQUIRE(out, err);
    for (ta_storage storage = TA_BOOL; storage <= TA_FLOAT64; storage++) {
        const size_t length = strlen(ta_storage_name(storage));
        if (strncmp(name, ta_storage_name(storage), length) != 0)
            continue;
        const char *mode = name + length;
        if (*mode == '\0' || strcmp(mode, "raw") == 0) {
            *out = *mode ? ta_cell_type_raw(storage) : ta_cell_type_constant(storage);
            return TA_OK;
        }
        double number;
        if (storage != TA_BOOL && strncmp(mode, "ud", 2) == 0 &&
            (ta_is_float(storage) ? ta_parse_double(mode + 2, &number) : is_integer_text(mode + 2)))
            return ta_add_context(err, parse_user_marker(storage, mode + 2, out, err), "cell type \"%s\"",
                                  name);
    }
    return TA_FAIL(err, TA_ERR_FORMAT,
                   "\"%s\" is not a cell type: those are bool, int8 to int64, uint8 to uint64, float32 and "
                   "float64, alone or as in \"int16raw\" and \"int16ud-9999\"",
                   name);
}

ta_name ta_cell_type_marker_text(ta_cell_type type)
{
    ta_name name = {"none"};
    if (!type.has_marker)
        return name;
    if (ta_is_float(type.storage))
        ta_format(name.text, sizeof name.text, "%s", ta_double_text(type.marker.f).text);
    else if (ta_is_signed_integer(type.storage))
        ta_format(name.text, sizeof name.text, "%" PRId64, type.marker.i);
    else
        ta_format(name.text, sizeof name.text, "%" PRIu64, type.marker.u);
    return name;
}

/* As Java prints a double: "-9999.0", "0.001", "1.0E7", "-Infinity". */
static ta_name java_double_text(double value)
{
    ta_name name;
    ta_format(name.text, sizeof name.text, "%sInfinity", value < 0 ? "-" : "");
    if (isinf(value))
        return name;
    const bool plain = value == 0 || (fabs(value) >= 1e-3 && fabs(value) < 1e7);
    int decimals = 0;
    do
        ta_format(name.text, sizeof name.text, plain ? "%.*f" : "%.*E", ++decimals, value);
    while (ta_strtod(name.text, NULL) != value);
    char *exponent = strchr(name.text, 'E');
    if (exponent)
        ta_format(exponent, sizeof "E-324", "E%ld", strtol(exponent + 1, NULL, 10));
    return name;
}

ta_name ta_cell_type_name(ta_cell_type type)
{
    const char *storage = ta_storage_name(type.storage);
    const ta_nodata_mode mode = ta_cell_type_mode(type);
    ta_name name;
    if (mode == TA_NODATA_USER)
        ta_format(
            name.text, sizeof name.text, "%sud%s", storage,
            (ta_is_float(type.storage) ? java_double_text(type.marker.f) : ta_cell_type_marker_text(type))
                .text);
    else
        ta_format(name.text, sizeof name.text, "%s%s", storage,
                  mode == TA_NODATA_RAW && type.storage != TA_BOOL ? "raw" : "");
    return name;
}

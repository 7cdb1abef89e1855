/* Rational polynomial coefficients. A ta_rpc has the 92 numbers of the TIFF tag, in their order. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/flow.h"
#include "geotiff/labels.h"

enum { TAG = 50844, ERRORS = 2, SINGLES = 12, TERMS = 20, NUMBERS = SINGLES + 4 * TERMS };
_Static_assert(sizeof(ta_rpc) == NUMBERS * sizeof(double), "ta_rpc is the tag's numbers");

static const struct {
    const char *usual, *in_rpb;
} keys[] = {
    {"ERR_BIAS", "errBias"},           {"ERR_RAND", "errRand"},           {"LINE_OFF", "lineOffset"},
    {"SAMP_OFF", "sampOffset"},        {"LAT_OFF", "latOffset"},          {"LONG_OFF", "longOffset"},
    {"HEIGHT_OFF", "heightOffset"},    {"LINE_SCALE", "lineScale"},       {"SAMP_SCALE", "sampScale"},
    {"LAT_SCALE", "latScale"},         {"LONG_SCALE", "longScale"},       {"HEIGHT_SCALE", "heightScale"},
    {"LINE_NUM_COEFF", "lineNumCoef"}, {"LINE_DEN_COEFF", "lineDenCoef"}, {"SAMP_NUM_COEFF", "sampNumCoef"},
    {"SAMP_DEN_COEFF", "sampDenCoef"}};

static ta_status keep(ta_header *header, const void *numbers, ta_error *err)
{
    TA_KEPT(header->rpc = ta_flow_copy(header->flow, numbers, 1, sizeof(ta_rpc)), err);
    return TA_OK;
}

static ta_status tell_of_damage(const ta_header *header)
{
    ta_flow_warn(header->flow, "the RPCs of %s are incomplete, so outputs will lack them: restore them first",
                 header->name);
    return TA_OK;
}

ta_status ta_read_rpc_tag(ta_header *header, ta_tiff *tiff, ta_error *err)
{
    ta_tag tag;
    if (ta_tiff_get(tiff, TAG, TIFF_DOUBLE, &tag, err) != TA_OK || (tag.count && tag.count != NUMBERS))
        return tell_of_damage(header);
    return tag.count ? keep(header, tag.values, err) : TA_OK;
}

ta_status ta_write_rpc_tag(ta_tiff *tiff, const ta_rpc *rpc, ta_error *err)
{
    return ta_tiff_set(tiff, TAG, TIFF_DOUBLE, (ta_tag){rpc, rpc ? NUMBERS : 0}, err);
}

/* The numbers after "KEY:" or "KEY =", which may be a list in brackets. */
static bool find_numbers(const char *text, const char *key, double *out, int count)
{
    const char *at = text;
    do {
        if (!(at = strstr(at, key)))
            return false;
        at += strlen(key);
        at += strspn(at, " \t");
    } while (*at != ':' && *at != '=');
    at++;
    for (int i = 0; i < count; i++) {
        char *end;
        at += strspn(at, " \t\r\n(,");
        out[i] = ta_strtod(at, &end);
        if (end == at || !isfinite(out[i]))
            return false;
        at = end;
    }
    return true;
}

static bool find_numbered_terms(const char *text, const char *key, double *out)
{
    for (int term = 0; term < TERMS; term++) {
        char numbered[32];
        ta_format(numbered, sizeof numbered, "%s_%d", key, term + 1);
        if (!find_numbers(text, numbered, &out[term], 1))
            return false;
    }
    return true;
}

ta_status ta_read_rpc_text(ta_header *header, const char *text, ta_error *err)
{
    double numbers[NUMBERS], *next = numbers;
    for (size_t i = 0; i < TA_COUNT_OF(keys); i++) {
        const int count = i < SINGLES ? 1 : TERMS;
        if (!find_numbers(text, keys[i].usual, next, count) &&
            !find_numbers(text, keys[i].in_rpb, next, count) &&
            !(count == TERMS && find_numbered_terms(text, keys[i].usual, next))) {
            if (i >= ERRORS)
                return tell_of_damage(header);
            *next = -1;
        }
        next += count;
    }
    return keep(header, numbers, err);
}

ta_status ta_read_rpc_items(ta_header *header, const ta_xml *list, ta_error *err)
{
    ta_text text = {0};
    ta_status status = TA_OK;
    for (const ta_xml *item = ta_xml_child(list, "MDI"); item; item = ta_xml_next(item)) {
        const char *const parts[] = {ta_xml_attribute(item, "key"), ":", ta_xml_text(item), ";"};
        for (size_t i = 0; status == TA_OK && i < TA_COUNT_OF(parts); i++)
            status = parts[i] ? ta_text_append(&text, parts[i], strlen(parts[i]), err) : TA_OK;
    }
    if (status == TA_OK && text.text)
        status = ta_read_rpc_text(header, text.text, err);
    free(text.text);
    return status;
}

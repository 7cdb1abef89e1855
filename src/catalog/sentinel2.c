#include "catalog/sentinel2.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "geotiff/header.h"

/* The first element of that name at any depth. */
static const ta_xml *descendant(const ta_xml *parent, const char *name)
{
    const ta_xml *found = ta_xml_child(parent, name);
    for (const ta_xml *child = parent->first_child; child && !found; child = child->next)
        found = descendant(child, name);
    return found;
}

/* Leaves `*out` alone if there is no such element. */
static ta_status read_value(const ta_xml *element, double *out, ta_error *err)
{
    const char *text = ta_xml_text(element) ? ta_xml_text(element) : "";
    if (element && (ta_read_number(text, element->names, out, NULL) != TA_OK || !isfinite(*out)))
        return TA_FAIL(err, TA_ERR_FORMAT, "its %s, \"%.60s\", is not a number", element->names, text);
    return TA_OK;
}

static ta_status read_product(const ta_xml *root, const char *path, bool is_level1c,
                              ta_offset_evidence *evidence, ta_error *err)
{
    enum { CIRRUS = 10, LAST_ID = 12 }; /* ESA's ids count B10, which L2A lacks, and our L1C has last */
    double quantification = 10000, baseline = NAN;
    const char *scale_name = is_level1c ? "QUANTIFICATION_VALUE" : "BOA_QUANTIFICATION_VALUE",
               *offset_name = is_level1c ? "RADIO_ADD_OFFSET" : "BOA_ADD_OFFSET";
    if (!is_level1c && strstr(root->names, "Level-1C"))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                       "it is of Sentinel-2 L1C: to read it as that, name it MTD_MSIL1C.xml");
    TA_TRY(read_value(descendant(root, scale_name), &quantification, err));
    TA_TRY(read_value(descendant(root, "PROCESSING_BASELINE"), &baseline, err));
    if (quantification < 1)
        return TA_FAIL(err, TA_ERR_FORMAT, "its %s is below 1", scale_name);
    evidence->scale = 1 / quantification;
    if (!isnan(baseline))
        evidence->baseline = ta_offset_of_baseline(baseline, path);
    for (const ta_xml *offset = descendant(root, offset_name); offset; offset = ta_xml_next(offset)) {
        const char *text = ta_xml_attribute(offset, "band_id");
        double id = -1, value = 0;
        if (!text || !ta_parse_double(text, &id) || !(id >= 0 && id <= LAST_ID))
            return TA_FAIL(err, TA_ERR_FORMAT, "a %s has no band_id from 0 to 12", offset_name);
        TA_TRY(read_value(offset, &value, err));
        if (is_level1c || (int)id != CIRRUS)
            evidence->metadata[(int)id == CIRRUS ? LAST_ID : (int)id - (id > CIRRUS)] =
                (ta_offset_claim){path, value / quantification};
    }
    return TA_OK;
}

void ta_read_sentinel2_metadata(ta_flow *flow, const char *path, bool is_level1c,
                                ta_offset_evidence *evidence, ta_date *date)
{
    char *text = NULL;
    size_t length = 0;
    ta_xml *root = NULL;
    ta_error err;
    ta_status status = ta_load_text(flow, path, &text, &length, &err);
    if (status == TA_OK)
        status = ta_xml_parse(text, length, &root, &err);
    if (status == TA_OK)
        status = read_product(root, path, is_level1c, evidence, &err);
    *date = ta_date_in_path(status == TA_OK ? ta_xml_text(descendant(root, "PRODUCT_START_TIME")) : NULL);
    ta_xml_free(root);
    free(text);
    ta_flow_accept(flow, ta_add_context(&err, status, "%s", path), &err);
}

ta_offset_choice ta_choose_offset(const ta_offset_evidence *evidence, int band, ta_offset_claim given,
                                  ta_offset_claim tags, ta_date date)
{
    static const ta_date first_offset = {2022, 1, 25};
    const ta_offset_claim esa =
        evidence->metadata[band].source ? evidence->metadata[band] : evidence->baseline;
    /* A provider's word replaces ESA's, and is not at odds with it. */
    const bool replaced = evidence->provider.source != NULL;
    const ta_offset_claim none = {0},
                          claims[] = {given, tags, replaced ? evidence->provider : esa,
                                      replaced || !evidence->metadata[band].source ? none
                                                                                   : evidence->baseline};
    ta_offset_choice choice = {.is_given = given.source != NULL};
    for (size_t i = 0; i < TA_COUNT_OF(claims); i++)
        if (!choice.chosen.source)
            choice.chosen = claims[i];
        else if (claims[i].source && !choice.opposed.source &&
                 (claims[i].offset == 0) != (choice.chosen.offset == 0))
            choice.opposed = claims[i];
    const bool esa_may_have =
        esa.source ? esa.offset != 0 : !date.year || ta_date_to_days(date) >= ta_date_to_days(first_offset);
    choice.may_be_left_in_cells =
        !choice.is_given && choice.chosen.offset == 0 &&
        (!choice.chosen.source || choice.opposed.source || (evidence->provider_may_err && esa_may_have));
    return choice;
}

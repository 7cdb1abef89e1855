/* The CRSs of a flow: each definition is kept once. */
#include <string.h>

#include "base/medium.h"
#include "base/memory.h"
#include "base/text.h"
#include "crs/record.h"
#include "flow/flow.h"

static const ta_crs_ops ops = {ta_crs_compare,     ta_crs_known_geometry, ta_transformer_new,
                               ta_transformer_run, ta_transformer_free,   ta_crs_get_traits,
                               ta_crs_get_base,    ta_crs_rate_shift,     ta_crs_digest};

static const char latest_record_key;

const ta_crs_definition *ta_crs_definition_of(const ta_crs *crs)
{
    return crs && crs->ops == &ops ? &ta_crs_record_of(crs)->definition : NULL;
}

bool ta_same_wkt(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool identical(const ta_crs_definition *a, const ta_crs_definition *b)
{
    return a->code == b->code && a->vertical_code == b->vertical_code && a->geographic == b->geographic &&
           a->unit_code == b->unit_code && a->height_unit_code == b->height_unit_code &&
           a->format == b->format && ta_same_wkt(a->wkt, b->wkt) &&
           (!a->format || a->format->identical(a->encoding, b->encoding));
}

static const ta_crs *find(const ta_flow *flow, const ta_crs_definition *definition)
{
    enum { MOST_SEARCHED = 256 }; /* in each flow, in case every file has a CRS of its own */
    for (; flow; flow = ta_flow_outer(flow)) {
        const ta_crs_record *known = ta_flow_peek_slot(flow, &latest_record_key);
        for (int i = 0; known && i < MOST_SEARCHED; i++, known = known->earlier)
            if (identical(&known->definition, definition))
                return &known->base;
    }
    return NULL;
}

static void name_after_title(const char *title, char *name, size_t size)
{
    enum { LONGEST_TITLE = 80 };
    const char *first_quote = strstr(title, "[\"");
    const char *start = first_quote ? first_quote + 2 : title;
    int length = 0;
    while (length < LONGEST_TITLE && (unsigned char)start[length] >= ' ' && start[length] != '"')
        length++;
    if (length > 0)
        ta_format(name, size, "a user-defined CRS (%.*s)", length, start);
    else
        ta_format(name, size, "a user-defined CRS");
}

static const char *make_name(ta_flow *flow, const ta_crs_definition *definition, const char *title)
{
    char name[128];
    if (definition->code && definition->vertical_code)
        ta_format(name, sizeof name, "EPSG:%d+%d", definition->code, definition->vertical_code);
    else if (definition->code)
        ta_format(name, sizeof name, "EPSG:%d", definition->code);
    else
        name_after_title(title ? title : "", name, sizeof name);
    return ta_flow_copy_text(flow, name);
}

static void free_texts(void *object)
{
    ta_crs_record *record = object;
    free(record->texts);
    free(record->geometry);
    free(record->traits);
}

ta_status ta_crs_define(ta_flow *flow, const ta_crs_definition *definition, const char *title,
                        const ta_crs **out, ta_error *err)
{
    *out = find(flow, definition);
    if (*out)
        return TA_OK;
    void **latest = ta_flow_slot(flow, &latest_record_key);
    ta_crs_record *record = ta_flow_alloc(flow, 1, sizeof *record);
    TA_KEPT(latest && record && ta_flow_own(flow, record, free_texts), err);
    record->base = (ta_crs){.ops = &ops, .name = make_name(flow, definition, title), .flow = flow};
    TA_KEPT(record->base.name, err);
    record->definition = *definition;
    if (definition->wkt)
        TA_KEPT(record->definition.wkt = ta_flow_copy_text(flow, definition->wkt), err);
    if (definition->format)
        TA_KEPT(record->definition.encoding = definition->format->copy(flow, definition->encoding), err);
    record->earlier = *latest;
    *latest = record;
    *out = &record->base;
    return TA_OK;
}

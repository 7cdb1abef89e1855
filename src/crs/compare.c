/* Whether two CRSs place coordinates alike. PROJ is asked only where their definitions don't tell. */
#include "crs/proj_objects.h"
#include "crs/record.h"
#include "flow/flow.h"

static bool equal_by_proj(const ta_crs *a, const ta_crs *b)
{
    PJ_CONTEXT *context;
    PJ *first = NULL, *second = NULL;
    if (ta_proj_context_new(&context, NULL) != TA_OK)
        return false;
    const bool equal =
        ta_crs_to_proj(a, context, &first, NULL) == TA_OK &&
        ta_crs_to_proj(b, context, &second, NULL) == TA_OK &&
        (ta_proj_equivalent(context, first, second) || ta_proj_alike_and_nameless(context, first, second));
    proj_destroy(first);
    proj_destroy(second);
    proj_context_destroy(context);
    return equal;
}

/* A flow outlives its scopes, so its CRSs must not point to theirs. */
static void remember(ta_crs_record *record, const ta_crs_record *other, bool equal)
{
    if (!ta_flow_is_within(record->base.flow, other->base.flow))
        return;
    if (equal)
        record->last_equal = other;
    else
        record->last_unequal = other;
}

/* PROJ takes milliseconds, and a job may compare each of thousands of scenes with one grid. */
static bool equal_by_memory(ta_crs_record *a, ta_crs_record *b)
{
    if (a->last_equal == b || b->last_equal == a)
        return true;
    if (a->last_unequal == b || b->last_unequal == a)
        return false;
    const bool equal = equal_by_proj(&a->base, &b->base);
    remember(a, b, equal);
    remember(b, a, equal);
    return equal;
}

/* A file may give a code and then another unit. 0 if only the database knows. */
static int linear_unit(const ta_crs_definition *crs)
{
    if (crs->code == TA_EPSG_WGS84)
        return 0;
    return !crs->unit_code && ta_is_common_code(crs->code) ? TA_EPSG_METRE : crs->unit_code;
}

static bool plainly_equal(const ta_crs_definition *a, const ta_crs_definition *b)
{
    if (a->code && a->code == b->code && linear_unit(a) == linear_unit(b) &&
        linear_unit(a) != TA_UNIT_WITHOUT_CODE)
        return true;
    if (a->format != b->format)
        return false;
    if (a->format)
        return a->format->plainly_equal(a->encoding, b->encoding);
    return !a->code && !b->code && ta_same_wkt(a->wkt, b->wkt);
}

bool ta_crs_compare(const ta_crs *a, const ta_crs *b)
{
    const ta_crs_definition *first = ta_crs_definition_of(a), *second = ta_crs_definition_of(b);
    if (plainly_equal(first, second))
        return true;
    if (first->code != second->code && ta_is_common_code(first->code) && ta_is_common_code(second->code))
        return false;
    return equal_by_memory(ta_crs_record_of(a), ta_crs_record_of(b));
}

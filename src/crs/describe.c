/* From a CRS to text, for formats and other programs. */
#include <stdatomic.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "crs/proj_objects.h"
#include "crs/record.h"

#include <proj_experimental.h>

/* The code of an equivalent CRS of the same name. One that WKT carries may be left from before an edit. */
static void identify(PJ_CONTEXT *context, const PJ *object, char *code, size_t size)
{
    enum { SAME_NAME = 90 };
    int *confidence = NULL;
    PJ_OBJ_LIST *matches = proj_identify(context, object, NULL, NULL, &confidence);
    code[0] = '\0';
    for (int i = 0; matches && !code[0] && i < proj_list_get_count(matches); i++) {
        PJ *match = proj_list_get(context, matches, i);
        if (confidence[i] >= SAME_NAME && ta_proj_equivalent(context, object, match) &&
            proj_get_id_code(match, 0))
            ta_format(code, size, "%s:%s", proj_get_id_auth_name(match, 0), proj_get_id_code(match, 0));
        proj_destroy(match);
    }
    proj_int_list_destroy(confidence);
    proj_list_destroy(matches);
}

/* NULL unless `code` is that of a vertical CRS that goes with `horizontal`. */
static PJ *with_heights(PJ_CONTEXT *context, PJ *horizontal, int code)
{
    PJ *vertical = ta_proj_from_epsg(context, code, PJ_CATEGORY_CRS), *compound = NULL;
    if (vertical && proj_get_type(vertical) == PJ_TYPE_VERTICAL_CRS) {
        char name[256];
        ta_format(name, sizeof name, "%s + %s", proj_get_name(horizontal), proj_get_name(vertical));
        compound = proj_create_compound_crs(context, name, horizontal, vertical);
    }
    proj_destroy(vertical);
    return compound;
}

static ta_status new_texts(const ta_crs *crs, const char *wkt, ta_crs_texts **out, ta_error *err)
{
    if (!wkt)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "WKT cannot express %s", crs->name);
    const size_t size = strlen(wkt) + 1;
    *out = ta_alloc_zeroed(1, sizeof **out + size, err);
    if (!*out)
        return TA_ERR_MEMORY;
    memcpy((*out)->wkt, wkt, size);
    return TA_OK;
}

static ta_status describe(const ta_crs *crs, PJ_CONTEXT *context, ta_crs_texts **out, ta_error *err)
{
    const int vertical_code = ta_crs_definition_of(crs)->vertical_code;
    PJ *object;
    TA_TRY(ta_crs_to_proj_as_defined(crs, context, &object, err));
    char code[sizeof(*out)->authority_code];
    identify(context, object, code, sizeof code);
    PJ *compound = with_heights(context, object, vertical_code);
    const char *wkt = proj_as_wkt(context, compound ? compound : object, PJ_WKT2_2019,
                                  (const char *[]){"MULTILINE=NO", NULL});
    const ta_status status = new_texts(crs, wkt, out, err);
    if (status == TA_OK && !compound)
        ta_format((*out)->authority_code, sizeof code, "%s", code);
    else if (status == TA_OK && strncmp(code, "EPSG:", 5) == 0)
        ta_format((*out)->authority_code, sizeof code, "%s+%d", code, vertical_code);
    proj_destroy(compound);
    proj_destroy(object);
    return status;
}

/* Threads that ask at once each make the texts, and all get those of the first to finish. */
static ta_status get_texts(const ta_crs *crs, const ta_crs_texts **out, ta_error *err)
{
    if (!ta_crs_definition_of(crs))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "PROJ cannot make sense of %s", crs->name);
    ta_crs_record *record = ta_crs_record_of(crs);
    if (!record->texts) {
        PJ_CONTEXT *context;
        ta_crs_texts *texts = NULL, *none = NULL;
        TA_TRY(ta_proj_context_new(&context, err));
        const ta_status status = describe(crs, context, &texts, err);
        proj_context_destroy(context);
        TA_TRY(status);
        if (!atomic_compare_exchange_strong(&record->texts, &none, texts))
            free(texts);
    }
    *out = record->texts;
    return TA_OK;
}

ta_status ta_crs_wkt(const ta_crs *crs, const char **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_REQUIRE(crs, err);
    const ta_crs_texts *texts;
    TA_TRY(get_texts(crs, &texts, err));
    *out = texts->wkt;
    return TA_OK;
}

ta_status ta_crs_authority_code(const ta_crs *crs, const char **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_REQUIRE(crs, err);
    const ta_crs_texts *texts;
    TA_TRY(get_texts(crs, &texts, err));
    *out = texts->authority_code[0] ? texts->authority_code : NULL;
    return TA_OK;
}

/* A name that is a code says all, with no need of PROJ. */
uint64_t ta_crs_digest(const ta_crs *crs)
{
    const ta_crs_definition *definition = ta_crs_definition_of(crs);
    const ta_crs_texts *texts;
    const bool is_code = definition->code && !definition->unit_code && !definition->height_unit_code;
    return ta_hash_text(0,
                        is_code || get_texts(crs, &texts, &(ta_error){0}) != TA_OK ? crs->name : texts->wkt);
}

ta_status ta_wkt_shorten(const char *wkt, char *out, size_t size, ta_error *err)
{
    if (strlen(wkt) < size) {
        ta_format(out, size, "%s", wkt);
        return TA_OK;
    }
    PJ_CONTEXT *context;
    TA_TRY(ta_proj_context_new(&context, err));
    PJ *object = ta_proj_from_wkt(context, wkt);
    const char *shorter = object ? ta_proj_portable_wkt(context, object, size) : NULL;
    ta_format(out, size, "%s", shorter ? shorter : "");
    proj_destroy(object);
    proj_context_destroy(context);
    return TA_OK;
}

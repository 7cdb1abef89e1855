/* Which preset suits an item, and what its provider's numbers mean. */
#include "base/text.h"
#include "catalog/scene_names.h"
#include "catalog/stac_reader.h"

static ta_name_key key_of(const char *text)
{
    return ta_key_of(text, NAME_MAX);
}

/* Of the words with which an item describes itself. */
enum { KEYS = 6 };
typedef struct {
    ta_name_key keys[KEYS];
} description;

static bool mentions(const description *said, const char *words)
{
    for (int i = 0; i < KEYS; i++)
        if (strstr(said->keys[i].text, words))
            return true;
    return false;
}

static bool has_asset(const ta_stac_item *item, const char *key, const char *other_key)
{
    const json_t *assets = json_object_get(item->json, "assets");
    return json_object_get(assets, key) || json_object_get(assets, other_key);
}

/* LP DAAC's older items tell only in their files' names. */
static const char *name_of_fmask(const ta_stac_item *item)
{
    const char *href = ta_json_text(json_object_get(json_object_get(item->json, "assets"), "Fmask"), "href");
    return strrchr(href, '/') ? strrchr(href, '/') : href;
}

static const ta_product *product_named(ta_stac_item *item)
{
    const json_t *properties = item->properties;
    const description said = {
        {key_of(ta_json_text(item->json, "id")), key_of(item->collection),
         key_of(ta_json_text(properties, "platform")), key_of(ta_json_text(properties, "constellation")),
         key_of(ta_json_text(properties, "s2:product_type")), key_of(name_of_fmask(item))}};
    unsigned named = 0;
    for (int i = 0; i < KEYS; i++) {
        const unsigned set = said.keys[i].text[1] ? ta_products_named(said.keys[i].text) : 0;
        /* A name such as "landsat-c2-l2" doesn't tell which. */
        named |= set & (set - 1) & ~(1U << TA_HLS_L30 | 1U << TA_HLS_S30) ? 0 : set;
    }
    for (int hls = TA_HLS_L30; hls <= TA_HLS_S30; hls++)
        if (named & 1U << hls)
            return &ta_products[hls];

    item->is_mosaic = ta_json_is(properties, "product:type", "S2MSI_L3__MCQ");
    const bool is_l2a =
        has_asset(item, "scl", "SCL") || mentions(&said, "L2A_") || mentions(&said, "_S2MSI2A_");
    if (item->is_mosaic || (is_l2a && named & 1U << TA_SENTINEL2))
        return &ta_products[TA_SENTINEL2];

    const bool is_level2 = mentions(&said, "_L2SP_") || mentions(&said, "_L2SR_") ||
                           mentions(&said, "_C2_L2_") || mentions(&said, "_C2L2_") ||
                           strncmp(ta_json_text(properties, "landsat:correction"), "L2", 2) == 0;
    for (int landsat = TA_LANDSAT_OLI; is_level2 && landsat <= TA_LANDSAT_TM; landsat++)
        if (named & 1U << landsat)
            return &ta_products[landsat];
    return NULL;
}

static const json_t *either(const json_t *properties, const char *key, const char *older_key)
{
    const json_t *value = json_object_get(properties, key);
    return value && !json_is_null(value) ? value : json_object_get(properties, older_key);
}

/* 0 if it is not known. */
static double baseline_of(const ta_stac_item *item)
{
    const json_t *properties = item->properties;
    double baseline =
        ta_json_number(either(properties, "s2:processing_baseline", "sentinel:processing_baseline"));
    const char *const names[] = {ta_json_text(properties, "s2:product_uri"),
                                 ta_json_text(properties, "sentinel:product_id"),
                                 ta_json_text(item->json, "id")};
    for (int i = 0; i < 3 && isnan(baseline); i++) {
        const char *mark = strstr(names[i], "_N0");
        if (mark && strspn(mark + 2, "0123456789") == 4)
            baseline = ta_strtod(mark + 2, NULL) / 100;
    }
    return isnan(baseline) ? 0 : baseline;
}

void ta_stac_find_product(ta_stac_item *item)
{
    item->product = product_named(item);
    for (int i = 0; i < TA_PRODUCTS && !item->product; i++)
        if (item->reader->sensor_products & 1U << i)
            item->product = &ta_products[i];
    if (item->product && item->product->offset_varies)
        item->scene.baseline = baseline_of(item);
}

static void choose_offset(ta_stac_item *item, ta_rescaling *rescaling)
{
    const json_t *flag =
        either(item->properties, "earthsearch:boa_offset_applied", "sentinel:boa_offset_applied");
    const double baseline = item->scene.baseline;
    const ta_offset_evidence evidence = {
        /* Earth Search has removed the offset from the cells, and declares it all the same. */
        .provider = {json_is_true(flag) || item->is_mosaic ? "the provider" : NULL, 0},
        .metadata = {{rescaling->has_offset ? "the item" : NULL, rescaling->offset}},
        .baseline = ta_offset_of_baseline(baseline, baseline > 0 ? "its baseline" : NULL)};
    const ta_offset_claim none = {0};
    const ta_offset_choice choice = ta_choose_offset(&evidence, 0, none, none, item->scene.listed.entry.date);
    const bool esa_may_have =
        ta_date_to_days(item->scene.listed.entry.date) >= ta_date_to_days((ta_date){2022, 1, 25});
    /* Where the item says nothing at all, the file's tag may. */
    rescaling->has_offset = choice.chosen.source || rescaling->has_scale;
    rescaling->offset = choice.chosen.offset;
    item->has_unknown_offset |= !rescaling->has_offset && esa_may_have;
    item->has_disputed_offset |= json_is_false(flag) && choice.chosen.offset != 0;
}

void ta_stac_apply_product(ta_stac_item *item, const ta_product_band *band, bool is_float, ta_asset *asset)
{
    const ta_product_encoding *encoding = &item->product->encodings[band->kind];
    ta_rescaling *rescaling = &asset->rescaling;
    asset->quality = band->kind == TA_BAND_QUALITY;
    if (is_float && !asset->quality && !rescaling->has_scale)
        return; /* they are scaled already */
    if (!asset->nodata && !item->is_mosaic)
        asset->nodata = ta_stac_keep_text(item->reader, ta_double_text(encoding->fill).text);
    if (asset->quality) {
        *rescaling = (ta_rescaling){0};
        return;
    }
    if (item->product->offset_varies) {
        choose_offset(item, rescaling);
    } else if (!rescaling->has_offset) {
        const bool is_usual = !rescaling->has_scale || fabs(rescaling->scale / encoding->scale - 1) < 1e-6;
        rescaling->has_offset = true;
        rescaling->offset = is_usual ? encoding->offset : 0;
    }
    if (!rescaling->has_scale)
        rescaling->scale = encoding->scale;
    rescaling->has_scale = true;
    if (rescaling->offset < encoding->shift / 2)
        rescaling->offset += encoding->shift;
    asset->unit = band->kind == TA_BAND_THERMAL ? "K" : NULL;
    asset->saturated = rescaling->scale == encoding->scale && !item->is_mosaic ? encoding->saturated : 0;
}

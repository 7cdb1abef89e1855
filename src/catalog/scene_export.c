#include "catalog/scene_export.h"

#include <string.h>

#include <tilealg/inputs.h>

#include "base/text.h"
#include "catalog/scene_names.h"
#include "catalog/source.h"
#include "layer/date.h"
#include "layer/layer.h"

/* B4 is B04, and for Landsat SR_B4; `*is_bare` tells of the last. -1 if the product has no such band. */
static int find_band(const ta_product *product, const char *name, bool *is_bare)
{
    static const char *const prefixes[] = {"B0", "SR_B", "ST_B"};
    int band = name ? ta_product_find_band(product, name) : -1;
    for (int i = 0; i < 3 && band < 0 && name && ta_lower(*name) == 'b'; i++) {
        char code[16];
        ta_format(code, sizeof code, "%s%s", prefixes[i], name + 1 + (name[1] == '0'));
        band = ta_product_find_band(product, code);
        *is_bare |= band >= 0 && i > 0;
    }
    return band;
}

static int count_known(const ta_layer *file, const ta_product *product)
{
    int count = 0;
    for (int i = 0; i < file->band_count; i++)
        count += find_band(product, file->bands[i].name, &(bool){false}) >= 0;
    return count;
}

static const ta_product *choose_product(const ta_layer *file, const char *path, const char *key,
                                        const char *sensor)
{
    ta_flow *flow = file->flow;
    if (!sensor)
        return ta_flow_fail(flow, TA_ERR_MISMATCH,
                            "%s has %d bands in one file, and band numbers differ between products. Give the "
                            "sensor: sentinel2, landsat4 to landsat9, hls-l30 or hls-s30",
                            path, file->band_count);
    unsigned possible = ta_products_of_sensor(flow, sensor);
    if (possible & ta_products_named(key))
        possible &= ta_products_named(key);
    const ta_product *best = NULL;
    int most = 0;
    bool is_tied = false;
    for (int i = 0; i < TA_PRODUCTS; i++) {
        const int known = possible & 1U << i ? count_known(file, &ta_products[i]) : 0;
        is_tied = known > most ? false : is_tied || known == most;
        best = known > most ? &ta_products[i] : best;
        most = known > most ? known : most;
    }
    if (!best)
        return ta_flow_fail(
            flow, TA_ERR_MISMATCH,
            "%s has no band named as those of %s are, such as B4, SR_B4 or red. Name its bands "
            "one by one: red=%s:1",
            path, sensor, path);
    if (is_tied)
        return ta_flow_fail(
            flow, TA_ERR_MISMATCH,
            "the bands of %s don't tell which satellite it is of. Give the sensor: landsat4 to "
            "landsat9, hls-l30 or hls-s30",
            path);
    return best;
}

void ta_describe_export(const ta_layer *file, const char *path, const ta_scene_options *options,
                        ta_scene_parts *out)
{
    const ta_name_key key = ta_key_of(strrchr(path, '/') ? strrchr(path, '/') : path, NAME_MAX);
    const ta_product *product = out->product = choose_product(file, path, key.text, options->sensor);
    for (int i = 0; product && i < file->band_count; i++) {
        bool is_bare = false;
        const int band = find_band(product, file->bands[i].name, &is_bare);
        if (band < 0)
            continue;
        if (out->sources[band])
            ta_flow_fail(file->flow, TA_ERR_MISMATCH, "bands %d and %d of %s are both %s", out->numbers[band],
                         i + 1, path, product->bands[band].code);
        out->sources[band] = path;
        out->numbers[band] = i + 1;
        out->guess = is_bare ? TA_GUESSED_LEVEL : out->guess;
    }
    if (!ta_flow_ok(file->flow) || !product)
        return;
    char title[64];
    ta_format(title, sizeof title, "Landsat %s %s", product->satellites ? product->satellites : "",
              product->title);
    out->title = product->satellites ? ta_flow_copy_text(file->flow, title) : NULL;
    const ta_named_date named = ta_find_date(key.text);
    out->date = named.date.year ? named.date : ta_date_in_path(ta_file_item(file, TA_DATE_ITEM));
    if (product->offset_varies)
        ta_note_offset_evidence(key.text, "a file's name", &out->offset);
}

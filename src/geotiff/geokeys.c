/* The key directory, from and to its tags. */
#include "geotiff/geokeys.h"

#include <geotiff.h>
#include <geovalues.h>
#include <string.h>

#include "base/memory.h"

const ta_geokey *ta_geokey_find(const ta_geokeys *keys, int id)
{
    for (int i = 0; i < keys->count; i++)
        if (keys->keys[i].id == id)
            return &keys->keys[i];
    return NULL;
}

int ta_geokey_number(const ta_geokeys *keys, int id)
{
    const ta_geokey *key = ta_geokey_find(keys, id);
    return key && key->tag == 0 ? key->value : 0;
}

ta_tag ta_geokey_text(const ta_geokeys *keys, int id)
{
    const ta_geokey *key = ta_geokey_find(keys, id);
    if (!key || key->tag != TA_TAG_KEY_TEXT)
        return (ta_tag){"", 0};
    const char *text = (const char *)keys->text.values + key->value;
    return (ta_tag){text, key->count - (size_t)(text[key->count - 1] == '|')};
}

/* Brings a key's values within reach, or fails. A key that holds nothing gets a count of 0. */
static ta_status resolve_key(ta_geokey *key, ta_tag directory, ta_tag doubles, ta_tag text, ta_error *err)
{
    const size_t end = (size_t)key->value + key->count;
    if (key->tag == 0)
        key->count = 1;
    else if (key->tag == TA_TAG_KEY_TEXT) /* writers often miscount, and text is seldom more than a comment */
        key->count = (uint16_t)(TA_MIN_OF(end, text.count) - TA_MIN_OF(key->value, text.count));
    else if (key->tag == TA_TAG_KEYS && key->count > 0 && end <= directory.count)
        *key = (ta_geokey){key->id, 0, 1, ((const uint16_t *)directory.values)[key->value]};
    else if (key->count > 0 && (key->tag != TA_TAG_KEY_DOUBLES || end > doubles.count))
        return TA_FAIL(err, TA_ERR_FORMAT, "its GeoKey %d refers to values that the file doesn't have",
                       key->id);
    return TA_OK;
}

static void insert_key(ta_geokeys *keys, ta_geokey key)
{
    int at = 0;
    while (at < keys->count && keys->keys[at].id < key.id)
        at++;
    if (at == keys->count || keys->keys[at].id != key.id) {
        memmove(keys->keys + at + 1, keys->keys + at, (size_t)(keys->count - at) * sizeof key);
        keys->count++;
    }
    keys->keys[at] = key;
}

ta_status ta_geokeys_from_tags(ta_tag directory, ta_tag doubles, ta_tag text, ta_geokeys *out,
                               bool *pixel_is_point, ta_error *err)
{
    *out = (ta_geokeys){0};
    *pixel_is_point = false;
    if (directory.count < 4)
        return TA_OK;
    const uint16_t *values = directory.values;
    const size_t listed = TA_MIN_OF(values[3], directory.count / 4 - 1);
    if (listed >= TA_MAX_GEOKEYS)
        return TA_FAIL(err, TA_ERR_LIMIT, "it has %zu GeoKeys; the limit is %d", listed, TA_MAX_GEOKEYS - 1);
    /* A key's offset and count have 16 bits, so it cannot reach further. */
    doubles.count = TA_MIN_OF(doubles.count, UINT16_MAX);
    text.count = TA_MIN_OF(text.count, 2 * (size_t)UINT16_MAX);
    *out = (ta_geokeys){.revision = values[2], .doubles = doubles, .text = text};
    for (const uint16_t *entry = values + 4; entry < values + 4 + 4 * listed; entry += 4) {
        ta_geokey key = {entry[0], entry[1], entry[2], entry[3]};
        TA_TRY(resolve_key(&key, directory, doubles, text, err));
        if (key.id == GTRasterTypeGeoKey)
            *pixel_is_point = key.tag == 0 && key.value == RasterPixelIsPoint;
        else if (key.id != 0 && key.count > 0)
            insert_key(out, key);
    }
    return TA_OK;
}

ta_geokey_directory ta_geokeys_directory(const ta_geokeys *keys, bool pixel_is_point)
{
    ta_geokeys all = *keys;
    insert_key(
        &all, (ta_geokey){GTRasterTypeGeoKey, 0, 1, pixel_is_point ? RasterPixelIsPoint : RasterPixelIsArea});
    ta_geokey_directory directory = {{1, 1, all.revision, (uint16_t)all.count}, 4 * ((size_t)all.count + 1)};
    memcpy(directory.values + 4, all.keys, (size_t)all.count * sizeof *all.keys);
    return directory;
}

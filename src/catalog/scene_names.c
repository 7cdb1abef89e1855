#include "catalog/scene_names.h"

#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "open/open.h"

/* Patterns are fnmatch's, for a key from one of its words on. Lists of them end with NULL. */
#define DIGIT "[0-9]"
#define LETTER "[A-Z]"
#define TWO_DIGITS DIGIT DIGIT
#define DATE TWO_DIGITS TWO_DIGITS TWO_DIGITS TWO_DIGITS
#define TIME "T" TWO_DIGITS TWO_DIGITS TWO_DIGITS
#define METRES "_" TWO_DIGITS "M_*"
#define TILE TWO_DIGITS LETTER LETTER LETTER
#define BASELINE "_N0" DIGIT TWO_DIGITS "_*"
#define LANDSAT(numbers) "_L" LETTER "0" numbers "_*", "_LANDSAT" numbers "_*", "_LANDSAT_" numbers "_*"

/* clang-format off */
static const char *const marks[TA_PRODUCTS][7] = {
    [TA_SENTINEL2] = {"_S2_*", "_S2" LETTER "_*", "_SENTINEL2*", "_SENTINEL_2*", "_T" TILE "_" DATE "T*", BASELINE},
    [TA_LANDSAT_OLI] = {LANDSAT("[89]")},
    [TA_LANDSAT_TM] = {LANDSAT("[457]")},
    [TA_HLS_L30] = {"_HLS_L30_*", "_HLSL30_*"},
    [TA_HLS_S30] = {"_HLS_S30_*", "_HLSS30_*"}};

static const ta_other_product others[] = {
    {"Landsat Collection 1", false, {"_" DATE "_01_T" DIGIT "_*", "_" DATE "_01_RT_*", "_C01_V" TWO_DIGITS "_*"}},
    {"Landsat Level 1", false, {"_L" LETTER "0" DIGIT "_L1" LETTER LETTER "_*", "_LANDSAT*_L1_*"}},
    {"a web browser's export of Landsat", false, {"_LANDSAT*_L2_*_RAW_"}},
    /* The satellite, path and row; the date; the station and version. */
    {"a Landsat product from before the collections", false,
     {"_L" LETTER TWO_DIGITS TWO_DIGITS TWO_DIGITS DATE LETTER LETTER LETTER TWO_DIGITS "_*"}},
    {"Sentinel-2 L1C", true, {"_L1C_*", "_MSIL1C_*"}},
    {"of another sensor", false,
     {"_SENTINEL_3_*", "_OLCI_*", "_MODIS_*", "_M[OYC]D[0-9][0-9]*", "_CBERS*", "_PLANETSCOPE_*"}}};
/* clang-format on */

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

ta_name_key ta_key_of(const char *name, size_t length)
{
    ta_name_key key = {"_"};
    char *last = key.text;
    for (size_t i = 0; i < TA_MIN_OF(length, NAME_MAX) && name[i]; i++) {
        const char c = (char)(name[i] >= 'a' && name[i] <= 'z' ? name[i] - 'a' + 'A' : name[i]);
        if (is_digit(c) || (c >= 'A' && c <= 'Z') || (unsigned char)c > 127)
            *++last = c;
        else if (*last != '_')
            *++last = '_';
    }
    if (*last != '_')
        *++last = '_';
    return key;
}

static bool matches(const char *key, const char *pattern)
{
    /* What a range such as [A-Z] holds depends on the locale. */
    const locale_t previous = ta_enter_c_locale();
    const bool fits = fnmatch(pattern, key, 0) == 0;
    ta_leave_c_locale(previous);
    return fits;
}

/* The '_' before the first word from which `pattern` matches, or NULL. */
static const char *find(const char *key, const char *pattern)
{
    for (const char *word = strchr(key, '_'); word; word = strchr(word + 1, '_'))
        if (matches(word, pattern))
            return word;
    return NULL;
}

static const char *find_any(const char *key, const char *const *patterns)
{
    const char *first = NULL;
    for (; *patterns; patterns++) {
        const char *found = find(key, *patterns);
        if (found && (!first || found < first))
            first = found;
    }
    return first;
}

/* Takes `words`, which have a '_' at each end, out of `key`, if they are there. */
static bool cut(ta_name_key *key, const char *words)
{
    char *at = strstr(key->text, words);
    if (!at)
        return false;
    const char *rest = at + strlen(words) - 1;
    memmove(at, rest, strlen(rest) + 1);
    return true;
}

static int number_at(const char *digits, int count)
{
    int number = 0;
    for (int i = 0; i < count; i++)
        number = number * 10 + digits[i] - '0';
    return number;
}

bool ta_is_band_extension(const char *extension)
{
    return ta_is_native_extension(extension) || ta_same_word(extension, ".jp2");
}

static bool cut_name(ta_name_key *key, const char *name)
{
    return name && cut(key, ta_key_of(name, NAME_MAX).text);
}

ta_named_band ta_band_named(const ta_product *product, const char *key)
{
    ta_named_band found = {.band = -1};
    int count = 0;
    ta_format(found.scene.text, sizeof found.scene.text, "%s", key);
    /* These come first, since RED-EDGE1 holds another band's name. */
    for (int i = 0; product->bands[i].code; i++)
        if (cut_name(&found.scene, product->bands[i].subset_name))
            found.band = count++ ? -1 : i;
    for (int i = 0; product->bands[i].code; i++) {
        const ta_product_band *band = &product->bands[i];
        const bool by_code = cut_name(&found.scene, band->code);
        /* Landsat has other quality bands, such as ST_QA. */
        const bool takes_role = band->kind != TA_BAND_QUALITY || product == &ta_products[TA_SENTINEL2];
        const bool by_role = takes_role && cut_name(&found.scene, band->role);
        if (cut_name(&found.scene, band->common_name) || by_code || by_role) {
            found.band = found.band == i || !count++ ? i : -1;
            found.by_code = by_code;
        }
    }
    const char *metres = find(found.scene.text, METRES);
    if (metres)
        cut(&found.scene, ta_key_of(metres, strlen("_10M")).text);
    return found;
}

unsigned ta_products_named(const char *key)
{
    unsigned set = 0;
    for (int i = 0; i < TA_PRODUCTS; i++)
        set |= (find_any(key, marks[i]) ? 1U : 0U) << i;
    return !set && strstr(key, "_LANDSAT_") ? 1U << TA_LANDSAT_OLI | 1U << TA_LANDSAT_TM : set;
}

int ta_landsat_named(const ta_product *product, const char *key)
{
    const char *mark = find_any(key, marks[product - ta_products]);
    return mark && product->satellites ? number_at(strpbrk(mark, "45789"), 1) : 0;
}

const ta_other_product *ta_other_product_named(const char *key)
{
    for (size_t i = 0; i < TA_COUNT_OF(others); i++)
        if (find_any(key, others[i].marks))
            return &others[i];
    return NULL;
}

bool ta_is_resolution_folder(const char *key)
{
    return matches(key, "_R" TWO_DIGITS "M_");
}

int ta_resolution_named(const char *key)
{
    const char *metres = find(key, METRES);
    return metres ? number_at(metres + 1, 2) : ta_is_resolution_folder(key) ? number_at(key + 2, 2) : 0;
}

void ta_note_offset_evidence(const char *key, const char *source, ta_offset_evidence *evidence)
{
    const char *baseline = find(key, BASELINE);
    /* The ids of Earth Search's Collection 1, which is all of baseline 05.00 or later, as ESA stores it. */
    const bool is_reprocessed = find(key, "_S2" LETTER "_T" TILE "_" DATE TIME "_L2A_*") != NULL;
    if (!evidence->baseline.source && (baseline || is_reprocessed))
        evidence->baseline = ta_offset_of_baseline(baseline ? number_at(baseline + 2, 2) : 5, source);
    /* Those of its older collection, where a zone may have one digit. */
    if (!evidence->provider.source &&
        find(key, "_S2" LETTER "_" DIGIT "*" LETTER "_" DATE "_" DIGIT "_L2A_*")) {
        evidence->provider = (ta_offset_claim){source, 0};
        evidence->provider_may_err = true;
    }
}

/* The end of a path, where its folder's name is too. */
static ta_name_key key_of_end(const char *path)
{
    const size_t length = strlen(path);
    return ta_key_of(path + (length > NAME_MAX ? length - NAME_MAX : 0), NAME_MAX);
}

/* As a number, or -1. A day can have two passes over one tile. */
static int time_named(const char *key)
{
    const char *stamp = find(key, "_" DATE TIME "_*");
    stamp = stamp ? stamp : find(key, "_" DIGIT TWO_DIGITS TWO_DIGITS TWO_DIGITS TIME "_*");
    return stamp ? number_at(strchr(stamp, 'T') + 1, 6) : -1;
}

bool ta_name_one_acquisition(const char *a, const char *b)
{
    const ta_name_key p = key_of_end(a), q = key_of_end(b);
    const unsigned common = ta_products_named(p.text) & ta_products_named(q.text);
    const int first = time_named(p.text), second = time_named(q.text);
    if (!common || (first >= 0 && second >= 0 && first != second))
        return false;
    const ta_product *product = &ta_products[__builtin_ctz(common)];
    return ta_band_named(product, p.text).band == ta_band_named(product, q.text).band;
}

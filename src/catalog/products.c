#include "catalog/products.h"

#include <string.h>

#include "base/text.h"

/* clang-format off */
#define NAMED(code, role, common_name) {code, role, common_name, TA_BAND_REFLECTANCE, NULL}
#define BAND(code, role) NAMED(code, role, NULL)
#define NARROW_NIR(code) NAMED(code, "nir", "nir08")
#define SWIR(first, second) NAMED(first, "swir1", "swir16"), NAMED(second, "swir2", "swir22")
#define THERMAL(code, role, common_name) {code, role, common_name, TA_BAND_THERMAL, NULL}
#define QUALITY(code) {code, "qa", NULL, TA_BAND_QUALITY, NULL}
#define SUBSET(subset_name, code, role) {code, role, NULL, TA_BAND_REFLECTANCE, subset_name}
#define NIR1(code) {code, "nir", "nir08", TA_BAND_REFLECTANCE, "NIR1"}
#define LANDSAT .sensor = "landsat", .title = "Collection 2 Level 2", \
    .clear = "(qa & 31) == 0", .nir_is_narrow = true, \
    .encodings = {{.scale = 2.75e-5, .offset = -0.2}, {.scale = 0.00341802, .offset = 149}, {.fill = 1}}
#define HLS .sensor = "hls", .clear = "(qa & 30) == 0", .nir_is_narrow = true, \
    .encodings = {{.scale = 1e-4, .fill = -9999}, {.scale = 0.01, .fill = -9999, .shift = 273.15}, {.fill = 255}}
#define SENTINEL2(last) .sensor = "sentinel2", .choices = {"sentinel2"}, .offset_varies = true, \
    .encodings = {{.scale = 1e-4, .saturated = 65535}}, \
    .bands = {BAND("B01", "coastal"), BAND("B02", "blue"), BAND("B03", "green"), BAND("B04", "red"), \
              BAND("B05", "rededge1"), BAND("B06", "rededge2"), BAND("B07", "rededge3"), \
              BAND("B08", "nir"), BAND("B8A", "nir08"), NAMED("B09", NULL, "nir09"), SWIR("B11", "B12"), last}

const ta_product ta_sentinel2_l1c = {SENTINEL2(BAND("B10", NULL)), .title = "Sentinel-2 L1C (top of atmosphere)"};

const ta_product ta_products[TA_PRODUCTS] = {
    [TA_SENTINEL2] = {
        SENTINEL2(QUALITY("SCL")), .title = "Sentinel-2 L2A", .clear = "isin(qa, [4, 5, 6])"},
    [TA_LANDSAT_OLI] = {
        LANDSAT, .satellites = "8-9", .choices = {"landsat", "landsat8", "landsat9"},
        .bands = {BAND("SR_B1", "coastal"), BAND("SR_B2", "blue"), BAND("SR_B3", "green"),
                  BAND("SR_B4", "red"), NARROW_NIR("SR_B5"), SWIR("SR_B6", "SR_B7"),
                  THERMAL("ST_B10", "thermal", "lwir11"), QUALITY("QA_PIXEL")}},
    [TA_LANDSAT_TM] = {
        LANDSAT, .satellites = "4-7", .choices = {"landsat", "landsat4", "landsat5", "landsat7"},
        .bands = {BAND("SR_B1", "blue"), BAND("SR_B2", "green"), BAND("SR_B3", "red"), NARROW_NIR("SR_B4"),
                  SWIR("SR_B5", "SR_B7"), THERMAL("ST_B6", "thermal", "lwir"), QUALITY("QA_PIXEL")}},
    [TA_HLS_L30] = {
        HLS, .title = "HLS L30", .choices = {"hls", "hls-l30"},
        .bands = {SUBSET("COASTAL-AEROSOL", "B01", "coastal"), BAND("B02", "blue"), BAND("B03", "green"),
                  BAND("B04", "red"), NIR1("B05"), SWIR("B06", "B07"), SUBSET("CIRRUS", "B09", NULL),
                  {"B10", "thermal", "lwir11", TA_BAND_THERMAL, "TIR1"},
                  {"B11", NULL, "lwir12", TA_BAND_THERMAL, "TIR2"}, QUALITY("Fmask")}},
    [TA_HLS_S30] = {
        HLS, .title = "HLS S30", .choices = {"hls", "hls-s30"},
        .bands = {SUBSET("COASTAL-AEROSOL", "B01", "coastal"), BAND("B02", "blue"), BAND("B03", "green"),
                  BAND("B04", "red"), SUBSET("RED-EDGE1", "B05", "rededge1"),
                  SUBSET("RED-EDGE2", "B06", "rededge2"), SUBSET("RED-EDGE3", "B07", "rededge3"),
                  SUBSET("NIR-Broad", "B08", NULL), NIR1("B8A"), SUBSET("WATER-VAPOR", "B09", NULL),
                  SUBSET("CIRRUS", "B10", NULL), SWIR("B11", "B12"), QUALITY("Fmask")}}};
/* clang-format on */

/* "Sentinel-2" is "sentinel2". */
static bool is_spelling_of(const char *typed, const char *choice)
{
    for (;; typed++, choice++) {
        typed += strspn(typed, "-_. ");
        choice += strspn(choice, "-");
        if (!*choice || ta_lower(*typed) != *choice)
            return !*typed && !*choice;
    }
}

unsigned ta_products_of_sensor(ta_flow *flow, const char *sensor)
{
    unsigned set = 0;
    for (int i = 0; i < TA_PRODUCTS; i++)
        for (const char *const *choice = ta_products[i].choices; *choice; choice++)
            set |= (is_spelling_of(sensor, *choice) ? 1U : 0U) << i;
    if (!set)
        ta_flow_fail(flow, TA_ERR_ARGUMENT,
                     "there is no sensor \"%s\": choose sentinel2, landsat, landsat4, landsat5, landsat7, "
                     "landsat8, landsat9, hls, hls-l30 or hls-s30",
                     sensor);
    return set;
}

int ta_product_find_band(const ta_product *product, const char *name)
{
    for (const ta_product_band *band = product->bands; band->code; band++)
        if (ta_same_word(band->code, name) || ta_same_word(band->common_name, name) ||
            (band->kind != TA_BAND_QUALITY && ta_same_word(band->role, name)))
            return (int)(band - product->bands);
    return -1;
}

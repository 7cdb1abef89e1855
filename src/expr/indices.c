/* The spectral indices, as their papers give them. */
#include <tilealg/expr.h>

#include "base/memory.h"
#include "base/text.h"

static const ta_expr_definition evi[] = {{"g", "2.5"}, {"C1", "6"}, {"C2", "7.5"}, {"L", "1"}};
static const ta_expr_definition evi2[] = {{"g", "2.5"}, {"C", "2.4"}, {"L", "1"}};
static const ta_expr_definition savi[] = {{"L", "0.5"}};
static const ta_expr_definition osavi[] = {{"X", "0.16"}};

#define WITH(list) .needs_reflectance = true, .constants = (list), .constant_count = (int)TA_COUNT_OF(list)
static const ta_index indices[] = {
    {"NDVI", "Normalised difference vegetation index", .formula = "nd(nir, red)"},
    {"EVI", "Enhanced vegetation index", "g * (nir - red) / (nir + C1 * red - C2 * blue + L)", WITH(evi)},
    {"EVI2", "Two-band enhanced vegetation index", "g * (nir - red) / (nir + C * red + L)", WITH(evi2)},
    {"SAVI", "Soil-adjusted vegetation index", "(1 + L) * (nir - red) / (nir + red + L)", WITH(savi)},
    {"MSAVI", "Modified soil-adjusted vegetation index",
     "(2 * nir + 1 - sqrt((2 * nir + 1)**2 - 8 * (nir - red))) / 2", .needs_reflectance = true},
    {"OSAVI", "Optimised soil-adjusted vegetation index", "(nir - red) / (nir + red + X)", WITH(osavi)},
    {"GNDVI", "Green normalised difference vegetation index", .formula = "nd(nir, green)"},
    {"NDRE", "Normalised difference red edge index", .formula = "nd(nir, rededge1)"},
    {"NDWI", "Normalised difference water index", .formula = "nd(green, nir)"},
    {"MNDWI", "Modified normalised difference water index", .formula = "nd(green, swir1)"},
    {"NDMI", "Normalised difference moisture index", .formula = "nd(nir, swir1)"},
    {"NBR", "Normalised burn ratio", .formula = "nd(nir, swir2)"},
    {"NDSI", "Normalised difference snow index", .formula = "nd(green, swir1)"},
    {"NDBI", "Normalised difference built-up index", .formula = "nd(swir1, nir)"},
    {"BSI", "Bare soil index", .formula = "nd(swir1 + red, nir + blue)"}};

const ta_index *ta_index_at(int position)
{
    return position >= 0 && position < (int)TA_COUNT_OF(indices) ? &indices[position] : NULL;
}

const ta_index *ta_index_find(const char *name)
{
    if (!name)
        return NULL;
    name = ta_same_word(name, "NDREI") ? "NDRE" : ta_same_word(name, "BI") ? "BSI" : name;
    for (size_t i = 0; i < TA_COUNT_OF(indices); i++)
        if (ta_same_word(name, indices[i].name))
            return &indices[i];
    return NULL;
}

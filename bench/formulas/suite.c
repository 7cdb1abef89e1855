/*
 * Template parameter: SUITE (the name of the list).
 *
 * The loops give the library's cells, and count nothing. They compute in float64, but compare and choose on
 * narrow types where those do. The job fails unless the compiler reports every one as vectorised.
 */
#include "suite.h"

#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define MOST(a, b) ((a) > (b) ? (a) : (b))

static inline double reflectance(uint16_t stored)
{
    return stored * 0.0001 + -0.1;
}

static inline double nd(double a, double b)
{
    return (a - b) / (a + b);
}

static inline double evi_of(double nir, double red, double blue)
{
    return 2.5 * (nir - red) / (nir + 6 * red - 7.5 * blue + 1);
}

/* All bits, or none. */
static inline uint8_t in_range(uint8_t value, uint8_t first, uint8_t last)
{
    return (uint8_t)(value - first) <= last - first ? UINT8_MAX : 0;
}

static inline int is_clear(uint8_t scl)
{
    return (uint8_t)(scl - 4) <= 2;
}

static inline float to_float(double value, int valid)
{
    const float narrow = (float)value;
    return (valid & (fabsf(narrow) < INFINITY)) ? narrow : NAN;
}

/* Saturates, and rounds half away from zero. */
static inline int32_t to_whole(double value, double low, double high)
{
    value = MOST(value, low);
    value = LEAST(value, high);
    return (int32_t)(value + copysign(0.49999999999999994, value));
}

static void nd_uint16(scene s, void *restrict results)
{
    float *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const float value = (float)nd(s.nir[i], s.red[i]);
        out[i] = ((s.nir[i] != 0) & (s.red[i] != 0)) ? value : NAN;
    }
}

static void nd_float32(scene s, void *restrict results)
{
    float *out = results;
    for (size_t i = 0; i < s.count; i++) {
        out[i] = to_float(nd(s.nir32[i], s.red32[i]), true);
    }
}

static void nd_uint8(scene s, void *restrict results)
{
    float *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const float value = (float)nd(s.nir8[i], s.red8[i]);
        out[i] = ((s.nir8[i] != 0) & (s.red8[i] != 0)) ? value : NAN;
    }
}

static void masked_ndvi(scene s, void *restrict results)
{
    float *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const int valid = (s.nir[i] != 0) & (s.red[i] != 0) & is_clear(s.scl[i]);
        out[i] = to_float(nd(reflectance(s.nir[i]), reflectance(s.red[i])), valid);
    }
}

static void written_ndvi(scene s, void *restrict results)
{
    float *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const int valid = (s.nir[i] != 0) & (s.red[i] != 0) & is_clear(s.scl[i]);
        out[i] = to_float(nd((s.nir[i] - 1000.0) / 10000, (s.red[i] - 1000.0) / 10000), valid);
    }
}

static void packed_ndvi(scene s, void *restrict results)
{
    int16_t *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const double value = nd(reflectance(s.nir[i]), reflectance(s.red[i]));
        const int valid = (s.nir[i] != 0) & (s.red[i] != 0) & is_clear(s.scl[i]);
        const int16_t packed = (int16_t)to_whole(value / 0.0001, -INT16_MAX, INT16_MAX);
        out[i] = (int16_t)((valid & (fabsf((float)value) < INFINITY)) ? packed : INT16_MIN);
    }
}

static void evi(scene s, void *restrict results)
{
    float *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const int valid = (s.nir[i] != 0) & (s.red[i] != 0) & (s.blue[i] != 0);
        out[i] =
            to_float(evi_of(reflectance(s.nir[i]), reflectance(s.red[i]), reflectance(s.blue[i])), valid);
    }
}

static void savi_float32(scene s, void *restrict results)
{
    float *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const double nir = s.nir32[i], red = s.red32[i];
        out[i] = to_float(1.5 * (nir - red) / (nir + red + 0.5), true);
    }
}

static void landsat_ndvi(scene s, void *restrict results)
{
    float *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const int valid = (s.nir[i] != 0) & (s.red[i] != 0) & ((s.qa[i] & 31) == 0);
        out[i] = to_float(nd(s.nir[i] * 0.0000275 + -0.2, s.red[i] * 0.0000275 + -0.2), valid);
    }
}

static void landsat_bits(scene s, void *restrict results)
{
    uint8_t *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const uint16_t qa = s.qa[i];
        const uint8_t cloudy = ((qa & 8) != 0) | ((qa & 16) != 0) | ((qa & 0x300) == 0x300);
        out[i] = qa & 1 ? UINT8_MAX : cloudy;
    }
}

static void classify_band(scene s, void *restrict results)
{
    uint8_t *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const uint16_t nir = s.nir[i];
        const uint8_t class = 1 + (nir >= 1500) + (nir >= 2500) + (nir >= 3500) + (nir >= 4500);
        out[i] = nir ? class : UINT8_MAX;
    }
}

static void classify_index(scene s, void *restrict results)
{
    uint8_t *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const double x = nd(s.nir[i], s.red[i]);
        const double class =
            (x >= 0 ? 2.0 : 1.0) + (x >= 0.2 ? 1.0 : 0.0) + (x >= 0.4 ? 1.0 : 0.0) + (x >= 0.6 ? 1.0 : 0.0);
        const uint8_t stored = (uint8_t)(int32_t) class;
        out[i] = ((s.nir[i] != 0) & (s.red[i] != 0)) ? stored : UINT8_MAX;
    }
}

static void reclass(scene s, void *restrict results)
{
    uint8_t *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const uint8_t cover = s.cover[i];
        const uint8_t class = (in_range(cover, 11, 11) & 1) | (in_range(cover, 21, 24) & 2) |
                              (in_range(cover, 41, 43) & 3) | (in_range(cover, 81, 82) & 4) |
                              (in_range(cover, 90, 90) & 5) | (in_range(cover, 95, 95) & 5);
        out[i] = class ? class : UINT8_MAX;
    }
}

static void interp(scene s, void *restrict results)
{
    float *out = results;
    for (size_t i = 0; i < s.count; i++) {
        double x = nd(s.nir[i], s.red[i]);
        x = MOST(x, 0);
        x = LEAST(x, 0.75);
        const double low = x * 2, middle = 0.5 + (x - 0.25) * 6, high = 2 + (x - 0.5) * 16;
        const double below = x < 0.25 ? low : middle;
        const float value = (float)(x < 0.5 ? below : high);
        out[i] = ((s.nir[i] != 0) & (s.red[i] != 0)) ? value : NAN;
    }
}

static void threshold(scene s, void *restrict results)
{
    uint8_t *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const uint8_t green = (uint8_t)(int32_t)(nd(s.nir[i], s.red[i]) > 0.3 ? 1.0 : 0.0);
        out[i] = ((s.nir[i] != 0) & (s.red[i] != 0)) ? green : UINT8_MAX;
    }
}

static void three_indices(scene s, void *restrict results)
{
    float *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const double nir = reflectance(s.nir[i]), red = reflectance(s.red[i]);
        const int has_nir = s.nir[i] != 0, has_both = has_nir & (s.red[i] != 0);
        out[i] = to_float(nd(nir, red), has_both);
        out[s.count + i] = to_float(nd(reflectance(s.green[i]), nir), has_nir & (s.green[i] != 0));
        out[2 * s.count + i] =
            to_float(evi_of(nir, red, reflectance(s.blue[i])), has_both & (s.blue[i] != 0));
    }
}

static void temperature(scene s, void *restrict results)
{
    float *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const float celsius = (float)(s.thermal[i] * 0.00341802 + 149 - 273.15);
        out[i] = s.thermal[i] ? celsius : NAN;
    }
}

static void stretch(scene s, void *restrict results)
{
    uint8_t *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const uint8_t level = (uint8_t)to_whole((s.red[i] - 1000.0) / 3000 * 255, 1, 255);
        out[i] = s.red[i] ? level : 0;
    }
}

static void median(scene s, void *restrict results)
{
    uint16_t *out = results;
    for (size_t i = 0; i < s.count; i++) {
        const uint16_t a = s.blue[i], b = s.green[i], c = s.red[i], d = s.nir[i];
        const uint16_t low_ab = LEAST(a, b), high_ab = MOST(a, b), low_cd = LEAST(c, d), high_cd = MOST(c, d);
        const uint16_t middle = (uint16_t)((MOST(low_ab, low_cd) + LEAST(high_ab, high_cd) + 1) >> 1);
        out[i] = LEAST(low_ab, low_cd) ? middle : 0;
    }
}

#define SENTINEL .scaling = {0.0001, -0.1}
#define CLEAR .mask = "isin(scl, [4, 5, 6])"
#define EVI "2.5 * (nir - red) / (nir + 6 * red - 7.5 * blue + 1)"
#define WITH_LOOP(function) .name = #function, .loop = function

const formula SUITE[] = {
    {WITH_LOOP(nd_uint16), .text = "nd(nir, red)", .type = "float32"},
    {WITH_LOOP(nd_float32), .text = "nd(nir32, red32)", .type = "float32"},
    {WITH_LOOP(nd_uint8), .text = "(nir8 - red8) / (nir8 + red8)", .type = "float32"},
    {WITH_LOOP(masked_ndvi), .text = "nd(nir, red)", .type = "float32", SENTINEL, CLEAR},
    {WITH_LOOP(written_ndvi), .type = "float32",
     .text = "n = (nir - 1000) / 10000; r = (red - 1000) / 10000;"
             "where(scl == 4 || scl == 5 || scl == 6, (n - r) / (n + r), nodata)"},
    {WITH_LOOP(packed_ndvi), .text = "nd(nir, red)", .type = "int16", SENTINEL, CLEAR, .pack = {0.0001, 0}},
    {WITH_LOOP(evi), .text = EVI, .type = "float32", SENTINEL},
    {WITH_LOOP(savi_float32), .text = "1.5 * (nir32 - red32) / (nir32 + red32 + 0.5)", .type = "float32"},
    {WITH_LOOP(landsat_ndvi), .text = "where((qa & 31) == 0, nd(nir, red), nodata)", .type = "float32",
     .scaling = {0.0000275, -0.2}},
    {WITH_LOOP(landsat_bits), .type = "uint8ud255",
     .text = "where(bit(qa, 0), nodata, bit(qa, 3) || bit(qa, 4) || bits(qa, 8, 9) == 3)"},
    {WITH_LOOP(classify_band), .text = "classify(nir, [1500, 2500, 3500, 4500])", .type = "uint8ud255"},
    {WITH_LOOP(classify_index), .text = "classify(nd(nir, red), [0, 0.2, 0.4, 0.6])", .type = "uint8ud255"},
    {WITH_LOOP(reclass), .type = "uint8ud255",
     .text = "reclass(cover, {11: 1, [21, 22, 23, 24]: 2, [41, 42, 43]: 3, [81, 82]: 4, [90, 95]: 5})"},
    {WITH_LOOP(interp), .text = "interp(nd(nir, red), [0, 0.25, 0.5, 0.75], [0, 0.5, 2, 6])",
     .type = "float32"},
    {WITH_LOOP(threshold), .text = "nd(nir, red) > 0.3", .type = "uint8ud255"},
    {WITH_LOOP(three_indices), .text = "[nd(nir, red), nd(green, nir), " EVI "]", .type = "float32",
     SENTINEL},
    {WITH_LOOP(temperature), .text = "thermal * 0.00341802 + 149 - 273.15", .type = "float32"},
    {WITH_LOOP(stretch), .text = "clip((red - 1000) / 3000 * 255, 1, 255)", .type = "uint8"},
    {WITH_LOOP(median), .text = "median(blue, green, red, nir)", .type = "uint16"},

    /* Each reads one band, and is Python too. */
    {.name = "log10_uint16", .text = "20 * log10(nir) - 83", .type = "float32"},
    {.name = "log10_float32", .text = "10 * log10(nir32)", .type = "float32"},
    {.name = "exp_uint16", .text = "0.2 * exp(nir * 0.0004)", .type = "float32"},
    {.name = "exp_float32", .text = "0.2 * exp(nir32 * 4)", .type = "float32"},
    {.name = "sin_uint16", .text = "sin(nir * 0.0002)", .type = "float32"},
    {.name = "sin_float32", .text = "sin(nir32 * 2)", .type = "float32"},
    {.name = "pow_uint16", .text = "255 * (red * 0.0001) ** 0.4545", .type = "float32"},
    {0}};

#include "scene.h"

#include <math.h>
#include <stdlib.h>

#include "../support.h"

enum { OPTICAL_BANDS = 3, FIELD_SIDE = 37 };
enum { SCL_SHADOW = 3, SCL_VEGETATION = 4, SCL_BARE = 5, SCL_WATER = 6, SCL_THIN_CLOUD = 8, SCL_CLOUD = 9 };
enum { QA_FILL = 1, QA_CLEAR = 21824, QA_WATER = 21952, QA_CLOUD = 22280, QA_SHADOW = 23888 };

/* From 0 to 1, and the same for the same arguments. */
static double noise(int col, int row, int seed)
{
    uint32_t bits = (uint32_t)col * 0x9E3779B1u + (uint32_t)row * 0x85EBCA77u + (uint32_t)seed * 0xC2B2AE3Du;
    bits = (bits ^ bits >> 15) * 0x2C1B3C6Du;
    bits = (bits ^ bits >> 12) * 0x297A2D39u;
    return (bits ^ bits >> 15) * 0x1p-32;
}

/* Noise that changes over `span` cells. */
static double smooth_noise(int col, int row, int span, int seed)
{
    const int x = col / span, y = row / span;
    const double across = (double)(col % span) / span, down = (double)(row % span) / span;
    const double top = noise(x, y, seed) * (1 - across) + noise(x + 1, y, seed) * across;
    const double bottom = noise(x, y + 1, seed) * (1 - across) + noise(x + 1, y + 1, seed) * across;
    return top * (1 - down) + bottom * down;
}

/* Fields from bare to green, some ponds, and a corner outside the swath. */
static void paint_fields(uint16_t *const *optical, int side)
{
    static const double bare[] = {1900, 2700, 3300}, green[] = {1250, 1300, 5400},
                        water[] = {1400, 1250, 1120};
    for (int row = 0; row < side; row++) {
        for (int col = 0; col < side; col++) {
            const double growth = noise((col + row / 5) / FIELD_SIDE, row / FIELD_SIDE, 0);
            for (int band = 0; band < OPTICAL_BANDS; band++) {
                const double level =
                    growth < 0.05 ? water[band] : bare[band] + growth * (green[band] - bare[band]);
                const double value = level * (0.94 + 0.12 * noise(col, row, 1 + band));
                optical[band][(size_t)row * side + col] = col + row < side * 0.3 ? 0 : (uint16_t)value;
            }
        }
    }
}

/* Covers about a fifth of the scene with ragged clouds and their shadows. */
static void derive_cell(const scene *s, uint16_t *const *optical, int col, int row)
{
    static const uint8_t land[] = {21, 22, 23, 24, 31, 52, 71, 81, 82, 90, 95, 41, 42, 43};
    const size_t i = (size_t)row * s->side + col;
    const bool valid = s->red[i] && s->nir[i];
    const double ndvi = valid ? (double)(s->nir[i] - s->red[i]) / (s->nir[i] + s->red[i]) : 0;
    const double haze = 0.8 * smooth_noise(col, row, 150, 5) + 0.2 * smooth_noise(col, row, 16, 6);
    const bool cloud = haze > 0.69, shadow = !cloud && haze > 0.66, water = ndvi < 0;
    for (int band = 0; band < OPTICAL_BANDS; band++)
        if (cloud && optical[band][i])
            optical[band][i] = (uint16_t)fmin(optical[band][i] + (haze - 0.69) * 30000, UINT16_MAX);

    const int ground = water ? SCL_WATER : ndvi > 0.3 ? SCL_VEGETATION : SCL_BARE;
    s->scl[i] = !valid ? 0 : haze > 0.74 ? SCL_CLOUD : cloud ? SCL_THIN_CLOUD : shadow ? SCL_SHADOW : ground;
    s->qa[i] = !valid ? QA_FILL : cloud ? QA_CLOUD : shadow ? QA_SHADOW : water ? QA_WATER : QA_CLEAR;
    s->cover[i] = !valid ? 0 : water ? 11 : land[(int)fmin(ndvi * 22, sizeof land - 1)];
    s->green[i] = valid ? (uint16_t)(1 + 0.5 * s->blue[i] + 0.4 * s->red[i] + 0.08 * s->nir[i]) : 0;
    s->thermal[i] = valid ? (uint16_t)(46000 - 4000 * ndvi - 8000 * cloud * haze) : 0;
    s->red8[i] = valid ? (uint8_t)fmin(1 + s->red[i] / 32.0, UINT8_MAX) : 0;
    s->nir8[i] = valid ? (uint8_t)fmin(1 + s->nir[i] / 32.0, UINT8_MAX) : 0;
    s->red32[i] = valid ? (float)(s->red[i] * 1e-4) : NAN;
    s->nir32[i] = valid ? (float)(s->nir[i] * 1e-4) : NAN;
}

scene scene_make(int side, char *const *paths)
{
    scene s = {.side = side, .count = (size_t)side * side};
#define ALLOCATE(band) s.band = touched_memory(s.count * sizeof *s.band);
    SCENE_BANDS(ALLOCATE)
    uint16_t *const optical[OPTICAL_BANDS] = {s.blue, s.red, s.nir};
    if (paths) {
        for (int band = 0; band < OPTICAL_BANDS; band++)
            read_bytes(paths[band], optical[band], s.count * sizeof **optical);
    } else {
        paint_fields(optical, side);
    }
    for (int row = 0; row < side; row++)
        for (int col = 0; col < side; col++)
            derive_cell(&s, optical, col, row);
    return s;
}

void scene_free(scene *bands)
{
#define FREE(band) free(bands->band);
    SCENE_BANDS(FREE)
}

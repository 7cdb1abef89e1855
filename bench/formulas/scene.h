/* The bands that the formulas read. */
#ifndef BENCH_SCENE_H
#define BENCH_SCENE_H

#include <stddef.h>
#include <stdint.h>

/* NoData is 0 in the integer bands, but for `qa`, which has Landsat's fill bit. It is NaN in the others. */
typedef struct scene {
    int side;
    size_t count;
    uint16_t *blue, *green, *red, *nir; /* as Sentinel-2 stores reflectance */
    uint16_t *thermal, *qa;             /* as Landsat's ST_B10 and QA_PIXEL */
    uint8_t *scl, *cover;               /* Sentinel-2's scene classes, and NLCD's land cover */
    uint8_t *red8, *nir8;
    float *red32, *nir32; /* reflectance */
} scene;

#define SCENE_BANDS(X) \
    X(blue) X(green) X(red) X(nir) X(thermal) X(qa) X(scl) X(cover) X(red8) X(nir8) X(red32) X(nir32)

/**
 * `paths` are the bare cells of blue, red and nir, or NULL for seeded ones. Clouds are added, and the
 * other bands are derived. Exits on failure.
 */
scene scene_make(int side, char *const *paths);
void scene_free(scene *bands);

#endif

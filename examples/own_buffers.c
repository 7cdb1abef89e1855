/* NDVI from your own interleaved pixels into your own array, with no file and no copy. */
#include <inttypes.h>
#include <stdio.h>
#include <tilealg/tilealg.h>

enum { COLS = 4, ROWS = 2 };

typedef struct pixel {
    uint16_t red, nir; /* 0 where the camera saw nothing */
} pixel;

/* The formula is compiled into a vectorised loop. For 16-bit cells, float gives the same NDVI as double. */
TA_FORMULA_FLOAT(ndvi, (red, nir), (nir - red) / (nir + red))

static ta_status compute(const pixel *pixels, float *results, ta_counts *counts, ta_error *err)
{
    const ta_cell_type uint16 = ta_cell_type_constant(TA_UINT16), float32 = ta_cell_type_of(TA_FLOAT32);
    const ta_band_memory inputs[] = {{.type = uint16, .cells = &pixels->red, .cell_stride = sizeof(pixel)},
                                     {.type = uint16, .cells = &pixels->nir, .cell_stride = sizeof(pixel)}};
    const ta_band_memory output = {.type = float32, .cells = results};
    const ta_wrap_options *writable = TA_OPTIONS(ta_wrap_options, .writable = true);

    ta_tile *source = NULL, *target = NULL;
    ta_status status = ta_tile_wrap(COLS, ROWS, inputs, 2, NULL, &source, err);
    if (status == TA_OK)
        status = ta_tile_wrap(COLS, ROWS, &output, 1, writable, &target, err);
    if (status == TA_OK)
        status = ndvi(source, 0, 1, NULL, float32,
                      TA_OPTIONS(ta_kernel_options, .into = target, .counts = counts), NULL, err);
    ta_tile_release(source);
    ta_tile_release(target);
    return status;
}

int main(void)
{
    const pixel pixels[ROWS * COLS] = {{400, 3600}, {600, 3400}, {1500, 2500}, {0, 0},
                                       {500, 3500}, {900, 1100}, {300, 100},   {700, 0}};
    float results[ROWS * COLS] = {0};
    ta_counts counts = {0};
    ta_error err;
    if (compute(pixels, results, &counts, &err) != TA_OK) {
        fprintf(stderr, "own_buffers: %s\n", err.message);
        return 1;
    }
    for (int i = 0; i < ROWS * COLS; i++)
        printf("%6.2f%s", results[i], i % COLS == COLS - 1 ? "\n" : "");
    printf("%" PRIu64 " valid, %" PRIu64 " NoData\n", counts.valid, counts.nodata);
    return 0;
}

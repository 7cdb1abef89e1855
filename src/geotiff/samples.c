#include "geotiff/samples.h"

#include <string.h>

#include "base/memory.h"
#include "geotiff/predictor.h"

static void swap_bytes(void *row, ta_row_shape shape)
{
    if (shape.size == 2)
        TIFFSwabArrayOfShort(row, (tmsize_t)shape.count);
    else if (shape.size == 3)
        TIFFSwabArrayOfTriples(row, (tmsize_t)shape.count);
    else if (shape.size == 4)
        TIFFSwabArrayOfLong(row, (tmsize_t)shape.count);
    else if (shape.size == 8)
        TIFFSwabArrayOfLong8(row, (tmsize_t)shape.count);
}

/* Floats of 16 and 24 bits have 10 and 16 bits of fraction. */
static float widen_float(uint32_t sample, int bits)
{
    const int fraction_bits = bits == 16 ? 10 : 16;
    const int top_exponent = (1 << (bits - 1 - fraction_bits)) - 1;
    const int exponent = (int)(sample >> fraction_bits) & top_exponent;
    const uint32_t fraction = sample & ((1U << fraction_bits) - 1);
    const uint32_t significand = exponent ? fraction | 1U << fraction_bits : fraction;
    float value = ldexpf((float)significand, TA_MAX_OF(exponent, 1) - top_exponent / 2 - fraction_bits);
    if (exponent == top_exponent)
        value = fraction ? NAN : INFINITY;
    return sample >> (bits - 1) ? -value : value;
}

/* A sample of two or three bytes in the machine's order. */
static uint32_t load_native(const unsigned char *bytes, size_t size)
{
    uint32_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? i : size - 1 - i];
    return value;
}

static void unpack_floats(float *cells, const unsigned char *samples, size_t count, int bits)
{
    const size_t size = (size_t)bits / 8;
    for (size_t i = 0; i < count; i++)
        cells[i] = widen_float(load_native(samples + i * size, size), bits);
}

/* Samples follow each other from the most significant bit on. */
static void unpack_integers(void *cells, size_t cell_size, const unsigned char *samples, size_t count,
                            int bits)
{
    uint64_t waiting = 0;
    int waiting_bits = 0;
    for (size_t i = 0; i < count; i++) {
        for (; waiting_bits < bits; waiting_bits += 8)
            waiting = waiting << 8 | *samples++;
        waiting_bits -= bits;
        const uint32_t value = (uint32_t)(waiting >> waiting_bits) & ((1U << bits) - 1);
        if (cell_size == 1)
            ((uint8_t *)cells)[i] = (uint8_t)value;
        else if (cell_size == 2)
            ((uint16_t *)cells)[i] = (uint16_t)value;
        else
            ((uint32_t *)cells)[i] = value;
    }
}

#define DEFINE_SNAP(type, fabs_of)                                                    \
    static inline void snap_##type(void *row, size_t count, size_t step, type marker) \
    {                                                                                 \
        type *cells = row; /* NOLINT(bugprone-macro-parentheses) */                   \
        for (size_t i = 0; i < count * step; i += step)                               \
            cells[i] = TA_GDAL_MASKS(cells[i], marker, fabs_of) ? marker : cells[i];  \
    }
DEFINE_SNAP(float, fabsf)
DEFINE_SNAP(double, fabs)

static void snap_to_markers(const ta_tiff_image *image, int plane, unsigned char *row)
{
    const size_t count = (size_t)image->base.chunk_cols, bands = (size_t)image->base.block_bands;
    for (size_t band = 0; band < bands; band++) {
        const double marker = ta_marker_as_double(image->base.types[(size_t)plane + band]);
        if (!isfinite(marker) || marker == 0)
            continue;
        if (image->base.storage == TA_FLOAT64)
            snap_double(row + band * sizeof(double), count, bands, marker);
        else if (bands == 1)
            snap_float(row, count, 1, (float)marker);
        else
            snap_float(row + band * sizeof(float), count, bands, (float)marker);
    }
}

void ta_samples_to_cells(const ta_tiff_image *image, int plane, int rows, unsigned char *samples, void *spare,
                         unsigned char *cells)
{
    const ta_predictors *predictors = ta_select_predictors();
    const bool floats = ta_is_float(image->base.storage);
    const ta_row_shape shape = {.count = (size_t)image->base.chunk_cols * (size_t)image->base.block_bands,
                                .size = image->bits % 8 == 0 ? (size_t)image->bits / 8 : 0,
                                .bands = (size_t)image->base.block_bands};
    for (int row = 0; row < rows; row++, samples += image->stored_row_bytes, cells += image->row_bytes) {
        if (image->own_predictor && image->predictor == PREDICTOR_FLOATINGPOINT)
            predictors->undo_float(samples, spare, shape);
        else if (image->own_predictor && image->swapped)
            swap_bytes(samples, shape);
        if (image->own_predictor && image->predictor == PREDICTOR_HORIZONTAL)
            predictors->undo_integer(samples, shape);

        if (ta_samples_are_packed(image) && floats)
            unpack_floats((float *)cells, samples, shape.count, image->bits);
        else if (ta_samples_are_packed(image))
            unpack_integers(cells, ta_storage_size(image->base.storage), samples, shape.count, image->bits);
        if (floats && image->base.types)
            snap_to_markers(image, plane, cells);
    }
}

void ta_fill_sparse(const ta_tiff_image *image, int plane, int rows, unsigned char *cells)
{
    const size_t size = ta_storage_size(image->base.storage);
    for (int band = 0; band < image->base.block_bands; band++) {
        const bool own_marker = image->base.types && image->base.types[plane + band].has_marker;
        const ta_cell_type type = own_marker ? image->base.types[plane + band] : image->sparse_type;
        uint64_t fill = 0;
        if (type.has_marker)
            ta_nodata_cell(type, &fill);
        ta_copy_cells(cells + (size_t)band * size, (ptrdiff_t)size * image->base.block_bands, &fill, 0, size,
                      (size_t)image->base.chunk_cols);
    }
    for (int row = 1; row < rows; row++)
        memcpy(cells + (size_t)row * image->row_bytes, cells, image->row_bytes);
}

/*
 * The loops of sieve.h, for cells of `size` bytes. Parameters: TARGET, the functions' attribute, and PATH(),
 * which names them and these steps:
 *   vector_bytes                the size of a vector
 *   valid                       the bits of its valid cells
 *   kept_bytes                  the size of the cells that have a bit
 *   pack_vector, spread_vector  move those cells to the front, and back
 */

TARGET static inline size_t PATH(pack)(ta_sieve *restrict sieve, void *const *arrays, int count,
                                       size_t length, size_t size)
{
    const size_t step = PATH(vector_bytes)(size), vectors = (length * size + step - 1) / step;
    char *const first = arrays[0];
    for (size_t at = length * size; at < vectors * step; at += size)
        memcpy(first + at, nodata_of_size(size), size);
    for (size_t v = 0; v < vectors; v++)
        sieve->kept[v] = (uint8_t)PATH(valid)(first + v * step, size);
    for (int k = 1; k < count; k++) {
        const char *const cells = arrays[k];
        for (size_t v = 0; v < vectors; v++)
            sieve->kept[v] &= (uint8_t)PATH(valid)(cells + v * step, size);
    }

    size_t kept = 0;
    for (int k = 0; k < count; k++) {
        char *const cells = arrays[k];
        kept = 0;
        for (size_t v = 0; v < vectors; v++) {
            const unsigned bits = sieve->kept[v];
            PATH(pack_vector)(cells + kept, cells + v * step, bits, size);
            kept += PATH(kept_bytes)(bits, size);
        }
        if (kept == 0)
            break;
    }
    return kept / size;
}

TARGET static inline void PATH(spread)(const ta_sieve *restrict sieve, char *cells, size_t kept,
                                       size_t length, size_t size)
{
    const size_t step = PATH(vector_bytes)(size);
    const char *from = cells + kept * size;
    for (size_t v = (length * size + step - 1) / step; v-- > 0;) {
        const unsigned bits = sieve->kept[v];
        from -= PATH(kept_bytes)(bits, size);
        PATH(spread_vector)(cells + v * step, from, bits, size);
    }
}

#define DEFINE_VIEW(view, VALUE)                                                                            \
    TARGET static size_t PATH(pack_##view)(ta_sieve * sieve, void *const *arrays, int count, size_t length) \
    {                                                                                                       \
        return PATH(pack)(sieve, arrays, count, length, sizeof(VALUE));                                     \
    }                                                                                                       \
    TARGET static void PATH(spread_##view)(const ta_sieve *sieve, void *values, size_t kept, size_t length) \
    {                                                                                                       \
        PATH(spread)(sieve, values, kept, length, sizeof(VALUE));                                           \
    }
DEFINE_VIEW(doubles, double)
DEFINE_VIEW(ints, int32_t)

static const ta_sieve_loops PATH(loops)[] = {{PATH(pack_doubles), PATH(spread_doubles)},
                                             {PATH(pack_ints), PATH(spread_ints)}};

#undef TARGET
#undef PATH

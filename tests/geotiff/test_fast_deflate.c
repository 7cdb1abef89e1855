/* The default codec's streams: libdeflate reads them, and they depend on the input alone. */
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#include "geotiff/encode.h"
#include "geotiff/fast_deflate.h"
#include "support/support.h"

enum { TILE_BYTES = TA_OUTPUT_TILE * TA_OUTPUT_TILE, MOST_BYTES = 8 * TILE_BYTES };

static unsigned char input[MOST_BYTES], stream[2][2 * MOST_BYTES], inflated[MOST_BYTES];
static uint64_t seed = 1;

static void fill_input(size_t size, int values)
{
    for (size_t i = 0; i < size; i++)
        input[i] = (unsigned char)random_below(&seed, values);
}

static void assert_inflates(size_t stream_size, size_t size)
{
    struct libdeflate_decompressor *reader = libdeflate_alloc_decompressor();
    assert_int_equal(libdeflate_zlib_decompress(reader, stream[0], stream_size, inflated, size, NULL),
                     LIBDEFLATE_SUCCESS);
    assert_memory_equal(inflated, input, size);
    libdeflate_free_decompressor(reader);
}

/* A hashed address shows best when the input holds the address's bits at its third byte, and again later. */
static void the_work_address_changes_nothing(void)
{
    enum { SIZE = 1000, REPEAT_AT = 100, REPEAT_BYTES = 30, PLACES = 8, STEP = 1 << 16 };
    char *work = malloc(ta_fast_deflate_work_bytes() + (size_t)PLACES * STEP);
    for (size_t place = 1; place <= PLACES; place++) {
        char *moved = work + place * STEP;
        const uint32_t address_bits = (uint32_t)((uintptr_t)moved / STEP);
        fill_input(SIZE, 16);
        memcpy(input + 2, &address_bits, sizeof address_bits);
        memcpy(input + REPEAT_AT, input + 2, REPEAT_BYTES);
        const size_t size = ta_fast_deflate(work, input, SIZE, stream[0], sizeof stream[0]);
        assert_inflates(size, SIZE);
        assert_int_equal(ta_fast_deflate(moved, input, SIZE, stream[1], sizeof stream[1]), size);
        assert_memory_equal(stream[0], stream[1], size);
    }
    free(work);
}

static void tiles_fit_their_bound_and_too_little_room_fails(void)
{
    static const ta_storage storages[] = {TA_UINT8, TA_FLOAT64};
    static const int value_counts[] = {1, 2, 250, 256};
    void *work = malloc(ta_fast_deflate_work_bytes());
    for (int storage = 0; storage < 2; storage++)
        for (int values = 0; values < 4; values++) {
            const ta_encoding encoding = {ta_cell_type_raw(storages[storage]), 1, TA_CODEC_DEFLATE, 0};
            const size_t size = TILE_BYTES * ta_storage_size(storages[storage]);
            fill_input(size, value_counts[values]);
            const size_t stream_size =
                ta_fast_deflate(work, input, size, stream[0], ta_encoded_bound(&encoding));
            assert_inflates(stream_size, size);
            assert_int_equal(ta_fast_deflate(work, input, size, stream[0], stream_size - 1), 0);
        }
    free(work);
}

static void short_inputs_survive(void)
{
    void *work = malloc(ta_fast_deflate_work_bytes());
    for (size_t size = 0; size < 40; size++) {
        fill_input(size, 3);
        assert_inflates(ta_fast_deflate(work, input, size, stream[0], sizeof stream[0]), size);
    }
    free(work);
}

int main(void)
{
    const struct CMUnitTest tests[] = {plain_test(the_work_address_changes_nothing),
                                       plain_test(tiles_fit_their_bound_and_too_little_room_fails),
                                       plain_test(short_inputs_survive)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

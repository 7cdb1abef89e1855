/* Ranges of a deflate stream are those of the bytes that libdeflate was given. */
#include <libdeflate.h>
#include <string.h>

#include "base/hash.h"
#include "io/inflater.h"
#include "io/input.h"
#include "support/support.h"

enum { SIZE = 3 << 20, START = 37 };

static unsigned char plain[SIZE], packed[START + SIZE], got[SIZE];

/* Noise, which is stored, between text with matches from far back. */
static size_t pack(void)
{
    for (size_t i = 0; i < SIZE; i++) {
        const uint64_t hash = ta_hash_word(1, i);
        plain[i] = (unsigned char)(i / 200000 % 3 == 0 ? hash : i % 900 < 600 ? plain[i - 30000] : hash % 7);
    }
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(4);
    const size_t size = libdeflate_deflate_compress(compressor, plain, SIZE, packed + START, SIZE);
    libdeflate_free_compressor(compressor);
    assert_true(size > 0);
    return START + size;
}

static void any_range_in_any_order_with_any_memory(void **state)
{
    (void)state;
    static const int64_t allowances[] = {0, 200000, 1 << 30};
    ta_error err;
    ta_input *input;
    assert_int_equal(ta_input_from_memory("packed", packed, pack(), &input, &err), TA_OK);
    for (uint64_t k = 0; k < 3; k++) {
        _Atomic int64_t allowance = allowances[k];
        ta_inflater *inflater = ta_inflater_new(&input->medium, START, SIZE, &allowance, &err);
        for (uint64_t i = 0, offset = 0; i < 200; i++) {
            const uint64_t hash = ta_hash_word(k, i);
            offset = i == 199 ? SIZE - 1 : i % 3 && offset < SIZE ? offset : hash % SIZE;
            const size_t wanted = 1 + (hash >> 32) % (i % 2 ? 3000 : 700000);
            const size_t count = wanted < SIZE - offset ? wanted : SIZE - offset;
            assert_int_equal(ta_inflater_read(inflater, offset, got, count, &err), TA_OK);
            assert_true(memcmp(got, plain + offset, count) == 0);
            offset += count;
        }
        assert_true(allowance > -300000);
        ta_inflater_free(inflater);
        assert_int_equal(allowance, allowances[k]);
    }
    ta_input_free(input);
}

static void a_stream_that_ends_early_is_an_error(void **state)
{
    (void)state;
    const size_t size = pack();
    for (int cut = 0; cut < 2; cut++) {
        ta_error err;
        ta_input *input;
        _Atomic int64_t allowance = 1 << 30;
        assert_int_equal(ta_input_from_memory("packed", packed, cut ? size / 2 : size, &input, &err), TA_OK);
        ta_inflater *inflater = ta_inflater_new(&input->medium, START, SIZE + 10, &allowance, &err);
        assert_int_equal(ta_inflater_read(inflater, SIZE, got, 10, &err), TA_ERR_FORMAT);
        ta_inflater_free(inflater);
        ta_input_free(input);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_range_in_any_order_with_any_memory),
                                       cmocka_unit_test(a_stream_that_ends_early_is_an_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

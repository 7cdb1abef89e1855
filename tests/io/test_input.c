/* Ranges of files, their identities, and the buffer for headers. */
#include <stdlib.h>

#include "io/disk.h"
#include "io/header_buffer.h"
#include "support/counted.h"

static contents noise(size_t size)
{
    uint64_t seed = size;
    const contents file = {malloc(size), size};
    for (size_t i = 0; i < size; i++)
        file.bytes[i] = (unsigned char)random_bits(&seed);
    return file;
}

static void assert_random_ranges(const ta_medium *medium, contents file)
{
    uint64_t seed = 1;
    unsigned char *got = malloc(file.size);
    for (int i = 0; i < 500; i++) {
        const size_t offset = (size_t)random_below(&seed, 1 << random_below(&seed, 23)) % file.size;
        const size_t count =
            (size_t)random_below(&seed, 1 << random_below(&seed, 17)) % (file.size - offset + 1);
        assert_ok(ta_medium_read(medium, offset, got, count, &err));
        assert_memory_equal(got, file.bytes + offset, count);
    }
    assert_fails(ta_medium_read(medium, file.size - 1, got, 2, &err), TA_ERR_FORMAT, "truncated");
    free(got);
}

static void every_kind_gives_the_same_ranges_with_a_buffer_or_without(void)
{
    ta_descriptor_pool pool = {0};
    ta_descriptor_pool_init(&pool);
    const int descriptors = open_descriptors();
    for (size_t size = 3; size <= 3000000; size *= 100) {
        counted_file counted = {.file = noise(size)};
        save_file("bytes", counted.file.bytes, size);
        ta_identity identity;
        ta_input *inputs[3];
        assert_ok(ta_identify_file("bytes", &identity, &err));
        assert_ok(ta_input_from_path(&pool, "bytes", identity, &inputs[0], &err));
        assert_ok(ta_input_from_memory("bytes", counted.file.bytes, size, &inputs[1], &err));
        assert_ok(ta_input_from_callback("bytes", read_counted, &counted, size, &inputs[2], &err));
        for (int i = 0; i < COUNT_OF(inputs); i++) {
            ta_header_buffer buffer;
            ta_header_buffer_init(&buffer, &inputs[i]->medium);
            assert_int_equal(inputs[i]->identity.size, size);
            assert_random_ranges(&inputs[i]->medium, counted.file);
            assert_random_ranges(&buffer.medium, counted.file);
            ta_header_buffer_release(&buffer);
            ta_input_free(inputs[i]);
        }
        assert_int_equal(open_descriptors(), descriptors);
        free(counted.file.bytes);
    }
    ta_descriptor_pool_destroy(&pool);
}

static void a_changed_file_has_another_identity(void)
{
    ta_descriptor_pool pool = {0};
    ta_descriptor_pool_init(&pool);
    ta_identity first, again;
    ta_input *input;
    char byte;
    save_text("a", "one");
    assert_ok(ta_identify_file("a", &first, &err));
    assert_ok(ta_identify_file("./a", &again, &err));
    assert_true(ta_same_identity(&first, &again));
    assert_ok(ta_input_from_path(&pool, "a", first, &input, &err));
    save_text("a", "three");
    assert_fails(ta_medium_read(&input->medium, 0, &byte, 1, &err), TA_ERR_IO, "has changed");
    assert_fails(ta_identify_file(".", &again, &err), TA_ERR_IO, "a directory");
    ta_input_free(input);
    ta_descriptor_pool_destroy(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(every_kind_gives_the_same_ranges_with_a_buffer_or_without),
        file_test(a_changed_file_has_another_identity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

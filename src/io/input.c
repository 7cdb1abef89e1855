#include "io/input.h"

#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "io/net.h"

bool ta_same_identity(const ta_identity *a, const ta_identity *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

uint64_t ta_input_digest(const ta_input *input)
{
    const ta_identity *own = &input->identity;
    const uint64_t facts[] = {own->size, own->version[0], own->version[1], own->touched};
    if (!own->version[0] && !own->touched)
        return 0;
    /* Objects whose URLs differ only in their queries may have one date and size. */
    unsigned char start[TA_REMOTE_FIRST_BYTES / 4];
    const size_t count = ta_input_is_remote(input) ? (size_t)TA_MIN_OF(own->size, sizeof start) : 0;
    if (count > 0 && ta_medium_read(&input->medium, 0, start, count, &(ta_error){0}) != TA_OK)
        return 0;
    return ta_hash(ta_hash(0, facts, sizeof facts), start, count) | 1;
}

void *ta_input_alloc(size_t object_size, const char *name, ta_identity identity, ta_read_fn *read,
                     ta_error *err)
{
    const size_t name_size = strlen(name) + 1;
    ta_input *input = ta_alloc_zeroed(1, object_size + name_size, err);
    if (input) {
        input->medium = (ta_medium){.read = read, .object = input, .size = identity.size};
        input->name = memcpy((char *)input + object_size, name, name_size);
        input->identity = identity;
    }
    return input;
}

void ta_input_free(ta_input *input)
{
    if (input && input->release)
        input->release(input);
    free(input);
}

typedef struct {
    ta_input input;
    const unsigned char *bytes;
} memory_file;

static ta_status read_memory(uint64_t offset, void *buffer, size_t count, void *object, ta_error *err)
{
    (void)err;
    memcpy(buffer, ((const memory_file *)object)->bytes + offset, count);
    return TA_OK;
}

ta_status ta_input_from_memory(const char *name, const void *bytes, uint64_t size, ta_input **out,
                               ta_error *err)
{
    memory_file *file = ta_input_alloc(sizeof *file, name, (ta_identity){.size = size}, read_memory, err);
    if (!file)
        return TA_ERR_MEMORY;
    file->bytes = bytes;
    *out = &file->input;
    return TA_OK;
}

typedef struct {
    ta_input input;
    ta_read_fn *read;
    void *user;
} callback_file;

static ta_status read_callback(uint64_t offset, void *buffer, size_t count, void *object, ta_error *err)
{
    const callback_file *file = object;
    ta_error_clear(err);
    return ta_callback_result(err, file->read(offset, buffer, count, file->user, err));
}

ta_status ta_input_from_callback(const char *name, ta_read_fn *read, void *user, uint64_t size,
                                 ta_input **out, ta_error *err)
{
    callback_file *file = ta_input_alloc(sizeof *file, name, (ta_identity){.size = size}, read_callback, err);
    if (!file)
        return TA_ERR_MEMORY;
    file->read = read;
    file->user = user;
    *out = &file->input;
    return TA_OK;
}

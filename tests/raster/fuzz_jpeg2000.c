/* Each tile of an index has bytes, and they are within the file. */
#include <stdlib.h>
#include <string.h>

#include "raster/jpeg2000.h"

static ta_status read_bytes(uint64_t offset, void *buffer, size_t count, void *object, ta_error *err)
{
    (void)err;
    memcpy(buffer, (const char *)object + offset, count);
    return TA_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ta_error err;
    ta_jpeg2000_tiles tiles;
    const ta_medium file = {.read = read_bytes, .object = (void *)data, .size = size};
    if (ta_find_jpeg2000_tiles(&file, &tiles, &err) != TA_OK)
        abort();
    for (int i = 0; i < tiles.count; i++)
        if (tiles.spans[i].size == 0 || tiles.spans[i].offset + tiles.spans[i].size > size)
            abort();
    free(tiles.spans);
    return 0;
}

/* The first bytes and the name of a file that may be a part or its VRT. */
#include <string.h>

#include "parts/job.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const ta_bytes head = {size ? (const void *)data : "", size};
    char name[64] = "";
    memcpy(name, head.data, TA_MIN_OF(size, sizeof name - 1));
    ta_part_record record;
    if (ta_read_record(head, "x0_y0.tif", &record)) {
        const ta_record_line line = ta_format_record("x0_y0.tif", &record);
        if (!memmem(data, size, line.text, strlen(line.text)))
            abort();
    }
    ta_read_vrt_head(head, &(uint64_t){0}, &(uint64_t){0});
    const ta_part_layout layout = {.across = 3, .down = 3, .first_col = -1};
    ta_part_key key;
    if (ta_find_named_part(&layout, name, &key) && strcmp(ta_name_of_part(&layout, key).text, name) != 0)
        abort();
    return 0;
}

#include "parts/record.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum { DIGITS = 16, DECLARATION_BYTES = 512 };
static const char key[] = "TILEALG_PART=";

ta_record_line ta_format_record(const char *name, const ta_part_record *record)
{
    ta_record_line line;
    ta_format(line.text, sizeof line.text,
              "%s%s %016" PRIx64 " %016" PRIx64 " %016" PRIx64 " %016" PRIx64 "\n", key, name, record->job,
              record->fingerprint.by_inputs, record->fingerprint.by_values, record->size);
    return line;
}

static const char *find_line(ta_bytes head)
{
    return memmem(head.data, TA_MIN_OF(head.size, (size_t)DECLARATION_BYTES), key, strlen(key));
}

ta_status ta_seal_record(ta_draft *file, const char *name, ta_part_record record, ta_error *err)
{
    char head[DECLARATION_BYTES];
    const size_t count = (size_t)TA_MIN_OF(file->medium.size, sizeof head);
    TA_TRY(ta_medium_read(&file->medium, 0, head, count, err));
    const char *start = find_line((ta_bytes){head, count});
    if (!start)
        return TA_FAIL(err, TA_ERR_IO, "it doesn't read back as it was written");
    record.size = file->medium.size;
    const ta_record_line line = ta_format_record(name, &record);
    return ta_medium_write(&file->medium, (uint64_t)(start - head), line.text, strlen(line.text), err);
}

bool ta_read_digest(ta_bytes text, uint64_t *out)
{
    char digits[DIGITS + 1] = "";
    memcpy(digits, text.data, TA_MIN_OF(text.size, (size_t)DIGITS));
    *out = strtoull(digits, NULL, 16);
    return strspn(digits, "0123456789abcdef") == DIGITS;
}

bool ta_read_record(ta_bytes head, const char *name, ta_part_record *out)
{
    uint64_t *const fields[] = {&out->job, &out->fingerprint.by_inputs, &out->fingerprint.by_values,
                                &out->size};
    const char *start = find_line(head);
    const size_t length = strlen(key) + strlen(name) + TA_COUNT_OF(fields) * (1 + DIGITS) + 1;
    if (!start || head.size - (size_t)(start - (const char *)head.data) < length)
        return false;
    const char *at = start + strlen(key) + strlen(name) + 1;
    for (size_t i = 0; i < TA_COUNT_OF(fields); i++, at += 1 + DIGITS)
        if (!ta_read_digest((ta_bytes){at, DIGITS}, fields[i]))
            return false;
    const ta_record_line line = ta_format_record(name, out);
    return strlen(line.text) == length && memcmp(start, line.text, length) == 0;
}

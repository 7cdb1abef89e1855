#include "cmdkit/json.h"

#include "cmdkit/text.h"

json_t *kit_json_text(kit_job *job, const char *text)
{
    return text ? json_string(kit_utf8(job, text)) : json_null();
}

json_t *kit_json_number(kit_job *job, double value)
{
    if (!isfinite(value))
        return json_string(kit_number_text(job, value));
    return value == floor(value) && fabs(value) <= 0x1p53 ? json_integer((json_int_t)value)
                                                          : json_real(value);
}

void kit_print_json(kit_job *job, json_t *value)
{
    if (json_dumpf(value, stdout, JSON_INDENT(2)) != 0 && !ferror(stdout))
        kit_fail(job, "out of memory");
    putchar('\n');
    json_decref(value);
}

#include "io/net/words.h"

const char *ta_string(ta_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = ta_arena_vformat(arena, NULL, format, args);
    va_end(args);
    return text ? text : "";
}

const char *ta_percent_encoded(ta_arena *arena, const char *text, const char *kept)
{
    char *encoded = ta_arena_alloc(arena, strlen(text) + 1, 3, NULL);
    for (char *to = encoded; to && *text; text++)
        if (strchr(TA_ALPHANUMERIC "-._~", *text) || strchr(kept, *text)) {
            *to++ = *text;
        } else {
            ta_format(to, 4, "%%%02X", (unsigned char)*text);
            to += 3;
        }
    return encoded ? encoded : "";
}

/* Text in an arena. None of these gives NULL: a failure gives "", so check the arena once, at the end. */
#ifndef TA_IO_NET_WORDS_H
#define TA_IO_NET_WORDS_H

#include <string.h>

#include "base/medium.h"
#include "base/memory.h"
#include "base/text.h"

#define TA_ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

const char *ta_string(ta_arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Encodes all but letters, digits, "-._~" and the characters of `kept`. */
const char *ta_percent_encoded(ta_arena *arena, const char *text, const char *kept);

static inline bool ta_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Not empty, and of these characters alone. */
static inline bool ta_is_made_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

#endif

#include "cmdkit/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

/* The bytes of the character at `text`, or 0 if they are not UTF-8. */
static size_t character_length(const unsigned char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*text < 0x80)
        return 1;
    const size_t length = *text < 0xc0 ? 0 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : *text < 0xf8 ? 4 : 0;
    uint32_t code = *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    return code < least[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : length;
}

static bool is_control(const unsigned char *bytes, size_t length)
{
    return (iscntrl(*bytes) && *bytes != '\n' && *bytes != '\t') ||
           (length == 2 && *bytes == 0xc2 && bytes[1] < 0xa0);
}

bool kit_is_printable(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    for (size_t length; *bytes && (length = character_length(bytes)) && !is_control(bytes, length);)
        bytes += length;
    return !*bytes;
}

static const char *mend(kit_job *job, const char *text, bool allow_control)
{
    char *mended = kit_alloc(job, strlen(text) + 1, 3), *end = mended;
    while (*text) {
        const unsigned char *bytes = (const unsigned char *)text;
        const size_t length = character_length(bytes);
        const bool control = is_control(bytes, length);
        end =
            length && (allow_control || !control) ? mempcpy(end, text, length) : stpcpy(end, "\xef\xbf\xbd");
        text += length ? length : 1;
    }
    return mended;
}

const char *kit_utf8(kit_job *job, const char *text)
{
    return mend(job, text, true);
}

const char *kit_printable(kit_job *job, const char *text)
{
    return mend(job, text, false);
}

const char *kit_quoted(kit_job *job, const char *text)
{
    char *quoted = kit_alloc(job, strlen(text) + 1, 4), *end = stpcpy(quoted, "'");
    bool plain = *text != '\0';
    for (const char *next = text; *next; next++) {
        plain &= isalnum((unsigned char)*next) || strchr("+,-./:=@_", *next);
        end = *next == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, next, 1);
    }
    *end = '\'';
    return plain ? text : quoted;
}

const char *kit_number_text(kit_job *job, double value)
{
    return kit_format(job, "%s", ta_double_text(value).text);
}

const char *kit_count_text(kit_job *job, uint64_t count)
{
    return count < 1000 ? kit_format(job, "%" PRIu64, count)
                        : kit_format(job, "%s,%03" PRIu64, kit_count_text(job, count / 1000), count % 1000);
}

const char *kit_plural(kit_job *job, int count, const char *noun)
{
    return kit_format(job, "%d %s%s", count, noun, count == 1 ? "" : "s");
}

const char *kit_bytes_text(kit_job *job, size_t bytes)
{
    return kit_format(job, "%s", ta_bytes_text(bytes).text);
}

const char *kit_join(kit_job *job, const char *list, const char *separator, const char *item)
{
    return list ? kit_format(job, "%s%s%s", list, separator, item) : item;
}

const char *kit_join_all(kit_job *job, const char *const *items, int count, const char *separator)
{
    size_t size = 1;
    for (int i = 0; i < count; i++)
        size += strlen(items[i]) + strlen(separator);
    char *list = kit_alloc(job, size, 1), *end = list;
    for (int i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), items[i]);
    return list;
}

const char *kit_join_words(kit_job *job, kit_words *words, const char *separator)
{
    const char *list = NULL;
    for (int i = 0; words(i); i++)
        list = kit_join(job, list, separator, words(i));
    return list;
}

void kit_offer(kit_guess *guess, const char *candidate, const char *suggestion)
{
    const size_t distance = (size_t)ta_misspelling_distance(guess->typed, candidate);
    if (distance != INT_MAX && (!guess->best || distance < guess->distance)) {
        guess->best = suggestion;
        guess->distance = distance;
    }
}

const char *kit_suggestion(kit_job *job, const kit_guess *guess)
{
    return guess->best ? kit_format(job, "; did you mean %s?", guess->best) : "";
}

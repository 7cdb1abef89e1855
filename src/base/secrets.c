#include "base/secrets.h"

#include <string.h>

/* A password that was not encoded may hold a slash. Its start then looks like a port that is no number. */
size_t ta_url_user_length(const char *authority)
{
    size_t length = strcspn(authority, "/?#");
    const char *colon = *authority == '[' ? NULL : memchr(authority, ':', length);
    if (colon && !memchr(authority, '@', length) &&
        colon + 1 + strspn(colon + 1, "0123456789") != authority + length) {
        length += strcspn(authority + length, "@");
        length += strcspn(authority + length, "/?#");
    }
    const char *at = memrchr(authority, '@', length);
    return at ? (size_t)(at + 1 - authority) : 0;
}

static void remove_span(char *start, size_t length)
{
    memmove(start, start + length, strlen(start + length) + 1);
}

/* What follows the next "://", or the next of GDAL's prefixes for remote files. NULL if there is none. */
static char *find_url(char *text)
{
    static const char *const marks[] = {"://", "/vsicurl", "/vsis3", "/vsigs", "/vsiaz", "/vsiadls"};
    for (; (text = strpbrk(text, ":/")); text++)
        for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
            if (strncmp(text, marks[i], strlen(marks[i])) == 0)
                return text + strlen(marks[i]);
    return NULL;
}

void ta_hide_secrets(char *text)
{
    while ((text = find_url(text))) {
        size_t length = strcspn(text, " \t\n");
        const size_t user = ta_url_user_length(text);
        if (user <= length) {
            remove_span(text, user);
            length -= user;
        }
        while (length > 0 && strchr("\"':,.;)?", text[length - 1]))
            length--;
        const size_t query = strcspn(text, "?#");
        if (query < length)
            remove_span(text + query, length - query);
    }
}

/* A base and a link, on two lines: a remote document never names a local file. The text is also an AWS
 * profile. */
#include "io/net/engine.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *base = strndup((const char *)data, size), *resolved;
    ta_arena arena = {0};
    ta_aws_read_section(&arena, base, "default", &(ta_aws_values){0});
    ta_arena_free(&arena);
    ta_is_listed_origin(base, "https://a.example");

    char *link = base + strcspn(base, "\n");
    if (*link)
        *link++ = '\0';
    ta_url_path(base);
    if (ta_is_url(base) && strchr(ta_url_shown(base).text + ta_url_split(base).user, '?'))
        abort();
    if (ta_url_resolve(base, link, &resolved, NULL) == TA_OK && ta_is_url(base) && !ta_is_url(resolved))
        abort();
    free(resolved);
    free(base);
    return 0;
}

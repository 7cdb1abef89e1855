#include "io/url.h"

#include <string.h>

#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* The length of `prefix` if the text starts with it in any letter case, or 0. */
static size_t prefix_length(const char *text, const char *prefix)
{
    size_t length = 0;
    while (prefix[length] && ta_lower(text[length]) == prefix[length])
        length++;
    return prefix[length] ? 0 : length;
}

/* With its colon, or 0. */
static size_t scheme_length(const char *text)
{
    const size_t length = strspn(text, LETTERS) ? strspn(text, LETTERS DIGITS "+-.") : 0;
    return length > 1 && text[length] == ':' ? length + 1 : 0;
}

/* Fills in the kind, and where the scheme starts and ends. */
static ta_url_parts split_scheme(const char *text)
{
    static const struct {
        char prefix[20];
        ta_url_kind kind;
    } forms[] = {
        {"http://", TA_URL_HTTP},  {"https://", TA_URL_HTTP},           {"s3://", TA_URL_S3},
        {"/vsis3/", TA_URL_S3},    {"/vsis3_streaming/", TA_URL_S3},    {"gs://", TA_URL_GS},
        {"/vsigs/", TA_URL_GS},    {"/vsigs_streaming/", TA_URL_GS},    {"az://", TA_URL_AZURE},
        {"/vsiaz/", TA_URL_AZURE}, {"/vsiaz_streaming/", TA_URL_AZURE}, {"/vsiadls/", TA_URL_AZURE},
    };
    const size_t start = prefix_length(text, "/vsicurl/") + prefix_length(text, "/vsicurl_streaming/");
    for (size_t i = 0; i < TA_COUNT_OF(forms); i++) {
        const size_t length = prefix_length(text + start, forms[i].prefix);
        if (length)
            return (ta_url_parts){.kind = forms[i].kind, .scheme = start, .user = start + length};
    }
    const size_t length = scheme_length(text + start);
    if (length && prefix_length(text + start + length, "//"))
        return (ta_url_parts){.kind = TA_URL_OTHER, .scheme = start, .user = start + length + 2};
    const bool is_remote = start || prefix_length(text, "/vsicurl?");
    return (ta_url_parts){.kind = is_remote ? TA_URL_OTHER : TA_URL_NONE, .scheme = start, .user = start};
}

/* The same, past GDAL's prefix for a file in an archive, whose URL has secrets like any other. */
static ta_url_parts split_start(const char *text)
{
    size_t skipped = prefix_length(text, "/vsizip/") + prefix_length(text, "/vsitar/");
    if (skipped)
        skipped = skipped + (text[skipped] == '{') - (prefix_length(text + skipped, "vsi") > 0);
    const ta_url_parts inner = split_scheme(text + skipped);
    return inner.kind == TA_URL_NONE ? (ta_url_parts){.kind = TA_URL_NONE}
                                     : (ta_url_parts){.kind = inner.kind,
                                                      .scheme = skipped + inner.scheme,
                                                      .user = skipped + inner.user};
}

ta_url_parts ta_url_split(const char *text)
{
    ta_url_parts parts = split_start(text);
    if (parts.kind == TA_URL_NONE) {
        parts.query = parts.fragment = strlen(text);
        return parts;
    }
    parts.host = parts.user + ta_url_user_length(text + parts.user);
    parts.path = parts.host + strcspn(text + parts.host, "/?#");
    parts.query = parts.path + strcspn(text + parts.path, "?#");
    parts.fragment = parts.query + strcspn(text + parts.query, "#");
    return parts;
}

bool ta_is_url(const char *text)
{
    return text && split_start(text).kind != TA_URL_NONE;
}

const char *ta_url_band(const char *url)
{
    const ta_url_parts parts = ta_url_split(url);
    const char *colon = strrchr(url + parts.path, ':');
    if (!colon || !colon[1] || strpbrk(colon, "/.?&=%"))
        return NULL;
    const char *word = colon;
    while (word > url + parts.path && !strchr("/?#&.", word[-1]))
        word--;
    /* A time of day, in a key or a signature, has two. */
    if (word + strcspn(word, ":") != colon)
        return NULL;
    const size_t digits = strspn(colon + 1, DIGITS);
    const bool follows_extension = word[-1] == '.' && !url[parts.query];
    return follows_extension || (!colon[1 + digits] && digits <= 5) ? colon : NULL;
}

const char *ta_url_in(const char *word)
{
    for (; *word; word++)
        if (ta_is_url(word))
            return word;
    return NULL;
}

/* A server chooses some of what is shown, and must not get to steer the terminal. */
static char printable(int byte)
{
    return (char)((unsigned char)byte < ' ' || byte == 127 ? '_' : byte);
}

ta_url_text ta_url_shown(const char *text)
{
    const ta_url_parts parts = ta_url_split(text);
    ta_url_text shown;
    const char *band = text[parts.query] ? ta_url_band(text) : NULL;
    ta_format(shown.text, sizeof shown.text, "%.*s%.*s%s", (int)parts.user, text,
              (int)(parts.query - parts.host), text + parts.host,
              band && band > text + parts.query ? band : "");
    for (char *letter = shown.text; parts.kind != TA_URL_NONE && *letter; letter++)
        *letter = printable(*letter);
    return shown;
}

ta_url_text ta_url_path(const char *text)
{
    const ta_url_parts parts = ta_url_split(text);
    ta_url_text path;
    size_t length = 0;
    for (size_t at = parts.path; at < parts.query && length + 1 < sizeof path.text; at++) {
        int byte = (unsigned char)text[at];
        if (parts.kind == TA_URL_HTTP && byte == '%' && strspn(text + at + 1, DIGITS "abcdefABCDEF") >= 2) {
            byte = (int)strtol((char[]){text[at + 1], text[at + 2], '\0'}, NULL, 16);
            at += 2;
        }
        path.text[length++] = (char)(parts.kind == TA_URL_NONE ? byte : printable(byte));
    }
    path.text[length] = '\0';
    return path;
}

/* RFC 3986, 5.2.4, for a path that is empty or starts with a slash. Any query after it stays. */
static void remove_dot_segments(char *path)
{
    char *to = path;
    const char *from = path;
    while (*from == '/') {
        const size_t length = 1 + strcspn(from + 1, "/?#"), dots = strspn(from + 1, ".");
        if (dots + 1 == length && (dots == 1 || dots == 2)) {
            while (dots == 2 && to > path && *--to != '/')
                continue;
            if (from[length] != '/')
                *to++ = '/';
        } else {
            to = (char *)memmove(to, from, length) + length;
        }
        from += length;
    }
    memmove(to, from, strlen(from) + 1);
}

/* How much of `base` comes before a link that is no URL itself. */
static size_t inherited_length(const char *base, ta_url_parts parts, const char *link)
{
    if (*link == '/')
        return parts.kind == TA_URL_HTTP && link[1] == '/' ? parts.user - 2 : parts.path;
    if (parts.kind != TA_URL_NONE && strchr("?#", *link))
        return *link == '?' ? parts.query : parts.fragment;
    const char *slash = memrchr(base + parts.path, '/', parts.query - parts.path);
    return slash ? (size_t)(slash + 1 - base) : parts.path;
}

ta_status ta_url_resolve(const char *base, const char *link, char **out, ta_error *err)
{
    *out = NULL;
    const ta_url_parts parts = ta_url_split(base);
    const ta_url_kind kind = split_scheme(link).kind;
    const bool is_remote = parts.kind != TA_URL_NONE, is_relative = kind == TA_URL_NONE;
    const size_t kept = is_relative ? inherited_length(base, parts, link) : 0, length = strlen(link);
    if (kept + length > TA_LONGEST_URL)
        return TA_FAIL(err, TA_ERR_LIMIT, "%s has a link of more than %d bytes", ta_url_shown(base).text,
                       TA_LONGEST_URL);
    if (is_remote && (parts.kind == TA_URL_OTHER || kind == TA_URL_OTHER || prefix_length(link, "file:")))
        return TA_FAIL(
            err, TA_ERR_UNSUPPORTED,
            "%s links to %.*s, but a remote document may name only http, https, s3, gs and az URLs",
            ta_url_shown(base).text, (int)strcspn(link, "?#"), ta_url_shown(link).text);
    char *joined = ta_alloc(kept + length + 2, 1, err);
    if (!joined)
        return TA_ERR_MEMORY;
    const bool lacks_slash = is_remote && kept == parts.path && !strchr("/?#", *link);
    ta_format(joined, kept + length + 2, "%.*s%s%s", (int)kept, base, lacks_slash ? "/" : "", link);
    if (is_remote && is_relative)
        remove_dot_segments(joined + ta_url_split(joined).path);
    *out = joined;
    return TA_OK;
}

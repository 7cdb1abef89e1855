/* jansson parses each value. Only the two outer levels are stepped through here, so that memory stays flat.
 */
#include "catalog/stac_json.h"

#include <errno.h>

#include "base/memory.h"
#include "base/text.h"

typedef struct {
    FILE *file;
    ta_stac_item_fn *each;
    void *user;
    size_t allowance; /* bytes that the value being parsed may still take */
    size_t offered;   /* to jansson, for that value */
    size_t before;    /* bytes of the file before the buffer */
    size_t at, end;
    bool in_text, is_escaped, in_nan; /* at the buffer's end */
    char buffer[1 << 14];
} stream;

/* Python writes NaN, which is no JSON. It becomes an empty array of the same length. */
static void mend_nan(stream *s)
{
    for (char *c = s->buffer; c < s->buffer + s->end; c++) {
        if (s->in_text) {
            s->in_text = *c != '"' || s->is_escaped;
            s->is_escaped = *c == '\\' && !s->is_escaped;
        } else if (*c == 'N') {
            *c = s->in_nan ? ']' : '[';
            s->in_nan = !s->in_nan;
        } else if (*c == 'a' && s->in_nan) {
            *c = ' ';
        } else {
            s->in_text = *c == '"';
        }
    }
}

static bool has_bytes(stream *s)
{
    if (s->at == s->end) {
        s->before += s->end;
        s->at = 0;
        s->end = fread(s->buffer, 1, sizeof s->buffer, s->file);
        mend_nan(s);
    }
    return s->at < s->end;
}

/* The next byte that is no space, or EOF. */
static int peek(stream *s)
{
    for (; has_bytes(s); s->at++)
        if (!s->buffer[s->at] || !strchr(" \n\r\t", s->buffer[s->at]))
            return (unsigned char)s->buffer[s->at];
    return EOF;
}

static bool take(stream *s, char wanted)
{
    const bool found = peek(s) == (unsigned char)wanted;
    s->at += found;
    return found;
}

static ta_status refuse(stream *s, const char *why, size_t position, ta_error *err)
{
    if (ferror(s->file))
        return ta_fail_errno(err, errno, "it cannot be read");
    return TA_FAIL(err, TA_ERR_FORMAT, "it is not valid JSON: %s, at byte %zu", why, position);
}

static ta_status expect(stream *s, char wanted, ta_error *err)
{
    if (take(s, wanted))
        return TA_OK;
    return refuse(s, peek(s) == EOF ? "it ends too soon" : "a comma, colon or bracket is missing",
                  s->before + s->at, err);
}

static size_t offer(void *to, size_t room, void *user)
{
    stream *s = user;
    const size_t count =
        has_bytes(s) ? TA_MIN_OF(TA_MIN_OF(room, s->end - s->at), s->allowance - s->offered) : 0;
    memcpy(to, s->buffer + s->at, count);
    s->at += count;
    s->offered += count;
    return count;
}

/* Takes its length from `*allowance`. */
static ta_status read_value(stream *s, size_t flags, size_t *allowance, json_t **out, ta_error *err)
{
    const size_t start = s->before + s->at;
    json_error_t error;
    s->allowance = *allowance;
    s->offered = 0;
    const locale_t previous = ta_enter_c_locale();
    *out = json_load_callback(offer, s, flags | JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &error);
    ta_leave_c_locale(previous);
    const size_t length = (size_t)error.position;
    if (*out) {
        s->at -= TA_MIN_OF(s->offered - length, s->at);
        *allowance -= length;
        return TA_OK;
    }
    if (s->offered == s->allowance)
        return TA_FAIL(err, TA_ERR_LIMIT,
                       "an item, or the rest of the document, is larger than the limit of %s",
                       ta_bytes_text(TA_STAC_LARGEST_PART).text);
    /* The text that jansson quotes may be a signed URL. */
    char *quote = strstr(error.text, " near '");
    if (quote && strpbrk(quote, "?@"))
        *quote = '\0';
    return refuse(s, error.text, start + length, err);
}

/* After the opening bracket. */
static ta_status read_items(stream *s, ta_error *err)
{
    if (take(s, ']'))
        return TA_OK;
    do {
        json_t *item;
        TA_TRY(read_value(s, JSON_DECODE_INT_AS_REAL, &(size_t){TA_STAC_LARGEST_PART}, &item, err));
        const ta_status status = s->each(item, false, s->user, err);
        json_decref(item);
        TA_TRY(status);
    } while (take(s, ','));
    return expect(s, ']', err);
}

static ta_status read_member(stream *s, const char *key, size_t *allowance, json_t *object, ta_error *err)
{
    if (!key)
        return refuse(s, "a name is not in quotes", s->before + s->at, err);
    TA_TRY(expect(s, ':', err));
    json_t *value = json_true();
    if (strcmp(key, "features") == 0 && take(s, '['))
        TA_TRY(read_items(s, err));
    else /* The integers of a link's body go back to the server as they came. */
        TA_TRY(
            read_value(s, strcmp(key, "links") == 0 ? 0 : JSON_DECODE_INT_AS_REAL, allowance, &value, err));
    return json_object_set_new(object, key, value) == 0 ? TA_OK
                                                        : TA_FAIL(err, TA_ERR_MEMORY, "out of memory");
}

/* After the opening brace. */
static ta_status read_members(stream *s, json_t *object, ta_error *err)
{
    size_t allowance = TA_STAC_LARGEST_PART;
    if (take(s, '}'))
        return TA_OK;
    do {
        json_t *key;
        TA_TRY(read_value(s, 0, &allowance, &key, err));
        const ta_status status = read_member(s, json_string_value(key), &allowance, object, err);
        json_decref(key);
        TA_TRY(status);
    } while (take(s, ','));
    return expect(s, '}', err);
}

ta_status ta_stac_parse(FILE *file, ta_stac_item_fn *each, void *user, json_t **rest, ta_error *err)
{
    stream s = {file, each, .user = user};
    *rest = NULL;
    if (has_bytes(&s) && s.end >= 3 && memcmp(s.buffer, "\xef\xbb\xbf", 3) == 0)
        s.at = 3;
    if (take(&s, '['))
        TA_TRY(read_items(&s, err));
    else if (peek(&s) != '{')
        return refuse(&s, peek(&s) == EOF ? "it is empty" : "it starts with neither { nor [", 0, err);
    for (bool is_first = true; !*rest && take(&s, '{'); is_first = false) {
        *rest = json_object();
        TA_TRY(read_members(&s, *rest, err));
        if (ta_json_is(*rest, "type", "Feature")) {
            TA_TRY(each(*rest, is_first && peek(&s) == EOF, user, err));
            json_decref(*rest);
            *rest = NULL;
        }
    }
    return peek(&s) == EOF && !ferror(file) ? TA_OK
                                            : refuse(&s, "more follows its end", s.before + s.at, err);
}

double ta_json_number(const json_t *value)
{
    const char *text = json_string_value(value);
    double number;
    if (json_is_number(value))
        return json_number_value(value);
    return text && !text[strspn(text, "-0123456789.")] && ta_parse_double(text, &number) ? number : NAN;
}

bool ta_json_numbers(const json_t *array, double *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (isnan(numbers[i] = ta_json_number(json_array_get(array, i))))
            return false;
    return true;
}

bool ta_json_has(const json_t *array, const char *text)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (ta_same_word(json_string_value(json_array_get(array, i)), text))
            return true;
    return false;
}

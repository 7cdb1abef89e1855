#include "vector/json_scanner.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include <jansson.h>

#include "base/memory.h"
#include "base/text.h"

enum { BUFFER_BYTES = 1 << 20, LONGEST_VALUE = 1 << 22 };

static bool refill(ta_scanner *s)
{
    const size_t count = (size_t)TA_MIN_OF(s->medium->size - s->offset, BUFFER_BYTES);
    if (count == 0 || s->failure.status != TA_OK ||
        (!s->buffer && !(s->buffer = ta_alloc(count, 1, &s->failure))))
        return false;
    if ((s->failure.status = ta_medium_read(s->medium, s->offset, s->buffer, count, &s->failure)) != TA_OK)
        return false;
    s->next = s->offset == 0 && count >= 3 && memcmp(s->buffer, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    s->end = count;
    s->offset += count;
    return s->next < s->end;
}

static inline int current(ta_scanner *s)
{
    return s->next < s->end || refill(s) ? s->buffer[s->next] : TA_SCAN_END;
}

int ta_scan_peek(ta_scanner *s)
{
    for (;; s->next++) {
        const int c = current(s);
        if (c > ' ' || (c != ' ' && c != '\n' && c != '\r' && c != '\t' && c != '\x1e'))
            return c;
        s->newlines += c == '\n';
    }
}

ta_status ta_scan_fail(ta_scanner *s, const char *wanted, ta_error *err)
{
    const bool has_ended = current(s) == TA_SCAN_END;
    if (s->failure.status != TA_OK)
        return TA_FAIL(err, s->failure.status, "%s", s->failure.message);
    return TA_FAIL(err, TA_ERR_FORMAT, "%s line %zu, byte %llu: expected %s",
                   has_ended ? "the file is truncated at" : "at", s->newlines + 1,
                   (unsigned long long)(s->offset - s->end + s->next), wanted);
}

/* Takes the current byte. */
static inline ta_status take(ta_scanner *s, bool keeps, ta_error *err)
{
    if (keeps && s->length + 2 > s->capacity) {
        if (s->length > LONGEST_VALUE)
            return TA_FAIL(err, TA_ERR_LIMIT, "line %zu has a value of more than %d bytes", s->newlines + 1,
                           LONGEST_VALUE);
        TA_TRY(ta_reserve(&s->text, &s->capacity, s->length + 2, 1, err));
    }
    if (keeps) {
        s->text[s->length++] = (char)s->buffer[s->next];
        s->text[s->length] = '\0';
    }
    s->next++;
    return TA_OK;
}

/* With its quotes. `is_plain` is cleared unless it is ASCII with no escapes. */
static ta_status take_string(ta_scanner *s, bool keeps, bool *is_plain, ta_error *err)
{
    TA_TRY(take(s, keeps, err));
    for (bool is_escaped = false;;) {
        const int c = current(s);
        if (c < ' ')
            return ta_scan_fail(s, "the end of a string", err);
        TA_TRY(take(s, keeps, err));
        if (c == '"' && !is_escaped)
            return TA_OK;
        is_escaped = c == '\\' && !is_escaped;
        *is_plain &= c != '\\' && c < 0x80;
    }
}

static ta_status take_nested(ta_scanner *s, bool keeps, ta_error *err)
{
    size_t depth = 0;
    do {
        const int c = ta_scan_peek(s);
        if (c == TA_SCAN_END)
            return ta_scan_fail(s, "a closing bracket", err);
        depth += (size_t)((c == '[' || c == '{') - (c == ']' || c == '}'));
        TA_TRY(c == '"' ? take_string(s, keeps, &(bool){false}, err) : take(s, keeps, err));
    } while (depth > 0);
    return TA_OK;
}

/* Leaves a string's own bytes in the text, and only checks any other value. */
static ta_status decode(ta_scanner *s, ta_error *err)
{
    json_error_t why;
    json_t *json = json_loadb(s->text, s->length, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, &why);
    if (!json)
        return TA_FAIL(err, TA_ERR_FORMAT, "at line %zu: %s", s->newlines + 1,
                       json_error_code(&why) == json_error_invalid_utf8 ? "the text is not UTF-8" : why.text);
    if (json_is_string(json))
        memcpy(s->text, json_string_value(json), json_string_length(json) + 1);
    json_decref(json);
    return TA_OK;
}

static ta_status read_string(ta_scanner *s, ta_error *err)
{
    bool is_plain = true;
    s->length = 0;
    TA_TRY(take_string(s, true, &is_plain, err));
    if (!is_plain)
        return decode(s, err);
    memmove(s->text, s->text + 1, s->length - 2);
    s->text[s->length - 2] = '\0';
    return TA_OK;
}

/* Most coordinates have so few digits that one division gives them exactly. */
static bool read_short_decimal(const char *text, double *out)
{
    const char *digit = text + (*text == '-');
    int64_t whole = 0, scale = 0;
    for (int count = 0; *digit && count < 17; digit++, count++) {
        if (*digit >= '0' && *digit <= '9')
            whole = whole * 10 + (*digit - '0'), scale *= 10;
        else if (*digit == '.' && !scale)
            scale = 1;
        else
            return false;
    }
    if (*digit || scale < 10 || whole >> DBL_MANT_DIG || FLT_EVAL_METHOD != 0)
        return false;
    *out = (*text == '-' ? -1 : 1) * ((double)whole / (double)scale);
    return true;
}

/* Python writes NaN and Infinity too. */
static ta_status read_word(ta_scanner *s, ta_field_value *out, ta_error *err)
{
    s->length = 0;
    for (int c; (c = current(s)) > ' ' && c != ',' && c != ']' && c != '}';)
        TA_TRY(take(s, true, err));
    if (s->length == 0)
        return ta_scan_fail(s, "a value", err);
    const char *text = s->text, *digits = text + (*text == '-');
    *out = (ta_field_value){.type = TA_VALUE_REAL};
    if (read_short_decimal(text, &out->real))
        return TA_OK;
    if (*digits && !digits[strspn(digits, "0123456789")]) {
        errno = 0;
        *out = (ta_field_value){TA_VALUE_INTEGER, .integer = strtoll(text, NULL, 10)};
        if (errno)
            *out = (ta_field_value){TA_VALUE_TEXT, .text = text};
    } else if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0) {
        *out = (ta_field_value){TA_VALUE_INTEGER, .integer = *text == 't'};
    } else if (strcmp(text, "null") == 0) {
        out->type = TA_VALUE_NONE;
    } else if (!ta_parse_double(text, &out->real)) {
        return ta_scan_fail(s, "a value", err);
    }
    return TA_OK;
}

ta_status ta_scan_value(ta_scanner *s, ta_field_value *out, ta_error *err)
{
    const int c = ta_scan_peek(s);
    if (c != '"' && c != '[' && c != '{')
        return read_word(s, out, err);
    s->length = 0;
    TA_TRY(c == '"' ? read_string(s, err) : take_nested(s, true, err));
    *out = (ta_field_value){TA_VALUE_TEXT, .text = s->text};
    return c == '"' ? TA_OK : decode(s, err);
}

ta_status ta_scan_skip(ta_scanner *s, ta_error *err)
{
    const int c = ta_scan_peek(s);
    return c == '"' || c == '[' || c == '{' ? take_nested(s, false, err)
                                            : read_word(s, &(ta_field_value){0}, err);
}

ta_status ta_scan_item(ta_scanner *s, char bracket, size_t index, bool *has_item, ta_error *err)
{
    const bool is_object = bracket == '{';
    if (index == 0 && ta_scan_peek(s) != bracket)
        return ta_scan_fail(s, is_object ? "an object" : "an array", err);
    s->next += index == 0;
    const int c = ta_scan_peek(s);
    *has_item = c != (is_object ? '}' : ']');
    if (*has_item && index > 0 && c != ',')
        return ta_scan_fail(s, "a comma or a closing bracket", err);
    s->next += !*has_item || index > 0;
    if (!*has_item || !is_object)
        return TA_OK;
    TA_TRY(ta_scan_peek(s) == '"' ? read_string(s, err) : ta_scan_fail(s, "a name in quotes", err));
    if (ta_scan_peek(s) != ':')
        return ta_scan_fail(s, "a colon", err);
    s->next++;
    return TA_OK;
}

#include "vector/json_tokens.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include <yajl/yajl_gen.h>
#include <yajl/yajl_parse.h>

#include "base/memory.h"
#include "base/text.h"

enum { BUFFER_BYTES = 1 << 20, PIECE_BYTES = 1 << 16, LONGEST_VALUE = 1 << 22 };
enum { TOKEN_TRUE = 't', TOKEN_FALSE = 'f' };

typedef struct {
    char *at;
    size_t length, capacity;
} bytes;

struct ta_tokens {
    const ta_medium *medium;
    uint64_t offset; /* of the buffer's end */
    size_t next, end;
    bool in_string, is_escaped, has_ended;
    const char *rest; /* of a word that was replaced */
    size_t newlines, line;
    size_t waiting; /* bytes that have given no token yet */
    yajl_handle parser;
    bytes queue; /* each token's kind, and then any text with a zero after it */
    size_t taken;
    bytes text;
    ta_error failure;
    char buffer[]; /* a zero follows its end */
};

static inline bool has_text(int kind)
{
    return kind == TA_TOKEN_STRING || kind == TA_TOKEN_NUMBER;
}

static inline ta_status append(bytes *to, const void *text, size_t length, ta_error *err)
{
    if (to->length + length >= to->capacity)
        TA_TRY(ta_reserve(&to->at, &to->capacity, to->length + length + 1, 1, err));
    memcpy(to->at + to->length, text, length);
    to->length += length;
    to->at[to->length] = '\0';
    return TA_OK;
}

/* From YAJL to the queue */

static inline int put(ta_tokens *t, char kind, const void *text, size_t length)
{
    ta_status status = append(&t->queue, &kind, 1, &t->failure);
    if (status == TA_OK && has_text(kind) && (status = append(&t->queue, text, length, &t->failure)) == TA_OK)
        t->queue.length++;
    return (t->failure.status = status) == TA_OK;
}

static int put_null(void *t)
{
    return put(t, TA_TOKEN_NULL, NULL, 0);
}

static int put_boolean(void *t, int value)
{
    return put(t, value ? TOKEN_TRUE : TOKEN_FALSE, NULL, 0);
}

static int put_number(void *t, const char *text, size_t length)
{
    return put(t, TA_TOKEN_NUMBER, text, length);
}

static int put_string(void *t, const unsigned char *text, size_t length)
{
    return !memchr(text, 0, length) && put(t, TA_TOKEN_STRING, text, length);
}

static int open_object(void *t)
{
    return put(t, '{', NULL, 0);
}

static int close_object(void *t)
{
    return put(t, '}', NULL, 0);
}

static int open_array(void *t)
{
    return put(t, '[', NULL, 0);
}

static int close_array(void *t)
{
    return put(t, ']', NULL, 0);
}

/* From the medium to YAJL */

static ta_status refuse(const ta_tokens *t, const char *why, ta_error *err)
{
    return TA_FAIL(err, TA_ERR_FORMAT, "at line %zu: %.*s", t->line, (int)strcspn(why, "\n"), why);
}

static ta_status parse(ta_tokens *t, const char *text, size_t length, ta_error *err)
{
    const yajl_status status = yajl_parse(t->parser, (const unsigned char *)text, length);
    if (status == yajl_status_ok || t->failure.status != TA_OK)
        return t->failure.status;
    if (status == yajl_status_client_canceled)
        return refuse(t, "a string holds \\u0000", err);
    unsigned char *why = yajl_get_error(t->parser, 0, NULL, 0);
    const ta_status failure = refuse(t, why ? (const char *)why : "it is not JSON", err);
    yajl_free_error(t->parser, why);
    return failure;
}

static ta_status refill(ta_tokens *t, ta_error *err)
{
    const size_t count = (size_t)TA_MIN_OF(t->medium->size - t->offset, BUFFER_BYTES);
    if (count == 0) {
        t->has_ended = true;
        return yajl_complete_parse(t->parser) == yajl_status_ok && !t->in_string
                   ? TA_OK
                   : TA_FAIL(err, TA_ERR_FORMAT, "the file is truncated at line %zu", t->line);
    }
    TA_TRY(ta_medium_read(t->medium, t->offset, t->buffer, count, err));
    t->buffer[count] = '\0';
    t->next = t->offset == 0 && strncmp(t->buffer, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    t->end = count;
    t->offset += count;
    return TA_OK;
}

/* Up to a line's end, or to what is no JSON: Python's NaN and Infinity, and a sequence's record separator. */
static size_t plain_length(ta_tokens *t)
{
    char *const start = t->buffer + t->next, *const end = start + TA_MIN_OF(t->end - t->next, PIECE_BYTES);
    const char after = *end, *at = start;
    *end = '\0';
    for (; at < end; at++) {
        if (t->is_escaped) {
            t->is_escaped = false;
            continue;
        }
        at += strcspn(at, t->in_string ? "\"\\" : "\"\nNI\x1e");
        if (at == end || (*at && *at != '"' && *at != '\\'))
            break;
        t->is_escaped = *at == '\\';
        t->in_string ^= *at == '"';
    }
    *end = after;
    return (size_t)(at - start);
}

static ta_status parse_piece(ta_tokens *t, ta_error *err)
{
    if (t->next == t->end)
        return refill(t, err);
    const char *start = t->buffer + t->next;
    t->line = t->newlines + 1;
    if (*t->rest)
        return t->buffer[t->next++] == *t->rest++ ? TA_OK : refuse(t, "a word is not in quotes", err);
    const size_t length = plain_length(t);
    t->next += length ? length : 1;
    if (t->waiting > LONGEST_VALUE)
        return TA_FAIL(err, TA_ERR_LIMIT, "line %zu has a value of more than %d bytes", t->line,
                       LONGEST_VALUE);
    t->waiting += length;
    if (length)
        return parse(t, start, length, err);
    const char *instead = *start == 'N' ? "null" : *start == 'I' ? "1e999" : " ";
    t->rest = *start == 'N' ? "aN" : *start == 'I' ? "nfinity" : "";
    t->newlines += *start == '\n';
    return parse(t, instead, strlen(instead), err);
}

ta_tokens *ta_tokens_new(const ta_medium *medium, ta_error *err)
{
    static const yajl_callbacks callbacks = {put_null,     put_boolean, NULL,        NULL,
                                             put_number,   put_string,  open_object, put_string,
                                             close_object, open_array,  close_array};
    ta_tokens *t = ta_alloc_zeroed(sizeof *t + (size_t)TA_MIN_OF(medium->size, BUFFER_BYTES) + 1, 1, err);
    if (!t)
        return NULL;
    *t = (ta_tokens){medium, .rest = "", .line = 1, .parser = yajl_alloc(&callbacks, NULL, t)};
    yajl_config(t->parser, yajl_allow_multiple_values, 1);
    return t;
}

void ta_tokens_free(ta_tokens *t)
{
    yajl_free(t->parser);
    free(t->queue.at);
    free(t->text.at);
    free(t);
}

/* From the queue */

int ta_tokens_peek(ta_tokens *t)
{
    if (t->taken == t->queue.length) {
        t->taken = t->queue.length = t->waiting = 0;
        while (t->queue.length == 0 && !t->has_ended && t->failure.status == TA_OK)
            t->failure.status = parse_piece(t, &t->failure);
    }
    return t->taken < t->queue.length ? t->queue.at[t->taken] : TA_TOKEN_END;
}

/* The token that was peeked at. Its text lasts until the next peek. */
static inline const char *take(ta_tokens *t, size_t *length)
{
    const bool with_text = has_text(t->queue.at[t->taken++]);
    const char *text = with_text ? t->queue.at + t->taken : "";
    *length = with_text ? strlen(text) : 0;
    t->taken += *length + with_text;
    return text;
}

static ta_status take_and_keep(ta_tokens *t, ta_error *err)
{
    size_t length;
    const char *text = take(t, &length);
    t->text.length = 0;
    return append(&t->text, text, length, err);
}

const char *ta_tokens_text(const ta_tokens *t)
{
    return t->text.at;
}

size_t ta_tokens_line(const ta_tokens *t)
{
    return t->line;
}

ta_status ta_tokens_check(const ta_tokens *t, ta_error *err)
{
    return t->failure.status == TA_OK ? TA_OK : TA_FAIL(err, t->failure.status, "%s", t->failure.message);
}

ta_status ta_tokens_fail(ta_tokens *t, const char *wanted, ta_error *err)
{
    TA_TRY(t->taken == t->queue.length ? ta_tokens_check(t, err) : TA_OK);
    return TA_FAIL(err, TA_ERR_FORMAT, "at line %zu: expected %s", t->line, wanted);
}

static bool write_token(yajl_gen writer, int kind, const char *text, size_t length)
{
    return yajl_gen_status_ok == (kind == '{'               ? yajl_gen_map_open(writer)
                                  : kind == '}'             ? yajl_gen_map_close(writer)
                                  : kind == '['             ? yajl_gen_array_open(writer)
                                  : kind == ']'             ? yajl_gen_array_close(writer)
                                  : kind == TA_TOKEN_NULL   ? yajl_gen_null(writer)
                                  : kind == TA_TOKEN_NUMBER ? yajl_gen_number(writer, text, length)
                                  : kind == TA_TOKEN_STRING
                                      ? yajl_gen_string(writer, (const unsigned char *)text, length)
                                      : yajl_gen_bool(writer, kind == TOKEN_TRUE));
}

/* A whole value. With a writer, it becomes the text. */
static ta_status take_all(ta_tokens *t, yajl_gen writer, ta_error *err)
{
    const unsigned char *written = NULL;
    size_t length, total = 0;
    int depth = 0;
    do {
        const int kind = ta_tokens_peek(t);
        if (kind == TA_TOKEN_END)
            return ta_tokens_fail(t, "a value", err);
        const char *text = take(t, &length);
        depth += (kind == '[' || kind == '{') - (kind == ']' || kind == '}');
        if (depth >= YAJL_MAX_DEPTH || total > LONGEST_VALUE ||
            (writer && (!write_token(writer, kind, text, length) ||
                        yajl_gen_get_buf(writer, &written, &total) != yajl_gen_status_ok)))
            return TA_FAIL(err, TA_ERR_LIMIT, "line %zu has a value of more than %d bytes or %d levels",
                           t->line, LONGEST_VALUE, YAJL_MAX_DEPTH - 1);
    } while (depth > 0);
    t->text.length = 0;
    return written ? append(&t->text, written, total, err) : TA_OK;
}

ta_status ta_tokens_skip(ta_tokens *t, ta_error *err)
{
    return take_all(t, NULL, err);
}

/* Most coordinates have so few digits that one division gives them exactly. */
static bool read_short_decimal(const char *text, double *out)
{
    const char *digit = text + (*text == '-');
    int64_t whole = 0, scale = 0;
    for (int count = 0; *digit && count < 17; digit++, count++) {
        if (*digit >= '0' && *digit <= '9')
            whole = whole * 10 + (*digit - '0'), scale *= 10;
        else if (*digit == '.')
            scale = 1;
        else
            return false;
    }
    if (*digit || scale < 10 || whole >> DBL_MANT_DIG || FLT_EVAL_METHOD != 0)
        return false;
    *out = (*text == '-' ? -1 : 1) * ((double)whole / (double)scale);
    return true;
}

static ta_field_value number_of(const char *text)
{
    double real;
    if (read_short_decimal(text, &real))
        return (ta_field_value){TA_VALUE_REAL, .real = real};
    if (strpbrk(text, ".eE"))
        return (ta_field_value){TA_VALUE_REAL, .real = ta_strtod(text, &(char *){NULL})};
    errno = 0;
    const int64_t integer = strtoll(text, NULL, 10);
    return errno ? (ta_field_value){TA_VALUE_TEXT, .text = text}
                 : (ta_field_value){TA_VALUE_INTEGER, .integer = integer};
}

ta_status ta_tokens_value(ta_tokens *t, ta_field_value *out, ta_error *err)
{
    const int kind = ta_tokens_peek(t);
    if (kind == TA_TOKEN_END)
        return ta_tokens_fail(t, "a value", err);
    if (kind == '[' || kind == '{') {
        yajl_gen writer = yajl_gen_alloc(NULL);
        if (!writer)
            return TA_FAIL(err, TA_ERR_MEMORY, "out of memory");
        const ta_status status = take_all(t, writer, err);
        yajl_gen_free(writer);
        *out = (ta_field_value){TA_VALUE_TEXT, .text = t->text.at};
        return status;
    }
    TA_TRY(take_and_keep(t, err));
    *out = kind == TA_TOKEN_NUMBER   ? number_of(t->text.at)
           : kind == TA_TOKEN_STRING ? (ta_field_value){TA_VALUE_TEXT, .text = t->text.at}
           : kind == TA_TOKEN_NULL   ? (ta_field_value){.type = TA_VALUE_NONE}
                                     : (ta_field_value){TA_VALUE_INTEGER, .integer = kind == TOKEN_TRUE};
    return TA_OK;
}

ta_status ta_tokens_item(ta_tokens *t, char bracket, size_t index, bool *has_item, ta_error *err)
{
    const bool is_object = bracket == '{';
    if (index == 0 && ta_tokens_peek(t) != bracket)
        return ta_tokens_fail(t, is_object ? "an object" : "an array", err);
    t->taken += index == 0;
    const int kind = ta_tokens_peek(t);
    if (kind == TA_TOKEN_END)
        return ta_tokens_fail(t, "a closing bracket", err);
    *has_item = kind != '}' && kind != ']';
    t->taken += !*has_item;
    return *has_item && is_object ? take_and_keep(t, err) : TA_OK;
}

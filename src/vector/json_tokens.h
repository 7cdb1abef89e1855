/*
 * Walking through JSON of any size. Jansson builds whole trees, at 200 bytes a vertex, so YAJL parses it a
 * piece at a time, and its tokens wait here for their turn.
 */
#ifndef TA_VECTOR_JSON_TOKENS_H
#define TA_VECTOR_JSON_TOKENS_H

#include "base/medium.h"
#include "raster/feature_sink.h"

typedef struct ta_tokens ta_tokens;

/* A bracket stands for itself. A member's name is a string. */
enum { TA_TOKEN_END = 0, TA_TOKEN_STRING = '"', TA_TOKEN_NUMBER = '0', TA_TOKEN_NULL = 'n' };

ta_tokens *ta_tokens_new(const ta_medium *medium, ta_error *err);
void ta_tokens_free(ta_tokens *tokens);

/* The kind of the next token, which is not taken. After a failure the text seems to end. */
int ta_tokens_peek(ta_tokens *tokens);
/* Of the last token that was taken, or else the last value. It lasts until the next is taken. */
const char *ta_tokens_text(const ta_tokens *tokens);
size_t ta_tokens_line(const ta_tokens *tokens);
/* The failure of reading or parsing, if there was one. */
ta_status ta_tokens_check(const ta_tokens *tokens, ta_error *err);
/* Fails with the line, and that `wanted` should be there. */
ta_status ta_tokens_fail(ta_tokens *tokens, const char *wanted, ta_error *err);

/*
 * Steps to item `index` of an array or object that `bracket` opens, or else past its end. For an object it
 * takes the member's name.
 */
ta_status ta_tokens_item(ta_tokens *tokens, char bracket, size_t index, bool *has_item, ta_error *err);
/* Arrays, objects and huge integers come as text; true and false as 1 and 0. */
ta_status ta_tokens_value(ta_tokens *tokens, ta_field_value *out, ta_error *err);
ta_status ta_tokens_skip(ta_tokens *tokens, ta_error *err);

#endif

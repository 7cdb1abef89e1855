/*
 * Walking through JSON of any size. Jansson builds whole trees, at 200 bytes a vertex, so it gets only the
 * strings and the small values.
 */
#ifndef TA_VECTOR_JSON_SCANNER_H
#define TA_VECTOR_JSON_SCANNER_H

#include "base/medium.h"
#include "raster/feature_sink.h"

/* Start it with its medium. Free `buffer` and `text`. */
typedef struct {
    const ta_medium *medium;
    uint64_t offset; /* of the buffer's end */
    unsigned char *buffer;
    size_t next, end;
    size_t newlines;
    ta_error failure; /* of reading, after which the text seems to end */
    char *text;       /* of the last value */
    size_t length, capacity;
} ta_scanner;

enum { TA_SCAN_END = -1 };

/* The next byte that is not white space, a byte order mark or a record separator. It is not taken. */
int ta_scan_peek(ta_scanner *scanner);
/* Fails with the line, and that `wanted` should be there. */
ta_status ta_scan_fail(ta_scanner *scanner, const char *wanted, ta_error *err);

/*
 * Steps to item `index` of an array or object that `bracket` opens, or else past its end. For an object it
 * leaves the member's name in `text`.
 */
ta_status ta_scan_item(ta_scanner *scanner, char bracket, size_t index, bool *has_item, ta_error *err);

/* Its text lasts until the next call. Arrays, objects and huge integers come as text; true and false as 1 and
 * 0. */
ta_status ta_scan_value(ta_scanner *scanner, ta_field_value *out, ta_error *err);
ta_status ta_scan_skip(ta_scanner *scanner, ta_error *err);

#endif

/*
 * What a part says of itself: a line in the declaration that starts a COG. Its first bytes hold it, and a
 * copy that another program makes doesn't, so it also tells our files from others.
 */
#ifndef TA_PARTS_RECORD_H
#define TA_PARTS_RECORD_H

#include "base/draft.h"
#include "parts/layout.h"

/* Either is 0 where it is not known, and then equals no other. They differ only with whole-raster values. */
typedef struct {
    uint64_t by_inputs; /* with the inputs that those are taken from, which takes no pass to compare */
    uint64_t by_values; /* with the values themselves */
} ta_fingerprint;

typedef struct {
    uint64_t job;
    ta_fingerprint fingerprint;
    uint64_t size; /* of the file, so that one that was cut short or edited doesn't hold */
} ta_part_record;

typedef struct {
    char text[160];
} ta_record_line;

ta_record_line ta_format_record(const char *name, const ta_part_record *record);
/* Puts its size in a complete file, whose line has had `record` so far. */
ta_status ta_seal_record(ta_draft *file, const char *name, ta_part_record record, ta_error *err);
/* False unless `head` starts a part that was written under this name. */
bool ta_read_record(ta_bytes head, const char *name, ta_part_record *out);

/* Sixteen hexadecimal digits. False if `text` doesn't start so. */
bool ta_read_digest(ta_bytes text, uint64_t *out);

#endif

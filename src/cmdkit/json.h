/* Values for jansson that are valid JSON whatever they hold. */
#ifndef KIT_JSON_H
#define KIT_JSON_H

#include <jansson.h>

#include "cmdkit/job.h"

/* null for NULL. Bytes that are not UTF-8 become U+FFFD. */
json_t *kit_json_text(kit_job *job, const char *text);
/* JSON has no numbers for these, so they are the strings "nan", "inf" and "-inf". */
json_t *kit_json_number(kit_job *job, double value);
/* Writes `value` to standard output, and releases it. */
void kit_print_json(kit_job *job, json_t *value);

#endif

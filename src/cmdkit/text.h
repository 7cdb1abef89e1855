/* Text for people. The job owns what these return. */
#ifndef KIT_TEXT_H
#define KIT_TEXT_H

#include "cmdkit/job.h"

/* With U+FFFD for each byte that is not UTF-8. */
const char *kit_utf8(kit_job *job, const char *text);
/* The same, and for control characters other than tab and newline, which a terminal would obey. */
const char *kit_printable(kit_job *job, const char *text);
/* Whether that would change nothing. */
bool kit_is_printable(const char *text);

/* As one word for a POSIX shell. */
const char *kit_quoted(kit_job *job, const char *text);

/* The fewest digits that read back as the same double. */
const char *kit_number_text(kit_job *job, double value);
/* "1,205,604" */
const char *kit_count_text(kit_job *job, uint64_t count);
/* "1 band", "2 bands" */
const char *kit_plural(kit_job *job, int count, const char *noun);
/* "1.5 GiB" */
const char *kit_bytes_text(kit_job *job, size_t bytes);

/* `list` and `item` with `separator` between them; `item` alone if `list` is NULL. */
const char *kit_join(kit_job *job, const char *list, const char *separator, const char *item);
/* For long lists, whose joining one by one would take quadratic memory. */
const char *kit_join_all(kit_job *job, const char *const *items, int count, const char *separator);
const char *kit_join_words(kit_job *job, kit_words *words, const char *separator);

/* Finds what a mistyped word was meant to be. Set `typed`, offer each candidate, then read `best`. */
typedef struct {
    const char *typed;
    const char *best; /* NULL if none is close */
    size_t distance;
} kit_guess;

/* Offers `suggestion`, if `typed` is close to `candidate`. */
void kit_offer(kit_guess *guess, const char *candidate, const char *suggestion);
/* "; did you mean BEST?", or "". */
const char *kit_suggestion(kit_job *job, const kit_guess *guess);

#endif

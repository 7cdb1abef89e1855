/* The names that formulas may use, found before any file tells what bands there are. It errs on the side of
 * more. */
#ifndef TA_CATALOG_MENTIONS_H
#define TA_CATALOG_MENTIONS_H

#include "catalog/list.h"

/* Where `name` stands as a word in `text`: as it is spelt if possible, or else in any letter case; or NULL.
 */
const char *ta_find_word(const char *text, const char *name);

/* Start it as {flow}, and free `texts` at the end. */
typedef struct {
    ta_flow *flow;
    const char **texts;
    size_t count, capacity;
} ta_mentions;

/* Borrows the text, which may be NULL. */
void ta_mentions_add(ta_mentions *mentions, const char *text);
/* Adds the formulas of the indices and of the scenes' definitions that the texts lead to. */
void ta_mentions_follow(ta_mentions *mentions, const ta_listed_scene *scene, const ta_listed_scene *shared,
                        const ta_series_options *options);
bool ta_is_mentioned(const ta_mentions *mentions, const char *name);

#endif

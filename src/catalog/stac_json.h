/* STAC's documents as JSON, read an item at a time. The getters accept NULL, and values of any type. */
#ifndef TA_CATALOG_STAC_JSON_H
#define TA_CATALOG_STAC_JSON_H

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

/* For one item, and for all that a document has beside its items. */
enum { TA_STAC_LARGEST_PART = 16 << 20 };

typedef ta_status ta_stac_item_fn(const json_t *item, bool is_alone, void *user, ta_error *err);

/*
 * Calls `each` for the items of a file, in order: one, a collection or array of them, or one on each line.
 * `*rest` gets the other members of a document that is no item, with `features` as true. The caller releases
 * it, after a failure too. It is NULL if there is no such document.
 */
ta_status ta_stac_parse(FILE *file, ta_stac_item_fn *each, void *user, json_t **rest, ta_error *err);

/* Whether the document has the word NaN there. */
static inline bool ta_json_is_nan(const json_t *value)
{
    return json_is_array(value) && json_array_size(value) == 0;
}

/* "" unless it is text. */
static inline const char *ta_json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline bool ta_json_is(const json_t *object, const char *key, const char *text)
{
    return strcmp(ta_json_text(object, key), text) == 0;
}

/* A number, or text of only digits and a point, such as "05.11". Otherwise NaN. */
double ta_json_number(const json_t *value);

/* The first `count` of an array, if they are all numbers. */
bool ta_json_numbers(const json_t *array, double *numbers, size_t count);

/* Whether an array has this text. */
bool ta_json_has(const json_t *array, const char *text);

#endif

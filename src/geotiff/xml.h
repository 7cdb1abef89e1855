/* The small XML documents in which GDAL keeps metadata. */
#ifndef TA_GEOTIFF_XML_H
#define TA_GEOTIFF_XML_H

#include "base/error.h"

/* Text that grows. Start it at zero, and free `text`, which is NULL while nothing has been added. */
typedef struct {
    char *text;
    size_t length, capacity;
} ta_text;

ta_status ta_text_append(ta_text *text, const char *more, size_t length, ta_error *err);

typedef struct ta_xml {
    struct ta_xml *parent, *first_child, *last_child, *next;
    ta_text content; /* outside the children */
    char names[];    /* the element's, then each attribute's and its value, then an empty one */
} ta_xml;

/* Reads UTF-8, or failing that Latin-1. Free `*out`, which is NULL on failure. */
ta_status ta_xml_parse(const char *text, size_t length, ta_xml **out, ta_error *err);
/* Fails unless text that we are to write could be read back. */
ta_status ta_xml_check(const ta_text *text, ta_error *err);
void ta_xml_free(ta_xml *element);

/* As in GDAL, names match in any letter case. These accept NULL, and give NULL for what is not there. */
const ta_xml *ta_xml_child(const ta_xml *parent, const char *name);
const ta_xml *ta_xml_next(const ta_xml *sibling); /* of the same name */
const char *ta_xml_attribute(const ta_xml *element, const char *name);
const char *ta_xml_text(const ta_xml *element);

/* Appends `raw` with markup escaped, `times` over: GDAL escapes the values of its TIFF tag twice. */
ta_status ta_xml_escape(ta_text *text, const char *raw, int times, ta_error *err);
/* Appends markup and numbers, which are short. */
ta_status ta_xml_put(ta_text *out, ta_error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
ta_status ta_xml_put_element(ta_text *out, const char *name, const char *text, ta_error *err);
/* Undoes one escaping, in place. */
void ta_xml_unescape(char *text);

#endif

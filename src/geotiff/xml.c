#include "geotiff/xml.h"

#include <expat.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "geotiff/limits.h"

ta_status ta_text_append(ta_text *text, const char *more, size_t length, ta_error *err)
{
    TA_TRY(ta_reserve(&text->text, &text->capacity, text->length + length + 1, 1, err));
    memcpy(text->text + text->length, more, length);
    text->length += length;
    text->text[text->length] = '\0';
    return TA_OK;
}

typedef struct {
    XML_Parser parser;
    ta_xml *root, *open;
    int depth, elements;
    ta_status status;
    ta_error *err;
} builder;

static void stop_on_failure(builder *builder, ta_status status)
{
    builder->status = status;
    if (status != TA_OK)
        XML_StopParser(builder->parser, XML_FALSE);
}

static ta_status open_element(builder *builder, const char *name, const char **attributes, ta_error *err)
{
    if (++builder->depth > TA_MAX_XML_DEPTH || ++builder->elements > TA_MAX_XML_ELEMENTS)
        return TA_FAIL(err, TA_ERR_LIMIT, "its XML passes the limits of %d levels and %d elements",
                       TA_MAX_XML_DEPTH, TA_MAX_XML_ELEMENTS);
    size_t size = sizeof(ta_xml) + strlen(name) + 2;
    for (int i = 0; attributes[i]; i++)
        size += strlen(attributes[i]) + 1;
    ta_xml *element = ta_alloc_zeroed(1, size, err), *parent = builder->open;
    if (!element)
        return TA_ERR_MEMORY;
    char *end = stpcpy(element->names, name);
    for (int i = 0; attributes[i]; i++)
        end = stpcpy(end + 1, attributes[i]);
    if (parent) {
        *(parent->last_child ? &parent->last_child->next : &parent->first_child) = element;
        parent->last_child = element;
    } else {
        builder->root = element;
    }
    element->parent = parent;
    builder->open = element;
    return TA_OK;
}

static void on_start(void *user, const char *name, const char **attributes)
{
    builder *builder = user;
    if (builder->status == TA_OK)
        stop_on_failure(builder, open_element(builder, name, attributes, builder->err));
}

static void on_end(void *user, const char *name)
{
    (void)name;
    builder *builder = user;
    if (builder->status == TA_OK) {
        builder->open = builder->open->parent;
        builder->depth--;
    }
}

static void on_text(void *user, const char *text, int length)
{
    builder *builder = user;
    if (builder->status == TA_OK)
        stop_on_failure(builder, ta_text_append(&builder->open->content, text, (size_t)length, builder->err));
}

/* With no document type there are no entities to expand. */
static void on_doctype(void *user, const char *name, const char *system_id, const char *public_id, int subset)
{
    (void)name, (void)system_id, (void)public_id, (void)subset;
    builder *builder = user;
    stop_on_failure(builder, TA_FAIL(builder->err, TA_ERR_FORMAT, "its XML has a DOCTYPE"));
}

static ta_status parse(const char *text, size_t length, const char *encoding, ta_xml **out, ta_error *err)
{
    builder builder = {.parser = XML_ParserCreate(encoding), .err = err};
    if (!builder.parser)
        return TA_FAIL(err, TA_ERR_MEMORY, "out of memory in expat");
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, on_start, on_end);
    XML_SetCharacterDataHandler(builder.parser, on_text);
    XML_SetStartDoctypeDeclHandler(builder.parser, on_doctype);
    if (XML_Parse(builder.parser, text, (int)length, XML_TRUE) != XML_STATUS_OK && builder.status == TA_OK) {
        const enum XML_Error code = XML_GetErrorCode(builder.parser);
        builder.status = TA_FAIL(
            err, code == XML_ERROR_NO_MEMORY ? TA_ERR_MEMORY : TA_ERR_FORMAT, "line %lu of its XML: %s",
            (unsigned long)XML_GetCurrentLineNumber(builder.parser), XML_ErrorString(code));
    }
    XML_ParserFree(builder.parser);
    if (builder.status == TA_OK)
        *out = builder.root;
    else
        ta_xml_free(builder.root);
    return builder.status;
}

ta_status ta_xml_parse(const char *text, size_t length, ta_xml **out, ta_error *err)
{
    *out = NULL;
    if (length > TA_MAX_TEXT_BYTES)
        return TA_FAIL(err, TA_ERR_LIMIT, "its metadata takes %s; the limit is %s",
                       ta_bytes_text(length).text, ta_bytes_text(TA_MAX_TEXT_BYTES).text);
    const ta_status status = parse(text, length, NULL, out, err);
    return status == TA_ERR_FORMAT ? parse(text, length, "ISO-8859-1", out, err) : status;
}

ta_status ta_xml_check(const ta_text *text, ta_error *err)
{
    ta_xml *root;
    const ta_status status = ta_xml_parse(text->text, text->length, &root, err);
    ta_xml_free(root);
    return status;
}

void ta_xml_free(ta_xml *element)
{
    while (element) {
        if (element->first_child) {
            element->last_child->next = element->next;
            element->next = element->first_child;
        }
        ta_xml *next = element->next;
        free(element->content.text);
        free(element);
        element = next;
    }
}

static const ta_xml *find_from(const ta_xml *element, const char *name)
{
    while (element && !ta_same_word(element->names, name))
        element = element->next;
    return element;
}

const ta_xml *ta_xml_child(const ta_xml *parent, const char *name)
{
    return parent ? find_from(parent->first_child, name) : NULL;
}

const ta_xml *ta_xml_next(const ta_xml *sibling)
{
    return sibling ? find_from(sibling->next, sibling->names) : NULL;
}

const char *ta_xml_attribute(const ta_xml *element, const char *name)
{
    for (const char *at = element ? strchr(element->names, '\0') + 1 : ""; *at;) {
        const char *value = strchr(at, '\0') + 1;
        if (ta_same_word(at, name))
            return value;
        at = strchr(value, '\0') + 1;
    }
    return NULL;
}

const char *ta_xml_text(const ta_xml *element)
{
    return element ? element->content.text : NULL;
}

static const struct {
    char letter;
    const char *entity;
} entities[] = {{'&', "amp;"}, {'<', "lt;"}, {'>', "gt;"}, {'"', "quot;"}, {'\'', "apos;"}};

ta_status ta_xml_escape(ta_text *text, const char *raw, int times, ta_error *err)
{
    for (const char *at = raw; *at; at++) {
        char entity[8] = "";
        for (size_t i = 0; i < TA_COUNT_OF(entities); i++)
            if (*at == entities[i].letter)
                ta_format(entity, sizeof entity, "%s", entities[i].entity);
        /* GDAL's parser would drop a leading space. */
        if ((unsigned char)*at < ' ' || (*at == ' ' && at == raw))
            ta_format(entity, sizeof entity, "#%d;", *at);
        TA_TRY(ta_text_append(text, entity[0] ? "&" : at, 1, err));
        for (int i = 1; entity[0] && i < times; i++)
            TA_TRY(ta_text_append(text, "amp;", 4, err));
        TA_TRY(ta_text_append(text, entity, strlen(entity), err));
    }
    return TA_OK;
}

/* The length of the entity after an ampersand, or 0 if it is none that stands for an ASCII character. */
static size_t read_entity(const char *text, char *letter)
{
    for (size_t i = 0; i < TA_COUNT_OF(entities); i++)
        if (strncmp(text, entities[i].entity, strlen(entities[i].entity)) == 0) {
            *letter = entities[i].letter;
            return strlen(entities[i].entity);
        }
    if (text[0] != '#')
        return 0;
    char *end;
    const long code = text[1] == 'x' ? strtol(text + 2, &end, 16) : strtol(text + 1, &end, 10);
    if (*end != ';' || code < 1 || code > 127)
        return 0;
    *letter = (char)code;
    return (size_t)(end + 1 - text);
}

void ta_xml_unescape(char *text)
{
    char *to = text;
    for (const char *from = text; *from; to++) {
        *to = *from++;
        if (*to == '&')
            from += read_entity(from, to);
    }
    *to = '\0';
}

ta_status ta_xml_put(ta_text *out, ta_error *err, const char *format, ...)
{
    char text[256];
    va_list args;
    va_start(args, format);
    ta_vformat(text, sizeof text, format, args);
    va_end(args);
    return ta_text_append(out, text, strlen(text), err);
}

ta_status ta_xml_put_element(ta_text *out, const char *name, const char *text, ta_error *err)
{
    TA_TRY(ta_xml_put(out, err, "<%s>", name));
    TA_TRY(ta_xml_escape(out, text, 1, err));
    return ta_xml_put(out, err, "</%s>", name);
}

/* What to ask of a STAC API. */
#include "base/text.h"
#include "catalog/stac_reader.h"
#include "io/url.h"

enum { PAGE_SIZE = 100 }; /* some servers fail to send larger pages */

/* Not every server takes a box that crosses 180. */
int ta_stac_search_count(const ta_stac_reader *reader)
{
    return reader->has_area && reader->area.x_min > reader->area.x_max ? 2 : 1;
}

json_t *ta_stac_search(const ta_stac_reader *reader, int part, bool names_collections)
{
    const ta_stac_options *options = &reader->options;
    const ta_bounds area = reader->area;
    json_t *search = json_pack("{si}", "limit", PAGE_SIZE);
    int failed = 0;
    if (names_collections && options->collection_count > 0)
        failed |= json_object_set_new(search, "collections", json_array());
    for (int i = 0; names_collections && i < options->collection_count; i++)
        failed |= json_array_append_new(json_object_get(search, "collections"),
                                        json_string_nocheck(options->collections[i]));
    if (reader->has_area) {
        const bool is_split = ta_stac_search_count(reader) == 2;
        failed |= json_object_set_new(search, "bbox",
                                      json_pack("[ffff]", part == 1 ? -180 : area.x_min, area.y_min,
                                                is_split && part == 0 ? 180 : area.x_max, area.y_max));
    }
    if (options->first.year || options->last.year) {
        char range[80];
        ta_format(range, sizeof range, "%s%s/%s%s",
                  options->first.year ? ta_date_text(options->first).text : "..",
                  options->first.year ? "T00:00:00Z" : "",
                  options->last.year ? ta_date_text(options->last).text : "..",
                  options->last.year ? "T23:59:59.999Z" : "");
        failed |= json_object_set_new(search, "datetime", json_string(range));
    }
    if (!failed)
        return search;
    json_decref(search);
    return NULL;
}

static bool has_parameter(const char *query, const char *name)
{
    for (const char *at = query; at && *at; at = strchr(at + 1, '&'))
        if (strncmp(at + 1, name, strlen(name)) == 0 && at[1 + strlen(name)] == '=')
            return true;
    return false;
}

static void print_value(FILE *to, const json_t *value)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~:/";
    for (size_t i = 0; i < json_array_size(value); i++) {
        fputs(i > 0 ? "," : "", to);
        print_value(to, json_array_get(value, i));
    }
    if (json_is_number(value))
        fputs(ta_double_text(json_number_value(value)).text, to);
    for (const char *c = json_string_value(value); c && *c; c++)
        if (strchr(plain, *c))
            fputc(*c, to);
        else
            fprintf(to, "%%%02X", (unsigned char)*c);
}

char *ta_stac_search_url(const char *url, json_t *search)
{
    const ta_url_parts parts = ta_url_split(url);
    const char *query = url + parts.query, *name;
    char *text = NULL;
    size_t size;
    FILE *to = open_memstream(&text, &size);
    if (!to)
        return NULL;
    fprintf(to, "%.*s", (int)parts.fragment, url);
    bool has_query = parts.query < parts.fragment;
    json_t *value;
    json_object_foreach(search, name, value)
    {
        /* A server refuses two areas. */
        if (has_parameter(query, name) || (strcmp(name, "bbox") == 0 && has_parameter(query, "intersects")))
            continue;
        fprintf(to, "%c%s=", has_query ? '&' : '?', name);
        print_value(to, value);
        has_query = true;
    }
    if (fclose(to) == 0)
        return text;
    free(text);
    return NULL;
}

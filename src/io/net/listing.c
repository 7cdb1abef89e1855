/* S3's ListObjectsV2. */
#include <expat.h>

#include "io/net/engine.h"

enum { LARGEST_PAGE = 16 << 20, LONGEST_TEXT = 4096 };

typedef struct {
    const char *prefix;
    size_t bucket_length; /* of the URL before its keys' slash */
    ta_listed_fn *each;
    void *user;
    ta_error *err;
    XML_Parser parser;
    ta_status status;
    int depth;
    bool is_listing;
    uint64_t size;
    size_t length;
    char text[LONGEST_TEXT], url[2 * LONGEST_TEXT], next_page[LONGEST_TEXT];
} listing;

static void stop(listing *list, ta_status status)
{
    list->status = status;
    if (status != TA_OK)
        XML_StopParser(list->parser, XML_FALSE);
}

static void start_element(void *user, const char *name, const char **attributes)
{
    (void)attributes;
    listing *list = user;
    list->length = 0;
    if (++list->depth == 1)
        list->is_listing = strcmp(name, "ListBucketResult") == 0;
    if (list->depth == 2) {
        list->size = 0;
        list->url[0] = '\0';
    }
}

static void add_text(void *user, const char *text, int length)
{
    listing *list = user;
    if ((size_t)length >= LONGEST_TEXT - list->length) {
        stop(list, TA_FAIL(list->err, TA_ERR_LIMIT, "%s: the listing has a name of more than %d bytes",
                           ta_url_shown(list->prefix).text, LONGEST_TEXT - 1));
        return;
    }
    memcpy(list->text + list->length, text, (size_t)length);
    list->length += (size_t)length;
}

static void end_element(void *user, const char *name)
{
    listing *list = user;
    const int depth = list->depth--;
    list->text[list->length] = '\0';
    list->length = 0;
    if (depth == 3 && (strcmp(name, "Key") == 0 || strcmp(name, "Prefix") == 0))
        ta_format(list->url, sizeof list->url, "%.*s/%s", (int)list->bucket_length, list->prefix, list->text);
    else if (depth == 3 && strcmp(name, "Size") == 0)
        list->size = strtoull(list->text, NULL, 10);
    else if (depth == 2 && strcmp(name, "NextContinuationToken") == 0)
        memcpy(list->next_page, list->text, sizeof list->text);
    else if (depth == 2 && list->is_listing && list->status == TA_OK && *list->url)
        stop(list, list->each(list->url, list->size, list->user, list->err));
}

static ta_status parse_page(listing *list, const ta_document *page)
{
    list->parser = XML_ParserCreate(NULL);
    TA_KEPT(list->parser, list->err);
    XML_SetUserData(list->parser, list);
    XML_SetElementHandler(list->parser, start_element, end_element);
    XML_SetCharacterDataHandler(list->parser, add_text);
    list->next_page[0] = '\0';
    const bool is_parsed = XML_Parse(list->parser, page->text, (int)page->size, XML_TRUE) == XML_STATUS_OK;
    XML_ParserFree(list->parser);
    if (list->status == TA_OK && !(is_parsed && list->is_listing))
        return TA_FAIL(list->err, TA_ERR_FORMAT, "%s: the reply is not a listing of a bucket",
                       ta_url_shown(list->prefix).text);
    return list->status;
}

static listing listing_of(const char *prefix, ta_listed_fn *each, void *user, ta_error *err)
{
    return (listing){
        .prefix = prefix, .bucket_length = ta_url_split(prefix).path, .each = each, .user = user, .err = err};
}

ta_status ta_read_listing_page(const char *prefix, const ta_document *page, ta_listed_fn *each, void *user,
                               ta_error *err)
{
    listing list = listing_of(prefix, each, user, err);
    return parse_page(&list, page);
}

static ta_status list_page(ta_net *net, listing *list, bool deep, ta_cancel cancel)
{
    ta_request *request;
    TA_TRY(ta_request_new(TA_GET_DOCUMENT, list->prefix, &request, list->err));
    ta_arena *arena = &request->memory;
    const char *key = list->prefix + list->bucket_length,
               *next_page = ta_percent_encoded(arena, list->next_page, "");
    request->limit = LARGEST_PAGE;
    request->query =
        ta_string(arena, "%s%slist-type=2&prefix=%s",
                  *next_page ? ta_string(arena, "continuation-token=%s&", next_page) : "",
                  deep ? "" : "delimiter=%2F&", ta_percent_encoded(arena, key + (*key == '/'), ""));
    TA_TRY(ta_request_submit(net, request, &request, list->err));
    ta_document page;
    TA_TRY(ta_document_finish(request, cancel, &page, list->err));
    const ta_status status = parse_page(list, &page);
    ta_document_release(&page);
    return status;
}

ta_status ta_object_list(ta_net *net, const char *prefix, bool deep, ta_listed_fn *each, void *user,
                         ta_cancel cancel, ta_error *err)
{
    if (ta_url_split(prefix).kind != TA_URL_S3)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "%s: only S3 buckets can be listed",
                       ta_url_shown(prefix).text);
    ta_error unused;
    listing list = listing_of(prefix, each, user, err ? err : &unused);
    for (int page = 0; page < TA_MOST_LISTING_PAGES; page++) {
        TA_TRY(list_page(net, &list, deep, cancel));
        if (!*list.next_page)
            return TA_OK;
    }
    return TA_FAIL(err, TA_ERR_LIMIT, "%s: the listing has more than %d pages", ta_url_shown(prefix).text,
                   TA_MOST_LISTING_PAGES);
}

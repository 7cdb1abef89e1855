/* Following links to items: down a static catalog, and from page to page of a search. */
#include <errno.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "catalog/stac_reader.h"
#include "raster/network.h"

enum {
    FETCHED_AHEAD = 32,
    MOST_EMPTY_PAGES = 5,  /* in a row, after which a search has ended: some servers always offer another */
    MOST_STALE_PAGES = 100 /* in a row, with only items that came before */
};

/* A document to read. */
typedef struct {
    char *url;
    json_t *search;         /* the body that the first page had, or would have had as a POST */
    json_t *body;           /* makes it a POST */
    json_t *headers;        /* an object */
    char *post_url;         /* where to POST `search` if a GET is refused */
    const char *collection; /* the nearest above it, or "" */
    bool is_wanted;         /* one above it was asked for by name */
    int depth, page, empty_pages, stale_pages;
    ta_request *request;
} visit;

/* Visits are made in the order in which they were found, however their replies arrive. */
typedef struct {
    ta_stac_reader *reader;
    visit *visits;
    size_t next, started, count, capacity;
    visit at;
    const char *location; /* of `at`, after redirects */
} walk;

static void release(visit *s)
{
    ta_request_free(s->request);
    free(s->url);
    free(s->post_url);
    json_decref(s->search);
    json_decref(s->body);
    json_decref(s->headers);
}

/* Links */

static const json_t *find_link(const json_t *document, const char *relation, const char *method)
{
    const json_t *links = json_object_get(document, "links");
    for (size_t i = 0; i < json_array_size(links); i++) {
        const json_t *link = json_array_get(links, i);
        const char *its_method = *ta_json_text(link, "method") ? ta_json_text(link, "method") : "GET";
        if (ta_json_is(link, "rel", relation) && *ta_json_text(link, "href") &&
            !ta_json_is(link, "type", "text/html") && (!method || ta_same_word(method, its_method)))
            return link;
    }
    return NULL;
}

/*
 * A copied catalog has stale `self` links, so where the document is comes first. They count for an item on a
 * server's page, and for a saved document whose neighbours were left behind.
 */
ta_status ta_stac_resolve(const json_t *document, const char *location, bool is_alone, const char *href,
                          char **out, ta_error *err)
{
    const bool is_local = !ta_is_url(location);
    if (is_local && strncmp(href, "file:///", 8) == 0)
        href += strlen("file://");
    TA_TRY(ta_url_resolve(location, href, out, err));
    if (ta_is_url(href) || (is_local ? access(*out, F_OK) == 0 : is_alone))
        return TA_OK;
    const char *self = ta_json_text(find_link(document, "self", NULL), "href");
    const ta_url_kind kind = ta_url_split(self).kind;
    if (kind == TA_URL_NONE || kind == TA_URL_OTHER || (is_local && *href == '/'))
        return TA_OK;
    /* A /vsi... spelling in a remote document is a path on its host. */
    char *base;
    free(*out);
    *out = NULL;
    TA_TRY(ta_url_resolve(location, self, &base, err));
    const ta_status status = ta_url_resolve(base, href, out, err);
    free(base);
    return status;
}

/* The same for every spelling of a local file. */
static uint64_t digest_of(const visit *s)
{
    char *path = ta_is_url(s->url) ? NULL : realpath(s->url, NULL);
    uint64_t digest = ta_hash_text(0, path ? path : s->url);
    free(path);
    for (int i = 0; i < 2; i++) {
        char *text = json_dumps(i == 0 ? s->body : s->headers, JSON_COMPACT | JSON_SORT_KEYS);
        digest = ta_hash_text(digest, text ? text : "");
        free(text);
    }
    return digest;
}

/* Takes over `s`, whose making gave `status`. */
static ta_status add_visit(walk *w, visit s, ta_status status, ta_error *err)
{
    const bool is_new = status == TA_OK && ta_stac_is_new(w->reader, digest_of(&s));
    if (status == TA_OK && !is_new && s.page > 0)
        status = TA_FAIL(err, TA_ERR_FORMAT, "the next page of the search is one that came before");
    if (is_new && w->count == TA_STAC_MOST_DOCUMENTS)
        status = TA_FAIL(err, TA_ERR_LIMIT, "the catalog has more than the limit of %d documents",
                         TA_STAC_MOST_DOCUMENTS);
    if (is_new && s.depth > TA_STAC_DEEPEST)
        status =
            TA_FAIL(err, TA_ERR_LIMIT, "catalogs are nested deeper than the limit of %d", TA_STAC_DEEPEST);
    if (is_new && status == TA_OK)
        status = ta_reserve(&w->visits, &w->capacity, w->count + 1, sizeof s, err);
    if (is_new && status == TA_OK)
        w->visits[w->count++] = s;
    else
        release(&s);
    return status;
}

static visit below(const visit *above)
{
    return (visit){.collection = above->collection, .is_wanted = above->is_wanted, .depth = above->depth + 1};
}

static ta_status resolve(const walk *w, const json_t *document, const json_t *link, char **out, ta_error *err)
{
    *out = NULL;
    return link ? ta_stac_resolve(document, w->location, true, ta_json_text(link, "href"), out, err) : TA_OK;
}

/* Searches */

/* Either URL may be NULL. GET comes first, since every API must take it. */
static ta_status add_searches(walk *w, const char *get_url, const char *post_url, bool names_collections,
                              ta_error *err)
{
    for (int part = 0; part < ta_stac_search_count(w->reader); part++) {
        visit s = below(&w->at);
        s.search = ta_stac_search(w->reader, part, names_collections);
        s.body = get_url ? NULL : json_incref(s.search);
        s.url = get_url ? ta_stac_search_url(get_url, s.search) : strdup(post_url);
        s.post_url = get_url && post_url ? strdup(post_url) : NULL;
        TA_TRY(add_visit(w, s, ta_stac_stored(!s.url || !s.search, err), err));
    }
    return TA_OK;
}

static ta_status search_by_links(walk *w, const json_t *document, const char *relation, ta_error *err)
{
    char *get_url, *post_url = NULL;
    const bool is_search = strcmp(relation, "search") == 0;
    TA_TRY(resolve(w, document, find_link(document, relation, "GET"), &get_url, err));
    ta_status status = resolve(w, document, find_link(document, relation, "POST"), &post_url, err);
    if (status == TA_OK)
        status = add_searches(w, get_url, post_url || !is_search ? post_url : get_url, is_search, err);
    free(get_url);
    free(post_url);
    return status;
}

/* A copy of `under`, or nothing, with `over` laid on it. */
static json_t *merged(json_t *under, json_t *over)
{
    json_t *both = under ? json_copy(under) : json_object();
    if (json_is_object(over) && json_object_update(both, over) != 0) {
        json_decref(both);
        return NULL;
    }
    return both;
}

static ta_status check_progress(const walk *w, const json_t *page, const visit *next, ta_error *err)
{
    const double matched = fmax(ta_json_number(json_object_get(page, "numberMatched")),
                                ta_json_number(json_object_get(json_object_get(page, "context"), "matched")));
    if (matched > TA_MAX_SCENES && w->reader->count > 0)
        return TA_FAIL(err, TA_ERR_LIMIT,
                       "the search matches %.0f items, and the limit is %d. Narrow it with --collection, "
                       "--bounds, --from and --to",
                       matched, TA_MAX_SCENES);
    if (next->page == TA_STAC_MOST_PAGES)
        return TA_FAIL(err, TA_ERR_LIMIT, "the search has more than the limit of %d pages",
                       TA_STAC_MOST_PAGES);
    if (next->stale_pages == MOST_STALE_PAGES)
        return TA_FAIL(err, TA_ERR_LIMIT, "the last %d pages of the search only repeat earlier items",
                       MOST_STALE_PAGES);
    return TA_OK;
}

/* `items` were on this page, of which `repeats` had come before. */
static ta_status follow_next(walk *w, const json_t *page, int items, int repeats, ta_error *err)
{
    const json_t *link = find_link(page, "next", NULL);
    const visit *at = &w->at;
    visit next = {.collection = at->collection,
                  .is_wanted = at->is_wanted,
                  .depth = at->depth,
                  .page = at->page + 1,
                  .empty_pages = items == 0 ? at->empty_pages + 1 : 0,
                  .stale_pages = items == repeats ? at->stale_pages + 1 : 0};
    if (!link || next.empty_pages == MOST_EMPTY_PAGES)
        return TA_OK;
    if (!ta_is_url(w->location) && ta_is_url(ta_json_text(link, "href"))) {
        ta_flow_notice(w->reader->flow, "%s is one page of a search; only its own items are used",
                       w->location);
        return TA_OK;
    }
    TA_TRY(check_progress(w, page, &next, err));
    const bool merges = json_is_true(json_object_get(link, "merge")),
               posts = ta_same_word(ta_json_text(link, "method"), "POST");
    next.search = json_incref(at->search);
    next.body = posts ? merged(merges ? at->search : NULL, json_object_get(link, "body")) : NULL;
    next.headers = json_incref(json_object_get(link, "headers"));
    const ta_status status =
        posts && !next.body ? ta_stac_stored(true, err) : resolve(w, page, link, &next.url, err);
    return add_visit(w, next, status, err);
}

/* Catalogs */

static bool has_search(const json_t *document, const char *relation)
{
    return find_link(document, relation, "GET") || find_link(document, relation, "POST");
}

static ta_status follow_catalog(walk *w, const json_t *catalog, ta_error *err)
{
    ta_stac_reader *reader = w->reader;
    const json_t *links = json_object_get(catalog, "links"), *extent = json_object_get(catalog, "extent");
    const char *id = ta_json_text(catalog, "id");
    if (!json_is_array(links) || !*id)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is not a STAC item, list of items, catalog or API");
    if (!ta_stac_extent_may_match(reader, extent)) {
        reader->pruned++;
        return TA_OK;
    }
    if (extent || ta_json_is(catalog, "type", "Collection")) {
        w->at.collection = ta_stac_keep_text(reader, id);
        w->at.is_wanted |= ta_stac_names_collection(reader, id);
        TA_TRY(ta_flow_check(reader->flow, err));
    }
    /* A collection that is not wanted may yet hold one that is. */
    const bool wants_items = w->at.is_wanted || !*w->at.collection;
    if (!wants_items)
        TA_TRY(ta_stac_note_collection(reader->other_collections, w->at.collection, err));
    const bool has_items = find_link(catalog, "item", NULL) != NULL;
    const bool is_copy = !ta_is_url(w->location) && (has_items || find_link(catalog, "child", NULL));
    if (!is_copy && !has_items && has_search(catalog, "items"))
        return wants_items ? search_by_links(w, catalog, "items", err) : TA_OK;
    if (!is_copy && !*w->at.collection && has_search(catalog, "search"))
        return search_by_links(w, catalog, "search", err);
    for (size_t i = 0; i < json_array_size(links); i++) {
        const json_t *link = json_array_get(links, i);
        if (!ta_json_is(link, "rel", "child") && !(wants_items && ta_json_is(link, "rel", "item")))
            continue;
        if (!link || !*ta_json_text(link, "href"))
            return TA_FAIL(err, TA_ERR_FORMAT, "its link %zu has no href", i + 1);
        visit s = below(&w->at);
        const ta_status status = resolve(w, catalog, link, &s.url, err);
        TA_TRY(add_visit(w, s, status, err));
    }
    return TA_OK;
}

/* Reading */

static ta_status take_item(const json_t *json, bool is_alone, void *user, ta_error *err)
{
    const walk *w = user;
    ta_stac_item item = {w->reader, json, .collection = w->at.collection, .location = w->location,
                         .is_alone = is_alone};
    return ta_stac_read_item(&item, w->at.is_wanted && !w->at.search, err);
}

/* Closes `file`, which may be NULL. */
static ta_status read_document(walk *w, FILE *file, const char *location, ta_error *err)
{
    if (!file)
        return ta_fail_errno(err, errno, "cannot read %s", ta_url_shown(location).text);
    const int items = w->reader->items, repeats = w->reader->repeats;
    json_t *rest;
    w->location = location;
    ta_status status = ta_stac_parse(file, take_item, w, &rest, err);
    fclose(file);
    if (status == TA_OK && json_is_true(json_object_get(rest, "features")))
        status = follow_next(w, rest, w->reader->items - items, w->reader->repeats - repeats, err);
    else if (status == TA_OK && rest && (w->at.search || w->at.page > 0))
        status = TA_FAIL(err, TA_ERR_FORMAT, "the reply to the search is not a list of items");
    else if (status == TA_OK && rest)
        status = follow_catalog(w, rest, err);
    json_decref(rest);
    return ta_add_context(err, status, "%s", ta_url_shown(location).text);
}

static ta_status start(const walk *w, visit *s, ta_error *err)
{
    enum { MOST_HEADERS = 16 };
    ta_network network;
    if (s->request || !ta_is_url(s->url))
        return TA_OK;
    TA_TRY(ta_flow_network(w->reader->flow, s->url, &network, err));
    char *lines[MOST_HEADERS + 1] = {0}, *body = json_dumps(s->body, JSON_COMPACT);
    const bool failed = s->body && !body;
    size_t count = 0;
    const char *name;
    json_t *value;
    json_object_foreach(s->headers, name, value)
    {
        const char *text = json_string_value(json_is_array(value) ? json_array_get(value, 0) : value);
        const size_t size = text ? strlen(name) + strlen(text) + sizeof ": " : 0;
        if (text && count < MOST_HEADERS && (lines[count] = malloc(size)))
            ta_format(lines[count++], size, "%s: %s", name, text);
    }
    const ta_document_query query = {s->url, body, .headers = (const char *const *)lines};
    const ta_status status =
        failed ? ta_stac_stored(true, err) : ta_document_start(network.net, &query, &s->request, err);
    while (count > 0)
        free(lines[--count]);
    free(body);
    return status;
}

static ta_status read_remote(walk *w, ta_error *err)
{
    visit *at = &w->at;
    ta_network network;
    ta_document document = {0};
    TA_TRY(ta_flow_network(w->reader->flow, at->url, &network, err));
    ta_status status = ta_document_finish(at->request, network.cancel, &document, err);
    at->request = NULL;
    if (status != TA_OK && at->post_url && (document.http_status == 405 || document.http_status == 501)) {
        visit again = below(at);
        again.search = json_incref(at->search);
        again.body = json_incref(at->search);
        again.url = at->post_url;
        at->post_url = NULL;
        return add_visit(w, again, TA_OK, err);
    }
    if (status == TA_OK)
        status = read_document(w, fmemopen(document.text, document.size, "r"), document.url, err);
    ta_document_release(&document);
    return status;
}

static ta_status read_next(walk *w, ta_error *err)
{
    if (ta_flow_cancelled(w->reader->flow))
        return ta_fail_cancelled(err);
    for (; w->started < TA_MIN_OF(w->count, w->next + FETCHED_AHEAD); w->started++)
        TA_TRY(start(w, &w->visits[w->started], err));
    w->at = w->visits[w->next++];
    const ta_status status =
        w->at.request ? read_remote(w, err) : read_document(w, fopen(w->at.url, "re"), w->at.url, err);
    release(&w->at);
    return status;
}

static bool is_endpoint(const char *source, const char *name)
{
    ta_url_text path = ta_url_path(source);
    size_t length = strlen(path.text);
    length -= length > 0 && path.text[length - 1] == '/';
    return ta_url_split(source).kind == TA_URL_HTTP && length >= strlen(name) &&
           strncmp(path.text + length - strlen(name), name, strlen(name)) == 0;
}

ta_status ta_stac_walk(ta_stac_reader *reader, const char *source, ta_error *err)
{
    walk w = {reader, .at = {.collection = "", .depth = -1}};
    ta_status status;
    const char *document = reader->options.document;
    if (document) {
        w.at.depth = 0;
        status = read_document(&w, fmemopen((void *)document, strlen(document), "r"), source, err);
    } else if (is_endpoint(source, "/search")) {
        status = add_searches(&w, source, source, true, err);
    } else if (is_endpoint(source, "/items")) {
        status = add_searches(&w, source, NULL, false, err);
    } else {
        const visit first = {strdup(source), .collection = ""};
        status = add_visit(&w, first, ta_stac_stored(!first.url, err), err);
    }
    while (status == TA_OK && w.next < w.count)
        status = read_next(&w, err);
    while (w.count > w.next)
        release(&w.visits[--w.count]);
    free(w.visits);
    return status;
}

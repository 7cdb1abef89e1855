#include "cli/view/site.h"

#include <stdlib.h>
#include <string.h>

#include "cmdkit/options.h"
#include "cmdkit/table.h"

enum { MOST_CACHE_BYTES = 768 << 20, PROGRAM_BYTES = 32 << 20, REQUEST_BYTES = 16 << 20 };
enum { MAPS_KEPT = 4, STYLES_KEPT = 64 };

/* Opening */

static view_file read_leaflet(kit_job *job, const char *name, const char *type)
{
    enum { MOST_BYTES = 4 << 20 };
    const char *folder = getenv("TILEALG_LEAFLET"),
               *path = kit_format(job, "%s/%s", folder && *folder ? folder : LEAFLET_FOLDER, name);
    if (!kit_ok(job))
        return (view_file){0};
    const char *text = kit_read_text(job, path, MOST_BYTES);
    kit_hint(job, job->status,
             "view takes Leaflet: install libjs-leaflet, or set TILEALG_LEAFLET to its folder.");
    return (view_file){name, type, {text, text ? strlen(text) : 0}};
}

/*
 * Steps plan by their flow's whole limit, so the job starts again with half of what the program itself
 * leaves. Returns the bytes for caches, which is less than the other half: requests in hand take some too.
 */
static size_t share_memory(kit_job *job)
{
    const size_t all = ta_flow_memory(job->flow);
    const size_t half = (all - (all / 2 < PROGRAM_BYTES ? all / 2 : PROGRAM_BYTES) + 1) / 2;
    view_copy_call(job, job);
    view_set_option(job, "memory", kit_format(job, "%zu", half));
    ta_flow_free(job->flow);
    job->flow = NULL;
    kit_start(job);
    const size_t left = half - (half / 2 < REQUEST_BYTES ? half / 2 : REQUEST_BYTES);
    return left < MOST_CACHE_BYTES ? left : MOST_CACHE_BYTES;
}

static void release_style(void *style)
{
    ta_style_free(style);
}

static void release_tile(void *tile)
{
    ta_tile_release(tile);
}

view_site *view_open_site(kit_job *job, const char *zones, const char *base_map)
{
    view_site *site = kit_alloc(job, 1, sizeof *site);
    site->base_map = base_map;
    const size_t cache_bytes = share_memory(job);
    site->leaflet[0] = read_leaflet(job, "leaflet.js", "text/javascript");
    site->leaflet[1] = read_leaflet(job, "leaflet.css", "text/css");
    if (!kit_ok(job) || !(site->first = view_first_map(job)))
        return NULL;
    view_check_colors(job, site->first);
    if (kit_ok(job))
        site->tiling = view_choose_tiling(job, ta_layer_borrow(job->flow, site->first->frames->layer));
    if (!kit_ok(job))
        return NULL;
    if (base_map && !site->tiling.is_mercator)
        kit_notice(job, "there is no base map under a raster that is shown by its cells");
    site->outlines = (view_file){"outlines.json", "application/json", view_outlines(site, zones)};
    site->maps = view_shelf_new(job, MAPS_KEPT, view_free_edited_map);
    site->styles = view_shelf_new(job, STYLES_KEPT, release_style);
    site->cells = view_shelf_new(job, cache_bytes / 4, release_tile);
    const ta_reader_options options = {sizeof options, cache_bytes - cache_bytes / 4};
    ta_error err;
    return kit_ok(job) && kit_accept(job, ta_reader_new(job->flow, &options, &site->reader, &err), &err)
               ? site
               : NULL;
}

void view_close_site(view_site *site)
{
    if (!site)
        return;
    view_shelf_clear(site->cells);
    ta_reader_free(site->reader);
    view_shelf_clear(site->maps);
}

/* Paths */

static const view_file *find_file(const view_site *site, const char *name)
{
    for (const view_file *file = view_page_files; file->name; file++)
        if (strcmp(*name ? name : "index.html", file->name) == 0)
            return file;
    for (int i = 0; i < KIT_COUNT_OF(site->leaflet); i++)
        if (strcmp(name, site->leaflet[i].name) == 0)
            return &site->leaflet[i];
    return strcmp(name, site->outlines.name) == 0 ? &site->outlines : NULL;
}

/* Reads digits after `before`, and moves past both. -1 for anything else, and from `limit` on. */
static int take_number(const char **text, const char *before, int limit)
{
    if (strncmp(*text, before, strlen(before)) != 0)
        return -1;
    const char *digits = *text + strlen(before);
    *text = digits + strspn(digits, "0123456789");
    const long long number = strtoll(digits, NULL, 10);
    return *text > digits && number < limit ? (int)number : -1;
}

static void answer_tile(view_site *site, view_request *request)
{
    const char *rest = request->path;
    const int zoom = take_number(&rest, "tiles/", VIEW_MOST_ZOOM + 1), across = zoom < 0 ? 0 : 1 << zoom;
    const int col = take_number(&rest, "/", across), row = take_number(&rest, "/", across);
    view_sight sight;
    if (col >= 0 && row >= 0 && strcmp(rest, ".png") == 0 && view_read_sight(site, request, &sight))
        view_answer_tile(&sight, zoom, col, row);
}

static json_t *describe_cell(const view_sight *sight)
{
    const char *text = view_parameter(sight->request, "at");
    double place[2];
    return kit_read_numbers(sight->job, &(kit_option){.name = "at", "X,Y"}, text ? text : "", 2, 2, place)
               ? view_describe_cell(sight, place)
               : NULL;
}

/* To the page a mistake is an answer like any other. A browser would log a failed request as an error. */
static void answer_page(view_site *site, view_request *request, json_t *(*describe)(const view_sight *))
{
    kit_job *job = &request->job;
    view_sight sight;
    json_t *answer = view_read_sight(site, request, &sight) ? describe(&sight) : NULL;
    if (!kit_ok(job)) {
        json_decref(answer);
        answer = json_pack("{so}", "error", kit_json_text(job, job->failure));
        view_end_scope(request);
        job->status = TA_OK;
    }
    view_answer_json(request, answer);
}

void view_answer(view_request *request, void *user)
{
    view_site *site = user;
    const view_file *file = find_file(site, request->path);
    if (file) {
        request->type = file->type;
        request->body = file->bytes;
    } else if (strcmp(request->path, "site.json") == 0) {
        view_answer_json(request, view_describe_site(site, &request->job));
    } else if (strcmp(request->path, "map.json") == 0) {
        answer_page(site, request, view_describe_sight);
    } else if (strcmp(request->path, "cell.json") == 0) {
        answer_page(site, request, describe_cell);
    } else {
        answer_tile(site, request);
    }
}

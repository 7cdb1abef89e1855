/* From a request to cells, their colours, and a tile. */
#include <inttypes.h>
#include <string.h>

#include "cli/colors.h"
#include "cli/view/site.h"
#include "cmdkit/options.h"
#include "cmdkit/png_bytes.h"

enum { SAMPLE_SIDE = 512 };

/* The options that a query may replace. None of them can name a file. */
static const char *const color_names[] = {"bands",       "ramp",   "palette", "range",
                                          "percentiles", "center", "gamma"};

static bool asks_for(const view_request *request, const char *name)
{
    const char *value = view_parameter(request, name);
    return value && *value;
}

static void take_colors(kit_job *job, const view_request *request)
{
    /* A choice displaces those of the command line that don't go with it. */
    const char *bands = view_parameter(request, "bands");
    const bool has_three = bands && strchr(bands, ',');
    for (int i = 0; has_three && i < 2; i++)
        view_set_option(job, i ? "ramp" : "center", NULL);
    if (has_three)
        view_set_option(job, "palette", NULL);
    static const char *const rivals[][2] = {{"palette", "ramp"},        {"palette", "range"},
                                            {"palette", "percentiles"}, {"palette", "center"},
                                            {"palette", "gamma"},       {"range", "percentiles"}};
    for (int i = 0; i < KIT_COUNT_OF(rivals); i++)
        for (int side = 0; side < 2; side++)
            if (asks_for(request, rivals[i][side]))
                view_set_option(job, rivals[i][1 - side], NULL);
    for (int i = 0; i < KIT_COUNT_OF(color_names); i++)
        if (view_parameter(request, color_names[i]))
            view_set_option(job, color_names[i], view_parameter(request, color_names[i]));
}

/* With its length, so that no two lists of texts give one key. */
static const char *with_part(kit_job *job, const char *key, const char *text)
{
    return kit_format(job, "%s %zu:%s", key, text ? strlen(text) : 0, text ? text : "");
}

typedef struct {
    view_site *site;
    kit_job *job;
    const char *formula, *mask;
} edit;

static void *make_map(void *user, size_t *weight)
{
    (void)weight;
    const edit *asked = user;
    return view_edit_map(asked->site->first, asked->formula, asked->mask, ++asked->site->edit_count,
                         asked->job);
}

static const view_map *find_map(view_site *site, view_request *request)
{
    const char *formula = view_parameter(request, "formula"), *mask = view_parameter(request, "mask");
    edit asked = {site, &request->job, formula ? formula : site->first->formula,
                  mask ? mask : site->first->mask};
    if (strcmp(asked.formula, site->first->formula) == 0 && strcmp(asked.mask, site->first->mask) == 0)
        return site->first;
    const char *key = with_part(asked.job, with_part(asked.job, "", asked.formula), asked.mask);
    return view_shelf_take(site->maps, asked.job, key, make_map, &asked);
}

void view_check_colors(kit_job *job, const view_map *first)
{
    const ta_render_options colors = cli_wanted_colors(job, &first->grid);
    ta_layer *layer = view_borrow_frame(job->flow, first->frames);
    int bands[3];
    const int count = cli_bands_to_draw(job, layer, cli_colors_one_band(&colors), bands);
    layer = ta_layer_select_bands(layer, bands, count);
    ta_style *style = NULL;
    ta_error err;
    if (kit_ok(job))
        kit_accept(job, ta_style_new(layer, NULL, &colors, &style, &err), &err);
    ta_style_free(style);
}

bool view_read_sight(view_site *site, view_request *request, view_sight *out)
{
    kit_job *job = &request->job;
    view_copy_call(job, site->first->job);
    take_colors(job, request);
    *out = (view_sight){site, request, job, .colors = cli_wanted_colors(job, &site->first->grid)};
    if (!kit_ok(job) || !(out->map = find_map(site, request)) ||
        !(out->frame = view_find_frame(out->map, view_parameter(request, "date"), job)) ||
        !view_begin_scope(request, out->map->job->flow))
        return false;
    /* The call's bands are those of its own result, and three give way to colours for one. */
    const char *bands = kit_value(job, view_option(job, "bands"));
    if (!view_parameter(request, "bands") &&
        (out->map != site->first || out->frame->kind != out->map->frames->kind ||
         (bands && strchr(bands, ',') && cli_colors_one_band(&out->colors))))
        view_set_option(job, "bands", NULL);
    out->band_count = cli_bands_to_draw(job, view_borrow_frame(job->flow, out->frame),
                                        cli_colors_one_band(&out->colors), out->bands);
    return kit_ok(job);
}

/* Cells */

static ta_tile *read_cells(const view_sight *sight, ta_layer *layer, ta_window window)
{
    const ta_read_options options = {sizeof options, .cancelled = view_is_unwanted, .user = sight->request};
    ta_tile *cells = NULL;
    ta_error err;
    if (kit_ok(sight->job))
        kit_accept(sight->job, ta_reader_read(sight->site->reader, layer, window, &options, &cells, &err),
                   &err);
    return cells;
}

static void release_tile(void *tile)
{
    ta_tile_release(tile);
}

const ta_tile *view_read(const view_sight *sight, ta_layer *layer, ta_window window)
{
    ta_tile *cells = read_cells(sight, layer, window);
    kit_own(sight->job, cells, release_tile);
    return cells;
}

static ta_layer *shown_bands(const view_sight *sight, const view_frame *frame)
{
    return ta_layer_select_bands(view_borrow_frame(sight->job->flow, frame), sight->bands, sight->band_count);
}

static const char *key_of(const view_sight *sight, const view_frame *frame)
{
    const char *key =
        kit_format(sight->job, "%" PRIu64 " %td", sight->map->number, frame - sight->map->frames);
    for (int i = 0; i < sight->band_count; i++)
        key = kit_format(sight->job, "%s,%d", key, sight->bands[i]);
    return key;
}

typedef struct {
    const view_sight *sight;
    const view_frame *frame;
    ta_grid grid;
} coverage;

static void *make_cells(void *user, size_t *weight)
{
    const coverage *asked = user;
    const ta_grid_options options = {sizeof options, .from_overviews = asked->sight->colors.from_overviews};
    ta_layer *layer =
        ta_layer_regrid_with(view_placed(shown_bands(asked->sight, asked->frame)), &asked->grid, &options);
    ta_tile *cells = read_cells(asked->sight, layer, (ta_window){0, 0, asked->grid.cols, asked->grid.rows});
    for (int band = 0; cells && band < ta_tile_band_count(cells); band++)
        *weight += (size_t)asked->grid.cols * (size_t)asked->grid.rows *
                   ta_storage_size(ta_tile_band(cells, band)->type.storage);
    return cells;
}

/* Colours */

/* All of a frame, in few cells. */
static const ta_tile *take_sample(const view_sight *sight, const view_frame *frame)
{
    const ta_grid *own = ta_layer_grid(view_placed(shown_bands(sight, frame)));
    if (!own)
        return NULL;
    const double shrink = fmax(fmax(own->cols, own->rows) / SAMPLE_SIDE, 1), *t = own->transform;
    const int cols = (int)fmax(rint(own->cols / shrink), 1), rows = (int)fmax(rint(own->rows / shrink), 1);
    const double across = (double)own->cols / cols, down = (double)own->rows / rows;
    coverage asked = {sight,
                      frame,
                      {sizeof(ta_grid),
                       cols,
                       rows,
                       {t[0], t[1] * across, t[2] * down, t[3], t[4] * across, t[5] * down},
                       .crs = own->crs}};
    return view_shelf_take(sight->site->cells, sight->job, key_of(sight, frame), make_cells, &asked);
}

static void *make_style(void *user, size_t *weight)
{
    (void)weight;
    const coverage *asked = user;
    const view_sight *sight = asked->sight;
    const bool has_range = sight->colors.range.min != sight->colors.range.max;
    const ta_tile *sample = has_range ? NULL : take_sample(sight, asked->frame);
    const ta_layer *layer = shown_bands(sight, asked->frame);
    ta_style *style = NULL;
    ta_error err;
    if (kit_ok(sight->job))
        kit_accept(sight->job, ta_style_new(layer, sample, &sight->colors, &style, &err), &err);
    return style;
}

const ta_style *view_style(const view_sight *sight)
{
    kit_job *job = sight->job;
    const char *fit = view_parameter(sight->request, "fit");
    coverage asked = {sight, .frame = fit && *fit ? view_find_frame(sight->map, fit, job) : sight->frame};
    if (!asked.frame)
        return NULL;
    const char *key = key_of(sight, asked.frame);
    for (int i = 0; i < KIT_COUNT_OF(color_names); i++)
        key = with_part(job, key, kit_value(job, view_option(job, color_names[i])));
    return view_shelf_take(sight->site->styles, job, key, make_style, &asked);
}

/* Tiles. Their cells are kept, and not their pixels, so that other colours cost no computing. */

void view_answer_tile(const view_sight *sight, int zoom, int col, int row)
{
    kit_job *job = sight->job;
    const double side = ldexp(1, -zoom);
    coverage asked = {sight, sight->frame,
                      view_grid_at(&sight->site->tiling, col * side, row * side, side, VIEW_TILE_SIDE)};
    const char *key = kit_format(job, "%s %d/%d/%d", key_of(sight, sight->frame), zoom, col, row);
    const ta_tile *cells = view_shelf_take(sight->site->cells, job, key, make_cells, &asked);
    const ta_style *style = cells ? view_style(sight) : NULL;
    if (!style)
        return;
    ta_color *pixels = kit_alloc(job, (size_t)VIEW_TILE_SIDE * VIEW_TILE_SIDE, sizeof *pixels);
    ta_error err;
    if (kit_accept(job, ta_style_paint(style, cells, pixels, &err), &err))
        sight->request->body = kit_png_bytes(job, VIEW_TILE_SIDE, VIEW_TILE_SIDE, pixels);
    sight->request->type = "image/png";
}

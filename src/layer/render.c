/* Workers shrink tiles to sums for each pixel. The sink adds those up in order, then paints them. */
#include <tilealg/render.h>

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "layer/coarsen.h"
#include "layer/layer.h"
#include "layer/style.h"

enum { DEFAULT_SIDE = 1024 };

typedef struct {
    const ta_layer *layer;
    ta_render_options options;
    ta_style *style;
    ta_picture picture;
    size_t pixel_count;
    /* A plane for each band, during a run. */
    double *sums;
    float *counts;
} renderer;

/* Shrinking. Every cell belongs to one pixel. */

static int pixel_of(int cell, int cells, int pixels)
{
    return (int)((int64_t)cell * pixels / cells);
}

static int first_cell_of(int pixel, int cells, int pixels)
{
    return (int)(((int64_t)pixel * cells + pixels - 1) / pixels);
}

/* The cells from `*from` to before `*to` that `pixel` shows, counted within a span of them. */
static void cells_shown(int pixel, int cells, int pixels, bool nearest, int start, int length, int *from,
                        int *to)
{
    int first = first_cell_of(pixel, cells, pixels), end = first_cell_of(pixel + 1, cells, pixels);
    if (nearest) {
        first += (end - first) / 2;
        end = first + 1;
    }
    *from = TA_MAX_OF(first - start, 0);
    *to = TA_MIN_OF(end - start, length);
}

static ta_window pixels_over(const renderer *render, ta_window cells)
{
    const ta_grid *grid = &render->layer->grid;
    const int cols = render->picture.cols, rows = render->picture.rows;
    const int col = pixel_of(cells.col, grid->cols, cols), row = pixel_of(cells.row, grid->rows, rows);
    return (ta_window){col, row, pixel_of(cells.col + cells.cols - 1, grid->cols, cols) - col + 1,
                       pixel_of(cells.row + cells.rows - 1, grid->rows, rows) - row + 1};
}

/* A record's key is a window of pixels, and its value these, band by band and row by row. */
typedef struct {
    double sum, count;
} share;

static void shrink_band(const renderer *render, const double *values, ta_window cells, ta_window pixels,
                        share *shares)
{
    const ta_grid *grid = &render->layer->grid;
    const bool nearest = render->options.nearest;
    for (int col = 0, left, right; col < pixels.cols; col++) {
        cells_shown(pixels.col + col, grid->cols, render->picture.cols, nearest, cells.col, cells.cols, &left,
                    &right);
        for (int row = 0, top, bottom; row < pixels.rows; row++) {
            cells_shown(pixels.row + row, grid->rows, render->picture.rows, nearest, cells.row, cells.rows,
                        &top, &bottom);
            share total = {0, 0};
            for (int y = top; y < bottom; y++)
                for (int x = left; x < right; x++) {
                    const double value = values[(size_t)y * (size_t)cells.cols + (size_t)x];
                    if (isfinite(value))
                        total = (share){total.sum + value, total.count + 1};
                }
            shares[(size_t)row * (size_t)pixels.cols + (size_t)col] = total;
        }
    }
}

static ta_status shrink_tile(const ta_tile *tile, const ta_place *place, int part, void *user, ta_error *err)
{
    (void)part;
    if (!tile)
        return TA_OK;
    const ta_window pixels = pixels_over(user, place->window);
    const size_t plane = (size_t)pixels.cols * (size_t)pixels.rows, count = plane * (size_t)tile->band_count;
    double *values = ta_alloc((size_t)tile->cols * (size_t)tile->rows, sizeof *values, err);
    share *shares = values ? ta_alloc(count, sizeof *shares, err) : NULL;
    ta_status status = shares ? TA_OK : TA_ERR_MEMORY;
    for (int band = 0; band < tile->band_count && status == TA_OK; band++)
        if ((status = ta_tile_read(tile, band, values, err)) == TA_OK)
            shrink_band(user, values, place->window, pixels, shares + plane * (size_t)band);
    if (status == TA_OK)
        status = ta_emit(place->task, (ta_bytes){&pixels, sizeof pixels},
                         (ta_bytes){shares, count * sizeof *shares}, err);
    free(values);
    free(shares);
    return status;
}

static ta_status allocate_planes(void *user, ta_error *err)
{
    renderer *render = user;
    const size_t count = render->pixel_count * (size_t)render->layer->band_count;
    render->sums = ta_alloc_zeroed(count, sizeof *render->sums, err);
    render->counts = render->sums ? ta_alloc_zeroed(count, sizeof *render->counts, err) : NULL;
    return render->counts ? TA_OK : TA_ERR_MEMORY;
}

static void free_planes(void *user)
{
    renderer *render = user;
    free(render->sums);
    free(render->counts);
    render->sums = NULL;
    render->counts = NULL;
}

static ta_status add_shares(const ta_record *record, void *user, ta_error *err)
{
    (void)err;
    const renderer *render = user;
    ta_window pixels;
    memcpy(&pixels, record->key.data, sizeof pixels);
    const share *next = record->value.data;
    for (size_t band = 0; band < (size_t)render->layer->band_count; band++)
        for (int row = pixels.row; row < pixels.row + pixels.rows; row++) {
            size_t at =
                band * render->pixel_count + (size_t)row * (size_t)render->picture.cols + (size_t)pixels.col;
            for (int col = 0; col < pixels.cols; col++, at++, next++) {
                render->sums[at] += next->sum;
                render->counts[at] += (float)next->count;
            }
        }
    return TA_OK;
}

static ta_status paint(void *user, ta_error *err)
{
    renderer *render = user;
    ta_picture *picture = &render->picture;
    for (size_t i = 0; i < render->pixel_count * (size_t)render->layer->band_count; i++) {
        const double mean = render->sums[i] / render->counts[i];
        render->sums[i] = isfinite(mean) ? mean : NAN;
    }
    const ta_planes means = {render->sums, picture->cols, picture->rows};
    TA_TRY(ta_style_of_planes(render->layer, means, &render->options, &render->style, err));
    picture->style = render->style;
    memcpy(picture->ranges, render->style->ranges, sizeof picture->ranges);
    /* The counts are spent, so the pixels take their memory. */
    _Static_assert(sizeof(ta_color) == sizeof *render->counts, "a pixel takes the place of a count");
    ta_color *pixels = (ta_color *)render->counts;
    ta_style_paint_planes(render->style, means, pixels);
    for (size_t i = 0; i < render->pixel_count; i++)
        picture->transparent += pixels[i].alpha == 0;
    picture->pixels = pixels;
    render->counts = NULL;
    free_planes(render);
    return TA_OK;
}

static void free_picture(void *user)
{
    renderer *render = user;
    free((void *)render->picture.pixels);
    ta_style_free(render->style);
}

/* Building */

/* Has the options point at the flow's copies of the caller's colours. */
static bool keep_colors(ta_flow *flow, ta_render_options *options)
{
    if (options->class_count)
        options->classes =
            ta_flow_copy(flow, options->classes, (size_t)options->class_count, sizeof *options->classes);
    ta_ramp *ramp = options->ramp ? ta_flow_copy(flow, options->ramp, 1, sizeof *ramp) : NULL;
    if (ramp) {
        ramp->colors = ta_flow_copy(flow, ramp->colors, (size_t)ramp->color_count, sizeof *ramp->colors);
        ramp->name = ramp->name ? ta_flow_copy(flow, ramp->name, strlen(ramp->name) + 1, 1) : NULL;
    }
    options->ramp = ramp;
    return ta_flow_ok(flow);
}

static int shrunk_side(int side, int longest, int max_side)
{
    return longest <= max_side ? side : (int)TA_MAX_OF(1, ((int64_t)side * max_side + longest / 2) / longest);
}

static renderer *new_renderer(const ta_layer *layer, ta_render_options options)
{
    options.nearest = ta_style_is_nearest(layer, &options);
    const int longest = TA_MAX_OF(layer->grid.cols, layer->grid.rows);
    const int side = options.max_side ? options.max_side : DEFAULT_SIDE;
    renderer render = {layer, options,
                       .picture = {shrunk_side(layer->grid.cols, longest, side),
                                   shrunk_side(layer->grid.rows, longest, side),
                                   .ranges = {{NAN, NAN}, {NAN, NAN}, {NAN, NAN}}}};
    render.pixel_count = ta_size_mul((size_t)render.picture.cols, (size_t)render.picture.rows);
    renderer *kept = ta_flow_copy(layer->flow, &render, 1, sizeof render);
    return kept && ta_flow_own(layer->flow, kept, free_picture) ? kept : NULL;
}

/* The picture keeps the size that the full layer gives it. */
static ta_layer *choose_overview(ta_layer *layer, const renderer *render)
{
    const ta_picture *picture = &render->picture;
    const ta_coarsening wanted = {(double)layer->grid.cols / picture->cols,
                                  (double)layer->grid.rows / picture->rows,
                                  .classes = render->options.nearest};
    ta_layer *coarse = ta_layer_coarsened(layer, wanted);
    return coarse && (coarse->grid.cols < picture->cols || coarse->grid.rows < picture->rows) ? layer
                                                                                              : coarse;
}

const ta_picture *ta_layer_render(ta_layer *layer, const ta_render_options *options)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    ta_render_options own;
    ta_error err;
    if (!flow || !ta_layer_require_one_scene(layer, "render") ||
        !ta_flow_accept(flow, TA_READ_SIZED(ta_render_options, &own, options, &err), &err) ||
        !ta_flow_accept(flow, ta_style_check(&own, layer->band_count, &err), &err) ||
        !keep_colors(flow, &own))
        return NULL;
    renderer *render = new_renderer(layer, own);
    if (render && own.from_overviews)
        render->layer = layer = choose_overview(layer, render);
    if (!render || !layer)
        return NULL;

    const size_t bands = (size_t)layer->band_count;
    const size_t planes = ta_size_mul(render->pixel_count, bands * (sizeof(double) + sizeof(float)));
    const size_t peak =
        ta_size_add(planes, ta_size_mul(render->pixel_count, 2 * sizeof(double))); /* sorting */
    if (peak > ta_flow_memory(flow))
        return ta_flow_fail(flow, TA_ERR_LIMIT,
                            "a picture of %d x %d pixels needs %s, and the memory limit is %s",
                            render->picture.cols, render->picture.rows, ta_bytes_text(peak).text,
                            ta_bytes_text(ta_flow_memory(flow)).text);
    const ta_window tile = {0, 0, TA_MIN_OF(layer->tile_size, layer->grid.cols),
                            TA_MIN_OF(layer->tile_size, layer->grid.rows)};
    const ta_window pixels = pixels_over(render, tile);
    const size_t values = (size_t)tile.cols * (size_t)tile.rows * sizeof(double);
    /* A task's shares, and the two records that may wait for the sink. */
    const size_t shares = 3 * (size_t)(pixels.cols + 1) * (size_t)(pixels.rows + 1) * bands * sizeof(share);
    const ta_traversal traversal = {layer->tile_size, .task_bytes = values + shares, .visit = shrink_tile,
                                    .user = render,   .extent_only = true,           .sink_bytes = planes};
    ta_write(ta_layer_traverse(layer, &traversal),
             TA_OPTIONS(ta_sink, .open = allocate_planes, .write = add_shares, .commit = paint,
                        .discard = free_planes, .kind = TA_SINK_MEMORY),
             render);
    return ta_flow_ok(flow) ? &render->picture : NULL;
}

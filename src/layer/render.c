/* Workers shrink tiles to sums for each pixel. The sink adds those up in order, then stretches and colours.
 */
#include <tilealg/render.h>
#include <tilealg/statistics.h>

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "layer/coarsen.h"
#include "layer/layer.h"

enum { DEFAULT_SIDE = 1024, MOST_BANDS = 3 };

/* clang-format off */
#define RGB(hex) {(hex) >> 16, (hex) >> 8 & 255, (hex) & 255, 255}
/* Nine samples of van der Walt and Smith's viridis (CC0). */
static const ta_color viridis[] = {RGB(0x440154), RGB(0x472d7b), RGB(0x3b528b), RGB(0x2c728e), RGB(0x21918c),
                                   RGB(0x28ae80), RGB(0x5ec962), RGB(0xaddc30), RGB(0xfde725)};
static const ta_color gray[] = {RGB(0x000000), RGB(0xffffff)};
static const ta_color vegetation[] = {RGB(0x7a4a1e), RGB(0xc9a260), RGB(0xf2eeb4), RGB(0x6fb252), RGB(0x0b5226)};
static const ta_color water[] = {RGB(0xf6f4ea), RGB(0xa5d3e0), RGB(0x3c8cc4), RGB(0x0a2a6b)};
static const ta_color heat[] = {RGB(0x08061c), RGB(0x5c1670), RGB(0xc03a50), RGB(0xf79022), RGB(0xfdf8b0)};
static const ta_color diverging[] = {RGB(0x1c4c96), RGB(0x7fb0d8), RGB(0xf5f5f5), RGB(0xee9a78), RGB(0xa31a28)};
static const ta_color terrain[] = {RGB(0x2f6b45), RGB(0x9cba6a), RGB(0xe3d08e), RGB(0x94694a), RGB(0xfafafa)};
#define RAMP(colors) {#colors, TA_COUNT_OF(colors), colors}
/* clang-format on */

const ta_ramp *ta_ramp_at(int position)
{
    static const ta_ramp ramps[] = {RAMP(viridis), RAMP(gray),      RAMP(vegetation), RAMP(water),
                                    RAMP(heat),    RAMP(diverging), RAMP(terrain)};
    return (size_t)position < TA_COUNT_OF(ramps) ? &ramps[position] : NULL;
}

typedef struct {
    const ta_layer *layer;
    ta_render_options options; /* with defaults resolved, and classes sorted */
    ta_ramp ramp;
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

/* Colouring */

static bool is_set(ta_range range)
{
    return range.min != 0 || range.max != 0;
}

static ta_status find_stretch(const renderer *render, const double *means, ta_range *out, ta_error *err)
{
    const ta_range wanted = render->options.percentiles;
    const ta_band_memory plane = {ta_cell_type_of(TA_FLOAT64), .cells = means};
    double at[4] = {NAN, NAN, NAN, NAN};
    ta_tile *tile;
    TA_TRY(ta_tile_wrap(render->picture.cols, render->picture.rows, &plane, 1, NULL, &tile, err));
    const ta_status status =
        ta_tile_quantiles(tile, 0, (double[]){wanted.min / 100, wanted.max / 100, 0, 1}, 4, at, err);
    ta_tile_release(tile);
    *out = at[0] < at[1] ? (ta_range){at[0], at[1]} : (ta_range){at[2], at[3]};
    return status;
}

/* From 0 to 1. Halves keep the differences of the largest doubles finite. */
static double stretched(double value, ta_range range)
{
    const double part = (value / 2 - range.min / 2) / (range.max / 2 - range.min / 2);
    return isnan(part) ? 0.5 : fmin(fmax(part, 0), 1);
}

static uint8_t blend(uint8_t from, uint8_t to, double part)
{
    return (uint8_t)lround(from + (to - from) * part);
}

static int compare_classes(const void *a, const void *b)
{
    const double first = ((const ta_class_color *)a)->value, second = ((const ta_class_color *)b)->value;
    return (first > second) - (first < second);
}

static ta_color color_of(const renderer *render, size_t pixel)
{
    const ta_color none = {0, 0, 0, 0};
    double values[MOST_BANDS] = {0}, parts[MOST_BANDS] = {0};
    for (int band = 0; band < render->layer->band_count; band++) {
        if (isnan(values[band] = render->sums[(size_t)band * render->pixel_count + pixel]))
            return none;
        parts[band] = stretched(values[band], render->picture.ranges[band]);
    }
    if (render->layer->band_count == MOST_BANDS)
        return (ta_color){blend(0, 255, parts[0]), blend(0, 255, parts[1]), blend(0, 255, parts[2]), 255};
    if (render->options.class_count) {
        const ta_class_color *found =
            bsearch(&(ta_class_color){.value = values[0]}, render->options.classes,
                    (size_t)render->options.class_count, sizeof *found, compare_classes);
        return found ? found->color : none;
    }
    const double position = parts[0] * (render->ramp.color_count - 1);
    const int below = TA_MIN_OF((int)position, render->ramp.color_count - 2);
    const ta_color from = render->ramp.colors[below], to = render->ramp.colors[below + 1];
    const double part = position - below;
    return (ta_color){blend(from.red, to.red, part), blend(from.green, to.green, part),
                      blend(from.blue, to.blue, part), blend(from.alpha, to.alpha, part)};
}

static ta_status paint(void *user, ta_error *err)
{
    renderer *render = user;
    ta_picture *picture = &render->picture;
    for (size_t i = 0; i < render->pixel_count * (size_t)render->layer->band_count; i++) {
        const double mean = render->sums[i] / render->counts[i];
        render->sums[i] = isfinite(mean) ? mean : NAN;
    }
    for (int band = 0; band < render->layer->band_count && !render->options.class_count; band++) {
        picture->ranges[band] = render->options.range;
        if (!is_set(render->options.range))
            TA_TRY(find_stretch(render, render->sums + (size_t)band * render->pixel_count,
                                &picture->ranges[band], err));
    }
    /* The counts are spent, so the pixels take their memory. */
    _Static_assert(sizeof(ta_color) == sizeof *render->counts, "a pixel takes the place of a count");
    ta_color *pixels = (ta_color *)render->counts;
    for (size_t i = 0; i < render->pixel_count; i++) {
        pixels[i] = color_of(render, i);
        picture->transparent += pixels[i].alpha == 0;
    }
    picture->pixels = pixels;
    render->counts = NULL;
    free_planes(render);
    return TA_OK;
}

static void free_pixels(void *user)
{
    free((void *)((renderer *)user)->picture.pixels);
}

/* Building */

static ta_status check_options(const ta_render_options *options, int band_count, ta_error *err)
{
    const ta_range range = options->range, percentiles = options->percentiles;
    const bool stretches = is_set(range) || is_set(percentiles);
    if (band_count != 1 && band_count != MOST_BANDS)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a picture shows 1 band or 3, not %d", band_count);
    if (options->max_side < 0 || options->class_count < 0 || (options->class_count && !options->classes))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "a picture's side or class count is negative, or `classes` is NULL");
    if (options->ramp && (options->ramp->color_count < 2 || !options->ramp->colors))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a ramp needs two colours or more");
    if (band_count != 1 && (options->ramp || options->class_count))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a ramp or a palette colours one band, not three");
    if (options->class_count && (options->ramp || stretches))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a palette goes with no ramp, range or percentiles");
    if (is_set(range) && is_set(percentiles))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "give a range or percentiles, not both");
    if (is_set(range) && !(isfinite(range.min) && isfinite(range.max) && range.min != range.max))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a range needs two different, finite values, not %s and %s",
                       ta_double_text(range.min).text, ta_double_text(range.max).text);
    if (is_set(percentiles) &&
        !(percentiles.min >= 0 && percentiles.min < percentiles.max && percentiles.max <= 100))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "percentiles must rise, within 0 to 100, and %s and %s don't",
                       ta_double_text(percentiles.min).text, ta_double_text(percentiles.max).text);
    return TA_OK;
}

static bool keep_classes(ta_flow *flow, ta_render_options *options)
{
    const size_t count = (size_t)options->class_count;
    ta_class_color *classes = ta_flow_copy(flow, options->classes, count, sizeof *classes);
    if (!classes)
        return false;
    for (size_t i = 0; i < count; i++)
        if (isnan(classes[i].value))
            return ta_flow_fail(flow, TA_ERR_ARGUMENT, "NoData is transparent, and cannot have a colour");
    qsort(classes, count, sizeof *classes, compare_classes);
    for (size_t i = 1; i < count; i++)
        if (classes[i].value == classes[i - 1].value)
            return ta_flow_fail(flow, TA_ERR_ARGUMENT, "the palette has two colours for %s",
                                ta_double_text(classes[i].value).text);
    options->classes = classes;
    return true;
}

/* Makes classes of the band's palette, which is of stored values, and returns a layer of those. */
static ta_layer *use_palette(ta_layer *layer, ta_render_options *options)
{
    ta_band_info band = layer->bands[0];
    ta_class_color *classes = ta_flow_alloc(layer->flow, (size_t)band.palette_size, sizeof *classes);
    for (int value = 0; classes && value < band.palette_size; value++)
        classes[value] = (ta_class_color){value, band.palette[value]};
    options->classes = classes;
    options->class_count = band.palette_size;
    band.size = sizeof band;
    band.scaling = (ta_scaling){1, 0};
    return ta_layer_with_band(layer, 0, &band);
}

static int shrunk_side(int side, int longest, int max_side)
{
    return longest <= max_side ? side : (int)TA_MAX_OF(1, ((int64_t)side * max_side + longest / 2) / longest);
}

static renderer *new_renderer(const ta_layer *layer, ta_render_options options)
{
    for (int band = 0; band < layer->band_count; band++)
        options.nearest |=
            options.class_count || layer->bands[band].quality || layer->bands[band].palette_size;
    if (!is_set(options.percentiles))
        options.percentiles = (ta_range){2, 98};
    const int longest = TA_MAX_OF(layer->grid.cols, layer->grid.rows);
    const int side = options.max_side ? options.max_side : DEFAULT_SIDE;
    renderer render = {layer, options, options.ramp ? *options.ramp : *ta_ramp_at(0),
                       .picture = {shrunk_side(layer->grid.cols, longest, side),
                                   shrunk_side(layer->grid.rows, longest, side),
                                   .ranges = {{NAN, NAN}, {NAN, NAN}, {NAN, NAN}}}};
    render.pixel_count = ta_size_mul((size_t)render.picture.cols, (size_t)render.picture.rows);
    render.ramp.colors =
        ta_flow_copy(layer->flow, render.ramp.colors, (size_t)render.ramp.color_count, sizeof(ta_color));
    renderer *kept = render.ramp.colors ? ta_flow_copy(layer->flow, &render, 1, sizeof render) : NULL;
    return kept && ta_flow_own(layer->flow, kept, free_pixels) ? kept : NULL;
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
        !ta_flow_accept(flow, check_options(&own, layer->band_count, &err), &err) ||
        (own.class_count && !keep_classes(flow, &own)))
        return NULL;
    if (layer->band_count == 1 && layer->bands[0].palette_size && !own.class_count && !own.ramp &&
        !is_set(own.range) && !is_set(own.percentiles))
        layer = use_palette(layer, &own);
    renderer *render = layer ? new_renderer(layer, own) : NULL;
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

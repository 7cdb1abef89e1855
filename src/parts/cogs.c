/*
 * From a layer to the files of some parts. One traversal goes through the parts of a row side by side, as it
 * would through one file, so all threads have work however few the parts are, and blocks on their seams are
 * decoded once.
 */
#include <string.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "base/secrets.h"
#include "geotiff/header.h"
#include "io/url.h"
#include "layer/bands.h"
#include "layer/facts.h"
#include "layer/grid.h"
#include "parts/job.h"

enum { MOST_OPEN = 32 };
/* In place of a level: the records of one stop come between these two, whose `file` is its part's column. */
enum { STOP_BEGINS = -1, STOP_ENDS = -2 };

typedef struct {
    ta_part *part;
    const char *path;
    ta_writer writer;
    ta_layer layer; /* the writer's */
    ta_record_line record;
    ta_text metadata;
    size_t stops_left;
    ta_arena arena;
} open_part;

typedef struct {
    const ta_parts_job *job;
    ta_layer *layer, **groups;
    int group_count, window_side;
    ta_part **parts;
    size_t count;

    /* The sink's */
    size_t opened;
    open_part *open[MOST_OPEN], *current; /* by column */
    ta_encoder *encoder, *blank_encoder;
    ta_bytes blank;
} pass;

int ta_parts_in_stripe(const ta_parts_job *job)
{
    enum { SHARE = 3, FILES_OF_A_COG = 3 };
    const ta_part_layout *layout = &job->layout;
    struct rlimit limit;
    const rlim_t files = getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur / SHARE / FILES_OF_A_COG : 1;
    const bool is_one = layout->grid.cols <= TA_WIDEST_STRIPE || job->layer->has_wide_blocks;
    const int wanted = is_one ? layout->across : ta_div_up(TA_WIDEST_STRIPE, layout->side);
    return (int)TA_MAX_OF(1, TA_MIN_OF(files, (rlim_t)TA_MIN_OF(wanted, MOST_OPEN)));
}

/* The window of a part that holds one of its cells. */
static ta_window window_round(const pass *p, int col, int row)
{
    const int step = p->window_side, side = p->job->layout.side;
    return ta_window_intersect((ta_window){col - col % step, row - row % step, step, step},
                               (ta_window){0, 0, side, side});
}

/* What is on the grid of such a window, as cells of the grid. */
static ta_window on_grid(const pass *p, ta_part_key key, ta_window window)
{
    const ta_window part = ta_part_window(&p->job->layout, key);
    return ta_window_intersect(
        (ta_window){part.col + window.col, part.row + window.row, window.cols, window.rows},
        ta_grid_window(&p->job->layout.grid));
}

/* On the workers */

static ta_status emit_mark(ta_task *task, ta_part_key key, int mark, ta_error *err)
{
    const ta_record_key own = {key.col, .level = mark};
    return ta_emit(task, (ta_bytes){&own, sizeof own}, (ta_bytes){0}, err);
}

/* Past the grid's edge a part has NoData, or 0 if it has none. */
static ta_status pad(const ta_layer *group, const ta_tile *tile, ta_window at, ta_window whole, ta_tile **out,
                     ta_error *err)
{
    TA_TRY(ta_layer_alloc_tile(group, whole.cols, whole.rows, out, err));
    for (int band = 0; band < group->band_count; band++)
        ta_band_clear(&(*out)->bands[band].memory, ta_tile_window(*out));
    ta_tile_paste(*out, at.col - whole.col, at.row - whole.row, tile);
    return TA_OK;
}

static ta_status visit(const ta_tile *tile, const ta_place *place, int group_index, void *user, ta_error *err)
{
    const pass *p = user;
    ta_writer *model = p->job->model;
    const ta_layer *group = p->groups[group_index];
    const ta_part_key key = ta_part_at(&p->job->layout, place->window.col, place->window.row);
    const ta_window at = ta_window_within(place->window, ta_part_window(&p->job->layout, key)),
                    whole = window_round(p, at.col, at.row);
    ta_tile *made = NULL;
    if (!tile && !ta_encoding_omits_nodata(&model->encoding))
        TA_TRY(ta_layer_empty_tile(group, whole.cols, whole.rows, &made, err));
    else if (tile && (at.cols < whole.cols || at.rows < whole.rows))
        TA_TRY(pad(group, tile, at, whole, &made, err));
    ta_status status = emit_mark(place->task, key, STOP_BEGINS, err);
    if (status == TA_OK)
        status =
            ta_emit_bands(model, &(ta_place){place->task, whole, 0}, group_index * p->groups[0]->band_count,
                          group->band_count, made ? made : tile, 0, err);
    ta_tile_release(made);
    return status == TA_OK ? emit_mark(place->task, key, STOP_ENDS, err) : status;
}

/* The sink */

static ta_status list_inputs(const ta_window_facts *facts, ta_text *out, ta_error *err)
{
    for (size_t i = 0; i < facts->count; i++) {
        if (i > 0 && strcmp(facts->names[i], facts->names[i - 1]) == 0)
            continue;
        ta_url_text name = ta_url_shown(facts->names[i]);
        ta_hide_secrets(name.text);
        TA_TRY(ta_text_append(out, "\n", out->length > 0, err));
        TA_TRY(ta_text_append(out, name.text, strlen(name.text), err));
    }
    return TA_OK;
}

static ta_status format_metadata(open_part *file, char *inputs, ta_error *err)
{
    const ta_layer *layer = &file->layer;
    const ta_metadata_item item = {"TILEALG_INPUTS", inputs};
    if (ta_format_metadata(layer->bands, layer->band_count, &item, inputs != NULL, &file->metadata, err) ==
        TA_OK)
        return TA_OK;
    /* A file's name need not be text. */
    for (char *at = inputs; at && *at; at++)
        *at = (char)(*at == '\n' || (*at >= ' ' && *at <= '~') ? *at : '?');
    free(file->metadata.text);
    file->metadata = (ta_text){0};
    return ta_format_metadata(layer->bands, layer->band_count, &item, inputs != NULL, &file->metadata, err);
}

static ta_status record_inputs(const pass *p, open_part *file, ta_error *err)
{
    ta_window_facts facts = {0};
    ta_text inputs = {0};
    ta_status status =
        ta_layer_identify(p->layer, ta_part_cells(&p->job->layout, file->part->key), true, &facts, err);
    if (status == TA_OK)
        status = list_inputs(&facts, &inputs, err);
    if (status == TA_OK)
        status = format_metadata(file, inputs.text, err);
    free(inputs.text);
    free((void *)facts.names);
    return status;
}

/* Counts the stops to come, and stores the windows that are off the grid, which have none. */
static ta_status await_stops(const pass *p, open_part *file, ta_error *err)
{
    const int side = p->job->layout.side;
    for (int row = 0; row < side; row += p->window_side)
        for (int col = 0; col < side; col += p->window_side) {
            const ta_place place = {.window = window_round(p, col, row)};
            if (ta_window_is_empty(on_grid(p, file->part->key, place.window)))
                TA_TRY(ta_emit_bands(&file->writer, &place, 0, file->layer.band_count, NULL, 0, err));
            else
                file->stops_left += (size_t)p->group_count;
        }
    return TA_OK;
}

static ta_part_record record_of(const pass *p, const open_part *file)
{
    return (ta_part_record){p->job->id, .fingerprint = file->part->fingerprint};
}

static ta_status start_part(const pass *p, open_part *file, ta_error *err)
{
    const ta_parts_job *job = p->job;
    const ta_part_name name = ta_name_of_part(&job->layout, file->part->key);
    if (!(file->path = ta_part_path(job->store, name.text, &file->arena, err)))
        return TA_ERR_MEMORY;
    file->layer = *job->model->layer;
    file->layer.grid = ta_grid_of_window(&job->layout.grid, ta_part_window(&job->layout, file->part->key));
    const ta_part_record record = record_of(p, file);
    file->record = ta_format_record(name.text, &record);
    TA_TRY(record_inputs(p, file, err));
    file->writer = *job->model;
    file->writer.layer = &file->layer;
    file->writer.metadata = file->metadata.text;
    file->writer.structure = file->record.text;
    TA_TRY(job->store->ops->open_draft(job->store, file->path, &file->writer.output, err));
    TA_TRY(ta_writer_start(&file->writer, err));
    return await_stops(p, file, err);
}

static ta_status finish_part(pass *p, open_part *file, ta_error *err)
{
    const ta_parts_job *job = p->job;
    ta_writer *writer = &file->writer;
    if (!p->blank_encoder && !writer->options.sparse)
        TA_TRY(ta_encode_blank(&p->blank_encoder, &writer->encoding, &p->blank, err));
    TA_TRY(ta_writer_finish(writer, p->blank, err));
    TA_TRY(ta_seal_record(&writer->output, ta_name_of_part(&job->layout, file->part->key).text,
                          record_of(p, file), err));
    TA_TRY(job->store->ops->publish(job->store, file->path, &writer->output, err));
    file->part->state = TA_PART_WRITTEN;
    return TA_OK;
}

static void close_part(open_part **slot)
{
    open_part *file = *slot;
    if (!file)
        return;
    ta_writer_close(&file->writer);
    free(file->metadata.text);
    ta_arena_free(&file->arena);
    free(file);
    *slot = NULL;
}

/* The parts share an encoder, so that memory doesn't follow their number. */
static ta_status store_tile(pass *p, ta_record_key key, ta_bytes value, ta_error *err)
{
    ta_writer *writer = &p->current->writer;
    writer->sink_encoder = p->encoder;
    const ta_status status = ta_pyramid_store(writer, key, value, err);
    p->encoder = writer->sink_encoder;
    writer->sink_encoder = NULL;
    return status;
}

static ta_status store(const ta_record *record, void *user, ta_error *err)
{
    pass *p = user;
    ta_record_key key;
    memcpy(&key, record->key.data, sizeof key);
    open_part **slot = &p->open[key.file % MOST_OPEN];
    const bool starts = key.level == STOP_BEGINS && !*slot;
    if (starts) {
        if (!(*slot = ta_alloc_zeroed(1, sizeof **slot, err)))
            return TA_ERR_MEMORY;
        (*slot)->part = p->parts[p->opened++];
    }
    if (key.level == STOP_BEGINS)
        p->current = *slot;
    const ta_part_key part = p->current->part->key;
    ta_status status = starts ? start_part(p, p->current, err) : TA_OK;
    if (key.level >= 0) {
        status = store_tile(p, key, record->value, err);
    } else if (key.level == STOP_ENDS && --p->current->stops_left == 0) {
        status = finish_part(p, p->current, err);
        close_part(slot);
    }
    return status == TA_OK || status == TA_ERR_CANCELLED
               ? status
               : ta_add_context(err, status, "cannot write %s/%s", p->job->store->folder,
                                ta_name_of_part(&p->job->layout, part).text);
}

/* Building */

typedef struct {
    ta_window *at;
    size_t count, capacity;
    int across;
} window_list;

/* For parts that are side by side. */
static ta_status add_windows(const pass *p, ta_part *const *parts, size_t count, window_list *list,
                             ta_error *err)
{
    const int side = p->job->layout.side;
    for (int row = 0; row < side; row += p->window_side) {
        const size_t before = list->count;
        for (size_t i = 0; i < count; i++)
            for (int col = 0; col < side; col += p->window_side) {
                const ta_window window = on_grid(p, parts[i]->key, window_round(p, col, row));
                TA_TRY(ta_reserve(&list->at, &list->capacity, list->count + 1, sizeof window, err));
                if (!ta_window_is_empty(window))
                    list->at[list->count++] = window;
            }
        list->across = TA_MAX_OF(list->across, (int)(list->count - before));
    }
    return TA_OK;
}

static ta_status list_windows(const pass *p, window_list *list, ta_error *err)
{
    const int stripe = ta_parts_in_stripe(p->job);
    for (size_t first = 0, end = 0; first < p->count; first = end) {
        const ta_part_key start = p->parts[first]->key;
        while (end < p->count && p->parts[end]->key.row == start.row &&
               p->parts[end]->key.col / stripe == start.col / stripe)
            end++;
        TA_TRY(add_windows(p, p->parts + first, end - first, list, err));
    }
    return TA_OK;
}

static ta_status run_pass(pass *p, window_list *windows, ta_error *err)
{
    ta_writer *model = p->job->model;
    size_t cells = 0;
    for (size_t i = 0; i < p->count; i++)
        cells += ta_window_cells(ta_part_cells(&p->job->layout, p->parts[i]->key));
    p->window_side = ta_writer_window_side(model, p->layer, cells / TA_OUTPUT_TILE / TA_OUTPUT_TILE);
    model->worker_levels = ta_levels_within(model, p->window_side);
    if (!(p->groups = ta_layer_band_groups(p->layer, ta_writer_group_size(model), &p->group_count)))
        return ta_flow_check(p->layer->flow, err);
    TA_TRY(list_windows(p, windows, err));
    const ta_traversal traversal = {
        .tile_size = p->window_side,
        .task_bytes = ta_writer_task_bytes(model, p->window_side, p->groups[0]->band_count),
        .sink_bytes = ta_pyramid_sink_bytes(model) + ta_encoder_bytes(&model->encoding),
        .skips_blanks = ta_encoding_omits_nodata(&model->encoding),
        .visit = visit,
        .user = p,
        .parts = p->groups,
        .part_count = p->group_count,
        .windows = windows->at,
        .window_count = windows->count,
        .windows_across = windows->across};
    ta_write(ta_layer_traverse(p->layer, &traversal), TA_OPTIONS(ta_sink, .write = store), p);
    return ta_flow_run(p->layer->flow, err);
}

ta_status ta_write_cogs(const ta_parts_job *job, ta_layer *layer, ta_part *parts, size_t count, ta_error *err)
{
    pass p = {job, layer, .parts = ta_alloc(count, sizeof(ta_part *), err)};
    if (!p.parts)
        return TA_ERR_MEMORY;
    for (size_t i = 0; i < count; i++)
        if (parts[i].state == TA_PART_STALE)
            p.parts[p.count++] = &parts[i];
    window_list windows = {0};
    const ta_status status = p.count > 0 ? run_pass(&p, &windows, err) : TA_OK;
    for (int i = 0; i < MOST_OPEN; i++)
        close_part(&p.open[i]);
    ta_writer_free_encoders(job->model);
    ta_encoder_free(p.encoder);
    ta_encoder_free(p.blank_encoder);
    free(windows.at);
    free((void *)p.parts);
    return status;
}

/* A file for each scene or band of a layer. One traversal feeds many writers, since they may share work. */
#include <string.h>
#include <sys/resource.h>

#include <tilealg/composite.h>

#include "base/memory.h"
#include "geotiff/writer.h"
#include "layer/bands.h"

/* The files that are open together. */
typedef struct {
    ta_writer **writers;
    int count;
    ta_layer **groups; /* of the scenes as bands; each has whole scenes */
} pass;

static ta_status visit(const ta_tile *tile, const ta_place *place, int part, void *user, ta_error *err)
{
    const pass *p = user;
    const ta_layer *group = p->groups[part];
    const int bands = p->writers[0]->layer->band_count, first = part * (p->groups[0]->band_count / bands);
    ta_tile *empty = NULL;
    if (!tile && !ta_encoding_omits_nodata(&p->writers[0]->encoding))
        TA_TRY(ta_layer_empty_tile(group, place->window.cols, place->window.rows, &empty, err));
    ta_status status = TA_OK;
    for (int k = 0; status == TA_OK && k < group->band_count / bands; k++)
        status = ta_emit_bands(p->writers[first + k], place, 0, bands, tile ? tile : empty, k * bands, err);
    ta_tile_release(empty);
    return status;
}

static ta_status open_all(void *user, ta_error *err)
{
    const pass *p = user;
    for (int i = 0; i < p->count; i++)
        TA_TRY(ta_writer_sink.open(p->writers[i], err));
    return TA_OK;
}

/* The first writer lends its encoder, so that memory doesn't follow the number of files. */
static ta_status store(const ta_record *record, void *user, ta_error *err)
{
    const pass *p = user;
    ta_record_key key;
    memcpy(&key, record->key.data, sizeof key);
    ta_writer *writer = p->writers[key.file];
    writer->sink_encoder = p->writers[0]->sink_encoder;
    const ta_status status = ta_writer_sink.write(record, writer, err);
    ta_encoder *encoder = writer->sink_encoder;
    writer->sink_encoder = NULL;
    p->writers[0]->sink_encoder = encoder;
    return status;
}

static ta_status commit_all(void *user, ta_error *err)
{
    const pass *p = user;
    for (int i = 0; i < p->count; i++)
        TA_TRY(ta_writer_sink.commit(p->writers[i], err));
    return TA_OK;
}

static void discard_all(void *user)
{
    const pass *p = user;
    for (int i = 0; i < p->count; i++)
        ta_writer_sink.discard(p->writers[i]);
}

static ta_writer *scene_writer(ta_layer *layer, int scene, const char *path, ta_geotiff_write_options options)
{
    const ta_name date = ta_date_text(ta_layer_date(layer, scene));
    ta_metadata_item *items = NULL;
    if (ta_layer_date(layer, scene).year && options.metadata_count >= 0 &&
        (options.metadata || options.metadata_count == 0)) {
        if (!(items = ta_flow_alloc(layer->flow, (size_t)options.metadata_count + 1, sizeof *items)))
            return NULL;
        for (int i = 0; i < options.metadata_count; i++)
            items[i] = options.metadata[i];
        items[options.metadata_count++] = (ta_metadata_item){TA_DATE_ITEM, date.text};
        options.metadata = items;
    }
    return ta_writer_new(ta_layer_select_scenes(layer, &scene, 1), path, &options);
}

/* `bands` has the scenes of the writers. */
static void add_pass(ta_layer *layer, ta_layer *bands, int group_size, ta_writer **writers, int count)
{
    int group_count;
    ta_layer **groups = bands ? ta_layer_band_groups(bands, group_size, &group_count) : NULL;
    pass *p = groups ? ta_flow_copy(layer->flow, &(pass){writers, count, groups}, 1, sizeof *p) : NULL;
    if (!p)
        return;
    const int side = ta_div_up(layer->tile_size, TA_OUTPUT_TILE) * TA_OUTPUT_TILE;
    for (int i = 0; i < count; i++) {
        writers[i]->file = i;
        writers[i]->encoders = writers[0]->encoders;
        writers[i]->worker_levels = ta_levels_within(writers[i], side);
    }
    const ta_traversal traversal = {.tile_size = side,
                                    .task_bytes =
                                        ta_writer_task_bytes(writers[0], side, groups[0]->band_count),
                                    .sink_bytes = ta_pyramid_sink_bytes(writers[0]),
                                    .visit = visit,
                                    .user = p,
                                    .parts = groups,
                                    .part_count = group_count};
    ta_write(ta_layer_traverse(bands, &traversal),
             TA_OPTIONS(ta_sink, .open = open_all, .write = store, .commit = commit_all,
                        .discard = discard_all, .kind = TA_SINK_OUTPUT),
             p);
    layer->plan = bands->plan;
}

/* In whole batches of scenes, where one fits. 0 after failing the flow. */
static int files_at_once(const ta_layer *layer, bool cog)
{
    enum { PARTS = 3, FILES_OF_A_COG = 3 };
    struct rlimit limit;
    const rlim_t open = getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur / PARTS : 1;
    int most = (int)TA_MAX_OF(
        1, TA_MIN_OF(open / (cog ? FILES_OF_A_COG : 1), (rlim_t)(TA_MAX_BANDS / layer->band_count)));
    if (layer->scenes_at_once > 0 && most > layer->scenes_at_once && most < layer->scene_count)
        most -= most % layer->scenes_at_once;
    const ta_bytes agreed = ta_flow_agree(layer->flow, (ta_bytes){&most, sizeof most});
    return agreed.size == sizeof most ? *(const int *)agreed.data : 0;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp((*(ta_writer *const *)a)->path, (*(ta_writer *const *)b)->path);
}

static bool have_own_paths(ta_flow *flow, ta_writer **writers, int count)
{
    ta_writer **sorted = ta_flow_copy(flow, (void *)writers, (size_t)count, sizeof(ta_writer *));
    if (!sorted)
        return false;
    qsort((void *)sorted, (size_t)count, sizeof(ta_writer *), compare_paths);
    for (int i = 1; i < count; i++)
        if (strcmp(sorted[i - 1]->path, sorted[i]->path) == 0)
            return ta_flow_fail(flow, TA_ERR_ARGUMENT, "two scenes or bands would be written to %s",
                                sorted[i]->path);
    return true;
}

void ta_geotiff_write_scenes(ta_layer *layer, const char *const *paths,
                             const ta_geotiff_write_options *options)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    ta_geotiff_write_options own;
    ta_error err;
    if (!flow || !ta_flow_accept(flow, TA_READ_SIZED(ta_geotiff_write_options, &own, options, &err), &err))
        return;
    const int count = layer->scene_count;
    ta_writer **writers = ta_flow_alloc(flow, (size_t)count, sizeof(ta_writer *));
    for (int scene = 0; scene < count; scene++)
        if (!writers || !(writers[scene] = scene_writer(layer, scene, paths ? paths[scene] : NULL, own)))
            return;
    const int most = have_own_paths(flow, writers, count) ? files_at_once(layer, own.cog) : 0;
    if (most > 0 && most < count && layer->scenes_at_once > 0)
        ta_flow_notice(flow,
                       "the %d files take %d passes over the inputs: a higher limit on open files saves that",
                       count, ta_div_up(count, most));
    for (int first = 0; first < count && ta_flow_ok(flow) && most > 0; first += most) {
        const int length = TA_MIN_OF(most, count - first);
        add_pass(layer, ta_scene_range_as_bands(layer, first, length), 1, writers + first, length);
    }
}

void ta_geotiff_write_bands(ta_layer *layer, const char *const *paths,
                            const ta_geotiff_write_options *options)
{
    enum { GROUP_BANDS = 8 };
    ta_flow *flow = ta_layers_flow(&layer, 1);
    if (!flow)
        return;
    const int count = layer->band_count;
    ta_writer **writers = ta_flow_alloc(flow, (size_t)count, sizeof(ta_writer *));
    int *bands = ta_flow_alloc(flow, (size_t)count, sizeof *bands);
    for (int band = 0; band < count; band++) {
        if (!writers || !bands ||
            !(writers[band] =
                  ta_writer_new(ta_layer_select_band(layer, band), paths ? paths[band] : NULL, options)))
            return;
        bands[band] = band;
    }
    const int most =
        have_own_paths(flow, writers, count) ? files_at_once(writers[0]->layer, writers[0]->options.cog) : 0;
    for (int first = 0, end = 1; first < count && ta_flow_ok(flow) && most > 0; first = end++) {
        /* The writers of a pass share their encoders. */
        while (end < count && end - first < most &&
               ta_cell_type_equal(writers[end]->encoding.type, writers[first]->encoding.type))
            end++;
        add_pass(layer, ta_layer_select_bands(layer, bands + first, end - first), GROUP_BANDS,
                 writers + first, end - first);
    }
}

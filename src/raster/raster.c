#include "raster/raster.h"

#include <string.h>

#include "base/memory.h"
#include "flow/flow.h"
#include "io/disk.h"
#include "io/header_buffer.h"
#include "layer/grid.h"
#include "layer/place.h"
#include "layer/unit.h"
#include "raster/archives.h"
#include "raster/headers.h"
#include "raster/network.h"
#include "raster/validity.h"

/* From a description to a raster */

/* An overview covers the same ground with fewer cells. */
static ta_status fit_grid(ta_flow *flow, ta_grid *grid, const ta_image *image, ta_error *err)
{
    if (grid->cols == image->cols && grid->rows == image->rows)
        return TA_OK;
    const double across = (double)grid->cols / image->cols, down = (double)grid->rows / image->rows;
    *grid = ta_grid_resized(grid, image->cols, image->rows);
    if (grid->control_point_count == 0)
        return TA_OK;
    ta_control_point *points =
        ta_flow_copy(flow, grid->control_points, (size_t)grid->control_point_count, sizeof *points);
    TA_KEPT(grid->control_points = points, err);
    for (int i = 0; i < grid->control_point_count; i++) {
        points[i].col /= across;
        points[i].row /= down;
    }
    return TA_OK;
}

static ta_status set_level(ta_flow *flow, ta_raster *raster, const ta_grid *full, ta_resolution level,
                           ta_error *err)
{
    raster->image = level.image;
    raster->mask = level.mask;
    raster->grid = *full;
    if (level.image->cols != full->cols || level.image->rows != full->rows)
        raster->rpc = NULL;
    raster->info.block_cols = level.image->chunk_cols;
    raster->info.block_rows = level.image->chunk_rows;
    raster->info.planar = level.image->planar;
    return fit_grid(flow, &raster->grid, level.image, err);
}

/* Why an overview cannot stand in for the raster, or NULL. */
static const char *fault_of(ta_resolution overview, const ta_raster *raster)
{
    if (overview.image->storage != raster->image->storage || overview.image->bands != raster->image->bands)
        return "an overview has other bands or another cell type";
    if (overview.image->cols > raster->image->cols || overview.image->rows > raster->image->rows)
        return "an overview is larger than the image";
    return raster->mask && !overview.mask ? "the image has a mask, and an overview has none" : NULL;
}

static ta_status link_overviews(ta_flow *flow, const ta_description *described, ta_raster *raster,
                                ta_error *err)
{
    raster->overview_fault = described->overview_fault;
    ta_raster *last = raster;
    for (int i = 0; i < described->overview_count; i++) {
        ta_resolution level = described->overviews[i];
        if (fault_of(level, raster)) {
            raster->overview_fault = fault_of(level, raster);
            continue;
        }
        level.image->types = raster->image->types;
        level.mask = raster->mask ? level.mask : NULL;
        ta_raster *overview = ta_flow_copy(flow, last, 1, sizeof *last);
        TA_KEPT(overview, err);
        TA_TRY(set_level(flow, overview, &described->grid, level, err));
        last->coarser = overview;
        last = overview;
    }
    return TA_OK;
}

static ta_status describe(const ta_opening *opening, const ta_formats *formats, ta_description *out,
                          ta_error *err)
{
    unsigned char start[TA_SIGNATURE_BYTES] = {0};
    const uint64_t size = opening->header->size;
    TA_TRY(ta_medium_read(opening->header, 0, start, (size_t)TA_MIN_OF(size, sizeof start), err));
    const ta_driver *const *driver = formats->drivers;
    while (*driver && !(*driver)->recognises(start))
        driver++;
    if (!*driver)
        return formats->describe_other(opening, start, out, err);
    const ta_status status = (*driver)->describe(opening, out, err);
    if (status != TA_ERR_UNSUPPORTED || !formats->describe_refused)
        return status;
    *out = (ta_description){0};
    return formats->describe_refused(opening, err->message, out) ? TA_OK : status;
}

/* As in GDAL. On the band, the unit outlasts the CRS. Several bands of bytes are a picture, not heights. */
static ta_status take_height_unit(ta_flow *flow, ta_description *described, ta_error *err)
{
    const ta_image *image = described->level.image;
    if (!described->grid.crs || (image->bands > 1 && ta_storage_size(image->storage) == 1))
        return TA_OK;
    const ta_crs_traits traits = ta_traits_of(described->grid.crs);
    for (ta_band_info *band = described->bands; band < described->bands + image->bands; band++)
        if (traits.height_unit[0] && !ta_unit_is_stated(band->unit))
            TA_KEPT(band->unit = ta_flow_copy_text(flow, traits.height_unit), err);
    return TA_OK;
}

/* `path` is NULL for an input that has none. */
static ta_status read_raster(ta_flow *flow, ta_input *input, const char *path,
                             const ta_raster_options *options, const ta_formats *formats, ta_raster *raster,
                             ta_error *err)
{
    ta_remote_header remote;
    ta_remote_header_init(&remote, flow, input, formats);
    ta_header_buffer buffer;
    ta_header_buffer_init(&buffer, ta_input_is_remote(input) ? &remote.medium : &input->medium);
    const ta_opening opening = {flow,
                                input,
                                &buffer.medium,
                                path,
                                options->image,
                                options->overview,
                                options->variable,
                                options->crs != NULL,
                                ta_input_is_remote(input) ? &remote.medium : NULL};
    ta_description described = {0};
    const ta_status status = describe(&opening, formats, &described, err);
    ta_header_buffer_release(&buffer);
    if (path)
        ta_close_idle_inputs(flow);
    TA_TRY(status);

    if (options->crs)
        described.grid.crs = options->crs;
    TA_TRY(take_height_unit(flow, &described, err));
    *raster = (ta_raster){
        .name = input->name, .rpc = described.rpc, .bands = described.bands, .info = described.info};
    raster->has_variables = described.has_variables;
    raster->info.size = sizeof raster->info;
    TA_TRY(set_level(flow, raster, &described.grid, described.level, err));
    TA_TRY(ta_set_validity(flow, &described, options->nodata, raster, err));
    return link_overviews(flow, &described, raster, err);
}

/* The files that a flow has opened */

enum { BUCKETS = 509 };
static const char table_key;

typedef struct known_file {
    const struct known_file *next;
    const ta_input *input;
    const char *nodata, *variable;
    const ta_crs *crs;
    int image, overview;
    ta_raster raster;
} known_file;

static size_t bucket_of(const ta_identity *identity)
{
    return (size_t)((identity->place[1] + identity->version[1]) % BUCKETS);
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool has_options(const known_file *known, const ta_raster_options *options)
{
    return known->image == options->image && known->overview == options->overview &&
           known->crs == options->crs && same_text(known->nodata, options->nodata) &&
           (!known->raster.has_variables || same_text(known->variable, options->variable));
}

static bool accepts(const ta_formats *formats, const ta_driver *wanted)
{
    const ta_driver *const *driver = formats->drivers;
    while (*driver && *driver != wanted)
        driver++;
    return *driver != NULL || formats->describe_refused;
}

static const ta_raster *find_known(const ta_flow *flow, const char *path, const ta_identity *identity,
                                   const ta_raster_options *options)
{
    for (; flow; flow = ta_flow_outer(flow)) {
        const known_file *const *table = ta_flow_peek_slot(flow, &table_key);
        for (const known_file *known = table ? table[bucket_of(identity)] : NULL; known; known = known->next)
            if (ta_same_identity(&known->input->identity, identity) &&
                strcmp(known->input->name, path) == 0 && has_options(known, options))
                return &known->raster;
    }
    return NULL;
}

static ta_status remember(ta_flow *flow, known_file *known, ta_error *err)
{
    void **slot = ta_flow_slot(flow, &table_key);
    TA_KEPT(slot && (*slot || (*slot = ta_flow_alloc(flow, BUCKETS, sizeof(known_file *)))), err);
    const known_file **bucket = (const known_file **)*slot + bucket_of(&known->input->identity);
    known->next = *bucket;
    *bucket = known;
    return TA_OK;
}

/* `input` is that of a URL or an archive's member, or NULL for a path. */
static ta_status load_named(ta_flow *flow, const char *name, ta_input *input,
                            const ta_raster_options *options, const ta_formats *formats,
                            const ta_raster **out, ta_error *err)
{
    const char *path = input ? NULL : name;
    ta_identity identity = input ? input->identity : (ta_identity){0};
    const bool is_whole =
        !input && formats->describe_refused && (ta_is_folder(path) || ta_is_gdal_path(path));
    if (!input && !is_whole)
        TA_TRY(ta_identify_file(path, &identity, err));
    *out = find_known(flow, name, &identity, options);
    if (*out && accepts(formats, (*out)->image->driver))
        return TA_OK;
    if (!input)
        TA_TRY(is_whole ? ta_open_given(flow, path, &(ta_raster_options){.bytes = ""}, &input, err)
                        : ta_open_path(flow, path, &input, err));
    known_file *known = ta_flow_alloc(flow, 1, sizeof *known);
    TA_KEPT(known, err);
    *known = (known_file){
        .input = input, .crs = options->crs, .image = options->image, .overview = options->overview};
    if (options->nodata)
        TA_KEPT(known->nodata = ta_flow_copy_text(flow, options->nodata), err);
    if (options->variable)
        TA_KEPT(known->variable = ta_flow_copy_text(flow, options->variable), err);
    ta_put_off_verifying(input, true);
    const ta_status status = read_raster(flow, input, ta_input_is_member(input) ? name : path, options,
                                         formats, &known->raster, err);
    ta_put_off_verifying(input, false);
    TA_TRY(status);
    *out = &known->raster;
    return remember(flow, known, err);
}

static ta_status load_url(ta_flow *flow, const char *url, const ta_raster_options *options,
                          const ta_formats *formats, const ta_raster **out, ta_error *err)
{
    if (!formats->takes_urls)
        return TA_FAIL(err, TA_ERR_IO,
                       "cannot read %s: this call reads only local files; ta_raster_open() takes URLs",
                       ta_url_shown(url).text);
    ta_input *input;
    const ta_status status = ta_open_url(flow, url, &input, err);
    if (status != TA_OK)
        return TA_FAIL(err, status, "cannot read %s", err->message);
    return ta_add_context(err, load_named(flow, input->name, input, options, formats, out, err),
                          "cannot read %s", input->name);
}

static ta_status load_member(ta_flow *flow, const ta_archive_place *place, const char *name,
                             const ta_raster_options *options, const ta_formats *formats,
                             const ta_raster **out, ta_error *err)
{
    ta_input *input;
    TA_TRY(ta_open_member(flow, place, name, &input, err));
    return load_named(flow, name, input, options, formats, out, err);
}

static ta_status load_given(ta_flow *flow, const char *name, const ta_raster_options *options,
                            const ta_formats *formats, const ta_raster **out, ta_error *err)
{
    ta_input *input;
    TA_TRY(ta_open_given(flow, name, options, &input, err));
    ta_raster *raster = ta_flow_alloc(flow, 1, sizeof *raster);
    TA_KEPT(*out = raster, err);
    return read_raster(flow, input, NULL, options, formats, raster, err);
}

ta_status ta_raster_load(ta_flow *flow, const char *name, const ta_raster_options *options,
                         const ta_formats *formats, const ta_raster **out, ta_error *err)
{
    const bool is_given = options->bytes || options->read;
    ta_archive_place place = {0};
    if (!is_given && formats->takes_urls)
        TA_TRY(ta_find_archive(flow, name, &place, err));
    if (place.archive && ta_archive_find(place.archive, place.inside))
        return ta_add_context(err, load_member(flow, &place, name, options, formats, out, err),
                              "cannot read %s", name);
    if (!is_given && ta_is_url(name))
        return load_url(flow, name, options, formats, out, err);
    const ta_status status = is_given ? load_given(flow, name, options, formats, out, err)
                                      : load_named(flow, name, NULL, options, formats, out, err);
    return ta_add_context(err, status, "cannot read %s", name);
}

#include "raster/inputs.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flow/watch.h"
#include "io/disk.h"
#include "raster/archives.h"

static void init_pool(void *pool)
{
    ta_descriptor_pool_init(pool);
}

static void destroy_pool(void *pool)
{
    ta_descriptor_pool_destroy(pool);
}

static const ta_shared_kind pool_kind = {sizeof(ta_descriptor_pool), init_pool, destroy_pool};

static void free_input(void *input)
{
    ta_input_free(input);
}

ta_status ta_open_disk_file(ta_flow *flow, const char *path, ta_input **out, ta_error *err)
{
    ta_identity identity;
    TA_TRY(ta_identify_file(path, &identity, err));
    ta_descriptor_pool *pool = ta_flow_shared(flow, &pool_kind, err);
    if (!pool)
        return TA_ERR_MEMORY;
    TA_TRY(ta_input_from_path(pool, path, identity, out, err));
    TA_KEPT(ta_flow_own(flow, *out, free_input), err);
    TA_KEPT(
        ta_flow_watch(flow, (ta_watched_file){(*out)->name, (*out)->path, identity.stamp, &(*out)->was_read}),
        err);
    ta_flow_depend(flow, (ta_bytes){&identity.size, sizeof identity.size});
    return TA_OK;
}

ta_status ta_open_path(ta_flow *flow, const char *path, ta_input **out, ta_error *err)
{
    ta_archive_place place;
    if (access(path, F_OK) == 0)
        return ta_open_disk_file(flow, path, out, err);
    TA_TRY(ta_find_archive(flow, path, &place, err));
    return place.archive ? ta_open_member(flow, &place, path, out, err)
                         : ta_open_disk_file(flow, path, out, err);
}

ta_status ta_open_given(ta_flow *flow, const char *name, const ta_raster_options *options, ta_input **out,
                        ta_error *err)
{
    if (options->bytes && options->read)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "give either `bytes` or `read`, not both");
    TA_TRY(options->bytes
               ? ta_input_from_memory(name, options->bytes, options->length, out, err)
               : ta_input_from_callback(name, options->read, options->user, options->length, out, err));
    TA_KEPT(ta_flow_own(flow, *out, free_input), err);
    return TA_OK;
}

bool ta_is_folder(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

bool ta_is_gdal_path(const char *path)
{
    return strncmp(path, "/vsi", 4) == 0 && access(path, F_OK) != 0;
}

void ta_close_idle_inputs(const ta_flow *flow)
{
    ta_error ignored; /* without a pool, nothing is open */
    ta_descriptor_pool *pool = ta_flow_shared(flow, &pool_kind, &ignored);
    if (pool)
        ta_descriptor_pool_rest(pool);
}

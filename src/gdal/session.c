#include "gdal/session.h"

#include <sys/resource.h>

#include <cpl_string.h>

/* Idle handles may keep one of so many parts of the memory limit. */
enum { MOST_IDLE_HANDLES = 48, IDLE_PARTS = 8, MOST_LEFT_IN_CACHE = 16 << 20 };

ta_status ta_session_new(size_t memory, int threads, ta_plugin_session **out, ta_error *err)
{
    if (!(*out = ta_alloc(1, sizeof **out, err)))
        return TA_ERR_MEMORY;
    **out =
        (ta_plugin_session){memory, .lock = PTHREAD_MUTEX_INITIALIZER, .returned = PTHREAD_COND_INITIALIZER};
    ta_slabs_init(&(*out)->slabs, memory, threads);
    return TA_OK;
}

void ta_session_free(ta_plugin_session *session)
{
    ta_slabs_end(&session->slabs);
    for (size_t i = 0; i < session->idle_count; i++)
        ta_guard_free(session->idle_guards[i]);
    free(session->idle_guards);
    free(session);
}

/* Parts */

ta_status ta_open_dataset(const ta_plugin_file *file, const char *name, unsigned kind, GDALDatasetH *out,
                          ta_error *err)
{
    const char *const drivers[] = {file->driver, NULL};
    /* The plug-in applies a range itself, by one rule for all layouts. */
    const char *const options[] = {EQUAL(file->driver, "netCDF") ? "HONOUR_VALID_RANGE=NO" : NULL, NULL};
    ta_forget_gdal_failures();
    *out = GDALOpenEx(name, kind, EQUAL(name, file->root) ? drivers : NULL, options, NULL);
    return *out ? TA_OK : ta_gdal_failure(err);
}

static ta_status open_part(const ta_plugin_file *file, const char *name, ta_gdal_part *part, ta_error *err)
{
    if (!file->by_array)
        return ta_open_dataset(file, name, GDAL_OF_RASTER, &part->dataset, err);
    TA_TRY(ta_open_dataset(file, file->root, GDAL_OF_MULTIDIM_RASTER, &part->dataset, err));
    GDALGroupH root = GDALDatasetGetRootGroup(part->dataset);
    part->array = root ? GDALGroupOpenMDArrayFromFullname(root, name, NULL) : NULL;
    GDALGroupRelease(root);
    return part->array ? TA_OK : ta_gdal_failure(err);
}

ta_status ta_open_parts(ta_handle *handle, GDALDatasetH first, ta_error *err)
{
    if (handle->parts)
        return TA_OK;
    handle->part_count = CSLCount(handle->file->parts);
    handle->parts = CPLCalloc((size_t)handle->part_count, sizeof *handle->parts);
    handle->parts[0].dataset = first;
    for (int i = first != NULL; i < handle->part_count; i++)
        TA_TRY(open_part(handle->file, handle->file->parts[i], &handle->parts[i], err));
    return TA_OK;
}

GDALRasterBandH ta_band_of(const ta_handle *handle, int band)
{
    const int *numbers = handle->file->band_numbers;
    return handle->part_count > 1
               ? GDALGetRasterBand(handle->parts[band].dataset, 1)
               : GDALGetRasterBand(handle->parts[0].dataset, numbers ? numbers[band] : band + 1);
}

void ta_close_parts(ta_handle *handle)
{
    for (int i = 0; i < handle->part_count; i++) {
        GDALMDArrayRelease(handle->parts[i].array);
        GDALClose(handle->parts[i].dataset);
    }
    CPLFree(handle->parts);
    handle->parts = NULL;
}

static ta_status close_parts(void *handle, ta_error *err)
{
    (void)err;
    ta_close_parts(handle);
    return TA_OK;
}

/* Guards. Few are needed, and malloc keeps memory for each, so handles borrow them. */

static ta_status borrow_guard(ta_handle *handle, ta_error *err)
{
    ta_plugin_session *session = handle->file->session;
    pthread_mutex_lock(&session->lock);
    if (!handle->guard && session->idle_count)
        handle->guard = session->idle_guards[--session->idle_count];
    pthread_mutex_unlock(&session->lock);
    return handle->guard ? TA_OK : ta_guard_new(&handle->guard, err);
}

static void return_guard(ta_handle *handle)
{
    ta_plugin_session *session = handle->file->session;
    pthread_mutex_lock(&session->lock);
    if (handle->guard && ta_reserve(&session->idle_guards, &session->idle_capacity, session->idle_count + 1,
                                    sizeof(ta_guard *), NULL) == TA_OK) {
        session->idle_guards[session->idle_count++] = handle->guard;
        handle->guard = NULL;
    }
    pthread_mutex_unlock(&session->lock);
    ta_guard_free(handle->guard);
    handle->guard = NULL;
}

/* Handles */

static void put_first(ta_plugin_session *session, ta_handle *handle)
{
    handle->older = session->handles;
    session->handles = handle;
}

static void take_out(ta_plugin_session *session, const ta_handle *handle)
{
    ta_handle **link = &session->handles;
    while (*link != handle)
        link = &(*link)->older;
    *link = handle->older;
}

/* It stays listed, as busy, until it is closed, so that its file waits for it. */
static void close_busy(ta_handle *handle)
{
    ta_plugin_session *session = handle->file->session;
    ta_error ignored;
    if (handle->parts && borrow_guard(handle, &ignored) == TA_OK)
        ta_guard_run(handle->guard, handle->file, close_parts, handle, &ignored);
    return_guard(handle);
    pthread_mutex_lock(&session->lock);
    take_out(session, handle);
    pthread_cond_broadcast(&session->returned);
    pthread_mutex_unlock(&session->lock);
    free(handle);
}

/* An idle one of the file's, now busy, or NULL. With `waits` it is NULL only if the file has none. */
static ta_handle *claim(ta_plugin_session *session, const ta_plugin_file *file, bool waits)
{
    for (;; pthread_cond_wait(&session->returned, &session->lock)) {
        bool has_any = false;
        for (ta_handle *handle = session->handles; handle; handle = handle->older) {
            has_any |= handle->file == file;
            if (handle->file == file && !handle->is_busy) {
                handle->is_busy = true;
                return handle;
            }
        }
        if (!waits || !has_any)
            return NULL;
    }
}

static ta_handle *claim_surplus(ta_plugin_session *session)
{
    struct rlimit files;
    const size_t most = getrlimit(RLIMIT_NOFILE, &files) == 0 ? files.rlim_cur / 8 : 1;
    size_t count = 0, bytes = 0;
    for (ta_handle *handle = session->handles; handle; handle = handle->older) {
        if (handle->is_busy)
            continue;
        bytes = ta_size_add(bytes, handle->file->handle_bytes + (size_t)TA_MAX_OF(handle->cached, 0));
        /* The latest two are about to be used again, and the plan counts them among its decoders. */
        if (++count > 2 &&
            (count > TA_MIN_OF(most, MOST_IDLE_HANDLES) || bytes > session->memory / IDLE_PARTS)) {
            handle->is_busy = true;
            return handle;
        }
    }
    return NULL;
}

static void give_back(ta_handle *handle)
{
    ta_plugin_session *session = handle->file->session;
    /* GDAL shares the files that a VRT names among the datasets of a thread, so such a handle keeps its own.
     */
    if (handle->file->traits & (TA_SELF_CONTAINED | TA_HAS_ARRAYS))
        return_guard(handle);
    pthread_mutex_lock(&session->lock);
    take_out(session, handle);
    put_first(session, handle);
    handle->is_busy = false;
    pthread_cond_broadcast(&session->returned);
    for (ta_handle *surplus; (surplus = claim_surplus(session));) {
        pthread_mutex_unlock(&session->lock);
        close_busy(surplus);
        pthread_mutex_lock(&session->lock);
    }
    pthread_mutex_unlock(&session->lock);
}

typedef struct {
    ta_handle *handle;
    ta_handle_fn *work;
    void *argument;
} job;

static ta_status do_job(void *object, ta_error *err)
{
    const job *j = object;
    const int64_t before = GDALGetCacheUsed64();
    const ta_status status = j->work(j->handle, j->argument, err);
    j->handle->cached += GDALGetCacheUsed64() - before;
    return status;
}

ta_status ta_with_handle(ta_plugin_file *file, ta_handle_fn *work, void *argument, ta_error *err)
{
    ta_plugin_session *session = file->session;
    pthread_mutex_lock(&session->lock);
    ta_handle *handle = claim(session, file, file->one_handle);
    if (!handle && (handle = ta_alloc(1, sizeof *handle, err))) {
        *handle = (ta_handle){.file = file, .is_busy = true};
        put_first(session, handle);
    }
    pthread_mutex_unlock(&session->lock);
    if (!handle)
        return TA_ERR_MEMORY;
    ta_status status = borrow_guard(handle, err);
    if (status == TA_OK)
        status = ta_guard_run(handle->guard, file, do_job, &(job){handle, work, argument}, err);
    /*
     * GDAL reports some faults only once. And the size of its cache is the host's to set, so only closing
     * frees the blocks that a VRT's sources leave there.
     */
    if (status != TA_OK || (!file->traits && handle->cached > MOST_LEFT_IN_CACHE))
        close_busy(handle);
    else
        give_back(handle);
    return status;
}

void ta_close_handles(ta_plugin_file *file)
{
    for (;;) {
        pthread_mutex_lock(&file->session->lock);
        ta_handle *handle = claim(file->session, file, true);
        pthread_mutex_unlock(&file->session->lock);
        if (!handle)
            return;
        close_busy(handle);
    }
}

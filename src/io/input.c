#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "flow/flow.h"

enum { MOST_DESCRIPTORS = 64 };

typedef struct disk_file disk_file;

typedef struct {
    const disk_file *file; /* NULL if closed */
    int fd, users;
    uint64_t last_use;
} descriptor;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    uint64_t clock;
    int capacity, borrowed;
    descriptor descriptors[MOST_DESCRIPTORS];
} descriptor_pool;

struct disk_file {
    ta_input input;
    descriptor_pool *pool;
    const char *path; /* absolute, since the program may change its directory */
    struct stat identity;
};

static const char pool_key;

static void close_descriptor(descriptor *slot)
{
    if (slot->file)
        close(slot->fd);
    *slot = (descriptor){0};
}

/* Returns whether any was open. */
static bool close_idle(descriptor_pool *pool)
{
    bool closed = false;
    for (int i = 0; i < pool->capacity; i++)
        if (pool->descriptors[i].file && pool->descriptors[i].users == 0) {
            close_descriptor(&pool->descriptors[i]);
            closed = true;
        }
    return closed;
}

static void destroy_pool(void *object)
{
    descriptor_pool *pool = object;
    close_idle(pool);
    pthread_cond_destroy(&pool->returned);
    pthread_mutex_destroy(&pool->lock);
}

static descriptor_pool *pool_of(ta_flow *flow)
{
    void **slot = ta_flow_slot(flow, &pool_key);
    if (!slot || *slot)
        return slot ? *slot : NULL;
    descriptor_pool *pool = ta_flow_alloc(flow, 1, sizeof *pool);
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->returned, NULL);
    struct rlimit limit;
    const rlim_t share = getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur / 4 : 1;
    pool->capacity = (int)TA_MAX_OF(1, TA_MIN_OF(share, MOST_DESCRIPTORS));
    return *slot = ta_flow_own(flow, pool, destroy_pool) ? pool : NULL;
}

void ta_inputs_rest(ta_flow *flow)
{
    void **slot = ta_flow_slot(flow, &pool_key);
    descriptor_pool *pool = slot ? *slot : NULL;
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    close_idle(pool);
    pthread_mutex_unlock(&pool->lock);
}

/* The file's own descriptor, or else the one that has been idle longest, or NULL. */
static descriptor *choose_descriptor(descriptor_pool *pool, const disk_file *file)
{
    descriptor *oldest = NULL;
    for (descriptor *slot = pool->descriptors; slot < pool->descriptors + pool->capacity; slot++) {
        if (slot->file == file)
            return slot;
        if (slot->users == 0 && (!oldest || slot->last_use < oldest->last_use))
            oldest = slot;
    }
    return oldest;
}

static ta_status borrow(const disk_file *file, descriptor **out, ta_error *err)
{
    descriptor_pool *pool = file->pool;
    descriptor *slot;
    while (!(slot = choose_descriptor(pool, file)) || slot->file != file) {
        if (!slot) {
            pthread_cond_wait(&pool->returned, &pool->lock);
            continue;
        }
        close_descriptor(slot);
        /* Without O_NONBLOCK, a pipe that had taken the file's place would hang the call. */
        const int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        const int code = errno;
        if (fd >= 0) {
            struct stat now;
            if (fstat(fd, &now) != 0 || !ta_same_file(&now, &file->identity)) {
                close(fd);
                return TA_FAIL(err, TA_ERR_IO, "the file has changed since its header was read");
            }
            *slot = (descriptor){.file = file, .fd = fd};
            continue;
        }
        /* The rest of the program may have left less than our share. */
        const bool crowded = code == EMFILE || code == ENFILE;
        if (crowded && close_idle(pool))
            continue;
        if (!crowded || pool->borrowed == 0) {
            ta_fail_errno(err, code, "cannot open it");
            return TA_ERR_IO;
        }
        pthread_cond_wait(&pool->returned, &pool->lock);
    }
    slot->users++;
    slot->last_use = ++pool->clock;
    pool->borrowed++;
    *out = slot;
    return TA_OK;
}

static ta_status read_disk(uint64_t offset, void *buffer, size_t count, void *object, ta_error *err)
{
    const disk_file *file = object;
    descriptor_pool *pool = file->pool;
    descriptor *slot;
    pthread_mutex_lock(&pool->lock);
    ta_status status = borrow(file, &slot, err);
    pthread_mutex_unlock(&pool->lock);
    if (status != TA_OK)
        return status;

    status = ta_read_descriptor(slot->fd, offset, buffer, count, err);

    pthread_mutex_lock(&pool->lock);
    slot->users--;
    pool->borrowed--;
    pthread_cond_broadcast(&pool->returned);
    pthread_mutex_unlock(&pool->lock);
    return status;
}

ta_status ta_identify_file(const char *path, struct stat *identity, ta_error *err)
{
    if (stat(path, identity) != 0)
        return ta_fail_errno(err, errno, "cannot open it");
    if (!S_ISREG(identity->st_mode))
        return TA_FAIL(err, TA_ERR_IO, "it is %s",
                       S_ISDIR(identity->st_mode) ? "a directory" : "not a regular file");
    return TA_OK;
}

bool ta_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

ta_status ta_input_from_path(ta_flow *flow, const char *path, const struct stat *identity, ta_input **out,
                             ta_error *err)
{
    char absolute[PATH_MAX];
    disk_file *file = ta_flow_alloc(flow, 1, sizeof *file);
    TA_KEPT(file, err);
    TA_KEPT(file->pool = pool_of(flow), err);
    TA_KEPT(file->input.name = ta_flow_copy_text(flow, path), err);
    TA_KEPT(file->path = ta_flow_copy_text(flow, realpath(path, absolute) ? absolute : path), err);
    file->identity = *identity;
    ta_flow_depend(flow, (ta_bytes){&identity->st_size, sizeof identity->st_size});
    file->input.medium = (ta_medium){.read = read_disk, .object = file, .size = (uint64_t)identity->st_size};
    *out = &file->input;
    return TA_OK;
}

typedef struct {
    ta_input input;
    ta_geotiff_input given;
} caller_file;

static ta_status read_caller(uint64_t offset, void *buffer, size_t count, void *object, ta_error *err)
{
    const ta_geotiff_input *given = object;
    if (given->bytes) {
        memcpy(buffer, (const unsigned char *)given->bytes + offset, count);
        return TA_OK;
    }
    ta_error_clear(err);
    return ta_callback_result(err, given->read(offset, buffer, count, given->user, err));
}

ta_status ta_input_from_caller(ta_flow *flow, const ta_geotiff_input *given, ta_input **out, ta_error *err)
{
    caller_file *file = ta_flow_alloc(flow, 1, sizeof *file);
    TA_KEPT(file, err);
    TA_TRY(TA_READ_SIZED(ta_geotiff_input, &file->given, given, err));
    if (!file->given.bytes == !file->given.read)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "ta_geotiff_input needs either `bytes` or `read`");
    const char *name = file->given.name ? file->given.name : "the unnamed GeoTIFF";
    TA_KEPT(file->input.name = ta_flow_copy_text(flow, name), err);
    file->input.medium = (ta_medium){.read = read_caller, .object = &file->given, .size = file->given.length};
    *out = &file->input;
    return TA_OK;
}

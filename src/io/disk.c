#include "io/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

typedef struct {
    ta_input input;
    ta_descriptor_pool *pool;
    char path[];
} disk_file;

static void close_descriptor(ta_descriptor *slot)
{
    if (slot->file)
        close(slot->fd);
    *slot = (ta_descriptor){0};
}

/* Returns whether any was open. */
static bool close_idle(ta_descriptor_pool *pool)
{
    bool closed = false;
    for (int i = 0; i < pool->capacity; i++)
        if (pool->descriptors[i].file && pool->descriptors[i].users == 0) {
            close_descriptor(&pool->descriptors[i]);
            closed = true;
        }
    return closed;
}

void ta_descriptor_pool_init(ta_descriptor_pool *zeroed)
{
    pthread_mutex_init(&zeroed->lock, NULL);
    pthread_cond_init(&zeroed->returned, NULL);
    struct rlimit limit;
    const rlim_t share = getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur / 4 : 1;
    zeroed->capacity = (int)TA_MAX_OF(1, TA_MIN_OF(share, TA_MOST_DESCRIPTORS));
}

void ta_descriptor_pool_rest(ta_descriptor_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    close_idle(pool);
    pthread_mutex_unlock(&pool->lock);
}

void ta_descriptor_pool_destroy(ta_descriptor_pool *pool)
{
    pthread_cond_destroy(&pool->returned);
    pthread_mutex_destroy(&pool->lock);
}

static ta_identity identity_of(const struct stat *file)
{
    return (ta_identity){(uint64_t)file->st_size,
                         {(uint64_t)file->st_mtim.tv_sec, (uint64_t)file->st_mtim.tv_nsec},
                         {file->st_dev, file->st_ino},
                         ta_file_stamp(file),
                         (uint64_t)file->st_ctim.tv_sec * 1000000000 + (uint64_t)file->st_ctim.tv_nsec};
}

/* The file's own descriptor, or else the one that has been idle longest, or NULL. */
static ta_descriptor *choose_descriptor(ta_descriptor_pool *pool, const disk_file *file)
{
    ta_descriptor *oldest = NULL;
    for (ta_descriptor *slot = pool->descriptors; slot < pool->descriptors + pool->capacity; slot++) {
        if (slot->file == &file->input)
            return slot;
        if (slot->users == 0 && (!oldest || slot->last_use < oldest->last_use))
            oldest = slot;
    }
    return oldest;
}

static ta_status borrow(const disk_file *file, ta_descriptor **out, ta_error *err)
{
    ta_descriptor_pool *pool = file->pool;
    ta_descriptor *slot;
    while (!(slot = choose_descriptor(pool, file)) || slot->file != &file->input) {
        if (!slot) {
            pthread_cond_wait(&pool->returned, &pool->lock);
            continue;
        }
        close_descriptor(slot);
        /* Without O_NONBLOCK, a pipe that had taken the file's place would hang the call. */
        const int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        const int code = errno;
        if (fd >= 0) {
            *slot = (ta_descriptor){.file = &file->input, .fd = fd};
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
    disk_file *file = object;
    ta_descriptor_pool *pool = file->pool;
    ta_descriptor *slot;
    pthread_mutex_lock(&pool->lock);
    ta_status status = borrow(file, &slot, err);
    pthread_mutex_unlock(&pool->lock);
    if (status != TA_OK)
        return status;

    status = ta_read_descriptor(slot->fd, offset, buffer, count, err);
    if (ta_check_stamp(slot->fd, file->input.identity.stamp, err) != TA_OK)
        status = TA_ERR_IO;
    atomic_store_explicit(&file->input.was_read, true, memory_order_relaxed);

    pthread_mutex_lock(&pool->lock);
    slot->users--;
    pool->borrowed--;
    pthread_cond_broadcast(&pool->returned);
    pthread_mutex_unlock(&pool->lock);
    return status;
}

/* Another file may come to have this one's address. */
static void release_descriptor(ta_input *input)
{
    ta_descriptor_pool *pool = ((disk_file *)input)->pool;
    pthread_mutex_lock(&pool->lock);
    for (int i = 0; i < pool->capacity; i++)
        if (pool->descriptors[i].file == input)
            close_descriptor(&pool->descriptors[i]);
    pthread_mutex_unlock(&pool->lock);
}

ta_status ta_identify_file(const char *path, ta_identity *out, ta_error *err)
{
    struct stat file;
    *out = (ta_identity){0};
    if (stat(path, &file) != 0)
        return ta_fail_errno(err, errno, "cannot open it");
    if (!S_ISREG(file.st_mode))
        return TA_FAIL(err, TA_ERR_IO, "it is %s",
                       S_ISDIR(file.st_mode) ? "a directory" : "not a regular file");
    *out = identity_of(&file);
    return TA_OK;
}

ta_status ta_input_from_path(ta_descriptor_pool *pool, const char *path, ta_identity identity, ta_input **out,
                             ta_error *err)
{
    char resolved[PATH_MAX];
    const char *absolute = realpath(path, resolved) ? resolved : path;
    const size_t path_size = strlen(absolute) + 1;
    disk_file *file = ta_input_alloc(sizeof *file + path_size, path, identity, read_disk, err);
    if (!file)
        return TA_ERR_MEMORY;
    file->input.release = release_descriptor;
    file->pool = pool;
    file->input.path = memcpy(file->path, absolute, path_size);
    *out = &file->input;
    return TA_OK;
}

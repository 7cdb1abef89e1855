/* A folder on disk as a store. */
#include "parts/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/watch.h"
#include "io/url.h"
#include "parts/layout.h"

static ta_status list(ta_part_store *store, ta_name_fn *each, void *user, ta_error *err)
{
    DIR *folder = opendir(store->folder);
    if (!folder)
        return errno == ENOENT ? TA_OK : ta_fail_errno(err, errno, "cannot list its folder of parts");
    ta_status status = TA_OK;
    while (status == TA_OK) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry) {
            status = errno ? ta_fail_errno(err, errno, "cannot list its folder of parts") : TA_OK;
            break;
        }
        status = each(entry->d_name, user, err);
    }
    closedir(folder);
    return status;
}

/* A run that is killed leaves these where files cannot be unnamed, or as it replaces one. */
static ta_status sweep_draft(const char *name, void *user, ta_error *err)
{
    (void)err;
    if (fnmatch(".tilealg-*-*-*.tmp", name, 0) == 0)
        unlinkat(((const ta_part_store *)user)->lock, name, 0);
    return TA_OK;
}

static void release(ta_part_store *store)
{
    close(store->lock);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool is_in_result(const char *path, const void *user)
{
    const ta_part_store *store = user;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char part[PATH_MAX];
    ta_format(part, sizeof part, "%s/%s", store->folder, name);
    return is_same_file(path, ta_is_part_name(name) ? part : store->vrt);
}

/* The lock is on the folder itself, so it leaves no file, and ends with the process. */
static ta_status claim(ta_part_store *store, ta_error *err)
{
    TA_TRY(ta_draft_check(store->vrt, false, err));
    const char *input = ta_find_watched(store->flow, is_in_result, store);
    if (input)
        return ta_fail_own_input(input, err);
    if (mkdir(store->folder, 0777) != 0 && errno != EEXIST)
        return ta_fail_errno(err, errno, "cannot make the folder %s", store->folder);
    if ((store->lock = open(store->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return ta_fail_errno(err, errno, "cannot use %s as the folder of its parts", store->folder);
    ta_status status = TA_OK;
    if (flock(store->lock, LOCK_EX | LOCK_NB) == 0)
        status = list(store, sweep_draft, store, err);
    else if (errno == EWOULDBLOCK)
        status = TA_FAIL(err, TA_ERR_IO, "another run is writing the parts in %s: wait until it ends",
                         store->folder);
    if (status != TA_OK)
        release(store);
    return status;
}

/* What is no regular file, such as a link that leads nowhere, reads as an empty one. */
static ta_status read_head(const char *path, size_t index, ta_head_fn *each, void *user, ta_error *err)
{
    char head[TA_HEAD_BYTES];
    struct stat file;
    if (lstat(path, &file) != 0 && errno == ENOENT)
        return TA_OK;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return each(index, (ta_bytes){"", 0}, 0, user, err);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t count = fd < 0 ? -1 : pread(fd, head, sizeof head, 0);
    const int code = errno;
    if (fd >= 0)
        close(fd);
    return count < 0 ? ta_fail_errno(err, code, "cannot read %s", path)
                     : each(index, (ta_bytes){head, (size_t)count}, (uint64_t)file.st_size, user, err);
}

static ta_status read_heads(ta_part_store *store, const char *const *paths, size_t count, ta_head_fn *each,
                            void *user, ta_error *err)
{
    for (size_t i = 0; i < count; i++)
        TA_TRY(ta_flow_cancelled(store->flow) ? ta_fail_cancelled(err)
                                              : read_head(paths[i], i, each, user, err));
    return TA_OK;
}

static ta_status open_draft(ta_part_store *store, const char *path, ta_draft *draft, ta_error *err)
{
    (void)store;
    return ta_draft_open(draft, path, TA_DRAFT_UNNAMED, false, err);
}

static ta_status publish(ta_part_store *store, const char *path, ta_draft *draft, ta_error *err)
{
    (void)store, (void)path;
    TA_TRY(ta_draft_sync(draft, err));
    return ta_draft_publish(draft, err);
}

static ta_status remove_file(ta_part_store *store, const char *path, ta_error *err)
{
    (void)store;
    return unlink(path) == 0 || errno == ENOENT ? TA_OK : ta_fail_errno(err, errno, "cannot remove it");
}

static const ta_store_ops disk_ops = {claim, release, list, read_heads, open_draft, publish, remove_file};

ta_status ta_fail_own_input(const char *input, ta_error *err)
{
    return TA_FAIL(err, TA_ERR_ARGUMENT,
                   "the input %s belongs to that result, whose parts would be replaced while they are read: "
                   "give the output another name",
                   ta_url_shown(input).text);
}

ta_part_store *ta_store_new(ta_flow *flow, const char *vrt)
{
    const size_t ending = strlen(".vrt"), length = vrt ? strlen(vrt) : 0;
    if (length <= ending || !ta_same_word(vrt + length - ending, ".vrt"))
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "parts need an output named NAME.vrt, not \"%s\"",
                            vrt ? ta_url_shown(vrt).text : "");
    const ta_url_parts url = ta_url_split(vrt);
    if (url.kind != TA_URL_NONE && (url.kind != TA_URL_S3 || url.user != url.host || !vrt[url.path]))
        return ta_flow_fail(flow, TA_ERR_ARGUMENT,
                            "parts go to a folder or to s3://BUCKET/NAME.vrt, not to %s",
                            ta_url_shown(vrt).text);
    char *folder = ta_flow_copy_text(flow, vrt);
    if (!folder)
        return NULL;
    folder[length - ending] = '\0';
    const char *name = strrchr(folder, '/') ? strrchr(folder, '/') + 1 : folder;
    if (!name[strspn(name, ".")])
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "%s has no name before .vrt, for the folder of its parts",
                            vrt);
    const ta_part_store store = {url.kind == TA_URL_S3 ? ta_bucket_ops() : &disk_ops, flow,
                                 ta_flow_copy_text(flow, vrt), .folder = folder};
    return store.vrt ? ta_flow_copy(flow, &store, 1, sizeof store) : NULL;
}

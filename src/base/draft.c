#include "base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"

enum { MOST_LINKS = 40, MOST_NAMES_TRIED = 10000, WRITEBACK_BYTES = 1 << 23 };

/* Paths */

/* With its final slash; 0 for the working directory. */
static int directory_length(const char *path)
{
    return strrchr(path, '/') ? (int)(strrchr(path, '/') - path) + 1 : 0;
}

static void directory_of(const char *path, char *directory)
{
    ta_format(directory, PATH_MAX, "%.*s.", directory_length(path), path);
}

/* Unlike realpath(), this follows a link to a file that doesn't exist yet. */
static ta_status follow_links(const char *path, char *target, ta_error *err)
{
    enum { ROOM_FOR_TEMPORARY = 64 };
    char link[PATH_MAX];
    ta_format(link, sizeof link, "%s", path);
    for (int hops = 0, kept = 0; hops < MOST_LINKS; hops++) {
        if ((size_t)kept + strlen(link) + ROOM_FOR_TEMPORARY > PATH_MAX)
            return ta_fail_errno(err, ENAMETOOLONG, "cannot create it");
        memcpy(target + kept, link, strlen(link) + 1);
        const ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0)
            return TA_OK;
        link[length] = '\0';
        kept = link[0] == '/' ? 0 : directory_length(target);
    }
    return ta_fail_errno(err, ELOOP, "cannot create it");
}

static ta_status refuse_existing(ta_error *err)
{
    return TA_FAIL(err, TA_ERR_IO, "it already exists");
}

ta_status ta_draft_check(const char *path, bool keep_existing, ta_error *err)
{
    char target[PATH_MAX] = "", directory[PATH_MAX];
    struct stat status;
    if (stat(path, &status) == 0) {
        if (!S_ISREG(status.st_mode))
            return TA_FAIL(err, TA_ERR_IO, "it is %s",
                           S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
        if (keep_existing)
            return refuse_existing(err);
    } else if (errno != ENOENT || !*path) {
        return ta_fail_errno(err, errno, "cannot create it");
    }
    TA_TRY(follow_links(path, target, err));
    directory_of(target, directory);
    if (faccessat(AT_FDCWD, directory, W_OK | X_OK, AT_EACCESS) != 0)
        return ta_fail_errno(err, errno, "cannot create a file in its directory");
    return TA_OK;
}

/* Writing */

static ta_status read_back(uint64_t offset, void *buffer, size_t count, void *object, ta_error *err)
{
    return ta_read_descriptor(((const ta_draft *)object)->fd, offset, buffer, count, err);
}

static ta_status write_at(uint64_t offset, const void *buffer, size_t count, void *object, ta_error *err)
{
    ta_draft *draft = object;
    for (size_t done = 0; done < count;) {
        const ssize_t put =
            pwrite(draft->fd, (const char *)buffer + done, count - done, (off_t)(offset + done));
        if (put == 0 || (put < 0 && errno != EINTR))
            return ta_fail_errno(err, put ? errno : ENOSPC, "writing failed");
        done += put < 0 ? 0 : (size_t)put;
    }
    /* The disk works while we compute, and leaves little for the final sync, which reports any failure. */
    const uint64_t complete = (offset + count) / WRITEBACK_BYTES * WRITEBACK_BYTES;
    if (draft->durable && complete > draft->flushed) {
        (void)sync_file_range(draft->fd, (off_t)draft->flushed, (off_t)(complete - draft->flushed),
                              SYNC_FILE_RANGE_WRITE);
        draft->flushed = complete;
    }
    return TA_OK;
}

ta_status ta_draft_append(ta_draft *draft, const void *bytes, size_t count, ta_error *err)
{
    return ta_medium_write(&draft->medium, draft->medium.size, bytes, count, err);
}

static ta_short_text path_of_descriptor(int fd)
{
    ta_short_text path;
    ta_format(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

static int link_unnamed(const ta_draft *draft, const char *name)
{
    return linkat(AT_FDCWD, path_of_descriptor(draft->fd).text, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

/* Takes a hidden name beside the target: for the unnamed file if there is one, or else for a new file. */
static ta_status take_hidden_name(ta_draft *draft, ta_error *err)
{
    int code = EEXIST;
    for (int i = 0; i < MOST_NAMES_TRIED && code == EEXIST; i++) {
        ta_format(draft->temporary, PATH_MAX, "%.*s.tilealg-%ld-%08x-%d.tmp", directory_length(draft->target),
                  draft->target, (long)gettid(), (unsigned)ta_hash_text(0, draft->target), i);
        if (draft->fd >= 0
                ? link_unnamed(draft, draft->temporary) == 0
                : (draft->fd = open(draft->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >= 0)
            return TA_OK;
        code = errno;
    }
    draft->temporary[0] = '\0';
    return ta_fail_errno(err, code, "cannot create a file in its directory");
}

static void drop_hidden_name(ta_draft *draft)
{
    if (draft->temporary[0])
        unlink(draft->temporary);
    draft->temporary[0] = '\0';
}

ta_status ta_draft_open(ta_draft *draft, const char *path, ta_draft_kind kind, bool keep_existing,
                        ta_error *err)
{
    char directory[PATH_MAX];
    *draft = (ta_draft){.fd = -1, .durable = kind != TA_DRAFT_SCRATCH, .keep_existing = keep_existing};
    if (draft->durable)
        TA_TRY(ta_draft_check(path, keep_existing, err));
    TA_TRY(follow_links(path, draft->target, err));
    directory_of(draft->target, directory);
    if (kind == TA_DRAFT_UNNAMED || kind == TA_DRAFT_SCRATCH)
        draft->fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (draft->fd >= 0 && access(path_of_descriptor(draft->fd).text, F_OK) != 0) {
        close(draft->fd); /* without /proc it could never be named */
        draft->fd = -1;
    }
    if (draft->fd < 0)
        TA_TRY(take_hidden_name(draft, err));
    if (kind == TA_DRAFT_SCRATCH)
        drop_hidden_name(draft);
    if (kind == TA_DRAFT_BY_NAME) {
        close(draft->fd);
        draft->fd = -1;
        unlink(draft->temporary);
    }
    draft->medium = (ta_medium){.read = read_back, .write = write_at, .object = draft};
    return TA_OK;
}

void ta_draft_close(ta_draft *draft)
{
    if (!draft->medium.write)
        return;
    if (draft->fd >= 0)
        close(draft->fd);
    drop_hidden_name(draft);
    draft->medium.write = NULL;
}

/* Publishing */

ta_status ta_draft_sync(ta_draft *draft, ta_error *err)
{
    if (draft->fd < 0 && (draft->fd = open(draft->temporary, O_RDONLY | O_CLOEXEC)) < 0)
        return ta_fail_errno(err, errno, "writing failed");
    struct stat earlier;
    if (stat(draft->target, &earlier) == 0)
        (void)fchmod(draft->fd, earlier.st_mode & 0777); /* some file systems have no modes */
    while (fsync(draft->fd) != 0 && errno != EINVAL)
        if (errno != EINTR)
            return ta_fail_errno(err, errno, "writing failed");
    return TA_OK;
}

/* Returns 0 or an errno, which is EEXIST if the name is taken. */
static int name_if_free(ta_draft *draft)
{
    if (!draft->temporary[0])
        return link_unnamed(draft, draft->target) == 0 ? 0 : errno;
    if (renameat2(AT_FDCWD, draft->temporary, AT_FDCWD, draft->target, RENAME_NOREPLACE) != 0) {
        if (errno == EEXIST || link(draft->temporary, draft->target) == 0)
            return errno == EEXIST ? EEXIST : 0;
        /* A file system with neither call leaves a moment for a race. */
        if (errno == EEXIST || access(draft->target, F_OK) == 0)
            return EEXIST;
        if (rename(draft->temporary, draft->target) != 0)
            return errno;
    }
    draft->temporary[0] = '\0';
    return 0;
}

static void sync_directory(const char *path)
{
    char directory[PATH_MAX];
    directory_of(path, directory);
    const int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        (void)fsync(fd); /* either name leads to a whole file, so a failure loses nothing that was there */
        close(fd);
    }
}

ta_status ta_draft_publish(ta_draft *draft, ta_error *err)
{
    const int code = name_if_free(draft);
    if (code != 0 && code != EEXIST)
        return ta_fail_errno(err, code, "cannot give the file its name");
    if (code == EEXIST) {
        if (draft->keep_existing)
            return refuse_existing(err);
        TA_TRY(ta_draft_check(draft->target, false, err));
        if (!draft->temporary[0])
            TA_TRY(take_hidden_name(draft, err));
        if (rename(draft->temporary, draft->target) != 0)
            return ta_fail_errno(err, errno, "cannot replace it");
        draft->temporary[0] = '\0';
    }
    drop_hidden_name(draft);
    sync_directory(draft->target);
    return TA_OK;
}

ta_status ta_draft_commit(ta_draft *draft, ta_error *err)
{
    ta_status status = ta_draft_sync(draft, err);
    if (status == TA_OK)
        status = ta_draft_publish(draft, err);
    ta_draft_close(draft);
    return status;
}

/* Files that wait to be published together */

/* Moves a file to a hidden name of the draft's. */
static ta_status move_in(ta_draft *draft, const char *from, bool stay, ta_error *err)
{
    TA_TRY(take_hidden_name(draft, err));
    close(draft->fd);
    draft->fd = -1;
    if (stay && unlink(draft->temporary) == 0 && link(from, draft->temporary) == 0)
        return TA_OK;
    return rename(from, draft->temporary) == 0 ? TA_OK : ta_fail_errno(err, errno, "cannot move it");
}

ta_status ta_draft_adopt(ta_draft *draft, const char *path, const char *temporary, int fd, bool keep_existing,
                         ta_error *err)
{
    *draft = (ta_draft){{.write = write_at, .object = draft}, .fd = -1, .keep_existing = keep_existing};
    TA_TRY(ta_draft_check(path, keep_existing, err));
    TA_TRY(follow_links(path, draft->target, err));
    if (temporary)
        return move_in(draft, temporary, false, err);
    draft->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return draft->fd >= 0 ? TA_OK : ta_fail_errno(err, errno, "cannot keep it open");
}

ta_status ta_draft_rest(ta_draft *draft, ta_error *err)
{
    if (!draft->temporary[0])
        TA_TRY(take_hidden_name(draft, err));
    close(draft->fd);
    draft->fd = -1;
    return TA_OK;
}

ta_status ta_draft_set_aside(ta_draft *draft, const char *path, bool stay, ta_error *err)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return TA_OK;
    *draft = (ta_draft){{.write = write_at, .object = draft}, .fd = -1};
    ta_format(draft->target, PATH_MAX, "%s", path);
    const ta_status moved = move_in(draft, path, stay, err);
    if (moved != TA_OK)
        ta_draft_close(draft);
    return moved;
}

void ta_draft_put_back(ta_draft *draft)
{
    /* If both names lead to one file, rename() leaves both, and closing drops the hidden one. */
    if (rename(draft->temporary, draft->target) != 0)
        draft->temporary[0] = '\0';
    ta_draft_close(draft);
}

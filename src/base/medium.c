#include "base/medium.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"

ta_status ta_medium_read(const ta_medium *medium, uint64_t offset, void *buffer, size_t count, ta_error *err)
{
    if (offset > medium->size || count > medium->size - offset)
        return TA_FAIL(err, TA_ERR_FORMAT, "the file is truncated: it has only %" PRIu64 " bytes",
                       medium->size);
    return count ? medium->read(offset, buffer, count, medium->object, err) : TA_OK;
}

ta_status ta_medium_write(ta_medium *medium, uint64_t offset, const void *buffer, size_t count, ta_error *err)
{
    TA_TRY(medium->write(offset, buffer, count, medium->object, err));
    medium->size = TA_MAX_OF(medium->size, offset + count);
    return TA_OK;
}

ta_status ta_read_descriptor(int fd, uint64_t offset, void *buffer, size_t count, ta_error *err)
{
    for (size_t done = 0; done < count;) {
        const ssize_t got = pread(fd, (char *)buffer + done, count - done, (off_t)(offset + done));
        if (got == 0)
            return TA_FAIL(err, TA_ERR_IO, "the file was truncated while it was being read");
        if (got < 0 && errno != EINTR)
            return ta_fail_errno(err, errno, "reading failed");
        done += got < 0 ? 0 : (size_t)got;
    }
    return TA_OK;
}

uint64_t ta_file_stamp(const struct stat *file)
{
    const uint64_t facts[] = {file->st_dev,
                              file->st_ino,
                              (uint64_t)file->st_size,
                              (uint64_t)file->st_mtim.tv_sec,
                              (uint64_t)file->st_mtim.tv_nsec,
                              (uint64_t)file->st_ctim.tv_sec,
                              (uint64_t)file->st_ctim.tv_nsec};
    return ta_hash(0, facts, sizeof facts);
}

static ta_status fail_changed(ta_error *err)
{
    return TA_FAIL(err, TA_ERR_IO, "the file has changed since it was opened");
}

ta_status ta_check_stamp(int fd, uint64_t stamp, ta_error *err)
{
    struct stat now;
    return fstat(fd, &now) == 0 && ta_file_stamp(&now) == stamp ? TA_OK : fail_changed(err);
}

ta_status ta_check_path_stamp(const char *path, uint64_t stamp, ta_error *err)
{
    struct stat now;
    return stat(path, &now) == 0 && ta_file_stamp(&now) == stamp ? TA_OK : fail_changed(err);
}

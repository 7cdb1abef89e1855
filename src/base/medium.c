#include "base/medium.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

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

#include "radio/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

static ta_status refuse(const ta_output *output, int code, ta_error *err)
{
    return ta_fail_errno(err, code, "cannot write %s", output->path);
}

ta_status ta_output_begin(ta_output *output, const char *path, bool keep_existing, ta_error *err)
{
    enum { ROOM_FOR_DRAFT = 32 };
    *output = (ta_output){.path = path, .keep_existing = keep_existing};
    struct stat status;
    if (stat(path, &status) == 0 && (keep_existing || !S_ISREG(status.st_mode)))
        return keep_existing ? refuse(output, EEXIST, err)
                             : TA_FAIL(err, TA_ERR_IO, "cannot write %s: it is not a regular file", path);
    if (!realpath(path, output->target))
        ta_format(output->target, PATH_MAX, "%s%s", path[0] == '/' ? "" : "./", path);
    if (strlen(output->target) + ROOM_FOR_DRAFT > PATH_MAX)
        return refuse(output, ENAMETOOLONG, err);
    char folder[PATH_MAX];
    const int length = (int)(strrchr(output->target, '/') - output->target);
    ta_format(folder, PATH_MAX, "%.*s/.tilealg-XXXXXX", length, output->target);
    if (!mkdtemp(folder))
        return refuse(output, errno, err);
    ta_format(output->draft, PATH_MAX, "%s/draft", folder);
    return TA_OK;
}

static int publish(const ta_output *output)
{
    if (output->keep_existing) {
        if (link(output->draft, output->target) == 0)
            return 0;
        /* Some file systems have no links. */
        if (errno == EEXIST || access(output->target, F_OK) == 0)
            return EEXIST;
    }
    return rename(output->draft, output->target) == 0 ? 0 : errno;
}

ta_status ta_output_commit(ta_output *output, ta_error *err)
{
    const int fd = open(output->draft, O_RDONLY | O_CLOEXEC);
    const int code = fd < 0 || (fsync(fd) != 0 && errno != EINVAL) ? errno : publish(output);
    if (fd >= 0)
        close(fd);
    ta_output_discard(output);
    return code ? refuse(output, code, err) : TA_OK;
}

void ta_output_discard(ta_output *output)
{
    char *slash = strrchr(output->draft, '/');
    if (!slash)
        return;
    unlink(output->draft);
    *slash = '\0';
    rmdir(output->draft);
    output->draft[0] = '\0';
}

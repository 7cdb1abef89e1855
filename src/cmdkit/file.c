#include "cmdkit/file.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/draft.h"
#include "cmdkit/options.h"

enum { OUTPUT, OVERWRITE };
static const kit_option options[] = {
    [OUTPUT] = {"output", "FILE", "The file to write. It appears only when it is complete.", .letter = 'o',
                .elsewhere = "outfile"},
    [OVERWRITE] = {"overwrite", NULL, "Replace the file if it exists, even if it is an input.",
                   .elsewhere = "force"},
    {0},
};
const kit_group kit_file_options = {"Output", options};

kit_file kit_output_file(const kit_job *job)
{
    return (kit_file){kit_value(job, &options[OUTPUT]), kit_given(job, &options[OVERWRITE])};
}

static bool accept_writing(kit_job *job, kit_file file, ta_status status, const ta_error *err)
{
    return status == TA_OK || kit_fail(job, "cannot write %s: %s", file.path, err->message);
}

bool kit_check_file(kit_job *job, kit_file file, const char *extension)
{
    if (!file.path)
        return kit_wrong_usage(job, kit_format(job, "the output is missing: add -o OUT%s", extension));
    if (strcmp(file.path, "-") == 0)
        return kit_wrong(job, "the output must be a file, not standard output");
    if (strstr(file.path, "://") && access(file.path, F_OK) != 0)
        return kit_wrong(
            job, "the output must be a local file, not a URL; only a raster's --parts can go to s3://");
    if (ta_flow_is_worker(job->flow))
        return kit_ok(job);
    ta_error err;
    if (!accept_writing(job, file, ta_draft_check(file.path, false, &err), &err))
        return false;
    if (!file.overwrite && access(file.path, F_OK) == 0)
        return kit_fail(job, "%s exists, and is kept: add --overwrite to replace it", file.path);
    const char *ending = strrchr(file.path, '.');
    if (kit_ok(job) && ending && !strchr(ending, '/') &&
        strncasecmp(ending, extension, strlen(extension)) != 0)
        kit_notice(job, "%s will be a %s file, whatever its name", file.path, extension);
    return kit_ok(job);
}

static ta_status fill_draft(ta_draft *draft, kit_write_fn *fill, const void *user, ta_error *err)
{
    const int fd = dup(draft->fd); /* closing the stream must leave the draft open */
    FILE *stream = fd >= 0 ? fdopen(fd, "wb") : NULL;
    if (!stream) {
        const ta_status status = ta_fail_errno(err, errno, "writing failed");
        if (fd >= 0)
            close(fd);
        return status;
    }
    errno = 0;
    const bool filled = fill(stream, user) && !ferror(stream);
    const int code = errno ? errno : EIO;
    if (fclose(stream) != 0 || !filled)
        return ta_fail_errno(err, filled ? errno : code, "writing failed");
    return TA_OK;
}

bool kit_write_file(kit_job *job, kit_file file, kit_write_fn *fill, const void *user)
{
    if (ta_flow_is_worker(job->flow))
        return true;
    ta_draft draft;
    ta_error err;
    const bool written =
        accept_writing(job, file, ta_draft_open(&draft, file.path, TA_DRAFT_UNNAMED, !file.overwrite, &err),
                       &err) &&
        accept_writing(job, file, fill_draft(&draft, fill, user, &err), &err) && kit_go_on(job) &&
        kit_accept(job, ta_flow_add_output(job->flow, TA_DRAFT_AS_OUTPUT(&draft, file.path), &err), &err);
    ta_draft_close(&draft);
    return written;
}

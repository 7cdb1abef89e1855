#include "cmdkit/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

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

static bool fail_to_write(kit_job *job, kit_file file, int code)
{
    if (code == EEXIST && !file.overwrite)
        return kit_fail(job, "%s exists, and is kept: add --overwrite to replace it", file.path);
    return kit_fail(job, "cannot write %s: %s", file.path, strerror(code));
}

/* Where a symbolic link leads, so that the link stays one. */
static const char *target_of(kit_job *job, const char *path)
{
    const char *target = realpath(path, kit_alloc(job, PATH_MAX, 1));
    return target ? target : path;
}

static const char *folder_of(kit_job *job, const char *path)
{
    return dirname(kit_format(job, "%s", path));
}

bool kit_check_file(kit_job *job, kit_file file, const char *extension)
{
    if (!file.path)
        return kit_wrong_usage(job, kit_format(job, "the output is missing: add -o OUT%s", extension));
    if (strcmp(file.path, "-") == 0)
        return kit_wrong(job, "the output must be a file, not standard output");
    if (ta_flow_is_worker(job->flow))
        return kit_ok(job);
    struct stat status;
    if (stat(file.path, &status) == 0) {
        if (!S_ISREG(status.st_mode))
            return kit_fail(job, "cannot write %s: it is not a regular file", file.path);
        if (!file.overwrite)
            return fail_to_write(job, file, EEXIST);
    } else if (errno != ENOENT) {
        return fail_to_write(job, file, errno);
    }
    if (access(folder_of(job, target_of(job, file.path)), W_OK | X_OK) != 0)
        return fail_to_write(job, file, errno);
    const char *ending = strrchr(file.path, '.');
    if (kit_ok(job) && ending && !strchr(ending, '/') &&
        strncasecmp(ending, extension, strlen(extension)) != 0)
        kit_notice(job, "%s will be a %s file, whatever its name", file.path, extension);
    return kit_ok(job);
}

/* Closes the stream, and returns 0 or the cause of a failure. */
static int fill_and_close(FILE *stream, kit_write_fn *fill, const void *user)
{
    errno = 0;
    const bool written = fill(stream, user) && fflush(stream) == 0 && fsync(fileno(stream)) == 0;
    const int code = written ? 0 : errno ? errno : EIO;
    return fclose(stream) != 0 && written ? errno : code;
}

static int publish(const char *draft, const char *target, bool overwrite)
{
    if (!overwrite) {
        if (renameat2(AT_FDCWD, draft, AT_FDCWD, target, RENAME_NOREPLACE) == 0)
            return 0;
        /* Some file systems, such as NFS, lack that flag. */
        if (errno == EEXIST || access(target, F_OK) == 0)
            return EEXIST;
    }
    return rename(draft, target) == 0 ? 0 : errno;
}

bool kit_write_file(kit_job *job, kit_file file, kit_write_fn *fill, const void *user)
{
    if (ta_flow_is_worker(job->flow))
        return true;
    const char *target = target_of(job, file.path), *draft;
    FILE *stream;
    int attempt = 0;
    do {
        draft =
            kit_format(job, "%s/.%s-%d-%d", folder_of(job, target), job->program->name, getpid(), attempt++);
        stream = fopen(draft, "wbx");
    } while (!stream && errno == EEXIST);
    if (!stream)
        return fail_to_write(job, file, errno);
    int code = fill_and_close(stream, fill, user);
    if (code == 0)
        code = kit_go_on(job) ? publish(draft, target, file.overwrite) : ECANCELED;
    if (code == 0)
        return true;
    unlink(draft);
    return fail_to_write(job, file, code);
}

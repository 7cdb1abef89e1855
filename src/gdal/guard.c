#include "gdal/guard.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
#ifdef __linux__
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#endif

#include <cpl_conv.h>
#include <cpl_http.h>
#include <gdal.h>

#include "base/memory.h"
#include "base/text.h"
#include "gdal/streams.h"

typedef struct {
    ta_guarded_fn *work; /* NULL ends the guard, or its caller's wait */
    void *argument;
    ta_error *err;
    ta_status status;
} call;

struct ta_guard {
    pthread_t thread;
    pid_t process;
    sem_t guards_turn, callers_turn;
    call inside, outside;
    ta_plugin_file *file;
    ta_error spoiled, reported; /* the first of each, if its status is set */
};

static _Thread_local ta_guard *current;

/* A guard's settings */

static const char *const settings[][2] = {
    {"GDAL_NUM_THREADS", "1"}, /* the flow has the threads */
    {"VRT_NUM_THREADS", "1"},
    {"VRT_SHARED_SOURCE", "NO"},
    {"GDAL_VRT_ENABLE_PYTHON", "NO"},
    {"GRIB_NORMALIZE_UNITS", "NO"},
    {"GRIB_CACHEMAX", "0"}, /* only the last message */
    {"GDAL_ERROR_ON_LIBJPEG_WARNING", "YES"},
    {"GTIFF_IGNORE_READ_ERRORS", "NO"},
    {"CPL_VSIL_GZIP_WRITE_PROPERTIES", "NO"},
    /* These stop GDAL's own requests before they start, and where the system has no filter. */
    {"CPL_VSIL_CURL_ALLOWED_FILENAME", "none"},
    {"GDAL_HTTP_PROXY", "none://none"},
    {"GDAL_HTTPS_PROXY", "none://none"},
    {"GDAL_HTTP_MAX_RETRY", "0"},
    {"GDAL_ENABLE_WMS_CACHE", "NO"},
};

static void CPL_STDCALL keep_failure(CPLErr level, CPLErrorNum number, const char *message)
{
    if (level >= CE_Failure && current && current->reported.status == TA_OK)
        ta_fail(&current->reported, number == CPLE_OutOfMemory ? TA_ERR_MEMORY : TA_ERR_FORMAT, "%s",
                message);
}

static CPLHTTPResult *refuse_request(const char *url, CSLConstList options, GDALProgressFunc progress,
                                     void *progress_user, CPLHTTPFetchWriteFunc write, void *write_user,
                                     void *user)
{
    (void)url, (void)options, (void)progress, (void)progress_user, (void)write, (void)write_user, (void)user;
    CPLHTTPResult *result = CPLCalloc(1, sizeof *result);
    result->nStatus = 1;
    result->pszErrBuf = CPLStrdup("GDAL may not use the network");
    return result;
}

/* HDF5 prints its own failures, even those that netCDF expects. It is among GDAL's libraries, if anywhere. */
static void silence_hdf5(void)
{
    Dl_info self;
    void *module = dladdr(settings, &self) ? dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    int (*set_printer)(int64_t stack, void *printer, void *user) =
        module ? dlsym(module, "H5Eset_auto2") : NULL;
    if (set_printer)
        set_printer(0, NULL, NULL);
    if (module)
        dlclose(module);
}

/* For this thread, and those that it starts. */
static void deny_sockets_and_programs(void)
{
#if defined __linux__ && defined SYS_socket
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_execve, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_execveat, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
    };
    const struct sock_fprog filter = {TA_COUNT_OF(steps), steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter);
#endif
}

/* A host that has chosen its drivers keeps its choice. */
static void start_gdal(void)
{
    if (GDALGetDriverCount() == 0)
        GDALAllRegister();
    ta_install_streams();
}

/* Taking turns */

static void await(sem_t *turn)
{
    while (sem_wait(turn) != 0 && errno == EINTR)
        continue;
}

static void *serve(void *object)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    ta_guard *guard = current = object;
    const locale_t locale = ta_enter_c_locale();
    deny_sockets_and_programs();
    CPLPushErrorHandler(keep_failure);
    pthread_once(&once, start_gdal);
    for (size_t i = 0; i < TA_COUNT_OF(settings); i++)
        CPLSetThreadLocalConfigOption(settings[i][0], settings[i][1]);
    CPLHTTPPushFetchCallback(refuse_request, NULL);
    silence_hdf5();
    for (await(&guard->guards_turn); guard->inside.work; await(&guard->guards_turn)) {
        guard->spoiled.status = guard->reported.status = TA_OK;
        guard->inside.status = guard->inside.work(guard->inside.argument, guard->inside.err);
        guard->outside.work = NULL;
        sem_post(&guard->callers_turn);
    }
    CPLHTTPPopFetchCallback();
    CPLPopErrorHandler();
    ta_leave_c_locale(locale);
    return NULL;
}

ta_status ta_guard_new(ta_guard **out, ta_error *err)
{
    ta_guard *guard = *out = ta_alloc_zeroed(1, sizeof *guard, err);
    if (!guard)
        return TA_ERR_MEMORY;
    guard->process = getpid();
    sem_init(&guard->guards_turn, 0, 0);
    sem_init(&guard->callers_turn, 0, 0);
    /* A host's signal handlers must not run under the filter. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int code = pthread_create(&guard->thread, NULL, serve, guard);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code == 0)
        return TA_OK;
    free(guard);
    *out = NULL;
    return ta_fail_errno(err, code, "cannot start a thread for GDAL");
}

void ta_guard_free(ta_guard *guard)
{
    if (guard && guard->process == getpid()) {
        guard->inside.work = NULL;
        sem_post(&guard->guards_turn);
        pthread_join(guard->thread, NULL);
    }
    free(guard);
}

ta_status ta_guard_run(ta_guard *guard, ta_plugin_file *file, ta_guarded_fn *work, void *argument,
                       ta_error *err)
{
    if (guard->process != getpid())
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "GDAL's files don't outlast fork(): open it in a new flow");
    guard->file = file;
    guard->inside = (call){work, argument, .err = err};
    for (;;) {
        sem_post(&guard->guards_turn);
        await(&guard->callers_turn);
        if (!guard->outside.work)
            break;
        guard->outside.status = guard->outside.work(guard->outside.argument, guard->outside.err);
    }
    if (guard->spoiled.status == TA_OK)
        return guard->inside.status;
    *err = guard->spoiled;
    return err->status;
}

ta_plugin_file *ta_guarded_file(void)
{
    return current ? current->file : NULL;
}

ta_status ta_call_outside(ta_guarded_fn *work, void *argument, ta_error *err)
{
    if (!current)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "GDAL reads it from a thread of its own");
    current->outside = (call){work, argument, .err = err};
    sem_post(&current->callers_turn);
    await(&current->guards_turn);
    return current->outside.status;
}

void ta_spoil_work(const ta_error *err)
{
    if (current && current->spoiled.status == TA_OK)
        current->spoiled = *err;
}

bool ta_gdal_has_failed(void)
{
    return current->reported.status != TA_OK;
}

void ta_forget_gdal_failures(void)
{
    current->reported.status = TA_OK;
}

ta_status ta_gdal_failure(ta_error *err)
{
    if (!ta_gdal_has_failed())
        return TA_FAIL(err, TA_ERR_FORMAT, "it is truncated or damaged");
    char *text = current->reported.message;
    ta_hide_stream_folders(text);
    for (char *end = strchr(text, '\n'); end; end = strchr(end, '\n'))
        *end = end[1] ? ' ' : '\0';
    ta_fail(err, current->reported.status, "GDAL says: %s", text);
    return err->status == TA_ERR_MEMORY ? TA_ERR_MEMORY : TA_ERR_FORMAT;
}

#include "open/loader.h"

#include <dirent.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "io/disk.h"
#include "open/members.h"
#include "raster/inputs.h"
#include "raster/network.h"

#define PLUGIN_NAME "tilealg-gdal.so"
#define PLUGIN_VARIABLE "TILEALG_PLUGIN"

/* Finding it. Only absolute paths count, so the current folder never does. */

static bool is_in(const char *folder, const char *below, char path[PATH_MAX])
{
    ta_format(path, PATH_MAX, "%s/%s/" PLUGIN_NAME, folder, below);
    return folder[0] == '/' && access(path, F_OK) == 0;
}

/* Of the library, program or module that this code is in. dladdr() may give a relative name, or a link. */
static void find_own_folder(char folder[PATH_MAX])
{
    const uintptr_t here = (uintptr_t)find_own_folder;
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[PATH_MAX + 128];
    *folder = '\0';
    while (maps && !*folder && fgets(line, sizeof line, maps)) {
        char *end, *start = strchr(line, '/');
        if (start && strtoumax(line, &end, 16) <= here && *end == '-' && here < strtoumax(end + 1, NULL, 16))
            ta_format(folder, PATH_MAX, "%.*s", (int)(strrchr(line, '/') - start), start);
    }
    if (maps)
        fclose(maps);
}

/* A program that links the static library has the library's folder among these. */
static bool is_on_library_path(char path[PATH_MAX])
{
    bool found = false;
#ifdef __GLIBC__
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size;
    Dl_serinfo *list =
        program && dlinfo(program, RTLD_DI_SERINFOSIZE, &size) == 0 ? malloc(size.dls_size) : NULL;
    if (list && dlinfo(program, RTLD_DI_SERINFOSIZE, list) == 0 &&
        dlinfo(program, RTLD_DI_SERINFO, list) == 0)
        for (const Dl_serpath *at = list->dls_serpath; !found && at < list->dls_serpath + list->dls_cnt; at++)
            found = is_in(at->dls_name, "tilealg", path);
    free(list);
    if (program)
        dlclose(program);
#endif
    return found;
}

static ta_status find_plugin(char path[PATH_MAX], ta_error *err)
{
    const char *named = secure_getenv(PLUGIN_VARIABLE);
    if (named && *named) {
        ta_format(path, PATH_MAX, "%s", named);
        return *named == '/'
                   ? TA_OK
                   : TA_FAIL(err, TA_ERR_ARGUMENT, "and " PLUGIN_VARIABLE " is not an absolute path");
    }
    char own[PATH_MAX];
    find_own_folder(own);
    if (is_in(own, ".", path) || is_in(own, "tilealg", path) || is_in(own, "../" TA_PLUGIN_FOLDER, path) ||
        is_on_library_path(path) || is_in(TA_INSTALLED_LIBRARIES, "tilealg", path))
        return TA_OK;
    return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                   "and " PLUGIN_NAME
                   " is not installed: install GDAL (libgdal-dev) and build libtilealg again, "
                   "or set " PLUGIN_VARIABLE " to its path");
}

/* Loading it */

typedef struct {
    pthread_mutex_t lock;
    ta_loaded_plugin plugin;
} shared_plugin;

static void init_shared(void *object)
{
    pthread_mutex_init(&((shared_plugin *)object)->lock, NULL);
}

static void destroy_shared(void *object)
{
    shared_plugin *shared = object;
    if (shared->plugin.session)
        shared->plugin.calls->free_session(shared->plugin.session);
    pthread_mutex_destroy(&shared->lock);
}

static const ta_shared_kind plugin_kind = {sizeof(shared_plugin), init_shared, destroy_shared};

static ta_status load(const ta_flow *flow, ta_loaded_plugin *out, ta_error *err)
{
    char path[PATH_MAX];
    TA_TRY(find_plugin(path, err));
    /* GDAL keeps pointers into it, so it stays for the life of the process. */
    void *module = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!module) {
        const char *reason = dlerror();
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "which cannot be loaded (%s): install %s", reason,
                       strstr(reason, "libgdal") ? "GDAL (" TA_GDAL_PACKAGE ")" : "it");
    }
    out->calls = dlsym(module, TA_PLUGIN_SYMBOL);
    dlclose(module);
    if (!out->calls || out->calls->version != TA_PLUGIN_VERSION)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                       "and %s is not that of libtilealg " TA_VERSION ": install both anew", path);
    return out->calls->new_session(ta_flow_memory(flow), ta_flow_threads(flow), &out->session, err);
}

ta_status ta_load_plugin(const ta_flow *flow, ta_loaded_plugin *out, ta_error *err)
{
    ta_error why;
    if (!ta_flow_allows_plugin(flow))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                       "that takes the GDAL plug-in: set `plugin` in ta_flow_options");
    shared_plugin *shared = ta_flow_shared(flow, &plugin_kind, err);
    TA_KEPT(shared, err);
    pthread_mutex_lock(&shared->lock);
    const ta_status status = shared->plugin.session ? TA_OK : load(flow, &shared->plugin, &why);
    *out = shared->plugin;
    pthread_mutex_unlock(&shared->lock);
    return status == TA_OK ? TA_OK : TA_FAIL(err, status, "that takes the GDAL plug-in, %s", why.message);
}

/* What it opens */

typedef struct ta_named_file {
    struct ta_named_file *next;
    ta_input *input;
} named_file;

static ta_status allow_url(void *user, const char *url, ta_error *err)
{
    ta_network network;
    ((ta_plugin_input *)user)->names_more = true;
    return ta_flow_network(((ta_plugin_input *)user)->flow, url, &network, err);
}

static ta_status open_url(void *user, const char *url, ta_medium *out, ta_error *err)
{
    ta_network network;
    ta_input *input;
    ((ta_plugin_input *)user)->names_more = true;
    TA_TRY(ta_flow_network(((ta_plugin_input *)user)->flow, url, &network, err));
    TA_TRY(ta_remote_open(network.net, url, network.cancel, &input, err));
    *out = input->medium;
    return TA_OK;
}

static void close_url(ta_medium *opened)
{
    ta_input_free(opened->object);
}

static ta_status note_file(void *user, const char *path, ta_error *err)
{
    ta_plugin_input *input = user;
    if (ta_is_folder(path) || strncmp(path, "/vsi", strlen("/vsi")) == 0) {
        input->names_more = true;
        return TA_OK;
    }
    named_file *named = ta_flow_alloc(input->flow, 1, sizeof *named);
    TA_KEPT(named, err);
    TA_TRY(ta_open_path(input->flow, path, &named->input, err));
    named->next = input->named;
    input->named = named;
    return TA_OK;
}

/* Its last part is kept, since a link's name tells its format and its sidecars. */
static const char *absolute_path(ta_flow *flow, const char *path)
{
    char folder[PATH_MAX], whole[2 * PATH_MAX];
    if (!path || path[0] == '/' || !getcwd(folder, sizeof folder))
        return ta_flow_copy_text(flow, path);
    ta_format(whole, sizeof whole, "%s/%s", folder, path);
    return ta_flow_copy_text(flow, whole);
}

ta_status ta_plugin_input_new(ta_flow *flow, ta_input *input, const char *path, ta_plugin_input **out,
                              ta_error *err)
{
    ta_plugin_input *made = *out = ta_flow_alloc(flow, 1, sizeof *made);
    TA_KEPT(made, err);
    if (ta_input_is_member(input))
        TA_TRY(ta_path_for_gdal(flow, input, &path, err));
    *made =
        (ta_plugin_input){{input->name, absolute_path(flow, path), input->medium, ta_input_is_remote(input),
                           made, allow_url, open_url, close_url, .note_file = note_file},
                          flow,
                          .input = input};
    TA_KEPT(!path || made->source.path, err);
    return TA_OK;
}

ta_status ta_plugin_input_was_read(const ta_plugin_input *input, ta_error *err)
{
    for (const named_file *named = input->named; named; named = named->next)
        atomic_store_explicit(&named->input->was_read, true, memory_order_relaxed);
    ta_input *own = input->input;
    atomic_store_explicit(&own->was_read, true, memory_order_relaxed);
    return own->path ? ta_check_path_stamp(own->path, own->identity.stamp, err) : TA_OK;
}

/* Adds up the digests of the files at or under `path`, since they come in any order. */
static bool add_files(const char *path, int depth, uint64_t *sum)
{
    enum { DEEPEST = 16 };
    ta_input file = {0};
    if (ta_identify_file(path, &file.identity, &(ta_error){0}) == TA_OK) {
        *sum += ta_hash_text(ta_input_digest(&file), strrchr(path, '/'));
        return true;
    }
    DIR *folder = depth < DEEPEST ? opendir(path) : NULL;
    bool is_known = folder != NULL;
    for (const struct dirent *entry; is_known && (entry = readdir(folder));) {
        char inner[PATH_MAX];
        ta_format(inner, sizeof inner, "%s/%s", path, entry->d_name);
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            is_known = add_files(inner, depth + 1, sum);
    }
    if (folder)
        closedir(folder);
    return is_known;
}

uint64_t ta_plugin_input_digest(ta_plugin_input *input)
{
    if (input->names_more || input->digest)
        return input->names_more ? 0 : input->digest;
    const char *path = input->source.path;
    uint64_t digest = ta_input_digest(input->input);
    if (!digest && !(path && path[0] == '/' && ta_is_folder(path) && add_files(path, 0, &digest)))
        return 0;
    for (const named_file *named = input->named; named; named = named->next)
        digest = ta_hash_word(digest, ta_input_digest(named->input));
    input->digest = digest | 1;
    return digest | 1;
}

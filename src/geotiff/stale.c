/* The sidecars that go when a file is written: those of the file that it replaces, and no other's. */
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/outputs.h"
#include "geotiff/labels.h"
#include "geotiff/limits.h"
#include "geotiff/writer.h"

/* These have the file's whole name in theirs, so any reader would apply them to the new one. */
static ta_status remove_named_sidecars(ta_flow *flow, const char *path, ta_error *err)
{
    static const char *const suffixes[] = {".aux.xml", ".msk",     ".MSK",         ".ovr",
                                           ".OVR",     ".msk.ovr", ".ovr.aux.xml", ".msk.aux.xml",
                                           ".vat.dbf", ".vat.cpg"};
    char name[PATH_MAX + sizeof ".ovr.aux.xml"];
    for (size_t i = 0; i < TA_COUNT_OF(suffixes); i++) {
        ta_format(name, sizeof name, "%s%s", path, suffixes[i]);
        if (access(name, F_OK) == 0)
            TA_TRY(ta_flow_add_removal(flow, name, err));
    }
    return TA_OK;
}

static ta_status read_file(uint64_t offset, void *buffer, size_t count, void *fd, ta_error *err)
{
    return ta_read_descriptor(*(int *)fd, offset, buffer, count, err);
}

typedef struct {
    bool exists, has_transform, has_crs; /* the last two in its own tags */
} old_file;

static bool has_tag(ta_tiff *tiff, uint32_t tag, TIFFDataType type)
{
    ta_tag found;
    ta_error ignored;
    return ta_tiff_get(tiff, tag, type, &found, &ignored) == TA_OK && found.count > 0;
}

static old_file inspect(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    old_file old = {.exists = fd >= 0};
    struct stat status;
    ta_medium medium = {.read = read_file, .object = &fd};
    medium.size = fd >= 0 && fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0;
    ta_tiff *tiff = NULL;
    ta_error ignored;
    if (medium.size > 0 && ta_tiff_open(&medium, "rmcO", TA_MAX_TAG_BYTES, &tiff, &ignored) == TA_OK) {
        old.has_transform =
            has_tag(tiff, TA_TAG_TIEPOINTS, TIFF_DOUBLE) || has_tag(tiff, TA_TAG_MATRIX, TIFF_DOUBLE);
        old.has_crs = has_tag(tiff, TA_TAG_KEYS, TIFF_SHORT);
    }
    ta_tiff_close(tiff);
    if (fd >= 0)
        close(fd);
    return old;
}

/* Whether a file with this extension could own a sidecar with that one. */
static bool could_own(const char *extension, const char *sidecar)
{
    static const char *const no_data[] = {"wld", "prj", "tfw", "tifw", "tiffw", "aux", "rrd",
                                          "qml", "xml", "txt", "json", "log",   "md"};
    for (size_t i = 0; i < TA_COUNT_OF(no_data); i++)
        if (strcasecmp(extension, no_data[i]) == 0)
            return false;
    const size_t length = strlen(extension);
    if (length < 2 || strchr(extension, '.') || strcasecmp(extension, sidecar) == 0)
        return false;
    const char abridged[] = {extension[0], extension[length - 1], 'w', '\0'};
    return strcasecmp(sidecar, "wld") == 0 || strcasecmp(sidecar, "prj") == 0 ||
           strcasecmp(sidecar, abridged) == 0 ||
           (strlen(sidecar) == length + 1 && strncasecmp(sidecar, extension, length) == 0);
}

/* Whether another file has the same stem, and a claim to the sidecar. In doubt it has. */
static bool is_shared(const char *path, const char *sidecar)
{
    const int folder_length = strrchr(path, '/') ? (int)(strrchr(path, '/') - path) + 1 : 0;
    const char *own = path + folder_length, *stem = sidecar + folder_length, *ending = strrchr(stem, '.') + 1;
    char folder[PATH_MAX];
    ta_format(folder, sizeof folder, "%.*s.", folder_length, path);
    DIR *listing = opendir(folder);
    if (!listing)
        return true;
    bool shared = false;
    for (const struct dirent *entry; !shared && (entry = readdir(listing));)
        shared = strncmp(entry->d_name, stem, (size_t)(ending - stem)) == 0 &&
                 strcmp(entry->d_name, own) != 0 && could_own(entry->d_name + (ending - stem), ending);
    closedir(listing);
    return shared;
}

/* One that has only the file's stem in its name. */
static ta_status settle(const ta_layer *layer, const char *path, const char *sidecar, ta_error *err)
{
    if (strcmp(sidecar, path) == 0 || access(sidecar, F_OK) != 0)
        return TA_OK;
    const char *ending = strrchr(sidecar, '.') + 1;
    const bool is_crs = strcasecmp(ending, "prj") == 0;
    const old_file old = inspect(path);
    /* A .tfw says what kind of file it is for. A .wld or .prj was the old file's only if that needed it. */
    const bool describes_old = is_crs ? !old.has_crs : strcasecmp(ending, "wld") != 0 || !old.has_transform;
    if (old.exists && describes_old && !is_shared(path, sidecar))
        return ta_flow_add_removal(layer->flow, sidecar, err);
    if (is_crs ? !layer->grid.crs : !ta_grid_has_transform(&layer->grid))
        ta_flow_warn(layer->flow,
                     "%s has no %s, so readers may take that of %s: if that is wrong, give the output "
                     "another name",
                     path, is_crs ? "CRS" : "position", sidecar);
    return TA_OK;
}

ta_status ta_remove_stale_sidecars(const ta_layer *layer, const char *path, ta_error *err)
{
    TA_TRY(remove_named_sidecars(layer->flow, path, err));
    char name[PATH_MAX + sizeof ".prj"];
    for (int i = 0; i < TA_WORLD_FILE_NAMES; i++)
        if (ta_world_file_name(path, i, name))
            TA_TRY(settle(layer, path, name, err));
    if (ta_find_rpc_file(layer->flow, path, name))
        ta_flow_warn(layer->flow,
                     "readers will take the RPCs in %s for those of %s: if that is wrong, move that file",
                     name, path);
    const char *dot = strrchr(path, '.');
    const int stem = (int)(dot && !strchr(dot, '/') ? (size_t)(dot - path) : strlen(path));
    for (int upper = 0; upper < 2; upper++) {
        ta_format(name, sizeof name, "%.*s.%s", stem, path, upper ? "PRJ" : "prj");
        TA_TRY(settle(layer, path, name, err));
    }
    return TA_OK;
}

#include "gdal/companions.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cpl_string.h>

#include "base/text.h"
#include "gdal/guard.h"

typedef struct {
    const ta_plugin_source *source;
    const char *path;
} noting;

static ta_status tell_library(void *argument, ta_error *err)
{
    const noting *n = argument;
    return n->source->note_file(n->source->user, n->path, err);
}

ta_status ta_note_file(const ta_plugin_file *file, const char *path, ta_error *err)
{
    return ta_call_outside(tell_library, &(noting){&file->source, path}, err);
}

static ta_status note_if_readable(const ta_plugin_file *file, const char *path, ta_error *err)
{
    struct stat status;
    const bool is_readable =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 && access(path, R_OK) == 0;
    return is_readable ? ta_note_file(file, path, err) : TA_OK;
}

/* Viewers write statistics there at any time, and what bears on cells is in the raster's description. */
static bool is_aux_xml(const char *path)
{
    const size_t length = strlen(path), ending = strlen(".aux.xml");
    return length >= ending && EQUAL(path + length - ending, ".aux.xml");
}

ta_status ta_note_companions(const ta_plugin_file *file, GDALDatasetH dataset, const char *path,
                             ta_error *err)
{
    char **names = GDALGetFileList(dataset);
    ta_forget_gdal_failures();
    ta_status status = TA_OK;
    for (char **name = names; status == TA_OK && name && *name; name++)
        if (!is_aux_xml(*name) && !(path && strcmp(*name, path) == 0))
            status = note_if_readable(file, *name, err);
    CSLDestroy(names);
    return status;
}

ta_status ta_note_tiff_companions(const ta_plugin_file *file, const char *path, ta_error *err)
{
    static const char *const endings[] = {".msk", ".ovr"};
    char name[PATH_MAX + sizeof ".msk"];
    for (size_t i = 0; i < TA_COUNT_OF(endings); i++) {
        ta_format(name, sizeof name, "%s%s", path, endings[i]);
        TA_TRY(note_if_readable(file, name, err));
    }
    return TA_OK;
}

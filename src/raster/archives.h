/* The archives that a flow has listed, each once, and the files in them. */
#ifndef TA_RASTER_ARCHIVES_H
#define TA_RASTER_ARCHIVES_H

#include "flow/flow.h"
#include "io/member.h"

/* A file or folder in an archive, which need not be there. It goes by the archive's name, a slash and
 * `inside`. */
typedef struct {
    const ta_archive *archive; /* NULL if the path is not in one */
    char inside[PATH_MAX];
} ta_archive_place;

/* Lists the archive that `path` is, or is in, if any. Messages name it. The flow or one round it owns it. */
ta_status ta_find_archive(ta_flow *flow, const char *path, ta_archive_place *out, ta_error *err);

/* The flow owns the input. Messages don't repeat `name`. */
ta_status ta_open_member(ta_flow *flow, const ta_archive_place *place, const char *name, ta_input **out,
                         ta_error *err);

/* The path by which a member is opened, which holds no secret. NULL after failing the flow. */
const char *ta_path_of_member(ta_flow *flow, const ta_archive *archive, const char *inside);

/* On disk, or in an archive that the flow has listed. `flow` may be NULL. */
bool ta_file_exists(const ta_flow *flow, const char *path);

#endif

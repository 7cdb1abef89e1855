#include "raster/archives.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "io/disk.h"
#include "io/url.h"
#include "raster/inputs.h"
#include "raster/network.h"

static const char table_key;

typedef struct listed_archive {
    const struct listed_archive *next;
    ta_archive archive;
} listed_archive;

/* The latest of that name. A URL's name lacks its query, so members' paths need not repeat a secret. */
static const ta_archive *find_listed(const ta_flow *flow, const char *name)
{
    for (; flow; flow = ta_flow_outer(flow))
        for (const listed_archive *listed = ta_flow_peek_slot(flow, &table_key); listed;
             listed = listed->next)
            if (strcmp(listed->archive.input->name, name) == 0)
                return &listed->archive;
    return NULL;
}

static void release_archive(void *archive)
{
    ta_archive_release(archive);
}

static ta_status list_archive(ta_flow *flow, const ta_input *input, const ta_archive **out, ta_error *err)
{
    void **slot = ta_flow_slot(flow, &table_key);
    listed_archive *listed = slot ? ta_flow_alloc(flow, 1, sizeof *listed) : NULL;
    TA_KEPT(listed && ta_flow_own(flow, &listed->archive, release_archive), err);
    TA_TRY(ta_archive_list(input, &listed->archive, err));
    listed->next = *slot;
    *slot = listed;
    *out = &listed->archive;
    return TA_OK;
}

static ta_status find_local(ta_flow *flow, const char *path, const ta_archive **out, ta_error *err)
{
    ta_identity identity;
    TA_TRY(ta_identify_file(path, &identity, err));
    if ((*out = find_listed(flow, path)) && ta_same_identity(&(*out)->input->identity, &identity))
        return TA_OK;
    ta_input *input;
    TA_TRY(ta_open_disk_file(flow, path, &input, err));
    return list_archive(flow, input, out, err);
}

static ta_status find_remote(ta_flow *flow, const ta_member_path *split, const ta_archive **out,
                             ta_error *err)
{
    if ((*out = find_listed(flow, split->archive)))
        return TA_OK;
    ta_input *input;
    ta_status status = ta_open_url(flow, split->archive, &input, err);
    if (status != TA_OK)
        status = TA_FAIL(err, status, "cannot read %s", err->message);
    else if (!(*out = find_listed(flow, input->name)) || (*out)->input != input)
        status = ta_add_context(err, list_archive(flow, input, out, err), "cannot read %s", input->name);
    if (status != TA_OK)
        *out = NULL;
    /* A server may have a folder of that name. An archive that is there and at fault is still an error. */
    return !split->is_certain && status == TA_ERR_IO ? TA_OK : status;
}

ta_status ta_find_archive(ta_flow *flow, const char *path, ta_archive_place *out, ta_error *err)
{
    ta_member_path split;
    out->archive = NULL;
    if (!ta_split_member_path(path, &split))
        return TA_OK;
    ta_format(out->inside, sizeof out->inside, "%s", split.member);
    if (ta_is_url(split.archive))
        return find_remote(flow, &split, &out->archive, err);
    return ta_add_context(err, find_local(flow, split.archive, &out->archive, err), "cannot read %s",
                          split.archive);
}

/* Members */

typedef struct {
    _Atomic int64_t bytes;
    atomic_bool is_set;
} inflating_memory;

static const ta_shared_kind memory_kind = {.size = sizeof(inflating_memory)};

static void free_input(void *input)
{
    ta_input_free(input);
}

ta_status ta_open_member(ta_flow *flow, const ta_archive_place *place, const char *name, ta_input **out,
                         ta_error *err)
{
    enum { SHARE = 16 }; /* of the memory limit */
    const ta_member *member = ta_archive_find(place->archive, place->inside);
    if (!member)
        return TA_FAIL(err, TA_ERR_IO, "%s has no such file", place->archive->input->name);
    inflating_memory *memory = ta_flow_shared(flow, &memory_kind, err);
    TA_KEPT(memory, err);
    if (!atomic_exchange(&memory->is_set, true))
        memory->bytes += (int64_t)(ta_flow_memory(ta_flow_outermost(flow)) / SHARE);
    TA_TRY(ta_input_from_member(place->archive, member, name, &memory->bytes, out, err));
    TA_KEPT(ta_flow_own(flow, *out, free_input), err);
    return TA_OK;
}

const char *ta_path_of_member(ta_flow *flow, const ta_archive *archive, const char *inside)
{
    const char *name = archive->input->name;
    const size_t size = strlen(name) + strlen(inside) + sizeof "/vsizip/{}/";
    char *path = ta_flow_alloc(flow, size, 1);
    if (path && ta_is_archive_name(name))
        ta_format(path, size, "%s/%s", name, inside);
    else if (path)
        ta_format(path, size, "/vsi%s/{%s}/%s", archive->is_zip ? "zip" : "tar", name, inside);
    return path;
}

bool ta_file_exists(const ta_flow *flow, const char *path)
{
    ta_member_path split;
    const ta_archive *archive = ta_split_member_path(path, &split) ? find_listed(flow, split.archive) : NULL;
    return archive && *split.member ? ta_archive_find(archive, split.member) != NULL
                                    : access(path, F_OK) == 0;
}

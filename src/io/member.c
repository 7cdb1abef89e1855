#include "io/member.h"

#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/text.h"
#include "io/inflater.h"
#include "io/url.h"

/* Inputs */

enum { SMALL_MEMBER = 1 << 20 }; /* a reader may take all its cells with its header */

typedef struct {
    ta_input input;
    const ta_archive *archive;
    const ta_member *member;
    ta_inflater *inflater; /* or NULL */
    bool is_put_off;
    atomic_bool is_trusted;
    pthread_mutex_t verifying;
} member_file;

static ta_status verify_once(member_file *file, ta_error *err)
{
    pthread_mutex_lock(&file->verifying);
    const ta_status status = file->is_trusted ? TA_OK : ta_archive_verify(file->archive, file->member, err);
    file->is_trusted = status == TA_OK;
    pthread_mutex_unlock(&file->verifying);
    return status;
}

static ta_status read_member(uint64_t offset, void *buffer, size_t count, void *object, ta_error *err)
{
    member_file *file = object;
    if (!file->is_trusted && !file->is_put_off)
        TA_TRY(verify_once(file, err));
    return file->inflater ? ta_inflater_read(file->inflater, offset, buffer, count, err)
                          : ta_medium_read(&file->archive->input->medium, file->member->offset + offset,
                                           buffer, count, err);
}

static void release_member(ta_input *input)
{
    member_file *file = (member_file *)input;
    ta_inflater_free(file->inflater);
    pthread_mutex_destroy(&file->verifying);
}

ta_status ta_input_from_member(const ta_archive *archive, const ta_member *member, const char *name,
                               _Atomic int64_t *allowance, ta_input **out, ta_error *err)
{
    if (member->fault)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "%s, so unpack it first", member->fault);
    ta_identity identity = archive->input->identity;
    identity.size = member->size;
    identity.place[1] = ta_hash_word(identity.place[1], member->offset);
    member_file *file = ta_input_alloc(sizeof *file, name, identity, read_member, err);
    if (!file)
        return TA_ERR_MEMORY;
    file->archive = archive;
    file->member = member;
    /* A tar has no checksums, and a remote file would have to be fetched whole. */
    file->is_trusted = !archive->is_zip || ta_is_url(archive->input->name);
    pthread_mutex_init(&file->verifying, NULL);
    file->input.release = release_member;
    if (member->is_deflated && !(file->inflater = ta_inflater_new(&archive->input->medium, member->offset,
                                                                  member->size, allowance, err))) {
        ta_input_free(&file->input);
        return TA_ERR_MEMORY;
    }
    *out = &file->input;
    return TA_OK;
}

bool ta_input_is_member(const ta_input *input)
{
    return input->medium.read == read_member;
}

void ta_put_off_verifying(ta_input *input, bool on)
{
    if (ta_input_is_member(input))
        ((member_file *)input)->is_put_off = on && input->medium.size > SMALL_MEMBER;
}

/* Names */

bool ta_is_archive_name(const char *name)
{
    /* The compressed ones are here to be refused with advice. */
    static const char *const endings[] = {".zip",     ".tar",    ".tar.gz", ".tgz",
                                          ".tar.bz2", ".tar.xz", ".tar.zst"};
    const size_t length = strlen(name);
    for (size_t i = 0; i < TA_COUNT_OF(endings); i++)
        if (length > strlen(endings[i]) && ta_same_word(name + length - strlen(endings[i]), endings[i]))
            return true;
    return false;
}

static bool is_regular_file(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

static void set_member(ta_member_path *out, const char *start, const char *end)
{
    char *to = out->member;
    for (; start < end; start++)
        if (*start != '/' || (to > out->member && to[-1] != '/'))
            *to++ = *start;
    to -= to > out->member && to[-1] == '/';
    *to = '\0';
}

bool ta_split_member_path(const char *text, ta_member_path *out)
{
    enum { PREFIX = sizeof "/vsizip/" - 1 };
    if (strlen(text) >= PATH_MAX)
        return false;
    const bool is_spelled = strncmp(text, "/vsizip/", PREFIX) == 0 || strncmp(text, "/vsitar/", PREFIX) == 0;
    if (is_spelled)
        text += PREFIX - (strncmp(text + PREFIX, "vsi", 3) == 0 && ta_is_url(text + PREFIX - 1));
    const char *brace = is_spelled && *text == '{' ? strchr(text, '}') : NULL;
    out->is_certain = is_spelled || !ta_is_url(text);
    if (brace) {
        ta_format(out->archive, PATH_MAX, "%.*s", (int)(brace - text - 1), text + 1);
        set_member(out, brace + 1, brace + strlen(brace));
        return ta_is_url(out->archive) || is_regular_file(out->archive);
    }
    const ta_url_parts parts = ta_url_split(text);
    const bool is_url = ta_is_url(text);
    const char *end = text + (is_url ? parts.query : strlen(text));
    for (const char *at = text + (is_url ? parts.path : 0) + 1; at <= end; at++) {
        if (at < end && *at != '/')
            continue;
        memcpy(out->archive, text, (size_t)(at - text));
        out->archive[at - text] = '\0';
        if (ta_is_archive_name(out->archive) && (is_url || is_regular_file(out->archive))) {
            memcpy(out->archive + (at - text), end, strlen(end) + 1);
            set_member(out, at, end);
            out->is_certain |= !*out->member;
            return true;
        }
    }
    return false;
}

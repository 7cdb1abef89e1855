#include "io/archive.h"

#include <string.h>

#include "base/text.h"
#include "io/unpacker.h"

/* Listing */

enum { TAR_BLOCK = 512, MOST_TAR_PADDING = 1 << 20, DEFLATE_BEST_RATIO = 1032 };

static ta_status recognise(const ta_medium *bytes, bool *is_zip, ta_error *err)
{
    static const char *const compressed[] = {"\37\213", "BZh", "\3757zXZ", "\50\265\57\375"};
    static const char *const tools[] = {"gunzip", "bunzip2", "unxz", "unzstd"};
    char start[8] = "";
    if (bytes->size == 0)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is empty; its download may have failed");
    TA_TRY(ta_medium_read(bytes, 0, start, (size_t)TA_MIN_OF(bytes->size, sizeof start), err));
    for (size_t i = 0; i < TA_COUNT_OF(compressed); i++)
        if (memcmp(start, compressed[i], strlen(compressed[i])) == 0)
            return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                           "it is compressed as a whole, so its files cannot be read in place. Run %s on it, "
                           "and give the .tar",
                           tools[i]);
    if (*start == '<' || *start == '{')
        return TA_FAIL(err, TA_ERR_FORMAT, "it is not an archive but text; its download may have failed");
    *is_zip = memcmp(start, "PK\3\4", 4) == 0 || memcmp(start, "PK\5\6", 4) == 0;
    return TA_OK;
}

/* As are the copies that macOS makes of each file's attributes. */
static bool is_hidden(const char *name)
{
    const char *slash = strrchr(name, '/');
    return (slash ? slash[1] : name[0]) == '.' || strncmp(name, "__MACOSX/", strlen("__MACOSX/")) == 0;
}

static ta_status add_member(ta_archive *archive, size_t *capacity, size_t *name_bytes, ta_member member,
                            ta_error *err)
{
    const uint64_t room = archive->input->medium.size - TA_MIN_OF(member.offset, archive->input->medium.size);
    while (*member.name == '/' || strncmp(member.name, "./", 2) == 0)
        member.name++;
    const size_t length = strlen(member.name);
    if (length > TA_LONGEST_MEMBER_NAME || (*name_bytes += length) > TA_MOST_MEMBER_NAME_BYTES)
        return TA_FAIL(err, TA_ERR_LIMIT, "its files' names pass the limit of %d bytes each, or %s in all",
                       TA_LONGEST_MEMBER_NAME, ta_bytes_text(TA_MOST_MEMBER_NAME_BYTES).text);
    char *name = ta_arena_alloc(&archive->names, length + 1, 1, err);
    if (!name)
        return TA_ERR_MEMORY;
    /* Names go into messages. Some Windows programs write backslashes. */
    for (size_t i = 0; i < length; i++) {
        const char letter = member.name[i];
        name[i] = (char)(letter == '\\'                                    ? '/'
                         : (unsigned char)letter < ' ' || letter == '\177' ? '?'
                                                                           : letter);
    }
    member.name = name;
    if (!member.fault && member.size / (member.is_deflated ? DEFLATE_BEST_RATIO : 1) > room)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is cut short or damaged: it cannot hold the %s of %s",
                       ta_bytes_text((size_t)member.size).text, name);
    if (member.is_deflated && member.size > TA_LARGEST_INFLATED)
        member.fault = "it inflates to more than the limit of 64 GiB";
    if (!*name || is_hidden(name))
        return TA_OK;
    TA_TRY(ta_reserve(&archive->members, capacity, archive->count + 1, sizeof member, err));
    archive->members[archive->count++] = member;
    return TA_OK;
}

/* A tar has no directory or checksums of data: only its end shows that all of it is there. */
static ta_status check_end_of_tar(const ta_medium *bytes, uint64_t end, ta_error *err)
{
    if (end > bytes->size || bytes->size - end < TAR_BLOCK)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is cut short: it lacks the mark that ends a tar archive");
    const size_t size = (size_t)TA_MIN_OF(bytes->size - end, MOST_TAR_PADDING);
    char *padding = ta_alloc(size, 1, err);
    ta_status status = padding ? ta_medium_read(bytes, end, padding, size, err) : TA_ERR_MEMORY;
    if (status == TA_OK &&
        (size == MOST_TAR_PADDING || *padding || memcmp(padding, padding + 1, size - 1) != 0))
        status = TA_FAIL(err, TA_ERR_FORMAT,
                         "it is damaged, or not all downloaded: its files end %s before it does",
                         ta_bytes_text((size_t)(bytes->size - end)).text);
    free(padding);
    return status;
}

static ta_status read_members(ta_unpacker *unpacker, ta_archive *archive, ta_error *err)
{
    size_t capacity = 0, name_bytes = 0;
    for (int position = 0; position <= TA_MOST_MEMBERS; position++) {
        ta_member member;
        bool is_end;
        TA_TRY(ta_unpacker_next(unpacker, &member, &is_end, err));
        if (is_end)
            return archive->is_zip ? TA_OK : check_end_of_tar(&archive->input->medium, member.offset, err);
        member.position = position;
        if (member.name)
            TA_TRY(add_member(archive, &capacity, &name_bytes, member, err));
    }
    return TA_FAIL(err, TA_ERR_LIMIT, "it has more than the limit of %d files", TA_MOST_MEMBERS);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const ta_member *)a)->name, ((const ta_member *)b)->name);
}

/* Of two with one name the later holds, as when it is unpacked. */
static void sort_members(ta_archive *archive)
{
    ta_member *members = archive->members;
    size_t kept = 0;
    if (members)
        qsort(members, archive->count, sizeof *members, compare_names);
    for (size_t i = 0; members && i < archive->count; i++)
        if (kept == 0 || compare_names(&members[kept - 1], &members[i]) != 0)
            members[kept++] = members[i];
        else if (members[i].position > members[kept - 1].position)
            members[kept - 1] = members[i];
    archive->count = kept;
}

ta_status ta_archive_list(const ta_input *input, ta_archive *out, ta_error *err)
{
    *out = (ta_archive){.input = input};
    TA_TRY(recognise(&input->medium, &out->is_zip, err));
    ta_unpacker *unpacker = NULL;
    ta_status status = ta_unpacker_new(&input->medium, out->is_zip, &unpacker, err);
    if (status == TA_OK)
        status = read_members(unpacker, out, err);
    ta_unpacker_free(unpacker);
    sort_members(out);
    return status;
}

void ta_archive_release(ta_archive *archive)
{
    free(archive->members);
    ta_arena_free(&archive->names);
}

/* Members */

const ta_member *ta_archive_find(const ta_archive *archive, const char *name)
{
    const ta_member wanted = {.name = name};
    return archive->count ? bsearch(&wanted, archive->members, archive->count, sizeof wanted, compare_names)
                          : NULL;
}

ta_status ta_archive_verify(const ta_archive *archive, const ta_member *member, ta_error *err)
{
    ta_unpacker *unpacker = NULL;
    ta_status status = ta_unpacker_new(&archive->input->medium, archive->is_zip, &unpacker, err);
    ta_member passed;
    bool is_end = false;
    for (int i = 0; i <= member->position && status == TA_OK && !is_end; i++)
        status = ta_unpacker_next(unpacker, &passed, &is_end, err);
    if (status == TA_OK)
        status = ta_unpacker_check(unpacker, member->size, err);
    ta_unpacker_free(unpacker);
    return status;
}

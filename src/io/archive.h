/*
 * Zip and tar archives, read in place. libarchive parses them. It is loaded at the first archive, since it
 * and its own libraries would slow the start of every other job. Messages don't name the archive.
 */
#ifndef TA_IO_ARCHIVE_H
#define TA_IO_ARCHIVE_H

#include "base/memory.h"
#include "io/input.h"

enum { TA_MOST_MEMBERS = 200000, TA_LONGEST_MEMBER_NAME = 1024, TA_MOST_MEMBER_NAME_BYTES = 32 << 20 };
#define TA_LARGEST_INFLATED (UINT64_C(64) << 30)

typedef struct {
    const char *name;  /* with slashes, and none at its start */
    const char *fault; /* why it cannot be read in place, or NULL */
    uint64_t offset;   /* of its stored bytes */
    uint64_t size;     /* once inflated */
    int position;      /* among all the entries */
    bool is_deflated;
} ta_member;

/* It never changes. Folders, links and hidden files are left out. */
typedef struct {
    const ta_input *input;
    bool is_zip;
    ta_member *members; /* by name, each once */
    size_t count;
    ta_arena names;
} ta_archive;

/* Reads every entry's header. `input` must outlast it. Release `*out` whatever happens. */
ta_status ta_archive_list(const ta_input *input, ta_archive *out, ta_error *err);
void ta_archive_release(ta_archive *archive);

/* NULL if there is none. */
const ta_member *ta_archive_find(const ta_archive *archive, const char *name);

/* Reads all of a zip's member, and fails unless it has its size and checksum. Any thread may call it. */
ta_status ta_archive_verify(const ta_archive *archive, const ta_member *member, ta_error *err);

#endif

#include "io/unpacker.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <string.h>

#include "base/library.h"

#define LIBRARY "libarchive.so.13" /* the name of every release since 3.1 */

/* clang-format off */
#define CALLS(X) \
    X(read_new) X(read_free) X(read_support_format_tar) X(read_support_format_zip_seekable) \
    X(read_set_seek_callback) X(read_open2) X(read_next_header) X(read_header_position) X(read_data_block) \
    X(filter_bytes) X(format_name) X(error_string) X(entry_pathname) X(entry_filetype) X(entry_hardlink) \
    X(entry_size) X(entry_is_encrypted) X(entry_sparse_count)
/* clang-format on */

/* Headers are far apart, and each read of a remote archive is a request. */
enum { HEADER_BYTES = 16 << 10, DATA_BYTES = 128 << 10 };

struct ta_unpacker {
#define DECLARE(name) __typeof__(archive_##name) *(name);
    CALLS(DECLARE)
    struct archive *archive;
    locale_t names; /* in UTF-8, whatever the host's; or 0 */
    bool is_zip;
    const ta_medium *bytes;
    uint64_t position;
    size_t step;
    ta_error failure; /* of a read */
    char buffer[DATA_BYTES];
};

static ta_status load(ta_unpacker *u, ta_error *err)
{
#define NAME(name) "archive_" #name,
#define POINTER(name) &u->name,
    const char *const names[] = {CALLS(NAME) NULL};
    void *const pointers[] = {CALLS(POINTER)};
    return ta_load_library(LIBRARY, names, pointers, "archives take libarchive",
                           "install libarchive13, or unpack it", err);
}

/* Its callbacks */

static la_ssize_t read_bytes(struct archive *archive, void *user, const void **out)
{
    (void)archive;
    ta_unpacker *u = user;
    const size_t count = (size_t)TA_MIN_OF(u->step, u->bytes->size - u->position);
    *out = u->buffer;
    if (count > 0 &&
        (u->failure.status = ta_medium_read(u->bytes, u->position, u->buffer, count, &u->failure)) != TA_OK)
        return ARCHIVE_FATAL;
    u->position += count;
    return (la_ssize_t)count;
}

static la_int64_t skip_bytes(struct archive *archive, void *user, la_int64_t wanted)
{
    (void)archive;
    ta_unpacker *u = user;
    const uint64_t count = TA_MIN_OF((uint64_t)wanted, u->bytes->size - u->position);
    u->position += count;
    return (la_int64_t)count;
}

static la_int64_t seek_bytes(struct archive *archive, void *user, la_int64_t offset, int whence)
{
    (void)archive;
    ta_unpacker *u = user;
    const uint64_t to = (whence == SEEK_SET   ? 0
                         : whence == SEEK_CUR ? u->position
                                              : u->bytes->size) +
                        (uint64_t)offset;
    return to > u->bytes->size ? ARCHIVE_FATAL : (la_int64_t)(u->position = to);
}

static ta_status fail(const ta_unpacker *u, const char *what, ta_error *err)
{
    if (u->failure.status != TA_OK)
        return TA_FAIL(err, u->failure.status, "%s", u->failure.message);
    const char *reason = u->error_string(u->archive) ? u->error_string(u->archive) : "no reason is given";
    return TA_FAIL(err, TA_ERR_FORMAT, "%s (%.*s)", what, (int)strcspn(reason, "\n"), reason);
}

/* The pass */

ta_status ta_unpacker_new(const ta_medium *bytes, bool is_zip, ta_unpacker **out, ta_error *err)
{
    ta_unpacker *u = *out = ta_alloc_zeroed(1, sizeof *u, err);
    if (!u)
        return TA_ERR_MEMORY;
    u->bytes = bytes;
    u->is_zip = is_zip;
    u->step = HEADER_BYTES;
    u->names = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    TA_TRY(load(u, err));
    /* Its other reader of zips needs no directory, and so would take a part for the whole. */
    TA_KEPT((u->archive = u->read_new()) && (is_zip ? u->read_support_format_zip_seekable
                                                    : u->read_support_format_tar)(u->archive) == ARCHIVE_OK,
            err);
    u->read_set_seek_callback(u->archive, seek_bytes);
    if (u->read_open2(u->archive, u, NULL, read_bytes, skip_bytes, NULL) == ARCHIVE_OK)
        return TA_OK;
    if (is_zip && u->failure.status == TA_OK)
        return TA_FAIL(err, TA_ERR_FORMAT,
                       "it is cut short or damaged: it lacks the directory that ends a zip archive");
    return fail(u, "it is damaged, or not a zip or tar archive", err);
}

void ta_unpacker_free(ta_unpacker *u)
{
    if (u && u->archive)
        u->read_free(u->archive);
    if (u && u->names)
        freelocale(u->names);
    free(u);
}

static void describe(const ta_unpacker *u, struct archive_entry *entry, ta_member *out)
{
    /* It tells a member's method only in this text, such as "ZIP 2.0 (deflation)". */
    const char *format = u->format_name(u->archive) ? u->format_name(u->archive) : "";
    const bool is_file = u->entry_filetype(entry) == AE_IFREG;
    *out = (ta_member){is_file || u->entry_hardlink(entry) ? u->entry_pathname(entry) : NULL,
                       .offset = (uint64_t)u->filter_bytes(u->archive, 0),
                       .size = (uint64_t)u->entry_size(entry),
                       .is_deflated = u->is_zip && strstr(format, "(deflation)")};
    if (u->entry_is_encrypted(entry))
        out->fault = "it is encrypted";
    else if (u->entry_hardlink(entry) || u->entry_sparse_count(entry) > 0)
        out->fault = "it is stored as a link or a sparse file";
    else if (u->is_zip && !out->is_deflated && !strstr(format, "(uncompressed)"))
        out->fault = "it is compressed by another method than deflate";
}

ta_status ta_unpacker_next(ta_unpacker *u, ta_member *out, bool *is_end, ta_error *err)
{
    const locale_t previous = uselocale(u->names);
    struct archive_entry *entry;
    const int result = u->read_next_header(u->archive, &entry);
    /* Warnings are of names in other encodings, and of what checking the data will show. */
    const bool has_entry = result == ARCHIVE_OK || result == ARCHIVE_WARN;
    *is_end = result == ARCHIVE_EOF;
    if (has_entry)
        describe(u, entry, out);
    else
        *out = (ta_member){.offset = (uint64_t)u->read_header_position(u->archive)};
    uselocale(previous);
    return (has_entry || *is_end) && u->failure.status == TA_OK ? TA_OK
                                                                : fail(u, "it is cut short or damaged", err);
}

ta_status ta_unpacker_check(ta_unpacker *u, uint64_t size, ta_error *err)
{
    u->step = DATA_BYTES;
    uint64_t total = 0;
    const void *data;
    size_t count;
    la_int64_t offset;
    int result;
    while ((result = u->read_data_block(u->archive, &data, &count, &offset)) == ARCHIVE_OK && total <= size)
        total += count;
    if (result != ARCHIVE_OK && result != ARCHIVE_EOF)
        return fail(u, "the archive is damaged", err);
    return total == size ? TA_OK
                         : TA_FAIL(err, TA_ERR_FORMAT, "the archive is damaged (a file has the wrong size)");
}

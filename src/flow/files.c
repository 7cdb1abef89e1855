/* Text files and files of records, as sources and sinks. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "flow/block.h"
#include "flow/outputs.h"

enum { CHUNK = 1 << 20, LARGEST_PART = 32 << 20, USUAL_PARTS = 32 };

static ta_status open_input(const char *path, int *fd, uint64_t *size, uint64_t *stamp, ta_error *err)
{
    struct stat status;
    if ((*fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0 || fstat(*fd, &status) != 0) {
        ta_fail_errno(err, errno, "opening failed");
        return TA_ERR_IO;
    }
    *size = (uint64_t)status.st_size;
    *stamp = ta_file_stamp(&status);
    return S_ISREG(status.st_mode) ? TA_OK : TA_FAIL(err, TA_ERR_IO, "it is not a regular file");
}

static ta_status reopen_input(const char *path, int *fd, uint64_t stamp, ta_error *err)
{
    if ((*fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        return ta_fail_errno(err, errno, "opening failed");
    return ta_check_stamp(*fd, stamp, err);
}

/* Names the file in a failure, unless that came from a later step. */
static ta_status close_input(const char *path, int fd, const ta_task *task, ta_status status, ta_error *err)
{
    if (fd >= 0)
        close(fd);
    return status == TA_ERR_CANCELLED || (task && task->status != TA_OK)
               ? status
               : ta_add_context(err, status, "cannot read %s", path);
}

/* Text. A partition has the lines that start in its part of a file. */

typedef struct {
    const char **paths;
    uint64_t *sizes, *stamps, *first_parts, part_size;
    int count;
} text_files;

typedef struct {
    int fd;
    uint64_t offset, end; /* in the file: of the next line, and of the file */
    char *buffer;
    size_t start, filled, capacity;
} line_reader;

static ta_status read_more(line_reader *in, ta_error *err)
{
    const size_t kept = in->filled - in->start;
    TA_TRY(ta_reserve(&in->buffer, &in->capacity, kept + CHUNK, 1, err));
    memmove(in->buffer, in->buffer + in->start, kept);
    in->start = 0;
    const ssize_t got = pread(in->fd, in->buffer + kept, CHUNK, (off_t)(in->offset + kept));
    in->filled = kept + (size_t)TA_MAX_OF(got, 0);
    return got > 0   ? TA_OK
           : got < 0 ? ta_fail_errno(err, errno, "reading failed")
                     : TA_FAIL(err, TA_ERR_IO, "it is truncated");
}

static ta_status next_line(line_reader *in, ta_bytes *line, ta_error *err)
{
    for (size_t searched = 0;;) {
        const size_t held = in->filled - in->start;
        const char *first = in->buffer + in->start,
                   *newline = memchr(first + searched, '\n', held - searched);
        *line = (ta_bytes){first, newline ? (size_t)(newline - first) : held};
        if (line->size > TA_MAX_LINE_BYTES)
            return TA_FAIL(err, TA_ERR_LIMIT, "a line is longer than the limit of %s",
                           ta_bytes_text(TA_MAX_LINE_BYTES).text);
        if (newline || in->offset + held >= in->end) {
            in->start += line->size + (newline != NULL);
            in->offset += line->size + (newline != NULL);
            return TA_OK;
        }
        searched = held;
        TA_TRY(read_more(in, err));
    }
}

static bool starts_with(const line_reader *in, const char *magic)
{
    return in->filled >= strlen(magic) && memcmp(in->buffer, magic, strlen(magic)) == 0;
}

static ta_status emit_lines(ta_task *task, line_reader *in, uint64_t first, uint64_t end, ta_error *err)
{
    ta_bytes line;
    in->offset = first - (first > 0);
    TA_TRY(read_more(in, err));
    if (first > 0) {
        TA_TRY(next_line(in, &line, err)); /* the rest of one that an earlier part has */
    } else if (starts_with(in, "\xef\xbb\xbf")) {
        in->offset = in->start = 3;
    } else if (starts_with(in, "\xff\xfe") || starts_with(in, "\xfe\xff")) {
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "it is UTF-16: save it as UTF-8");
    } else if (starts_with(in, "\x1f\x8b") || starts_with(in, "\x28\xb5\x2f\xfd") ||
               starts_with(in, "PK\3\4") || starts_with(in, "\3757zXZ") ||
               (in->filled >= 10 && memcmp(in->buffer + 4, "1AY&SY", 6) == 0)) {
        /* By gzip, zstd, zip, xz or bzip2. */
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "it is compressed: unpack it first");
    }
    while (in->offset < end) {
        TA_TRY(next_line(in, &line, err));
        line.size -= line.size > 0 && ((const char *)line.data)[line.size - 1] == '\r';
        TA_TRY(ta_emit(task, (ta_bytes){0}, line, err));
    }
    return TA_OK;
}

static ta_status read_text(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    const text_files *files = user;
    const int file = ta_find_part(files->first_parts, files->count, partition);
    const uint64_t first = (partition - files->first_parts[file]) * files->part_size;
    line_reader in = {.end = files->sizes[file]};
    ta_status status = reopen_input(files->paths[file], &in.fd, files->stamps[file], err);
    if (status == TA_OK)
        status = emit_lines(task, &in, first, TA_MIN_OF(first + files->part_size, in.end), err);
    if (status == TA_OK)
        status = ta_check_stamp(in.fd, files->stamps[file], err);
    free(in.buffer);
    return close_input(files->paths[file], in.fd, task, status, err);
}

ta_collection *ta_read_text(ta_flow *flow, const char *const *paths, int count)
{
    if (!ta_flow_ok(flow) || !paths || count < 1)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_read_text needs at least one path");
    text_files files = {ta_flow_alloc(flow, (size_t)count, sizeof(const char *)),
                        ta_flow_alloc(flow, (size_t)count, sizeof(uint64_t)),
                        ta_flow_alloc(flow, (size_t)count, sizeof(uint64_t)),
                        ta_flow_alloc(flow, (size_t)count, sizeof(uint64_t)), .count = count};
    uint64_t total = 0, parts = 0;
    for (int i = 0; i < count && ta_flow_ok(flow); i++) {
        if (!(files.paths[i] = ta_flow_copy_text(flow, paths[i])))
            return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_read_text: path %d is NULL", i);
        int fd;
        ta_error err;
        const ta_status status = open_input(paths[i], &fd, &files.sizes[i], &files.stamps[i], &err);
        ta_flow_accept(flow, close_input(paths[i], fd, NULL, status, &err), &err);
        total += files.sizes[i];
    }
    if (!ta_flow_ok(flow))
        return NULL;
    ta_flow_depend(flow, (ta_bytes){files.sizes, (size_t)count * sizeof *files.sizes});
    /* Large parts leave less to shuffle after combining. */
    files.part_size = TA_MAX_OF(CHUNK, TA_MIN_OF(total / USUAL_PARTS + 1, LARGEST_PART));
    for (int i = 0; i < count; i++) {
        files.first_parts[i] = parts;
        parts += (files.sizes[i] + files.part_size - 1) / files.part_size;
    }
    ta_collection *source = ta_read(
        flow, TA_OPTIONS(ta_source, .partitions = parts, .read = read_text, .task_memory = (size_t)2 * CHUNK),
        ta_flow_copy(flow, &files, 1, sizeof files));
    return ta_named(source, "text");
}

/* Records: one sequence of blocks, a partition each, whose fingerprint is that of the value type. */

typedef struct {
    ta_flow *flow;
    const char *path;
    ta_channel channel;
    const ta_value_type *type;
    uint64_t size, stamp, *offsets;
    size_t count, capacity;
} record_file;

static uint64_t fingerprint_of(const ta_value_type *type)
{
    return type ? ta_hash_text(0, type->name) : 0;
}

static ta_status find_blocks(record_file *file, ta_channel *in, ta_error *err)
{
    TA_TRY(ta_check_encodable(file->type, err));
    TA_TRY(open_input(file->path, &in->fd, &file->size, &file->stamp, err));
    uint64_t offset = 0;
    for (ta_block_header header = {0}; !header.last; offset += sizeof header + header.size) {
        lseek(in->fd, (off_t)offset, SEEK_SET);
        TA_TRY(ta_block_read_header(in, &header, err));
        if (header.kind != TA_BLOCK_RECORDS || header.sequence != file->count)
            return TA_FAIL(err, TA_ERR_FORMAT, "a block is missing or out of place");
        if (header.fingerprint != fingerprint_of(file->type))
            return TA_FAIL(err, TA_ERR_MISMATCH, "its values are not %s", ta_type_name(file->type));
        TA_TRY(ta_reserve(&file->offsets, &file->capacity, file->count + 1, sizeof offset, err));
        file->offsets[file->count++] = offset;
    }
    if (offset != file->size)
        return TA_FAIL(err, TA_ERR_FORMAT,
                       offset > file->size ? "it is truncated" : "it goes on past its last block");
    return TA_OK;
}

static ta_status read_block(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    const record_file *file = user;
    ta_channel in = file->channel;
    ta_block block = {0};
    ta_batch records = {.flow = file->flow, .type = file->type};
    ta_status status = reopen_input(file->path, &in.fd, file->stamp, err);
    if (status == TA_OK) {
        lseek(in.fd, (off_t)file->offsets[partition], SEEK_SET);
        status = ta_block_read(&in, &block, err);
    }
    if (status == TA_OK)
        status = ta_check_stamp(in.fd, file->stamp, err);
    if (status == TA_OK)
        status = ta_block_decode(&block, &records, err);
    free(block.body);
    status = close_input(file->path, in.fd, task, status, err);
    if (status == TA_OK)
        status = ta_emit_all(ta_batch_records(&records), task->worker, task->receiver, err);
    ta_batch_free(&records);
    return status;
}

static void free_offsets(void *file)
{
    free(((record_file *)file)->offsets);
}

ta_collection *ta_read_records(ta_flow *flow, const ta_value_type *type, const char *path)
{
    if (!ta_flow_ok(flow) || !path)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_read_records: `path` is NULL");
    const record_file named = {flow, ta_flow_copy_text(flow, path), .channel = ta_channel_new(flow, false)};
    record_file *file = ta_flow_copy(flow, &named, 1, sizeof named);
    ta_collection *source = ta_read(flow, TA_OPTIONS(ta_source, .type = type, .read = read_block), file);
    if (!source || !ta_flow_own(flow, file, free_offsets))
        return NULL;
    file->type = source->type;
    ta_channel in = file->channel;
    ta_error err;
    const ta_status status = find_blocks(file, &in, &err);
    if (!ta_flow_accept(flow, close_input(path, in.fd, NULL, status, &err), &err))
        return NULL;
    ta_flow_depend(flow, (ta_bytes){&file->size, sizeof file->size});
    source->partitions = file->count;
    return ta_named(source, "records");
}

/* Sinks */

typedef struct {
    const char *path;
    bool as_text;
    const ta_value_type *type;
    ta_channel channel;
    ta_block pending; /* text waits in its body too */
    ta_draft draft;
    ta_flow *flow;
} file_sink;

static ta_status name_output(const file_sink *out, ta_status status, ta_error *err)
{
    return status == TA_ERR_CANCELLED ? status : ta_add_context(err, status, "cannot write %s", out->path);
}

static ta_status open_draft(void *user, ta_error *err)
{
    file_sink *out = user;
    const ta_status status = ta_draft_open(&out->draft, out->path, TA_DRAFT_UNNAMED, false, err);
    out->channel.fd = out->draft.fd;
    return name_output(out, status, err);
}

static ta_status flush(file_sink *out, bool last, ta_error *err)
{
    const ta_status status = out->as_text ? ta_channel_write(&out->channel, out->pending.body,
                                                             (size_t)out->pending.header.size, err)
                                          : ta_block_flush(&out->channel, &out->pending, last, err);
    out->pending.header.size = 0;
    return name_output(out, status, err);
}

static ta_status write_record(const ta_record *record, void *user, ta_error *err)
{
    file_sink *out = user;
    ta_block *pending = &out->pending;
    TA_TRY(pending->header.size >= CHUNK ? flush(out, false, err) : TA_OK);
    if (!out->as_text)
        return ta_block_add(pending, out->type, record, err);
    const size_t used = (size_t)pending->header.size, size = ta_size_add(used + 1, record->value.size);
    TA_TRY(ta_reserve(&pending->body, &pending->capacity, size, 1, err));
    *(char *)mempcpy(pending->body + used, record->value.data, record->value.size) = '\n';
    pending->header.size = size;
    return TA_OK;
}

static void discard_draft(void *user)
{
    file_sink *out = user;
    ta_draft_close(&out->draft);
    free(out->pending.body);
    out->pending = (ta_block){0};
}

static ta_status publish_draft(void *user, ta_error *err)
{
    file_sink *out = user;
    TA_TRY(flush(out, true, err));
    TA_TRY(ta_flow_add_output(out->flow, TA_DRAFT_AS_OUTPUT(&out->draft, out->path), err));
    discard_draft(out);
    return TA_OK;
}

static void write_file(ta_collection *input, const char *path, bool as_text)
{
    ta_flow *flow = ta_collection_flow(input);
    ta_error err;
    if (!ta_flow_ok(flow) || !path || (as_text && input->type)) {
        ta_flow_fail(flow, TA_ERR_ARGUMENT,
                     path ? "ta_write_text needs values of plain bytes" : "the path to write is NULL");
        return;
    }
    const file_sink out = {ta_flow_copy_text(flow, path),
                           as_text,
                           input->type,
                           ta_channel_new(flow, false),
                           .pending.header.fingerprint = fingerprint_of(input->type),
                           .flow = flow};
    if (ta_flow_accept(flow, ta_check_encodable(input->type, &err), &err))
        ta_write(input,
                 TA_OPTIONS(ta_sink, .open = open_draft, .write = write_record, .commit = publish_draft,
                            .discard = discard_draft, .kind = TA_SINK_OUTPUT),
                 ta_flow_copy(flow, &out, 1, sizeof out));
}

void ta_write_text(ta_collection *input, const char *path)
{
    write_file(input, path, true);
}

void ta_write_records(ta_collection *input, const char *path)
{
    write_file(input, path, false);
}

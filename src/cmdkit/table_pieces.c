#include "cmdkit/table_pieces.h"

#include <csv.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmdkit/text.h"

enum { LEAST_HEAD_ROWS = 64 }; /* more than the titles that may stand above a header */

/* One more follows the last piece's. */
typedef struct kit_piece_start {
    uint64_t offset, rows_before;
} start;

/* The file */

static bool read_at(kit_job *job, const char *path, int file, char *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got = pread(file, bytes + done, size - done, (off_t)(offset + done));
        if (got <= 0)
            return kit_fail(job, "cannot read %s: %s", path, got ? strerror(errno) : "it has become shorter");
        done += (size_t)got;
    }
    return true;
}

static void close_file(void *file)
{
    close(*(int *)file);
}

static int own_file(kit_job *job, int file)
{
    if (file >= 0)
        kit_own(job, memcpy(kit_alloc(job, 1, sizeof file), &file, sizeof file), close_file);
    return file;
}

static int copy_of_pipe(kit_job *job, const char *path, int pipe)
{
    const char *set = getenv("TMPDIR"), *folder = set && *set ? set : "/tmp";
    char *name = kit_format(job, "%s/table-XXXXXX", folder), block[1 << 16];
    const int copy = own_file(job, mkostemp(name, O_CLOEXEC));
    bool copies = copy >= 0 && unlink(name) == 0, is_text = true;
    for (ssize_t size; copies && is_text && (size = read(pipe, block, sizeof block)) != 0;) {
        if (size < 0) {
            kit_fail(job, "cannot read %s: %s", path, strerror(errno));
            return -1;
        }
        errno = ENOSPC;
        copies = write(copy, block, (size_t)size) == size;
        is_text =
            !memmem(block, (size_t)size, "\0\0\0", 4); /* what is not will be refused, and may never end */
    }
    if (!copies)
        kit_fail(job, "cannot keep a copy of %s in %s: %s. TMPDIR names another folder", path, folder,
                 strerror(errno));
    return copy;
}

static int open_table(kit_job *job, const char *path, uint64_t *size)
{
    struct stat status;
    if (ta_flow_is_worker(job->flow) && stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        kit_fail(job, "%s is a pipe, and a cluster needs a file", path);
        return -1;
    }
    int file = own_file(job, open(path, O_RDONLY | O_CLOEXEC));
    if (file >= 0 && fstat(file, &status) == 0 && !S_ISREG(status.st_mode))
        file = copy_of_pipe(job, path, file);
    if (file < 0 || fstat(file, &status) != 0) {
        kit_fail(job, "cannot read %s: %s", path, strerror(errno));
        return -1;
    }
    *size = (uint64_t)status.st_size;
    return file;
}

/* Cutting */

typedef struct {
    size_t size; /* up to the end of the last whole row */
    uint64_t rows;
    bool ended;
} whole_rows;

static void count_row(int end, void *user)
{
    whole_rows *found = user;
    found->ended = true;
    (void)end;
}

/* The end of the line that starts at `from`, past CR, LF or both; 0 if the text may end first. */
static size_t end_of_line(const char *text, size_t size, size_t from)
{
    const size_t end = from + strcspn(text + from, "\r\n");
    return end + 1 >= size ? 0 : end + 1 + (text[end] == '\r' && text[end + 1] == '\n');
}

/* Only quotes can hide a line's end, so the parser, which is far slower, sees only the lines that they touch.
 */
static whole_rows find_whole_rows(const char *text, size_t size, char separator)
{
    whole_rows found = {.ended = true};
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_blk_size(&parser, size + 1);
    for (size_t from = 0, end; (end = end_of_line(text, size, from)); from = end) {
        if (!found.ended || memchr(text + from, '"', end - from)) {
            found.ended = false;
            csv_parse(&parser, text + from, end - from, NULL, count_row, &found);
        }
        found.size = found.ended ? end : found.size;
        found.rows += found.ended;
    }
    csv_free(&parser);
    return found;
}

typedef struct {
    kit_job *job;
    const char *path;
    const kit_pieces *pieces;
    uint64_t size;
    char *block;
    size_t room;
} cutter;

/* A stretch of the file with a byte for each unit of its encoding, which is enough to find rows in. */
static bool read_units(cutter *c, uint64_t offset, size_t size, size_t *count)
{
    if (size >= c->room) {
        free(c->block);
        if (!(c->block = malloc(c->room = size + 1)))
            return kit_fail(c->job, "out of memory");
    }
    if (!read_at(c->job, c->path, c->pieces->file, c->block, size, offset))
        return false;
    const char *mark = c->pieces->mark;
    *count = *mark ? size / 2 : size;
    for (size_t i = 0, high = *mark == '\xFF'; *mark && i < *count; i++)
        c->block[i] = (char)(c->block[2 * i + high] ? '?' : c->block[2 * i + !high]);
    c->block[*count] = '\0';
    return strlen(c->block) == *count ||
           kit_fail(c->job, "%s is not text: save it as CSV or plain text, in UTF-8", c->path);
}

/* Where the piece after the one at `from` starts. */
static start next_start(cutter *c, start from, size_t wanted)
{
    const kit_table *head = c->pieces->head;
    for (size_t count = 0;; wanted *= 2) {
        const bool is_last = c->size - from.offset <= wanted;
        if (!read_units(c, from.offset, is_last ? (size_t)(c->size - from.offset) : wanted, &count))
            return from;
        /* A quote just after a byte-order mark opens a cell. */
        const size_t mark = head                                        ? 0
                            : *c->pieces->mark                          ? 1
                            : strncmp(c->block, "\xEF\xBB\xBF", 3) == 0 ? 3
                                                                        : 0;
        const whole_rows found =
            find_whole_rows(c->block + mark, count - mark,
                            (char)(head ? head->separator : kit_separator_of(c->block + mark)));
        if (is_last)
            return (start){c->size, from.rows_before + found.rows + 1};
        if (found.rows >= (head || wanted >= KIT_MAX_ROW_BYTES ? 1 : LEAST_HEAD_ROWS))
            return (start){from.offset + (mark + found.size) * (*c->pieces->mark ? 2 : 1),
                           from.rows_before + found.rows};
        if (wanted >= KIT_MAX_ROW_BYTES) {
            kit_fail(c->job, "%s, row %d: a quote is never closed, or the row passes the limit of %s",
                     c->path, (int)from.rows_before + 1, kit_bytes_text(c->job, KIT_MAX_ROW_BYTES));
            return from;
        }
    }
}

static ta_bytes find_starts(cutter *c, start second, size_t piece_bytes)
{
    start *starts = kit_alloc(c->job, 2, sizeof *starts);
    starts[1] = second;
    int count = 2;
    for (; starts[count - 1].offset < c->size && kit_go_on(c->job); count++) {
        starts = kit_with_room(c->job, starts, count, sizeof *starts);
        starts[count] = next_start(c, starts[count - 1], piece_bytes);
        if (starts[count].rows_before >= INT_MAX)
            kit_fail(c->job, "%s has more than the limit of %s rows: split it", c->path,
                     kit_count_text(c->job, INT_MAX - 1));
    }
    return (ta_bytes){starts, (size_t)count * sizeof *starts};
}

static void measure_pieces(kit_pieces *pieces)
{
    for (const start *at = pieces->starts; at < pieces->starts + pieces->count; at++) {
        const size_t rows = (size_t)(at[1].rows_before - at->rows_before),
                     bytes = (size_t)(at[1].offset - at->offset);
        const size_t cells = rows * (size_t)pieces->head->header.count;
        /* Its bytes as read, as UTF-8, in the parser and as cells. */
        const size_t memory =
            6 * bytes + rows * sizeof(kit_row) + (cells < bytes ? cells : bytes) * sizeof(char *);
        pieces->most_rows = (int)rows > pieces->most_rows ? (int)rows : pieces->most_rows;
        pieces->piece_memory = memory > pieces->piece_memory ? memory : pieces->piece_memory;
    }
    pieces->total_rows = (int)pieces->starts[pieces->count].rows_before;
}

static bool cut(cutter *c, kit_pieces *pieces, const char *const *expected, size_t piece_bytes)
{
    kit_job *job = c->job;
    char first[2] = {0};
    if (c->size >= 2 && read_at(job, c->path, pieces->file, first, 2, 0) &&
        (memcmp(first, "\xFF\xFE", 2) == 0 || memcmp(first, "\xFE\xFF", 2) == 0))
        memcpy(pieces->mark, first, 2);
    const start second =
        next_start(c, (start){0}, piece_bytes < KIT_PIECE_BYTES ? piece_bytes : KIT_PIECE_BYTES);
    char *bytes = kit_alloc(job, (size_t)second.offset + 1, 1);
    if (!kit_ok(job) || !read_at(job, c->path, pieces->file, bytes, (size_t)second.offset, 0) ||
        !(pieces->head = kit_table_from_bytes(job, c->path, bytes, (size_t)second.offset, expected)))
        return false;
    ta_bytes starts = ta_flow_is_worker(job->flow) ? (ta_bytes){0} : find_starts(c, second, piece_bytes);
    if (job->flow && kit_ok(job)) {
        ta_flow_depend(job->flow, (ta_bytes){&c->size, sizeof c->size});
        starts = ta_flow_agree(job->flow, starts);
    }
    if (!kit_ok(job) || !starts.data)
        return false;
    pieces->starts = starts.data;
    pieces->count = starts.size / sizeof(start) - 1;
    measure_pieces(pieces);
    return true;
}

const kit_pieces *kit_cut_table(kit_job *job, const char *path, const char *const *expected,
                                size_t piece_bytes)
{
    kit_pieces *pieces = kit_alloc(job, 1, sizeof *pieces);
    cutter c = {job, path, pieces, .size = 0};
    pieces->program = job->program;
    pieces->file = kit_ok(job) ? open_table(job, path, &c.size) : -1;
    const bool is_cut = kit_ok(job) && cut(&c, pieces, expected, piece_bytes);
    free(c.block);
    return is_cut ? pieces : NULL;
}

/* Reading */

bool kit_open_piece(const kit_pieces *pieces, size_t index, kit_piece *piece)
{
    *piece = (kit_piece){{.program = pieces->program}, index == 0 ? pieces->head : NULL};
    if (index == 0)
        return true;
    const start *at = &pieces->starts[index];
    const size_t size = (size_t)(at[1].offset - at->offset), mark = *pieces->mark ? 2 : 0;
    char *bytes = memcpy(kit_alloc(&piece->job, mark + size + 1, 1), pieces->mark, mark);
    if (read_at(&piece->job, pieces->head->path, pieces->file, bytes + mark, size, at->offset))
        piece->table =
            kit_table_continued(&piece->job, pieces->head, bytes, mark + size, (int)at->rows_before);
    return piece->table != NULL;
}

ta_status kit_close_piece(kit_piece *piece, ta_error *err)
{
    const ta_status status =
        kit_ok(&piece->job) ? TA_OK : ta_fail(err, piece->job.status, "%s", piece->job.failure);
    kit_free(&piece->job);
    memset(piece, 0, sizeof *piece);
    return status;
}

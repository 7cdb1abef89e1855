/*
 * A table of any length, in pieces of whole rows that can be read in any order, on any thread or node. The
 * first piece settles the header, the separator and the decimal mark for the rest.
 */
#ifndef KIT_TABLE_PIECES_H
#define KIT_TABLE_PIECES_H

#include "cmdkit/table.h"

enum { KIT_PIECE_BYTES = 1 << 18, KIT_MAX_ROW_BYTES = 1 << 24 };

typedef struct {
    const kit_table *head; /* the first piece, which has at least one row */
    size_t count;
    int most_rows, total_rows; /* in a piece, and in all: at most so many */
    size_t piece_memory;       /* that an open piece may hold */

    /* The rest is cmdkit's own. */
    const kit_program *program;
    int file;
    char mark[2]; /* of UTF-16, or zeros */
    const struct kit_piece_start *starts;
} kit_pieces;

/*
 * As kit_read_table(). It goes through the file once, to cut it about every `piece_bytes`; on a cluster only
 * the driver does. The first piece is about KIT_PIECE_BYTES at most. A pipe is first copied to a temporary
 * file.
 */
const kit_pieces *kit_cut_table(kit_job *job, const char *path, const char *const *expected,
                                size_t piece_bytes);

typedef struct {
    kit_job job;            /* its memory and its first failure, for the functions that read cells */
    const kit_table *table; /* NULL after a failure. It may have no rows */
} kit_piece;

/* Close it whatever happens. */
bool kit_open_piece(const kit_pieces *pieces, size_t index, kit_piece *piece);
/* Returns the failure of its job, if any. It accepts a piece that is zeroed, and leaves it so. */
ta_status kit_close_piece(kit_piece *piece, ta_error *err);

#endif

/* Any bytes as a table, with every cell read as a number, a date and a path. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cmdkit/table_pieces.h"

/* After a first piece of plain rows, the bytes must give as many rows in small pieces as they do whole. */
static void check_pieces(const uint8_t *data, size_t size)
{
    kit_job whole_job = {0}, job = {0};
    const int file = memfd_create("table", 0);
    char head[540] = "a,b,c\n"; /* more than the first piece takes */
    for (size_t i = 6; i < sizeof head; i++)
        head[i] = "1,2,3\n"[i % 6];
    if (write(file, head, sizeof head) != sizeof head)
        abort();
    if (write(file, data, size) != (ssize_t)size)
        abort();
    const char *path = kit_format(&job, "/proc/self/fd/%d", file);
    const kit_table *whole = kit_read_table(&whole_job, path, NULL);
    const kit_pieces *pieces = kit_cut_table(&job, path, NULL, 8);
    const bool compares = whole && whole->separator == ',' && whole->header.number == 1;
    int next = 0;
    for (size_t index = 0; pieces && index < pieces->count; index++) {
        kit_piece piece;
        if (!kit_open_piece(pieces, index, &piece) && compares)
            abort();
        next += piece.table ? piece.table->row_count : 0;
        kit_close_piece(&piece, NULL);
    }
    if (compares && next != whole->row_count)
        abort();
    close(file);
    kit_free(&job);
    kit_free(&whole_job);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    kit_job job = {0};
    const int file = memfd_create("table", 0);
    if (write(file, data, size) != (ssize_t)size)
        abort();
    const kit_table *table =
        kit_read_table(&job, kit_format(&job, "/proc/self/fd/%d", file), (const char *[]){"date", NULL});
    for (int row = 0; table && row < table->row_count; row++)
        for (int column = 0; column < table->rows[row].count; column++) {
            const ta_date date = kit_cell_date(&job, table, row, column),
                          in_path = ta_date_in_path(kit_cell(table, row, column));
            if (isinf(kit_cell_number(&job, table, row, column)) || (date.year && !ta_date_is_valid(date)) ||
                (in_path.year && !ta_date_is_valid(in_path)))
                abort();
        }
    close(file);
    kit_free(&job);
    bool is_ascii = true; /* each piece finds its own encoding */
    for (size_t i = 0; i < size; i++)
        is_ascii &= data[i] < 128;
    if (is_ascii)
        check_pieces(data, size);
    return 0;
}

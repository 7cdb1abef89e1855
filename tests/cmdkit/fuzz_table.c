/* Any bytes as a table, with every cell read as a number, a date and a path. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cmdkit/table.h"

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
    return 0;
}

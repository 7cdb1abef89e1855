/* Any words, a line each, as a call. */
#include <stdlib.h>
#include <string.h>

#include "sample.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    kit_job job = {&program, .command = &command};
    char *rest = memcpy(kit_alloc(&job, size + 1, 1), data, size);
    char **words = kit_alloc(&job, size + 1, sizeof(char *));
    int count = 0;
    while (rest)
        words[count++] = strsep(&rest, "\n");
    if (kit_parse(&job, count, words)) {
        double numbers[4];
        kit_numbers(&job, &options[VALUE], 1, 4, numbers);
        kit_bytes(&job, &options[VALUE]);
        kit_choice(&job, &options[COLOR], 0);
        kit_check_names(&job, &options[NAMED], job.operands, job.operand_count, "operand");
        const char *shown = kit_printable(&job, kit_recorded_call(&job));
        if (abs(kit_integer(&job, &options[VALUE], -9, 9, 0)) > 9 ||
            strcmp(shown, kit_utf8(&job, shown)) != 0)
            abort();
    }
    kit_free(&job);
    return 0;
}

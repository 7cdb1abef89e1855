/* Any text as a convolution's kernel. */
#include <stdlib.h>
#include <string.h>

#include "cli/weights.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    kit_job job = {.program = &(kit_program){.name = "fuzz"}};
    ta_focal_options options = {.size = sizeof options};
    (size % 2 ? cli_parse_weights
              : cli_parse_weights_file)(&job, memcpy(kit_alloc(&job, size + 1, 1), data, size), &options);
    for (int i = 0; kit_ok(&job) && i < options.kernel_cols * options.kernel_rows; i++)
        if (!isfinite(options.kernel[i]))
            abort();
    kit_free(&job);
    return 0;
}

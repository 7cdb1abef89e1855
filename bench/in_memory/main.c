/*
 * in_memory METHOD SIDE OUT.raw RED.raw NIR.raw [MORE.raw...]    prints the fastest pass's seconds
 * in_memory                                                      prints the library's version and CPU path
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../support.h"
#include "methods.h"

enum { PASSES = 3, MAX_BANDS = 4 };

static const struct {
    const char *name;
    method_fn *run;
} methods[] = {{"dispatch", by_dispatch},
               {"cells", by_cell_callback},
               {"runs", by_run_callback},
               {"double", by_double_macro},
               {"float", by_float_macro},
               {"text", by_text},
               {"add", only_add},
               {"evi_double", evi_by_double_macro},
               {"evi_text", evi_by_text},
               {"exported", by_exported_function},
               {"bsi_cells", bsi_by_cell_callback},
               {"bsi_exported", bsi_by_exported_function}};

static method_fn *method_named(const char *name)
{
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++)
        if (strcmp(methods[i].name, name) == 0)
            return methods[i].run;
    return NULL;
}

static uint16_t *load(const char *path, size_t count)
{
    uint16_t *cells = touched_memory(count * sizeof *cells);
    read_bytes(path, cells, count * sizeof *cells);
    return cells;
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        printf("libtilealg %s on its %s path\n", ta_version(), ta_cpu_name(ta_cpu_path()));
        return 0;
    }
    require(argc >= 6 && argc <= 4 + MAX_BANDS,
            "usage:", "in_memory [METHOD SIDE OUT.raw RED.raw NIR.raw [MORE.raw...]]");
    method_fn *method = method_named(argv[1]);
    require(method, "no method", argv[1]);
    const int side = (int)strtol(argv[2], NULL, 10);
    const size_t count = (size_t)side * side;
    const int band_count = argc - 4;
    ta_band_memory inputs[MAX_BANDS] = {0};
    for (int band = 0; band < band_count; band++)
        inputs[band] =
            (ta_band_memory){.type = ta_cell_type_constant(TA_UINT16), .cells = load(argv[4 + band], count)};
    workload work = {side, side, inputs[0].cells, inputs[1].cells,
                     .results = touched_memory(count * sizeof(float))};

    const ta_band_memory output = {.type = ta_cell_type_of(TA_FLOAT32), .cells = work.results};
    const ta_wrap_options *writable = TA_OPTIONS(ta_wrap_options, .writable = true);
    ta_error err;
    require(ta_tile_wrap(side, side, inputs, band_count, NULL, &work.source, &err) == TA_OK,
            "inputs:", err.message);
    require(ta_tile_wrap(side, side, &output, 1, writable, &work.target, &err) == TA_OK,
            "output:", err.message);

    double best = INFINITY;
    for (int pass = 0; pass < PASSES; pass++) {
        const double start = now();
        require(method(&work, &err) == TA_OK, "failed:", err.message);
        best = fmin(best, now() - start);
    }
    printf("%.9f\n", best);
    write_bytes(argv[3], work.results, count * sizeof(float));

    ta_tile_release(work.source);
    ta_tile_release(work.target);
    free(work.results);
    for (int band = 0; band < band_count; band++)
        free((void *)inputs[band].cells);
    return 0;
}

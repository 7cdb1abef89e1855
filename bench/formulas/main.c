/*
 * formulas [--bands BLUE.raw RED.raw NIR.raw] [--save] [SIDE] [NAME...]
 *
 * Times formulas through ta_expr_run() and as plain loops, on one thread, and fails if their cells differ.
 * With --save, each that has no loop leaves its text, band and result in NAME.txt, BAND.in and NAME.out.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tilealg/expr.h>

#include "../support.h"
#include "suite.h"

enum { PASSES = 5, INPUTS = 12, MAX_RESULTS = 3, DEFAULT_SIDE = 2048 };

typedef struct workload {
    scene bands;
    void *ours, *theirs; /* room for results */
    bool save;
} workload;

typedef struct operands {
    ta_expr_input inputs[INPUTS];
    ta_tile *tiles[INPUTS];
} operands;

static operands wrap_bands(const scene *s, ta_scaling optical)
{
    const ta_cell_type words = ta_cell_type_constant(TA_UINT16), bytes = ta_cell_type_constant(TA_UINT8);
    const ta_cell_type floats = ta_cell_type_of(TA_FLOAT32);
    const struct {
        const char *name;
        ta_band_memory memory;
    } bands[INPUTS] = {{"blue", {words, s->blue, .scaling = optical}},
                       {"green", {words, s->green, .scaling = optical}},
                       {"red", {words, s->red, .scaling = optical}},
                       {"nir", {words, s->nir, .scaling = optical}},
                       {"thermal", {words, .cells = s->thermal}},
                       {"qa", {ta_cell_type_raw(TA_UINT16), .cells = s->qa}},
                       {"scl", {bytes, .cells = s->scl}},
                       {"cover", {bytes, .cells = s->cover}},
                       {"red8", {bytes, .cells = s->red8}},
                       {"nir8", {bytes, .cells = s->nir8}},
                       {"red32", {floats, .cells = s->red32}},
                       {"nir32", {floats, .cells = s->nir32}}};
    operands all = {0};
    ta_error err;
    for (int i = 0; i < INPUTS; i++) {
        all.inputs[i].name = bands[i].name;
        require(ta_tile_wrap(s->side, s->side, &bands[i].memory, 1, NULL, &all.tiles[i], &err) == TA_OK,
                "inputs:", err.message);
    }
    return all;
}

static ta_expr *compile(const formula *f, const operands *from)
{
    ta_expr *expr;
    ta_error err;
    const ta_expr_options *options = TA_OPTIONS(ta_expr_options, .mask = f->mask);
    require(ta_expr_compile(f->text, from->inputs, INPUTS, options, &expr, &err) == TA_OK, f->name,
            err.message);
    return expr;
}

static ta_tile *wrap_results(const workload *work, const formula *f, int band_count)
{
    ta_cell_type type;
    ta_error err;
    require(band_count <= MAX_RESULTS, f->name, "has too many results");
    require(ta_cell_type_parse(f->type, &type, &err) == TA_OK, f->name, err.message);
    ta_band_memory bands[MAX_RESULTS];
    for (int band = 0; band < band_count; band++) {
        const size_t start = band * work->bands.count * ta_storage_size(type.storage);
        bands[band] = (ta_band_memory){type, (char *)work->ours + start, .scaling = f->pack};
    }
    ta_tile *tile;
    const ta_wrap_options *writable = TA_OPTIONS(ta_wrap_options, .writable = true);
    require(ta_tile_wrap(work->bands.side, work->bands.side, bands, band_count, writable, &tile, &err) ==
                TA_OK,
            f->name, err.message);
    return tile;
}

static double time_library(const formula *f, const operands *from, ta_tile *into)
{
    ta_counts counts = {0};
    ta_error err;
    const ta_kernel_options *options = TA_OPTIONS(ta_kernel_options, .into = into, .counts = &counts);
    const double start = now();
    ta_expr *expr = compile(f, from);
    require(ta_expr_run(expr, from->tiles, ta_tile_band(into, 0)->type, options, NULL, &err) == TA_OK,
            f->name, err.message);
    ta_expr_release(expr);
    return now() - start;
}

static double time_loop(const workload *work, const formula *f)
{
    const double start = now();
    f->loop(work->bands, work->theirs);
    return now() - start;
}

static void compare(const workload *work, const formula *f, const ta_tile *result)
{
    const ta_storage storage = ta_tile_band(result, 0)->type.storage;
    const size_t count = work->bands.count * ta_tile_band_count(result);
    bool same = true;
    if (storage == TA_FLOAT32) {
        const float *ours = work->ours, *theirs = work->theirs;
        for (size_t i = 0; i < count; i++)
            same &= ours[i] == theirs[i] || (isnan(ours[i]) && isnan(theirs[i]));
    } else {
        same = memcmp(work->ours, work->theirs, count * ta_storage_size(storage)) == 0;
    }
    require(same, f->name, "differs from its loop");
}

static void save_as(const char *name, const char *suffix, const void *memory, size_t bytes)
{
    char path[64];
    snprintf(path, sizeof path, "%s.%s", name, suffix);
    write_bytes(path, memory, bytes);
}

static void save(const workload *work, const formula *f, const ta_expr *expr, const operands *from)
{
    save_as(f->name, "txt", f->text, strlen(f->text));
    save_as(f->name, "out", work->ours, work->bands.count * sizeof(float));
    for (int i = 0; i < INPUTS; i++) {
        const ta_band_memory *band = ta_tile_band(from->tiles[i], 0);
        if (ta_expr_uses_input(expr, i))
            save_as(from->inputs[i].name, "in", band->cells,
                    work->bands.count * ta_storage_size(band->type.storage));
    }
}

/* Prints a line, and returns the library's speed over the loop's, if there is one. */
static double race(const workload *work, const formula *f)
{
    operands from = wrap_bands(&work->bands, f->scaling);
    ta_expr *expr = compile(f, &from);
    ta_tile *into = wrap_results(work, f, ta_expr_band_count(expr));
    double ours = INFINITY, theirs = INFINITY;
    for (int pass = 0; pass < PASSES; pass++) {
        ours = fmin(ours, time_library(f, &from, into));
        if (f->loop)
            theirs = fmin(theirs, time_loop(work, f));
    }
    const double millions = (double)work->bands.count / 1e6;
    if (f->loop) {
        compare(work, f, into);
        printf("%-16s %8.1f %8.1f %6.2f\n", f->name, millions / ours, millions / theirs, theirs / ours);
    } else {
        printf("%-16s %8.1f %8s %6s\n", f->name, millions / ours, "-", "-");
        if (work->save)
            save(work, f, expr, &from);
    }
    ta_tile_release(into);
    ta_expr_release(expr);
    for (int i = 0; i < INPUTS; i++)
        ta_tile_release(from.tiles[i]);
    return theirs / ours;
}

/* A library that is held to AVX2 meets loops that are too. */
static const formula *suite_for_this_run(void)
{
#ifdef __x86_64__
    if (ta_cpu_path() == TA_CPU_AVX2 && __builtin_cpu_supports("avx512f"))
        return suite_avx2;
#endif
    return suite_native;
}

static bool is_among(const char *name, char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

static bool is_in_suite(const char *name)
{
    const formula *f = suite_native;
    while (f->name && strcmp(f->name, name) != 0)
        f++;
    return f->name;
}

static void race_all(const workload *work, char *const *names)
{
    printf("%-16s %8s %8s %6s   (million cells a second, %s path)\n", "formula", "ours", "loop", "ratio",
           ta_cpu_name(ta_cpu_path()));
    double log_sum = 0, least = INFINITY;
    int raced = 0;
    for (const formula *f = suite_for_this_run(); f->name; f++) {
        if (*names && !is_among(f->name, names))
            continue;
        const double ratio = race(work, f);
        if (f->loop) {
            log_sum += log(ratio);
            least = fmin(least, ratio);
            raced++;
        }
    }
    if (raced)
        printf("geometric mean %.2f, least %.2f\n", exp(log_sum / raced), least);
}

int main(int argc, char **argv)
{
    char **next = argv + 1, **paths = NULL;
    if (argc > 4 && strcmp(*next, "--bands") == 0) {
        paths = next + 1;
        next += 4;
    }
    workload work = {.save = *next && strcmp(*next, "--save") == 0};
    next += work.save;
    const long side = *next && isdigit((unsigned char)**next) ? strtol(*next++, NULL, 10) : DEFAULT_SIDE;
    require(side >= 1 && side <= 20000, "SIDE goes from", "1 to 20000");
    for (char **name = next; *name; name++)
        require(is_in_suite(*name), "there is no formula", *name);

    work.bands = scene_make((int)side, paths);
    work.ours = touched_memory(work.bands.count * MAX_RESULTS * sizeof(float));
    work.theirs = touched_memory(work.bands.count * MAX_RESULTS * sizeof(float));
    race_all(&work, next);
    free(work.ours);
    free(work.theirs);
    scene_free(&work.bands);
    return 0;
}

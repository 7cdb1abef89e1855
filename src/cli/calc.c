/* tilealg calc */
#include <stdio.h>
#include <string.h>

#include "cli/formula.h"
#include "cli/grid.h"
#include "cli/output.h"
#include "cli/scenes.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"

enum { EXPLAIN };
static const kit_option options[] = {
    [EXPLAIN] = {"explain", "COL,ROW",
                 .help = "Print one cell's inputs and steps, and write nothing. 0,0 is the top left."},
    {0},
};
const kit_group cli_explain_options = {NULL, options};

static void print_step(const char *text, double value, void *job)
{
    /* Whole numbers keep every digit, and others lose the last few, which are the noise of rounding. */
    const char *shown = value == floor(value) ? kit_number_text(job, value) : kit_format(job, "%.13g", value);
    printf("%s = %s\n", kit_printable(job, text), isnan(value) ? "NoData" : shown);
}

static void explain(kit_job *job, ta_layer *layer)
{
    double at[2];
    if (!kit_numbers(job, &options[EXPLAIN], 2, 2, at) || !kit_ok(job))
        return;
    const ta_grid *grid = ta_layer_grid(layer);
    const double col = at[0], row = at[1], *t = grid->transform;
    if (col < 0 || col >= grid->cols || row < 0 || row >= grid->rows || col != floor(col) ||
        row != floor(row)) {
        kit_wrong(job, "--explain: the cells go from 0,0 to %d,%d, and %s is not one", grid->cols - 1,
                  grid->rows - 1, kit_value(job, &options[EXPLAIN]));
        return;
    }
    printf("Column %d, row %d", (int)col, (int)row);
    if (ta_grid_has_transform(grid))
        printf(", centred on (%.12g, %.12g)", t[0] + (col + 0.5) * t[1] + (row + 0.5) * t[2],
               t[3] + (col + 0.5) * t[4] + (row + 0.5) * t[5]);
    puts(":");
    ta_layer_explain(layer, (int)col, (int)row, print_step, job);
    if (kit_run(job) && kit_output_file(job).path)
        kit_notice(job, "--explain writes no file");
}

static ta_layer *mosaic_of_pass(kit_job *job, const ta_series *series, const cli_output *output)
{
    ta_layer *layer = ta_series_composite(series, &(ta_reducer){.reduction = TA_REDUCE_FIRST}, 1, NULL,
                                          output->type, &output->storing);
    if (ta_layer_global_passes(layer))
        kit_warn(
            job,
            "each of the %d scenes has its own whole-raster values, so the mosaic may have seams: for one "
            "value, write the mosaic first",
            ta_series_count(series));
    for (int band = 0; band < ta_layer_band_count(layer); band++) {
        ta_band_info info = *ta_layer_band(layer, band);
        info.name = ta_expr_band_name(ta_series_at(series, 0)->expr, band);
        layer = ta_layer_with_band(layer, band, &info);
    }
    return layer;
}

/* Over the one scene or pass of --stac or --scenes. */
static void calculate_listed(kit_job *job, const char *formula, cli_output *output,
                             const ta_grid_options *grid)
{
    const bool explains = kit_given(job, &options[EXPLAIN]);
    const ta_series *series =
        explains || cli_check_output(job, output) ? cli_read_one_pass(job, formula, grid) : NULL;
    if (!series)
        return;
    const cli_inputs inputs = cli_series_inputs(job, series, (ta_date){0}, (ta_date){0});
    if (ta_series_count(series) > 1) {
        if (explains)
            kit_wrong(job,
                      "--explain takes one scene, and the pass has %d: narrow them with --bounds or --where",
                      ta_series_count(series));
        else
            cli_write(job, output, mosaic_of_pass(job, series, output), &inputs, formula);
        return;
    }
    const ta_series_scene *scene = ta_series_at(series, 0);
    ta_layer **layers = kit_alloc(job, (size_t)ta_inputs_count(scene->inputs), sizeof(ta_layer *));
    for (int i = 0; i < ta_inputs_count(scene->inputs); i++)
        layers[i] = ta_inputs_at(scene->inputs, i)->layer;
    ta_layer *layer = ta_layer_calc(scene->expr, layers, grid, output->type, &output->storing);
    if (explains)
        explain(job, layer);
    else
        cli_write(job, output, layer, &inputs, formula);
}

void cli_calculate(kit_job *job, const char *formula)
{
    cli_output output = cli_wanted_output(job, TA_FLOAT32);
    const bool explains = kit_given(job, &options[EXPLAIN]);
    if (!explains && !output.file.path)
        cli_check_output(job, &output);
    const ta_grid_options grid = cli_wanted_grid(job);
    if (cli_lists_scenes(job)) {
        calculate_listed(job, formula, &output, &grid);
        return;
    }
    for (const kit_option *option = cli_series_options.options; option->name; option++)
        if (kit_given(job, option))
            kit_wrong(job, "--%s goes with --stac or --scenes; for many scenes use `tilealg composite`",
                      option->name);
    cli_inputs inputs = cli_named_inputs(job, 1);
    const ta_expr *expr = cli_compile(job, formula, &inputs);
    if (!expr || (!explains && !cli_check_output(job, &output)))
        return;
    ta_layer *layer = ta_layer_calc(expr, cli_layers(job, &inputs), &grid, output.type, &output.storing);
    if (explains)
        explain(job, layer);
    else
        cli_write(job, &output, layer, &inputs, formula);
}

static void run(kit_job *job)
{
    const char *formula = job->operands[0], *equals = formula ? strchr(formula, '=') : NULL;
    if (!formula || (equals && strchr(equals, '.') && ta_source_exists(equals + 1)))
        kit_wrong_usage(job, "the formula must come first, such as '(A - B) / (A + B)'");
    else if (formula[0] == '-' && strlen(formula) == 2 && job->operand_count > 1 &&
             !strchr(job->operands[1], '='))
        kit_wrong_usage(job, kit_format(job, "write %s=%s in place of %s %s, after the formula", formula + 1,
                                        job->operands[1], formula, job->operands[1]));
    else if (cli_read_formula_file(job))
        cli_calculate(job, job->operands[0]);
}

static const kit_group *const groups[] = {
    &cli_input_options, &cli_scene_options,  &cli_series_options, &cli_formula_options, &cli_explain_options,
    &kit_file_options,  &cli_output_options, &cli_grid_options,   &kit_run_options,     NULL};

static const kit_example examples[] = {
    {"NDVI from two files", "tilealg calc '(nir - red) / (nir + red)' red=B04.tif nir=B08.tif -o ndvi.tif"},
    {"Two named bands, from bands of one file",
     "tilealg calc '[ratio = N / R, gap = N - R]' R=image.tif:3 N=image.tif:4 -o out.tif"},
    {"Classes, from a scene without its clouds",
     "tilealg calc 'classify(ndvi, [0.2, 0.5])' --scene scene --mask clear --type uint8 -o classes.tif"},
    {"How far each cell is from the mean of all",
     "tilealg calc '(A - global_mean(A)) / global_std(A)' A=B04.tif -o z.tif"},
    {"A file for each of three bands", "tilealg calc 'A[2..4]' A=image.tif -o 'b_{band}.tif'"},
    {"Why does one cell have its value?", "tilealg calc evi --scene scene --explain 20,10"},
    {0},
};

const kit_command cli_calc = {
    "calc",
    "Compute a formula for every cell.",
    "EXPR NAME=FILE[:BAND]... -o OUT.tif",
    "Computes EXPR for every cell, in float64. NoData in an input, and results "
    "such as x/0, give NoData. BAND is a "
    "number from 1, or a name. Without one, the formula is applied to each band of "
    "the file; A[2] picks one, and A[2..4] three. In place of EXPR, @FILE reads it from a file. With {band} "
    "in the output's name, each band gets a file.\n"
    "Formulas are written as for gdal_calc, muparser or r.mapcalc: + - * / // % "
    "**, comparisons, && || !, & | ~ << >>, "
    "c ? a : b, steps such as `d = A - B; d * d`, and a final list [a, b] for "
    "several bands. Among the functions are "
    "where, nd, min, max, mean, median, clip, abs, sqrt, log, round, isin, "
    "classify, reclass, bit, bits, isnodata, "
    "coalesce, raw, argmax, percentile, global_mean, global_percentile and otsu. The indices of `tilealg "
    "index --list` are names too. The "
    "manual's formulas.md has the rest.",
    groups,
    examples,
    .takes_formula = true,
    .run = run,
    .advice =
        "Coming from gdal_calc: --calc=EXPR is the first argument, and -A FILE --A_band=2 is A=FILE:2."};

#include "cli/output.h"

#include <string.h>
#include <strings.h>

#include <tilealg/calc.h>

#include "cli/band_files.h"
#include "cli/describe.h"
#include "cli/parts.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"

static const char *storage_at(int position)
{
    return TA_BOOL + position <= TA_FLOAT64 ? ta_storage_name((ta_storage)(TA_BOOL + position)) : NULL;
}

static const char *codec_at(int position)
{
    static const char *const codecs[] = {[TA_CODEC_DEFLATE] = "deflate",
                                         [TA_CODEC_ZSTD] = "zstd",
                                         [TA_CODEC_LZW] = "lzw",
                                         [TA_CODEC_NONE] = "none",
                                         NULL};
    return codecs[position];
}

static const char *overview_method_at(int position)
{
    static const char *const methods[] = {"average", "mode", "nearest", NULL};
    return methods[position];
}

enum { TYPE, NODATA, FILL, PACK, COMPRESS, COG, OVERVIEWS, SPARSE, PARTS, DRY_RUN };
static const kit_option options[] = {
    [TYPE] = {"type", "T",
              "How cells are stored, which never affects the arithmetic; by default float32. Byte is uint8.",
              .recorded = true, .choices = storage_at, .elsewhere = "ot"},
    [NODATA] = {"nodata", "V|none",
                "The output's NoData value. Default: NaN, the largest unsigned or the smallest signed value.",
                .recorded = true, .elsewhere = "a_nodata"},
    [FILL] = {"fill", "V", "Store NoData as this ordinary value, and declare none.", .recorded = true},
    [PACK] = {"pack", "SCALE[,OFFSET]", "Store (value - OFFSET) / SCALE, and tag the file so.",
              .recorded = true, .elsewhere = "scale"},
    [COMPRESS] = {"compress", "CODEC[:LEVEL]",
                  "By default deflate at a fast level. Deflate has levels to 12, and zstd to 22.",
                  .recorded = true, .choices = codec_at, .elsewhere = "co"},
    [COG] = {"cog", NULL, "Write a cloud-optimised GeoTIFF, with overviews.", .recorded = true,
             .elsewhere = "format"},
    [OVERVIEWS] = {"overviews", "METHOD",
                   "How --cog shrinks; by default mode for classes, and otherwise average.", .recorded = true,
                   .choices = overview_method_at},
    [SPARSE] = {"sparse", NULL,
                "Leave out tiles that are all NoData. GDAL reads such a file, but not every program does.",
                .recorded = true},
    [PARTS] =
        {"parts", "CELLS",
         "With -o NAME.vrt: write COGs of this side in the folder NAME. The same call resumes the job, or "
         "brings it up to date.",
         .recorded = true},
    [DRY_RUN] = {"dry-run", NULL, "Show the grid, types, NoData, scaling and memory, and write nothing.",
                 .letter = 'n'},
    {0},
};
const kit_group cli_output_options = {NULL, options};

static ta_cell_type read_type(kit_job *job, ta_storage storage)
{
    const char *name = kit_value(job, &options[TYPE]), *nodata = kit_value(job, &options[NODATA]);
    if (name)
        storage = strcasecmp(name, "byte") == 0
                      ? TA_UINT8
                      : (ta_storage)(TA_BOOL + kit_read_choice(job, &options[TYPE], name));
    const bool fills = kit_given(job, &options[FILL]);
    if (fills && nodata && strcasecmp(nodata, "none") != 0)
        kit_wrong(job,
                  "--fill makes NoData an ordinary value, and --nodata keeps it apart: give one of them");
    ta_cell_type type = fills ? ta_cell_type_raw(storage) : ta_cell_type_of(storage);
    ta_error err;
    if (nodata && ta_cell_type_with_marker_text(storage, nodata, &type, &err) != TA_OK)
        kit_wrong(job, "--nodata: %s", err.message);
    return type;
}

static ta_kernel_options read_storing(kit_job *job, ta_storage storage)
{
    ta_kernel_options storing = {sizeof storing, .counts = kit_alloc(job, 1, sizeof(ta_counts))};
    storing.choose_nodata = !kit_given(job, &options[NODATA]);
    storing.has_fill = kit_numbers(job, &options[FILL], 1, 1, &storing.fill);
    ta_cell_type holder;
    if (storing.has_fill &&
        (storage == TA_BOOL ? storing.fill != 0 && storing.fill != 1
                            : ta_cell_type_with_marker(storage, storing.fill, &holder, NULL) != TA_OK))
        kit_wrong(job, "--fill: %s cannot hold %s", ta_storage_name(storage), kit_value(job, &options[FILL]));
    double pack[2] = {0, 0};
    if (kit_numbers(job, &options[PACK], 1, 2, pack) && pack[0] == 0)
        kit_wrong(job, "--pack: a scale cannot be 0");
    storing.pack = (ta_scaling){pack[0], pack[1]};
    return storing;
}

static ta_geotiff_write_options read_format(kit_job *job)
{
    ta_geotiff_write_options format = {
        sizeof format, .cog = kit_given(job, &options[COG]) || kit_given(job, &options[PARTS]),
        .sparse = kit_given(job, &options[SPARSE]),
        .overview_method =
            (ta_overview_method)(TA_OVERVIEW_AVERAGE + kit_choice(job, &options[OVERVIEWS], -1))};
    if (format.overview_method && !format.cog)
        kit_wrong(job, "--overviews goes with --cog");
    const char *rest = kit_value(job, &options[COMPRESS]);
    const char *codec = rest ? kit_take_until(job, &rest, ':') : NULL;
    if (rest)
        format.codec = (ta_codec)kit_read_choice(job, &options[COMPRESS], codec ? codec : rest);
    if (codec && format.codec != TA_CODEC_DEFLATE && format.codec != TA_CODEC_ZSTD)
        kit_wrong(job, "--compress: %s has no levels", codec);
    if (codec)
        format.level =
            kit_read_integer(job, &options[COMPRESS], rest, 1, format.codec == TA_CODEC_ZSTD ? 22 : 12);
    return format;
}

cli_output cli_wanted_output(kit_job *job, ta_storage storage)
{
    cli_output output = {kit_output_file(job), .dry_run = kit_given(job, &options[DRY_RUN]),
                         .type = read_type(job, storage)};
    output.storing = read_storing(job, output.type.storage);
    output.format = read_format(job);
    output.part_side = kit_integer(job, &options[PARTS], TA_MIN_PART_SIDE, TA_MAX_PART_SIDE, 0);
    output.format.keep_existing = !output.file.overwrite;
    return output;
}

/* As the file will have it. */
static const ta_band_info *written_band(kit_job *job, const ta_layer *layer, int index)
{
    ta_band_info *band = kit_alloc(job, 1, sizeof *band);
    *band = *ta_layer_band(layer, index);
    if (band->type.storage == TA_FLOAT32 || band->type.storage == TA_FLOAT64)
        band->palette_size = 0;
    if (band->type.storage == TA_BOOL)
        band->type = ta_cell_type_raw(TA_UINT8);
    band->quality = false;
    return band;
}

bool cli_check_output(kit_job *job, const cli_output *output)
{
    if (output->part_side)
        return cli_check_parts(job, output);
    return output->dry_run && !output->file.path ? kit_ok(job) : kit_check_file(job, output->file, ".tif");
}

static const char *input_text(kit_job *job, const cli_input *input)
{
    const int bands = ta_layer_band_count(input->layer);
    return kit_format(job, "%s (%s%s)", kit_join(job, input->name, "=", input->source),
                      bands > 1 ? kit_format(job, "%d bands; the first: ", bands) : "",
                      cli_band_text(job, ta_layer_band(input->layer, 0)));
}

/* Nothing here may differ between two runs of one call, on any machine or thread count. */
static void record(kit_job *job, const cli_inputs *inputs, const char *formula, ta_date date,
                   ta_geotiff_write_options *format)
{
    ta_metadata_item *items = kit_alloc(job, 5, sizeof *items) /* with room for a scene's date */;
    const char **lines = kit_alloc(job, (size_t)inputs->count, sizeof(const char *));
    int used = 0, count = 0;
    for (int i = 0; i < inputs->count; i++)
        if (inputs->items[i].layer)
            lines[used++] = input_text(job, &inputs->items[i]);
    items[count++] = (ta_metadata_item){"TILEALG_COMMAND", kit_recorded_call(job)};
    if (formula)
        items[count++] = (ta_metadata_item){"TILEALG_FORMULA", formula};
    if (used)
        items[count++] = (ta_metadata_item){"TILEALG_INPUTS", kit_join_all(job, lines, used, "\n")};
    if (date.year)
        items[count++] = (ta_metadata_item){TA_DATE_ITEM, kit_format(job, "%s", ta_date_text(date).text)};
    for (int i = 0; i < count; i++)
        items[i].value = kit_printable(job, items[i].value);
    format->metadata = items;
    format->metadata_count = count;
}

static const char *files_text(kit_job *job, const cli_output *output, const ta_layer *layer,
                              const char *formula)
{
    const char *const *paths =
        output->scene_paths ? output->scene_paths : cli_band_paths(job, output->file.path, layer, formula);
    const int count = output->scene_paths ? ta_layer_scene_count(layer) : ta_layer_band_count(layer);
    if (!paths || count == 1)
        return paths ? paths[0] : output->file.path;
    return kit_format(job, "%d files, from %s to %s", count, paths[0], paths[count - 1]);
}

void cli_print_inputs(kit_job *job, const cli_inputs *inputs)
{
    for (int i = 0; i < inputs->count; i++)
        if (inputs->items[i].layer)
            cli_print_field(job, "Input",
                            kit_join(job, input_text(job, &inputs->items[i]), "\n",
                                     inputs->items[i].features
                                         ? "polygons, burnt onto the output's grid"
                                         : ta_grid_describe(ta_layer_grid(inputs->items[i].layer)).text));
}

static bool describe_job(kit_job *job, const cli_output *output, const ta_layer *layer,
                         const cli_inputs *inputs, const char *formula)
{
    ta_layer_plan plan = {.size = sizeof plan};
    ta_error err;
    if (!kit_ok(job) || !kit_accept(job, ta_layer_get_plan(layer, &plan, &err), &err))
        return false;
    cli_print_inputs(job, inputs);
    if (formula)
        cli_print_field(job, "Formula", formula);
    cli_print_field(
        job, "Output",
        kit_format(job, "%s, %s%s", output->file.path ? files_text(job, output, layer, formula) : "a GeoTIFF",
                   codec_at(output->format.codec), output->format.cog ? ", cloud-optimised" : ""));
    cli_print_field(job, "Grid", ta_grid_describe(ta_layer_grid(layer)).text);
    for (int band = 0; band < ta_layer_band_count(layer); band++)
        cli_print_band(job, band + 1, written_band(job, layer, band));
    cli_print_plan(job, &plan, ta_layer_global_passes(layer),
                   output->file.path ? "" : " and the writer's buffers");
    return true;
}

/* `paths` has one for each band or, in a series, for each scene; or is NULL. */
static cli_parts add_parts(kit_job *job, const cli_output *output, ta_layer *layer, const char *const *paths,
                           ta_geotiff_write_options format)
{
    const ta_parts_options wanted = cli_parts_options(job, output, &format);
    cli_parts parts = {0};
    if (!paths)
        cli_add_parts(job, &parts, ta_parts_write(layer, output->file.path, &wanted));
    for (int band = 0; paths && !output->scene_paths && band < ta_layer_band_count(layer); band++)
        cli_add_parts(job, &parts, ta_parts_write(ta_layer_select_band(layer, band), paths[band], &wanted));
    ta_metadata_item *date = (ta_metadata_item *)&format.metadata[format.metadata_count++];
    for (int scene = 0; output->scene_paths && scene < ta_layer_scene_count(layer); scene++) {
        *date = (ta_metadata_item){TA_DATE_ITEM,
                                   kit_format(job, "%s", ta_date_text(ta_layer_date(layer, scene)).text)};
        cli_add_parts(job, &parts,
                      ta_parts_write(ta_layer_select_scenes(layer, &scene, 1), paths[scene], &wanted));
    }
    return parts;
}

static const char *contents_text(kit_job *job, const ta_layer *layer)
{
    const ta_grid *grid = ta_layer_grid(layer);
    ta_band_info all = *written_band(job, layer, 0);
    for (int band = 1; all.unit && band < ta_layer_band_count(layer); band++) {
        const char *unit = ta_layer_band(layer, band)->unit;
        all.unit = unit && strcmp(unit, all.unit) == 0 ? all.unit : NULL;
    }
    return kit_format(job, "%d x %d cells, %s of %s", grid->cols, grid->rows,
                      kit_plural(job, ta_layer_band_count(layer), "band"), cli_band_text(job, &all));
}

static bool run_job(kit_job *job)
{
    if (kit_run(job))
        return true;
    kit_hint(job, TA_ERR_NODATA, "Add --fill V, or let the output have a --nodata value.");
    return false;
}

bool cli_write(kit_job *job, const cli_output *output, ta_layer *layer, const cli_inputs *inputs,
               const char *formula)
{
    if (!kit_ok(job))
        return false;
    ta_geotiff_write_options format = output->format;
    record(job, inputs, formula, output->scene_paths ? (ta_date){0} : cli_date_of_result(job, layer, inputs),
           &format);
    const char *const *band_paths = cli_band_paths(job, output->file.path, layer, formula);
    if (band_paths && output->scene_paths)
        return kit_wrong(job, "a series has a file for each {date} or for each {band}, but not both");
    for (int band = 0; band_paths && !output->part_side && band < ta_layer_band_count(layer); band++)
        if (!kit_check_file(job, (kit_file){band_paths[band], output->file.overwrite}, ".tif"))
            return false;
    /* This only builds, so a dry run meets the writer's refusals too. */
    cli_parts parts = {0};
    if (output->part_side)
        parts = add_parts(job, output, layer, band_paths ? band_paths : output->scene_paths, format);
    else if (output->scene_paths)
        ta_geotiff_write_scenes(layer, output->scene_paths, &format);
    else if (band_paths)
        ta_geotiff_write_bands(layer, band_paths, &format);
    else if (output->file.path)
        ta_geotiff_write(layer, output->file.path, &format);
    if (output->dry_run) {
        if (describe_job(job, output, layer, inputs, formula))
            cli_print_parts(job, output, &parts);
        return kit_ok(job);
    }
    if (!run_job(job))
        return false;
    const char *files = files_text(job, output, layer, formula);
    if (output->part_side)
        cli_summarise_parts(job, output, &parts, files, contents_text(job, layer));
    else
        kit_summarise(job, files, contents_text(job, layer), output->storing.counts);
    return true;
}

bool cli_write_plan(kit_job *job, const cli_output *output, const ta_scene_plan *plan,
                    ta_series_result_fn *result, void *user, ta_layer *const *first, const char *formula)
{
    ta_geotiff_write_options format = output->format;
    record(job, &(cli_inputs){0}, formula, (ta_date){0}, &format);
    const ta_parts_options wanted = cli_parts_options(job, output, &format);
    cli_parts parts = {0};
    cli_add_parts(job, &parts, ta_parts_write_plan(plan, result, user, output->file.path, &wanted));
    if (!kit_ok(job))
        return false;
    if (output->dry_run) {
        cli_print_field(job, "Scenes", kit_count_text(job, (uint64_t)ta_scene_plan_count(plan)));
        cli_print_field(job, "Formula", formula);
        cli_print_field(job, "Output", kit_format(job, "%s, %s", output->file.path, codec_at(format.codec)));
        cli_print_field(job, "Grid", ta_grid_describe(ta_scene_plan_grid(plan)).text);
        cli_print_parts(job, output, &parts);
    } else if (run_job(job)) {
        cli_summarise_parts(job, output, &parts, output->file.path, contents_text(job, *first));
    }
    return kit_ok(job);
}

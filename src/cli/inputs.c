#include "cli/inputs.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tilealg/raster.h>
#include <tilealg/scene.h>

#include "cmdkit/options.h"
#include "cmdkit/text.h"

enum { RAW, NODATA, SCALE };
static const kit_option options[] = {
    [RAW] = {"raw", NULL, "Read stored values, and ignore the inputs' scale and offset.", .recorded = true},
    [NODATA] = {"input-nodata", "[NAME=]V",
                "NoData of one input or of all, in place of the file's: a number, nan or none.",
                .repeats = true, .recorded = true, .elsewhere = "hideNoData"},
    [SCALE] = {"input-scale", "[NAME=]SCALE[,OFFSET]",
               "Read one input, or all but quality bands, as stored * SCALE + OFFSET, whatever the tags say.",
               .repeats = true, .recorded = true},
    {0},
};
const kit_group cli_input_options = {"Inputs", options};

static const char *sensor_at(int position)
{
    static const char *const sensors[] = {"sentinel2", "landsat",  "landsat4", "landsat5",
                                          "landsat7",  "landsat8", "landsat9", "hls",
                                          "hls-l30",   "hls-s30",  NULL};
    return sensors[position];
}

enum { SCENE, SENSOR, OFFSET };
static const kit_option scene_options[] = {
    [SCENE] = {"scene", "[PREFIX=]DIR",
               "A folder of Sentinel-2 L2A, Landsat Collection 2 or HLS bands. It gives the names red, nir, "
               "qa, clear "
               "and so on (or PREFIX.red ...), with the product's scale, offset and fill.",
               .repeats = true, .recorded = true},
    [SENSOR] = {"sensor", "[PREFIX=]NAME", "The scene's sensor, where its file names don't tell.",
                .repeats = true, .recorded = true, .choices = sensor_at},
    [OFFSET] = {"offset", "[PREFIX=]V",
                "A Sentinel-2 scene's offset, -0.1 or 0, in place of what its tags and metadata say.",
                .repeats = true, .recorded = true},
    {0},
};
const kit_group cli_scene_options = {NULL, scene_options};

static void forget_definition(cli_inputs *inputs, const char *name)
{
    for (int i = 0; i < inputs->definition_count; i++)
        if (strcmp(inputs->definitions[i].name, name) == 0)
            inputs->definitions[i] = inputs->definitions[--inputs->definition_count];
}

void cli_define(kit_job *job, cli_inputs *inputs, const char *name, const char *formula)
{
    forget_definition(inputs, name);
    inputs->definitions =
        kit_with_room(job, inputs->definitions, inputs->definition_count, sizeof *inputs->definitions);
    inputs->definitions[inputs->definition_count++] = (ta_expr_definition){name, formula};
}

void cli_add_input(kit_job *job, cli_inputs *inputs, cli_input input)
{
    for (cli_input *old = inputs->items; input.name && inputs->count && old < inputs->items + inputs->count;
         old++) {
        if (!old->name || strcmp(old->name, input.name) != 0)
            continue;
        if (old->file || !input.file)
            kit_wrong(job, "the name %s is given to both %s and %s%s", input.name, old->source, input.source,
                      input.file ? "" : "\nGive each scene a prefix: --scene before=DIR --scene after=DIR");
        *old = input;
        return;
    }
    if (input.name)
        forget_definition(inputs, input.name);
    inputs->items = kit_with_room(job, inputs->items, inputs->count, sizeof input);
    inputs->items[inputs->count++] = input;
}

static ta_layer *with_given_scaling(kit_job *job, ta_layer *layer, const char *name)
{
    const char *text = kit_value_for(job, &options[SCALE], name);
    const bool for_all = text == kit_value_for(job, &options[SCALE], NULL);
    double numbers[2] = {1, 0};
    if (!text || !kit_read_numbers(job, &options[SCALE], text, 1, 2, numbers))
        return layer;
    if (numbers[0] == 0)
        kit_wrong(job, "--input-scale: a scale cannot be 0");
    for (int band = 0; band < ta_layer_band_count(layer); band++) {
        ta_band_info info = *ta_layer_band(layer, band);
        if (info.quality && !for_all)
            kit_wrong(job, "--input-scale: %s is a quality band, which is never scaled", name);
        info.scaling = (ta_scaling){numbers[0], numbers[1]};
        layer = info.quality ? layer : ta_layer_with_band(layer, band, &info);
    }
    return layer;
}

/* Files */

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int cli_find_band(kit_job *job, const ta_layer *layer, const char *path, const char *text)
{
    const int count = ta_layer_band_count(layer);
    const long number = is_number(text) ? strtol(text, NULL, 10) : 0;
    if (number >= 1 && number <= count)
        return (int)number - 1;
    kit_guess guess = {.typed = text};
    int found = -1;
    for (int band = 0; band < count; band++) {
        const char *name = ta_layer_band(layer, band)->name;
        if (name && strcasecmp(name, text) == 0) {
            if (found >= 0)
                kit_wrong(job, "bands %d and %d of %s are both named %s: give a number", found + 1, band + 1,
                          path, text);
            found = band;
        } else if (name) {
            kit_offer(&guess, name, name);
        }
    }
    if (found < 0)
        kit_wrong(job, "%s has %s, counted from 1, and no band \"%s\"%s", path,
                  kit_plural(job, count, "band"), text, kit_suggestion(job, &guess));
    return kit_ok(job) ? found : -1;
}

/* Cuts ":BAND" off, unless it is part of a file's name. */
static const char *take_band(char *path)
{
    char *colon = strrchr(path, ':');
    if (!colon || access(path, F_OK) == 0)
        return NULL;
    *colon = '\0';
    if (is_number(colon + 1) || access(path, F_OK) == 0)
        return colon + 1;
    *colon = ':';
    return NULL;
}

bool cli_source_exists(kit_job *job, const char *source)
{
    char *path = kit_format(job, "%s", source);
    take_band(path);
    return access(path, F_OK) == 0;
}

/* Inputs that are bands of one file share it, and so its decoded blocks. */
static ta_layer *read_file(kit_job *job, const cli_inputs *inputs, const char *path, const char *nodata,
                           bool raw)
{
    for (int i = 0; i < inputs->count; i++)
        if (inputs->items[i].file && inputs->items[i].nodata == nodata &&
            strcmp(inputs->items[i].path, path) == 0)
            return inputs->items[i].file;
    if (access(path, F_OK) != 0 && (strstr(path, "://") || strncmp(path, "/vsi", 4) == 0))
        kit_fail(job, "cannot read %s: only local files are read, so fetch or unpack it first", path);
    return ta_raster_open(job->flow, path, TA_OPTIONS(ta_raster_options, .nodata = nodata, .raw = raw));
}

ta_layer *cli_add_file(kit_job *job, cli_inputs *inputs, const char *name, const char *source)
{
    if (!kit_ok(job))
        return NULL;
    char *path = kit_format(job, "%s", source);
    const char *band = take_band(path), *nodata = kit_value_for(job, &options[NODATA], name);
    ta_layer *file = read_file(job, inputs, path, nodata, kit_given(job, &options[RAW]));
    const int first = file && band ? cli_find_band(job, file, path, band) : 0;
    if (!kit_ok(job))
        return NULL;
    ta_layer *layer = with_given_scaling(job, band ? ta_layer_select_band(file, first) : file, name);
    cli_add_input(job, inputs, (cli_input){name, source, layer, file, first, path, nodata});
    return kit_ok(job) ? layer : NULL;
}

ta_layer *cli_read_as_it_is(kit_job *job, const char *source)
{
    char *path = kit_format(job, "%s", source);
    const char *band = take_band(path);
    ta_layer *file = read_file(job, &(cli_inputs){0}, path, NULL, false);
    return file && band ? ta_layer_select_band(file, cli_find_band(job, file, path, band)) : file;
}

/* Scenes */

static ta_layer *with_given_labels(kit_job *job, ta_layer *layer, const char *name)
{
    const char *nodata = kit_value_for(job, &options[NODATA], name);
    ta_band_info info = *ta_layer_band(layer, 0);
    /* A value for all is meant for the measurements: 0 is a clear cell in some quality bands. */
    if (info.quality && nodata == kit_value_for(job, &options[NODATA], NULL))
        nodata = NULL;
    ta_error err;
    if (nodata && info.file_storage)
        kit_wrong(job, "--input-nodata: %s has a mask, not a NoData value; bind it as %s=FILE", name, name);
    if (nodata && ta_cell_type_with_marker_text(info.type.storage, nodata, &info.type, &err) != TA_OK)
        kit_wrong(job, "--input-nodata for %s: %s", name, err.message);
    if (kit_given(job, &options[RAW]))
        info.scaling = (ta_scaling){1, 0};
    return with_given_scaling(job, ta_layer_with_band(layer, 0, &info), name);
}

const kit_option *cli_scene_option(void)
{
    return &scene_options[SCENE];
}

const ta_scene *cli_add_scene(kit_job *job, cli_inputs *inputs, const char *prefix, const char *folder,
                              double known_offset)
{
    const char *offset = kit_value_for(job, &scene_options[OFFSET], prefix);
    ta_scene_options wanted = {sizeof wanted, kit_value_for(job, &scene_options[SENSOR], prefix), prefix,
                               .has_offset = offset || known_offset == 0 || known_offset == -0.1,
                               .offset = known_offset};
    if (offset)
        kit_read_numbers(job, &scene_options[OFFSET], offset, 1, 1, &wanted.offset);
    const ta_scene *scene = kit_ok(job) ? ta_scene_read(job->flow, folder, &wanted) : NULL;
    if (!scene)
        return NULL;
    for (int i = 0; i < scene->input_count && kit_ok(job); i++) {
        const char *name = scene->inputs[i].name;
        cli_add_input(
            job, inputs,
            (cli_input){name, scene->paths[i], .layer = with_given_labels(job, scene->layers[i], name)});
    }
    for (int i = 0; i < scene->definition_count; i++)
        cli_define(job, inputs, scene->definitions[i].name, scene->definitions[i].formula);
    return kit_ok(job) ? scene : NULL;
}

static void add_given_scenes(kit_job *job, cli_inputs *inputs)
{
    const char **prefixes = kit_alloc(job, (size_t)job->argument_count, sizeof(const char *));
    const char **folders = kit_alloc(job, (size_t)job->argument_count, sizeof(const char *));
    int count = 0;
    const char *folder;
    for (int position = 0; (folder = kit_next(job, &scene_options[SCENE], &position)); count++) {
        prefixes[count] = is_folder(folder) ? NULL : kit_take_until(job, &folder, '=');
        folders[count] = folder;
    }
    for (int option = SENSOR; option <= OFFSET; option++) {
        if (count == 0 && kit_given(job, &scene_options[option]))
            kit_wrong(job,
                      "--%s goes with --scene DIR; for single files there is --input-scale NAME=SCALE,OFFSET",
                      scene_options[option].name);
        kit_check_names(job, &scene_options[option], prefixes, count, "scene");
    }
    for (int i = 0; i < count; i++) {
        const ta_scene *scene = cli_add_scene(job, inputs, prefixes[i], folders[i], NAN);
        if (scene)
            kit_notice(job, "%s is %s%s", folders[i], scene->product,
                       scene->date.year ? kit_format(job, " of %s", ta_date_text(scene->date).text) : "");
    }
}

/* A call's inputs */

bool cli_check_inputs(kit_job *job, const cli_inputs *inputs)
{
    const char **names = kit_alloc(job, (size_t)inputs->count, sizeof(const char *));
    for (int i = 0; i < inputs->count; i++)
        names[i] = inputs->items[i].name;
    return kit_check_names(job, &options[NODATA], names, inputs->count, "input") &&
           kit_check_names(job, &options[SCALE], names, inputs->count, "input");
}

bool cli_check_named(kit_job *job, const char *word)
{
    const char *equals = strchr(word, '='), *quoted = kit_quoted(job, word);
    if (equals && equals > word && equals[1])
        return true;
    return kit_wrong_usage(
        job, is_folder(word) ? kit_format(job, "%s is a folder: for a scene, write --scene %s", word, quoted)
             : access(word, F_OK) == 0
                 ? kit_format(job, "%s needs a name: write NAME=%s", word, quoted)
                 : kit_format(
                       job, "\"%s\" is not NAME=FILE. If it is part of a formula, put all of that in quotes",
                       word));
}

cli_inputs cli_named_inputs(kit_job *job, int first)
{
    cli_inputs inputs = {0};
    for (int i = first; i < job->operand_count; i++)
        cli_check_named(job, job->operands[i]);
    add_given_scenes(job, &inputs);
    for (int i = first; i < job->operand_count && kit_ok(job); i++) {
        const char *source = job->operands[i], *name = kit_take_until(job, &source, '=');
        cli_add_file(job, &inputs, name, source);
    }
    if (inputs.count == 0)
        kit_wrong_usage(job, "there is no input: add NAME=FILE, or --scene DIR");
    cli_check_inputs(job, &inputs);
    return inputs;
}

cli_inputs cli_plain_inputs(kit_job *job, int first, int most)
{
    cli_inputs inputs = {0};
    if (job->operand_count <= first)
        kit_wrong_usage(job, "the file to read is missing");
    else if (job->operand_count - first > most)
        kit_wrong_usage(job, kit_format(job, "\"%s\" is one argument too many", job->operands[first + most]));
    for (int i = first; i < job->operand_count; i++)
        cli_add_file(job, &inputs, NULL, job->operands[i]);
    cli_check_inputs(job, &inputs);
    return inputs;
}

ta_layer **cli_layers(kit_job *job, const cli_inputs *inputs)
{
    ta_layer **layers = kit_alloc(job, (size_t)inputs->count, sizeof(ta_layer *));
    for (int i = 0; i < inputs->count; i++)
        layers[i] = inputs->items[i].layer;
    return layers;
}

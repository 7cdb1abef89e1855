#include "cli/inputs.h"

#include <string.h>
#include <sys/stat.h>

#include <tilealg/composite.h>
#include <tilealg/remote.h>

#include "cli/grid.h"
#include "cli/operation.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"
#include "frontend/frontend.h"

enum { RAW, NODATA, SCALE, CRS };
static const kit_option options[] = {
    [RAW] = {"raw", NULL, "Read stored values, and ignore the inputs' scale and offset.", .recorded = true},
    [NODATA] = {"input-nodata", "[NAME=]V",
                "NoData of one input or of all, in place of the file's: a number, nan or none.",
                .repeats = true, .recorded = true, .elsewhere = "hideNoData"},
    [SCALE] = {"input-scale", "[NAME=]SCALE[,OFFSET]",
               "Read one input, or all but quality bands, as stored * SCALE + OFFSET, whatever the tags say.",
               .repeats = true, .recorded = true},
    [CRS] = {"input-crs", "[NAME=]CRS",
             "The CRS of the files that lack one or, with a name, of that input whatever it says. An input "
             "with no name goes by its FILE.",
             .repeats = true, .recorded = true, .elsewhere = "s_srs"},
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
               "Sentinel-2, Landsat Collection 2 or HLS bands: a folder, a .zip or .tar, a quoted glob of "
               "files, or "
               "one file with named bands. It gives the names red, nir, qa, clear and so on (or PREFIX.red "
               "...), with the product's scale, offset and fill.",
               .repeats = true, .recorded = true},
    [SENSOR] = {"sensor", "[PREFIX=]NAME", "The scene's sensor, where its file names don't tell.",
                .repeats = true, .recorded = true, .choices = sensor_at},
    [OFFSET] = {"offset", "[PREFIX=]V",
                "A Sentinel-2 scene's offset, -0.1 or 0, in place of what its tags and metadata say.",
                .repeats = true, .recorded = true},
    {0},
};
const kit_group cli_scene_options = {NULL, scene_options};

const kit_option *cli_scene_option(void)
{
    return &scene_options[SCENE];
}

/* NULL if the first equals sign is that of a PROJ string, or is inside WKT or JSON. */
static const char *take_crs_name(kit_job *job, const char **value)
{
    const char *start = *value + strspn(*value, " ");
    const bool is_crs =
        *start == '+' || strncmp(start, "proj=", 5) == 0 || start[strcspn(start, "=[{")] != '=';
    return is_crs ? NULL : kit_take_until(job, value, '=');
}

const ta_crs *cli_input_crs(kit_job *job, const char *name)
{
    const char *value, *found = NULL;
    for (int position = 0; (value = kit_next(job, &options[CRS], &position));) {
        const char *given = take_crs_name(job, &value);
        if (given && name ? strcmp(given, name) != 0 : given != name)
            continue;
        if (found)
            kit_wrong(job, "--input-crs is given twice%s%s", name ? " for " : "", name ? name : "");
        found = value;
    }
    return found ? cli_parse_crs(job, found) : NULL;
}

ta_input_options cli_wanted_inputs(kit_job *job)
{
    ta_input_override *overrides = kit_alloc(job, (size_t)job->argument_count, sizeof *overrides);
    int count = 0;
    const char *value;
    for (int position = 0; (value = kit_next(job, &options[NODATA], &position));) {
        const char *name = kit_take_until(job, &value, '=');
        overrides[count++] = (ta_input_override){name, .nodata = value};
    }
    for (int position = 0; (value = kit_next(job, &options[SCALE], &position));) {
        const char *name = kit_take_until(job, &value, '=');
        double numbers[2] = {1, 0};
        if (kit_read_numbers(job, &options[SCALE], value, 1, 2, numbers) && numbers[0] == 0)
            kit_wrong(job, "--input-scale: a scale cannot be 0");
        overrides[count++] = (ta_input_override){name, .scaling = {numbers[0], numbers[1]}};
    }
    for (int position = 0; (value = kit_next(job, &options[CRS], &position));) {
        const char *name = take_crs_name(job, &value);
        overrides[count++] = (ta_input_override){name, .crs = cli_input_crs(job, name)};
    }
    return (ta_input_options){sizeof(ta_input_options), .raw = kit_given(job, &options[RAW]),
                              .overrides = overrides, .override_count = count};
}

ta_scene_options cli_wanted_scene(kit_job *job, const char *prefix)
{
    const char *offset = kit_value_for(job, &scene_options[OFFSET], prefix);
    ta_scene_options wanted = {sizeof wanted, kit_value_for(job, &scene_options[SENSOR], prefix), prefix,
                               .has_offset = offset != NULL};
    if (offset)
        kit_read_numbers(job, &scene_options[OFFSET], offset, 1, 1, &wanted.offset);
    return wanted;
}

/* NULL once the job has failed. */
static ta_inputs *set_of(kit_job *job, cli_inputs *inputs)
{
    if (!inputs->set) {
        const ta_input_options wanted = cli_wanted_inputs(job);
        inputs->set = ta_inputs_new(job->flow, &wanted);
    }
    return kit_ok(job) ? inputs->set : NULL;
}

static void copy_new_items(kit_job *job, cli_inputs *inputs)
{
    for (; inputs->count < ta_inputs_count(inputs->set); inputs->count++) {
        inputs->items = kit_with_room(job, inputs->items, inputs->count, sizeof *inputs->items);
        inputs->items[inputs->count] = *ta_inputs_at(inputs->set, inputs->count);
    }
}

/* Files */

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

ta_layer *cli_add_file(kit_job *job, cli_inputs *inputs, const char *name, const char *source)
{
    const int position =
        ta_inputs_add(set_of(job, inputs), TA_OPTIONS(ta_asset, .name = name, .source = source));
    copy_new_items(job, inputs);
    if (position < 0 || !inputs->items)
        return NULL;
    inputs->items[position] = *ta_inputs_at(inputs->set, position);
    return inputs->items[position].layer;
}

ta_layer *cli_read_as_it_is(kit_job *job, const char *source)
{
    const ta_input_override lacking = {.crs = cli_input_crs(job, NULL)};
    ta_inputs *set =
        ta_inputs_new(job->flow, TA_OPTIONS(ta_input_options, .overrides = &lacking, .override_count = 1));
    return cli_add_file(job, &(cli_inputs){.set = set}, NULL, source);
}

const ta_crs *cli_crs_of_features(kit_job *job, const char *source, const char *option)
{
    const ta_crs *by_option = cli_input_crs(job, option), *by_file = cli_input_crs(job, source);
    return by_option ? by_option : by_file;
}

const ta_features *cli_read_features(kit_job *job, const char *source, const char *option,
                                     ta_geometry_kind kind, const char *const *fields)
{
    const ta_features_options wanted = {sizeof wanted, kind, .crs = cli_crs_of_features(job, source, option),
                                        .fallback_crs = cli_input_crs(job, NULL), .fields = fields};
    return kit_ok(job) ? ta_features_open(job->flow, source, &wanted) : NULL;
}

/* Scenes */

static const ta_scene *add_scene(kit_job *job, cli_inputs *inputs, const char *prefix, const char *folder)
{
    const ta_scene_options wanted = cli_wanted_scene(job, prefix);
    if (!kit_ok(job))
        return NULL;
    const bool follows_another = inputs->count > 0;
    const ta_scene *scene = ta_inputs_add_folder(set_of(job, inputs), folder, &wanted);
    if (!is_folder(folder) && strpbrk(folder, "*?[{"))
        kit_hint(job, TA_ERR_ARGUMENT,
                 "For many scenes, use `tilealg composite`: with --reduce first --per day, it writes a file "
                 "for each date.");
    else if (follows_another && !prefix)
        kit_hint(job, TA_ERR_ARGUMENT, "Give each scene a prefix: --scene before=DIR --scene after=DIR");
    copy_new_items(job, inputs);
    return scene;
}

static void add_given_scenes(kit_job *job, cli_inputs *inputs)
{
    const char **prefixes = kit_alloc(job, (size_t)job->argument_count, sizeof(const char *));
    const char **folders = kit_alloc(job, (size_t)job->argument_count, sizeof(const char *));
    int count = 0;
    const char *folder;
    for (int position = 0; (folder = kit_next(job, &scene_options[SCENE], &position)); count++) {
        prefixes[count] = ta_is_url(folder) || *folder == '/' || is_folder(folder)
                              ? NULL
                              : kit_take_until(job, &folder, '=');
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
        const ta_scene *scene = add_scene(job, inputs, prefixes[i], folders[i]);
        if (scene)
            kit_notice(job, "%s is %s%s", ta_url_shown(folders[i]).text, scene->product,
                       scene->date.year ? kit_format(job, " of %s", ta_date_text(scene->date).text) : "");
    }
}

/* A call's inputs */

static const char *name_or_source(const ta_named_input *input)
{
    return input->name ? input->name : input->source;
}

/* Whether an option gives zones, polygons or points that go by this name, which is its own or its value. */
static bool has_features(const kit_job *job, const char *name)
{
    for (const kit_argument *given = job->arguments; given < job->arguments + job->argument_count; given++) {
        const char *option = given->option->name;
        if ((strcmp(option, "zones") == 0 || strcmp(option, "clip") == 0 || strcmp(option, "at") == 0) &&
            (!name || strcmp(name, option) == 0 || strcmp(name, given->value) == 0))
            return true;
    }
    return false;
}

static bool check_crs_names(kit_job *job, const ta_inputs *inputs)
{
    const char *value;
    for (int position = 0; (value = kit_next(job, &options[CRS], &position)) && kit_ok(job);) {
        const char *name = take_crs_name(job, &value);
        const ta_crs *crs = cli_input_crs(job, name);
        bool applies = (!name && cli_has_option(job, "like")) || has_features(job, name);
        const ta_named_input *input;
        for (int i = 0; !applies && (input = ta_inputs_at(inputs, i)); i++)
            applies = name ? strcmp(name, name_or_source(input)) == 0
                           : ta_crs_equal(ta_layer_grid(input->layer)->crs, crs);
        if (!applies && name)
            kit_wrong(job, "--input-crs: there is no input named \"%s\"", name);
        else if (!applies && (input = ta_inputs_at(inputs, 0)))
            kit_warn(job,
                     "--input-crs is for files that lack a CRS, and %s keeps its own, %s: to replace that, "
                     "write --input-crs %s=CRS",
                     name_or_source(input), ta_crs_name(ta_layer_grid(input->layer)->crs),
                     name_or_source(input));
    }
    return kit_ok(job);
}

bool cli_check_inputs(kit_job *job, const ta_inputs *inputs)
{
    const int count = ta_inputs_count(inputs);
    const char **names = kit_alloc(job, (size_t)count, sizeof(const char *));
    for (int i = 0; i < count; i++)
        names[i] = ta_inputs_at(inputs, i)->name;
    return kit_check_names(job, &options[NODATA], names, count, "input") &&
           kit_check_names(job, &options[SCALE], names, count, "input") && check_crs_names(job, inputs);
}

bool cli_check_named(kit_job *job, const char *word)
{
    const char *equals = strchr(word, '='), *quoted = kit_quoted(job, word);
    if (equals && equals > word && equals[1] && !ta_is_url(word))
        return true;
    const bool exists = is_folder(word) || ta_source_exists(word);
    if (exists && kit_given(job, &scene_options[SCENE]))
        return kit_wrong_usage(job, kit_format(job,
                                               "%s has no NAME= before it. If it is another scene, put "
                                               "the glob of --scene in quotes, or repeat that option",
                                               word));
    return kit_wrong_usage(
        job, is_folder(word) ? kit_format(job, "%s is a folder: for a scene, write --scene %s", word, quoted)
             : exists
                 ? kit_format(job, "%s needs a name: write NAME=%s", word, quoted)
                 : kit_format(
                       job, "\"%s\" is not NAME=FILE. If it is part of a formula, put all of that in quotes",
                       word));
}

cli_inputs cli_named_inputs(kit_job *job, int first)
{
    cli_inputs inputs = {0};
    for (int i = first; i < job->operand_count; i++)
        if (cli_check_named(job, job->operands[i]))
            ta_raster_open_ahead(job->flow, strchr(job->operands[i], '=') + 1);
    add_given_scenes(job, &inputs);
    for (int i = first; i < job->operand_count && kit_ok(job); i++) {
        const char *source = job->operands[i], *name = kit_take_until(job, &source, '=');
        cli_add_file(job, &inputs, name, source);
    }
    if (inputs.count == 0)
        kit_wrong_usage(job, "there is no input: add NAME=FILE, or --scene DIR");
    cli_check_inputs(job, inputs.set);
    return inputs;
}

cli_inputs cli_plain_inputs(kit_job *job, int first, int most)
{
    cli_inputs inputs = {0};
    if (job->operand_count <= first)
        kit_wrong_usage(job, "the file to read is missing");
    else if (job->operand_count - first > most)
        kit_wrong_usage(job, kit_format(job, "\"%s\" is one argument too many", job->operands[first + most]));
    for (int i = first; i < job->operand_count && kit_ok(job); i++)
        ta_raster_open_ahead(job->flow, job->operands[i]);
    for (int i = first; i < job->operand_count; i++)
        cli_add_file(job, &inputs, NULL, job->operands[i]);
    cli_check_inputs(job, inputs.set);
    return inputs;
}

ta_date cli_date_of_result(kit_job *job, const ta_layer *result, const cli_inputs *inputs)
{
    ta_date *dates = kit_alloc(job, (size_t)inputs->count, sizeof *dates);
    for (int i = 0; i < inputs->count; i++)
        dates[i] = inputs->items[i].layer ? inputs->items[i].date : (ta_date){0};
    return ta_result_date(result, dates, inputs->count);
}

ta_layer **cli_layers(kit_job *job, const cli_inputs *inputs)
{
    ta_layer **layers = kit_alloc(job, (size_t)inputs->count, sizeof(ta_layer *));
    for (int i = 0; i < inputs->count; i++)
        layers[i] = inputs->items[i].layer;
    return layers;
}

/* tilealg interpolate */
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/grid.h"
#include "cli/interpolate_picture.h"
#include "cli/interpolate_points.h"
#include "cli/output.h"
#include "cmdkit/canvas.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"
#include "frontend/frontend.h"

enum { METHODS = TA_METHOD_KED + 1, ALL_METHODS = METHODS };

static const char *method_at(int position)
{
    return position == ALL_METHODS ? "all" : ta_estimator_method_name((ta_estimator_method)position);
}

static const char *model_at(int position)
{
    return ta_variogram_model_name((ta_variogram_model)position);
}

enum { VALUE, CLASS };
static const kit_option sample_options[] = {
    [VALUE] = {"value", "COLUMN", "The column to estimate.", .recorded = true, .elsewhere = "zfield"},
    [CLASS] = {"class", "NAME[,NAME...]",
               "Covariates that are classes, such as land use: codes, or names in a table.", .repeats = true,
               .recorded = true},
    {0},
};

enum { METHOD, K, LOG, POWER, VARIOGRAM, SMOOTHNESS, PICTURE, VARIANCE, AT, VALIDATE, BLOCKS, RESIDUALS };
static const kit_option options[] = {
    [METHOD] = {"method", "M", "The estimator. --validate takes all by default.", .recorded = true,
                .choices = method_at},
    [K] = {"k", "N|all",
           "Neighbours of each estimate. By default cross-validation chooses for laswr and gwr, idw takes "
           "all, and "
           "kriging and ked all of up to 3,000 samples, or else 64.",
           .recorded = true, .elsewhere = "nmax"},
    [LOG] = {"log", NULL, "Work on logarithms. Estimates are turned back; variances and errors are not.",
             .recorded = true},
    [POWER] = {"power", "P", "The power of the distance in idw; by default 2.", .recorded = true,
               .elsewhere = "idp"},
    [VARIOGRAM] = {"variogram", "MODEL[:NUGGET,PSILL,RANGE]",
                   "Kriging's variogram, or only the model to fit; by default spherical or exponential, "
                   "whichever fits better.",
                   .recorded = true, .choices = model_at},
    [SMOOTHNESS] = {"smoothness", "NU", "That of the model matern: 0.5, 1.5 (the default) or 2.5.",
                    .recorded = true, .elsewhere = "kappa"},
    [PICTURE] = {"variogram-picture", "FILE.png", "Draw the samples' variogram and the model.",
                 .recorded = false},
    [VARIANCE] = {"variance", NULL, "Add the variance of kriging or ked, as a second band or column.",
                  .recorded = true},
    [AT] = {"at", "POINTS.csv", "Estimate at this table's points, in place of a grid. The output is CSV.",
            .recorded = false},
    [VALIDATE] = {"validate", NULL, "Print the RMSE, MAE and bias of leaving out one place at a time.",
                  .recorded = false},
    [BLOCKS] = {"blocks", "SIZE",
                "Validate, and choose k, by leaving out squares of this side in the map's units.",
                .recorded = true},
    [RESIDUALS] = {"residuals", "FILE.csv", "Validate, and save each sample's estimate and residual.",
                   .recorded = false},
    {0},
};

typedef struct {
    int method; /* or ALL_METHODS */
    ta_estimator_options fitting;
    bool validates, maps;
    const char *value, *at;
    kit_file residuals, picture;
    cli_output output;
    ta_grid_options grid;
    cli_inputs inputs;
    cli_covariates covariates;
    cli_survey samples;
} interpolation;

/* The call */

static ta_variogram read_variogram(kit_job *job)
{
    const char *rest = kit_value(job, &options[VARIOGRAM]);
    const char *model = rest ? kit_take_until(job, &rest, ':') : NULL;
    double numbers[3] = {0, 0, 0};
    if (!rest)
        return (ta_variogram){0};
    const int choice = kit_read_choice(job, &options[VARIOGRAM], model ? model : rest);
    if (model && kit_read_numbers(job, &options[VARIOGRAM], rest, 3, 3, numbers) && numbers[2] <= 0)
        kit_wrong(job, "--variogram: the range must be above 0");
    return (ta_variogram){(ta_variogram_model)choice, numbers[0], numbers[1], numbers[2]};
}

static double read_positive(kit_job *job, const kit_option *option)
{
    double number = 0;
    if (kit_numbers(job, option, 1, 1, &number) && number <= 0)
        kit_wrong(job, "--%s must be above 0", option->name);
    return number;
}

static bool kriges(int method)
{
    return method == TA_METHOD_KRIGING || method == TA_METHOD_KED;
}

static bool uses_covariates(int method)
{
    return method != TA_METHOD_KRIGING && method != TA_METHOD_IDW && method != TA_METHOD_MEAN;
}

static void refuse_unless(kit_job *job, bool suits, int option, const char *methods)
{
    if (kit_given(job, &options[option]) && !suits)
        kit_wrong(job, "--%s goes with --method %s", options[option].name, methods);
}

/* No output has a table's other columns, so even --overwrite must not replace one. */
static void keep_table(kit_job *job, const interpolation *call, const char *table)
{
    const char *outputs[] = {call->output.file.path, call->residuals.path, call->picture.path};
    struct stat input, output;
    for (int i = 0; table && i < KIT_COUNT_OF(outputs); i++)
        if (outputs[i] && stat(table, &input) == 0 && stat(outputs[i], &output) == 0 &&
            input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            kit_wrong(job, "%s is a table that this call reads: give the output another name", outputs[i]);
}

static bool read_call(kit_job *job, interpolation *call)
{
    const char *k = kit_value(job, &options[K]);
    call->method = kit_choice(job, &options[METHOD], ALL_METHODS);
    call->fitting = (ta_estimator_options){sizeof call->fitting,
                                           .k = k && strcasecmp(k, "all") == 0
                                                    ? TA_ALL_SAMPLES
                                                    : kit_integer(job, &options[K], 1, TA_MAX_POINTS, 0),
                                           .log = kit_given(job, &options[LOG]),
                                           .block_size = read_positive(job, &options[BLOCKS]),
                                           .power = read_positive(job, &options[POWER]),
                                           .variogram = read_variogram(job),
                                           .variance = kit_given(job, &options[VARIANCE]),
                                           .smoothness = read_positive(job, &options[SMOOTHNESS])};
    call->value = kit_value(job, &sample_options[VALUE]);
    call->at = kit_value(job, &options[AT]);
    call->output = cli_wanted_output(job, TA_FLOAT32);
    call->residuals = (kit_file){kit_value(job, &options[RESIDUALS]), call->output.file.overwrite};
    call->picture = (kit_file){kit_value(job, &options[PICTURE]), call->output.file.overwrite};
    call->validates =
        kit_given(job, &options[VALIDATE]) || call->fitting.block_size > 0 || call->residuals.path;
    const char *path = call->output.file.path;
    call->maps = !call->at && (path || !(call->validates || call->picture.path));

    if (job->operand_count == 0 || (strchr(job->operands[0], '=') && access(job->operands[0], F_OK) != 0))
        return kit_wrong_usage(job, "the table of samples must come first");
    if (!call->value)
        return kit_wrong_usage(job, "add --value COLUMN, to say what to estimate");
    if (call->method == ALL_METHODS && (call->maps || call->at))
        return kit_wrong(job, "estimates take one --method: laswr, laswr+xy, idw, kriging, ked or gwr\n"
                              "To compare them, run with --validate and no output.");
    const bool compares = call->method == ALL_METHODS;
    refuse_unless(job, compares || call->method == TA_METHOD_IDW, POWER, "idw");
    refuse_unless(job, compares || kriges(call->method), VARIOGRAM, "kriging or ked");
    refuse_unless(job, compares || kriges(call->method), VARIANCE, "kriging or ked");
    refuse_unless(job, kriges(call->method), PICTURE, "kriging or ked");
    if (call->fitting.variance && !call->maps && !call->at)
        return kit_wrong(job, "--variance goes with a map (-o) or with --at");
    if (call->at && call->validates && !path)
        return kit_wrong(job, "the errors go to standard output, so the estimates of --at need -o OUT.csv");
    if (call->residuals.path && path && strcmp(path, call->residuals.path) == 0)
        return kit_wrong(job, "--residuals and -o name the same file");
    const char *picture = call->picture.path, *residuals = call->residuals.path;
    if (picture && ((path && strcmp(path, picture) == 0) || (residuals && strcmp(residuals, picture) == 0)))
        return kit_wrong(job, "--variogram-picture and another output name the same file");
    keep_table(job, call, job->operands[0]);
    keep_table(job, call, call->at);
    if (call->residuals.path)
        kit_check_file(job, call->residuals, ".csv");
    if (picture && kit_check_file(job, call->picture, ".png") && !ta_flow_is_worker(job->flow))
        kit_can_draw(job);
    if (call->at && path)
        kit_check_file(job, call->output.file, ".csv");
    call->grid = cli_wanted_grid(job);
    return call->maps ? cli_check_output(job, &call->output) : kit_ok(job);
}

static int find_covariate(const cli_covariates *covariates, const char *name)
{
    for (int j = 0; j < covariates->count; j++)
        if (kit_same_heading(covariates->names[j], name))
            return j;
    return -1;
}

static void add_covariate(kit_job *job, interpolation *call, const char *word)
{
    cli_covariates *covariates = &call->covariates;
    const char *source = word, *name = kit_take_until(job, &source, '=');
    if (name ? !*name || !*source : call->maps)
        kit_wrong_usage(
            job, kit_format(job, "\"%s\" is not NAME=FILE: a map needs a raster of each covariate", word));
    if (find_covariate(covariates, name ? name : word) >= 0)
        kit_wrong(job, "the covariate %s is given twice", name ? name : word);
    ta_layer *layer = name ? cli_add_file(job, &call->inputs, name, source) : NULL;
    if (ta_layer_band_count(layer) > 1)
        kit_wrong(job, "%s has %d bands, and a covariate is one: write %s:BAND", source,
                  ta_layer_band_count(layer), word);
    else
        ta_layer_report_scaling(layer, name);
    covariates->grid = covariates->grid ? covariates->grid : ta_layer_grid(layer);
    covariates->names[covariates->count] = name ? name : word;
    covariates->layers[covariates->count++] = layer;
}

static bool read_covariates(kit_job *job, interpolation *call)
{
    cli_covariates *covariates = &call->covariates;
    covariates->names = kit_alloc(job, (size_t)job->operand_count, sizeof(const char *));
    covariates->layers = kit_alloc(job, (size_t)job->operand_count, sizeof(ta_layer *));
    for (int i = 1; i < job->operand_count && kit_ok(job); i++)
        add_covariate(job, call, job->operands[i]);
    const ta_grid *like = call->grid.like;
    covariates->grid = covariates->grid ? covariates->grid : like;
    covariates->usual_crs = covariates->grid ? covariates->grid->crs : call->grid.crs;
    covariates->map_crs = like ? like->crs : call->grid.crs ? call->grid.crs : covariates->usual_crs;
    if (covariates->grid && !ta_grid_has_transform(covariates->grid))
        return kit_fail(job, "the rasters have no georeferencing, so the samples cannot be placed on them");
    if (call->maps && !covariates->grid && call->grid.x_resolution == 0)
        return kit_wrong(
            job, "the map needs a grid: add covariates as NAME=FILE, or --like FILE, or --resolution X");

    bool *is_class = kit_alloc(job, (size_t)covariates->count, sizeof *is_class);
    const char *list;
    for (int position = 0, count; (list = kit_next(job, &sample_options[CLASS], &position));)
        for (const char **name = kit_split_list(job, list, &count); *name; name++) {
            const int j = find_covariate(covariates, *name);
            if (j < 0)
                return kit_wrong(job, "--class %s: there is no such covariate; add %s=FILE", *name, *name);
            is_class[j] = true;
        }
    call->fitting.is_class = covariates->is_class = is_class;
    covariates->are_used = uses_covariates(call->method);
    if (covariates->count > 0 && !covariates->are_used && kit_ok(job))
        kit_notice(job,
                   "%s uses no covariates, so all that %s can do is leave out the places that lack a value%s",
                   method_at(call->method), kit_join_all(job, covariates->names, covariates->count, ", "),
                   call->method == TA_METHOD_KRIGING ? ". --method ked uses them" : "");
    return cli_check_inputs(job, call->inputs.set) && kit_ok(job);
}

/* The work */

static const char *k_text(kit_job *job, const ta_estimator_info *info)
{
    return info->k == TA_ALL_SAMPLES ? "all" : kit_format(job, "%d", info->k);
}

static ta_estimator_options options_for(const interpolation *call, ta_estimator_method method)
{
    ta_estimator_options fitting = call->fitting;
    fitting.method = method;
    /* In a comparison the numbers are the values' variogram, which is not their residuals'. */
    if (method == TA_METHOD_KED && call->method == ALL_METHODS)
        fitting.variogram = (ta_variogram){.model = fitting.variogram.model};
    return fitting;
}

static const ta_estimator *fit(kit_job *job, const interpolation *call, ta_estimator_method method)
{
    const ta_estimator_options fitting = options_for(call, method);
    const ta_estimator *estimator =
        ta_estimator_fit(job->flow, &call->samples.points, call->samples.values, &fitting);
    const ta_estimator_info *info = ta_estimator_get_info(estimator);
    cli_clear_progress(job);
    if (!info)
        return NULL;
    const bool chosen = !fitting.k && info->k != TA_ALL_SAMPLES && !kriges((int)method);
    if (call->method != ALL_METHODS)
        kit_notice(job, "%s from %s samples, with k = %s%s", ta_estimator_method_name(method),
                   kit_count_text(job, (uint64_t)info->sample_count), k_text(job, info),
                   !chosen              ? ""
                   : fitting.block_size ? ", chosen by leaving out blocks"
                                        : ", chosen by leave-one-out");
    const ta_variogram *v = &info->variogram;
    if (info->lag_count)
        kit_notice(job, "fitted %s of nugget, partial sill and range: --variogram %s:%.7g,%.7g,%.7g%s",
                   method == TA_METHOD_KED ? "to ked's residuals a variogram" : "a variogram",
                   ta_variogram_model_name(v->model), v->nugget, v->partial_sill, v->range,
                   info->smoothness ? kit_format(job, " --smoothness %g", info->smoothness) : "");
    return estimator;
}

typedef struct {
    const ta_estimator_info *info;
    const ta_validation *scores;
} scored_method;

static scored_method try_out(kit_job *job, const ta_estimator *estimator)
{
    const scored_method tried = {ta_estimator_get_info(estimator), ta_estimator_validate(estimator)};
    cli_clear_progress(job);
    return tried;
}

static void save_residuals(kit_job *job, const interpolation *call, const scored_method *trials, int count)
{
    const char *headings[1 + 2 * METHODS] = {call->fitting.log ? "observed_ln" : "observed"};
    const double *columns[1 + 2 * METHODS] = {trials[0].scores->observed};
    const int rows = call->samples.points.count;
    for (int i = 0; i < count; i++) {
        double *residuals = kit_alloc(job, (size_t)rows, sizeof *residuals);
        for (int row = 0; row < rows; row++)
            residuals[row] = columns[0][row] - trials[i].scores->estimated[row];
        const char *method = ta_estimator_method_name(trials[i].info->method);
        headings[1 + 2 * i] = count > 1 ? kit_format(job, "%s_estimate", method) : "estimate";
        headings[2 + 2 * i] = count > 1 ? kit_format(job, "%s_residual", method) : "residual";
        columns[1 + 2 * i] = trials[i].scores->estimated;
        columns[2 + 2 * i] = residuals;
    }
    cli_write_survey(job, call->residuals, &call->samples, headings, columns, 1 + 2 * count);
}

static void report(kit_job *job, const interpolation *call, const scored_method *trials, int count)
{
    if (!kit_ok(job) || count == 0 || !trials[0].scores)
        return;
    const double side = call->fitting.block_size;
    kit_notice(job, "errors in %s%s at %s samples, leaving out %s at a time", call->fitting.log ? "ln " : "",
               call->value, kit_count_text(job, (uint64_t)trials[0].info->sample_count),
               side > 0 ? kit_format(job, "a block of %g x %g", side, side) : "one place");
    printf("%-8s %5s %12s %12s %12s\n", "method", "k", "rmse", "mae", "bias");
    for (const scored_method *one = trials; one < trials + count; one++)
        printf("%-8s %5s %12.6g %12.6g %12.4g\n", ta_estimator_method_name(one->info->method),
               k_text(job, one->info), one->scores->rmse, one->scores->mae,
               fabs(one->scores->bias) < 1e-9 * one->scores->mae ? 0 : one->scores->bias);
    if (call->residuals.path && !call->output.dry_run)
        save_residuals(job, call, trials, count);
}

/* A failure would stay in the job's flow, so this tries in a scope, with few neighbours to keep it cheap. */
static bool can_krige(kit_job *job, const interpolation *call, ta_estimator_method method)
{
    ta_estimator_options fitting = options_for(call, method);
    const int enough = call->covariates.count + 2;
    fitting.k = fitting.k && fitting.k < enough ? fitting.k : enough;
    ta_flow *scope;
    ta_error err;
    if (!kit_ok(job) || !kit_accept(job, ta_flow_new_scope(job->flow, NULL, &scope, &err), &err))
        return false;
    ta_estimator_fit(scope, &call->samples.points, call->samples.values, &fitting);
    const ta_status status = ta_flow_check(scope, &err);
    const bool lacks = status == TA_ERR_MISMATCH || (status == TA_ERR_LIMIT && method == TA_METHOD_KED);
    if (lacks)
        kit_warn(job, "%s is left out: %s", ta_estimator_method_name(method), err.message);
    ta_flow_free(scope);
    return !lacks;
}

static void compare_methods(kit_job *job, interpolation *call)
{
    static const ta_estimator_method methods[METHODS] = {TA_METHOD_MEAN, TA_METHOD_IDW,   TA_METHOD_KRIGING,
                                                         TA_METHOD_GWR,  TA_METHOD_LASWR, TA_METHOD_LASWR_XY,
                                                         TA_METHOD_KED};
    scored_method trials[METHODS];
    int count = 0;
    for (int i = 0; i < (call->covariates.count ? METHODS : 3); i++)
        if (!kriges((int)methods[i]) || can_krige(job, call, methods[i]))
            trials[count++] = try_out(job, fit(job, call, methods[i]));
    report(job, call, trials, count);
}

static void check_own_grid(kit_job *job, const interpolation *call)
{
    const ta_bounds box = cli_bounds_of(&call->samples.points), wanted = call->grid.bounds;
    const double span = fmax(box.x_max - box.x_min, box.y_max - box.y_min);
    if (wanted.x_min == wanted.x_max && span > 0 && span < call->grid.x_resolution)
        kit_wrong(job,
                  "--resolution %g is more than the %g that the samples span. If they are in degrees, add "
                  "--samples-crs EPSG:4326 and a --crs in metres",
                  call->grid.x_resolution, span);
}

static void run(kit_job *job)
{
    interpolation call = {0};
    if (!read_call(job, &call) || !read_covariates(job, &call) ||
        !cli_read_survey(job, job->operands[0], call.value, &call.covariates, &call.samples))
        return;
    const kit_table *table = call.samples.table;
    for (int row = 0; call.fitting.log && table && row < table->row_count && kit_ok(job); row++)
        if (call.samples.values[row] <= 0)
            kit_refuse_cell(job, table, row, kit_find_column(job, table, call.value),
                            "has no logarithm, for --log");
    if (call.maps && !call.covariates.grid)
        check_own_grid(job, &call);
    if (!kit_ok(job))
        return;
    if (call.method == ALL_METHODS) {
        compare_methods(job, &call);
        return;
    }
    const ta_estimator *estimator = fit(job, &call, (ta_estimator_method)call.method);
    if (call.picture.path && !call.output.dry_run && !ta_flow_is_worker(job->flow))
        cli_draw_variogram(job, call.picture, estimator,
                           kit_format(job, "%s%s", call.fitting.log ? "ln " : "", call.value));
    const scored_method tried = call.validates ? try_out(job, estimator) : (scored_method){0};
    if (call.at)
        cli_estimate_points(job, &(cli_points_request){call.at, estimator, &call.samples, &call.covariates,
                                                       call.output.file, call.fitting.variance,
                                                       call.output.dry_run});
    if (call.maps)
        cli_write(job, &call.output,
                  ta_layer_interpolate(estimator, call.covariates.layers, &call.grid, call.output.type,
                                       &call.output.storing),
                  &call.inputs, NULL);
    report(job, &call, &tried, call.validates);
}

static const kit_group sample_group = {"Samples", sample_options}, method_group = {"Method", options};
static const kit_group *const groups[] = {&sample_group,      &cli_place_options, &method_group,
                                          &cli_input_options, &kit_file_options,  &cli_output_options,
                                          &cli_grid_options,  &kit_run_options,   NULL};

static const kit_example examples[] = {
    {"Which method does best?",
     "tilealg interpolate samples.csv --value carbon dem=dem.tif use=landuse.tif --class use --validate"},
    {"A map from covariates", "tilealg interpolate samples.csv --value carbon --method laswr dem=dem.tif "
                              "use=landuse.tif --class use -o carbon.tif"},
    {"Regression kriging", "tilealg interpolate samples.csv --value carbon --method ked dem=dem.tif "
                           "use=landuse.tif --class use -o ked.tif"},
    {"Kriging of skewed values, with its variance and no rasters",
     "tilealg interpolate samples.csv --value carbon --method kriging --log --variance --resolution 25 -o "
     "ok.tif"},
    {"Estimates at other points",
     "tilealg interpolate samples.csv --value carbon --method idw --at plots.csv"},
    {0},
};

const kit_command cli_interpolate = {
    "interpolate",
    "Make a map from samples at points.",
    "SAMPLES.csv --value COLUMN --method M [NAME=FILE[:BAND]]... -o OUT.tif",
    "Estimates COLUMN at every cell. laswr fits a regression to the samples whose covariates are most like "
    "the "
    "cell's, and laswr+xy counts the coordinates among them. gwr fits it to the nearest samples. idw "
    "(inverse "
    "distance) and kriging (ordinary) use only the places. ked is regression kriging: kriging with the "
    "covariates as external drift.\n"
    "Each NAME=FILE is a covariate. The samples' values of it come from the raster, unless the table has a "
    "column "
    "NAME. With any method, samples and cells that lack a covariate are left out. Where no map is made, a "
    "bare NAME "
    "is a covariate that only the tables have. The manual's interpolation.md has the formulas.",
    groups,
    examples,
    .run = run};

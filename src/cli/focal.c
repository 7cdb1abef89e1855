/* tilealg focal */

#include "cli/grid.h"
#include "cli/operation.h"
#include "cli/output.h"
#include "cli/weights.h"
#include "cmdkit/options.h"
#include "frontend/frontend.h"

static const char *operation_at(int position)
{
    return ta_focal_op_name((ta_focal_op)(TA_FOCAL_SUM + position));
}

static const char *shape_at(int position)
{
    return ta_focal_shape_name((ta_focal_shape)position);
}

enum { RADIUS, SHAPE, INNER_RADIUS, ANGLES, FILL_NODATA, SIGMA, KERNEL, NORMALIZE };
static const kit_option options[] = {
    [RADIUS] = {"radius", "N",
                "Cells from the centre to the window's edge, up to 1024. The default of 1 gives 3 x 3.",
                .recorded = true, .elsewhere = "size"},
    [SHAPE] = {"shape", "SHAPE", "The window's shape; by default a square.", .recorded = true,
               .choices = shape_at, .elsewhere = "neighborhood"},
    [INNER_RADIUS] = {"inner-radius", "N", "Of an annulus, which includes both radii.", .recorded = true},
    [ANGLES] = {"angles", "START,END", "Of a wedge, in degrees anticlockwise from east.", .recorded = true},
    [FILL_NODATA] = {"fill-nodata", NULL, "Give NoData cells a result too, where their window has data.",
                     .recorded = true},
    [SIGMA] = {"sigma", "S", "Of gaussian, in cells. The radius is then 4 times this by default.",
               .recorded = true},
    [KERNEL] = {"kernel", "WEIGHTS|FILE",
                "Of convolve: an odd number of rows and columns, as '1,2,1; 2,4,2; 1,2,1' or a file with a "
                "line for each row.",
                .recorded = true},
    [NORMALIZE] = {"normalize", NULL, "Divide a convolution by the weights that met valid cells.",
                   .recorded = true, .elsewhere = "normalise"},
    {0},
};

static ta_focal_options wanted_window(kit_job *job)
{
    ta_focal_options window = {sizeof window,
                               (ta_focal_shape)kit_choice(job, &options[SHAPE], TA_SHAPE_SQUARE),
                               .fill_nodata = kit_given(job, &options[FILL_NODATA]),
                               .normalize = kit_given(job, &options[NORMALIZE])};
    double angles[2] = {0, 0};
    if (kit_numbers(job, &options[RADIUS], 1, 1, &window.radius) && window.radius == 0)
        kit_wrong(job, "--radius is in cells, and at least 1");
    if (!kit_numbers(job, &options[INNER_RADIUS], 1, 1, &window.inner_radius) &&
        window.shape == TA_SHAPE_ANNULUS)
        kit_wrong(job, "an annulus needs --inner-radius N");
    if (!kit_numbers(job, &options[ANGLES], 2, 2, angles) && window.shape == TA_SHAPE_WEDGE)
        kit_wrong(job, "a wedge needs --angles START,END");
    window.start_angle = angles[0];
    window.end_angle = angles[1];
    kit_numbers(job, &options[SIGMA], 1, 1, &window.sigma);
    if (kit_given(job, &options[KERNEL]))
        cli_read_weights(job, kit_value(job, &options[KERNEL]), &window);
    return window;
}

static void run(kit_job *job)
{
    const ta_focal_op op = (ta_focal_op)(TA_FOCAL_SUM + cli_read_operation(job));
    const ta_focal_options window = wanted_window(job);
    cli_output output = cli_wanted_output(job, TA_FLOAT32);
    const cli_inputs inputs = cli_plain_inputs(job, 1, 1);
    ta_layer **input = cli_layers(job, &inputs);
    if (!kit_ok(job) || !cli_check_output(job, &output))
        return;
    const ta_grid_options regridding = cli_wanted_grid(job);
    ta_window within = {0};
    *input = cli_with_neighbours(*input, &regridding, TA_MAX_FOCAL_RADIUS, &within);
    if (!kit_ok(job))
        return;
    if (!cli_has_option(job, "type") && !cli_has_option(job, "nodata") && !cli_has_option(job, "fill") &&
        !cli_has_option(job, "pack"))
        output.type = ta_focal_default_type(*input, op, &window, regridding.clip != NULL);
    ta_layer_report_scaling(inputs.items->layer, inputs.items->source);
    ta_layer *result = ta_layer_focal(*input, op, &window, output.type, &output.storing);
    cli_write(job, &output, cli_without_neighbours(result, &regridding, within, &output.storing), &inputs,
              NULL);
}

static const kit_group own_options = {"Window", options};
static const kit_group *const groups[] = {&own_options, CLI_OPERATION_GROUPS, NULL};

static const kit_example examples[] = {
    {"A 9 x 9 mean", "tilealg focal mean B08.tif --radius 4 -o smooth.tif"},
    {"The highest value within a circle",
     "tilealg focal max B08.tif --radius 2.5 --shape circle -o highest.tif"},
    {"A Gaussian blur that closes small gaps",
     "tilealg focal gaussian B08.tif --sigma 1.5 --fill-nodata -o blur.tif"},
    {"Edges, by Sobel's kernel",
     "tilealg focal convolve B08.tif --kernel '1,0,-1; 2,0,-2; 1,0,-1' -o edges.tif"},
    {0},
};

const kit_command cli_focal = {
    "focal",
    "Summarise the window round every cell.",
    "OP FILE[:BAND] --radius N -o OUT.tif",
    "OP is sum, mean, min, max, stddev, median, mode, gaussian or convolve. It works on each band. Windows "
    "skip NoData and end at the raster's edge. A NoData cell stays NoData, unless you add --fill-nodata.\n"
    "The mode is the smallest value on a tie, and by default keeps the type and palette of its band. "
    "Formulas have these operations too, as focal_mean(A, 4) and so on.",
    groups,
    examples,
    .operands = operation_at,
    .run = run};

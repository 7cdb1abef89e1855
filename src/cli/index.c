/* tilealg index */
#include <stdio.h>
#include <string.h>

#include "cli/formula.h"
#include "cli/grid.h"
#include "cli/output.h"
#include "cli/scenes.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"

enum { LIST };
static const kit_option options[] = {
    [LIST] = {"list", NULL, .help = "Print the indices, with their formulas and constants."}, {0}};

static const char *index_name_at(int position)
{
    return ta_index_at(position) ? ta_index_at(position)->name : NULL;
}

static void list_indices(void)
{
    const ta_index *index;
    for (int i = 0; (index = ta_index_at(i)); i++) {
        printf("%-6s %s\n       %s", index->name, index->title, index->formula);
        for (int k = 0; k < index->constant_count; k++)
            printf("%s%s=%s", k ? " " : "  with ", index->constants[k].name, index->constants[k].formula);
        putchar('\n');
    }
}

/* An index in the catalogue's spelling, after any PREFIX and dot. */
static const char *read_index(kit_job *job, const char *text)
{
    const char *dot = strrchr(text, '.'), *name = dot ? dot + 1 : text;
    const ta_index *index = ta_index_find(name);
    if (index)
        return kit_format(job, "%.*s%s", (int)(name - text), text, index->name);
    kit_guess guess = {.typed = name};
    for (int i = 0; index_name_at(i); i++)
        kit_offer(&guess, index_name_at(i), index_name_at(i));
    kit_wrong(
        job, "there is no index \"%s\"%s\nThe indices are %s. For a formula of your own, use `tilealg calc`.",
        text, kit_suggestion(job, &guess), kit_join_words(job, index_name_at, ", "));
    return text;
}

static void run(kit_job *job)
{
    if (kit_given(job, &options[LIST])) {
        list_indices();
        return;
    }
    if (job->operand_count == 0 || strchr(job->operands[0], '=')) {
        kit_wrong_usage(job, "the index must come first, such as NDVI");
        return;
    }
    int count;
    const char **names = kit_split_list(job, job->operands[0], &count);
    for (int i = 0; i < count; i++)
        names[i] = read_index(job, names[i]);
    cli_calculate(job,
                  count == 1 ? names[0] : kit_format(job, "[%s]", kit_join_all(job, names, count, ", ")));
}

static const kit_group own_options = {NULL, options};
static const kit_group *const groups[] = {&cli_input_options,
                                          &cli_scene_options,
                                          &cli_series_options,
                                          &cli_formula_options,
                                          &own_options,
                                          &cli_explain_options,
                                          &kit_file_options,
                                          &cli_output_options,
                                          &cli_grid_options,
                                          &kit_run_options,
                                          NULL};

static const kit_example examples[] = {
    {"Cloud-free NDVI of a Sentinel-2, Landsat or HLS scene",
     "tilealg index NDVI --scene scene --mask clear -o ndvi.tif"},
    {"Two indices from one read, as a compact COG",
     "tilealg index NDVI,EVI --scene scene --type int16 --pack 0.0001 --cog -o out.tif"},
    {"From files that lack scale tags, with another constant",
     "tilealg index SAVI red=B04.tif nir=B08.tif --input-scale 0.0001,-0.1 --set L=0.25 -o savi.tif"},
    {"The catalogue", "tilealg index --list"},
    {0},
};

const kit_command cli_index = {"index",
                               "Compute spectral indices, such as NDVI.",
                               "INDEX[,INDEX...] ROLE=FILE[:BAND]... -o OUT.tif",
                               "Computes each index as a named band, from one read of the inputs. The roles "
                               "are blue, green, red, rededge1, nir, "
                               "swir1 and swir2; --scene finds them in a folder. Indices are meant for "
                               "reflectance, so files without scale and "
                               "offset tags may need --input-scale.",
                               groups,
                               examples,
                               .operands = index_name_at,
                               .run = run};

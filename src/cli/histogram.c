#include "cli/histogram.h"

#include <math.h>

#include "cli/describe.h"
#include "cmdkit/text.h"

enum { DEFAULT_BINS = 20, MOST_VALUES = 256, LONGEST_BAR = 40 };

static cli_histogram choose_bins(const ta_band_info *band, const ta_statistics *of, int bins)
{
    const double span = of->max - of->min;
    const bool is_whole =
        band->type.storage < TA_FLOAT32 && band->scaling.scale == 1 && band->scaling.offset == 0;
    /* As numpy does for one value. */
    const ta_range padded = {of->min - 0.5, of->max + 0.5};
    if (!isfinite(span) || !(padded.min < padded.max))
        return (cli_histogram){.range = {0, 1}};
    if (!bins && is_whole && span < MOST_VALUES)
        return (cli_histogram){padded, (int)span + 1, .by_value = true};
    return (cli_histogram){span > 0 ? (ta_range){of->min, of->max} : padded,
                           .bins = bins ? bins : DEFAULT_BINS};
}

const cli_histogram *cli_find_histograms(kit_job *job, ta_layer *layer, const ta_statistics *statistics,
                                         int bins)
{
    const int count = ta_layer_band_count(layer);
    cli_histogram *all = kit_alloc(job, (size_t)count, sizeof *all);
    ta_range *ranges = kit_alloc(job, (size_t)count, sizeof *ranges);
    int *sizes = kit_alloc(job, (size_t)count, sizeof *sizes);
    for (int band = 0; band < count; band++) {
        all[band] = choose_bins(ta_layer_band(layer, band), &statistics[band], bins);
        ranges[band] = all[band].range;
        sizes[band] = all[band].bins ? all[band].bins : 1;
    }
    const uint64_t *counts = ta_layer_histogram(layer, ranges, sizes);
    if (!kit_run(job))
        return NULL;
    for (int band = 0; band < count; counts += sizes[band++])
        all[band].counts = counts;
    return all;
}

static double edge_of(const cli_histogram *of, int bin)
{
    return bin == of->bins ? of->range.max
                           : of->range.min + bin * ((of->range.max - of->range.min) / of->bins);
}

void cli_print_histogram(kit_job *job, const cli_histogram *of)
{
    static const char bar[LONGEST_BAR + 1] = "########################################";
    uint64_t most = 1;
    for (int bin = 0; bin < of->bins; bin++)
        most = of->counts[bin] > most ? of->counts[bin] : most;
    if (of->bins == 0)
        cli_print_field(job, "", "no histogram: the values have no finite range");
    for (int bin = 0; bin < of->bins; bin++) {
        if (of->by_value && of->counts[bin] == 0)
            continue;
        const char *values =
            of->by_value ? kit_format(job, "%6.0f", edge_of(of, bin) + 0.5)
                         : kit_format(job, "%13.7g to %-13.7g", edge_of(of, bin), edge_of(of, bin + 1));
        const int length = (int)ceil((double)of->counts[bin] / (double)most * LONGEST_BAR);
        cli_print_field(job, "",
                        kit_format(job, "%s %13s%s%.*s", values, kit_count_text(job, of->counts[bin]),
                                   length ? " " : "", length, bar));
    }
}

json_t *cli_histogram_json(kit_job *job, const cli_histogram *of)
{
    if (of->bins == 0)
        return json_null();
    json_t *counts = json_array(), *edges = json_array();
    for (int bin = 0; bin < of->bins; bin++)
        json_array_append_new(counts, json_integer((json_int_t)of->counts[bin]));
    for (int bin = 0; bin <= of->bins; bin++)
        json_array_append_new(edges, kit_json_number(job, edge_of(of, bin)));
    return json_pack("{so so}", "edges", edges, "counts", counts);
}

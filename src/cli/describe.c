#include "cli/describe.h"

#include <stdio.h>
#include <string.h>

#include "cmdkit/text.h"

const char *cli_storage_name(const ta_band_info *band)
{
    return ta_storage_name(band->file_storage ? band->file_storage : band->type.storage);
}

static int named_categories(const ta_band_info *band)
{
    int count = 0;
    for (int i = 0; i < band->category_count; i++)
        count += *band->categories[i] != '\0';
    return count;
}

const char *cli_band_text(kit_job *job, const ta_band_info *band)
{
    const char *text =
        kit_format(job, "%s, NoData %s", cli_storage_name(band),
                   band->file_storage ? "by a mask" : ta_cell_type_marker_text(band->type).text);
    if (band->scaling.scale != 1 || band->scaling.offset != 0)
        text = kit_format(job, "%s, scale %s, offset %s", text, kit_number_text(job, band->scaling.scale),
                          kit_number_text(job, band->scaling.offset));
    if (band->unit)
        text = kit_format(job, "%s, in %s", text, band->unit);
    if (band->palette_size)
        text = kit_format(job, "%s, a palette of %s", text, kit_plural(job, band->palette_size, "colour"));
    if (band->category_count)
        text = kit_join(job, text, ", ", kit_plural(job, named_categories(band), "category name"));
    if (band->attributes)
        text = kit_format(job, "%s, an attribute table of %s", text,
                          kit_plural(job, band->attributes->row_count, "row"));
    return band->quality ? kit_join(job, text, ", ", "quality") : text;
}

void cli_print_field(kit_job *job, const char *label, const char *text)
{
    char *rest = kit_format(job, "%s", kit_printable(job, text));
    for (label = kit_printable(job, label); rest; label = "")
        printf("%-11s %s\n", label, strsep(&rest, "\n"));
}

void cli_print_band(kit_job *job, int number, const ta_band_info *band)
{
    const char *text = kit_join(job, band->name, ": ", cli_band_text(job, band));
    if (band->color_role > TA_COLOR_GRAY)
        text = kit_format(job, "%s, shown as %s", text, ta_color_role_name(band->color_role));
    cli_print_field(job, kit_format(job, "Band %d", number), text);
}

void cli_print_plan(kit_job *job, const ta_layer_plan *plan, int earlier_passes, const char *besides)
{
    cli_print_field(
        job, "Work",
        kit_format(job, "%s tile%s on %s; each input block is decoded %s", kit_count_text(job, plan->tiles),
                   plan->tiles == 1 ? "" : "s", kit_plural(job, plan->threads, "thread"),
                   plan->decodes > 1 ? kit_format(job, "up to %.1f times, for lack of memory", plan->decodes)
                                     : "once"));
    if (earlier_passes)
        cli_print_field(job, "Passes",
                        kit_format(job, "%d over the inputs: %d for whole-raster values, and then that work",
                                   earlier_passes + 1, earlier_passes));
    if (plan->requests > 0)
        cli_print_field(job, "Network",
                        kit_format(job, "%s %s in %s request%s to come",
                                   plan->decodes > 1 ? "at least" : "about",
                                   kit_bytes_text(job, plan->bytes_to_fetch),
                                   kit_count_text(job, plan->requests), plan->requests == 1 ? "" : "s"));
    cli_print_field(job, "Memory",
                    kit_format(job, "about %s%s, within a limit of %s", kit_bytes_text(job, plan->memory),
                               besides, kit_bytes_text(job, ta_flow_memory(job->flow))));
}

#include "cli/parts.h"

#include <string.h>
#include <strings.h>

#include "cli/describe.h"
#include "cli/operation.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"

static const char ending[] = ".vrt";

static bool names_vrt(const char *path)
{
    return path && strlen(path) > strlen(ending) &&
           strcasecmp(path + strlen(path) - strlen(ending), ending) == 0;
}

bool cli_check_parts(kit_job *job, const cli_output *output)
{
    if (!output->file.path)
        return kit_wrong_usage(job, "the output is missing: add -o NAME.vrt");
    if (!names_vrt(output->file.path))
        return kit_wrong(job, "--parts goes with -o NAME.vrt, and puts the parts in the folder NAME");
    return kit_ok(job);
}

const ta_grid *cli_parts_lattice(kit_job *job)
{
    const char *path = cli_has_option(job, "parts") ? kit_output_file(job).path : NULL;
    if (!names_vrt(path) || !kit_ok(job))
        return NULL;
    if (cli_has_option(job, "per") && !strstr(path, "{date}"))
        path = kit_format(job, "%.*s_{date}%s", (int)(strlen(path) - strlen(ending)), path, ending);
    return ta_parts_lattice(job->flow, path, kit_recorded_call(job));
}

ta_parts_options cli_parts_options(kit_job *job, const cli_output *output,
                                   const ta_geotiff_write_options *format)
{
    return (ta_parts_options){
        sizeof(ta_parts_options), output->part_side, kit_recorded_call(job), output->file.overwrite, format,
        output->dry_run};
}

void cli_add_parts(kit_job *job, cli_parts *parts, const ta_parts_report *report)
{
    if (!report)
        return;
    parts->reports =
        kit_with_room(job, (void *)parts->reports, parts->count, sizeof(const ta_parts_report *));
    parts->reports[parts->count++] = report;
}

static ta_parts_report total_of(const cli_parts *parts)
{
    ta_parts_report total = {0};
    for (int i = 0; i < parts->count; i++) {
        total.parts += parts->reports[i]->parts;
        total.written += parts->reports[i]->written;
        total.kept += parts->reports[i]->kept;
        total.removed += parts->reports[i]->removed;
    }
    return total;
}

void cli_print_parts(kit_job *job, const cli_output *output, const cli_parts *parts)
{
    if (parts->count > 0)
        cli_print_field(job, "Parts",
                        kit_format(job, "%s of %d x %d cells",
                                   kit_count_text(job, (uint64_t)total_of(parts).parts), output->part_side,
                                   output->part_side));
}

void cli_summarise_parts(kit_job *job, const cli_output *output, const cli_parts *parts, const char *path,
                         const char *contents)
{
    const ta_parts_report total = total_of(parts);
    /* Only the parts that were written have had their cells counted. */
    kit_summarise(job, path, contents, total.kept == 0 ? output->storing.counts : NULL);
    kit_report(job, "%s: %d written, %d kept%s", kit_plural(job, total.parts, "part"), total.written,
               total.kept, total.removed ? kit_format(job, ", and %d stale removed", total.removed) : "");
    if (total.kept > 0 && output->storing.counts->clipped > 0)
        kit_report(job, "%s cells of those written were clipped to the type's range",
                   kit_count_text(job, output->storing.counts->clipped));
}

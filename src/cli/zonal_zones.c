#include "cli/zonal_zones.h"

#include <strings.h>

#include "cli/inputs.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"

static const char *rule_at(int position)
{
    static const char *const rules[] = {"exact", "center", "touched", NULL};
    return rules[position];
}

enum { ZONES, ID, KEEP, CELLS, ZONES_NODATA, WEIGHTS };
static const kit_option options[] = {
    [ZONES] = {"zones", "FILE",
               .help = "Polygons, as FILE[:LAYER]; or a raster of whole numbers, as FILE[:BAND], with NoData "
                       "outside every zone. Without it, all cells are one zone."},
    [ID] = {"id", "FIELD",
            .help = "The polygons' field for the column `zone`. By default they count from 0."},
    [KEEP] = {"keep", "FIELD[,FIELD...]", "Copy these fields of the polygons into the table.",
              .repeats = true},
    [CELLS] = {"cells", "RULE",
               "Which cells a polygon has; by default each by the exact share that it covers.",
               .choices = rule_at},
    [ZONES_NODATA] = {"zones-nodata", "V",
                      .help = "A raster's id that is outside every zone, such as 0, in place of its NoData."},
    [WEIGHTS] = {"weights", "FILE[:BAND]|area",
                 .help =
                     "Weigh means, deviations, percentiles and modes by a raster, or by each cell's area."},
    {0},
};
const kit_group cli_zone_options = {"Zones", options};

/* Polygons */

static const ta_field *find_field(kit_job *job, const ta_features *polygons, const char *name)
{
    const ta_field *field = NULL;
    ta_error err;
    if (kit_ok(job))
        kit_accept_call(job, ta_features_field(polygons, name, &field, &err), &err);
    return field;
}

static const ta_features *read_polygons(kit_job *job, const char *source, cli_zonal_table *table)
{
    const char *id = kit_value(job, &options[ID]), *list = NULL, *value;
    for (int position = 0; (value = kit_next(job, &options[KEEP], &position));)
        list = kit_join(job, list, ",", value);
    const char **kept = list ? kit_split_list(job, list, &table->kept_count) : NULL;
    const char **names = kit_alloc(job, (size_t)table->kept_count + 2, sizeof *names);
    for (int i = 0; kept && i < table->kept_count; i++)
        names[i] = kept[i];
    names[table->kept_count] = id;
    const ta_features *polygons = cli_read_features(job, source, "zones", TA_GEOMETRY_POLYGONS, names);
    table->has_polygons = true;
    table->id = id ? find_field(job, polygons, id) : NULL;
    table->kept = kit_alloc(job, (size_t)table->kept_count, sizeof(ta_field *));
    for (int i = 0; i < table->kept_count; i++)
        table->kept[i] = find_field(job, polygons, names[i]);
    return polygons;
}

const ta_grid *cli_area_of_zones(kit_job *job, const cli_zones *zones)
{
    return zones->polygons ? ta_features_bounding_grid(job->flow, zones->polygons)
                           : ta_layer_grid(zones->raster);
}

/* Rasters */

static ta_layer *read_one_band(kit_job *job, const kit_option *option)
{
    const char *source = kit_value(job, option);
    ta_layer *layer = cli_read_as_it_is(job, source);
    if (ta_layer_band_count(layer) > 1)
        kit_wrong(job, "--%s: %s has %d bands; pick one as FILE:BAND", option->name, source,
                  ta_layer_band_count(layer));
    return layer;
}

static ta_layer *with_marker(kit_job *job, ta_layer *zones, const char *marker)
{
    ta_band_info band = *ta_layer_band(zones, 0);
    ta_error err;
    if (band.file_storage)
        kit_wrong(job, "--zones-nodata: the zones have a mask, not a NoData value");
    else if (ta_cell_type_with_marker_text(band.type.storage, marker, &band.type, &err) != TA_OK)
        kit_wrong(job, "--zones-nodata: %s", err.message);
    return ta_layer_with_band(zones, 0, &band);
}

cli_zones cli_read_zones(kit_job *job, cli_zonal_table *table, ta_zonal_options *wanted)
{
    cli_zones zones = {.source = kit_value(job, &options[ZONES]),
                       .weights = kit_value(job, &options[WEIGHTS])};
    const char *marker = kit_value(job, &options[ZONES_NODATA]);
    const bool are_polygons = zones.source && kit_ok(job) && ta_source_is_polygons(job->flow, zones.source);
    for (int option = ID; option <= CELLS && !are_polygons; option++)
        if (kit_given(job, &options[option]))
            kit_wrong(job, "--%s goes with polygons as --zones", options[option].name);
    if (marker && (!zones.source || are_polygons))
        kit_wrong(job, "--zones-nodata goes with --zones%s",
                  are_polygons ? " of a raster, not polygons" : "");
    wanted->cells = (ta_cell_rule)(TA_CELLS_EXACT + kit_choice(job, &options[CELLS], 0));
    wanted->weigh_by_area = zones.weights && strcasecmp(zones.weights, "area") == 0;
    if (zones.weights && !wanted->weigh_by_area && kit_ok(job))
        wanted->weights = read_one_band(job, &options[WEIGHTS]);
    if (!zones.source || !kit_ok(job))
        return zones;
    if (are_polygons) {
        zones.polygons = read_polygons(job, zones.source, table);
        return zones;
    }
    zones.raster = read_one_band(job, &options[ZONES]);
    if (cli_input_crs(job, "zones") || cli_input_crs(job, zones.source))
        kit_wrong(
            job,
            "--input-crs: a raster of zones keeps its own CRS, and takes one with no name if it lacks that");
    if (marker && kit_ok(job))
        zones.raster = with_marker(job, zones.raster, marker);
    table->zone_storage = kit_ok(job) ? ta_layer_band(zones.raster, 0)->type.storage : 0;
    return zones;
}

/* The zones and weights that a call of `zonal` names. */
#ifndef CLI_ZONAL_ZONES_H
#define CLI_ZONAL_ZONES_H

#include "cli/zonal_table.h"

/* --zones, --zones-nodata, --id, --keep, --cells and --weights. */
extern const kit_group cli_zone_options;

/* At most one of the first two is set. */
typedef struct {
    ta_layer *raster;
    const ta_features *polygons;
    const char *source, *weights; /* as they were given, or NULL */
} cli_zones;

/* Sets what they mean for the table's labels, and for the library's options. */
cli_zones cli_read_zones(kit_job *job, cli_zonal_table *table, ta_zonal_options *wanted);
/* A grid over them, to narrow a list of scenes. NULL if their place is not known. */
const ta_grid *cli_area_of_zones(kit_job *job, const cli_zones *zones);

#endif

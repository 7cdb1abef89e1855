/* A zonal table as CSV or JSON. */
#ifndef CLI_ZONAL_TABLE_H
#define CLI_ZONAL_TABLE_H

#include "cmdkit/file.h"
#include "frontend/frontend.h"

typedef struct {
    kit_job *job;
    const ta_zonal_table *table;
    const ta_zonal_columns *columns;
    bool json, by_class;
    ta_storage zone_storage; /* of a raster of zones, or 0 */
    bool has_polygons;
    const ta_field *id, **kept; /* of those; the id is optional */
    int kept_count;
    ta_scene_labels scenes; /* zero for a plain file */
    const char **bands;     /* their labels */
    int band_count;
} cli_zonal_table;

/* Its `user` is a cli_zonal_table. */
kit_write_fn cli_write_zonal_table;

#endif

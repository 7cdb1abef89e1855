/* A zonal table as CSV or JSON. */
#ifndef CLI_ZONAL_TABLE_H
#define CLI_ZONAL_TABLE_H

#include <tilealg/vector.h>

#include "cmdkit/file.h"

typedef enum {
    CLI_COUNT,
    CLI_NODATA,
    CLI_FRACTION,
    CLI_AREA,
    CLI_SUM,
    CLI_MEAN,
    CLI_STDDEV,
    CLI_MIN,
    CLI_MAX,
    CLI_MODE,
    CLI_WEIGHT,
    CLI_WEIGHTED_SUM,
    CLI_PERCENTILE
} cli_measure;

typedef struct {
    const char *name;
    cli_measure measure;
    int percentile; /* its position among the row's */
} cli_column;

typedef struct {
    kit_job *job;
    const ta_zonal_table *table;
    const cli_column *columns;
    int column_count;
    double area_unit; /* in square metres */
    bool json, by_class;
    ta_storage zone_storage; /* of a raster of zones, or 0 */
    bool has_polygons;
    const ta_field *id, **kept; /* of those; the id is optional */
    int kept_count;
    const char *scene_column;     /* NULL for none */
    const char **scenes, **bands; /* their labels */
    const char **times;           /* of the scenes, or NULL for no such column */
    int scene_count, band_count;
} cli_zonal_table;

/* Its `user` is a cli_zonal_table. */
kit_write_fn cli_write_zonal_table;

#endif

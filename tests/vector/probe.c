/*
 * probe FEATURES RASTER RULE [FIELD...] prints what test_files.py checks, a line for each thing: the bounds
 * in the raster's CRS, each value, each point, and each run of cells.
 */
#include <inttypes.h>
#include <stdio.h>

#include <tilealg/tilealg.h>

#include "vector/cover.h"

static void warn(const char *text, void *user)
{
    (void)user;
    fprintf(stderr, "%s\n", text);
}

static void print_field(const ta_field *field, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (field->missing[i])
            printf("value\t%s\tnone\t\n", field->name);
        else if (field->texts)
            printf("value\t%s\ttext\t%s\n", field->name, field->texts[i]);
        else if (field->integers)
            printf("value\t%s\tinteger\t%" PRId64 "\n", field->name, field->integers[i]);
        else
            printf("value\t%s\treal\t%.17g\n", field->name, field->reals[i]);
}

static ta_status print_cells(const ta_placement *placed, ta_cell_rule rule, ta_error *err)
{
    const ta_features_info *info = &placed->features->info;
    for (size_t i = 0; placed->points && i < info->vertex_count; i++)
        printf("point\t%" PRIu32 "\t%.17g\t%.17g\n", placed->points[i].feature, placed->points[i].cell.x,
               placed->points[i].cell.y);
    ta_cover cover = {0};
    for (size_t i = 0; !placed->points && i < info->count; i++) {
        TA_TRY(ta_cover_polygon(&cover, placed, i, ta_grid_window(&placed->grid), rule, err));
        for (size_t k = 0; k < cover.count; k++)
            printf("run\t%zu\t%d\t%d\t%d\t%.17g\n", i, cover.runs[k].row, cover.runs[k].col,
                   cover.runs[k].cols, cover.runs[k].share);
    }
    ta_cover_free(&cover);
    return TA_OK;
}

static ta_status probe(ta_flow *flow, int argc, char **argv, ta_error *err)
{
    const ta_features *features = ta_features_open(
        flow, argv[1], TA_OPTIONS(ta_features_options, .fields = argc > 4 ? (const char **)argv + 4 : NULL));
    ta_layer *raster = ta_raster_open(flow, argv[2], NULL);
    TA_TRY(ta_flow_check(flow, err));
    const ta_grid *grid = &raster->grid;
    const ta_placement *placed = ta_place_features(flow, features, grid, false);
    ta_bounds b;
    if (placed && placed->met && ta_features_bounds(flow, features, grid->crs, &b))
        printf("bounds\t%.17g\t%.17g\t%.17g\t%.17g\n", b.x_min, b.y_min, b.x_max, b.y_max);
    TA_TRY(ta_flow_check(flow, err));
    const ta_features_info *info = ta_features_get_info(features);
    printf("count\t%zu\n", info->count);
    for (int i = 0; i < info->field_count; i++)
        print_field(info->fields[i], info->count);
    return placed ? print_cells(placed, (ta_cell_rule)(argv[3][0] - '0'), err) : TA_OK;
}

int main(int argc, char **argv)
{
    ta_flow *flow;
    ta_error err;
    if (argc < 4 || ta_flow_new(TA_OPTIONS(ta_flow_options, .warning = warn, .network = true, .plugin = true),
                                &flow, &err))
        return 2;
    const ta_status status = probe(flow, argc, argv, &err);
    if (status != TA_OK)
        warn(err.message, NULL);
    ta_flow_free(flow);
    return status != TA_OK;
}

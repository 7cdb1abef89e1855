/*
 * How far each date's mean lies from its tile's mean over all dates, on the pool or through tilealg-spark:
 *
 *     anomaly 2024-05-01.tif 2024-06-10.tif ... OUT.txt
 *
 * Each line of the output is a tile's column and row, a date, and the anomaly of the first band. It uses a
 * table of tiles with a table of dates in each, one pipeline at both levels, and a side input.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilealg/tilealg.h>

/* The key keeps the position and the date. Without the scene, the passes of one day fall together. */
static ta_status summarise(ta_task *task, const ta_record *tile, void *user, ta_error *err)
{
    char key[TA_TILE_KEY_SIZE + 8];
    memcpy(key, tile->key.data, TA_TILE_KEY_SIZE);
    ta_key_put_int(key + TA_TILE_KEY_SIZE, ta_date_to_days(ta_record_date(tile)));
    ta_statistics cells;
    const ta_status status = ta_tile_statistics(tile->value.data, 0, &cells, err);
    return status == TA_OK ? ta_emit(task, (ta_bytes){key, sizeof key}, (ta_bytes){&cells, sizeof cells}, err)
                           : status;
}

static ta_status merge(ta_task *task, ta_bytes key, ta_bytes so_far, ta_bytes next, void *user, ta_error *err)
{
    const ta_statistics both =
        ta_statistics_merge(*(const ta_statistics *)so_far.data, *(const ta_statistics *)next.data);
    return ta_emit_value(task, (ta_bytes){&both, sizeof both}, err);
}

static ta_collection *merged(ta_collection *summaries, void *user)
{
    return ta_reduce(summaries, merge, NULL);
}

static ta_status to_line(ta_task *task, const ta_record *day, void *user, ta_error *err)
{
    const ta_statistics *of_day = day->value.data, *of_tile = ta_task_side(task, 0)->items->value.data;
    const ta_tile_key at = ta_record_tile_key(&(ta_record){.key = ta_task_group(task)});
    const ta_date date = ta_date_from_days((int)ta_key_get_int(day->key.data));
    char line[100];
    const int length = snprintf(line, sizeof line, "%d\t%d\t%s\t%.10g", at.col, at.row,
                                ta_date_text(date).text, of_day->mean - of_tile->mean);
    return ta_emit_value(task, (ta_bytes){line, (size_t)length}, err);
}

static ta_collection *anomalies(ta_collection *one_tile, void *user)
{
    ta_collection *days = ta_flatten(ta_apply_values(ta_group_by_key(one_tile), merged, NULL));
    return ta_map_values(ta_with_side(days, merged(one_tile, NULL)), NULL, to_line, NULL);
}

static ta_status job(ta_flow *flow, int argc, char **argv, ta_error *err)
{
    const int count = argc - 2;
    if (count < 1)
        return ta_fail(err, TA_ERR_ARGUMENT, "usage: anomaly DATED.tif... OUT.txt");
    for (int i = 1; i <= count; i++)
        if (!ta_date_in_path(argv[i]).year)
            return ta_fail(err, TA_ERR_ARGUMENT, "%s has no date in its name", argv[i]);
    ta_layer **scenes = calloc((size_t)count, sizeof(ta_layer *));
    if (!scenes)
        return ta_fail(err, TA_ERR_MEMORY, "out of memory");
    for (int i = 0; i < count; i++)
        scenes[i] = ta_layer_with_date(ta_layer_select_band(ta_geotiff_read(flow, argv[i + 1], NULL), 0),
                                       ta_date_in_path(argv[i + 1]));
    ta_collection *summaries =
        ta_flat_map(ta_layer_tiles(ta_layer_union(scenes, count)), NULL, summarise, NULL);
    free(scenes);
    ta_table *tiles = ta_group_by_prefix(summaries, TA_TILE_KEY_SIZE);
    ta_write_text(ta_sort(ta_flatten(ta_apply_values(tiles, anomalies, NULL))), argv[argc - 1]);
    return TA_OK;
}

int main(int argc, char **argv)
{
    return ta_job_main(argc, argv, job);
}

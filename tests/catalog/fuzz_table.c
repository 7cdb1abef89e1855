/* Cells between commas and newlines are refused with a message, or give scenes. At a URL they name no file.
 */
#include <stdlib.h>
#include <string.h>

#include <tilealg/tilealg.h>

enum { MOST = 24 };

static const char *cell_at(int row, int column, void *user)
{
    return ((const char *(*)[MOST])user)[row + 1][column];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *rest = text, *line;
    const char *cells[MOST][MOST] = {{0}};
    int rows = 0, columns = 0;
    for (; rows < MOST && (line = strsep(&rest, "\n")); rows++)
        for (int column = 0; column < MOST && (cells[rows][column] = strsep(&line, ",")); column++)
            columns += rows == 0;
    ta_flow *flow;
    if (ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1, .memory = 1 << 26), &flow, NULL))
        abort();
    ta_scene_list *list = ta_scene_list_new(flow);
    ta_scene_list_add_table(list, TA_OPTIONS(ta_scene_table, .name = "http://host.invalid/t.csv",
                                             .row_count = rows - 1, .column_count = columns,
                                             .headings = cells[0], .cell = cell_at, .user = cells,
                                             .formulas = size % 2 ? "red + cloud" : NULL));
    const ta_asset *asset;
    for (int scene = 0; scene < ta_scene_list_count(list); scene++)
        for (int k = 0; (asset = ta_scene_list_asset(list, scene, k)); k++)
            if (!ta_is_url(asset->source) || ta_scene_list_entry(list, scene)->folder)
                abort();
    ta_error err = {0};
    if (!ta_scene_plan_table(ta_scene_list_plan(list, NULL, NULL)) &&
        (!ta_flow_check(flow, &err) || !err.message[0]))
        abort();
    ta_flow_free(flow);
    free(text);
    return 0;
}

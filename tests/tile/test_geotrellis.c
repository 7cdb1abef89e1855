/* A table of GeoTrellis's conversions. Each row holds, unless it is of a kind that libtilealg changes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/tiles.h"

static FILE *table;

/* The kinds that libtilealg documents as differences, told from the row alone. */
static bool differs_by_design(ta_cell_type from, exact stored, ta_cell_type to, const char *note)
{
    if (is_nodata(from, stored))
        return !to.has_marker && !(is_float_storage(from.storage) && is_float_storage(to.storage));
    const bool cut = strstr(note, "truncates") && (roundl(stored) != truncl(stored) || to.storage == TA_BOOL);
    return cut || strstr(note, "wraps") || strstr(note, "saturates") || strstr(note, "collides") ||
           strstr(note, "low bit") || (from.storage == TA_INT32 && stored == INT32_MIN);
}

static void rows_hold_or_differ_by_design(void)
{
    char line[512], from[48], value[48], to[48], result[48], nodata[2], note[256];
    int held = 0;
    rewind(table);
    while (fgets(line, sizeof line, table)) {
        if (line[0] == '#' || strstr(line, "source_type"))
            continue;
        assert_int_equal(
            sscanf(line, "%47s %47s %47s %47s %1s %255[^\n]", from, value, to, result, nodata, note), 6);
        const exact stored = strtod(value, NULL);
        const ta_cell_type source = type_named(from), target = type_named(to);
        ta_tile *tile = tile_from(from, 1, 1, &stored), *out;
        const ta_kernel_options *options = TA_OPTIONS(ta_kernel_options, .counts = &(ta_counts){0});
        const bool refused =
            is_nodata(source, stored) && !target.has_marker && !is_float_storage(target.storage);
        assert_fails(ta_convert(tile, target, options, &out, &err), refused ? TA_ERR_NODATA : TA_OK,
                     "NoData");
        if (!differs_by_design(source, stored, target, note)) {
            const exact got = stored_at(out, 0, 0, 0);
            if (!same_value(got, strtod(result, NULL)))
                fail_msg("got %.21Lg for %s", got, line);
            assert_int_equal(target.has_marker && is_nodata(target, got), nodata[0] == '1');
            held++;
        }
        if (!refused)
            assert_kernel(out, &(reference_kernel){line, 1, .inputs = {{.tile = tile}}}, options);
        ta_tile_release(tile);
    }
    assert_true(held > 70);
}

int main(void)
{
    const char *data = getenv("TILEALG_TEST_DATA");
    char path[4096];
    if (data && snprintf(path, sizeof path, "%s/../reference/geotrellis-conversions.tsv", data) > 0)
        table = fopen(path, "r");
    if (!table)
        return TEST_SKIPPED;
    const struct CMUnitTest tests[] = {each_cpu_test(rows_hold_or_differ_by_design)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return fclose(table) || failures;
}

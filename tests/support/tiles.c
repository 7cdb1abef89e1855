#include "support/tiles.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
const char *const every_type[] = {
    "bool", "int8", "int8raw", "int8ud1", "uint8", "uint8raw", "uint8ud255",
    "int16", "int16raw", "int16ud-9999", "uint16", "uint16raw", "uint16ud65535",
    "int32", "int32raw", "int32ud-1", "uint32", "uint32raw", "uint32ud4294967295",
    "int64", "int64raw", "int64ud9007199254740993", "int64ud9223372036854775807",
    "uint64", "uint64raw", "uint64ud18446744073709551615",
    "float32", "float32raw", "float32ud-9999.0", "float32ud0.0", "float32ud-3.4028234663852886E38",
    "float64", "float64raw", "float64ud-9999.0", "float64ud0.0", NULL};

/* Each is taken with both signs. */
static const exact edge_sizes[] = {
    0, 0x1p-1074, 1e-50, 0x1p-149, 0.1, 0.49999999999999994, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 63, 64,
    127, 127.5, 128, 128.5, 129, 254.5, 255, 255.5, 256, 9998.5, 9998.9990234375, 9999, 9999.0001, 9999.25,
    32767, 32767.5, 32768, 32768.5, 65535, 65535.5, 65536, 0x1p24, 0x1p24 + 1, 0x1p24 + 3,
    0x1p31 - 1, 0x1p31 - 0.5, 0x1p31, 0x1p31 + 0.5, 0x1p31 + 1, 0x1p32 - 1, 0x1p32 - 0.5, 0x1p32,
    0x1p52 - 0.5, 0x1p52 + 1, 0x1p53 - 1, 0x1p53, 0x1p53L + 1, 0x1p53 + 2, 0x1p63 - 1024, 0x1p63L - 2,
    0x1p63L - 1, 0x1p63, 0x1p63L + 1, 0x1p64 - 2048, 0x1p64L - 2, 0x1p64L - 1, 0x1p64,
    FLT_MAX, 1e39, DBL_MAX, INFINITY, NAN};
/* clang-format on */

ta_cell_type type_named(const char *name)
{
    ta_cell_type type;
    assert_ok(ta_cell_type_parse(name, &type, &err));
    return type;
}

static ta_tile *wrap_owned(int cols, int rows, const ta_band_memory *bands, int count, void *memory)
{
    ta_tile *tile;
    assert_ok(ta_tile_wrap(cols, rows, bands, count,
                           TA_OPTIONS(ta_wrap_options, .writable = true, .release = free, .user = memory),
                           &tile, &err));
    return tile;
}

ta_tile *tile_from(const char *type, int cols, int rows, const exact *stored)
{
    ta_band_memory band = {.type = type_named(type)};
    const size_t size = ta_storage_size(band.type.storage), count = (size_t)cols * (size_t)rows;
    char *cells = malloc(count * size);
    for (size_t i = 0; i < count; i++)
        put_stored(band.type.storage, cells + i * size, stored[i]);
    band.cells = cells;
    return wrap_owned(cols, rows, &band, 1, cells);
}

static int edge_values(ta_storage storage, exact *out)
{
    int count = 0;
    for (int i = 0; i < 2 * COUNT_OF(edge_sizes); i++) {
        out[count] = i % 2 ? -edge_sizes[i / 2] : edge_sizes[i / 2];
        count += storage_holds(storage, out[count]);
    }
    return count;
}

ta_tile *edge_tile(const char *type)
{
    exact values[2 * COUNT_OF(edge_sizes)] = {0};
    return tile_from(type, edge_values(type_named(type).storage, values), 1, values);
}

static void fill_randomly(uint64_t *seed, ta_cell_type type, bool edges, char *cells, size_t count)
{
    exact edge[2 * COUNT_OF(edge_sizes)];
    const int edge_count = edge_values(type.storage, edge);
    const int low = (int)fmaxl(lowest_of(type.storage), -70000),
              high = (int)fminl(highest_of(type.storage), 70000);
    for (size_t i = 0; i < count; i++) {
        const int kind = random_below(seed, 10);
        exact value = low + random_below(seed, high - low + 1);
        if (kind == 0 && (type.has_marker || is_float_storage(type.storage)))
            value = marker_of(type);
        else if (kind == 1 && edges)
            value = edge[random_below(seed, edge_count)];
        else if (kind < 5)
            value = fmod((double)value, 4) + 0.0;
        else if (is_float_storage(type.storage))
            value /= kind < 7 ? 70000 : 7;
        put_stored(type.storage, cells + i * ta_storage_size(type.storage), value);
    }
}

ta_tile *random_tile(uint64_t seed, int cols, int rows, const char *types, bool edges)
{
    ta_band_memory bands[16] = {0};
    int count = 0;
    for (; *types; types += strspn(types, " ")) {
        char name[48] = "";
        const size_t length = strcspn(types, " ");
        assert_true(count < COUNT_OF(bands) && length < sizeof name);
        bands[count++].type = type_named(memcpy(name, types, length));
        types += length;
    }
    const size_t cell_count = (size_t)cols * (size_t)rows, plane = cell_count * sizeof(double);
    char *cells = malloc(plane * (size_t)count + 1);
    for (int band = 0; band < count; band++) {
        bands[band].cells = cells + plane * (size_t)band;
        fill_randomly(&seed, bands[band].type, edges, cells + plane * (size_t)band, cell_count);
    }
    return wrap_owned(cols, rows, bands, count, cells);
}

ta_tile *scaled(ta_tile *tile, double scale, double offset)
{
    ta_tile *view;
    assert_ok(ta_tile_with_scaling(tile, (ta_scaling){scale, offset}, &view, &err));
    ta_tile_release(tile);
    return view;
}

void assert_same_tile(const ta_tile *got, const ta_tile *wanted)
{
    assert_non_null(got);
    assert_int_equal(ta_tile_cols(got), ta_tile_cols(wanted));
    assert_int_equal(ta_tile_rows(got), ta_tile_rows(wanted));
    assert_int_equal(ta_tile_band_count(got), ta_tile_band_count(wanted));
    for (int band = 0; band < ta_tile_band_count(got); band++) {
        const ta_band_memory *a = ta_tile_band(got, band), *b = ta_tile_band(wanted, band);
        assert_string_equal(ta_cell_type_name(a->type).text, ta_cell_type_name(b->type).text);
        assert_true(a->scaling.scale == b->scaling.scale && a->scaling.offset == b->scaling.offset);
        for (int row = 0; row < ta_tile_rows(got); row++)
            for (int col = 0; col < ta_tile_cols(got); col++)
                if (!same_value(stored_at(got, band, col, row), stored_at(wanted, band, col, row)))
                    fail_msg("%s band %d at (%d, %d): wanted %.21Lg, got %.21Lg",
                             ta_cell_type_name(a->type).text, band, col, row,
                             stored_at(wanted, band, col, row), stored_at(got, band, col, row));
    }
}

void check_and_release(ta_tile *got, ta_tile *wanted)
{
    assert_same_tile(got, wanted);
    ta_tile_release(got);
    ta_tile_release(wanted);
}

/*
 * A user's program, frozen at 0.1.0, that stores records with one release and reads them with another.
 *
 *     stored_records write|check
 *
 * Its files are in the current folder: plain values of many sizes, and a tile with a band of every cell type.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tilealg/tilealg.h>

enum { PLAIN_COUNT = 300, LONGEST = 200000, COLS = 37, ROWS = 5 };

static const char *const type_names[] = {"bool",    "int8",        "uint8raw", "uint8ud7",  "int16ud-9999",
                                         "uint16",  "int32",       "uint32",   "int64",     "uint64ud3",
                                         "float32", "float32ud-1", "float64",  "float64raw"};
enum { BANDS = sizeof type_names / sizeof *type_names };

static ta_error err;

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "stored_records: %s. %s\n", what, err.message);
        exit(1);
    }
}

static void succeed(ta_status status)
{
    require(status == TA_OK, "a call failed");
}

static ta_tile *make_band(int band)
{
    ta_cell_type type;
    ta_tile *plain, *scaled;
    succeed(ta_cell_type_parse(type_names[band], &type, &err));
    succeed(ta_tile_new(COLS, ROWS, 1, type, &plain, &err));
    bool has_nodata = band > 0 && !strstr(type_names[band], "raw");
    for (int i = 0; i < COLS * ROWS; i++) {
        double value = band == 0 ? i % 2 : 10 + (i * 7 + band) % 100;
        if (has_nodata && i % 11 == 0)
            value = NAN;
        succeed(ta_tile_set_double(plain, 0, i % COLS, i / COLS, value, &err));
    }
    if (band % 2 == 0)
        return plain;
    succeed(ta_tile_with_scaling(plain, (ta_scaling){0.25, -3}, &scaled, &err));
    ta_tile_release(plain);
    return scaled;
}

static ta_tile *make_tile(void)
{
    ta_tile *bands[BANDS], *tile;
    for (int band = 0; band < BANDS; band++)
        bands[band] = make_band(band);
    succeed(ta_tile_stack(bands, BANDS, &tile, &err));
    for (int band = 0; band < BANDS; band++)
        ta_tile_release(bands[band]);
    return tile;
}

static void make_plain(ta_record records[PLAIN_COUNT])
{
    static unsigned char keys[PLAIN_COUNT][8], bytes[LONGEST + PLAIN_COUNT];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)(i * i % 251);
    for (int i = 0; i < PLAIN_COUNT; i++) {
        ta_key_put_int(keys[i], i - 100);
        records[i] = (ta_record){{keys[i], 8}, {bytes + i, i % 50 == 1 ? LONGEST : (size_t)i}};
    }
}

static bool same_bytes(ta_bytes a, ta_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static void compare_tiles(const ta_tile *found, const ta_tile *wanted)
{
    require(ta_tile_cols(found) == COLS && ta_tile_rows(found) == ROWS && ta_tile_band_count(found) == BANDS,
            "the tile has another shape");
    for (int band = 0; band < BANDS; band++) {
        const ta_band_memory *a = ta_tile_band(found, band), *b = ta_tile_band(wanted, band);
        require(ta_cell_type_equal(a->type, b->type), "a band has another type");
        require(a->scaling.scale == b->scaling.scale && a->scaling.offset == b->scaling.offset,
                "a band has another scaling");
        double cells[2][COLS * ROWS];
        succeed(ta_tile_read(found, band, cells[0], &err));
        succeed(ta_tile_read(wanted, band, cells[1], &err));
        for (int i = 0; i < COLS * ROWS; i++)
            require(cells[0][i] == cells[1][i] || (isnan(cells[0][i]) && isnan(cells[1][i])),
                    "a cell differs");
    }
}

static void check(ta_flow *flow, const ta_record *plain, const ta_tile *tile)
{
    const ta_records *values = ta_collect(ta_read_records(flow, NULL, "plain.records"));
    const ta_records *tiles = ta_collect(ta_read_records(flow, ta_tile_value_type(), "tiles.records"));
    succeed(ta_flow_run(flow, &err));
    require(values->count == PLAIN_COUNT && tiles->count == 1, "records are missing");
    for (int i = 0; i < PLAIN_COUNT; i++)
        require(same_bytes(values->items[i].key, plain[i].key) &&
                    same_bytes(values->items[i].value, plain[i].value),
                "a record differs");
    compare_tiles(tiles->items[0].value.data, tile);
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage: stored_records write|check");
    ta_flow *flow;
    succeed(ta_flow_new(NULL, &flow, &err));
    ta_record plain[PLAIN_COUNT];
    make_plain(plain);
    ta_tile *tile = make_tile();
    if (strcmp(argv[1], "write") == 0) {
        ta_record record = {{"tile", 4}, ta_tile_value(tile)};
        ta_write_records(ta_read_memory(flow, NULL, plain, PLAIN_COUNT), "plain.records");
        ta_write_records(ta_read_memory(flow, ta_tile_value_type(), &record, 1), "tiles.records");
        succeed(ta_flow_run(flow, &err));
    } else {
        check(flow, plain, tile);
    }
    ta_flow_free(flow);
    ta_tile_release(tile);
    return 0;
}

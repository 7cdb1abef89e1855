#include "support/files.h"

#include <dirent.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "layer/reader.h"

static char directory[PATH_MAX];

int enter_new_directory(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");
    (void)snprintf(directory, sizeof directory, "%s/tilealg-test-XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(directory) ? chdir(directory) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int leave_directory(void **state)
{
    (void)state;
    return chdir("/") || nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

contents load_file(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    const contents loaded = {calloc((size_t)status.st_size + 1, 1), (size_t)status.st_size};
    FILE *file = fopen(path, "rb");
    assert_int_equal(fread(loaded.bytes, 1, loaded.size, file), loaded.size);
    assert_int_equal(fclose(file), 0);
    return loaded;
}

void save_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void save_text(const char *path, const char *text)
{
    save_file(path, text, strlen(text));
}

void assert_same_bytes(const char *path, const char *other)
{
    const contents a = load_file(path), b = load_file(other);
    assert_int_equal(a.size, b.size);
    assert_true(memcmp(a.bytes, b.bytes, a.size) == 0);
    free(a.bytes);
    free(b.bytes);
}

static int is_not_dots(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int list_directory(const char *path, char *names, size_t size)
{
    struct dirent **entries;
    const int count = scandir(path, &entries, is_not_dots, alphasort);
    assert_true(count >= 0);
    for (int i = 0; i < count; i++) {
        const size_t used = strlen(names);
        (void)snprintf(names + used, size - used, "%s%s", i ? " " : "", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return count;
}

void assert_directory(const char *names)
{
    char found[1024] = "";
    list_directory(".", found, sizeof found);
    assert_string_equal(found, names);
}

int open_descriptors(void)
{
    char names[8] = "";
    return list_directory("/proc/self/fd", names, sizeof names) - 1;
}

ta_tile *stitch(ta_layer *layer)
{
    ta_tile *raster = NULL;
    assert_non_null(layer);
    ta_layer_stitch(layer, &raster);
    assert_ok(ta_flow_run(ta_layer_flow(layer), &err));
    return raster;
}

ta_tile *read_raster(const char *path, const ta_geotiff_read_options *options)
{
    ta_flow *flow = new_flow(3, 0);
    ta_layer *layer = ta_geotiff_read(flow, path, options);
    assert_ok(ta_flow_check(flow, &err));
    ta_tile *raster = stitch(layer);
    ta_flow_free(flow);
    return raster;
}

void write_raster(const ta_tile *raster, const ta_grid *grid, const char *path,
                  const ta_geotiff_write_options *options)
{
    ta_flow *flow = new_flow(3, 0);
    ta_geotiff_write(ta_layer_from_tile(flow, raster, grid), path, options);
    assert_run_fails(flow, TA_OK, "");
}

ta_status try_reading(const char *path, const ta_geotiff_read_options *options, ta_error *err)
{
    ta_flow *flow = new_flow(3, 0);
    ta_tile *raster = NULL;
    ta_layer_stitch(ta_geotiff_read(flow, path, options), &raster);
    const ta_status status = ta_flow_run(flow, err);
    ta_tile_release(raster);
    ta_flow_free(flow);
    return status;
}

uint64_t decoded_blocks(ta_flow *flow)
{
    return ta_flow_reader(flow)->cache.totals.decoded;
}

static ta_status make_pattern(const ta_place *place, void *user, ta_tile **out, ta_error *err)
{
    (void)user;
    const ta_window window = place->window;
    const ta_status status = ta_tile_new(window.cols, window.rows, 1, ta_cell_type_raw(TA_UINT8), out, err);
    for (int row = 0; status == TA_OK && row < window.rows; row++) {
        const ta_band_memory *band = ta_tile_band(*out, 0);
        memset((char *)band->cells + row * band->row_stride, pattern_at(window.row + row),
               (size_t)window.cols);
    }
    return status;
}

ta_layer *pattern_layer(ta_flow *flow, int cols, int rows)
{
    const ta_band_info *band = TA_OPTIONS(ta_band_info, .type = ta_cell_type_raw(TA_UINT8));
    return ta_layer_source(flow, TA_OPTIONS(ta_grid, .cols = cols, .rows = rows), &band, 1, make_pattern,
                           NULL);
}

static ta_status make_one_tile(const ta_place *place, void *user, ta_tile **out, ta_error *err)
{
    const ta_band_info *band = user;
    const ta_window window = place->window;
    if (window.col + window.cols <= LONE_CELL || window.col > LONE_CELL ||
        window.row + window.rows <= LONE_CELL || window.row > LONE_CELL)
        return TA_OK;
    const ta_status status = ta_tile_new(window.cols, window.rows, 1, band->type, out, err);
    return status ? status : ta_tile_set_int(*out, 0, LONE_CELL - window.col, LONE_CELL - window.row, 7, err);
}

ta_layer *nearly_empty_layer(ta_flow *flow, int cols, int rows)
{
    static ta_band_info info = {.size = sizeof info};
    info.type = ta_cell_type_of(TA_FLOAT32);
    return ta_layer_source(flow, TA_OPTIONS(ta_grid, .cols = cols, .rows = rows),
                           (const ta_band_info *[]){&info}, 1, make_one_tile, &info);
}
